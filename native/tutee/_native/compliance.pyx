"""Moves the tool off its planned path, to hold a force, to follow a guide or to give way.

The offset is kept in the player's own target, so that a stop, a pause and a resume all go on from
where the command is. It changes only here, and so stands still while the arm brakes or holds.
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from tutee._native.admittance cimport landing_speed
from tutee._native.contact_table cimport table_after
from tutee._native.driver_io cimport clamp
from tutee._native.rotation cimport (
    quaternion_conjugate, quaternion_exp, quaternion_multiply
)
from tutee._native.search cimport Feeling, SearchStage
from tutee._native.vector cimport across, add, dot, length, limit, scale, shorten


cdef struct Tuning:
    # Feeling.
    double smoothing, zero_time  # seconds
    double lightest  # newtons that count as a touch, at least
    double touch_over_noise
    double drift  # newtons that the sensor's own zero may be out by, but for a new load
    double chatter  # times its average, that is no collision
    # Pressing.
    double fastest  # m/s of the offset
    double band  # of the force: an error that is small enough to go on
    double slowing  # of the force: the error at which the pace is halved
    double recovery  # delays in which the pace comes back. Sooner, and it would surge
    double lateness  # delays after which a change of force is felt
    double longest_landing, final_time  # seconds in which the force may settle
    # Following and inserting.
    double margin  # times the taught resistance, beyond which it yields
    double most_sprung  # the same, for a stroke that it has made and may have to hold
    double least_resistance  # of the taught work, which shows that something was there
    double patience  # seconds for which it may be blocked
    double stopping_force, search_force  # newtons, at least
    double rim_force, testing_force  # at most, in place of those, until it is in the hole
    double jam_force  # at least, against a jam in the hole
    double lever  # metres: the arm is as stiff to turn as a force at this lever is to push
    double free_torque, free_lever  # N·m, and metres times the force, that turn nothing
    double wedged_turn  # rad/s at most, in a hole
    double wedged_stiffness  # N/m at the lever, of a peg in its hole, at least
    double most_turn  # radians
    # Giving way.
    double least_push, full_push  # newtons
    double give_time, return_speed  # seconds, m/s
    double fade  # metres of offset that go in each metre of the path


# Tuned on the design arms and tasks of tests/support/contact_tasks.py.
cdef Tuning TUNING = Tuning(
    smoothing=0.008, zero_time=0.15, lightest=1.5, touch_over_noise=2, drift=4, chatter=6,
    fastest=0.03, band=0.12, slowing=0.08, recovery=4, lateness=0.7,
    longest_landing=3, final_time=2,
    margin=1.25, most_sprung=1.6, least_resistance=0.2, patience=6,
    stopping_force=6, search_force=9,
    rim_force=12, testing_force=28, jam_force=14,
    lever=0.22, free_torque=0.1, free_lever=0.01, most_turn=0.06,
    wedged_turn=0.01, wedged_stiffness=4500,
    least_push=3, full_push=12, give_time=0.25, return_speed=0.015, fade=0.3,
)
OVERTRAVEL = 0.03  # metres by which it may leave its path, to find or follow a contact
cdef double REACH = OVERTRAVEL - 0.0005  # so that it has stopped by then
cdef double MOST_SPRING = 0.02  # metres that a soft arm's command may go on, beyond its tool
FURTHEST_COMMAND = OVERTRAVEL + MOST_SPRING
cdef double LIFT_ERROR = 0.001  # metres


cdef class Compliance:
    """Owns one motion's offset from its path, and how far its present contact has got."""

    def __init__(self, robot, ForceSensor sensor, ForceLimit force_limit):
        self.chain, self.sensor, self.force_limit = sensor.chain, sensor, force_limit
        self.joints, self.dt = len(robot.joints), 1 / robot.rate_hz
        self.admittance, self.turning = Admittance(robot), Admittance(robot)
        self.yielding = Admittance(robot, is_guide=True)
        self.search = HoleSearch(self.dt, self.admittance.delay)
        self.max_pace = INFINITY

    cdef void load(self, const double* table) noexcept nogil:
        """For the start of a motion. `table` is laid out as in contact_table.pxd."""
        cdef int k
        self.table = <const TableHeader*>table
        self.is_displaced = self.is_busy = self.knows_pose = False
        self.failure, self.max_pace, self.mode = NO_FAILURE, INFINITY, ContactMode.FREE
        if not self.table.row_count:
            self.table = NULL
            return
        self.leg, self.phase_rate, self.final_seconds, self.chatter = -1, 0, 0, 0
        memset(&self.row, 0, sizeof(ContactRow))
        memset(self.joint_offset, 0, sizeof(self.joint_offset))
        memset(self.push, 0, sizeof(self.push))
        memset(self.zero, 0, sizeof(self.zero))
        for k in range(3):
            self.offset[k] = self.turn[k] = self.given[k] = self.steady[k] = 0
        self._begin_contact()

    cdef void update(self, Player player, bint is_frozen) noexcept nogil:
        """Call it after each tick of the player. While it `is_frozen`, the offset stands still."""
        cdef double before[3]
        if self.table == NULL:
            return
        self._look_up(player)
        self._feel()
        self._expect()
        if self.row.tolerance:  # or the force would change as the arm stiffens to hold
            player.firmness = 1
        if player.done and not self.search.stage:
            self.final_seconds += self.dt * (self.has_landed or self.mode != ContactMode.PRESS)
            self._check_resistance()
        self.is_busy = False
        if self.mode == ContactMode.FREE and not self.is_displaced:
            self.knows_pose = False
            if length(self.push) < TUNING.least_push or not length(self.row.give):
                return
        self._locate(player)
        if self.mode != ContactMode.FREE and not self.sensor.is_sensed:
            self.failure = NOTHING_THERE
        if self.final_seconds and (
            self.final_seconds > TUNING.final_time
            or self.calm_seconds > 2 * self.admittance.delay
            or not self.is_pressing
        ):
            self.final_seconds, is_frozen = INFINITY, True
        else:
            self.is_busy = self.mode == ContactMode.PRESS or self.is_pressing
        if not is_frozen:
            memcpy(before, self.offset, sizeof(before))
            self._give_way()
            self._touch()
            add(before, self.offset, -1)
            add(before, self.step, -1)
            self.admittance.note_advance(-dot(before, self.row.direction))
        self._displace(player)

    cdef bint land_again(self, Player player, const double* command) noexcept nogil:
        """For a paused press whose `command` has since been lifted straight off the surface. The
        lift joins the offset, so the clock waits while the tool lands. False in any other case."""
        cdef double lift[7]
        cdef double paused[7]
        cdef double aside[3]
        if self.mode not in (ContactMode.NEAR, ContactMode.PRESS):
            return False
        self.chain.forward(command, lift)
        self.chain.forward(player.target.q, paused)
        add(lift, paused, -1)
        across(lift, self.row.direction, aside)
        if length(aside) > LIFT_ERROR or -dot(lift, self.row.direction) < LIFT_ERROR:
            return False
        add(self.offset, lift, 1)
        self.is_pressing = self.has_landed = False
        self.final_seconds = self.error = 0
        memset(self.push, 0, sizeof(self.push))  # which is from before the pause
        memset(self.steady, 0, sizeof(self.steady))
        self.admittance.reset()
        self._displace(player)
        return True

    cdef void _look_up(self, Player player) noexcept nogil:
        """Sets `row`, and the pace that it allows."""
        cdef int k
        cdef const ContactRow* rows
        cdef double at, contact = self.row.contact
        cdef Py_ssize_t index
        while self.table.row_count and self.table.leg < player.leg:
            self.table = table_after(self.table)
        if player.leg == self.leg and player.pace > 1e-3 and player.phase > self.phase:
            self.phase_rate = (player.phase - self.phase) / (player.pace * self.dt)
        elif player.leg != self.leg:
            self.phase_rate = 0
        self.leg, self.phase, self.pace = player.leg, player.phase, player.pace
        self.max_pace = INFINITY
        if self.table.row_count and self.table.leg == player.leg:
            at = clamp(player.phase, 0, 1) * (self.table.row_count - 1)
            index = min(<Py_ssize_t>at, <Py_ssize_t>self.table.row_count - 2)
            rows, at = <const ContactRow*>(self.table + 1) + index, at - index
            self.row = rows[at > 0.5]
            if rows[0].mode == rows[1].mode:
                self.row.force = rows[0].force + at * (rows[1].force - rows[0].force)
            for k in range(3):
                self.row.give[k] = rows[0].give[k] + at * (rows[1].give[k] - rows[0].give[k])
            if self.phase_rate and not (self.has_landed and self.mode == ContactMode.NEAR):
                self.max_pace = min(rows[0].max_rate, rows[1].max_rate) / self.phase_rate
        else:
            memset(&self.row, 0, sizeof(ContactRow))
        self.mode = <ContactMode><int>self.row.mode
        if self.row.contact != contact:
            self._check_resistance()
            self._begin_contact()

    cdef void _begin_contact(self) noexcept nogil:
        self.is_pressing = self.has_landed = False
        self.error = self.calm_seconds = self.blocked_seconds = 0
        self.work = self.taught_work = self.shortfall = 0
        self.admittance.reset()
        self.yielding.reset()
        self.turning.reset()
        self.search.reset()

    cdef void _check_resistance(self) noexcept nogil:
        if self.work < TUNING.least_resistance * self.taught_work:
            self.failure = NOTHING_THERE

    cdef void _feel(self) noexcept nogil:
        cdef int k
        cdef bint is_free = self.mode == ContactMode.FREE and not self.row.tolerance
        cdef double quick = self.dt / (TUNING.smoothing + self.dt)
        cdef double slow = is_free * self.dt / (TUNING.zero_time + self.dt)
        cdef double calm = self.dt / (self.admittance.delay / 4 + self.dt)
        cdef double change[3]
        for k in range(6):
            self.zero[k] += (self.sensor.wrench[k] + 1e-9 - self.zero[k]) * slow
            self.push[k] += (
                (1e-9 if is_free else self.zero[k]) - self.sensor.wrench[k] - self.push[k]
            ) * quick
        for k in range(3):
            self.steady[k] += (self.push[k] - self.steady[k]) * calm
            change[k] = self.zero[k] - self.sensor.wrench[k] - self.push[k]
        self.chatter += (length(change) - self.chatter) * self.dt / (TUNING.zero_time + self.dt)
        self.zero[0] = clamp(self.zero[0], -TUNING.drift, TUNING.drift)
        self.zero[1] = clamp(self.zero[1], -TUNING.drift, TUNING.drift)
        self.zero[2] = min(self.zero[2], TUNING.drift)
        self.lightest = max(
            TUNING.lightest, TUNING.touch_over_noise * sqrt(self.sensor.force_variance)
        )

    cdef void _expect(self) noexcept nogil:
        cdef double wrench[6]
        cdef double force = max(self.row.force, self.force * self.is_pressing)
        memset(wrench, 0, sizeof(wrench))
        add(wrench, self.row.direction, -TUNING.margin * force)
        self.force_limit.expect(
            wrench, self.row.tolerance + TUNING.chatter * self.chatter * self.is_pressing
        )

    cdef void _locate(self, Player player) noexcept nogil:
        """Sets the planned `pose`, and its `step`."""
        cdef int j
        cdef double planned[MAX_JOINTS]
        cdef double turn[4]
        quaternion_conjugate(self.pose + 3, turn)
        for j in range(self.joints):
            planned[j] = player.target.q[j] - self.joint_offset[j]
        memcpy(self.step, self.pose, sizeof(self.step))
        self.chain.forward(planned, self.pose)
        add(self.step, self.pose, -1)
        scale(self.step, -1.0 if self.knows_pose else 0.0)
        quaternion_multiply(self.pose + 3, turn, turn)
        memcpy(self.spin, turn + 1, sizeof(self.spin))
        scale(self.spin, copysign(2, turn[0]) if self.knows_pose else 0.0)
        self.knows_pose = True

    cdef void _touch(self) noexcept nogil:
        """One tick of whatever contact the row has."""
        cdef double resistance, felt = dot(self.push, self.row.direction)
        if self.row.must_resist:
            resistance = fabs(dot(self.steady, self.row.direction)) - self.lightest / 2
            self.work += max(resistance, 0.0) * dot(self.step, self.row.direction)
            self.work += dot(self.push + 3, self.spin)  # a wrist can turn a door that it holds
            self.taught_work += self.row.force * dot(self.step, self.row.direction)
        if self.mode == ContactMode.FREE:
            self._fade()
        elif self.mode == ContactMode.FOLLOW:
            self._follow()
        elif self.mode == ContactMode.INSERT:
            self._insert()
        elif self.is_pressing or felt > self.lightest:
            self._press(max(self.row.force, 1.5 * self.lightest))
            self.lost_seconds = self.lost_seconds + self.dt if felt < self.lightest / 2 else 0
            self.is_pressing = self.lost_seconds < 2 * self.admittance.delay
        elif self.mode == ContactMode.PRESS:
            self._seek()
        if self.row.is_guided and self.mode == ContactMode.PRESS:
            self._yield(0)
            self._turn()

    cdef void _seek(self) noexcept nogil:
        """Holds the clock, and goes on towards a surface that is not where it was taught."""
        cdef double speed = landing_speed(self.row.force, self.admittance.delay)
        self.max_pace, self.has_landed = 0, False
        add(self.offset, self.row.direction, speed * self.dt - dot(self.step, self.row.direction))
        if dot(self.offset, self.row.direction) > REACH:
            self.failure = NOTHING_THERE

    cdef void _press(self, double force) noexcept nogil:
        """Along the direction, force alone moves the tool. Across it, the path does."""
        cdef double vector[3]
        cdef double change[3]
        cdef const double* direction = self.row.direction
        cdef double felt = dot(self.push, direction)
        cdef double band = max(TUNING.band * force, self.lightest)
        cdef double steady_error = force - dot(self.steady, direction)
        cdef double lateness = TUNING.lateness * self.admittance.delay
        cdef double speed, most, spring
        if not self.is_pressing:
            self.admittance.note_touch(felt)
            self.is_pressing, self.has_landed, self.force = True, False, force
            self.seconds = self.calm_seconds = self.lost_seconds = 0
        self.seconds += self.dt
        self.calm_seconds = self.calm_seconds + self.dt if fabs(steady_error) < band else 0
        memset(vector, 0, sizeof(vector))
        add(vector, direction, steady_error)
        if not self.search.stage:  # which disturbs the force by itself
            self.admittance.adapt(vector, 1.5 * band + self.chatter)
        if self.has_landed:
            self._slow_for(fabs(steady_error), force)
            across(self.step, direction, change)
            if self.pace > 1e-3:
                self.max_pace = min(self.max_pace, self.pace * self.admittance.stride(change, band))
        else:
            self.max_pace = 0
            if self.search.is_inside:  # where friction would pass for something soft
                self.admittance.stiffness = max(self.admittance.stiffness, self.yielding.stiffness)
            else:
                self.admittance.measure_stiffness(felt, force)
            if self.calm_seconds > 2 * self.admittance.delay or (
                self.seconds > TUNING.longest_landing
            ):
                self.has_landed = True

        # What feels soft may have something hard under it.
        most = landing_speed(force, self.admittance.delay)
        # A change of the goal is fed forward, so it is no error until it should have been felt.
        if self.has_landed:
            self.due += (self.force - self.due) * self.dt / lateness
        else:
            self.due = force
        speed = clamp(self.admittance.speed_for(self.due - felt), -TUNING.fastest, most)
        if felt < self.lightest and self.search.stage and force:
            speed = most
        memset(vector, 0, sizeof(vector))
        add(vector, direction, speed * self.has_landed)
        self.admittance.follow_slope(vector, self.step, change)
        spring = (force - self.force) / self.admittance.stiffness
        spring = clamp(spring, -TUNING.fastest * self.dt, most * self.dt * self.has_landed)
        self.force = self.force + spring * self.admittance.stiffness if self.has_landed else force
        speed += (spring + dot(change, direction) - dot(self.step, direction)) / self.dt
        add(self.offset, direction, speed * self.dt)
        spring = clamp(felt / self.admittance.stiffness, 0, MOST_SPRING)
        if dot(self.offset, direction) - self.row.depth > REACH + spring:
            self.failure = NOTHING_THERE
        elif dot(self.offset, direction) < -2 * REACH - self.row.seat:
            self.failure = BLOCKED

    cdef void _insert(self) noexcept nogil:
        """It follows the path until it is stopped. Near the end that is the seat, and anywhere
        else it searches."""
        cdef int k
        cdef Feeling now
        cdef double slide[3]
        cdef const double* axis = self.row.direction
        cdef double stopping = max(
            TUNING.margin * self.row.force, TUNING.stopping_force, 1.5 * self.lightest
        )
        cdef double force = stopping + TUNING.search_force - TUNING.stopping_force
        if not self.search.is_inside:  # so a tight fit is not forced onto the rim
            stopping, force = min(stopping, TUNING.rim_force), min(force, TUNING.testing_force)
        elif self.search.stage:
            force = max(force, TUNING.jam_force)
        if self.search.stage > SearchStage.PUSHING:
            force = TUNING.search_force
        for k in range(3):
            now.axis[k], now.push[k] = axis[k], self.steady[k]
            now.tool[k] = self.sensor.geometry.pose[k]
            now.gap[k] = self.pose[k] + self.offset[k] - now.tool[k]
        if not self.is_pressing:
            if dot(self.push, axis) < stopping:
                across(self.step, axis, slide)
                if self.search.is_inside and length(slide) > length(self.step) / 3:
                    add(self.offset, slide, -1)  # the teacher was still looking for the hole
                self._yield(0)
                self._turn()
                return
            if self.row.depth - dot(self.offset, axis) > self.row.seat:
                self.search.begin(&now, self.row.aside)
        self._press(0 if self.search.stage >= SearchStage.GIVING_UP else force)
        if self.search.stage < SearchStage.SLIDING:
            self._yield(0)
            if self.search.is_inside or not self.search.stage:
                self._turn()
        if not self.search.stage:
            self.search.is_inside = True
            return
        self.max_pace = 0
        self.has_landed |= self.search.stage != SearchStage.PUSHING
        now.force, now.stiffness = force, self.admittance.stiffness
        self.search.update(&now, self.offset)
        if self.search.stage == SearchStage.GIVEN_UP:
            self.failure = NO_WAY_IN
        elif not self.search.stage:
            self.is_pressing = False

    cdef void _follow(self) noexcept nogil:
        """Along the way it pushes with what was taught and a margin, and then yields there too."""
        cdef double felt = dot(self.push, self.row.direction)
        cdef double most = TUNING.margin * self.row.force + self.lightest
        cdef double least = -max(self.row.force / 2, TUNING.margin * self.row.pull) - self.lightest
        cdef double along = felt - clamp(felt, least, most)
        cdef double before = dot(self.offset, self.row.direction)
        self._yield(along)
        self._turn()
        if self.row.seat and felt > most:  # the end of the guide has come early
            add(self.offset, self.step, -1)
        self.shortfall += before - dot(self.offset, self.row.direction)
        if not self.row.seat:
            self.blocked_seconds = max(self.blocked_seconds + copysign(self.dt, felt - most), 0.0)
        if self.blocked_seconds > TUNING.patience or length(self.offset) > REACH or (
            self.row.must_resist and self.shortfall > self.row.depth / 2
        ):
            self.failure = BLOCKED

    cdef void _yield(self, double along) noexcept nogil:
        """To `along` newtons along the direction, and to any force across it."""
        cdef double excess[3]
        cdef double change[3]
        cdef double force = max(self.row.force, TUNING.search_force)
        cdef double sprung = dot(self.row.sprung, self.row.sprung)
        across(self.push, self.row.direction, excess)
        if sprung:
            sprung = clamp(dot(excess, self.row.sprung) / sprung, 0, TUNING.most_sprung)
            add(excess, self.row.sprung, -sprung)
        shorten(excess, self.lightest / 2)
        add(excess, self.row.direction, along)
        if not self.is_pressing:
            self._slow_for(length(excess), 2 * force)
        if not self.search.stage:
            self.yielding.adapt(excess, self.lightest + self.chatter)
        scale(excess, -self.yielding.speed_for(1))
        limit(excess, 2 * landing_speed(force, self.yielding.delay))
        add(self.offset, excess, self.dt)
        if self.mode == ContactMode.FOLLOW:
            self.yielding.follow_slope(excess, self.step, change)
            across(change, self.row.direction, change)  # nothing would correct it along the way
            add(self.offset, change, 1)

    cdef void _turn(self) noexcept nogil:
        """Yields to torque. A peg wedges with little of that, so there it learns a higher gain."""
        cdef double excess[3]
        memcpy(excess, self.push + 3, sizeof(excess))
        shorten(excess, TUNING.free_torque + TUNING.free_lever * length(self.push))
        scale(excess, 1 / TUNING.lever)
        self.turning.adapt(excess, 2 * self.lightest)
        scale(excess, -self.turning.speed_for(1) / TUNING.lever)
        if self.search.is_inside and self.is_pressing:
            self.turning.least_stiffness = TUNING.wedged_stiffness
            if length(self.turning.mean) > self.lightest / 4:  # so this may not be its seat
                self.calm_seconds = 0
        if self.search.is_inside:
            limit(excess, TUNING.wedged_turn)
        add(self.turn, excess, self.dt)
        limit(self.turn, TUNING.most_turn)

    cdef void _slow_for(self, double error, double force) noexcept nogil:
        """Whatever disturbs the force comes with travel, so a slower pace lessens it."""
        cdef double delays = 0.5 if error > self.error else TUNING.recovery
        self.error += (error - self.error) * self.dt / (delays * self.admittance.delay + self.dt)
        error = self.error / max(TUNING.slowing * force, self.lightest)
        self.max_pace = min(self.max_pace, 2 / (1 + 3 * error * error))

    cdef void _give_way(self) noexcept nogil:
        """As a damped spring, by up to `give`. Never downwards, where a load would take it."""
        cdef int k
        cdef double wanted, speed
        cdef double push[3]
        memcpy(push, self.push, sizeof(push))
        shorten(push, max(TUNING.least_push, self.lightest) + self.sensor.uncertainty)
        push[2] = min(push[2], 0.0)
        for k in range(3):
            wanted = self.row.give[k] * clamp(-push[k] / TUNING.full_push, -1, 1)
            speed = (wanted - self.given[k]) / TUNING.give_time
            if speed * self.given[k] < 0:  # gently back, since it may meet what pushed it
                speed = copysign(min(fabs(speed) + 1e-3, TUNING.return_speed), speed)
                speed = clamp(speed, -fabs(self.given[k]) / self.dt, fabs(self.given[k]) / self.dt)
            self.given[k] += clamp(speed, -TUNING.fastest, TUNING.fastest) * self.dt
            self.given[k] = clamp(self.given[k], -self.row.give[k], self.row.give[k])

    cdef void _fade(self) noexcept nogil:
        """Once it is clear of a contact, it rejoins the path as it travels."""
        cdef double size = max(length(self.offset), TUNING.lever * length(self.turn))
        cdef double gone = TUNING.fade * length(self.step) * (not self.row.keeps_offset)
        cdef double share = 1 - gone / size if size > gone else 0
        scale(self.offset, share)
        scale(self.turn, share)

    cdef void _displace(self, Player player) noexcept nogil:
        """Puts the offset into the player's target, and sets `target`."""
        cdef int j
        cdef double pose[7]
        cdef double joints[MAX_JOINTS]
        cdef double change
        self.target = player.target
        for j in range(self.joints):
            self.target.q[j] = joints[j] = player.target.q[j] - self.joint_offset[j]
        self.is_displaced = length(self.offset) + length(self.turn) + length(self.given) > 0
        if self.is_displaced:
            memcpy(pose, self.pose, sizeof(pose))
            add(pose, self.offset, 1)
            add(pose, self.given, 1)
            quaternion_exp(self.turn, pose + 3)
            quaternion_multiply(pose + 3, self.pose + 3, pose + 3)
            self.chain.track(pose, joints)
        for j in range(self.joints):
            change = joints[j] - self.target.q[j] - self.joint_offset[j]
            self.joint_offset[j] = joints[j] - self.target.q[j]
            self.target.q[j] = player.target.q[j] = joints[j]
            self.target.v[j] += change / self.dt
