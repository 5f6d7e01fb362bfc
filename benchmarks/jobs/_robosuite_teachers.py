"""Where a sloppy teacher aims the Panda's tool, for each robosuite task. It sees the true scene."""

import copy

import mujoco
import numpy as np

from tutee.demo.teacher import CAREFUL, Mark, pointing_down, yaw_of
from tutee.world import poses

QUARTER = np.pi / 2
NEAR = 0.005  # metres by which a mark that is close to something is missed
ON_TABLE = np.array([0.001, 0.001, 0.0002])  # the same along x y z, for a hand that feels the table
WRIST = np.radians([-105, 195])  # the yaws that the last joint allows, with room to spare


def pose_of(body):
    return np.concatenate([body.xpos, body.xquat])


def down(place, up=0.0, yaw=0.0):
    """At no yaw, the fingers close along y, as they do at the start."""
    return pointing_down(np.add(place, [0, 0, up]), yaw + QUARTER)


def leaning(marks, turn):
    """With the tool turned by that rotation vector."""
    lean = poses.from_rotation_vectors(turn)
    return [
        mark._replace(pose=np.append(mark.pose[:3], poses.multiply(lean, mark.pose[3:])))
        for mark in marks
    ]


def pick(place, yaw, up=0.12):
    return [
        Mark(down(place, 0.08, yaw), NEAR),
        Mark(down(place, 0, yaw), CAREFUL, gripper=0, speed=0.6),
        Mark(down(place, up, yaw), 0.01),
    ]


def put(place, yaw, up=0.1, error=NEAR):
    return [
        Mark(down(place, up, yaw), error),
        Mark(down(place, 0, yaw), CAREFUL, gripper=1, speed=0.5),
        Mark(down(place, up + 0.03, yaw), NEAR),
    ]


def lift(_model, data):
    cube = pose_of(data.body("cube_main"))
    return pick(cube[:3], yaw_of(cube, QUARTER), up=0.15)


def stack(_model, data):
    """Takes the cube by the faces that keep the fingers further from the other."""
    top, bottom = pose_of(data.body("cubeA_main")), pose_of(data.body("cubeB_main"))
    x, y = (bottom - top)[:2]
    yaw = yaw_of(top, QUARTER)
    if np.hypot(x, y) < 0.1:
        yaw = (yaw_of(top, QUARTER, near=np.arctan2(y, x)) + QUARTER) % np.pi - QUARTER
    place = np.add(bottom[:3], [0, 0, 0.025 + 0.02 + 0.004])
    return pick(top[:3], yaw) + put(place, yaw_of(bottom, QUARTER, near=yaw), up=0.07)


def pick_place_can(_model, data):
    """To its compartment, which is in reach if the hand leans outwards."""
    can = data.body("Can_main").xpos + np.array([0, 0, 0.02])
    goal = data.body("VisualCan_main").xpos - [0.03, 0.02, 0]
    marks = pick(can, 0, up=0.17) + put([*goal[:2], can[2] + 0.008], 0, up=0.16)
    return leaning(marks, [0, -0.3, 0])


def nut_assembly_square(_model, data):
    """By the handle, which ends up towards the robot. The nut is let go half-way down the peg."""
    nut, peg = data.body("SquareNut_main").xpos, data.body("peg1").xpos
    handle = nut + 1.15 * (data.site("SquareNut_handle_site").xpos - nut)  # clear of the ring
    x, y, _ = nut - handle
    yaw, end = (np.arctan2(y, x) - WRIST[0]) % (2 * np.pi) + WRIST[0], 0.0
    if yaw > WRIST[1]:  # the other way round
        yaw, end = yaw - np.pi, np.pi
    place = np.array([peg[0] - np.hypot(x, y), peg[1], peg[2] + 0.06])
    return [
        Mark(down((handle + data.site("gripper0_right_grip_site").xpos) / 2, 0.03, yaw / 2), NEAR),
        *pick(handle + np.array([0, 0, 0.003]), yaw, up=0.17),
        Mark(down((handle + place) / 2, 0.15, (yaw + end) / 2), 0.01),
        *put(place, end, up=0.08, error=CAREFUL),
    ]


def door(model, data):
    """Grips the lever from the front, turns it down, pulls, and lets go."""
    data = copy.copy(data)

    def at_lever(hinge, latch, away=0.0):
        data.joint("Door_hinge").qpos, data.joint("Door_latch_joint").qpos = hinge, latch
        mujoco.mj_kinematics(model, data)
        grip = [0.1, -0.1 - away, 0, 0.5, -0.5, -0.5, -0.5]
        return poses.compose(pose_of(data.body("Door_latch")), grip)

    return [
        Mark(down(at_lever(0, 0, away=0.17)[:3], 0, 1.2)),  # half-way through the turn
        Mark(at_lever(0, 0, away=0.09), NEAR),
        Mark(at_lever(0, 0), CAREFUL, gripper=0, speed=0.6),
        *(Mark(at_lever(0, latch), CAREFUL / 2) for latch in (0.35, 0.7, 1.05, 1.4)),
        Mark(at_lever(0.18, 1.4), CAREFUL / 2, speed=0.6),
        *(Mark(at_lever(0.18 + 0.06 * i, 1.4 - 0.45 * i), CAREFUL / 2) for i in (1, 2)),
        Mark(at_lever(0.36, 0.05), CAREFUL / 2, gripper=1),
        Mark(at_lever(0.36, 0.05, away=0.06), CAREFUL),
    ]


def wipe(model, data):
    """Three strokes over all of the table that can be dirty, wherever the dirt is. They are slow,
    and lean on the sponge's edge, since a flat one rises off MuJoCo's table as it slides."""
    top = np.add(data.body("table").xpos, [0, 0, model.geom("table_collision").size[2]])
    corners = [(-0.09, -0.25), (-0.09, 0.25), (0, 0.25), (0, -0.25), (0.09, -0.25), (0.09, 0.25)]
    on_table = [top + np.array([x, y, -0.0023]) for x, y in corners]
    marks = [
        Mark(down(on_table[0], 0.04, QUARTER), NEAR),
        Mark(down(on_table[0], 0, QUARTER), ON_TABLE, speed=0.15),
        *(Mark(down(place, 0, QUARTER), ON_TABLE, speed=0.25) for place in on_table[1:]),
        Mark(down(on_table[-1], 0.06, QUARTER), NEAR),
    ]
    return leaning(marks, [0.04, 0, 0])


# Each task's teacher, and the objects that it is about. Only the baselines are told those.
TASKS = {
    "Lift": (lift, ["cube_main"]),
    "Stack": (stack, ["cubeA_main", "cubeB_main"]),
    "PickPlaceCan": (pick_place_can, ["Can_main"]),
    "NutAssemblySquare": (nut_assembly_square, ["SquareNut_main", "peg1"]),
    "Door": (door, ["Door_latch"]),
    "Wipe": (wipe, []),
}
