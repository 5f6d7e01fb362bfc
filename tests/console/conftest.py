import pytest

from tests.console.support import CHROMIUM, LAPTOP, PHONE, Console, Window, chromium
from tests.daemon import HOME_POSE, Daemon, wait_for


@pytest.fixture(scope="package")
def shared():
    with Daemon(tcp=True) as daemon:
        yield daemon


@pytest.fixture(scope="package")
def console(shared):
    with Console(shared) as running:
        yield running


@pytest.fixture
def robot(shared):
    """Enabled, and with nothing that an earlier test taught."""
    shared("robot.stop")
    if shared.status["recording"]["state"] != "none":
        shared("record.cancel")
    if shared.status["showing"]:
        shared("plan.cancel")
    shared("teacher.set", teacher=None)
    shared("sim.table", items=[])
    world = shared("world.get")
    for name in world["objects"]:
        shared("world.forget", name=name)
    for name in world["obstacles"]:
        shared("world.clear", name=name)
    for each in shared("task.list"):
        shared("task.remove", task=each["task"])
    for macro in shared("macro.list"):
        shared("macro.forget", macro=macro)
    for each in shared("skill.list"):
        shared("skill.forget", skill=each["skill"])
    wait_for(lambda: shared.state != "moving" and not shared("question.list"))
    shared("robot.enable")
    if shared.status["robot"]["gripper"] < 0.9:
        shared("robot.gripper", opening=1)
    shared.run("robot.move", positions=HOME_POSE, speed=3)
    return shared


@pytest.fixture(scope="package")
def browser():
    assert CHROMIUM, "The console's tests need Chromium on PATH."
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def window(browser):
    with Window(browser) as shared_window:
        yield shared_window


@pytest.fixture
def page(window, console, robot):
    with window.visit(console, LAPTOP) as opened:
        yield opened


@pytest.fixture
def phone(window, console, robot):
    with window.visit(console, PHONE) as opened:
        yield opened
