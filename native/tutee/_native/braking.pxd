from tutee._native.player cimport Player
from tutee._native.safety cimport SafetyFilter
from tutee._native.driver_io cimport MAX_JOINTS


cdef class PathBrake:
    cdef SafetyFilter filter
    cdef int joints
    cdef double dt  # seconds between ticks
    cdef double longest_stop  # seconds, after which it gives up

    # The player's last three ticks, newest first. A pace of 0 marks a tick before the motion.
    cdef double paces[3]
    cdef double velocities[3][MAX_JOINTS]  # (ticks, joints)

    cdef double seconds_left  # of this stop; 0 or less when it is not braking along the path

    cdef void reset(self) noexcept nogil
    cdef void record(self, Player player) noexcept nogil
    cdef void begin(self) noexcept nogil
    cdef bint step(self, Player player) noexcept nogil
    cdef double _next_pace(self) noexcept nogil
    cdef void _predict(self, double pace, double* velocity, double* tangent) noexcept nogil
    cdef double _wanted_speed(self, const double* direction) noexcept nogil
    cdef double _nearest_allowed(
        self, double change, const double* velocity, const double* tangent
    ) noexcept nogil
