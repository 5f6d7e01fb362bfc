"""Random moves at the joints' limits. Nothing is in the way, and the arm is not told of its load.
The quickest arm runs in lock-step with the real loop, and then behind the daemon, where its program
stalls for 40 ms every 2 s."""

import time
from contextlib import suppress
from itertools import count

from benchmarks.harness import Figure, sample
from tests.support.contact_arms import STIFF, ContactArm, InLockstep, bridged
from tests.support.crashes import free_goals
from tutee import TuteeError
from tutee._native.state_machine import Event
from tutee.planning.collision import CollisionError

MINUTES = sample(10)


def arrivals(design, load, seed):
    """Whether each move of a minute arrived. The seed sets the sensor's bias too."""
    loop, goals = InLockstep(ContactArm(design, load=load, seed=seed)), free_goals(design, seed)
    while loop.arm.data.time < 60:
        try:
            loop.move(next(goals), 4)
        except CollisionError:  # the goal folds the arm into itself
            continue
        yield loop.run_to_rest()[1] == Event.ARRIVED
        del loop.history[:-1]


def bridged_arrivals(design, load, minutes):
    arm, goals = ContactArm(design, load=load), free_goals(design)
    step, ticks = arm.step, count(1)

    def step_and_stall(command):
        step(command)
        if next(ticks) % (2 * design.rate_hz) == 0:
            time.sleep(0.04)

    arm.step = step_and_stall
    with bridged(arm) as daemon:
        while arm.data.time < 60 * minutes:
            assert daemon.state == "holding"
            with suppress(TuteeError):  # as above
                started = daemon("robot.move", positions=next(goals), speed=4)
                yield daemon("run.wait", run=started["run"])["outcome"] == "done"


def false_stops(name, moves, minutes):
    detail = f"{len(moves)} moves in {minutes:g} minutes"
    return Figure(f"{name}: false stops", moves.count(False), at_most=0, detail=detail)


def figures():
    for load in (0, 2):
        moves = [each for seed in range(MINUTES) for each in arrivals(STIFF, load, seed)]
        yield false_stops(f"{load} kg", moves, MINUTES)
    moves = list(bridged_arrivals(STIFF, 2, MINUTES / 5))
    yield false_stops("2 kg, through the daemon", moves, MINUTES / 5)
