import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.daemon import TUTEE, assert_within_limits, wait_for
from tests.robots.rigs import So101
from tests.robots.servo_bus import NAMES, RANGES, ServoBus
from tests.robots.stepper import Stepper
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import State
from tutee.errors import InputError
from tutee.robots import DriverError, make_driver
from tutee.robots.so101_calibration import ServoCalibration, calibrate

# The tool where it rests but with the arm unfolded; far out; and folded but too deep.
BELOW_THE_FLOOR = [(0, 0, 48, 62, 0), (0, 50, -30, 60, 0), (0, -86, 97, 80, 0)]


@pytest.fixture
def bus(tmp_path):
    bus = ServoBus(tmp_path)
    bus.plug()
    yield bus
    bus.unplug()


def table(bus):
    return {"driver": "so101", "port": str(bus.port), "calibration": str(bus.calibration)}


@pytest.fixture
def arm(bus):
    arm = Stepper(**table(bus))
    yield arm
    arm.driver.close()


def enable(arm):
    wait_for(lambda: arm.order(Opcode.ENABLE))


def count_turns(servo, turns):
    servo.turns = turns
    servo._store("phase", 0b11100)
    servo._settle()


def start(*words, environment=None):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*TUTEE, *map(str, words)], env=environment, text=True, **pipes)


@given(st.integers(0, 1700), st.integers(2300, 4095), st.integers(0, 4095), st.integers(0, 1))
def test_a_reading_sent_back_as_a_goal_moves_nothing(low, high, steps, drive_mode):
    motor = ServoCalibration(1, drive_mode, 0, low, high)
    assert motor.steps(motor.fraction(steps)) == steps


def test_torque_is_on_only_from_enabling_and_off_only_for_guiding(arm, bus):
    def torques():
        arm.run(3)
        return bus.torques()

    assert torques() == [0] * 6
    enable(arm)
    arm.order(Opcode.GRIP, 0)
    assert torques() == [1] * 6
    assert [servo.get("torque_limit") for servo in bus.servos] == [1000] * 5 + [250]
    arm.order(Opcode.GUIDE_ARM)
    assert torques() == [0] * 5 + [1]
    bus.move([0.5, 0, 0, 0, 0])
    arm.run(3)
    arm.order(Opcode.DISABLE)
    assert torques() == [1] * 6
    assert bus.servos[0].get("goal_position") == 2050 + round(0.5 * 4096 / (2 * np.pi))


def test_a_corrupt_packet_is_skipped_and_a_run_of_them_is_a_fault(arm, bus):
    enable(arm)
    before, bus.spoil = arm.driver.vitals()["skipped_packets"], 1
    assert arm.run(5)["state"] == State.HOLDING
    assert arm.driver.vitals()["skipped_packets"] > before
    assert np.abs(arm.measured).max() < 0.1
    bus.spoil = 100
    with pytest.raises(DriverError, match="no valid reply came from"):
        arm.run(20)


def test_a_missing_servo_is_named(arm, bus):
    del bus.bus.servos[3]
    with pytest.raises(DriverError, match="from wrist_flex, 8 times"):
        arm.run(20)


@pytest.mark.parametrize(
    ("register", "value", "message"),
    [("present_temperature", 68, "at 68 °C"), ("present_voltage", 41, "has 4.1 V")],
)
def test_heat_or_a_low_voltage_is_a_fault_if_it_lasts(arm, bus, register, value, message):
    servo = bus.servos[2]
    usual = servo.get(register)
    for reading, ticks in ((value, 2), (usual, 30)):
        servo._store(register, reading)
        arm.run(ticks)
    servo._store(register, value)
    with pytest.raises(DriverError, match=f"elbow_flex .*{message}"):
        arm.run(40)
    arm.driver.close()
    with pytest.raises(DriverError, match=message):
        arm.driver.connect()


def test_overload_is_a_fault_except_in_the_gripper(arm, bus):
    bus.servos[5].error = 32
    arm.run(30)
    bus.servos[1].error = 32
    with pytest.raises(DriverError, match="shoulder_lift reports overload"):
        arm.run(40)


@pytest.mark.parametrize("turns", [-1, 1])
def test_a_servo_that_counts_turns_is_set_not_to_and_enabling_moves_nothing(bus, turns):
    count_turns(servo := bus.servos[2], turns)
    before = servo.steps
    arm = Stepper(**table(bus))
    enable(arm)
    arm.run(3)
    arm.driver.close()
    assert servo.get("goal_position") == before
    assert (servo.get("phase"), servo.locked) == (0b1100, True)


def test_a_powered_servo_that_is_a_turn_off_is_left_as_it_is(bus):
    count_turns(servo := bus.servos[2], 1)
    servo._store("torque_enable", 1)
    driver = make_driver(table(bus))
    with pytest.raises(DriverError, match=r"elbow_flex reports step .* switch it off and on"):
        driver.connect()
    driver.close()
    assert servo.get("phase") == 0b11100


def test_a_joint_far_outside_its_calibrated_range_is_never_powered(arm, bus):
    bus.servos[1].put(RANGES[1][0] - 200)
    with pytest.raises(DriverError, match=r"shoulder_lift reads -2\.13, .*`tutee calibrate`"):
        arm.run(3)
    assert bus.torques() == [0] * 6


def test_servos_from_the_factory_are_set_up_as_lerobot_does_and_only_once(arm, bus):
    def values(name):
        return [servo.get(name) for servo in bus.servos]

    for name, value in {"p_coefficient": 16, "d_coefficient": 32, "return_delay": 0}.items():
        assert values(name) == [value] * 6
    assert [servo.memory[85] for servo in bus.servos] == [254] * 6
    assert values("max_torque_limit") == [1000] * 5 + [500]
    assert (values("protection_current")[5], values("overload_torque")[5]) == (250, 25)
    assert (values("lock"), bus.torques()) == ([1] * 6, [0] * 6)
    arm.driver.close()
    for servo in bus.servos:
        servo._store("lock", 7)  # still locked; writing a setting would leave 1
    arm.driver.connect()
    assert values("lock") == [7] * 6


def test_servos_with_narrower_limits_than_the_file_are_refused(arm, bus):
    arm.driver.close()
    bus.servos[3]._store("max_position_limit", 2000)
    with pytest.raises(DriverError, match="wrist_flex is not set up"):
        arm.driver.connect()


def test_the_rest_pose_is_reached_played_and_left_while_the_floor_holds_elsewhere():
    with So101.running() as rig:
        daemon, rest = rig.daemon, np.radians([0, -103, 96.5, 71, 0])
        raised = np.radians([10, -80, 70, 50, 0])
        rig.bus.move(raised)
        wait_for(lambda: rig.is_at(raised))
        daemon("robot.enable")
        daemon.run("robot.move", positions=rest, speed=4)
        t = np.linspace(0, 2, 61)
        episode = rest + np.outer(np.sin(np.pi * t / 2) ** 2, raised - rest)
        daemon("demo.add", skill="nod", names=NAMES[:5], time=t, positions=episode)
        assert daemon("skill.preview", skill="nod")
        started = daemon("skill.play", skill="nod")
        daemon.answer(True)
        assert daemon.finish(started)["outcome"] == "done"
        daemon.run("robot.move", positions=raised, speed=4)
        for degrees in BELOW_THE_FLOOR:
            assert rig.kinematics.forward(np.radians(degrees))[2] < -0.002
            refusal = daemon.refusal("robot.move", positions=np.radians(degrees))
            assert "below the floor" in str(refusal)


def test_another_arms_calibration_is_refused(bus):
    own = make_driver(table(bus)).robot.identity
    bus.calibration.write_text(bus.calibration.read_text().replace("157", "158"))
    driver = make_driver(table(bus))
    assert driver.robot.identity != own
    with pytest.raises(DriverError, match="shoulder_lift is not set up"):
        driver.connect()
    driver.close()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wrist_roll", "roll", "lacks wrist_roll"),
        ("3340", "800", "shoulder_pan almost no range"),
        ('"id": 2', '"id": 1', "same id"),
        ("3340", "5000", "range_max"),
        ("}", "", "truncated"),
        ("3230", "4095", "shoulder_lift, 850 to 4095, meets the place where its position wraps"),
        ("880", "3", "elbow_flex, 3 to 3100, meets"),
    ],
)
def test_a_bad_calibration_file_is_refused(tmp_path, old, new, message):
    bus = ServoBus(tmp_path)
    bus.calibration.write_text(bus.calibration.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{message}.*tutee calibrate"):
        make_driver(table(bus))


def test_calibrating_writes_lerobots_file_and_the_servos(bus):
    bus.calibration.unlink()
    for servo in bus.servos:
        servo._store("homing_offset", 0)  # as from the factory: some ranges now span the wrap
        servo._settle()
    middles = [servo.encoder for servo in bus.servos]
    with start("calibrate", "--port", bus.port, "--file", bus.calibration, "--force") as command:
        for prompt in ("limp", "Turn wrist_roll until"):
            assert prompt in command.stderr.readline()
            print(file=command.stdin, flush=True)
        assert "ends" in command.stderr.readline()
        for shift in (0, -100, 1100, 2280, 1100):  # the pose that was shown is far off the middle
            for servo, middle in zip(bus.servos, middles, strict=True):
                servo.put(round(middle) + shift)
            wait_for(lambda seen=bus.replies: bus.replies > seen + 10)
        assert "Calibrated" in command.communicate("\n")[0]
    motors = json.loads(bus.calibration.read_text())
    assert tuple(motors) == NAMES
    for name, servo in zip(NAMES, bus.servos, strict=True):
        ends = (0, 4095) if name == "wrist_roll" else (2047 - 1190, 2047 + 1190)
        assert (motors[name]["range_min"], motors[name]["range_max"]) == ends
        assert (servo.get("min_position_limit"), servo.get("max_position_limit")) == ends
        assert (servo.homing_offset, servo.locked) == (motors[name]["homing_offset"], True)
        expected = 2047 + 1100 if name == "wrist_roll" else 2047 + 10
        assert servo.get("present_position") == expected
    assert bus.torques() == [0] * 6


@given(st.integers(0, 4095), st.integers(500, 3400), st.floats(0, 1))
def test_a_sweep_from_any_pose_across_any_seam_gives_the_true_travel_and_zero(low, travel, first):
    path = low + np.rint(travel * np.r_[np.linspace(first, 0, 9), np.linspace(0, 1, 9)]).astype(int)
    motor = calibrate(range(6), np.repeat(path[:, None] % 4096, 6, axis=1))[0]
    assert motor.range_max - motor.range_min == travel
    assert abs(motor.homing_offset) <= 2047
    assert (low - motor.homing_offset) % 4096 == pytest.approx(motor.range_min, abs=1)


def test_a_leader_that_is_flung_about_is_recorded_within_the_limits():
    with So101.running() as rig:
        daemon, leader = rig.daemon, ServoBus(rig.folder, "leader")
        leader.plug()
        leader.move([0.3, 0, 0, 0, 0])
        count_turns(leader.servos[1], -1)
        daemon("robot.enable")
        words = ("lead", leader.port, leader.calibration, "--record", "wave")
        with start(*words, environment=daemon.environment) as command:
            assert "Hold the leader still" in command.stderr.readline()
            assert "Leading" in command.stderr.readline()
            run = daemon.status["run"]
            leader.move([-0.2, 0, -0.3, 0, 0.4])
            leader.servos[5].put(RANGES[5][1])
            wait_for(lambda: rig.is_at([-0.2, 0, -0.3, 0, 0.4]))
            assert "wave" in command.communicate("\n")[0]
        leader.unplug()
        commanded = daemon.finish(run)["commanded"]
        assert_within_limits(commanded, daemon.status["robot"]["limits"], 0.01)
        tool = rig.kinematics.forward(commanded)[:, :3]
        assert np.linalg.norm(np.diff(tool, axis=0), axis=1).max() / 0.01 <= 0.25
        assert daemon.status["robot"]["gripper"] > 0.95
        assert daemon.status["robot"]["vitals"]["volts"] == 12.1
        assert (daemon.state, daemon.status["skills"]) == ("holding", 1)


def test_a_skill_that_was_led_does_not_sag_twice():
    with So101.running() as rig:
        daemon = rig.daemon
        daemon("robot.enable")
        daemon("record.start")
        daemon.run("robot.move", positions=[0.2, 0, 0, 0, 0], speed=4)
        daemon("record.finish", skill="turn")
        assert daemon.positions[2] > 0.02
        assert daemon("skill.get", skill="turn")["goal"][2] == pytest.approx(0, abs=0.005)


def test_a_recording_asked_for_in_words_begins_once_the_arm_is_held():
    with So101.running() as rig:
        rig.daemon("robot.enable")
        assert rig.daemon("speech.say", text="start recording")["refused"] == "hold_the_arm"
        assert rig.bus.torques()[0] == 1
        assert rig.daemon("speech.say", text="okay, I've got you")["reply"] == "Recording."
        assert rig.daemon.state == "guiding"
