"""Position-controlled MuJoCo arms for the bridge, with noisy, biased and delayed effort.

An arm runs behind the real daemon (`bridged`) or in lock-step with the real loop (`InLockstep`).
Either way, `ContactArm.log` has MuJoCo's true forces.
"""

import json
import tempfile
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgpack
import mujoco
import numpy as np
import zmq

from tests.daemon import Daemon, wait_for
from tests.robots.namespace import claim_processor
from tests.support.lockstep import Lockstep
from tutee._native.driver_io import Grip, Mode
from tutee._native.shared_memory import Opcode
from tutee.config.settings import LimitSettings
from tutee.robots.description import Axis, chain_urdf
from tutee.robots.urdf_arm import UrdfArmSettings

STEP = 0.0005  # seconds of physics
TIP_RADIUS = 0.01
TIP = f'<geom name="tip" type="sphere" size="{TIP_RADIUS}" pos="0 0 {-TIP_RADIUS}" mass="0.05"/>'


@dataclass(frozen=True)
class Design:
    """With every joint at zero, the arm stands straight up."""

    links: tuple  # from the base: (axis, metres up to the next joint, kg, the servo's N·m/rad)
    posture: tuple  # in which the tool points down, in front of the base
    place: tuple  # where the tool starts
    rate_hz: int
    lag: float  # seconds by which the servos trail the command
    delay: float  # seconds by which effort is late
    noise: float  # N·m rms on the first joint, and less on the weaker ones
    bias: float  # N·m rms, likewise
    inertia_error: float  # the share of the arm's own inertial torque that shows as effort
    limits: tuple  # velocity, acceleration and jerk; none leaves the bridge's defaults
    softest: float = 1.0  # the share of its stiffness that it has when told to have none
    saturation: float = 0.018  # radians of error at which a servo gives all its torque
    armature: float = 0.25  # kg·m² of the first joint's motor


# 20 N/mm at the tool.
STIFF = Design(
    links=(
        *(("z", 0.15, 3, 9000), ("y", 0.42, 4, 9000), ("y", 0.39, 2.2, 6000)),
        *(("y", 0.06, 0.7, 1500), ("x", 0.06, 0.6, 1500), ("z", 0.1, 0.3, 1000)),
    ),
    posture=(0, 0.3, 1.5, 1.34, 0, 0),
    place=(0.5, 0.0, 0.25),
    rate_hz=500,
    lag=0.03,
    delay=0.004,
    noise=0.2,
    bias=0.6,
    inertia_error=0.02,
    limits=(2.0, 10.0, 1000.0),
)
# Set aside while the method was designed: seven joints, softer, slower and noisier.
SEVEN = Design(
    links=(
        *(("z", 0.3, 3, 3500), ("y", 0.2, 3, 4500), ("z", 0.17, 2.5, 3000), ("y", 0.2, 2, 3000)),
        *(("z", 0.19, 1.5, 800), ("y", 0.08, 1.2, 800), ("z", 0.12, 0.6, 400)),
    ),
    posture=(0, 0.3, 0, 1.7, 0, 1.14, 0),
    place=(0.48, 0.05, 0.25),
    rate_hz=250,
    lag=0.015,
    delay=0.004,
    noise=0.35,
    bias=1.0,
    inertia_error=0.05,
    limits=(1.7, 8.0, 400.0),
    softest=0.3,
    saturation=0.035,
    armature=0.4,
)
# Made after the method, to check it: a spherical wrist, heavy and hard, with only its rate set.
HEAVY = Design(
    links=(
        *(("z", 0.25, 6, 16000), ("y", 0.45, 7, 16000), ("y", 0.12, 3, 11000)),
        *(("z", 0.33, 2.5, 2500), ("y", 0.09, 1.2, 2500), ("z", 0.11, 0.6, 1500)),
    ),
    posture=(0, 0.35, 1.45, 0, 1.34, 0),
    place=(0.55, -0.1, 0.3),
    rate_hz=400,
    lag=0.022,
    delay=0.005,
    noise=0.3,
    bias=1.2,
    inertia_error=0.03,
    limits=(),
    saturation=0.011,
    armature=0.6,
)
# Made last of all, and never tuned on: short, light and soft, slow to answer, and all but its rate
# left to the bridge's defaults.
LIGHT = Design(
    links=(
        *(("z", 0.18, 1.5, 1800), ("y", 0.3, 1.8, 2200), ("y", 0.27, 1.1, 1400)),
        *(("y", 0.08, 0.4, 450), ("x", 0.07, 0.35, 450), ("z", 0.09, 0.2, 250)),
    ),
    posture=(0, 0.25, 1.45, 1.44, 0, 0),
    place=(0.36, 0.08, 0.17),
    rate_hz=200,
    lag=0.04,
    delay=0.003,
    noise=0.15,
    bias=0.5,
    inertia_error=0.08,
    limits=(),
    saturation=0.04,
    armature=0.12,
)
DESIGNS = {"stiff": STIFF, "seven": SEVEN, "heavy": HEAVY, "light": LIGHT}


class ContactArm:
    """Owns the simulation. `scene` is MJCF for the world, and `tool` for the tool's body, whose
    origin is the tool's point and whose z points out of the arm. `extra` goes at the top level.

    `load` is kilograms at the tool that the arm does not know of. `hand` may be set to a function
    of the arm that gives newtons on `hand_body`. A body named "object" is held by closed fingers.
    `settings` are added to the `[robot]` table.
    """

    def __init__(
        self, design=STIFF, scene="", tool=TIP, extra="", load=0.0, place=None, seed=0, **settings
    ):
        self.design, self.joints = design, len(design.links)
        self.model = mujoco.MjModel.from_xml_string(_mjcf(design, scene, tool, extra, load))
        self.data, self.dt = mujoco.MjData(self.model), 1 / design.rate_hz
        self.hand, self.hand_body, self.opening = None, "tool", 1.0
        self.settings = {
            "rate_hz": design.rate_hz,
            "simulated": True,
            **dict(zip(("velocity", "acceleration", "jerk"), design.limits, strict=False)),
            **settings,
        }
        self.robot = UrdfArmSettings(
            **{key: value for key, value in self.settings.items() if key != "gripper"}
        ).robot("bridged arm", self.urdf, self.settings.get("gripper", False))
        self.kinematics = self.robot.kinematics()
        self.data.qpos[: self.joints] = self._goal = self.solve(place or design.place)
        self._command = self._goal.copy()
        self._springs = np.array([link[3] for link in design.links], float)
        self._random = np.random.default_rng(seed)
        self._scale = np.sqrt(self._springs / self._springs[0])
        self._bias = design.bias * self._scale * self._random.normal(size=self.joints)
        self._efforts = deque(maxlen=round(design.delay / STEP) + 1)
        self._rows, self._load = [], load
        self._tool = self.model.body("tool").id
        self._is_arm = self.model.body_rootid == self.model.body_rootid[self._tool]
        self._inertia = np.zeros(self.model.nv)
        mujoco.mj_forward(self.model, self.data)
        inertias = np.array([self._inertial(unit)[j] for j, unit in enumerate(np.eye(self.joints))])
        self._dampers = 1.4 * np.sqrt(self._springs * inertias)
        for _ in range(round(0.2 / self.dt)):  # a load makes it sag
            self.step({"mode": "off"})
        self._rows.clear()

    @cached_property
    def urdf(self):
        heights = np.cumsum([0, *(link[1] for link in self.design.links)])
        axes = [
            Axis(f"j{j}", (0, 0, heights[j]), np.eye(3)["xyz".index(link[0])], -3.0, 3.0)
            for j, link in enumerate(self.design.links)
        ]
        return chain_urdf(axes, (0, 0, heights[-1]), (0, 0, 0))

    def solve(self, place):
        """The joints that put the tool at a place, pointing down."""
        rotation = self.kinematics.forward(self.design.posture)[3:]
        return self.kinematics.solutions([*place, *rotation], self.design.posture)[0]

    @property
    def place(self):
        return self.data.xpos[self._tool].copy()

    @property
    def log(self):
        """A row for each command: `time`, the tool's `place`, the net `force` of contacts on the
        arm, its `peak` size within the tick, and the `command` with its `stiffness`."""
        shapes = {"place": 3, "force": 3, "peak": (), "command": self.joints, "stiffness": ()}
        fields = [(name, float, shape) for name, shape in {"time": (), **shapes}.items()]
        return np.array(self._rows[:], fields)

    def state(self):
        """What the bridge is sent."""
        noise = self.design.noise * self._scale * self._random.normal(size=self.joints)
        return {
            "positions": self.data.qpos[: self.joints].tolist(),
            "effort": (self._efforts[0] + self._bias + noise).tolist(),
            "gripper": self.opening,
        }

    def step(self, command):
        """One tick under a command from the bridge."""
        model, data, n, mode = self.model, self.data, self.joints, command["mode"]
        if mode in ("hold", "track"):
            self._command = np.array(command["positions"])
        softest, stiffness = self.design.softest, command.get("stiffness", 1.0)
        share = softest + (1 - softest) * stiffness
        springs, dampers = share * self._springs, np.sqrt(share) * self._dampers
        if mode == "guide":
            self._command, self._goal = data.qpos[:n].copy(), data.qpos[:n].copy()
            springs, dampers = 0 * springs, 0.05 * dampers
        model.dof_damping[:n] = dampers
        self._move_fingers(command.get("gripper"))
        data.xfrc_applied[:] = 0
        if self.hand:
            data.xfrc_applied[model.body(self.hand_body).id, :3] = self.hand(self)
        peak, most = 0.0, self.design.saturation * self._springs
        for _ in range(round(self.dt / STEP)):
            velocity = (self._command - self._goal) / (self.design.lag + STEP)
            self._goal = self._goal + velocity * STEP
            drag = dampers * data.qvel[:n]  # which MuJoCo takes off again, implicitly
            torque = springs * (self._goal - data.qpos[:n]) + dampers * velocity - drag
            data.qfrc_applied[:n] = np.minimum(np.maximum(torque, -most), most) + drag
            before = data.qvel[:n].copy()
            mujoco.mj_step(model, data)
            force = self._measure((data.qvel[:n] - before) / STEP)
            peak = max(peak, force @ force)
        self._rows.append((data.time, self.place, force, peak**0.5, self._command, stiffness))

    def _measure(self, acceleration):
        """Notes the effort, and gives the net force of contacts on the arm."""
        model, data, n = self.model, self.data, self.joints
        effort = data.qfrc_constraint[:n] + self.design.inertia_error * self._inertial(acceleration)
        force = np.zeros(3)
        if self._load or self.hand:
            jacobian = np.zeros((3, model.nv))
            mujoco.mj_jacBody(model, data, jacobian, None, self._tool)
            # Like some robots' own estimates, this lacks the load's centripetal force.
            pull = self._load * (model.opt.gravity - jacobian[:, :n] @ acceleration)
            effort += pull @ jacobian[:, :n]
            hand = model.body(self.hand_body).id
            mujoco.mj_jacBodyCom(model, data, jacobian, None, hand)
            effort += data.xfrc_applied[hand, :3] @ jacobian[:, :n]
        for index in range(data.ncon):
            contact, wrench = data.contact[index], np.zeros(6)
            first, second = self._is_arm[model.geom_bodyid[contact.geom]]
            if first != second:
                mujoco.mj_contactForce(model, data, index, wrench)
                force += (1 if second else -1) * wrench[:3] @ contact.frame.reshape(3, 3)
        self._efforts.append(effort)
        return force

    def _inertial(self, acceleration):
        wanted = np.zeros(self.model.nv)
        wanted[: self.joints] = acceleration
        mujoco.mj_mulM(self.model, self.data, self._inertia, wanted)
        return self._inertia[: self.joints].copy()

    def _move_fingers(self, goal):
        if goal is not None:
            self.opening += float(np.clip(goal - self.opening, -4 * self.dt, 4 * self.dt))
        weld = mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_EQUALITY, "grasp")
        if weld >= 0 and self.data.eq_active[weld] != (self.opening < 0.3):
            tool, thing = self.data.body("tool"), self.data.body("object")
            inverse, relative = tool.xquat * [1, -1, -1, -1], self.model.eq_data[weld, 3:10]
            mujoco.mju_rotVecQuat(relative[:3], thing.xpos - tool.xpos, inverse)
            mujoco.mju_mulQuat(relative[3:], inverse, thing.xquat)
            self.data.eq_active[weld] = self.opening < 0.3


def surface(stiffness, place, size=(0.3, 0.3, 0.02), friction=0.3, euler=(0, 0, 0)):
    """MJCF for a slab on a spring of so many N/m, with the middle of its top at `place`.

    MuJoCo's own contacts are as stiff as the bodies are heavy, so the spring sets the stiffness.
    """
    return f"""
    <body pos="{_text(place)}" euler="{_text(euler)}" gravcomp="1">
      <joint type="slide" axis="0 0 1" stiffness="{stiffness}" damping="{0.0005 * stiffness}"/>
      <geom type="box" size="{_text(size)}" pos="0 0 {-size[2]}" mass="0.1" priority="1"
        friction="{friction}" solref="0.003 1" solimp="0.99 0.99 0.001"/>
    </body>"""


def _text(values):
    return " ".join(f"{value:g}" for value in values)


def _mjcf(design, scene, tool, extra, load):
    arm, height = "", 0.0
    for j, (axis, length, mass, spring) in enumerate(design.links):
        is_last = j == len(design.links) - 1
        radius = 0.015 if is_last else 0.04 if length > 0.1 else 0.03
        arm += f"""
        <body name="link{j}" pos="0 0 {height}" gravcomp="1">
          <joint axis="{_text(np.eye(3)["xyz".index(axis)])}"
            armature="{design.armature * spring / design.links[0][3]}"/>
          <geom type="capsule" size="{radius}" fromto="0 0 0 0 0 {length - 0.06 * is_last}"
            mass="{mass}" contype="{2 * (j > 0)}" conaffinity="0"/>"""
        height = length
    weight = f'<body><inertial pos="0 0 0" mass="{load}" diaginertia="1e-3 1e-3 1e-3"/></body>'
    grasp = '<equality><weld name="grasp" body1="tool" body2="object" active="false"/></equality>'
    return f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{STEP}" integrator="implicitfast" cone="elliptic"/>
      <default>
        <geom contype="1" conaffinity="3"/><equality solref="0.005 1"/>
        <default class="tool"><geom contype="2" conaffinity="0"/></default>
      </default>
      <worldbody>
        {arm}
        <body name="tool" pos="0 0 {height}" gravcomp="1" childclass="tool">
          {tool}{weight * (load > 0)}
        </body>
        {"</body>" * len(design.links)}
        {scene}
      </worldbody>
      {grasp * ('name="object"' in scene)}{extra}
    </mujoco>"""


class InLockstep(Lockstep):
    """The real loop and a ContactArm, enabled. `limits` are those of the `[limits]` table.

    `skips` may be set to a function of the tick's number that says whether its command is lost.
    """

    def __init__(self, arm, **limits):
        self.arm, self.skips, self._count = arm, None, 0
        super().__init__(robot=arm.robot.tightened(LimitSettings(**limits)))
        self.run(round(0.3 / self.dt))
        assert self.order(Opcode.ENABLE)

    def simulate(self, ticks):
        reading, command = self.loop.reading, self.loop.command
        for _ in range(ticks):
            self._count += 1
            if self.skips and self.skips(self._count):
                self.loop.tick(self.clock.wait(), False)
                self.arm.step({"mode": "off"})
                continue
            state = self.arm.state()
            reading.positions, reading.gripper = state["positions"], state["gripper"]
            reading.effort = state.get("effort") or [np.nan] * self.arm.joints
            reading.grip = Grip[state.get("grip", "unknown").upper()]
            self.loop.tick(self.clock.wait(), True)
            self.arm.step(
                {
                    "mode": Mode(command.mode).name.lower(),
                    "positions": command.positions,
                    "stiffness": command.stiffness,
                    "gripper": None if np.isnan(command.gripper) else command.gripper,
                }
            )


@contextmanager
def bridged(arm, config=""):
    """The real daemon, enabled, with the arm behind its bridge. The arm's time is its commands'.

    Set `daemon.arm` to another arm of the same design to change the scene, while disabled.
    """
    with tempfile.TemporaryDirectory(prefix="arm-") as folder:
        Path(folder, "arm.urdf").write_text(arm.urdf)
        table = {"driver": "bridge", "socket": f"{folder}/s", "urdf": f"{folder}/arm.urdf"}
        lines = (f"{key} = {json.dumps(value)}" for key, value in (table | arm.settings).items())
        daemon, done = Daemon("\n".join(["[robot]", *lines, config]), sim=False), threading.Event()
        daemon.arm = arm

        def serve():
            claim_processor()  # or its time would run slower than the commands'
            with zmq.Context() as context, context.socket(zmq.DEALER) as link:
                link.conflate, link.linger = True, 0
                link.connect(f"ipc://{folder}/s")
                while not done.is_set():
                    link.send(msgpack.packb(daemon.arm.state()))
                    if link.poll(100):
                        daemon.arm.step(msgpack.unpackb(link.recv()))

        program = threading.Thread(target=serve, daemon=True)
        program.start()
        try:
            with daemon:
                wait_for(lambda: len(arm.log) * arm.dt > 0.3 or daemon.state == "fault")
                daemon("robot.enable")
                yield daemon
        finally:
            done.set()
            program.join()
