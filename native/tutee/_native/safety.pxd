from libc.math cimport copysign, fabs, floor, sqrt

from tutee._native.driver_io cimport MAX_JOINTS


cdef struct JointState:
    # Each is (joints,). Velocity and acceleration are backward differences, tick to tick.
    double q[MAX_JOINTS]
    double v[MAX_JOINTS]
    double a[MAX_JOINTS]


cdef struct JointLimits:
    double lower, upper, velocity, acceleration, jerk  # in radians, or metres, and seconds
    double allowed_lower, allowed_upper  # the range, widened for an arm that rests outside it
    double gain  # 1/s, on the position error
    double max_stop_distance  # from any state


cdef struct Braking:
    double acceleration, jerk


cdef class SafetyFilter:
    cdef int joints
    cdef double dt  # seconds between ticks
    cdef JointLimits limits[MAX_JOINTS]  # (joints,)
    cdef JointState state  # the last command
    cdef Braking usual[MAX_JOINTS]  # (joints,) `limits` has one of these two
    cdef Braking in_collision[MAX_JOINTS]
    cdef bint is_in_collision

    cdef void rest_at(self, const double* q) noexcept nogil
    cdef bint follow(self, const JointState* target) noexcept nogil
    cdef void brake(self) noexcept nogil
    cdef bint at_rest(self) noexcept nogil
    cdef void note_collision(self, bint is_in_collision) noexcept nogil
    cdef void _use(self, const Braking* braking) noexcept nogil
    cdef void _step(self, int j, double wanted) noexcept nogil


cdef inline double approach(double gap, double curvature, double dt) noexcept nogil:
    """The greatest rate that can ease off, by `curvature` a second, just as `gap` closes."""
    # In units of curvature·dt, a rate u closes u + (u − 1) + ... = (n + 1)u − n(n + 1)/2, n = ⌊u⌋.
    cdef double n, steps = fabs(gap) / (curvature * dt * dt)
    if steps <= 1:
        return gap / dt
    n = floor((sqrt(1 + 8 * steps) - 1) / 2)
    return copysign((steps / (n + 1) + n / 2) * curvature * dt, gap)
