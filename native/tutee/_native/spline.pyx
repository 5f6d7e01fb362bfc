"""Penalised least squares for uniform cubic B-splines, in time linear in the samples."""

import numpy as np

from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memcpy

from tutee._native.banded_matrix cimport BAND, add_outer, explained, factor, log_determinant, solve
from tutee._native.knots cimport Pruner

cdef double THIRD_DIFFERENCE[BAND]
THIRD_DIFFERENCE[:] = [-1, 3, -3, 1]
cdef double DERIVATIVES[2][BAND + 1]  # first and second: from 1 at the start, from 0 at the end
DERIVATIVES[0][:] = [0, -1, 0, 1, 0]
DERIVATIVES[1][:] = [0, 1, -2, 1, 0]
cdef double PIN = 1e6  # the weight of an end, in multiples of everything else in its row

cdef struct Tuning:
    double still  # of the sum of squares: a column that moves less is worth no search
    double past_best  # of deviance for each basis: no better smoothing lies beyond this

# The motion benchmarks measure their trade of error against time, on hand-guided recordings.
cdef Tuning TUNING = Tuning(still=1e-3, past_best=0.5)


cdef class Regression:
    """The normal equations of one recording, measured from its first sample."""

    cdef Py_ssize_t samples, count, width  # how many samples, bases and columns
    cdef double[:, ::1] gram  # (count, BAND) BᵀB, for the bases B at the samples
    cdef double[:, ::1] penalty  # (count, BAND) on jerk
    cdef double[:, ::1] band, lower  # (count, BAND) their weighted sum, and its factor
    cdef double[:, ::1] sums  # (width, count) Bᵀy for each column y
    cdef double[::1] squares  # (width,) yᵀy
    cdef double[::1] smoothing, best_cost  # (width,) the best weight on jerk so far, and its cost
    cdef double[::1] work  # (count,)

    def __init__(self, const double[::1] phases, const double[:, ::1] values, Py_ssize_t count):
        self.samples, self.count, self.width = values.shape[0], count, values.shape[1]
        cdef double[:, :, ::1] bands = np.zeros((4, count, BAND))
        cdef double[:, ::1] rows = np.zeros((self.width + 4, max(count, self.width)))
        self.gram, self.penalty, self.band, self.lower = bands[0], bands[1], bands[2], bands[3]
        self.squares, self.smoothing = rows[0], rows[1]
        self.best_cost, self.work = rows[2], rows[3]
        self.sums = rows[4:]
        cdef double w[BAND]
        cdef double value
        cdef double* sums
        cdef Py_ssize_t i, d, first
        cdef int j
        with nogil:
            for i in range(self.samples):
                first = locate(phases[i], count, w)
                add_outer(&self.gram[first, 0], w, 1)
                for d in range(self.width):
                    value, sums = values[i, d] - values[0, d], &self.sums[d, first]
                    self.squares[d] += value * value
                    for j in range(BAND):
                        sums[j] += w[j] * value
            for i in range(count - 3):
                add_outer(&self.penalty[i, 0], THIRD_DIFFERENCE, 1)

    cdef void penalise(self, double smoothing) noexcept nogil:
        """Sets `band` to the matrix with this weight on jerk."""
        cdef Py_ssize_t i, j
        for i in range(self.count):
            for j in range(BAND):
                self.band[i, j] = self.gram[i, j] + smoothing * self.penalty[i, j]

    cdef void choose_smoothing(self, double step) noexcept nogil:
        """For each column, the weight on jerk with the highest restricted likelihood.

        Each weight that is tried is `step` times the last.
        """
        cdef double density = <double>self.samples / self.count
        cdef double smoothing = 1e-6 * density, complexity, residual, cost
        cdef Py_ssize_t d, searching = self.width
        cdef double* lower = &self.lower[0, 0]
        self.best_cost[:] = INFINITY
        while searching and smoothing < 1e9 * density:
            self.penalise(smoothing)
            factor(&self.band[0, 0], self.count, lower, &self.sums[0, 0], &self.work[0])
            complexity = log_determinant(lower, self.count) - (self.count - 3) * log(smoothing)
            for d in range(self.width):
                if self.best_cost[d] == -INFINITY:
                    continue
                residual = self.squares[d] - explained(lower, self.count, &self.sums[d, 0])
                residual = max(residual, 1e-13 * self.squares[d] + 1e-300)
                cost = (self.samples - 3) * log(residual) + complexity
                if cost < self.best_cost[d]:
                    self.best_cost[d], self.smoothing[d] = cost, smoothing
                elif cost > self.best_cost[d] + TUNING.past_best * self.count:
                    self.best_cost[d], searching = -INFINITY, searching - 1
            smoothing *= step

    cdef void pin_ends(self, Py_ssize_t d, double last, double slack) noexcept nogil:
        """Holds the column's ends within `slack` of the recorded ones."""
        cdef double recorded, fitted
        cdef double w[BAND]
        cdef Py_ssize_t end, first, j
        if slack > 0:
            solve(&self.band[0, 0], self.count, &self.lower[0, 0], &self.sums[d, 0], &self.work[0])
        for end in range(2):
            fitted = recorded = end * last
            if slack > 0:
                evaluate(&self.work[0], self.count, 1, end, &fitted)
                fitted = min(max(fitted, recorded - slack), recorded + slack)
            first = locate(end, self.count, w)
            add_outer(&self.band[first, 0], w, self.pin(d))
            for j in range(BAND):
                self.sums[d, first + j] += self.pin(d) * w[j] * fitted

    cdef void rest_ends(self, Py_ssize_t d, double slack) noexcept nogil:
        """Holds an end's velocity, then its acceleration, at zero if noise can explain them."""
        cdef double* work = &self.work[0]
        cdef double* w
        cdef double value, variance
        cdef Py_ssize_t end, order, first, i
        for end in range(2):
            first = end * (self.count - BAND)
            for order in range(2):
                w = &DERIVATIVES[order][1 - end]
                self.work[:] = 0
                memcpy(work + first, w, BAND * sizeof(double))
                solve(&self.band[0, 0], self.count, &self.lower[0, 0], work, work)
                value = variance = 0  # wᵀA⁻¹b, and wᵀA⁻¹w in units of the noise's variance
                for i in range(self.count):
                    value += work[i] * self.sums[d, i]
                for i in range(BAND):
                    variance += w[i] * work[first + i]
                if value * value > slack * slack * variance:
                    break
                add_outer(&self.band[first, 0], w, self.pin(d))

    cdef inline double pin(self, Py_ssize_t d) noexcept nogil:
        return PIN * (<double>self.samples / self.count + sqrt(self.smoothing[d]))


def fit_spline(
    const double[::1] phases, const double[:, ::1] values, Py_ssize_t count,
    const double[::1] slack, Py_ssize_t keep=0, Py_ssize_t searches=0,
):
    """Control points (count, columns) for `values` (samples, columns) at `phases` in 0..1.

    Each column is smoothed as much as its own noise calls for. `slack` is the most that noise
    moves a sample: the ends stay within it of the first and last samples, and at rest unless they
    show more. With `keep`, a column uses only that many bases, placed where it needs them, and
    more `searches` place them better.
    """
    cdef Py_ssize_t samples = values.shape[0], width = values.shape[1], i, d
    keep = keep or count
    if min(count, keep, samples) < 4 or phases.shape[0] != samples or slack.shape[0] != width:
        raise ValueError("a spline needs four control points, and four samples with a phase each")
    cdef Regression regression = Regression(phases, values, count)
    cdef Pruner pruner = Pruner(count, min(keep, count))
    result = np.empty((count, width))
    cdef double[:, ::1] points = result
    cdef double total = 0, share
    with nogil:
        regression.choose_smoothing(25 if keep < count else 5)  # pruning smooths too
        for d in range(width):
            total += regression.squares[d]
        for d in range(width):
            regression.penalise(regression.smoothing[d])
            if slack[d] > 0:
                regression.rest_ends(d, slack[d])
            regression.pin_ends(d, values[samples - 1, d] - values[0, d], slack[d])
            share = regression.squares[d] / total if total else 0
            pruner.fit(
                &regression.band[0, 0], &regression.sums[d, 0], searches * (share > TUNING.still)
            )
            for i in range(count):
                points[i, d] = values[0, d] + regression.sums[d, i]
    return result


def sample_spline(const double[:, ::1] points, const double[::1] phases):
    """The values (phases, columns) of the spline with these control points."""
    cdef Py_ssize_t count = points.shape[0], width = points.shape[1], i
    if count < 4:
        raise ValueError("a spline needs four control points")
    result = np.empty((phases.shape[0], width))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(phases.shape[0]):
            evaluate(&points[0, 0], count, width, phases[i], &out[i, 0])
    return result


def misfit(const double[:, ::1] points, const double[::1] phases, const double[:, ::1] values):
    """The root mean square distance of `values` from the spline."""
    cdef Py_ssize_t count = points.shape[0], width = points.shape[1], i, d
    if count < 4 or (values.shape[0], values.shape[1]) != (phases.shape[0], width):
        raise ValueError("a spline needs four control points, and values of its width")
    cdef double[::1] fitted = np.empty(width)
    cdef double total = 0
    with nogil:
        for i in range(phases.shape[0]):
            evaluate(&points[0, 0], count, width, phases[i], &fitted[0])
            for d in range(width):
                total += (fitted[d] - values[i, d]) * (fitted[d] - values[i, d])
    return sqrt(total / phases.shape[0])
