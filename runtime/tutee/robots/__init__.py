"""Drivers. Each is found by name in the `tutee.drivers` entry-point group."""

from tutee._native.driver_io import Command, Grip, Mode, Reading
from tutee.robots.description import Limits, Robot
from tutee.robots.driver import Driver, DriverError, PolledDriver, make_driver

__all__ = [
    "Command",
    "Driver",
    "DriverError",
    "Grip",
    "Limits",
    "Mode",
    "PolledDriver",
    "Reading",
    "Robot",
    "make_driver",
]
