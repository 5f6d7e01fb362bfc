"""The filter that every command passes. It knows limits, and nothing of skills.

The limits hold for the first three differences of the commanded positions, which is how robots
check them. The argument: braking always keeps within the limits, and another step is taken only
if braking after it would still end inside the range.
"""

import numpy as np

from libc.math cimport isfinite
from libc.string cimport memset

from tutee._native.signals cimport clamp, fill

cdef double ROUNDING = 1 - 1e-6  # differencing a rounded position must not cross a limit
cdef double STILL = 1e-12  # rad/s


cdef inline double drift(double v, double a, double jerk) noexcept nogil:
    """The velocity that is left once the acceleration has eased off."""
    return v + a * fabs(a) / (2 * jerk)


cdef inline double overrun(double v, double a, const JointLimits* b, double dt) noexcept nogil:
    """How much room a joint needs ahead of it, if it is to brake now."""
    cdef double t, peak, v_held, v_eased, distance, jerk = b.jerk
    if drift(v, a, jerk) <= 0:  # it slows harder than braking would, so the last check still holds
        return 0
    # Build up the deceleration, hold it, ease off.
    peak = min(b.acceleration, sqrt(jerk * v + a * a / 2))
    t = (a + peak) / jerk
    v_held = v + t * (a - t * jerk / 2)
    v_eased = peak * peak / (2 * jerk)
    distance = t * (v + t * (a / 2 - t * jerk / 6))
    distance += (v_held * v_held - v_eased * v_eased) / (2 * peak) + v_eased * peak / (3 * jerk)
    # The formulas are for continuous time; ticks can add this much.
    return max(0.0, distance) + (max(0.0, v) + a * a / jerk) * dt


cdef class SafetyFilter:
    """Keeps positions finite, and within the position, velocity, acceleration and jerk limits."""

    def __init__(self, limits, double dt):
        cdef JointLimits* b
        self.joints = len(limits.lower)
        self.dt = dt
        fill(self.state.q, limits.lower, self.joints)  # refuses too many joints
        for j in range(self.joints):
            b = &self.limits[j]
            b.lower, b.upper = limits.lower[j], limits.upper[j]
            b.velocity = limits.velocity[j] * ROUNDING
            b.acceleration = limits.acceleration[j] * ROUNDING
            b.jerk = limits.jerk[j] * ROUNDING
            # Slow enough that the acceleration can reverse within the time constant.
            b.gain = min(b.jerk / (2 * b.acceleration), 0.2 / dt)
            b.longest_stop = overrun(b.velocity, b.acceleration, b, dt)

    cdef void rest_at(self, const double* q) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            self.state.q[j], self.state.v[j], self.state.a[j] = q[j], 0, 0
            self.limits[j].low = min(self.limits[j].lower, q[j])
            self.limits[j].high = max(self.limits[j].upper, q[j])

    cdef bint at_rest(self) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            if self.state.v[j] != 0 or self.state.a[j] != 0:
                return False
        return True

    cdef void brake(self) noexcept nogil:
        """One tick of the quickest stop."""
        cdef int j
        for j in range(self.joints):
            self._step(j, approach(-self.state.v[j], self.limits[j].jerk, self.dt))

    cdef bint follow(self, const JointState* target) noexcept nogil:
        """One tick towards the target, exactly onto it if it keeps the limits itself.

        A target that is not finite is refused: this brakes, and returns False.
        """
        cdef int j
        cdef double q, v, a, error, knee, dt = self.dt
        cdef JointLimits* b
        for j in range(self.joints):
            if not isfinite(target.q[j] + target.v[j] + target.a[j]):
                self.brake()
                return False
        for j in range(self.joints):
            b = &self.limits[j]
            q = clamp(target.q[j], b.low, b.high)
            v = clamp(target.v[j], -b.velocity, b.velocity) if q == target.q[j] else 0
            a = clamp(target.a[j], -b.acceleration, b.acceleration) if q == target.q[j] else 0
            # Close a small error exponentially, and a large one so that half the acceleration
            # limit is enough to stop on the target.
            error = q - v * dt - self.state.q[j]
            knee = b.acceleration / (2 * b.gain)
            v += copysign(sqrt(b.acceleration * fabs(error) + knee * knee) - knee, error)
            self._step(j, a + approach(v - a * dt - self.state.v[j], b.jerk, dt))
        return True

    cdef void _step(self, int j, double wanted) noexcept nogil:
        """Moves joint j on by a tick, with the safe acceleration that is nearest the wanted."""
        cdef JointLimits* b = &self.limits[j]
        cdef double q, v, a, dt = self.dt
        cdef double least = max(self.state.a[j] - b.jerk * dt, -b.acceleration)
        cdef double most = min(self.state.a[j] + b.jerk * dt, b.acceleration)

        v = self.state.v[j]
        if wanted > 0:
            wanted = min(wanted, approach(b.velocity - v, b.jerk, dt))
        else:
            wanted = max(wanted, approach(-b.velocity - v, b.jerk, dt))
        a = clamp(wanted, least, most)
        v += a * dt
        q = self.state.q[j] + v * dt

        if (
            (q + b.longest_stop > b.high and q + overrun(v, a, b, dt) > b.high)
            or (q - b.longest_stop < b.low and q - overrun(-v, -a, b, dt) < b.low)
            or (q > b.upper and drift(v, a, b.jerk) > 0)
            or (q < b.lower and drift(v, a, b.jerk) < 0)
        ):
            a = clamp(approach(-self.state.v[j], b.jerk, dt), least, most)
            v = self.state.v[j] + a * dt
            q = clamp(self.state.q[j] + v * dt, b.low, b.high)  # against rounding alone

        self.state.q[j], self.state.v[j], self.state.a[j] = q, (v if fabs(v) > STILL else 0), a
        # Outside the range, ground that has been won is not given back.
        if b.high > b.upper:
            b.high = clamp(q + overrun(v, a, b, dt), b.upper, b.high)
        if b.low < b.lower:
            b.low = clamp(q - overrun(-v, -a, b, dt), b.low, b.lower)

    def replay(self, start, const double[:, :, ::1] targets):
        """The commands (ticks, joints) that targets (ticks, 3, joints) give, from rest at start.

        Each target is a position, a velocity and an acceleration.
        """
        cdef JointState target
        cdef Py_ssize_t i
        cdef int j
        if targets.shape[1] != 3 or targets.shape[2] != self.joints:
            raise ValueError(f"targets must have the shape (ticks, 3, {self.joints})")
        result = np.empty((targets.shape[0], self.joints))
        cdef double[:, ::1] commands = result
        memset(&target, 0, sizeof(JointState))
        fill(target.q, start, self.joints)
        self.rest_at(target.q)
        for i in range(targets.shape[0]):
            for j in range(self.joints):
                target.q[j] = targets[i, 0, j]
                target.v[j] = targets[i, 1, j]
                target.a[j] = targets[i, 2, j]
            self.follow(&target)
            for j in range(self.joints):
                commands[i, j] = self.state.q[j]
        return result
