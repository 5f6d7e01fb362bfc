from libc.math cimport fabs


cpdef enum:
    MAX_JOINTS = 16


cpdef enum Mode:
    OFF  # follow no command, and stay up as the hardware can
    HOLD  # stiff, at rest
    TRACK  # stiff, following the command
    GUIDE  # yielding to a hand


cpdef enum Grip:
    UNKNOWN  # open, or not sensed
    GRASPED
    EMPTY
    MOVING  # its opening may not be reported meanwhile


cdef class Reading:
    cdef int joints
    cdef double q[MAX_JOINTS]  # (joints,) positions, in radians or metres
    cdef double tau[MAX_JOINTS]  # (joints,) external torques or forces
    cdef public double gripper  # its opening, 0 closed to 1 open
    cdef public Grip grip


cdef class Command:
    cdef int joints
    cdef double q[MAX_JOINTS]  # (joints,) positions, in radians or metres
    cdef double dq[MAX_JOINTS]  # (joints,) velocities
    cdef readonly Mode mode
    cdef readonly double stiffness
    cdef readonly double gripper
    # For simulators alone; see simulator_channel.pyx.
    cdef bint has_hand
    cdef double hand_q[MAX_JOINTS]  # (joints,) where the simulated hand wants the arm
    cdef Grip simulated_grip


cdef int fill(double* into, object values, int count) except -1
cdef list listed(const double* values, int count)


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return low if value < low else high if value > high else value


cdef inline double largest_difference(const double* a, const double* b, int count) noexcept nogil:
    cdef int i
    cdef double largest = 0
    for i in range(count):
        largest = max(largest, fabs(a[i] - b[i]))
    return largest
