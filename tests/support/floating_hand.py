"""A two-fingered hand with no arm, in MuJoCo: quick enough for thousands of episodes.

It slides along x, y and z, and turns and tilts at its wrist. Its fingers open along its own y.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import mujoco
import numpy as np

from tests.daemon import smooth
from tutee.motion import POSE_NAMES, Trajectory
from tutee.world import poses

RATE, SUBSTEPS = 25, 10  # commands a second; physics steps for each
LENGTH = 0.12  # from the wrist to the tool's point, between the fingertips
STROKE = 0.04  # of each finger
SETTLING = 1.0  # seconds after the motion
DOWN = np.array([0.0, 1, 0, 0])
HOME = (0.35, 0.0, 0.25)

FINGER = """
<body gravcomp="1"><joint name="{0}" type="slide" axis="0 {1} 0" range="0 0.04" armature="0.3"/>
  <geom size="0.009 0.006 0.04" pos="0 {2} -0.09" friction="1.5 0.02" condim="4" mass="0.05"/>
</body>"""
MODEL = f"""
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{1 / RATE / SUBSTEPS}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default><geom type="box" solref="0.01 1" friction="0.6"/></default>
  <worldbody>
    <body name="hand" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <joint name="yaw" axis="0 0 1" armature="0.02"/>
      <joint name="tilt" axis="0 -1 0" armature="0.02"/>
      <geom size="0.02 0.08 0.02" pos="0 0 -0.03" mass="0.7"/>
      {FINGER.format("left", 1, 0.006)}{FINGER.format("right", -1, -0.006)}
    </body>
    <geom type="plane" size="2 2 1"/>
    {{}}
  </worldbody>
  <equality><joint joint1="left" joint2="right"/></equality>
  <actuator>
    {"".join(f'<position joint="{j}" kp="8000" kv="160" forcerange="-40 40"/>' for j in "xyz")}
    {"".join(f'<position joint="{j}" kp="150" kv="3.5"/>' for j in ("yaw", "tilt"))}
    {"".join(f'<position joint="{j}" kp="900" kv="30"/>' for j in ("left", "right"))}
  </actuator>
</mujoco>"""


class Waypoint(NamedTuple):
    place: tuple  # of the tool's point
    yaw: float = 0.0
    opening: float = 1.0
    role: str = ""  # "take" or "put": which part of the job it belongs to
    tilt: float = 0.0  # the fingers point this far towards +x


class Episode(NamedTuple):
    time: np.ndarray
    tool: np.ndarray  # poses, as measured
    gripper: np.ndarray  # as commanded
    tracks: dict  # every object's true pose, at each time
    holds: bool  # whether the fingers ended closed on something

    @property
    def ends(self):
        return {name: track[-1] for name, track in self.tracks.items()}

    def recorded(self, random, shapes=None, tracked=True, noise=0.002):
        """As a camera would have it, whose angles are off by ten times as many radians."""
        objects = {}
        for name, track in self.tracks.items():
            errors = random.normal(0, noise, (2, len(track), 3))
            seen = poses.compose(
                track, np.c_[errors[0], poses.from_rotation_vectors(10 * errors[1])]
            )
            objects[name] = seen if tracked else seen[0]
        return Trajectory(
            self.time, self.tool, POSE_NAMES, gripper=self.gripper, objects=objects, shapes=shapes
        )


def at(x, y, z=0.0, yaw=0.0):
    return np.r_[x, y, z, poses.from_rotation_vectors([0, 0, yaw])]


def yaw_of(pose):
    x, y, _ = np.moveaxis(poses.rotate(pose[..., 3:], [1.0, 0, 0]), -1, 0)
    return np.arctan2(y, x)


def orientation(yaw, tilt):
    turns = np.multiply.outer(yaw, [0, 0, 1]), np.multiply.outer(tilt, [0, -1, 0])
    return poses.multiply(poses.multiply(*map(poses.from_rotation_vectors, turns)), DOWN)


def path_through(waypoints, speed=0.3):
    """From home, resting at each waypoint."""
    rows = np.array([[*w.place, w.yaw, w.tilt, w.opening] for w in (Waypoint(HOME), *waypoints)])
    parts = []
    for here, step in zip(rows, np.diff(rows, axis=0), strict=False):
        seconds = max(np.linalg.norm(step[:3]) / speed, *np.abs(step[3:]) * 0.4, 0.2)
        parts.append(here + smooth(np.linspace(0, 1, round(seconds * RATE) + 2))[1:, None] * step)
    path = np.vstack([rows[:1], *parts])
    tool = np.c_[path[:, :3], orientation(path[:, 3], path[:, 4])]
    return Trajectory(np.arange(len(path)) / RATE, tool, POSE_NAMES, gripper=path[:, 5])


@dataclass
class Physics:
    """`bodies` is MJCF. An object is a free body, or is held by a mocap body "NAME base"."""

    bodies: str
    reach: float = np.inf  # of the wrist, from the z axis
    _model: mujoco.MjModel = field(init=False)

    def __post_init__(self):
        self._model = mujoco.MjModel.from_xml_string(MODEL.format(self.bodies))
        self._data = mujoco.MjData(self._model)

    def play(self, scene, motion):
        model, data = self._model, self._data
        mujoco.mj_resetData(model, data)
        for name, pose in scene.items():
            self._place(name, pose)
        commands = self._commands(motion)
        data.qpos[:7] = commands[0]
        bodies = [model.body(name).id for name in scene]
        joints, seen = np.empty((len(commands), 7)), np.empty((len(commands), len(bodies), 7))
        for row, command in enumerate(commands):
            data.ctrl = command
            mujoco.mj_step(model, data, SUBSTEPS)
            joints[row] = data.qpos[:7]
            seen[row, :, :3], seen[row, :, 3:] = data.xpos[bodies], data.xquat[bodies]
        turned = orientation(joints[:, 3], joints[:, 4])
        tool = np.c_[joints[:, :3] + poses.rotate(turned, [0, 0, LENGTH]), turned]
        gripper, tracks = (
            commands[:, 5] / STROKE,
            dict(zip(scene, seen.swapaxes(0, 1), strict=True)),
        )
        holds = bool(gripper[-1] < 0.5 and joints[-1, 5] > 0.003)
        return Episode(np.arange(len(tool)) / RATE, tool, gripper, tracks, holds)

    def _place(self, name, pose):
        model, data = self._model, self._data
        root = model.body(model.body(name).rootid[0])
        if (mocap := root.mocapid[0]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pose[:3], pose[3:]
        else:
            data.joint(root.jntadr[0]).qpos = pose

    def _commands(self, motion):
        times = np.arange(0, motion.time[-1] + SETTLING, 1 / RATE)
        rows = np.minimum(np.searchsorted(motion.time, times - 1e-9), len(motion) - 1)
        tool = motion.positions[rows]
        wrist = poses.transform(tool, [0, 0, -LENGTH])
        wrist[:, :2] /= np.maximum(np.hypot(*wrist[:, :2].T) / self.reach, 1)[:, None]
        across, along = (poses.rotate(tool[:, 3:], axis) for axis in ([0, -1, 0], [0, 0, 1]))
        yaw = np.unwrap(np.arctan2(-across[:, 0], across[:, 1]))
        tilt = np.arctan2(along[:, 0] * np.cos(yaw) + along[:, 1] * np.sin(yaw), -along[:, 2])
        fingers = STROKE * motion.gripper[rows].clip(0, 1)
        return np.column_stack([wrist, yaw, tilt, fingers, fingers])


def block(name, size, kind="box"):
    """A free body, whose origin is the middle of its base."""
    half = np.divide(size, 2)
    sizes = half if kind == "box" else half[1:]
    geom = f'<geom type="{kind}" size="{_text(sizes)}" pos="0 0 {half[2]}" mass="0.06"/>'
    return f'<body name="{name}"><freejoint/>{geom}</body>'


def slab(centre, size, extra=""):
    return f'<geom pos="{_text(centre)}" size="{_text(np.divide(size, 2))}" {extra}/>'


def fixture(name, *geoms, joint=""):
    inner = f'<body name="{name}" gravcomp="1">{joint}{"".join(geoms)}</body>'
    return f'<body name="{name} base" mocap="true">{inner}</body>'


def container(name, size, wall=0.005):
    x, y, z = size
    sides = [slab((s * (x - wall) / 2, 0, z / 2), (wall, y, z)) for s in (-1, 1)]
    sides += [slab((0, s * (y - wall) / 2, z / 2), (x, wall, z)) for s in (-1, 1)]
    return fixture(name, *sides)


def _text(numbers):
    return " ".join(map(str, numbers))
