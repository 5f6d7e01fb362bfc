"""Makes the arm's body in a short-lived copy of the control process.

Covering meshes loads libraries and takes a few hundred megabytes, which control would otherwise
keep in its locked memory for good.
"""

import ctypes
import os
import select
import signal
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from msgspec import msgpack

from tutee.control.messages import Refused, decode_body, encode_body
from tutee.errors import TuteeError
from tutee.robots import Driver
from tutee.world.body import Body

_PR_SET_PDEATHSIG = 1
PATIENCE = 600.0  # seconds, after which the heartbeats end, and the service replaces control


def load_body(driver: Driver, heartbeat: Callable[[], object]) -> Body:
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        _write_body(driver, writing)
    os.close(writing)
    deadline = time.monotonic() + PATIENCE
    with os.fdopen(reading, "rb") as pipe:
        while not select.select([pipe], [], [], 1)[0] and time.monotonic() < deadline:
            heartbeat()
        data = pipe.read()
    if os.waitpid(pid, 0)[1]:
        raise TuteeError("bad_config", "The arm's shapes could not be made. The log says why.")
    result: bytes | Refused = msgpack.decode(data, type=bytes | Refused)
    if isinstance(result, Refused):
        raise TuteeError(result.code, result.message)
    return decode_body(result)


def _write_body(driver: Driver, fd: int) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        try:
            result: bytes | Refused = encode_body(driver.body())
        except TuteeError as error:
            result = Refused(error.code, str(error))
        with os.fdopen(fd, "wb") as pipe:
            pipe.write(msgpack.encode(result))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
