"""Any arm that has an MJCF file, simulated by MuJoCo in real time."""

import logging
import math
import os
import threading
from typing import Any

import mujoco
import numpy as np

from tutee._native.driver_io import Command, Mode, Reading
from tutee.arrays import Array
from tutee.config.settings import Metres, Positive, Section
from tutee.errors import InputError
from tutee.robots.bodies.mujoco import mujoco_body
from tutee.robots.description import Limits, Robot, fingerprint
from tutee.robots.driver import DriverError, PolledDriver, locate, ordinary_priority
from tutee.robots.mjcf import Mjcf, make_force_actuator
from tutee.robots.mujoco_gripper import Gripper
from tutee.robots.mujoco_scene import MujocoScene
from tutee.world.body import Body

log = logging.getLogger(__name__)

RATE = 500
FRAME_TICKS = 10
BANDWIDTH = 40.0  # rad/s, that a servo has at least
STICTION = 0.002  # radians of error at which a servo overcomes its joint's friction
MIN_STIFFNESS = 0.5  # of full stiffness
GUIDE_DAMPING = 0.05  # of the servo's
# Seconds. Unsmoothed, the torque for the arm's inertia makes a force loop ring on a hard surface.
SMOOTHING = 0.02
THICKEST_AIR = 2.0  # kg/m³
HAND_LAG, HAND_SPEED = 0.03, 2.0  # seconds, rad/s


class MujocoArm(PolledDriver):
    """Owns the model, its simulation, and the goal of each servo.

    Position and torque actuators both become a force, within their own limits. The spring, the
    damper and the arm's weight are worked out here, each tick. The damper is stable however light a
    link is, because a tick's worth of it is added to the joint's armature. MuJoCo's own implicit
    damping does the same unknown to its contact solver, which then shakes what the fingers hold.
    """

    may_overrun = True  # a heavy scene takes longer than its tick
    scene: MujocoScene
    _goal: Array  # where the servos are pulling the joints

    class Settings(Section, frozen=True):
        model: str
        tool: str | None = None
        start: list[Metres] | None = None
        gripper: str | list[str] | None = None
        gripper_inverted: bool = False
        grip_force: Positive = 20.0
        viewer: bool = False
        publish: bool = True

    def __init__(self, settings: Settings) -> None:
        if settings.viewer and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise InputError("[robot] viewer needs a display, and there is none.", "bad_config")
        mujoco.set_mju_user_warning(log.warning)  # or it writes a log file where it was started
        self._settings = settings
        self._arm = arm = Mjcf(locate(settings.model), settings.tool)
        self.model, self.data = arm.model, mujoco.MjData(arm.model)
        self._slots, self._dofs = np.array(arm.slots), np.array(arm.dofs)
        self._actuators = np.array(arm.actuators)
        fingers = arm.fingers(settings.gripper, settings.gripper_inverted)
        self._viewer: Any = None
        self._ticks = 0
        self._velocity = np.zeros(len(arm.dofs))  # as commanded, smoothed

        self._substeps = math.ceil(1 / RATE / self.model.opt.timestep)
        self.model.opt.timestep = 1 / RATE / self._substeps
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        if self.model.opt.density < THICKEST_AIR:
            # MuJoCo takes a link's area from its inertia, so air can use up a wrist's whole torque.
            self.model.opt.density = 0
        self._fit_servos()
        force = settings.grip_force
        self._gripper = Gripper(self.model, fingers, force, 1 / RATE) if fingers else None
        self._reset()
        self.scene = MujocoScene(arm, self.data, self._reset, settings.publish)

        count, urdf = len(arm.names), arm.urdf()
        lower, upper = arm.ranges.T.tolist()
        self.robot = Robot(
            model=f"MuJoCo {locate(settings.model).stem}",
            joints=arm.names,
            limits=Limits(lower, upper, [2.0] * count, [10.0] * count, [1000.0] * count),
            rate_hz=RATE,
            urdf=urdf,
            tool="tool",
            lag=0.0,
            tolerance=0.05,
            floats=True,
            has_gripper=self._gripper is not None,
            simulated=True,
            calibration=fingerprint(urdf),
        )

    def body(self) -> Body:
        return mujoco_body(self._arm, self.robot.kinematics(), self.data, self._gripper)

    def connect(self) -> None:
        if self._settings.viewer and not self._viewer:
            from mujoco.viewer import launch_passive

            others = set(threading.enumerate())
            with ordinary_priority():
                self._viewer = launch_passive(self.model, self.data)
            self._drawing = set(threading.enumerate()) - others

    def read(self, reading: Reading) -> bool:
        with self.scene.lock:
            self._step(reading)
        return True

    def write(self, command: Command) -> None:
        with self.scene.lock:
            self._follow(command)

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()
            self._viewer = None
            for thread in self._drawing:  # or exiting would take the window from under it
                thread.join(1)

    def _step(self, reading: Reading) -> None:
        mujoco.mj_step(self.model, self.data, self._substeps)
        if self.data.warning.number[_DIVERGENCE_WARNINGS].any():
            self._reset()
            raise DriverError(
                "the simulation blew up and is back at its start. Look for overlapping bodies"
            )
        reading.positions = self.data.qpos[self._slots].tolist()
        reading.effort = self._external_torque().tolist()
        if self._gripper:
            self._gripper.read(self.data, reading)
        self._ticks += 1
        if self._viewer and self._ticks % FRAME_TICKS == 0 and self._viewer.is_running():
            self._viewer.sync()

    def _follow(self, command: Command) -> None:
        stiffness, damping, velocity = 1.0, 1.0, np.zeros(len(self._dofs))
        if (hand := command.hand) and command.mode != Mode.HOLD:
            velocity = np.clip((hand - self._goal) / HAND_LAG, -HAND_SPEED, HAND_SPEED)
            self._goal += velocity / RATE
        elif command.mode == Mode.GUIDE:
            self._goal, damping = self.data.qpos[self._slots], GUIDE_DAMPING
        elif command.mode != Mode.OFF:
            self._goal, velocity = np.array(command.positions), np.array(command.velocities)
            stiffness = MIN_STIFFNESS + (1 - MIN_STIFFNESS) * command.stiffness
        if self._gripper and command.mode != Mode.OFF and not math.isnan(command.gripper):
            self._gripper.request(command.gripper)
        self._actuate(stiffness, damping, velocity)
        acceleration = (command.velocities - self._velocity) / SMOOTHING
        self._velocity += acceleration / RATE
        if command.mode == Mode.TRACK and not hand:
            self._accelerate(acceleration)

    def _actuate(self, stiffness: float, damping: float, velocity: Array) -> None:
        data, dampers = self.data, damping * self._dampers
        weight = (data.qfrc_bias - data.qfrc_gravcomp - data.qfrc_spring)[self._dofs]
        torque = weight + stiffness * self._springs * (self._goal - data.qpos[self._slots])
        torque += (dampers + self._drag) * velocity - dampers * data.qvel[self._dofs]
        data.ctrl[self._actuators] = torque / self._gears
        self.model.dof_armature[self._dofs] = self._armature + dampers / RATE
        if self._gripper:
            self._gripper.actuate(data)

    def _accelerate(self, acceleration: Array) -> None:
        """Adds the torque that the arm's inertia needs, so that it never trails as if held."""
        wanted, torque = np.zeros((2, self.model.nv))
        wanted[self._dofs] = acceleration
        mujoco.mj_mulM(self.model, self.data, torque, wanted)
        own = torque[self._dofs] - self._dampers / RATE * acceleration
        self.data.ctrl[self._actuators] += own / self._gears

    def _external_torque(self) -> Array:
        """Of contacts and applied forces. The joints' own friction and end stops are left out."""
        data = self.data
        torque = data.qfrc_smooth - data.qfrc_passive + data.qfrc_bias - data.qfrc_actuator
        if data.nefc > (first_contact := data.ne + data.nf + data.nl):
            forces, of_contacts = data.efc_force.copy(), np.empty(self.model.nv)
            forces[:first_contact] = 0
            mujoco.mj_mulJacTVec(self.model, data, of_contacts, forces)
            torque += of_contacts
        return np.asarray(torque[self._dofs])

    def _fit_servos(self) -> None:
        """Keeps the gains of a position actuator, unless they are too weak to track."""
        model, inertias = self.model, self._arm.greatest_inertias()
        self._gears = model.actuator_gear[self._actuators, 0]
        self._drag, self._armature = model.dof_damping[self._dofs], model.dof_armature[self._dofs]
        _, springs, dampers = -model.actuator_biasprm[self._actuators, :3].T * self._gears**2
        friction = model.dof_frictionloss[self._dofs]
        self._springs = np.max([springs, inertias * BANDWIDTH**2, friction / STICTION], axis=0)
        critical = 2 * np.sqrt(self._springs * inertias)
        self._dampers = np.max([dampers, critical, 2 * self._springs / RATE], axis=0)
        for actuator in self._arm.actuators:
            make_force_actuator(model, actuator)

    def _reset(self) -> None:
        model, data, start = self.model, self.data, self._settings.start
        mujoco.mj_resetData(model, data)
        if model.nkey:
            keys = [model.key(i).name for i in range(model.nkey)]
            mujoco.mj_resetDataKeyframe(model, data, keys.index("home") if "home" in keys else 0)
        if start is not None and len(start) != len(self._slots):
            raise InputError(
                f"[robot] start has {len(start)} values, for {', '.join(self._arm.names)}.",
                "bad_config",
            )
        self._goal = np.clip(start or data.qpos[self._slots], *self._arm.ranges.T)
        data.qpos[self._slots] = self._goal
        mujoco.mj_forward(model, data)
        if self._gripper:
            self._gripper.reset(data)
        self._actuate(1.0, 1.0, np.zeros(len(self._dofs)))


_DIVERGENCE_WARNINGS = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{what}")) for what in ("QPOS", "QVEL", "QACC")
]
