"""Joint positions that have a name."""

import numpy as np
from msgspec import Struct

from tutee.planning import Planner
from tutee.planning.collision import Circumstances
from tutee.planning.scene_model import Contacts
from tutee.planning.taught_contacts import TaughtContact, excuses, likely_touches, touches
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Control
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.names import Named, Warnings, look_up, spelled
from tutee.service.core.storage import Storage


class Place(Struct, omit_defaults=True):
    positions: list[float]
    robot: str
    touched: list[TaughtContact] | None = None  # as it was remembered; nil if that was not noted


class NamedPlaces:
    def __init__(
        self,
        control: Control,
        planner: Planner,
        surroundings: Surroundings,
        storage: Storage,
        warnings: Warnings,
    ) -> None:
        self.entries = storage.entries("place", Place)
        self._control, self._storage, self._warnings = control, storage, warnings
        self._planner, self._surroundings = planner, surroundings

    def excuses(self, place: Place) -> Contacts:
        """What the arm may touch at the place."""
        if place.robot != self._control.robot.identity:
            return {}
        if place.touched is not None:
            return excuses(place.touched)
        path, scene = np.array([place.positions]), self._surroundings.scene
        return excuses(likely_touches(self._planner, path, None, scene))

    @method("place.remember")
    async def remember(self, place: Name) -> Named:
        """Saves the arm's present position under a name."""
        control, name = self._control, spelled(place, self.entries)
        now, notes = control.latest, [] if name in self.entries else self._warnings(name)
        given = Circumstances(self._surroundings.scene, now.opening)
        touched = touches(self._planner, now.measured[None], None, given)
        here = Place(now.measured.tolist(), control.robot.identity, touched)
        await self._storage.commit(
            f"remembering the place {name}", self.entries.edit(name, here), kind="teach"
        )
        return Named(notes)

    async def rename(self, place: str, to: str) -> None:
        name, entries = look_up(place, self.entries, "place"), self.entries
        edits = entries.edit(name, None), entries.edit(spelled(to, ()), entries[name])
        await self._storage.commit(f"renaming the place {name} to {to}", *edits)

    @method("place.forget")
    async def forget(self, place: Name) -> None:
        """Removes a place."""
        name = look_up(place, self.entries, "place")
        await self._storage.commit(
            f"forgetting the place {name}", self.entries.edit(name, None), kind="remove"
        )

    @method("place.list", Access.VIEW)
    def list_all(self) -> dict[str, Place]:
        """Every place, by name."""
        return dict(self.entries)
