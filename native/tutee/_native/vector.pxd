# Vectors of three. In every function `out` may be one of the inputs.

from libc.math cimport sqrt


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline double length(const double* a) noexcept nogil:
    return sqrt(dot(a, a))


cdef inline void scale(double* a, double factor) noexcept nogil:
    a[0], a[1], a[2] = factor * a[0], factor * a[1], factor * a[2]


cdef inline void add(double* out, const double* a, double factor) noexcept nogil:
    """out += factor · a"""
    out[0], out[1], out[2] = out[0] + factor * a[0], out[1] + factor * a[1], out[2] + factor * a[2]


cdef inline void across(const double* a, const double* unit, double* out) noexcept nogil:
    """What is left of `a` without its part along `unit`."""
    cdef double along = dot(a, unit)
    out[0], out[1], out[2] = a[0] - along * unit[0], a[1] - along * unit[1], a[2] - along * unit[2]


cdef inline void shorten(double* a, double by) noexcept nogil:
    """To no less than nothing."""
    cdef double size = length(a)
    scale(a, 1 - by / size if size > by else 0)


cdef inline void limit(double* a, double most) noexcept nogil:
    cdef double size = length(a)
    if size > most:
        scale(a, most / size)
