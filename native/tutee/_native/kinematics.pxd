cdef enum:
    MAX_CHAIN_JOINTS = 16


cdef struct ChainJoint:
    double origin[7]  # pose in the frame of the joint before, with fixed joints folded in
    double axis[3]  # a unit vector, in the joint's own frame
    bint slides  # prismatic, and not revolute
    int column  # its place in q


cdef class Chain:
    cdef readonly int size  # joints
    cdef readonly double lever  # the metres of error that one radian counts as
    cdef double length  # metres: the scale of the damping
    cdef ChainJoint joints[MAX_CHAIN_JOINTS]  # from the base outwards
    cdef double tool[7]  # pose in the frame of the last joint
    cdef double lower[MAX_CHAIN_JOINTS]  # (joints,) the range, in the order of q
    cdef double upper[MAX_CHAIN_JOINTS]

    # Poses are x y z qw qx qy qz in the base frame. Neither call allocates or changes the chain,
    # so threads can share one.
    cdef void forward(self, const double* q, double* pose) noexcept nogil

    # One tick of inverse kinematics: moves q from the last solution to the pose, and returns the
    # error left in metres. With fewer than six joints the orientation is followed as far as the
    # position allows, and is no part of the error. A pose that is not finite leaves q as it is,
    # and gives infinity.
    cdef double track(self, const double* pose, double* q) noexcept nogil
