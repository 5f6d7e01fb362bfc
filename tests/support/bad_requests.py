"""Generates bad requests, and sends them to a service whose memory is capped."""

import random
import resource
from collections import Counter

import msgpack
import psutil

from tests.daemon import sweep
from tests.support.raw_clients import dealer

MEMORY_CAP = 2**30  # bytes of address space, above what the service has at the start
BATCH = 50
ODD = [
    *(None, True, 0, -1, 2**63, -(2**63), 0.5, 1e308, float("nan"), float("inf"), -0.0),
    *("", "wave", "\0", "../x", "\x1b[2J", "%s{0}", "é" * 101, b"", b"\xff" * 9),
    *([], {}, [0] * 6, [float("nan")] * 6, [[0] * 6, [1]], [[[]]], {1: 2}, msgpack.ExtType(5, b"")),
]
HEADERS = [
    b"\xdd\xff\xff\xff\xff",
    b"\xdf\xff\xff\xff\xff",
    b"\xc6\xff\xff\xff\xff",
    b"\x91" * 5000,
]


def bombard(daemon, count, seed):
    """The replies by code, whether the arm left its place or state, and the bytes of growth.

    Half are refused with the arm disabled, and half with it enabled. A crash or a hang raises.
    """
    daemon("demo.add", skill="wave", **sweep())
    service, pose = psutil.Process(daemon.process.pid), daemon.positions
    before = service.memory_info()
    service.rlimit(resource.RLIMIT_AS, (before.vms + MEMORY_CAP, resource.RLIM_INFINITY))
    rng, methods, codes = random.Random(seed), daemon("daemon.describe"), Counter()
    del methods["camera.install"]  # it would use the network
    operating = {name for name in methods if methods[name]["access"] == "operate"}

    def send_until(total, kept_from_working):
        with dealer(daemon.client.address) as socket:
            while codes.total() - codes["accepted"] < total:
                for _ in range(BATCH):
                    socket.send(bad_request(rng, methods, kept_from_working))
                for _ in range(BATCH):
                    reply = msgpack.unpackb(socket.recv(), strict_map_key=False, raw=True)
                    codes[reply.get(b"error", {}).get(b"code", b"accepted").decode()] += 1
        return daemon.state

    states = [send_until(count // 2, {"robot.enable", "sim.push", "record.start"})]
    daemon("robot.enable")
    states.append(send_until(count, operating))
    moved = states != ["disabled", "holding"] or (daemon.positions != pose).any()
    return codes, bool(moved), service.memory_info().rss - before.rss


def bad_request(rng, methods, kept_from_working):
    """Spoilt in one of several ways. By chance it may be good, unless it is `kept_from_working`."""
    name = rng.choice(list(methods))
    fields = methods[name]["params"].get("properties", {})
    params = {field: rng.choice(ODD) for field in fields if rng.random() < 0.8}
    request = {"id": rng.choice([1, "a", None]), "method": name, "params": params}
    if name in kept_from_working or (not fields and rng.random() < 0.95):
        params[rng.choice([*fields, "unknown"])] = msgpack.ExtType(5, b"")
    match rng.randrange(8):
        case 0:
            return rng.randbytes(rng.randrange(40))
        case 1:
            return (packed := msgpack.packb(request))[: rng.randrange(len(packed))]
        case 2:
            packed = bytearray(msgpack.packb(request | {"expires": {"boot_id": "x", "at": 0}}))
            packed[rng.randrange(len(packed))] = rng.randrange(256)
            return packed
        case 3:
            return msgpack.packb(request | {"params": None})[:-1] + rng.choice(HEADERS)
        case 4:
            request[rng.choice(["method", "once", "expires", "other"])] = rng.choice(ODD)
    return msgpack.packb(request)
