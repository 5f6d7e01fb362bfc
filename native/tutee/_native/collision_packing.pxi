# Lays a body and obstacles out as the kernel reads them.

cdef float IGNORED = 1e6  # an allowed overlap with which a pair is not checked
IGNORE = IGNORED


def pack_body(frames, parts, levers, common_frames):
    """`frames` are (parent, 4 × 4 origin, slides, column, scale, offset), the base first. `parts`
    are (frame, tree)."""
    cdef BodyModel body
    cdef const Node* root
    cdef int f, p, nodes = 0
    cdef float[:, ::1] axes
    memset(&body, 0, sizeof(body))
    body.frame_count, body.part_count = len(frames), len(parts)
    for f, (parent, origin, slides, column, scale, offset) in enumerate(frames):
        axes = np.ascontiguousarray(np.transpose(origin) * [1, 1, 1, 0], np.float32)
        body.frames[f].origin = (<Pose*>&axes[0, 0])[0]
        body.frames[f].parent, body.frames[f].column, body.frames[f].slides = parent, column, slides
        body.scale[f], body.offset[f] = scale, offset
        for p in range(len(parts)):
            body.lever[f][p] = levers[f, p]
    for p, (frame, tree) in enumerate(parts):
        root = <const Node*><const char*>tree
        body.parts[p].centre = make_vector(root.x[0], root.y[0], root.z[0])
        body.parts[p].radius, body.parts[p].frame, body.parts[p].tree = root.radius[0], frame, nodes
        nodes += len(tree) // sizeof(Node)
        for f in range(len(parts)):
            body.common_frame[p][f] = common_frames[p][f]
    return b"".join([(<const char*>&body)[:sizeof(body)], *[tree for _, tree in parts]])


def pack_obstacle(centre, rotation, half_size, double rounding, bint is_cylinder):
    cdef Obstacle obstacle
    cdef Pose pose
    cdef double turn[4]
    cdef double axis[3]
    cdef int k
    turn[:] = rotation
    for k in range(3):
        axis[:] = [k == 0, k == 1, k == 2]
        quaternion_rotate(turn, axis, axis)
        (&pose.x)[k] = make_vector(axis[0], axis[1], axis[2])
    pose.origin = make_vector(centre[0], centre[1], centre[2])
    invert(&pose, &obstacle.inverse)
    obstacle.half_size = make_vector(half_size[0], half_size[1], half_size[2])
    obstacle.rounding, obstacle.is_cylinder = rounding, is_cylinder
    return (<const char*>&obstacle)[:sizeof(obstacle)]
