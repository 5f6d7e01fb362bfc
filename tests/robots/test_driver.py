"""What PolledDriver.run makes of a driver that misbehaves; and the example files."""

import asyncio
import shutil
import threading
from pathlib import Path

import pytest

from tests.daemon import wait_for
from tests.robots.models import CRANE
from tests.robots.rigs import BUILTIN_URDF
from tests.robots.servo_bus import ServoBus
from tutee._native.clock import Clock
from tutee._native.loop import Loop
from tutee._native.shared_memory import SIZE, Link, Opcode
from tutee._native.state_machine import State
from tutee.config.settings import Settings, load_settings
from tutee.errors import InputError
from tutee.processes.supervisor import Supervisor
from tutee.robots import PolledDriver, make_driver
from tutee.service.arm.control import Control
from tutee.service.core.events import Events

CONFIG = Path(__file__).parents[2] / "config"


class Fragile(PolledDriver):
    robot = make_driver({"driver": "builtin"}).robot
    broken, links = "", 0

    def connect(self):
        self.links += 1
        self._use("connect")

    def read(self, reading):
        self._use("read")
        reading.positions = [0.0] * 6
        return True

    def write(self, command):
        self._use("write")

    def close(self):
        self.links -= 1
        raise OSError("it was closed already")

    def _use(self, call):
        if call == self.broken:
            raise KeyError(call)


@pytest.mark.parametrize("call", ["connect", "read", "write"])
def test_any_exception_is_a_stated_fault_that_can_be_recovered_from(call):
    driver, link, reports = Fragile(), Link(bytearray(SIZE)), []
    loop = Loop(link, driver.robot, driver.robot.kinematics().chain, 0.5)
    driver.broken = call
    running = threading.Thread(target=driver.run, args=(loop, Clock(link, 0.001), reports.append))
    running.start()
    try:
        wait_for(lambda: loop.state == State.FAULT and not driver.links)
        assert reports[-1] == f"KeyError: '{call}'"
        driver.broken = ""
        link.order(Opcode.RECOVER)
        wait_for(lambda: reports[-1] == "")
        link.order(Opcode.ENABLE)
        wait_for(lambda: loop.state == State.HOLDING)
    finally:
        loop.exiting = True
        running.join()
    assert driver.links == 0


def test_the_first_state_has_the_drivers_reason_however_late_the_service_looks(tmp_path):
    bus = ServoBus(tmp_path)  # which is not plugged in
    robot = {"driver": "so101", "port": str(bus.port), "calibration": str(bus.calibration)}

    async def first_condition(lock):
        control = Control(Settings(robot=robot), lock.fileno(), Events(), Supervisor())
        try:
            wait_for(lambda: control.timing()[0])
            await control.start()
            return control.condition
        finally:
            await control.close()

    with (tmp_path / "lock").open("w") as lock:
        condition = asyncio.run(first_condition(lock))
    assert condition.state == "fault"
    assert "Plug the arm in" in condition.reason


def test_the_built_in_arm_cannot_start_outside_its_range():
    with pytest.raises(InputError, match="start"):
        make_driver({"driver": "builtin", "start": [0, 90, 0, 0, 0, 0]})


@pytest.mark.parametrize("name", ["mujoco", "franka", "so101", "bridge"])
def test_each_example_file_sets_up_its_driver_with_a_floor(name, tmp_path, monkeypatch):
    if name == "franka":
        pytest.importorskip("pylibfranka")
    monkeypatch.setenv("TUTEE_HOME", str(tmp_path))
    ServoBus(tmp_path, "so101")
    shutil.copy(BUILTIN_URDF, tmp_path / "arm.urdf")
    (tmp_path / "arm.xml").write_text(CRANE)
    settings = load_settings(CONFIG / f"{name}.toml", required=True)
    driver = make_driver(settings.robot)  # which connects to nothing
    robot = driver.robot.tightened(settings.limits)
    assert settings.workspace.floor is not None
    assert robot.tool_speed == (None if name == "mujoco" else 0.25)
    text = (CONFIG / f"{name}.toml").read_text()
    assert all(f"{key} = " in text for key in driver.Settings.__struct_fields__)
