"""Following targets as they come: from a teleoperating client, or from a tracked hand or object."""

import secrets
import time
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from tutee._native.link import Opcode
from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import method
from tutee.protocol.types import Fraction, Name, Number, Pose, Vector
from tutee.teaching.arm import check_joint_count
from tutee.teaching.moves import tool_goal
from tutee.teaching.performance import Performance, Stage
from tutee.teaching.run import Run
from tutee.world import poses

VELOCITY_SHARE = 0.5  # of the joints' limits
FIRST_TARGET = 5.0  # seconds for which a new stream waits, at rest
LONGEST_STEP = 0.02  # seconds: a late service must not make up for lost time
LEAD = 0.58  # of the response time; at a steady speed the arm trails its goal by about half
TOOL_STEP, TURN_STEP = 0.01, 0.03  # metres and radians towards a pose, for each solution

Timeout = Annotated[float, Meta(ge=0.02, le=1)]
Twist = Annotated[list[Number], Meta(min_length=3, max_length=6)]


class Opened(Struct):
    run: str
    stream: str  # the owner's secret


class Followed(Struct):
    blocked: str  # why the arm is not going on to the target, if it is not


class Pursuit:
    """Leads the arm towards the newest target in small steps, and checks each of them."""

    def __init__(self, stage: Stage, timeout: float) -> None:
        self._stage, self._kinematics = stage, stage.planner.kinematics
        limits = stage.control.robot.limits
        self._velocity = VELOCITY_SHARE * np.array(limits.velocity)
        # Soft enough that a step in velocity needs no more than the acceleration limit.
        self._response = max(0.1, 2 * float((self._velocity / limits.acceleration).max()))
        self._timeout = timeout
        self._aim: Callable[[float], Array] | None = None  # of the step's seconds; gives joints
        self._deadline = time.monotonic() + FIRST_TARGET
        self._stepped = time.monotonic()
        self.goal = stage.control.setpoint
        self.gripper: float | None = None  # not yet given
        self.blocked = ""
        self.is_over = False

    async def play(self, run: Run, *watchers: Callable[[Any], object]) -> None:
        self.goal = self._stage.control.setpoint
        plan = self._stage.planner.stream(self.goal, self._response, self._stage.surroundings.scene)
        performance = Performance(self._stage, run, plan, patience=self._timeout)
        performance.watchers += [*watchers, self._step]
        try:
            await performance.play()
        except TuteeError as error:
            if not (self.is_over and error.code == "stopped"):
                raise
        finally:
            self.is_over = True

    def aim_at_joints(self, positions: Array) -> None:
        self._set_aim(lambda _: positions)

    def aim_at_pose(self, pose: Array) -> None:
        def aim(_: float) -> Array:
            tool = self._kinematics.forward(self.goal)
            turn = poses.multiply(pose[3:], poses.conjugate(tool[3:]))
            turn = poses.to_rotation_vectors(turn if turn[0] >= 0 else -turn)
            return self._solve(tool, pose[:3] - tool[:3], turn)

        self._set_aim(aim)

    def aim_at_velocity(self, twist: Array) -> None:
        self._set_aim(
            lambda dt: self._solve(self._kinematics.forward(self.goal), *np.split(twist * dt, 2))
        )

    def _set_aim(self, aim: Callable[[float], Array]) -> None:
        self._aim, self._deadline = aim, time.monotonic() + self._timeout

    def _solve(self, tool: Array, shift: Array, turn: Array) -> Array:
        far = max(1, np.linalg.norm(shift) / TOOL_STEP, np.linalg.norm(turn) / TURN_STEP)
        turned = poses.multiply(poses.from_rotation_vectors(turn / far), tool[3:])
        joints, errors = self._kinematics.follow(
            [[*tool[:3] + shift / far, *turned]] * 2, self.goal
        )
        if errors[-1] > 1e-3:
            raise InputError("The target is out of the arm's reach.", "unreachable")
        return np.asarray(joints[-1])

    def _step(self, tick: Any) -> None:
        now = time.monotonic()
        dt, self._stepped = min(now - self._stepped, LONGEST_STEP), now
        if now > self._deadline:
            raise TuteeError("stopped", "The stream of targets went stale.")
        if self._aim:
            try:
                self.goal, self.blocked = self._next_goal(self._aim(dt), dt), ""
            except InputError as error:
                self.blocked = str(error)
        if self.gripper is not None:  # from here, under the stream's own request, a stop voids it
            self._stage.control.check_not_stopped()
            self._stage.control.offer(Opcode.GRIP, self.gripper)
            self.gripper = None
        self._stage.control.offer(Opcode.RETARGET, values=self.goal.tolist())

    def _next_goal(self, target: Array, dt: float) -> Array:
        stage, here = self._stage, self._stage.control.setpoint
        if stage.control.latest["held"]:
            return here
        # A goal that got further ahead than the arm trails it anyway would make the arm rush.
        goal = self._towards(here, self._towards(self.goal, target, dt), LEAD * self._response)
        stage.planner.check(np.linspace(here, goal, 5), stage.surroundings.scene, exactly=True)
        return goal

    def _towards(self, start: Array, target: Array, seconds: float) -> Array:
        """As far as the joints and the tool may get in that time."""
        step = target - start
        step /= max(1, (np.abs(step) / (self._velocity * seconds)).max())
        if cap := self._stage.control.robot.tool_speed:
            tool = self._kinematics.forward([start, start + step])[:, :3]
            step /= max(1, np.linalg.norm(tool[1] - tool[0]) / (0.85 * cap * seconds))
        return np.asarray(start + step)


class Streaming:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._streams: dict[str, Pursuit] = {}  # at most one
        stage.runs.on_halt.append(lambda _: self._streams.clear())

    @method("stream.start")
    async def start(self, timeout: Timeout = 0.25) -> Opened:
        """Takes the arm for teleoperation. It stops if no target comes for `timeout` seconds."""
        pursuit, secret = Pursuit(self._stage, timeout), secrets.token_hex(8)
        started = await self._stage.runs.start("teleoperation", pursuit.play)
        self._streams = {secret: pursuit}
        return Opened(started.run, secret)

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
        pursuit, control = self._find(stream), self._stage.control
        match positions, pose, velocity:
            case list(joints), None, None:
                check_joint_count(joints, control.robot.joints)
                pursuit.aim_at_joints(np.array(joints))
            case None, list(values), None:
                tool = self._stage.planner.kinematics.forward(pursuit.goal)
                pursuit.aim_at_pose(tool_goal(values, tool))
            case None, None, list(twist) if len(twist) in (3, 6):
                pursuit.aim_at_velocity(np.array([*twist, 0, 0, 0][:6], dtype=float))
            case _:
                raise InputError(
                    "Give one of `positions`, `pose`, and a `velocity` of 3 or 6 values.",
                    "bad_params",
                )
        if gripper is not None:
            pursuit.gripper = gripper
        return Followed(pursuit.blocked)

    @method("stream.end")
    def end(self, stream: Name) -> None:
        """Brakes, and gives the arm back. The run is `done`."""
        self._find(stream).is_over = True
        self._stage.control.brake("the stream was ended")

    @method("stream.shadow")
    async def shadow(self, name: Name, timeout: Timeout = 0.25) -> Opened:
        """The tool repeats the movements of a tracked hand or object, from where each is now."""
        stage = self._stage
        origin, since = stage.surroundings.locate(name), time.monotonic()
        pursuit, secret = Pursuit(stage, timeout), secrets.token_hex(8)

        async def script(run: Run) -> None:
            tool = stage.planner.kinematics.forward(stage.control.setpoint)

            def seen(seen_name: str, pose: Array) -> None:
                if seen_name == name:
                    turn = poses.multiply(pose[3:], poses.conjugate(origin[3:]))
                    place = tool[:3] + pose[:3] - origin[:3]
                    pursuit.aim_at_pose(np.concatenate([place, poses.multiply(turn, tool[3:])]))

            stage.surroundings.on_seen.append(seen)
            try:
                await pursuit.play(run, lambda _: stage.surroundings.locate(name, since))
            finally:
                stage.surroundings.on_seen.remove(seen)

        started = await stage.runs.start(f"shadowing {name}", script)
        self._streams = {secret: pursuit}
        return Opened(started.run, secret)

    def _find(self, stream: str) -> Pursuit:
        pursuit = self._streams.get(stream)
        if pursuit is None or pursuit.is_over:
            raise TuteeError(
                "unknown_stream", "That stream has ended, or is another's. Start a new one."
            )
        return pursuit
