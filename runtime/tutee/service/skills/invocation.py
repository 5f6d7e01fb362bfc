"""Turns a request for a skill into a program for the world as it is now."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee._native.collision import IGNORE
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import roll_out
from tutee.motion.path_shift import MAX_ROWS, PathShift
from tutee.motion.tool_path import ToolPath
from tutee.motion.tracks import ObjectShape
from tutee.planning import MotionStep, Planner
from tutee.planning.freedom import Freedom
from tutee.planning.scene_model import ANY_LINK, Contacts, SceneElement, deepest
from tutee.planning.taught_contacts import excuses, likely_touches, pressed_surfaces
from tutee.protocol.types import Fraction, Name, Number, Seconds, Speed, Vector
from tutee.service.arm.goals import check_joint_count, tool_goal
from tutee.service.skills.library import SkillVersion
from tutee.world import Scene, World, poses

Vias = Annotated[list[tuple[Fraction, Vector]], Meta(max_length=100)]
StandIns = Annotated[dict[Name, Name], Meta(max_length=100)]


class SkillRequest(Struct, forbid_unknown_fields=True, frozen=True):
    """As the parameters of `skill.play`."""

    skill: Name
    goal: Vector | None = None
    speed: Speed = 1.0
    duration: Seconds | None = None
    via: Vias | None = None
    at: Name | None = None
    objects: StandIns | None = None
    shift: tuple[Number, Number, Number] | None = None  # it plays as if `at` were this far on


@dataclass
class Aim:
    """Where one run of a skill differs from what was taught."""

    goal: Array | None = None
    objects: dict[str, Array] = field(default_factory=dict)  # by the skill's name for the frame
    detours: list[Array] = field(default_factory=list)  # of the via-points, from the taught path
    alone: int | None = None  # the index of the one demonstration that plays; see demo_choice.py


@dataclass
class SkillInvocation:
    """A request, with the version of the skill that it plays."""

    request: SkillRequest
    version: SkillVersion
    planner: Planner
    may_bend: bool = field(default=True, kw_only=True)  # round an obstacle, if a person agrees
    alone: int | None = field(default=None, kw_only=True)  # as in Aim
    # Of an equivalent (equivalents.py): the radians by which it takes each symmetric target to be
    # turned about its z, beyond the nearest turn.
    turns: dict[str, float] | None = field(default=None, kw_only=True)
    # A container, and the shift to a free place in it; see containers.py.
    room: tuple[str, Array] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        skill, name = self.version.skill, self.version.name
        self.version.check_joints(self.planner.robot.joints)
        if unknown := set(self.request.objects or ()) - set(skill.frames):
            raise InputError(
                f"{name} depends on {', '.join(skill.frames) or 'no object'}, and not on "
                f"{', '.join(sorted(unknown))}."
            )
        if self.request.at and self.request.goal is not None:
            raise InputError("Give `goal` or `at`, not both.", "bad_params")

    @property
    def goal_target(self) -> str | None:
        """The object to which a skill without frames takes the tool."""
        return None if self.version.skill.frames else self.request.at

    @property
    def frame_targets(self) -> dict[str, str]:
        """The object that fills each of the skill's frames."""
        frames, at = self.version.skill.frames, self.request.at
        targets = {frame: frame for frame in frames} | (self.request.objects or {})
        if at and frames and at not in targets.values():
            targets[frames[0]] = at
        return targets

    @property
    def targets(self) -> list[str]:
        """Every object that the motion depends on."""
        return [self.goal_target] if self.goal_target else list(self.frame_targets.values())

    @property
    def shifts(self) -> dict[str, Array]:
        """It plays as if each of these targets were so far on."""
        at, shift = self.request.at, self.request.shift
        return {at: np.array(shift)} if at and shift else dict([self.room] if self.room else [])

    def shifted(self, places: dict[str, Array]) -> dict[str, Array]:
        shifts = self.shifts.items()
        return places | {n: places[n] + np.r_[by, 0, 0, 0, 0] for n, by in shifts if n in places}

    @property
    def freedom(self) -> Freedom | None:
        vias = [phase for phase, _ in self.request.via or ()]
        return Freedom.of(self.version.skill, vias) if self.may_bend else None

    def nearest_turns(self, places: dict[str, Array], world: World) -> dict[str, Array]:
        """With each symmetric target in the equivalent turn that is nearest to the taught one,
        and then turned on by `turns`."""
        taught, shapes = self.version.skill.places, self.shapes(world)
        places = places | {
            name: poses.nearest_equivalent(places[name], taught[frame], shapes[name].symmetry)
            for frame, name in self.frame_targets.items()
            if frame in taught
        }
        return places | {
            name: poses.compose(places[name], poses.from_yaw(turn))
            for name, turn in (self.turns or {}).items()
        }

    def path_shift(self, places: dict[str, Array], world: World) -> PathShift:
        """For a run that was planned for these places."""
        skill, kinematics, targets = self.version.skill, self.planner.kinematics, self.frame_targets

        def path_for(places: dict[str, Array]) -> ToolPath:
            program = self.step(self.aim(places)).program
            return ToolPath.of(program, skill.names, kinematics, MAX_ROWS)

        return PathShift(
            path_for,
            self.nearest_turns(places, world),
            [
                structs.replace(each, name=targets[each.name])
                for each in skill.handlings
                # One that is shifted is not held as it was shown.
                if each.name in targets and targets[each.name] not in self.shifts
            ],
            self.shapes(world),
            contacts=skill.contacts,
            sightings={name: world.recent(name) for name in places},
            can_turn=len(kinematics.joints) >= 6 and not skill.contacts,
        )

    def shapes(self, world: World) -> dict[str, ObjectShape]:
        """An object that is published with no symmetry has the one that it was taught with."""
        shapes, taught = {}, self.version.skill.symmetries
        for name in self.targets:
            seen = world.objects.get(name)
            symmetry = seen.symmetry if seen and seen.symmetry != 1 else taught.get(name, 1)
            size = seen and seen.size
            shapes[name] = ObjectShape(
                (size[0], size[1], size[2]) if size else None, False, symmetry
            )
        return shapes

    def aim(self, places: dict[str, Array]) -> Aim:
        """`places` holds the pose of each of the targets, by the object's name."""
        places = self.shifted(places)
        objects = {frame: places[name] for frame, name in self.frame_targets.items()}
        aim = Aim(None, objects, alone=self.alone)
        if self.goal_target:
            aim.goal = self._goal_at(places[self.goal_target][:3])
        elif self.request.goal is not None:
            aim.goal = self.position(self.request.goal)
        for phase, values in self.request.via or ():
            direct = self.version.skill.controller(goal=aim.goal, objects=aim.objects)
            direct.step(phase * direct.duration)
            aim.detours.append(self.position(values) - direct.position)
        return aim

    def excused(self, scene: Scene) -> Contacts:
        """What it may touch: its targets, what it presses on, and what the arm touched as it was
        taught."""
        fit, skill, planner = self.version.fit, self.version.skill, self.planner
        targets = {(ANY_LINK, SceneElement("object", name)): IGNORE for name in self.targets}
        if skill.contacts:
            targets = deepest(targets, self._pressed_surfaces(scene))
        if planner.robot.identity not in fit.robots:
            return targets
        touched = fit.touched
        if not fit.all_touches_noted and fit.posture:
            program = skill.program(objects=self.version.taught_objects)
            taught = roll_out(program, dt=max(0.01, skill.duration / 2000))
            path = taught.positions
            if skill.is_pose:
                path = planner.kinematics.follow(path, fit.posture)[0]
            touched = touched + likely_touches(planner, path, taught.gripper, scene)
        return deepest(excuses(touched), targets)

    def _pressed_surfaces(self, scene: Scene) -> Contacts:
        skill = self.version.skill
        posture = self.version.fit.posture
        kinematics = self.planner.kinematics
        program = skill.program(objects=self.version.taught_objects)
        path = ToolPath.of(program, skill.names, kinematics, most=500)
        joints = path.positions
        if skill.is_pose:
            count = len(kinematics.joints)
            near = posture if posture and len(posture) == count else [0.0] * count
            joints = kinematics.follow(joints, kinematics.solutions(joints[0], near)[0])[0]
        return pressed_surfaces(self.planner, path, joints, skill.contacts, scene)

    def step(self, aim: Aim) -> MotionStep:
        request, skill, posture = self.request, self.version.skill, self.version.fit.posture
        if aim.goal is not None and not skill.is_pose:
            self.planner.check_range(np.array([skill.goal, aim.goal]))
        program = skill.program(
            goal=aim.goal,
            duration=request.duration,
            via=[(phase, self.position(values)) for phase, values in request.via or ()],
            objects=aim.objects,
            symmetry=dict.fromkeys(aim.objects, 1),  # the turns have been chosen
        )
        fits = posture is not None and len(posture) == len(self.planner.robot.joints)
        return MotionStep(
            program, skill.is_pose, request.speed, np.array(posture) if fits else None
        )

    def refusal(self, aim: Aim, here: Array, scene: Scene) -> InputError | None:
        """Why the planner would not play it from these joints, if it would not."""
        try:
            step = replace(self.step(aim), excused=self.excused(scene))
            self.planner.plan(here, [step], scene)
        except InputError as error:
            return error
        return None

    def position(self, values: list[float]) -> Array:
        skill = self.version.skill
        if skill.is_pose:
            return tool_goal(values, skill.goal)
        check_joint_count(values, skill.names)
        return np.array(values)

    def _goal_at(self, place: Array) -> Array:
        """The skill's goal, with the tool at that place and turned as it was taught."""
        skill, kinematics = self.version.skill, self.planner.kinematics
        if skill.is_pose:
            return np.concatenate([place, skill.goal[3:]])
        pose = np.concatenate([place, kinematics.forward(skill.goal)[3:]])
        return np.asarray(kinematics.solutions(pose, skill.goal)[0])
