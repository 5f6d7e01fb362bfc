"""Times the silences of the service, of the driver, and of the control process itself."""

from libc.math cimport INFINITY

from tutee._native.shared_memory cimport acquire
from tutee._native.driver_io cimport clamp


cdef struct Timeouts:  # seconds
    double driver  # without a good reading
    # A tick may be late by half of the service's timeout, within these bounds.
    double shortest_freeze, longest_freeze
    double enabling  # the age of a reading that is good enough to enable from


# As docs/safety.md promises them. An ordinary scheduler on a busy machine delays a tick by tens of
# milliseconds, which must stop nothing.
cdef Timeouts TIMEOUTS = Timeouts(
    driver=0.1, shortest_freeze=0.1, longest_freeze=0.5, enabling=0.03
)


cdef class Watchdog:
    """Owns the loop's time, and when the service and the driver were last heard."""

    def __init__(self, Link link, double dt, double service_timeout):
        self.link, self.dt, self.service_timeout = link, dt, service_timeout
        self.tick_timeout = dt + clamp(
            service_timeout / 2, TIMEOUTS.shortest_freeze, TIMEOUTS.longest_freeze
        )
        self.reading_time = -INFINITY
        link.clock_restarted = True

    cdef void update(self, double now, bint has_reading, bint is_enabled) noexcept nogil:
        """Call it first in every tick."""
        cdef int64_t heartbeat = acquire(&self.link.memory.heartbeat)
        # Ticks stop while a driver connects, which it does only to a robot that is not enabled.
        cdef bint has_connected = self.link.clock_restarted and not is_enabled
        self.link.clock_restarted = False
        if not self.link.clock_is_real:
            now = max(now, self.time + self.dt)
        self.control_froze = now - self.time > self.tick_timeout and not has_connected
        self.time = now

        if heartbeat != self.heartbeat or has_connected:
            self.heartbeat, self.heartbeat_time = heartbeat, now
        self.service_silent = now - self.heartbeat_time > self.service_timeout

        if has_connected:
            self.connected_time = now
        if has_reading:
            self.reading_time = now
        self.driver_silent = now - max(self.reading_time, self.connected_time) > TIMEOUTS.driver
        self.reading_is_recent = now - self.reading_time < TIMEOUTS.enabling
