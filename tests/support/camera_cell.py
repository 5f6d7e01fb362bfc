"""A MuJoCo FR3 with a block, a bowl and a webcam, whose frames are all that the daemon sees."""

import time
from xml.etree import ElementTree

import cv2
import numpy as np

from tests.daemon import Daemon, wait_for
from tests.robots.models import write_fr3
from tests.support.cube_and_bin import START, kinematics, marks
from tests.support.tags import EDGE, SIZE, error_on_table, looking_at, pattern
from tutee import TuteeError
from tutee.demo.teacher import perform, pointing_down, teleoperate
from tutee.vision.camera import Camera
from tutee.world import poses

FIELD = 45  # degrees, from the top of the picture to its bottom
BOWL, RIM = 0.07, 0.045  # metres: its radius and height
AWAY = {"block": [-0.6, -1.5, 0], "bowl": [-0.6, 1.5, 0]}  # out of view
HOLDING_THE_TAG = pointing_down([0.42, 0, 0.1])
ASSETS = """
<asset>
  <texture name="wood" type="2d" file="FOLDER/wood.png"/>
  <texture name="tag" type="2d" file="FOLDER/tag.png"/>
  <material name="wood" texture="wood" specular="0.1"/>
  <material name="tag" texture="tag" specular="0"/>
</asset>
"""
SCENE = """
<worldbody>
  <light pos="0.9 -0.6 1.5" dir="-0.3 0.4 -1" diffuse="0.4 0.4 0.38" castshadow="false"/>
  <geom type="plane" pos="0.4 0 0" size="1.5 2 0.1" material="wood"/>
  <body name="block" pos="-0.6 -1.5 0.02">
    <freejoint/><geom type="box" size="0.02 0.02 0.02" mass="0.05" rgba="0.8 0.15 0.1 1"/>
  </body>
  <body name="bowl" pos="-0.6 1.5 0"><freejoint/>BOWL</body>
</worldbody>
"""


def _bowl(sides=16):
    blue, turns = 'rgba="0.15 0.3 0.75 1" mass="0.03"', np.arange(sides) * 2 * np.pi / sides
    walls = (
        f'<geom type="box" size="0.0025 {BOWL * np.tan(np.pi / sides)} {RIM / 2}" {blue} pos="'
        f'{(BOWL - 0.0025) * np.cos(a)} {(BOWL - 0.0025) * np.sin(a)} {RIM / 2}" euler="0 0 {a}"/>'
        for a in turns
    )
    return f'<geom type="cylinder" size="{BOWL} 0.0025" pos="0 0 0.0025" {blue}/>' + "".join(walls)


def _wood():
    noise = np.random.default_rng(0).normal
    grain, knots = (
        cv2.resize(noise(size=shape), (2048, 2048), interpolation=cv2.INTER_CUBIC)
        for shape in ((60, 500), (300, 300))
    )
    return ((1 + 0.07 * grain + 0.04 * knots)[..., None] * [125, 160, 190]).clip(0, 255)


def write_model(folder, camera, holds_tag):
    """`camera` is a pose with OpenCV's axes. The tag is on a card that sticks out of the hand."""
    cv2.imwrite(folder / "wood.png", _wood().astype(np.uint8))
    cv2.imwrite(folder / "tag.png", np.dstack([pattern(0, 40)] * 3))
    root = ElementTree.parse(path := write_fr3(folder)).getroot()
    for geom in root.iter("geom"):  # the collision shapes are drawn in place of the looks
        geom.attrib |= {"group": "0", "rgba": "0.85 0.85 0.85 1"}
    root.append(ElementTree.fromstring(ASSETS.replace("FOLDER", str(folder))))
    world = root.find("worldbody")
    world.extend(ElementTree.fromstring(SCENE.replace("BOWL", _bowl())))
    turn = " ".join(map(str, poses.multiply(camera[3:], [0, 1, 0, 0])))
    place = " ".join(map(str, camera[:3]))
    ElementTree.SubElement(world, "camera", name="webcam", pos=place, quat=turn, fovy=str(FIELD))
    if holds_tag:
        card = {"size": f"{EDGE * 5 / 8} {EDGE * 5 / 8} 0.0005", "pos": "0.07 0 0.11"}
        card |= {"quat": "0 1 0 0", "contype": "0", "conaffinity": "0", "mass": "0"}
        hand = root.find(".//body[@name='hand']")
        ElementTree.SubElement(hand, "geom", card, type="box", material="tag")
    ElementTree.ElementTree(root).write(path)
    return path


def random_camera(random):
    """Beyond the table, as on a tripod that faces the arm."""
    angle = random.uniform(-0.6, 0.6)
    place = [0.5 + 0.5 * np.cos(angle), 0.5 * np.sin(angle), random.uniform(0.55, 0.7)]
    return looking_at(place, [0.5, 0, 0.04])


def random_layout(random):
    def pose(x, y):
        turn = poses.from_rotation_vectors([0, 0, random.uniform(-0.7, 0.7)])
        return [random.uniform(*x), random.uniform(*y), 0.0, *turn.tolist()]

    return {"block": pose((0.4, 0.6), (-0.22, -0.04)), "bowl": pose((0.42, 0.58), (0.1, 0.22))}


class CameraCell(Daemon):
    """It starts enabled. `camera` is the camera's true pose."""

    def __init__(self, folder, camera, config="", holds_tag=True):
        self.folder, self.camera = folder, camera
        model = write_model(folder, camera, holds_tag)
        self.arm = kinematics(model)
        robot = f'[robot]\ndriver = "mujoco"\nmodel = "{model}"\nstart = {START}\n'
        super().__init__(f'{robot}[camera]\nsource = "mujoco:webcam"\n{config}', sim=False)

    def start(self):
        super().start()("robot.enable")
        wait_for(lambda: self("camera.status")["frames"], 60)
        return self

    @property
    def truth(self):
        return self("sim.place", objects={})

    @property
    def seen(self):
        return {each["name"]: each for each in self("camera.status")["seen"]}

    def hold_up_the_tag(self):
        self.run("robot.move", pose=HOLDING_THE_TAG.tolist())
        self.await_frames(2)

    @property
    def true_camera(self):
        focal, centre = SIZE[1] / 2 / np.tan(np.radians(FIELD / 2)), np.subtract(SIZE, 1) / 2
        return Camera([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]], self.camera)

    def error_on_table(self):
        fitted = self("camera.status")["calibration"]
        camera = Camera(fitted["matrix"], fitted["pose"], fitted["distortion"])
        return error_on_table(camera, self.true_camera)

    def calibrate(self):
        started = self("camera.calibrate")
        self.answer("yes")
        return self.settled(started)

    def take_the_tag_off(self):
        write_model(self.folder, self.camera, holds_tag=False)
        self.restart()

    def await_frames(self, count=3):
        wanted = self("camera.status")["frames"] + count
        wait_for(lambda: self("camera.status")["frames"] >= wanted, 60)

    def lay(self, layout):
        self("sim.reset", objects=AWAY | layout)
        self.await_frames()

    def show_things(self, random):
        self.lay({})
        self("speech.say", text="the table is empty")
        for name in ("block", "bowl") * 3:
            self.lay({name: random_layout(random)[name]})
            reply = self("speech.say", text=f"this is a {name}")
            assert "I took the" in reply["reply"], reply

    def teach(self, skill, layout, random):
        """By teleoperation, in real time."""
        self.lay(layout)
        way = marks({"cube": layout["block"], "bin": [*layout["bowl"][:3], 1, 0, 0, 0]})
        shown = perform(self.tool, way, random)
        self("record.start")
        assert not (blocked := teleoperate(self, shown)), blocked
        assert self.is_block_in_bowl(), "the teacher missed"
        return self("record.finish", skill=skill)

    def attempt(self, skill, layout):
        """Whether the block ends in the bowl, and why the run is not `done`, if it is not.
        It may ask nothing."""
        self.lay(layout)
        try:
            run = self.settled(self("skill.play", skill=skill))
            trouble = self("question.list")[-1]["text"] if run["question"] else run["reason"]
            trouble = "" if run["outcome"] == "done" else trouble
        except TuteeError as error:
            trouble = str(error)
        self("robot.stop")
        return self.is_block_in_bowl(), trouble

    def settled(self, started):
        """The run, once it has ended or asks."""

        def has_settled():
            time.sleep(0.2)
            run = self("run.get", run=started["run"], ticks=False)
            return (run["question"] or run["outcome"] not in ("waiting", "running")) and run

        return wait_for(has_settled, 170)

    def is_block_in_bowl(self):
        truth = self.truth
        *across, height = np.subtract(truth["block"], truth["bowl"])[:3]
        return bool(np.hypot(*across) < BOWL and height < RIM / 2)
