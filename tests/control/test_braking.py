"""Every stop keeps to the path that was checked, within the limits, and is nearly the quickest."""

import numpy as np
import pytest
from msgspec import structs

from tests.control.test_safety_filter import random_limits
from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.lockstep import FAR, dashing, enabled
from tests.support.random_stops import ABRUPT_STREAM, ARMS, KINDS, RandomMotion, wiggle
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.errors import TuteeError
from tutee.motion import Trajectory, fit
from tutee.planning import MotionStep


def level_wipe(kinematics):
    """Joints (samples, 6) that take the tool out and back, at one height and orientation."""
    share = smooth(np.linspace(0, 1, 200))
    poses = np.tile(kinematics.forward(HOME_POSE), (200, 1))
    poses[:, 0] -= np.sign(poses[0, 0]) * 0.2 * np.sin(np.pi * share)
    poses[:, 1] += 0.1 * np.sin(2 * np.pi * share)
    joints, errors = kinematics.follow(poses, HOME_POSE)
    assert errors.max() < 1e-4
    return joints


def fuzz_braking(seed):
    """Stops a motion that may be far too fast, or not finite, on an arm with random limits.

    Asserts that it keeps them and soon rests, and returns how many ticks it ran.
    """
    rng = np.random.default_rng(seed)
    limits = structs.asdict(random_limits(rng, 6))
    limits |= {name: (HOME_POSE + limits[name]).tolist() for name in ("lower", "upper")}
    arm = enabled(rate_hz=rng.choice([1000, 1000, 500, 100]), **limits)
    if is_stream := rng.random() < 0.5:
        motion = enabled().planner.stream(HOME_POSE, 10 ** rng.uniform(-2, 0), None).motion
    else:
        skill = fit([wiggle(rng, HOME_POSE, 10 ** rng.uniform(-2, -0.5))], "dmp")
        motion = enabled().load(MotionStep(skill.program(start=HOME_POSE))).motion
        if rng.random() < 0.3:
            motion[-rng.integers(1, 200)] = rng.choice([np.nan, np.inf, 1e300])
    arm.link.put_motion(0, motion)
    assert arm.order(Opcode.PLAY, values=[10 ** rng.uniform(-1.5, 0.5)])
    for _ in range(rng.integers(1, 8)):
        if is_stream or rng.random() < 0.3:
            arm.order(
                Opcode.RETARGET, values=HOME_POSE + rng.normal(0, 10 ** rng.uniform(-3, 0), 6)
            )
        else:
            arm.order(Opcode.PACE, rng.choice([0, 1e-9, 0.3, 1, 5]))
        arm.run(int(10 ** rng.uniform(0, 2.5)))
    arm.link.stop()
    velocity, acceleration, jerk = (
        np.array(arm.limits[name]) for name in ("velocity", "acceleration", "jerk")
    )
    arm.run(round(4 * (velocity / acceleration + 2 * acceleration / jerk + arm.dt).max() / arm.dt))
    assert arm.last["state"] in (State.HOLDING, State.FAULT)
    arm.assert_within_limits()
    return len(arm.ticks)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("arm", ARMS)
def test_a_stop_keeps_to_the_path_and_is_nearly_as_quick_as_each_joints_own(arm, kind):
    motion = RandomMotion(len(arm), kind, **ARMS[arm])
    for _ in range(3):
        stop, alone = motion.stop()
        assert stop.metres < (1e-3 if kind == "stream" else 2e-4)
        assert stop.seconds < 1.3 * alone.seconds + 2.5 * motion.dt


def test_a_stream_that_the_arm_cannot_quite_follow_stops_nearer_to_its_path():
    stops = [RandomMotion(seed, ABRUPT_STREAM).stop() for seed in range(10)]
    stop, alone = np.mean(stops, axis=0)[:, 1]
    assert stop < alone / 2


@pytest.mark.parametrize("cause", ["disable", "fault", "exit", "service", "driver", "stale"])
def test_it_keeps_to_the_path_whatever_the_reason(cause):
    arm = enabled()
    arm.load(arm.planner.move_through(np.array([HOME_POSE, FAR]), 4))
    arm.order(Opcode.PLAY, 0.6 * (cause == "stale"), [1])
    arm.run(100 if cause == "service" else 500)
    arm.loop.failed, arm.loop.exiting = cause == "fault", cause == "exit"
    if cause == "disable":
        arm.order(Opcode.DISABLE)
    if cause == "driver":
        arm.tick(400)
    else:
        arm.run(800, heartbeat=cause != "service")
    braking = arm.commanded[np.isin(arm.ticks["state"], range(State.STOPPING, State.FAULT))]
    assert len(braking) > 100
    shares = (braking[:, :4] - HOME_POSE[:4]) / (FAR - HOME_POSE)[:4]
    assert np.ptp(shares, axis=1).max() < 1e-5
    arm.assert_within_limits()


def test_a_level_wipe_never_dips_when_it_is_stopped():
    kinematics = enabled().planner.kinematics
    demo = Trajectory(np.linspace(0, 1, 200), level_wipe(kinematics), names=JOINTS)
    program = fit([demo], "dmp").program(start=HOME_POSE)
    plan = enabled().load(MotionStep(program, speed=4))
    lowest = kinematics.forward(plan.path)[:, 2].min()
    assert lowest > kinematics.forward(HOME_POSE)[2] - 0.005
    for moment in range(20, round(plan.seconds * 1000), 40):
        arm = enabled()
        arm.link.put_motion(0, plan.motion)
        arm.order(Opcode.PLAY, values=[plan.fastest])
        arm.run(moment)
        arm.link.stop()
        arm.run_to_rest()
        assert kinematics.forward(arm.commanded[1:])[:, 2].min() > lowest - 1e-4


def test_a_stopped_motion_cannot_be_overwritten_while_it_brakes_or_resumed_afterwards():
    arm = dashing()
    arm.link.stop()
    arm.run(10)
    with pytest.raises(TuteeError, match="still moving"):
        arm.move(HOME_POSE)
    assert arm.run_to_rest() == (State.HOLDING, Event.STOPPED)
    assert not arm.order(Opcode.RESUME, values=[1])


@pytest.mark.parametrize("seed", range(40))
def test_no_motion_makes_braking_break_a_limit_or_go_on(seed):
    fuzz_braking(seed)
