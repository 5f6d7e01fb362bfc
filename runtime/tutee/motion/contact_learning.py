"""Finds in which phases a skill presses, follows a guide or inserts, from its demonstrations.

A surface pushes back across the tool's travel, and a guide resists along it. An insertion is a
straight way in that either rubs, or is taken alike by every demonstration and ends at a stop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tutee.arrays import Array
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.contacts import EARLIEST, Contact, contact_at
from tutee.motion.curves import Mask, across, interpolate, lengths, smooth, stretches, unit
from tutee.motion.shown_forces import ShownForces, shown_forces
from tutee.motion.skill import Skill
from tutee.motion.tool_path import ToolPath
from tutee.motion.trajectory import Trajectory
from tutee.world import Kinematics


@dataclass(frozen=True)
class Tuning:
    """Set on the design tasks of tests/support/contact_tasks.py. Metres, newtons and seconds."""

    gap: float = 0.3  # seconds without force that do not end a contact
    briefest: float = 0.1
    onset: float = 3.0  # a contact gains this force within EARLIEST; a sensor's drift does not
    brush: float = 0.025  # from a grasp, within which the fingers may rub what they take
    # Pressing.
    normal_share: float = 0.6  # of the force, as with a friction coefficient of 1.3
    plain_share: float = 0.75  # the same, where the tool was not seen to come to the surface
    approach: float = 0.003  # along the normal, that shows it coming
    sliding: float = 0.003  # standard deviation of places that makes a direction one of travel
    flat: float = 0.001  # that of heights, on a plane
    patch: float = 0.015  # travel each way over which a curved surface's normal is found
    driven: float = 0.02  # travel along the push, past which what is pushed must be moving
    bump: float = 0.5  # seconds: a briefer rise or dip of the force was not meant
    carried: float = 0.06  # travel under a weight alone, that shows it to be a load
    # Insertion.
    corridor: float = 0.006  # radius of the way in
    aligned: float = 0.85  # cosine
    shallowest: float = 0.005
    usual_depth: float = 0.035
    deepest: float = 0.08
    agreement: float = 0.0008  # radius within which demonstrations take the same way
    agreed_range: tuple[float, float] = (0.008, 0.055)  # of the length that they agree over
    seat: float = 0.012  # how early it may be fully in
    spring: float = 2.5  # times that force grows with depth, in something that is only squeezed


TUNING = Tuning()


def learn_contacts(
    skill: Skill, demos: Sequence[Trajectory], kinematics: Kinematics | None = None
) -> list[Contact]:
    """From the clean demonstrations that the skill was fitted to, in order of phase. Those
    without effort have no say. `kinematics` is needed for joints."""
    set_aside = {each.index for each in skill.report.set_aside}
    used = [d for i, d in enumerate(demos) if i not in set_aside and d.effort is not None]
    if not any(d.effort is not None and np.nan_to_num(d.effort).any() for d in used):
        return []
    path = ToolPath.of(skill.program(), skill.names, kinematics)
    own = [
        ToolPath.of(skill.program(objects=demo.objects), skill.names, kinematics)
        if skill.frames
        else path
        for demo in used
    ]
    return _find_contacts(path, shown_forces(path, list(zip(used, own, strict=True)), kinematics))


def _find_contacts(path: ToolPath, shown: ShownForces) -> list[Contact]:
    contacts: list[Contact] = []
    taken = np.zeros(len(path), bool)
    gap = path.rows_in(TUNING.gap)

    def add(found: list[Contact]) -> None:
        for contact in found:
            if taken[contact.rows(len(path))].any():
                continue
            contacts.append(contact)
            taken[contact.rows(len(path))] = True

    for rows in reversed(stretches(shown.touches.sum(axis=0) > 0, gap)):
        if not taken[rows].all() and _most(shown.touches[:, rows].sum(axis=1) > 0):
            add(_insertion(path, shown, rows))
    for mask, is_upward in ((shown.touches, False), (shown.lifts, True)):
        for rows in stretches(_most(mask) & ~taken, gap):
            pushes = _gained(path, shown, rows)
            if pushes is None or taken[rows].any() or _brushes_load(path, shown, rows):
                continue
            if press := _press(path, pushes, rows, is_upward):
                add([press])
            elif not is_upward:
                add([_follow(path, shown, pushes, rows, taken)])
    return sorted(contacts, key=lambda contact: contact.begin)


def _most(mask: Mask) -> Mask:
    """Over demonstrations."""
    return np.asarray(2 * mask.sum(axis=0) > len(mask))


def _brushes_load(path: ToolPath, shown: ShownForces, rows: slice) -> bool:
    """Whether the fingers only rub something as they take it, and then lift it freely."""
    for held in stretches(path.gripper < path.gripper.max() - 2 * GRIPPER_IDLE):
        steps = lengths(path.steps[held])
        if (
            held.start
            and lengths(path.places[rows] - path.places[held.start]).max() < TUNING.brush
            and path.places[held, 2].max() - path.places[held.start, 2] > 2 * TUNING.brush
            and steps @ _most(shown.touches[:, held]) < steps.sum() / 2
        ):
            return True
    return False


def _gained(path: ToolPath, shown: ShownForces, rows: slice) -> Array | None:
    """All of each demonstration's pushes, less the load or drift that it had before the rows.
    None if the rows are no contact."""
    before, after = (path.away(rows.start, EARLIEST, way) for way in (-1, 1))
    pushes = shown.pushes
    if before < rows.start:
        pushes = pushes - np.where(shown.touches[:, before, None], 0, pushes[:, before])[:, None]
    first = lengths(np.median(pushes[:, rows.start : min(after + 1, rows.stop)], axis=0))
    is_brief = rows.stop - rows.start < path.rows_in(TUNING.briefest)
    return None if is_brief or first.max() < TUNING.onset else pushes


def _press(path: ToolPath, pushes: Array, rows: slice, is_upward: bool) -> Contact | None:
    push, places = np.median(pushes[:, rows], axis=0), path.places[rows]
    driven = (path.steps[rows] * unit(push)).sum()
    if driven > max(TUNING.driven, TUNING.aligned * np.ptp(path.travel[rows])):
        return None
    sizes = lengths(pushes[:, rows]).mean(axis=0)
    # What it does as it travels says more than what it does as it waits.
    weights = lengths(path.steps[rows]) + TUNING.sliding / len(places)
    normals = np.tile(_normal(places, push), (len(places), 1))
    heights = places @ normals[0]
    is_flat = np.sqrt(np.cov(heights, aweights=sizes, ddof=0)) < TUNING.flat
    if not (is_upward or (is_flat and _share(push, normals, sizes, weights) > TUNING.normal_share)):
        normals = _local_normals(places, push, path.travel[rows])
    share = _share(push, normals, sizes, weights)

    before = path.away(rows.start, EARLIEST, -1)
    grips = path.grips_between(before, path.away(rows.start, TUNING.approach, 1))
    comes = (places[0] - path.places[before]) @ normals[0] > TUNING.approach
    if is_upward:  # a load goes up or down with the tool, or was there before, or was just grasped
        is_press = comes and is_flat and not grips and share > TUNING.normal_share
    else:
        is_press = share > (TUNING.normal_share if comes else TUNING.plain_share) and not grips
    if not is_press:
        return None
    forces = _meant(path, (pushes[:, rows] * normals).sum(axis=2))
    sideways = lengths(across(pushes[:, rows], normals)).max()
    return contact_at("press", rows, len(path), normals, forces, sideways=float(sideways))


def _meant(path: ToolPath, forces: Array) -> Array:
    """The mean of forces (demonstrations, rows), without its brief bumps. Those come from the
    arm, as friction reverses, and would come again on top of what was learned."""
    reach = min(path.rows_in(TUNING.bump), forces.shape[1] // 6)
    padded = np.pad(forces.mean(axis=0), reach, mode="edge")
    return smooth(np.median(sliding_window_view(padded, 2 * reach + 1), axis=1), reach // 8)


def _share(push: Array, normals: Array, sizes: Array, weights: Array) -> float:
    return float(weights @ (push * normals).sum(axis=1) / (weights @ sizes))


def _normal(places: Array, push: Array) -> Array:
    """The mean push without friction, which lies in the directions that the places spread in."""
    weights = lengths(push) + 1e-9
    variances, axes = np.linalg.eigh(np.cov(places.T, aweights=weights, ddof=0))
    kept = 1 / (1 + (variances / TUNING.sliding**2) ** 2)
    return unit(axes @ (kept * (push.mean(axis=0) @ axes)))


def _local_normals(places: Array, push: Array, travel: Array) -> Array:
    count = int(np.clip(3 * np.ptp(travel) / TUNING.patch, 2, 500))
    centres = np.linspace(travel[0], travel[-1], count)
    reach = max(TUNING.patch, np.diff(travel).max(initial=0))
    patches = (np.abs(travel - centre) <= reach for centre in centres)
    normals = np.array([_normal(places[patch], push[patch]) for patch in patches])
    return unit(interpolate(travel, centres, normals))


def _follow(path: ToolPath, shown: ShownForces, pushes: Array, rows: slice, taken: Mask) -> Contact:
    """It lasts for as long as the gripper holds what it grasped here, unless that is a load."""
    first, last = rows.start, rows.stop - 1
    before = path.away(first, EARLIEST, -1)
    if path.grips_between(before, path.away(first, EARLIEST, 1)):
        is_held = path.gripper < path.gripper[before : last + 1].max() - 0.01
        is_held[rows] = True
        is_held &= ~taken
        # A door's weight, too, is straight down for a moment.
        for lifted in stretches(_most(shown.lifts) & ~_most(shown.touches)):
            is_held[lifted] &= np.ptp(path.travel[lifted]) < TUNING.carried
        held = next((s for s in stretches(is_held) if s.start <= first < s.stop), rows)
        first, last = max(held.start, before), max(held.stop - 1, last)
    whole = slice(first, last + 1)
    # As it comes to rest, the tool's heading is already that of the way on from the guide.
    resting = max(path.away(last, TUNING.corridor, -1), first)
    headings = path.headings[np.minimum(np.arange(first, last + 1), resting)]
    along = (pushes[:, whole] * headings).sum(axis=2)
    resistance, travel = np.median(np.abs(along), axis=0), lengths(path.steps[whole])
    # One force for all of it, since the guide may be elsewhere along the way too.
    usual = _weighted_quantile(resistance, travel, 0.5)
    forces = np.maximum(smooth(resistance, path.rows_in(0.1)), usual)
    sideways = np.median(lengths(across(pushes[:, whole], headings)).max(axis=1))
    contact = contact_at("follow", whole, len(path), headings, forces, sideways=float(sideways))
    contact.pull = max(_weighted_quantile(-np.median(along, axis=0), travel, 0.98), 0.0)
    return contact


def _weighted_quantile(values: Array, weights: Array, share: float) -> float:
    return float(np.quantile(values, share, weights=weights + 1e-12, method="inverted_cdf"))


def _insertion(path: ToolPath, shown: ShownForces, rows: slice) -> list[Contact]:
    """The way in, the press at its end, and the way out; or nothing, if this is no insertion."""
    places, count = path.places, len(path)
    outside = places[path.away(rows.start, EARLIEST, -1)]
    deepest = rows.start + int(lengths(places[rows] - outside).argmax())
    axis = unit(places[deepest] - places[path.away(deepest, EARLIEST, -1)])
    depths = (places[deepest] - places) @ axis  # still to go
    inside = (lengths(across(places - places[deepest], axis)) < TUNING.corridor) & (
        np.abs(depths - TUNING.deepest / 2) < TUNING.deepest / 2 + TUNING.shallowest
    )
    corridor = next(each for each in stretches(inside) if each.start <= deepest < each.stop)
    way_in = np.arange(corridor.start, deepest + 1)
    way_in = way_in[way_in >= way_in[depths[way_in].argmax()]]
    touched = way_in[shown.touches[:, way_in].any(axis=0)]
    leaves = places[path.away(deepest, EARLIEST, 1)] - places[deepest]
    ends = lengths(leaves) < TUNING.corridor or unit(leaves) @ axis < -TUNING.aligned
    lets_go = path.gripper[path.away(deepest, TUNING.corridor, 1)] > path.gripper[deepest] + 0.1
    if not len(touched) or rows.start < way_in[0] or not (ends or lets_go):
        return []
    before = path.away(touched[0], EARLIEST, -1)
    comes = unit(places[touched[0]] - places[before]) @ axis > 0.5 and before < touched[0]
    if not comes or path.grips_between(before, deepest) or _goes_on(path, shown, rows, axis):
        return []

    pushes = shown.pushes - shown.pushes[:, before, None]
    axial, sideways = np.median(pushes @ axis, axis=0), lengths(across(pushes, axis))
    at_end = np.abs(depths) < TUNING.shallowest / 2
    at_end[: way_in[0]] = at_end[corridor.stop :] = False
    seated = stretches(at_end & (axial > TUNING.onset), path.rows_in(TUNING.gap))
    rubbed = np.arange(touched[0], deepest + 1)
    depth, travel = depths[touched[0]], lengths(path.steps[rubbed])
    agreed = _agreed_length(shown.misses, axis, depths, way_in)
    if depth >= TUNING.shallowest and not _is_spring(axial, sideways, depths, rubbed):
        # It may have been in for some way before it rubbed.
        length = max(depth, agreed or TUNING.usual_depth) + EARLIEST
        seat = min(TUNING.seat, max(depth, agreed / 2) / 2)
        sliding = _weighted_quantile(axial[rubbed], travel, 0.5)
    elif seated and agreed:
        length, seat = agreed + EARLIEST, min(TUNING.seat, 0.6 * agreed + depth)
        sliding = 0.0
    else:
        return []

    begin = int(way_in[np.argmax(depths[way_in] <= length)])
    end = seated[-1].start if seated else deepest + 1
    side = float(sideways[:, begin : corridor.stop].max())
    found = [contact_at("insert", slice(begin, max(end, begin + 1)), count, axis, sliding)]
    found[0].seat, found[0].sideways = float(seat), side
    if seated:
        end = seated[-1].stop
        forces = _meant(path, pushes[:, seated[-1]] @ axis)
        found.append(contact_at("press", seated[-1], count, axis, forces, sideways=side))
    out = end + np.flatnonzero(depths[end : corridor.stop] < length)
    if len(out):
        way_out = slice(end, int(out[-1]) + 1)
        found.append(contact_at("follow", way_out, count, -axis, 0.0, sideways=side))
    return found


def _goes_on(path: ToolPath, shown: ShownForces, rows: slice, axis: Array) -> bool:
    """Whether the tool has kept its heading since a long resistance. Then this is more of the same
    guide, such as a door whose weight cancelled its friction for a while."""
    earlier = stretches(_most(shown.touches[:, : rows.start]), path.rows_in(TUNING.gap))
    if not earlier or np.ptp(path.travel[earlier[-1]]) < TUNING.usual_depth:
        return False
    return bool((path.headings[earlier[-1].stop - 1 : rows.start] @ axis > TUNING.aligned).all())


def _is_spring(axial: Array, sideways: Array, depths: Array, rows: np.ndarray) -> bool:
    share = depths[rows] / depths[rows[0]]
    early, late = rows[share > 2 / 3], rows[(share < 1 / 3) & (share > 0.05)]
    return bool(
        len(late)
        and np.median(axial[late]) > TUNING.spring * np.median(axial[early])
        and sideways[:, late].mean() < np.median(axial[late]) / 2
    )


def _agreed_length(misses: Array, axis: Array, depths: Array, way_in: np.ndarray) -> float:
    """Over how much of the way in several demonstrations keep to one line; 0 if too little."""
    lateral = across(misses[:, way_in], axis)
    apart = lengths(lateral - lateral.mean(axis=0)).mean(axis=0) > TUNING.agreement
    agreed = float(depths[way_in[apart]].min(initial=depths[way_in[0]]))
    shortest, longest = TUNING.agreed_range
    return min(agreed, longest) if len(misses) > 1 and agreed >= shortest else 0.0
