"""Leads the arm towards a stream's newest target in small steps, and checks each of them."""

import math
import time
from collections.abc import Callable

import numpy as np

from tutee._native.shared_memory import Opcode
from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning import MotionPlan, Planner
from tutee.planning.collision import Circumstances
from tutee.planning.scene_model import Contacts
from tutee.planning.stream_check import StreamCheck
from tutee.protocol.methods import MotionToken
from tutee.service.arm.control import Control
from tutee.service.arm.execution import ESCAPE_SPEED
from tutee.service.arm.landing import speed_in_contact
from tutee.service.arm.state import RobotState
from tutee.service.arm.surroundings import Surroundings
from tutee.world import poses

VELOCITY_SHARE = 0.5  # of the joints' limits
FIRST_TARGET = 5.0  # seconds for which a new stream waits, at rest
LONGEST_STEP = 0.02  # seconds: a late service must not make up for lost time
LEAD = 0.58  # of the response time; at a steady speed the arm trails its goal by about half
TOOL_STEP, TURN_STEP = 0.01, 0.03  # metres and radians towards a pose, for each solution


class TargetFollower:
    """Owns the newest target, and the goal that the arm has been given on the way to it."""

    def __init__(
        self,
        control: Control,
        planner: Planner,
        surroundings: Surroundings,
        token: MotionToken,
        timeout: float,
    ) -> None:
        self.token, self.timeout = token, timeout
        self.goal = control.latest.commanded
        self.gripper: float | None = None  # not yet sent
        self.blocked = ""
        self.is_over = False
        self.excused: Contacts = {}  # what the person who steers it may touch
        self._control, self._planner, self._surroundings = control, planner, surroundings
        self._kinematics, limits = planner.kinematics, control.robot.limits
        self._velocity = VELOCITY_SHARE * np.array(limits.velocity)
        # Soft enough that a step in velocity needs no more than the acceleration limit.
        self._response = max(0.1, 2 * float((self._velocity / limits.acceleration).max()))
        self._aim: Callable[[float], Array] | None = None  # of the step's seconds; gives joints
        self._deadline: float | None = None
        self._stepped = time.monotonic()
        self._check = StreamCheck(planner.collisions)

    def plan(self) -> MotionPlan:
        self.goal = self._control.latest.commanded
        return self._planner.stream(
            self.goal, self._response, self._surroundings.scene, self.excused
        )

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

    def step(self, state: RobotState) -> None:
        now = time.monotonic()
        dt, self._stepped = min(now - self._stepped, LONGEST_STEP), now
        self._deadline = self._deadline or now + FIRST_TARGET
        if now > self._deadline:
            raise TuteeError("stale", "The stream of targets went stale.")
        if self._aim:
            try:
                self.goal, self.blocked = self._next_goal(state, self._aim(dt), dt), ""
            except InputError as error:
                self.blocked = str(error)
        if self.gripper is not None:
            self._control.send_latest(self.token, Opcode.GRIP, self.gripper)
            self.gripper = None
        self._control.send_latest(self.token, Opcode.RETARGET, values=self.goal.tolist())

    def _set_aim(self, aim: Callable[[float], Array]) -> None:
        self._aim, self._deadline = aim, time.monotonic() + self.timeout

    def _solve(self, tool: Array, shift: Array, turn: Array) -> Array:
        far = max(1, np.linalg.norm(shift) / TOOL_STEP, np.linalg.norm(turn) / TURN_STEP)
        turned = poses.multiply(poses.from_rotation_vectors(turn / far), tool[3:])
        joints, errors = self._kinematics.follow(
            [[*tool[:3] + shift / far, *turned]] * 2, self.goal
        )
        if errors[-1] > 1e-3:
            raise InputError("The target is out of the arm's reach.", "unreachable")
        return np.asarray(joints[-1])

    def _next_goal(self, state: RobotState, target: Array, dt: float) -> Array:
        here = state.commanded
        if state.held:
            return here
        given = Circumstances(self._surroundings.scene, state.opening, self.excused)
        robot = self._control.robot
        cap = min(robot.tool_speed or math.inf, robot.stream_speed or math.inf)
        if state.wrench is not None:
            cap = min(cap, self._speed_in_contact(state.wrench[:3], here, target))
        if self._check.is_inside:
            cap = min(cap, ESCAPE_SPEED)
        # A goal that got further ahead than the arm trails it anyway would make the arm rush.
        ahead = self._towards(self.goal, target, dt, cap)
        goal = self._towards(here, ahead, LEAD * self._response, cap)
        self._planner.check_range(np.array([here, goal]))
        return self._check.check(here, goal, given)

    def _speed_in_contact(self, force: Array, here: Array, target: Array) -> float:
        near = self._towards(here, target, LONGEST_STEP, math.inf)
        start, end = self._kinematics.forward([here, near])[:, :3]
        return speed_in_contact(self._control.robot, force, end - start)

    def _towards(self, start: Array, target: Array, seconds: float, cap: float) -> Array:
        """As far as the joints may get in that time, and the tool at `cap` m/s."""
        step = target - start
        step /= max(1, (np.abs(step) / (self._velocity * seconds)).max())
        if cap < math.inf:
            tool = self._kinematics.forward([start, start + step])[:, :3]
            step /= max(1, np.linalg.norm(tool[1] - tool[0]) / (0.85 * cap * seconds))
        return np.asarray(start + step)
