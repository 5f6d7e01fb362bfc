cdef enum SearchStage:
    NOT_SEARCHING
    PUSHING  # where it is, with the force that the insertion was taught
    RELAXING  # it presses lightly, and lets the tool sink if it will
    CIRCLING  # from here on, it does not yield to sideways force
    GIVING_UP  # it lets go of the surface
    GIVEN_UP


cdef struct Feeling:  # what a tick of the search goes by. Vectors are in the base frame
    double axis[3]  # of the insertion
    double push[3]  # newtons that the tool exerts, smoothed
    double force  # that it is meant to exert along the axis
    double stiffness  # N/m along the axis
    double tool[3]  # its measured place
    double gap[3]  # from that to its commanded place


cdef class HoleSearch:
    cdef double dt, delay  # seconds, as in Admittance
    cdef SearchStage stage
    cdef bint is_inside  # whether the tool has been shown to be in the hole, or in its mouth
    cdef double seconds, stage_seconds  # of searching, in this insertion; and of this stage
    cdef double still_seconds  # since the tool last sank
    cdef double held_seconds  # for which it has not followed the spiral
    cdef double level, sunk_level  # metres along the axis: where it was stopped, and last sank to

    # Across the axis.
    cdef double home[3]  # where the hole was taught
    cdef double centre[3]  # of the spiral, as an offset
    cdef double sag[3]  # the gap, when nothing pushes the tool sideways
    cdef double most_lead  # metres by which the command may lead the tool

    # The spiral.
    cdef double radius, angle
    cdef double growth  # metres per radian; negative on the way back in
    cdef double speed  # m/s along it; 0 until it has begun

    cdef void reset(self) noexcept nogil
    cdef void begin(self, const Feeling* now, const double* aside) noexcept nogil
    cdef void update(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _enter(self, SearchStage stage) noexcept nogil
    cdef void _wait(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _begin_spiral(self, const Feeling* now, const double* offset) noexcept nogil
    cdef void _circle(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _advance(self, const Feeling* now) noexcept nogil
    cdef void _lead(self, const Feeling* now, double* lead) noexcept nogil
