from libc.stdint cimport int64_t

from tutee._native.shared_memory cimport Link


cdef class Watchdog:
    cdef Link link
    cdef double dt  # seconds between ticks
    cdef double service_timeout  # seconds
    cdef double tick_timeout  # seconds between two ticks that mean a freeze

    cdef double time  # seconds: the loop's time, by which all of its timers run
    cdef double connected_time  # of the first tick after the driver last connected
    cdef double reading_time  # of the last good reading
    cdef double heartbeat_time  # when `heartbeat` last changed
    cdef int64_t heartbeat

    # What `update` found in this tick.
    cdef bint control_froze  # since the tick before
    cdef bint service_silent, driver_silent
    cdef bint reading_is_recent  # enough so to enable from

    cdef void update(self, double now, bint has_reading, bint is_enabled) noexcept nogil
