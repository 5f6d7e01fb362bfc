"""The arms that are measured, each with its problems."""

from functools import cache

from tests.support.mesh_oracle import MeshOracle
from tests.support.planning_problems import (
    example_arm,
    panda,
    panda_problems,
    random_problems,
    so101,
)
from tutee.planning import PlanningScene

PROBLEMS = 100
UR = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]


def numbered(prefix, count):
    return [f"{prefix}{index}" for index in range(1, count + 1)]


ARMS = {
    "Panda": panda,
    "SO-101": so101,
    "UR5": lambda: example_arm("ur", "urdf/ur5_robot.urdf", [f"{name}_joint" for name in UR]),
    "Kinova Jaco 2": lambda: example_arm(
        "kinova", "robots/kinova.urdf", numbered("j2s6s200_joint_", 6), "kinova.srdf"
    ),
    "Panda with fingers": lambda: example_arm(
        "panda", "urdf/panda.urdf", numbered("panda_joint", 7)
    ),
    # These two were set aside while the covering and the checker were written.
    "Unitree Z1": lambda: example_arm("z1", "urdf/z1.urdf", numbered("joint", 6), "z1.srdf"),
    "xArm 7": lambda: example_arm("xarm", "urdf/xarm7.urdf", numbered("joint", 7), "xarm7.srdf"),
}


@cache
def loaded(name):
    """tutee's scene, coal's, and the problems."""
    arm = ARMS[name]()
    oracle = MeshOracle(*arm)
    problems = panda_problems() if name == "Panda" else random_problems(oracle, PROBLEMS)
    return PlanningScene(*arm), oracle, problems
