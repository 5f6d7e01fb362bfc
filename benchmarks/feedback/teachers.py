"""MIND MELD on simulated teachers whom it has never met, after one minute of calibration.

Errors are mean squares, on runs that played no part in any fit. Each detail gives the same
reduction in root mean squares too.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.harness import Figure
from tests.support import labelling_teachers as simulated
from tests.support.labelling_teachers import SIZES, TRAITS, driving, reaching
from tutee.feedback.style_transfer import PairedCalibration, fit_transfer, transfer
from tutee.feedback.styles import Run, calibrate

SECONDS = 60
LAB, NEWCOMERS = 20, 25
EDGE = 30  # samples left out at each end of a run, where no method has a whole window


def record(family, traits, domain, rng):
    right = domain(SECONDS, rng)
    return Run(right, family(traits, right, SIZES[domain], rng))


def error(labels, run):
    return np.square(labels - run.right)[EDGE:-EDGE].mean() / np.square(run.right).mean()


def linear_filter(runs):
    """Ridge regression on labels before and after, its window and penalty cross-validated."""

    def windows(given, reach):
        rows = sliding_window_view(np.pad(given.T, ((0, 0), reach), "edge"), sum(reach) + 1, 1)
        return np.dstack([rows, np.ones(rows.shape[:2])])  # outputs, samples, taps

    candidates = []
    for reach in ((5, 15), (10, 25), (20, 40)):
        x = np.vstack([windows(r.given, reach).swapaxes(0, 1)[EDGE:-EDGE] for r in runs])
        y = np.vstack([run.right[EDGE:-EDGE] for run in runs])
        folds = [
            (a.reshape(b.size, -1), b.ravel())
            for a, b in zip(np.array_split(x, 4), np.array_split(y, 4), strict=True)
        ]
        grams, moments = np.array([a.T @ a for a, _ in folds]), np.array([b @ a for a, b in folds])
        for penalty in np.geomspace(1e-5, 1, 11) * grams.sum(axis=0)[0, 0]:
            ridge = penalty * np.diag([1] * (x.shape[2] - 1) + [0])
            gram, moment = grams.sum(axis=0) + ridge, moments.sum(axis=0)
            fits = np.linalg.solve(gram - grams, (moment - moments)[..., None])[..., 0]
            missed = sum(np.square(a @ w - b).sum() for (a, b), w in zip(folds, fits, strict=True))
            candidates.append((missed, reach, np.linalg.solve(gram, moment)))
    _, reach, taps = min(candidates, key=lambda each: each[0])
    return lambda given: (windows(given, reach) @ taps).T


def reduction(name, ours, theirs, at_least):
    share = np.mean(ours) / np.mean(theirs)
    detail = f"{np.mean(ours):.3g} against {np.mean(theirs):.3g}; {1 - share**0.5:.0%} in RMS"
    return Figure(name, round(100 * (1 - share), 1) + 0.0, "%", at_least=at_least, detail=detail)


def meet(family, people, domain, rng):
    """Each person's calibration run, and their style."""
    runs = [record(family, traits, domain, rng) for traits in people]
    sizes = [SIZES[domain]] * runs[0].right.shape[1]
    return runs, [calibrate([run], sizes=sizes) for run in runs]


def calibrated(family, people, domain, runs, styles, rng):
    for traits, run, style in zip(people, runs, styles, strict=False):
        new = record(family, traits, domain, rng)
        yield [error(m(new.given), new) for m in (style.correct, np.asarray, linear_filter([run]))]


def carried(family, people, sources, facts, runs, styles, rng):
    """The lab is calibrated at driving and on the arm, and the newcomers only at driving."""
    lab = [PairedCalibration(sources[i], facts[i], styles[i], [runs[i]]) for i in range(LAB)]
    template = fit_transfer(lab)
    alike = [each._replace(source=sources[0], covariates=facts[0]) for each in lab]
    average = transfer(
        sources[0], facts[0], alike, fit_transfer(alike)
    )  # with nothing to tell them by
    averages = average.correct, linear_filter(runs)
    for i in range(LAB, len(people)):
        new = record(family, people[i], reaching, rng)
        methods = transfer(sources[i], facts[i], lab, template).correct, *averages
        yield [error(method(new.given), new) for method in methods]


def reductions(name, rows):
    ours, raw, linear = np.transpose(rows)
    yield reduction(f"label error below raw, {name}", ours, raw, 75)
    yield reduction(f"label error below a linear filter, {name}", ours, linear, 30)


def figures():
    """The method was designed on the first family, so the second gets most of the time."""
    rng, rows = np.random.default_rng(0), []
    for domain in (driving, reaching):
        family, people = simulated.joystick, rng.normal(size=(LAB, TRAITS))
        rows += calibrated(family, people, domain, *meet(family, people, domain, rng), rng)
    yield from reductions("first family", rows)

    family, own, second = simulated.wheel, [], {0.7: [], 0: []}
    for seed in range(4):
        rng = np.random.default_rng(seed)
        at_wheel = rng.normal(size=(LAB + NEWCOMERS, TRAITS))
        runs, sources = meet(family, at_wheel, driving, rng)
        own += calibrated(family, at_wheel[:LAB], driving, runs, sources, rng)
        for correlation in (0.7, 0) if seed < 2 else (0.7,):
            at_arm, facts = simulated.elsewhere(at_wheel, correlation, rng)
            runs, styles = meet(family, at_arm[:LAB], reaching, rng)
            second[correlation] += carried(family, at_arm, sources, facts, runs, styles, rng)
        own += calibrated(family, at_arm, reaching, runs, styles, rng)
    yield from reductions("second family", own)
    for (correlation, rows), target in zip(second.items(), (20, 0), strict=True):
        ours, *averages = np.transpose(rows)
        name = f"carried at correlation {correlation}: below the average correction, second family"
        yield reduction(name, ours, min(averages, key=np.mean), target)
