"""Whether a fit follows the right objects, and how soon a taught skill is ready.

A scripted, sloppy teacher shows twelve jobs at a table, with no physics. Three distractors take new
places in each demonstration, 4 cm or more from anything else. Objects are seen to 2 mm. The lessons
take turns to have tracks or first poses only, and sizes or none. Five jobs were held out in design.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, sample
from tests.support.cube_and_bin import CubeAndBin, demonstration, random_layout
from tests.support.object_jobs import HELD_OUT_JOBS, JOBS
from tutee.motion import fit

LESSONS = sample(40)  # of each job
FIRST_SEED = 1000
SKILLS = 7  # that are timed


def lessons(job, count):
    """For each: whether it is right, whether it asks, and its worst miss in a new scene."""
    for number in range(LESSONS):
        random = np.random.default_rng(FIRST_SEED + number)
        skill = fit(job.lesson(random, count, number % 2, number // 2 % 2))
        is_right = set(skill.frames) == set(job.needs)
        miss = max(job.misses(skill, job.scene(random)), default=np.nan) if is_right else np.nan
        yield is_right, skill.other_frames is not None, miss


def choices(count, label, target):
    design, held_out = (
        np.array([each for job in jobs.values() for each in lessons(job, count)])
        for jobs in (JOBS, HELD_OUT_JOBS)
    )
    is_right, asks, misses = np.vstack([design, held_out]).T
    detail = (
        f"design {design[:, 0].mean():.1%}, held out {held_out[:, 0].mean():.1%}; asks in "
        f"{asks.mean():.1%}; wrong without asking in {((1 - is_right) * (1 - asks)).mean():.1%}; "
        "misses by {:.1f} mm in the median, and {:.1f} mm at the 95th percentile"
    ).format(*1000 * np.nanpercentile(misses, [50, 95]))
    name = f"the right objects, from {label}"
    return Figure(name, 100 * is_right.mean(), "%", at_least=target, detail=detail)


def ready_seconds():
    """From sending the third demonstration, in an FR3's joints, until the skill is stored."""
    random, taken = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder, CubeAndBin(Path(folder)) as daemon:
        for number in range(SKILLS):
            for _ in range(3):
                shown = demonstration(daemon.arm, random_layout(random), random)
                began = time.perf_counter()
                daemon("demo.add", skill=f"tidy {number}", **shown)
            taken.append(time.perf_counter() - began)
    return statistics.median(taken)


def figures():
    yield choices(3, "three demonstrations", 98)
    yield choices(1, "one demonstration", None)
    yield Figure(
        "the last of three demonstrations to a ready skill", ready_seconds(), "s", at_most=0.3
    )
