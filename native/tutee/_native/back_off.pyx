"""Takes the arm back the way it came from a contact, and so finds out what it has met.

How fast a force rises does not tell a hand from a wall. Backing off does: the arm comes away from
a wall, and its force falls. A hand that grips keeps the arm where it is, and one that pushes
keeps its force.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from tutee._native.driver_io cimport clamp
from tutee._native.effort cimport share_of
from tutee._native.safety cimport JointLimits
from tutee._native.vector cimport add, dot, limit


cdef struct Tuning:
    # Metres, of the arm's fastest point.
    double trail_step
    double clearance  # behind the place where the contact was noticed
    double probe  # further, at least
    double furthest  # docs/safety.md promises 10 mm, and the arm may overshoot
    double furthest_release  # less, since an arm that is unloaded springs back as well
    double probe_speed  # m/s
    double damping  # N·s/m with which the tool goes with a force that is left
    # Seconds.
    double longest_release
    double lateness  # by which a contact is noticed
    double longest_return  # for an arm that cannot reach its target
    double longest_push  # as docs/safety.md promises
    # Shares of `contact_force`.
    double nothing, gone, push, pull
    # Shares of the greatest force since probing began.
    double spring  # what falls below this was an obstacle, if a soft one
    double steady  # what stays above this was not


# Chosen on the arm "stiff" of tests/support/contact_arms.py, and on the built-in arm.
cdef Tuning TUNING = Tuning(
    trail_step=0.001, clearance=0.002, probe=0.003, furthest=0.009, furthest_release=0.008,
    probe_speed=0.05, damping=600, longest_release=0.4, lateness=0.008, longest_return=1.5,
    longest_push=1.0, nothing=0.04, gone=0.15, push=0.3, pull=0.7, spring=0.9, steady=0.97,
)


cdef class BackOff:
    """Owns the last centimetres of the arm's path, and the progress of one retreat along them."""

    def __init__(self, ForceLimit force_limit, ContactMonitor contact, bint floats):
        self.force_limit, self.contact, self.floats = force_limit, contact, floats
        self.sensor, self.filter = force_limit.sensor, force_limit.filter
        self.joints = force_limit.joints

    cdef void note(self, const double* measured) noexcept nogil:
        """Call it for every new reading while the arm follows commands."""
        if self.trail_size and self._between(measured, self.trail[self.newest]) < TUNING.trail_step:
            return
        self.newest = (self.newest + 1) % TRAIL_SLOTS
        self.trail_size = min(self.trail_size + 1, TRAIL_SLOTS)
        memcpy(self.trail[self.newest], measured, sizeof(self.trail[0]))

    cdef void forget(self) noexcept nogil:
        self.trail_size = 0

    cdef void begin(self, const double* measured, bint was_felt) noexcept nogil:
        cdef int age, j, last
        cdef double distance
        cdef const double* earlier
        memcpy(self.way[0], measured, sizeof(self.way[0]))
        self.way_size = 1
        for age in range(self.trail_size):
            earlier = self.trail[(self.newest - age + TRAIL_SLOTS) % TRAIL_SLOTS]
            distance, last = self._between(earlier, measured), self.way_size - 1
            if distance < self.distances[last] - TUNING.trail_step:
                break  # the arm turned there, so to go on would lead back to the contact
            if distance > self.distances[last] + TUNING.trail_step / 2:
                memcpy(self.way[last + 1], earlier, sizeof(self.way[0]))
                self.distances[last + 1], self.way_size = distance, last + 2
        last = min(self.way_size - 1, 3)
        for j in range(self.joints):
            self.direction[j] = (self.way[last][j] - measured[j]) / (self.distances[last] + 1e-9)
        self.seconds, self.was_felt, self.probe_force = 0, was_felt, 0
        distance = TUNING.clearance + TUNING.lateness * self.sensor.speed * was_felt
        if self.force_limit.link_force:  # which moves far less than the fastest point
            distance = TUNING.furthest
        self.was_pressing = was_felt and not self.force_limit.link_force and (
            self.force_limit.tolerance > 0
            or self.force_limit.initial_force > TUNING.push * self.force_limit.contact_force
        )
        self._aim(min(distance, TUNING.furthest - TUNING.probe))
        self._enter(RETURNING)

    cdef void give_way(self, const double* measured) noexcept nogil:
        """For a hand that is known to be there: stops pressing on it, and waits."""
        self.seconds, self.probe_force = 0, 0
        self._aim_at(measured)
        self._enter(WAITING)

    cdef Verdict step(self, const double* measured, double dt) noexcept nogil:
        """Updates `target`. After any verdict but UNDECIDED, the retreat is over."""
        cdef int j
        cdef double effort[MAX_JOINTS]
        cdef double against = 0, force = self.force_limit.new_force(effort)
        cdef double contact_force = self.force_limit.contact_force
        self.seconds += dt
        cdef bint has_settled = self.seconds - self.stage_began > 2 * self.sensor.lag
        if self.stage == WAITING:
            if has_settled and self._is_pulled(effort, force):
                return PULL
            if self.seconds < TUNING.longest_push:
                return UNDECIDED
            if self.probe_force / 2 < force < TUNING.steady * self.probe_force:
                return OBSTACLE  # a very soft one
            return PUSH
        if self.stage == SETTLING:
            self.probe_force = max(self.probe_force, force)
            return self._judge(measured, force) if has_settled else UNDECIDED
        if self.stage == RELEASING:
            self._release(measured, dt)
            return UNDECIDED

        for j in range(self.joints):
            against -= effort[j] * self.direction[j]
        if self._is_soft(force):
            if against > TUNING.nothing * contact_force and self._has_stayed(measured):
                return HOLD
        elif against > contact_force:  # it is jammed, or gripped
            self.probe_distance = self.distance = 0
            self._aim_at(measured)
            # What the fingers hold may be fixed, and then only to stand still relieves it.
            if self.sensor.is_gripping or not self._begin_release(force):
                self._enter(SETTLING)
            return UNDECIDED
        if self.stage == PROBING:
            if self.distance >= min(TUNING.furthest, self.distances[self.way_size - 1]) or (
                self.distance >= self.probe_distance + TUNING.probe
                and force < TUNING.gone * contact_force
                and self._has_followed(measured)
            ):
                self._enter(SETTLING)
            else:
                self._aim(self.distance + TUNING.probe_speed * dt)
        elif self.seconds > TUNING.longest_return or (
            self._between(self.filter.state.q, self.target.q) < TUNING.trail_step
            and self.sensor.chain.travel(&self.sensor.geometry, self.filter.state.v)
            < 2 * TUNING.probe_speed
        ):
            memcpy(self.probe_start, measured, sizeof(self.probe_start))
            self.probe_distance, self.probe_force = self.distance, force
            if not self._begin_release(force):
                self._enter(PROBING)
        return UNDECIDED

    cdef bint is_pressing(self, const double* measured) noexcept nogil:
        """Whether the command is still beyond the arm, or on its way there."""
        cdef int j
        cdef double behind = 0
        for j in range(self.joints):
            behind += self.direction[j] * (
                self.filter.state.q[j] - self.contact.sag[j] - measured[j]
            )
        return self.stage == RETURNING and behind < 0

    cdef bint _begin_release(self, double force) noexcept nogil:
        """Whether the tool presses on something that retracing its path would not leave."""
        cdef int j
        cdef double start[MAX_JOINTS]
        cdef double least = TUNING.push * self.force_limit.contact_force
        if not self.was_pressing or self.force_limit.pressing_force(self.pressing) < least:
            return False
        for j in range(self.joints):
            start[j] = self.way[0][j] + self.contact.sag[j]
        self.sensor.chain.forward(start, self.origin)
        self.sensor.chain.forward(self.target.q, self.pose)
        self.probe_force = force
        self._enter(RELEASING)
        return True

    cdef void _release(self, const double* measured, double dt) noexcept nogil:
        cdef double velocity[3]
        cdef double force = self.force_limit.pressing_force(velocity)
        cdef bint has_reversed = dot(velocity, self.pressing) < 0
        if has_reversed:  # the tool is held on both sides, and to go on would make it swing
            self._aim_at(measured)
        if (
            has_reversed
            or force < TUNING.gone * self.force_limit.contact_force
            or self.seconds - self.stage_began > TUNING.longest_release
        ):
            self._enter(SETTLING)
            return
        limit(velocity, TUNING.probe_speed * TUNING.damping)
        add(self.pose, velocity, dt / TUNING.damping)
        add(self.pose, self.origin, -1)
        limit(self.pose, TUNING.furthest_release)
        add(self.pose, self.origin, 1)
        self.sensor.chain.track(self.pose, self.target.q)

    cdef Verdict _judge(self, const double* measured, double force) noexcept nogil:
        cdef double contact_force = self.force_limit.contact_force
        if self.was_felt and force < TUNING.nothing * contact_force:
            return OBSTACLE
        if self._is_soft(force) and not self._has_followed(measured):
            return HOLD
        if force < max(TUNING.push * contact_force, TUNING.spring * self.probe_force):
            return OBSTACLE
        self._enter(WAITING)
        return UNDECIDED

    cdef bint _has_followed(self, const double* measured) noexcept nogil:
        """Whether the arm went back with the probe, and no hand has dragged it elsewhere."""
        cdef int j
        cdef double moved[MAX_JOINTS]
        cdef double probe = self.distance - self.probe_distance
        if probe < TUNING.trail_step:  # there was no way back to try
            return self.was_felt and self.contact.error < self.contact.tolerance
        for j in range(self.joints):
            moved[j] = measured[j] - self.probe_start[j]
        return (
            share_of(moved, self.direction, self.joints) > probe / 3
            and self.contact.error < self.contact.tolerance
        )

    cdef bint _has_stayed(self, const double* measured) noexcept nogil:
        return (
            self.contact.stalled_for > 4 * self.sensor.lag
            and self._between(measured, self.way[0]) < TUNING.trail_step / 2
        )

    cdef bint _is_soft(self, double force) noexcept nogil:
        """Whether the arm could lean on a hand by its tolerance, and keep the force limit."""
        return force * self.contact.tolerance <= self.force_limit.limit * self.contact.error

    cdef bint _is_pulled(self, double* effort, double force) noexcept nogil:
        """A force straight down may be a weight, under which a guided arm would fall."""
        cdef int j
        cdef double weight = max(share_of(effort, self.sensor.per_weight, self.joints), 0.0)
        cdef double least = TUNING.pull * self.force_limit.contact_force
        for j in range(self.joints):
            effort[j] -= weight * self.sensor.per_weight[j]
        return (
            self.floats
            and self.force_limit.tolerance < INFINITY  # a stream may be pressing on something
            and force > max(least, TUNING.steady * self.probe_force)
            and self.sensor.least_force(effort) > force / 3
        )

    cdef void _enter(self, Stage stage) noexcept nogil:
        self.stage, self.stage_began = stage, self.seconds

    cdef void _aim(self, double distance) noexcept nogil:
        """At the point of the way back that is this far along it, or at its end."""
        cdef int j, i = 0
        cdef double point[MAX_JOINTS]
        cdef double share = 0
        self.distance = min(distance, TUNING.furthest, self.distances[self.way_size - 1])
        while self.distances[i] < self.distance:
            i += 1
        if i:
            share = self.distances[i] - self.distance
            share /= self.distances[i] - self.distances[i - 1]
        for j in range(self.joints):
            point[j] = self.way[i][j] + share * (self.way[max(i - 1, 0)][j] - self.way[i][j])
        self._aim_at(point)

    cdef void _aim_at(self, const double* positions) noexcept nogil:
        cdef int j
        cdef JointLimits* limits
        for j in range(self.joints):
            limits = &self.filter.limits[j]
            self.target.q[j] = clamp(
                positions[j] + self.contact.sag[j], limits.allowed_lower, limits.allowed_upper
            )

    cdef double _between(self, const double* a, const double* b) noexcept nogil:
        """Metres, for two positions near the arm's."""
        cdef int j
        cdef double change[MAX_JOINTS]
        for j in range(self.joints):
            change[j] = a[j] - b[j]
        return self.sensor.chain.travel(&self.sensor.geometry, change)
