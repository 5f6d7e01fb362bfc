"""The built-in arm: servos that lag, a gripper, a hand that can guide it, and surfaces."""

from libc.math cimport isnan, sqrt
from libc.stdint cimport int64_t

from tutee._native.clock cimport Clock
from tutee._native.kinematics cimport Chain, Geometry
from tutee._native.loop cimport Loop
from tutee._native.shared_memory cimport SimulatorInputs, Surface, acquire
from tutee._native.driver_io cimport MAX_JOINTS, Command, Grip, Mode, Reading, clamp, fill

cdef double HAND_LAG = 0.03  # seconds
cdef double HAND_SPEED = 4.0  # rad/s
cdef double STIFFNESS = 200  # N·m/rad, with which a servo resists the hand
cdef double GRIPPER_SPEED = 4.0  # strokes a second
cdef double CLOSED = 0.5  # the opening below which the fingers may meet something
cdef double ON_OBJECT = 0.4  # the opening at which that stops them
cdef double MOST_FORCE = 300  # newtons from a surface
cdef double FRICTION = 0.3
cdef double SLIDING = 0.005  # m/s at which half of the friction acts


cdef class Simulator:
    cdef int joints
    cdef double dt, lag  # seconds between ticks, and by which the servos trail the command
    cdef double gripper  # its opening
    cdef double q[MAX_JOINTS]  # (joints,) positions
    cdef double place[3]  # of the tool, while there are surfaces

    def __init__(self, start, double dt, double lag):
        self.joints = len(start)
        self.dt, self.lag, self.gripper = dt, lag, 1
        fill(self.q, start, self.joints)

    def run(self, Loop loop, Clock clock, int64_t ticks=-1):
        """Ticks until the loop has finished, or that many times, and never takes the GIL."""
        cdef Reading reading = loop.reading
        cdef Command command = loop.command
        cdef Chain chain = loop.motion.sensor.chain
        cdef SimulatorInputs* inputs = &loop.link.memory.simulator
        with nogil:
            self._respond(command, reading, 0)
            self._press(chain, inputs, reading)
            while ticks != 0 and not loop.finished:
                loop.step(clock.sleep(), True)
                self._respond(command, reading, self.dt)
                self._press(chain, inputs, reading)
                ticks -= 1

    cdef void _press(self, Chain chain, SimulatorInputs* inputs, Reading reading) noexcept nogil:
        """Adds the surfaces' effort on the tool's point. They give way, and the arm does not."""
        cdef int i, j, k, count = acquire(&inputs.surface_count)
        cdef Geometry geometry
        cdef const Surface* surface
        cdef double wrench[6]
        cdef double slip[3]
        cdef double effort[MAX_JOINTS]
        cdef double depth, outward, speed, force
        if not count:
            return
        chain.locate(self.q, &geometry)
        wrench[:] = [0, 0, 0, 0, 0, 0]
        for i in range(count):
            surface, depth, outward, speed = &inputs.surfaces[i], 0, 0, 0
            for k in range(3):
                depth += (surface.point[k] - geometry.pose[k]) * surface.normal[k]
                slip[k] = (geometry.pose[k] - self.place[k]) / self.dt
                outward += slip[k] * surface.normal[k]
            for k in range(3):
                slip[k] -= outward * surface.normal[k]
                speed += slip[k] * slip[k]
            force = clamp(surface.stiffness * depth, 0, MOST_FORCE)
            speed = sqrt(speed) + SLIDING
            for k in range(3):
                wrench[k] += force * (surface.normal[k] - FRICTION * slip[k] / speed)
        for k in range(3):
            self.place[k] = geometry.pose[k]
        chain.effort_of(&geometry, wrench, effort)
        for j in range(self.joints):
            reading.tau[j] += effort[j]

    cdef void _respond(self, Command command, Reading reading, double dt) noexcept nogil:
        cdef int j
        cdef double pull
        cdef bint stiff = command.mode == Mode.HOLD or command.mode == Mode.TRACK
        cdef bint touched = command.has_hand
        cdef bint is_grasping = command.simulated_grip == Grip.GRASPED
        for j in range(self.joints):
            pull = command.hand_q[j] - self.q[j]
            if touched and command.mode != Mode.HOLD:
                self.q[j] += clamp(pull / (HAND_LAG + dt), -HAND_SPEED, HAND_SPEED) * dt
            elif stiff:
                self.q[j] += (command.q[j] - self.q[j]) * dt / (self.lag + dt)
            reading.q[j] = self.q[j]
            reading.tau[j] = STIFFNESS * (self.q[j] - command.q[j]) if touched and stiff else 0
        if not isnan(command.gripper):
            pull = max(command.gripper, ON_OBJECT * is_grasping) - self.gripper
            self.gripper += clamp(pull, -GRIPPER_SPEED * dt, GRIPPER_SPEED * dt)
        if self.gripper > CLOSED:
            command.simulated_grip = Grip.UNKNOWN
        reading.gripper, reading.grip = self.gripper, command.simulated_grip
