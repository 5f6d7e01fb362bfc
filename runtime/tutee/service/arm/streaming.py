"""Following targets as they come: from a teleoperating client, or from a tracked hand or object."""

import secrets
import time
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from tutee.errors import InputError, TuteeError
from tutee.planning import Planner
from tutee.planning.scene_model import ANY_OBSTACLE, FLOOR, SceneElement
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Fraction, Name, Number, Pose, Vector
from tutee.service.arm.control import Control, Stopped
from tutee.service.arm.execution import Watcher
from tutee.service.arm.executor import Executor
from tutee.service.arm.follower import TargetFollower
from tutee.service.arm.goals import check_joint_count, tool_goal
from tutee.service.arm.run import Run, cause_of
from tutee.service.arm.runs import Script
from tutee.service.arm.state import RobotState
from tutee.service.arm.surroundings import ObjectSeen, Surroundings
from tutee.service.core.events import Events
from tutee.world import poses

Timeout = Annotated[float, Meta(ge=0.02, le=1)]
Twist = Annotated[list[Number], Meta(min_length=3, max_length=6)]


class Opened(Struct):
    run: str
    stream: str  # the owner's secret
    question: str | None  # that it waits on


class Followed(Struct):
    blocked: str  # why the arm is not going on to the target, if it is not


class Showing(NamedTuple):
    """An event: a demonstration has begun, or has ended."""

    is_on: bool


class Streaming:
    """Owns the open stream, of which there is at most one, and whether it is a demonstration."""

    def __init__(
        self,
        control: Control,
        executor: Executor,
        planner: Planner,
        surroundings: Surroundings,
        events: Events,
    ) -> None:
        self._control, self._executor, self._planner = control, executor, planner
        self._surroundings, self._events = surroundings, events
        self._streams: dict[str, tuple[TargetFollower, Run]] = {}
        events.subscribe(Stopped, lambda _: self._streams.clear())
        self._showing = Showing(False)
        events.subscribe(Showing, self._note_showing)

    @method("stream.start")
    async def start(
        self, timeout: Timeout = 0.25, touch: bool = False, *, token: MotionToken
    ) -> Opened:
        """Starts teleoperation. The arm stops if no target arrives for `timeout` seconds. The hand
        may push objects while the stream is being recorded. With `touch`, it may always push them,
        and may also rest on the floor and on obstacles."""
        follower = TargetFollower(self._control, self._planner, self._surroundings, token, timeout)
        if touch:
            follower.excused = self._planner.collisions.carrying.handling([FLOOR, ANY_OBSTACLE])
        return await self._open(follower, "teleoperation", lambda run: self._follow(run, follower))

    @method("stream.target")
    def target(
        self,
        stream: Name,
        positions: Vector | None = None,
        pose: Pose | None = None,
        velocity: Twist | None = None,
        gripper: Fraction | None = None,
    ) -> Followed:
        """The newest target: joints, a pose, or the tool's velocity (m/s, then rad/s)."""
        follower, _ = self._find(stream)
        match positions, pose, velocity:
            case list(joints), None, None:
                check_joint_count(joints, self._control.robot.joints)
                follower.aim_at_joints(np.array(joints))
            case None, list(values), None:
                tool = self._planner.kinematics.forward(follower.goal)
                follower.aim_at_pose(tool_goal(values, tool))
            case None, None, list(twist) if len(twist) in (3, 6):
                follower.aim_at_velocity(np.array([*twist, 0, 0, 0][:6], dtype=float))
            case _:
                raise InputError(
                    "Give one of `positions`, `pose`, and a `velocity` of 3 or 6 values.",
                    "bad_params",
                )
        if gripper is not None:
            follower.gripper = gripper
        return Followed(follower.blocked)

    @method("stream.end")
    def end(self, stream: Name) -> None:
        """Ends teleoperation. The arm brakes, and the run is `done`."""
        follower, run = self._find(stream)
        follower.is_over = True
        self._executor.abort(run, "The stream was ended.")

    @method("stream.shadow")
    async def shadow(self, name: Name, timeout: Timeout = 0.25, *, token: MotionToken) -> Opened:
        """The tool repeats the movements of a tracked hand or object, from where each is now."""
        surroundings = self._surroundings
        origin, since = surroundings.locate(name), time.monotonic()
        follower = TargetFollower(self._control, self._planner, surroundings, token, timeout)

        async def script(run: Run) -> None:
            tool = self._planner.kinematics.forward(self._control.latest.commanded)

            def aim(seen: ObjectSeen) -> None:
                if seen.name == name:
                    turn = poses.multiply(seen.pose[3:], poses.conjugate(origin[3:]))
                    place = tool[:3] + seen.pose[:3] - origin[:3]
                    follower.aim_at_pose(np.concatenate([place, poses.multiply(turn, tool[3:])]))

            with self._events.subscribed(ObjectSeen, aim):
                await self._follow(run, follower, lambda _: surroundings.locate(name, since))

        return await self._open(follower, f"shadowing {name}", script)

    async def _open(self, follower: TargetFollower, what: str, script: Script) -> Opened:
        started = await self._executor.start(follower.token, what, script)
        secret = secrets.token_hex(8)
        self._streams = {secret: (follower, self._executor.recent.find(started.run))}
        return Opened(started.run, secret, started.question)

    async def _follow(self, run: Run, follower: TargetFollower, *watchers: Watcher) -> None:
        execution = self._executor.prepare(run, follower.plan(), follower.timeout, can_pause=False)
        always = follower.excused

        def touch_while_showing(_: RobotState) -> None:
            if not self._showing.is_on:
                follower.excused = always
            elif not follower.excused:
                fixed = (
                    SceneElement("obstacle", n) for n in self._surroundings.simulated_obstacles()
                )
                follower.excused = self._planner.collisions.carrying.handling(fixed)
                execution.excuse(follower.excused)

        try:
            await self._executor.execute(execution, *watchers, touch_while_showing, follower.step)
        except TuteeError as error:
            if not (follower.is_over and cause_of(error) == "stopped"):
                raise
        finally:
            follower.is_over = True

    def _note_showing(self, showing: Showing) -> None:
        self._showing = showing

    def _find(self, stream: str) -> tuple[TargetFollower, Run]:
        found = self._streams.get(stream)
        if found is None or found[0].is_over:
            raise TuteeError(
                "unknown_stream", "That stream has ended, or is another's. Start a new one."
            )
        return found
