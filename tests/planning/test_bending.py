"""A skill whose own path is blocked bends round what blocks it, or is refused."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.arms import SEVEN_JOINTS
from tests.support.lockstep import BUILTIN, J0, enabled
from tests.support.random_stops import furthest_from
from tests.world.refusals import refused
from tutee._native.shared_memory import Opcode
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.motion.contacts import contact_at
from tutee.motion.curves import interpolate
from tutee.planning import MotionStep, Planner
from tutee.planning.freedom import DEFAULT, Freedom
from tutee.robots.bodies.builtin import builtin_body
from tutee.robots.description import Limits
from tutee.world import Scene, poses
from tutee.world.scene import Obstacle

KINEMATICS = BUILTIN.kinematics()
PLANNER = Planner(BUILTIN, builtin_body(KINEMATICS))
TIME = np.linspace(0, 3, 300)
SHARE = smooth(TIME / 3)


def swing(lift=0.0, in_pose=False, **extras):
    """A turn of the base, which takes the tool about a metre."""
    joints = HOME_POSE + np.outer(SHARE, J0)
    joints[:, 1] -= lift * np.sin(np.pi * SHARE)
    shown = (KINEMATICS.forward(joints), POSE_NAMES) if in_pose else (joints, JOINTS)
    return Trajectory(TIME, *shown, **extras)


def balls(*shares, radius=0.03):
    scene = Scene()
    for share in shares:
        centre = tuple(KINEMATICS.forward(HOME_POSE + share * J0)[:3])
        scene.add_obstacle(f"ball at {share}", Obstacle(centre, radius=radius))
    return scene


def step_of(*demos, model="dmp", **options):
    skill = fit(demos, model)
    program = skill.program(demos[0].positions[0])
    return MotionStep(program, skill.is_pose, freedom=Freedom.of(skill, **options))


def strays(step, plan, planner=PLANNER):
    """The metres and radians by which the tool is off its unbent path, at each sample."""
    taught = planner.plan(plan.path[0], [step], Scene())
    unbent = interpolate(plan.phases, taught.phases, taught.path)
    return poses.distance(*map(planner.kinematics.forward, (unbent, plan.path)))


@settings(max_examples=6)
@given(
    st.floats(0.3, 0.7),
    st.floats(0.01, 0.04),
    st.booleans(),
    st.sampled_from(["dmp", "gmr", "hmm", "ds"]),
)
def test_it_passes_a_ball_closely_and_keeps_its_ends_and_the_tools_turn(at, radius, pose, model):
    step, scene = step_of(swing(in_pose=pose), model=model), balls(at, radius=radius)
    with refused("collision"):
        PLANNER.plan(HOME_POSE, [replace(step, freedom=None)], scene)
    plan = PLANNER.plan(HOME_POSE, [step], scene)
    metres, radians = strays(step, plan)
    assert plan.bends[0].avoids.name == f"ball at {at}"
    assert metres.max() == pytest.approx(plan.bends[0].metres, abs=1e-3)
    assert metres.max() < radius + 0.045
    assert metres[[0, -1]].max() < 1e-9
    assert metres[np.abs(plan.path[:, 0] - at) > 0.35].max(initial=0) < 0.01
    assert radians.max() < 0.01
    assert plan.slowed < 1.15


def test_the_arm_plays_the_bend_that_was_checked_and_may_still_be_sent_elsewhere():
    arm, step = enabled(), step_of(swing(in_pose=True))
    plan = PLANNER.plan(HOME_POSE, [step], balls(0.3, 0.7))
    goal = KINEMATICS.forward(plan.path[-1]) + 0.03 * np.eye(7)[2]
    plan = PLANNER.recheck(replace(plan, retargets=((2.0, goal),)))
    arm.link.put_motion(0, plan.motion)
    arm.order(Opcode.PLAY, values=[1])
    arm.run(1999)
    arm.order(Opcode.RETARGET, values=goal)
    arm.run_to_rest()
    arm.assert_within_limits()
    assert furthest_from(arm.commanded[1::20], plan.path) < 1e-3
    assert KINEMATICS.forward(arm.commanded[-1]) == pytest.approx(goal, abs=1e-4)


@pytest.mark.parametrize("fixed", ["grasp", "via", "contact"])
def test_it_keeps_to_what_is_fixed_and_is_refused_if_that_is_blocked(fixed):
    gripper = np.clip((1.55 - TIME) / 0.1, 0, 1) if fixed == "grasp" else None
    step = step_of(swing(gripper=gripper), via_phases=[0.5] * (fixed == "via"))
    if fixed == "contact":
        press = contact_at("press", slice(49, 60), 101, np.array([0, 0, -1.0]), 10.0)
        step = replace(step, freedom=Freedom.of(fit([swing()], "dmp").with_contacts([press])))
    plan = PLANNER.plan(HOME_POSE, [step], balls(0.25))
    assert strays(step, plan)[0][np.abs(plan.phases - 0.5) < 0.005].max() < 1e-4
    with refused("collision", "link .* would hit the obstacle ball at 0.5.*no way round"):
        PLANNER.plan(HOME_POSE, [step], balls(0.5))


def test_it_bends_only_where_its_demonstrations_differ():
    varied, alike = (step_of(*(swing(x * lift) for x in (-1, 0, 1))) for lift in (0.05, 0.002))
    assert PLANNER.plan(HOME_POSE, [varied], balls(0.5)).bends[0]
    with refused("collision", "no way round"):
        PLANNER.plan(HOME_POSE, [alike], balls(0.5))


def test_one_demonstration_leaves_only_a_modest_freedom():
    with refused("collision", "no way round"):
        PLANNER.plan(HOME_POSE, [step_of(swing())], balls(0.5, radius=DEFAULT + 0.02))


def test_a_rhythm_bends_in_every_cycle():
    time = np.linspace(0, 6, 600)
    joints = HOME_POSE + np.outer(0.5 - 0.5 * np.cos(np.pi * time), J0)
    step = step_of(Trajectory(time, joints, JOINTS), model="rhythmic")
    plan = PLANNER.plan(HOME_POSE, [step], balls(0.5))
    assert np.count_nonzero(np.diff(strays(step, plan)[0] > 0.025)) == 12


def test_a_spare_joint_swings_the_elbow_and_spares_the_tool():
    limits = Limits(*([value] * 7 for value in (-2.9, 2.9, 2.0, 10.0, 500.0)))
    names = [f"j{i}" for i in range(7)]
    planner = Planner(
        structs.replace(BUILTIN, joints=names, limits=limits, urdf=SEVEN_JOINTS, tool="l8")
    )
    joints = np.array([-0.9, 0.7, 0.6, 1.3, 0, 0.8, 0]) + 1.8 * np.outer(SHARE, np.eye(7)[0])
    scene = Scene()
    scene.add_obstacle("lamp", Obstacle((0.25, 0, 0.72), radius=0.04))
    step = replace(step_of(Trajectory(TIME, joints, names)), freedom=Freedom(np.zeros((201, 7))))
    plan = planner.plan(joints[0], [step], scene)
    assert plan.bends[0].metres < 0.006
    assert np.ptp(plan.path[:, 2]) > 0.1


def test_through_the_daemon_it_is_previewed_asks_first_and_plays_what_was_shown(robot):
    demo = swing()
    robot("demo.add", skill="swing", time=TIME / 3, positions=demo.positions, names=JOINTS)
    centre = KINEMATICS.forward(HOME_POSE + 0.5 * J0)[:3]
    robot("world.obstacle", name="cup", centre=centre, radius=0.03)
    preview = robot("skill.preview", skill="swing")
    assert preview["refusal"] is None
    assert furthest_from(np.array(preview["positions"]), demo.positions) < 2e-3
    assert (
        np.linalg.norm(KINEMATICS.forward(preview["joints"])[:, :3] - centre, axis=1).min() > 0.03
    )

    started = robot("skill.play", skill="swing")
    assert "obstacle cup" in robot.question()["text"]
    assert (robot.positions == HOME_POSE).all()
    robot.answer("yes")
    run = robot.finish(started)
    assert run["outcome"] == "done"
    assert furthest_from(np.array(run["commanded"])[::20], np.array(preview["joints"])) < 1e-3
    assert run["time"][-1] == pytest.approx(preview["seconds"], abs=0.1)

    robot("world.obstacle", name="cup", centre=centre, radius=0.3)
    assert "no way round" in robot("skill.preview", skill="swing")["refusal"]
    assert robot.refusal("skill.play", skill="swing").code == "collision"
