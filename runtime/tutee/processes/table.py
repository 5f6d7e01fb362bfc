"""Every child process of the service, one row each. Times are in seconds."""

from collections.abc import Mapping
from typing import NamedTuple


class ProcessConfig(NamedTuple):
    name: str  # in `daemon.status` and the log
    module: str  # run with `python -m`
    environment: Mapping[str, str]  # added to the service's
    heartbeat_timeout: float  # without a heartbeat, after which it is frozen
    start_timeout: float  # the same while it is starting
    # If set, time spent computing or waiting for a core does not count towards those timeouts,
    # and the process is frozen once it has used this much processor time without a heartbeat.
    busy_timeout: float | None
    exit_timeout: float  # from SIGTERM to SIGKILL, when the service ends
    # A process that is lost while starting, or younger than `stable_after`, is restarted after the
    # next of these delays, and the last repeats. Any other is restarted at once.
    restart_delays: tuple[float, ...]
    stable_after: float


CONTROL = ProcessConfig(
    name="control",
    module="tutee.control",
    environment={},
    heartbeat_timeout=1.5,  # an SDK can take a second to notice that its robot is gone
    start_timeout=30.0,  # includes connecting to the robot, each time
    busy_timeout=None,  # a loop that does not tick is unsafe, whatever the cause
    exit_timeout=5.0,  # to brake and release the robot
    restart_delays=(1.0,),
    stable_after=0.0,
)

SPEECH = ProcessConfig(
    name="speech",
    module="tutee.speech",
    environment={"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
    heartbeat_timeout=1.5,
    start_timeout=30.0,  # includes loading the model
    busy_timeout=30.0,  # on an overloaded machine, a restart only adds to the load
    exit_timeout=0.0,
    restart_delays=(0.1, 0.3, 0.7, 1.5),
    stable_after=2.0,
)

CAMERA = ProcessConfig(
    name="camera",
    module="tutee.vision",
    environment={
        "OPENBLAS_NUM_THREADS": "1",
        "LP_NUM_THREADS": "0",  # of the software renderer
        "OPENCV_IO_MAX_IMAGE_PIXELS": str(4096**2),
        "OPENCV_LOG_LEVEL": "SILENT",
    },
    heartbeat_timeout=8.0,  # a USB camera can take five seconds to start
    start_timeout=30.0,
    busy_timeout=120.0,  # to go through every lesson again
    exit_timeout=0.0,
    restart_delays=(0.3, 1.0, 3.0),
    stable_after=5.0,
)

PROCESSES = (CONTROL, SPEECH, CAMERA)
