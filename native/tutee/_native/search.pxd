cdef enum SearchStage:
    NOT_SEARCHING
    TESTING  # it pushes where it is
    PROBING  # it goes round a small spiral, where it was caught
    CIRCLING  # it goes round the whole spiral. From here on, it does not yield sideways
    RETURNING  # the command goes back to where the tool was caught
    GIVING_UP  # it lets go of the surface
    GIVEN_UP


cdef struct Spiral:  # r = growth · angle
    double growth  # metres per radian
    double angle
    double speed  # m/s along it


cdef struct Feeling:  # what a tick of the search goes by. Vectors are in the base frame
    double axis[3]  # of the insertion
    double push[3]  # newtons that the tool exerts
    double force  # that it is meant to exert along the axis
    double stiffness  # N/m along the axis
    double tool[3]  # its measured place
    double gap[3]  # from its commanded place to that


cdef class HoleSearch:
    cdef double dt, delay  # seconds, as in Admittance
    cdef SearchStage stage
    cdef double seconds  # of searching, in this insertion
    cdef double stage_seconds  # for TESTING, those for which it has been blocked

    cdef Spiral whole, small  # the small one's angle is negative unless it is under way
    cdef double origin[3]  # the offset when the search first began
    cdef double home[3]  # the tool's place then
    cdef double slack  # metres that the command must go before friction lets the tool follow
    cdef double centre[3]  # of the whole spiral, as an offset
    cdef double heading[3]  # along it
    cdef double sag[3]  # the gap, when nothing pushes the tool sideways

    cdef double level, stage_level  # metres along the axis, as the search and the stage began
    # Smoothed.
    cdef double axial, friction  # newtons along the axis and across it
    cdef double behind, unevenness  # metres by which the tool trails, and their scatter

    cdef void reset(self) noexcept nogil
    cdef void begin(self, double level) noexcept nogil
    cdef void update(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _enter(self, SearchStage stage, const Feeling* now) noexcept nogil
    cdef void _test(self, const Feeling* now, const double* offset) noexcept nogil
    cdef void _circle(self, const Feeling* now, double* offset) noexcept nogil
    cdef bint _is_caught(self, const Feeling* now) noexcept nogil
    cdef bint _has_dropped(self, const Feeling* now) noexcept nogil
    cdef void _return(self, const Feeling* now, double* offset) noexcept nogil
    cdef void _probe(self, const Feeling* now, double* offset) noexcept nogil
    cdef double _small_radius(self) noexcept nogil
    cdef void _advance(self, Spiral* spiral, double share) noexcept nogil
