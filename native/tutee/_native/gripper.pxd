from tutee._native.driver_io cimport Grip, Reading


cdef class GripperControl:
    # Openings are in strokes, from 0 closed to 1 open. NaN is "not commanded" or "not sensed".
    cdef double command  # what the driver is given
    cdef double requested  # where `resume` sends the fingers
    cdef bint is_moving  # whether the fingers are on their way to `command`

    cdef bint halted  # from `halt` or `pause` until the next `request` or `resume`
    cdef bint halt_pending  # halted, and `command` has yet to be set to the opening
    cdef double halt_opening  # the first new reading since the halt
    cdef double last_opening  # since the halt
    cdef double grip_command  # under which the fingers last gripped; infinite once they let go
    # The fingers' last progress: when it was, and the opening and the command at that time.
    cdef double progress_time, progress_opening, progress_command

    cdef void request(self, double opening) noexcept nogil
    cdef void halt(self) noexcept nogil
    cdef void pause(self, double requested) noexcept nogil
    cdef void resume(self) noexcept nogil
    cdef bint is_unfinished(self) noexcept nogil
    cdef void reset(self) noexcept nogil
    cdef void update(self, Reading reading, double time) noexcept nogil
    cdef void _try_halt(self, double opening, Grip grip) noexcept nogil
