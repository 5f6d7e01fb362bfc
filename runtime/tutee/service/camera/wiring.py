"""Builds the camera's layer."""

from dataclasses import dataclass

from tutee.service.arm.wiring import Arm
from tutee.service.camera.calibrator import CameraCalibrator
from tutee.service.camera.equipment import Equipment
from tutee.service.camera.feed import ARM_PERIOD, CameraFeed
from tutee.service.camera.lessons import CameraLessons
from tutee.service.core.wiring import Core
from tutee.vision.messages import CameraProcessSettings


@dataclass(frozen=True)
class CameraLayer:
    feed: CameraFeed
    lessons: CameraLessons
    calibrator: CameraCalibrator


def build(core: Core, arm: Arm) -> CameraLayer:
    own, robot, storage = core.settings.camera, core.settings.robot, core.storage
    table = (core.settings.workspace.floor or 0.0) if own.table is None else own.table
    mjcf = str(core.folders.locate(robot["model"])) if robot.get("driver") == "mujoco" else None
    control, executor, planner = arm.control, arm.executor, arm.planner
    feed = CameraFeed(
        CameraProcessSettings(own.located(core.folders), table, mjcf),
        control,
        executor,
        planner,
        arm.surroundings,
        core.supervisor,
        storage,
        core.events,
        core.background,
    )
    lessons = CameraLessons(feed, executor, core.questions, storage, core.events)
    calibrator = CameraCalibrator(feed, control, executor, planner)
    devices = core.folders.locate(own.devices) if own.source is None else None
    equipment = Equipment(feed, devices, core.background)
    core.background.every(ARM_PERIOD, "Telling the camera of the arm", feed.update)
    core.background.on_close(feed.process.close)
    core.expose(feed, lessons, calibrator, equipment)
    return CameraLayer(feed, lessons, calibrator)
