"""A MuJoCo FR3 at a table with a cube and a bin, and a scripted teacher who puts one in the other.

The scene is an ordinary MJCF file: all that the daemon knows of it comes from the driver.
"""

from xml.etree import ElementTree

import numpy as np

from tests.daemon import Daemon
from tests.robots.models import write_fr3
from tests.support.sloppy_teacher import guide, joints_of
from tutee.demo.teacher import perform, pick_and_place, teleoperate
from tutee.robots.mjcf import Mjcf
from tutee.world import Kinematics, poses

START = [0, -0.2, 0, -2.2, 0, 2.0, 0.785]
JOINTS = [f"fr3_joint{number}" for number in range(1, 8)]
CUBE, BIN = 0.04, (0.16, 0.16, 0.06)  # metres
FLOOR = 0.005  # metres: the thickness of the bin's bottom
SCENE = """
<worldbody>
  <body name="table" pos="0.55 0 -0.02"><geom type="box" size="0.4 0.6 0.02"/></body>
  <body name="cube" pos="0.5 -0.15 0.02">
    <freejoint/><geom type="box" size="0.02 0.02 0.02" mass="0.05" rgba="0.9 0.1 0.1 1"/>
  </body>
  <body name="can" pos="0.68 0 0.03">
    <freejoint/><geom type="cylinder" size="0.02 0.03" mass="0.05" rgba="0.1 0.7 0.2 1"/>
  </body>
  <body name="bin" pos="0.5 0.2 0">
    <geom type="box" size="0.08 0.08 0.0025" pos="0 0 0.0025" rgba="0.1 0.2 0.9 1"/>
    <geom type="box" size="0.0025 0.08 0.03" pos="0.0775 0 0.03" rgba="0.1 0.2 0.9 1"/>
    <geom type="box" size="0.0025 0.08 0.03" pos="-0.0775 0 0.03" rgba="0.1 0.2 0.9 1"/>
    <geom type="box" size="0.08 0.0025 0.03" pos="0 0.0775 0.03" rgba="0.1 0.2 0.9 1"/>
    <geom type="box" size="0.08 0.0025 0.03" pos="0 -0.0775 0.03" rgba="0.1 0.2 0.9 1"/>
  </body>
</worldbody>
"""


def write_model(folder, more=""):
    """`more` is the MJCF of further bodies."""
    tree = ElementTree.parse(path := write_fr3(folder))
    tree.find("worldbody").extend(ElementTree.fromstring(SCENE.replace("</w", more + "</w")))
    tree.write(path)
    return path


def kinematics(model):
    return Kinematics(Mjcf(model, None).urdf())


def random_layout(random):
    """Poses for `sim.reset`. The can is there to distract."""

    def pose(x, y, yaw):
        turn = poses.from_rotation_vectors([0, 0, random.uniform(-yaw, yaw)])
        return [random.uniform(*x), random.uniform(*y), 0.0, *turn.tolist()]

    return {
        "cube": pose((0.38, 0.58), (-0.28, -0.08), 0.6),
        "bin": pose((0.38, 0.56), (0.12, 0.3), 0.4),
        "can": pose((0.68, 0.76), (-0.25, 0.25), 0),
    }


def marks(layout):
    """Picks the cube up, sets it down on the bin's bottom, and leaves."""
    cube, bin_ = np.array(layout["cube"]), np.array(layout["bin"])
    return pick_and_place(cube, bin_, CUBE / 2, FLOOR + CUBE / 2 + 0.004)


def demonstration(arm, layout, random):
    """The parameters of `demo.add`, made without physics. `arm` is from `kinematics`."""
    shown = perform(arm.forward(START), marks(layout), random)
    return {
        "names": JOINTS,
        "time": shown.time,
        "positions": joints_of(shown, arm, START),
        "gripper": shown.gripper,
        "objects": layout,
    }


def is_in_bin(objects):
    """`objects` are poses by name."""
    *across, height = poses.transform(poses.invert(objects["bin"]), objects["cube"][:3])
    return bool(np.abs(across).max() < BIN[0] / 2 and height < BIN[2] - CUBE / 2)


class CubeAndBin(Daemon):
    """The daemon on that scene. It starts enabled."""

    def __init__(self, folder, more="", config=""):
        model = write_model(folder, more)
        self.arm = kinematics(model)
        robot = f'[robot]\ndriver = "mujoco"\nmodel = "{model}"\nstart = {START}\n'
        super().__init__(robot + config, sim=False)

    def start(self):
        super().start()("robot.enable")
        return self

    @property
    def objects(self):
        return {name: seen["pose"] for name, seen in self("world.get")["objects"].items()}

    def teach(self, skill, layout, random, how="added"):
        """One demonstration: "added" takes no time, and "streamed" or "guided" about 8 s."""
        if how == "added":
            return self("demo.add", skill=skill, **demonstration(self.arm, layout, random))
        self("sim.reset", objects=layout)
        shown = perform(self.tool, marks(layout), random)
        self("record.start")
        if how == "streamed":
            assert not (blocked := teleoperate(self, shown)), blocked
        else:
            guide(self, shown, joints_of(shown, self.arm, START))
        assert is_in_bin(self.objects), "the teacher missed"
        return self("record.finish", skill=skill)
