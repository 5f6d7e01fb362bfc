"""Makes the arm's body in a short-lived copy of the control process.

Covering meshes loads libraries and takes a few hundred megabytes, which control would otherwise
keep in its locked memory for good.
"""

import ctypes
import os
import pickle
import select
import signal
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from tutee.control.messages import Refused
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
    result: Body | Refused = pickle.loads(data)
    if isinstance(result, Refused):
        raise TuteeError(result.code, result.message)
    return result


def _write_body(driver: Driver, fd: int) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        try:
            result: Body | Refused = driver.body()
        except TuteeError as error:
            result = Refused(error.code, str(error))
        with os.fdopen(fd, "wb") as pipe:
            pickle.dump(result, pipe)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
