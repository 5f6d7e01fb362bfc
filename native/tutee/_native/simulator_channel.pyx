"""Carries the simulated hand and grasp from the service to a simulator. They are not orders."""

from libc.string cimport memcpy

from tutee._native.shared_memory cimport SimulatorInputs, acquire


cdef class SimulatorChannel:
    """Owns the simulators' fields of the command. A real robot has no channel."""

    def __init__(self, Link link):
        self.link = link

    cdef void deliver(self, Command command, State state, double time) noexcept nogil:
        """Call it at the end of every tick."""
        cdef SimulatorInputs* inputs = &self.link.memory.simulator
        cdef int64_t pushes = acquire(&inputs.pushes), grips = acquire(&inputs.grips)
        # A push waits for earlier orders, or one of them could make the hand let go.
        if pushes != self.pushes and inputs.push_after <= self.orders_taken:
            memcpy(command.hand_q, inputs.push_positions, sizeof(command.hand_q))
            self.pushes, self.release_time = pushes, time + inputs.push_seconds
        if grips != self.grips:
            self.grips, command.simulated_grip = grips, inputs.grip

        # A person lets go when the arm takes over.
        if state != self.state and (
            state == State.MOVING or (state == State.HOLDING and self.state != State.STOPPING)
        ):
            self.release_time = time
        command.has_hand = time < self.release_time
        self.orders_taken, self.state = self.link.memory.orders_taken, state
