import re
import stat
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from tests.daemon import wait_for
from tests.robots.rigs import BUILTIN_URDF, Bridged
from tests.robots.stepper import Stepper
from tutee.errors import InputError
from tutee.robots import DriverError, make_driver

MANUAL = Path(__file__).parents[2] / "docs" / "bridge.md"
TABLE = {"driver": "bridge", "urdf": str(BUILTIN_URDF)}


@pytest.fixture
def program(tmp_path_factory):
    program = Bridged(tmp_path_factory.mktemp("b"))  # a socket's path must be short
    program.settings()
    program.switch_on()
    program.socket = program.folder / "arm.sock"
    program.arm = Stepper(**TABLE, socket=str(program.socket))
    yield program
    program.close()
    program.arm.driver.close()


def test_the_manuals_example_is_a_robot():
    (example,) = re.findall(r"```py\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    with Bridged.running(switched_on=False) as rig:
        command = [sys.executable, "-c", example, rig.folder / "arm.sock"]
        with subprocess.Popen(command) as process:
            try:
                rig.enable_soon()
                rig.daemon.run("robot.move", positions=np.full(6, 0.03))
                wait_for(lambda: rig.is_at(np.full(6, 0.03)))
            finally:
                process.kill()


def test_only_its_own_user_can_reach_the_socket(program):
    assert stat.S_IMODE(program.socket.stat().st_mode) == 0o600


def test_a_second_program_is_neither_heard_nor_answered(program):
    with zmq.Context() as context, context.socket(zmq.DEALER) as second:
        second.linger = 0
        second.connect(f"ipc://{program.socket}")
        for _ in range(20):
            second.send(msgpack.packb({"positions": [1.0] * 6}))
            program.arm.run(1)
            assert not second.poll(5)
    assert program.arm.measured.max() == 0.3


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"fault": "the door is open"}, "the door is open"),
        ({"positions": [0.0] * 5}, "5 values for j0"),
        ({"positions": [np.nan] * 6}, "cannot be read"),
        ({"positions": [0, -17, 17, 0, 17, 0]}, "j1 reads -17, which is outside its range"),
        ({"gripper": 100}, "gripper"),
        ({"position": []}, "unknown field"),
    ],
)
def test_a_bad_state_is_a_stated_fault(program, extra, message):
    program.extra = extra
    with pytest.raises(DriverError, match=message):
        wait_for(lambda: program.arm.run(1) is None)


def test_a_reading_that_jumps_is_a_fault_and_the_arm_is_not_sent_after_it():
    with Bridged.running() as rig:
        rig.enable_soon()
        goal = rig.positions + np.eye(6)[0]
        started = rig.daemon.under_way("robot.move", positions=goal)
        rig.extra = {"positions": [-2.0] * 6}
        run = rig.daemon.finish(started)
        assert (run["outcome"], "jumped to -2" in run["reason"]) == ("fault", True)
        assert np.diff(np.array(run["commanded"])[:, 0]).min() >= 0


def test_it_listens_on_no_network_and_replaces_no_file(tmp_path):
    with pytest.raises(InputError, match="socket"):
        make_driver(TABLE | {"socket": "tcp://127.0.0.1:5555"})
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(DriverError, match="not a socket"):
        make_driver(TABLE | {"socket": str(tmp_path / "notes")}).connect()
    assert (tmp_path / "notes").read_text() == "mine"
