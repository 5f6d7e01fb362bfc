"""The objects that are seen while a demonstration is recorded."""

from array import array

import numpy as np

from tutee.arrays import Array
from tutee.motion.tracks import Track, Tracks

INTERVAL = 0.01  # seconds; an object's sightings are thinned to this
MAX_SIGHTINGS = 1_000_000
WIDTH = 10  # a row is the object's number, when it was seen, until when that holds, and its pose


class SightingLog:
    """Owns the sightings of one recording, and how many of them are on disk."""

    def __init__(self, stored: bytes = b"") -> None:
        self._rows = array("d", np.frombuffer(stored, "<f8").astype(float).tobytes())
        self._latest: dict[int, float] = {}
        self.saved = len(self._rows)

    def add(self, number: int, at: float, lasts: float, pose: Array) -> None:
        """One that is `fixed` lasts for ever, and so is never thinned away."""
        is_due = at >= self._latest.get(number, -np.inf) + INTERVAL or lasts == np.inf
        if is_due and len(self._rows) < WIDTH * MAX_SIGHTINGS:
            self._latest[number] = at
            self._rows.extend((number, at, at + lasts, *pose.tolist()))

    def unsaved(self) -> Array:
        return np.array(self._rows[self.saved :], "<f8")

    def tracks(self, names: list[str], time: Array) -> Tracks:
        """At these times, on the sightings' clock. `names` are in the order of their numbers."""
        table, tracks = np.array(self._rows).reshape(-1, WIDTH), {}
        for number, name in enumerate(names):
            own = table[table[:, 0] == number]
            own = own[np.argsort(own[:, 1], kind="stable")]
            lapses = own[own[:, 2] < np.append(own[1:, 1], np.inf), 2]
            times = np.concatenate([[-np.inf], lapses, own[:, 1]])
            poses = np.vstack([np.full((1 + len(lapses), 7), np.nan), own[:, 3:]])
            order = np.argsort(times, kind="stable")
            rows = np.searchsorted(time, times[order])
            stands = rows < np.append(rows[1:], len(time))  # the last of those that share a row
            tracks[name] = Track.of(rows[stands], poses[order][stands])
        return Tracks(len(time), tracks)
