"""Checks an arm's sphere trees against obstacles and each other, at a position or along a line.

A line is not sampled, but proved free, one interval at a time. The distance from a point to a
convex obstacle is convex, so throughout an interval it is at least

    its value in the middle − |the point's step along the gradient| − the bend of the point's path.

The step is to either end, at the middle's velocity, and the bend has a bound that falls with the
square of the interval. Pairs that an interval leaves in doubt go on to its two halves.

Nothing here allocates or changes the model, so the tick can call it and threads can share it.
"""

import numpy as np

from libc.math cimport ceilf, fabsf, sqrtf
from libc.string cimport memset

from tutee._native.lanes cimport (
    LANES, ZERO, absolute, clamp, lanes, load, lowest_bit, maximum, minimum, negative_bits,
    positive, square_root, store
)
from tutee._native.rigid_motion cimport (
    Motion, change_frame, compose, cross, element, invert, make_vector, relative_motion,
    squared_length, transform, velocity_at
)
from tutee._native.rotation cimport quaternion_rotate
from tutee._native.simd_dispatch cimport vectorised
from tutee._native.sphere_tree cimport MAX_DEPTH, Node

include "collision_pairs.pxi"
include "collision_packing.pxi"

cdef enum:
    QUEUE = 4096  # pairs in doubt at once; more count as a contact

cdef float FIRST_BEND = 0.06  # metres, in the first intervals. Tuned for speed on the Panda.
cdef float FINEST = 2e-5  # metres of step, at which what is still in doubt counts as a contact
cdef float DEEPEST = 4  # metres of overlap that `depths` can measure
cdef float DEPTH_ERROR = 1e-5  # metres


cdef struct Doubt:  # a pair that is yet to be proved apart, in one interval of the line
    float middle, half_width  # as shares of the line
    short part, other


cdef struct Search:
    Contact contact
    Doubt queue[QUEUE]  # a ring
    unsigned head, tail


cdef Contact contact_at(const Model* model, const float* position) noexcept nogil:
    cdef Search search
    check_position(model, position, &search)
    return search.contact


cdef Contact contact_between(
    const Model* model, const float* start, const float* end
) noexcept nogil:
    """Some contact on the straight line, which need not be the first."""
    cdef Search search
    check_line(model, start, end, &search)
    return search.contact


cdef vectorised check_position(
    const Model* model, const float* position, Search* search
) noexcept nogil:
    cdef Interval interval
    search.contact = Contact(-1, -1, 0)
    set_joints(model.body, position, position, &interval)
    place(model.body, &interval, 0, 0, False)
    check_all_pairs(model, &interval, search, False)


cdef vectorised check_line(
    const Model* model, const float* start, const float* end, Search* search
) noexcept nogil:
    cdef Interval interval
    cdef Doubt doubt
    cdef unsigned first, last, i
    cdef int count, stride = 1, index
    cdef float middle
    search.contact, search.head, search.tail = Contact(-1, -1, 0), 0, 0
    set_joints(model.body, start, end, &interval)
    bound_bends(model.body, &interval)

    count = max(1, <int>ceilf(sqrtf(interval.greatest_bend / FIRST_BEND) / 2))
    while 2 * stride <= count:
        stride *= 2
    while stride:  # from coarse to fine, which meets a contact soonest
        index = stride
        while index <= count:
            place(model.body, &interval, (index - <float>0.5) / count, <float>0.5 / count, True)
            if check_all_pairs(model, &interval, search, True):
                return
            index += 2 * stride
        stride //= 2

    while search.head != search.tail:
        first = last = search.head
        doubt = search.queue[first % QUEUE]
        while last != search.tail and search.queue[last % QUEUE].middle == doubt.middle:
            last += 1
        doubt.half_width /= 2
        for index in range(-1, 2, 2):
            middle = doubt.middle + index * doubt.half_width
            place(model.body, &interval, middle, doubt.half_width, True)
            i = first
            while i != last:
                if check_pair(
                    model, &interval, search.queue[i % QUEUE].part, search.queue[i % QUEUE].other,
                    search, True
                ):
                    return
                i += 1
        search.head = last


cdef inline bint check_all_pairs(
    const Model* model, const Interval* interval, Search* search, bint moves
) noexcept nogil:
    """Looks closely at each pair whose outermost spheres meet. Returns whether any touch."""
    cdef const BodyModel* body = model.body
    cdef int other, first, width = whole_lanes(body.part_count)
    cdef unsigned near
    cdef const Obstacle* obstacle
    cdef const float* allowed
    cdef Outermost outer
    place_outermost(body, interval, &outer, moves)
    for other in range(body.part_count, body.part_count + model.obstacle_count):
        obstacle = &model.obstacles[other - body.part_count]
        allowed, first = &model.allowed[other * width], 0
        while first < width:
            near = outermost_near_obstacle(&outer, first, obstacle, load(&allowed[first]))
            while near:
                if check_pair(model, interval, first + lowest_bit(near), other, search, moves):
                    return True
                near &= near - 1
            first += LANES
    for other in range(body.part_count - 1):
        allowed, first = &model.allowed[other * width], (other + 1) // LANES * LANES
        while first < width:
            near = outermost_near_part(&outer, first, other, load(&allowed[first]))
            while near:
                if check_pair(model, interval, first + lowest_bit(near), other, search, moves):
                    return True
                near &= near - 1
            first += LANES
    return False


cdef inline bint check_pair(
    const Model* model, const Interval* interval, int part, int other, Search* search, bint moves
) noexcept nogil:
    """Returns whether they touch. If they are in doubt, they join the queue."""
    cdef float allowed = model.allowed[other * whole_lanes(model.body.part_count) + part]
    cdef Verdict verdict = judge(model, interval, part, other, allowed, moves)
    if verdict == APART:
        return False
    if (
        moves
        and verdict == IN_DOUBT
        and search.tail - search.head < QUEUE
        and interval.half_width * interval.greatest_speed > FINEST
    ):
        search.queue[search.tail % QUEUE] = Doubt(interval.middle, interval.half_width, part, other)
        search.tail += 1
        return False
    search.contact = Contact(part, other, interval.middle)
    return True


cdef vectorised deepen(const Model* model, const float* position, float* depths) noexcept nogil:
    """Raises `depths`, which the model has as its allowed overlaps, to those at the position."""
    cdef Interval interval
    cdef Search search
    cdef int part, other
    cdef float low, high, middle
    set_joints(model.body, position, position, &interval)
    place(model.body, &interval, 0, 0, False)
    while check_all_pairs(model, &interval, &search, False):
        part, other = search.contact.part, search.contact.other
        low = depths[other * whole_lanes(model.body.part_count) + part]
        high = low + DEPTH_ERROR
        while high < DEEPEST and judge(model, &interval, part, other, high, False) != APART:
            low, high = high, high + 4 * (high - low)
        while high < DEEPEST and high - low > DEPTH_ERROR:
            middle = (low + high) / 2
            if judge(model, &interval, part, other, middle, False) == APART:
                high = middle
            else:
                low = middle
        depths[other * whole_lanes(model.body.part_count) + part] = (
            high if high < DEEPEST else IGNORED
        )


cdef class Checker:
    """Owns one model. Positions are float32 rows of the joints and the gripper's opening."""

    def __init__(self, bytes body, bytes obstacles, const float[:, ::1] allowed):
        self.arrays = body, obstacles, allowed
        self.model.body = <const BodyModel*><const char*>body
        self.model.obstacles = <const Obstacle*><const char*>obstacles
        self.model.obstacle_count = len(obstacles) // sizeof(Obstacle)
        self.model.allowed = &allowed[0, 0]

    def collides(self, const float[:, ::1] positions):
        cdef Py_ssize_t row
        result = np.empty(positions.shape[0], np.bool_)
        cdef unsigned char[::1] touches = result.view(np.uint8)
        with nogil:
            for row in range(positions.shape[0]):
                touches[row] = contact_at(&self.model, &positions[row, 0]).part >= 0
        return result

    def first_contact(self, const float[:, ::1] path):
        """The first line between two rows that is not free, as the row at which it touches (with
        a fraction), the part and the other. None if there is none."""
        cdef Py_ssize_t row = 0
        cdef Contact contact = Contact(-1, -1, 0)
        with nogil:
            while contact.part < 0 and row < path.shape[0] - 1:
                contact = contact_between(&self.model, &path[row, 0], &path[row + 1, 0])
                row += 1
        return None if contact.part < 0 else (row - 1 + contact.share, contact.part, contact.other)

    def depths(self, const float[:, ::1] positions):
        """The allowed overlaps, each raised to the deepest that any of the positions has."""
        cdef Py_ssize_t row
        cdef Model model = self.model
        result = np.array(self.arrays[2])
        cdef float[:, ::1] depths = result
        model.allowed = &depths[0, 0]
        with nogil:
            for row in range(positions.shape[0]):
                deepen(&model, &positions[row, 0], &depths[0, 0])
        return result
