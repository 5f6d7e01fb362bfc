"""Creeps along a straight motion until the tool meets a force, and settles on that force.

A stiff arm overshoots however soon it brakes. So once it feels anything, its speed is the force
that is missing over a damping, and it eases back if it has gone too far.
"""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport dot


cdef struct Tuning:
    double slowest, fastest  # m/s of the approach
    double stiffness  # N/m of the arm on a hard surface, for which the speed and damping are set
    double landing  # the share of the limit that landing on such a surface may give
    double first_touch  # newtons, at most
    double accuracy  # the share of the force within which it has been met
    double steady_time  # seconds for which it must stay so
    double patience  # seconds of contact after which it need not be steady
    double catching_up  # seconds in which the player waits for the command
    double most_behind  # metres by which it eases back from a force that stays too high
    double friction  # the share of the force that may act across the direction


# Chosen on the arm "stiff" of tests/support/contact_arms.py.
cdef Tuning TUNING = Tuning(
    slowest=0.01, fastest=0.025, stiffness=15e3, landing=0.3, first_touch=2.5, accuracy=0.07,
    steady_time=0.08, patience=1.5, catching_up=0.05, most_behind=0.004, friction=0.6,
)


cdef class GuardedMove:
    """Owns the force that is sought, and how far the command is held back from the player."""

    def __init__(self, ForceLimit force_limit):
        self.force_limit, self.sensor = force_limit, force_limit.sensor

    cdef void begin(self, double force, const double* direction) noexcept nogil:
        self.force = force
        memcpy(self.direction, direction, sizeof(self.direction))
        self.touched_for = self.met_for = self.behind = self.path_speed = 0
        self.speed, self.weight = TUNING.slowest, self.sensor.zero.weight
        self.weight += max(-self.sensor.recent_force[2], 0.0) * self.sensor.is_gripping

    cdef double pace(self) noexcept nogil:
        """The most that the player should have."""
        return max(self.speed - self.behind / TUNING.catching_up, 0.0) / (self.path_speed + 1e-9)

    cdef void step(self, Player player, double dt) noexcept nogil:
        """Updates `target`, after the player's own step."""
        cdef int j, k
        cdef double expected[6]
        cdef double felt = -max(self.weight - self.sensor.zero.weight, 0.0) * self.direction[2]
        cdef double speed = 0, velocity, position, damping, newest
        cdef double noise = sqrt(self.sensor.force_variance / 3)
        for k in range(3):
            felt -= self.sensor.recent_force[k] * self.direction[k]
            expected[k], expected[k + 3] = -2 * self.force * self.direction[k], 0
            for j in range(self.sensor.joints):
                velocity = self.sensor.geometry.jacobian[k][j] * player.target.v[j]
                speed += velocity * self.direction[k]
        if speed > 1e-5:
            self.path_speed = speed / player.pace
            for j in range(self.sensor.joints):
                self.tangent[j] = player.target.v[j] / speed

        damping = TUNING.stiffness * (self.sensor.lag + self.sensor.memory)
        self.speed = clamp(self.force / damping, TUNING.slowest, TUNING.fastest)
        self.speed = min(self.speed, TUNING.landing * self.force_limit.limit / damping)
        newest = felt + dot(self.sensor.recent_force, self.direction)
        newest -= dot(self.sensor.wrench, self.direction) + 3 * noise
        if max(felt, newest) > min(TUNING.first_touch, self.force / 2) + noise:
            self.touched_for += dt
        elif self.touched_for < 4 * self.sensor.lag or self.behind == 0:
            self.touched_for = 0
        if self.touched_for:
            velocity = (self.force - felt - self.force_limit.rate * self.sensor.lag) / damping
            self.speed = clamp(velocity, -self.speed, self.speed)
        self.force_limit.expect(expected, TUNING.friction * self.force * (self.touched_for > 0))
        if self.speed < 0 and self.behind > TUNING.most_behind:
            self.speed, felt = 0, self.force
        if fabs(felt - self.force) < TUNING.accuracy * self.force + noise:
            self.met_for += dt
        elif self.touched_for < TUNING.patience:
            self.met_for = 0

        self.behind = max(self.behind + (speed - self.speed) * dt, 0.0)
        for j in range(self.sensor.joints):
            position = player.target.q[j] - self.behind * self.tangent[j]
            self.target.v[j] = player.target.v[j]
            if self.behind:
                self.target.v[j] = (position - self.target.q[j]) / dt
            self.target.q[j] = position

    cdef bint has_touched(self) noexcept nogil:
        return self.met_for > TUNING.steady_time
