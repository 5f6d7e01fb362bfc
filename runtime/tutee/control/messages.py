"""What control tells the service outside the shared memory."""

from msgspec import Struct

from tutee.robots import Robot


class ControlStarted(Struct, tag=True):
    robot: Robot
    realtime: bool
    memory_locked: bool
    advice: str  # how to get whichever of the two is missing
    pickled_body: bytes


class Loading(Struct, tag=True):
    """A heartbeat while the arm's shapes are being made."""


class Refused(Struct, tag=True):
    code: str
    message: str


class DriverHealth(Struct, tag=True):
    fault: str | None  # "" while all is well; None while connecting
    vitals: dict[str, float] = {}  # such as temperatures


Report = ControlStarted | Loading | Refused | DriverHealth
