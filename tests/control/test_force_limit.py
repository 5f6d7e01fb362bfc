"""Each check of contact and compliance by itself, on an arm whose readings follow a script."""

import numpy as np
import pytest
from msgspec import structs

from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.contact_cases import nudge
from tests.support.lockstep import BUILTIN, J0, Lockstep, enabled
from tutee._native.contact_table import ROW, ContactMode, encode
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.motion import Trajectory, fit, reach
from tutee.planning import MotionStep

X, Y, Z = np.eye(3)
J3 = np.eye(6)[3]


class Scripted(Lockstep):
    """`force` is on the tool, or None for an arm with no effort. `torque` is added to the joints'
    effort, and `error` to their positions."""

    def __init__(self, force=0 * X, **changes):
        self.force, self.error, self._servos = force, 0 * J0, HOME_POSE.copy()
        self.torque = 0 * J0
        super().__init__(robot=structs.replace(BUILTIN, rate_hz=200, **changes))
        self.run(60)
        assert self.order(Opcode.ENABLE)

    def simulate(self, ticks):
        reading, command = self.loop.reading, self.loop.command
        for _ in range(ticks):
            reading.positions, reading.gripper = self._servos + self.error, 0.5
            jacobian = self.planner.kinematics.jacobian(self._servos)[:3]
            reading.effort = self.torque + (np.nan if self.force is None else self.force @ jacobian)
            self.loop.tick(self.clock.wait(), True)
            share = self.dt / (self.dt + self.robot.lag)
            self._servos += share * (np.array(command.positions) - self._servos)

    def ramp(self, name, end, seconds):
        """Of `force` or `error`. Gives its value when the arm reacted, or None if it did not."""
        for value in np.linspace(getattr(self, name), end, round(seconds / self.dt)):
            setattr(self, name, value)
            if (tick := self.run(1))["held"] or tick["state"] != State.MOVING:
                return value
        return None

    def steer(self, change):
        assert self.stream(patience=9)
        self.order(Opcode.RETARGET, values=HOME_POSE + change)

    def follow_guide(self, metres, **row):
        """Along y, at about 2 cm/s."""
        rows = np.zeros(2, ROW)
        for name, value in ({"mode": ContactMode.FOLLOW, "direction": Y} | row).items():
            rows[name] = value
        rows["contact"], rows["max_rate"], rows["depth"] = 1, np.inf, metres
        self.glide(metres * Y, 50 * metres, rows)

    def glide(self, offset, seconds, rows=None):
        start = self.planner.kinematics.forward(HOME_POSE)
        program = reach(start, start + np.r_[offset, 0, 0, 0, 0], seconds, pose=True)
        plan = self.load(MotionStep(program, is_pose=True))
        self.link.put_motion(0, plan.motion, encode({} if rows is None else {plan.legs - 1: rows}))
        assert self.order(Opcode.PLAY, values=[1])


def test_a_push_stops_the_arm_however_slowly_it_builds_up():
    arm = Scripted()
    nudge(arm, 0.2 * Y, 0.1)
    assert 25 < np.linalg.norm(arm.ramp("force", -60 * Y, 1.5)) < 35


@pytest.mark.parametrize("is_expected", [False, True])
def test_a_push_on_the_upper_arm_counts_in_full_unless_contact_is_expected(is_expected):
    arm, rows = Scripted(), np.zeros(2, ROW)
    rows["max_rate"], rows["tolerance"] = np.inf, is_expected
    arm.glide(0.03 * (Y + Z), 2, rows)
    arm.run(100)
    against = np.sign(HOME_POSE - arm.commanded[-1]) * [0.7, 0.3, 0, 0, 0, 0]
    assert (arm.ramp("torque", 10 * against, 0.5) is None) == is_expected


def test_a_force_that_falls_suddenly_is_no_blow():
    arm = Scripted()
    arm.move(HOME_POSE + 0.6 * J0, 0.3)
    arm.run(150)
    assert arm.ramp("force", -24 * Y, 0.4) is None
    arm.force = -11 * Y
    assert not arm.run(10)["held"]


def test_an_arm_that_begins_above_the_limit_may_leave_but_not_press_harder():
    arm = Scripted()
    arm.force = 80 * Z
    arm.run(30)
    arm.steer(0.01 * J0)
    assert 84 < arm.ramp("force", 100 * Z, 0.5)[2] < 90


def test_a_jolt_excuses_no_force_that_is_measured():
    arm = Scripted()
    arm.move(HOME_POSE + 2 * J0, 4)
    arm.run(100)
    arm.freeze(0.03)
    arm.force = 78 * Z
    assert arm.run(3)["held"]


def test_a_stream_brakes_before_its_force_reaches_the_limit():
    arm = enabled()
    pose = arm.planner.kinematics.forward(arm.run(300)["commanded"][:6])
    arm.link.simulate_surfaces([(pose[:3] - 0.005 * Z, Z, 2e4)])
    down = arm.planner.kinematics.solutions(pose - 0.02 * np.eye(7)[2], HOME_POSE)[0] - HOME_POSE
    arm.stream(patience=1)
    for share in np.linspace(0, 1, 100):
        arm.link.order(Opcode.RETARGET, values=HOME_POSE + share * down)
        arm.run(4)
    assert arm.run_to_rest()[1] == Event.COLLIDED
    assert arm.ticks["wrench"][:, 2].max() < 70


def test_a_force_that_is_expected_may_rise_quickly():
    arm = Scripted()
    arm.follow_guide(0.05, force=50, tolerance=20)
    arm.run(200)
    assert arm.ramp("force", -58 * Y, 0.05) is None


@pytest.mark.parametrize(("force", "is_stopped"), [(0, True), (20, False)])
def test_an_arm_may_give_way_to_an_expected_contact_only_if_it_feels_one(force, is_stopped):
    arm = Scripted()
    arm.steer(0.01 * J0)
    arm.force = force * Z
    assert (arm.ramp("error", -3 * arm.robot.tolerance * J0, 0.3) is not None) == is_stopped


@pytest.mark.parametrize(("force", "is_sag"), [(0 * Y, True), (-10 * Y, False), (None, False)])
def test_an_error_that_creeps_is_sag_only_if_the_arm_feels_nothing(force, is_sag):
    """Backing off keeps the sag, and takes back any other error."""
    arm = Scripted(None if force is None else 0 * Y)
    arm.move(HOME_POSE + 0.03 * J0, 0.01)
    if force is not None:
        arm.ramp("force", force, 0.1)
    arm.ramp("error", 0.004 * J3, 0.3)
    assert any(arm.run(20)["commanded"][0] > 0.02 for _ in range(200))
    arm.ramp("error", arm.error - 0.05 * J0, 0.02)
    assert (abs(arm.run(15)["commanded"][3] - HOME_POSE[3]) < 0.002) == is_sag


def test_a_held_arm_stops_leaning_on_a_hand_that_feels_the_limit():
    arm = Scripted(floats=False)
    arm.move(HOME_POSE + 0.5 * J0, 0.2)
    arm.run(100)
    caught = arm.measured[-1]
    while not arm.last["held"] or arm.last["backing_off"]:
        arm.error = caught - arm.measured[-1] + arm.error
        assert arm.run(1)["state"] == State.MOVING
    arm.force = -90 * Y
    assert arm.run(4)["backing_off"]


def test_closed_fingers_back_off_from_a_crash_and_do_not_open_meanwhile():
    arm, time = Scripted(), np.linspace(0, 2, 100)
    path = HOME_POSE + np.outer(smooth(time / 2), 0.2 * J0)
    shown = Trajectory(time, path, JOINTS, gripper=np.interp(time, [0.8, 1.6], [0, 1]))
    arm.play(MotionStep(fit([shown]).program()))
    assert any(arm.run(1)["gripper_command"] > 0.2 for _ in range(400))
    arm.ramp("force", -60 * Y, 0.01)
    first = arm.run(1)
    assert first["backing_off"]
    assert arm.run(10)["gripper_command"] <= first["gripper_command"]


@pytest.mark.parametrize(("direction", "is_stopped"), [(Z, False), (-Y, True)])
def test_a_load_may_land_suddenly_but_not_meet_a_wall_so(direction, is_stopped):
    arm = Scripted(force_limit=20)
    arm.order(Opcode.GRIP, 0)
    arm.glide(0.02 * (Y - Z), 1.5)
    arm.run(150)
    arm.force = 18 * direction
    assert arm.run(4)["held"] == is_stopped


@pytest.mark.parametrize(("opening", "backs_off"), [(0, False), (1, True)])
def test_a_blocked_guide_is_left_only_by_fingers_that_do_not_hold_it(opening, backs_off):
    arm = Scripted()
    arm.order(Opcode.GRIP, opening)
    arm.follow_guide(0.05, force=10, tolerance=10)
    arm.ramp("force", -69 * Y, 0.3)
    assert arm.last["backing_off"] == backs_off


@pytest.mark.parametrize(
    ("force", "row", "seconds"),
    [
        (-16 * Y, {}, 6),  # it is blocked for too long
        (-24 * X, {}, 2),  # it is led too far aside
        (-35 * Y, {"must_resist": 1, "seat": 0.001}, 1),  # it has yielded half of the way
    ],
)
def test_a_guide_that_will_not_be_followed_is_a_collision(force, row, seconds):
    arm = Scripted()
    arm.follow_guide(0.04 if row else 0.25, force=10, tolerance=40, **row)
    arm.force = force
    arm.ramp("force", force, 12)
    assert arm.last["held"]
    assert arm.last["time"] > seconds


@pytest.mark.parametrize(
    ("force", "seat", "goes_on"), [(14.5, 0.012, False), (14.5, 0, True), (10, 0.012, True)]
)
def test_a_guide_is_not_pushed_past_an_end_that_comes_early(force, seat, goes_on):
    arm = Scripted()
    arm.force = -force * Y
    arm.follow_guide(0.01, force=10, tolerance=20, seat=seat)
    assert arm.run_to_rest()[1] == Event.ARRIVED
    first, last = arm.planner.kinematics.forward(arm.commanded[[0, -1]])
    assert (last[1] - first[1] > 0.007) == goes_on


@pytest.mark.parametrize(
    ("mode", "metres", "goes_on"),
    [
        (ContactMode.PRESS, -0.01, True),
        (ContactMode.PRESS, 0.01, False),
        (ContactMode.FOLLOW, -0.01, False),
    ],
)
def test_only_a_press_resumes_from_elsewhere_and_never_from_deeper(mode, metres, goes_on):
    arm = Scripted()
    arm.follow_guide(0.05, mode=mode, force=10, tolerance=20)
    arm.order(Opcode.PAUSE)
    assert arm.run_to_rest()[1] == Event.PAUSED
    pose = arm.planner.kinematics.forward(here := arm.commanded[-1])
    arm.play(arm.planner.move_tool(here, pose + metres * np.eye(7)[1]), slot=1)
    arm.run_to_rest()
    assert arm.order(Opcode.RESUME, values=[1]) == goes_on


def test_a_contact_that_was_taken_for_the_zero_is_forgotten_once_it_goes():
    arm = Scripted(force=30 * Z)
    arm.force = 0 * Z
    assert abs(arm.run(300)["wrench"][2]) < 3
