"""The skills and moves that `pace` times. Those that are set aside were never used for tuning."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tests.support.demos import real_set
from tests.support.lockstep import BUILTIN
from tests.support.random_stops import ARMS
from tutee.config.settings import LimitSettings
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, fit
from tutee.planning import MotionStep
from tutee.robots import Robot, franka
from tutee.robots.description import HARDWARE_TOOL_SPEED, Limits, chain_urdf

FRANKA = structs.replace(
    BUILTIN,
    joints=[axis.name for axis in franka.AXES],
    limits=Limits(
        [axis.lower for axis in franka.AXES],
        [axis.upper for axis in franka.AXES],
        franka.VELOCITY,
        franka.ACCELERATION,
        [franka.JERK] * 7,
    ),
    urdf=chain_urdf(franka.AXES, franka.FLANGE - franka.HAND_TIP, (math.pi, 0, franka.HAND_TURN)),
)
FRANKA_READY = np.array([0, -0.4, 0, -2.2, 0, 1.9, 0.8])
SIX_JOINTS = [
    BUILTIN.tightened(LimitSettings(**{k: v for k, v in options.items() if k != "rate_hz"}))
    for options in ARMS.values()
]
SPEEDS = (1, 2, 4, 10)
MODELS = ("dmp", "gmr", "ds")

TUNED_ON = (
    "condor_iiwa",
    *(f"robottasks9/{task}" for task in ("bottle2shelf", "openbox", "pouring", "scoop")),
    "helloworld/h",
)
SET_ASIDE = (
    "panda_symbol17",
    *(
        f"robottasks9/{task}"
        for task in ("matfolding", "obstaclerotate", "pan2stove", "platestandingtolying")
    ),
    "robottasks9/wineglass",
    *(f"helloworld/{letter}" for letter in "dw"),
)


class Case(NamedTuple):
    name: str
    robot: Robot
    start: np.ndarray
    step: MotionStep


def skills(folders):
    """Each recording in joint and in tool space. Models, speeds and arms take turns."""
    turn = 0
    for folder in folders:
        for number, demo in enumerate(real_set(folder)[:4]):
            for robot in SIX_JOINTS if folder == "condor_iiwa" else [FRANKA]:
                try:
                    shown = _on_arm(demo, robot)
                except InputError:
                    continue
                for each in shown:
                    turn += 1
                    model, speed = MODELS[turn % 3], SPEEDS[turn // 2 % 4]
                    tool_speed = HARDWARE_TOOL_SPEED if turn % 5 == 0 else None
                    yield Case(
                        f"{folder} {number} {model} at {speed}",
                        structs.replace(robot, tool_speed=tool_speed),
                        shown[0].positions[0],
                        MotionStep(
                            fit([each], model).program(start=each.positions[0]), each.is_pose, speed
                        ),
                    )


def _on_arm(demo, robot):
    """A recording as this arm's joints, and as its tool's poses."""
    kinematics, positions = robot.kinematics(), demo.positions
    if demo.names[0] == "j0":
        joints, tool = positions, kinematics.forward(positions)
    else:
        tool = np.tile(kinematics.forward(FRANKA_READY), (len(demo), 1))
        if demo.is_pose:
            tool = positions * [0.01, 0.01, 0.01, 1, 1, 1, 1]
        elif len(demo.names) == 2:  # a letter, in centimetres and with no clock
            tool[:, :2] += 0.01 * (positions - positions[0])
            demo = demo.replace(time=3 * demo.time)
        else:
            tool[:, :3] += positions - positions[0]
        tracked = (kinematics.follow(tool, q) for q in kinematics.solutions(tool[0], FRANKA_READY))
        joints, errors = min(tracked, key=lambda each: np.abs(np.diff(each[0], axis=0)).max())
        if errors.max() > 1e-3:
            raise InputError("The arm cannot follow this recording.")
    return [
        demo.replace(positions=joints, names=robot.joints),
        demo.replace(positions=tool, names=POSE_NAMES),
    ]


def moves(seed, count=40):
    """Robots, starts, goals and speeds, for moves from a hundredth of a radian to the range."""
    rng = np.random.default_rng(seed)
    for robot in (FRANKA, *SIX_JOINTS):
        lower, upper = np.clip([robot.limits.lower, robot.limits.upper], -math.pi, math.pi)
        for _ in range(count):
            start, far = rng.uniform(lower, upper, (2, len(lower)))
            goal = start + (far - start) * 10 ** rng.uniform(-2.5, 0)
            yield robot, start, goal, rng.choice([1, 1, 2, 4])
