from cpython.object cimport PyObject

from tutee._native.kinematics cimport Chain
from tutee._native.motion_buffer cimport CorrectionHeader, LegHeader, MotionHeader
from tutee._native.safety cimport JointState
from tutee._native.driver_io cimport MAX_JOINTS


cdef enum:
    MAX_KINDS = 32


cdef struct ActiveLeg:
    PyObject* controllers[MAX_KINDS]  # one of each kind, so that starting a leg allocates nothing
    PyObject* controller  # the one that plays it; NULL once it has ended
    const LegHeader* header
    double elapsed  # seconds of the motion's clock
    double q[MAX_JOINTS]  # (joints,) where this leg alone would have the arm, but for its bend
    double offset[MAX_JOINTS]  # (joints,) of its bend
    bint follows_joint_path  # until its goal is moved


cdef class Player:
    cdef int joints
    cdef Chain chain
    cdef list controllers  # keeps alive what `active` points to
    cdef object rehearsed  # keeps alive the buffers that Python loaded

    cdef double max_pace_rate  # these two are from the MotionHeader
    cdef int leg_count
    cdef int leg  # the index of the newest leg to have begun
    cdef const LegHeader* next_leg
    cdef ActiveLeg active[2]  # leg i is at i % 2, beside the one that it takes over from

    cdef double clock  # seconds into the motion, at a pace of 1
    cdef double pace  # seconds of `clock` to a second
    cdef double pace_rate  # its change in a second
    cdef bint is_paused  # whether RESUME may go on with it

    cdef const CorrectionHeader* correction  # NULL if there is none
    cdef double corrected[1 + MAX_JOINTS]  # its value at `clock`

    # The last tick's outputs.
    cdef JointState target
    cdef double gripper, firmness, phase  # as in Controller
    cdef double pose_error  # metres by which inverse kinematics missed
    cdef bint done

    cdef void load(self, const double* motion) noexcept nogil
    cdef void advance(self, double dt, double pace, double urgency) noexcept nogil
    cdef void step(self, double dt, double pace) noexcept nogil
    cdef void retarget(self, const double* goal) noexcept nogil
    cdef bint correct(self, const double* correction, double same_until) noexcept nogil
    cdef double _add_correction(self, double* step) noexcept nogil
    cdef void _begin_leg(self) noexcept nogil
    cdef void _advance_leg(self, ActiveLeg* leg, double dt, double* step) noexcept nogil
    cdef void _add_bend(self, ActiveLeg* leg, double* step) noexcept nogil
    cdef void _write_row(self, double* row) noexcept nogil
