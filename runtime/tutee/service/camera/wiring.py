"""Builds the camera's layer."""

from dataclasses import dataclass

from tutee.service.arm.wiring import Arm
from tutee.service.camera.calibrating import Calibrating
from tutee.service.camera.equipment import Equipment
from tutee.service.camera.lessons import Lessons
from tutee.service.camera.sight import ARM_PERIOD, Sight
from tutee.service.core.wiring import Core
from tutee.vision.messages import Settings


@dataclass(frozen=True)
class Camera:
    sight: Sight
    lessons: Lessons
    calibrating: Calibrating


def build(core: Core, arm: Arm) -> Camera:
    own, robot, storage = core.settings.camera, core.settings.robot, core.storage
    table = (core.settings.workspace.floor or 0.0) if own.table is None else own.table
    mjcf = str(core.folders.locate(robot["model"])) if robot.get("driver") == "mujoco" else None
    control, executor, planner = arm.control, arm.executor, arm.planner
    sight = Sight(
        Settings(own.located(core.folders), table, mjcf),
        control,
        executor,
        planner,
        arm.surroundings,
        core.supervisor,
        storage,
        core.events,
        core.background,
    )
    lessons = Lessons(sight, executor, core.questions, storage, core.events)
    calibrating = Calibrating(sight, control, executor, planner)
    devices = core.folders.locate(own.devices) if own.source is None else None
    equipment = Equipment(sight, devices, core.background)
    core.background.every(ARM_PERIOD, "Telling the camera of the arm", sight.update)
    core.background.on_close(sight.process.close)
    core.expose(sight, lessons, calibrating, equipment)
    return Camera(sight, lessons, calibrating)
