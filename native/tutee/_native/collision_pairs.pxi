# Places the body for one interval of a line, and judges pairs in it.

cdef enum Verdict:
    APART  # throughout the interval
    IN_DOUBT
    TOUCHING  # in its middle


cdef enum:
    STACK = 4 * MAX_DEPTH * LANES


cdef struct Interval:
    # Of the whole line, for each frame: its joint's start, and how far it moves.
    float start[MAX_FRAMES]
    float change[MAX_FRAMES]
    # Of the whole line, as if it took a unit of time: half the greatest acceleration that a part's
    # spheres can have, as seen from a frame.
    float bend[MAX_FRAMES][MAX_PARTS]
    float greatest_bend, greatest_speed
    # Of the present interval.
    float middle, half_width
    Motion frames[MAX_FRAMES]  # in the middle; the velocities are steps to its end


cdef struct Outermost:  # the spheres that contain the parts throughout the interval
    float x[MAX_PARTS]
    float y[MAX_PARTS]
    float z[MAX_PARTS]
    float radius[MAX_PARTS]


cdef struct Branch:  # a sphere of a tree
    const Node* node
    int lane


cdef inline int whole_lanes(int count) noexcept nogil:
    return (count + LANES - 1) // LANES * LANES


cdef inline const Node* tree_of(const BodyModel* body, int part) noexcept nogil:
    return <const Node*>(body + 1) + body.parts[part].tree


cdef inline void set_joints(
    const BodyModel* body, const float* start, const float* end, Interval* interval
) noexcept nogil:
    cdef int f, column
    for f in range(whole_lanes(body.frame_count)):
        column = body.frames[f].column
        interval.start[f] = body.offset[f] + body.scale[f] * start[column]
        interval.change[f] = body.scale[f] * (end[column] - start[column])


cdef inline void bound_bends(const BodyModel* body, Interval* interval) noexcept nogil:
    """A joint that turns at w adds w²·lever to the acceleration, and 2w·(speed from beyond it)."""
    cdef int f, lane, first = 0
    cdef float rate
    cdef lanes lever, speed, bend, most_speed = ZERO, most_bend = ZERO
    while first < body.part_count:
        speed = bend = ZERO
        for f in range(body.frame_count - 1, 0, -1):
            store(&interval.bend[f][first], bend)
            lever, rate = load(&body.lever[f][first]), fabsf(interval.change[f])
            if not body.frames[f].slides:
                bend += rate * (<float>0.5 * rate * lever + positive(lever) * speed)
            speed += rate * lever
        store(&interval.bend[0][first], bend)
        most_speed, most_bend = maximum(most_speed, speed), maximum(most_bend, bend)
        first += LANES
    interval.greatest_speed = interval.greatest_bend = 0
    for lane in range(LANES):
        interval.greatest_speed = max(interval.greatest_speed, (<float*>&most_speed)[lane])
        interval.greatest_bend = max(interval.greatest_bend, (<float*>&most_bend)[lane])


cdef inline void sine_and_cosine(lanes angle, float* sine, float* cosine) noexcept nogil:
    """Good to 3e-7, from the series for half the angle."""
    cdef float rounder = 12582912  # 1.5 × 2²³: adding it drops the fraction
    cdef lanes turns = (angle * <float>0.15915494 + rounder) - rounder
    cdef lanes x = angle * <float>0.5 - turns * <float>3.14159265, xx = x * x
    cdef lanes s = x * (1 + xx * (<float>-0.16666667 + xx * (<float>8.3333333e-3 + xx * (
        <float>-1.9841270e-4 + xx * (<float>2.7557319e-6 + xx * <float>-2.5052108e-8)
    ))))
    cdef lanes c = 1 + xx * (<float>-0.5 + xx * (<float>4.1666667e-2 + xx * (
        <float>-1.3888889e-3 + xx * (<float>2.4801587e-5 + xx * <float>-2.7048e-7)
    )))
    store(sine, 2 * s * c)
    store(cosine, 1 - 2 * s * s)


cdef inline void place(
    const BodyModel* body, Interval* interval, float middle, float half_width, bint moves
) noexcept nogil:
    """Forward kinematics, for the interval."""
    cdef int f = 0
    cdef float value[MAX_FRAMES]
    cdef float sine[MAX_FRAMES]
    cdef float cosine[MAX_FRAMES]
    cdef const Frame* frame
    cdef const Motion* parent
    cdef Motion* motion = &interval.frames[0]
    cdef Pose pose
    cdef vector step
    interval.middle, interval.half_width = middle, half_width
    while f < body.frame_count:
        store(&value[f], load(&interval.start[f]) + middle * load(&interval.change[f]))
        sine_and_cosine(load(&value[f]), &sine[f], &cosine[f])
        f += LANES
    motion.pose = body.frames[0].origin
    motion.linear = motion.angular = make_vector(0, 0, 0)
    for f in range(1, body.frame_count):
        frame = &body.frames[f]
        motion = &interval.frames[f]
        parent = &interval.frames[frame.parent]
        compose(&parent.pose, &frame.origin, &pose)
        step = pose.z * (half_width * interval.change[f] if moves else <float>0)
        if frame.slides:
            pose.origin += pose.z * value[f]
            motion.linear, motion.angular = parent.linear + step, parent.angular
        else:
            pose.x, pose.y = (
                pose.x * cosine[f] + pose.y * sine[f], pose.y * cosine[f] - pose.x * sine[f]
            )
            if moves:
                motion.linear = parent.linear + cross(pose.origin, step)
                motion.angular = parent.angular + step
        motion.pose = pose


cdef inline float bend_of(const Interval* interval, int part, int frame) noexcept nogil:
    return interval.bend[frame][part] * interval.half_width * interval.half_width


cdef inline void place_outermost(
    const BodyModel* body, const Interval* interval, Outermost* outer, bint moves
) noexcept nogil:
    cdef int p = whole_lanes(body.part_count) - LANES
    cdef const Motion* motion
    cdef vector centre
    store(&outer.x[p], ZERO)
    store(&outer.y[p], ZERO)
    store(&outer.z[p], ZERO)
    store(&outer.radius[p], ZERO)
    for p in range(body.part_count):
        motion = &interval.frames[body.parts[p].frame]
        centre = transform(&motion.pose, body.parts[p].centre)
        outer.x[p], outer.y[p] = element(centre, 0), element(centre, 1)
        outer.z[p], outer.radius[p] = element(centre, 2), body.parts[p].radius
        if moves:
            outer.radius[p] += sqrtf(squared_length(velocity_at(motion, centre)))
            outer.radius[p] += bend_of(interval, p, 0)


cdef inline lanes coordinate(const Pose* pose, int axis, lanes x, lanes y, lanes z) noexcept nogil:
    """One coordinate of eight points that the pose transforms."""
    return (
        element(pose.origin, axis) + element(pose.x, axis) * x + element(pose.y, axis) * y
        + element(pose.z, axis) * z
    )


cdef inline lanes excess(lanes x, float bound) noexcept nogil:
    """What is left of x outside −bound to bound."""
    return x - clamp(x, bound)


cdef inline unsigned outermost_near_obstacle(
    const Outermost* outer, int first, const Obstacle* obstacle, lanes allowed
) noexcept nogil:
    cdef lanes x = load(&outer.x[first]), y = load(&outer.y[first]), z = load(&outer.z[first])
    cdef const Pose* inverse = &obstacle.inverse
    cdef lanes ex = excess(coordinate(inverse, 0, x, y, z), element(obstacle.half_size, 0))
    cdef lanes ey = excess(coordinate(inverse, 1, x, y, z), element(obstacle.half_size, 1))
    cdef lanes ez = excess(coordinate(inverse, 2, x, y, z), element(obstacle.half_size, 2))
    cdef lanes reach = load(&outer.radius[first]) + obstacle.rounding - minimum(allowed, ZERO)
    return negative_bits(maximum(ex * ex + ey * ey + ez * ez - reach * reach, allowed - DEEPEST))


cdef inline unsigned outermost_near_part(
    const Outermost* outer, int first, int other, lanes allowed
) noexcept nogil:
    cdef lanes x = load(&outer.x[first]) - outer.x[other]
    cdef lanes y = load(&outer.y[first]) - outer.y[other]
    cdef lanes z = load(&outer.z[first]) - outer.z[other]
    cdef lanes reach = load(&outer.radius[first]) + outer.radius[other] - allowed
    return negative_bits(x * x + y * y + z * z - reach * absolute(reach))


cdef inline Verdict judge(
    const Model* model, const Interval* interval, int part, int other, float allowed, bint moves
) noexcept nogil:
    cdef const BodyModel* body = model.body
    if other < body.part_count:
        return judge_parts(body, interval, part, other, allowed, moves)
    return judge_obstacle(
        body, interval, part, &model.obstacles[other - body.part_count], allowed, moves
    )


cdef inline unsigned in_doubt(lanes distance, lanes reach, lanes step) noexcept nogil:
    """`step` is along the line from the nearest point, times that line's length."""
    return negative_bits(distance * (distance - reach) - absolute(step))


cdef inline Verdict judge_obstacle(
    const BodyModel* body, const Interval* interval, int part, const Obstacle* obstacle,
    float allowed, bint moves
) noexcept nogil:
    cdef const Node* tree = tree_of(body, part)
    cdef const Node* node
    cdef int stack[STACK]  # nodes that touch from the bottom, and those in doubt from the top
    cdef int lane, size = 1, later = STACK
    cdef unsigned touching, near
    cdef Verdict verdict = APART
    cdef float bend = bend_of(interval, part, 0) if moves else 0
    cdef float half_x = element(obstacle.half_size, 0), half_y = element(obstacle.half_size, 1)
    cdef float half_z = element(obstacle.half_size, 2)
    cdef lanes x, y, z, ex, ey, ez, vx = ZERO, vy = ZERO, vz = ZERO, radial, distance, reach, inside
    cdef Motion motion  # of the part, in the obstacle's frame
    change_frame(&obstacle.inverse, &interval.frames[body.parts[part].frame], &motion)

    stack[0] = tree.child[0]
    while size:
        size -= 1
        node = &tree[stack[size]]
        ex, ey, ez = load(node.x), load(node.y), load(node.z)
        x, y = coordinate(&motion.pose, 0, ex, ey, ez), coordinate(&motion.pose, 1, ex, ey, ez)
        z = coordinate(&motion.pose, 2, ex, ey, ez)
        if obstacle.is_cylinder:
            radial = square_root(x * x + y * y + <float>1e-12)
            inside = radial - half_x
            radial = maximum(inside, ZERO) / radial
            ex, ey = x * radial, y * radial
        else:
            inside = maximum(absolute(x) - half_x, absolute(y) - half_y)
            ex, ey = excess(x, half_x), excess(y, half_y)
        ez = excess(z, half_z)
        distance = square_root(ex * ex + ey * ey + ez * ez)
        reach = load(node.radius) + (obstacle.rounding - allowed)
        inside = minimum(maximum(inside, absolute(z) - half_z), ZERO)
        near = touching = negative_bits(distance + inside - reach)

        if moves and verdict == APART:
            vx = element(motion.linear, 0) + element(motion.angular, 1) * z
            vy = element(motion.linear, 1) + element(motion.angular, 2) * x
            vz = element(motion.linear, 2) + element(motion.angular, 0) * y
            vx -= element(motion.angular, 2) * y
            vy -= element(motion.angular, 0) * z
            vz -= element(motion.angular, 1) * x
            near |= in_doubt(distance, reach + bend, ex * vx + ey * vy + ez * vz)
            if allowed > 0:  # a centre may then be inside, where any direction can lead deeper
                reach += bend + square_root(vx * vx + vy * vy + vz * vz)
                near |= negative_bits(inside) & negative_bits(inside - reach)
        near &= ~touching
        while touching:
            lane = lowest_bit(touching)
            touching &= touching - 1
            if not node.child[lane]:
                return TOUCHING
            stack[size], size = node.child[lane], size + 1
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            if not node.child[lane] or node.radius[lane] < bend or later == STACK // 2:
                verdict, later = IN_DOUBT, STACK
                break
            later -= 1
            stack[later] = node.child[lane]
        if not size and later < STACK:
            stack[0], size, later = stack[later], 1, later + 1
    return verdict


cdef inline Verdict judge_parts(
    const BodyModel* body, const Interval* interval, int part, int other, float allowed, bint moves
) noexcept nogil:
    """Of each two spheres that meet, it opens the larger."""
    cdef const Node* trees[2]
    cdef Motion motions[2]  # of each part, in the other's frame
    cdef Branch stack[STACK][2]
    cdef Branch opened, kept
    cdef const Node* node
    cdef int side, lane, common = body.common_frame[part][other], size = 1
    cdef unsigned touching, near
    cdef vector centre, step
    cdef lanes x, y, z, distance, reach
    cdef float bend = 0
    cdef const Motion* first = &interval.frames[body.parts[part].frame]
    cdef const Motion* second = &interval.frames[body.parts[other].frame]
    if moves:
        bend = bend_of(interval, part, common) + bend_of(interval, other, common)
    relative_motion(second, first, &motions[0])
    relative_motion(first, second, &motions[1])

    trees[0], trees[1] = tree_of(body, part), tree_of(body, other)
    stack[0][0], stack[0][1] = Branch(trees[0], 0), Branch(trees[1], 0)
    while size:
        size -= 1
        side = size_to_open(stack[size][1]) > size_to_open(stack[size][0])
        opened, kept = stack[size][side], stack[size][1 - side]
        node = &trees[side][opened.node.child[opened.lane]]
        centre = transform(
            &motions[1 - side].pose,
            make_vector(kept.node.x[kept.lane], kept.node.y[kept.lane], kept.node.z[kept.lane]),
        )
        x, y = load(node.x) - element(centre, 0), load(node.y) - element(centre, 1)
        z = load(node.z) - element(centre, 2)
        distance = square_root(x * x + y * y + z * z)
        reach = load(node.radius) + (kept.node.radius[kept.lane] - allowed)
        near = touching = negative_bits(distance - reach)
        if moves:
            step = velocity_at(&motions[1 - side], centre)
            near |= in_doubt(
                distance, reach + bend,
                x * element(step, 0) + y * element(step, 1) + z * element(step, 2),
            )
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            if node.child[lane] or kept.node.child[kept.lane]:
                stack[size][side], stack[size][1 - side] = Branch(node, lane), kept
                size += 1
            elif touching >> lane & 1:
                return TOUCHING
            else:
                return IN_DOUBT  # its halves will show a contact sooner than the rest of the trees
    return APART


cdef inline float size_to_open(Branch branch) noexcept nogil:
    return branch.node.radius[branch.lane] if branch.node.child[branch.lane] else -1
