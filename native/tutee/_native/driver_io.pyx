"""What the loop and a driver hand to each other, once a tick."""

from libc.math cimport NAN


cdef int fill(double* into, object values, int count) except -1:
    if len(values) != count or count > MAX_JOINTS:
        raise ValueError(f"expected {count} values, at most {MAX_JOINTS}, and got {len(values)}")
    for i in range(count):
        into[i] = values[i]
    return 0


cdef list listed(const double* values, int count):
    return [values[i] for i in range(count)]


cdef class Reading:
    """The robot as measured. `effort` and `gripper` stay NaN where they are not sensed."""

    def __init__(self, int joints):
        self.joints = joints
        self.positions = self.effort = [NAN] * joints
        self.gripper = NAN

    @property
    def positions(self):
        return listed(self.q, self.joints)

    @positions.setter
    def positions(self, values):
        fill(self.q, values, self.joints)

    @property
    def effort(self):
        """External torque or force on each joint."""
        return listed(self.tau, self.joints)

    @effort.setter
    def effort(self, values):
        fill(self.tau, values, self.joints)


cdef class Command:
    """What the robot is to do. `stiffness` is 0 to 1; `gripper` is NaN for "leave it"."""

    def __init__(self, int joints):
        self.joints = joints
        self.stiffness = 1
        self.gripper = NAN

    @property
    def positions(self):
        return listed(self.q, self.joints)

    @property
    def velocities(self):
        return listed(self.dq, self.joints)

    @property
    def hand(self):
        """Where a simulated hand wants the arm, or None. Only simulators look at it."""
        return listed(self.hand_q, self.joints) if self.has_hand else None
