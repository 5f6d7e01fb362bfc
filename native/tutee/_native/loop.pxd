from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from tutee._native.link cimport MOTION_SLOTS, Link, Order
from tutee._native.machine cimport Event, State
from tutee._native.player cimport Player
from tutee._native.safety cimport Point, SafetyFilter
from tutee._native.signals cimport MAX_JOINTS, Command, Reading


cdef class Loop:
    cdef readonly Reading reading
    cdef readonly Command command
    cdef readonly State state
    cdef readonly bint finished
    cdef public bint exiting  # set from outside: brake, then finish
    cdef public bint failed  # set from outside, while the driver has a fault
    cdef public bint wants_recovery

    cdef Link link
    cdef SafetyFilter filter
    cdef list players
    cdef PyObject* slots[MOTION_SLOTS]  # the same, in a form that needs no GIL
    cdef PyObject* playing
    cdef int joints
    cdef double dt, lag, tolerance, watchdog
    cdef bint floats

    cdef Event cause
    cdef State published
    cdef bint accepted, pausing, has_read, healthy
    cdef bint astray  # from when a hand catches the arm until it is back on its path
    cdef bint retreating, has_retreated  # in this stop
    cdef int64_t stops, heartbeat
    cdef double pace, patience
    cdef double silent_for, unheard_for, held_for, stale_for
    cdef double measured[MAX_JOINTS]
    cdef double expected[MAX_JOINTS]
    cdef double stalled_for  # seconds in which the command has gone on without the arm
    cdef double stalled_at[MAX_JOINTS]
    cdef double held_at[MAX_JOINTS]
    cdef Point retreat

    cdef void step(self, double now, bint fresh) noexcept nogil
    cdef bint _raise(self, Event event) noexcept nogil
    cdef void _watch(self, bint fresh) noexcept nogil
    cdef bint _obey(self, const Order* order) noexcept nogil
    cdef bint _play(self, Player player, const Order* order) noexcept nogil
    cdef void _move(self, Player player) noexcept nogil
    cdef void _rejoin(self, Player player) noexcept nogil
    cdef void _feel(self, Player player) noexcept nogil
    cdef void _time_stall(self, double error) noexcept nogil
    cdef double _error(self) noexcept nogil
    cdef void _brake(self) noexcept nogil
    cdef void _retreat(self) noexcept nogil
    cdef void _command(self, Player player) noexcept nogil
    cdef void _publish(self, Player player, double now) noexcept nogil
    cdef double _gap(self, const double* one, const double* other) noexcept nogil
