"""MIND MELD's own comparison, in closed loop: simulated people teach a car to drive to a goal.

With DAgger the car drives, and the teacher labels what they see. MIND MELD is the same with the
labels corrected, after a minute of calibration on other drives. In behavioural cloning the teacher
drives. All three use the arbiter's learner. After each of six drives, the car is tested on twelve
other goals, and its distance from the goal is the closest that it comes in the time allowed.
"""

import numpy as np

from benchmarks.harness import Figure, sample, spread
from tests.support.labelling_teachers import DESIGN, RATE, TRAITS
from tests.support.unseen_teachers import LABELLERS
from tutee.feedback.styles import Run, calibrate
from tutee.tasks import Arbiter

SPEED, RADIUS = 4.0, 4.0  # m/s; metres, at full lock
SAMPLES, DRIVES, TESTS = 10 * RATE, 6, 12
SIZE = 0.45  # of a typical right answer, where 1 is full lock
ARRIVED = 1.0  # metres, within which a drive ends
SETS = {"unseen": LABELLERS, "design": DESIGN}
TEACHERS = sample(2)  # of each family


def random_goals(count, rng):
    """As complex numbers in the car's own frame."""
    return rng.uniform(22, 32, count) * np.exp(1j * rng.uniform(-2, 2, count))


def right_steering(states):
    return (1.5 * states[:, :1]).clip(-1, 1)


def drive(goals, steer):
    """(samples, goals, 2): bearings and distances. `steer` gets those so far."""
    states = []
    for _ in range(SAMPLES):
        states.append(np.column_stack([np.angle(goals), np.abs(goals)]))
        turn = np.clip(steer(states), -1, 1) * SPEED / RADIUS / RATE
        goals = (goals - SPEED / RATE) * np.exp(-1j * turn)
    return np.array(states)


def until_arrival(states):
    return states[: np.argmax(np.append(states[:, 1] < ARRIVED, True))]


def staged_drive(rng):
    """A car that wanders towards its goal, as one that is still learning does."""
    hertz, phases = rng.uniform(0.05, 0.4, 3), rng.uniform(0, 7, 3)

    def steer(states):
        wander = np.sin(2 * np.pi * hertz * len(states) / RATE + phases).sum()
        return 0.6 * right_steering(states[-1])[:, 0] + 0.3 * wander

    return until_arrival(drive(random_goals(1, rng), steer)[:, 0])


def driven_by(teacher, goal, seed):
    """A family labels a whole run, so at each step it gets the past, with the present held."""
    labels = []

    def steer(states):
        right = np.pad(
            right_steering(np.vstack(states)), ((0, SAMPLES - len(states)), (0, 0)), "edge"
        )
        labels.append(teacher(right, np.random.default_rng(seed))[len(states) - 1])
        return labels[-1]

    states = until_arrival(drive(goal, steer)[:, 0])
    return states, np.array(labels)[: len(states)]


def distances(method, teacher, seed):
    """After each drive. Every method meets the same goals."""
    rng, noise = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    goals, tests = random_goals(DRIVES, rng), random_goals(TESTS, rng)
    learner = Arbiter(["bearing", "distance"], ["steering"], seed, tolerance=0.1)
    runs = []
    while method == "MIND MELD" and sum(len(run.right) for run in runs) < 60 * RATE:
        right = right_steering(staged_drive(rng))
        runs.append(Run(right, teacher(right, noise)))
    style = calibrate(runs) if runs else None

    def policy(states):
        return np.array([action or 0.0 for action in learner.predict(states[-1])])

    for number, goal in enumerate(goals[:, None]):
        if method == "cloning":
            states, labels = driven_by(teacher, goal, [seed, number])
        else:
            states = until_arrival(drive(goal, policy)[:, 0])
            labels = teacher(right_steering(states), noise)
        if style:
            kept = len(states) - style.lateness
            states, labels = states[:kept], style.correct(labels)[:kept]
        learner.teach(states, labels[:, 0].tolist())
        yield drive(tests, policy)[..., 1].min(axis=0).mean()


def lesson(family, seed):
    traits = np.random.default_rng([seed, 2]).normal(size=TRAITS)

    def teacher(right, rng):
        return family(traits, right, SIZE, rng)

    return [[*distances(method, teacher, seed)] for method in ("MIND MELD", "DAgger", "cloning")]


def figures():
    for name, families in SETS.items():
        runs = np.array([lesson(x, seed) for seed, x in enumerate(families * TEACHERS, 100)])
        for when, values in (("over all drives", runs.mean(axis=2)), ("at the end", runs[..., -1])):
            ours, dagger, cloning = values.T
            yield Figure(
                f"distance from the goal {when}, against the better of the two; {name}",
                ours.mean() / min(dagger.mean(), cloning.mean()),
                "×",
                at_most=0.5,
                detail=f"{spread(ours)} m; DAgger {spread(dagger)}; cloning {spread(cloning)}",
            )
