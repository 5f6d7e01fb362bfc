"""From stored demonstrations to a fitted skill for this arm. All of it runs on worker threads."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import Skill, Trajectory
from tutee.motion.jumps import on_same_turn
from tutee.motion.skill_record import SetAside
from tutee.planning import Planner
from tutee.service.skills.force_fitting import hides_force, with_shown_force
from tutee.service.skills.preparation import as_tool_poses, prepared
from tutee.service.skills.records import Demo, DemoEnd, Fit, FitSettings

SMALL_EXCURSION = 0.05  # radians past a limit that are put down to sensors and soft stops
CLAMP_ROUNDS, CLAMP_GAIN = 4, 1.5  # fits; times the overshoot, by which each clamps further in


def learn(settings: FitSettings, demos: Mapping[int, Demo], planner: Planner) -> tuple[Fit, Skill]:
    uses = [use for use in settings.uses if not use.left_out]
    if not uses:
        raise InputError("A skill needs at least one demonstration that is not left out.")
    uses = [use for use in uses if not use.failed] or uses
    notes: list[str] = []
    given = []
    for number, use in enumerate(uses, 1):
        repairs: list[str] = []
        given.append(
            prepared(demos[use.demo], planner, use.span, repairs, settings.force.uses_unchecked)
        )
        notes += [f"Demonstration {number}: {repair}" for repair in repairs]
        notes += _excursions(given[-1], planner, f"Demonstration {number}")
    skill, shown = _fit_motion(given, settings, planner, notes)
    in_joints = [demo for demo in (given if skill.is_pose else shown) if not demo.is_pose]
    set_aside = {each.index for each in skill.report.set_aside}
    used = [demos[use.demo] for use in uses]
    own = [demo for demo in used if demo.robot == planner.robot.identity]
    skill = with_shown_force(skill, used, given, settings.force, planner)
    lacks_force = not skill.contacts and settings.force.newtons is None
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
        posture=in_joints[0].positions[0].tolist() if in_joints else None,
        expects_grasp=any(demo.grasped is not False for demo in used),
        notes=notes,
        touched=[touch for demo in own for touch in demo.touched or ()],
        all_touches_noted=all(demo.touched is not None or demo.derived for demo in own),
        has_unchecked_effort=any(d.teaches_force(True) != d.teaches_force(False) for d in used),
        hides_force=lacks_force and hides_force(skill, used, planner),
    ), skill


def _fit_motion(
    given: list[Trajectory], settings: FitSettings, planner: Planner, notes: list[str]
) -> tuple[Skill, list[Trajectory]]:
    """In the tool's poses if it must be, or if it follows objects, and otherwise in joints.

    Also gives the demonstrations in that space. What was changed in them is added to `notes`.
    """
    in_joints = not any(demo.is_pose for demo in given)
    if settings.space == "joints" and not in_joints:
        raise InputError("Some demonstrations are poses of the tool, so `space` cannot be joints.")
    if settings.space == "joints" and settings.frames:
        raise InputError(
            "A skill that follows objects moves the tool, so `space` cannot be joints."
        )
    must_be_pose = settings.space == "pose" or not in_joints or bool(settings.frames)
    other_routes = []
    if must_be_pose or (settings.space == "auto" and any(demo.objects for demo in given)):
        shown = [as_tool_poses(demo.replace(effort=None), planner) for demo in given]
        skill = settings.fit(shown)
        if must_be_pose or skill.frames:
            return skill, shown
        # Only the tool's path shows which way round an object a demonstration went.
        other_routes = [each for each in skill.report.set_aside if each.object]
    shown, moved = on_same_turn(given, planner.kinematics.lower, planner.kinematics.upper)
    notes += moved
    return _fit_without(other_routes, shown, settings, planner), shown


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
