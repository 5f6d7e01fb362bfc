from tutee._native.driver_io cimport MAX_JOINTS


cdef class EffortWatchdog:
    cdef int joints
    cdef bint is_measured  # an estimate with a dead band is steady for long, and is not frozen

    cdef double effort[MAX_JOINTS]  # (joints,) the newest; the last good one, once `is_needed`
    cdef double change[MAX_JOINTS]  # (joints,) its last
    cdef bint is_needed  # whether the enabled robot has had effort
    cdef bint is_lost
    cdef double given_for, missing_for, unchanged_for  # seconds

    # What shows that the effort is noisy.
    cdef double studied_for, steady_for  # seconds
    cdef double reversals

    cdef void update(
        self, const double* effort, double seconds, bint was_enabled, bint is_moving
    ) noexcept nogil
