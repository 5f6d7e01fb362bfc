"""Looks for the way in, when an insertion is stopped early: a spiral, while pressing lightly.

Over the hole, the arm's own springiness drops the tool in a little, and the wall catches it. The
command is ahead of the tool by then, so it goes back, and pushes on from there. A tilted peg is
caught a little before it fits, so a small, slow spiral then tries the places around.
"""

from libc.math cimport M_PI, cos, fabs, hypot, sin
from libc.string cimport memcpy, memset

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport across, add, dot, length, limit, scale


cdef struct Tuning:
    double radius, seconds  # within what docs/force.md promises
    double release  # seconds, after those
    # The whole spiral.
    double pitch  # metres between turns, which is the least clearance that cannot be missed
    double slowest, fastest  # m/s
    double catch_force  # newtons that a catch would give, were the arm as stiff sideways
    double area_rate  # m²/s at least, for which a slow search widens its pitch
    double turn_rate  # rad/s at most, since servos that lag would shrink a quicker circle
    double friction  # as a coefficient, on an arm that is as stiff sideways
    double most_slack, centring  # metres; seconds in which so soft an arm finds its centre
    # The small one.
    double small_radius, small_pitch, small_share  # metres, metres, and of the other's speed
    double skipped  # metres of the whole spiral that it stands in for
    # What counts.
    double dropped, dip  # of the pressing force that is left, and metres, once it has dropped in
    double caught  # of the same force: with this much more sideways than friction, it is caught
    double deviations  # of how the tool trails, that are a catch too
    double entered  # metres past where it was stopped


# Tuned on the design arms and pegs of tests/support/contact_tasks.py.
cdef Tuning TUNING = Tuning(
    radius=0.0048, seconds=9.5, release=0.4,
    pitch=0.00045, slowest=0.007, fastest=0.02, catch_force=33, area_rate=6e-6, turn_rate=12,
    friction=0.7, most_slack=0.0015, centring=1,
    small_radius=0.0014, small_pitch=0.0005, small_share=0.45, skipped=0.002,
    dropped=0.35, dip=0.0002, caught=0.6, deviations=4, entered=0.0012,
)


cdef void spiral_point(
    const double* axis, double radius, double angle, double* point
) noexcept nogil:
    """Adds to `point` a vector across the axis."""
    cdef double first[3]
    cdef double second[3]
    first[:] = [fabs(axis[0]) < 0.9, fabs(axis[0]) >= 0.9, 0]
    across(first, axis, first)
    scale(first, 1 / length(first))
    second[0] = axis[1] * first[2] - axis[2] * first[1]
    second[1] = axis[2] * first[0] - axis[0] * first[2]
    second[2] = axis[0] * first[1] - axis[1] * first[0]
    add(point, first, radius * cos(angle))
    add(point, second, radius * sin(angle))


cdef inline double sideways(const Feeling* now) noexcept nogil:
    cdef double force[3]
    across(now.push, now.axis, force)
    return length(force)


cdef class HoleSearch:
    """Owns how far one insertion's search has got. It moves the offset across the axis only."""

    def __init__(self, double dt, double delay):
        self.dt, self.delay = dt, delay

    cdef void reset(self) noexcept nogil:
        self.stage, self.seconds = NOT_SEARCHING, 0

    cdef void begin(self, double level) noexcept nogil:
        """The tool has been stopped this far along the axis."""
        self.stage, self.stage_seconds, self.axial, self.level = TESTING, 0, 0, level
        self.whole.angle, self.small.angle = 0, -1

    cdef void update(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double away[3]
        cdef double tool[3]
        cdef double most
        if not self.seconds:
            memcpy(self.origin, offset, sizeof(self.origin))
            memcpy(self.home, now.tool, sizeof(self.home))
            self.slack = 0
        self.seconds += self.dt
        self.stage_seconds += self.dt
        self.axial += (dot(now.push, now.axis) - self.axial) * self.dt / (self.delay / 4 + self.dt)

        if self.stage >= GIVING_UP:
            self.stage = GIVEN_UP if self.stage_seconds > TUNING.release else GIVING_UP
        elif self.seconds > TUNING.seconds:
            self._enter(GIVING_UP, now)
        elif self.stage == TESTING:
            self._test(now, offset)
        elif self.stage == RETURNING:
            self._return(now, offset)
        elif self.stage == PROBING and (
            self._has_dropped(now) or dot(now.tool, now.axis) > self.stage_level + 2 * TUNING.dip
        ):
            self._enter(RETURNING, now)
        elif self.stage == PROBING:
            self._probe(now, offset)
        elif self._is_caught(now) or self._has_dropped(now):
            self.small.angle = 0
            self._enter(RETURNING, now)
        else:
            self._circle(now, offset)

        memcpy(away, offset, sizeof(away))
        add(away, self.origin, -1)
        across(away, now.axis, away)
        memcpy(tool, now.tool, sizeof(tool))
        add(tool, self.home, -1)
        across(tool, now.axis, tool)
        # The command may pass the radius only by as much as the tool stays behind it.
        most = TUNING.radius + clamp(length(away) - length(tool), 0, self.slack)
        if length(away) > most:
            add(offset, away, max(most / length(away) - 1, -TUNING.fastest * self.dt / most))

    cdef void _enter(self, SearchStage stage, const Feeling* now) noexcept nogil:
        self.stage, self.stage_seconds, self.stage_level = stage, 0, dot(now.tool, now.axis)

    cdef void _test(self, const Feeling* now, const double* offset) noexcept nogil:
        """Goes on with a spiral once the tool has stood blocked for a moment."""
        if dot(now.tool, now.axis) > self.level + TUNING.entered:
            self._enter(NOT_SEARCHING, now)
        elif self.axial < 0.6 * now.force:
            self.stage_seconds = 0
        elif self.whole.angle and self.stage_seconds > self.delay / 2:
            self._enter(PROBING if self.small.angle >= 0 else CIRCLING, now)
        elif self.stage_seconds > 3 * self.delay:
            memcpy(self.sag, now.gap, sizeof(self.sag))
            memcpy(self.centre, offset, sizeof(self.centre))
            self.friction, self.behind, self.unevenness = now.force / 2, 0, TUNING.pitch / 4
            self.whole.speed = clamp(
                TUNING.catch_force / (now.stiffness * self.delay), TUNING.slowest, TUNING.fastest
            )
            self.whole.growth = max(TUNING.pitch, TUNING.area_rate / self.whole.speed) / (2 * M_PI)
            self.small.speed = TUNING.small_share * self.whole.speed
            self.small.growth = TUNING.small_pitch / (2 * M_PI)
            self.slack = min(TUNING.friction * now.force / now.stiffness, TUNING.most_slack)
            self.whole.angle = self.slack / 2 / self.whole.growth
            self._enter(CIRCLING, now)

    cdef void _circle(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double step[3]
        cdef double most = 1.2 * self.whole.speed * self.dt
        # Pressing bends a soft arm sideways, so the centre goes where the tool circles its home.
        memcpy(step, now.tool, sizeof(step))
        add(step, self.home, -1)
        across(step, now.axis, step)
        add(self.centre, step, -self.dt * self.slack / TUNING.most_slack / TUNING.centring)
        memcpy(step, self.centre, sizeof(step))
        spiral_point(now.axis, self.whole.growth * self.whole.angle, self.whole.angle, step)
        add(step, offset, -1)
        across(step, now.axis, step)
        if length(step) <= most:  # or it is on its way back from a catch
            self._advance(&self.whole, 1)
        limit(step, most)
        add(offset, step, 1)
        memset(self.heading, 0, sizeof(self.heading))
        spiral_point(now.axis, 1, self.whole.angle + M_PI / 2, self.heading)

    cdef bint _is_caught(self, const Feeling* now) noexcept nogil:
        """A catch shows in the tool's position sooner than in its effort."""
        cdef double smoothing = self.dt / (4 * self.delay + self.dt)
        cdef double lost = dot(self.sag, self.heading) - dot(now.gap, self.heading) - self.behind
        cdef double usual = TUNING.deviations * self.unevenness + now.force / now.stiffness / 2
        self.friction += (sideways(now) - self.friction) * smoothing
        self.behind += lost * smoothing
        self.unevenness += (fabs(lost) - self.unevenness) * smoothing
        return sideways(now) > self.friction + TUNING.caught * now.force or (
            lost > usual and self.stage_seconds > 3 * self.delay
        )

    cdef bint _has_dropped(self, const Feeling* now) noexcept nogil:
        cdef double level = dot(now.tool, now.axis)
        return level > self.level + TUNING.entered or (
            self.axial < TUNING.dropped * now.force and level > self.stage_level + TUNING.dip
        )

    cdef void _return(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double step[3]
        memcpy(step, now.gap, sizeof(step))
        add(step, self.sag, -1)
        across(step, now.axis, step)
        scale(step, min(4 * self.dt / self.delay, 0.5))
        limit(step, TUNING.fastest * self.dt)
        add(offset, step, 1)
        if self.stage_seconds > self.delay:
            self._enter(TESTING, now)

    cdef void _probe(self, const Feeling* now, double* offset) noexcept nogil:
        """By steps, so that its centre moves as the tool yields to a wall. It waits for that."""
        cdef Spiral* small = &self.small
        spiral_point(now.axis, -self._small_radius(), small.angle, offset)
        self._advance(small, clamp(1.8 - sideways(now) / now.force, 0.1, 1))
        spiral_point(now.axis, self._small_radius(), small.angle, offset)
        if small.growth * small.angle > TUNING.small_radius:
            small.angle = -1
            self.whole.angle += TUNING.skipped / (self.whole.growth * hypot(4, self.whole.angle))
            self._enter(CIRCLING, now)

    cdef double _small_radius(self) noexcept nogil:
        return self.small.growth * self.small.angle + self.slack * min(self.small.angle / M_PI, 1.0)

    cdef void _advance(self, Spiral* spiral, double share) noexcept nogil:
        cdef double speed = spiral.speed * min(self.stage_seconds / self.delay, 1.0)
        cdef double rate = speed / (spiral.growth * hypot(1, spiral.angle))
        spiral.angle += share * min(rate, TUNING.turn_rate) * self.dt
