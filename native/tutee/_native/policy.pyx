"""Kernels of the arbiter's learner: networks, trees, SVMs and nearest neighbours.

The caller owns every array. Points are standardised float32 rows.
"""

from libc.math cimport INFINITY, expf, fabsf, logf, sqrtf
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove, memset

from tutee._native.lanes cimport (
    LANES, ZERO, broadcast, clamp, exponential, lanes, maximum, positive, square_root, total
)
from tutee._native.random_numbers cimport normal, random_below, uniform
from tutee._native.simd_dispatch cimport vectorised


cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState* thread)


cdef inline PyThreadState* release_gil(Py_ssize_t points) noexcept:
    """Releases the GIL, but not for one point: getting it back can take longer than deciding."""
    return PyEval_SaveThread() if points > 1 else NULL


cdef inline void restore_gil(PyThreadState* thread) noexcept:
    if thread != NULL:
        PyEval_RestoreThread(thread)


include "policy_network.pxi"
include "policy_plane.pxi"
include "policy_forest.pxi"
include "policy_svm.pxi"


def standardise(
    const double[:, :] rows, const Py_ssize_t[::1] source, const double[::1] code,
    const double[::1] centre, const double[::1] gain, double farthest, float[:, ::1] points,
):
    """Fills `points` (m, columns) from `rows` (m, features), as `tasks.features.Scaling` says."""
    cdef Py_ssize_t i, j
    cdef double value
    cdef PyThreadState* thread = release_gil(rows.shape[0])
    for i in range(rows.shape[0]):
        for j in range(source.shape[0]):
            value = rows[i, source[j]]
            if code[j] >= 0:
                value = value == code[j]
            points[i, j] = min(max((value - centre[j]) * gain[j], -farthest), farthest)
    restore_gil(thread)


cdef vectorised _nearest(
    const float* columns, int count, const float* point, int width,
    int* rows, float* distances, int wanted,
) noexcept nogil:
    cdef float[256] squares
    cdef float gap
    cdef Py_ssize_t block, size, i, j, slot
    for slot in range(wanted):
        distances[slot] = INFINITY
        rows[slot] = 0
    for block in range(0, count, 256):
        size = min(256, count - block)
        memset(squares, 0, sizeof(squares))
        for j in range(width):
            for i in range(size):
                gap = columns[j * count + block + i] - point[j]
                squares[i] += gap * gap
        for i in range(size):
            if squares[i] < distances[wanted - 1]:
                slot = wanted - 1
                while slot > 0 and distances[slot - 1] > squares[i]:
                    distances[slot], rows[slot] = distances[slot - 1], rows[slot - 1]
                    slot -= 1
                distances[slot], rows[slot] = squares[i], block + i
    for slot in range(wanted):
        distances[slot] = sqrtf(distances[slot])


def nearest(
    const float[:, ::1] columns, const float[:, ::1] points,
    int[:, ::1] rows, float[:, ::1] distances,
):
    """For each of `points` (m, width), the closest of `columns` (width, n), closest first."""
    cdef int i
    cdef PyThreadState* thread = release_gil(points.shape[0])
    for i in range(points.shape[0]):
        _nearest(&columns[0, 0], columns.shape[1], &points[i, 0], columns.shape[0],
                 &rows[i, 0], &distances[i, 0], rows.shape[1])
    restore_gil(thread)
