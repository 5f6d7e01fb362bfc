cdef class Pruner:
    cdef double[::1] workspace  # (TABLES * (full + SPARE),) the arrays of a Spline
    cdef Py_ssize_t full, keep  # how many bases there are before and after pruning

    cdef void fit(self, const double* band, double* sums, Py_ssize_t searches) noexcept nogil
