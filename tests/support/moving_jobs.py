"""The floating hand's jobs, disturbed while a skill plays, and seen by a simulated camera."""

from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

from tests.support.floating_hand import (
    LENGTH,
    RATE,
    SETTLING,
    SUBSTEPS,
    Episode,
    Physics,
    orientation,
)
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.world import poses

LONGEST = 30  # seconds


@dataclass
class Camera:
    """Noise is the standard deviation on each axis."""

    hertz: float = RATE
    metres: float = 0.0
    radians: float = 0.0
    latency: float = 0.0  # seconds, which it does not report
    hides: float = 0.0  # metres from the tool, within which it sees nothing

    def noisy(self, pose, random, symmetry=1):
        """It reports any of the turns that look the same."""
        yaw = 2 * np.pi * (random.integers(symmetry) / symmetry if symmetry else random.uniform())
        turn = poses.from_rotation_vectors([random.normal(0, self.radians, 3), [0, 0, yaw]])
        return np.r_[
            random.normal(pose[:3], self.metres),
            poses.multiply(turn[0], poses.multiply(pose[3:], turn[1])),
        ]


EXACT = Camera()
JITTERY = Camera(hertz=12.5, metres=0.002, radians=0.03, latency=0.08)


class SteppedPhysics(Physics):
    """Owns one episode as it goes."""

    def reset(self, scene, tool):
        mujoco.mj_resetData(self._model, self._data)
        self._names = list(scene)
        for name, pose in scene.items():
            self._place(name, pose)
        self._data.qpos[:7] = self._command(tool, 1.0)
        mujoco.mj_forward(self._model, self._data)

    def step(self, tool, gripper):
        self._data.ctrl = self._command(tool, gripper)
        mujoco.mj_step(self._model, self._data, SUBSTEPS)

    def shove(self, name, offset):
        self._place(name, self.objects[name] + np.r_[offset, 0, 0, 0, 0])

    @property
    def objects(self):
        bodies = map(self._data.body, self._names)
        return {body.name: np.r_[body.xpos, body.xquat] for body in bodies}

    @property
    def tool(self):
        turn = orientation(*self._data.qpos[3:5])
        return np.r_[self._data.qpos[:3] + poses.rotate(turn, [0, 0, LENGTH]), turn]

    @property
    def holds(self):
        return bool(self._data.ctrl[5] < 0.02 and self._data.qpos[5] > 0.003)

    def _command(self, tool, gripper):
        return self._commands(Trajectory([-0.99 * SETTLING], [tool], gripper=[gripper]))[0]


def taught(job, random, count=3):
    demos = []
    for _ in range(count):
        time, tool, gripper, tracks, _ = job.demonstrate(random)
        shown = Trajectory(
            time, tool, POSE_NAMES, gripper=gripper, objects=tracks, shapes=job.shapes
        )
        demos.append(shown)
    return fit(demos)


def sideways(random, metres):
    angle = random.uniform(0, 2 * np.pi)
    return metres * np.array([np.cos(angle), np.sin(angle), 0])


def slid(name, offset, begin, seconds):
    """A disturbance: from that phase on, someone slides the object."""
    steps = iter(range(count := max(round(seconds * RATE), 1)))

    def disturb(physics, phase):
        if phase >= begin and next(steps, None) is not None:
            physics.shove(name, offset / count)

    return disturb


def play(job, skill, scene, disturb, random, camera=EXACT, follows=True):
    """Returns the episode, of which only the end is kept, and the commanded poses."""
    physics, shapes = SteppedPhysics(job.bodies, job.reach), job.shapes
    symmetry = {name: shapes.get(name, {}).get("symmetry", 1) for name in skill.frames}
    run = skill.closed_loop({n: camera.noisy(scene[n], random, symmetry[n]) for n in symmetry})
    physics.reset(scene, run.position)
    frames, commands, rested = deque(maxlen=round(camera.latency * RATE) + 1), [], 0
    while rested < SETTLING * RATE and len(commands) < LONGEST * RATE:
        disturb(physics, run.phase)
        frames.append((physics.objects, tool := physics.tool))
        seen = {}
        if follows and len(commands) % round(RATE / camera.hertz) == 0 and not run.done:
            objects, then = frames[0]
            for name in symmetry:
                if np.linalg.norm(objects[name][:3] - then[:3]) > camera.hides:
                    seen[name] = camera.noisy(objects[name], random, symmetry[name])
        run.step(1 / RATE, seen, tool)
        physics.step(run.position, np.nan_to_num(run.gripper))
        commands.append(run.position)
        rested += run.done
    ends = {name: pose[None] for name, pose in physics.objects.items()}
    return Episode(np.zeros(1), physics.tool[None], np.zeros(1), ends, physics.holds), np.array(
        commands
    )
