"""Skills whose own path is blocked, on the built-in arm and the Franka, in joint and tool space.

Each skill is one random sweep, shown once. A ball, a post or a thin plate is put on the path of its
tool or of its elbow, clear of both ends. Not every such scene has a way round within the freedom.
"""

import time

import numpy as np

from benchmarks.harness import Figure
from benchmarks.planning._pace_cases import FRANKA, FRANKA_READY, MODELS
from tests.daemon import HOME_POSE, smooth
from tests.support.lockstep import BUILTIN
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.motion.curves import interpolate
from tutee.planning import MotionStep, Planner
from tutee.planning.collision import CollisionError
from tutee.planning.freedom import Freedom
from tutee.robots.bodies.builtin import builtin_body
from tutee.robots.bodies.franka import franka_body
from tutee.world import Scene, poses
from tutee.world.scene import Obstacle

SCENES = 40  # for each arm


def random_obstacle(rng, place):
    centre = tuple(place + rng.normal(0, 0.015, 3))
    turn = tuple(poses.from_rotation_vectors(rng.normal(0, 1, 3)))
    return [
        Obstacle(centre, radius=rng.uniform(0.02, 0.05)),
        Obstacle(centre, radius=0.015, length=rng.uniform(0.05, 0.15), rotation=turn),
        Obstacle(centre, size=(0.004, *rng.uniform(0.04, 0.12, 2)), rotation=turn),
    ][rng.integers(3)]


def blocked_skills(planner, home, seed):
    """Starts, steps and scenes."""
    rng, kinematics, count = np.random.default_rng(seed), planner.kinematics, 0
    while count < SCENES:
        share = smooth(np.linspace(0, 1, 200))[:, None]
        joints = home + np.sin(np.pi * share) * rng.normal(0, 0.15, len(home))
        joints += (share - 0.5) * (1.4 * np.eye(len(home))[0] + rng.normal(0, 0.15, len(home)))
        tool = kinematics.forward(joints)
        shown = (tool, POSE_NAMES) if count % 2 else (joints, planner.robot.joints)
        skill = fit([Trajectory(np.linspace(0, 4, 200), *shown)], MODELS[count % 3])
        step = MotionStep(skill.program(shown[0][0]), skill.is_pose, freedom=Freedom.of(skill))
        scene = Scene()
        for number in range(rng.choice([1, 1, 2])):
            place = tool[rng.integers(80, 120), :3]
            if rng.random() < 0.25:  # further up the arm
                place = place * [0.7, 0.7, 1] + [0, 0, 0.15]
            scene.add_obstacle(f"thing {number}", random_obstacle(rng, place))
        model = planner.collisions.model(scene)
        hits = model.collides(np.pad(joints, ((0, 0), (0, 1)), constant_values=1))
        if hits.any() and not hits[[0, -1]].any():
            count += 1
            yield joints[0], step, scene


def measure(planner, start, step, scene):
    """Whether it bent; CPU seconds; metres and radians off its path; times longer."""
    began = time.process_time()
    try:
        plan = planner.plan(start, [step], scene)
    except CollisionError:
        return False, time.process_time() - began, 0, 0, 0
    seconds, taught = time.process_time() - began, planner.plan(start, [step], Scene())
    own = plan.phases > 0
    unbent = interpolate(plan.phases[own], taught.phases, taught.path)
    metres, radians = poses.distance(*map(planner.kinematics.forward, (unbent, plan.path[own])))
    return True, seconds, metres.max(), radians.max(), own.sum() / len(taught.path)


def figures():
    for name, robot, body, home in (
        ("built-in arm", BUILTIN, builtin_body(BUILTIN.kinematics()), HOME_POSE),
        ("Franka", FRANKA, franka_body(FRANKA.kinematics(), True), FRANKA_READY),
    ):
        planner = Planner(robot, body)
        rows = np.array([measure(planner, *each) for each in blocked_skills(planner, home, 1)])
        _, seconds, metres, radians, longer = rows[rows[:, 0] > 0].T
        yield Figure(f"{name}: scenes passed", 100 * rows[:, 0].mean(), "%", detail=f"of {SCENES}")
        detail = f"median; worst {100 * metres.max():.0f} cm, and {np.degrees(radians.max()):.1f}°"
        yield Figure(f"{name}: tool off its path", 100 * np.median(metres), " cm", detail=detail)
        detail = f"median; worst {longer.max():.2f}"
        yield Figure(f"{name}: duration over the taught", np.median(longer), "×", detail=detail)
        detail = f"the worst; median to bend {1000 * np.median(seconds):.0f} ms"
        yield Figure(f"{name}: time to bend or refuse", rows[:, 1].max(), " s", None, 1, detail)
