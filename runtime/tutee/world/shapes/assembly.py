"""Puts frames and covered links together as a `Body`."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tutee.errors import InputError
from tutee.world.body import MAX_FRAMES, MAX_PARTS, Body, Frame, Part


def assemble(
    frames: Sequence[Frame],
    parts: Sequence[Part],
    lower: ArrayLike,
    upper: ArrayLike,
    may_touch: Collection[frozenset[str]] = (),
) -> Body:
    """Parts must keep apart unless at most one joint is between them, or they `may_touch`."""
    if len(frames) > MAX_FRAMES or len(parts) > MAX_PARTS:
        raise InputError(
            f"The robot has {len(frames)} moving joints and {len(parts)} links with shapes; at "
            f"most {MAX_FRAMES} and {MAX_PARTS} work. Give a model of the arm alone."
        )
    joined = {frozenset((index, frame.parent)) for index, frame in enumerate(frames)}
    pairs = tuple(
        (i, j)
        for (i, first), (j, second) in itertools.combinations(enumerate(parts), 2)
        if first.frame != second.frame
        and frozenset((first.frame, second.frame)) not in joined
        and frozenset((first.name, second.name)) not in may_touch
    )
    return Body(tuple(frames), tuple(parts), pairs, np.array(lower, float), np.array(upper, float))
