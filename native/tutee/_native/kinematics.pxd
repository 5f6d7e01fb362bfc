cdef enum:
    MAX_CHAIN_JOINTS = 16


cdef struct ChainJoint:
    double origin[7]  # pose in the frame of the joint before, with fixed joints folded in
    double axis[3]  # a unit vector, in the joint's own frame
    bint slides  # prismatic, and not revolute
    int column  # its place in q


cdef struct Geometry:  # of a chain at some positions, in the base frame
    double pose[7]  # the tool's
    double jacobian[6][MAX_CHAIN_JOINTS]  # (6, joints) the tool's velocity, then its spin
    double pivots[MAX_CHAIN_JOINTS + 1][3]  # of each joint from the base outwards, then the tool
    double axes[MAX_CHAIN_JOINTS][3]  # in the same order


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

    cdef void locate(self, const double* q, Geometry* geometry) noexcept nogil

    # How far a small change of the joints takes the arm's fastest point, in metres. Given
    # velocities, it is that point's speed.
    cdef double travel(self, const Geometry* geometry, const double* change) noexcept nogil

    # (joints,) the most effort that a newton can give each joint, wherever on the arm it acts.
    cdef void radii(self, const Geometry* geometry, double* radii) noexcept nogil

    # A wrench is a force and a torque on the tool, in the base frame. `effort_of` is Jᵀ wrench.
    # `wrench` inverts that, but for the directions that the joints can hardly feel: there it gives
    # too little, and not the sensor's error magnified. With fewer than six joints it prefers a
    # force to a torque.
    cdef void effort_of(
        self, const Geometry* geometry, const double* wrench, double* effort
    ) noexcept nogil
    cdef void wrench(
        self, const Geometry* geometry, const double* effort, double* wrench
    ) noexcept nogil
