from tutee._native.safety cimport SafetyFilter
from tutee._native.shared_memory cimport Link


cdef class CollisionMonitor:
    cdef Link link
    cdef SafetyFilter filter

    cdef bint is_obstructed(self, double opening) noexcept nogil
    cdef const char* _newest_slot(self) noexcept nogil
    cdef double _braking_seconds(self) noexcept nogil
