"""Chooses spheres that each hold whole pieces of a solid, and none of the points of a boundary."""

import numpy as np

from libc.math cimport INFINITY, sqrt

cdef enum:
    LEAF = 12  # points
    DEPTH = 128  # of a search's stack
    TRIES = 20  # directions in which to grow each sphere


cdef struct Node:
    float low[3]
    float high[3]
    int begin, end  # its points
    int parent
    int child  # the first of two, or 0 in a leaf
    int uncovered  # how many of its points are


cdef struct Sphere:
    float centre[3]
    float square  # of the radius


cdef class Tree:
    """A tree of boxes over points. It owns a copy of them, in the order of its leaves."""

    cdef float[:, ::1] points
    cdef int[::1] original  # each point's index in what was given
    cdef int[::1] leaf  # the node that holds each point
    cdef unsigned char[::1] storage
    cdef Node* nodes
    cdef int count

    def __init__(self, points):
        self.points = np.array(points, np.float32, order="C")
        self.original = np.arange(len(points), dtype=np.intc)
        self.leaf = np.zeros(len(points), np.intc)
        self.storage = np.zeros((2 * len(points) + 1) * sizeof(Node), np.uint8)
        self.nodes, self.count = <Node*>&self.storage[0], 1
        self._build(0, -1, 0, len(points), 0)

    cdef void _build(self, int index, int parent, int begin, int end, int depth) noexcept nogil:
        cdef Node* node = &self.nodes[index]
        cdef int i, d, axis = 0, middle = begin
        node.begin, node.end, node.parent, node.uncovered = begin, end, parent, end - begin
        for d in range(3):
            node.low[d], node.high[d] = INFINITY, -INFINITY
            for i in range(begin, end):
                node.low[d] = min(node.low[d], self.points[i, d])
                node.high[d] = max(node.high[d], self.points[i, d])
            if node.high[d] - node.low[d] > node.high[axis] - node.low[axis]:
                axis = d
        if end - begin <= LEAF or depth == DEPTH - 2:
            for i in range(begin, end):
                self.leaf[i] = index
            return
        for i in range(begin, end):
            if 2 * self.points[i, axis] < node.low[axis] + node.high[axis]:
                for d in range(3):
                    self.points[i, d], self.points[middle, d] = (
                        self.points[middle, d], self.points[i, d]
                    )
                self.original[i], self.original[middle] = self.original[middle], self.original[i]
                middle += 1
        if middle == begin:  # they all coincide
            middle = (begin + end) // 2
        node.child = self.count
        self.count += 2
        self._build(node.child, index, begin, middle, depth + 1)
        self._build(node.child + 1, index, middle, end, depth + 1)


cdef inline float _square_between(const float* a, const float* b) noexcept nogil:
    cdef float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2]
    return x * x + y * y + z * z


cdef inline float _square_to_box(const float* point, const Node* node) noexcept nogil:
    cdef float total = 0, gap
    cdef int d
    for d in range(3):
        gap = point[d] - min(max(point[d], node.low[d]), node.high[d])
        total += gap * gap
    return total


def cover(points, starts, Tree boundary, float largest):
    """Spheres (spheres, 4) such that each piece lies whole in one of them.

    Piece i is `points[starts[i]:starts[i + 1]]`. No radius is much over `largest`.
    """
    if len(starts) < 2:
        return np.empty((0, 4))
    return _Cover(points, starts, boundary, largest).choose()


cdef class _Cover:
    """A greedy set cover. It owns the count of the spheres that hold each piece."""

    cdef const float[:, ::1] points
    cdef const int[::1] starts
    cdef Tree pieces  # over their centres; a piece's number is its place in this tree
    cdef Tree boundary
    cdef float largest
    cdef int[::1] holders
    cdef int[::1] found  # what `_find_held` found
    cdef const double[:, ::1] noise
    cdef int draws

    def __init__(self, points, starts, Tree boundary, float largest):
        firsts = starts[:len(starts) - 1]
        centres = (np.minimum.reduceat(points, firsts) + np.maximum.reduceat(points, firsts)) / 2
        self.points, self.starts, self.pieces = points, starts, Tree(centres)
        self.boundary, self.largest = boundary, largest
        self.holders, self.found = np.zeros((2, len(centres)), np.intc)
        self.noise = np.random.default_rng(0).normal(size=(1009, 3))

    cdef choose(self):
        """Takes a sphere for each piece that has none, then drops those that others made idle."""
        chosen = np.empty((self.holders.shape[0], 4), np.float32)
        cdef float[:, ::1] rows = chosen
        cdef Sphere* spheres = <Sphere*>&rows[0, 0]
        cdef int piece, index, count = 0
        for piece in range(self.holders.shape[0]):
            if not self.holders[piece]:
                spheres[count] = self._best_sphere(piece)
                self._take(&spheres[count])
                count += 1
        kept = []
        for index in np.argsort(chosen[:count, 3], kind="stable"):
            if not self._drop(&spheres[index]):
                kept.append(index)
        result = chosen[kept].astype(float)
        result[:, 3] **= 0.5
        return result

    cdef void _take(self, const Sphere* sphere) noexcept nogil:
        cdef Node* nodes = self.pieces.nodes
        cdef int i, piece, node
        for i in range(self._find_held(sphere, False)):
            piece = self.found[i]
            self.holders[piece] += 1
            node = self.pieces.leaf[piece] if self.holders[piece] == 1 else -1
            while node >= 0:
                nodes[node].uncovered -= 1
                node = nodes[node].parent

    cdef bint _drop(self, const Sphere* sphere) noexcept nogil:
        """Gives the sphere up if each of its pieces has another."""
        cdef int i, count = self._find_held(sphere, False)
        for i in range(count):
            if self.holders[self.found[i]] == 1:
                return False
        for i in range(count):
            self.holders[self.found[i]] -= 1
        return True

    cdef Sphere _best_sphere(self, int piece) noexcept nogil:
        """Of spheres that hold the piece, the one that holds most of what is still uncovered."""
        cdef Sphere best, sphere
        cdef float way[3]
        cdef float best_way[3]
        cdef float spread = 1, length
        cdef double score, best_score = 0
        cdef int attempt, d
        self._away_from_boundary(&self.pieces.points[piece, 0], best_way)
        self._place(piece, best_way, 0, &best)
        for attempt in range(TRIES):
            self.draws = (self.draws + 1) % self.noise.shape[0]
            for d in range(3):
                way[d] = best_way[d] + (spread * self.noise[self.draws, d] if attempt else 0)
            length = sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2])
            for d in range(3):
                way[d] /= length
            if not self._grow(piece, way, &sphere):
                spread *= 0.9
                continue
            score = self._find_held(&sphere, True) + sqrt(sphere.square) / (2 * self.largest)
            if score > best_score:
                best, best_score, best_way = sphere, score, way
                # A sphere of radius r shows through a face over an angle of about 1 / √r.
                spread = 0.7 / sqrt(1 + sqrt(sphere.square))
            else:
                spread *= 0.9
        return best

    cdef void _away_from_boundary(self, const float* point, float* way) noexcept nogil:
        """The unit vector to the point from the nearest of the boundary's."""
        cdef int stack[DEPTH]
        cdef int size = 1, i, d, nearest = 0
        cdef float least = INFINITY
        cdef const Node* node
        stack[0] = 0
        while size:
            size -= 1
            node = &self.boundary.nodes[stack[size]]
            if _square_to_box(point, node) >= least:
                continue
            if node.child:
                size = self._push_nearer_last(node, point, stack, size)
                continue
            for i in range(node.begin, node.end):
                if _square_between(point, &self.boundary.points[i, 0]) < least:
                    least, nearest = _square_between(point, &self.boundary.points[i, 0]), i
        for d in range(3):
            way[d] = (point[d] - self.boundary.points[nearest, d] + 1e-6) / sqrt(least + 3e-12)

    cdef inline int _push_nearer_last(
        self, const Node* node, const float* point, int* stack, int size
    ) noexcept nogil:
        cdef const Node* first = &self.boundary.nodes[node.child]
        cdef bint first_is_nearer = _square_to_box(point, first) < _square_to_box(point, first + 1)
        stack[size] = node.child + first_is_nearer
        stack[size + 1] = node.child + 1 - first_is_nearer
        return size + 2

    cdef bint _grow(self, int piece, const float* way, Sphere* sphere) noexcept nogil:
        """Moves a sphere's centre from the piece along `way`, as far as the boundary lets it.

        The sphere always just holds the piece. False if no such sphere keeps inside the boundary.
        """
        cdef const float* start = &self.pieces.points[piece, 0]
        cdef int stack[DEPTH]
        cdef int size = 1, i
        cdef float travel = self.largest, near = 0
        cdef const Node* node
        cdef const float* point
        self._place(piece, way, travel, sphere)
        stack[0] = 0
        while size:
            size -= 1
            node = &self.boundary.nodes[stack[size]]
            # A larger sphere does not quite contain a smaller, so look beside the piece as well.
            if _square_to_box(sphere.centre, node) >= sphere.square:
                if _square_to_box(start, node) > 3:
                    continue
            if node.child:
                size = self._push_nearer_last(node, start, stack, size)
                continue
            for i in range(node.begin, node.end):
                point = &self.boundary.points[i, 0]
                if _square_between(sphere.centre, point) < sphere.square or (
                    _square_between(start, point) <= 3
                ):
                    self._avoid(piece, way, point, &near, &travel)
                    if travel < near:
                        return False
                    self._place(piece, way, travel, sphere)
        return True

    cdef inline void _avoid(
        self, int piece, const float* way, const float* point, float* near, float* far
    ) noexcept nogil:
        """Narrows the centre's travel to where all of the piece is nearer to it than `point`."""
        cdef const float* start = &self.pieces.points[piece, 0]
        cdef const float* corner
        cdef float room, rate, square = _square_between(start, point)
        cdef int i, d, original = self.pieces.original[piece]
        for i in range(self.starts[original], self.starts[original + 1]):
            corner = &self.points[i, 0]
            room, rate = square - _square_between(start, corner), 0
            for d in range(3):
                rate += 2 * way[d] * (point[d] - corner[d])
            if rate > 0:
                far[0] = min(far[0], room / rate)
            elif rate < 0:
                near[0] = max(near[0], room / rate)

    cdef inline void _place(
        self, int piece, const float* way, float travel, Sphere* sphere
    ) noexcept nogil:
        cdef int i, d, original = self.pieces.original[piece]
        for d in range(3):
            sphere.centre[d] = self.pieces.points[piece, d] + travel * way[d]
        sphere.square = 0
        for i in range(self.starts[original], self.starts[original + 1]):
            sphere.square = max(sphere.square, _square_between(sphere.centre, &self.points[i, 0]))
        sphere.square = sphere.square * 1.00001 + 1e-6  # so that rounding cannot leave it out

    cdef int _find_held(self, const Sphere* sphere, bint only_uncovered) noexcept nogil:
        """Lists in `found` the pieces that the sphere holds whole, and returns their number."""
        cdef int stack[DEPTH]
        cdef int size = 1, count = 0, piece
        cdef const Node* node
        stack[0] = 0
        while size:
            size -= 1
            node = &self.pieces.nodes[stack[size]]
            if only_uncovered and not node.uncovered:
                continue
            if _square_to_box(sphere.centre, node) > sphere.square + 1:
                continue
            if node.child:
                stack[size], stack[size + 1] = node.child, node.child + 1
                size += 2
                continue
            for piece in range(node.begin, node.end):
                if not (only_uncovered and self.holders[piece]) and self._holds(sphere, piece):
                    self.found[count] = piece
                    count += 1
        return count

    cdef inline bint _holds(self, const Sphere* sphere, int piece) noexcept nogil:
        cdef int i, original = self.pieces.original[piece]
        # The middle of a piece's bounds may lie a little outside a sphere that holds the piece.
        if _square_between(sphere.centre, &self.pieces.points[piece, 0]) > sphere.square + 1:
            return False
        for i in range(self.starts[original], self.starts[original + 1]):
            if _square_between(sphere.centre, &self.points[i, 0]) > sphere.square:
                return False
        return True


def clear_cells(const double[:, ::1] spheres, unsigned char[:, :, ::1] cells):
    """Sets to 0 the cells of a unit grid that lie whole in one of the spheres."""
    cdef Py_ssize_t s, i, j, k, first, end
    cdef double x, y, z, radius, room
    for s in range(spheres.shape[0]):
        x, y, z, radius = spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3]
        for i in range(max(<int>(x - radius), 0), min(<int>(x + radius), cells.shape[0])):
            for j in range(max(<int>(y - radius), 0), min(<int>(y + radius), cells.shape[1])):
                room = radius**2 - max(x - i, i + 1 - x)**2 - max(y - j, j + 1 - y)**2
                if room > 0:
                    first, end = <int>(z - sqrt(room)) + 1, <int>(z + sqrt(room))
                    for k in range(max(first, 0), min(end, cells.shape[2])):
                        cells[i, j, k] = 0
