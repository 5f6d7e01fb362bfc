"""Crashes and fast free motion, through the daemon and the bridge, judged by MuJoCo's forces."""

import os

from benchmarks.harness import Figure
from tests.daemon import wait_for
from tests.support.contact_arms import SEVEN, STIFF, ContactArm, bridged
from tests.support.crashes import CRASHES, free_goals, judge
from tutee import TuteeError

ARMS = {"stiff arm": STIFF, "seven joints": SEVEN}
MINUTES = float(os.environ.get("TUTEE_FREE_MINUTES", 10))
LOAD = 2.0  # kg


def crash(design, case):
    arm = case.arm(design)
    with bridged(arm) as daemon:
        run = daemon.finish(daemon("robot.nudge", offset=case.offset, speed=case.move_speed(arm)))
        ended = arm.data.time
        wait_for(lambda: arm.data.time > ended + 0.6)
    return run["cause"], judge(arm)


def false_stops(design, load):
    """How many there were, and of how many moves."""
    stops = moves = seconds = 0
    with bridged(ContactArm(design, load=load)) as daemon:
        goals = free_goals(design)
        while seconds < 60 * MINUTES:
            try:
                started = daemon("robot.move", positions=next(goals), speed=4)
            except TuteeError as error:
                if error.code == "collision":  # the goal folds the arm into itself
                    continue
                raise
            if started["question"]:  # about a way round
                daemon.answer(True)
            run = daemon.finish(started)
            stops += run["cause"] in ("collision", "held", "taken")
            moves, seconds = moves + 1, seconds + run["time"][-1]
    return stops, moves


def figures():
    for name, design in ARMS.items():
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
    for name, design in ARMS.items() if MINUTES else ():
        for load in (0, LOAD):
            stops, moves = false_stops(design, load)
            detail = f"{moves} moves at the joints' limits, in {MINUTES:g} minutes"
            yield Figure(f"{name}, {load:g} kg: false stops", stops, at_most=0, detail=detail)
