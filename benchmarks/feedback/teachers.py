"""MIND MELD on simulated teachers, after one minute of calibration, against a ridge filter.

Errors are mean squares, on runs that played no part in any fit. Each ratio is that of one family
in one task (driving, or steering an arm), and a figure is their geometric mean. A lab has four
teachers of each family, and its network is tested on newcomers. The spread is over teachers.
"""

import statistics

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.harness import Figure, spread
from tests.support import labelling_teachers as simulated
from tests.support.labelling_teachers import DESIGN, SIZES, TRAITS, driving, improved, reaching
from tests.support.unseen_teachers import LABELLERS
from tutee.feedback.label_network import pretrained
from tutee.feedback.network_training import train_on_lab
from tutee.feedback.style_transfer import PairedCalibration, StyleMap
from tutee.feedback.styles import Run, calibrate

SECONDS = 60
IN_LAB, NEWCOMERS = 4, 6  # of each family
PAIRED = 20  # teachers who are calibrated in both tasks
EDGE = 30  # samples left out at each end of a run, where no method has a whole window
SETS = {"unseen": LABELLERS, "design": DESIGN}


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


def sizes_of(run, domain):
    return [SIZES[domain]] * run.right.shape[1]


def lab_network(families, domain, rng):
    people = [(family, rng.normal(size=TRAITS)) for family in families for _ in range(IN_LAB)]
    runs = [[record(family, traits, domain, rng)] for family, traits in people]
    return train_on_lab(runs, sizes_of(runs[0][0], domain)).network


def newcomer(family, domain, network, rng):
    """The errors alone, in the lab, by the ridge filter and raw; and then whether a change is
    noticed, and the error over the raw one, once they have lost none, half or most of it."""
    traits = rng.normal(size=TRAITS)
    known, new = (record(family, traits, domain, rng) for _ in range(2))
    alone = calibrate([known])
    in_lab = calibrate([known], sizes=sizes_of(known, domain), network=network)
    methods = alone.correct, in_lab.correct, linear_filter([known]), np.asarray
    row = [error(method(new.given), new) for method in methods]
    for share in (0, 0.5, 0.8):
        given = improved(new.given, new.right, share)
        is_noticed = bool(alone.what_changed([given], [new.right]))
        row += [
            is_noticed,
            1 if is_noticed else error(alone.correct(given), new) / error(given, new),
        ]
    return row


def corrections(name, families):
    rng, cells = np.random.default_rng(100), []
    for domain in (driving, reaching):
        network = lab_network(families, domain, rng)
        cells += [[newcomer(x, domain, network, rng) for _ in range(NEWCOMERS)] for x in families]
    errors, (false_alarms, _, *changed) = np.split(np.array(cells).T, [4])
    alone, in_lab, ridge, raw = errors
    for who, ours, target in (("one teacher, no PyTorch", alone, 0.7), ("in a lab", in_lab, 0.6)):
        ratios = ours.mean(axis=0) / ridge.mean(axis=0)
        by_family = zip(families, np.sqrt(ratios.reshape(2, -1).prod(axis=0)), strict=True)
        detail = ", ".join(f"{x.__name__.replace('_', ' ')} {ratio:.2f}" for x, ratio in by_family)
        yield Figure(
            f"label error against the ridge filter, {who}; {name}",
            statistics.geometric_mean(ratios),
            "×",
            at_most=target,
            detail=f"{detail}; by teacher {spread((ours / ridge).ravel())}",
        )
    worst = (np.maximum(alone, in_lab) / raw).max()
    yield Figure(f"label error against raw, worst teacher; {name}", worst, "×", at_most=1)
    yield Figure(
        f"the same once they improve by 80%; {name}",
        changed[3].max(),
        "×",
        at_most=1,
        detail=f"noticed for {changed[2].mean():.0%}. By 50%: {changed[1].max():.2g}×, noticed for "
        f"{changed[0].mean():.0%}. Unchanged: {false_alarms.mean():.0%}",
    )


def carried(family, correlation, rng):
    """The lab is calibrated at driving and on the arm, and the newcomers only at driving."""
    at_wheel = rng.normal(size=(PAIRED + 15, TRAITS))
    at_arm, facts = simulated.elsewhere(at_wheel, correlation, rng)
    sources = [
        calibrate([record(family, x, driving, rng)], sizes=[SIZES[driving]]) for x in at_wheel
    ]
    runs = [record(family, traits, reaching, rng) for traits in at_arm]
    lab = [
        PairedCalibration(
            sources[i], facts[i], calibrate([run], sizes=sizes_of(run, reaching)), [run]
        )
        for i, run in enumerate(runs[:PAIRED])
    ]
    transfer = StyleMap(lab, pretrained())
    alike = [each._replace(source=sources[0], covariates=facts[0]) for each in lab]
    average = StyleMap(alike, pretrained()).predict(sources[0], facts[0])
    averages = average.correct, linear_filter(runs[:PAIRED])
    for source, fact, new in list(zip(sources, facts, runs, strict=True))[PAIRED:]:
        yield [
            error(x(new.given), new) for x in (transfer.predict(source, fact).correct, *averages)
        ]


def transfers():
    for correlation, target in ((0.7, 0.8), (0, None)):
        rng = np.random.default_rng(200)
        errors = np.array([np.mean([*carried(x, correlation, rng)], axis=0) for x in LABELLERS])
        ratios = errors[:, 0] / errors[:, 1:].min(axis=1)
        yield Figure(
            f"carried at correlation {correlation}, against the best average correction; unseen",
            statistics.geometric_mean(ratios),
            "×",
            at_most=target,
            detail=f"by family {spread(ratios)}",
        )


def figures():
    for name, families in SETS.items():
        yield from corrections(name, families)
    yield from transfers()
