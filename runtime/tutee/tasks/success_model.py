"""The chance that a motion succeeds in a scene, from its demonstrations and its own runs.

A run succeeds with the probability Φ(f), where f is a Gaussian process with four terms: how good
the skill is overall; how it falls off away from the demonstrations; a smooth function of the scene
that is zero at each demonstration; and a drift from run to run. Which part of the scene matters,
and over what distance, is unknown, so several such processes are weighed by their evidence. Each
is fitted by assumed density filtering (Csató and Opper, 2002).
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from tutee.arrays import Array

MEAN, OVERALL = 2.5, 1.2  # of f, and its deviation between skills: 95% where it was shown
FAR, FALL, FARTHEST = 0.3, 0.8, 2.0  # f falls by FALL (± as much) times (distance / FAR)², so far
# The length in metres and the deviation of the scene's term: small patches, regions, and edges.
SCALES = ((0.08, 2.0), (0.2, 4.0), (0.5, 12.0))
DRIFT, DRIFT_RUNS, DRIFT_PRIOR = 3.0, 10.0, 0.05  # its deviation, its time, and how likely it is
SCENE_PRIOR = 0.5  # that the scene matters at all
MAX_SHOWN = 30  # demonstrations, the newest, at which the scene's term is pinned


def success_chances(
    shown: Sequence[Array],
    tried: Sequence[Array],
    asked: Sequence[Array],
    *,
    succeeded: Sequence[bool],
) -> Array:
    """For each of the scenes `asked`, if it were the next run.

    A set of scenes is one (scenes, dimensions) array in metres for each part of a scene, such as an
    object's place. `tried` are the runs, oldest first.
    """
    runs = len(succeeded)
    scenes = [np.vstack(each) for each in zip(tried, asked, strict=True)]
    to_shown = np.array([_squares(*each) for each in zip(scenes, shown, strict=True)])
    fall = FALL * np.minimum(to_shown.max(axis=0).min(axis=1) / FAR**2, FARTHEST**2)
    priors, variances, columns = map(np.array, zip(*_hypotheses(shown, scenes, runs), strict=True))
    variances += OVERALL**2 + fall**2
    columns += OVERALL**2 + np.outer(fall, fall[:runs])
    means, evidence = np.tile(MEAN - fall, (len(priors), 1)), np.log(priors)
    shrinks = np.zeros((len(priors), runs))

    # Column i becomes the covariance with run i, given the runs before it.
    for i, sign in enumerate(np.where(succeeded, 1, -1)):
        earlier = (shrinks[:, :i] * columns[:, i, :i])[..., None]
        columns[:, i:, i] -= (columns[:, i:, :i] @ earlier)[..., 0]
        column, scale = columns[:, i:, i], np.sqrt(1 + variances[:, i])
        z = sign * means[:, i] / scale
        likelihood = _normal_cdf(z)
        hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / likelihood
        shrinks[:, i] = hazard * (hazard + z).clip(0) / scale**2
        means[:, i:] += column * (sign * hazard / scale)[:, None]
        variances[:, i:] -= column**2 * shrinks[:, i, None]
        evidence += np.log(likelihood)
    weights = np.exp(evidence - evidence.max())
    chances = _normal_cdf(means[:, runs:] / np.sqrt(1 + variances[:, runs:]))
    return np.asarray(weights @ chances / weights.sum())


def _hypotheses(
    shown: Sequence[Array], scenes: Sequence[Array], runs: int
) -> Iterator[tuple[float, Array, Array]]:
    """Each one's prior, its variance in every scene, and its covariance with those of the runs."""
    count = len(scenes[0])
    yield 1 - SCENE_PRIOR - DRIFT_PRIOR, np.zeros(count), np.zeros((count, runs))
    order = np.minimum(np.arange(count), runs)
    drift = np.exp(-np.abs(order[:, None] - order[:runs]) / DRIFT_RUNS)
    yield DRIFT_PRIOR, np.full(count, DRIFT**2), DRIFT**2 * drift

    parts = [(a[-MAX_SHOWN:], b) for a, b in zip(shown, scenes, strict=True)]
    if len(parts) > 1:  # or all of them together
        parts.append((np.hstack([a for a, _ in parts]), np.hstack(scenes)))
    pairs = ((_squares(a, a), _squares(a, b), _squares(b, b[:runs])) for a, b in parts)
    for squares, (length, deviation) in product(pairs, SCALES):
        among_shown, across, among_runs = (_matern(each, length) for each in squares)
        pinned = np.linalg.solve(among_shown + 1e-3 * np.eye(len(across)), across)
        variances = (1 - (across * pinned).sum(axis=0)).clip(0)
        covariances = among_runs - across.T @ pinned[:, :runs]
        prior = SCENE_PRIOR / len(parts) / len(SCALES)
        yield prior, deviation**2 * variances, deviation**2 * covariances


def _squares(first: Array, second: Array) -> Array:
    return np.asarray(((first[:, None] - second) ** 2).sum(axis=-1))


def _matern(squares: Array, length: float) -> Array:
    scaled = np.sqrt(3 * squares) / length
    return np.asarray((1 + scaled) * np.exp(-scaled))


def _normal_cdf(z: Array) -> Array:
    """Without scipy, whose import would hold up the first run."""
    values = [math.erfc(each) / 2 for each in (z.ravel() / -math.sqrt(2)).tolist()]
    return np.reshape(values, z.shape).clip(1e-300)
