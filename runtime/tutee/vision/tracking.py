"""Gives each thing a name that it keeps from frame to frame, and keeps those that the arm hides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from msgspec import structs
from scipy.optimize import linear_sum_assignment

from tutee.vision.messages import Seen

SAME_PLACE = 0.06  # metres that a thing may move between frames, and surely be the same
OTHER_COLOUR = 0.04  # metres that a change of colour counts as
HIDDEN = 0.1  # the share of a thing that the arm covers, from which its pose is not believed
REPLACED_AFTER, FORGET_AFTER = 1.0, 10.0  # seconds for which its place has been seen empty


@dataclass
class _Track:
    seen: Seen
    missing_since: float | None = None


class Tracker:
    """Owns the things that have been seen, by name: "cup 1", "cup 2"."""

    def __init__(self) -> None:
        self._tracks: dict[str, _Track] = {}

    def update(
        self, found: Sequence[Seen], covered: Callable[[Seen], float], now: float
    ) -> tuple[list[Seen], list[str]]:
        """What to publish, and the names to forget. Each of `found` has its kind as its name.
        `covered` gives the share of a thing that the arm is in front of."""
        hidden = {
            name
            for name, track in self._tracks.items()
            if track.missing_since is None and covered(track.seen) > HIDDEN
        }
        matches = self._matches(found)
        present = set(matches.values()) | hidden
        for index, seen in enumerate(found):
            if (name := matches.get(index)) in hidden:
                continue
            if name is None:
                present.add(name := self._name_for(seen, present, now))
            self._tracks[name] = _Track(structs.replace(seen, name=name))
        gone = []
        for name, track in list(self._tracks.items()):
            if name not in present:
                track.missing_since = track.missing_since or now
                if now - track.missing_since > FORGET_AFTER:
                    gone.append(self._tracks.pop(name).seen.name)
        tracks = (self._tracks[name] for name in sorted(present))
        return [structs.replace(t.seen, is_hidden=t.seen.name in hidden) for t in tracks], gone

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
    hidden = (each for name, each in before.items() if name not in found and covered(each) > 0)
    return found | {each.name: structs.replace(each, is_hidden=True) for each in hidden}
