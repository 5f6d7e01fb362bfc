from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.kinematics cimport Chain, Geometry
from tutee._native.safety cimport JointState


cdef enum Zeroing:
    KEEP_ZERO  # something may be touching the arm
    TRACK_ZERO  # the arm is moving, and no contact is expected
    TAKE_ZERO  # whatever it feels is bias and load


cdef struct Zero:
    double bias[MAX_JOINTS]  # (joints,)
    double weight  # newtons, of a load at the tool


cdef struct Stretch:  # a short part of a motion, over which effort is averaged
    double start[MAX_JOINTS]  # (joints,) positions
    double effort[MAX_JOINTS]  # (joints,) sums
    double per_weight[MAX_JOINTS]
    int readings
    double seconds


cdef class ForceSensor:
    cdef Chain chain
    cdef int joints
    cdef double lag  # seconds from a command to the effort that it causes
    cdef double servo_lag, longest_lag  # seconds by which the arm is seen to trail, and at most
    cdef double lag_evidence  # (m/s)²·s of motion on which `servo_lag` rests

    # As of the last reading. Efforts and wrenches act on the arm, and are 0 unless `is_sensed`.
    cdef bint is_sensed
    cdef Geometry geometry  # at the measured positions
    cdef double radius[MAX_JOINTS]  # (joints,) the most effort that a newton on the arm can give
    cdef double effort[MAX_JOINTS]  # (joints,) less the zero
    cdef double filtered[MAX_JOINTS]  # (joints,) the same, smoothed over 4 ms
    cdef double recent[MAX_JOINTS]  # (joints,) the same, smoothed over `memory`
    cdef double memory  # seconds
    cdef double variance[MAX_JOINTS]  # (joints,) of `effort - recent`, when nothing touches
    cdef double wrench[6]  # of `filtered`: N, then N·m, at the tool, in the base frame
    cdef double recent_force[3]
    cdef double force_variance  # of the distance from `recent_force` to the wrench's force
    cdef double uncertainty  # newtons that the motion itself may cause, by shaking a load
    cdef double velocity[MAX_JOINTS]  # (joints,) the command's, lagged
    cdef double speed  # m/s of the arm's fastest point, from `velocity`

    cdef Zero zero
    cdef double per_weight[MAX_JOINTS]  # (joints,) the effort of a load that weighs a newton
    cdef bint may_lift  # whether the fingers may hold something that the zero lacks

    cdef double tool_velocity[3]
    cdef double age  # seconds of readings so far
    cdef double first_bias[MAX_JOINTS]  # (joints,) as it was taken
    cdef double first_weight
    cdef Zero empty_zero  # from before the fingers closed
    cdef bint is_gripping
    cdef Stretch stretch
    cdef double last_weight  # what the stretch before showed, beyond the zero; NaN if none

    cdef void update(
        self,
        const double* positions,
        const double* effort,
        const JointState* command,
        double seconds,
        Zeroing zeroing,
    ) noexcept nogil
    cdef void note_skip(self, double seconds) noexcept nogil
    cdef void note_grip(self, bint is_gripping) noexcept nogil
    cdef bint is_relieved(self) noexcept nogil
    cdef double least_force(self, const double* effort) noexcept nogil
    cdef double link_force(self, const double* effort, double error) noexcept nogil
    cdef void _measure_lag(
        self, const double* positions, const JointState* command, double seconds
    ) noexcept nogil
    cdef void _follow_motion(self, const JointState* command, double seconds) noexcept nogil
    cdef double _mass(self) noexcept nogil
    cdef void _take_zero(self, const double* effort, double seconds) noexcept nogil
    cdef void _filter(self, double seconds, bint is_free) noexcept nogil
    cdef void _track_zero(self, const double* positions, double seconds) noexcept nogil
    cdef void _weigh(self) noexcept nogil
    cdef bint _may_be_contact(self, int j, double drift) noexcept nogil
    cdef void _set_zero(self, const Zero* zero) noexcept nogil


cdef inline double share_of(const double* values, const double* unit, int count) noexcept nogil:
    """The multiple of `unit` that is nearest to `values`."""
    cdef int i
    cdef double along = 0, size = 1e-4  # so that a unit of nearly nothing explains nothing
    for i in range(count):
        along += values[i] * unit[i]
        size += unit[i] * unit[i]
    return along / size
