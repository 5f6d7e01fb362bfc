"""A gripper that is driven by the action GripperCommand or ParallelGripperCommand."""

import math
from typing import Any

from tutee.robots.driver import DriverError
from tutee.robots.ros2_node import Node

RIPPLE = 0.02  # of the stroke; a smaller change of target gets no goal of its own
INTERVAL = 0.1  # seconds between goals, since each one cuts the last one short
RESEND, TIMEOUT = 0.5, 2.0  # seconds without a reply


class GripperAction:
    """Owns the action's client, the last position that was sent, and the wait for its reply.

    It asks for no result: the fingers' joint state tells a grasp, as for any other gripper.
    """

    def __init__(
        self, node: Node, action: str, joint: str, stroke: float, force: float, dt: float
    ) -> None:
        self._name = node.resolve(action)
        if not (client := node.goal_client(action)):
            raise DriverError(
                f"there is no action {self._name}. Find the gripper's with `ros2 action list`, "
                "and set [robot] gripper_action"
            )
        self._client, self._joint, self._force, self._dt = client, joint, force, dt
        self._ripple = RIPPLE * abs(stroke)
        if not hasattr(client.goal, "command"):
            raise DriverError(
                f"{self._name} is neither a GripperCommand nor a ParallelGripperCommand. Check "
                "[robot] gripper_action"
            )
        self._sent = math.nan
        self._since_sent = math.inf
        self._unanswered_for: float | None = None

    def write(self, goal: float, measured: float) -> None:
        """Call it once a tick with the joint's positions. `goal` is NaN to leave the fingers."""
        self._since_sent += self._dt
        self._take_reply()
        if math.isnan(goal):
            return
        has_changed = not abs(goal - self._sent) <= self._ripple
        turns_back = (goal - self._sent) * (self._sent - measured) < 0  # a stop must not wait
        is_lost = self._unanswered_for is not None and self._since_sent > RESEND
        if is_lost or (has_changed and (turns_back or self._since_sent >= INTERVAL)):
            set_command(self._client.goal.command, self._joint, goal, self._force)
            self._client.send()
            self._sent, self._since_sent = goal, 0.0
            self._unanswered_for = self._unanswered_for or 0.0

    def _take_reply(self) -> None:
        if (is_accepted := self._client.take_answer()) is False:
            raise DriverError(f"{self._name} refused a goal. Check that its controller is active")
        if is_accepted:
            self._unanswered_for = None
        elif self._unanswered_for is not None:
            self._unanswered_for += self._dt
            if self._unanswered_for > TIMEOUT:
                raise DriverError(f"{self._name} does not answer. Check the gripper's driver")


def set_command(command: Any, joint: str, position: float, force: float) -> None:
    if hasattr(command, "max_effort"):
        command.position, command.max_effort = position, force
    else:  # ParallelGripperCommand's is a JointState
        command.name, command.position, command.effort = [joint], [position], [force]
