"""Poses, objects and kinematics."""

from tutee.world.calibration import FrameCalibration, calibrate
from tutee.world.kinematics import Kinematics
from tutee.world.objects import BASE, World
from tutee.world.scene import Scene

__all__ = ["BASE", "FrameCalibration", "Kinematics", "Scene", "World", "calibrate"]
