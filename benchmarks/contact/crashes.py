"""Crashes through the daemon and the bridge, judged by MuJoCo's forces."""

from benchmarks.harness import Figure
from tests.daemon import wait_for
from tests.support.contact_arms import DESIGNS, bridged
from tests.support.crashes import CRASHES, judge


def crash(design, case):
    arm = case.arm(design)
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
            yield Figure(f"{label}: peak", outcome.peak, " N", at_most=case.most_peak)
            yield Figure(f"{label}: 0.5 s later", outcome.later, " N", at_most=10)
