"""Puts a few bases where a motion needs them, by pruning the knots of a fine uniform spline.

It works on the normal equations alone, so its cost does not depend on the number of samples.
Basis j spans knots j to j + 4, so knots 4 to count - 1 lie inside the motion.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from tutee._native.banded_matrix cimport BAND, solve
from tutee._native.quickselect cimport smallest
from tutee._native.simd_dispatch cimport vectorised

cdef enum:
    SPARE = 8  # rows past the last, which a removal near the end reads
    TABLES = 7 + 2 * BAND  # numbers for each row of a Spline

cdef double MARKED = -1  # in place of a cost: this knot is to go

cdef struct Tuning:
    double excess_share, candidate_share  # the most of each that one round removes
    double spread  # knots that the first round leaves, for each one that is to be kept
    double alternatives  # for each knot, in a search

# The motion benchmarks measure their trade of error against time, on hand-guided recordings.
cdef Tuning TUNING = Tuning(excess_share=0.5, candidate_share=0.7, spread=2.25, alternatives=0.6)

cdef struct Spline:
    Py_ssize_t count  # of bases
    double explained  # the more, the less error is left
    double* knots  # (count + 4,) in units of the fine knots' spacing
    double* band  # (count, BAND) with `sums`, the normal equations
    double* sums  # (count,)
    double* lower  # (count, BAND) the factor of `band`
    double* points  # (count,) the solution
    double* costs  # (count,) of removing each knot
    double* ranked  # (count,) room in which to rank the costs
    double* best_knots  # these two are of the best fit so far
    double* best_points


cdef class Pruner:
    """Fits with `keep` of `full` bases."""

    def __init__(self, Py_ssize_t full, Py_ssize_t keep):
        self.full, self.keep = full, keep
        self.workspace = np.zeros(TABLES * (full + SPARE))

    cdef void fit(self, const double* band, double* sums, Py_ssize_t searches) noexcept nogil:
        """Prunes, then tries `searches` times to do better.

        `sums` becomes the control points of the best curve on the fine, uniform knots.
        """
        cdef Py_ssize_t rows = self.full + SPARE, search, knot
        cdef double* at = &self.workspace[0]
        cdef Spline s = Spline(
            count=0, explained=0, knots=at, sums=at + rows, points=at + 2 * rows,
            costs=at + 3 * rows, ranked=at + 4 * rows, best_knots=at + 5 * rows,
            best_points=at + 6 * rows, band=at + 7 * rows, lower=at + (7 + BAND) * rows,
        )
        cdef double best = -INFINITY
        cdef uint32_t seed = 0
        for search in range(1 + searches):
            s.count = self.full
            memcpy(s.band, band, s.count * BAND * sizeof(double))
            memcpy(s.sums, sums, s.count * sizeof(double))
            for knot in range(s.count + 4):
                s.knots[knot] = knot
            if search:
                mark_all_but_best(&s, self.keep, &seed)
            prune(&s, self.keep, search > 0)
            if not s.explained <= best:
                best = s.explained
                memcpy(s.best_knots, s.knots, (s.count + 4) * sizeof(double))
                memcpy(s.best_points, s.points, s.count * sizeof(double))
        refine(s.best_knots, s.best_points, self.full, sums)


cdef inline double uniform(uint32_t* seed) noexcept nogil:
    seed[0] = seed[0] * 1664525 + 1013904223
    return seed[0] / 4294967296.0


cdef void mark_all_but_best(Spline* s, Py_ssize_t keep, uint32_t* seed) noexcept nogil:
    """Keeps the best knots so far, and some alternatives to them at random."""
    cdef const double* t = s.best_knots
    cdef Py_ssize_t knot
    cdef double u
    for knot in range(4, s.count):
        s.costs[knot] = MARKED
    for knot in range(3, keep):
        s.costs[<Py_ssize_t>t[knot]] = 0
        if uniform(seed) < TUNING.alternatives:
            u = uniform(seed)
            u *= u * (3 - 2 * u)  # more often near a knot, which lets that slide
            s.costs[<Py_ssize_t>(t[knot] + 1 + u * (t[knot + 1] - t[knot] - 1))] = 0


cdef vectorised prune(Spline* s, Py_ssize_t keep, bint any_marked) noexcept nogil:
    """Thins the knots out, removes the cheapest round by round, and solves with those left."""
    cdef bint is_first = not any_marked
    if any_marked:
        remove_marked(s)
    while True:
        s.explained = solve(s.band, s.count, s.lower, s.sums, s.points)
        if s.count <= keep:
            return
        removal_costs(s.knots, s.points, s.lower, s.count, s.costs)
        if is_first and s.count > TUNING.spread * keep + SPARE:
            mark_all_but_spread(s, TUNING.spread * keep)
        else:
            mark_cheapest(s, s.count - keep)
        remove_marked(s)
        is_first = False


cdef inline void removal_costs(
    const double* t, const double* points, const double* lower, Py_ssize_t count, double* costs
) noexcept nogil:
    """How much the squared error would grow without each knot.

    Removing one forbids the jump in jerk there, a·c, which costs (a·c)² / aᵀA⁻¹a. The pivots of A
    stand in for A.
    """
    cdef double jump, norm, a
    cdef Py_ssize_t knot, j, k
    for knot in range(4, count):
        jump = norm = 0
        for j in range(5):
            a = 1
            for k in range(5):
                if k != j:
                    a *= t[knot] - t[knot - j + k]
            a = (t[knot - j + 4] - t[knot - j]) / a
            jump += a * points[knot - j]
            norm += a * a * lower[(knot - j) * BAND]
        costs[knot] = jump * jump / norm


cdef inline void mark_all_but_spread(Spline* s, double wanted) noexcept nogil:
    """Keeps about that many knots, closer together where they cost more to remove."""
    cdef double total = 0, due = 0.5
    cdef Py_ssize_t knot
    for knot in range(4, s.count):
        s.ranked[knot] = sqrt(sqrt(s.costs[knot]))
        total += s.ranked[knot]
    cdef double scale = (wanted - 4) / total
    cdef bint is_kept
    for knot in range(4, s.count):
        due += min(s.ranked[knot] * scale, 1)
        is_kept = not due < 1  # NaN, if nothing has a cost, keeps all
        due -= is_kept
        s.costs[knot] = 0 if is_kept else MARKED


cdef inline void mark_cheapest(Spline* s, Py_ssize_t excess) noexcept nogil:
    """Of knots that are cheaper than their neighbours, since those change each other's cost."""
    cdef double* costs = s.costs
    cdef Py_ssize_t knot, found = 0
    costs[3] = costs[s.count] = INFINITY
    for knot in range(4, s.count):
        s.ranked[found] = costs[knot]
        found += is_minimum(costs, knot, INFINITY)
    cdef double rank = min(excess * TUNING.excess_share, found * TUNING.candidate_share)
    cdef double threshold = smallest(s.ranked, found, <Py_ssize_t>rank)
    knot = 4
    while knot < s.count and excess:
        if is_minimum(costs, knot, threshold):
            costs[knot], costs[knot + 1] = MARKED, INFINITY
            excess -= 1
            knot += 1
        knot += 1


cdef inline bint is_minimum(const double* costs, Py_ssize_t knot, double most) noexcept nogil:
    """A NaN is one, so that it cannot stall the pruning."""
    cdef double cost = costs[knot]
    return not ((cost > most) | (cost > costs[knot - 1]) | (cost > costs[knot + 1]))


cdef inline void remove_marked(Spline* s) noexcept nogil:
    """In one sweep: rows move up to close the gap just before a removal reaches them."""
    cdef Py_ssize_t knot, gap = 0
    memset(s.band + s.count * BAND, 0, 4 * BAND * sizeof(double))
    for knot in range(4, s.count):
        move_row(s, knot + 4, knot + 4 - gap)
        if s.costs[knot] == MARKED:
            remove(s, knot - gap)
            gap += 1
    s.count -= gap


cdef inline void move_row(Spline* s, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
    cdef double row[BAND]
    s.knots[target], s.sums[target] = s.knots[source], s.sums[source]
    memcpy(row, s.band + source * BAND, sizeof(row))
    memcpy(s.band + target * BAND, row, sizeof(row))


cdef inline void remove(Spline* s, Py_ssize_t knot) noexcept nogil:
    """Five bases become four: new basis i is own[i] of the old i, plus next_[i] of the old i + 1.

    Only the rows up to knot + 4 are moved up.
    """
    cdef double* t = s.knots + knot - 4
    cdef double* sums = s.sums + knot - 4
    cdef double* row = s.band + (knot - 4) * BAND
    cdef double own[10]  # from three bases before the five
    cdef double next_[10]
    cdef int i
    own[:] = [1, 1, 1, 1, 0, 0, 0, 0, 0, 0]
    next_[:] = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1]
    for i in range(1, 4):
        own[3 + i] = (t[4] - t[i]) / (t[i + 4] - t[i])
        next_[2 + i] = 1 - own[3 + i]
    mix_row(row + 0 * BAND, own + 3, next_ + 3)
    mix_row(row + 1 * BAND, own + 4, next_ + 4)
    mix_row(row + 2 * BAND, own + 5, next_ + 5)
    mix_row(row + 3 * BAND, own + 6, next_ + 6)
    mix_row(row + 4 * BAND, own + 7, next_ + 7)
    mix_row(row + 5 * BAND, own + 8, next_ + 8)
    mix_row(row + 6 * BAND, own + 9, next_ + 9)
    for i in range(4):
        sums[i] = own[3 + i] * sums[i] + next_[3 + i] * sums[i + 1]
    for i in range(4, 8):
        t[i], sums[i] = t[i + 1], sums[i + 1]
    memcpy(row + 7 * BAND, row + 8 * BAND, BAND * sizeof(double))


cdef inline void mix_row(double* row, const double* own, const double* next_) noexcept nogil:
    """Mixes a row of the band with the next, and then each of its columns with the next."""
    cdef double right = own[0] * row[BAND + 1] + next_[0] * row[BAND], here
    cdef int j
    for j in range(BAND):
        here = own[0] * row[j] + (next_[0] * row[BAND + j + 1] if j < BAND - 1 else 0)
        row[j], right = own[-j] * here + next_[-j] * right, here


cdef void refine(const double* t, const double* c, Py_ssize_t full, double* fine) noexcept nogil:
    """Fine control point j is f - f″ / 6 at j + 2, for the curve f with control points c."""
    cdef double d0, d1, d2, value, slope, second, third, a, b, x
    cdef Py_ssize_t j = 0
    while j < full:  # over the coarse intervals, with the curve's derivatives at the start of each
        d0 = 3 * (c[1] - c[0]) / (t[4] - t[1])
        d1 = 3 * (c[2] - c[1]) / (t[5] - t[2])
        d2 = 3 * (c[3] - c[2]) / (t[6] - t[3])
        second = 2 * (d1 - d0) / (t[4] - t[2])
        third = (2 * (d2 - d1) / (t[5] - t[3]) - second) / (6 * (t[4] - t[3]))  # over 3!
        a, b = t[1] - t[3], t[2] - t[3]
        slope = d0 - second * b / 2
        value = c[0] - (2 * slope * (a + b) + second * (a * b + 1)) / 6
        while j < (full if t[4] == full else <Py_ssize_t>t[4] - 1):
            x = j + 2 - t[3]
            fine[j] = value + x * (slope - third + x * (second / 2 + x * third))
            j += 1
        t += 1
        c += 1
