"""Peers with only ZeroMQ and MessagePack. Each runs for a bounded time, on this machine alone.

`python -m tests.support.raw_clients KIND ADDRESS SECONDS [KEY]` prints how many replies it got.
"""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle

import msgpack
import zmq

from tutee.client.credentials import Credentials

STATUS = msgpack.packb({"id": 1, "method": "daemon.status"})
POLITE = 47  # with the flood, the deaf peer and the one that stops, 50
FLOOD = 10  # requests at each turn, in which a peer gets one reply at the most


def dealer(address, key=None):
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.linger, socket.rcvtimeo, socket.sndtimeo = 0, 30_000, 30_000
    if key:
        keys = map(bytes.fromhex, Credentials.load(key))
        socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = keys
    socket.connect(address)
    return socket


def ask(socket, method, **params):
    socket.send(msgpack.packb({"method": method, "params": params}))
    return msgpack.unpackb(socket.recv())


@contextmanager
def elsewhere(kind, address, seconds, key=None, given=None):
    """A peer in a process of its own, once it has begun. `given` is for its standard input."""
    command = [sys.executable, "-m", __name__, kind, address, str(seconds), str(key or "")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            with process.stdin:
                process.stdin.write(msgpack.packb(given))
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def echo(address, _key):
    socket = zmq.Context.instance().socket(zmq.ROUTER)
    socket.rcvtimeo = 60_000
    socket.bind(address)
    while True:
        yield 1
        socket.send_multipart(socket.recv_multipart())


def crowd(address, key):
    """Polite peers, one that floods, and one that sends without ever reading."""
    polite = [dealer(address, key) for _ in range(POLITE)]
    flood, deaf = dealer(address, key), dealer(address, key)
    poller = zmq.Poller()
    for socket in polite:
        socket.send(STATUS)
        poller.register(socket, zmq.POLLIN)
    while True:
        replies = 0
        for socket, _ in poller.poll(100):
            socket.recv()
            socket.send(STATUS)
            replies += 1
        for socket in (flood, deaf):
            with suppress(zmq.Again):
                for _ in range(FLOOD):
                    socket.send(STATUS, zmq.DONTWAIT)
        while flood.get(zmq.EVENTS) & zmq.POLLIN:
            flood.recv()
            replies += 1
        yield replies


def repeat(address, key):
    """Sends the given messages over and over, with so many of them unanswered at a time."""
    messages, window = msgpack.unpackb(sys.stdin.buffer.read())
    socket = dealer(address, key)
    for sent, message in enumerate(cycle(messages), 1):
        socket.send(message, copy=False)
        yield 1
        if sent >= window:
            reply = socket.recv()
            assert len(reply) > 1000 or "result" in msgpack.unpackb(reply), reply


if __name__ == "__main__":
    kind, address, seconds, key = sys.argv[1:]
    steps = {"echo": echo, "crowd": crowd, "repeat": repeat}[kind](address, key)
    next(steps)
    print("begun", flush=True)
    until, total = time.monotonic() + float(seconds), 0
    while time.monotonic() < until:
        total += next(steps)
    print(total, flush=True)
