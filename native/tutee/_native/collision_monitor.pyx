"""Checks the command against the newest scene, in every tick of a motion.

A planned motion brakes along its path, all of which the service checks whenever the scene changes.
A stream has no such path, so the whole of the line on which it would brake must be free.
"""

from libc.math cimport copysign, fabs, isnan
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tutee._native.collision cimport (
    MAX_COLUMNS, BodyModel, Checker, Contact, Model, Obstacle, contact_at, contact_between
)
from tutee._native.driver_io cimport clamp
from tutee._native.safety cimport JointLimits
from tutee._native.shared_memory cimport MODEL_BYTES, MODEL_SLOTS, Memory, acquire, exchange

from tutee.errors import InputError

cdef double BRAKING_SHARE = 0.85  # of the limits, that braking is counted on to use


cdef struct SlotHeader:  # followed by the body, the obstacles and the allowed overlaps
    int64_t obstacles_at, allowed_at  # bytes from the slot's start
    int64_t obstacle_count
    int64_t is_stream


def put_model(Link link, Checker checker, bint is_stream):
    """For the service: the monitor uses this from its next tick on. Returns the model's slot."""
    cdef Memory* memory = link.memory
    cdef SlotHeader header
    cdef const float[:, ::1] allowed = checker.arrays[2]
    cdef size_t body_bytes = len(checker.arrays[0]), obstacle_bytes = len(checker.arrays[1])
    header.obstacles_at = sizeof(header) + body_bytes
    header.allowed_at = header.obstacles_at + obstacle_bytes
    header.obstacle_count, header.is_stream = checker.model.obstacle_count, is_stream
    if header.allowed_at + allowed.nbytes > MODEL_BYTES:
        raise InputError(
            "The arm's shapes and the obstacles are too many to check. Remove some obstacles, or "
            "give the URDF simpler collision shapes.",
            "too_large",
        )
    # Slots are numbered from 1 in shared memory, where 0 is none.
    slot = min(set(range(1, MODEL_SLOTS + 1)) - {memory.model_given, acquire(&memory.model_taken)})
    cdef char* start = memory.models[slot - 1]
    memcpy(start, &header, sizeof(header))
    memcpy(start + sizeof(header), checker.model.body, body_bytes)
    memcpy(start + header.obstacles_at, checker.model.obstacles, obstacle_bytes)
    memcpy(start + header.allowed_at, checker.model.allowed, allowed.nbytes)
    exchange(&memory.model_given, slot)
    return slot


def last_obstruction(Link link):
    """For the service: the slot, the part and the other, of the monitor's last stop."""
    return tuple(link.memory.obstruction)


cdef class CollisionMonitor:
    def __init__(self, Link link, SafetyFilter filter):
        self.link, self.filter = link, filter

    cdef bint is_obstructed(self, double opening) noexcept nogil:
        cdef int j, joints = self.filter.joints
        cdef float here[MAX_COLUMNS]
        cdef float stop[MAX_COLUMNS]
        cdef Contact contact
        cdef Model model
        cdef const char* slot = self._newest_slot()
        cdef const SlotHeader* header = <const SlotHeader*>slot
        if not slot:
            return False
        model.body = <const BodyModel*>(header + 1)
        model.obstacles = <const Obstacle*>(slot + header.obstacles_at)
        model.obstacle_count = header.obstacle_count
        model.allowed = <const float*>(slot + header.allowed_at)

        cdef double seconds = self._braking_seconds() if header.is_stream else 0
        for j in range(joints):
            here[j] = self.filter.state.q[j]
            stop[j] = here[j] + seconds * self.filter.state.v[j]
        here[joints] = stop[joints] = 1 if isnan(opening) else clamp(opening, 0, 1)
        contact = contact_between(&model, here, stop) if seconds else contact_at(&model, here)
        if contact.part >= 0:
            self.link.memory.obstruction[0] = self.link.memory.model_taken
            self.link.memory.obstruction[1] = contact.part
            self.link.memory.obstruction[2] = contact.other
        return contact.part >= 0

    cdef const char* _newest_slot(self) noexcept nogil:
        """The service writes to neither the slot that it gave last, nor the one that is taken."""
        cdef Memory* memory = self.link.memory
        cdef int64_t given = acquire(&memory.model_given)
        while given != memory.model_taken:
            exchange(&memory.model_taken, given)
            given = acquire(&memory.model_given)
        return <const char*>memory.models[given - 1] if given else NULL

    cdef double _braking_seconds(self) noexcept nogil:
        """How far braking would take the arm, in seconds at its present velocity."""
        cdef int j
        cdef double v, easing, slowing, seconds = 0
        cdef const JointLimits* limit
        for j in range(self.filter.joints):
            limit, v = &self.filter.limits[j], self.filter.state.v[j]
            easing = max(copysign(1, v) * self.filter.state.a[j], 0.0) / limit.jerk
            slowing = fabs(v) / limit.acceleration + limit.acceleration / limit.jerk
            seconds = max(seconds, 2 * easing + slowing / 2)
        return seconds / BRAKING_SHARE + self.filter.dt
