"""Position-controlled MuJoCo arms at the tasks of contact_tasks.py.

The method is designed on DESIGN_ARMS. The others are set aside.
"""

import tempfile
from collections import deque
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from tests.support.contact_tasks import SPOT, TASKS, X, Y, Z, text
from tutee.robots.mjcf import Mjcf
from tutee.robots.urdf_arm import UrdfArmSettings
from tutee.world import Kinematics, poses

PHYSICS_STEP = 0.001

# For each joint: metres above the one before, its axis, kilograms, its share of the stiffness,
# and its angle when the tool points down.
CHAINS = {
    "six": [
        *((0.15, Z, 4, 1, 0), (0.1, Y, 5, 1, 0.4), (0.42, Y, 3, 1, 1.6)),
        *((0.2, Z, 1, 0.3, 0), (0.2, Y, 1, 0.3, 1.1), (0.08, Z, 0.5, 0.2, 0)),
    ],
    "seven": [
        *((0.2, Z, 3, 1, 0), (0.14, Y, 3, 1, 0.4), (0.16, Z, 2, 1, 0), (0.2, Y, 2, 0.8, 1.6)),
        *((0.2, Z, 2, 0.3, 0), (0.18, Y, 1, 0.25, 1.1), (0.09, Z, 0.7, 0.1, 0)),
    ],
    "long": [
        *((0.1, Z, 5, 1, 0), (0.08, Y, 7, 1, 0.2), (0.5, Y, 4, 0.7, 1.9)),
        *((0.45, Y, 1.5, 0.25, 1.0), (0.07, X, 1.2, 0.25, 0), (0.07, Z, 0.4, 0.25, 0)),
    ],
}


@dataclass(frozen=True)
class ServoArm:
    chain: str = "six"
    stiffness: float = 5000  # N·m/rad of its large joints; 5000 is about 20 N/mm at the tool
    lag: float = 0.03  # seconds: the servos' damping over their stiffness
    command_delay: float = 0.0
    effort_delay: float = 0.008
    noise: float = 0.15  # N·m on each reading of a large joint
    bias: float = 0.3  # N·m
    sags: bool = False  # whether its servos carry its weight by their error alone
    smoothing: float = 0.0  # seconds of a first-order filter on its commands
    jitter: float = 0.0  # radians of noise on each position
    rate_hz: int = 500
    declared_lag: float = 0.05  # the bridge's default


DESIGN_ARMS = {
    "usual": ServoArm(),
    "filtered": ServoArm(lag=0.012, effort_delay=0.004, noise=0.2, smoothing=0.03, jitter=1e-5),
    "soft": ServoArm("seven", 1200, 0.05, noise=0.3, rate_hz=100),
    "stiff": ServoArm("six", 14000, 0.015, 0.02, 0.02, rate_hz=250),
    "slow": ServoArm("seven", 8000, 0.06, 0.02, 0.03, 0.4, 0.6, rate_hz=125, declared_lag=0.08),
    "sagging": ServoArm("six", 9000, 0.02, 0.0, 0.004, 0.08, sags=True, rate_hz=1000),
}
SET_ASIDE_ARMS = {
    "long": ServoArm("long", 6500, 0.014, 0.016, 0.012, 0.3, 0.5, smoothing=0.01, jitter=2e-5),
    "brisk": ServoArm("seven", 4000, 0.02, 0.004, 0.012, 0.25, 0.8, jitter=1e-5, rate_hz=250),
}
ARMS = DESIGN_ARMS | SET_ASIDE_ARMS


def mjcf(arm, task, shift=(0, 0, 0), tilt=(0, 0, 0), fixture=None):
    """`shift` and the rotation vector `tilt` move the fixture from where the task was taught."""
    servos = ""
    chain = f'<body name="hand" pos="0 0 0.12" gravcomp="1"><site name="tool"/>{task.tool}'
    chain += '<inertial pos="0 0 -0.05" mass="0.3" diaginertia="0.001 0.001 0.001"/></body>'
    for j, (height, axis, mass, share, _) in reversed(list(enumerate(CHAINS[arm.chain]))):
        chain = (
            f'<body pos="0 0 {height}" gravcomp="{int(not arm.sags)}">'
            f'<joint name="j{j}" axis="{text(axis)}" range="-3.1 3.1" armature="{0.5 * share}"/>'
            f'<inertial pos="0 0 0.08" mass="{mass}" diaginertia="0.02 0.02 0.01"/>{chain}</body>'
        )
        spring = arm.stiffness * share
        servos = f'<position joint="j{j}" kp="{spring}" kv="{spring * arm.lag}"/>{servos}'
    fixture = task.fixture if fixture is None else fixture
    grasp = f'<weld body1="hand" body2="handle" active="false" torquescale="{1 - task.swivels}"/>'
    turn = poses.from_rotation_vectors(np.array(tilt, float))
    cone = "elliptic" if task.contacts else "pyramidal"
    return f"""<mujoco><compiler angle="radian"/><asset>{task.assets}</asset>
    <option timestep="{PHYSICS_STEP}" integrator="implicitfast" cone="{cone}"/>
    <default><geom {task.contacts}/><equality solref="0.004 1"/>
      <joint solreflimit="0.004 1"/></default>
    <worldbody>{chain}<body pos="{text(SPOT + shift)}" quat="{text(turn)}">{fixture}</body>
    </worldbody><equality>{grasp * ("handle" in fixture)}</equality><actuator>{servos}</actuator>
    <sensor><force site="tool"/></sensor></mujoco>"""


@cache
def urdf_of(chain):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "arm.xml").write_text(mjcf(ServoArm(chain), TASKS["press"]))
        return Mjcf(path, "tool").urdf()


@cache
def robot_of(arm):
    settings = UrdfArmSettings(rate_hz=arm.rate_hz, lag=arm.declared_lag, simulated=True)
    return settings.robot("bridged arm", urdf_of(arm.chain), True)


def _start_of(arm, task, shift):
    """Joints that hold the tool a little short of where the teacher begins, or at the handle."""
    kinematics = Kinematics(urdf_of(arm.chain))
    near = np.array([link[4] for link in CHAINS[arm.chain]], float)
    aside = shift if task.begins_held else 0.02 * (Z - X)
    pose = [*SPOT + task.steps[0].place + aside, *task.orientation]
    path = np.linspace(kinematics.forward(near), pose, 200)
    path[:, 3:] /= np.linalg.norm(path[:, 3:], axis=1, keepdims=True)
    return kinematics.follow([*path, *[pose] * 20], near)[0][-1]


class Cell:
    """Owns the simulation of one arm at one task, and a log of the truth: the tool's place and the
    mean force on it in each tick. It stands in for a ContactArm, with the bridge's defaults."""

    def __init__(self, arm, task, seed=0, **placement):
        self.arm, self.task, self.random = arm, task, np.random.default_rng(seed)
        self.model = mujoco.MjModel.from_xml_string(mjcf(arm, task, **placement))
        self.data = data = mujoco.MjData(self.model)
        self.gripper, self.log = task.steps[0].gripper, []
        self.push = None  # newtons of a hand on the tool, which build up in a second
        self.joints = n = len(CHAINS[arm.chain])
        self.dt, self.urdf, self.robot = 1 / arm.rate_hz, urdf_of(arm.chain), robot_of(arm)
        self.settings = {"rate_hz": arm.rate_hz, "simulated": True, "gripper": True}
        self.settings["lag"] = arm.declared_lag
        data.qpos[:n] = data.ctrl[:] = start = _start_of(arm, task, placement.get("shift", 0))
        mujoco.mj_step(self.model, data, 300)
        shares = np.array([link[3] for link in CHAINS[arm.chain]])
        bias = arm.bias * shares * self.random.uniform(-1, 1, n)
        self._noise = self._readings(bias, arm.noise * shares)
        self._jitter = self._readings(0, arm.jitter)
        self._commands = deque([start] * (1 + round(arm.command_delay * arm.rate_hz)))
        self._efforts = deque([np.zeros(n)] * (1 + round(arm.effort_delay * arm.rate_hz)))
        self._substeps, self._most = round(self.dt / PHYSICS_STEP), 0.0
        self._has_handle, self._has_slab = self.model.neq > 0, self.model.nv == n + 2
        # Views of MuJoCo's own arrays.
        self._positions, self._effort, self._goal = (
            data.qpos[:n],
            data.qfrc_constraint[:n],
            data.ctrl,
        )
        self._place, self._force = data.site_xpos[0], data.body("hand").cfrc_ext[3:]

    def _readings(self, mean, deviation):
        while True:
            yield from mean + deviation * self.random.standard_normal((500, self.joints))

    @property
    def positions(self):
        return self._positions + next(self._jitter)

    @property
    def effort(self):
        """As its sensors give it."""
        return self._efforts[0] + next(self._noise)

    @property
    def sag(self):
        """Radians by which the arm's weight holds each joint from its command."""
        torques = (self.data.qfrc_gravcomp - self.data.qfrc_bias)[: self.joints]
        return torques / self.model.actuator_gainprm[:, 0] if self.arm.sags else 0

    @property
    def peak(self):
        """The greatest true force in any step of the physics."""
        return self._most**0.5

    @property
    def opened(self):
        """Of the door or drawer."""
        return self.data.qpos[-1]

    def state(self):
        positions, effort = self.positions.tolist(), self.effort.tolist()
        return {"positions": positions, "effort": effort, "gripper": float(self.gripper)}

    def step(self, command):
        """One tick under a command from the bridge."""
        is_driven = command["mode"] in ("hold", "track")
        self.drive(
            command["positions"] if is_driven else self._commands[-1], command.get("gripper")
        )

    def drive(self, command, gripper):
        model, data = self.model, self.data
        self._commands.append(np.array(command))
        self._commands.popleft()
        if gripper is not None:
            self.gripper += min(max(gripper - self.gripper, -3 * self.dt), 3 * self.dt)
        if self._has_handle:
            self._grasp()
        elif self._has_slab:
            load = abs(self._force @ self.task.normal)
            model.dof_frictionloss[-2:] = self.task.friction * load + 0.01
        # Servos interpolate between commands.
        share = self.dt / (self.arm.smoothing + self.dt) / self._substeps
        stride = (self._commands[0] - self._goal) * share
        impulse = 0
        for _ in range(self._substeps):
            self._goal += stride
            if self.task.centres and self._has_handle:
                self._centre()
            mujoco.mj_step(model, data)
            impulse = impulse + self._force
            self._most = max(self._most, self._force.dot(self._force))
        self._efforts.append(self._effort + (0 if self.push is None else self._pushed()))
        self._efforts.popleft()
        self.log.append((self._place - SPOT).tolist() + (impulse / self._substeps).tolist())

    def _pushed(self):
        jacobian, applied = np.zeros((3, self.model.nv)), self.data.qfrc_applied[: self.joints]
        mujoco.mj_jacSite(self.model, self.data, jacobian, None, 0)
        applied += (self.push @ jacobian[:, : self.joints] - applied) * 3 * self.dt
        return applied

    def _grasp(self):
        """Closed fingers weld the handle to the tool."""
        is_active, weld = self.data.eq_active, self.model.eq_data[0]
        if self.gripper >= 0.5:
            is_active[0] = False
        elif not is_active[0]:
            hand, handle = self.data.body("hand"), self.data.body("handle")
            own = poses.invert(np.append(hand.xpos, hand.xquat))
            weld[:3], weld[3:10] = 0, poses.compose(own, np.append(handle.xpos, handle.xquat))
            is_active[0] = np.linalg.norm(weld[3:6]) < 0.03

    def _centre(self):
        """Fingers draw the handle to their middle at 20 mm/s, and stall at 15 N."""
        gap = self.model.eq_data[0, 3:6]
        if self.data.eq_active[0] and gap.any():
            speed = 0.02 * max(0, 1 - np.linalg.norm(self._force) / 15)
            gap *= max(0, 1 - speed * PHYSICS_STEP / np.linalg.norm(gap))
