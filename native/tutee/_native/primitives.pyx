"""The movement primitives, and the two motions that need no teaching."""

from libc.math cimport exp, floor

from tutee._native.controller cimport MAX_DIMENSIONS, Controller, quaternion_dot
from tutee._native.spline cimport evaluate, minimum_jerk

cdef enum:
    STAGES = 4

cdef double SETTLING = 7.754  # four equal lags cover 95% of a step in this many time constants


cdef class Dmp(Controller):
    """Body: the number of bases, then their weights (bases, dimensions)."""

    cdef Py_ssize_t bases
    cdef const double* weights

    cdef void prepare(self, const double* body) noexcept nogil:
        self.bases, self.weights = <Py_ssize_t>body[0], body + 1

    cdef bint update_model(self, double dt) noexcept nogil:
        evaluate(self.weights, self.bases, self.dimensions, self.phase, self.model)
        return True


cdef class Rhythmic(Dmp):
    """Body: the number of cycles, the advance over all of them, then a Dmp's body for one cycle."""

    cdef double cycles
    cdef const double* drift

    cdef void prepare(self, const double* body) noexcept nogil:
        self.cycles, self.drift = body[0], body + 1
        Dmp.prepare(self, body + 1 + self.dimensions)

    cdef bint update_model(self, double dt) noexcept nogil:
        cdef double turns = self.phase * self.cycles
        cdef int d
        evaluate(self.weights, self.bases, self.dimensions, turns - floor(turns), self.model)
        for d in range(self.dimensions):
            self.model[d] += self.phase * self.drift[d]
        return True


cdef class Reach(Controller):
    """A straight line and the shortest turn, with minimum jerk. No body."""

    cdef double origin[MAX_DIMENSIONS]  # (dimensions,)
    cdef double offset[MAX_DIMENSIONS]  # (dimensions,) from there to the end

    cdef void prepare(self, const double* body) noexcept nogil:
        self.origin = self.model
        self.find_offset(self.origin, self.end, NULL, self.offset)

    cdef bint update_model(self, double dt) noexcept nogil:
        cdef double offset[MAX_DIMENSIONS]
        cdef double share = minimum_jerk(self.phase)
        cdef int d
        for d in range(self.dimensions):
            self.model[d], offset[d] = self.origin[d], share * self.offset[d]
        self.apply_offset(self.model, offset)
        return True


cdef class Follow(Controller):
    """Trails the latest goal through equal first-order lags, which cannot overshoot. No body."""

    cdef double goal[MAX_DIMENSIONS]
    cdef double lags[STAGES][MAX_DIMENSIONS]  # (stages, dimensions) each stage's output

    cdef void prepare(self, const double* body) noexcept nogil:
        cdef int stage
        self.goal = self.model
        for stage in range(STAGES):
            self.lags[stage] = self.model

    cdef bint update_model(self, double dt) noexcept nogil:
        # The exact solution, so any dt is stable: stage k passes exp(-h) h^j / j! to stage k + j.
        cdef double h = min(SETTLING * dt / self.duration, 1e3), total
        cdef double passed[STAGES]
        cdef int stage, j, d
        passed[0] = exp(-h)
        for j in range(1, STAGES):
            passed[j] = passed[j - 1] * h / j
        for d in range(self.dimensions):
            for stage in range(STAGES - 1, -1, -1):
                total = 0
                for j in range(stage + 1):
                    total += passed[j] * (self.lags[stage - j][d] - self.goal[d])
                # Settling on a goal of 0 would otherwise end among the slow subnormal numbers.
                self.lags[stage][d] = self.goal[d] + (total if abs(total) > 1e-100 else 0)
            self.model[d] = self.lags[STAGES - 1][d]
        return False

    cdef void retarget(self, const double* goal) noexcept nogil:
        cdef double chart[MAX_DIMENSIONS]
        cdef int d
        if not self.read_goal(goal, chart):
            return
        cdef bint flip = self.is_pose and quaternion_dot(chart + 3, self.model + 3) < 0
        for d in range(self.dimensions):
            self.goal[d] = -chart[d] if flip and d >= 3 else chart[d]
