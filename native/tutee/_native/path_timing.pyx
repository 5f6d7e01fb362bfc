"""The quickest timing of a fixed path, within velocity, acceleration and jerk limits.

The path is q(s), where s counts its samples. The unknown is x(s) = (ds/dt)², a quadratic B-spline:

    velocity      q′ √x
    acceleration  q″ x + q′ x′ / 2
    jerk          (q‴ x + 3 q″ x′ / 2 + q′ x″ / 2) √x

So each limit bounds something that is linear in x: by a constant or, for jerk, by 1 / √x. A
primal-dual interior-point method minimises the duration, ∫ ds / √x. The tangent of 1 / √x lies
below it, so every iterate keeps the limits. Each limit involves three neighbouring control
points, so an iteration solves one banded system, in time that is linear in the path's length.
"""

import numpy as np

from libc.math cimport cbrt, fabs, sqrt
from libc.string cimport memset

from tutee._native.banded_matrix cimport BAND, solve

cdef int MAX_ITERATIONS = 200
cdef double TOLERANCE = 1e-3  # of the duration
cdef double TO_BOUNDARY = 0.95  # the most of any slack that one step may use
# A constraint that uses less of its bound than this has no say in the step's direction, unless it
# is at the middle of a span. That spares most of the work. It still limits the step's length.
cdef double NEAR = 0.5


# |weights · control points| stays under 1, or under 1 / √x for a jerk.
cdef struct Constraint:
    double weights[3]
    double duals[2]  # of its upper side and its lower
    double value
    double inverse_slacks[2]  # the first is 0 while it has no say


# A place at which the limits are imposed.
cdef struct Point:
    Py_ssize_t span
    double basis[3]  # x here is basis · the span's control points
    double length  # of s, that this point stands for in the duration
    double near  # NEAR, or 0
    Py_ssize_t first_jerk, end  # its constraints follow those of the point before


def jerk_changes(const double[:, ::1] path, const double[::1] limits):
    """(samples - 2,) the most by which any joint's jerk changes at each inner sample, as a share
    of its limit (joints,) per sample."""
    cdef Py_ssize_t last = path.shape[0] - 1, i, j
    cdef double most, change
    if limits.shape[0] != path.shape[1]:
        raise ValueError("the limits do not fit the path")
    result = np.empty(last - 1)
    cdef double[::1] changes = result
    with nogil:
        for i in range(1, last):
            most = 0
            for j in range(path.shape[1]):
                change = path[max(i - 2, 0), j] + path[min(i + 2, last), j] + 6 * path[i, j]
                most = max(most, fabs(change - 4 * (path[i - 1, j] + path[i + 1, j])) / limits[j])
            changes[i - 1] = most
    return result


def limit_shares(const double[:, ::1] path, const double[:, ::1] limits):
    """The most that any joint uses of its limits (3, joints), which are per sample and not per
    second. Returns (3, samples - 1), for the steps of a path that is at rest before and after."""
    cdef Py_ssize_t steps = path.shape[0] - 1, i, j
    cdef double before, now, after, velocity, acceleration, jerk
    if limits.shape[0] != 3 or limits.shape[1] != path.shape[1]:
        raise ValueError("the limits do not fit the path")
    result = np.empty((3, steps))
    cdef double[:, ::1] shares = result, scales = np.reciprocal(limits)
    with nogil:
        for i in range(steps):
            velocity = acceleration = jerk = 0
            for j in range(path.shape[1]):
                before = path[i, j] - path[max(i - 1, 0), j]
                now = path[i + 1, j] - path[i, j]
                after = path[min(i + 2, steps), j] - path[i + 1, j]
                velocity = max(velocity, fabs(now) * scales[0, j])
                acceleration = max(acceleration, fabs(after - now) * scales[1, j])
                jerk = max(jerk, fabs(after - 2 * now + before) * scales[2, j])
            shares[0, i], shares[1, i], shares[2, i] = velocity, acceleration, jerk
    return result


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef class PathTiming:
    """Owns one timing problem, and its solution so far.

    path     (samples, joints), at rest before and after
    limits   (2, joints) acceleration and jerk
    knots    (spans + 1,) rising values of s, from 0 to the path's end
    ceiling  (samples - 1,) the greatest ds/dt of each step. It must keep the velocity limits.
    places   rising values of s at which to impose the limits, besides the ends and the middle of
             each span between knots
    """

    cdef Py_ssize_t spans, point_count, constraint_count
    cdef const double[:, ::1] path, limits
    cdef const double[::1] knots, ceiling
    cdef double[::1] controls, step, gradient  # (spans + 2,)
    cdef double[:, ::1] hessian, factors  # (spans + 2, BAND)
    cdef Point* points
    cdef Constraint* constraints
    cdef object memory  # keeps alive what those two point to

    def __init__(self, path, limits, knots, ceiling, const double[::1] places):
        if limits.shape != (2, path.shape[1]) or len(ceiling) != len(path) - 1:
            raise ValueError("the limits or the ceiling do not fit the path")
        self.path, self.limits, self.knots, self.ceiling = path, limits, knots, ceiling
        self.spans = len(knots) - 1
        self.controls, self.step, self.gradient = np.ones((3, self.spans + 2))
        self.hessian, self.factors = np.empty((2, self.spans + 2, BAND))
        cdef Py_ssize_t count = 3 * self.spans + places.shape[0]
        cdef double[:, ::1] points = np.empty((count, sizeof(Point) // sizeof(double)))
        cdef double[:, ::1] constraints = np.zeros(
            (count * (2 * path.shape[1] + 1), sizeof(Constraint) // sizeof(double))
        )
        self.memory = points, constraints
        self.points, self.constraints = <Point*>&points[0, 0], <Constraint*>&constraints[0, 0]
        with nogil:
            self._impose(places)
            self._start_evenly()
            self._minimise()

    def sample(self, Py_ssize_t steps):
        """The duration in seconds, and s (steps + 1,) at even times."""
        cdef Py_ssize_t i, span = 0
        cdef double s, k1, k2, k3, k4, dt, seconds = self._duration()
        result = np.zeros(steps + 1)
        cdef double[::1] out = result
        dt = seconds / steps
        with nogil:
            for i in range(steps):  # Runge-Kutta
                s = out[i]
                k1 = self._rate(s, &span)
                k2 = self._rate(s + dt / 2 * k1, &span)
                k3 = self._rate(s + dt / 2 * k2, &span)
                k4 = self._rate(s + dt * k3, &span)
                out[i + 1] = s + dt / 6 * (k1 + 2 * (k2 + k3) + k4)
        return seconds, result

    cdef void _basis(self, Py_ssize_t span, double u, double[3]* basis) noexcept nogil:
        """The weights of a span's three control points in x, x′ and x″, a share u along it."""
        cdef double width = self.knots[span + 1] - self.knots[span]
        cdef double left = width / (self.knots[span + 1] - self.knots[max(span - 1, 0)])
        cdef double right = width / (self.knots[min(span + 2, self.spans)] - self.knots[span])
        cdef int order
        basis[0][0], basis[0][2] = left * (1 - u) * (1 - u), right * u * u
        basis[1][0], basis[1][2] = 2 * left * (u - 1) / width, 2 * right * u / width
        basis[2][0], basis[2][2] = 2 * left / (width * width), 2 * right / (width * width)
        for order in range(3):
            basis[order][1] = (order == 0) - basis[order][0] - basis[order][2]

    cdef double _rate(self, double s, Py_ssize_t* span) noexcept nogil:
        """ds/dt at s. `span` is where to begin looking, and is left at the span of s."""
        cdef double basis[3][3]
        cdef const double* knots = &self.knots[0]
        s = min(s, knots[self.spans])
        while s > knots[span[0] + 1]:
            span[0] += 1
        while span[0] and s < knots[span[0]]:
            span[0] -= 1
        self._basis(span[0], (s - knots[span[0]]) / (knots[span[0] + 1] - knots[span[0]]), basis)
        return sqrt(dot(basis[0], &self.controls[span[0]]))

    cdef double _duration(self) noexcept nogil:
        cdef double seconds = 0
        cdef Point* point
        for point in self.points[:self.point_count]:
            seconds += point.length / sqrt(dot(point.basis, &self.controls[point.span]))
        return seconds

    cdef void _impose(self, const double[::1] places) noexcept nogil:
        cdef Py_ssize_t span, i = 0
        cdef double width
        for span in range(self.spans):
            width = self.knots[span + 1] - self.knots[span]
            # The lengths are Simpson's. At a span's end, only the jerk differs from the next span.
            self._add_point(span, 0, width / 6, False)
            self._add_point(span, 0.5, width * 4 / 6, False)
            self._add_point(span, 1, width / 6, span < self.spans - 1)
            while i < places.shape[0] and places[i] < self.knots[span + 1]:
                self._add_point(span, (places[i] - self.knots[span]) / width, 0, False)
                i += 1

    cdef void _add_point(
        self, Py_ssize_t span, double share, double length, bint only_jerk
    ) noexcept nogil:
        cdef Py_ssize_t joints = self.path.shape[1], last = self.path.shape[0] - 1, j, k
        cdef double s = self.knots[span] + share * (self.knots[span + 1] - self.knots[span])
        cdef Py_ssize_t i = min(<Py_ssize_t>s, last - 1)
        cdef double u = s - i, before, now, after, d1, d2, d3, ceiling
        cdef double basis[3][3]
        cdef Point* point = &self.points[self.point_count]
        cdef Constraint* rows = &self.constraints[self.constraint_count]
        self._basis(span, share, basis)
        point.span, point.basis, point.length = span, basis[0], length
        point.near = 0 if share == 0.5 else NEAR
        point.first_jerk = self.constraint_count + (0 if only_jerk else 1 + joints)
        self.constraint_count = point.end = point.first_jerk + joints
        self.point_count += 1

        # The steps' ceilings hold at their middles. Their inverses are the smoother.
        k = min(i + 1, last - 1) if u > 0.5 else max(i - 1, 0)
        ceiling = 1 / ((1 - fabs(u - 0.5)) / self.ceiling[i] + fabs(u - 0.5) / self.ceiling[k])
        for k in range(3):
            rows[0].weights[k] = basis[0][k] / (ceiling * ceiling)
        for j in range(joints):  # the derivatives of the cubic B-spline over the samples
            before = self.path[i, j] - self.path[max(i - 1, 0), j]
            now = self.path[i + 1, j] - self.path[i, j]
            after = self.path[min(i + 2, last), j] - self.path[i + 1, j]
            d3 = after - 2 * now + before
            d2 = now - before + u * d3
            d1 = (before + now) / 2 + u * (d2 - u * d3 / 2)
            for k in range(3):
                if not only_jerk:
                    rows[1 + j].weights[k] = (
                        d2 * basis[0][k] + d1 / 2 * basis[1][k]
                    ) / self.limits[0, j]
                self.constraints[point.first_jerk + j].weights[k] = (
                    d3 * basis[0][k] + 1.5 * d2 * basis[1][k] + d1 / 2 * basis[2][k]
                ) / self.limits[1, j]

    cdef void _start_evenly(self) noexcept nogil:
        """At one rate, which keeps every limit with room to spare."""
        cdef double most = 1e-300, most_jerk = 0, value
        cdef Py_ssize_t i, begin = 0
        cdef Point* point
        for point in self.points[:self.point_count]:
            for i in range(begin, point.end):
                value = fabs(dot(self.constraints[i].weights, &self.controls[point.span]))
                if i < point.first_jerk:
                    most = max(most, value)
                else:
                    most_jerk = max(most_jerk, value)
            begin = point.end
        self.controls[:] = 0.7 / max(most, cbrt(most_jerk * most_jerk))

    cdef void _minimise(self) noexcept nogil:
        cdef double share, before, seconds = self._duration()
        cdef double barrier = 0.05 * seconds / self.spans, least
        cdef Py_ssize_t i, _
        for _ in range(MAX_ITERATIONS):
            self._linearise(barrier)
            solve(
                &self.hessian[0, 0], self.spans + 2, &self.factors[0, 0], &self.gradient[0],
                &self.step[0],
            )
            share = self._step_duals(barrier)
            for i in range(self.spans + 2):
                self.controls[i] += share * self.step[i]
            before, seconds = seconds, self._duration()
            # About one constraint binds in each span, and each costs the duration one `barrier`.
            least = TOLERANCE * seconds / self.spans
            if barrier <= 1.5 * least and fabs(before - seconds) < TOLERANCE * share * seconds:
                return
            barrier = max(least, barrier * min(seconds / before, 1.0) * (1 - 0.6 * share))

    cdef void _linearise(self, double barrier) noexcept nogil:
        """Writes the Newton system. `gradient` points downhill."""
        cdef Py_ssize_t i, a, b, begin = 0
        cdef double x, inverse_root, bound, slope, value, upper, lower, both, net
        cdef double own_pull, own_stiffness
        cdef bint is_new
        cdef double pull[3]
        cdef double cross[3]
        cdef double stiffness[3][3]
        cdef const double* controls
        cdef Point* point
        cdef Constraint* row
        memset(&self.hessian[0, 0], 0, (self.spans + 2) * BAND * sizeof(double))
        for i in range(self.spans + 2):  # control points stay positive
            self.gradient[i] = barrier / self.controls[i]
            self.hessian[i, 0] = self.gradient[i] / self.controls[i]
        for point in self.points[:self.point_count]:
            controls = &self.controls[point.span]
            x = dot(point.basis, controls)
            inverse_root = 1 / sqrt(x)
            # Terms along the point's basis, those along the constraints' weights, and the cross.
            own_pull = 0.5 * point.length * inverse_root / x
            own_stiffness = 1.5 * own_pull / x
            memset(pull, 0, sizeof(pull))
            memset(cross, 0, sizeof(cross))
            memset(stiffness, 0, sizeof(stiffness))
            bound, slope = 1, 0
            for i in range(begin, point.end):
                if i == point.first_jerk:
                    bound, slope = inverse_root, -0.5 * inverse_root / x
                row = &self.constraints[i]
                row.value = value = dot(row.weights, controls)
                if fabs(value) < point.near * bound:
                    row.inverse_slacks[0] = 0
                    continue
                is_new = row.inverse_slacks[0] == 0
                both = 1 / ((bound - value) * (bound + value))
                upper = row.inverse_slacks[0] = (bound + value) * both
                lower = row.inverse_slacks[1] = (bound - value) * both
                if is_new:
                    row.duals[0], row.duals[1] = barrier * upper, barrier * lower
                both = row.duals[0] * upper + row.duals[1] * lower
                net = row.duals[1] * lower - row.duals[0] * upper
                own_pull += barrier * (upper + lower) * slope
                own_stiffness += both * slope * slope
                for a in range(3):
                    pull[a] += (lower - upper) * row.weights[a]
                    cross[a] += net * slope * row.weights[a]
                    for b in range(a + 1):
                        stiffness[a][b] += both * row.weights[a] * row.weights[b]
            begin = point.end
            for a in range(3):
                self.gradient[point.span + a] += barrier * pull[a] + own_pull * point.basis[a]
                for b in range(a + 1):
                    self.hessian[point.span + a, a - b] += (
                        stiffness[a][b]
                        + (cross[a] + own_stiffness * point.basis[a]) * point.basis[b]
                        + point.basis[a] * cross[b]
                    )

    cdef double _step_duals(self, double barrier) noexcept nogil:
        """Steps each dual by itself, and returns the share of `step` that keeps every slack."""
        cdef Py_ssize_t i, side, begin = 0
        cdef double x, bound, bound_change, change, used, most_used = TO_BOUNDARY
        cdef const double* step
        cdef Point* point
        cdef Constraint* row
        for i in range(self.spans + 2):
            most_used = max(most_used, -self.step[i] / self.controls[i])
        for point in self.points[:self.point_count]:
            step = &self.step[point.span]
            x, bound, bound_change = dot(point.basis, &self.controls[point.span]), 1, 0
            for i in range(begin, point.end):
                if i == point.first_jerk:
                    bound = 1 / sqrt(x)
                    bound_change = -0.5 * dot(point.basis, step) * bound / x
                row = &self.constraints[i]
                change = dot(row.weights, step)
                if row.inverse_slacks[0] == 0:
                    if fabs(most_used * row.value + change) > most_used * bound + bound_change:
                        most_used = max(
                            (change - bound_change) / (bound - row.value),
                            (-change - bound_change) / (bound + row.value),
                        )
                    continue
                for side in range(2):
                    used = ((-change if side else change) - bound_change) * row.inverse_slacks[side]
                    most_used = max(most_used, used)
                    row.duals[side] = max(
                        barrier * row.inverse_slacks[side] + row.duals[side] * used,
                        0.1 * row.duals[side],
                    )
            begin = point.end
        return TO_BOUNDARY / most_used
