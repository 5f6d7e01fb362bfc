"""Generated bad requests, against a service whose memory is capped."""

import time

from benchmarks.harness import Figure
from tests.daemon import Daemon
from tests.support.bad_requests import bombard


def figures():
    count = 100_000
    with Daemon() as daemon:
        began = time.monotonic()
        codes, moved, grown = bombard(daemon, count, seed=0)
    commonest = ", ".join(f"{code} {number}" for code, number in codes.most_common(4))
    detail = f"{time.monotonic() - began:.0f} s; memory grew {grown / 1e6:.1f} MB; {commonest}"
    name = f"crashes, hangs and motions in {count:,} generated bad requests"
    yield Figure(name, codes["internal"] + moved, at_most=0, detail=detail)
