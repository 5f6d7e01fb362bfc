"""Lets a carried load land a few millimetres early.

When the load meets something from above, slowly or as the motion slows to rest, the command stays
at that height and presses lightly. The rest of the motion goes on. A path that then leads much
deeper was a crash. As in compliance.pyx, the offset is kept in the player's own target.
"""

from libc.string cimport memset

from tutee._native.driver_io cimport clamp


cdef struct Tuning:
    double earliest  # metres by which a load may land early, as docs/contact.md promises
    # When it may land.
    double slow  # m/s
    double stopping  # metres in which a faster arm must be coming to rest
    # Pressing.
    double force  # of `contact_force`, or of the limit if that is less
    double stiffness  # N/m of the arm on a hard surface, for which the damping is set
    double fastest  # m/s
    double patience  # seconds


# Chosen on the arms "stiff" and "seven" of tests/support/contact_arms.py.
cdef Tuning TUNING = Tuning(
    earliest=0.008, slow=0.07, stopping=0.02, force=0.35, stiffness=30e3, fastest=0.02, patience=1,
)


cdef class SetDown:
    """Owns the height at which a load has landed, and the offset that keeps the command there."""

    def __init__(self, ForceLimit force_limit, ContactMonitor contact):
        self.force_limit, self.sensor, self.contact = force_limit, force_limit.sensor, contact
        self.joints = force_limit.joints
        self.force = TUNING.force * min(force_limit.contact_force, force_limit.limit)

    cdef void begin(self) noexcept nogil:
        """For the start of a motion."""
        self.is_active = self.is_busy = self.is_blocked = False

    cdef void update(self, Player player, const double* measured, double dt) noexcept nogil:
        """Call it after each tick of the player. While it `is_active`, it sets `target`."""
        cdef double speed, excess = self._pressing() - self.force
        self.force_limit.may_set_down = self.is_active or (
            self.sensor.is_gripping and not self.force_limit.tolerance and self._is_arriving()
        )
        if not self.force_limit.may_set_down:
            return
        if not self.is_active:
            if self.sensor.wrench[2] < self.force / 2 or (
                excess + self.force_limit.rate * self.sensor.lag < self.sensor.uncertainty
            ):
                return
            self._land(measured)
        elif self.seconds > self.sensor.lag and player.pace > 0:
            speed = excess / (TUNING.stiffness * (self.sensor.lag + self.sensor.memory))
            speed = clamp(speed, -TUNING.fastest * self.sensor.is_gripping, TUNING.fastest)
            self.floor += speed * dt
        self._displace(player, dt)
        self.seconds += dt
        self.is_busy = self.is_active and excess > self.force / 3 and self.seconds < TUNING.patience

    cdef bint _is_arriving(self) noexcept nogil:
        """The arm's speed trails the command's by the lag, which gives its deceleration."""
        cdef double speed = self.sensor.speed, commanded = self.force_limit.commanded_speed()
        return commanded < TUNING.slow or (
            speed * speed * self.sensor.lag < 2 * (speed - commanded) * TUNING.stopping
        )

    cdef void _land(self, const double* measured) noexcept nogil:
        cdef int j
        cdef double joints[MAX_JOINTS]
        cdef double pose[7]
        for j in range(self.joints):
            joints[j] = measured[j] + self.contact.sag[j]
        self.sensor.chain.forward(joints, pose)
        self.floor = self.landed_at = pose[2]
        self.is_active, self.seconds = True, 0
        memset(self.joint_offset, 0, sizeof(self.joint_offset))

    cdef void _displace(self, Player player, double dt) noexcept nogil:
        cdef int j
        cdef double planned[MAX_JOINTS]
        cdef double joints[MAX_JOINTS]
        cdef double pose[7]
        for j in range(self.joints):
            planned[j] = joints[j] = player.target.q[j] - self.joint_offset[j]
        self.sensor.chain.forward(planned, pose)
        self.is_blocked = max(self.landed_at - pose[2], self.floor - self.landed_at) > (
            TUNING.earliest
        )
        self.is_active = pose[2] < self.floor or self._pressing() > self.force or (
            self.seconds < self.sensor.lag
        )
        if pose[2] < self.floor:
            pose[2] = self.floor
            self.sensor.chain.track(pose, joints)
        for j in range(self.joints):
            self.joint_offset[j] = joints[j] - planned[j]
            self.target.v[j] = (joints[j] - self.target.q[j]) / dt if self.seconds else 0
            self.target.q[j] = player.target.q[j] = joints[j]

    cdef double _pressing(self) noexcept nogil:
        """Newtons by which the arm presses down, beyond the weight that it has picked up."""
        return self.sensor.wrench[2] - self.sensor.zero.weight + self.sensor.empty_zero.weight
