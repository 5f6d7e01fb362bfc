"""Creeps along a straight motion until the tool meets a force, and settles on that force.

The force comes late, so a fixed gain is slow on foam and hammers on steel. It measures how stiff
the arm and the surface are together, and so how far is left to go. From that it takes the travel
that has been commanded but cannot be felt yet, as in a Smith predictor.
"""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport dot


cdef struct Tuning:
    # The approach.
    double slowest, fastest  # m/s
    double usual_stiffness  # N/m of an arm on a hard surface, for which its speed is set
    double landing  # the share of the limit that landing on such a surface may give
    double first_touch  # newtons, at most
    # The press.
    double stiffest  # N/m, which a contact is taken to have until it shows less
    double rise, rise_share  # newtons, and the share of the force, over which stiffness is measured
    double least_delay  # seconds: a servo's damper turns quicker changes of speed into force
    double catching_up  # seconds in which the player waits for the command
    double friction  # the share of the force that may act across the direction
    # The end.
    double accuracy  # the share of the force within which it has been met
    double steady_time  # seconds for which it must stay so, while friction in the joints relaxes
    double setback  # seconds of that which each second at another force takes away
    double progress, patience  # it gives up unless it gets so many metres on in so many seconds
    double most_behind  # metres by which it eases back from a force that stays too high


# Chosen on the arms of tests/support/contact_arms.py, the built-in arm and MuJoCo's FR3.
cdef Tuning TUNING = Tuning(
    slowest=0.01, fastest=0.025, usual_stiffness=15e3, landing=0.3, first_touch=2.5,
    stiffest=1e5, rise=1.5, rise_share=0.1, least_delay=0.06, catching_up=0.05, friction=0.6,
    accuracy=0.05, steady_time=0.3, setback=4, progress=0.001, patience=3, most_behind=0.004,
)


cdef class GuardedMove:
    """Owns the force that is sought, the contact's stiffness, and how far the command is held
    back from the player."""

    def __init__(self, ForceLimit force_limit):
        self.force_limit, self.sensor = force_limit, force_limit.sensor

    cdef void begin(self, double force, const double* direction) noexcept nogil:
        self.force = force
        memcpy(self.direction, direction, sizeof(self.direction))
        self.met_for = self.stalled_for = self.behind = self.path_speed = 0
        self.travel = self.felt_travel = self.furthest = self.stiffness = 0
        self.speed, self.weight = TUNING.slowest, self.sensor.zero.weight
        self.weight += max(-self.sensor.recent_force[2], 0.0) * self.sensor.is_gripping

    cdef double pace(self) noexcept nogil:
        """The most that the player should have."""
        return max(self.speed - self.behind / TUNING.catching_up, 0.0) / (self.path_speed + 1e-9)

    cdef void step(self, Player player, double dt) noexcept nogil:
        """Updates `target`, after the player's own step."""
        cdef int j, k
        cdef double expected[6]
        cdef double speed = 0, velocity, position, behind = self.behind
        for k in range(3):
            expected[k], expected[k + 3] = -2 * self.force * self.direction[k], 0
            for j in range(self.sensor.joints):
                velocity = self.sensor.geometry.jacobian[k][j] * player.target.v[j]
                speed += velocity * self.direction[k]
        if speed > 1e-5:
            self.path_speed = speed / player.pace
            for j in range(self.sensor.joints):
                self.tangent[j] = player.target.v[j] / speed

        self._choose_speed(dt)
        self.force_limit.expect(expected, TUNING.friction * self.force * (self.stiffness > 0))

        self.behind = clamp(behind + (speed - self.speed) * dt, 0, TUNING.most_behind)
        self.travel += speed * dt - (self.behind - behind)
        for j in range(self.sensor.joints):
            position = player.target.q[j] - self.behind * self.tangent[j]
            self.target.v[j] = player.target.v[j]
            if self.behind:
                self.target.v[j] = (position - self.target.q[j]) / dt
            self.target.q[j] = position

    cdef bint has_touched(self) noexcept nogil:
        return self.met_for > TUNING.steady_time

    cdef bint has_given_up(self) noexcept nogil:
        """The path is finite, so with this every guarded move ends."""
        return self.stalled_for > TUNING.patience

    cdef void _choose_speed(self, double dt) noexcept nogil:
        cdef double noise = sqrt(self.sensor.force_variance / 3)
        cdef double felt = self._against(self.sensor.recent_force)
        cdef double newest = max(felt, self._against(self.sensor.wrench) - 3 * noise)
        cdef double delay = self.sensor.lag + self.sensor.memory, left
        cdef double damping = TUNING.usual_stiffness * delay
        cdef double most = clamp(self.force / damping, TUNING.slowest, TUNING.fastest)
        self.speed = most = min(most, TUNING.landing * self.force_limit.limit / damping)
        self.felt_travel += (self.travel - self.felt_travel) * dt / (delay + dt)
        if not self.stiffness:
            if newest < min(TUNING.first_touch, self.force / 2) + noise:
                return
            self.stiffness = self.slope = TUNING.stiffest
            self.marked_force, self.marked_travel = felt, self.felt_travel

        self._measure_slope(felt, noise)
        delay = max(delay, TUNING.least_delay)
        # The rebound of a landing looks soft, so the stiffness is slow to fall.
        self.stiffness = max(self.slope, self.stiffness * delay / (delay + dt))
        left = (self.force - newest) / self.stiffness - (self.travel - self.felt_travel)
        # Were the lag less than it is said to be, to ease off early would be to leave the surface.
        self.speed = clamp(left / delay, -most * (newest > self.force), most)

        if fabs(felt - self.force) < TUNING.accuracy * self.force + noise:
            self.met_for += dt
        else:
            self.met_for = max(self.met_for - TUNING.setback * dt, 0.0)
        self.stalled_for += dt
        if self.travel > self.furthest + TUNING.progress:
            self.furthest, self.stalled_for = self.travel, 0

    cdef void _measure_slope(self, double felt, double noise) noexcept nogil:
        """Only over the latest rise of force, since foam ends at the table under it."""
        cdef double rise = max(TUNING.rise, TUNING.rise_share * self.force) + 2 * noise
        cdef double slope = rise / (fabs(self.felt_travel - self.marked_travel) + 1e-9)
        self.slope = min(self.slope, slope)
        if felt > self.marked_force + rise:
            self.slope = min(slope, TUNING.stiffest)
        if fabs(felt - self.marked_force) > rise:
            self.marked_force, self.marked_travel = felt, self.felt_travel

    cdef double _against(self, const double* force) noexcept nogil:
        """The newtons of `force` that oppose the move, without the load's weight."""
        cdef double weight = max(self.weight - self.sensor.zero.weight, 0.0)
        return -dot(force, self.direction) - weight * self.direction[2]
