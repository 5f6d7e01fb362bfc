"""A MuJoCo FR3 carries a rod from one shelf to another, past a wall, through the daemon.

Each of 100 scenes places the shelves and the wall at random, and has a rod of 30 to 50 cm that the
fingers hold by friction. A client declares the boxes and the rod, sends the arm to joint positions
above each place, says yes to every detour, and sets the rod down with `robot.touch`. MuJoCo's
contacts are read at each tick. The rod may touch the fingers, and a board where it is picked up or
put down; any other contact counts.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import Figure, sample
from tests.support.shelves import carry, random_scene, straight_way_collides

SCENES, BATCH = 100, 5  # a batch shares a daemon, and a length of rod


def batch(first):
    """The seed, whether the straight way collides, and the outcome, of each of its scenes."""
    seeds, length = range(first, first + BATCH), 0.3 + 0.2 * first / (SCENES - BATCH)
    with tempfile.TemporaryDirectory() as name:
        scenes = [random_scene(seed, Path(name), length) for seed in seeds]
        blocked = [straight_way_collides(scene, Path(name)) for scene in scenes]
        return list(zip(seeds, blocked, carry(scenes, Path(name)), strict=True))


def figures():
    results = [result for first in range(0, sample(SCENES), BATCH) for result in batch(first)]
    outcomes = {seed: outcome for seed, _, outcome in results}
    blocked = sum(is_blocked for _, is_blocked, _ in results)
    failures = [f"{seed}: {each.failure}" for seed, each in outcomes.items() if each.failure]
    contacts = [f"{seed}: {each.contacts}" for seed, each in outcomes.items() if each.contacts]
    count = len(outcomes)
    yield Figure(
        "rods delivered", count - len(failures), at_least=count, detail="; ".join(failures)
    )
    yield Figure(
        "scenes with another contact", len(contacts), at_most=0, detail="; ".join(contacts)
    )
    yield Figure("scenes in which the straight way would collide", blocked)
    yield Figure("scenes that asked first", sum(bool(each.questions) for each in outcomes.values()))
