"""Keeps the loop's time, and counts how well."""

from libc.errno cimport EINTR
from posix.time cimport TIMER_ABSTIME, clock_nanosleep

from tutee._native.shared_memory cimport add_duration


cdef class Clock:
    """Each method returns the time of the tick, in seconds of CLOCK_MONOTONIC.

    A clock that is not real never sleeps: the loop then runs in lock-step, as fast as it can.
    """

    def __init__(self, Link link, double dt, bint is_real=True):
        self.link = link
        self.period = round(dt * 1e9)
        link.clock_is_real = is_real
        self.restart()

    def restart(self):
        """Forgets a deliberate gap, such as connecting to the robot."""
        self.due = nanoseconds() if self.link.clock_is_real else max(self.due, nanoseconds())
        self.link.clock_restarted = True

    cpdef double wait(self) noexcept:
        """Sleeps until the next tick."""
        cdef double now
        with nogil:
            now = self.sleep()
        return now

    def note(self):
        """Counts a tick that the robot's own clock has just set off."""
        cdef int64_t now = nanoseconds()
        self.due = min(self.due + self.period, now)
        self._count_lateness(now)
        self.due = now
        return now * 1e-9

    cdef double sleep(self) noexcept nogil:
        cdef timespec until
        self.due += self.period
        if not self.link.clock_is_real:
            return self.due * 1e-9
        until.tv_sec, until.tv_nsec = self.due // 1000000000, self.due % 1000000000
        while clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR:
            pass
        return self._count_lateness(nanoseconds())

    cdef double _count_lateness(self, int64_t now) noexcept nogil:
        # Missed ticks are dropped: a burst that made up for them would speed the arm up.
        cdef int64_t missed = (now - self.due) // self.period
        add_duration(&self.link.memory.lateness, now - self.due)
        self.link.memory.missed_ticks += missed
        self.due += missed * self.period
        return self.due * 1e-9
