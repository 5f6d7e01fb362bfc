"""Notices, by position error, that something holds the arm or pulls it away. It moves nothing."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from tutee._native.driver_io cimport MAX_JOINTS, clamp, largest_difference


cdef struct Tuning:
    double longest_hold  # seconds, as docs/safety.md promises
    double sag_slope  # the share of the most sag by which a radian of motion can change it
    double lag_error  # the share of its lag by which an arm that sags may be later or sooner
    # The rest are multiples of the robot's tolerance.
    double release  # a smaller error ends a hold
    double pull  # an arm that is dragged this far was pulled, and not merely blocked
    double stall  # an arm that has stood still for the longest hold needs only this error
    double still  # less movement than this is none


# Chosen with a simulated hand, on the built-in arm and in MuJoCo.
cdef Tuning TUNING = Tuning(
    longest_hold=1.0, sag_slope=1.2, lag_error=0.5, release=0.5, pull=2.0, stall=0.25, still=0.05
)


cdef class ContactMonitor:
    """Owns a model of the servos' lag and sag, and the time and place of the present hold."""

    def __init__(self, robot):
        self.joints, self.tolerance, self.most_sag = len(robot.joints), robot.tolerance, robot.sag
        self.lag, self.dt = robot.lag, 1 / robot.rate_hz
        self.servo_gain = self.dt / (self.lag + self.dt)

    cdef void reset(
        self, const JointState* command, const double* measured, double time
    ) noexcept nogil:
        """For the start of a motion, from rest."""
        memcpy(self.expected, command.q, sizeof(self.expected))
        self.is_held, self.stalled_for, self.checked_time = False, 0, time
        self.note_sag(measured, INFINITY)

    cdef void note_sag(self, const double* measured, double most_change) noexcept nogil:
        """Takes the present error for sag, changing that by no more than so many radians."""
        cdef int j
        cdef double gap, most = self.most_sag + TUNING.release * self.tolerance
        for j in range(self.joints):
            gap = clamp(self.expected[j] - measured[j], -most, most)
            self.sag[j] += clamp(gap - self.sag[j], -most_change, most_change)

    cdef void track(self, const JointState* command, const double* measured) noexcept nogil:
        """Updates `error`. Call it in every tick of a motion and of its braking."""
        cdef int j
        cdef double step, error, fastest = 0
        cdef double errors[MAX_JOINTS]
        self.error = 0
        for j in range(self.joints):
            step = (command.q[j] - self.expected[j]) * self.servo_gain
            self.expected[j] += step
            errors[j] = self.expected[j] - measured[j]
            if self.most_sag:
                errors[j] -= clamp(self.sag[j], -self.most_sag, self.most_sag)
                error = TUNING.lag_error * self.lag * fabs(step) / self.dt
                errors[j] -= clamp(errors[j], -error, error)
            self.error, fastest = max(self.error, fabs(errors[j])), max(fastest, fabs(step))
        # Sag changes only as the arm moves, and far more slowly than a blocked joint's error grows.
        if self.most_sag and self.error < TUNING.release * self.tolerance:
            step = min(2 * fastest, largest_difference(measured, self.last_measured, self.joints))
            step *= TUNING.sag_slope * self.most_sag
            for j in range(self.joints):
                self.sag[j] += clamp(errors[j], -step, step)
        memcpy(self.last_measured, measured, sizeof(self.last_measured))

    cdef void detect_hold(
        self, const JointState* command, const double* measured, double time, bint is_off_path
    ) noexcept nogil:
        """Updates `is_held`, after `track`. The reading must be new: an old one looks held."""
        self._time_stall(command, measured, time - self.checked_time, is_off_path)
        self.checked_time = time
        if self.error < self.tolerance * (TUNING.release if self.is_held else 1):
            self.is_held = False
        elif not self.is_held:
            self.begin_hold(measured, time)

    cdef void begin_hold(self, const double* measured, double time) noexcept nogil:
        memcpy(self.held_at, measured, sizeof(self.held_at))
        self.is_held, self.held_since, self.noticed_at = True, time - self.stalled_for, time

    cdef bint is_stalled(self) noexcept nogil:
        """For a motion so slow that its error would take many seconds to reach the tolerance."""
        return (
            self.stalled_for > TUNING.longest_hold and self.error > TUNING.stall * self.tolerance
        )

    cdef bint is_held_too_long(self, double time, bint since_noticed=False) noexcept nogil:
        cdef double since = self.noticed_at if since_noticed else self.held_since
        return self.is_held and time - since > TUNING.longest_hold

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
        self, const JointState* command, const double* measured, double seconds, bint is_off_path
    ) noexcept nogil:
        """A slow motion takes long to show that it is held, so a hold dates from the stall."""
        cdef int j
        cdef double still = TUNING.still * self.tolerance, speed = 0
        for j in range(self.joints):
            speed = max(speed, fabs(command.v[j]))
        if largest_difference(measured, self.stalled_at, self.joints) > still:
            memcpy(self.stalled_at, measured, sizeof(self.stalled_at))
            self.stalled_for = 0
        elif is_off_path or (self.error > still and speed * TUNING.longest_hold > still):
            self.stalled_for += seconds  # and not for sag in a pause
