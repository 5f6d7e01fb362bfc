"""Gives each thing a name that it keeps from frame to frame, and keeps those that the arm hides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from msgspec import structs
from scipy.optimize import linear_sum_assignment

from tutee.vision.messages import FORGET_AFTER, Seen

SAME_PLACE = 0.06  # metres that a thing may move between frames, and surely be the same
OTHER_COLOUR = 0.04  # metres that a change of colour counts as
# Shares of a thing that the arm covers: its pose is poor; it may well be missed; it cannot be seen.
TOUCHED, HIDDEN, COVERED = 0.1, 0.35, 0.6
DISPLACED = 0.02  # metres, which is more than a poor pose is wrong by
REPLACED_AFTER, MISSED_FOR = 1.0, 2.0  # seconds


@dataclass
class _TrackedThing:
    seen: Seen
    found_at: float
    missing_since: float | None = None


class Tracker:
    """Owns the things that have been seen, by name: "cup 1", "cup 2"."""

    def __init__(self) -> None:
        self._tracks: dict[str, _TrackedThing] = {}

    def remember(self, before: Iterable[Seen]) -> None:
        """The things of an earlier tracker, unless this one has its own."""
        self._tracks = self._tracks or {each.name: _TrackedThing(each, -np.inf) for each in before}

    def update(
        self, found: Sequence[Seen], covered: Callable[[Seen], float], now: float
    ) -> list[Seen]:
        """What to publish. Each of `found` has its kind as its name. `covered` gives the share of a
        thing that the arm is in front of."""
        tracks, matches = self._tracks, self._matches(found)
        shares = {n: covered(t.seen) for n, t in tracks.items() if t.missing_since is None}
        present = {*matches.values(), *(name for name in shares if shares[name] > COVERED)}
        fresh = set()
        for index, seen in enumerate(found):
            name = matches.get(index) or self._name_for(seen, present, now)
            present.add(name)
            share = shares.get(name, 0)
            is_displaced = name in tracks and _difference(seen, tracks[name].seen) > DISPLACED
            if share <= (COVERED if is_displaced else TOUCHED):
                tracks[name] = _TrackedThing(structs.replace(seen, name=name), now)
                fresh.add(name)
            tracks[name].found_at = now
        for name, track in list(tracks.items()):
            is_recent = now - track.found_at < MISSED_FOR
            if shares.get(name, 0) > (TOUCHED if is_recent else HIDDEN):
                present.add(name)
            elif name not in present:
                track.missing_since = track.missing_since or now
                if now - track.missing_since > FORGET_AFTER:
                    del tracks[name]
        return [structs.replace(tracks[n].seen, is_hidden=n not in fresh) for n in sorted(present)]

    def _matches(self, found: Sequence[Seen]) -> dict[int, str]:
        tracks = [track.seen for track in self._tracks.values()]
        costs = np.array([[_difference(new, old) for old in tracks] for new in found])
        costs = np.minimum(costs.reshape(len(found), len(tracks)), SAME_PLACE)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(i): tracks[j].name for i, j in pairs if costs[i, j] < SAME_PLACE}

    def _name_for(self, seen: Seen, present: set[str], now: float) -> str:
        """That of a thing like it which has left its place, or else a new one. The only one of its
        kind takes over from one of any colour, so that the skills of that one still work."""
        kind = [t for t in self._tracks.values() if np.isfinite(_difference(seen, t.seen))]
        missing = [track for track in kind if track.seen.name not in present]
        alike = [track.seen for track in missing if track.seen.attributes == seen.attributes]
        if not alike and len(missing) == len(kind):
            alike = [t.seen for t in missing if now - (t.missing_since or now) >= REPLACED_AFTER]
        if alike:
            return min(alike, key=lambda each: _difference(seen, each)).name
        return next(name for n in count(1) if (name := f"{seen.name} {n}") not in self._tracks)


def _difference(new: Seen, old: Seen) -> float:
    if new.attributes["kind"] != old.attributes["kind"]:
        return np.inf
    metres = float(np.linalg.norm(np.subtract(new.pose[:3], old.pose[:3])))
    return metres + OTHER_COLOUR * (new.attributes != old.attributes)


def kept_if_hidden(
    before: dict[str, Seen], found: dict[str, Seen], covered: Callable[[Seen], float]
) -> dict[str, Seen]:
    """For things that bear their names, as tagged ones do."""
    hidden = (each for n, each in before.items() if n not in found and covered(each) > TOUCHED)
    return found | {each.name: structs.replace(each, is_hidden=True) for each in hidden}
