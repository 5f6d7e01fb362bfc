"""How many demonstrations a skill takes to get a cube into a bin from 95% of a 30 cm square.

A floating hand in MuJoCo must do something else in part of the square: turn beside a wall, tilt at
the end of its reach, lift over a screen, or come in under a shelf. The first demonstration is in
the middle. After each, the skill works ten times at random places, and judges those runs itself.
Then it is tested at 40 other places, from which it learns nothing. The next demonstration is where
it asks, or at a random place; all else is the same. Each job is taught 8 times, with at most 12
demonstrations. The wall and the reach were looked at in design, and the other two were set aside.
"""

from statistics import mean

import numpy as np

from benchmarks.harness import Figure, sample
from benchmarks.jobs._calibration import calibration_figures
from tests.support.floating_hand import RATE
from tests.support.placement_jobs import DESIGN, LOWER, SET_ASIDE, UPPER, scene_at
from tutee.motion import fit
from tutee.motion.outcome import Ending, learn_outcome
from tutee.tasks.familiarity import Outcome, Situation, still_relevant, success_chance
from tutee.tasks.next_demonstration import suggest
from tutee.tasks.ways import best_way

LESSONS, MAX_DEMOS, RUNS, TESTS, MAY_FAIL = sample(8, 2), 12, 10, 40, 2


class Learner:
    """Owns one skill's demonstrations and runs, and uses them as the daemon does."""

    def __init__(self, job, random):
        self.taught, self.outcomes, self.forecasts = [], [], []
        self._job, self._random, self._demos, self._skills = job, random, [], {}

    def show(self, scene):
        episode = self._job.demonstrate(self._random, scene)
        self._demos.append(demo := episode.recorded(self._random, self._job.shapes))
        self._skills[None] = whole = fit(self._demos)
        self._skills[len(self.taught)] = fit([demo], frames=whole.frames)
        self._outcome = learn_outcome(self._demos, whole.frames)
        self.taught.append(Situation(objects=scene))

    def work(self, scene):
        request, (way, episode) = Situation(objects=scene), self._play(scene)
        chance = success_chance(request, self.taught, still_relevant(self.outcomes, self.taught))
        self.forecasts.append((chance, self._job.succeeded(scene, episode)))
        verdict = self._outcome.check(Ending.of(episode.recorded(self._random, self._job.shapes)))
        self.outcomes.append(Outcome(request, verdict.achieved is not False, len(self.taught), way))

    def passes(self, scenes):
        failures = 0
        for scene in scenes:
            failures += not self._job.succeeded(scene, self._play(scene)[1])
            if failures > MAY_FAIL:
                return False
        return True

    def _play(self, scene):
        way = best_way(Situation(objects=scene), self.taught, self.outcomes)
        path = self._skills[way].rollout(objects=scene, dt=1 / RATE)
        return way, self._job.physics.play(scene, path)


def lesson(job, seed, is_advised):
    """The learner, once it has passed or has had all its demonstrations; and whether it passed."""
    places, work, noise = np.random.default_rng(seed).spawn(3)
    learner, tests = Learner(job, noise), [job.scene(work) for _ in range(TESTS)]
    for count in range(MAX_DEMOS):
        if not count:
            learner.show(scene_at((LOWER + UPPER) / 2))
        elif is_advised:
            learner.show(scene_at(suggest(learner.taught, learner.outcomes).places["cube"]))
        else:
            learner.show(job.scene(places))
        for _ in range(RUNS):
            learner.work(job.scene(work))
        if learner.passes(tests):
            return learner, True
    return learner, False


def figures():
    for half, jobs in (("design", DESIGN), ("set aside", SET_ASIDE)):
        counts, details, forecasts = [], [], []
        for how in ("advised", "random"):
            taught = [
                lesson(job, seed, how == "advised")
                for job in jobs.values()
                for seed in range(100, 100 + LESSONS)
            ]
            counts.append(mean(len(learner.taught) for learner, _ in taught))
            reached = sum(has_passed for _, has_passed in taught)
            details.append(f"{how} {counts[-1]:.1f}, and {reached} of {len(taught)} got there")
            forecasts += [learner.forecasts for learner, _ in taught]
        name = f"{half}: demonstrations when it says where, over random places"
        yield Figure(name, counts[0] / counts[1], "×", at_most=0.5, detail="; ".join(details))
        yield from calibration_figures(half, forecasts)
