"""What every benchmark shares: a figure with its target, and a fair clock."""

import math
import os
import statistics
import time
from dataclasses import dataclass

# `make bench SHARE=0.1` runs a tenth of each long trial.
SHARE = float(os.environ.get("TUTEE_BENCH_SHARE") or 1)


def sample(whole, least=1):
    """How many of a long trial's cases to run."""
    return max(least, math.ceil(SHARE * whole))


@dataclass
class Figure:
    """One measured value. With neither bound it is printed for information."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""  # ours and the peer's own numbers

    @property
    def met(self):
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    @property
    def target(self):
        if self.at_least is not None:
            return f"≥ {self.at_least:g}{self.unit}"
        return "" if self.at_most is None else f"≤ {self.at_most:g}{self.unit}"


def median_seconds(*works, repeats=9):
    """The median time of each callable. They take turns, so that drift hits all alike."""
    times = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, taken in zip(works, times, strict=True):
            began = time.perf_counter()
            work()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in times]  # the first turn warms up


def spread(values):
    """The mean over seeds, and their standard deviation."""
    values = [float(each) for each in values]
    return f"{statistics.mean(values):.3g} ± {statistics.stdev(values):.2g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def speedup(name, ours, peer_name, peer, at_least=None):
    """How many times faster than a peer, from the two times in seconds."""
    detail = f"{duration(ours)}; {peer_name} {duration(peer)}"
    return Figure(name, peer / ours, "×", at_least=at_least, detail=detail)
