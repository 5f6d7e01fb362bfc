"""The gripper's command, and how to halt the fingers without loosening a grip.

Fingers grip by being sent past the object, so commanding the opening that they are at would drop
it. Many drivers report a grasp late or never. Closing fingers are therefore halted only once they
are seen to travel, and never at a wider command than one under which they have gripped.
"""

from libc.math cimport INFINITY, NAN, fabs, isnan

from tutee._native.driver_io cimport clamp


cdef struct Tuning:
    double travel  # strokes: less is sensor noise, or an object that gives a little
    double stall  # seconds without travel after which fingers count as blocked


# Tried on the built-in arm, MuJoCo's gripper, and modelled fingers that are slow, late or noisy.
cdef Tuning TUNING = Tuning(travel=0.02, stall=0.3)


cdef class GripperControl:
    """Owns the gripper's command, and what the readings have shown of the fingers' progress."""

    def __cinit__(self):
        self.reset()

    cdef void reset(self) noexcept nogil:
        """Commands nothing, so that enabling does not repeat an old request."""
        self.command = self.requested = self.progress_opening = self.progress_command = NAN
        self.is_moving = self.halted = self.halt_pending = False
        self.grip_command = INFINITY

    cdef void request(self, double opening) noexcept nogil:
        """Sends the fingers to an opening. NaN changes nothing."""
        if not isnan(opening):
            self.command = self.requested = clamp(opening, 0, 1)
            self.halted = self.halt_pending = False

    cdef void halt(self) noexcept nogil:
        """Halts the fingers for good, unless they grip."""
        self.pause(NAN)
        self.requested = NAN

    cdef void pause(self, double requested) noexcept nogil:
        """Halts the fingers until `resume`, which sends them to `requested` if that is a number."""
        if not self.halted:
            self.halted = self.halt_pending = True
            self.halt_opening = self.last_opening = NAN
        if not isnan(requested):
            self.requested = clamp(requested, 0, 1)

    cdef void resume(self) noexcept nogil:
        self.request(self.requested)

    cdef bint is_unfinished(self) noexcept nogil:
        """Whether `resume` could change the command."""
        return not isnan(self.requested) and (self.is_moving or self.requested != self.command)

    cdef void update(self, Reading reading, double time) noexcept nogil:
        """Takes in a new reading, and carries out a halt."""
        cdef double opening = reading.gripper
        cdef bint arrived = not fabs(opening - self.command) > TUNING.travel  # or it is unknown
        if arrived or not (
            fabs(opening - self.progress_opening) <= TUNING.travel
            and fabs(self.command - self.progress_command) <= TUNING.travel
        ):
            self.progress_time = time
            self.progress_opening, self.progress_command = opening, self.command
        cdef bint blocked = time - self.progress_time > TUNING.stall
        cdef bint grips = self.command < opening and (blocked or reading.grip == Grip.GRASPED)
        self.is_moving = not (arrived or blocked or grips)
        if grips:
            self.grip_command = self.command
        elif self.command >= opening:
            self.grip_command = INFINITY
        if self.halt_pending:
            self._try_halt(opening, reading.grip)

    cdef void _try_halt(self, double opening, Grip grip) noexcept nogil:
        # A slow sensor repeats itself, so only a reading that has changed is known to be new.
        if isnan(self.halt_opening) and fabs(opening - self.last_opening) > 0:
            self.halt_opening = opening
        self.last_opening = opening
        cdef double travel = opening - self.halt_opening
        if self.command > opening:
            if grip != Grip.MOVING or fabs(travel) > TUNING.travel:
                self.command, self.halt_pending = opening, False
        elif travel < -TUNING.travel:
            self.command = max(self.command, min(opening, self.grip_command))
            self.halt_pending = False
