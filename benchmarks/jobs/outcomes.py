"""The outcome check, against physics. A floating hand in MuJoCo does ten jobs by script, and five
runs in eight have a mishap of any size from harmless to ruinous: a grasp or a release that is off,
a drop, or a stroke that ends short. Each job's own test says whether the run succeeded. Objects are
seen with 2 mm and 1° of noise, and the fingers sense nothing. Each job is taught 5 times, and run
40 times for each. Five jobs were looked at while the check was designed, and five were set aside.
"""

from collections import Counter

import numpy as np

from benchmarks.harness import Figure, sample
from tests.support.outcome_jobs import DESIGN, MISHAPS, SET_ASIDE
from tutee.motion.outcome import Ending, learn_outcome

# How many demonstrations; whether they have tracks; whether sizes are published.
TEACHINGS = {
    "three demonstrations": (3, True, True),
    "one demonstration": (1, True, True),
    "three, with start poses only": (3, False, True),
    "three, with no sizes": (3, True, False),
}


def verdicts(job, seed, runs=40):
    """For each teaching and run: whether it succeeded, and what the check said."""
    random = np.random.default_rng(seed)
    shown = [job.demonstrate(random) for _ in range(3)]
    scenes = [job.scene(random) for _ in range(runs)]
    episodes = [job.attempt(scene, random, random.choice(MISHAPS)) for scene in scenes]
    for teaching, (count, tracked, sized) in TEACHINGS.items():
        shapes = job.shapes if sized else None
        outcome = learn_outcome([each.recorded(random, shapes, tracked) for each in shown[:count]])
        for scene, episode in zip(scenes, episodes, strict=True):
            verdict = outcome.check(Ending.of(episode.recorded(random, shapes)))
            yield teaching, job.succeeded(scene, episode), verdict


def error_figures(name, counts, at_most=2):
    """`counts` are by job, whether it succeeded, and what `achieved` said."""
    for succeeded, what in (
        (False, "failures reported done"),
        (True, "successes reported as failures"),
    ):
        total, wrong = Counter(), Counter()
        for (job, truth, achieved), count in counts.items():
            total[job] += count * (truth == succeeded)
            wrong[job] += count * (truth == succeeded == (achieved is False))
        worst = ", ".join(f"{job} {count}" for job, count in (+wrong).most_common(4))
        detail = f"{wrong.total()} of {total.total()}{': ' * bool(worst)}{worst}"
        share = 100 * wrong.total() / max(total.total(), 1)
        yield Figure(f"{name}: {what}", share, "%", at_most=at_most, detail=detail)


def figures():
    for half, jobs in (("design", DESIGN), ("set aside", SET_ASIDE)):
        counts = {teaching: Counter() for teaching in TEACHINGS}
        for name, job in jobs.items():
            for seed in range(100, 100 + sample(5)):
                for teaching, succeeded, verdict in verdicts(job, seed):
                    counts[teaching][name, succeeded, verdict.achieved] += 1
        for teaching, each in counts.items():
            yield from error_figures(f"{half}, {teaching}", each)
