"""Looking at skills and recordings without moving the arm."""

import asyncio
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion import POSE_NAMES, Trajectory, roll_out, start_controller
from tutee.motion.curves import interpolate
from tutee.motion.shown_forces import tool_pushes
from tutee.planning import Planner
from tutee.planning.collision import CollisionError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name, Seconds, Speed, Vector
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest, StandIns, Vias
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.preparation import as_tool_poses, prepared, thinned
from tutee.service.skills.skill_planner import SkillPlanner
from tutee.service.skills.targets import TargetFinder

STEP = 0.01  # seconds between the samples of a preview
MAX_SAMPLES = 3000
DEMO_SAMPLES = 400


class DemoPath(Struct):
    demo: int
    time: Array
    positions: Array
    tool: Array  # x y z
    force: Array | None  # that the tool exerted


class Obstruction(Struct):
    link: str
    kind: str  # of what it would touch: link, side, obstacle or object
    name: str


class Preview(Struct, kw_only=True):
    version: int
    names: list[str]
    time: Array  # this and the next six are the skill's own path and clock
    positions: Array
    spread: Array
    gripper: Array | None
    force: Array | None  # x y z newtons that the tool exerts, if it ever does
    effort: Array | None  # the same, as a demonstration's `effort`
    tool: Array  # x y z
    # What will play, at even times: from where the arm is, with the way to the start. Nil if it
    # is refused.
    joints: Array | None
    seconds: float | None  # that all of it would take
    slowed: float | None  # how many times longer the skill takes, to keep within the limits
    refusal: str | None
    obstruction: Obstruction | None  # if the refusal is for a collision
    demos: list[DemoPath]


@dataclass(eq=False)
class Previews:
    _library: SkillLibrary
    _skill_planner: SkillPlanner
    _planner: Planner
    _finder: TargetFinder

    @method("skill.preview", Access.VIEW)
    async def preview(
        self,
        skill: Name,
        goal: Vector | None = None,
        duration: Seconds | None = None,
        via: Vias | None = None,
        at: Name | None = None,
        objects: StandIns | None = None,
        demos: bool = False,
        speed: Speed = 1.0,
    ) -> Preview:
        """The path that `skill.play` would take, or why it would be refused. Nothing moves.

        With `demos`, also the demonstrations as they were fitted.
        """
        request = SkillRequest(skill, goal, speed, duration, via, at, objects)
        version = await self._library.version(skill)
        invocation = await self._skill_planner.invocation(request)
        joints = seconds = slowed = refusal = obstruction = None
        try:
            places = self._finder.locate(invocation.targets)
        except TuteeError as error:  # without its objects, it is shown as it was taught
            invocation, refusal = SkillInvocation(request, version, self._planner), str(error)
            aim = Aim(None, version.taught_objects)
        else:
            places = self._skill_planner.nearest_turns(invocation, places)
            aim = await asyncio.to_thread(invocation.aim, places)
        step = await asyncio.to_thread(invocation.step, aim)
        try:
            if not refusal:
                motion = await self._skill_planner.motion([invocation], places)
                times = motion.times
                seconds, slowed = float(times[-1]), motion.plan.slowed
                even = np.linspace(0, seconds, min(MAX_SAMPLES, len(times)))
                joints = interpolate(even, times, motion.plan.path)
        except CollisionError as error:
            link, thing = error.pair
            refusal, obstruction = str(error), Obstruction(link, *thing)
        except TuteeError as error:
            refusal = str(error)
        shown = invocation.version.skill
        dt = max(STEP, start_controller(step.program).duration / MAX_SAMPLES)
        path = await asyncio.to_thread(roll_out, step.program, shown.names, dt)
        force = shown.force(np.linspace(0, 1, len(path))) if shown.contacts else None
        return Preview(
            version=version.number,
            names=path.names,
            time=path.time,
            positions=path.positions,
            spread=shown.spread(np.linspace(0, 1, len(path))),
            gripper=path.gripper,
            force=force,
            effort=None if force is None else self._effort(path, force),
            tool=self._tool(path),
            joints=joints,
            seconds=seconds,
            slowed=slowed,
            refusal=refusal,
            obstruction=obstruction,
            demos=[
                await self._curve(version, demo, shown.is_pose)
                for demo in version.fit.demos
                if demos
            ],
        )

    async def _curve(self, version: SkillVersion, number: int, is_pose: bool) -> DemoPath:
        span = next(use.span for use in version.fit.settings.uses if use.demo == number)
        stored = await self._library.demo(number)
        whole = await asyncio.to_thread(prepared, stored, self._planner, span)
        demo, force = thinned(whole.replace(effort=None), DEMO_SAMPLES), None
        if whole.effort is not None:
            time, _, pushes, _ = await asyncio.to_thread(
                tool_pushes, whole, self._planner.kinematics
            )
            force = interpolate(demo.time, time, pushes)
        shown = as_tool_poses(demo, self._planner) if is_pose else demo
        return DemoPath(number, shown.time, shown.positions, self._tool(demo), force)

    def _effort(self, path: Trajectory, force: Array) -> Array:
        if path.is_pose:
            columns = [POSE_NAMES.index(name) for name in path.names]
            return np.pad(-force, ((0, 0), (0, 4)))[:, columns]
        jacobians = self._planner.kinematics.jacobian(path.positions)[:, :3]
        return np.asarray(np.einsum("ikj,ik->ij", jacobians, -force))

    def _tool(self, path: Trajectory) -> Array:
        return as_tool_poses(path, self._planner).positions[:, :3]
