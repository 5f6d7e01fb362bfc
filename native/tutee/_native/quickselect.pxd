cdef inline double smallest(double* values, Py_ssize_t count, Py_ssize_t rank) noexcept nogil:
    """The value that would stand at `rank` if they were sorted. Reorders them."""
    cdef Py_ssize_t low = 0, high = count - 1, i, below
    cdef double pivot, value
    while low < high:
        pivot, values[rank], below = values[rank], values[high], low
        for i in range(low, high):  # swaps whether it must or not, which is faster than a branch
            value = values[i]
            values[i], values[below] = values[below], value
            below += value < pivot
        values[high], values[below] = values[below], pivot
        if below <= rank:
            low = below + 1
        if below >= rank:
            high = below - 1
    return values[rank]
