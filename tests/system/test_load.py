"""Small, seeded versions of the load and endurance trials, and the bounds that they rest on."""

import random

import msgpack
import psutil
import pytest

from tests.daemon import HOME_POSE, Daemon, sweep
from tests.support.bad_requests import bombard
from tests.support.kills import Tally, kill_one
from tests.support.raw_clients import ask, dealer, elsewhere
from tutee.api.outcomes import MAX_PENDING, MAX_PENDING_EACH


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


def test_a_stop_gets_through_a_crowd(daemon):
    daemon("robot.enable")
    with elsewhere("crowd", daemon.client.address, 30) as crowd:
        run = daemon.under_way("robot.move", positions=HOME_POSE + 1, speed=0.05)
        daemon("robot.stop")
        assert daemon.finish(run)["outcome"] == "stopped"
        assert crowd.poll() is None


def test_waits_that_nobody_collects_leave_room_for_others(daemon):
    daemon("robot.enable")
    run = daemon("robot.move", positions=HOME_POSE - 1, speed=0.01)["run"]
    wait = msgpack.packb({"method": "run.wait", "params": {"run": run}})
    for _ in range(MAX_PENDING // MAX_PENDING_EACH + 1):
        with dealer(daemon.client.address) as leaver:
            for _ in range(MAX_PENDING_EACH + 1):
                leaver.send(wait)
            assert msgpack.unpackb(leaver.recv())["error"]["code"] == "busy"
    with dealer(daemon.client.address) as patient:
        patient.send(wait)
        assert "result" in ask(patient, "daemon.ping")
        assert daemon("robot.disable")["state"] == "disabled"
        assert msgpack.unpackb(patient.recv())["result"]["outcome"] == "stopped"


def test_large_replies_that_are_never_read_do_not_pile_up(daemon):
    demo = daemon("demo.add", skill="long", **sweep(20, rate=1000))["demo"]  # 1.3 MB in a reply
    service = psutil.Process(daemon.process.pid)
    before = service.memory_info().rss
    with dealer(daemon.client.address) as deaf:
        deaf.rcvhwm = 1
        for _ in range(150):
            deaf.send(msgpack.packb({"method": "demo.get", "params": {"demo": demo}}))
            daemon("demo.export", demo=demo)
        assert service.memory_info().rss - before < 80e6
        replies = [msgpack.unpackb(deaf.recv()) for _ in range(150)]
        assert {reply.get("error", {}).get("code") for reply in replies} == {None, "unread"}
        assert "result" in ask(deaf, "demo.get", demo=demo)


def test_nothing_acknowledged_is_lost_to_a_kill_and_nothing_moves_after_one(daemon):
    rng, tally = random.Random(3), Tally()
    for victim in ("control", "service"):
        kill_one(daemon, victim, rng, tally)
    assert tally.acknowledged
    assert (tally.lost, tally.motions) == (set(), 0)


def test_generated_bad_requests_break_nothing_and_move_nothing():
    with Daemon() as daemon:
        codes, moved, _ = bombard(daemon, 3000, seed=1)
    assert (codes["internal"], moved) == (0, False)
    assert codes["bad_params"] > 500 < codes["bad_request"]
