"""A robosuite task in the daemon. The model is robosuite's own, and the driver is MuJoCo's with two
additions: it notes the true states for the judge, and it publishes objects as a camera would."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from benchmarks.jobs._robosuite_teachers import TASKS
from tests.daemon import Daemon
from tutee import TuteeError
from tutee.demo.teacher import RATE, Mark, perform, teleoperate
from tutee.robots import Mode
from tutee.robots.mujoco import RATE as TICK_RATE
from tutee.robots.mujoco import MujocoArm
from tutee.world import poses

ROOT = Path(__file__).parents[2]
PYTHON = Path(os.environ.get("TUTEE_ROBOSUITE", ROOT / ".venv/robosuite")) / "bin/python"
BIAS, YAW_BIAS = 0.002, np.radians(1)  # root mean square, of an object's pose in one scene
JITTER = 0.0005  # metres, along each axis, in each frame
JUDGED_EVERY = 25  # ticks, which is robosuite's own step


class Camera:
    """Owns the error with which each object of a scene is seen. Furniture is known exactly."""

    def __init__(self, scene):
        self._scene, self._random = scene, np.random.default_rng(0)
        self.layout, self.lock, self.appearance = scene.layout, scene.lock, scene.appearance
        self._names = [name for name, each in self.layout.objects.items() if each.size]
        self._draw()

    def poses(self):
        seen = self._scene.poses()
        true = np.reshape([seen[name] for name in self._names], (-1, 7))
        places = true[:, :3] + self._bias + self._random.normal(0, JITTER, self._bias.shape)
        wrong = np.hstack([places, poses.multiply(self._turns, true[:, 3:])])
        return seen | dict(zip(self._names, wrong.tolist(), strict=True))

    def arrange(self, objects, reset):
        self._scene.arrange(objects, reset)
        self._draw()

    def _draw(self):
        count = len(self._names)
        self._bias = self._random.normal(0, BIAS / np.sqrt(3), (count, 3))
        turns = self._random.normal(0, YAW_BIAS, (count, 1)) * [0, 0, 1]
        self._turns = poses.from_rotation_vectors(turns)


class JudgedArm(MujocoArm):
    """Appends its states to a file beside its model, and keeps its time in another."""

    def __init__(self, settings):
        super().__init__(settings)
        self.scene = Camera(self.scene)
        self._states = Path(settings.model).with_name("states").open("ab", buffering=0)
        self._clock = np.memmap(Path(settings.model).with_name("clock"), float, "r+")

    def read(self, reading):
        fresh = super().read(reading)
        self._clock[0] = self.data.time
        if self._ticks % JUDGED_EVERY == 0:
            self._states.write(self.data.qpos.tobytes())
        return fresh


class Task:
    """Owns the judge's process, and a copy of the simulation, which holds the present scene."""

    def __init__(self, name, folder, seed=0):
        self.name, self.folder = name, folder
        self._judge = subprocess.Popen(
            [PYTHON, "-m", "benchmarks.jobs._robosuite_judge", name, str(seed)],
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        root = ElementTree.fromstring(self._ask("model"))
        start = " ".join(map(str, self._ask("scene")[0]))
        ElementTree.SubElement(ElementTree.SubElement(root, "keyframe"), "key", qpos=start)
        ElementTree.ElementTree(root).write(model := folder / f"{name}.xml")
        self.model = model
        self.arm = MujocoArm(MujocoArm.Settings(str(model)))
        self.camera = Camera(self.arm.scene)
        self.kinematics = self.arm.robot.kinematics()

    def close(self):
        self._judge.communicate()

    def new_scene(self):
        self._scene = self._ask("scene")
        return self.reset()

    def reset(self):
        """The poses, for `sim.reset`, of the objects that robosuite has placed in this scene."""
        arm, joints = self.arm, len(self.arm.robot.joints)
        self.camera.arrange({}, reset=True)
        before = arm.scene.poses()
        state, arm.model.body_pos, arm.model.body_quat = self._scene
        arm.data.qpos[joints:] = state[joints:]
        mujoco.mj_forward(arm.model, arm.data)
        placed = {n: pose for n, pose in arm.scene.poses().items() if pose != before[n]}
        self.simulate(np.tile(arm.data.qpos[:joints], (RATE // 2, 1)), np.full(RATE // 2, np.nan))
        return placed

    def performance(self, random):
        """How the teacher would do it in the present scene."""
        start = self.kinematics.forward(self.arm.data.qpos[: len(self.arm.robot.joints)])
        return perform(start, TASKS[self.name][0](self.arm.model, self.arm.data), random)

    def simulate(self, joints, gripper):
        """Takes the copy through these commands, `RATE` a second, with no daemon and no checks.
        Returns the states that are to be judged."""
        rows = np.arange(0, len(joints) - 1, RATE / TICK_RATE)
        path = np.column_stack([np.interp(rows, np.arange(len(joints)), each) for each in joints.T])
        states, io = [], _Io()
        for row, io.positions, io.velocities in zip(
            rows, path, np.gradient(path, axis=0) * TICK_RATE, strict=True
        ):
            io.gripper = gripper[int(row)]
            self.arm.write(io)
            mujoco.mj_step(self.arm.model, self.arm.data)
            states.append(self.arm.data.qpos.copy())
        return np.array(states[::-JUDGED_EVERY][::-1])

    def follows(self, path):
        """Whether the job gets done when the arm is taken along the tool's path, unchecked."""
        start = self.arm.data.qpos[: len(self.arm.robot.joints)]
        here = self.kinematics.forward(start)
        lead_in = perform(here, [Mark(path.positions[0], error=0)], np.random.default_rng(0))
        way = np.vstack([lead_in.poses, path.positions, np.tile(path.positions[-1], (RATE, 1))])
        gripper = np.pad(path.gripper, (len(lead_in.poses), RATE), "edge")
        return self.succeeded(self.simulate(self.kinematics.follow(way, start)[0], gripper))

    def succeeded(self, states):
        return self._ask("succeeded", states.tolist())

    def _ask(self, *request):
        print(json.dumps(request), file=self._judge.stdin, flush=True)
        return json.loads(self._judge.stdout.readline())


class _Io:
    mode, hand, stiffness = Mode.TRACK, None, 1.0


class TaskDaemon(Daemon):
    """The daemon on a task's model, with every setting at its default."""

    def __init__(self, task):
        self.task, self._states = task, task.folder / "states"
        self._clock = np.memmap(task.folder / "clock", float, "w+", shape=1)
        (plugin := task.folder / "judged-1.dist-info").mkdir(exist_ok=True)
        (plugin / "METADATA").write_text("Name: judged\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text(f"[tutee.drivers]\njudged = {__name__}:JudgedArm")
        path = os.pathsep.join([str(task.folder), str(ROOT), os.getenv("PYTHONPATH", "")])
        config = f'[robot]\ndriver = "judged"\nmodel = "{task.model}"'
        super().__init__(config, sim=False, PYTHONPATH=path)

    def new_scene(self):
        self("sim.reset", objects=self.task.new_scene())
        self("robot.enable")
        self._states.write_bytes(b"")

    def succeeded(self):
        states = np.fromfile(self._states)
        width = self.task.arm.model.nq
        return self.task.succeeded(states[: len(states) // width * width].reshape(-1, width))

    def teach(self, random):
        """Records one demonstration by teleoperation. One that fails is thrown away, as a person
        would. The teacher keeps the simulation's time, which a busy machine slows."""
        self.new_scene()
        self("record.start")
        with suppress(TuteeError):  # the stream was ended
            self.blocked = teleoperate(self, self.task.performance(random), self._clock.item)
            if self.succeeded():
                return self("record.finish", skill="job")
        self("record.cancel")
        return None

    def play(self):
        """In a new scene. Returns the run, whether it succeeded, and the questions that it asked.
        The answer is yes before the arm has moved, and no after that."""
        self.new_scene()
        questions, start = [], self.positions
        try:
            run = self("skill.play", skill="job")
        except TuteeError as error:
            refused = {"outcome": "refused", "achieved": False, "reason": str(error)}
            return refused | {"confidence": None}, False, questions
        while (run := self("run.get", run=run["run"], ticks=False))["outcome"] in _UNDER_WAY:
            if run["question"]:
                questions.append(self.question()["text"])
                self.answer(bool(np.abs(self.positions - start).max() < 0.01))
            time.sleep(0.1)
        return run, self.succeeded(), questions


_UNDER_WAY = "waiting", "running"
