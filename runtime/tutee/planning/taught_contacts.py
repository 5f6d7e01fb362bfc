"""What a person has shown on this arm stays playable. It may touch what it touched then."""

from collections.abc import Sequence

from msgspec import Struct

from tutee.arrays import Array
from tutee.planning.collision import Circumstances
from tutee.planning.planner import Planner
from tutee.planning.scene_model import FLOOR, Contacts, Thing, deepest
from tutee.world import Scene

FIT_ERROR = 0.004  # metres by which a motion may go deeper than the one that was shown
ON_FLOOR = 0.015  # metres of overlap with the floor that can be put down to touching it


class Touch(Struct, frozen=True, array_like=True):
    """A contact, as it is stored."""

    link: str
    thing: Thing
    depth: float  # metres


def touches(
    planner: Planner, path: Array, gripper: Array | None, given: Circumstances
) -> list[Touch]:
    """Everything that the arm touched, or all but touched, on a path that it really took."""
    contacts = planner.collisions.contacts(path, gripper, given, clearance=FIT_ERROR)
    return [Touch(link, thing, depth) for (link, thing), depth in contacts.items()]


def excuses(touched: Sequence[Touch]) -> Contacts:
    return deepest(*({(each.link, each.thing): each.depth + FIT_ERROR} for each in touched))


def likely_touches(
    planner: Planner, path: Array, gripper: Array | None, scene: Scene
) -> list[Touch]:
    """For a path whose contacts were not noted: those with the arm itself, or just the floor.

    Whatever else is in its way may have been put there since.
    """
    floor_only = Scene(lower=(None, None, scene.lower[2]))
    return [
        each
        for each in touches(planner, path, gripper, Circumstances(floor_only))
        if each.thing != FLOOR or each.depth < ON_FLOOR
    ]
