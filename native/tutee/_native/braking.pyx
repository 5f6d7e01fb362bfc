"""Brakes along the path that was checked, by lowering the player's pace as fast as limits allow.

The path is q(s), where s is the motion's own clock and the pace is ds/dt. A player cannot look
ahead, so the next tick's step is extrapolated by the cubic through the last four targets. That
makes each joint's velocity a function of one number, the next pace, and each joint's acceleration
and jerk limits an interval for it. The safety filter still has the last word: where the
extrapolation errs, the command leaves the path slightly and keeps the limits.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from tutee._native.safety cimport JointLimits, approach
from tutee._native.driver_io cimport clamp, largest_difference


cdef struct Tuning:
    # Shares of the limits. What is left lets the filter make up for errors of extrapolation.
    double acceleration, jerk
    double easing_jerk  # that is planned for easing off, at the end of the stop
    # When to give up the path.
    double path_error  # radians by which the command trails it
    double patience  # times the slowest joint's own stop from full speed


# Tuned on tests/control/random_stops.py: simulated motions, under each driver's limits and rate.
cdef Tuning TUNING = Tuning(
    acceleration=0.98, jerk=0.95, easing_jerk=0.88, path_error=0.1, patience=3
)
cdef double STILL = 1e-9  # rad/s


cdef class PathBrake:
    """Owns the recent history of the player's targets, and the deadline of the present stop."""

    def __init__(self, SafetyFilter filter):
        cdef JointLimits* limits
        self.filter, self.joints, self.dt = filter, filter.joints, filter.dt
        for j in range(self.joints):
            limits = &filter.limits[j]
            seconds = limits.velocity / limits.acceleration + 2 * limits.acceleration / limits.jerk
            self.longest_stop = max(self.longest_stop, TUNING.patience * (seconds + self.dt))

    cdef void reset(self) noexcept nogil:
        """Forgets the path. For an arm that is at rest."""
        memset(self.paces, 0, sizeof(self.paces))
        memset(self.velocities, 0, sizeof(self.velocities))
        self.seconds_left = 0

    cdef void record(self, Player player) noexcept nogil:
        """Call it after every tick of the player."""
        self.paces[2], self.paces[1], self.paces[0] = self.paces[1], self.paces[0], player.pace
        memcpy(self.velocities[2], self.velocities[1], sizeof(self.velocities[0]))
        memcpy(self.velocities[1], self.velocities[0], sizeof(self.velocities[0]))
        memcpy(self.velocities[0], player.target.v, sizeof(self.velocities[0]))

    cdef void begin(self) noexcept nogil:
        self.seconds_left = self.longest_stop

    cdef bint step(self, Player player) noexcept nogil:
        """Moves the player and the filter on by a tick.

        Returns False, having left the filter as it was, once the path is of no more use: the
        player is at rest, or the filter cannot follow it. The filter's own braking does the rest.
        """
        cdef bint is_moving = self.seconds_left > 0 and self.paces[0] > 0 and not player.done
        cdef double error, pace = self._next_pace() if is_moving else 0
        if pace > 0:
            player.step(self.dt, pace)
            self.record(player)
            error = largest_difference(self.filter.state.q, player.target.q, self.joints)
            if error < TUNING.path_error:
                self.seconds_left -= self.dt
                if not self.filter.follow(&player.target):  # it is not finite, and this braked
                    self.seconds_left = 0
                return True
        self.seconds_left = 0
        return False

    cdef double _next_pace(self) noexcept nogil:
        cdef int _, j
        cdef double velocity[MAX_JOINTS]
        cdef double tangent[MAX_JOINTS]
        cdef double direction[MAX_JOINTS]
        cdef double length, speed, change
        # The pace if it went on changing as it does.
        cdef double steady = 2 * self.paces[0] - self.paces[1] if self.paces[1] else self.paces[0]
        cdef double highest = max(self.paces[0], steady)  # a rising pace cannot turn at once
        cdef double pace = max(steady, 0.0)
        for _ in range(2):  # Newton's method
            self._predict(pace, velocity, tangent)
            length = speed = 0
            for j in range(self.joints):
                length += tangent[j] * tangent[j]
            length = sqrt(length)
            if not length > STILL:
                return 0
            for j in range(self.joints):
                direction[j] = tangent[j] / length
                speed += velocity[j] * direction[j]
            change = min((self._wanted_speed(direction) - speed) / length, self.paces[0] - pace)
            pace = clamp(pace + self._nearest_allowed(change, velocity, tangent), 0, highest)
        return pace if pace * length > STILL else 0

    cdef void _predict(self, double pace, double* velocity, double* tangent) noexcept nogil:
        """The joints' velocities in a next tick at this pace, and their derivatives by the pace."""
        cdef int j
        cdef double first, second, third, before
        cdef const double* p = self.paces
        cdef double back_one = pace + p[0], back_two = pace + p[0] + p[1]
        for j in range(self.joints):
            # Newton's divided differences, with s counted in ticks.
            first, second, third = self.velocities[0][j] / p[0], 0, 0
            if p[1] > 0:
                before = self.velocities[1][j] / p[1]
                second = (first - before) / (p[0] + p[1])
                if p[2] > 0:
                    third = second - (before - self.velocities[2][j] / p[2]) / (p[1] + p[2])
                    third /= p[0] + p[1] + p[2]
            first += back_one * (second + back_two * third)
            velocity[j] = pace * first
            tangent[j] = first + pace * (second + (back_one + back_two) * third)

    cdef double _wanted_speed(self, const double* direction) noexcept nogil:
        """The lowest speed along the path, in the next tick, that can still ease off to rest."""
        cdef int j
        cdef double speed = 0, jerk = INFINITY
        for j in range(self.joints):
            speed += self.velocities[0][j] * direction[j]
            if direction[j]:
                jerk = min(jerk, self.filter.limits[j].jerk / fabs(direction[j]))
        return speed + approach(-speed, TUNING.easing_jerk * jerk, self.dt) * self.dt

    cdef double _nearest_allowed(
        self, double change, const double* velocity, const double* tangent
    ) noexcept nogil:
        """The change of pace nearest to `change` that keeps every joint's limits."""
        cdef int j
        cdef double now, a, most, step, one, other, weight, dt = self.dt
        cdef double low = -INFINITY, high = INFINITY, low_weight = 0, high_weight = 0
        for j in range(self.joints):
            if fabs(tangent[j]) <= STILL:
                continue
            now = self.velocities[0][j]
            a = (now - self.velocities[1][j]) / dt
            most = TUNING.acceleration * self.filter.limits[j].acceleration
            step = TUNING.jerk * self.filter.limits[j].jerk * dt
            # Go on from what the filter did, or one error of extrapolation would grow to the end.
            a += clamp(self.filter.state.a[j] - a, -step, step)
            now += clamp(self.filter.state.v[j] - now, -step * dt, step * dt)
            one = (now + clamp(a - step, -most, most) * dt - velocity[j]) / tangent[j]
            other = (now + clamp(a + step, -most, most) * dt - velocity[j]) / tangent[j]
            weight = fabs(tangent[j]) / step
            if min(one, other) > low:
                low, low_weight = min(one, other), weight
            if max(one, other) < high:
                high, high_weight = max(one, other), weight
        if low > high:  # two joints disagree, so each exceeds its share equally
            return (low * low_weight + high * high_weight) / (low_weight + high_weight)
        return clamp(change, low, high)
