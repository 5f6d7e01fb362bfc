"""Turns a skill's contacts and spread into the table that compliance reads in each tick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tutee._native.admittance import delay_of, landing_speed
from tutee._native.compliance import OVERTRAVEL
from tutee._native.contact_table import ROW, ContactMode, encode
from tutee.arrays import Array
from tutee.motion import Skill, reach
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.contacts import EARLIEST, Contact
from tutee.motion.curves import across, interpolate, lengths, stretches, unit
from tutee.motion.tool_path import MAX_ROWS, ToolPath
from tutee.planning.plan import MotionPlan, MotionStep
from tutee.planning.planner import Planner
from tutee.robots import Robot
from tutee.world import Kinematics, poses

Rows = NDArray[Any]  # of contact_table.pxd's ContactRow


@dataclass(frozen=True)
class Tuning:
    """Set on the design tasks of tests/support/contact_tasks.py. Metres, newtons and seconds."""

    usable: float = 0.75  # of the force limit, that a skill may ask for
    lightest_press: float = 3.0
    first_force: float = 1.0  # seconds of a press whose greatest force sets the landing
    tolerance: float = 3.0  # beyond the shown force, and a share of it:
    tolerance_share: float = 0.4
    insertion_force: float = 20.0  # that meeting the rim may give
    mouth: float = 0.005  # past the rim, where the path is surely in the hole
    guided_speed: float = 15.0  # at most, in landing speeds: no path matches its guide exactly
    end_stop: float = 0.012  # of a guide's last stretch, in which it may end early
    stop_share: float = 0.7  # of its force, that meeting that end may add
    corner: float = 0.6  # the cosine of the turn in a guide that ends a stroke
    same_turn: float = 0.1  # radians from its start, within which a tool may hold the guide
    braking: float = 1.5  # by how much the pace falls in a second, before a slow stretch
    landing_pace: float = 0.15  # at the taught landing, where the clock may have to wait
    # Giving way.
    deviations: float = 2.0  # of the demonstrations
    agreement: float = 0.002  # taken off that
    most_give: float = 0.02
    taper: float = 0.3  # of give for each metre from where the tool must be exact
    give_rows: int = 80


TUNING = Tuning()


class CompliantStep(NamedTuple):
    step: MotionStep
    rows: Rows | None  # None if it keeps to its path
    is_added: bool = False  # as the way to a skill's surface, or from it


def most_force(robot: Robot) -> float:
    """The newtons that a skill may press with, which leaves room below the limit."""
    return TUNING.usable * robot.force_limit


def with_compliance(plan: MotionPlan, steps: Sequence[CompliantStep]) -> MotionPlan:
    """For a plan that was made from these steps."""
    legs = zip(plan.step_legs, steps, strict=True)
    tables = {leg: step.rows for leg, step in legs if step.rows is not None}
    return replace(plan, contact_table=encode(tables))


def compliant_steps(
    skill: Skill,
    step: MotionStep,
    planner: Planner,
    *,
    share: float = 1.0,
    gives_way: bool = True,
    lifts_off: bool = False,
    here: Array | None = None,
) -> list[CompliantStep]:
    """A step of the skill with its table, which may take this `share` of the room for tables.

    A skill that begins at a surface is led to it from clear of it. One that `lifts_off` is led
    away again, for a step that follows. One that begins on a guide may already be holding it,
    if the arm's joints are `here`, so it yields on its way from there.
    """
    if not (skill.contacts or (gives_way and skill.report.spread)):
        return [CompliantStep(step, None)]
    kinematics, most = planner.kinematics, int(share * (MAX_ROWS - 2 * TUNING.give_rows))
    most = most if skill.contacts else min(most, TUNING.give_rows)
    path = ToolPath.of(step.program, skill.names, kinematics, most)
    table = _ContactTable(path, planner.robot, step.speed)
    for contact in _turned(skill, path, kinematics):
        table.add(contact)
    if gives_way:
        table.allow_give(_tool_spread(skill, path, kinematics))
    rows = table.finished()
    if not (skill.contacts or rows["give"].any()):
        return [CompliantStep(step, None)]

    def added(start: Array, goal: Array, metres: float, speed: float, row: Rows) -> CompliantStep:
        own = np.repeat(row, TUNING.give_rows // 4)
        u = np.linspace(0, 1, len(own))
        own["max_rate"] = speed / metres / np.maximum(30 * (u * (1 - u)) ** 2, 1e-9)
        program = reach(start, goal, max(metres / speed, 0.5), pose=skill.is_pose)
        return CompliantStep(replace(step, program=program, speed=1.0, freedom=None), own, True)

    def along_normal(index: int, metres: float, is_landing: bool) -> CompliantStep:
        row, at = rows[[index]], path.positions[index]
        pose = np.append(path.places[index] - metres * row["direction"][0], path.turns[index])
        clear = pose if skill.is_pose else kinematics.follow([pose] * 5, at)[0][-1]
        row["mode"] = ContactMode.NEAR if is_landing else ContactMode.FREE
        if is_landing:
            return added(clear, at, metres, table.landing_speed(row["force"][0]), row)
        return added(at, clear, metres, 2 * EARLIEST, row)

    def from_handle(joints: Array) -> list[CompliantStep]:
        row, pose = rows[[0]], kinematics.forward(joints)
        way = path.places[0] - pose[:3]
        metres = max(float(lengths(way)), 1e-4)
        turn = poses.multiply(path.turns[0], poses.conjugate(pose[3:]))
        if metres > OVERTRAVEL - EARLIEST / 3 or abs(turn[0]) < np.cos(TUNING.same_turn / 2):
            return []
        speed = table.landing_speed(row["force"][0])
        row["direction"], row["force"], row["seat"], row["must_resist"] = unit(way), 0, metres, 0
        return [added(pose if skill.is_pose else joints, path.positions[0], metres, speed, row)]

    if step.freedom:  # no way round an obstacle may move a contact
        phases = np.linspace(0, 1, len(rows))
        touching = [(phases[s][0], phases[s][-1]) for s in stretches(rows["tolerance"] > 0)]
        step = replace(step, freedom=replace(step.freedom, fixed=[*step.freedom.fixed, *touching]))
    steps = [CompliantStep(step, rows)]
    if table.lead_in > 1e-3:
        steps.insert(0, along_normal(0, table.lead_in, is_landing=True))
    if here is not None and rows["mode"][0] == ContactMode.FOLLOW:
        steps[:0] = from_handle(here)
    if lifts_off and rows["mode"][-1] == ContactMode.PRESS and not rows["is_guided"][-1]:
        steps.append(along_normal(-1, EARLIEST, is_landing=False))
    return steps


def _turned(skill: Skill, path: ToolPath, kinematics: Kinematics) -> list[Contact]:
    """Forces turn with the objects that a skill follows."""
    if not (skill.frames and skill.contacts):
        return skill.contacts
    taught = ToolPath.of(skill.program(), skill.names, kinematics).resampled(len(path))
    turns = poses.multiply(path.turns, poses.conjugate(taught.turns))
    turned = []
    for contact in skill.contacts:
        directions, forces = contact.resampled(len(path))
        directions = poses.rotate(turns[contact.rows(len(path))], directions)
        turned.append(structs.replace(contact, directions=directions, forces=forces))
    return turned


def _tool_spread(skill: Skill, path: ToolPath, kinematics: Kinematics) -> Array:
    """(phases, 3) the demonstrations' standard deviation at the tool."""
    spread = skill.spread(np.linspace(0, 1, len(path)))
    if skill.is_pose:
        return spread[:, [skill.names.index(name) for name in "xyz"]]
    return lengths(kinematics.jacobian(path.positions)[:, :3] * spread[:, None])


class _ContactTable:
    """Owns the rows of one run of a skill, as its contacts are added in order."""

    def __init__(self, path: ToolPath, robot: Robot, speed: float) -> None:
        self.lead_in = 0.0  # metres by which the skill begins too near to a surface
        self._path, self._rows = path, np.zeros(len(path), ROW)
        self._delay, self._most = delay_of(robot), most_force(robot)
        self._rate = speed / path.duration  # of the phase, as planned
        self._rows["max_rate"] = np.inf
        self._free_from = self._count = 0
        self._last: Contact | None = None

    def landing_speed(self, force: float) -> float:
        return landing_speed(force, self._delay)

    def add(self, contact: Contact) -> None:
        where = contact.rows(len(self._path))
        directions, forces = contact.resampled(len(self._path))
        is_seat = (
            contact.kind == "press"
            and self._last is not None
            and self._last.kind == "insert"
            and where.start <= self._free_from
        )
        self._count += not is_seat
        rows = self._rows[where]
        rows["contact"], rows["direction"] = self._count, directions
        rows["force"], rows["pull"] = forces.clip(0, self._most), min(contact.pull, self._most)
        rows["tolerance"] = (
            TUNING.tolerance + contact.sideways + TUNING.tolerance_share * rows["force"].max()
        )
        if contact.kind == "press":
            self._add_press(where, is_seat)
        elif contact.kind == "insert":
            self._add_insertion(where, contact.seat)
        else:
            self._add_guide(where)
        self._add_departure(where.stop - 1, contact.kind == "press" and not is_seat)
        self._free_from, self._last = where.stop, contact

    def _add_press(self, where: slice, is_seat: bool) -> None:
        path, rows = self._path, self._rows[where]
        forces = rows["force"]
        first = forces[: path.rows_in(TUNING.first_force) + 1]
        landed, force = int(np.argmax(first >= 0.9 * first.max())), float(first.max())
        # It lands with its first steady force: that is quicker, and shows the stiffness.
        forces[:landed] = forces[landed]
        rows["force"] = forces.clip(min(TUNING.lightest_press, forces.max()))
        rows["mode"], rows["is_guided"] = ContactMode.PRESS, is_seat
        normal = rows["direction"][0]
        clearance = (path.places[where.start + landed // 2] - path.places) @ normal
        begin = where.start
        # Back to where it began to come down, or was clear.
        while begin > self._free_from * (not is_seat) and clearance[begin] < EARLIEST:
            if clearance[begin - 1] < clearance[begin : where.start + 1].max() - EARLIEST / 5:
                break
            begin -= 1
        if begin == self._free_from > 0 and not is_seat and begin < where.start:
            begin += max(int(clearance[begin : where.start].argmax()), 1)
        near = slice(begin, where.start)
        if not is_seat:
            self._rows[near] = rows[0]
            self._rows["mode"][near] = ContactMode.NEAR
            self.lead_in = self.lead_in if begin else EARLIEST - max(clearance[0], 0)
        self._limit(near, path.steps[near] @ normal, self.landing_speed(force))
        if where.start:
            rows["max_rate"][0] = TUNING.landing_pace * self._rate

    def _add_insertion(self, where: slice, seat: float) -> None:
        rows, places = self._rows[where], self._path.places[where]
        axis = rows["direction"][0]
        rows["mode"], rows["is_guided"], rows["seat"] = ContactMode.INSERT, True, seat
        rows["depth"] = (places[-1] - places) @ axis
        levels = np.maximum.accumulate(places @ axis)
        deeper = np.searchsorted(levels, levels + TUNING.mouth).clip(0, len(places) - 1)
        rows["aside"] = across(places[deeper] - places, axis)
        rows["must_resist"] = (rows["depth"] < 2 * seat) & (rows["force"] > TUNING.lightest_press)
        rows["tolerance"] += TUNING.insertion_force
        speed = self.landing_speed(min(TUNING.insertion_force, self._most / 2))
        self._limit(where, self._path.steps[where] @ axis, speed)

    def _add_guide(self, where: slice) -> None:
        path, rows = self._path, self._rows[where]
        force = float(np.median(rows["force"]))
        rows["mode"], rows["is_guided"], rows["must_resist"] = ContactMode.FOLLOW, True, force > 0
        rows["tolerance"] += max(force, TUNING.insertion_force / 2)
        if not force:
            speed = 3 * self.landing_speed(TUNING.insertion_force)
            self._limit(where, lengths(path.steps[where]), speed)
            return
        self._hold_strokes(where)
        before = slice(max(path.away(where.start, EARLIEST, -1), self._free_from), where.start)
        self._rows[before] = rows[0]
        self._rows["direction"][before] = path.headings[before]
        self._rows["must_resist"][before] = False
        self._limit(before, lengths(path.steps[before]), 3 * self.landing_speed(force))
        speeds = [TUNING.guided_speed * self.landing_speed(each) for each in rows["force"]]
        self._limit(where, lengths(path.steps[where]), np.array(speeds))
        # It may meet a stop where it is furthest open, and where it ends.
        places = path.places[where]
        opened = lengths(places - places[0])
        early = min(TUNING.end_stop, opened.max() / 3)
        stops = places[[int(opened.argmax()), -1]]
        may_stop = lengths(places - stops[:, None]).min(axis=0) < early
        may_stop[: np.argmax(opened > early)] = False
        rows["depth"], rows["seat"] = opened.max(), early * may_stop
        speed = self.landing_speed(TUNING.stop_share * force)
        self._limit(where, lengths(path.steps[where]) * may_stop, speed)

    def _hold_strokes(self, where: slice) -> None:
        """Past a corner, what resisted the last stroke may be a spring, as in a lever that must
        stay down while its door is pulled. To yield to that would undo the stroke."""
        rows, places, travel = self._rows[where], self._path.places[where], self._path.travel[where]
        came = unit(places - interpolate(travel - EARLIEST, travel, places))
        goes = unit(interpolate(travel + EARLIEST, travel, places) - places)
        cosines = (came * goes).sum(axis=1)
        is_inside = (travel > travel[0] + 2 * EARLIEST) & (travel < travel[-1] - EARLIEST)
        for corner in stretches(is_inside & (cosines < TUNING.corner)):
            sharpest = corner.start + int(cosines[corner].argmin())
            stroke = came[sharpest] * rows["force"][corner.start : sharpest + 1].max()
            rows["sprung"][corner.start :] = across(stroke, rows["direction"][corner.start :])

    def _add_departure(self, last: int, is_surface: bool) -> None:
        """Contact is expected a little further, and the offset lasts until the tool is clear."""
        gone = self._path.places[last:] - self._path.places[last]
        distances = -gone @ self._rows["direction"][last] if is_surface else lengths(gone)
        after, row = self._rows[last + 1 :], self._rows[last]
        after["keeps_offset"] = np.maximum.accumulate(distances)[1:] < OVERTRAVEL
        is_near = np.maximum.accumulate(lengths(gone))[1:] < EARLIEST
        for name in ("direction", "force", "tolerance"):
            after[name] = 0
            after[name][is_near] = row[name]
        self._rows["keeps_offset"][last] = True

    def _limit(self, where: slice, steps: Array, speed: Array | float) -> None:
        """Slows the phase, so that the tool covers these metres a row at no more than `speed`."""
        rates = speed / np.maximum(steps * (len(self._path) - 1), 1e-9)
        self._rows["max_rate"][where] = np.minimum(self._rows["max_rate"][where], rates)

    def allow_give(self, spread: Array) -> None:
        """None at its ends, at a contact or where the gripper acts, and little near those."""
        path = self._path
        is_exact = self._rows["tolerance"] > 0
        is_exact |= np.abs(np.gradient(path.gripper)) > GRIPPER_IDLE / max(path.rows_in(1), 1)
        is_exact[[0, -1]] = True
        exact = path.travel[is_exact]
        after = np.searchsorted(exact, path.travel).clip(1, len(exact) - 1)
        room = np.minimum(path.travel - exact[after - 1], exact[after] - path.travel)
        most = np.minimum(TUNING.taper * room, TUNING.most_give)[:, None]
        self._rows["give"] = (TUNING.deviations * spread - TUNING.agreement).clip(0, most)

    def finished(self) -> Rows:
        """With each slow stretch preceded by the room to slow down for it."""
        rows = self._rows
        gained = 2 * TUNING.braking * self._rate * np.linspace(0, 1, len(rows))  # of rate²
        squares = np.minimum.accumulate((rows["max_rate"] ** 2 + gained)[::-1])[::-1] - gained
        rows["max_rate"] = np.sqrt(squares.clip(0))
        return rows
