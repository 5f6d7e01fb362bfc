"""Forward and inverse kinematics of a serial chain, and its statics."""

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
    REFINING_TICKS = 2
    WRENCH_STEPS = 3  # each takes more of the damping's error out of the directions that are felt

cdef struct Tuning:
    double damping  # of the chain's length: directions that move the tool less are damped
    double limit_margin  # of a joint's range: where it begins to hand its work to the others
    # Of the chain's length, too.
    double wrench_damping  # a force with less leverage than this is hardly felt
    double girth  # how far the arm's surface may be from the lines between its joints

# tests/world/test_kinematics.py holds them to smooth paths at the edge of reach and at limits.
cdef Tuning TUNING = Tuning(damping=0.005, limit_margin=0.05, wrench_damping=0.045, girth=0.1)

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
        cdef Geometry geometry
        forward_pass(self, q, &geometry)
        memcpy(pose, geometry.pose, sizeof(geometry.pose))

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

    cdef void locate(self, const double* q, Geometry* geometry) noexcept nogil:
        forward_pass(self, q, geometry)
        fill_jacobian(self, geometry, 1, geometry.jacobian)

    cdef double travel(self, const Geometry* geometry, const double* change) noexcept nogil:
        cdef double velocity[3]
        cdef double spin[3]
        cdef double swung[3]
        cdef double step, most = 0, girth = TUNING.girth * self.length
        cdef int i, k
        velocity[:] = [0, 0, 0]
        spin[:] = [0, 0, 0]
        for i in range(self.size):
            step = change[self.joints[i].column]
            for k in range(3):
                if self.joints[i].slides:
                    velocity[k] += step * geometry.axes[i][k]
                else:
                    spin[k] += step * geometry.axes[i][k]
            swing(spin, geometry.pivots[i], geometry.pivots[i + 1], swung)
            for k in range(3):
                velocity[k] += swung[k]
            most = max(most, dot(velocity, velocity, 3))
        return sqrt(max(most, girth * girth * dot(spin, spin, 3)))

    cdef void radii(self, const Geometry* geometry, double* radii) noexcept nogil:
        cdef double swung[3]
        cdef double most, girth = TUNING.girth * self.length
        cdef int i, later
        for i in range(self.size):
            most = 0
            for later in range(i + 1, self.size + 1):
                swing(geometry.axes[i], geometry.pivots[i], geometry.pivots[later], swung)
                most = max(most, dot(swung, swung, 3))
            most += girth * girth
            radii[self.joints[i].column] = 1 if self.joints[i].slides else sqrt(most)

    cdef void effort_of(
        self, const Geometry* geometry, const double* wrench, double* effort
    ) noexcept nogil:
        cdef int i, k
        for i in range(self.size):
            effort[i] = 0
            for k in range(6):
                effort[i] += geometry.jacobian[k][i] * wrench[k]

    cdef void wrench(
        self, const Geometry* geometry, const double* effort, double* wrench
    ) noexcept nogil:
        # Iterated Tikhonov: w ← (J Jᵀ + Λ)⁻¹ (J τ + Λ w). A torque counts as a force at a lever.
        cdef double factor[6][6]
        cdef double damping[6]
        cdef double felt[6]
        cdef double least = TUNING.wrench_damping * self.length
        cdef double lever = self.lever if self.size >= 6 else least / 4
        cdef int _, r, c
        for r in range(6):
            damping[r] = least * least / (1 if r < 3 else lever * lever)
            felt[r], wrench[r] = dot(geometry.jacobian[r], effort, self.size), 0
            for c in range(r + 1):
                factor[r][c] = dot(geometry.jacobian[r], geometry.jacobian[c], self.size)
            factor[r][r] += damping[r]
        cholesky(factor, 6)
        for _ in range(WRENCH_STEPS):
            for r in range(6):
                wrench[r] = felt[r] + damping[r] * wrench[r]
            solve(factor, 6, wrench)

    def wrench_all(
        self, const double[:, ::1] q, const double[:, ::1] effort, double[:, ::1] wrenches
    ):
        """Fill wrenches (samples, 6) from q and effort (samples, joints)."""
        cdef Geometry geometry
        cdef Py_ssize_t i
        require(q.shape[1] == effort.shape[1] == self.size and wrenches.shape[1] == 6)
        require(q.shape[0] == effort.shape[0] == wrenches.shape[0])
        with nogil:
            for i in range(q.shape[0]):
                self.locate(&q[i, 0], &geometry)
                self.wrench(&geometry, &effort[i, 0], &wrenches[i, 0])

    def jacobian_all(self, const double[:, ::1] q, double[:, :, ::1] jacobians):
        """Fill jacobians (samples, 6, joints) from q (samples, joints)."""
        cdef Geometry geometry
        cdef Py_ssize_t i
        cdef int k
        require(q.shape[1] == jacobians.shape[2] == self.size and jacobians.shape[1] == 6)
        require(q.shape[0] == jacobians.shape[0])
        with nogil:
            for i in range(q.shape[0]):
                self.locate(&q[i, 0], &geometry)
                for k in range(6):
                    memcpy(&jacobians[i, k, 0], geometry.jacobian[k], self.size * sizeof(double))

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

    def refine_all(self, const double[:, ::1] poses, double[:, ::1] q, double[::1] errors):
        """Track each of poses (rows, 7) for a few ticks, from its own row of q. Fills errors."""
        cdef Py_ssize_t i
        cdef int _
        require(q.shape[1] == self.size and poses.shape[1] == 7)
        require(q.shape[0] == poses.shape[0] == errors.shape[0])
        with nogil:
            for i in range(q.shape[0]):
                for _ in range(REFINING_TICKS):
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


cdef void forward_pass(Chain chain, const double* q, Geometry* geometry) noexcept nogil:
    """Fills all but the Jacobian."""
    cdef double here[7]
    cdef double turn[4]
    cdef const ChainJoint* joint
    cdef double sine
    cdef int i, k
    here[:] = [0, 0, 0, 1, 0, 0, 0]
    for i in range(chain.size):
        joint = &chain.joints[i]
        compose(here, joint.origin)
        quaternion_rotate(here + 3, joint.axis, geometry.axes[i])
        if joint.slides:
            for k in range(3):
                here[k] += q[joint.column] * geometry.axes[i][k]
        else:
            sine, turn[0] = sin(q[joint.column] / 2), cos(q[joint.column] / 2)
            for k in range(3):
                turn[k + 1] = sine * joint.axis[k]
            quaternion_multiply(here + 3, turn, here + 3)
        memcpy(geometry.pivots[i], here, sizeof(geometry.pivots[i]))
    compose(here, chain.tool)
    memcpy(geometry.pivots[chain.size], here, sizeof(geometry.pivots[0]))
    memcpy(geometry.pose, here, sizeof(here))


cdef void fill_jacobian(
    Chain chain, const Geometry* geometry, double lever, Row* jacobian
) noexcept nogil:
    """Linear rows, then angular × lever."""
    cdef double moved[3]
    cdef int i, k, column
    for i in range(chain.size):
        column = chain.joints[i].column
        swing(geometry.axes[i], geometry.pivots[i], geometry.pose, moved)
        for k in range(3):
            if chain.joints[i].slides:
                jacobian[k][column], jacobian[k + 3][column] = geometry.axes[i][k], 0
            else:
                jacobian[k][column], jacobian[k + 3][column] = moved[k], lever * geometry.axes[i][k]


cdef inline void swing(
    const double* spin, const double* pivot, const double* point, double* velocity
) noexcept nogil:
    """spin × (point − pivot)"""
    cdef double x = point[0] - pivot[0], y = point[1] - pivot[1], z = point[2] - pivot[2]
    velocity[0] = spin[1] * z - spin[2] * y
    velocity[1] = spin[2] * x - spin[0] * z
    velocity[2] = spin[0] * y - spin[1] * x


cdef double pose_error(
    Chain chain, const double* target, const double* q, double* error, Row* jacobian
) noexcept nogil:
    """Fill the six errors, in metres, of the tool at q. Returns the size of those that count."""
    cdef Geometry geometry
    cdef double* pose = geometry.pose
    cdef double turn[4]
    cdef int k
    forward_pass(chain, q, &geometry)
    if jacobian != NULL:
        fill_jacobian(chain, &geometry, chain.lever, jacobian)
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
    cdef double factor[6][6]
    cdef double y[6]
    cdef int r, c, i
    for r in range(rows):
        for i in range(size):
            weighted[r][i] = mobility[i] * jacobian[r][i]
        for c in range(r + 1):
            factor[r][c] = dot(weighted[r], jacobian[c], size)
        factor[r][r] += damping
        y[r] = wanted[r] - dot(jacobian[r], step, size)
    cholesky(factor, rows)
    solve(factor, rows, y)
    for r in range(rows - 1, -1, -1):
        for i in range(size):
            step[i] += y[r] * weighted[r][i]


cdef inline void cholesky(double[6][6] matrix, int rows) noexcept nogil:
    """Factors a lower triangle in place. The diagonal then holds reciprocals."""
    cdef double rest
    cdef int r, c
    for r in range(rows):
        for c in range(r + 1):
            rest = matrix[r][c] - dot(matrix[r], matrix[c], c)
            matrix[r][c] = rest * matrix[c][c] if c < r else 1 / sqrt(rest)


cdef inline void solve(double[6][6] factor, int rows, double* y) noexcept nogil:
    """y ← A⁻¹ y, from the Cholesky factor of A."""
    cdef int r, c
    for r in range(rows):
        y[r] = (y[r] - dot(factor[r], y, r)) * factor[r][r]
    for r in range(rows - 1, -1, -1):
        for c in range(r + 1, rows):
            y[r] -= factor[c][r] * y[c]
        y[r] *= factor[r][r]


cdef inline double dot(const double* a, const double* b, int size) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += a[i] * b[i]
    return total
