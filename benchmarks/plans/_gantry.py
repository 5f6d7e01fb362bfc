"""A gantry with a gripper and loose cubes, in MuJoCo, behind the real daemon.

A driver shares the cubes' places through a file, and a thread publishes them as a camera would.
"""

import os
import threading
import time
from pathlib import Path

import numpy as np

from tests.daemon import Daemon, smooth
from tests.support.tabletop import Tabletop
from tutee import Client
from tutee.robots.mujoco import MujocoArm

CUBES, EDGE = 7, 0.03
JOINTS = ["x", "y", "z", "yaw", "pitch", "roll"]
AXES = ["1 0 0", "0 1 0", "0 0 1", "0 0 1", "0 1 0", "1 0 0"]
NOISE = 0.0005  # metres, of the camera
HIGH = 0.16  # the tool's height between skills


def _link(name, axis, inner):
    kind, span = ("slide", "-1 1") if name in "xyz" else ("hinge", "-1.5 1.5")
    return f"""<body><joint name="j_{name}" type="{kind}" axis="{axis}" range="{span}"/>
        <inertial pos="0 0 0" mass="0.5" diaginertia="0.01 0.01 0.01"/>{inner}</body>"""


def _model():
    arm = '<site name="tcp"/><geom type="box" size="0.04 0.01 0.005" pos="0 0 0.05"/>' + "".join(
        f"""<body pos="{side * 0.003} 0 0.015">
        <geom type="box" size="0.003 0.008 0.025" friction="2"/>
        <joint name="finger{n}" type="slide" axis="{side} 0 0" range="0 0.03"
            damping="20" armature="0.2"/>
        </body>"""
        for n, side in enumerate((1, -1))
    )
    for name, axis in zip(JOINTS[::-1], AXES[::-1], strict=True):
        arm = _link(name, axis, arm)
    cube = f'<freejoint/><geom type="box" size="{EDGE / 2} {EDGE / 2} {EDGE / 2}" mass="0.05"/>'
    cubes = "".join(f'<body pos="{2 + n / 10} 0 {EDGE / 2}">{cube}</body>' for n in range(CUBES))
    motors = "".join(f'<motor joint="j_{name}" ctrlrange="-300 300"/>' for name in JOINTS)
    motors += "".join(
        f'<position joint="finger{n}" kp="1000" ctrlrange="0 0.03" forcerange="-20 20"/>'
        for n in (0, 1)
    )
    return f"""<mujoco><compiler angle="radian"/><option cone="elliptic" impratio="10"/>
        <worldbody><geom type="plane" size="3 3 0.1"/>{arm}{cubes}</worldbody>
        <actuator>{motors}</actuator></mujoco>"""


def _shared(folder, mode="r+"):
    """The cubes' places; and the places to move them to, until the driver has done that."""
    return np.memmap(Path(folder) / "cubes", np.float64, mode, shape=(2, CUBES, 3))


class ObservedArm(MujocoArm):
    def __init__(self, settings):
        super().__init__(settings)
        self._seen, self._wanted = _shared(Path(settings.model).parent)

    def read(self, reading):
        cubes = self.data.qpos[-7 * CUBES :].reshape(CUBES, 7)
        if self._wanted[-1, 2]:
            cubes[:] = np.c_[self._wanted, np.tile([1, 0, 0, 0], (CUBES, 1))]
            self.data.qvel[-6 * CUBES :] = self._wanted[:] = 0
        self._seen[:] = cubes[:, :3]
        return super().read(reading)


class Gantry(Daemon):
    move, see_through, say = Tabletop.move, Tabletop.see_through, Tabletop.say

    def __init__(self):
        super().__init__(sim=False)
        (self.home / "gantry.xml").write_text(_model())
        (package := self.home / "observed-1.dist-info").mkdir()
        (package / "METADATA").write_text("Name: observed\nVersion: 1")
        (package / "entry_points.txt").write_text(
            f"[tutee.drivers]\nobserved = {__name__}:ObservedArm"
        )
        paths = [self.home, Path(__file__).parents[2], os.environ.get("PYTHONPATH", "")]
        self.environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
        self.configure(
            f'[robot]\ndriver = "observed"\nmodel = "{self.home}/gantry.xml"\n'
            f"start = [0.5, 0, {HIGH}, 0, 0, 0]\npublish = false\n[workspace]\nfloor = -0.05"
        )
        self.places, self._wanted = _shared(self.home, "w+")
        self._names, self._marks, self._lock = [], [], threading.Lock()
        self._camera, self._is_closed = threading.Thread(target=self._publish), False

    def __enter__(self):
        super().__enter__()
        self._camera.start()
        self("robot.enable")
        self("robot.gripper", opening=1)
        for skill, offset, opening in (
            ("pick", (0, 0, 0), 0),
            ("place", (0, 0, EDGE + 0.004), 1),
            ("lay left", (0, 0.07, 0.004), 1),
            ("lay behind", (0.09, 0, 0.004), 1),
        ):
            self("demo.add", skill=skill, **_dip(offset, opening))
        return self

    def __exit__(self, *details):
        self._is_closed = True
        if self._camera.is_alive():
            self._camera.join()
        super().__exit__(*details)

    def lay(self, marks, cubes):
        """Both are (x, y) by name. A mark is painted on the floor."""
        with self._lock:
            for name in self("world.get")["objects"]:
                self("world.forget", name=name)
            spares = [(2 + n / 10, 0) for n in range(len(cubes), CUBES)]
            self._wanted[:] = [(x, y, EDGE / 2) for x, y in (*cubes.values(), *spares)]
            time.sleep(0.2)
            self._names = list(cubes)
            for name, (x, y) in marks.items():
                self("world.publish", name=name, pose=[x, y, 0], fixed=True)
        time.sleep(0.3)

    def _publish(self):
        rng = np.random.default_rng(0)
        with Client(self.home, timeout=20) as camera:
            while not self._is_closed:
                with self._lock:
                    for name, place in zip(self._names, self.places, strict=False):
                        pose = (place + rng.normal(0, NOISE, 3)).tolist()
                        camera.call("world.publish", {"name": name, "pose": pose})
                time.sleep(0.15)


def _dip(offset, opening):
    sample = np.array([0.5, 0, EDGE / 2])
    low = sample + offset
    time = np.arange(160) / 100
    depth = smooth(np.clip(np.minimum(time, time[-1] - time) / 0.5, 0, 1))
    path = low + np.outer(1 - depth, [0, 0, 0.1])
    return {
        "names": [f"j_{name}" for name in JOINTS],
        "time": time,
        "positions": np.c_[path, np.zeros((len(time), 3))],
        "gripper": np.where(time < 0.55, 1 - opening, opening),
        "objects": {"sample": sample, "near": (0.2, -0.4, 0), "far": (0.85, 0.4, 0)},
    }
