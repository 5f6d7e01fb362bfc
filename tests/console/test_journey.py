"""From an empty page to a corrected skill: in each browser, at each size, from afar over TLS."""

import math
import subprocess

import numpy as np
import pytest

from tests.console.browsers import Chromium, firefox
from tests.console.support import LAPTOP, PHONE, Console


@pytest.fixture(scope="module")
def remote_console(shared, tmp_path_factory):
    """It serves over TLS, and is itself a remote client of the daemon."""
    host = "127.0.0.2"  # still this computer, though not the default
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "console.pem", folder / "console.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True)
    options = ("--host", host, "--certificate", certificate, "--private-key", key)
    remote = ("--connect", shared.tcp_address)
    with Console(shared, *options, *remote, TUTEE_KEY=str(shared.key("operator"))) as console:
        assert console.link.startswith(f"https://{host}:")
        yield console


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def user(request):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("window"))
        return
    with firefox() as running:
        yield running


def record(user, right, down):
    """A drag of the tool by pixels. The recording then waits for its name."""
    user.press("Record")
    user.await_text("#toolbar", "Recording")
    x, y = user.locate("#tool")
    user.stroke([(x + right * step // 4, y + down * step // 4) for step in range(5)])
    user.until(lambda: math.dist(user.locate("#tool"), (x + right, y + down)) < 3)
    user.press("Finish")


@pytest.mark.parametrize(("device", "pixels"), [(LAPTOP, 60), (PHONE, 24)], ids=["laptop", "phone"])
def test_a_first_skill_is_taught_judged_corrected_and_stopped(
    user, remote_console, robot, device, pixels
):
    robot("robot.disable")
    user.open(remote_console.link, device)
    user.await_text("[aria-current=step]", "Press Enable.")
    user.press("Enable")
    began = robot.tool
    record(user, -pixels, -pixels)
    shown = robot.tool
    assert np.linalg.norm(shown[:3] - began[:3]) > 0.1
    assert abs(shown[3:] @ began[3:]) > 0.999  # the hand does not tip the tool
    user.locate("#toolbar input:focus")
    user.type("reach")
    user.press("Save")
    user.await_text("#panel", "Demonstration 1")

    user.press("Guide")  # Play lets the simulated hand go
    user.await_text("#state", "Guiding")
    user.press("Play")
    user.await_text("#last-action", "reach, done")
    assert np.linalg.norm(robot.tool[:3] - shown[:3]) < 0.02
    for verdict, counts in (("Bad", (0, 1)), ("Good", (1, 0))):
        user.press(verdict)
        outcomes = robot("skill.outcomes", skill="reach")
        assert (outcomes["succeeded"], outcomes["failed"]) == counts
    user.await_text("#panel", "1 of 1")

    user.press("Correct", "#last-action button")
    record(user, pixels, 0)
    user.press("Replace")
    end = robot("skill.preview", skill="reach")["tool"][-1]
    assert end == pytest.approx(robot.tool[:3], abs=0.02)
    assert math.dist(end, shown[:3]) > 0.05

    goal = np.add(robot("skill.get", skill="reach")["goal"], [1.0, 0, 0, 0, 0, 0])
    started = robot("skill.play", skill="reach", goal=goal, duration=120)
    user.press("Yes")
    user.await_text("#state", "Moving")
    user.press("Stop", "#stop")
    assert robot.finish(started)["outcome"] == "stopped"
    assert user.evaluate("() => errors") == []
