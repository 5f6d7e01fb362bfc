from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.effort cimport ForceSensor
from tutee._native.safety cimport SafetyFilter


cdef class ForceLimit:
    cdef ForceSensor sensor
    cdef SafetyFilter filter
    cdef int joints
    cdef double limit  # newtons that no contact may exceed
    cdef double contact_force  # newtons of unexpected contact that are a collision

    cdef double expected[6]  # a wrench, as in ForceSensor
    cdef double tolerance  # newtons around it; 0 when no contact is expected
    cdef double expected_force  # newtons: the most that both allow

    cdef bint may_set_down  # whether a force from below is the landing of a load

    # What pressed on the arm as the motion began, and has not let go since.
    cdef double initial[MAX_JOINTS]  # (joints,) effort
    cdef double initial_force

    cdef double force  # newtons on the arm, as of the last `update`
    cdef double total  # the same, with whatever weight the zero has gained since it was taken
    cdef double link_force  # newtons, if the motion presses a link before the wrist on something
    cdef double rate  # newtons a second by which the motion is adding to it
    cdef double recent_contact  # `force` less a load that is being lifted, smoothed

    cdef void begin(self) noexcept nogil
    cdef void expect(self, const double* wrench, double tolerance) noexcept nogil
    cdef void update(self, double seconds) noexcept nogil
    cdef double commanded_speed(self) noexcept nogil
    cdef double predicted_force(self) noexcept nogil
    cdef bint is_exceeded(self) noexcept nogil
    cdef bint is_collision(self) noexcept nogil
    cdef double new_force(self, double* effort) noexcept nogil
    cdef double pressing_force(self, double* force) noexcept nogil
    cdef double _link_force(self) noexcept nogil
    cdef bint _is_blow(self, const double* rest, double newtons) noexcept nogil
    cdef void _unexplained(
        self, const double* effort, double lighter, double* rest
    ) noexcept nogil
    cdef void _remove_initial(self, double* effort) noexcept nogil
    cdef void _remove_relief(self, double* effort) noexcept nogil
    cdef double _force_of(self, double lifted) noexcept nogil
