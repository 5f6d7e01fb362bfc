from libc.stdint cimport int64_t
from posix.time cimport CLOCK_BOOTTIME, CLOCK_MONOTONIC, clock_gettime, timespec

from tutee._native.shared_memory cimport Link


cdef class Clock:
    cdef Link link
    cdef int64_t period  # nanoseconds
    cdef int64_t due  # when the last tick was due, in nanoseconds of CLOCK_MONOTONIC

    cpdef double wait(self) noexcept
    cdef double sleep(self) noexcept nogil
    cdef double _count_lateness(self, int64_t now) noexcept nogil


cdef inline int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return <int64_t>now.tv_sec * 1000000000 + now.tv_nsec


cdef inline int64_t nanoseconds_since_boot() noexcept nogil:
    """Unlike `nanoseconds`, it goes on while the computer is suspended."""
    cdef timespec now
    clock_gettime(CLOCK_BOOTTIME, &now)
    return <int64_t>now.tv_sec * 1000000000 + now.tv_nsec
