"""Joint positions that have a name."""

from msgspec import Struct

from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Control
from tutee.service.core.names import look_up, spelled
from tutee.service.core.storage import Storage


class Place(Struct):
    positions: list[float]
    robot: str


class NamedPlaces:
    def __init__(self, control: Control, storage: Storage) -> None:
        self.entries = storage.entries("place", Place)
        self._control, self._storage = control, storage

    @method("place.remember")
    async def remember(self, place: Name) -> None:
        """Remembers where the arm is."""
        control, name = self._control, spelled(place, self.entries)
        here = Place(control.latest.measured.tolist(), control.robot.identity)
        await self._storage.commit(
            f"remembering the place {name}", self.entries.edit(name, here), kind="teach"
        )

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
