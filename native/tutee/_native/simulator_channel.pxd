from libc.stdint cimport int64_t

from tutee._native.shared_memory cimport Link
from tutee._native.state_machine cimport State
from tutee._native.driver_io cimport Command


cdef class SimulatorChannel:
    cdef Link link
    cdef int64_t pushes, grips  # how many of each have been delivered
    cdef double release_time  # when the hand lets go, in seconds of the loop's time
    # As they were when the tick before ended.
    cdef int64_t orders_taken
    cdef State state

    cdef void deliver(self, Command command, State state, double time) noexcept nogil
