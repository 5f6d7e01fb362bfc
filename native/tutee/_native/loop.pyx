"""One tick: check for stops, take an order, move or brake, command, publish.

A tick allocates nothing, logs nothing and takes no lock. The driver calls it between reading the
robot and writing to it, and so sets its rhythm.
"""

from libc.math cimport INFINITY, isfinite, isnan
from libc.string cimport memcpy

from tutee._native.back_off cimport Stage, Verdict
from tutee._native.clock cimport nanoseconds_since_boot
from tutee._native.compliance cimport Failure
from tutee._native.contact_table cimport ContactMode
from tutee._native.effort cimport Zeroing
from tutee._native.shared_memory cimport (
    MOTION_SLOTS, ORDER_SLOTS, SAMPLE_SLOTS, Memory, Opcode, Sample, acquire, add_duration, release
)
from tutee._native.state_machine cimport after
from tutee._native.safety cimport JointLimits
from tutee._native.driver_io cimport Grip, Mode, clamp, largest_difference


cdef struct Tuning:
    double hold_urgency  # how many times harder than for a pause a held arm's motion slows
    double rejoin_speed  # back to the path, as a share of the velocity limit
    double path_error  # radians by which the filter may trail the player
    double settled  # radians from the target that count as being there
    double start_error  # radians between the arm and the start of a motion
    double closed  # the opening below which the fingers may hold something
    double slow  # m/s at which lag is too small to be taken for sag
    double light  # the share of `contact_force` below which nothing is taken to touch the arm


# Chosen on the built-in arm and in MuJoCo. A pause uses a quarter of the acceleration limit.
cdef Tuning TUNING = Tuning(
    hold_urgency=4, rejoin_speed=0.15, path_error=0.1, settled=1e-4, start_error=1e-3,
    closed=0.9, slow=0.02, light=0.15,
)


cdef inline bint is_enabled(State state) noexcept nogil:
    return state != State.DISABLED and state != State.FAULT


cdef class Loop:
    """Owns the robot's state and its command.

    `robot` is the driver's description; `watchdog` is how many seconds the service may be silent.
    """

    def __init__(self, Link link, robot, chain, double watchdog):
        self.link = link
        self.joints, self.dt, self.floats = len(robot.joints), 1 / robot.rate_hz, robot.floats
        self.reading, self.command = Reading(self.joints), Command(self.joints)
        self.watchdog = Watchdog(link, self.dt, watchdog)
        self.filter = SafetyFilter(robot.limits, self.dt)
        self.path_brake = PathBrake(self.filter)
        self.collision_monitor = CollisionMonitor(link, self.filter)
        self.contact = ContactMonitor(robot)
        self.sensor = ForceSensor(chain, robot.lag)
        self.force_limit = ForceLimit(self.sensor, self.filter, robot)
        self.back_off = BackOff(self.force_limit, self.contact, robot.floats)
        self.guarded_move = GuardedMove(self.force_limit)
        self.gripper = GripperControl()
        self.simulator_channel = SimulatorChannel(link) if robot.simulated else None
        self.players = [Player(self.joints, chain) for _ in range(MOTION_SLOTS)]
        for slot, player in enumerate(self.players):
            self.player_of_slot[slot] = <PyObject*>player
        self.compliances = [Compliance(robot, self.sensor, self.force_limit) for _ in self.players]
        for slot, compliance in enumerate(self.compliances):
            self.compliance_of_slot[slot] = <PyObject*>compliance

    def tick(self, double now, bint fresh):
        """`fresh` says whether `reading` is new. Afterwards, `command` is ready to be written."""
        self.step(now, fresh)

    cdef void step(self, double now, bint fresh) noexcept nogil:
        cdef Memory* memory = self.link.memory
        # Read before the stop counter and the time, so that an order never seems newer than them.
        cdef bint has_order = memory.orders_taken < acquire(&memory.orders_given)
        cdef int64_t began = nanoseconds_since_boot()

        self._take_reading(fresh)
        # The driver may have taken `now` before a read in which the process froze.
        self.watchdog.update(
            began * 1e-9 if self.link.clock_is_real else now, self.is_fresh, is_enabled(self.state)
        )
        if self.is_fresh:
            self._feel()
        self._check_stops()
        if has_order:
            self.accepted = self._execute(&memory.orders[memory.orders_taken % ORDER_SLOTS])
            release(&memory.orders_taken, memory.orders_taken + 1)
        if self.state == State.MOVING:
            self._move(
                <Player>self.player_of_slot[self.slot],
                <Compliance>self.compliance_of_slot[self.slot],
            )
        elif State.STOPPING <= self.state <= State.FAILING:
            self._brake()
        self._command(<Player>self.player_of_slot[self.slot])
        self._publish(<Player>self.player_of_slot[self.slot], now)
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
            self.retreating = self.has_retreated = False
            if self.back_off.stage != Stage.IDLE:  # which this ends
                self.has_retreated = self.back_off.stage != Stage.RETURNING
                if self.contact.is_held or self.back_off.is_pressing(self.measured):
                    self._retreat()
            elif self.off_path and self.contact.is_held:
                self._retreat()
            elif not (
                self.off_path or self.guarded_move.behind
                or event in (Event.BAD_TARGET, Event.LEFT_PATH)
            ):
                self.path_brake.begin()
        elif self.state == State.HOLDING:
            self.path_brake.reset()
            self.contact.reset(&self.filter.state, self.measured, self.watchdog.time)
            self.force_limit.begin()
            self.retreating, self.has_retreated = False, True
        elif self.state in (State.DISABLED, State.GUIDING, State.FAULT):
            self.filter.rest_at(self.measured)
        if event != Event.RESTED:
            self.cause = event
        if not State.STOPPING <= state <= State.FAILING:
            self.back_off.stage = Stage.IDLE
        self.state = state
        return True

    cdef void _take_reading(self, bint fresh) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            fresh = fresh and isfinite(self.reading.q[j])
            if self.state == State.MOVING and self.sensor.is_sensed:  # or the limit would be blind
                fresh = fresh and isfinite(self.reading.tau[j])
        if fresh:
            memcpy(self.measured, self.reading.q, sizeof(self.measured))
        self.is_fresh = fresh

    cdef void _feel(self) noexcept nogil:
        cdef Zeroing zeroing = Zeroing.KEEP_ZERO
        cdef Grip grip = self.reading.grip
        cdef bint may_hold = self.gripper.command < TUNING.closed and grip != Grip.EMPTY
        cdef double seconds = clamp(self.watchdog.time - self.reading_time, self.dt, 0.1)
        self.reading_time = self.watchdog.time
        self.was_enabled |= is_enabled(self.state)
        if not self.was_enabled:
            zeroing = Zeroing.TAKE_ZERO
        elif self.state == State.MOVING and not self.off_path:
            # A stream may touch things at any time, but seldom does.
            if self.force_limit.tolerance in (0, INFINITY):
                zeroing = Zeroing.TRACK_ZERO
        if seconds > 1.5 * self.dt:
            self.sensor.note_skip(seconds - self.dt)
        self.sensor.note_grip(may_hold or grip == Grip.GRASPED)
        self.sensor.update(self.measured, self.reading.tau, &self.filter.state, seconds, zeroing)
        self.force_limit.update(seconds)
        if self.command.mode in (Mode.HOLD, Mode.TRACK):
            self.back_off.note(self.measured)
        else:
            self.back_off.forget()

    cdef void _check_stops(self) noexcept nogil:
        """Looks for every reason to stop that comes from outside. The first names the cause."""
        cdef int64_t stops = acquire(&self.link.memory.stops)
        if self.failed:
            self._raise(Event.DRIVER_FAILED)
        if self.watchdog.control_froze:
            self._interrupt(Event.CONTROL_FROZE)
            # The arm has stood at the last command ever since. To brake would be to set off again.
            self.filter.rest_at(self.filter.state.q)
            self.path_brake.reset()
            self.retreating, self.has_retreated = False, True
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
            if self.state == State.MOVING and self.pausing:
                self.gripper.pause(order.value)
            else:
                self.gripper.request(order.value)
        elif order.opcode in (Opcode.PLAY, Opcode.RESUME):
            return self._play(<Player>self.player_of_slot[order.slot], order)
        elif order.opcode == Opcode.CORRECT:
            return (<Player>self.player_of_slot[order.slot]).correct(
                self.link.memory.corrections[order.slot][order.values[0] != 0], order.value
            )
        elif self.state != State.MOVING:
            return False
        elif order.opcode == Opcode.PAUSE:
            self.pausing = True
        elif order.opcode == Opcode.PACE:
            self.pace = order.value
        elif order.opcode == Opcode.RETARGET:
            (<Player>self.player_of_slot[self.slot]).retarget(order.values)
            self.goal_time = self.watchdog.time
        return True

    cdef bint _play(self, Player player, const Order* order) noexcept nogil:
        cdef bint resumes = order.opcode == Opcode.RESUME
        if self.state != State.HOLDING or (resumes and not player.is_paused):
            return False
        self.slot = order.slot
        if not resumes:
            player.load(self.link.memory.motions[order.slot])
            (<Compliance>self.compliance_of_slot[order.slot]).load(
                self.link.memory.contact_tables[order.slot]
            )
        # A motion that was planned from another pose was checked for another path.
        if not self._distance_to(&player.target) < TUNING.start_error:
            return False
        self.pace, self.pausing, self.off_path = order.values[0], False, False
        player.pace, player.is_paused = 0 if resumes else self.pace, False
        if resumes:
            self.gripper.resume()
        self.stream_timeout = order.value if order.value > 0 else INFINITY
        self.goal_time = self.watchdog.time
        self.guarded_move.begin(order.values[1], &order.values[2])
        self._raise(Event.PLAYED)
        if order.value > 0:  # whoever steers a stream may touch things on purpose
            self.force_limit.expect(NULL, INFINITY)
        return True

    cdef void _move(self, Player player, Compliance compliance) noexcept nogil:
        cdef double pace = 0 if self.off_path or self.pausing else self.pace
        cdef const JointState* target = &player.target
        if self.guarded_move.force:
            pace = min(pace, self.guarded_move.pace())
        pace = min(pace, compliance.max_pace)
        player.advance(self.dt, pace, TUNING.hold_urgency if self.off_path else 1)
        self.path_brake.record(player)
        compliance.update(player, self.off_path or (self.pausing and player.pace == 0))
        if self.is_fresh and not self.off_path and self.force_limit.is_collision():
            self._begin_back_off()
        if self.back_off.stage != Stage.IDLE:
            target = &self.back_off.target
        elif self.off_path:
            self._rejoin(player)
            target = &self.detour
        elif self.guarded_move.force:
            self.guarded_move.step(player, self.dt)
            target = &self.guarded_move.target
        elif compliance.is_displaced:
            target = &compliance.target
        if not self.filter.follow(target):
            self._raise(Event.BAD_TARGET)
            return
        if self.pausing or self.back_off.stage != Stage.IDLE:
            self.gripper.pause(player.gripper)
        else:
            self.gripper.request(player.gripper)

        self.contact.track(&self.filter.state, self.measured)
        if self.is_fresh:
            self._check_contact()
        if self.back_off.stage != Stage.IDLE:
            self._back_off()
        if self.back_off.stage == Stage.IDLE and self.state == State.MOVING:
            self._check_ending(player, compliance)

    cdef void _check_contact(self) noexcept nogil:
        """Looks for the contact that position error shows."""
        cdef bint is_felt = self.force_limit.force > TUNING.light * self.force_limit.contact_force
        cdef double error = self.contact.error - self.contact.tolerance
        self.contact.detect_hold(
            &self.filter.state, self.measured, self.watchdog.time, self.off_path
        )
        if self.back_off.stage != Stage.IDLE:
            return
        if self.off_path:
            if self.force_limit.is_exceeded():
                self.back_off.give_way(self.measured)
        elif self.force_limit.tolerance:  # a soft arm gives way to the contact that is expected
            if error > self.contact.most_sag and not is_felt:
                self._begin_back_off(False)
        elif self.contact.is_stalled() or (
            error > self.contact.tolerance * (self.sensor.is_gripping and self.contact.most_sag > 0)
        ):
            self._begin_back_off(False)
        elif self.sensor.is_sensed and self.sensor.speed < TUNING.slow and not is_felt:
            if not self.contact.most_sag:
                self.contact.note_sag(self.measured, TUNING.slow * self.dt)

    cdef void _begin_back_off(self, bint was_felt=True) noexcept nogil:
        """The motion then ends as a collision, unless a hand turns out to hold the arm."""
        cdef ContactMode mode = (<Compliance>self.compliance_of_slot[self.slot]).mode
        if mode == ContactMode.FOLLOW and self.sensor.is_gripping:
            self._raise(Event.COLLIDED)  # to retrace would be to pull against the handle
            self._retreat()
            return
        self.off_path = True
        self.back_off.begin(self.measured, was_felt)

    cdef void _back_off(self) noexcept nogil:
        cdef Verdict verdict = self.back_off.step(self.measured, self.dt)
        if verdict == Verdict.OBSTACLE:
            self._raise(Event.COLLIDED)
        elif verdict == Verdict.PUSH:
            self._raise(Event.PUSHED)
        elif verdict == Verdict.PULL:
            self._raise(Event.TAKEN)
        elif verdict == Verdict.HOLD or self.contact.is_held_too_long(self.watchdog.time, True):
            self.back_off.stage, self.goal_time = Stage.IDLE, self.watchdog.time
            memcpy(self.detour.q, self.filter.state.q, sizeof(self.detour.q))
            if not self.contact.is_held:
                self.contact.begin_hold(self.measured, self.watchdog.time)

    cdef void _check_ending(self, Player player, Compliance compliance) noexcept nogil:
        cdef double error = self._distance_to(&player.target)
        cdef double servo_error = largest_difference(
            self.contact.expected, player.target.q, self.joints
        )
        cdef bint settled = not self.off_path and max(error, servo_error) < TUNING.settled
        cdef bint may_yield = self.floats and self.is_fresh and self.off_path and player.pace == 0
        if may_yield and self.contact.is_pulled(&self.filter.state, self.measured):
            self._raise(Event.TAKEN)
        elif self.off_path and self.contact.is_held_too_long(self.watchdog.time):
            self._raise(Event.HELD)
        elif self.guarded_move.has_touched():
            self._raise(Event.TOUCHED)
        elif self.watchdog.time - self.goal_time > self.stream_timeout:
            self._raise(Event.STREAM_STALE)
        elif not self.off_path and error > TUNING.path_error:
            self._raise(Event.LEFT_PATH)
        elif self.collision_monitor.is_obstructed(self.reading.gripper):
            self._raise(Event.OBSTRUCTED)
        elif compliance.failure == Failure.NOTHING_THERE:
            self._raise(Event.NO_CONTACT)
        elif compliance.failure == Failure.NO_WAY_IN:
            self._raise(Event.JAMMED)
        elif compliance.failure == Failure.BLOCKED and not self.off_path:
            self._begin_back_off()
        elif settled and player.done and not (
            compliance.is_busy or (self.pausing and self.gripper.is_unfinished())
        ):
            self._raise(Event.ARRIVED)
        elif settled and self.pausing and player.pace == 0:
            player.is_paused = self._raise(Event.PAUSED)

    cdef void _rejoin(self, Player player) noexcept nogil:
        """Leans on a hand only enough to feel it let go, and then goes gently back to the path."""
        cdef int j
        cdef double most
        cdef double* q = self.detour.q
        for j in range(self.joints):
            if self.contact.is_held:
                q[j], most = self.contact.held_at[j], self.contact.tolerance
            else:
                most = TUNING.rejoin_speed * self.filter.limits[j].velocity * self.dt
            q[j] += clamp(player.target.q[j] - q[j], -most, most)
        if not self.contact.is_held and player.pace == 0:
            self.off_path = self._distance_to(&player.target) > TUNING.settled

    cdef void _brake(self) noexcept nogil:
        self.contact.track(&self.filter.state, self.measured)
        self.retreating &= self.is_fresh and self._distance_to(&self.detour) > TUNING.settled
        if self.retreating:
            self.filter.follow(&self.detour)
            return
        if self.path_brake.step(<Player>self.player_of_slot[self.slot]):
            return
        self.filter.brake()
        if not self.filter.at_rest():
            return
        # It retreats only once, or it would follow a sagging arm down.
        if self.is_fresh and not self.has_retreated and (
            (self.contact.error > self.contact.tolerance and not self.force_limit.tolerance)
            or self.force_limit.is_collision()
        ):
            self._retreat()
        elif self.state == State.STOPPING or not (self.gripper.is_moving and self._is_healthy()):
            self._raise(Event.RESTED)

    cdef void _retreat(self) noexcept nogil:
        """A held arm would lunge to the command when let go, so the command comes back to it."""
        cdef int j
        cdef JointLimits* limit
        cdef double q, sag = self.contact.most_sag
        for j in range(self.joints):
            limit = &self.filter.limits[j]
            q = self.measured[j] + clamp(self.contact.sag[j], -sag, sag)
            self.detour.q[j] = clamp(q, limit.allowed_lower, limit.allowed_upper)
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
        if self.back_off.stage == Stage.RETURNING and self.state == State.MOVING:
            self.command.stiffness = 0
        # In the tick that ends a motion, the command is still the last of the braking.
        if self.command.mode in (Mode.OFF, Mode.GUIDE) and before != Mode.TRACK:
            self.filter.rest_at(self.measured)
        memcpy(self.command.q, self.filter.state.q, sizeof(self.command.q))
        memcpy(self.command.dq, self.filter.state.v, sizeof(self.command.dq))

        if self.command.mode == Mode.OFF:
            self.gripper.reset()
        elif self.is_fresh:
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
        memcpy(sample.measured, self.measured, sizeof(sample.measured))
        memcpy(sample.effort, self.reading.tau, sizeof(sample.effort))
        memcpy(sample.wrench, self.sensor.wrench, sizeof(sample.wrench))
        sample.gripper, sample.grip = self.reading.gripper, self.reading.grip
        sample.gripper_command = self.command.gripper
        sample.leg, sample.phase = player.leg, player.phase
        sample.clock = player.clock
        sample.orders, sample.accepted = memory.orders_taken, self.accepted
        sample.stops, sample.healthy = self.stops, self._is_healthy()
        sample.held, sample.backing_off = self.off_path, self.back_off.stage != Stage.IDLE
        sample.state, sample.cause = self.state, self.cause
        release(&memory.busy_slots, (State.MOVING <= self.state <= State.FAILING) << self.slot)
        release(&memory.ticks, memory.ticks + 1)
        # A frozen service must find the braking still there when it wakes.
        if not (is_same_fault and self.watchdog.service_silent):
            release(&memory.samples_written, memory.samples_written + 1)

    cdef double _distance_to(self, const JointState* target) noexcept nogil:
        """Radians from the command, on the worst joint."""
        return largest_difference(self.filter.state.q, target.q, self.joints)
