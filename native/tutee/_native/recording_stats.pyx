"""Measures of a recording that take one pass over its samples, and no copy of them."""

import numpy as np

from libc.math cimport INFINITY, fabs, hypot, isfinite, sqrt

from tutee._native.quickselect cimport smallest

cdef enum:
    PLACES = 256  # at which noise is measured


def size_of(const double[:, :] positions):
    """The diagonal of the box that holds a path, NaN and infinity aside."""
    cdef double total = 0, low, high
    cdef Py_ssize_t i, d
    with nogil:
        for d in range(positions.shape[1]):
            low, high = INFINITY, -INFINITY
            for i in range(positions.shape[0]):
                if isfinite(positions[i, d]):
                    low, high = min(low, positions[i, d]), max(high, positions[i, d])
            if low < high:
                total = hypot(total, high - low)
    return total


def noise_of(const double[:] time, const double[:, :] positions):
    """Each column's sensor noise, as a standard deviation.

    It is taken from how far a sample usually lies from the cubic through its four neighbours.
    """
    cdef Py_ssize_t samples = positions.shape[0], width = positions.shape[1], count = 0, i = 2, d
    if time.shape[0] != samples:
        raise ValueError("each sample needs a time")
    result = np.zeros(width)
    if samples < 20:  # too few to tell noise from shape
        return result
    cdef double[::1] noises = result
    cdef double[:, ::1] misses = np.empty((width, PLACES))
    cdef double weights[5]
    cdef double norm, miss
    cdef int j, k
    while i < samples - 2:
        norm = 0
        for j in range(5):  # of the fourth divided difference, which is 0 for a cubic
            weights[j] = 1
            for k in range(5):
                if k != j:
                    weights[j] *= time[i - 2 + j] - time[i - 2 + k]
            weights[j] = 1 / weights[j]
            norm += weights[j] * weights[j]
        norm = 1 / sqrt(norm)
        for d in range(width):
            miss = 0
            for j in range(5):
                miss += weights[j] * (positions[i - 2 + j, d] - positions[i, d])
            misses[d, count] = fabs(miss) * norm
        i, count = i + (samples - 5) // PLACES + 1, count + 1
    for d in range(width):
        noises[d] = smallest(&misses[d, 0], count, count // 2) / 0.6745
    return result


def leaps(const double[:, ::1] positions):
    """The rows whose steps in and out are both over ten times those just before and after."""
    cdef double before = INFINITY, into = INFINITY, out = INFINITY, after
    cdef Py_ssize_t i, d
    rows = []
    for i in range(1, positions.shape[0]):
        after = 0
        for d in range(positions.shape[1]):
            after += (positions[i, d] - positions[i - 1, d]) ** 2
        if min(into, out) > 100 * max(before, after):
            rows.append(i - 2)
        before, into, out = into, out, after
    return rows
