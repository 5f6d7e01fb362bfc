"""Notices, by position error, that something holds the arm or pulls it away. It moves nothing."""

from libc.math cimport fabs
from libc.string cimport memcpy

from tutee._native.driver_io cimport largest_difference


cdef struct Tuning:
    double longest_hold  # seconds, as docs/safety.md promises
    # The rest are multiples of the robot's tolerance.
    double release  # a smaller error ends a hold
    double pull  # an arm that is dragged this far was pulled, and not merely blocked
    double still  # less movement than this is none


# Chosen with a simulated hand, on the built-in arm and in MuJoCo.
cdef Tuning TUNING = Tuning(longest_hold=1.0, release=0.5, pull=2.0, still=0.05)


cdef class ContactMonitor:
    """Owns a model of the servos' lag, and the time and place of the present hold."""

    def __init__(self, robot):
        dt = 1 / robot.rate_hz
        self.joints, self.tolerance = len(robot.joints), robot.tolerance
        self.servo_gain = dt / (robot.lag + dt)

    cdef void reset(self, const JointState* command, double time) noexcept nogil:
        """For the start of a motion, from rest."""
        memcpy(self.expected, command.q, sizeof(self.expected))
        self.is_held, self.stalled_for, self.checked_time = False, 0, time

    cdef void track(self, const JointState* command, const double* measured) noexcept nogil:
        """Updates `error`. Call it in every tick of a motion and of its braking."""
        cdef int j
        for j in range(self.joints):
            self.expected[j] += (command.q[j] - self.expected[j]) * self.servo_gain
        self.error = largest_difference(measured, self.expected, self.joints)

    cdef void detect_hold(
        self, const JointState* command, const double* measured, double time
    ) noexcept nogil:
        """Updates `is_held`, after `track`. The reading must be new: an old one looks held."""
        self._time_stall(command, measured, time - self.checked_time)
        self.checked_time = time
        if self.error < self.tolerance * (TUNING.release if self.is_held else 1):
            self.is_held = False
        elif not self.is_held:
            memcpy(self.held_at, measured, sizeof(self.held_at))
            self.is_held, self.held_since = True, time - self.stalled_for

    cdef bint is_held_too_long(self, double time) noexcept nogil:
        return self.is_held and time - self.held_since > TUNING.longest_hold

    cdef bint is_pulled(self, const JointState* command, const double* measured) noexcept nogil:
        """An arm that is only blocked stays between where it was caught and the command."""
        cdef int j
        cdef double margin = TUNING.pull * self.tolerance
        if not self.is_held:
            return False
        for j in range(self.joints):
            if not (
                min(self.held_at[j], command.q[j]) - margin
                <= measured[j]
                <= max(self.held_at[j], command.q[j]) + margin
            ):
                return True
        return False

    cdef void _time_stall(
        self, const JointState* command, const double* measured, double seconds
    ) noexcept nogil:
        """A slow motion takes long to show that it is held, so a hold dates from the stall."""
        cdef int j
        cdef double still = TUNING.still * self.tolerance, speed = 0
        for j in range(self.joints):
            speed = max(speed, fabs(command.v[j]))
        if largest_difference(measured, self.stalled_at, self.joints) > still:
            memcpy(self.stalled_at, measured, sizeof(self.stalled_at))
            self.stalled_for = 0
        elif self.error > still and speed * TUNING.longest_hold > still:  # not sag in a pause
            self.stalled_for += seconds
