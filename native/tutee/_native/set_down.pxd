from tutee._native.contact cimport ContactMonitor
from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.effort cimport ForceSensor
from tutee._native.force_limit cimport ForceLimit
from tutee._native.player cimport Player
from tutee._native.safety cimport JointState


cdef class SetDown:
    cdef ForceSensor sensor
    cdef ForceLimit force_limit
    cdef ContactMonitor contact
    cdef int joints

    cdef double force  # newtons with which it presses a load down, at most

    cdef bint is_active  # from the landing until the path rises above the load again
    cdef bint is_busy  # while it presses too hard for the motion to end
    cdef bint is_blocked  # the path goes further into the surface than a landing explains
    cdef double seconds  # since the landing
    cdef double landed_at  # the tool's height then
    cdef double floor  # the height below which the command does not go
    cdef double joint_offset[MAX_JOINTS]  # (joints,) that the player's target has been given
    cdef JointState target  # for the filter

    cdef void begin(self) noexcept nogil
    cdef void update(self, Player player, const double* measured, double dt) noexcept nogil
    cdef bint _is_arriving(self) noexcept nogil
    cdef void _land(self, const double* measured) noexcept nogil
    cdef void _displace(self, Player player, double dt) noexcept nogil
    cdef double _pressing(self) noexcept nogil
