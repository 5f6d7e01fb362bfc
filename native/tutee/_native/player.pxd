from cpython.object cimport PyObject

from tutee._native.kinematics cimport Chain
from tutee._native.safety cimport JointState
from tutee._native.signals cimport MAX_JOINTS


cdef enum:
    MAX_KINDS = 32


cdef struct LegHeader:  # followed in the motion by the joints' start, and then by the program
    double size  # values, this head included
    double is_pose
    double rate  # seconds of the program to a second of the motion
    double handover  # the next leg joins in this long after this one began, or when it is done


cdef struct Leg:
    PyObject* controllers[MAX_KINDS]
    PyObject* controller  # NULL once it has ended
    const LegHeader* header
    double elapsed
    double q[MAX_JOINTS]


cdef class Player:
    cdef int joints
    cdef Chain chain
    cdef list keep_alive
    cdef object motion
    cdef Leg active[2]
    cdef const LegHeader* next_leg
    cdef int legs, leg
    cdef double agility, pace, pace_slope, clock
    cdef JointState target
    cdef double gripper, firmness, phase, pose_error
    cdef bint done
    cdef bint is_paused  # whether RESUME may go on with it

    cdef void load(self, const double* motion) noexcept nogil
    cdef void advance(self, double dt, double pace, double urgency) noexcept nogil
    cdef void step(self, double dt, double pace) noexcept nogil
    cdef void retarget(self, const double* goal) noexcept nogil
    cdef void _begin_leg(self) noexcept nogil
    cdef void _advance_leg(self, Leg* leg, double dt, double* step) noexcept nogil
