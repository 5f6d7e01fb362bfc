"""Forward and inverse kinematics of a serial chain."""

from libc.math cimport INFINITY, cos, fabs, hypot, isfinite, sin, sqrt
from libc.string cimport memcpy

from tutee._native.rotation cimport (
    quaternion_conjugate,
    quaternion_log,
    quaternion_multiply,
    quaternion_rotate,
)

MAX_JOINTS = MAX_CHAIN_JOINTS

cdef enum:
    # Always this many, since a test for convergence would put steps into the joints' path.
    NEWTON_STEPS = 3
    SETTLING_TICKS = 300

cdef struct Tuning:
    double damping  # of the chain's length: directions that move the tool less are damped
    double limit_margin  # of a joint's range: where it begins to hand its work to the others

# tests/world/test_kinematics.py holds them to smooth paths at the edge of reach and at limits.
cdef Tuning TUNING = Tuning(damping=0.005, limit_margin=0.05)

ctypedef double[MAX_CHAIN_JOINTS] Row  # one number for each joint


cdef class Chain:
    """Joints from the base outwards. `tutee.world.Kinematics` makes one from a URDF."""

    def __init__(self, origins, axes, slides, columns, lower, upper, double length):
        if not 0 < len(axes) <= MAX_CHAIN_JOINTS or sorted(columns) != list(range(len(axes))):
            raise ValueError(f"a chain has 1 to {MAX_CHAIN_JOINTS} joints, each with its column")
        self.size = len(axes)
        self.length = length
        self.lever = length / 5
        self.tool = origins[self.size]
        for i in range(self.size):
            self.joints[i].origin = origins[i]
            self.joints[i].axis = axes[i]
            self.joints[i].slides = slides[i]
            self.joints[i].column = columns[i]
            self.lower[i], self.upper[i] = lower[i], upper[i]

    cdef void forward(self, const double* q, double* pose) noexcept nogil:
        forward_pass(self, q, pose, NULL)

    cdef double track(self, const double* pose, double* q) noexcept nogil:
        cdef Row jacobian[6]
        cdef Row mobility, step
        cdef double error[6]
        cdef int _, i
        for _ in range(NEWTON_STEPS):
            if not isfinite(pose_error(self, pose, q, error, jacobian)):
                return INFINITY
            for i in range(self.size):
                mobility[i] = 1
            newton_step(self, jacobian, mobility, error, step)
            if avoid_limits(self, q, step, mobility):
                newton_step(self, jacobian, mobility, error, step)
            for i in range(self.size):  # a joint that rests outside its range may only move inward
                q[i] = min(max(q[i] + step[i], min(q[i], self.lower[i])), max(q[i], self.upper[i]))
        return pose_error(self, pose, q, error, NULL)

    def forward_all(self, const double[:, ::1] q, double[:, ::1] poses):
        """Fill poses (samples, 7) from q (samples, joints)."""
        cdef Py_ssize_t i
        require(q.shape[1] == self.size and poses.shape[0] == q.shape[0] and poses.shape[1] == 7)
        with nogil:
            for i in range(q.shape[0]):
                self.forward(&q[i, 0], &poses[i, 0])

    def track_all(self, const double[:, ::1] poses, double[:, ::1] q, double[::1] errors):
        """Track poses (samples, 7), a tick each, from q[0]. Fills q and errors (samples,)."""
        cdef Py_ssize_t i
        require(q.shape[1] == self.size and poses.shape[1] == 7)
        require(q.shape[0] == poses.shape[0] == errors.shape[0])
        with nogil:
            for i in range(q.shape[0]):
                if i:
                    memcpy(&q[i, 0], &q[i - 1, 0], self.size * sizeof(double))
                errors[i] = self.track(&poses[i, 0], &q[i, 0])

    def settle_all(self, const double[::1] pose, double[:, ::1] q, double[::1] errors):
        """Track one pose from each row of q until that row rests. Fills errors (rows,)."""
        cdef Row before
        cdef Py_ssize_t i
        cdef int _, j
        cdef double moved
        require(q.shape[1] == self.size and pose.shape[0] == 7 and errors.shape[0] == q.shape[0])
        with nogil:
            for i in range(q.shape[0]):
                for _ in range(SETTLING_TICKS):
                    memcpy(before, &q[i, 0], self.size * sizeof(double))
                    errors[i] = self.track(&pose[0], &q[i, 0])
                    moved = 0
                    for j in range(self.size):
                        moved += fabs(q[i, j] - before[j])
                    if moved < 1e-13:
                        break


cdef require(bint shapes_fit):
    if not shapes_fit:
        raise ValueError("the arrays' shapes do not fit the chain")


cdef inline void compose(double* pose, const double* relative) noexcept nogil:
    cdef double offset[3]
    cdef int k
    quaternion_rotate(pose + 3, relative, offset)
    quaternion_multiply(pose + 3, relative + 3, pose + 3)
    for k in range(3):
        pose[k] += offset[k]


cdef void forward_pass(Chain chain, const double* q, double* pose, Row* jacobian) noexcept nogil:
    """The tool's pose and, unless it is NULL, the Jacobian: linear rows, then angular × lever."""
    cdef double here[7]
    cdef double turn[4]
    cdef double axes[MAX_CHAIN_JOINTS][3]
    cdef double pivots[MAX_CHAIN_JOINTS][3]
    cdef const ChainJoint* joint
    cdef double sine
    cdef int i, k, a, b
    here[:] = [0, 0, 0, 1, 0, 0, 0]
    for i in range(chain.size):
        joint = &chain.joints[i]
        compose(here, joint.origin)
        quaternion_rotate(here + 3, joint.axis, axes[i])
        if joint.slides:
            for k in range(3):
                here[k] += q[joint.column] * axes[i][k]
        else:
            sine, turn[0] = sin(q[joint.column] / 2), cos(q[joint.column] / 2)
            for k in range(3):
                turn[k + 1] = sine * joint.axis[k]
                pivots[i][k] = here[k]
            quaternion_multiply(here + 3, turn, here + 3)
    compose(here, chain.tool)
    memcpy(pose, here, sizeof(here))
    if jacobian == NULL:
        return
    for i in range(chain.size):
        joint = &chain.joints[i]
        for k in range(3):
            if joint.slides:
                jacobian[k][joint.column] = axes[i][k]
                jacobian[k + 3][joint.column] = 0
            else:
                a, b = (k + 1) % 3, (k + 2) % 3  # axis × (tool − pivot)
                jacobian[k][joint.column] = (
                    axes[i][a] * (here[b] - pivots[i][b]) - axes[i][b] * (here[a] - pivots[i][a])
                )
                jacobian[k + 3][joint.column] = chain.lever * axes[i][k]


cdef double pose_error(
    Chain chain, const double* target, const double* q, double* error, Row* jacobian
) noexcept nogil:
    """Fill the six errors, in metres, of the tool at q. Returns the size of those that count."""
    cdef double pose[7]
    cdef double turn[4]
    cdef int k
    forward_pass(chain, q, pose, jacobian)
    quaternion_conjugate(pose + 3, turn)
    quaternion_multiply(target + 3, turn, turn)
    if turn[0] < 0:  # the short way round
        for k in range(4):
            turn[k] = -turn[k]
    quaternion_log(turn, error + 3)
    for k in range(3):
        error[k] = target[k] - pose[k]
        error[k + 3] *= chain.lever
    if not isfinite(turn[0]):
        return INFINITY
    return sqrt(dot(error, error, 6 if chain.size >= 6 else 3))


cdef bint avoid_limits(
    Chain chain, const double* q, const double* step, double* mobility
) noexcept nogil:
    """Take mobility smoothly from joints that head for a near limit. True if there are any."""
    cdef bint near = False
    cdef double room, depth
    cdef int i
    for i in range(chain.size):
        room = chain.upper[i] - q[i] if step[i] > 0 else q[i] - chain.lower[i]
        depth = 1 - max(room, 0) / (TUNING.limit_margin * (chain.upper[i] - chain.lower[i]))
        if depth > 0:  # NaN, and so false, for a joint with no limits
            mobility[i] = 1 - depth * depth * depth
            near = True
    return near


cdef void newton_step(
    Chain chain, Row* jacobian, const double* mobility, const double* error, double* step
) noexcept nogil:
    cdef Row spare[3]
    cdef double damping
    cdef int i, k
    for i in range(chain.size):
        step[i] = 0
    if chain.size >= 6:
        damping = damping_for(error, 6, chain.length)
        correct(jacobian, 6, chain.size, mobility, damping, error, step)
        return
    # Turn the tool with only those motions that leave it in place, and then place it.
    damping = damping_for(error, 3, chain.length)
    cdef double still[3]
    still[:] = [0, 0, 0]
    for k in range(3):
        for i in range(chain.size):
            spare[k][i] = mobility[i] * jacobian[k + 3][i]
        correct(jacobian, 3, chain.size, mobility, damping, still, spare[k])
    cdef double turn_damping = damping_for(error + 3, 3, chain.length)
    correct(spare, 3, chain.size, mobility, turn_damping, error + 3, step)
    correct(jacobian, 3, chain.size, mobility, damping, error, step)


cdef inline double damping_for(const double* error, int rows, double length) noexcept nogil:
    """λ² in m². It grows with the error as the neglected curvature does, so that an arm
    stretching for a pose out of reach comes to rest and does not shake."""
    cdef double least = length * TUNING.damping * TUNING.damping
    return length * hypot(least, sqrt(dot(error, error, rows)))


cdef inline void correct(
    Row* jacobian,
    int rows,
    int size,
    const double* mobility,
    double damping,
    const double* wanted,
    double* step,
) noexcept nogil:
    """step += F Jᵀ (J F Jᵀ + λ² I)⁻¹ (wanted − J step), by Cholesky. F is diag(mobility)."""
    cdef Row weighted[6]
    cdef double factor[6][6]  # its diagonal holds reciprocals
    cdef double y[6]
    cdef double rest
    cdef int r, c, i
    for r in range(rows):
        for i in range(size):
            weighted[r][i] = mobility[i] * jacobian[r][i]
        for c in range(r + 1):
            rest = dot(weighted[r], jacobian[c], size) - dot(factor[r], factor[c], c)
            factor[r][c] = rest * factor[c][c] if c < r else 1 / sqrt(rest + damping)
        y[r] = (wanted[r] - dot(jacobian[r], step, size) - dot(factor[r], y, r)) * factor[r][r]
    for r in range(rows - 1, -1, -1):
        for c in range(r + 1, rows):
            y[r] -= factor[c][r] * y[c]
        y[r] *= factor[r][r]
        for i in range(size):
            step[i] += y[r] * weighted[r][i]


cdef inline double dot(const double* a, const double* b, int size) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += a[i] * b[i]
    return total
