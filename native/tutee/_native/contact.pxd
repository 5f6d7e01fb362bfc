from tutee._native.safety cimport JointState
from tutee._native.driver_io cimport MAX_JOINTS


cdef class ContactMonitor:
    cdef int joints
    cdef double tolerance  # radians of error that mean contact
    cdef double most_sag  # radians by which the arm's weight may hold a joint off its command
    cdef double lag, dt  # seconds
    cdef double servo_gain  # the share of their error that the servos close in a tick

    cdef double expected[MAX_JOINTS]  # (joints,) where the servos should have brought the arm
    cdef double sag[MAX_JOINTS]  # (joints,) `expected` less the reading, when nothing touches
    cdef double last_measured[MAX_JOINTS]  # (joints,)
    cdef double error  # radians from `expected` to the reading, beyond sag, on the worst joint

    cdef bint is_held
    cdef double held_since, noticed_at  # seconds of the loop's time
    cdef double held_at[MAX_JOINTS]  # (joints,) the reading when the hold was noticed

    cdef double stalled_for  # seconds in which the command has gone on without the arm
    cdef double stalled_at[MAX_JOINTS]  # (joints,) the reading when the arm last moved
    cdef double checked_time  # of the last `detect_hold`

    cdef void reset(
        self, const JointState* command, const double* measured, double time
    ) noexcept nogil
    cdef void note_sag(self, const double* measured, double most_change) noexcept nogil
    cdef void track(self, const JointState* command, const double* measured) noexcept nogil
    cdef void detect_hold(
        self, const JointState* command, const double* measured, double time, bint is_off_path
    ) noexcept nogil
    cdef void begin_hold(self, const double* measured, double time) noexcept nogil
    cdef bint is_stalled(self) noexcept nogil
    cdef bint is_held_too_long(self, double time, bint since_noticed=*) noexcept nogil
    cdef bint is_pulled(self, const JointState* command, const double* measured) noexcept nogil
    cdef void _time_stall(
        self, const JointState* command, const double* measured, double seconds, bint is_off_path
    ) noexcept nogil
