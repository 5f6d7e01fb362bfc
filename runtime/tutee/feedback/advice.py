"""Advice operators: words such as "higher" and "at the end", as a deformation of a motion."""

from typing import Literal

import numpy as np

from tutee.errors import InputError
from tutee.feedback.deformation import PHASES, Deformation, free_share, phase_window
from tutee.motion import Trajectory

AdviceChange = Literal["higher", "lower", "left", "right", "forward", "back", "slower", "faster"]
Part = Literal["start", "middle", "end"]
Where = Part | float | list[float] | None  # phases; None is all of it

DIRECTIONS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "higher": (0, 0, 1),
    "lower": (0, 0, -1),
}
PARTS = {"start": (0.0, 0.2), "middle": (0.4, 0.6), "end": (0.8, 1.0)}
SHIFT, MAX_SHIFT = 0.02, 0.25  # metres
PACE, MAX_PACE = 1.3, 4.0


def deformation_for(
    path: Trajectory,
    change: AdviceChange,
    where: Where,
    amount: float | None = None,
    degree: float = 1,
) -> Deformation:
    """A shift of the whole path leaves its ends and its grasps in place; one of a part does not."""
    amount, ones = _amount(change, amount, degree), np.ones(len(PHASES))
    share = ones if where is None else phase_window(*_phases(where))
    if change not in DIRECTIONS:
        factor = amount if change == "slower" else 1 / amount
        return Deformation(np.zeros((len(PHASES), 3)), factor**share)
    if where is None and (share := free_share(path)).max() < 0.9:
        raise InputError("The gripper works all along it, so say where: the start, middle or end.")
    return Deformation(amount * np.outer(share, DIRECTIONS[change]), ones)


def describe_advice(
    change: AdviceChange, where: Where, amount: float | None = None, degree: float = 1
) -> str:
    """Such as "2 centimetres higher at the end"."""
    amount = _amount(change, amount, degree)
    if change in DIRECTIONS:
        further = "" if change in ("higher", "lower") else "further "
        what = f"{100 * amount:.3g} centimetre{'s' * (amount != 0.01)} {further}{change}"
    else:
        what = f"{amount:.3g} times {change}"
    if where is None:
        return what
    if isinstance(where, str):
        return f"{what} {'in' if where == 'middle' else 'at'} the {where}"
    return f"{what} at {np.mean(where):.0%} of the way"


def _phases(where: Part | float | list[float]) -> tuple[float, float]:
    if isinstance(where, str):
        return PARTS[where]
    return float(np.min(where)), float(np.max(where))


def _amount(change: AdviceChange, amount: float | None, degree: float) -> float:
    if change in DIRECTIONS:
        if amount is not None and not 0 < amount <= MAX_SHIFT:
            raise InputError(
                f"{amount:g} m is too far for advice, which moves a path by up to "
                f"{MAX_SHIFT:g} m. Give metres, or record the skill again."
            )
        return amount or SHIFT * degree
    if amount is not None and not 1 < amount <= MAX_PACE:
        raise InputError(f"Say how many times {change}, above 1 and up to {MAX_PACE:g}.")
    return amount or float(PACE**degree)
