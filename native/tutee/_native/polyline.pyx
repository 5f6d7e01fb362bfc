"""Leaves out the rows of a path that a straight line passes through anyway."""

import numpy as np

cdef enum:
    LONGEST_RUN = 256  # rows between two that are kept; it keeps the time linear


def simplified(const float[:, ::1] path, float tolerance):
    """The rows whose lines pass within `tolerance` of all the others (Douglas and Peucker)."""
    cdef Py_ssize_t last, farthest, first = 0
    kept = np.zeros(path.shape[0], np.uint8)
    kept[::LONGEST_RUN] = kept[path.shape[0] - 1] = 1
    cdef unsigned char[::1] is_kept = kept
    with nogil:
        while first < path.shape[0] - 1:
            last = first + 1
            while not is_kept[last]:
                last += 1
            farthest = farthest_row(path, first, last, tolerance)
            if farthest:
                is_kept[farthest] = True
            else:
                first = last
    return np.asarray(path)[kept.view(np.bool_)]


cdef Py_ssize_t farthest_row(
    const float[:, ::1] path, Py_ssize_t first, Py_ssize_t last, float tolerance
) noexcept nogil:
    """From the line between two rows; 0 if all are within the tolerance."""
    cdef Py_ssize_t row, j, farthest = 0
    cdef double share, gap, squares, length = 1e-30, most = tolerance * tolerance
    for j in range(path.shape[1]):
        length += (path[last, j] - path[first, j]) * (path[last, j] - path[first, j])
    for row in range(first + 1, last):
        share = squares = 0
        for j in range(path.shape[1]):
            share += (path[row, j] - path[first, j]) * (path[last, j] - path[first, j])
        share = min(max(share / length, 0.0), 1.0)
        for j in range(path.shape[1]):
            gap = path[row, j] - path[first, j] - share * (path[last, j] - path[first, j])
            squares += gap * gap
        if squares > most:
            most, farthest = squares, row
    return farthest
