"""A smooth, invertible bending of space, and the controller that flows through it.

A bend is a row of (1 / radius², centre, push). It moves a point by push × (1 − r²)⁴, where r is the
point's distance from the centre in radii. While that changes by less than the point itself does,
no two points can meet, so any chain of bends has an inverse.
"""

import numpy as np

from libc.math cimport fabs

from tutee._native.controller cimport Controller
from tutee._native.spline cimport evaluate


cdef inline void bend_point(
    const double* row, Py_ssize_t count, Py_ssize_t n, double* point
) noexcept nogil:
    cdef double inside
    cdef Py_ssize_t _, d
    for _ in range(count):
        inside = 0
        for d in range(n):
            inside += (point[d] - row[1 + d]) * (point[d] - row[1 + d])
        inside = 1 - inside * row[0]
        if inside > 0:
            inside *= inside
            for d in range(n):
                point[d] += inside * inside * row[1 + n + d]
        row += 1 + 2 * n


cdef void undo_bend(const double* row, Py_ssize_t n, double* point) noexcept nogil:
    """Finds the share s of the push for which the point came from `point − s push`."""
    cdef double squared = 0, along = 0, push = 0, share = 0, before = 1, inside
    cdef Py_ssize_t _, d
    for d in range(n):
        squared += (point[d] - row[1 + d]) * (point[d] - row[1 + d])
        along += (point[d] - row[1 + d]) * row[1 + n + d]
        push += row[1 + n + d] * row[1 + n + d]
    for _ in range(200):  # a contraction
        if fabs(share - before) < 1e-15:
            break
        inside = max(1 - (squared - share * (2 * along - share * push)) * row[0], 0.0)
        before, share = share, inside * inside * inside * inside
    for d in range(n):
        point[d] -= share * row[1 + n + d]


def bend(const double[:, ::1] bends, points, bint inverse=False):
    """Where (points, dimensions) go under the bends in turn, or else where they came from."""
    result = np.array(points, dtype=np.float64, order="C")
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, row, count = bends.shape[0], n = out.shape[1]
    if count < 1 or bends.shape[1] != 1 + 2 * n:
        raise ValueError("the bends are not for points of this size")
    with nogil:
        for i in range(out.shape[0]):
            if inverse:
                for row in range(count - 1, -1, -1):
                    undo_bend(&bends[row, 0], n, &out[i, 0])
            else:
                bend_point(&bends[0, 0], count, n, &out[i, 0])
    return result


cdef class Flow(Controller):
    """Plays `shift + scale × bend(s along + s² across)`, as s falls from 1 to 0.

    Body: the numbers of bends and of knots, the vectors along, across, scale and shift, the
    bends, and s as a spline of the phase.
    """

    cdef Py_ssize_t count, knots  # how many bends, and control points of s
    cdef const double* vectors  # (4, dimensions) along, across, scale and shift
    cdef const double* bends  # (count, 1 + 2 dimensions), and then the spline of s

    cdef void prepare(self, const double* body) noexcept nogil:
        self.count, self.knots = <Py_ssize_t>body[0], <Py_ssize_t>body[1]
        self.vectors = body + 2
        self.bends = self.vectors + 4 * self.dimensions

    cdef bint update_model(self, double dt) noexcept nogil:
        cdef Py_ssize_t n = self.dimensions, d
        cdef double left
        evaluate(self.bends + self.count * (1 + 2 * n), self.knots, 1, self.phase, &left)
        for d in range(n):
            self.model[d] = left * (self.vectors[d] + left * self.vectors[n + d])
        bend_point(self.bends, self.count, n, self.model)
        for d in range(n):
            self.model[d] = self.vectors[3 * n + d] + self.vectors[2 * n + d] * self.model[d]
        return True
