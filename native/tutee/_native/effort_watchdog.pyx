"""Notices that a robot's effort has gone missing or frozen, which would blind the force limit.

A simulator's effort may be exactly the same for minutes. So effort counts as frozen only if it
was noisy when the robot started.
"""

from libc.math cimport isfinite
from libc.string cimport memcpy


cdef struct Tuning:
    double timeout  # seconds, as docs/contact.md promises
    double study_time  # seconds for which the noise is studied, at least
    double least_noise  # N·m
    double reversals  # of noisy effort, at least
    double steady_share  # of the time, at most, for which noisy effort has stood still


cdef Tuning TUNING = Tuning(
    timeout=0.1, study_time=1, least_noise=1e-3, reversals=10, steady_share=0.1
)


cdef class EffortWatchdog:
    """Owns the last good effort, its age, and the evidence that it is noisy."""

    def __init__(self, robot):
        self.joints, self.is_measured = len(robot.joints), robot.effort_teaches

    cdef void update(
        self, const double* effort, double seconds, bint was_enabled, bint is_moving
    ) noexcept nogil:
        """Call it for every new reading, with the `seconds` since the one before."""
        cdef int j
        cdef double total = 0, agreement = 0
        cdef bint has_changed = False
        self.is_needed |= self.given_for > (0 if is_moving else TUNING.timeout)
        for j in range(self.joints):
            total += effort[j]
            has_changed |= effort[j] != self.effort[j]
        if not isfinite(total):
            self.given_for, self.missing_for = 0, self.missing_for + seconds
            self.is_lost = self.is_needed and self.missing_for > TUNING.timeout
            if not self.is_needed:
                memcpy(self.effort, effort, sizeof(self.effort))
            return

        self.given_for, self.missing_for = self.given_for + seconds * was_enabled, 0
        self.unchanged_for = 0 if has_changed else self.unchanged_for + seconds
        if not was_enabled or self.studied_for < TUNING.study_time:
            self.studied_for += seconds
            self.steady_for += seconds * (self.unchanged_for > TUNING.timeout / 2) * (
                not was_enabled or self.reversals < TUNING.reversals
            )
            for j in range(self.joints if has_changed else 0):
                agreement += self.change[j] * (effort[j] - self.effort[j])
                self.change[j] = effort[j] - self.effort[j]
            self.reversals += not is_moving and agreement < -TUNING.least_noise ** 2
        memcpy(self.effort, effort, sizeof(self.effort))
        self.is_lost = (
            self.is_measured
            and self.unchanged_for > TUNING.timeout
            and self.reversals >= TUNING.reversals
            and self.steady_for < TUNING.steady_share * self.studied_for
        )
