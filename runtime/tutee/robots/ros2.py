"""Any ros2_control arm: joint states in, and forward position controllers or an action out."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Annotated, NamedTuple

from msgspec import Meta

from tutee._native.driver_io import Command, Mode, Reading
from tutee.config.settings import Metres
from tutee.errors import InputError
from tutee.robots.driver import DriverError, PolledDriver
from tutee.robots.grasp import CLOSED, GraspSense
from tutee.robots.ros2_effort import EffortTopic
from tutee.robots.ros2_gripper import GripperAction
from tutee.robots.ros2_node import Node
from tutee.robots.urdf_arm import UrdfArmSettings, read_urdf
from tutee.world.body import Body

ARM_TIMEOUT, GRIPPER_TIMEOUT = 0.1, 1.0  # seconds without a state; grippers often report slowly
# An arm that stays this many tolerances from its held pose, for this long, is not following.
DRIFT, DRIFT_TIME = 2.0, 0.5

Name = Annotated[str, Meta(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]


class CommandTopic(NamedTuple):
    joints: list[str]  # in the order of its commands
    publish: Callable[[list[float]], None]


class Ros2Arm(PolledDriver):
    """Owns the node, each joint's newest position, and the last goal of each joint."""

    class Settings(UrdfArmSettings, frozen=True, kw_only=True):
        controller: Name = "forward_position_controller"
        joint_states: Name = "joint_states"
        robot_description: Name = "robot_description"
        urdf: str | None = None
        namespace: Name | None = None
        domain: Annotated[int, Meta(ge=0, le=232)] | None = None
        name: str = "ROS 2 arm"
        gripper_joint: str | None = None
        gripper_range: tuple[Metres, Metres] | None = None  # closed, open
        gripper_controller: Name | None = None
        gripper_action: Name | None = None
        grip_force: Annotated[float, Meta(gt=0, le=1000)] = 20.0
        effort: Name | None = None
        wrench: Name | None = None
        effort_inverted: bool = False

    def __init__(self, settings: Settings) -> None:
        self._settings, self._gripper = settings, settings.gripper_joint
        closed, opened = settings.gripper_range or (0.0, 0.0)
        self._closed, self._stroke = closed, opened - closed
        driven_by = settings.gripper_controller, settings.gripper_action
        named = self._gripper or settings.gripper_range or any(driven_by)
        if named and not (self._gripper and self._stroke):
            raise InputError(
                "[robot] needs both gripper_joint and gripper_range for a gripper. The range is "
                "that joint's position when closed, and then when open.",
                "bad_config",
            )
        if all(driven_by):
            raise InputError(
                "[robot] has both gripper_controller and gripper_action. Keep one.", "bad_config"
            )
        if settings.effort and settings.wrench:
            raise InputError("[robot] has both effort and wrench. Keep one.", "bad_config")
        urdf = read_urdf(settings.urdf) if settings.urdf else self._published_urdf()
        self.robot = settings.robot(settings.name, urdf, has_gripper=bool(self._gripper))
        if self._gripper in self.robot.joints:
            raise InputError(
                f"{self._gripper} lies between the base and the tool, so it cannot be the gripper. "
                "Set [robot] tool to a link that it does not move.",
                "bad_config",
            )
        self._node: Node | None = None
        self._goals: dict[str, float] = {}
        self._grip_goal = self._gripped_at = math.nan  # an opening, and the joint's position then
        self._sense = GraspSense(1 / settings.rate_hz)

    def body(self) -> Body:
        ends = self._closed, self._closed + self._stroke
        strokes = {self._gripper: ends} if self._gripper else {}
        return self._settings.body(self.robot, self._settings.urdf, strokes)

    def connect(self) -> None:
        settings = self._settings
        self._node = node = self._open_node()
        self._positions: dict[str, float] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._updated: set[str] = set()  # joints with a position that the loop has not been given
        self._arm_age = self._gripper_age = self._drift_time = 0.0
        self._states = node.joint_states(settings.joint_states)
        self._wait_for_states(node)
        if not settings.urdf:
            self._check_description(node)
        self._find_controllers(node)
        self._effort: EffortTopic | None = None
        if topic := settings.effort or settings.wrench:
            sign = -1 if settings.effort_inverted else 1
            self._effort = EffortTopic(node, self.robot, topic, bool(settings.wrench), sign)
        self._take_states()  # these have waited in the queue, and may be old
        self._updated.clear()
        self._wait_for_states(node)

    def read(self, reading: Reading) -> bool:
        self._take_states()
        if self._gripper:
            self._read_gripper(self._gripper, reading)
        if stale := [joint for joint in self.robot.joints if joint not in self._updated]:
            self._arm_age += 1 / self.robot.rate_hz
            if self._arm_age > ARM_TIMEOUT:  # it may come back as another robot, so connect anew
                raise DriverError(f"the state of {', '.join(stale)} is stale. Check its driver")
            return False
        self._arm_age = 0.0
        self._updated.clear()
        reading.positions = [self._positions[joint] for joint in self.robot.joints]
        if self._effort:
            reading.effort = self._effort.read(reading.positions)
        return True

    def write(self, command: Command) -> None:
        if self._gripper:
            self._set_gripper_goal(self._gripper, command.gripper)
        if command.mode == Mode.OFF:  # a controller keeps its last command
            return
        # While the arm is guided the command follows it, so that it never returns to an old one.
        self._goals.update(zip(self.robot.joints, command.positions, strict=True))
        for joints, publish in self._controllers:
            if joints != [self._gripper] or not math.isnan(command.gripper):
                publish([self._goals[joint] for joint in joints])
        if self._action and self._gripper:
            goal = self._closed + command.gripper * self._stroke
            self._action.write(goal, self._positions[self._gripper])
        self._check_following(command)

    def close(self) -> None:
        node, self._node = self._node, None
        if node:
            node.close()

    def _open_node(self) -> Node:
        return Node(self._settings.namespace or "/", self._settings.domain)

    def _published_urdf(self) -> str:
        with closing(self._open_node()) as node:
            if urdf := node.latched_text(self._settings.robot_description):
                return urdf
            raise InputError(
                f"Nothing publishes {node.resolve(self._settings.robot_description)}. Start the "
                "robot's launch file first, and check ROS_DOMAIN_ID. Or set [robot] urdf to a "
                "file, with which tutee can start before ROS.",
                "bad_config",
            )

    def _check_description(self, node: Node) -> None:
        settings, robot = self._settings, self.robot
        urdf = node.latched_text(settings.robot_description) or robot.urdf
        now = settings.robot(robot.model, urdf, robot.has_gripper)
        if (now.identity, now.limits) != (robot.identity, robot.limits):
            raise DriverError("its description has changed since tutee started. Restart tutee")

    def _wait_for_states(self, node: Node) -> None:
        wanted = {*self.robot.joints, *filter(None, [self._gripper])}
        if node.wait_until(lambda: self._take_states() >= wanted):
            return
        topic = node.resolve(self._settings.joint_states)
        if self._updated:
            raise DriverError(
                f"{topic} gives no position for {', '.join(sorted(wanted - self._updated))}. It "
                f"has {', '.join(sorted(self._updated))}. Check [robot] joints and gripper_joint"
            )
        raise DriverError(
            f"no new states come from {topic}. Start the robot and its joint_state_broadcaster, "
            "then run `tutee enable`"
        )

    def _find_controllers(self, node: Node) -> None:
        settings, arm, gripper = self._settings, self.robot.joints, self._gripper
        is_apart = settings.gripper_controller or settings.gripper_action
        joints = [*arm, gripper] if gripper and not is_apart else arm
        self._controllers = [self._find_controller(node, settings.controller, joints)]
        self._action: GripperAction | None = None
        if gripper and (name := settings.gripper_controller):
            self._controllers.append(self._find_controller(node, name, [gripper]))
        elif gripper and (name := settings.gripper_action):
            force, dt = settings.grip_force, 1 / settings.rate_hz
            self._action = GripperAction(node, name, gripper, self._stroke, force, dt)

    def _find_controller(self, node: Node, name: str, joints: list[str]) -> CommandTopic:
        """A command is a bare list, so its meaning must be read from the controller itself."""
        theirs, shown = node.parameter(name, "joints"), node.resolve(name)
        interface = theirs and node.parameter(name, "interface_name")
        if not interface:
            raise DriverError(
                f"there is no controller {shown}. Start it, or set its name in [robot], then run "
                "`tutee enable`"
            )
        if interface.string_value != "position":
            raise DriverError(
                f"{shown} is not a forward position controller: its interface_name is "
                f"{interface.string_value!r}. Name one that is"
            )
        if sorted(order := list(theirs.string_array_value)) != sorted(joints):
            raise DriverError(
                f"{shown} drives {order}, and tutee would send it {joints}. Check [robot] joints, "
                "tool, gripper_joint, and gripper_action or gripper_controller"
            )
        if not (publish := node.commander(f"{name}/commands")):
            raise DriverError(f"{shown} does not listen on {shown}/commands. Activate it")
        return CommandTopic(order, publish)

    def _take_states(self) -> set[str]:
        """Joints may come in any order, and from several publishers. Returns those that are new."""
        for state in self._states():
            stamp = state.header.stamp.sec, state.header.stamp.nanosec
            for joint, position in zip(state.name, state.position, strict=False):
                # A state that is repeated with its old stamp says nothing about the robot now.
                is_new = stamp != self._stamps.get(joint) or stamp == (0, 0)
                if is_new and math.isfinite(position):
                    self._positions[joint], self._stamps[joint] = position, stamp
                    self._updated.add(joint)
        return self._updated

    def _read_gripper(self, joint: str, reading: Reading) -> None:
        self._gripper_age += 1 / self.robot.rate_hz
        if joint in self._updated:
            self._updated.remove(joint)
            opening = (self._positions[joint] - self._closed) / self._stroke
            reading.gripper = min(max(opening, 0.0), 1.0)
            # Only a new state can show a stall: a slow sensor is not a blocked finger.
            reading.grip = self._sense(reading.gripper, self._grip_goal, self._gripper_age)
            self._gripper_age = 0.0
        elif self._gripper_age > GRIPPER_TIMEOUT:
            raise DriverError(f"the state of {joint} is stale. Check the gripper's driver")

    def _set_gripper_goal(self, joint: str, opening: float) -> None:
        """A grip outlasts a fault. Once the fingers have moved, their old goal is forgotten."""
        position = self._positions[joint]
        if not math.isnan(opening):
            self._grip_goal, self._gripped_at = opening, position
            self._goals[joint] = self._closed + opening * self._stroke
        elif not abs(position - self._gripped_at) < CLOSED * abs(self._stroke):
            self._grip_goal, self._gripped_at, self._goals[joint] = math.nan, position, position

    def _check_following(self, command: Command) -> None:
        """An inactive controller drops commands, and would jump to one when it was activated."""
        drift = command.mode == Mode.HOLD and max(
            abs(self._goals[joint] - self._positions[joint]) for joint in self.robot.joints
        )
        drifting = drift > DRIFT * self.robot.tolerance
        self._drift_time = self._drift_time + 1 / self.robot.rate_hz if drifting else 0.0
        if self._drift_time > DRIFT_TIME:
            raise DriverError(
                "something else is moving the arm. Check with `ros2 control list_controllers` "
                f"that {self._settings.controller} is the active one"
            )
