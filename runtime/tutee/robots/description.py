"""What a driver declares about its robot."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.config.settings import LimitSettings
from tutee.errors import InputError
from tutee.world import Kinematics

HARDWARE_TOOL_SPEED = 0.25  # m/s
FORCE_LIMIT = 70.0  # newtons
# N/m of a stiff arm on a hard surface, and the seconds in which it feels that and brakes.
HARD_CONTACT, REACTION = 35e3, 0.015


class Limits(Struct, frozen=True):
    """One value for each joint, in radians (or metres) and seconds."""

    lower: list[float]
    upper: list[float]
    velocity: list[float]
    acceleration: list[float]
    jerk: list[float]


UNFOLDING, UNFOLDING_SHARE = 0.4, 1 / 3  # radians from a rest region that are near it; of its depth


class RestRegion(Struct, frozen=True):
    """Joint positions in which an arm lies on the table that it stands on.

    There, the model may have links up to `depth` metres below the base, and up to `folding`
    metres inside each other. They part gradually, so near it `folding` still applies, with a share
    of `depth`. Anywhere else, the checks apply as usual.
    """

    lower: list[float]
    upper: list[float]
    depth: float
    folding: float

    def share(self, path: Array) -> Array:
        """Of `depth`, for each row of joint positions. It is 0 for one that is not near."""
        outside = np.maximum(self.lower - path, path - self.upper).max(axis=1)
        return np.select([outside <= 0, outside <= UNFOLDING], [1, UNFOLDING_SHARE])


class Robot(Struct, frozen=True, kw_only=True):
    model: str
    joints: list[str]
    limits: Limits
    collision_limits: Limits | None = None  # with which it may brake harder, as it meets something
    rate_hz: float
    urdf: str  # the text of the file
    tool: str  # the link whose pose is the tool's
    lag: float  # seconds by which the servos trail the command
    tolerance: float  # radians of further error that mean that the arm is being held
    sag: float = 0.0  # radians by which its weight may hold a joint off its command, as well
    floats: bool  # whether it carries its own weight while it is guided
    has_gripper: bool
    simulated: bool
    calibration: str = ""  # changes whenever the same joint values would mean another pose
    tool_speed: float | None = None  # m/s
    stream_speed: float | None = None  # m/s of the tool in teleoperation
    force_limit: float = FORCE_LIMIT  # newtons that no contact may exceed
    contact_force: float = 25.0  # newtons of unexpected contact that are a collision
    effort_teaches: bool = True  # whether its effort is true enough to learn a force from
    rest: RestRegion | None = None

    @property
    def identity(self) -> str:
        """Skills taught under one identity are not trusted under another."""
        kind = "simulated" if self.simulated else ""
        return " ".join(filter(None, (kind, self.model, self.tool, self.calibration)))

    def kinematics(self) -> Kinematics:
        return Kinematics(
            self.urdf, self.joints, self.tool, lower=self.limits.lower, upper=self.limits.upper
        )

    def landing_speed(self, force: float) -> float:
        """The m/s at which it can meet something hard, and stop within so many newtons."""
        return force / (HARD_CONTACT * (REACTION + 1 / self.rate_hz + self.lag / 2))

    def tightened(self, settings: LimitSettings) -> "Robot":
        default = None if self.simulated else HARDWARE_TOOL_SPEED
        safe_landing = self.landing_speed(settings.force) if settings.force else None
        hardest = self.collision_limits
        return structs.replace(
            self,
            limits=self._tightened(self.limits, settings),
            collision_limits=hardest and self._tightened(hardest, settings),
            tool_speed=settings.tool_speed or default,
            stream_speed=settings.stream_speed or safe_landing,
            force_limit=settings.force or self.force_limit,
            contact_force=settings.contact_force or self.contact_force,
        )

    def _tightened(self, given: Limits, settings: LimitSettings) -> Limits:
        limits = structs.asdict(given)
        for name, own in limits.items():
            asked = getattr(settings, name)
            if isinstance(asked, list) and len(asked) != len(own):
                raise InputError(
                    f"[limits] {name} has {len(asked)} values; {self.model} has {len(own)} joints.",
                    "bad_config",
                )
            if asked is not None:
                limits[name] = (np.maximum if name == "lower" else np.minimum)(own, asked).tolist()
        for joint, lower, upper in zip(self.joints, limits["lower"], limits["upper"], strict=True):
            if not lower < upper:
                raise InputError(
                    f"[limits] leaves {joint} no room: from {lower:g} to {upper:g}.", "bad_config"
                )
        return Limits(**limits)


class Axis(NamedTuple):
    """A joint as it lies in the base frame when every joint is at zero."""

    name: str
    point: ArrayLike  # metres
    direction: ArrayLike
    lower: float
    upper: float
    slides: bool = False


def chain_urdf(axes: Sequence[Axis], tool_point: ArrayLike, tool_rpy: ArrayLike) -> str:
    """A URDF that ends in the link "tool", whose pose with every joint at zero is given."""
    robot, parent, origin = Element("robot", name="arm"), "base", np.zeros(3)

    def text(values: ArrayLike) -> str:
        return " ".join(f"{value:.12g}" for value in np.ravel(values))

    def add(name: str, kind: str, child: str, point: ArrayLike, rpy: ArrayLike) -> Element:
        nonlocal parent, origin
        SubElement(robot, "link", name=child)
        joint = SubElement(robot, "joint", name=name, type=kind)
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        SubElement(joint, "origin", xyz=text(np.asarray(point) - origin), rpy=text(rpy))
        parent, origin = child, np.asarray(point)
        return joint

    SubElement(robot, "link", name=parent)
    for index, axis in enumerate(axes, 1):
        kind = "prismatic" if axis.slides else "revolute"
        joint = add(axis.name, kind, f"link{index}", axis.point, np.zeros(3))
        SubElement(joint, "axis", xyz=text(axis.direction))
        SubElement(joint, "limit", lower=text(axis.lower), upper=text(axis.upper))
    add("tool_mount", "fixed", "tool", tool_point, tool_rpy)
    return tostring(robot, "unicode")


def fingerprint(*facts: object) -> str:
    """A short name for plain values, to serve as `Robot.calibration`."""
    return f"{zlib.crc32(repr(facts).encode()):08x}"  # hashlib would load 4 MB of OpenSSL
