"""Slow contacts against the force limit, judged by MuJoCo's forces. The streams go through the
daemon and the bridge, and the rest are in lock-step with the real loop."""

import numpy as np

from benchmarks.harness import Figure
from tests.support.contact_arms import DESIGNS, ContactArm, bridged, surface
from tests.support.contact_cases import (
    DOWN,
    against_post,
    over_table,
    putting_down,
    sliding_into_wall,
    stream_down,
    touch,
)
from tutee._native.state_machine import Event
from tutee.robots.description import FORCE_LIMIT


def forces(arm):
    return np.linalg.norm(arm.log["force"], axis=1)


def streamed(design, limit):
    arm = ContactArm(design, surface(75e3, design.place + 0.01 * DOWN, (0.1, 0.1, 0.02)))
    with bridged(arm, f"[limits]\nforce = {limit}") as daemon:
        assert stream_down(daemon, 0.15)["cause"] == "collision"
    return forces(arm).max()


def touched(design, force):
    loop = over_table(design, 75e3, gap=0.02)
    assert touch(loop, force) == Event.TOUCHED
    return forces(loop.arm).max()


def worst(name, values, most):
    detail = ", ".join(f"{arm} {value:.0f}" for arm, value in zip(DESIGNS, values, strict=True))
    return Figure(name, max(values), " N", at_most=most, detail=detail)


def figures():
    designs = DESIGNS.values()
    for limit in (15, 30, 70):
        peaks = [streamed(design, limit) for design in designs]
        yield worst(f"a stream onto 75 N/mm, with a limit of {limit} N: peak", peaks, limit)
    yield worst("a guarded move to 5 N: peak", [touched(design, 5) for design in designs], None)
    for name, contact in {
        "a stream that presses with 30 N slides into a wall": lambda d: sliding_into_wall(
            d, 2e4, 30
        ),
        "the elbow meets a post": lambda d: against_post(d, link=1),
        "the upper arm meets a post, near the base's axis": lambda d: against_post(d, 1, 0.6, 0.1),
    }.items():
        felt = [forces(contact(design).arm) for design in designs]
        yield worst(f"{name}: peak", [each.max() for each in felt], FORCE_LIMIT)
        yield worst("the same: once it has backed off", [each[-1] for each in felt], 10)
    endings = [
        putting_down(design, mass, early).ending[1]
        for design in designs
        for mass in (0.1, 2)
        for early in (0.002, 0.006)
    ]
    stopped, detail = len(endings) - endings.count(Event.ARRIVED), f"of {len(endings)}"
    yield Figure(
        "loads of 0.1 or 2 kg that land 2 or 6 mm early: stopped", stopped, at_most=0, detail=detail
    )
