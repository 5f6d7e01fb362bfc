"""Meta-World's tasks, taught by their scripted experts. It runs in Meta-World's environment."""

import os
import pickle
import warnings
from pathlib import Path

import metaworld
import mujoco
import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from tutee.motion import POSE_NAMES, Trajectory

TASKS = sorted(name.removesuffix("-v3") for name in metaworld.ALL_V3_ENVIRONMENTS)
CACHE = Path(os.environ.get("TUTEE_TEST_CACHE", "build")) / "metaworld-demonstrations"
STEP, REACH = 0.0125, 0.01  # seconds in a step, and the most metres that an action moves in one
MAX_STEPS = 500
AFTER_SUCCESS = 10  # steps for which the expert goes on
SETTLING = 40  # steps for which the last command is held
DOWN, UNTURNED = [0, 1, 0, 0], [1, 0, 0, 0]  # the hand cannot turn, so nothing's turn is given
PLACES = {"object": slice(4, 7), "second": slice(11, 14), "goal": slice(36, 39)}  # as observed

warnings.filterwarnings("ignore", module="metaworld|gymnasium")


class Task:
    """Owns one task's simulation, and what was last observed in it."""

    def __init__(self, name):
        self.name = name
        self._env = env = metaworld.ALL_V3_ENVIRONMENTS[f"{name}-v3"]()
        env._set_task_called = env.seeded_rand_vec = True
        env._freeze_rand_vec = env._partially_observable = False
        vars(env).pop("sawyer_observation_space", None)

    @property
    def command(self):
        """Where the hand is told to be."""
        return self._env.data.mocap_pos[0].copy()

    @property
    def hand(self):
        return np.append(self._seen[:3], DOWN)

    @property
    def objects(self):
        return {name: np.append(self._seen[PLACES[name]], UNTURNED) for name in self._names}

    def reset(self, seed):
        self._env.seed(seed)
        self._env.reset()
        # What that returns may still have a fixture where it was before.
        mujoco.mj_forward(self._env.model, self._env.data)
        self._seen = self._env._get_obs()
        self._names = [name for name, at in PLACES.items() if self._seen[at].any()]

    def step(self, action):
        """Whether the task's own test now finds success."""
        self._seen, _, _, _, info = self._env.step(action)
        return bool(info["success"])

    def succeeds(self, commands):
        """Follows (x y z, gripper) pairs, one a step, and then holds the last."""
        commands, held = iter(commands), 0
        for _ in range(MAX_STEPS):
            if (given := next(commands, None)) is None:
                held += 1
            else:
                place, gripper = given
            if self.step(np.append((place - self.command) / REACH, 1 - 2 * gripper).clip(-1, 1)):
                return True
            if held == SETTLING:
                break
        return False

    def demonstrations(self, count):
        """The expert's first successes, from seed 0 on, with the objects' tracks."""
        file = CACHE / f"{self.name}.pickle"
        shown = pickle.loads(file.read_bytes()) if file.exists() else []
        while sum(each is not None for each in shown) < count:
            shown.append(self._demonstrate(seed=len(shown)))
            CACHE.mkdir(parents=True, exist_ok=True)
            (new := file.with_suffix(f".{os.getpid()}")).write_bytes(pickle.dumps(shown))
            new.replace(file)
        return [Trajectory(**each) for each in shown if each is not None][:count]

    def _demonstrate(self, seed):
        self.reset(seed)
        expert, rows, scenes, end = ENV_POLICY_MAP[f"{self.name}-v3"](), [], [], None
        while len(rows) < (end or MAX_STEPS):
            action = expert.get_action(self._seen.copy()).clip(-1, 1)
            rows.append([*self.command, *DOWN, (1 - action[3]) / 2])
            scenes.append(self.objects)
            if self.step(action) and not end:
                end = min(len(rows) + AFTER_SUCCESS, MAX_STEPS)
        table = np.array(rows)
        return end and {
            "time": STEP * np.arange(len(rows)),
            "positions": table[:, :7],
            "names": POSE_NAMES,
            "gripper": table[:, 7],
            "objects": {name: np.array([each[name] for each in scenes]) for name in self._names},
        }
