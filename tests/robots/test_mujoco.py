import re

import numpy as np
import pytest

from tests.robots.models import CRANE, TWO_FINGERS, write_fr3
from tests.robots.stepper import Stepper
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.errors import InputError
from tutee.robots import DriverError, Grip, make_driver


def crane(folder, text=CRANE):
    (folder / "crane.xml").write_text(text)
    return folder / "crane.xml"


def enabled(file, **settings):
    arm = Stepper(driver="mujoco", model=str(file), **settings)
    assert arm.order(Opcode.ENABLE)
    return arm


@pytest.mark.parametrize("write", [crane, write_fr3], ids=["torque", "position"])
def test_either_kind_of_actuator_tracks_at_full_speed_and_floats(write, tmp_path):
    arm = enabled(write(tmp_path))
    start = arm.measured[-1]
    arm.move(start + 0.4, speed=4)
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert np.abs(arm.measured - arm.commanded)[1:].max() < arm.robot.tolerance / 2
    for opcode in (Opcode.GUIDE_ARM, Opcode.DISABLE):
        arm.order(opcode)
        arm.run(500)
        assert arm.measured[-1] == pytest.approx(start + 0.4, abs=0.005)


def test_a_force_moves_the_arm_only_while_it_is_guided(tmp_path):
    arm = enabled(write_fr3(tmp_path))
    arm.driver.data.body("hand").xfrc_applied[1] = 15
    assert abs(arm.run(250)["measured"][0]) < 0.005
    arm.order(Opcode.GUIDE_ARM)
    assert arm.run(250)["measured"][0] > 0.05


def test_a_hand_that_blocks_the_arm_ends_the_run(tmp_path):
    arm = enabled(crane(tmp_path))
    arm.move([1.0, 0.2, 0.0])
    arm.push(5.0, arm.run(200)["measured"][:3].tolist())
    assert arm.run_to_rest() == (State.HOLDING, Event.HELD)


def test_the_gripper_holds_a_cube_with_the_force_that_was_set(tmp_path):
    arm = enabled(
        write_fr3(tmp_path, cube=True), grip_force=12, start=[0, 0, 0, -1.5708, 0, 1.5708, 0.7854]
    )
    arm.order(Opcode.GRIP, 0)
    arm.run(300)
    arm.order(Opcode.DISABLE)
    last = arm.run(100)
    assert (last["grip"], last["gripper"]) == (Grip.GRASPED, pytest.approx(0.03 / 0.08, abs=0.03))
    assert arm.driver.data.actuator("hand").force == pytest.approx(-12, abs=0.1)


def test_an_inverted_gripper_opens_towards_its_low_end(tmp_path):
    arm = enabled(crane(tmp_path), gripper_inverted=True)
    assert arm.last["gripper"] == pytest.approx(1, abs=0.01)
    arm.order(Opcode.GRIP, 0)
    assert arm.run(300)["grip"] == Grip.EMPTY
    assert arm.driver.data.joint("jaw").qpos == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize("settings", [{}, {"gripper": ["left", "right"]}])
def test_fingers_with_an_actuator_each_open_and_centre_what_they_grasp(settings, tmp_path):
    arm = enabled(crane(tmp_path, TWO_FINGERS), **settings)
    arm.order(Opcode.GRIP, 1)
    arm.run(600)
    data = arm.driver.data
    assert data.qpos[1:3] == pytest.approx([0.04, -0.04], abs=0.001)
    arm.move([0.2], speed=4)
    assert arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    arm.order(Opcode.GRIP, 0)
    last = arm.run(800)
    assert (last["grip"], last["gripper"]) == (Grip.GRASPED, pytest.approx(0.5, abs=0.03))
    assert data.joint("block").qpos == pytest.approx(-0.01, abs=0.002)


def test_an_actuator_that_is_not_on_the_hand_is_no_gripper_and_is_named(tmp_path, caplog):
    text = re.sub("<position .*", "", TWO_FINGERS)
    assert not enabled(crane(tmp_path, text)).robot.has_gripper
    assert "no gripper, though the model has the actuators conveyor" in caplog.text


def test_effort_is_the_outside_force_and_not_the_joints_own_friction(tmp_path):
    arm = enabled(crane(tmp_path, TWO_FINGERS))
    arm.driver.data.xfrc_applied[1, 0] = 7
    assert arm.run(50)["effort"][0] == pytest.approx(7)
    arm.driver.data.xfrc_applied[1, 0] = 0
    arm.move([0.2])  # the closed fingers meet the block's side
    assert arm.run(100)["effort"][0] == pytest.approx(0, abs=1e-9)
    arm.run_to_rest()
    assert arm.ticks["effort"][:, 0].min() < -20


def test_a_simulation_that_blows_up_is_a_fault(tmp_path):
    arm = enabled(crane(tmp_path))
    arm.driver.data.qvel[0] = np.inf
    with pytest.raises(DriverError, match="blew up"):
        arm.run(1)
    assert arm.run(1)["healthy"]


@pytest.mark.parametrize(
    ("old", "new", "settings", "message"),
    [
        ("<mujoco>", "<mujoco", {}, "cannot load"),
        ('"tcp"', '"tip"', {}, "one of tip, jaw"),
        ('<motor joint="reach"/>', "", {}, "reach moves tcp"),
        ('<motor joint="reach"/>', '<intvelocity joint="reach" actrange="0 1"/>', {}, "dynamics"),
        ("", "", {"gripper": "claw"}, "choices are"),
        ("", "", {"start": [0]}, "swing, lift, reach"),
        ("", "", {"viewer": True}, "needs a display"),
    ],
)
def test_what_cannot_be_driven_is_refused(old, new, settings, message, tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    file = crane(tmp_path, CRANE.replace(old, new))
    with pytest.raises(InputError, match=message):
        make_driver({"driver": "mujoco", "model": str(file), **settings})
