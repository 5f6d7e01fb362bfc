"""Where a skill touches its surroundings, and with what force."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from tutee.arrays import Array

Phase = Annotated[float, Meta(ge=0, le=1)]
Newtons = Annotated[float, Meta(ge=0, le=1e9)]

EARLIEST = 0.015  # metres before the taught place from which a contact is expected


class Contact(Struct, kw_only=True):
    """One stretch of a skill's phases. Its tables are at even phases from `begin` to `end`.

    press   it holds `forces` along `directions`, wherever the surface is
    follow  something guides the tool, and resists its travel along `directions` with `forces`
    insert  the same, and the tool searches for the way in if it is stopped early
    """

    kind: Literal["press", "follow", "insert"]
    begin: Phase
    end: Phase
    directions: Array  # (phases, 3) unit vectors in the base frame
    forces: Array  # (phases,) newtons that the tool exerts
    sideways: Newtons = 0.0  # the most that was shown across `directions`
    pull: Newtons = 0.0  # the most with which a guide drew the tool along, as a falling door does
    seat: Annotated[float, Meta(ge=0, le=1)] = 0.0  # metres early at which an insertion is in

    @property
    def is_sound(self) -> bool:
        """For one that was read from a file."""
        return (
            self.begin <= self.end
            and self.forces.ndim == 1
            and len(self.forces) > 0
            and self.directions.shape == (len(self.forces), 3)
            and bool((self.forces >= 0).all())
            and np.allclose(np.linalg.norm(self.directions, axis=1), 1)
        )

    def rows(self, count: int) -> slice:
        """Its part of a table of `count` even phases."""
        return slice(round(self.begin * (count - 1)), round(self.end * (count - 1)) + 1)

    def resampled(self, count: int) -> tuple[Array, Array]:
        """Its directions and forces, at its `rows`."""
        rows = self.rows(count)
        own = np.linspace(0, len(self.forces) - 1, rows.stop - rows.start)
        forces = np.interp(own, np.arange(len(self.forces)), self.forces)
        return self.directions[own.round().astype(int)], forces


def contact_at(
    kind: Literal["press", "follow", "insert"],
    rows: slice,
    count: int,
    directions: Array,
    forces: Array | float,
    **more: float,
) -> Contact:
    """A contact over some rows of a table of `count` even phases."""
    length = rows.stop - rows.start
    return Contact(
        kind=kind,
        begin=rows.start / (count - 1),
        end=(rows.stop - 1) / (count - 1),
        directions=np.broadcast_to(directions, (length, 3)).copy(),
        forces=np.broadcast_to(forces, length).clip(0).astype(float),
        **more,
    )


def force_table(contacts: list[Contact], count: int) -> Array:
    """(count, 3) the force that the tool exerts, at even phases."""
    table = np.zeros((count, 3))
    for contact in contacts:
        directions, forces = contact.resampled(count)
        table[contact.rows(count)] = directions * forces[:, None]
    return table


def describe(contacts: list[Contact]) -> str:
    """Completes "It ..."."""
    verbs = {"insert": "inserts", "press": "presses with", "follow": "follows a guide against"}
    parts = []
    for kind, verb in verbs.items():
        most = max((each.forces.max() for each in contacts if each.kind == kind), default=None)
        if most is not None and kind == "insert":
            parts.append(verb)
        elif most:
            parts.append(f"{verb} up to {most:.0f} N")
    return ", and ".join(parts) or "does not press"
