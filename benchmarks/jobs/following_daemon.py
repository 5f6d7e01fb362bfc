"""A MuJoCo FR3 puts a cube in a bin, through the real daemon and in real time.

The teacher is scripted and sloppy, and a can stands by to distract. While the skill plays, the cube
or the bin is slid by 5 cm in half a second, or the cube is moved by 8 mm along the fingers. Each
row has three runs in new layouts. A run succeeds if it says `done`, without a question, and the
cube is in the bin. A skill of one demonstration may ask before it starts, and gets a yes. The miss
is from the cube to the middle of the bin.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, sample
from tests.daemon import wait_for
from tests.support.cube_and_bin import CubeAndBin, is_in_bin, random_layout
from tests.support.moving_jobs import sideways
from tutee.world import poses

RUNS = sample(3)
SLIDE, SLIP = 0.05, 0.008  # metres
STEPS = 10  # of a slide
HALF_TURN = [0, 0, 0, 0, 0, 0, 1]


def slide(robot, name, offset):
    first = np.array(robot.objects[name])
    for share in np.linspace(0, 1, STEPS + 1)[1:]:
        robot("sim.place", objects={name: first + share * np.r_[offset, 0, 0, 0, 0]})
        time.sleep(0.5 / STEPS)


def wait_until_lifted(robot):
    wait_for(lambda: robot.objects["cube"][2] > 0.03 or not robot.status["run"], 30)


def nothing(robot, random):
    pass


def cube_turned(robot, random):
    robot("sim.place", objects={"cube": poses.compose(robot.objects["cube"], HALF_TURN)})


def cube_slid(robot, random):
    slide(robot, "cube", sideways(random, SLIDE))


def bin_slid(robot, random):
    wait_until_lifted(robot)
    slide(robot, "bin", sideways(random, SLIDE))


def cube_slips(robot, random):
    wait_until_lifted(robot)
    robot("run.pause")  # a cube that is placed stands still, so the hand must too
    wait_for(lambda: robot.status["run"]["paused"])
    along_fingers = poses.rotate(robot.tool[3:], [random.choice([-SLIP, SLIP]), 0, 0])
    cube = robot.objects["cube"] + np.r_[along_fingers, 0, 0, 0, 0]
    robot("sim.place", objects={"cube": cube})
    robot("run.resume")


# The figure, the skill that plays, and what happens meanwhile.
ROWS = [
    ("one demonstration", "once", nothing),
    ("three, in which the bin stood still", "still", nothing),
    ("three; the cube is seen half a turn round", "thrice", cube_turned),
    ("three; the cube is slid", "thrice", cube_slid),
    ("three; the bin is slid", "thrice", bin_slid),
    ("three; the cube slips", "thrice", cube_slips),
]


def teach(robot, random):
    first = random_layout(random)
    robot.teach("once", first, random)
    for _ in range(3):
        robot.teach("still", random_layout(random) | {"bin": first["bin"]}, random)
        robot.teach("thrice", random_layout(random), random)


def attempt(robot, skill, disturb, random):
    """Whether it succeeded, the miss in metres, and what it asked."""
    robot("sim.reset", objects=random_layout(random))
    started = robot("skill.play", skill=skill)
    if started["question"] and skill == "once":  # its scene is unfamiliar
        robot.answer("yes")
    wait_for(lambda: robot.state == "moving" or robot("question.list"))
    if not robot("question.list"):
        disturb(robot, random)
    wait_for(lambda: not robot.status["run"] or robot("question.list"), 60)
    asked = [each["reason"] for each in robot("question.list")]
    robot("robot.stop")
    run, ends = robot("run.wait", run=started["run"]), robot.objects
    miss = np.linalg.norm(np.subtract(ends["cube"], ends["bin"])[:2])
    return run["outcome"] == "done" and is_in_bin(ends), miss, asked


def figures():
    with tempfile.TemporaryDirectory() as folder, CubeAndBin(Path(folder)) as robot:
        teach(robot, np.random.default_rng(0))
        for name, skill, disturb in ROWS:
            random = np.random.default_rng(1)
            runs = [attempt(robot, skill, disturb, random) for _ in range(RUNS)]
            detail = f"misses of {', '.join(f'{1000 * miss:.0f}' for _, miss, _ in runs)} mm"
            detail += "".join(f"; asked: {reason}" for *_, asked in runs for reason in asked)
            yield Figure(name, 100 * np.mean([ok for ok, *_ in runs]), "%", detail=detail)
