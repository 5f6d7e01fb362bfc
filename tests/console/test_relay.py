"""What a page asked for before a stop is void, and a stop waits for nothing."""

import asyncio
import signal

import pytest

from tests.console.support import aim, button, expect, in_session, start_moving, wait_for_replies
from tests.daemon import sweep
from tutee.console.relay import MAX_AGE, MAX_PENDING

MOTIONS = {
    "robot.nudge": {"offset": [0, 0, 0.05]},
    "robot.guide": {},
    "robot.gripper": {"opening": 0.5},
    "speech.say": {"text": "move up five centimetres"},
}


def exchange(console, *requests):
    """Sends them all on one websocket, and returns the reply to the last."""

    async def work(session):
        async with session.ws_connect(f"{console.base}/live", origin=console.origin) as socket:
            for number, request in enumerate(requests, 1):
                await socket.send_json({"id": number, **request})
            async with asyncio.timeout(30):
                while (reply := await socket.receive_json()).get("id") != len(requests):
                    pass
            return reply

    return in_session(work)


@pytest.mark.parametrize("method", MOTIONS)
def test_a_motion_that_was_on_its_way_during_another_clients_stop_is_void(console, robot, method):
    before = robot.status
    robot("robot.stop")
    runs = robot("run.list")
    request = {"method": method, "params": MOTIONS[method], "asked_at": before["now"]}
    reply = exchange(console, request)
    assert (reply.get("error", {}).get("code") or reply["result"].get("refused")) == "stopped"
    assert (robot.state, robot("run.list")) == ("holding", runs)
    assert robot.status["robot"]["gripper"] == before["robot"]["gripper"]


def test_a_command_that_was_held_up_expires(console, robot):
    request = {"method": "robot.guide", "asked_at": robot.status["now"] - MAX_AGE - 1}
    assert exchange(console, request)["error"]["code"] == "expired"
    assert robot.state == "holding"


def test_a_click_that_waits_for_a_frozen_console_is_void_after_a_stop(page, console, robot):
    robot("demo.add", skill="bow", **sweep())
    runs, at = robot("run.list"), aim(button(page, "Play bow"))
    console.process.send_signal(signal.SIGSTOP)
    try:
        page.mouse.click(*at)
        robot("robot.stop")
    finally:
        console.process.send_signal(signal.SIGCONT)
    expect(page.locator("#notice .bad")).to_be_visible()
    wait_for_replies(page)
    assert robot("run.list") == runs


@pytest.mark.parametrize(
    ("stop", "waiting"),
    [
        ({"method": "robot.stop"}, 2 * MAX_PENDING),
        ({"method": "robot.disable"}, 8),
        ({"method": "speech.say", "params": {"text": "stop"}}, 8),
    ],
)
def test_a_stop_overtakes_requests_that_wait(console, robot, stop, waiting):
    started = start_moving(robot)
    query = {"method": "run.wait", "params": {"run": started["run"]}}
    dated = {"asked_at": robot.status["now"]}
    requests = [query, query | dated] * (waiting // 2)
    assert "result" in exchange(console, *requests, stop | dated)
    assert robot.finish(started)["outcome"] == "stopped"
