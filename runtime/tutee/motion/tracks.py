"""The objects of a demonstration: where each was at every sample, and its shape."""

from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.world.objects import Sighting
from tutee.world.scene import LARGEST

Edge = Annotated[float, Meta(gt=0, le=LARGEST)]
Rows = NDArray[np.int64]


class ObjectShape(Struct, frozen=True, forbid_unknown_fields=True):
    """As `world.publish` takes it."""

    size: tuple[Edge, Edge, Edge] | None = None  # of a box whose base is centred on the pose
    hollow: bool = False  # it is open above
    symmetry: Annotated[int, Meta(ge=0, le=360)] = 1  # turns about z that look the same; 0: round

    @classmethod
    def of(cls, seen: Sighting) -> Self:
        size = (seen.size[0], seen.size[1], seen.size[2]) if seen.size else None
        return cls(size, seen.hollow, seen.symmetry)


class Track(NamedTuple):
    """One object's poses. Each holds from its row until the next, and NaN means unseen."""

    rows: Rows  # (changes,) rising from 0
    poses: Array  # (changes, 7)

    @classmethod
    def of(cls, rows: Rows, poses: Array) -> Self:
        """Leaves out each pose that repeats the one before."""
        bits = np.ascontiguousarray(poses).view(np.int64)  # so that NaN equals NaN
        differs = np.append(True, (bits[1:] != bits[:-1]).any(axis=1))[: len(poses)]
        return cls(rows[differs], poses[differs])

    def indices(self, rows: Rows) -> Rows:
        """Which of the poses holds at each of these rows."""
        return np.searchsorted(self.rows, rows, "right") - 1

    def last_seen(self, row: int) -> Array | None:
        """The pose at this row, or else the last one before it."""
        seen = np.flatnonzero((self.rows <= row) & np.isfinite(self.poses).all(axis=1))
        return self.poses[seen[-1]] if len(seen) else None


class Tracks(Mapping[str, Array]):
    """name -> (samples, 7) poses, with NaN where the object was not seen.

    It owns only the poses that differ, since a camera is far slower than an arm.
    """

    def __init__(self, samples: int, changes: Mapping[str, Track]) -> None:
        self.samples, self.changes = samples, dict(changes)

    def __getitem__(self, name: str) -> Array:
        rows, poses = self.changes[name]
        return np.repeat(poses, np.diff(rows, append=self.samples), axis=0)

    def __contains__(self, name: object) -> bool:
        return name in self.changes

    def __iter__(self) -> Iterator[str]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __repr__(self) -> str:
        return f"Tracks({self.samples} samples of {', '.join(self) or 'nothing'})"

    def take(self, rows: Rows) -> "Tracks":
        taken = {}
        for name, track in self.changes.items():
            indices = track.indices(rows)
            firsts = np.flatnonzero(np.diff(indices, prepend=-1))
            taken[name] = Track(firsts, track.poses[indices[firsts]])
        return Tracks(len(rows), taken)
