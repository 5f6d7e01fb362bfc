"""One tick: watch, obey, move or brake, command, publish.

A tick allocates nothing, logs nothing and takes no lock. The driver calls it between reading the
robot and writing to it, and so owns the clock.
"""

from libc.math cimport INFINITY, NAN, fabs, isfinite, isnan
from libc.string cimport memcpy

from tutee._native.clock cimport nanoseconds
from tutee._native.link cimport (
    MOTION_SLOTS, ORDER_SLOTS, SAMPLE_SLOTS, Memory, Sample, Opcode, acquire, release, tally
)
from tutee._native.machine cimport after
from tutee._native.safety cimport Bounds
from tutee._native.signals cimport Grip, Mode, clamp

cdef double LONGEST_SILENCE = 0.1  # seconds without a good reading
cdef double RECENT = 0.03  # seconds for which a reading is good enough to enable from
cdef double LONGEST_HOLD = 1.0  # seconds
cdef double HOLD_URGENCY = 4  # a motion's agility uses a quarter of the acceleration limit
cdef double REJOIN = 0.15  # of the velocity limit
cdef double OFF_PATH = 0.1  # radians by which the filter may trail the player
cdef double SLIGHT = 0.05  # of the tolerance: less movement than this is none
cdef double SETTLED = 1e-4  # radians


cdef class Loop:
    """`robot` is the driver's description; `watchdog` is how long the service may be silent."""

    def __init__(self, Link link, robot, chain, double watchdog):
        self.link = link
        self.joints = len(robot.joints)
        self.dt = 1 / robot.rate_hz
        self.lag, self.tolerance, self.floats = robot.lag, robot.tolerance, robot.floats
        self.watchdog = watchdog
        self.reading, self.command = Reading(self.joints), Command(self.joints)
        self.filter = SafetyFilter(robot.limits, self.dt)
        self.players = [Player(self.joints, chain) for _ in range(MOTION_SLOTS)]
        for slot, player in enumerate(self.players):
            self.slots[slot] = <PyObject*>player
        self.playing = self.slots[0]

    def tick(self, double now, bint fresh):
        """`fresh` says whether `reading` is new. Afterwards, `command` is ready to be written."""
        self.step(now, fresh)

    cdef void step(self, double now, bint fresh) noexcept nogil:
        cdef int64_t began = nanoseconds()
        cdef Memory* memory = self.link.memory
        # Read before the stop counter, so that an order never seems to come from the future.
        cdef bint has_order = memory.orders_taken < acquire(&memory.orders_given)

        self._watch(fresh)
        if has_order:
            self.accepted = self._obey(&memory.orders[memory.orders_taken % ORDER_SLOTS])
            release(&memory.orders_taken, memory.orders_taken + 1)
        if self.state == State.MOVING:
            self._move(<Player>self.playing)
        elif State.STOPPING <= self.state <= State.FAILING:
            self._brake()
        self._command(<Player>self.playing)
        self._publish(<Player>self.playing, now)
        tally(&memory.compute, nanoseconds() - began)

    cdef bint _raise(self, Event event) noexcept nogil:
        """Tells the state machine of an event. Returns whether the state changed."""
        cdef State state = after(self.state, event)
        if state == self.state:
            return False
        if self.state == State.MOVING:
            self.retreating = self.has_retreated = False
            if self.held_for:
                self._retreat()
        elif self.state in (State.DISABLED, State.GUIDING, State.FAULT):
            self.filter.rest_at(self.measured)
        if state == State.MOVING or (state == State.HOLDING and event != Event.RESTED):
            self.command.hand_seconds = 0  # a person lets go when the arm takes over
        if event != Event.RESTED:
            self.cause = event
        self.state = state
        return True

    cdef void _watch(self, bint fresh) noexcept nogil:
        """Looks for every reason to stop that comes from outside."""
        cdef int j
        cdef int64_t stops = acquire(&self.link.memory.stops)
        cdef int64_t heartbeat = acquire(&self.link.memory.heartbeat)

        for j in range(self.joints):
            fresh = fresh and isfinite(self.reading.q[j])
        if fresh:
            memcpy(self.measured, self.reading.q, sizeof(self.measured))
        self.silent_for = 0 if fresh else self.silent_for + self.dt
        self.has_read |= fresh
        self.healthy = self.has_read and self.silent_for < RECENT and not self.failed
        if self.failed:
            self._raise(Event.DRIVER_FAILED)
        elif self.silent_for > LONGEST_SILENCE:
            self._raise(Event.DRIVER_SILENT)

        self.unheard_for = self.unheard_for + self.dt if heartbeat == self.heartbeat else 0
        self.heartbeat = heartbeat
        if self.unheard_for > self.watchdog and self.state in (State.MOVING, State.GUIDING):
            self._raise(Event.SERVICE_LOST)

        if stops != self.stops:
            self.stops = stops
            # Fingers that are opening stay where they are. Closing ones keep their force.
            if self.command.gripper > self.reading.gripper and self.reading.grip != Grip.MOVING:
                self.command.gripper = self.reading.gripper
            self._raise(Event.STOPPED)
        if self.exiting:
            self._raise(Event.EXITING)
            self.finished = self.state == State.DISABLED

    cdef bint _obey(self, const Order* order) noexcept nogil:
        cdef bint overruled = order.stops != self.stops or self.exiting
        if order.opcode == Opcode.DISABLE:
            self._raise(Event.DISABLE_ASKED)
        elif order.opcode == Opcode.RECOVER:
            self.wants_recovery = self.state == State.FAULT
        elif order.opcode == Opcode.PUSH:
            memcpy(self.command.hand_q, order.values, sizeof(self.command.hand_q))
            self.command.hand_seconds = order.value
        elif order.opcode == Opcode.FEEL:
            self.command.felt = <int>order.value
        elif overruled:
            return False
        elif order.opcode == Opcode.ENABLE:
            return self.healthy and self._raise(Event.ENABLED)
        elif order.opcode == Opcode.GUIDE_ARM:
            return self._raise(Event.GUIDE_ASKED)
        elif order.opcode == Opcode.GRIP:
            if not State.HOLDING <= self.state <= State.MOVING or isnan(order.value):
                return False
            self.command.gripper = clamp(order.value, 0, 1)
        elif order.opcode in (Opcode.PLAY, Opcode.RESUME):
            return self._play(<Player>self.slots[order.slot], order)
        elif self.state != State.MOVING:
            return False
        elif order.opcode == Opcode.PAUSE:
            self.pausing = True
        elif order.opcode == Opcode.PACE:
            self.pace = order.value
        elif order.opcode == Opcode.RETARGET:
            (<Player>self.playing).retarget(order.values)
            self.stale_for = 0
        return True

    cdef bint _play(self, Player player, const Order* order) noexcept nogil:
        if self.state != State.HOLDING:
            return False
        self.playing = <PyObject*>player
        if order.opcode == Opcode.PLAY:
            player.load(self.link.memory.motions[order.slot])
        # A motion that was planned from another pose was checked for another path.
        if player.done or not self._gap(player.target.q, self.filter.now.q) < 1e-3:
            return False
        self.pace, self.pausing = order.values[0], False
        player.pace = self.pace if order.opcode == Opcode.PLAY else 0
        self.patience = order.value if order.value > 0 else INFINITY
        self.held_for, self.stalled_for, self.stale_for, self.astray = 0, 0, 0, False
        memcpy(self.expected, self.filter.now.q, sizeof(self.expected))
        return self._raise(Event.PLAYED)

    cdef void _move(self, Player player) noexcept nogil:
        cdef bint settled
        cdef bint waits = self.astray or self.pausing
        player.advance(self.dt, 0 if waits else self.pace, HOLD_URGENCY if self.astray else 1)
        if self.astray:
            self._rejoin(player)
        if not self.filter.follow(&self.retreat if self.astray else &player.target):
            self._raise(Event.BAD_TARGET)
            return
        if not isnan(player.gripper):
            self.command.gripper = clamp(player.gripper, 0, 1)

        self._feel(player)
        self.stale_for += self.dt
        settled = (
            not self.astray
            and self._gap(self.expected, player.target.q) < SETTLED
            and self._gap(self.filter.now.q, player.target.q) < SETTLED
        )
        if self.held_for > LONGEST_HOLD:
            self._raise(Event.HELD)
        elif self.stale_for > self.patience:
            self._raise(Event.STREAM_STALE)
        elif not self.astray and self._gap(self.filter.now.q, player.target.q) > OFF_PATH:
            self._raise(Event.LEFT_PATH)
        elif settled and player.done:
            self._raise(Event.ARRIVED)
        elif settled and self.pausing and player.pace == 0:
            self._raise(Event.PAUSED)

    cdef void _rejoin(self, Player player) noexcept nogil:
        """Leans on a hand only enough to feel it let go, and then goes gently back to the path."""
        cdef int j
        cdef double step
        cdef double* q = self.retreat.q
        for j in range(self.joints):
            if self.held_for:
                step = clamp(player.target.q[j] - self.held_at[j], -self.tolerance, self.tolerance)
                q[j] = self.held_at[j] + step
            else:
                step = REJOIN * self.filter.bounds[j].velocity * self.dt
                q[j] += clamp(player.target.q[j] - q[j], -step, step)
        if not self.held_for and player.pace == 0:
            self.astray = self._gap(self.filter.now.q, player.target.q) > SETTLED

    cdef void _feel(self, Player player) noexcept nogil:
        """Notices a hand that holds the arm, or pulls it away."""
        cdef int j
        cdef double near, far, pulled = 0
        cdef double* commanded = self.filter.now.q
        cdef double error = self._error()
        if self.silent_for:  # an old reading would look like a hand
            return
        self._time_stall(error)
        if error < (self.tolerance / 2 if self.held_for else self.tolerance):
            self.held_for = 0
            return
        if not self.held_for:
            memcpy(self.held_at, self.measured, sizeof(self.measured))
            self.held_for = self.stalled_for
        self.held_for, self.astray = self.held_for + self.dt, True
        # An arm that is only blocked stays between where it was caught and the command.
        for j in range(self.joints):
            near, far = min(self.held_at[j], commanded[j]), max(self.held_at[j], commanded[j])
            pulled = max(pulled, near - self.measured[j], self.measured[j] - far)
        if self.floats and pulled > 2 * self.tolerance and player.pace == 0:
            self._raise(Event.TAKEN)

    cdef void _time_stall(self, double error) noexcept nogil:
        """A slow motion takes long to show that it is held. The hold dates from the stall."""
        cdef int j
        cdef double slight = SLIGHT * self.tolerance, speed = 0
        for j in range(self.joints):
            speed = max(speed, fabs(self.filter.now.v[j]))
        if self._gap(self.measured, self.stalled_at) > slight:
            memcpy(self.stalled_at, self.measured, sizeof(self.measured))
            self.stalled_for = 0
        elif error > slight and speed * LONGEST_HOLD > slight:  # not an arm that sags in a pause
            self.stalled_for += self.dt

    cdef double _error(self) noexcept nogil:
        """How far the arm is from where its servos should have brought it. Once a tick."""
        cdef int j
        cdef double share = self.dt / (self.lag + self.dt)
        for j in range(self.joints):
            self.expected[j] += (self.filter.now.q[j] - self.expected[j]) * share
        return self._gap(self.measured, self.expected)

    cdef void _brake(self) noexcept nogil:
        cdef bint is_held = self._error() > self.tolerance and not self.silent_for
        self.retreating &= self._gap(self.filter.now.q, self.retreat.q) > SETTLED
        if self.retreating and not self.silent_for:
            self.filter.follow(&self.retreat)
            return
        self.retreating = False
        self.filter.brake()
        if not self.filter.at_rest():
            return
        if is_held and not self.has_retreated:  # only once, or it would follow a sagging arm down
            self._retreat()
        else:
            self._raise(Event.RESTED)

    cdef void _retreat(self) noexcept nogil:
        """A held arm would lunge to the command when let go, so the command comes back to it."""
        cdef int j
        cdef Bounds* bounds = self.filter.bounds
        for j in range(self.joints):
            self.retreat.q[j] = clamp(self.measured[j], bounds[j].low, bounds[j].high)
        self.retreating = self.has_retreated = True

    cdef void _command(self, Player player) noexcept nogil:
        cdef Mode before = self.command.mode
        if self.state == State.HOLDING:
            self.command.mode = Mode.HOLD
        elif State.MOVING <= self.state <= State.FAILING:
            self.command.mode = Mode.TRACK
        else:
            self.command.mode = Mode.GUIDE if self.state == State.GUIDING else Mode.OFF
        self.command.stiffness = player.firmness if self.state == State.MOVING else 1
        if self.command.mode == Mode.OFF:  # or enabling would replay an old grip
            self.command.gripper = NAN
        self.command.hand_seconds -= self.dt
        # In the tick that ends a motion, the command is still the last of the braking.
        if self.command.mode in (Mode.OFF, Mode.GUIDE) and before != Mode.TRACK:
            self.filter.rest_at(self.measured)
        memcpy(self.command.q, self.filter.now.q, sizeof(self.command.q))
        memcpy(self.command.dq, self.filter.now.v, sizeof(self.command.dq))

    cdef void _publish(self, Player player, double now) noexcept nogil:
        cdef Memory* memory = self.link.memory
        cdef Sample* sample = &memory.samples[memory.samples_written % SAMPLE_SLOTS]
        cdef bint was_fault = self.published == State.FAULT
        sample.time, self.published = now, self.state
        memcpy(sample.commanded, self.command.q, sizeof(sample.commanded))
        memcpy(sample.measured, self.measured, sizeof(sample.measured))
        memcpy(sample.effort, self.reading.tau, sizeof(sample.effort))
        sample.gripper, sample.grip = self.reading.gripper, self.reading.grip
        sample.gripper_command = self.command.gripper
        sample.leg, sample.phase = player.leg, player.phase
        sample.clock = player.clock
        sample.orders, sample.accepted = memory.orders_taken, self.accepted
        sample.stops, sample.healthy = self.stops, self.healthy
        sample.held = self.astray
        sample.state, sample.cause = self.state, self.cause
        release(&memory.ticks, memory.ticks + 1)
        # A frozen service must find the braking still there when it wakes.
        if self.state != State.FAULT or not was_fault or self.unheard_for <= self.watchdog:
            release(&memory.samples_written, memory.samples_written + 1)

    cdef double _gap(self, const double* one, const double* other) noexcept nogil:
        cdef int j
        cdef double gap = 0
        for j in range(self.joints):
            gap = max(gap, fabs(one[j] - other[j]))
        return gap
