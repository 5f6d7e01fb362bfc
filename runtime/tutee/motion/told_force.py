"""Force that a skill is told, where its demonstrations show only the path."""

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.motion.contact_learning import TUNING
from tutee.motion.contacts import EARLIEST, Contact, contact_at
from tutee.motion.curves import across, lengths, stretches, unit
from tutee.motion.tool_path import ToolPath
from tutee.world import poses
from tutee.world.body import closed_below

ON_SURFACE, NEAR_SURFACE = 0.0025, 0.012  # metres from the farthest plane that the tool reaches
APPROACH = 0.006  # metres from it, that show the tool coming to it
STEEPEST = 0.17  # slope of that plane, as of 10°
WIDE = 0.01  # metres: the standard deviation of places that can show a slope
GAP = 0.3  # seconds off the surface that do not end a contact


def guess_presses(path: ToolPath, force: float, direction: Array | None = None) -> list[Contact]:
    """Presses wherever the tool is on the farthest plane that it reaches: along `direction`, or
    else below it or ahead of it. Nothing if it neither comes to that plane nor stays on it."""
    ahead = unit(poses.rotate(path.turns, [0, 0, 1]).mean(axis=0))
    directions = [np.array([0, 0, -1.0]), ahead] if direction is None else [unit(direction)]
    found = []
    for normal, gaps in (_farthest_plane(path, each) for each in directions):
        share = (gaps < ON_SURFACE).mean()
        comes = gaps[: np.argmax(gaps < ON_SURFACE) + 1].max() > APPROACH
        if comes or share > 0.5 or direction is not None:
            found.append(((comes, round(share, 1)), normal, gaps))
    if not found:
        return []
    _, normal, gaps = max(found, key=lambda each: each[0])
    return [
        contact_at("press", rows, len(path), normal, force, sideways=force)
        for rows in stretches(gaps < ON_SURFACE, path.rows_in(GAP))
        if rows.stop - rows.start > 1
    ]


def guess_insertion(
    path: ToolPath, force: float, depth: float, direction: Array | None = None
) -> list[Contact]:
    """A way in that is `depth` long, a press at its end, and the way out. It ends where the gripper
    last lets go, or else as far as the tool gets along `direction`, by default the way that it
    points. Nothing if the tool does not go there in a straight line."""
    places, count = path.places, len(path)
    ahead = poses.rotate(path.turns, [0, 0, 1]).mean(axis=0) if direction is None else direction
    is_closed = path.gripper < closed_below(path.gripper)
    acts = np.flatnonzero(np.diff(is_closed))
    along = places @ ahead
    if len(acts) and not is_closed[-1]:
        bottom = int(acts[-1])
    else:  # a peg may have been fetched from deeper down than it is put
        lifted = int(acts[-1] + along[acts[-1] :].argmin()) if len(acts) else 0
        bottom = lifted + int(along[lifted:].argmax())
    way_in = places[bottom] - places[mouth := path.away(bottom, depth, -1)]
    axis = unit(way_in if direction is None else direction)
    depths = (places[bottom] - places) @ axis  # still to go
    asides = lengths(across(places - places[bottom], axis))
    if depths[mouth] < TUNING.aligned * depth or asides[mouth : bottom + 1].max() > TUNING.corridor:
        return []

    seated = next(s for s in stretches(depths < ON_SURFACE) if s.start <= bottom < s.stop)
    begin, end = (path.away(bottom, depth + EARLIEST, way) for way in (-1, 1))
    found = [
        contact_at("insert", slice(begin, seated.start), count, axis, 0.0, sideways=force),
        contact_at("press", seated, count, axis, force, sideways=force),
    ]
    found[0].seat = min(TUNING.seat, depth / 2)
    if seated.stop <= end:
        way_out = slice(seated.stop, end + 1)
        found.append(contact_at("follow", way_out, count, -axis, 0.0, sideways=force))
    return found


def _farthest_plane(path: ToolPath, direction: Array) -> tuple[Array, Array]:
    """Its normal, and each row's distance short of it."""
    normal, heights = direction, path.places @ direction
    slides = np.abs(path.steps @ direction) <= 2 * STEEPEST * lengths(path.steps)
    near = slides & (heights > heights.max() - NEAR_SURFACE)
    if near.sum() > 3:
        centred = path.places[near] - path.places[near].mean(axis=0)
        flat = across(centred, direction)
        ridge = (WIDE / 3) ** 2 * np.eye(3)
        slope = np.linalg.solve(flat.T @ flat / len(flat) + ridge, flat.T @ centred @ direction)
        if lengths(slope := slope / len(flat)) < STEEPEST:
            normal = unit(direction - slope)
    heights = path.places @ normal
    return normal, np.median(heights[heights > heights.max() - ON_SURFACE]) - heights


def rescaled(contacts: list[Contact], newtons: float | None, scale: float) -> list[Contact]:
    """The contacts, with `newtons` in place of what was shown if that is given, times `scale`."""
    told = {"press"} if any(each.kind == "press" for each in contacts) else {"follow", "insert"}
    changed = []
    for contact in contacts:
        forces, most = contact.forces, contact.forces.max()
        if newtons is not None and contact.kind in told and most:
            forces = np.full(len(forces), newtons)
        forces = scale * forces
        sideways = contact.sideways * max(1, forces.max() / most if most else 1)
        changed.append(structs.replace(contact, forces=forces, sideways=float(sideways)))
    return changed
