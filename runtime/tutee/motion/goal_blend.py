"""Mixes the primitives of several demonstrations by how near their goals are to the one wanted."""

import msgspec
import numpy as np

from tutee._native.spline import fit_spline, sample_spline
from tutee.arrays import Array
from tutee.motion.alignment import column_weights, denoise_all, with_grippers
from tutee.motion.curves import interpolate, lengths, rms_distance, size_of, smooth, travelled
from tutee.motion.demo_set import DemoSet
from tutee.motion.outliers import screen
from tutee.motion.skill_record import Lesson, SetAside
from tutee.motion.spline_bases import fit_weights, path_of
from tutee.motion.trajectory import Trajectory

# All in shares of the motion's size.
SAME_GOAL = 0.15  # people end this far apart when they mean one goal
BLUR_ALIKE, BLUR_DIFFERENT = 0.03, 0.002  # goals nearer than this are averaged, not told apart
BULGE = 0.03  # a path that strays this far from the direct way may be going round something

WARP_GAIN = 0.5  # time is warped only if that leaves under this share of the shapes' variance


def goal_groups(demos: list[Trajectory]) -> list[list[int]]:
    """The indices that share a goal, largest group first; just one if most demonstrations do."""
    goals = np.array([demo.positions[-1] for demo in demos]) * _scale(demos)
    near = lengths(goals[:, None] - goals) <= SAME_GOAL
    if 2 * near.sum(axis=1).max() > len(demos):
        return [list(range(len(demos)))]
    groups = []
    while near.any():
        # Among equals, the most central goal comes first: it becomes the skill's own.
        centrality = near.sum(axis=1) - 1e-3 * lengths(goals - goals.mean(axis=0)).round(6)
        group = np.flatnonzero(near[centrality.argmax()])
        near[group] = near[:, group] = False
        groups.append(group.tolist())
    return groups


def learn_blend(demos: list[Trajectory], n_basis: int | None) -> Lesson:
    """A primitive for each usable demonstration, all on one clock."""
    groups, scale = goal_groups(demos), _scale(demos)
    denoised = np.array(denoise_all(demos))
    kept, set_aside = [], []
    for group in groups:  # only demonstrations of one goal can be expected to agree
        usable, others = screen(list(denoised[group] * scale))
        kept.append([group[i] for i in usable])
        set_aside += [SetAside(group[other.index], other.reason) for other in others]
    used = [index for group in kept for index in group]
    set_aside.sort(key=lambda each: each.index)
    demo_set = DemoSet([demos[i] for i in used], list(denoised[used]), np.empty(0), set_aside)
    _align(demo_set, [_bulge(path * scale) for path in demo_set.denoised])

    fits = [fit_weights(demo, n_basis) for demo in demo_set.demos]
    count = max(len(weights) for weights, _ in fits)
    weights = np.array(
        [
            _retimed(own, warped_times, count)
            for (own, _), warped_times in zip(fits, demo_set.warped_times, strict=True)
        ]
    )
    paths = demo_set.paths()
    bulges = np.array([_bulge(path * scale) for path in paths])
    goals = paths[:, -1] * scale
    parameters = {
        "primitives": weights,
        "goals": goals,
        "scale": scale,
        "blur": np.array([BLUR_ALIKE if len(groups) == 1 else BLUR_DIFFERENT]),
        "mixable": np.ones((len(used),) * 2) if len(groups) == 1 else _same_side(bulges),
    }
    parameters["weights"] = blend(parameters, paths[: len(kept[0]), -1].mean(axis=0))
    path = path_of(parameters["weights"])
    if len(groups) == 1:
        phases = np.linspace(0, 1, paths.shape[1])
        return demo_set.lesson(
            path, paths - sample_spline(parameters["weights"], phases), parameters
        )
    lesson = demo_set.lesson(path, (bulges - bulges.mean(axis=0)) / scale, parameters)
    return msgspec.structs.replace(lesson, error=rms_distance(np.array([e for _, e in fits])))


def blend(parameters: dict[str, Array], goal: Array) -> Array:
    """The weights (bases, dimensions) for a goal in canonical coordinates.

    The shares come from kriging with distance as the variogram. A taught goal gets its own
    demonstration, one between two gets each in proportion, and one beyond them the nearest.
    """
    distances = lengths(parameters["goals"] - goal * parameters["scale"])
    near = np.flatnonzero(parameters["mixable"][distances.argmin()])
    goals = parameters["goals"][near]
    system = np.ones((len(near) + 1,) * 2)
    system[:-1, :-1] = lengths(goals[:, None] - goals) - parameters["blur"] * np.eye(len(near))
    system[-1, -1] = 0
    shares = np.linalg.solve(system, np.append(distances[near], 1))[:-1].clip(0)
    return np.tensordot(shares / shares.sum(), parameters["primitives"][near], 1)


def _scale(demos: list[Trajectory]) -> Array:
    """Column factors that turn distances into shares of the motion's size."""
    weights = column_weights(demos)
    size = np.median([size_of(demo.positions[:: len(demo) // 500 + 1] * weights) for demo in demos])
    return weights / (float(size) or 1)


def _bulge(path: Array) -> Array:
    """How a path strays from the direct way between its ends, which is its shape without them."""
    along = travelled(smooth(path, len(path) // 100))[:, None]
    bulge: Array = path - path[0] - along / (along[-1] or 1) * (path[-1] - path[0])
    return bulge


def _same_side(bulges: Array) -> Array:
    """0 for each pair that bulges to opposite sides: their mixture could hit what they avoid."""
    flat = bulges.reshape(len(bulges), -1)
    wide = lengths(bulges).max(axis=1) > BULGE
    return np.where((flat @ flat.T < 0) & wide & wide[:, None], 0.0, 1.0)


def _align(demo_set: DemoSet, bulges: list[Array]) -> None:
    """Warps time only if timing is why the shapes disagree; else it would distort them."""
    progress = [travelled(smooth(path, len(path) // 100)) for path in demo_set.denoised]
    features = [
        np.column_stack([bulge, along / (along[-1] or 1)])
        for bulge, along in zip(bulges, progress, strict=True)
    ]
    demo_set.align_by(features)
    features = with_grippers(demo_set.demos, features)
    warped = [
        interpolate(*each)
        for each in zip(demo_set.warped_times, demo_set.times, features, strict=True)
    ]
    if np.var(warped, axis=0).sum() < WARP_GAIN * np.var(features, axis=0).sum():
        demo_set.warped_times = smooth(
            demo_set.warped_times.T, min(len(bulges[0]) // 40, 8), passes=3
        ).T
    else:
        demo_set.warped_times = np.array(demo_set.times)


def _retimed(weights: Array, warped_times: Array, count: int) -> Array:
    """`count` weights for the same path, reaching its `warped_times` at even phases."""
    phases = np.linspace(0, 1, 4 * count)
    own = np.interp(phases, np.linspace(0, 1, len(warped_times)), warped_times / warped_times[-1])
    return fit_spline(phases, sample_spline(weights, own), count, np.zeros(weights.shape[1]))
