"""The outside effort on a ROS 2 arm, from a topic of external torques or from a wrist sensor."""

import math
from typing import Any

import numpy as np

from tutee.robots.description import Robot
from tutee.robots.driver import DriverError
from tutee.robots.ros2_node import Node
from tutee.world import poses

TIMEOUT = 0.1  # seconds without a message


class EffortTopic:
    """Owns the subscription and its newest effort. Without that the force limit is blind, so a
    topic that falls silent is a fault."""

    def __init__(self, node: Node, robot: Robot, topic: str, is_wrench: bool, sign: float) -> None:
        self._robot, self._kinematics = robot, robot.kinematics()
        self._topic, self._is_wrench, self._sign = node.resolve(topic), is_wrench, sign
        self._messages = (node.wrenches if is_wrench else node.joint_states)(topic)
        self._values: list[float] = []
        self._age = 0.0
        if not node.wait_until(self._take):
            what = "a wrench" if is_wrench else f"an effort for each of {', '.join(robot.joints)}"
            raise DriverError(f"{self._topic} does not give {what}. Start its broadcaster")

    def read(self, positions: list[float]) -> list[float]:
        """Call it once for each new state of the arm."""
        self._age = 0.0 if self._take() else self._age + 1 / self._robot.rate_hz
        if self._age > TIMEOUT:
            raise DriverError(f"{self._topic} has fallen silent. Check its broadcaster")
        if not self._is_wrench:
            return self._values
        rotation = self._kinematics.forward(positions)[3:]
        wrench = poses.rotate(rotation, np.reshape(self._values, (2, 3))).ravel()
        return [*(wrench @ self._kinematics.jacobian(positions)).tolist()]

    def _take(self) -> bool:
        """Whether anything new and whole has come."""
        is_new = False
        for message in self._messages():
            if math.isfinite(sum(values := self._values_of(message))):
                self._values, is_new = [self._sign * value for value in values], True
        return is_new

    def _values_of(self, message: Any) -> list[float]:
        if self._is_wrench:
            force, torque = message.wrench.force, message.wrench.torque
            return [force.x, force.y, force.z, torque.x, torque.y, torque.z]
        efforts = dict(zip(message.name, message.effort, strict=False))
        return [efforts.get(joint, math.nan) for joint in self._robot.joints]
