"""The memory that the service and control share. Each field has one writer, and nobody waits."""

import numpy as np

from tutee.errors import TuteeError

from libc.math cimport frexp, ldexp
from libc.string cimport memset

from tutee._native.driver_io cimport fill

SIZE = sizeof(Memory)
cdef int USUAL_MOTION = 65536  # values


cdef void add_duration(Histogram* histogram, int64_t nanoseconds) noexcept nogil:
    cdef int doublings
    cdef double fraction = frexp(max(nanoseconds, 1), &doublings)  # 0.5 to 1
    histogram.counts[min(16 * doublings + <int>(32 * fraction) - 16, BUCKETS - 1)] += 1
    histogram.total += 1
    histogram.longest = max(histogram.longest, nanoseconds)


cdef double quantile(const Histogram* histogram, double share) noexcept nogil:
    """Microseconds, to about 3%."""
    cdef int bucket
    cdef double remaining = share * histogram.total
    for bucket in range(BUCKETS):
        remaining -= histogram.counts[bucket]
        if remaining <= 0:
            break
    return min(ldexp((bucket % 16 + 16.5) / 32, bucket // 16), histogram.longest) / 1000


cdef tuple summary(const Histogram* histogram):
    return quantile(histogram, 0.5), quantile(histogram, 0.99), histogram.longest / 1000.0


cdef class Link:
    """A view of a zeroed, writable buffer of SIZE bytes. The methods are the service's side."""

    def __init__(self, unsigned char[::1] buffer):
        if buffer.shape[0] != SIZE:
            raise ValueError(f"the buffer must hold {SIZE} bytes")
        self.buffer = buffer
        self.memory = <Memory*>&buffer[0]
        self.ring = np.asarray(<Sample[:SAMPLE_SLOTS]>&self.memory.samples[0])

    def prefault(self):
        """For control: maps what ticks use, but for the ends of slots, which few motions reach."""
        self.ring[:] = 0
        for slot in range(MOTION_SLOTS):
            memset(self.memory.motions[slot], 0, USUAL_MOTION * sizeof(double))
            memset(self.memory.contact_tables[slot], 0, USUAL_MOTION * sizeof(double))
        memset(self.memory.corrections, 0, sizeof(self.memory.corrections))

    def stop(self):
        """Has a counter of its own, so it cannot queue behind anything. Returns the count."""
        self.acknowledge_stop()
        return increment(&self.memory.stops)

    def acknowledge_stop(self):
        """Control takes no order for motion until every stop has been acknowledged."""
        self.stops_acknowledged += 1

    def beat(self):
        release(&self.memory.heartbeat, self.memory.heartbeat + 1)

    def order(self, Opcode opcode, double value=0, values=(), int slot=0):
        """Queues an order; control takes one a tick. Returns its number, from 1."""
        if self.backlog >= ORDER_SLOTS:
            raise OverflowError("the queue of orders is full")
        cdef Order* order = &self.memory.orders[self.memory.orders_given % ORDER_SLOTS]
        order.opcode, order.slot, order.value = opcode, range(MOTION_SLOTS)[slot], value
        order.stops = self.stops_acknowledged
        memset(order.values, 0, sizeof(order.values))
        fill(order.values, values, len(values))
        release(&self.memory.orders_given, self.memory.orders_given + 1)
        return self.memory.orders_given

    @property
    def backlog(self):
        return self.memory.orders_given - acquire(&self.memory.orders_taken)

    def put_motion(self, int slot, const double[::1] motion, const double[::1] contacts=None):
        """Fills a slot that is not playing. The order that plays it publishes it.

        `contacts` is the motion's contact table, if it has one.
        """
        cdef double* start = self.memory.motions[range(MOTION_SLOTS)[slot]]
        if acquire(&self.memory.busy_slots) >> slot & 1:
            raise TuteeError("busy", "The arm is still moving. Ask again once it is at rest.")
        cdef double[::1] buffer = <double[:MOTION_SIZE]>start
        buffer[:motion.shape[0]] = motion
        buffer = <double[:CONTACT_TABLE_SIZE]>&self.memory.contact_tables[slot][0]
        contacts = np.zeros(2) if contacts is None else contacts
        buffer[:contacts.shape[0]] = contacts

    def put_correction(self, int slot, bint which, const double[::1] correction):
        """Fills the one of the slot's two that control is not using. CORRECT publishes it."""
        cdef double* start = self.memory.corrections[range(MOTION_SLOTS)[slot]][which]
        cdef double[::1] buffer = <double[:CORRECTION_SIZE]>start
        buffer[:correction.shape[0]] = correction

    def push_hand(self, positions, double seconds):
        """For a simulator: a hand takes the arm to these positions, and lets go after `seconds`."""
        cdef SimulatorInputs* inputs = &self.memory.simulator
        fill(inputs.push_positions, positions, len(positions))
        inputs.push_seconds, inputs.push_after = seconds, self.memory.orders_given
        release(&inputs.pushes, inputs.pushes + 1)

    def simulate_grip(self, Grip grip):
        """For the built-in arm: what its fingers report, until they open."""
        self.memory.simulator.grip = grip
        release(&self.memory.simulator.grips, self.memory.simulator.grips + 1)

    def simulate_surfaces(self, surfaces):
        """For the built-in arm: what its tool can touch, as (point, normal, stiffness) of each."""
        cdef SimulatorInputs* inputs = &self.memory.simulator
        cdef Surface* surface
        release(&inputs.surface_count, 0)
        for index, (point, normal, stiffness) in enumerate(surfaces):
            surface = &inputs.surfaces[range(MAX_SURFACES)[index]]
            surface.point, surface.normal, surface.stiffness = point, normal, stiffness
        release(&inputs.surface_count, len(surfaces))

    def samples(self):
        """A copy of the ticks since the last call; of the newest, if the ring has lapped."""
        cdef int64_t end = acquire(&self.memory.samples_written)
        # Staying this far from the writer's next lap leaves half a second in which to copy.
        cdef int64_t begin = max(self.samples_read, end - SAMPLE_SLOTS + 512)
        self.samples_read = end
        return self.ring.take(np.arange(begin, end) % SAMPLE_SLOTS)

    def timing(self):
        """Ticks, missed ticks, and (median, p99, most) µs of lateness and of computing."""
        durations = summary(&self.memory.lateness), summary(&self.memory.compute_time)
        return acquire(&self.memory.ticks), self.memory.missed_ticks, *durations
