"""What a person has shown on this arm stays playable. It may touch what it touched then."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from tutee._native.compliance import FURTHEST_COMMAND
from tutee.arrays import Array
from tutee.motion.contacts import EARLIEST, Contact
from tutee.motion.tool_path import ToolPath
from tutee.planning.collision import Circumstances
from tutee.planning.planner import Planner
from tutee.planning.scene_model import FLOOR, Contacts, SceneElement, deepest
from tutee.world import Scene

FIT_ERROR = 0.004  # metres by which a motion may go deeper than the one that was shown
ON_FLOOR = 0.015  # metres of overlap with the floor that can be put down to touching it
LIFT = 0.01  # metres


class TaughtContact(Struct, frozen=True, array_like=True):
    """A contact, as it is stored."""

    link: str
    thing: SceneElement
    depth: float  # metres


def touches(
    planner: Planner, path: Array, gripper: Array | None, given: Circumstances
) -> list[TaughtContact]:
    """Everything that the arm touched, or all but touched, on a path that it really took."""
    contacts = planner.collisions.contacts(path, gripper, given, clearance=FIT_ERROR)
    return [TaughtContact(link, thing, depth) for (link, thing), depth in contacts.items()]


def excuses(touched: Sequence[TaughtContact]) -> Contacts:
    return deepest(*({(each.link, each.thing): each.depth + FIT_ERROR} for each in touched))


def likely_touches(
    planner: Planner, path: Array, gripper: Array | None, scene: Scene
) -> list[TaughtContact]:
    """For a path whose contacts were not noted: those with the arm itself, or just the floor.

    Whatever else is in its way may have been put there since.
    """
    floor_only = Scene(lower=(None, None, scene.lower[2]))
    return [
        each
        for each in touches(planner, path, gripper, Circumstances(floor_only))
        if each.thing != FLOOR or each.depth < ON_FLOOR
    ]


def pressed_surfaces(
    planner: Planner, path: ToolPath, joints: Array, contacts: Sequence[Contact], scene: Scene
) -> Contacts:
    """The declared things that the hand presses on, each as deep as a press may look for it.

    Such a thing is at the taught surface, and lifting the tool takes the hand away from it. So
    whatever stands beside the path, or in it, is not one.
    """
    body = planner.collisions.model(scene).body
    hand = {part.name for part in body.parts if body.is_on_hand(part)}

    def overlaps(rows: slice, lift: Array) -> Contacts:
        poses = np.hstack([path.places[rows] + lift, path.turns[rows]])
        lifted = planner.kinematics.follow(poses, joints[rows][0])[0]
        given = Circumstances(scene, float(path.gripper[rows][0]))
        return planner.collisions.contacts(lifted, path.gripper[rows], given, 2 * EARLIEST)

    found = []
    for contact in (each for each in contacts if each.kind == "press"):
        rows, (directions, _) = contact.rows(len(path)), contact.resampled(len(path))
        taught, lifted = overlaps(rows, 0 * directions), overlaps(rows, -LIFT * directions)
        found.append(
            {
                (link, thing): max(depth, 0) + FURTHEST_COMMAND + FIT_ERROR
                for (link, thing), depth in taught.items()
                if link in hand
                and thing.kind != "link"
                and depth < ON_FLOOR
                and lifted.get((link, thing), -np.inf) < depth - 0.7 * LIFT
            }
        )
    return deepest(*found)
