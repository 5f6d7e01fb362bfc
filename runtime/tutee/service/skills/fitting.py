"""From stored demonstrations to a fitted skill for this arm. All of it runs on worker threads."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct, field, structs
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats import check_units, match_joints
from tutee.formats.skill_file import EffortSource, ToldForce
from tutee.formats.trajectory_bytes import unpack
from tutee.motion import POSE_NAMES, Skill, Trajectory, fit, repair_jumps, trim_idle
from tutee.motion.contact_learning import learn_contacts
from tutee.motion.jumps import on_same_turn
from tutee.motion.skill_record import SetAside
from tutee.motion.told_force import guess_presses, rescaled
from tutee.motion.tool_path import ToolPath
from tutee.planning import LONGEST, Planner
from tutee.planning.taught_contacts import TaughtContact
from tutee.protocol.types import Number

SMALL_EXCURSION = 0.05  # radians past a limit that are put down to sensors and soft stops
STILL = 1e-3  # radians or metres
GRIPPED = 0.1  # of the gripper's range, which counts as motion
CLAMP_ROUNDS, CLAMP_GAIN = 4, 1.5  # fits; times the overshoot, by which each clamps further in
ON_SURFACE = 0.25  # of a skill; a motion through the air spends less than this on any one plane
GUIDED_PRESS = 5.0  # newtons
FRANKA = "Franka FR3"  # as in its identity

HIDDEN_FORCE = (
    'Guiding by hand hides force, so it does not press. If it should, say "press with ten newtons".'
)

Space = Literal["auto", "joints", "pose"]
Span = tuple[Number, Number]  # seconds from a demonstration's beginning
Options = dict[str, int | Number]


class Demo(Struct, kw_only=True):
    """A demonstration as it was given. It never changes."""

    trajectory: memoryview  # see formats.packed
    robot: str = ""  # the identity of the robot that it was recorded on, if known
    teacher: str = ""
    at: float  # Unix time
    grasped: bool | None = None  # whether the gripper closed on something, where that is sensed
    orientation: list[float] | None = None  # that the tool keeps, if only x y z were given
    derived: bool = False  # an edited copy of another; see revisions.py
    touched: list[TaughtContact] | None = (
        None  # by the arm as it was recorded; nil if that was not noted
    )
    effort: EffortSource = "unchecked"

    def teaches_force(self, uses_unchecked: bool) -> bool:
        """A Franka senses in its joints, so a hand cancels the force. And 0.1.0 stored its effort
        with the opposite sign."""
        may = self.effort == "guided" or (self.effort == "unchecked" and uses_unchecked)
        return self.effort == "sensed" or (may and FRANKA not in self.robot)


class DemoUse(Struct, frozen=True):
    """How a skill uses one demonstration."""

    demo: int
    left_out: bool = False
    span: Span | None = None
    failed: bool = False  # it is fitted only if all of them failed; practice keeps away from it


class FitSettings(Struct, frozen=True):
    """Which demonstrations a skill is fitted to, and how."""

    uses: tuple[DemoUse, ...] = ()
    model: str = "auto"
    options: Options = {}
    space: Space = "auto"
    force: ToldForce = field(default_factory=ToldForce)
    frames: tuple[str, ...] | None = None  # the objects to follow; nil if the fit is to find them

    def fit(self, demos: Sequence[Trajectory]) -> Skill:
        frames = self.frames if demos[0].is_pose else None
        return fit(demos, self.model, frames=frames, **self.options)


class DemoEnd(Struct):
    """Where one demonstration ended, and where the objects were."""

    goal: list[float]
    objects: dict[str, list[float]]


class Fit(Struct, kw_only=True):
    """One version of a skill. It never changes."""

    skill: bytes
    settings: FitSettings = field(name="recipe")
    demos: list[int]  # in the order that the skill's report counts them
    ends: list[DemoEnd] = field(name="taught")
    robots: list[str]
    posture: list[float] | None  # the joints at the start, if they were recorded
    expects_grasp: bool
    notes: list[str]
    change: str = ""  # what made this version
    touched: list[TaughtContact] = []  # in the demonstrations on this arm
    all_touches_noted: bool = False
    scenes: list[dict[str, list[float]]] = []  # its frames' poses in each of `demos`
    has_unchecked_effort: bool = True  # that could teach force; 0.1.0 did not say

    def without_force_note(self) -> "Fit":
        return structs.replace(self, notes=[note for note in self.notes if note != HIDDEN_FORCE])


def learn(settings: FitSettings, demos: Mapping[int, Demo], planner: Planner) -> tuple[Fit, Skill]:
    uses = [use for use in settings.uses if not use.left_out]
    if not uses:
        raise InputError("A skill needs at least one demonstration that is not left out.")
    uses = [use for use in uses if not use.failed] or uses
    notes: list[str] = []
    shown = []
    for number, use in enumerate(uses, 1):
        repairs: list[str] = []
        shown.append(
            prepared(demos[use.demo], planner, use.span, repairs, settings.force.uses_unchecked)
        )
        notes += [f"Demonstration {number}: {repair}" for repair in repairs]
        notes += _excursions(shown[-1], planner, f"Demonstration {number}")
    posture = next((demo.positions[0].tolist() for demo in shown if not demo.is_pose), None)

    with_effort, skill = shown, None
    in_joints = not any(demo.is_pose for demo in shown)
    if settings.space == "joints" and not in_joints:
        raise InputError("Some demonstrations are poses of the tool, so `space` cannot be joints.")
    if settings.space == "joints" and settings.frames:
        raise InputError(
            "A skill that follows objects moves the tool, so `space` cannot be joints."
        )
    must_be_pose = settings.space == "pose" or not in_joints or bool(settings.frames)
    if must_be_pose or (settings.space == "auto" and any(demo.objects for demo in shown)):
        as_poses = [as_pose(demo.replace(effort=None), planner) for demo in shown]
        skill = settings.fit(as_poses)
    if skill is not None and (must_be_pose or skill.frames):
        shown = as_poses
    else:
        shown, moved = on_same_turn(shown, planner.kinematics.lower, planner.kinematics.upper)
        notes += moved
        posture = shown[0].positions[0].tolist()
        # Only the tool's path shows which way round an object a demonstration went.
        others = [each for each in skill.report.set_aside if each.object] if skill else []
        skill = _fit_without(others, shown, settings, planner)

    set_aside = {each.index for each in skill.report.set_aside}
    used = [demos[use.demo] for use in uses]
    own = [demo for demo in used if demo.robot == planner.robot.identity]
    skill = _with_force(skill, used, with_effort, settings.force, planner)
    if not skill.contacts and settings.force.newtons is None and _hides_force(skill, used, planner):
        notes.append(HIDDEN_FORCE)
    return Fit(
        skill=skill.to_bytes(),
        settings=settings,
        demos=[use.demo for use in uses],
        ends=[
            DemoEnd(
                demo.positions[-1].tolist(), {n: demo.objects[n].tolist() for n in skill.frames}
            )
            for index, demo in enumerate(shown)
            if index not in set_aside
        ],
        scenes=[
            {n: demo.objects[n].tolist() for n in skill.frames if n in demo.objects}
            for demo in (shown if skill.frames else ())
        ],
        robots=sorted({demo.robot for demo in used}),
        posture=posture,
        expects_grasp=any(demo.grasped is not False for demo in used),
        notes=notes,
        touched=[touch for demo in own for touch in demo.touched or ()],
        all_touches_noted=all(demo.touched is not None or demo.derived for demo in own),
        has_unchecked_effort=any(d.teaches_force(True) != d.teaches_force(False) for d in used),
    ), skill


def with_force(
    skill: Skill, demos: Sequence[tuple[Demo, Span | None]], told: ToldForce, planner: Planner
) -> Skill:
    """The skill with the force that it was told, or that the demonstrations of its fit show."""
    shown = [
        prepared(demo, planner, span, uses_unchecked=told.uses_unchecked) for demo, span in demos
    ]
    return _with_force(skill, [demo for demo, _ in demos], shown, told, planner)


def _with_force(
    skill: Skill, stored: list[Demo], shown: list[Trajectory], told: ToldForce, planner: Planner
) -> Skill:
    sources = [
        s.effort if d.effort is not None else None for s, d in zip(stored, shown, strict=True)
    ]
    if "sensed" in sources:
        pairs = zip(shown, sources, strict=True)
        shown = [d.replace(effort=None) if source == "guided" else d for d, source in pairs]
    contacts = learn_contacts(skill, shown, planner.kinematics)
    if "guided" in sources and "sensed" not in sources:
        # The hand's own force looks like a guide's resistance, or like a light press.
        contacts = [c for c in contacts if c.kind == "press" and c.forces.max() > GUIDED_PRESS]
    return as_told(skill.with_contacts(contacts), told, planner)


def as_told(skill: Skill, told: ToldForce, planner: Planner) -> Skill:
    contacts = [] if told.newtons == 0 or told.direction else skill.contacts
    if told.newtons and not contacts:
        path = ToolPath.of(skill.program(), skill.names, planner.kinematics)
        direction = np.array(told.direction) if told.direction else None
        contacts = guess_presses(path, told.newtons, direction)
    return skill.with_contacts(rescaled(contacts, told.newtons, told.scale))


def _hides_force(skill: Skill, demos: list[Demo], planner: Planner) -> bool:
    """Whether it was guided by hand to what may be a surface, stayed on it, and left it."""
    if not any(demo.effort == "guided" for demo in demos):
        return False
    presses = guess_presses(ToolPath.of(skill.program(), skill.names, planner.kinematics), 1)
    visits = [each for each in presses if each.begin > 0 and each.end < 1]
    return sum(each.end - each.begin for each in visits) > ON_SURFACE


def prepared(
    stored: Demo,
    planner: Planner,
    span: Span | None = None,
    notes: list[str] | None = None,
    uses_unchecked: bool = False,
) -> Trajectory:
    """Clean, in the arm's order, without its idle ends, and with only effort that can teach force.
    Repairs are added to `notes`."""
    kinematics = planner.kinematics
    demo = within(unpack(stored.trajectory), span)
    if not stored.teaches_force(uses_unchecked):
        demo = demo.replace(effort=None)
    if stored.orientation and is_position(demo):
        positions = np.hstack([demo.positions, np.tile(stored.orientation, (len(demo), 1))])
        names = [*map(str.lower, demo.names), *POSE_NAMES[3:]]
        effort = None if demo.effort is None else np.pad(demo.effort, ((0, 0), (0, 4)))
        demo = demo.replace(positions=positions, names=names, effort=effort)
    demo = match_joints(demo, kinematics.joints)
    demo, repairs = repair_jumps(demo, kinematics.lower, kinematics.upper)
    if notes is not None:
        notes += repairs
    check_units(demo, kinematics.lower, kinematics.upper)
    if demo.duration > LONGEST:
        raise InputError(
            f"This demonstration lasts {demo.duration:.3g} s, and a motion may last {LONGEST:g} s. "
            "If its times are not in seconds, import it with --units ms.",
            "too_long",
        )
    if demo.gripper is not None and (np.abs(demo.gripper - 0.5) > 0.6).any():
        raise InputError(
            "The gripper's values must lie between 0 (closed) and 1 (open). Scale them, or import "
            "with --gripper CLOSED,OPEN.",
            "wrong_units",
        )
    demo = trim_idle(demo)
    grips = demo.gripper is not None and np.ptp(demo.gripper) > GRIPPED
    if np.ptp(demo.positions, axis=0).max() < STILL and not grips:
        raise InputError(
            "Nothing moves in this demonstration. Guide the arm while it records, or check the "
            "file's columns.",
            "no_motion",
        )
    return demo


def is_position(demo: Trajectory) -> bool:
    return sorted(map(str.lower, demo.names)) == ["x", "y", "z"]


def within(demo: Trajectory, span: Span | None) -> Trajectory:
    if span is None:
        return demo
    since = demo.time - np.nanmin(demo.time)
    return demo[(since >= span[0]) & (since <= span[1])]


def evenly(most: int, count: int) -> NDArray[np.int_]:
    """At most so many indices, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)


def thinned(demo: Trajectory, most: int) -> Trajectory:
    return demo[evenly(most, len(demo))]


def as_pose(demo: Trajectory, planner: Planner) -> Trajectory:
    if demo.is_pose:
        return demo
    tool, effort = planner.kinematics.forward(demo.positions), None
    if demo.effort is not None:  # the force goes under x y z, and the torque under qx qy qz
        effort = np.insert(planner.kinematics.wrench(demo.positions, demo.effort), 3, 0, axis=1)
    return demo.replace(positions=tool, names=POSE_NAMES, effort=effort)


def _past_limits(positions: Array, planner: Planner) -> Array:
    """For each joint, how far outside its range it gets; negative if it stays inside."""
    lower, upper = planner.kinematics.lower, planner.kinematics.upper
    return np.array(np.maximum(lower - positions.min(axis=0), positions.max(axis=0) - upper))


def _excursions(demo: Trajectory, planner: Planner, which: str) -> list[str]:
    if demo.is_pose:
        return []
    past = dict(zip(demo.names, _past_limits(demo.positions, planner), strict=True))
    facts = {
        j: f"{which} takes {j} {by:.3g} rad past its limit" for j, by in past.items() if by > 0
    }
    if past[worst := max(past, key=past.__getitem__)] > SMALL_EXCURSION:
        raise InputError(
            f"{facts[worst]}. Check the units and the robot, or record again.", "out_of_range"
        )
    return [f"{fact}; it was clamped for fitting." for fact in facts.values()]


def _fit_without(
    others: list[SetAside], demos: list[Trajectory], settings: FitSettings, planner: Planner
) -> Skill:
    kept = sorted(set(range(len(demos))) - {each.index for each in others})
    skill = _fit_within_range([demos[index] for index in kept], settings, planner)
    if not others:
        return skill
    more = [structs.replace(each, index=kept[each.index]) for each in skill.report.set_aside]
    return skill.with_lesson(set_aside=sorted(others + more, key=lambda each: each.index))


def _fit_within_range(demos: list[Trajectory], settings: FitSettings, planner: Planner) -> Skill:
    """A smooth fit overshoots where it meets a limit, so clamp further in until it does not."""
    lower, upper = planner.kinematics.lower, planner.kinematics.upper
    is_near = max(_past_limits(demo.positions, planner).max() for demo in demos) > -SMALL_EXCURSION
    margin = np.zeros(len(lower))
    for _ in range(CLAMP_ROUNDS):
        low, high = lower + margin, upper - margin
        clamped = [
            d.replace(positions=d.positions.clip(low, high)) if is_near else d for d in demos
        ]
        skill = settings.fit(clamped)
        if not is_near or (past := _past_limits(skill.rollout().positions, planner)).max() <= 0:
            break
        further = np.where(past > 0, CLAMP_GAIN * past + 1e-4, 0)
        margin = np.minimum(margin + further, SMALL_EXCURSION)
    return skill
