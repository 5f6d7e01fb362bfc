"""Pictures of demonstrations and what was learned from them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.extras import require
from tutee.motion.canonical import resample, to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.curves import at_phases
from tutee.motion.trajectory import Trajectory

POINTS = 400
FORCE = "force (N)"
SHOWN, LEARNED = "#9aa0a6", "#1a66c2"


def plot(
    demos: Sequence[Trajectory],
    mean: Trajectory,
    spread: ArrayLike | None,
    path: str | Path,
    forces: Sequence[ArrayLike | None] | None = None,
) -> None:
    """Draws each column over time, into a PNG, SVG or PDF file.

    demos   stretched to the mean's duration
    spread  (phases, dimensions) standard deviations at even phases, in the mean's columns
    forces  (samples, 3) newtons at even times: the mean's, then each demonstration's or None
    """
    require("plots", "Drawing")
    from matplotlib.figure import Figure

    learned, *shown = to_canonical([clean(trajectory) for trajectory in (mean, *demos)])
    names = learned.names + ["gripper"] * (learned.gripper is not None) + [FORCE] * bool(forces)
    time, middle = np.linspace(0, learned.duration, POINTS), _curves(learned)
    band = 2 * _band(spread, mean.names, learned.names)

    rows = -(-len(names) // 2) if len(names) > 3 else len(names)
    figure = Figure(figsize=(9, 1 + 1.5 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, -(-len(names) // rows), i + 1) for i in range(len(names))]
    if forces:
        own, *others = (_sizes(force) for force in forces if force is not None)
        middle = np.column_stack([middle, own])
        for curve in others:
            panels[-1].plot(time, curve, color=SHOWN, linewidth=0.8)
    for curves in map(_curves, shown):
        for panel, curve in zip(panels[: len(names) - bool(forces)], curves.T, strict=False):
            panel.plot(time, curve, color=SHOWN, linewidth=0.8, label="shown")
    for panel, curve, width in zip(panels, middle.T, band.T, strict=False):
        if band.any():
            low, high = curve - width, curve + width
            panel.fill_between(time, low, high, color=LEARNED, alpha=0.2, lw=0, label="± 2σ")
    for panel, curve, name in zip(panels, middle.T, names, strict=True):
        panel.plot(time, curve, color=LEARNED, linewidth=1.8, label="learned")
        panel.set_ylabel(name, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
    lines, labels = panels[0].get_legend_handles_labels()
    legend = dict(zip(labels, lines, strict=True))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("time (s)", fontsize="medium")

    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} names no kind of picture. End it in .png, .svg or .pdf.")
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another.") from error


def _curves(demo: Trajectory) -> Array:
    if demo.gripper is not None:
        demo = Trajectory(demo.time, np.column_stack([demo.positions, demo.gripper]))
    return resample(demo, POINTS)


def _sizes(forces: ArrayLike) -> Array:
    sizes = np.linalg.norm(np.asarray(forces, dtype=np.float64), axis=1)
    return np.asarray(np.interp(np.linspace(0, 1, POINTS), np.linspace(0, 1, len(sizes)), sizes))


def _band(spread: ArrayLike | None, given: list[str], names: list[str]) -> Array:
    table = np.zeros((1, len(names))) if spread is None else np.asarray(spread, dtype=np.float64)
    if table.shape[1:] != (len(names),) or not len(table):
        raise InputError(f"The spread has shape {table.shape}; it needs (phases, {len(names)}).")
    table = table[:, [given.index(name) for name in names]]
    return at_phases(table, np.linspace(0, 1, POINTS))
