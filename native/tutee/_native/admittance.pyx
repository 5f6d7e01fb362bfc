"""Turns an error of force into a velocity, for an arm that takes only positions.

The loop is an integrator with a delay: force = stiffness · ∫ velocity, `delay` later. So it is
well damped if velocity = GAIN · error / (stiffness · delay). The delay follows from the robot's
declared lag and rate, and the stiffness is measured. A tilted surface would leave a steady error,
so a second integrator learns the slope, per metre and not per second, so that it holds at any
speed and through a reversal.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport add, dot, length, limit


cdef struct Tuning:
    double gain  # at 1.57 the loop would oscillate for ever
    double slope_gain  # as a share of the first integrator's
    # m/s below which little is learned of the slope. A guide's stiffness is not measured, and on
    # a soft one the first integrator is too slow to damp the second.
    double slope_speed, guide_speed
    double steepest
    double likely_slope  # for which it slows, until it has learned the true one
    double effort_delay  # seconds that a driver's effort and tutee's filters are taken to add
    # N/m.
    double stiffness  # before it is measured: a stiff industrial arm on a hard table
    double softest, stiffest
    double prior_force  # newtons of evidence that the first of those counts as
    # In delays.
    double ringing  # an error that reverses sooner than this is an oscillation
    double averaging  # over which the error's mean is taken
    double softening  # in which an error that lasts lowers the stiffness by a factor of e
    double lasting  # of the band, that counts as such an error
    double stiffening  # times, for each swing of an oscillation
    double slowest_landing, fastest_landing  # m/s


# Tuned on the design arms and tasks of tests/support/contact_tasks.py.
cdef Tuning TUNING = Tuning(
    gain=0.55, slope_gain=0.35, slope_speed=0.004, guide_speed=0.03,
    steepest=0.2, likely_slope=0.05,
    effort_delay=0.03, stiffness=30_000, softest=500, stiffest=400_000, prior_force=2,
    ringing=4, averaging=2, softening=6, lasting=0.15, stiffening=1.4,
    slowest_landing=0.002, fastest_landing=0.015,
)


def delay_of(robot):
    """Seconds from a command to the force that it causes, at most."""
    return robot.lag + 2 / robot.rate_hz + TUNING.effort_delay


cpdef double landing_speed(double force, double delay) noexcept nogil:
    """The speed at which meeting a surface gives about this force before the arm has reacted."""
    return clamp(force / (TUNING.stiffness * delay), TUNING.slowest_landing, TUNING.fastest_landing)


cdef class Admittance:
    """Owns what has been learned of one contact: its stiffness and its slope."""

    def __init__(self, robot, is_guide=False):
        self.slope_speed = TUNING.guide_speed if is_guide else TUNING.slope_speed
        self.dt, self.delay = 1 / robot.rate_hz, delay_of(robot)
        self.lag = self.delay - TUNING.effort_delay / 2

    cdef void reset(self) noexcept nogil:
        self.stiffness = self.least_stiffness = TUNING.stiffness
        self.since_swing = INFINITY
        self.depth = self.lagged_depth = 0
        memset(self.slope, 0, sizeof(self.slope))
        memset(self.unlearned, 0, sizeof(self.unlearned))
        self.unlearned[0][0] = self.unlearned[1][1] = self.unlearned[2][2] = 1
        memset(self.swing, 0, sizeof(self.swing))
        memset(self.mean, 0, sizeof(self.mean))

    cdef void note_advance(self, double metres) noexcept nogil:
        """Call it in every tick, with how far the command went towards the surface."""
        self.depth += metres
        self.lagged_depth += (self.depth - self.lagged_depth) * self.dt / (self.lag + self.dt)

    cdef void note_touch(self, double force) noexcept nogil:
        self.touch_depth = self.most_depth = self.lagged_depth
        self.touch_force = self.most_force = force

    cdef void measure_stiffness(self, double force, double goal) noexcept nogil:
        """For a tool that has stood still since the touch. If the arm lags less than it declares,
        this comes out too low, by about as much as the shorter delay allows."""
        cdef double gained, sunk
        if self.stiffness > self.least_stiffness:  # it has swung: what gave way has met a stop
            return
        if self.most_force < goal / 3:  # the first of it may be only a cloth, or friction
            self.note_touch(force)
        self.most_force = max(self.most_force, force)
        self.most_depth = max(self.most_depth, self.lagged_depth)
        gained = self.most_force - self.touch_force + TUNING.prior_force
        sunk = self.most_depth - self.touch_depth + TUNING.prior_force / TUNING.stiffness
        self.stiffness = clamp(gained / sunk, TUNING.softest, TUNING.stiffest)
        self.least_stiffness = self.stiffness

    cdef void adapt(self, const double* error, double band) noexcept nogil:
        """Lowers the gain while the error swings about its mean by more than `band` newtons each
        way, and restores it while the error lasts."""
        cdef double swing[3]
        memcpy(swing, error, sizeof(swing))
        add(swing, self.mean, -1)
        add(self.mean, swing, self.dt / (TUNING.averaging * self.delay))
        self.since_swing += self.dt
        if self.since_swing > TUNING.ringing * self.delay:
            self.swings = 0
            if length(self.mean) > TUNING.lasting * band:
                self.stiffness *= 1 - self.dt / (TUNING.softening * self.delay)
                self.stiffness = max(self.stiffness, self.least_stiffness)
        if length(swing) > band and dot(swing, self.swing) <= 0:
            self.swings, self.since_swing = self.swings + 1, 0
            memcpy(self.swing, swing, sizeof(self.swing))
            if self.swings > 2:  # one bump makes two
                self.stiffness = min(TUNING.stiffening * self.stiffness, TUNING.stiffest)

    cdef double speed_for(self, double error) noexcept nogil:
        return TUNING.gain * error / (self.stiffness * self.delay)

    cdef void follow_slope(
        self, const double* velocity, const double* step, double* change
    ) noexcept nogil:
        """Learns from the `velocity` that the error called for while the path took `step`, and
        gives the `change` of offset that the slope calls for."""
        cdef int i
        cdef double slow = self.slope_speed * self.dt
        cdef double rate = TUNING.slope_gain * TUNING.gain / self.delay * self.dt
        rate /= dot(step, step) + slow * slow
        for i in range(3):
            add(self.slope[i], step, rate * velocity[i] * self.dt)
            if length(self.unlearned[i]) > 1e-6:
                add(self.unlearned[i], step, -rate * dot(self.unlearned[i], step))
            limit(self.slope[i], TUNING.steepest)
            change[i] = dot(self.slope[i], step)

    cdef double stride(self, const double* step, double band) noexcept nogil:
        """How many times this step it may take in a tick, if a slope that it has yet to learn is
        to cost no more than `band` newtons."""
        cdef int i
        cdef double squared = 1e-30
        for i in range(3):
            squared += dot(self.unlearned[i], step) ** 2
        return self.speed_for(band) * self.dt / (TUNING.likely_slope * sqrt(squared))
