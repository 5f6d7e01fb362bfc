"""Carries out one motion: follows its player, reacts to contact, and brakes when it ends.

It knows nothing of orders' validity or of the robot's states. The loop says when to move and when
to brake, and this says what has happened.
"""

from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy

from tutee._native.back_off cimport Stage, Verdict
from tutee._native.compliance cimport Failure
from tutee._native.contact_table cimport ContactMode
from tutee._native.driver_io cimport Grip, Mode, clamp, largest_difference
from tutee._native.effort cimport Zeroing
from tutee._native.safety cimport JointLimits
from tutee._native.shared_memory cimport Opcode


cdef struct Tuning:
    double hold_urgency  # how many times harder than for a pause a held arm's motion slows
    double rejoin_speed  # back to the path, as a share of the velocity limit
    double path_error  # radians by which the filter may trail the player
    double settled  # radians from the target that count as being there
    double start_error  # radians between the arm and the start of a motion
    double posture_error  # the same after a lift, for which a seventh joint leaves a choice
    double closed  # the opening below which the fingers may hold something
    double slow  # m/s at which lag is too small to be taken for sag
    double light  # the share of `contact_force` below which nothing is taken to touch the arm


# Chosen on the built-in arm and in MuJoCo. A pause uses a quarter of the acceleration limit.
cdef Tuning TUNING = Tuning(
    hold_urgency=4, rejoin_speed=0.15, path_error=0.1, settled=1e-4, start_error=1e-3,
    posture_error=0.01, closed=0.9, slow=0.02, light=0.15,
)
cdef Event GOES_ON = Event.PLAYED  # which changes nothing for an arm that moves


cdef class MotionControl:
    """Owns the joints' command, what the arm feels, and the progress of a motion and its stop."""

    def __init__(self, Link link, robot, chain, GripperControl gripper):
        self.link, self.gripper = link, gripper
        self.joints, self.dt, self.floats = len(robot.joints), 1 / robot.rate_hz, robot.floats
        self.filter = SafetyFilter(robot.limits, self.dt, robot.collision_limits)
        self.path_brake = PathBrake(self.filter)
        self.collision_monitor = CollisionMonitor(link, self.filter)
        self.contact = ContactMonitor(robot)
        self.effort_watchdog = EffortWatchdog(robot)
        self.sensor = ForceSensor(chain, robot.lag)
        self.force_limit = ForceLimit(self.sensor, self.filter, robot)
        self.back_off = BackOff(self.force_limit, self.contact, robot.floats)
        self.guarded_move = GuardedMove(self.force_limit)
        self.set_down = SetDown(self.force_limit, self.contact)
        self.players = [Player(self.joints, chain) for _ in range(MOTION_SLOTS)]
        for slot, player in enumerate(self.players):
            self.player_of_slot[slot] = <PyObject*>player
        self.compliances = [Compliance(robot, self.sensor, self.force_limit) for _ in self.players]
        for slot, compliance in enumerate(self.compliances):
            self.compliance_of_slot[slot] = <PyObject*>compliance
        self.player, self.compliance = self.player_of_slot[0], self.compliance_of_slot[0]

    cdef void take_reading(self, Reading reading, bint fresh) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            fresh = fresh and isfinite(reading.q[j])
        if fresh:
            memcpy(self.measured, reading.q, sizeof(self.measured))
        self.is_fresh, self.opening = fresh, reading.gripper

    cdef void feel(self, Reading reading, Command command, State state) noexcept nogil:
        """Call it for every fresh reading, once `time` is set."""
        cdef Zeroing zeroing = Zeroing.KEEP_ZERO
        cdef bint may_hold = self.gripper.command < TUNING.closed and reading.grip != Grip.EMPTY
        cdef double seconds = clamp(self.time - self.reading_time, self.dt, 0.1)
        self.reading_time = self.time
        self.was_enabled |= state != State.DISABLED and state != State.FAULT
        self.has_moved |= state == State.MOVING
        # After a restart in a press, the arm goes on pressing until it is enabled.
        if not self.was_enabled or (not self.has_moved and self.sensor.is_relieved()):
            zeroing = Zeroing.TAKE_ZERO
        elif state == State.MOVING and not (
            self.off_path or self.force_limit.tolerance or self.set_down.is_active
        ):
            zeroing = Zeroing.TRACK_ZERO
        if seconds > 1.5 * self.dt:
            self.sensor.note_skip(seconds - self.dt)
        self.effort_watchdog.update(reading.tau, seconds, self.was_enabled, state == State.MOVING)
        self.sensor.note_grip(may_hold or reading.grip == Grip.GRASPED)
        self.sensor.update(
            self.measured, self.effort_watchdog.effort, &self.filter.state, seconds, zeroing
        )
        self.force_limit.update(seconds)
        if command.mode in (Mode.HOLD, Mode.TRACK):
            self.back_off.note(self.measured)
        else:
            self.back_off.forget()

    cdef bint play(self, const Order* order) noexcept nogil:
        """Makes ready for an order to play or resume. Returns whether the motion can `begin`."""
        cdef bint resumes = order.opcode == Opcode.RESUME
        cdef double most_error = TUNING.start_error
        if resumes and not (<Player>self.player_of_slot[order.slot]).is_paused:
            return False
        self.slot = order.slot
        self.player = self.player_of_slot[self.slot]
        self.compliance = self.compliance_of_slot[self.slot]
        if not resumes:
            (<Player>self.player).load(self.link.memory.motions[self.slot])
            (<Compliance>self.compliance).load(self.link.memory.contact_tables[self.slot])
            self.set_down.begin()
        elif (<Compliance>self.compliance).land_again(<Player>self.player, self.filter.state.q):
            most_error = TUNING.posture_error
        # A motion that was planned from another pose was checked for another path.
        if not self._distance_to(&(<Player>self.player).target) < most_error:
            return False
        self.pace, self.pausing, self.off_path = order.values[0], False, False
        (<Player>self.player).pace = 0 if resumes else self.pace
        (<Player>self.player).is_paused = False
        if resumes:
            self.gripper.resume()
        self.stream_timeout = order.value if order.value > 0 else INFINITY
        self.goal_time = self.time
        self.guarded_move.begin(order.values[1], &order.values[2])
        return True

    cdef void retarget(self, const double* goal) noexcept nogil:
        (<Player>self.player).retarget(goal)
        self.goal_time = self.time

    cdef void begin(self) noexcept nogil:
        """For an arm that leaves its hold."""
        self.path_brake.reset()
        self.contact.reset(&self.filter.state, self.measured, self.time)
        self.force_limit.begin()
        self.retreating, self.has_retreated = False, True

    cdef Event move(self) noexcept nogil:
        """One tick of the motion. Gives the event that ends it, or else PLAYED."""
        cdef Event event = GOES_ON
        if not self.filter.follow(self._target(<Player>self.player, <Compliance>self.compliance)):
            return Event.BAD_TARGET
        if self.pausing or self.back_off.stage != Stage.IDLE:
            self.gripper.pause((<Player>self.player).gripper)
        else:
            self.gripper.request((<Player>self.player).gripper)

        self.contact.track(&self.filter.state, self.measured)
        if self.is_fresh and self._shows_contact():
            self._collide(False)
        if self.must_retreat:
            return Event.COLLIDED
        if self.effort_watchdog.is_lost:
            self.must_retreat = True
            return Event.EFFORT_LOST
        if self.back_off.stage != Stage.IDLE:
            event = self._back_off()
        if self.back_off.stage != Stage.IDLE:
            return event
        return self._ending(<Player>self.player, <Compliance>self.compliance)

    cdef double stiffness(self) noexcept nogil:
        """That the servos should have while it moves."""
        return 0 if self.back_off.stage == Stage.RETURNING else (<Player>self.player).firmness

    cdef void begin_stop(self, Event event) noexcept nogil:
        """Chooses how to brake, for the event that ends the motion."""
        self.retreating = self.has_retreated = False
        if self.back_off.stage != Stage.IDLE:  # which this ends
            self.has_retreated = self.back_off.stage != Stage.RETURNING
            if self.contact.is_held or self.back_off.is_pressing(self.measured):
                self._retreat()
        elif self.must_retreat or (self.off_path and self.contact.is_held):
            self._retreat()
        elif not (
            self.off_path or self.guarded_move.behind or self.set_down.is_active
            or event in (Event.BAD_TARGET, Event.LEFT_PATH)
        ):
            self.path_brake.begin()
        (<Player>self.player).is_paused = event == Event.PAUSED

    cdef bint brake(self) noexcept nogil:
        """One tick of the stop. Returns whether the arm is at rest."""
        self.contact.track(&self.filter.state, self.measured)
        self.retreating &= self.is_fresh and self._distance_to(&self.detour) > TUNING.settled
        if self.retreating:
            self.filter.follow(&self.detour)
            return False
        if self.path_brake.step(<Player>self.player):
            return False
        self.filter.brake()
        if not self.filter.at_rest():
            return False
        # It retreats only once, or it would follow a sagging arm down.
        if self.is_fresh and not self.has_retreated and (
            (self.contact.error > self.contact.tolerance and not self.force_limit.tolerance)
            or self.force_limit.is_collision()
        ):
            self._retreat()
            return False
        return True

    cdef void stand_still(self) noexcept nogil:
        """For an arm that has long stood at its last command: to brake would be to set off."""
        self.filter.rest_at(self.filter.state.q)
        self.path_brake.reset()
        self.retreating, self.has_retreated = False, True

    cdef void end(self) noexcept nogil:
        """For an arm that no longer moves or brakes."""
        self.back_off.stage, self.must_retreat = Stage.IDLE, False
        self.force_limit.may_set_down = False

    cdef const JointState* _target(self, Player player, Compliance compliance) noexcept nogil:
        """Moves the player on, and gives whichever target has the say."""
        cdef double pace = 0 if self.off_path or self.pausing else self.pace
        if self.stream_timeout < INFINITY:  # whoever steers a stream may touch things on purpose
            self.force_limit.expect(NULL, INFINITY)
        pace = min(pace, compliance.max_pace)
        if self.guarded_move.force:  # it creeps, and the player would run ahead while it eased
            player.step(self.dt, min(pace, self.guarded_move.pace()))
        else:
            player.advance(self.dt, pace, TUNING.hold_urgency if self.off_path else 1)
        self.path_brake.record(player)
        compliance.update(player, self.off_path or (self.pausing and player.pace == 0))
        if not (self.off_path or self.guarded_move.force):
            self.set_down.update(player, self.measured, self.dt)
        if self.is_fresh and not self.off_path and (
            self.set_down.is_blocked or self.force_limit.is_collision()
        ):
            self._collide(True)
        self.filter.note_collision(self.off_path or self.set_down.is_active)

        if self.back_off.stage != Stage.IDLE:
            return &self.back_off.target
        if self.off_path:
            self._rejoin(player)
            return &self.detour
        if self.guarded_move.force:
            self.guarded_move.step(player, self.dt)
            return &self.guarded_move.target
        if self.set_down.is_active:
            return &self.set_down.target
        return &compliance.target if compliance.is_displaced else &player.target

    cdef bint _shows_contact(self) noexcept nogil:
        """Whether position error shows a new contact."""
        cdef bint is_felt = self.force_limit.force > TUNING.light * self.force_limit.contact_force
        cdef double error = self.contact.error - self.contact.tolerance
        self.contact.detect_hold(&self.filter.state, self.measured, self.time, self.off_path)
        if self.back_off.stage != Stage.IDLE:
            return False
        if self.off_path:
            if self.force_limit.is_exceeded():
                self.back_off.give_way(self.measured)
            return False
        if self.force_limit.tolerance:  # a soft arm gives way to the contact that is expected
            return error > self.contact.most_sag and not is_felt
        if self.contact.is_stalled() or (
            error > self.contact.tolerance * (self.sensor.is_gripping and self.contact.most_sag > 0)
        ):
            return True
        if self.sensor.is_sensed and self.sensor.speed < TUNING.slow and not is_felt:
            if not self.contact.most_sag:
                self.contact.note_sag(self.measured, TUNING.slow * self.dt)
        return False

    cdef void _collide(self, bint was_felt) noexcept nogil:
        """The motion then ends as a collision, unless a hand turns out to hold the arm."""
        if (<Compliance>self.compliance).mode == ContactMode.FOLLOW and self.sensor.is_gripping:
            self.must_retreat = True  # to retrace would be to pull against the handle
            return
        self.off_path = True
        self.set_down.begin()
        self.back_off.begin(self.measured, was_felt)

    cdef Event _back_off(self) noexcept nogil:
        cdef Verdict verdict = self.back_off.step(self.measured, self.dt)
        if verdict == Verdict.OBSTACLE:
            return Event.COLLIDED
        if verdict == Verdict.PUSH:
            return Event.PUSHED
        if verdict == Verdict.PULL:
            return Event.TAKEN
        if verdict == Verdict.HOLD or self.contact.is_held_too_long(self.time, True):
            self.back_off.stage, self.goal_time = Stage.IDLE, self.time
            memcpy(self.detour.q, self.filter.state.q, sizeof(self.detour.q))
            if not self.contact.is_held:
                self.contact.begin_hold(self.measured, self.time)
        return GOES_ON

    cdef Event _ending(self, Player player, Compliance compliance) noexcept nogil:
        cdef double error = self._distance_to(&player.target)
        cdef double servo_error = largest_difference(
            self.contact.expected, player.target.q, self.joints
        )
        cdef bint settled = not self.off_path and max(error, servo_error) < TUNING.settled
        cdef bint is_busy = compliance.is_busy or self.set_down.is_busy
        cdef bint may_yield = self.floats and self.is_fresh and self.off_path and player.pace == 0
        if may_yield and self.contact.is_pulled(&self.filter.state, self.measured):
            return Event.TAKEN
        if self.off_path and self.contact.is_held_too_long(self.time):
            return Event.HELD
        if self.guarded_move.has_touched():
            return Event.TOUCHED
        if self.time - self.goal_time > self.stream_timeout:
            return Event.STREAM_STALE
        if not self.off_path and error > TUNING.path_error:
            return Event.LEFT_PATH
        if self.collision_monitor.is_obstructed(self.opening):
            return Event.OBSTRUCTED
        if compliance.failure == Failure.NOTHING_THERE or self.guarded_move.has_given_up():
            return Event.NO_CONTACT
        if compliance.failure == Failure.NO_WAY_IN:
            return Event.JAMMED
        if compliance.failure == Failure.BLOCKED and not self.off_path:
            self._collide(True)
        elif settled and player.done and not (
            is_busy or (self.pausing and self.gripper.is_unfinished())
        ):
            return Event.ARRIVED
        elif settled and self.pausing and player.pace == 0:
            return Event.PAUSED
        return GOES_ON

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

    cdef double _distance_to(self, const JointState* target) noexcept nogil:
        """Radians from the command, on the worst joint."""
        return largest_difference(self.filter.state.q, target.q, self.joints)
