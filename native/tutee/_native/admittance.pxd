cdef class Admittance:
    cdef double dt  # seconds between ticks
    cdef double delay  # seconds from a command to the force that it causes, at most
    cdef double lag  # the same, as declared
    cdef double stiffness  # N/m of the arm and what it touches, together
    cdef double least_stiffness  # to which an error that lasts may lower that
    cdef double slope_speed  # m/s below which little is learned of the slope
    cdef double slope[3][3]  # metres of offset for each metre of the path
    cdef double unlearned[3][3]  # the share of the true slope that `slope` still lacks

    # The landing.
    cdef double depth, lagged_depth  # metres commanded towards the surface, and after `lag`
    cdef double touch_depth, touch_force  # when it was first felt
    cdef double most_depth, most_force  # since then

    # Oscillation.
    cdef double mean[3]  # of the error, lately
    cdef double swing[3]  # the last departure from that which was large enough to count
    cdef double since_swing  # seconds since its direction reversed
    cdef int swings  # in quick succession

    cdef void reset(self) noexcept nogil
    cdef void note_advance(self, double metres) noexcept nogil
    cdef void note_touch(self, double force) noexcept nogil
    cdef void measure_stiffness(self, double force, double goal) noexcept nogil
    cdef void adapt(self, const double* error, double band) noexcept nogil
    cdef double speed_for(self, double error) noexcept nogil
    cdef void follow_slope(
        self, const double* velocity, const double* step, double* change
    ) noexcept nogil
    cdef double stride(self, const double* step, double band) noexcept nogil


cpdef double landing_speed(double force, double delay) noexcept nogil
