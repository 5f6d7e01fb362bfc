"""Whether to play a skill whole, or one of its demonstrations alone.

A skill is a mean. A demonstration of what a hard place calls for, such as a turned wrist beside a
wall, is averaged away or set aside. So each way keeps a record of its own, and the likeliest plays.
"""

from collections.abc import Sequence

import numpy as np

from tutee.tasks.familiarity import (
    ASK_BELOW,
    Outcome,
    Situation,
    mending,
    scene_gaps,
    success_chance,
)

NEAREST = 3  # demonstrations that are considered


def best_way(
    request: Situation, taught: Sequence[Situation], outcomes: Sequence[Outcome]
) -> int | None:
    """The index of the demonstration to play alone, or None for the whole skill.

    Unless that will probably fail, a demonstration must have worked alone before, or have been
    given where a run had failed.
    """
    if len(taught) < 2 or all(each.succeeded for each in outcomes):
        return None
    remedies = {later[0] for each in outcomes if (later := mending(each, taught))}
    usual = [each for index, each in enumerate(taught) if index not in remedies]
    whole = success_chance(request, usual, [each for each in outcomes if each.alone is None])
    if whole is None:
        return None
    chances: dict[int | None, float] = {None: whole}
    for index in nearest_demos(request, taught):
        own = runs_alone(index, outcomes)
        if whole < ASK_BELOW or index in remedies or any(each.succeeded for each in own):
            chances[index] = success_chance(request, [taught[index]], own) or 0.0
    return max(chances, key=chances.__getitem__)


def nearest_demos(request: Situation, taught: Sequence[Situation]) -> list[int]:
    gaps = scene_gaps(request, taught)
    return [int(index) for index in gaps.argsort()[:NEAREST] if np.isfinite(gaps[index])]


def runs_alone(index: int, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A skill of one demonstration was that demonstration alone."""
    return [each for each in outcomes if (0 if each.shown == 1 else each.alone) == index]
