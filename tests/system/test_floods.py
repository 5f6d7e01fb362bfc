"""A flood slows only its sender. Progress is counted in the flood's own replies, not in time."""

import time

import msgpack
import psutil
import pytest

from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tests.support.raw_clients import ask, dealer

PREVIEW = msgpack.packb({"method": "skill.preview", "params": {"skill": "long"}})
COUNT = 240  # nearly all that one connection may have waiting


@pytest.fixture(scope="module")
def daemon():
    with Daemon(tcp=True) as running:
        running("demo.add", skill="long", **sweep(30))
        running("demo.add", skill="short", **sweep(0.5))
        yield running


def flooder(daemon, who):
    if who == "local":
        return dealer(f"ipc://{daemon.home}/api.sock")
    return dealer(daemon.tcp_address, daemon.key("viewer", who))


def answered(peer):
    replies = 0
    while peer.poll(0):
        assert "result" in msgpack.unpackb(peer.recv())
        replies += 1
    return replies


@pytest.mark.parametrize("who", ["viewer", "local"])
def test_a_move_and_another_viewer_overtake_a_flood_of_previews(robot, who):
    with flooder(robot, who) as flood, flooder(robot, "other") as other:
        ask(other, "daemon.ping")
        for _ in range(COUNT):
            flood.send(PREVIEW)
        flood.recv()
        run = robot("robot.move", positions=HOME_POSE + 0.01 * (who == "viewer"))
        assert "result" in ask(other, "skill.preview", skill="short")
        assert answered(flood) < COUNT * 0.8
    assert robot.finish(run)["outcome"] == "done"


def test_the_previews_of_a_client_that_has_gone_are_dropped(daemon):
    service = psutil.Process(daemon.process.pid)

    def work_for(previews, stays):
        def spent():
            return sum(service.cpu_times()[:2])

        def is_idle():
            before = spent()
            time.sleep(0.2)
            return spent() - before < 0.03

        wait_for(is_idle)
        began = spent()
        with flooder(daemon, "viewer") as flood:
            for _ in range(previews):
                flood.send(PREVIEW)
            flood.send(msgpack.packb({"method": "daemon.ping"}))
            for _ in range(1 + previews * stays):
                flood.recv()
        wait_for(is_idle, 60)
        return spent() - began

    assert work_for(200, stays=False) < work_for(40, stays=True)
