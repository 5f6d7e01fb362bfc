"""The filter that every command passes. It knows limits, and nothing of skills.

The limits hold for the first three differences of the commanded positions, which is how robots
check them. The argument: braking always keeps within the limits, and another step is taken only
if braking after it would still end inside the range.
"""

import numpy as np

from libc.math cimport isfinite
from libc.string cimport memset

from tutee._native.driver_io cimport clamp, fill

cdef double ROUNDING = 1 - 1e-6  # differencing a rounded position must not cross a limit
cdef double STILL = 1e-12  # rad/s


cdef inline double coast_velocity(double v, double a, double jerk) noexcept nogil:
    """The velocity that is left once the acceleration has eased off."""
    return v + a * fabs(a) / (2 * jerk)


cdef inline double stop_distance(
    double v, double a, const JointLimits* limit, double dt
) noexcept nogil:
    """How much room a joint needs ahead of it, if it is to brake now."""
    cdef double t, peak, v_held, v_eased, distance, jerk = limit.jerk
    if coast_velocity(v, a, jerk) <= 0:  # it slows harder than braking, so the last check holds
        return 0
    # Build up the deceleration, hold it, ease off.
    peak = min(limit.acceleration, sqrt(jerk * v + a * a / 2))
    t = (a + peak) / jerk
    v_held = v + t * (a - t * jerk / 2)
    v_eased = peak * peak / (2 * jerk)
    distance = t * (v + t * (a / 2 - t * jerk / 6))
    distance += (v_held * v_held - v_eased * v_eased) / (2 * peak) + v_eased * peak / (3 * jerk)
    # The formulas are for continuous time; ticks can add this much.
    return max(0.0, distance) + (max(0.0, v) + a * a / jerk) * dt


cdef class SafetyFilter:
    """Keeps positions finite, and within the position, velocity, acceleration and jerk limits."""

    def __init__(self, limits, double dt, collision_limits=None):
        cdef JointLimits* limit
        hardest = collision_limits or limits
        self.joints = len(limits.lower)
        self.dt = dt
        fill(self.state.q, limits.lower, self.joints)  # refuses too many joints
        for j in range(self.joints):
            limit = &self.limits[j]
            limit.lower, limit.upper = limits.lower[j], limits.upper[j]
            limit.velocity = limits.velocity[j] * ROUNDING
            self.usual[j] = Braking(limits.acceleration[j] * ROUNDING, limits.jerk[j] * ROUNDING)
            self.in_collision[j].acceleration = hardest.acceleration[j] * ROUNDING
            self.in_collision[j].jerk = hardest.jerk[j] * ROUNDING
        self._use(self.usual)

    cdef void note_collision(self, bint is_in_collision) noexcept nogil:
        """Call it in every tick. The usual limits return once the command is within them."""
        cdef int j
        if is_in_collision == self.is_in_collision:
            return
        for j in range(self.joints):
            if not is_in_collision and fabs(self.state.a[j]) > self.usual[j].acceleration:
                return
        self.is_in_collision = is_in_collision
        self._use(&self.in_collision[0] if is_in_collision else &self.usual[0])

    cdef void _use(self, const Braking* braking) noexcept nogil:
        cdef int j
        cdef JointLimits* limit
        for j in range(self.joints):
            limit = &self.limits[j]
            limit.acceleration, limit.jerk = braking[j].acceleration, braking[j].jerk
            # Slow enough that the acceleration can reverse within the time constant.
            limit.gain = min(limit.jerk / (2 * limit.acceleration), 0.2 / self.dt)
            limit.max_stop_distance = stop_distance(
                limit.velocity, limit.acceleration, limit, self.dt
            )

    cdef void rest_at(self, const double* q) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            self.state.q[j], self.state.v[j], self.state.a[j] = q[j], 0, 0
            self.limits[j].allowed_lower = min(self.limits[j].lower, q[j])
            self.limits[j].allowed_upper = max(self.limits[j].upper, q[j])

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
        cdef JointLimits* limit
        for j in range(self.joints):
            if not isfinite(target.q[j] + target.v[j] + target.a[j]):
                self.brake()
                return False
        for j in range(self.joints):
            limit = &self.limits[j]
            q = clamp(target.q[j], limit.allowed_lower, limit.allowed_upper)
            v = a = 0
            if q == target.q[j]:
                v = clamp(target.v[j], -limit.velocity, limit.velocity)
                a = clamp(target.a[j], -limit.acceleration, limit.acceleration)
            # Close a small error exponentially, and a large one so that half the acceleration
            # limit is enough to stop on the target.
            error = q - v * dt - self.state.q[j]
            knee = limit.acceleration / (2 * limit.gain)
            v += copysign(sqrt(limit.acceleration * fabs(error) + knee * knee) - knee, error)
            self._step(j, a + approach(v - a * dt - self.state.v[j], limit.jerk, dt))
        return True

    cdef void _step(self, int j, double wanted) noexcept nogil:
        """Moves joint j on by a tick, with the safe acceleration that is nearest the wanted."""
        cdef JointLimits* limit = &self.limits[j]
        cdef double q, v, a, dt = self.dt, lower = limit.allowed_lower, upper = limit.allowed_upper
        cdef double reach = limit.max_stop_distance
        cdef double least = max(self.state.a[j] - limit.jerk * dt, -limit.acceleration)
        cdef double most = min(self.state.a[j] + limit.jerk * dt, limit.acceleration)

        v = self.state.v[j]
        # Further from the velocity limit, even the greatest acceleration can ease off in time.
        if limit.velocity - fabs(v) < limit.acceleration * (limit.acceleration / limit.jerk + dt):
            if wanted > 0:
                wanted = min(wanted, approach(limit.velocity - v, limit.jerk, dt))
            else:
                wanted = max(wanted, approach(-limit.velocity - v, limit.jerk, dt))
        a = clamp(wanted, least, most)
        v += a * dt
        q = self.state.q[j] + v * dt

        if (
            (q + reach > upper and q + stop_distance(v, a, limit, dt) > upper)
            or (q - reach < lower and q - stop_distance(-v, -a, limit, dt) < lower)
            or (q > limit.upper and coast_velocity(v, a, limit.jerk) > 0)
            or (q < limit.lower and coast_velocity(v, a, limit.jerk) < 0)
        ):
            a = clamp(approach(-self.state.v[j], limit.jerk, dt), least, most)
            v = self.state.v[j] + a * dt
            q = clamp(self.state.q[j] + v * dt, lower, upper)  # against rounding alone

        self.state.q[j], self.state.a[j] = q, a
        self.state.v[j] = v if fabs(v) > STILL else 0
        # A joint outside its range may not go back to where it has come in from.
        if upper > limit.upper:
            limit.allowed_upper = clamp(q + stop_distance(v, a, limit, dt), limit.upper, upper)
        if lower < limit.lower:
            limit.allowed_lower = clamp(q - stop_distance(-v, -a, limit, dt), lower, limit.lower)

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
