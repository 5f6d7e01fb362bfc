"""Joint impedance control of a Franka Research 3, which adds its own weight to these torques."""

from libc.math cimport sqrt

from tutee._native.driver_io cimport Command, Mode, Reading, clamp, fill, listed

cdef enum:
    JOINTS = 7
    MODEL_PERIOD = 8  # ticks between updates of the dynamics; no joint turns 0.02 rad in them

cdef double[JOINTS] STIFFNESS = [600, 600, 600, 600, 250, 150, 50]  # N·m/rad
cdef double[JOINTS] DAMPING = [50, 50, 50, 20, 20, 20, 10]  # N·m·s/rad
cdef double[JOINTS] GUIDE_DAMPING = [2, 2, 2, 1, 0.5, 0.5, 0.3]
cdef double[JOINTS] MAX_TORQUE = [40, 40, 40, 40, 8, 8, 8]  # N·m, beyond the arm's weight
cdef double MIN_STIFFNESS = 0.5  # of the full stiffness
cdef double MAX_TORQUE_STEP = 0.99  # N·m in a tick


cdef class ImpedanceController:
    """Owns the last commanded velocity, and a recent mass matrix and Coriolis torque.

    `model` and each `state` are libfranka's. The model costs more than the rest of a tick, so its
    two terms are updated in turn, each every MODEL_PERIOD ticks.
    """

    cdef object model
    cdef double rate
    cdef long tracked  # ticks since the arm began to move
    cdef double last_velocity[JOINTS]
    cdef double mass[JOINTS * JOINTS]
    cdef double coriolis[JOINTS]

    def __init__(self, model, double rate):
        self.model, self.rate = model, rate

    def torques(self, state, Reading reading, Command command):
        """`reading` holds the positions of `state`."""
        cdef int j, k
        cdef double velocity[JOINTS]
        cdef double last[JOINTS]
        cdef double torque[JOINTS]
        cdef double scale = MIN_STIFFNESS + (1 - MIN_STIFFNESS) * command.stiffness
        fill(velocity, state.dq, JOINTS)
        fill(last, state.tau_J_d, JOINTS)
        self._update_model(state, command.mode == Mode.TRACK)
        for j in range(JOINTS):
            if command.mode == Mode.GUIDE:
                torque[j] = -GUIDE_DAMPING[j] * velocity[j]
            else:
                torque[j] = scale * STIFFNESS[j] * (command.q[j] - reading.q[j])
                torque[j] += sqrt(scale) * DAMPING[j] * (command.dq[j] - velocity[j])
            if command.mode == Mode.TRACK:
                torque[j] += self.coriolis[j]
                for k in range(JOINTS):
                    torque[j] += (
                        self.mass[j * JOINTS + k]
                        * (command.dq[k] - self.last_velocity[k]) * self.rate
                    )
            torque[j] = clamp(torque[j], -MAX_TORQUE[j], MAX_TORQUE[j])
            torque[j] = clamp(torque[j], last[j] - MAX_TORQUE_STEP, last[j] + MAX_TORQUE_STEP)
        for j in range(JOINTS):
            self.last_velocity[j] = command.dq[j]
        return listed(torque, JOINTS)

    cdef int _update_model(self, state, bint tracking) except -1:
        if not tracking:
            self.tracked, self.coriolis = 0, [0, 0, 0, 0, 0, 0, 0]  # a motion starts from rest
            return 0
        if self.tracked % MODEL_PERIOD == 0:
            self.mass = self.model.mass(state)
        elif self.tracked % MODEL_PERIOD == MODEL_PERIOD // 2:
            self.coriolis = self.model.coriolis(state)
        self.tracked += 1
        return 0
