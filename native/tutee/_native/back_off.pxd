from tutee._native.contact cimport ContactMonitor
from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.effort cimport ForceSensor
from tutee._native.force_limit cimport ForceLimit
from tutee._native.safety cimport JointState, SafetyFilter


cdef enum:
    TRAIL_SLOTS = 32


cdef enum Stage:
    IDLE
    RETURNING  # the command is on its way to just behind the contact
    PROBING  # it goes slowly further, to see whether the arm follows and the force falls
    RELEASING  # or it goes with the force, to leave a surface that it was sliding along
    SETTLING  # it waits for the arm
    WAITING  # for a hand that pushes to take the arm, or not


cdef enum Verdict:
    UNDECIDED
    OBSTACLE  # the arm came away from it
    HOLD  # a hand keeps a soft arm where it is
    PUSH  # a force stayed, and did not take the arm
    PULL  # someone is taking the arm


cdef class BackOff:
    cdef ForceSensor sensor
    cdef ForceLimit force_limit
    cdef ContactMonitor contact
    cdef SafetyFilter filter
    cdef int joints
    cdef bint floats

    cdef double trail[TRAIL_SLOTS][MAX_JOINTS]  # a ring of measured positions, a step apart
    cdef int newest, trail_size

    cdef Stage stage
    cdef JointState target  # for the filter
    cdef double seconds, stage_began  # since the contact was noticed
    cdef bint was_felt  # whether effort showed it, and not position error

    # The way back. Its first point is where the arm was when the contact was noticed.
    cdef double way[TRAIL_SLOTS + 1][MAX_JOINTS]
    cdef double distances[TRAIL_SLOTS + 1]  # metres from the first, rising
    cdef int way_size
    cdef double distance  # of `target`
    cdef double direction[MAX_JOINTS]  # (joints,) for each metre back, at the start of the way

    cdef double probe_force  # newtons as probing began, or as it ended if that is more
    cdef double probe_distance  # these two are as it began
    cdef double probe_start[MAX_JOINTS]  # (joints,) measured positions

    cdef bint was_pressing  # whether the tool may have touched something before this contact
    cdef double pressing[3]  # newtons on the tool as releasing began
    cdef double origin[7]  # the tool's pose at the start of the way
    cdef double pose[7]  # of `target`, while releasing

    cdef void note(self, const double* measured) noexcept nogil
    cdef void forget(self) noexcept nogil
    cdef void begin(self, const double* measured, bint was_felt) noexcept nogil
    cdef void give_way(self, const double* measured) noexcept nogil
    cdef Verdict step(self, const double* measured, double dt) noexcept nogil
    cdef bint is_pressing(self, const double* measured) noexcept nogil
    cdef bint _begin_release(self, double force) noexcept nogil
    cdef void _release(self, const double* measured, double dt) noexcept nogil
    cdef Verdict _judge(self, const double* measured, double force) noexcept nogil
    cdef bint _has_followed(self, const double* measured) noexcept nogil
    cdef bint _has_stayed(self, const double* measured) noexcept nogil
    cdef bint _is_soft(self, double force) noexcept nogil
    cdef bint _is_pulled(self, double* effort, double force) noexcept nogil
    cdef void _enter(self, Stage stage) noexcept nogil
    cdef void _aim(self, double distance) noexcept nogil
    cdef void _aim_at(self, const double* positions) noexcept nogil
    cdef double _between(self, const double* a, const double* b) noexcept nogil
