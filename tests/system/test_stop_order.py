"""What was sent before a stop is void, and what is sent after it works. The peers are raw."""

import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle

import msgpack
import pytest
import zmq

from tests.daemon import HOME_POSE, Daemon, wait_for
from tutee import Client, TuteeError
from tutee.client.credentials import Credentials

PUBLISH = msgpack.packb({"method": "world.publish", "params": {"name": "cup", "pose": [1, 1, 1]}})
PING = msgpack.packb({"id": "ping", "method": "daemon.ping"})
STOP = msgpack.packb({"id": "stop", "method": "robot.stop"})
GOALS = cycle([HOME_POSE + 0.01, HOME_POSE - 0.01])
# In the service, SIGUSR1 then holds the GIL until a byte is written to the FIFO.
HOLDS_THE_GIL = """
import ctypes, os, signal
def hold(*_):
    fifo = os.open(os.environ["FIFO"], os.O_RDONLY)
    ctypes.PyDLL(None).read(fifo, ctypes.create_string_buffer(1), 1)
    os.close(fifo)
signal.signal(signal.SIGUSR1, hold)
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(HOLDS_THE_GIL)
    os.mkfifo(folder / "fifo")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    with Daemon(tcp=True, PYTHONPATH=path, FIFO=str(folder / "fifo")) as running:
        yield running


@pytest.fixture(scope="module")
def context():
    """Its thread runs in real time if it may: no daemon sees what a late client has yet to send."""

    def start():
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        made.socket(zmq.DEALER).close()  # starts the thread, which inherits this one's policy

    with zmq.Context() as made, ThreadPoolExecutor(1) as thread:
        thread.submit(start).result()
        yield made


@pytest.fixture
def connect(robot, context):
    """Makes a DEALER that queues without limit. With `greet`, it has had a reply."""
    with ExitStack() as peers:

        def made(over="ipc", greet=True, name=None):
            peer = peers.enter_context(context.socket(zmq.DEALER))
            peer.linger, peer.sndhwm, peer.rcvhwm, peer.rcvtimeo = 0, 0, 0, 30_000
            if over == "tcp":
                keys = map(bytes.fromhex, Credentials.load(robot.key("operator", name)))
                peer.curve_publickey, peer.curve_secretkey, peer.curve_serverkey = keys
            peer.connect(robot.tcp_address if over == "tcp" else f"ipc://{robot.home}/api.sock")
            if greet:
                peer.send(PING)
                reply_to(peer, "ping")
            return peer

        yield made
    robot("robot.stop")


def move(goal=None, speed=1.0, **more):
    params = {"positions": (next(GOALS) if goal is None else goal).tolist(), "speed": speed}
    return msgpack.packb({"id": "move", "method": "robot.move", "params": params, **more})


LONG_MOVE = move(HOME_POSE + 0.5, 0.1)


def reply_to(peer, request_id):
    while (reply := msgpack.unpackb(peer.recv()))["id"] != request_id:
        pass
    return reply


def outcome(daemon, peer):
    """Of the move, whether it was refused or had begun."""
    reply = reply_to(peer, "move")
    if "error" in reply:
        return reply["error"]["code"]
    return daemon("run.wait", run=reply["result"]["run"])["outcome"]


def long_run(daemon):
    return daemon("robot.move", positions=HOME_POSE + 0.5, speed=0.02)


@contextmanager
def frozen(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@contextmanager
def gil_held(daemon):
    daemon.process.send_signal(signal.SIGUSR1)
    with open(daemon.environment["FIFO"], "wb") as fifo:  # noqa: PTH123
        yield
        fifo.write(b"x")


@pytest.mark.parametrize(
    ("queued", "mover", "stopper"),
    [(500, "ipc", "ipc"), (500, "tcp", "ipc"), (500, "ipc", "tcp"), (50_000, "ipc", "ipc")],
)
def test_a_move_behind_its_own_messages_is_void_and_the_next_one_works(
    daemon, connect, queued, mover, stopper
):
    mover, stopper = connect(mover), connect(stopper)
    with frozen(daemon):
        for _ in range(queued):
            mover.send(PUBLISH if queued < 1000 else PING)  # a ping takes less time
        mover.send(LONG_MOVE)
        stopper.send(STOP)
    assert outcome(daemon, mover) == "stopped"
    mover.send(move())
    assert outcome(daemon, mover) == "done"


@pytest.mark.parametrize("over", ["ipc", "tcp"])
def test_a_move_that_was_queued_while_its_client_connected_is_void(daemon, connect, over):
    stopper = connect()
    with frozen(daemon):
        movers = [connect(over, greet=False) for _ in range(3)]
        for mover in movers:
            mover.send(LONG_MOVE)
        time.sleep(0.05)  # for them to reach the kernel
        stopper.send(STOP)
    assert [outcome(daemon, mover) for mover in movers] == ["stopped"] * 3


@pytest.mark.parametrize(("over", "size"), [("ipc", 2**19), ("ipc", 2**25), ("tcp", 2**25)])
def test_a_move_behind_a_large_request_is_void(daemon, connect, over, size):
    mover, stopper = connect(over), connect()
    with frozen(daemon):
        mover.send(msgpack.packb({"method": "daemon.ping", "params": {"padding": bytes(size)}}))
        mover.send(LONG_MOVE)
        stopper.send(STOP)
    assert outcome(daemon, mover) == "stopped"


def test_a_stop_of_its_own_does_not_revive_what_another_client_stopped(daemon, connect):
    mover, stopper = connect(), connect()
    with frozen(daemon):
        for message in [PUBLISH] * 200 + [STOP, LONG_MOVE]:
            mover.send(message)
        stopper.send(STOP)
    assert outcome(daemon, mover) == "stopped"


@pytest.mark.parametrize("stop", ["robot.stop", "speech.say"])
@pytest.mark.parametrize("queued", [0, 300])
def test_a_move_that_is_pipelined_behind_a_stop_works(daemon, connect, stop, queued):
    peer = connect()
    params = {"text": "stop"} if stop == "speech.say" else {}
    stop = msgpack.packb({"method": stop, "params": params})
    with frozen(daemon):
        for message in [PUBLISH] * queued + [stop, stop, move()]:
            peer.send(message)
    assert outcome(daemon, peer) == "done"


@pytest.mark.parametrize("over", ["ipc", "tcp"])
@pytest.mark.parametrize("mover", ["idle", "silent", "new"])
def test_another_client_may_move_as_soon_as_the_stopper_has_its_reply(daemon, connect, over, mover):
    """On a starved machine the hold runs out, which voids the move. So it has a few tries."""

    def attempt():
        stopper = connect()
        peer = None if mover == "new" else connect(over, greet=mover == "idle")
        stopper.send(STOP)
        reply_to(stopper, "stop")
        peer = peer or connect(over, greet=False)
        peer.send(move())
        return outcome(daemon, peer)

    assert any(attempt() == "done" for _ in range(3))


@pytest.mark.parametrize("style", ["1 kHz", "request and reply", "window of 20"])
def test_a_client_that_is_never_quiet_may_move_after_a_stop(daemon, connect, style):
    """A service that is starved just then voids the move, to be safe. So it has a few tries."""
    assert any(move_amid_messages(daemon, connect(), style) == "done" for _ in range(4))


def move_amid_messages(daemon, peer, style):
    busy, stopped = threading.Event(), threading.Event()

    def stream():
        for _ in range(20 * (style == "window of 20")):
            peer.send(PUBLISH)
        for sent in range(100_000):
            if sent == 50:
                busy.set()
            if stopped.is_set():
                break
            peer.send(PUBLISH)
            time.sleep(0.001) if style == "1 kHz" else peer.recv()
        peer.send(move())

    with ThreadPoolExecutor(1) as thread:
        streaming = thread.submit(stream)
        assert busy.wait(30)
        daemon("robot.stop")
        stopped.set()
        streaming.result()
    return outcome(daemon, peer)


def test_others_may_move_while_a_flood_from_before_the_stop_drains(daemon, connect):
    flooder, other = connect(), connect()
    with frozen(daemon):
        for _ in range(20_000):
            flooder.send(PING)
        flooder.send(LONG_MOVE)
        other.send(STOP)
    reply_to(other, "stop")
    other.send(move())
    assert outcome(daemon, other) == "done"
    assert outcome(daemon, flooder) == "stopped"


def test_the_python_client_dates_a_request_that_the_network_delays(robot):
    flowing, delayed = threading.Event(), threading.Event()
    flowing.set()

    def forward(source, sink, delays):
        with suppress(OSError):
            while data := source.recv(65536):
                if delays and not flowing.is_set():
                    delayed.set()
                    flowing.wait(30)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    with ThreadPoolExecutor(3) as threads, socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"tcp://127.0.0.1:{proxy.getsockname()[1]}"
        with Client(address, 30, robot.key("operator")) as client:
            greeting = threads.submit(client.call, "daemon.ping")
            near = proxy.accept()[0]
            far = socket.create_connection(("127.0.0.1", int(robot.tcp_address.split(":")[2])))
            threads.submit(forward, near, far, True)
            threads.submit(forward, far, near, False)
            greeting.result()
            client.call("daemon.ping")
            flowing.clear()
            moving = threads.submit(client.call, "robot.move", positions=next(GOALS))
            assert delayed.wait(30)
            time.sleep(0.2)  # more than a ping's way there, by which the date errs
            robot("robot.stop")
            flowing.set()
            with pytest.raises(TuteeError, match="stopped after"):
                moving.result()
            assert robot.finish(client.call("robot.move", positions=HOME_POSE))["outcome"] == "done"
    near.close(), far.close()


@pytest.mark.parametrize("over", ["ipc", "tcp"])
def test_a_stop_brakes_while_python_cannot_run(daemon, connect, over):
    stopper, flooder = connect(over), connect(over)
    run = long_run(daemon)
    with gil_held(daemon):
        for _ in range(5000):
            flooder.send(PUBLISH)
        stopper.send(STOP)
        time.sleep(0.5)
        released_at = time.monotonic()
    ended = daemon.finish(run)
    assert ended["outcome"] == "stopped"
    assert ended["braked_at"] < released_at
    reply_to(stopper, "stop")
    stopper.send(move())
    assert outcome(daemon, stopper) == "done"


def test_a_revoked_key_cannot_stop(daemon, connect):
    peer = connect("tcp", name="former")
    daemon.keyring.revoke("former")
    run = long_run(daemon)
    with gil_held(daemon):
        peer.send(STOP)
        time.sleep(0.1)
    assert reply_to(peer, None)["error"]["code"] == "forbidden"
    time.sleep(0.1)
    assert daemon("run.get", run=run["run"], ticks=False)["outcome"] == "running"


def test_a_stop_reaches_a_control_process_that_has_been_replaced(daemon, connect):
    stopper, before = connect(), daemon.status["processes"]["control"]
    os.kill(before, signal.SIGKILL)
    wait_for(lambda: daemon.status["processes"]["control"] != before and daemon.state == "disabled")
    daemon("robot.enable")
    run = long_run(daemon)
    with gil_held(daemon):
        stopper.send(STOP)
        time.sleep(0.5)
        released_at = time.monotonic()
    assert daemon.finish(run)["braked_at"] < released_at
