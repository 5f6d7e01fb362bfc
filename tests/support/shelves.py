"""A MuJoCo FR3 carries a rod from one shelf to another, past a wall, through the daemon.

The daemon runs the MuJoCo driver with one addition: at each tick it notes MuJoCo's contacts.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np

from tests.daemon import Daemon, wait_for
from tests.robots.models import write_fr3
from tutee.errors import TuteeError
from tutee.robots import Mode
from tutee.robots.mjcf import Mjcf
from tutee.robots.mujoco import MujocoArm
from tutee.world import Kinematics, poses

READY = [0, -0.9, 0, -2.0, 0, 1.3, 0.785]
SPEED = 2.0  # half of the joints' limits
THICKNESS = 0.03  # metres, of the rod
HOVER = 0.07  # metres above the rod's place, from which the tool goes straight down
FEEL = 0.025  # metres above the second shelf from which the arm feels its way down
IN_PLACE = 0.015  # metres from either of its places, within which the rod may touch the board
ROOM = 0.03  # metres that a scene leaves round the arm where it hovers
DOWN = (0, 0, 0, 0, np.sqrt(0.5), np.sqrt(0.5), 0)  # the fingers close along x


class Scene(NamedTuple):
    boxes: dict  # by name: the pose of its centre, and its size
    rod: list  # its size; it lies along y
    places: list  # the poses of the rod's base, on the first shelf and on the second
    hovers: list  # joint positions above each


class Outcome(NamedTuple):
    failure: str  # why the rod did not get there, or ""
    contacts: list  # pairs of names that touched and should not have
    questions: int


class RefereedArm(MujocoArm):
    """Owns the contacts that should not have been. While it is disabled, a file beside its model
    makes it report them, and set up the scene in that file."""

    def __init__(self, settings):
        super().__init__(settings)
        self._folder, self._untaught = Path(settings.model).parent, set()
        self._places, self._rod = np.zeros((2, 3)), self.data.body("rod").xpos
        self._names = [self.model.body(body).name for body in self.model.geom_bodyid]

    def read(self, reading):
        fresh = super().read(reading)
        in_place = np.linalg.norm(self._places - self._rod, axis=1).min() < IN_PLACE
        for first, second in self.data.contact.geom.tolist():
            names = {self._names[first], self._names[second]}
            if not _is_taught(names, in_place):
                self._untaught.add(tuple(sorted(names)))
        return fresh

    def write(self, command):
        super().write(command)
        if command.mode == Mode.OFF and (request := self._folder / "request").exists():
            miss = np.linalg.norm(self._places[1] - self._rod)
            (self._folder / "report").write_text(json.dumps([sorted(self._untaught), miss]))
            boxes, places = json.loads(request.read_text())
            self._reset()
            self.data.mocap_pos, self.data.mocap_quat = np.hsplit(np.array(boxes), [3])
            self.data.qpos[9:] = places[0]
            self._places, self._untaught = np.array(places)[:, :3], set()
            request.unlink()


def _is_taught(names, in_place):
    rests = in_place and names <= {"rod", "first board", "second board"}
    return rests or names <= {"rod", "left_finger", "right_finger"}


def _at(turn, x, z, yaw=0.0):
    """A pose `x` from the base at the bearing `turn`, facing outwards."""
    place = x * np.cos(turn), x * np.sin(turn), z
    return np.array([*place, *poses.from_rotation_vectors([0, 0, turn + yaw])])


def _raised(pose, height):
    return np.add(pose, [0, 0, height, 0, 0, 0, 0])


def _tool_pose(place, height):
    return poses.compose(_raised(place, THICKNESS / 2 + height), DOWN)


def random_scene(seed, folder, rod_length=0.4):
    """Drawn again until the arm can hover over both places with room to spare."""
    random = np.random.default_rng(seed)
    while True:
        middle, side = random.uniform(-0.3, 0.3), random.choice([-1, 1])
        rod = [THICKNESS, rod_length, THICKNESS]
        boxes, places = {}, []
        for name, way in (("first", side), ("second", -side)):
            turn, front = middle + way * random.uniform(0.95, 1.4), random.uniform(0.36, 0.48)
            height, headroom = random.uniform(0.08, 0.35), random.uniform(0.25, 0.4)
            boxes[f"{name} board"] = _at(turn, front + 0.18, height - 0.01), [0.36, 0.62, 0.02]
            boxes[f"{name} back"] = _at(turn, front + 0.37, 0.4), [0.02, 0.62, 0.8]
            boxes[f"{name} top"] = _at(turn, front + 0.29, height + headroom), [0.14, 0.62, 0.02]
            places.append(_at(turn, front + 0.09, height, random.uniform(-0.15, 0.15)))
        near, top = random.uniform(0.33, 0.45), random.uniform(0.45, 0.65)
        boxes["wall"] = _at(middle, near + 0.3, top - 0.35), [0.6, 0.03, 0.7]
        scene = Scene(boxes, rod, places, [])
        arm = Mjcf(write_model(scene, folder), "tcp")
        hovers = [_free_hover(arm, place) for place in places]
        if all(hovers) and _is_free(arm.model, READY):
            return scene._replace(hovers=hovers)


def _free_hover(arm, place):
    chain = Kinematics(arm.urdf(), lower=arm.ranges[:, 0] + 0.25, upper=arm.ranges[:, 1] - 0.25)
    near = [np.arctan2(place[1], place[0]), 0, 0, -2, 0, 2, 0]
    half_turn = (0, 0, 0, 0, 0, 0, 1)
    for pose in (hover := _tool_pose(place, HOVER), poses.compose(hover, half_turn)):
        try:
            positions = chain.solutions(pose, near)[0]
        except TuteeError:
            continue
        if _is_free(arm.model, positions):
            return positions.tolist()
    return None


def _is_free(model, positions):
    """Whether the arm is `ROOM` from the shelves and the wall."""
    data, is_fixture = mujoco.MjData(model), model.geom_group == 1
    data.qpos[:9] = [*positions, 0.04, 0.04]
    mujoco.mj_kinematics(model, data)
    return all(
        mujoco.mj_geomDistance(model, data, link, fixture, ROOM, None) >= ROOM
        for link in np.flatnonzero(model.geom_group == 3)
        for fixture in np.flatnonzero(is_fixture)
    )


def straight_way_collides(scene, folder):
    """Whether the arm or the rod would hit something on the line between the two hovers."""
    model = mujoco.MjModel.from_xml_path(str(write_model(scene, folder)))
    data, held = mujoco.MjData(model), None
    for positions in np.linspace(*scene.hovers, 100):
        data.qpos[:9] = [*positions, 0.04, 0.04]
        mujoco.mj_kinematics(model, data)
        hand = np.concatenate([data.body("hand").xpos, data.body("hand").xquat])
        if held is None:
            held = poses.compose(poses.invert(hand), _raised(data.qpos[9:], HOVER))
        data.qpos[9:] = poses.compose(hand, held)
        mujoco.mj_fwdPosition(model, data)
        if data.ncon:
            return True
    return False


def write_model(scene, folder):
    def text(values):
        return " ".join(map(str, np.ravel(values)))

    def add_box(name, pose, size, **geom):
        body = ElementTree.SubElement(
            world, "body", name=name, pos=text(pose[:3]), quat=text(pose[3:])
        )
        ElementTree.SubElement(body, "geom", geom, type="box", size=text(np.divide(size, 2)))
        return body

    tree = ElementTree.parse(path := write_fr3(folder))
    root, world = tree.getroot(), tree.find("worldbody")
    root.remove(root.find("keyframe"))
    root.find("option").attrib.update(cone="elliptic", impratio="10")  # or the rod creeps
    ElementTree.SubElement(world, "geom", type="plane", size="2 2 1", pos="0 0 -0.001")
    for name, (pose, size) in scene.boxes.items():
        add_box(name, pose, size, group="1").set("mocap", "true")
    rod = add_box("rod", _raised(scene.places[0], THICKNESS / 2), scene.rod, mass="0.15")
    ElementTree.SubElement(rod, "freejoint")
    tree.write(path)
    return path


def carry(scenes, folder):
    """Yields the outcome of each scene. They share one daemon, and so their rods must be alike."""
    model = write_model(scenes[0], folder)
    (plugin := folder / "referee-1.dist-info").mkdir(exist_ok=True)
    (plugin / "METADATA").write_text("Name: referee\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text(f"[tutee.drivers]\nrefereed = {__name__}:RefereedArm")
    path = [str(folder), str(Path(__file__).parents[2]), os.getenv("PYTHONPATH", "")]
    config = f'[robot]\ndriver = "refereed"\nmodel = "{model}"\nstart = {READY}\npublish = false'
    with Daemon(config, sim=False, PYTHONPATH=os.pathsep.join(path)) as daemon:
        _set_up(scenes[0], folder)
        for scene, following in zip(scenes, [*scenes[1:], scenes[0]], strict=True):
            client, failure = _Client(daemon), ""
            try:
                client.carry(scene)
            except TuteeError as error:
                failure = f"{client.step}: {error}"
            daemon("robot.disable")
            daemon("world.forget", name="rod")
            contacts, miss = _set_up(following, folder)
            if not failure and miss > IN_PLACE:
                failure = f"the rod ended {miss:.3f} m from its place"
            yield Outcome(failure, contacts, client.questions)


def _set_up(scene, folder):
    """Returns the report on the scene before."""
    boxes = [pose.tolist() for pose, _ in scene.boxes.values()]
    places = [_raised(place, THICKNESS / 2).tolist() for place in scene.places]
    (folder / "draft").write_text(json.dumps([boxes, places]))
    request = (folder / "draft").rename(folder / "request")
    wait_for(lambda: not request.exists())
    return json.loads((folder / "report").read_text())


class _Client:
    """Owns the count of the questions, to each of which it says yes."""

    def __init__(self, daemon):
        self._daemon, self.questions, self.step = daemon, 0, "setting up"

    def carry(self, scene):
        daemon = self._daemon
        for name, (pose, size) in scene.boxes.items():
            centre, rotation = pose[:3].tolist(), pose[3:].tolist()
            daemon(
                "world.obstacle", name=name, centre=centre, size=size, rotation=rotation, keep=False
            )
        daemon(
            "world.publish", name="rod", pose=scene.places[0].tolist(), size=scene.rod, fixed=True
        )
        daemon("robot.enable")
        daemon("robot.gripper", opening=1)
        self._run("going to the rod", "robot.move", positions=scene.hovers[0], speed=SPEED)
        self._run("reaching down", "robot.nudge", offset=[0, 0, -HOVER], speed=SPEED)
        daemon("robot.gripper", opening=0)
        self._run("lifting", "robot.nudge", offset=[0, 0, HOVER], speed=SPEED)
        self._run("carrying", "robot.move", positions=scene.hovers[1], speed=SPEED)
        self._run("lowering", "robot.nudge", offset=[0, 0, FEEL - HOVER], speed=SPEED)
        self._run("setting down", "robot.touch", direction=[0, 0, -1], force=5, distance=2 * FEEL)
        daemon("robot.gripper", opening=1)
        self._run("leaving", "robot.nudge", offset=[0, 0, HOVER], speed=SPEED)

    def _run(self, step, method, **params):
        self.step = step
        started = self._daemon(method, **params)
        if started["question"]:
            self.questions += 1
            self._daemon.answer(True)
        run = self._daemon("run.wait", run=started["run"])
        if run["outcome"] != "done":
            raise TuteeError("stopped", run["reason"])
