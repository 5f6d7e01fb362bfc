"""Looks for the way in, when an insertion is stopped early, while pressing lightly.

The tool slides along a spiral until something catches it. Effort comes late, so by then it may have
passed over the hole: it goes back, and circles there slowly. If that shows an edge, as a tilted peg
with flat sides finds long before its hole, it slides along the edge. Then the spiral goes on.

The command may lead the measured tool by only a little more than it does in free sliding. That
bounds the force of a catch without waiting for effort.
"""

from libc.math cimport M_PI, copysign, cos, fabs, hypot, sin
from libc.string cimport memcpy

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport across, add, dot, length, limit, scale


cdef struct Tuning:
    double radius, seconds  # within what docs/force.md promises
    double release  # seconds, after those
    double outer_radius, straying  # a tool beyond it draws the command in, so many times as far
    # The spiral.
    double pitch  # metres between turns, which is the least clearance that cannot be missed
    double slowest, fastest  # m/s
    double catch_force  # newtons that a catch would give, were the arm as stiff sideways
    double area_rate  # m²/s at least, for which a slow search widens its pitch
    double turn_rate  # rad/s at most, since servos that lag would shrink a quicker circle
    double catching_up  # times the spiral's speed
    double centring  # seconds in which the tool's turns come to be centred on the taught hole
    # After a catch.
    double circle, circling  # metres of radius, reached in so many seconds
    double edge_speed  # times the spiral's
    double bearing  # metres that it first aims into an edge
    double slant  # by which it steers towards an edge, or away, at most
    double rejoining  # seconds after that, in which it is not caught again
    double losing  # metres without the edge, after which it turns back
    # Sideways, as shares of the pressing force.
    double sticking  # that it takes to slide the tool at all
    double spare, most_pull  # of the lead: beyond the present one, and at most
    double catch, edge_force  # beyond friction, that show a catch and an edge
    double lead_margin  # times the present lead
    double slow_change  # the share of its rate at which that shrinks, or grows after a catch
    # What counts.
    double sinking, entered  # metres along the axis
    double dip, dip_growth  # metres of a sudden sinking; times that, after each one
    double dip_over_roughness
    double edge_time  # seconds for which the circles must have felt an edge
    double dropped  # of the pressing force that is left, once the tool has dropped in
    double stalled  # m/s
    double enclosed  # metres within which only the walls of a hole hold a tool
    # In delays.
    double trailing, learning  # by which force is late, and over which friction is averaged
    double pulling, waiting  # before it lets a stalled tool go, and for the tool to sink
    double turning  # for one that is jammed in the hole to turn and come free


# Tuned on the design arms and pegs of tests/support/contact_tasks.py.
cdef Tuning TUNING = Tuning(
    radius=0.0045, seconds=9.4, release=0.4, outer_radius=0.004, straying=4,
    pitch=0.00055, slowest=0.008, fastest=0.013, catch_force=25, area_rate=6e-6, turn_rate=12,
    catching_up=1.2, circle=0.0008, circling=1.3, edge_speed=0.6, bearing=0.0004, slant=0.5,
    centring=2, rejoining=0.5, losing=0.002, edge_force=0.22,
    sticking=0.3, spare=0.3, most_pull=1.6, catch=0.45, lead_margin=1.15, slow_change=0.2,
    sinking=0.0001, entered=0.0012, dropped=0.35, stalled=0.001, enclosed=0.0012,
    dip=0.00008, dip_growth=1.4, dip_over_roughness=4, edge_time=0.05,
    trailing=0.6, learning=8, pulling=2, waiting=1.2, turning=8,
)


cdef inline void cross(const double* a, const double* b, double* out) noexcept nogil:
    out[0], out[1] = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2]
    out[2] = a[0] * b[1] - a[1] * b[0]


cdef void add_polar(double* point, const double* axis, double radius, double angle) noexcept nogil:
    """Adds a vector across the axis."""
    cdef double first[3]
    cdef double second[3]
    first[:] = [fabs(axis[0]) < 0.9, fabs(axis[0]) >= 0.9, 0]
    across(first, axis, first)
    scale(first, 1 / length(first))
    cross(axis, first, second)
    add(point, first, radius * cos(angle))
    add(point, second, radius * sin(angle))


cdef inline double width(const double* vector, const double* axis) noexcept nogil:
    """The vector's length across the axis."""
    cdef double rest[3]
    across(vector, axis, rest)
    return length(rest)


cdef inline double distance(const Feeling* now, const double* place) noexcept nogil:
    """From the tool, across the axis."""
    cdef double away[3]
    memcpy(away, now.tool, sizeof(away))
    add(away, place, -1)
    return width(away, now.axis)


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
        memcpy(self.trail, now.tool, sizeof(self.trail))
        self.level = self.sunk_level = dot(now.tool, now.axis)
        self.seconds, self.roughness, self.least_dip = 0, 0, TUNING.dip
        self._enter(PUSHING)
        self._draw(NO_PATTERN)

    cdef void update(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double level = dot(now.tool, now.axis)
        cdef double share = self.dt / (TUNING.trailing * self.delay)
        scale(self.trail, 1 - share)
        add(self.trail, now.tool, share)
        self.seconds += self.dt
        self.stage_seconds += self.dt
        self.still_seconds += self.dt
        if level > self.sunk_level + TUNING.sinking:
            self.sunk_level, self.still_seconds = level, 0
        self.sunk_level = min(self.sunk_level, level)

        if self.stage >= GIVING_UP:
            self._head_home(now, offset)
            self.stage = GIVEN_UP if self.stage_seconds > TUNING.release else GIVING_UP
        elif level > self.level + TUNING.entered and self.stage != SLIDING:
            self.stage, self.is_inside = NOT_SEARCHING, True
        elif self.seconds > TUNING.seconds and not (
            self.stage == RELAXING and level > self.level + TUNING.entered / 4
            and self.still_seconds < TUNING.waiting * self.delay
        ):
            self._enter(GIVING_UP)
        elif self.stage != SLIDING:
            self._wait(now, offset)
        elif level > self.level + TUNING.entered or (
            dot(now.push, now.axis) < TUNING.dropped * now.force and self.still_seconds < self.delay
        ):
            self._enter(RELAXING)
        else:
            self._slide(now, offset)

    cdef void _enter(self, SearchStage stage) noexcept nogil:
        self.stage, self.stage_seconds, self.still_seconds, self.stalled_seconds = stage, 0, 0, 0

    cdef void _draw(self, Pattern pattern) noexcept nogil:
        self.pattern, self.pattern_seconds = pattern, 0

    cdef void _wait(self, const Feeling* now, double* offset) noexcept nogil:
        """Goes on to the next stage once the tool has its force and sinks no further."""
        cdef double step[3]
        cdef double error = fabs(dot(now.push, now.axis) / now.force - 1)
        cdef bint is_jammed = self.is_inside and self.stage == PUSHING
        if self.stage == RELAXING and self.pattern and self.stage_seconds < self.delay:
            self._lead(now, step)
            scale(step, min(4 * self.dt / self.delay, 0.5))
            limit(step, TUNING.catching_up * TUNING.fastest * self.dt)
            add(offset, step, -1)
        if self.still_seconds < (TUNING.turning if is_jammed else TUNING.waiting) * self.delay:
            return
        if self.stage == PUSHING:
            if error < 0.1:
                self._enter(RELAXING)
        elif error < 0.5:
            if not self.pattern:
                self._begin_spiral(now, offset)
            self._enter(SLIDING)

    cdef void _head_home(self, const Feeling* now, double* offset) noexcept nogil:
        """As it lets go. A bent arm springs aside then, and must not spring out of the radius."""
        cdef double step[3]
        if self.pattern and not self.is_inside:
            memcpy(step, self.home, sizeof(step))
            add(step, now.tool, -1)
            across(step, now.axis, step)
            scale(step, self.dt / (TUNING.pulling * self.delay))
            limit(step, self.speed * self.dt)
            add(offset, step, 1)

    cdef void _begin_spiral(self, const Feeling* now, const double* offset) noexcept nogil:
        """Its centre puts the tool itself on the taught line, though the arm may sag."""
        memcpy(self.sag, now.gap, sizeof(self.sag))
        memcpy(self.centre, offset, sizeof(self.centre))
        add(self.sag, now.push, -1 / now.stiffness)  # friction still bends the arm
        add(self.centre, now.push, -1 / now.stiffness)
        if not self.is_inside:
            add(self.centre, self.home, 1)
            add(self.centre, now.tool, -1)
        self.speed = clamp(
            TUNING.catch_force / (now.stiffness * self.delay), TUNING.slowest, TUNING.fastest
        )
        self.growth = max(TUNING.pitch, TUNING.area_rate / self.speed) / (2 * M_PI)
        self.most_lead, self.friction = now.force / now.stiffness, 2 * TUNING.sticking
        self.slack = TUNING.sticking * self.most_lead
        self.radius, self.angle = self.slack, 0
        self._draw(SPIRAL)

    cdef void _slide(self, const Feeling* now, double* offset) noexcept nogil:
        cdef double aim[3]
        cdef bint may_catch
        self.pattern_seconds += self.dt
        self.furthest = max(self.furthest, distance(now, self.caught))
        if self.pattern == SPIRAL:
            self._spiral(now, aim)
        elif self.pattern == CIRCLES:
            self._circles(now, aim)
        else:
            self._edge(now, aim)
        self._pursue(now, aim, offset)
        may_catch = self.pattern == SPIRAL and self.pattern_seconds > TUNING.rejoining
        if self._dips(now):
            self.least_dip *= TUNING.dip_growth
            self._enter(RELAXING)
            if may_catch:
                self._note_catch(now, offset, 0)
        elif may_catch and self._excess(now) > TUNING.catch * now.force:
            self._note_catch(now, offset, TUNING.trailing * self.delay)
        elif self.stalled_seconds > TUNING.pulling * self.delay:
            self._enter(RELAXING)

    cdef bint _dips(self, const Feeling* now) noexcept nogil:
        """Whether the tool has just sunk. That shows at once, unlike the force of a catch."""
        cdef double dip = dot(now.tool, now.axis) - dot(self.trail, now.axis)
        self.roughness += (fabs(dip) - self.roughness) * self.dt / (TUNING.learning * self.delay)
        return self.stage_seconds > self.delay and (
            dip > max(self.least_dip, TUNING.dip_over_roughness * self.roughness)
        )

    cdef void _note_catch(
        self, const Feeling* now, const double* offset, double ago
    ) noexcept nogil:
        cdef double lead[3]
        self._lead(now, lead)
        memcpy(self.caught, self.trail, sizeof(self.caught))
        memcpy(self.anchor, offset, sizeof(self.anchor))
        add(self.anchor, lead, -1)
        self._velocity(now, self.heading)
        add(self.anchor, self.heading, -ago)
        across(now.push, now.axis, self.normal)
        scale(self.normal, self.dt)
        self.along = self.furthest = 0
        self._draw(CIRCLES)

    cdef void _spiral(self, const Feeling* now, double* aim) noexcept nogil:
        """Out to the radius, and then in again."""
        cdef double turn = min(self.speed / hypot(self.radius, self.growth), TUNING.turn_rate)
        self.friction += self._excess(now) / now.force * self.dt / (TUNING.learning * self.delay)
        if self.radius > TUNING.radius + self.slack:
            self.growth = -fabs(self.growth)
        self.angle += turn * self.dt
        self.radius = max(self.radius + self.growth * turn * self.dt, 0.0)
        if not self.radius:
            self.growth = fabs(self.growth)
        if not self.is_inside:  # friction bends an arm more one way than the other
            add(self.centre, self.home, self.dt / TUNING.centring)
            add(self.centre, now.tool, -self.dt / TUNING.centring)
        memcpy(aim, self.centre, sizeof(self.centre))
        add_polar(aim, now.axis, self.radius, self.angle)

    cdef void _circles(self, const Feeling* now, double* aim) noexcept nogil:
        """They sum the force that friction does not explain, which points into an edge."""
        cdef double side[3]
        cdef double share = self.pattern_seconds / TUNING.circling
        cdef double radius = min(4 * share, 1.0) * self.slack + share * TUNING.circle
        memcpy(aim, self.anchor, sizeof(self.anchor))
        add_polar(aim, now.axis, radius, TUNING.turn_rate * self.pattern_seconds)
        self._side_force(now, side)
        if self._excess(now) > TUNING.edge_force * now.force and dot(side, self.normal) > 0:
            add(self.normal, side, self.dt)
        if share > 1 and length(self.normal) < TUNING.edge_time * TUNING.edge_force * now.force:
            self._draw(SPIRAL)
        elif share > 1:
            scale(self.normal, 1 / length(self.normal))
            cross(now.axis, self.normal, side)
            self.way = -copysign(1, dot(side, self.heading))
            self.into, self.lost = self.slack + TUNING.bearing, 0
            self._draw(EDGE)

    cdef void _edge(self, const Feeling* now, double* aim) noexcept nogil:
        """Each way, until the tool stalls or would leave the radius."""
        cdef double tangent[3]
        cdef double step = TUNING.edge_speed * self.speed * self.dt
        cdef double side[3]
        cdef double felt
        cdef double tool, room = TUNING.radius - TUNING.bearing - distance(now, self.home)
        self._side_force(now, side)
        felt = dot(side, self.normal) / (TUNING.edge_force * now.force)
        cross(now.axis, self.normal, tangent)
        tool = dot(now.tool, tangent)
        self.along += self.way * step
        self.into += step * TUNING.slant * clamp(1 - felt / 2, -1, 1)
        self.lost = 0 if felt > 0.5 else self.lost + step
        memcpy(aim, self.anchor, sizeof(self.anchor))
        add(aim, tangent, self.along)
        add(aim, self.normal, self.into)
        if not (
            self.stalled_seconds + self.dt > TUNING.pulling * self.delay
            or self.lost > TUNING.losing + self.slack
            or self.way * self.along > 2 * TUNING.radius
            or (room < 0 and self.way * (tool - dot(self.home, tangent)) > 0)
        ):
            return
        if self.pattern == EDGE:
            self.way, self.along, self.lost = -self.way, 0, -fabs(self.along) / TUNING.catching_up
            self.into = self.slack + TUNING.bearing
            self._draw(EDGE_BACK)
        elif self.furthest < TUNING.enclosed:
            self.is_inside = True
            self._enter(PUSHING)
            self._draw(NO_PATTERN)
        else:
            self._draw(SPIRAL)

    cdef void _pursue(self, const Feeling* now, const double* aim, double* offset) noexcept nogil:
        cdef double step[3]
        cdef double lead[3]
        cdef double size, wanted, most_step = TUNING.catching_up * self.speed * self.dt
        cdef double pull = width(now.push, now.axis) / (TUNING.most_pull * now.force)
        cdef double away[3]
        cdef double velocity[3]
        cdef bint is_quick
        self._lead(now, lead)
        # The way from the taught hole to where the command would take the tool.
        memcpy(away, now.tool, sizeof(away))
        add(away, lead, 1)
        add(away, self.home, -1)
        across(away, now.axis, away)
        memcpy(step, aim, sizeof(step))
        add(step, offset, -1)
        add(step, away, 1)
        across(step, now.axis, step)
        # Sag and slack are estimates, so the measured tool shows when it has gone too far.
        size = TUNING.straying * max(distance(now, self.home) - TUNING.outer_radius, 0.0)
        limit(step, max(TUNING.radius + self.slack - size, TUNING.radius / 2))
        add(step, away, -1)
        limit(step, most_step)

        size = length(lead)
        wanted = TUNING.lead_margin * size + TUNING.spare * now.force / now.stiffness
        wanted = size / pull if pull * wanted > size else wanted
        is_quick = pull > 1 or (wanted > self.most_lead and self.pattern == SPIRAL)
        wanted -= self.most_lead
        self.most_lead += wanted * self.dt / self.delay * (1 if is_quick else TUNING.slow_change)
        add(lead, step, 1)
        size = length(lead)
        if size > self.most_lead:
            add(step, lead, self.most_lead / size - 1)
            limit(step, most_step)
        add(offset, step, 1)
        self._velocity(now, velocity)
        if length(velocity) > TUNING.stalled:
            self.stalled_seconds = 0
        elif size > self.most_lead and self._excess(now) > 0:
            self.stalled_seconds += self.dt

    cdef void _velocity(self, const Feeling* now, double* velocity) noexcept nogil:
        """Of the tool across the axis, about as late as its force."""
        memcpy(velocity, now.tool, sizeof(self.trail))
        add(velocity, self.trail, -1)
        across(velocity, now.axis, velocity)
        scale(velocity, 1 / (TUNING.trailing * self.delay))

    cdef void _side_force(self, const Feeling* now, double* side) noexcept nogil:
        """The force across both the axis and the tool's travel, in which friction has no part."""
        cdef double heading[3]
        self._velocity(now, heading)
        scale(heading, 1 / hypot(length(heading), TUNING.stalled))
        across(now.push, now.axis, side)
        across(side, heading, side)

    cdef double _excess(self, const Feeling* now) noexcept nogil:
        """Newtons of sideways force beyond friction."""
        return width(now.push, now.axis) - self.friction * dot(now.push, now.axis)

    cdef void _lead(self, const Feeling* now, double* lead) noexcept nogil:
        """Gives the vector by which the command leads the tool, across the axis."""
        memcpy(lead, now.gap, 3 * sizeof(double))
        add(lead, self.sag, -1)
        across(lead, now.axis, lead)
