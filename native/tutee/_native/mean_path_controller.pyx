"""Plays the mean of several demonstrations, and says how firmly to hold it."""

from tutee._native.controller cimport Controller
from tutee._native.spline cimport evaluate


cdef class Tracker(Controller):
    """Body: the number of knots, the mean's spline (knots, dimensions), then the firmness's."""

    cdef Py_ssize_t knots
    cdef const double* mean
    cdef const double* firmness_spline

    cdef void prepare(self, const double* body) noexcept nogil:
        self.knots, self.mean = <Py_ssize_t>body[0], body + 1
        self.firmness_spline = self.mean + self.knots * self.dimensions

    cdef bint update_model(self, double dt) noexcept nogil:
        evaluate(self.mean, self.knots, self.dimensions, self.phase, self.model)
        evaluate(self.firmness_spline, self.knots, 1, self.phase, &self.firmness)
        return True
