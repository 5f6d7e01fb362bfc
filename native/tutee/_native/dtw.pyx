"""Dynamic time warping, coarse to fine, in time and memory that grow with the length alone."""

import numpy as np

from libc.math cimport INFINITY

from tutee._native.simd_dispatch cimport vectorised

cdef enum:
    WHOLE = 128  # a table no wider than this is searched whole
    STRIDE = 4  # samples to one sample of the next coarser level
    MARGIN = 4  # coarse samples searched on each side of the coarse path
    LANES = 16


def warp(a, b):
    """The matching of least squared distance between two (dimensions, samples) sequences.

    Returns (first, last, cost): a's sample i is matched with b's first[i] to last[i].
    """
    cdef Py_ssize_t n = a.shape[1], m = b.shape[1]
    if a.shape[0] != b.shape[0] or min(n, m, a.shape[0]) < 1:
        raise ValueError("warp needs two sequences of the same dimensions, with samples")
    if min(n, m) <= WHOLE:
        begin, end = np.zeros(n, np.intp), np.full(n, m, np.intp)
    else:
        first, last, _ = warp(_coarser(a), _coarser(b))
        rows = np.arange(n) // STRIDE
        begin = np.maximum(first.take(rows - MARGIN, mode="clip") - MARGIN, 0) * STRIDE
        end = np.minimum((last.take(rows + MARGIN, mode="clip") + MARGIN + 1) * STRIDE, m)
    padded = np.zeros((b.shape[0], m + LANES))
    padded[:, :m] = b
    return _search(np.ascontiguousarray(a.T), padded, begin, end)


cdef _coarser(const double[:, :] fine):
    cdef Py_ssize_t d, i, n = fine.shape[1]
    coarse = np.zeros((fine.shape[0], (n + STRIDE - 1) // STRIDE))
    cdef double[:, ::1] mean = coarse
    for d in range(fine.shape[0]):
        for i in range(mean.shape[1] * STRIDE):
            mean[d, i // STRIDE] += fine[d, min(i, n - 1)] / STRIDE
    return coarse


cdef _search(
    const double[:, ::1] a, const double[:, ::1] b, Py_ssize_t[::1] begin, Py_ssize_t[::1] end
):
    """The best path that keeps row i within columns begin[i] to end[i]."""
    cdef Py_ssize_t n = a.shape[0], m = end[n - 1], i, j, at = 0
    cdef unsigned char[::1] moves = np.empty(np.subtract(end, begin).sum(), np.uint8)
    cdef double[:, ::1] totals = np.full((3, m + 1 + LANES), INFINITY)  # two rows and the costs
    first, last = np.empty(n, np.intp), np.empty(n, np.intp)
    cdef Py_ssize_t[::1] firsts = first, lasts = last
    cdef unsigned char move
    with nogil:
        totals[1, 0] = 0  # column j is kept at j + 1
        for i in range(n):
            j = begin[i]
            _distances(&a[i, 0], &b[0, j], b.shape[0], b.shape[1], end[i] - j, &totals[2, 0])
            _row(&totals[2, 0], &totals[1 - i % 2, j], &totals[i % 2, j], &moves[at], end[i] - j)
            at += end[i] - j
        j = m - 1
        for i in range(n - 1, -1, -1):
            at -= end[i] - begin[i]
            j = lasts[i] = min(j, end[i] - 1)
            while j > begin[i] and (i == 0 or moves[at + j - begin[i]] & 2):
                j -= 1
            firsts[i] = j
            move = moves[at + j - begin[i]]
            if j > 0 and not move & 1:
                j -= 1
    return first, last, totals[(n - 1) % 2, m]


cdef vectorised _distances(
    const double* point, const double* others, Py_ssize_t dimensions, Py_ssize_t stride,
    Py_ssize_t count, double* squares,
) noexcept nogil:
    cdef double total[LANES]
    cdef double gap
    cdef Py_ssize_t d, j, lane
    for j in range((count + LANES - 1) // LANES):
        for lane in range(LANES):
            total[lane] = 0
        for d in range(dimensions):
            for lane in range(LANES):
                gap = point[d] - others[d * stride + j * LANES + lane]
                total[lane] += gap * gap
        for lane in range(LANES):
            squares[j * LANES + lane] = total[lane]


cdef vectorised _row(
    const double* cost, const double* above, double* row, unsigned char* moves, Py_ssize_t count
) noexcept nogil:
    """One row of totals. A move has bit 1 if above beats diagonal, and bit 2 if left beats both."""
    cdef Py_ssize_t j
    cdef double left = INFINITY, one, two
    row[0] = INFINITY
    for j in range(0, count, 2):  # in pairs, which halves the chain of waits on `left`
        one = cost[j] + min(above[j], above[j + 1])
        two = cost[j + 1] + min(one, min(above[j + 1], above[j + 2]))
        row[j + 1] = min(one, left + cost[j])
        left = min(two, left + (cost[j] + cost[j + 1]))
        row[j + 2] = left
    row[count + 1] = INFINITY  # an odd count has written one too many
    for j in range(count):  # apart from the serial loop, so that it is vectorised
        moves[j] = (above[j + 1] < above[j]) + 2 * (row[j] < min(above[j], above[j + 1]))
