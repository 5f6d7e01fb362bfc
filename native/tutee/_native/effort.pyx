"""Turns a driver's effort into the force of contact, by taking out the sensor's bias and the load.

The zero is taken before the robot is first enabled. After that, only travel changes it: a force
that stays the same while the arm moves 20 mm is no obstacle. So no contact is ever zeroed by
waiting, however slowly it builds up.
"""

from libc.math cimport NAN, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from tutee._native.driver_io cimport clamp
from tutee._native.vector cimport across, length


cdef struct Tuning:
    # Seconds.
    double smoothing, memory
    double zero_time  # over which the first zero is averaged
    double noise_time  # over which the noise is
    double effort_delay  # that a driver is taken to have
    double ringing  # in which a shaken arm calms down
    # The zero.
    double stretch, stretch_time  # metres and seconds, at least
    double steady, steady_share  # newtons, and the share of a load, by which two stretches agree
    double leverage  # of the chain's length, that a weight must have on some joint
    double heaviest  # newtons by which the load may grow: a steady pull looks the same
    double drift  # newtons, by which the bias may grow in all
    double load_offset  # metres from the tool to a load's centre, at most
    # The lag.
    double lag_speed  # m/s, below which sag would pass for it
    double lag_evidence  # (m/s)²·s of motion that are remembered
    # What shakes.
    double unknown_mass, gripped_mass  # kilograms beyond the known load
    double inertia_error  # the share of a load's inertial force that a driver may not report
    double jolt  # m/s² for each metre by which a command jumps
    double longest_jolt  # seconds without a command, in which an arm comes to rest
    double calm  # newtons of uncertainty, above which nothing is weighed
    # Where a contact is.
    double feels  # the share of the force that a joint must feel, to be before the contact
    double tool_size  # metres from the tool's point, within which a force acts on the tool
    double least_lever  # of the chain's length


# Chosen on the arm "stiff" of tests/support/contact_arms.py.
cdef Tuning TUNING = Tuning(
    smoothing=0.004, memory=0.02, zero_time=0.25, noise_time=1, effort_delay=0.01, ringing=0.06,
    stretch=0.02, stretch_time=0.08, steady=1.5, steady_share=0.05, drift=5, load_offset=0.15,
    heaviest=35, leverage=0.15, lag_speed=0.05, lag_evidence=0.2,
    unknown_mass=0.5, gripped_mass=2, inertia_error=0.5, jolt=6000, longest_jolt=0.02, calm=6,
    feels=0.25, tool_size=0.08, least_lever=0.05,
)
cdef double GRAVITY = 9.81  # m/s², along the base's -z
cdef int WRIST = 3  # joints


cdef class ForceSensor:
    """Owns the zero, the filtered effort, and estimates of its noise and of the arm's lag."""

    def __init__(self, Chain chain, double lag):
        self.chain, self.joints = chain, chain.size
        self.servo_lag, self.lag = lag, lag + TUNING.effort_delay
        self.longest_lag, self.memory, self.last_weight = 2 * self.lag, TUNING.memory, NAN

    cdef void update(
        self,
        const double* positions,
        const double* effort,
        const JointState* command,
        double seconds,
        Zeroing zeroing,
    ) noexcept nogil:
        """Call it for every new reading, with the `seconds` since the one before."""
        cdef int j
        cdef double total = 0
        self.chain.locate(positions, &self.geometry)
        self.chain.radii(&self.geometry, self.radius)
        self._follow_motion(command, seconds)
        for j in range(self.joints):
            total += effort[j]
        self.is_sensed = isfinite(total)
        if not self.is_sensed:
            memset(self.effort, 0, sizeof(self.effort))
            memset(self.filtered, 0, sizeof(self.filtered))
            memset(self.wrench, 0, sizeof(self.wrench))
            return

        self.age += seconds
        if self.age == seconds or zeroing == TAKE_ZERO or (
            self.age < TUNING.zero_time and self.speed == 0
        ):
            self._take_zero(effort, seconds)
        for j in range(self.joints):
            self.effort[j] = effort[j] - self.zero.bias[j] - self.zero.weight * self.per_weight[j]
        if zeroing == TRACK_ZERO:
            self._measure_lag(positions, command, seconds)
        self._filter(seconds, zeroing != KEEP_ZERO or self.speed == 0)
        if zeroing == TRACK_ZERO and self.uncertainty < TUNING.calm:
            self._track_zero(positions, seconds)
        else:
            self.stretch.readings, self.last_weight = 0, NAN

    cdef void note_skip(self, double seconds) noexcept nogil:
        """The arm got no command for this long, so it will jolt as it catches up."""
        cdef double rate = TUNING.jolt * self._mass() * self.speed
        self.uncertainty = max(
            self.uncertainty, min(self.uncertainty + rate * seconds, rate * TUNING.longest_jolt)
        )

    cdef void note_grip(self, bint is_gripping) noexcept nogil:
        """Fingers that open are taken to put down what they picked up."""
        if is_gripping and not self.is_gripping:
            self.empty_zero = self.zero
        elif self.is_gripping and not is_gripping:
            self._set_zero(&self.empty_zero)
        self.is_gripping = is_gripping
        self.may_lift |= is_gripping

    cdef bint is_relieved(self) noexcept nogil:
        """Whether most of the bias has gone, which shows that it was a contact."""
        cdef int j
        cdef double left[MAX_JOINTS]
        for j in range(self.joints):
            left[j] = self.recent[j] + self.zero.bias[j]
        return self.least_force(self.zero.bias) > 2 * self.least_force(left) + TUNING.steady

    cdef double least_force(self, const double* effort) noexcept nogil:
        """The newtons that it takes to give this effort, wherever on the arm they act."""
        cdef int j
        cdef double force = 0
        for j in range(self.joints):
            force = max(force, fabs(effort[j]) / self.radius[j])
        return force

    cdef double link_force(self, const double* effort, double error) noexcept nogil:
        """The newtons that would give this effort from the middle of a link before the wrist.

        Joints beyond a contact feel none of it, which shows the link. It is 0 if the wrist feels
        the contact, a force on the tool explains it, or `error` newtons there could.
        """
        cdef int i, j, k, link = -1
        cdef double wrench[6]
        cdef double lever[3]
        cdef double force = 0, least = self.least_force(effort)
        if least <= error:
            return 0
        for i in range(self.joints):
            j = self.chain.joints[i].column
            if fabs(effort[j]) > TUNING.feels * least * self.radius[j] + sqrt(self.variance[j]):
                link = i
        if link >= self.joints - WRIST:
            return 0
        self.chain.wrench(&self.geometry, effort, wrench)
        if length(wrench + 3) < TUNING.tool_size * length(wrench):
            return 0
        for i in range(link + 1):
            j = self.chain.joints[i].column
            if self.chain.joints[i].slides or fabs(effort[j]) < error * self.radius[j]:
                continue
            for k in range(3):
                lever[k] = (self.geometry.pivots[link][k] + self.geometry.pivots[link + 1][k]) / 2
                lever[k] -= self.geometry.pivots[i][k]
            across(lever, self.geometry.axes[i], lever)
            force = max(
                force, fabs(effort[j]) / max(length(lever), TUNING.least_lever * self.chain.length)
            )
        return force

    cdef void _measure_lag(
        self, const double* positions, const JointState* command, double seconds
    ) noexcept nogil:
        """Least squares of the following error on the velocity, since the setting is a guess."""
        cdef int j
        cdef double gap[MAX_JOINTS]
        cdef double evidence = self.speed * self.speed * seconds
        if self.speed < TUNING.lag_speed:
            return
        for j in range(self.joints):
            gap[j] = command.q[j] - positions[j]
        self.lag_evidence = min(self.lag_evidence + evidence, TUNING.lag_evidence)
        self.servo_lag += evidence / (self.lag_evidence + evidence) * (
            clamp(share_of(gap, self.velocity, self.joints), 0, self.longest_lag) - self.servo_lag
        )
        self.lag = self.servo_lag + TUNING.effort_delay

    cdef void _follow_motion(self, const JointState* command, double seconds) noexcept nogil:
        """Works out how the tool accelerates, and so what a load does to each joint."""
        cdef int j, k
        cdef double velocity, acceleration, squared = 0
        cdef double surprise[MAX_JOINTS]  # acceleration that the arm may or may not have yet
        for j in range(self.joints):
            acceleration = (command.v[j] - self.velocity[j]) / (self.lag + seconds)
            self.velocity[j] += acceleration * seconds
            if fabs(self.velocity[j]) < 1e-9:
                self.velocity[j] = 0
            surprise[j] = command.a[j] - acceleration
            self.per_weight[j] = 0
        for k in range(3):
            velocity = 0
            for j in range(self.joints):
                velocity += self.geometry.jacobian[k][j] * self.velocity[j]
            acceleration = (velocity - self.tool_velocity[k]) / seconds
            self.tool_velocity[k], squared = velocity, squared + acceleration * acceleration
            for j in range(self.joints):
                self.per_weight[j] -= self.geometry.jacobian[k][j] * (
                    acceleration / GRAVITY + (k == 2)
                )
        self.speed = self.chain.travel(&self.geometry, self.velocity)
        self.uncertainty = max(
            self.uncertainty * TUNING.ringing / (TUNING.ringing + seconds),
            self._mass() * self.chain.travel(&self.geometry, surprise)
            + TUNING.inertia_error * self.zero.weight / GRAVITY * sqrt(squared),
            1e-9,  # denormal numbers are slow
        )

    cdef double _mass(self) noexcept nogil:
        """Kilograms that the effort may feel."""
        return self.zero.weight / GRAVITY + (
            TUNING.gripped_mass if self.may_lift else TUNING.unknown_mass
        )

    cdef void _take_zero(self, const double* effort, double seconds) noexcept nogil:
        """Averages the effort. As much of it as looks like a weight at the tool is one."""
        cdef int j
        cdef double mean[MAX_JOINTS]
        cdef double gain = seconds / min(self.age, TUNING.zero_time)
        for j in range(self.joints):
            mean[j] = self.zero.bias[j] + self.zero.weight * self.per_weight[j]
            mean[j] += (effort[j] - mean[j]) * gain
        self.zero.weight = max(share_of(mean, self.per_weight, self.joints), 0.0)
        for j in range(self.joints):
            self.zero.bias[j] = mean[j] - self.zero.weight * self.per_weight[j]
            self.first_bias[j] = self.zero.bias[j]
        self.empty_zero, self.first_weight = self.zero, self.zero.weight

    cdef void _filter(self, double seconds, bint is_free) noexcept nogil:
        cdef int j, k
        cdef double change, squared = 0
        cdef double quick = seconds / (TUNING.smoothing + seconds)
        cdef double slow = seconds / (TUNING.memory + seconds)
        cdef double slowest = is_free * seconds / min(self.age, TUNING.noise_time)
        for j in range(self.joints):
            change = self.effort[j] - self.recent[j]
            self.filtered[j] = settled(self.filtered[j], self.effort[j], quick)
            self.recent[j] = settled(self.recent[j], self.effort[j], slow)
            self.variance[j] = noise(self.variance[j], change * change, self.radius[j], slowest)
        if self.least_force(self.filtered):
            self.chain.wrench(&self.geometry, self.filtered, self.wrench)
        else:
            memset(self.wrench, 0, sizeof(self.wrench))
        for k in range(3):
            change = self.wrench[k] - self.recent_force[k]
            self.recent_force[k] = settled(self.recent_force[k], self.wrench[k], slow)
            squared += change * change
        self.force_variance = noise(self.force_variance, squared, 1, slowest)

    cdef void _track_zero(self, const double* positions, double seconds) noexcept nogil:
        cdef int j
        cdef double moved[MAX_JOINTS]
        cdef Stretch* stretch = &self.stretch
        if not stretch.readings:
            memset(stretch, 0, sizeof(Stretch))
            memcpy(stretch.start, positions, self.joints * sizeof(double))
        stretch.readings += 1
        stretch.seconds += seconds
        for j in range(self.joints):
            stretch.effort[j] += self.effort[j]
            stretch.per_weight[j] += self.per_weight[j]
            moved[j] = positions[j] - stretch.start[j]
        if (
            stretch.seconds > TUNING.stretch_time
            and self.chain.travel(&self.geometry, moved) > TUNING.stretch
        ):
            for j in range(self.joints):
                stretch.effort[j] /= stretch.readings
                stretch.per_weight[j] /= stretch.readings
            self._weigh()
            stretch.readings = 0

    cdef void _weigh(self) noexcept nogil:
        """Takes a stretch's effort into the zero, if it is a steady weight or a small drift."""
        cdef int j
        cdef Zero zero = self.zero
        cdef double rest, bias, slack
        cdef double weight = share_of(self.stretch.effort, self.stretch.per_weight, self.joints)
        cdef double before = self.last_weight
        cdef double leverage = 0
        for j in range(self.joints):
            leverage = max(leverage, fabs(self.stretch.per_weight[j]))
        self.last_weight = weight
        if leverage < TUNING.leverage * self.chain.length:  # a weight would hardly show
            return
        if not fabs(weight - before) < TUNING.steady + TUNING.steady_share * fabs(weight):
            return
        if share_of(self.stretch.effort, zero.bias, self.joints) < -0.7 and (
            self.least_force(zero.bias) > 2 * TUNING.drift
        ):
            weight = 0  # the bias has gone: something pressed on the arm as it was taken
        zero.weight = clamp(zero.weight + weight, 0, self.empty_zero.weight + TUNING.heaviest)
        weight = zero.weight - self.zero.weight
        for j in range(self.joints):
            rest = self.stretch.effort[j] - weight * self.stretch.per_weight[j]
            bias = zero.bias[j] + rest
            slack = TUNING.drift * self.radius[j] + TUNING.load_offset * zero.weight
            if fabs(rest) > slack and fabs(bias) > slack:  # and not a wrong zero that has gone
                return
            if self._may_be_contact(j, rest):
                continue
            zero.bias[j] = clamp(
                bias, min(self.first_bias[j], 0.0) - slack, max(self.first_bias[j], 0.0) + slack
            )
        self._set_zero(&zero)
        self.last_weight, self.may_lift = 0, self.is_gripping

    cdef bint _may_be_contact(self, int j, double drift) noexcept nogil:
        """An obstacle near a joint's axis resists it for a long way. Where no weight bears on the
        joint, an error in the arm's own weight cannot be the cause."""
        cdef double first = self.first_bias[j]
        return (
            drift * self.velocity[j] < 0
            and not min(first, 0.0) <= self.zero.bias[j] + drift <= max(first, 0.0)
            and fabs(self.stretch.per_weight[j]) < TUNING.leverage * self.radius[j]
        )

    cdef void _set_zero(self, const Zero* zero) noexcept nogil:
        """Moves the filters with it, so that the step is not taken for a blow."""
        cdef int j, k
        cdef double step[MAX_JOINTS]
        cdef double wrench[6]
        for j in range(self.joints):
            step[j] = zero.bias[j] - self.zero.bias[j]
            step[j] += (zero.weight - self.zero.weight) * self.per_weight[j]
            self.effort[j] -= step[j]
            self.filtered[j] -= step[j]
            self.recent[j] -= step[j]
        self.chain.wrench(&self.geometry, step, wrench)
        for k in range(6):
            self.wrench[k] -= wrench[k]
        for k in range(3):
            self.recent_force[k] -= wrench[k]
        self.zero = zero[0]


cdef inline double settled(double value, double goal, double gain) noexcept nogil:
    """A step of a low-pass filter, which ends on its goal: denormal numbers are slow."""
    return value + (goal - value) * gain if fabs(goal - value) > 1e-12 else goal


cdef inline double noise(double variance, double squared, double unit, double gain) noexcept nogil:
    """A step of a running variance. A blow counts for three deviations and a `unit`, at most."""
    cdef double most = 3 * sqrt(variance) + unit
    return settled(variance, min(squared, most * most), gain)
