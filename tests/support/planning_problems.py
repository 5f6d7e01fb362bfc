"""Arms with real meshes, and planning problems for them."""

import gzip
import json
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from tests.data import outside


class Arm(NamedTuple):
    """The arguments of PlanningScene, and of MeshOracle."""

    urdf: Path
    joints: list[str]
    srdf: Path | None = None


def panda():
    joints = [f"panda_joint{i}" for i in range(1, 8)]
    return Arm(outside("arms/panda/panda.urdf"), joints, outside("arms/panda/panda.srdf"))


def so101():
    joints = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
    return Arm(outside("arms/so101/so101_new_calib.urdf"), joints)


def example_arm(folder, urdf, joints, srdf=None):
    """From the package example-robot-data, which only the extra `bench` has."""
    robots = "cmeel.prefix/share/example-robot-data/robots"
    root = Path(distribution("example-robot-data").locate_file(robots), f"{folder}_description")
    return Arm(root / urdf, joints, srdf and root / "srdf" / srdf)


def panda_problems():
    """MotionBenchMaker's."""
    return json.loads(gzip.decompress(outside("arms/problems.json.gz").read_bytes()))


def set_obstacles(scene, obstacles):
    scene.clear()
    for index, obstacle in enumerate(obstacles):
        scene.add_obstacle(f"obstacle {index}", **obstacle)


def random_positions(oracle, random, count):
    """Within the limits, and at most half a turn from zero."""
    lower, upper = oracle.lower.clip(-np.pi), oracle.upper.clip(None, np.pi)
    return random.uniform(lower, upper, (count, len(lower)))


def random_obstacles(oracle, random, count=12):
    """Boxes, plates, cylinders and balls where the hand can get to, sized to the arm's reach."""
    places = np.array([oracle.joint_places(q) for q in random_positions(oracle, random, 8 * count)])
    base, hands = places[0, 0], places[:, -1]
    distances = np.linalg.norm(hands - base, axis=1)
    reach = distances.max()
    obstacles = []
    for hand in hands[distances > 0.6 * reach][:count]:
        sizes = reach * random.uniform(0.04, 0.25, 3)
        rotation = Rotation.random(rng=random).as_quat(scalar_first=True).tolist()
        shapes = [
            {"size": sizes.tolist(), "rotation": rotation},
            {"size": (sizes * [2, 2, 0.1]).tolist(), "rotation": rotation},
            {"radius": sizes[0] / 3, "length": 2 * sizes[1], "rotation": rotation},
            {"radius": sizes[0] / 2},
        ]
        centre = base + (hand - base) * random.uniform(1, 1.25)
        obstacles.append({"centre": centre.tolist(), **shapes[random.integers(len(shapes))]})
    return obstacles


def random_problems(oracle, count, seed=0):
    """Problems whose straight way is blocked, and that are known to have a solution.

    A random walk that keeps 4 mm clear of everything joins the start to the goal, which is often
    close beside an obstacle.
    """
    random, problems = np.random.default_rng(seed), []
    while len(problems) < count:
        set_obstacles(oracle, obstacles := random_obstacles(oracle, random))
        walk = list(_random_walk(oracle, random))
        if len(walk) > 2 and oracle.path_collides([walk[0], walk[-1]], step=0.05):
            start, goal = walk[0].tolist(), walk[-1].tolist()
            problems.append({"start": start, "goal": goal, "obstacles": obstacles})
    return problems


def _random_walk(oracle, random, legs=8, step=0.03, clearance=0.004):
    """Each leg heads for a random position, and stops short of the first thing in its way."""
    starts = (
        q for q in random_positions(oracle, random, 50) if not oracle.collides(q, clearance)[0]
    )
    if (here := next(starts, None)) is None:
        return
    yield here
    for target in random_positions(oracle, random, legs):
        for q in np.linspace(here, target, int(np.abs(target - here).max() / step) + 2):
            if oracle.collides(q, clearance)[0]:
                break
            here = q
        yield here
