"""Finds a short way between two positions, with every straight piece of it proved free.

The search is RRT-Connect (Kuffner and LaValle, 2000), in which the smaller tree grows. Half of the
samples lie near a node of that tree, which leads it out of a narrow place sooner.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, sqrtf
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memmove
from posix.time cimport CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec

from tutee._native.collision cimport MAX_COLUMNS, Checker, Model, contact_at, contact_between
from tutee._native.driver_io cimport clamp
from tutee._native.lanes cimport (
    LANES, ZERO, broadcast, lanes, load, lowest_bit, negative_bits, store
)
from tutee._native.random_numbers cimport random_below, uniform
from tutee._native.simd_dispatch cimport vectorised


cdef enum:
    MAX_NODES = 32768  # of each tree
    MAX_WAYPOINTS = 512

cdef double ROUNDING = 1e-6  # radians by which an end may be outside the limits


cdef struct Tuning:
    float step  # radians by which a tree grows
    float local_share, local_range  # of the samples; radians on each joint, round a node
    float first_cut, last_cut  # shares of a corner's two sides that a shortcut leaves out
    float pull  # the share of the way by which a waypoint is drawn to its neighbours' line


# Tuned for time and length on MotionBenchMaker's problems for the Panda.
cdef Tuning TUNING = Tuning(
    step=0.9, local_share=0.5, local_range=1.2, first_cut=0.66, last_cut=0.1, pull=0.4
)


cdef struct Position:
    float at[MAX_COLUMNS]


cdef struct Tree:
    int size
    int parent[MAX_NODES]
    float* blocks  # (nodes / LANES, joints, LANES) positions


cdef struct Problem:
    const Model* model
    int joints
    Position lower, upper
    Position start  # whose gripper's opening holds throughout
    uint64_t seed
    float least_gain  # radians that a shortcut must save to be worth a check


cdef struct Way:
    int size
    Position points[MAX_WAYPOINTS]


def find_route(
    Checker checker, const double[:, ::1] ends, const double[:, ::1] limits, float opening,
    uint64_t seed, double seconds, int rounds, float least_gain
):
    """Waypoints between the two `ends`, after `rounds` of shortening. None if an end is not free or
    is outside the limits, or if `seconds` of this thread's time find no way."""
    cdef Problem problem
    cdef Position goal
    cdef Way way
    cdef int i, j, joints = ends.shape[1]
    cdef double low, high
    problem.model, problem.joints = &checker.model, joints
    problem.seed, problem.least_gain = seed, least_gain
    for j in range(joints):
        low, high = min(ends[0, j], ends[1, j]), max(ends[0, j], ends[1, j])
        if not limits[0, j] - ROUNDING <= low <= high <= limits[1, j] + ROUNDING:
            return None
        problem.start.at[j], goal.at[j] = ends[0, j], ends[1, j]
        # A turn beyond the ends reaches everything, however far a joint can spin.
        problem.lower.at[j] = max(limits[0, j], low - 2 * M_PI)
        problem.upper.at[j] = min(limits[1, j], high + 2 * M_PI)
    problem.start.at[joints] = goal.at[joints] = opening
    way.size, way.points[0], way.points[1] = 2, problem.start, goal
    with nogil:
        if touches(&problem, &problem.start) or touches(&problem, &goal):
            way.size = 0
        elif not is_free(&problem, &problem.start, &goal):
            if search(&problem, &way, seconds):
                shorten(&problem, &way, rounds)
            else:
                way.size = 0
    if not way.size:
        return None
    result = np.empty((way.size, joints))
    cdef double[:, ::1] waypoints = result
    for j in range(joints):
        waypoints[0, j], waypoints[way.size - 1, j] = ends[0, j], ends[1, j]
        for i in range(1, way.size - 1):
            waypoints[i, j] = clamp(way.points[i].at[j], limits[0, j], limits[1, j])
    return result


cdef inline bint touches(const Problem* problem, const Position* position) noexcept nogil:
    return contact_at(problem.model, position.at).part >= 0


cdef inline bint is_free(
    const Problem* problem, const Position* a, const Position* b
) noexcept nogil:
    return contact_between(problem.model, a.at, b.at).part < 0


cdef inline float distance(
    const Problem* problem, const Position* a, const Position* b
) noexcept nogil:
    cdef int j
    cdef float total = 0
    for j in range(problem.joints):
        total += (a.at[j] - b.at[j]) * (a.at[j] - b.at[j])
    return sqrtf(total)


cdef inline Position between(
    const Problem* problem, const Position* a, const Position* b, float share
) noexcept nogil:
    cdef int j
    cdef Position point = a[0]
    for j in range(problem.joints):
        point.at[j] += share * (b.at[j] - a.at[j])
    return point


cdef bint search(Problem* problem, Way* way, double seconds) noexcept nogil:
    """`way` holds the start and the goal, and on success what lies between them too."""
    cdef int side, added, met, rounds = 0
    cdef double deadline = thread_seconds() + seconds
    cdef Position newest
    cdef size_t floats = MAX_NODES * problem.joints
    cdef bint is_found = False
    cdef Tree* trees = <Tree*>malloc(2 * (sizeof(Tree) + floats * sizeof(float)))
    if not trees:
        return False
    for side in range(2):
        trees[side].size, trees[side].blocks = 0, <float*>&trees[2] + side * floats
        add_node(problem, &trees[side], &way.points[side], -1)
    while max(trees[0].size, trees[1].size) < MAX_NODES:
        rounds += 1
        if rounds % 64 == 0 and thread_seconds() > deadline:
            break
        side = trees[1].size <= trees[0].size
        added = extend(problem, &trees[side])
        if added < 0:
            continue
        newest = node(problem, &trees[side], added)
        nearest(&trees[1 - side], problem.joints, &newest, &met)
        way.points[0] = node(problem, &trees[1 - side], met)
        if is_free(problem, &way.points[0], &newest):
            is_found = trace(problem, trees, met if side else added, added if side else met, way)
            break
    free(trees)
    return is_found


cdef double thread_seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef int extend(Problem* problem, Tree* tree) noexcept nogil:
    """Grows the tree towards a random position. Returns the new node, or -1."""
    cdef int near
    cdef Position target = sample(problem, tree), origin
    nearest(tree, problem.joints, &target, &near)
    origin = node(problem, tree, near)
    cdef float share = min(TUNING.step / distance(problem, &origin, &target), <float>1)
    target = between(problem, &origin, &target, share)
    if touches(problem, &target) or not is_free(problem, &origin, &target):
        return -1
    return add_node(problem, tree, &target, near)


cdef Position sample(Problem* problem, const Tree* tree) noexcept nogil:
    cdef int j
    cdef float low, high
    cdef bint is_local = uniform(&problem.seed) < TUNING.local_share
    cdef float reach = TUNING.local_range if is_local else INFINITY
    cdef Position point = node(problem, tree, random_below(&problem.seed, tree.size))
    for j in range(problem.joints):
        low = max(problem.lower.at[j], point.at[j] - reach)
        high = min(problem.upper.at[j], point.at[j] + reach)
        point.at[j] = low + uniform(&problem.seed) * (high - low)
    return point


cdef vectorised nearest(
    const Tree* tree, int joints, const Position* target, int* found
) noexcept nogil:
    cdef int j, lane, first = 0
    cdef unsigned nearer
    cdef float least = INFINITY
    cdef const float* block = tree.blocks
    cdef lanes squares, gap
    while first < tree.size:
        squares = ZERO
        for j in range(joints):
            gap = load(block) - target.at[j]
            squares += gap * gap
            block += LANES
        nearer = negative_bits(squares - least)
        while nearer:
            lane = lowest_bit(nearer)
            nearer &= nearer - 1
            if (<float*>&squares)[lane] < least:
                least, found[0] = (<float*>&squares)[lane], first + lane
        first += LANES


cdef int add_node(
    const Problem* problem, Tree* tree, const Position* position, int parent
) noexcept nogil:
    cdef int j, index = tree.size
    cdef float* block = tree.blocks + index // LANES * LANES * problem.joints
    for j in range(problem.joints):
        if index % LANES == 0:
            store(&block[j * LANES], broadcast(1e9))  # no node is there yet
        block[j * LANES + index % LANES] = position.at[j]
    tree.parent[index], tree.size = parent, index + 1
    return index


cdef Position node(const Problem* problem, const Tree* tree, int index) noexcept nogil:
    cdef int j
    cdef Position position = problem.start
    cdef const float* block = tree.blocks + index // LANES * LANES * problem.joints
    for j in range(problem.joints):
        position.at[j] = block[j * LANES + index % LANES]
    return position


cdef bint trace(
    const Problem* problem, const Tree* trees, int from_start, int to_goal, Way* way
) noexcept nogil:
    """Writes the way through two nodes that see each other. False if it is too long."""
    cdef int i
    way.size = 0
    while from_start >= 0 and way.size < MAX_WAYPOINTS // 2:
        way.points[way.size] = node(problem, &trees[0], from_start)
        from_start, way.size = trees[0].parent[from_start], way.size + 1
    for i in range(way.size // 2):
        way.points[i], way.points[way.size - 1 - i] = way.points[way.size - 1 - i], way.points[i]
    while to_goal >= 0 and way.size < MAX_WAYPOINTS // 2:
        way.points[way.size] = node(problem, &trees[1], to_goal)
        to_goal, way.size = trees[1].parent[to_goal], way.size + 1
    return from_start < 0 and to_goal < 0


include "route_shortening.pxi"
