"""Which messages brake at once, against the msgpack library."""

import mmap

import msgpack
import pytest
import zmq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tutee._native.router_socket import RouterSocket
from tutee._native.shared_memory import SIZE, Link

WORDS = st.sampled_from(["method", "robot.stop", "robot.stops", "id", b"method", b"robot.stop"])
VALUES = st.recursive(
    WORDS | st.none() | st.floats() | st.integers(0, 2**40),
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(WORDS, inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def brakes():
    link = Link(mmap.mmap(-1, SIZE))
    with zmq.Context() as context:
        server, client = context.socket(zmq.ROUTER), context.socket(zmq.DEALER)
        server.bind("inproc://api")
        client.connect("inproc://api")
        router = RouterSocket(server, link, None)

        def deliver(message):
            before = link.stop()
            client.send(message)
            ((_, request, _, _, braked),) = router.receive(link)
            assert request == message
            assert link.stop() == before + 1 + bool(braked)
            return bool(braked)

        yield deliver
        context.destroy(0)


@settings(max_examples=200)
@given(st.dictionaries(WORDS, VALUES) | VALUES)
@example({"id": {"method": "robot.stop"}, "method": "daemon.ping"})
@example({"id": [{"id": 1.5}, None], "method": "robot.stop"})
def test_only_a_whole_map_whose_method_is_the_stop_brakes(brakes, value):
    message = msgpack.packb(value)
    assert brakes(message) == (isinstance(value, dict) and value.get("method") == "robot.stop")
    assert not brakes(message[:-1])
    assert not brakes(message + b"\xc0")


@pytest.mark.parametrize("header", [b"\xd9\x0a", b"\xda\x00\x0a", b"\xdb\x00\x00\x00\x0a"])
def test_the_name_may_have_any_header(brakes, header):
    assert brakes(b"\x81\xa6method" + header + b"robot.stop")
