"""Trains a network for tutee to ship: `python -m tests.support.pretraining`, in three minutes.

Its teachers are the design families, alone, chained or mixed. The unseen families play no part.
"""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tests.support.labelling_teachers import DESIGN, RATE, SIZES, TRAITS, driving, reaching
from tutee.feedback import label_network
from tutee.feedback.network_training import TrainingSettings, train
from tutee.feedback.styles import Run, fit_teacher
from tutee.feedback.teacher_model import DEFAULT_PRIOR

TEACHERS = 700
SETTINGS = TrainingSettings(steps=5000, rate=6e-3, held_back=0.05, prior_teachers=1, checks=4)


def random_task(rng):
    """Gives runs of one output, of about unit size."""
    kind, speed = rng.choice(4, p=[0.35, 0.35, 0.15, 0.15]), np.exp(rng.normal(0, 0.3))
    bound, mean = rng.choice([1.3, 2, 9, 9, 9]), rng.choice([0, 0, 0, 0.5]) * rng.normal()

    def answers(seconds):
        longer = round(seconds * speed) + 2
        if kind < 2:
            domain = (driving, reaching)[kind]
            signal = domain(longer, rng)[:, 0] / SIZES[domain]
        elif kind == 2:
            signal = 5.3 * gaussian_filter1d(rng.normal(size=longer * RATE), 8)
        else:  # levels that are held for a while
            levels = rng.normal(size=longer).repeat(rng.integers(RATE, 4 * RATE, longer))
            signal = gaussian_filter1d(levels, 4)
        resampled = np.interp(speed * np.arange(seconds * RATE), np.arange(len(signal)), signal)
        return resampled.clip(-bound, bound)[:, None] + mean

    return answers


def random_teacher(rng):
    first, second = rng.choice(DESIGN, 2)
    traits, kind, share = 1.2 * rng.normal(size=(2, TRAITS)), rng.random(), rng.random()
    noise = rng.choice([0, 0, 0.03, 0.1])

    def labels(right):
        given = first(traits[0], right, 1.0, rng)
        if kind < 0.3:
            given = second(traits[1], given * right.std() / (given.std() + 0.1), 1.0, rng)
        elif kind < 0.45:
            given += share * (second(traits[0], right, 1.0, rng) - given)
        if kind > 0.85:
            given = gaussian_filter1d(given, 0.5 + 2 * share, axis=0)
        return given + noise * rng.normal(size=given.shape)

    return labels


def training_runs(seed):
    """A teacher's run, as the network gets it after they were calibrated on another."""
    rng = np.random.default_rng(seed)
    answers, labels = random_task(rng), random_teacher(rng)
    known, new = answers(rng.choice([30, 60, 60, 120])), answers(90)
    size = np.sqrt(np.square(known).mean())
    style = fit_teacher([Run(known, labels(known))], DEFAULT_PRIOR, [size])
    return [style.training_run(Run(new, labels(new)))]


if __name__ == "__main__":
    network = train([training_runs(seed) for seed in range(TEACHERS)], None, SETTINGS).network
    Path(label_network.__file__).with_suffix(".f16").write_bytes(network.to_bytes())
