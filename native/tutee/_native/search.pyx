"""Looks for the way in, when an insertion is stopped early: a spiral, while pressing lightly.

The command follows the spiral, but may lead the measured tool by only a little more than it does
in free sliding. That bounds the force of a catch without waiting for delayed effort. The spiral
goes on while the tool is caught, so a tilted peg is drawn along the edge that it has dipped behind,
and into the hole. A tool that is held is let go now and then, so that friction lets it sink.
"""

from libc.math cimport M_PI, cos, fabs, hypot, sin
from libc.string cimport memcpy

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport across, add, dot, length, limit, scale


cdef struct Tuning:
    double radius, seconds  # within what docs/force.md promises
    double release  # seconds, after those
    # The spiral.
    double pitch  # metres between turns, which is the least clearance that cannot be missed
    double slowest, fastest  # m/s
    double catch_force  # newtons that a catch would give, were the arm as stiff sideways
    double area_rate  # m²/s at least, for which a slow search widens its pitch
    double turn_rate  # rad/s at most, since servos that lag would shrink a quicker circle
    double catching_up  # times the spiral's speed
    # The lead.
    double lead_margin  # times the present one
    double friction, most_pull  # sideways, of the pressing force: to spare, and at most
    double slow_change  # the share of its rate at which it shrinks, or grows while the tool is held
    # What counts. Metres.
    double behind  # the spiral, at which the tool is held
    double sinking, entered  # along the axis
    double dropped  # of the pressing force that is left, once the tool has dropped in
    # In delays.
    double pulling, waiting  # before it lets a held tool go, and for the tool to sink
    double turning  # for one that is jammed in the hole to turn and come free
    double enclosed  # seconds for which only the walls of a hole hold a tool


# Tuned on the design arms and pegs of tests/support/contact_tasks.py.
cdef Tuning TUNING = Tuning(
    radius=0.0045, seconds=9.4, release=0.4,
    pitch=0.00045, slowest=0.008, fastest=0.015, catch_force=25, area_rate=6e-6, turn_rate=12,
    catching_up=1.4, lead_margin=1.15, friction=0.3, most_pull=1.6, slow_change=0.2,
    behind=0.0003, sinking=0.0001, entered=0.0012, dropped=0.35,
    pulling=4, waiting=1.2, turning=8, enclosed=1.5,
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


cdef inline double width(const double* vector, const double* axis) noexcept nogil:
    """The vector's length across the axis."""
    cdef double rest[3]
    across(vector, axis, rest)
    return length(rest)


cdef class HoleSearch:
    """Owns how far one insertion's search has got. It moves the offset across the axis only."""

    def __init__(self, double dt, double delay):
        self.dt, self.delay = dt, delay

    cdef void reset(self) noexcept nogil:
        self.stage, self.is_inside = NOT_SEARCHING, False

    cdef void begin(self, const Feeling* now, const double* aside) noexcept nogil:
        """The tool has been stopped, and the hole was taught this far from its commanded place."""
        if not self.is_inside:
            memcpy(self.home, now.tool, sizeof(self.home))
            add(self.home, now.gap, 1)
            add(self.home, aside, 1)
        self.level = self.sunk_level = dot(now.tool, now.axis)
        self.seconds = self.speed = self.held_seconds = 0
        self._enter(PUSHING)

    cdef void update(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double level = dot(now.tool, now.axis)
        self.seconds += self.dt
        self.stage_seconds += self.dt
        self.still_seconds += self.dt
        if level > self.sunk_level + TUNING.sinking:
            self.sunk_level, self.still_seconds = level, 0
        self.sunk_level = min(self.sunk_level, level)

        if self.stage >= GIVING_UP:
            self.stage = GIVEN_UP if self.stage_seconds > TUNING.release else GIVING_UP
        elif level > self.level + TUNING.entered and self.stage != CIRCLING:
            self.stage, self.is_inside = NOT_SEARCHING, True
        elif self.seconds > TUNING.seconds:
            self._enter(GIVING_UP)
        elif self.stage != CIRCLING:
            self._wait(now, offset)
        elif level > self.level + TUNING.entered or (
            dot(now.push, now.axis) < TUNING.dropped * now.force and self.still_seconds < self.delay
        ) or (self.held_seconds and self.stage_seconds > TUNING.pulling * self.delay):
            self._enter(RELAXING)
        else:
            self._circle(now, offset)

    cdef void _enter(self, SearchStage stage) noexcept nogil:
        self.stage, self.stage_seconds, self.still_seconds = stage, 0, 0

    cdef void _wait(self, const Feeling* now, double* offset) noexcept nogil:
        """Goes on to the next stage once the tool has its force and sinks no further."""
        cdef double step[3]
        cdef double error = fabs(dot(now.push, now.axis) / now.force - 1)
        cdef bint is_jammed = self.is_inside and self.stage == PUSHING
        if self.stage == RELAXING and self.speed and self.stage_seconds < self.delay:
            self._lead(now, step)
            scale(step, min(4 * self.dt / self.delay, 0.5))
            limit(step, TUNING.catching_up * TUNING.fastest * self.dt)
            add(offset, step, -1)
        if self.still_seconds < (TUNING.turning if is_jammed else TUNING.waiting) * self.delay:
            return
        if self.stage == PUSHING:
            if error < 0.1:
                self._enter(RELAXING)
        elif self.held_seconds > TUNING.enclosed:
            self.is_inside, self.held_seconds = True, 0
            self._enter(PUSHING)
        elif error < 0.5:
            if not self.speed:
                self._begin_spiral(now, offset)
            self._enter(CIRCLING)

    cdef void _begin_spiral(self, const Feeling* now, const double* offset) noexcept nogil:
        """Its first centre puts the tool itself on the taught line, though the arm may sag."""
        memcpy(self.sag, now.gap, sizeof(self.sag))
        memcpy(self.centre, offset, sizeof(self.centre))
        if not self.is_inside:
            add(self.centre, self.home, 1)
            add(self.centre, now.tool, -1)
        self.speed = clamp(
            TUNING.catch_force / (now.stiffness * self.delay), TUNING.slowest, TUNING.fastest
        )
        self.growth = max(TUNING.pitch, TUNING.area_rate / self.speed) / (2 * M_PI)
        self.radius = self.angle = 0
        self.most_lead = now.force / now.stiffness

    cdef void _circle(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double step[3]
        cdef double lead[3]
        cdef double size, wanted, behind, most_step = TUNING.catching_up * self.speed * self.dt
        cdef double pull = width(now.push, now.axis) / (TUNING.most_pull * now.force)
        cdef bint is_quick
        self._advance(now)
        memcpy(step, self.centre, sizeof(step))
        spiral_point(now.axis, self.radius, self.angle, step)
        add(step, offset, -1)
        across(step, now.axis, step)
        behind = length(step)
        limit(step, most_step)

        self._lead(now, lead)
        size = length(lead)
        wanted = TUNING.lead_margin * size + TUNING.friction * now.force / now.stiffness
        wanted = size / pull if pull * wanted > size else wanted
        is_quick = pull > 1 or (wanted > self.most_lead and not self.held_seconds)
        wanted -= self.most_lead
        self.most_lead += wanted * self.dt / self.delay * (1 if is_quick else TUNING.slow_change)
        add(lead, step, 1)
        size = length(lead)
        if size > self.most_lead:
            add(step, lead, self.most_lead / size - 1)
            limit(step, most_step)
        add(offset, step, 1)
        if behind < TUNING.behind:
            self.held_seconds = 0
        elif size > self.most_lead:
            self.held_seconds += self.dt

    cdef void _advance(self, const Feeling* now) noexcept nogil:
        """Out until the tool is at the radius, and then in again."""
        cdef double away[3]
        cdef double turn = min(self.speed / hypot(self.radius, self.growth), TUNING.turn_rate)
        memcpy(away, now.tool, sizeof(away))
        add(away, self.home, -1)
        if max(self.radius, width(away, now.axis)) > TUNING.radius:
            self.growth = -fabs(self.growth)
        self.angle += turn * self.dt
        self.radius = max(self.radius + self.growth * turn * self.dt, 0.0)
        if not self.radius:
            self.growth = fabs(self.growth)

    cdef void _lead(self, const Feeling* now, double* lead) noexcept nogil:
        """Gives the vector by which the command leads the tool, across the axis."""
        memcpy(lead, now.gap, 3 * sizeof(double))
        add(lead, self.sag, -1)
        across(lead, now.axis, lead)
