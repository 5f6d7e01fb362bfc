"""A simulated arm with ros2_control's topics and parameters, behind real rclpy and DDS.

Each line of input calls a method of `Bench`, and is answered by a line of output. No two lists of
joints here are in the same order, and the gripper has a slower publisher of its own.
"""

import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionServer, GoalResponse
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from test_msgs.action import NestedMessage

import tutee.robots
from tests.robots.namespace import claim_processor, serve

PERIOD, LAG = 0.005, 0.03  # seconds
JOINTS = [f"j{i}" for i in range(6)]
COMMAND_ORDER = ["j2", "j0", "j1", "j5", "j3", "j4"]
CLOSED = 0.8  # the finger joint is open at 0, as a Robotiq's is
URDF = Path(tutee.robots.__file__).with_name("builtin.urdf").read_text()


class Bench:
    def __init__(self):
        self.positions = dict(zip([*JOINTS, "finger"], [0, -0.3, 0.3, 0, 0.3, 0, 0], strict=True))
        self.goals, self.commands, self.hand = {}, 0, None
        self.plugged, self.active, self.stamp, self.silent = False, True, None, []
        self.finger_stop, self.finger_speed = CLOSED, 2.0
        self.executor, self.controllers = SingleThreadedExecutor(), []
        self.node = rclpy.create_node("robot_state_publisher")
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.description = self.node.create_publisher(String, "robot_description", latched)
        self.describe("", "")
        self.states = [self.node.create_publisher(JointState, "joint_states", 10) for _ in "ag"]
        self.wall, self.force = -100, 0.0  # the first joint's least angle; along the tool's z
        self.torques = self.node.create_publisher(JointState, "external_torques", 10)
        self.wrenches = self.node.create_publisher(WrenchStamped, "wrench", 10)
        self._steps, self._time = 0, time.monotonic()

    def describe(self, old, new):
        self.description.publish(String(data=URDF.replace(old, new)))

    def plug(self, plugged):
        """The controller manager starts or ends."""
        for node in self.controllers:
            self.executor.remove_node(node)
            node.destroy_node()
        self.plugged, self.goals, self.controllers = plugged, {}, []
        if plugged:
            self.add_controller("forward_position_controller", COMMAND_ORDER, "position")
            self.add_controller("gripper_controller", ["finger"], "position")

    def add_controller(self, name, joints, interface, topic="~/commands"):
        def take(message):
            assert len(message.data) == len(joints)
            self.commands += 1
            if self.active:
                self.goals.update(zip(joints, message.data, strict=True))

        node = rclpy.create_node(name)
        node.declare_parameter("joints", joints)
        node.declare_parameter("interface_name", interface)
        node.create_subscription(Float64MultiArray, topic, take, 1)
        self.controllers.append(node)
        self.executor.add_node(node)

    def add_gripper_action(self):
        """control_msgs has no wheel, so another action carries GripperCommand's two numbers."""

        def take(goal):
            if not self.active:
                return GoalResponse.REJECT
            self.goals["finger"] = goal.nested_field.float64_value
            self.grip_forces.append(goal.nested_field.float32_value)
            return GoalResponse.ACCEPT

        def finish(handle):
            handle.succeed()
            return NestedMessage.Result()

        self.grip_forces = []
        node = rclpy.create_node("hand")
        ActionServer(node, NestedMessage, "~/gripper_cmd", finish, goal_callback=take)
        self.controllers.append(node)
        self.executor.add_node(node)

    def set(self, name, value):
        setattr(self, name, value)

    def get(self, name):
        return getattr(self, name)

    def step(self):
        now = time.monotonic()
        dt, self._time, self._steps = min(now - self._time, 0.02), now, self._steps + 1
        for _ in range(4):
            self.executor.spin_once(0)
        if self.hand:
            self.goals.update(zip(JOINTS, self.hand, strict=True))
        for joint, goal in self.goals.items():
            if joint == "finger":
                most = self.finger_speed * dt
                step = np.clip(min(goal, self.finger_stop) - self.positions[joint], -most, most)
            else:
                step = (goal - self.positions[joint]) * dt / (LAG + dt)
            self.positions[joint] += step
        self._publish(self.states[0], JOINTS[::-1])
        torque = 2000.0 * max(self.wall - self.positions["j0"], 0)
        self.torques.publish(JointState(name=JOINTS[::-1], effort=[0.0] * 5 + [torque]))
        if self.force:
            wrench = WrenchStamped()
            wrench.wrench.force.z = self.force
            self.wrenches.publish(wrench)
        if self._steps % 4 == 0:
            self._publish(self.states[1], ["finger"])
        time.sleep(max(0.001, now + PERIOD - time.monotonic()))

    def _publish(self, publisher, joints):
        joints = [joint for joint in joints if joint not in self.silent]
        state = JointState(name=joints, position=[float(self.positions[j]) for j in joints])
        state.effort = [30.0] * len(joints)  # the motors' torque
        state.header.stamp = self.node.get_clock().now().to_msg()
        if self.stamp:
            state.header.stamp.sec, state.header.stamp.nanosec = self.stamp
        publisher.publish(state)


def main():
    claim_processor()  # first, so that DDS's threads have it too
    rclpy.init()
    bench = Bench()
    serve(bench)


if __name__ == "__main__":
    main()
