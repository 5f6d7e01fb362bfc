"""Force that a skill is told, where its demonstrations show only the path."""

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.motion.contacts import Contact, contact_at
from tutee.motion.curves import across, lengths, stretches, unit
from tutee.motion.tool_path import ToolPath
from tutee.world import poses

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
