from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.effort cimport ForceSensor
from tutee._native.force_limit cimport ForceLimit
from tutee._native.player cimport Player
from tutee._native.safety cimport JointState


cdef class GuardedMove:
    cdef ForceSensor sensor
    cdef ForceLimit force_limit

    cdef double force  # newtons to meet; 0 when the motion is not a guarded move
    cdef double direction[3]  # a unit vector, in the base frame

    cdef double weight  # newtons of load as it began, which the zero may not have yet
    cdef double path_speed  # m/s of the player at a pace of 1, where it is now
    cdef double tangent[MAX_JOINTS]  # (joints,) for each metre along the path
    cdef double speed  # m/s that are wanted; below 0 it eases off
    cdef double behind  # metres by which `target` trails the player
    cdef double travel, felt_travel  # metres commanded, and those that the force shows by now
    cdef double stiffness  # N/m of the arm and the surface together; 0 until it feels anything
    cdef double slope  # N/m, as last measured
    cdef double marked_force, marked_travel  # from which the next slope is being measured
    cdef double furthest  # the travel when it last made progress
    cdef double met_for, stalled_for  # seconds at the force, and in contact since that progress
    cdef JointState target  # for the filter

    cdef void begin(self, double force, const double* direction) noexcept nogil
    cdef double pace(self) noexcept nogil
    cdef void step(self, Player player, double dt) noexcept nogil
    cdef bint has_touched(self) noexcept nogil
    cdef bint has_given_up(self) noexcept nogil
    cdef void _choose_speed(self, double dt) noexcept nogil
    cdef void _measure_slope(self, double felt, double noise) noexcept nogil
    cdef double _against(self, const double* force) noexcept nogil
