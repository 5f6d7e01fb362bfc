# Pulls a free way tight. Each change is kept only if the pieces that it makes are free.

cdef void shorten(const Problem* problem, Way* way, int rounds) noexcept nogil:
    cdef int i, done
    skip_waypoints(problem, way)
    for done in range(rounds):
        i = 1
        while done and i < way.size - 1:
            i += 1 + cut_corner(problem, way, i)
        for i in range(1, way.size - 1):
            pull(problem, way, i)


cdef void skip_waypoints(const Problem* problem, Way* way) noexcept nogil:
    """Goes from each waypoint straight to the farthest one in sight."""
    cdef int last, i = 0
    while i < way.size - 2:
        last = way.size - 1 - (i == 0)  # the start does not see the goal
        while last > i + 1 and not is_free(problem, &way.points[i], &way.points[last]):
            last -= 1
        memmove(&way.points[i + 1], &way.points[last], (way.size - last) * sizeof(Position))
        way.size -= last - i - 1
        i += 1


cdef bint cut_corner(const Problem* problem, Way* way, int i) noexcept nogil:
    """Returns whether it has put two waypoints in place of this one."""
    cdef Position a, b
    cdef float share = TUNING.first_cut
    cdef Position* corner = &way.points[i]
    while share > TUNING.last_cut and way.size < MAX_WAYPOINTS:
        a = between(problem, corner, corner - 1, share)
        b = between(problem, corner, corner + 1, share)
        if length_via(problem, &a, corner, &b) - distance(problem, &a, &b) < problem.least_gain / 2:
            return False
        if is_free(problem, &a, &b):
            memmove(corner + 1, corner, (way.size - i) * sizeof(Position))
            corner[0], corner[1], way.size = a, b, way.size + 1
            return True
        share /= 2
    return False


cdef void pull(const Problem* problem, Way* way, int i) noexcept nogil:
    """Draws a waypoint to the line between its neighbours: each joint alone, and then all."""
    cdef int j
    cdef Position trial
    for j in range(problem.joints - 1, -1, -1):
        trial = way.points[i]
        trial.at[j] = on_line(problem, &way.points[i]).at[j]
        move_if_better(problem, way, i, &trial)
    trial = on_line(problem, &way.points[i])
    trial = between(problem, &way.points[i], &trial, TUNING.pull)
    move_if_better(problem, way, i, &trial)


cdef Position on_line(const Problem* problem, const Position* point) noexcept nogil:
    """The place between its neighbours that is as far along as it is."""
    cdef float share = distance(problem, point - 1, point)
    share /= max(length_via(problem, point - 1, point, point + 1), <float>1e-9)
    return between(problem, point - 1, point + 1, share)


cdef void move_if_better(
    const Problem* problem, Way* way, int i, const Position* to
) noexcept nogil:
    cdef Position* point = &way.points[i]
    cdef int inward = 1 if 2 * i < way.size else -1  # the piece nearer an end is likelier to fail
    cdef float before = length_via(problem, point - 1, point, point + 1)
    if (
        before - length_via(problem, point - 1, to, point + 1) > problem.least_gain
        and is_free(problem, point - inward, to)
        and is_free(problem, point + inward, to)
    ):
        point[0] = to[0]


cdef inline float length_via(
    const Problem* problem, const Position* a, const Position* via, const Position* b
) noexcept nogil:
    return distance(problem, a, via) + distance(problem, via, b)
