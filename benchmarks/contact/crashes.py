"""Crashes through the daemon and the bridge, judged by MuJoCo's forces."""

from benchmarks.harness import Figure
from tests.daemon import wait_for
from tests.support.contact_arms import DESIGNS, bridged
from tests.support.crashes import CRASHES, judge


def crash(design, case, gives_effort=True):
    arm = case.arm(design)
    if not gives_effort:
        state = arm.state
        arm.state = lambda: state() | {"effort": None}
    with bridged(arm) as daemon:
        run = daemon.finish(daemon("robot.nudge", offset=case.offset, speed=case.move_speed(arm)))
        ended = arm.data.time
        wait_for(lambda: arm.data.time > ended + 0.6)
    return run["cause"], judge(arm)


def figures():
    for name, design in DESIGNS.items():
        for case in CRASHES:
            cause, outcome = crash(design, case)
            label = f"{name}, {case}"
            detail = (
                f"{cause}; met at {outcome.speed:.2f} m/s, backed {outcome.retreat * 1e3:.1f} mm"
            )
            yield Figure(
                f"{label}: noticed", outcome.noticed * 1e3, " ms", at_most=10, detail=detail
            )
            most, detail = case.most_peak, ""
            if case is CRASHES[-1] and design.softest == 1:
                most = round(crash(design, case, gives_effort=False)[1].peak)
                detail = "it cannot soften, so the target is its peak with no effort"
            yield Figure(f"{label}: peak", outcome.peak, " N", at_most=most, detail=detail)
            yield Figure(f"{label}: 0.5 s later", outcome.later, " N", at_most=10)
