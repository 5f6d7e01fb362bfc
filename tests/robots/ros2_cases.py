"""Conformance, and what only the ROS 2 driver does. test_ros2.py runs this in a namespace."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from test_msgs.action import NestedMessage

from tests.daemon import wait_for
from tests.robots.ros2_server import CLOSED, JOINTS
from tests.robots.stepper import Stepper
from tests.robots.test_conformance import *  # noqa: F403
from tests.robots.test_conformance import nearby
from tests.robots.test_driver import CONFIG
from tutee._native.shared_memory import Opcode
from tutee.config.settings import load_settings
from tutee.errors import InputError
from tutee.robots import DriverError, make_driver
from tutee.robots.ros2_gripper import GripperAction, set_command
from tutee.world import poses

GRIPPER = {"gripper_joint": "finger", "gripper_range": [CLOSED, 0]}
SETTINGS = GRIPPER | {"gripper_controller": "gripper_controller"}


@pytest.fixture
def impatient(monkeypatch):
    """For what is never going to come."""
    monkeypatch.setattr("tutee.robots.ros2_node.TIMEOUT", 1.0)


def refusal(**settings):
    driver = make_driver({"driver": "ros2", **settings})
    with closing(driver), pytest.raises(DriverError) as raised:
        driver.connect()
    return str(raised.value)


def test_the_example_file_needs_no_editing(started):
    settings = load_settings(CONFIG / "ros2.toml", required=True)
    driver = make_driver(settings.robot)
    assert (driver.robot.joints, driver.robot.simulated) == (JOINTS, False)
    text = (CONFIG / "ros2.toml").read_text()
    assert all(f"{key} = " in text for key in driver.Settings.__struct_fields__)


def test_each_joint_gets_its_own_command_and_none_is_sent_while_disabled(rig):
    goal = nearby(rig, 0.1)
    rig.daemon.run("robot.move", positions=goal, speed=4)
    rig.daemon("robot.disable")
    rig.assert_still()
    assert [rig.ask("get", "goals")[joint] for joint in JOINTS] == pytest.approx(goal, abs=1e-3)
    before = rig.ask("get", "commands")
    rig.assert_still()
    assert rig.ask("get", "commands") == before


@pytest.mark.parametrize(
    ("name", "value", "usual"),
    [("stamp", [7, 0], None), ("silent", ["j3"], []), ("silent", ["finger"], [])],
    ids=["repeated", "one joint", "gripper"],
)
def test_a_stale_state_is_a_fault(rig, name, value, usual):
    rig.ask("set", name, value)
    wait_for(lambda: "is stale" in rig.daemon.status["reason"])
    assert rig.daemon.state == "fault"
    rig.ask("set", name, usual)


def test_an_arm_that_another_controller_moves_is_a_fault(rig):
    rig.ask("set", "active", False)
    rig.push(nearby(rig, 0.3))
    wait_for(lambda: rig.daemon.state == "fault")
    assert "list_controllers" in rig.daemon.status["reason"]
    rig.ask("set", "active", True)


def test_a_gripper_in_the_arms_controller_stays_until_it_is_commanded(rig):
    rig.grip(0.5)
    rig.daemon("robot.disable")
    rig.ask("add_controller", "whole_arm", ["finger", *JOINTS], "position")
    arm = Stepper(driver="ros2", controller="whole_arm", **GRIPPER)
    with closing(arm.driver):
        wait_for(lambda: arm.order(Opcode.ENABLE))
        before = rig.ask("get", "commands")
        wait_for(lambda: arm.run(1) is not None and rig.ask("get", "commands") > before)
        assert rig.ask("get", "goals")["finger"] == pytest.approx(CLOSED / 2, abs=0.01)
        wait_for(lambda: arm.order(Opcode.GRIP, 1))
        wait_for(lambda: arm.run(1)["gripper"] > 0.99)


class GripperCommand:
    """Its fields, as `Bench.add_gripper_action` reads them from a goal."""

    position = max_effort = None

    def __init__(self, goal):
        vars(self)["values"] = goal.nested_field

    def __setattr__(self, name, value):
        field = {"position": "float64_value", "max_effort": "float32_value"}[name]
        setattr(self.values, field, value)


def test_a_gripper_action_gets_a_goal_for_each_command_and_a_refusal_is_a_fault(rig, monkeypatch):
    rig.daemon("robot.disable")
    rig.ask("add_gripper_action")
    settings = GRIPPER | {"gripper_action": "hand/gripper_cmd", "grip_force": 12}
    monkeypatch.setattr(NestedMessage.Goal, "command", property(GripperCommand), raising=False)
    for name in ("RESEND", "TIMEOUT"):  # these ticks have no clock
        monkeypatch.setattr(f"tutee.robots.ros2_gripper.{name}", np.inf)
    arm = Stepper(driver="ros2", **settings)
    with closing(arm.driver):
        wait_for(lambda: arm.order(Opcode.ENABLE))
        for opening in (0.0, 1.0):
            wait_for(lambda to=opening: arm.order(Opcode.GRIP, to))
            wait_for(lambda to=opening: abs(arm.run(1)["gripper"] - to) < 0.01)
        assert set(rig.ask("get", "grip_forces")) == {12}
        rig.ask("set", "active", False)
        arm.order(Opcode.GRIP, 0)
        with pytest.raises(DriverError, match="refused a goal"):
            wait_for(lambda: arm.run(1) is None)
    rig.ask("set", "active", True)


def test_a_ramp_gets_few_goals_a_stop_gets_one_at_once_and_silence_is_a_fault():
    sent, command = [], SimpleNamespace(position=None, max_effort=None)
    client = SimpleNamespace(goal=SimpleNamespace(command=command), take_answer=lambda: None)
    client.send = lambda: sent.append(command.position)
    node = SimpleNamespace(resolve=str, goal_client=lambda _: client)
    action = GripperAction(node, "hand", "finger", stroke=1, force=20, dt=0.01)
    for goal in np.linspace(1, 0, 25):
        action.write(goal, measured=1)
    assert len(sent) == 3
    action.write(0.9, measured=0.9)
    assert sent[3:] == [0.9]
    with pytest.raises(DriverError, match="does not answer"):
        [action.write(0.9, measured=0.9) for _ in range(200)]
    assert set(sent[4:]) == {0.9}


def test_a_parallel_gripper_command_names_its_joint():
    set_command(command := JointState(), "finger", 0.4, 12.0)
    assert (command.name, *command.position, *command.effort) == (["finger"], 0.4, 12)


@pytest.mark.parametrize(
    ("joints", "interface", "message"),
    [
        (JOINTS, "velocity", "is not a forward position controller"),
        (JOINTS[:5], "position", "Check [robot] joints"),
    ],
)
def test_a_controller_that_would_misread_the_commands_is_refused(rig, joints, interface, message):
    rig.ask("add_controller", name := f"{interface}_{len(joints)}", joints, interface)
    assert message in refusal(controller=name)


def test_with_no_description_it_says_what_to_start(started, impatient):
    with pytest.raises(InputError, match=r"Nothing publishes /left/robot_description"):
        make_driver({"driver": "ros2", "namespace": "/left"})


def test_half_a_gripper_is_refused():
    with pytest.raises(InputError, match="gripper_range"):
        make_driver({"driver": "ros2", "gripper_joint": "finger"})


def test_another_arms_description_is_refused(rig):
    rig.ask("describe", "0 0 0.18", "0 0 0.28")
    rig.cut()
    wait_for(lambda: "is stale" in rig.daemon.status["reason"])
    rig.switch_on()
    assert "description has changed" in str(rig.daemon.refusal("robot.enable"))
    rig.ask("describe", "", "")
    assert rig.daemon("robot.enable")["state"] == "holding"


def test_effort_comes_from_a_wrist_sensor_and_never_unasked_from_the_motors(rig):
    rig.daemon("robot.disable")
    rig.ask("set", "force", 10.0)
    with closing((arm := Stepper(driver="ros2", **SETTINGS)).driver):
        assert np.isnan(arm.loop.reading.effort).all()
    with closing((arm := Stepper(driver="ros2", wrench="wrench", **SETTINGS)).driver):
        reading = arm.loop.reading
        wait_for(lambda: np.isfinite(arm.run(1)["effort"][0]))
        along_tool = poses.rotate(rig.kinematics.forward(reading.positions)[3:], [0, 0, 10])
        wrench = rig.kinematics.wrench(reading.positions, reading.effort)
        assert wrench == pytest.approx([*along_tool, 0, 0, 0], abs=0.5)
        rig.ask("set", "force", 0.0)
        with pytest.raises(DriverError, match="/wrench has fallen silent"):
            wait_for(lambda: arm.run(1) is None)
