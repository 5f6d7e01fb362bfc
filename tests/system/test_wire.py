"""The protocol, as a client with only ZeroMQ and MessagePack meets it."""

import contextlib
import signal

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.daemon import HOME_POSE, JOINTS, Daemon, sweep, wait_for
from tutee import Client, TuteeError
from tutee.protocol import MAX_REQUEST_BYTES


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


@contextlib.contextmanager
def peer(daemon, kind=zmq.REQ):
    with zmq.Context.instance().socket(kind) as socket:
        socket.linger, socket.rcvtimeo = 0, 30_000
        socket.connect(daemon.client.address)
        yield socket


def ask(daemon, message, kind=zmq.REQ):
    with peer(daemon, kind) as socket:
        socket.send(message if isinstance(message, bytes) else msgpack.packb(message))
        return msgpack.unpackb(socket.recv(), strict_map_key=False)


@pytest.mark.parametrize("kind", [zmq.REQ, zmq.DEALER])
def test_any_id_is_echoed_to_either_kind_of_peer(daemon, kind):
    request_id = {"any": [1, b"thing", None]}
    reply = ask(daemon, {"id": request_id, "method": "daemon.status"}, kind)
    assert reply["id"] == request_id
    assert reply["result"]["robot"]["joints"] == JOINTS
    assert set(reply["result"]["loop"]["late_us"]) == {"p50", "p99", "max"}


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"method": 3}, "bad_request"),
        ({"method": "daemon.status", "parms": {}}, "bad_request"),
        ({"method": "skill.plya"}, "unknown_method"),
        ({"method": "daemon.status", "params": {"x": 1}}, "bad_params"),
        ({"method": "daemon.status", "params": [1]}, "bad_params"),
        ({"method": "skill.play"}, "bad_params"),
        ({"method": "robot.move", "params": {"positions": [float("nan")] * 6}}, "bad_params"),
        ({"method": "skill.play", "params": {"skill": "x", "speed": 0}}, "bad_params"),
        ({"method": "skill.play", "params": {"skill": "none"}}, "unknown_skill"),
        ({"method": "skill.get", "params": {"skill": "\x1b[2J"}}, "bad_name"),
        ({"method": "run.wait", "params": {"run": "none"}}, "unknown_run"),
        ({"method": "sim.push", "params": {"positions": [0]}}, "bad_input"),
    ],
)
def test_a_bad_request_gets_its_code_and_its_id(daemon, request_, code):
    reply = ask(daemon, {"id": 7, **request_})
    assert (reply["id"], reply["error"]["code"]) == (7, code)


def test_a_value_out_of_bounds_is_told_in_plain_words(daemon):
    slow = daemon.refusal("skill.play", skill="x", speed=0)
    assert str(slow) == "speed must be a number, at least 0.01."
    nan = daemon.refusal("robot.move", positions=[0, float("nan")])
    assert str(nan).startswith("positions[1] must be a number")


def test_unreadable_deep_and_huge_messages_are_answered(daemon):
    deep = b"\x82\xa2id" + b"\x91" * 100_000 + b"\x00\xa6method\xaddaemon.status"
    for message in (b"", b"\xc1", b"[1, 2]", b"\xdd\xff\xff\xff\xff", b"\x81\xa1\xff\x00"):
        assert ask(daemon, message)["error"]["code"] == "bad_request"
    # Python 3.14 has the stack to read it, and then finds the id too long.
    assert ask(daemon, deep)["error"]["code"] in ("bad_request", "too_large")
    assert ask(daemon, bytes(MAX_REQUEST_BYTES + 1))["error"]["code"] == "too_large"


@pytest.mark.parametrize(
    "change",
    [
        {"time": []},
        {"time": [], "positions": []},
        {"time": [0], "positions": [[0] * 6]},
        {"time": [0, 1], "positions": [[0] * 6, [0]]},
        {"time": [0, 0], "positions": [[0] * 6, [1] * 6]},
        {"time": [0, 1], "positions": [[float("nan")] * 6] * 2},
        {"time": [0, 1], "positions": [[0] * 6, [90] * 6]},
        {"time": [0, 1e300], "positions": [[0] * 6, [1] * 6]},
        {"names": ["a", "b", "c", "d", "e", "f"]},
        {"names": ["j0"] * 6},
    ],
)
def test_a_bad_demonstration_is_refused_and_leaves_nothing(daemon, change):
    assert daemon.refusal("demo.add", skill="bad", **sweep() | change).code != "internal"
    assert daemon.refusal("skill.get", skill="bad").code == "unknown_skill"


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=10,
)


def test_generated_requests_never_break_the_daemon_or_move_the_arm(daemon):
    methods = daemon("daemon.describe")
    left_out = {"study.begin", "camera.install"}  # one restarts it, and one uses the network
    names = sorted(methods.keys() - {"robot.enable", "sim.push", *left_out})

    @settings(max_examples=400)
    @given(st.data())
    def send(data):
        method = data.draw(st.sampled_from(names))
        fields = dict.fromkeys(methods[method]["params"]["properties"], VALUES)
        params = data.draw(st.fixed_dictionaries({}, optional=fields))
        reply = ask(daemon, {"method": method, "params": params}, zmq.DEALER)
        assert reply.get("error", {}).get("code") != "internal"

    send()
    assert (daemon.positions == HOME_POSE).all()


def test_a_retried_request_runs_once(daemon):
    params = {"skill": "once", **{k: np.asarray(v).tolist() for k, v in sweep().items()}}
    message = msgpack.packb({"method": "demo.add", "params": params, "once": "key"})
    with peer(daemon, zmq.DEALER) as socket:
        socket.send(message), socket.send(message)  # the second while the first is fitting
        replies = [socket.recv(), socket.recv()]
    assert msgpack.unpackb(replies[0]) == msgpack.unpackb(replies[1]) == ask(daemon, message)
    assert len(daemon("skill.get", skill="once")["demos"]) == 1


def test_an_expired_request_never_runs_but_a_stop_always_does(daemon):
    status = daemon.status
    late = {"boot_id": status["boot_id"], "at": status["now"]}
    for expires in (late, {"boot_id": "another", "at": status["now"] + 60}):
        reply = ask(daemon, {"method": "robot.enable", "expires": expires})
        assert reply["error"]["code"] == "expired"
        assert "result" in ask(daemon, {"method": "robot.stop", "expires": expires})
    assert daemon.state == "disabled"


def test_peers_that_never_read_hold_nobody_up():
    with Daemon() as daemon, peer(daemon, zmq.DEALER) as deaf, daemon.client.events() as _unread:
        for _ in range(5000):
            deaf.send(msgpack.packb({"method": "daemon.status"}))
        with daemon.client.events("state") as events:
            daemon("robot.enable")
            assert events.get(10) == ("state", {"state": "holding", "reason": "it was enabled"})


def test_the_client_carries_on_over_a_restart_and_says_when_there_is_no_daemon():
    with Daemon() as daemon, Client(daemon.home) as client:
        client.call("skill.list")
        before = client.boot_id
        daemon.restart()
        assert wait_for(lambda: client.call("robot.enable"))["state"] == "holding"
        assert client.boot_id != before
    with pytest.raises(TuteeError, match="tutee run"), Client(daemon.home) as client:
        client.call("daemon.status")


def test_a_retry_after_a_crash_teaches_nothing_twice(daemon):
    shown = {key: np.asarray(value).tolist() for key, value in sweep(0.3).items()}
    request = {"method": "demo.add", "params": {"skill": "crash", **shown}, "once": "first"}
    assert "result" in ask(daemon, request)
    daemon.restart(signal.SIGKILL)
    assert ask(daemon, request)["error"]["code"] == "done_already"
    assert "result" in ask(daemon, request | {"once": "second"})
    assert len(daemon("skill.get", skill="crash")["demos"]) == 2
