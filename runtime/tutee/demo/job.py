"""The demo in MuJoCo: an arm learns to put a cube in a bin, and does so in new scenes."""

import json
import time
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from tutee.client import Client
from tutee.demo.running import LONGEST_WAIT, heading, narrate, say
from tutee.demo.teacher import perform, pick_and_place, teleoperate
from tutee.errors import TuteeError
from tutee.world import poses

Layout = dict[str, list[float]]

SKILL = "put away"
MAX_ANSWERS = 3  # in one run, since an overloaded computer loses sight of things again and again
START = [0.0, -0.15, 0.65, -0.5, 0.0, 0.0]
# Metres, as in cell.xml.
GRASP, RELEASE = 0.02, 0.03  # the tool's heights
BIN_WIDTH, BIN_HEIGHT = 0.14, 0.04
POST_RADIUS, POST_HEIGHT = 0.015, 0.18
FOCAL = 240 / np.tan(np.radians(45 / 2))  # pixels
WEBCAM = {
    "size": [640, 480],
    "matrix": [[FOCAL, 0, 319.5], [0, FOCAL, 239.5], [0, 0, 1]],
    "pose": [0.95, 0, 0.6, 0.240717, -0.664872, -0.664872, 0.240717],
}


def config(has_camera: bool) -> str:
    model = json.dumps(str(Path(__file__).with_name("cell.xml")), ensure_ascii=False)
    camera = '[camera]\nsource = "mujoco:webcam"\n' * has_camera
    return f'[robot]\ndriver = "mujoco"\nmodel = {model}\nstart = {START}\n{camera}'


def _at(x: float, y: float, yaw: float = 0.0) -> list[float]:
    return [x, y, 0.0, *poses.from_rotation_vectors([0, 0, yaw]).tolist()]


LESSONS = [
    {"cube": _at(0.40, -0.10, 0.3), "bin": _at(0.52, 0.14, -0.2)},
    {"cube": _at(0.54, -0.18, -0.4), "bin": _at(0.40, 0.12, 0.1)},
    {"cube": _at(0.44, -0.21, 0.0), "bin": _at(0.46, 0.20, 0.4)},
]
NEW_SCENES = [
    {"cube": _at(0.51, -0.11, 0.5), "bin": _at(0.42, 0.17, -0.3)},
    {"cube": _at(0.39, -0.17, -0.2), "bin": _at(0.53, 0.18, 0.2)},
]
WITH_POST = {"cube": _at(0.46, -0.18), "bin": _at(0.46, 0.18), "post": _at(0.46, 0.0)}
SWAPPED = {"cube": _at(0.56, 0.2), "bin": _at(0.42, -0.18)}


class JobStory:
    """Owns the teacher's dice. Only the judging of each run uses the simulator's true poses."""

    def __init__(self, daemon: Client, has_camera: bool) -> None:
        self._daemon, self._call, self._has_camera = daemon, daemon.call, has_camera
        self._random = np.random.default_rng(0)

    def tell(self) -> None:
        narrate("The arm starts disabled. Nothing moves until someone enables it.")
        self._call("robot.enable")
        if self._has_camera:
            heading("Show it the things")
            self._show_things()

        heading("Show it the job, three times")
        for layout in LESSONS:
            self._show_job(layout)

        heading("It does the job in new scenes")
        for layout in NEW_SCENES:
            self._lay(layout)
            self._ask_for_job("yes")

        heading("It stops at a bump")
        narrate("A post now stands between the cube and the bin. The robot is not told of it.")
        self._lay(WITH_POST)
        if not self._has_camera:  # or the simulator would tell it
            self._call("world.publish", name="post", pose=_at(-0.8, 1.5), fixed=True)
        self._ask_for_job("yes")

        heading("It goes around an obstacle")
        narrate("The same scene again, but a program has declared the post.")
        self._lay(WITH_POST)
        centre = [*WITH_POST["post"][:2], POST_HEIGHT / 2]
        shape = {"centre": centre, "radius": POST_RADIUS, "length": POST_HEIGHT}
        self._call("world.obstacle", name="yellow post", **shape)
        self._ask_for_job("yes")
        self._call("world.clear", name="yellow post")

        heading("It asks when it is unsure")
        narrate("The cube and the bin have changed sides, which it was never shown.")
        self._lay(SWAPPED)
        self._ask_for_job("no")
        self._lay(NEW_SCENES[0])

    def _show_things(self) -> None:
        narrate("This webcam's place is known. A real one needs `tutee camera calibrate`.")
        self._call("camera.place", **WEBCAM)
        self._lay({})
        say(self._daemon, "the table is empty")
        for name in ("cube", "bin"):
            for layout in LESSONS:
                self._lay({name: layout[name]})
                say(self._daemon, f"this is a {name}")

    def _show_job(self, layout: Layout) -> None:
        self._lay(layout)
        self._call("record.start")
        narrate("The teacher steers the arm, a little sloppily, and puts the cube in the bin.")
        marks = pick_and_place(np.array(layout["cube"]), np.array(layout["bin"]), GRASP, RELEASE)
        tool = np.array(self._call("robot.describe")["pose"])
        teleoperate(self._call, perform(tool, marks, self._random))
        say(self._daemon, f"call this {SKILL}")
        if self._call("question.list"):
            say(self._daemon, "add it")

    def _ask_for_job(self, answer: str) -> None:
        """The teacher gives that answer to its questions."""
        run = self._call("run.get", run=say(self._daemon, f"do {SKILL}")["run"], ticks=False)
        answers = chain(repeat(answer, MAX_ANSWERS), repeat("stop"))
        while run["outcome"] in ("waiting", "running"):
            if run["question"]:
                say(self._daemon, next(answers))
            time.sleep(0.1)
            run = self._call("run.get", run=run["run"], ticks=False)
        reason = "" if run["outcome"] == "done" else f" {run['reason']}"
        narrate(f"The run is {run['outcome']}.{reason}")
        narrate(f"In the simulator, the cube is {'in' if self._is_in_bin() else 'not in'} the bin.")

    def _is_in_bin(self) -> bool:
        truth = self._call("sim.place", objects={})
        *across, height = poses.transform(poses.invert(truth["bin"]), truth["cube"][:3])
        return bool(np.abs(across).max() < BIN_WIDTH / 2 and height < BIN_HEIGHT / 2)

    def _lay(self, layout: Layout) -> None:
        """Puts the arm at its start, and only these things on the table."""
        self._call("sim.reset", objects=layout)
        if not self._has_camera:
            return
        deadline = time.monotonic() + LONGEST_WAIT
        wanted = self._camera()["frames"] + 3  # the first may be of the scene before
        while (camera := self._camera())["frames"] < wanted:
            if time.monotonic() > deadline:
                raise TuteeError("no_camera", f"No picture came. {camera['problem']}")
            time.sleep(0.05)

    def _camera(self) -> Any:
        return self._call("camera.status")
