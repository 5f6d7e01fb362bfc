"""What the daemon says of itself."""

import asyncio
import math
import os
import time
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from tutee import __version__
from tutee.arrays import Array
from tutee.protocol.methods import Access, method
from tutee.robots import Limits
from tutee.service.arm.run import RunSummary
from tutee.service.dialogue.speech_input import SpeechStatus
from tutee.service.skills.recorder import RecordingStatus
from tutee.service.wiring import Service
from tutee.world.body import Frame
from tutee.world.shapes.convex_pieces import convex_pieces


class Percentiles(Struct):
    p50: float
    p99: float
    max: float


class LoopStatus(Struct):
    rate_hz: float
    ticks: int
    missed: int
    realtime: bool
    memory_locked: bool
    advice: str
    late_us: Percentiles
    compute_us: Percentiles


class RobotStatus(Struct):
    model: str
    simulated: bool
    joints: list[str]
    positions: list[float]
    gripper: float | None
    grip: str
    force: list[float] | None  # newtons of contact on the tool, in the base frame, if sensed
    force_limit: float
    limits: Limits
    vitals: dict[str, float]
    shapes: str  # where they came from


class DaemonStatus(Struct, kw_only=True):
    state: str
    reason: str
    version: str = __version__
    boot_id: str
    now: float
    processes: dict[str, int | None]  # the id of the service, and of each child that is running
    robot: RobotStatus
    loop: LoopStatus
    speech: SpeechStatus
    run: RunSummary | None
    recording: RecordingStatus
    showing: str | None  # the plan that is being demonstrated
    teacher: str
    questions: int
    skills: int
    warnings: list[str]


class ArmDescription(Struct):
    identity: str
    kinematics: dict[str, Any]
    reach: float
    pose: list[float]
    tool_speed: float | None
    floats: bool


class LinkShape(Struct):
    name: str
    frame: int  # -1 is the base's
    pieces: list[Array]  # each is the convex hull of its spheres: rows of x y z and radius


class ArmShape(Struct):
    frames: tuple[Frame, ...]
    links: list[LinkShape]


class StatusReport:
    def __init__(self, service: Service, warnings: Sequence[Callable[[], str | None]]) -> None:
        self._service, self._warnings = service, warnings
        self.boot_id = uuid.uuid4().hex

    @method("daemon.status", Access.VIEW)
    def status(self) -> DaemonStatus:
        """The robot's state and the reason for it, and the health of each part."""
        service, control = self._service, self._service.arm.control
        executor = service.arm.executor
        robot, started, tick = control.robot, control.started, control.latest
        ticks, missed, late, compute = control.timing()
        run = executor.current or executor.paused
        return DaemonStatus(
            state=control.condition.state,
            reason=control.condition.reason,
            boot_id=self.boot_id,
            now=time.monotonic(),
            processes={"service": os.getpid(), **service.core.supervisor.pids()},
            robot=RobotStatus(
                robot.model,
                robot.simulated,
                robot.joints,
                tick.measured.tolist(),
                None if math.isnan(tick.gripper) else tick.gripper,
                tick.grip.name.lower(),
                None if tick.wrench is None else tick.wrench[:3].tolist(),
                robot.force_limit,
                robot.limits,
                control.vitals,
                control.body.source,
            ),
            loop=LoopStatus(
                robot.rate_hz,
                ticks,
                missed,
                started.realtime,
                started.memory_locked,
                started.advice,
                Percentiles(*late),
                Percentiles(*compute),
            ),
            speech=service.dialogue.speech.status,
            run=run.summary if run else None,
            recording=service.skills.recorder.progress,
            showing=service.plans.demonstrations.showing,
            teacher=service.core.teachers.current,
            questions=len(service.core.questions.list_open()),
            skills=len(service.skills.library.entries),
            warnings=[warning for check in self._warnings if (warning := check())],
        )

    @method("daemon.describe", Access.VIEW)
    async def describe(self) -> dict[str, dict[str, Any]]:
        """Every method, with JSON Schemas of its parameters and its result."""
        methods = sorted(self._service.core.methods.items())
        return await asyncio.to_thread(lambda: {name: each.description for name, each in methods})

    @method("robot.describe", Access.VIEW)
    def describe_arm(self) -> ArmDescription:
        """The arm's kinematics, and the pose of its tool now."""
        control, kinematics = self._service.arm.control, self._service.arm.planner.kinematics
        return ArmDescription(
            control.robot.identity,
            kinematics.describe(),
            kinematics.reach,
            kinematics.forward(control.latest.measured).tolist(),
            control.robot.tool_speed,
            control.robot.floats,
        )

    @method("robot.shape", Access.VIEW)
    async def shape(self) -> ArmShape:
        """The links that are checked for collisions, as convex pieces to draw, and their frames."""
        return await asyncio.to_thread(lambda: self._shape)

    @cached_property
    def _shape(self) -> ArmShape:
        body = self._service.arm.control.body
        links = [LinkShape(p.name, p.frame, convex_pieces(p.spheres)) for p in body.parts]
        return ArmShape(body.frames, links)
