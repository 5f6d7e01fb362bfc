"""One tick: check for stops, take an order, move or brake, command, publish.

A tick allocates nothing, logs nothing and takes no lock. The driver calls it between reading the
robot and writing to it, and so sets its rhythm.
"""

from libc.math cimport isnan
from libc.string cimport memcpy

from tutee._native.back_off cimport Stage
from tutee._native.clock cimport nanoseconds_since_boot
from tutee._native.driver_io cimport Mode
from tutee._native.shared_memory cimport (
    ORDER_SLOTS, SAMPLE_SLOTS, Memory, Opcode, Sample, acquire, add_duration, release
)
from tutee._native.state_machine cimport after


cdef inline bint is_enabled(State state) noexcept nogil:
    return state != State.DISABLED and state != State.FAULT


cdef class Loop:
    """Owns the robot's state and its command.

    `robot` is the driver's description; `watchdog` is how many seconds the service may be silent.
    """

    def __init__(self, Link link, robot, chain, double watchdog):
        self.link = link
        self.reading, self.command = Reading(len(robot.joints)), Command(len(robot.joints))
        self.watchdog = Watchdog(link, 1 / robot.rate_hz, watchdog)
        self.gripper = GripperControl()
        self.motion = MotionControl(link, robot, chain, self.gripper)
        self.simulator_channel = SimulatorChannel(link) if robot.simulated else None

    def tick(self, double now, bint fresh):
        """`fresh` says whether `reading` is new. Afterwards, `command` is ready to be written."""
        self.step(now, fresh)

    cdef void step(self, double now, bint fresh) noexcept nogil:
        cdef Memory* memory = self.link.memory
        # Read before the stop counter and the time, so that an order never seems newer than them.
        cdef bint has_order = memory.orders_taken < acquire(&memory.orders_given)
        cdef int64_t began = nanoseconds_since_boot()

        self.motion.take_reading(self.reading, fresh)
        # The driver may have taken `now` before a read in which the process froze.
        self.watchdog.update(
            began * 1e-9 if self.link.clock_is_real else now,
            self.motion.is_fresh,
            is_enabled(self.state),
        )
        self.motion.time = self.watchdog.time
        if self.motion.is_fresh:
            self.motion.feel(self.reading, self.command, self.state)
        self._check_stops()
        if has_order:
            self.accepted = self._execute(&memory.orders[memory.orders_taken % ORDER_SLOTS])
            release(&memory.orders_taken, memory.orders_taken + 1)
        if self.state == State.MOVING:
            self._raise(self.motion.move())
        elif State.STOPPING <= self.state <= State.FAILING and self.motion.brake():
            if self.state == State.STOPPING or not (self.gripper.is_moving and self._is_healthy()):
                self._raise(Event.RESTED)
        self._command()
        self._publish(<Player>self.motion.player, now)
        add_duration(&memory.compute_time, nanoseconds_since_boot() - began)

    cdef bint _raise(self, Event event) noexcept nogil:
        """Tells the state machine of an event. Returns whether the state changed."""
        cdef State state = after(self.state, event)
        if state == self.state:
            return False
        if self.state == State.HOLDING and not is_enabled(state) and self.gripper.is_moving:
            state = after(State.MOVING, event)  # halting the fingers takes a few more commands
        if event not in (
            Event.PLAYED, Event.ARRIVED, Event.TOUCHED, Event.PAUSED, Event.GUIDE_ASKED,
            Event.RESTED,
        ):
            self.gripper.halt()

        if self.state == State.MOVING:
            self.motion.begin_stop(event)
        elif self.state == State.HOLDING:
            self.motion.begin()
        elif self.state in (State.DISABLED, State.GUIDING, State.FAULT):
            self.motion.filter.rest_at(self.motion.measured)
        if event != Event.RESTED:
            self.cause = event
        if not State.STOPPING <= state <= State.FAILING:
            self.motion.end()
        self.state = state
        return True

    cdef void _check_stops(self) noexcept nogil:
        """Looks for every reason to stop that comes from outside. The first names the cause."""
        cdef int64_t stops = acquire(&self.link.memory.stops)
        if self.failed:
            self._raise(Event.DRIVER_FAILED)
        if self.watchdog.control_froze:
            self._interrupt(Event.CONTROL_FROZE)
            self.motion.stand_still()
        if self.watchdog.driver_silent:
            self._raise(Event.DRIVER_SILENT)
        if self.watchdog.service_silent:
            self._interrupt(Event.SERVICE_LOST)
        if stops != self.stops:
            self.stops = stops
            self.gripper.halt()
            self._raise(Event.STOPPED)
        if self.exiting:
            self._raise(Event.EXITING)
            self.finished = self.state == State.DISABLED

    cdef void _interrupt(self, Event event) noexcept nogil:
        """For a process that stalls: voids the queue, and is a fault if anything was moving."""
        cdef int64_t given = acquire(&self.link.memory.orders_given)
        if self.state in (State.MOVING, State.STOPPING, State.GUIDING) or (
            self.state == State.HOLDING and self.gripper.is_moving
        ):
            self._raise(event)
        elif given > self.link.memory.orders_taken and self.state <= State.HOLDING:
            self.cause = event  # why the orders are refused
        self.void_orders = given

    cdef bint _is_healthy(self) noexcept nogil:
        return self.watchdog.reading_is_recent and not self.failed

    cdef bint _execute(self, const Order* order) noexcept nogil:
        """Returns whether the order was carried out."""
        cdef bint is_void = (
            order.stops != self.stops
            or self.link.memory.orders_taken < self.void_orders
            or self.exiting
        )
        if order.opcode == Opcode.DISABLE:
            self._raise(Event.DISABLE_ASKED)
        elif order.opcode == Opcode.RECOVER:
            self.wants_recovery = self.state == State.FAULT
        elif order.opcode == Opcode.HOLD_GRIPPER:
            self.gripper.halt()
        elif is_void:
            return False
        elif order.opcode == Opcode.ENABLE:
            return self._is_healthy() and self._raise(Event.ENABLED)
        elif order.opcode == Opcode.GUIDE_ARM:
            return self._raise(Event.GUIDE_ASKED)
        elif order.opcode == Opcode.GRIP:
            if not State.HOLDING <= self.state <= State.MOVING or isnan(order.value):
                return False
            if self.state == State.MOVING and self.motion.pausing:
                self.gripper.pause(order.value)
            else:
                self.gripper.request(order.value)
        elif order.opcode in (Opcode.PLAY, Opcode.RESUME):
            if self.state != State.HOLDING or not self.motion.play(order):
                return False
            self._raise(Event.PLAYED)
        elif order.opcode == Opcode.CORRECT:
            return (<Player>self.motion.player_of_slot[order.slot]).correct(
                self.link.memory.corrections[order.slot][order.values[0] != 0], order.value
            )
        elif self.state != State.MOVING:
            return False
        elif order.opcode == Opcode.PAUSE:
            self.motion.pausing = True
        elif order.opcode == Opcode.PACE:
            self.motion.pace = order.value
        elif order.opcode == Opcode.RETARGET:
            self.motion.retarget(order.values)
        return True

    cdef void _command(self) noexcept nogil:
        cdef Mode before = self.command.mode
        if self.state == State.HOLDING:
            self.command.mode = Mode.HOLD
        elif State.MOVING <= self.state <= State.FAILING:
            self.command.mode = Mode.TRACK
        else:
            self.command.mode = Mode.GUIDE if self.state == State.GUIDING else Mode.OFF
        self.command.stiffness = self.motion.stiffness() if self.state == State.MOVING else 1
        # In the tick that ends a motion, the command is still the last of the braking.
        if self.command.mode in (Mode.OFF, Mode.GUIDE) and before != Mode.TRACK:
            self.motion.filter.rest_at(self.motion.measured)
        memcpy(self.command.q, self.motion.filter.state.q, sizeof(self.command.q))
        memcpy(self.command.dq, self.motion.filter.state.v, sizeof(self.command.dq))

        if self.command.mode == Mode.OFF:
            self.gripper.reset()
        elif self.motion.is_fresh:
            self.gripper.update(self.reading, self.watchdog.time)
        self.command.gripper = self.gripper.command
        if self.simulator_channel is not None:
            self.simulator_channel.deliver(self.command, self.state, self.watchdog.time)

    cdef void _publish(self, Player player, double now) noexcept nogil:
        cdef Memory* memory = self.link.memory
        cdef Sample* sample = &memory.samples[memory.samples_written % SAMPLE_SLOTS]
        cdef bint is_same_fault = self.state == State.FAULT == self.published_state
        sample.time, self.published_state = now, self.state
        memcpy(sample.commanded, self.command.q, sizeof(sample.commanded))
        memcpy(sample.measured, self.motion.measured, sizeof(sample.measured))
        memcpy(sample.effort, self.reading.tau, sizeof(sample.effort))
        memcpy(sample.wrench, self.motion.sensor.wrench, sizeof(sample.wrench))
        sample.gripper, sample.grip = self.reading.gripper, self.reading.grip
        sample.gripper_command = self.command.gripper
        sample.leg, sample.phase = player.leg, player.phase
        sample.clock = player.clock
        sample.orders, sample.accepted = memory.orders_taken, self.accepted
        sample.stops, sample.healthy = self.stops, self._is_healthy()
        sample.held = self.motion.off_path
        sample.backing_off = self.motion.back_off.stage != Stage.IDLE
        sample.state, sample.cause = self.state, self.cause
        release(&memory.busy_slots, (self.command.mode == Mode.TRACK) << self.motion.slot)
        release(&memory.ticks, memory.ticks + 1)
        # A frozen service must find the braking still there when it wakes.
        if not (is_same_fault and self.watchdog.service_silent):
            release(&memory.samples_written, memory.samples_written + 1)
