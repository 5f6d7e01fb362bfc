"""What control and the service tell each other outside the shared memory."""

import numpy as np
from msgspec import Struct, msgpack

from tutee.robots import Robot
from tutee.robots.simulated_scene import Layout, Poses
from tutee.world.body import Body


class ControlStarted(Struct, tag=True):
    robot: Robot
    realtime: bool
    memory_locked: bool
    advice: str  # how to get whichever of the two is missing
    body: bytes  # from `encode_body`
    scene: Layout | None


class Loading(Struct, tag=True):
    """A heartbeat while the arm's shapes are being made."""


class Refused(Struct, tag=True):
    code: str
    message: str


class DriverHealth(Struct, tag=True):
    fault: str | None  # "" while all is well; None while connecting
    vitals: dict[str, float] = {}  # such as temperatures


class ObjectPoses(Struct, tag=True):
    poses: Poses
    appearance: bytes
    answers: int | None = None  # the number of an `Arrange`


class Arrange(Struct):
    """From the service, for `SimulatedScene.arrange`."""

    number: int
    objects: Poses
    reset: bool


Report = ControlStarted | Loading | Refused | DriverHealth | ObjectPoses


def encode_body(body: Body) -> bytes:
    def plain(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        return value.shape, value.astype(float).tobytes()

    return msgpack.encode(body, enc_hook=plain)


def decode_body(data: bytes) -> Body:
    return msgpack.decode(
        data, type=Body, dec_hook=lambda _, array: np.frombuffer(array[1]).reshape(array[0]).copy()
    )
