"""franky-sim and DDS use every interface, so they only ever run in a network of their own.

As a program, this is started in a new network namespace, and runs a Python module there.
"""

import fcntl
import json
import os
import select
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
ROS = Path(sys.prefix) / "ros"


def _network():
    return str(Path("/proc/self/ns/net").readlink())


IS_INSIDE = os.environ.get("TUTEE_TEST_OUTER_NETWORK", _network()) != _network()
DRIVER = os.environ["TUTEE_TEST_DRIVER"] if IS_INSIDE else None


def run_inside(driver, module, *arguments):
    """Returns what the module printed. Skips where that driver's simulator cannot run."""
    environment = {"TUTEE_TEST_OUTER_NETWORK": _network(), "TUTEE_TEST_DRIVER": driver}
    done = subprocess.run(
        [*_launcher(), sys.executable, "-m", __name__, module, *arguments],
        env=os.environ | environment | (_ros_environment() if driver == "ros2" else {}),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_cases(driver):
    run_inside(driver, "pytest", "-q", "-p", "no:cacheprovider", f"tests/robots/{driver}_cases.py")


def claim_processor():
    """For a simulator. A real robot has a processor of its own, and is never starved by tests."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def serve(bench):
    """Steps a simulator while it is plugged in, and calls the methods named on standard input."""
    while True:
        if select.select([sys.stdin], [], [], 0 if bench.plugged else None)[0]:
            if not (line := sys.stdin.readline()):
                return
            name, *arguments = json.loads(line)
            print(json.dumps(getattr(bench, name)(*arguments)), flush=True)
        if bench.plugged:
            bench.step()


def _launcher():
    """The words that start a command in a new namespace."""
    for words in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        try:
            subprocess.run([*words, "true"], check=True, capture_output=True, text=True)
        except OSError as error:
            problem = str(error)
        except subprocess.CalledProcessError as error:
            problem = error.stderr.strip()
        else:
            return words
    pytest.skip(f"no network namespace can be made here: {problem}")


def _ros_environment():
    """What ROS's setup.bash would set."""
    packages = next(ROS.glob("lib/python*/site-packages"), None)
    if not packages:
        pytest.skip(f"there is no ROS 2 in {ROS}; see tests/robots/ros2-requirements.txt")
    paths = {
        "PYTHONPATH": [*filter(None, [os.environ.get("PYTHONPATH")]), packages],
        "LD_LIBRARY_PATH": [ROS / "lib", *packages.glob("ros_*.libs")],
        "AMENT_PREFIX_PATH": [ROS],
    }
    return {name: ":".join(map(str, folders)) for name, folders in paths.items()} | {
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would reach outside the namespace
    }


if __name__ == "__main__":
    assert IS_INSIDE
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.execv(sys.executable, [sys.executable, "-m", *sys.argv[1:]])
