from libc.stdint cimport int64_t

from tutee._native.driver_io cimport Command, Reading
from tutee._native.gripper cimport GripperControl
from tutee._native.motion_control cimport MotionControl
from tutee._native.player cimport Player
from tutee._native.shared_memory cimport Link, Order
from tutee._native.simulator_channel cimport SimulatorChannel
from tutee._native.state_machine cimport Event, State
from tutee._native.watchdog cimport Watchdog


cdef class Loop:
    # The driver's side.
    cdef readonly Reading reading
    cdef readonly Command command
    cdef readonly State state
    cdef readonly bint finished
    cdef public bint exiting  # set from outside: brake, then finish
    cdef public bint failed  # set from outside, while the driver has a fault
    cdef public bint wants_recovery

    cdef Link link
    cdef Watchdog watchdog
    cdef MotionControl motion
    cdef GripperControl gripper
    cdef SimulatorChannel simulator_channel  # None on a real robot

    cdef Event cause  # of the state
    cdef State published_state
    cdef int64_t stops  # how many have been seen
    cdef int64_t void_orders  # those up to this number waited through a freeze or a silence
    cdef bint accepted  # whether the last order was carried out

    cdef void step(self, double now, bint fresh) noexcept nogil
    cdef bint _raise(self, Event event) noexcept nogil
    cdef void _check_stops(self) noexcept nogil
    cdef void _interrupt(self, Event event) noexcept nogil
    cdef bint _is_healthy(self) noexcept nogil
    cdef bint _execute(self, const Order* order) noexcept nogil
    cdef void _command(self) noexcept nogil
    cdef void _publish(self, Player player, double now) noexcept nogil
