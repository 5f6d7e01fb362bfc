"""Gathers a part's spheres into a tree, in which each sphere contains up to eight smaller ones."""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libc.stdlib cimport qsort

cdef enum:
    CLUSTER_ROUNDS = 6
    ENCLOSING_ROUNDS = 40

cdef float UNUSED = -1e6


cdef struct Sphere:
    float at[4]  # x y z and radius
    int cluster


def build_tree(spheres):
    """The tree's nodes, as bytes. The first holds one sphere, which contains all the others."""
    rows = np.zeros((len(spheres), 5), np.float32)
    rows[:, :4] = spheres
    nodes = np.zeros((len(spheres) + 1, sizeof(Node)), np.uint8)
    cdef float[:, ::1] leaves = rows
    cdef unsigned char[:, ::1] memory = nodes
    cdef Node* tree = <Node*>&memory[0, 0]
    cdef int count = 1
    with nogil:
        clear(tree)
        fill_lane(tree, &count, tree, 0, <Sphere*>&leaves[0, 0], leaves.shape[0], 1)
    return nodes[:count].tobytes()


cdef void clear(Node* node) noexcept nogil:
    cdef int lane
    for lane in range(LANES):
        node.radius[lane] = UNUSED


cdef void fill_lane(
    Node* tree, int* used, Node* node, int lane, Sphere* spheres, int count, int depth
) noexcept nogil:
    """Makes the lane contain the spheres, and adds the nodes that it needs below it."""
    cdef int i, first = 0, filled = 0
    cdef Sphere outer = enclose(spheres, count)
    node.x[lane], node.y[lane], node.z[lane] = outer.at[0], outer.at[1], outer.at[2]
    node.radius[lane] = outer.at[3]
    if count == 1 or depth == MAX_DEPTH:
        return
    node.child[lane] = used[0]
    node = &tree[used[0]]
    used[0] += 1
    clear(node)
    cluster(spheres, count)
    for i in range(1, count + 1):
        if i == count or spheres[i].cluster != spheres[first].cluster:
            fill_lane(tree, used, node, filled, &spheres[first], i - first, depth + 1)
            first, filled = i, filled + 1


cdef Sphere enclose(const Sphere* spheres, int count) noexcept nogil:
    """Nearly the smallest sphere round them (Badoiu and Clarkson, 2003)."""
    cdef int round_, i, k, farthest
    cdef float reach, away, share
    cdef Sphere trial = spheres[0], best = spheres[0]
    if count == 1:
        return best
    best.at[3] = INFINITY
    for round_ in range(ENCLOSING_ROUNDS):
        trial.at[3] = farthest = 0
        for i in range(count):
            reach = sqrtf(squared_distance(&trial, &spheres[i], 3)) + spheres[i].at[3]
            if reach > trial.at[3]:
                trial.at[3], farthest = reach, i
        if trial.at[3] < best.at[3]:
            best = trial
        away = max(trial.at[3] - spheres[farthest].at[3], <float>1e-9)
        share = min(trial.at[3] / (round_ + 2) / away, <float>1)
        for k in range(3):
            trial.at[k] += share * (spheres[farthest].at[k] - trial.at[k])
    return best


cdef void cluster(Sphere* spheres, int count) noexcept nogil:
    """Sorts them into up to eight clusters of like place and size, by k-means."""
    cdef int i, k, axis
    cdef Sphere centres[LANES]
    cdef Sphere sums[LANES]  # whose `cluster` counts the members
    if count <= LANES:
        for i in range(count):
            spheres[i].cluster = i
        return
    centres[0] = spheres[0]
    for k in range(1, LANES):
        centres[k] = spheres[assign(spheres, count, centres, k)]
    for _ in range(CLUSTER_ROUNDS):
        assign(spheres, count, centres, LANES)
        for k in range(LANES):
            sums[k] = Sphere([0, 0, 0, 0], 0)
        for i in range(count):
            k = spheres[i].cluster
            sums[k].cluster += 1
            for axis in range(4):
                sums[k].at[axis] += spheres[i].at[axis]
        for k in range(LANES):
            for axis in range(4 if sums[k].cluster else 0):
                centres[k].at[axis] = sums[k].at[axis] / sums[k].cluster
    qsort(spheres, count, sizeof(Sphere), by_cluster)
    if spheres[0].cluster == spheres[count - 1].cluster:  # they are all the same
        for i in range(count):
            spheres[i].cluster = i * LANES // count


cdef int assign(Sphere* spheres, int count, const Sphere* centres, int clusters) noexcept nogil:
    """Gives each sphere its nearest centre. Returns the one that is then farthest from its own."""
    cdef int i, k, farthest = 0
    cdef float distance, least, most = 0
    for i in range(count):
        least = INFINITY
        for k in range(clusters):
            distance = squared_distance(&spheres[i], &centres[k], 4)
            if distance < least:
                least, spheres[i].cluster = distance, k
        if least > most:
            most, farthest = least, i
    return farthest


cdef inline float squared_distance(const Sphere* a, const Sphere* b, int axes) noexcept nogil:
    cdef int k
    cdef float total = 0
    for k in range(axes):
        total += (a.at[k] - b.at[k]) * (a.at[k] - b.at[k])
    return total


cdef int by_cluster(const void* a, const void* b) noexcept nogil:
    return (<const Sphere*>a).cluster - (<const Sphere*>b).cluster
