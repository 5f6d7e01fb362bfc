# Poses and velocities of rigid bodies in single precision, each vector in one register.

cdef extern from *:
    """
    typedef float tutee_vector __attribute__((vector_size(16), aligned(4)));
    #define tutee_make_vector(x, y, z) ((tutee_vector){x, y, z, 0})
    #define tutee_element(v, i) ((v)[i])
    #define tutee_rolled(v) ({ tutee_vector u = (v); (tutee_vector){u[1], u[2], u[0], u[3]}; })
    """
    ctypedef float vector "tutee_vector"  # x y z 0
    vector make_vector "tutee_make_vector"(float x, float y, float z) nogil
    float element "tutee_element"(vector v, int index) nogil
    vector rolled "tutee_rolled"(vector v) nogil  # y z x


cdef struct Pose:
    vector x, y, z  # the axes
    vector origin


cdef struct Motion:
    Pose pose
    # The body's point that is at p moves by linear + angular × p.
    vector linear, angular


cdef inline vector cross(vector a, vector b) noexcept nogil:
    return rolled(a * rolled(b) - rolled(a) * b)


cdef inline float squared_length(vector v) noexcept nogil:
    v = v * v
    return element(v, 0) + element(v, 1) + element(v, 2)


cdef inline vector rotate(const Pose* pose, vector v) noexcept nogil:
    return pose.x * element(v, 0) + pose.y * element(v, 1) + pose.z * element(v, 2)


cdef inline vector transform(const Pose* pose, vector point) noexcept nogil:
    return pose.origin + rotate(pose, point)


cdef inline vector velocity_at(const Motion* motion, vector point) noexcept nogil:
    return motion.linear + cross(motion.angular, point)


cdef inline void compose(const Pose* outer, const Pose* inner, Pose* out) noexcept nogil:
    out.x, out.y, out.z = rotate(outer, inner.x), rotate(outer, inner.y), rotate(outer, inner.z)
    out.origin = transform(outer, inner.origin)


cdef inline void invert(const Pose* pose, Pose* out) noexcept nogil:
    out.x = make_vector(element(pose.x, 0), element(pose.y, 0), element(pose.z, 0))
    out.y = make_vector(element(pose.x, 1), element(pose.y, 1), element(pose.z, 1))
    out.z = make_vector(element(pose.x, 2), element(pose.y, 2), element(pose.z, 2))
    out.origin = -rotate(out, pose.origin)


cdef inline void change_frame(const Pose* outer, const Motion* motion, Motion* out) noexcept nogil:
    """A motion that is given in the frame `outer`, seen from that frame's parent."""
    compose(outer, &motion.pose, &out.pose)
    out.angular = rotate(outer, motion.angular)
    out.linear = rotate(outer, motion.linear) + cross(outer.origin, out.angular)


cdef inline void relative_motion(
    const Motion* viewer, const Motion* other, Motion* out
) noexcept nogil:
    """The other body as it is seen from the viewer."""
    cdef Pose inverse
    cdef Motion difference = other[0]
    difference.linear -= viewer.linear
    difference.angular -= viewer.angular
    invert(&viewer.pose, &inverse)
    change_frame(&inverse, &difference, out)
