"""Decides from effort when contact must end a motion. It moves nothing.

There are three tests. A blow is a sudden rise on any joint, which needs no zero and so can be
small. A push is a force above `contact_force`. Both leave out the contact that is expected. The
limit counts all contact, and is met when the force would pass it before the arm could stop.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from tutee._native.driver_io cimport clamp
from tutee._native.effort cimport share_of
from tutee._native.safety cimport Braking
from tutee._native.vector cimport length


cdef struct Tuning:
    double blow  # of `contact_force`
    double blow_speed  # m/s. More slowly, things are being put down, and a blow must be harder
    double deviations  # of the noise, that a blow must exceed: once in days, at 1 kHz
    double lift  # newtons that closed fingers may pick up unannounced
    double friction  # the share of a surface's push that may act along it
    double headroom  # the share of the limit that is kept for errors of the sensor
    double stiffest  # N/m of any contact
    double zero_error  # of the limit, at most, that is taken for an error of the zero
    double error_speed  # m/s at which that error has doubled, by friction in the joints


# Chosen on the arm "stiff" of tests/support/contact_arms.py.
cdef Tuning TUNING = Tuning(
    blow=0.2, blow_speed=0.07, deviations=6.5, lift=35, friction=0.5, headroom=0.05, stiffest=1e5,
    zero_error=0.12, error_speed=0.5,
)


cdef class ForceLimit:
    """Owns what contact is expected, and what contact the motion began with."""

    def __init__(self, ForceSensor sensor, SafetyFilter filter, robot):
        self.sensor, self.filter, self.joints = sensor, filter, sensor.joints
        self.limit, self.contact_force = robot.force_limit, robot.contact_force

    cdef void begin(self) noexcept nogil:
        """For the start of a motion. It may leave whatever it touches."""
        memcpy(self.initial, self.sensor.recent, sizeof(self.initial))
        self.initial_force, self.tolerance, self.expected_force = self.total, 0, 0
        self.may_set_down = False

    cdef void expect(self, const double* wrench, double tolerance) noexcept nogil:
        """Until the next call or motion, any share of `wrench` is no collision, give or take
        `tolerance` newtons. NULL is no wrench, and a tolerance of 0 expects nothing."""
        self.tolerance = tolerance
        self.expected_force = 0
        if wrench == NULL:
            memset(self.expected, 0, sizeof(self.expected))
        else:
            self.expected_force = (length(wrench) + tolerance) * (tolerance > 0)
            memcpy(self.expected, wrench, sizeof(self.expected))

    cdef void update(self, double seconds) noexcept nogil:
        """Call it after each update of the sensor."""
        cdef int j
        cdef double power = 0, initial, contact, rise
        cdef const double* force = self.sensor.wrench
        # A steady pull passes for a weight, and must not raise the limit.
        cdef double up = force[2] - max(self.sensor.zero.weight - self.sensor.first_weight, 0.0)
        self.force = contact = self._force_of(0)
        self.total = sqrt(force[0] * force[0] + force[1] * force[1] + up * up)
        if not self.may_set_down:
            self.total = max(self.total, self.force)
        if self.sensor.may_lift:
            contact = self._force_of(clamp(-self.sensor.wrench[2], 0, TUNING.lift))
        rise = contact - self.recent_contact - 3 * sqrt(self.sensor.force_variance)
        self.recent_contact += (contact + 1e-9 - self.recent_contact) * seconds / (
            self.sensor.memory + seconds
        )
        for j in range(self.joints):
            power += self.sensor.filtered[j] * self.sensor.velocity[j]
            initial = self.initial[j]
            self.initial[j] = clamp(self.sensor.recent[j], min(initial, 0.0), max(initial, 0.0))
        self.initial_force = min(self.initial_force, self.total + TUNING.blow * self.contact_force)
        rise = (rise - self.sensor.uncertainty) / self.sensor.memory
        self.rate = clamp(rise, 0, TUNING.stiffest * self.sensor.speed if power < 0 else 0)
        self.link_force = self._link_force() if power < 0 and self.sensor.speed else 0

    cdef double commanded_speed(self) noexcept nogil:
        return self.sensor.chain.travel(&self.sensor.geometry, self.filter.state.v)

    cdef double predicted_force(self) noexcept nogil:
        """The peak in newtons, if the arm began to brake now."""
        cdef int j
        cdef Braking* limit
        cdef double speed, ramp, seconds = 0  # in which its present speed covers its stop
        # Sliding makes a contact chatter, and compliance is what holds an expected one.
        if not self.rate or self.recent_contact < self.expected_force:
            return self.total
        if self.may_set_down and self.sensor.wrench[2] > self.force / 2:  # it brakes for that
            return self.total
        for j in range(self.joints):
            limit, speed = &self.filter.in_collision[j], fabs(self.filter.state.v[j])
            ramp = min(limit.acceleration / limit.jerk / 2, sqrt(speed / limit.jerk))
            seconds = max(seconds, speed / limit.acceleration / 2 + ramp)
        return self.total + self.rate * (seconds + self.sensor.lag)

    cdef bint is_exceeded(self) noexcept nogil:
        """Whether the arm must stop now, to keep the limit. One that began above it may leave."""
        cdef double most = (1 - TUNING.headroom) * self.limit
        if self.initial_force > most:
            most = self.initial_force + TUNING.blow * self.contact_force
        # A violent motion spoils the prediction, but no doubt excuses a force that is measured.
        return self.total > most or self.predicted_force() > max(
            most, most / 2 + self.sensor.uncertainty
        )

    cdef bint is_collision(self) noexcept nogil:
        cdef double rest[MAX_JOINTS]
        cdef double wrench[6]
        cdef double slowness, support = 0
        cdef double slack = self.tolerance + self.sensor.uncertainty
        if not self.sensor.is_sensed:
            return False
        if self.is_exceeded():
            return True
        if self.link_force * self.predicted_force() > self.limit * self.total:
            return True
        if self.tolerance == INFINITY:
            return False
        # Near an axis, a push is felt as far less than it is.
        if not self.tolerance and self.link_force > self.contact_force + slack:
            return True
        if self.sensor.least_force(self.sensor.effort) < TUNING.blow * self.contact_force:
            return False

        if self.may_set_down:
            self.sensor.chain.wrench(&self.sensor.geometry, self.sensor.effort, wrench)
            support = max(wrench[2], self.sensor.wrench[2], 0.0)
            slack += TUNING.friction * support
        self._unexplained(self.sensor.filtered, max(self.sensor.zero.weight, support), rest)
        if self.sensor.least_force(rest) > self.contact_force + slack:
            return True
        slowness = max(TUNING.blow_speed / (self.commanded_speed() + 1e-6), 1.0)
        self._unexplained(self.sensor.effort, support, rest)
        return self._is_blow(rest, TUNING.blow * self.contact_force * slowness * slowness + slack)

    cdef double new_force(self, double* effort) noexcept nogil:
        """Gives the smoothed effort that is neither expected nor initial, and its newtons."""
        memcpy(effort, self.sensor.recent, self.joints * sizeof(double))
        remove_expected(self, effort)
        self._remove_initial(effort)
        return self.sensor.least_force(effort)

    cdef double pressing_force(self, double* force) noexcept nogil:
        """Gives the smoothed force on the tool, expected or not, and its newtons. What may be a
        weight is left out."""
        cdef double effort[MAX_JOINTS]
        cdef double wrench[6]
        memcpy(effort, self.sensor.recent, sizeof(effort))
        self._remove_relief(effort)
        self.sensor.chain.wrench(&self.sensor.geometry, effort, wrench)
        if not (self.tolerance and self.expected[2] < 0):
            wrench[2] = max(wrench[2], 0.0)
        memcpy(force, wrench, 3 * sizeof(double))
        return length(force)

    cdef double _link_force(self) noexcept nogil:
        cdef double effort[MAX_JOINTS]
        cdef double error = min(TUNING.blow * self.contact_force, TUNING.zero_error * self.limit)
        error = error * (1 + self.sensor.speed / TUNING.error_speed) + self.sensor.uncertainty
        if self.expected_force:  # the friction of a press is left when the press is taken out
            error += TUNING.friction * min(length(self.expected), self.force)
        # A handle that the fingers hold can give any wrench, and so look like any link.
        if self.force < error or (self.sensor.is_gripping and self.expected_force):
            return 0
        memcpy(effort, self.sensor.recent, sizeof(effort))
        remove_expected(self, effort)
        self._remove_relief(effort)
        return self.sensor.link_force(effort, error)

    cdef bint _is_blow(self, const double* rest, double newtons) noexcept nogil:
        """Whether some joint's unexplained effort has just risen by so much, and beyond noise."""
        cdef int j
        cdef double rise, least
        for j in range(self.joints):
            rise = self.sensor.effort[j] - self.sensor.recent[j]
            least = newtons * self.sensor.radius[j]
            if fabs(rest[j]) > least and rest[j] * rise > 0 and (
                fabs(rise) > max(least, TUNING.deviations * sqrt(self.sensor.variance[j]))
            ):
                return True
        return False

    cdef void _unexplained(
        self, const double* effort, double lighter, double* rest
    ) noexcept nogil:
        """Takes from `effort` the expected contact, a load that is being lifted or has become
        up to `lighter` newtons lighter, and the contact that the motion began with."""
        cdef int j
        cdef double share
        memcpy(rest, effort, self.joints * sizeof(double))
        remove_expected(self, rest)
        share = clamp(
            share_of(rest, self.sensor.per_weight, self.joints),
            -lighter,
            TUNING.lift * self.sensor.may_lift,
        )
        for j in range(self.joints):
            rest[j] -= share * self.sensor.per_weight[j]
        self._remove_initial(rest)

    cdef void _remove_initial(self, double* effort) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            effort[j] -= clamp(effort[j], min(self.initial[j], 0.0), max(self.initial[j], 0.0))
        self._remove_relief(effort)

    cdef void _remove_relief(self, double* effort) noexcept nogil:
        """A large bias may be a contact that was there when the zero was taken."""
        cdef int j
        cdef double relief
        for j in range(self.joints):
            relief = -self.sensor.zero.bias[j]
            if fabs(relief) > TUNING.blow * self.contact_force * self.sensor.radius[j]:
                effort[j] -= clamp(effort[j], min(relief, 0.0), max(relief, 0.0))

    cdef double _force_of(self, double lifted) noexcept nogil:
        """Newtons at the tool, or elsewhere if that takes more, without a weight of `lifted`."""
        cdef int j
        cdef double effort[MAX_JOINTS]
        cdef const double* force = self.sensor.wrench
        cdef double up = force[2] + lifted
        for j in range(self.joints):
            effort[j] = self.sensor.filtered[j] - lifted * self.sensor.per_weight[j]
        return max(
            sqrt(force[0] * force[0] + force[1] * force[1] + up * up),
            self.sensor.least_force(effort),
        )


cdef void remove_expected(ForceLimit limit, double* effort) noexcept nogil:
    cdef int j
    cdef double expected[MAX_JOINTS]
    cdef double share
    if limit.tolerance:
        limit.sensor.chain.effort_of(&limit.sensor.geometry, limit.expected, expected)
        share = clamp(share_of(effort, expected, limit.joints), 0, 1)
        for j in range(limit.joints):
            effort[j] -= share * expected[j]
