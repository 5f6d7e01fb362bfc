"""The page as a whole: a first skill, taught over TLS; its address; and its health."""

import signal
import subprocess

import numpy as np
import pytest

from tests.console.support import (
    LAPTOP,
    Console,
    button,
    centre,
    expect,
    expect_state,
    open_item,
    open_tab,
    press,
    record,
    stopping,
    wait_for_tool_at,
)
from tests.daemon import sweep


def teach_and_play(page, robot):
    """From an empty page, by the steps that it lists."""
    robot("robot.disable")
    expect(page.locator("[aria-current=step]")).to_have_text("Press Enable.")
    press(page, "Enable")
    began = robot.tool
    record(page, -70, -60)
    shown = robot.tool
    assert np.linalg.norm(shown[:3] - began[:3]) > 0.1
    assert abs(shown[3:] @ began[3:]) > 0.999  # the hand does not tip the tool
    page.get_by_label("Name this skill").fill("reach")
    press(page, "Save")
    expect(page.get_by_text("Demonstration 1")).to_be_visible()

    press(page, "Guide")  # Play lets the simulated hand go
    expect_state(page, "Guiding")
    press(page, "Play")
    expect(page.locator("#last-action")).to_contain_text("reach, done")
    assert np.linalg.norm(robot.tool[:3] - shown[:3]) < 0.01


def answer_and_stop(page, robot):
    goal = np.add(robot("skill.get", skill="reach")["goal"], [1.0, 0, 0, 0, 0, 0])
    started = robot("skill.play", skill="reach", goal=goal, duration=120)
    expect(page.locator(".question")).to_contain_text("% sure")
    press(page, "Yes")
    expect_state(page, "Moving")
    with stopping(page):
        press(page, "Stop")
    assert robot.finish(started)["outcome"] == "stopped"
    expect_state(page, "Holding")


@pytest.fixture
def remote_page(window, robot, tmp_path):
    """Over TLS, from a console that is itself a remote client of the daemon."""
    host = "127.0.0.2"  # still this computer, though not the default
    certificate, key = tmp_path / "console.pem", tmp_path / "console.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True)
    options = ("--host", host, "--certificate", certificate, "--private-key", key)
    remote = ("--connect", robot.tcp_address)
    with Console(robot, *options, *remote, TUTEE_KEY=str(robot.key("operator"))) as console:
        assert console.link.startswith(f"https://{host}:")
        with window, window.visit(console, LAPTOP | {"ignore_https_errors": True}) as page:
            yield page


def test_a_first_skill_is_taught_judged_corrected_and_stopped_from_afar(remote_page, robot):
    page = remote_page
    teach_and_play(page, robot)
    bar = page.get_by_label("The last action")
    for verdict, counts in (("Bad", (0, 1)), ("Good", (1, 0))):
        press(bar, verdict)
        outcomes = robot("skill.outcomes", skill="reach")
        assert (outcomes["succeeded"], outcomes["failed"]) == counts
    assert robot.refusal("skill.judge", good=False, run="earlier").code == "changed"
    expect(page.get_by_text("1 of 1")).to_be_visible()

    press(bar, "Correct")
    record(page, 60, 0)
    press(page, "Replace")
    end = robot("skill.preview", skill="reach")["tool"][-1]
    assert end == pytest.approx(robot.tool[:3], abs=0.01)
    answer_and_stop(page, robot)


def test_on_a_phone_a_finger_guides_and_the_address_keeps_the_place(phone, robot):
    finger, (x, y) = phone.context.new_cdp_session(phone), centre(phone.locator("#tool"))
    for kind, points in (("Start", [(x, y)]), ("Move", [(x - 20, y + 20)]), ("End", [])):
        touches = [{"x": at[0], "y": at[1]} for at in points]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    wait_for_tool_at(phone, x - 20, y + 20)
    assert robot.state == "guiding"
    assert phone.locator("nav .tabs").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")

    for skill in ("bow", "wave / 50%"):
        robot("demo.add", skill=skill, **sweep())
    open_item(phone, "wave / 50%")
    open_tab(phone, "Improve")
    open_tab(phone, "Health")
    phone.go_back()
    phone.reload()
    press(phone, "Slower")
    versions = {each: robot("skill.get", skill=each)["versions"] for each in ("bow", "wave / 50%")}
    assert [len(each) for each in versions.values()] == [1, 2]

    robot("robot.disable")
    press(phone, "Play")
    expect(phone.locator("#notice")).to_contain_text("Press Enable first")
    robot("robot.enable")
    expect(phone.locator("#notice")).to_be_empty()
    robot("skill.forget", skill="wave / 50%")
    expect(phone.get_by_text("removed or renamed")).to_be_visible()
    expect(button(phone, "Play")).to_have_count(0)


def test_health_tells_of_a_silent_daemon_or_console(page, robot, console):
    def part(name):
        return page.get_by_role("listitem").filter(has=page.get_by_text(name, exact=True))

    open_tab(page, "Health")
    for silent, process in (("daemon", robot.process), ("console", console.process)):
        expect(part("Service")).to_contain_text("OK")
        process.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_role("alert")).to_contain_text(f"The {silent} is not answering")
            expect_state(page, "No link")
            expect(page.get_by_text("OK", exact=True)).to_have_count(0)
        finally:
            process.send_signal(signal.SIGCONT)
    expect(part("Robot")).to_contain_text("OK")
