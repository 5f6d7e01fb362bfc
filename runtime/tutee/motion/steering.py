"""Keeps the tool behind an object that it pushes, on the line to where that should end."""

from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.motion.correction import shifted
from tutee.motion.curves import ease, lengths, travelled, unit
from tutee.motion.handling import Handling
from tutee.world import poses

LEVEL = np.array([1.0, 1, 0])


@dataclass(frozen=True)
class Tuning:
    """Set on Meta-World's design tasks and tests/support/moving_jobs.py. Metres and radians."""

    beyond: float = 0.04  # the end, at which it aims; the aim would swing as the object gets there
    easing: float = 0.1  # of travel, in which the tool leaves its path, and later returns to it
    farthest: float = 0.1  # from that path
    most_turn: float = 0.8


TUNING = Tuning()


def steered(path: Array, push: Handling, place: Array, phase: float, can_turn: bool) -> Array:
    """The tool's (phases, 7), for an object that is at `place` at that phase."""
    first, last, row = (round(each * (len(path) - 1)) for each in (push.begin, push.end, phase))
    rows, now = slice(first, last + 1), min(max(row, first), last) - first
    tool, place = path[rows, :3] * LEVEL, place[:3] * LEVEL
    ahead = poses.rotate(path[rows, 3:], push.in_tool(len(path))[rows, :3]) * LEVEL
    end = tool[-1] + ahead[-1]
    way = unit(end + TUNING.beyond * unit(end - tool[0]) - place)
    along = travelled(tool)
    progress = (along - along[now]) / max(along[-1] - along[now], 1e-9)
    line = place + np.outer(progress * max((end - place) @ way, 0) - lengths(ahead), way)

    steps = (line - tool)[np.clip(np.arange(len(path)) - first, now, len(tool) - 1)]
    steps *= np.minimum(TUNING.farthest / (lengths(steps) + 1e-12), 1)[:, None]
    # A flat tool steers the object only if it faces the way that it goes.
    turn = np.arctan2(ahead[:, 0] * way[1] - ahead[:, 1] * way[0], ahead @ way).mean()
    turn = np.clip(turn, -TUNING.most_turn, TUNING.most_turn) * can_turn
    offsets = np.hstack([steps, np.tile([0, 0, turn], (len(path), 1))])
    return shifted(path, _shares(travelled(path[:, :3]), first, last)[:, None] * offsets)


def _shares(travel: Array, first: int, last: int) -> Array:
    """1 from well before the push until the tool is clear of the object, and 0 at the start."""
    span = min(TUNING.easing, travel[first] / 2) + 1e-9
    before, after = travel - travel[first], travel - travel[last]
    return ease(2 + before / span) - ease(after / TUNING.easing - 0.5)
