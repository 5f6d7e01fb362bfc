"""Everything that the ROS 2 driver asks of rclpy."""

import os
import time
import uuid
from array import array
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from tutee.errors import InputError
from tutee.robots.driver import DriverError

try:
    import rclpy.context
    import rclpy.executors
    import rclpy.node
    from geometry_msgs.msg import WrenchStamped
    from rcl_interfaces.msg import ParameterValue
    from rcl_interfaces.srv import GetParameters
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray, String
except ImportError as error:
    raise InputError(
        f"The ros2 driver cannot load ROS ({error}). Source your ROS 2 setup.bash before you "
        "start tutee, and install tutee under the same version of Python as ROS.",
        "bad_config",
    ) from error

TIMEOUT = 5.0  # seconds for each wait; discovery takes one or two
MAX_MESSAGES = 16  # in a tick, so that a flood cannot hold up the loop

Messages = Callable[[], Iterator[Any]]  # gives those of a topic that have come since the last call


class GoalClient:
    """Sends an action's goals, and nothing else. It owns `goal`, which the caller fills in."""

    def __init__(self, client: Any) -> None:
        self._handle, self._service = client.handle, client.srv_type
        self._request = self._service.Request()
        self.goal = self._request.goal

    def send(self) -> None:
        self._request.goal_id.uuid = list(uuid.uuid4().bytes)
        with self._handle:
            self._handle.send_request(self._request)

    def take_answer(self) -> bool | None:
        """Whether the next goal to have been answered was accepted. None if there is no answer."""
        with self._handle:
            header, response = self._handle.take_response(self._service.Response)
        return None if header is None else bool(response.accepted)


class Node:
    """Owns a ROS context of its own, with one node. Nothing spins it but its own waits."""

    def __init__(self, namespace: str, domain: int | None) -> None:
        self._context = rclpy.context.Context()
        # rclpy's log files need a writable home, which the system service lacks.
        self._context.init(args=[], initialize_logging=False, domain_id=domain)
        self._node = rclpy.node.Node(
            f"tutee_{os.getpid()}",
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = rclpy.executors.SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)

    def resolve(self, name: str) -> str:
        return str(self._node.resolve_topic_name(name))

    def wait_until(self, condition: Callable[[], object]) -> bool:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def latched_text(self, topic: str) -> str | None:
        """The last string that was published, however long ago."""
        texts: list[str] = []
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscription = self._node.create_subscription(
            String, topic, lambda message: texts.append(message.data), qos
        )
        self._spin_until(lambda: texts)
        self._node.destroy_subscription(subscription)
        return texts[-1] if texts else None

    def parameter(self, node: str, name: str) -> Any:
        """Another node's ParameterValue, which is empty if it is not set. None if none answers."""
        client = self._node.create_client(GetParameters, f"{node}/get_parameters")
        try:
            if not self.wait_until(client.service_is_ready):
                return None
            for _ in range(int(TIMEOUT)):  # a reply is lost if the server has yet to discover us
                call = client.call_async(GetParameters.Request(names=[name]))
                self._executor.spin_until_future_complete(call, 1.0)
                if call.done():
                    return next(iter(call.result().values), ParameterValue())
            return None
        finally:
            self._node.destroy_client(client)

    def joint_states(self, topic: str) -> Messages:
        return self._listen(JointState, topic)

    def wrenches(self, topic: str) -> Messages:
        return self._listen(WrenchStamped, topic)

    def commander(self, topic: str) -> Callable[[list[float]], None] | None:
        """A function that publishes positions, once something subscribes. Only the newest waits."""
        publisher = self._node.create_publisher(Float64MultiArray, topic, QoSProfile(depth=1))
        if not self.wait_until(publisher.get_subscription_count):
            return None
        message = Float64MultiArray()

        def publish(positions: list[float]) -> None:
            message.data = array("d", positions)
            publisher.publish(message)

        return publish

    def goal_client(self, action: str) -> GoalClient | None:
        """For an action of any type, once it is served. rclpy's own client needs an executor."""
        service = f"{self.resolve(action)}/_action/send_goal"

        def types() -> list[str]:
            return list(dict(self._node.get_service_names_and_types()).get(service, []))

        if not self.wait_until(types):
            return None
        package, _, name = types()[0].removesuffix("_SendGoal").split("/")
        try:
            kind = getattr(import_module(f"{package}.action"), name).Impl.SendGoalService
        except ImportError:
            raise DriverError(f"{action} needs the ROS package {package}. Install it") from None
        client = self._node.create_client(kind, service)
        return GoalClient(client) if self.wait_until(client.service_is_ready) else None

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    def _listen(self, kind: Any, topic: str) -> Messages:
        """Best effort suits a publisher of either reliability."""
        qos = QoSProfile(depth=MAX_MESSAGES, reliability=ReliabilityPolicy.BEST_EFFORT)
        handle = self._node.create_subscription(kind, topic, lambda _: None, qos).handle

        def take() -> Iterator[Any]:  # an executor would cost ten times as much
            for _ in range(MAX_MESSAGES):
                with handle:
                    taken = handle.take_message(kind, False)
                if taken is None:
                    return
                yield taken[0]

        return take

    def _spin_until(self, condition: Callable[[], object]) -> None:
        self.wait_until(lambda: self._executor.spin_once(0) or condition())
