cdef enum SearchStage:
    NOT_SEARCHING
    PUSHING  # where it is, with the force that the insertion was taught
    RELAXING  # it presses lightly, and lets the tool sink if it will
    SLIDING  # along a pattern. From here on, it does not yield to sideways force
    GIVING_UP  # it lets go of the surface
    GIVEN_UP


cdef enum Pattern:
    NO_PATTERN
    SPIRAL  # about the taught hole
    CIRCLES  # about the place where the tool was caught
    EDGE  # along what caught it, one way
    EDGE_BACK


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
    cdef Pattern pattern  # which goes on after RELAXING
    cdef bint is_inside  # whether the tool has been shown to be in the hole, or in its mouth
    cdef double seconds, stage_seconds, pattern_seconds  # of searching, and of each of those
    cdef double still_seconds  # since the tool last sank
    cdef double stalled_seconds  # for which it has been pulled in vain
    cdef double level, sunk_level  # metres along the axis: where it was stopped, and last sank to
    cdef double roughness, least_dip  # metres: the tool's usual dip, and the least that counts

    # Only the part of each vector across the axis counts.
    cdef double home[3]  # where the hole was taught
    cdef double trail[3]  # where the tool was when the force that is now felt acted
    cdef double sag[3]  # the gap, when nothing pushes the tool sideways
    cdef double most_lead  # metres by which the command may lead the tool
    cdef double slack  # metres of lead that only bend the arm
    cdef double friction  # the coefficient
    cdef double speed  # m/s

    # The spiral.
    cdef double centre[3]  # as an offset
    cdef double radius, angle
    cdef double growth  # metres per radian; negative on the way back in

    # The last catch.
    cdef double caught[3]  # the tool's place
    cdef double anchor[3]  # the same, as an offset
    cdef double normal[3]  # into the edge; of length 1 once the circles are over
    cdef double way  # 1 or -1, along the edge: at first, back the way that the tool came
    cdef double heading[3]  # of the tool
    cdef double along, into  # metres from the anchor to the aim: along the edge, and into it
    cdef double lost  # metres along it since it was last felt
    cdef double furthest  # that the tool has been from the catch

    cdef void reset(self) noexcept nogil
    cdef void begin(self, const Feeling* now, const double* aside) noexcept nogil
    cdef void update(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _enter(self, SearchStage stage) noexcept nogil
    cdef void _draw(self, Pattern pattern) noexcept nogil
    cdef void _wait(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _head_home(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _begin_spiral(self, const Feeling* now, const double* offset) noexcept nogil
    cdef void _slide(self, const Feeling* now, double* offset) noexcept nogil
    cdef bint _dips(self, const Feeling* now) noexcept nogil
    cdef void _note_catch(self, const Feeling* now, const double* offset, double ago) noexcept nogil
    cdef void _spiral(self, const Feeling* now, double* aim) noexcept nogil
    cdef void _circles(self, const Feeling* now, double* aim) noexcept nogil
    cdef void _edge(self, const Feeling* now, double* aim) noexcept nogil
    cdef void _pursue(self, const Feeling* now, const double* aim, double* offset) noexcept nogil
    cdef void _velocity(self, const Feeling* now, double* velocity) noexcept nogil
    cdef void _side_force(self, const Feeling* now, double* side) noexcept nogil
    cdef double _excess(self, const Feeling* now) noexcept nogil
    cdef void _lead(self, const Feeling* now, double* lead) noexcept nogil
