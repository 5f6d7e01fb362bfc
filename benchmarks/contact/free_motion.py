"""Random moves at the joints' limits, in lock-step with the real loop. Nothing is in the way, and
the arm is not told of its load."""

import os

from benchmarks.harness import Figure
from tests.support.contact_arms import DESIGNS, ContactArm, InLockstep
from tests.support.crashes import free_goals
from tutee._native.state_machine import Event
from tutee.planning.collision import CollisionError

MINUTES = int(os.environ.get("TUTEE_FREE_MINUTES", 10))


def endings(design, load, seed):
    """Of each move in a minute. The seed sets the sensor's bias too."""
    loop, goals = InLockstep(ContactArm(design, load=load, seed=seed)), free_goals(design, seed)
    while loop.arm.data.time < 60:
        try:
            loop.move(next(goals), 4)
        except CollisionError:  # the goal folds the arm into itself
            continue
        yield loop.run_to_rest()[1]
        del loop.history[:-1]


def figures():
    for name, design in DESIGNS.items():
        for load in (0, 2):
            moves = [each for seed in range(MINUTES) for each in endings(design, load, seed)]
            stops = len(moves) - moves.count(Event.ARRIVED)
            detail = f"{len(moves)} moves in {MINUTES} minutes"
            yield Figure(f"{name}, {load} kg: false stops", stops, at_most=0, detail=detail)
