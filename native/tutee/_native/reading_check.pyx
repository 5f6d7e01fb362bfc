"""Finds readings that no real arm could give."""

from libc.math cimport NAN, fabs, isnan

from tutee._native.driver_io cimport MAX_JOINTS, Command, Mode, Reading, fill


cdef class ReadingCheck:
    """Owns each joint's possible range and largest step, and the last reading that passed."""

    cdef double lower[MAX_JOINTS]
    cdef double upper[MAX_JOINTS]
    cdef double step[MAX_JOINTS]
    cdef double last[MAX_JOINTS]

    def __init__(self, lower, upper, step):
        cdef int joints = len(lower)
        fill(self.lower, lower, joints)
        fill(self.upper, upper, joints)
        fill(self.step, step, joints)
        fill(self.last, [NAN] * joints, joints)

    def out_of_range(self, Reading reading):
        """The first joint that lies outside its possible range, or None."""
        cdef int j
        for j in range(reading.joints):
            if reading.q[j] < self.lower[j] or reading.q[j] > self.upper[j]:
                return j
        return None

    def jumped(self, Reading reading, Command command):
        """The first joint that has jumped while the arm follows commands, or None."""
        cdef int j
        cdef bint driven = command.mode == Mode.HOLD or command.mode == Mode.TRACK
        for j in range(reading.joints):
            if driven and fabs(reading.q[j] - self.last[j]) > self.step[j]:
                return j
            if not isnan(reading.q[j]):  # the loop skips a reading that is not a number
                self.last[j] = reading.q[j]
        return None
