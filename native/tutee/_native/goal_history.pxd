# Tells a goal that jitters from one that moves: it travels far, and gets nowhere.
#
# Goals are a controller's offsets: joints, or x y z and a rotation vector.

from libc.math cimport exp, fmax, sqrt

cdef enum:
    MAX_COLUMNS = 64


cdef struct GoalHistory:
    int dimensions
    bint is_pose
    double widest  # the furthest that jitter takes a goal from its recent places
    double latest[MAX_COLUMNS]
    double age  # seconds since `latest` changed
    double net[MAX_COLUMNS]  # the sum of the recent changes
    double travel  # the sum of their lengths
    double narrow_for  # seconds since `net` was last over `widest`
    bint is_jittering
    double mean[MAX_COLUMNS]  # since it began to jitter, or else `latest`
    double variance  # about that mean
    double count  # of the goals in it


cdef inline void begin_history(
    GoalHistory* history, int dimensions, bint is_pose, double size
) noexcept nogil:
    """`size` is the furthest that the motion takes any one column."""
    cdef int d
    history.dimensions, history.is_pose = dimensions, is_pose
    history.widest = sqrt(dimensions) * fmax(0.025, 0 if is_pose else 0.1 * size)
    history.age = history.travel = history.variance = 0
    history.narrow_for, history.is_jittering = 1e9, False
    for d in range(dimensions):
        history.latest[d] = history.net[d] = history.mean[d] = 0


cdef inline double goal_distance(
    const GoalHistory* history, const double* a, const double* b
) noexcept nogil:
    """With no `b`, from zero. A radian of a pose's turn counts as a tenth of a metre."""
    cdef double part, total = 0
    cdef int d
    for d in range(history.dimensions):
        part = (a[d] - (b[d] if b else 0)) * (0.1 if history.is_pose and d >= 3 else 1)
        total += part * part
    return sqrt(total)


cdef inline bint add_goal(GoalHistory* history, const double* goal) noexcept nogil:
    """False if it only repeats the last."""
    cdef double memory = 0.7, most_count = 20  # seconds, and goals
    cdef double step = goal_distance(history, goal, history.latest), net, miss
    cdef double kept = exp(-history.age / memory)
    cdef int d
    if step < 1e-12:
        return False
    for d in range(history.dimensions):
        history.net[d] = kept * history.net[d] + goal[d] - history.latest[d]
        history.latest[d] = goal[d]
    history.travel = kept * history.travel + step
    net = goal_distance(history, history.net, NULL)
    history.narrow_for = 0 if net > history.widest else history.narrow_for + history.age
    history.age = 0
    history.is_jittering = net < 0.6 * history.travel and history.narrow_for > memory

    history.count = min(history.count + 1, most_count) if history.is_jittering else 1
    miss = goal_distance(history, goal, history.mean) if history.is_jittering else 0
    history.variance += (miss * miss - history.variance) / history.count
    for d in range(history.dimensions):
        history.mean[d] = goal[d] + (history.mean[d] - goal[d]) * (1 - 1 / history.count)
    return True
