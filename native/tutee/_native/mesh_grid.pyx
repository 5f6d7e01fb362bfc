"""Lays a triangle mesh on a grid: which nodes are inside it, and what each cell holds of it.

Lengths are in cells, so nodes lie at whole numbers. Triangles are (triangles, 3, 3), and keep at
least three cells from the grid's border.
"""

import numpy as np

from libc.math cimport ceil, floor, sqrt

cdef enum:
    MAX_CORNERS = 16  # six planes cut a triangle to 9 at most, and rounding may add a few
    OUTSIDE = 8  # a node's flag. Bits 0 to 2 say that the mesh cuts its edge along x, y or z
    MAJORITY = 4  # of the six rays along the axes


cdef struct Polygon:
    int count
    double corners[MAX_CORNERS][3]


def inside_nodes(const double[:, :, ::1] triangles, shape):
    """Booleans: the nodes that the mesh seals off, or that it surrounds although it has holes."""
    flags, votes = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for axis in range(3):
        order = axis, (axis + 1) % 3, (axis + 2) % 3
        crossings = np.zeros(shape, np.int8)
        _cross(triangles, axis, crossings.transpose(order), flags.transpose(order))
        # A ray from a surrounded node leaves by more faces than it enters by.
        before = np.cumsum(crossings, axis, np.int8)
        votes += before != 0
        votes += before != before.take([-1], axis)
    _flood(flags.reshape(-1), shape[1] * shape[2], shape[2])
    return (flags < OUTSIDE) | (votes >= MAJORITY)


cdef void _cross(
    const double[:, :, ::1] triangles, int x, signed char[:, :, :] crossings,
    unsigned char[:, :, :] flags,
) noexcept nogil:
    """Finds where the grid's lines along axis `x` pass through triangles, and in which sense."""
    cdef int y = (x + 1) % 3, z = (x + 2) % 3, edge, i, j, k, rises
    cdef double ends[2][2]  # x and z, where the plane y = j cuts the falling and the rising edge
    cdef double share
    cdef const double* low
    cdef const double* high
    cdef Py_ssize_t t
    for t in range(triangles.shape[0]):
        for j in range(_first_node(&triangles[t, 0, y]), _last_node(&triangles[t, 0, y]) + 1):
            ends[0][1] = ends[1][1] = 0
            for edge in range(3):
                low, high = &triangles[t, edge, 0], &triangles[t, (edge + 1) % 3, 0]
                rises = low[y] < high[y]
                if not rises:  # so that two triangles round their shared edge alike
                    low, high = high, low
                if low[y] <= j < high[y]:
                    share = (j - low[y]) / (high[y] - low[y])
                    ends[rises][0] = low[x] + share * (high[x] - low[x])
                    ends[rises][1] = low[z] + share * (high[z] - low[z])
            rises = ends[0][1] < ends[1][1]
            low, high = ends[1 - rises], ends[rises]
            for k in range(<int>ceil(low[1]), <int>ceil(high[1])):
                i = <int>(low[0] + (k - low[1]) / (high[1] - low[1]) * (high[0] - low[0]))
                crossings[i + 1, j, k] += 2 * rises - 1
                flags[i, j, k] |= 1 << x


cdef inline int _first_node(const double* coordinate) noexcept nogil:
    return <int>ceil(min(coordinate[0], coordinate[3], coordinate[6]))


cdef inline int _last_node(const double* coordinate) noexcept nogil:
    return <int>floor(max(coordinate[0], coordinate[3], coordinate[6]))


cdef _flood(unsigned char[::1] flags, int x_stride, int y_stride):
    """Flags every node that the border reaches by edges that are not cut."""
    cdef int[::1] queue = np.zeros(flags.shape[0], np.intc)
    cdef int[3] strides = [x_stride, y_stride, 1]
    cdef int taken = 0, added = 1, node, other, axis, way
    flags[0] |= OUTSIDE
    while taken < added:
        node = queue[taken]
        taken += 1
        for axis in range(3):
            for way in range(-1, 2, 2):
                other = node + way * strides[axis]  # one border may wrap to another
                if not 0 <= other < flags.shape[0] or flags[other] & OUTSIDE:
                    continue
                if not flags[min(node, other)] & (1 << axis):
                    flags[other] |= OUTSIDE
                    queue[added] = other
                    added += 1


cdef class Pieces:
    """What each cell holds of the solid, as points whose convex hull contains it.

    The points are the corners of the triangles, clipped to the cell, and those of the cell's own
    corners that are inside. Only the cells that are `wanted` get a piece.
    """

    cdef readonly object points  # (points, 3), one piece after another
    cdef readonly object starts  # (pieces + 1,) where each piece's points begin
    cdef const unsigned char[:, :, ::1] wanted
    cdef int[:, :, ::1] cursor  # for each cell, the number of points; later, where its next goes
    cdef float[:, ::1] written
    cdef bint counting

    def __init__(self, const double[:, :, ::1] triangles, inside, wanted):
        self.wanted = wanted.view(np.uint8)
        counts = np.zeros(inside.shape, np.intc)
        self.cursor, self.counting = counts, True
        self._add_all(triangles, inside.view(np.uint8))
        cells = np.flatnonzero(counts)
        self.starts = np.append(0, np.cumsum(counts.flat[cells])).astype(np.intc)
        counts.flat[cells] = self.starts[:len(cells)]
        self.points = np.empty((self.starts[len(cells)], 3), np.float32)
        self.written, self.counting = self.points, False
        self._add_all(triangles, inside.view(np.uint8))

    cdef void _add_all(
        self, const double[:, :, ::1] triangles, const unsigned char[:, :, ::1] inside
    ) noexcept nogil:
        cdef Polygon polygon
        cdef int cell[3]
        cdef double node[3]
        cdef int i, j, k, corner
        cdef Py_ssize_t t
        for t in range(triangles.shape[0]):
            polygon.count = 0
            for corner in range(3):
                _append(&polygon, &triangles[t, corner, 0])
            self._slice(&polygon, 0, cell)
        for i in range(inside.shape[0]):
            for j in range(inside.shape[1]):
                for k in range(inside.shape[2]):
                    if inside[i, j, k]:
                        node[0], node[1], node[2] = i, j, k
                        for corner in range(8):
                            self._add(i - corner // 4, j - corner // 2 % 2, k - corner % 2, node)

    cdef void _slice(self, Polygon* polygon, int axis, int* cell) noexcept nogil:
        """Cuts the polygon into layers along this axis, and those along the next."""
        cdef Polygon layer, rest
        cdef double low = polygon.corners[0][axis], high = low
        cdef int corner, index
        for corner in range(1, polygon.count):
            low = min(low, polygon.corners[corner][axis])
            high = max(high, polygon.corners[corner][axis])
        for index in range(<int>low, <int>high + 1):
            cell[axis] = index
            _split(polygon, axis, index + 1, &layer, &rest)
            if axis == 2:
                for corner in range(layer.count):
                    self._add(cell[0], cell[1], cell[2], layer.corners[corner])
            elif layer.count:
                self._slice(&layer, axis + 1, cell)
            polygon.count = 0
            for corner in range(rest.count):
                _append(polygon, rest.corners[corner])

    cdef inline void _add(self, int i, int j, int k, const double* point) noexcept nogil:
        cdef int axis
        if self.wanted[i, j, k]:
            if not self.counting:
                for axis in range(3):
                    self.written[self.cursor[i, j, k], axis] = point[axis]
            self.cursor[i, j, k] += 1


cdef inline void _append(Polygon* polygon, const double* point) noexcept nogil:
    cdef int axis
    if polygon.count < MAX_CORNERS:
        for axis in range(3):
            polygon.corners[polygon.count][axis] = point[axis]
        polygon.count += 1


cdef inline void _split(
    const Polygon* polygon, int axis, double plane, Polygon* below, Polygon* above
) noexcept nogil:
    cdef const double* a
    cdef const double* b
    cdef double cut[3]
    cdef int corner, d
    below.count = above.count = 0
    for corner in range(polygon.count):
        a = polygon.corners[corner]
        b = polygon.corners[corner + 1 if corner + 1 < polygon.count else 0]
        _append(below if a[axis] < plane else above, a)
        if (a[axis] < plane) != (b[axis] < plane):
            for d in range(3):
                cut[d] = a[d] + (plane - a[axis]) / (b[axis] - a[axis]) * (b[d] - a[d])
            cut[axis] = plane
            _append(below, cut)
            _append(above, cut)


cdef class NearestPoints:
    """For each outside node within `reach` of the mesh, the way to the nearest point of it."""

    cdef readonly object squares  # the squared distance at each node, or reach² if that is less
    cdef readonly object offsets  # (..., 3) from the node to that point
    cdef float[:, :, ::1] best
    cdef float[:, :, :, ::1] ways
    cdef double reach
    cdef const double* triangle

    def __init__(self, const double[:, :, ::1] triangles, inside, double reach):
        cdef int low[3]
        cdef int high[3]
        cdef const double* values
        cdef int axis
        cdef Py_ssize_t t
        self.squares = np.where(inside, np.float32(0), np.float32(reach * reach))
        self.offsets = np.zeros((*inside.shape, 3), np.float32)
        self.best, self.ways, self.reach = self.squares, self.offsets, reach
        for t in range(triangles.shape[0]):
            self.triangle = &triangles[t, 0, 0]
            for axis in range(3):
                values = self.triangle + axis
                low[axis] = <int>ceil(min(values[0], values[3], values[6]) - reach)
                high[axis] = <int>floor(max(values[0], values[3], values[6]) + reach)
            self._visit(low, high)

    cdef void _visit(self, int* low, int* high) noexcept nogil:
        """Updates a block of nodes, halving it to skip what is far from the triangle."""
        cdef double centre[3]
        cdef double way[3]
        cdef double half[3]
        cdef int axis, longest = 0, kept
        for axis in range(3):
            half[axis] = (high[axis] - low[axis]) / 2.0
            centre[axis] = low[axis] + half[axis]
            if half[axis] > half[longest]:
                longest = axis
        _way_to_triangle(centre, self.triangle, way)
        if sqrt(_dot(way, way)) > self.reach + sqrt(_dot(half, half)):
            return
        if half[longest] < 2.5:
            self._update(low, high)
            return
        kept, high[longest] = high[longest], <int>centre[longest]
        self._visit(low, high)
        high[longest] = kept
        kept, low[longest] = low[longest], <int>centre[longest] + 1
        self._visit(low, high)
        low[longest] = kept

    cdef void _update(self, const int* low, const int* high) noexcept nogil:
        cdef double node[3]
        cdef double way[3]
        cdef int i, j, k, axis
        for i in range(low[0], high[0] + 1):
            for j in range(low[1], high[1] + 1):
                for k in range(low[2], high[2] + 1):
                    if self.best[i, j, k] == 0:
                        continue
                    node[0], node[1], node[2] = i, j, k
                    _way_to_triangle(node, self.triangle, way)
                    if _dot(way, way) < self.best[i, j, k]:
                        self.best[i, j, k] = _dot(way, way)
                        for axis in range(3):
                            self.ways[i, j, k, axis] = way[axis]


cdef inline double _dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline void _way_to_triangle(
    const double* point, const double* triangle, double* way
) noexcept nogil:
    """From the point to the nearest of a + s (b − a) + t (c − a), with s, t ≥ 0 and s + t ≤ 1."""
    cdef double u[3]
    cdef double v[3]
    cdef int d
    for d in range(3):
        u[d], v[d] = triangle[3 + d] - triangle[d], triangle[6 + d] - triangle[d]
        way[d] = point[d] - triangle[d]
    cdef double uu = _dot(u, u) + 1e-12, uv = _dot(u, v), vv = _dot(v, v) + 1e-12
    cdef double up = _dot(u, way), vp = _dot(v, way), area = uu * vv - uv * uv
    cdef double s = vv * up - uv * vp, t = uu * vp - uv * up
    if s > 0 and t > 0 and s + t < area:
        s, t = s / area, t / area
    elif t <= 0 and 0 <= up <= uu:
        s, t = up / uu, 0
    elif s <= 0 and 0 <= vp <= vv:
        s, t = 0, vp / vv
    elif up <= 0 and vp <= 0:
        s = t = 0
    else:  # the edge from b to c, or one of its ends
        t = min(max((vp - up + uu - uv) / (uu - 2 * uv + vv), 0.0), 1.0)
        s = 1 - t
    for d in range(3):
        way[d] = s * u[d] + t * v[d] - way[d]
