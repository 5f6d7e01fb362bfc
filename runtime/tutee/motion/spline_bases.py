"""Fits the weights of a primitive's bases, which are cubic B-splines over the phase."""

import math

import numpy as np

from tutee._native.recording_stats import noise_of, size_of
from tutee._native.spline import fit_spline, misfit, sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.trajectory import Trajectory

MIN_BASES, MAX_BASES = 4, 20_000
BASES_PER_SECOND = 15  # enough for the quickest thing that a hand does on purpose
TOLERANCE = 2e-4  # of the path's size: closer than this, more bases would only learn tremor
UNEVEN = 5e-4  # an error above this share is worth moving the bases for
GROSS = 5e-3  # and one above this, worth more bases than the duration calls for
# The search for the bases' places was tuned on the CONDOR and Panda recordings.
PLACES = 12  # that a moved basis can choose from, between two even ones, if there are the samples
SEARCH_EFFORT = 4  # places tried for each sample, so that searching costs in step with the rest
MAX_SEARCHES = 55


def read_bases(n_basis: int) -> int:
    if not isinstance(n_basis, int | np.integer) or not MIN_BASES <= n_basis <= MAX_BASES:
        raise InputError(
            f"n_basis is {n_basis!r}. Give a whole number from {MIN_BASES} to {MAX_BASES}, "
            "or leave it out."
        )
    return int(n_basis)


def fit_weights(demo: Trajectory, n_basis: int | None) -> tuple[Array, float]:
    """The weights (bases, dimensions) for a clean demonstration, and their error.

    Unless told, it takes about the fewest bases that leave only the sensor's noise unexplained.
    Told too few for the motion, it gives each column's bases to the stretches that need them; the
    same curve is then returned on a finer even grid, which is what the controller plays.
    """
    phases, size = demo.time / demo.time[-1], size_of(demo.positions)
    noises = noise_of(demo.time, demo.positions)
    noise = math.hypot(*noises)
    slack = 4 * noises * (noise > TOLERANCE * size)  # a noisy sample is no place to pin an end

    def attempt(count: int, keep: int = 0, searches: int = 0) -> tuple[Array, float]:
        weights = fit_spline(phases, demo.positions, count, slack, keep, searches)
        return weights, misfit(weights, phases, demo.positions)

    # More bases than this could only chase single samples.
    supported = min(max(len(demo) // 2, min(len(demo), 50)), MAX_BASES)
    if n_basis is not None:
        result = attempt(bases := min(read_bases(n_basis), supported))
        fine = min(PLACES * bases, len(demo) // 2, MAX_BASES)
        if result[1] > math.hypot(UNEVEN * size, 1.5 * noise) and fine > bases:
            searches = min(int(SEARCH_EFFORT * (len(demo) / fine - 2)), MAX_SEARCHES)
            return min(result, attempt(fine, bases, max(searches, 0)), key=lambda each: each[1])
        return result
    enough = math.hypot(TOLERANCE * size, 1.1 * noise)
    most = min(max(int(BASES_PER_SECOND * demo.time[-1]), 100), supported)
    bases = min(max(25, most // 8), most)
    while (result := attempt(bases))[1] > enough and bases < most:
        bases = min(2 * bases, most)
    # What is still missed by this much is no tremor, but motion that is quicker than a hand's.
    while result[1] > math.hypot(GROSS * size, 2 * noise) and bases < supported:
        result = attempt(bases := min(2 * bases, supported))
    return result


def path_of(weights: Array) -> Array:
    """The motion at even phases that include every knot."""
    segments = len(weights) - 3
    steps = segments * math.ceil(64 / segments)
    return sample_spline(weights, np.arange(steps + 1) / steps)
