"""Turns a motion into joint targets. The loop and the rehearsal before it both play this way.

A motion is [agility, number of legs, leg, leg, ...], and a leg is one controller's program (see
LegHeader). Legs add up their movements, so two that overlap blend, and the target never jumps.
"""

import numpy as np

from libc.math cimport NAN, isnan
from libc.string cimport memcpy, memset

from tutee._native.controller cimport Controller
from tutee._native.safety cimport approach
from tutee._native.signals cimport clamp, fill

from tutee._native import kinds

cdef double EASE = 0.05  # seconds in which a change of pace builds up


cdef class Player:
    def __init__(self, int joints, Chain chain):
        self.joints = joints
        self.chain = chain
        self.keep_alive = [[kind() for kind in kinds.KINDS] for _ in range(2)]
        for leg, controllers in enumerate(self.keep_alive):
            for kind, controller in enumerate(controllers):
                self.active[leg].controllers[kind] = <PyObject*>controller
        self.done = True

    cdef void load(self, const double* motion) noexcept nogil:
        self.agility = motion[0]  # how quickly the pace may change, 1/s
        self.legs = <int>motion[1]
        self.next_leg = <const LegHeader*>(motion + 2)
        self.leg, self.clock = -1, 0
        self.pace, self.pace_slope, self.gripper = 1, 0, NAN
        self.done = self.is_paused = False
        self.active[0].controller = self.active[1].controller = NULL
        memset(&self.target, 0, sizeof(JointState))
        memcpy(self.target.q, self.next_leg + 1, self.joints * sizeof(double))
        self._begin_leg()

    cdef void _begin_leg(self) noexcept nogil:
        cdef const double* start = <const double*>(self.next_leg + 1)
        cdef const double* program = start + self.joints
        self.leg += 1
        cdef Leg* leg = &self.active[self.leg % 2]
        leg.header, leg.elapsed = self.next_leg, 0
        leg.controller = leg.controllers[<int>program[0]]
        (<Controller>leg.controller).load(program)
        memcpy(leg.q, start, self.joints * sizeof(double))
        self.next_leg = <const LegHeader*>(<const double*>self.next_leg + <int>self.next_leg.size)

    cdef void retarget(self, const double* goal) noexcept nogil:
        """Moves the goal of the last leg, once that is playing."""
        cdef Leg* leg = &self.active[self.leg % 2]
        if self.leg == self.legs - 1 and leg.controller:
            (<Controller>leg.controller).retarget(goal)

    cdef void advance(self, double dt, double pace, double urgency) noexcept nogil:
        """One tick, easing towards `pace` at `urgency` times the motion's agility."""
        cdef double slope = self.agility * urgency
        cdef double bend = slope / EASE
        self.pace_slope = clamp(
            clamp(approach(pace - self.pace, bend, dt), -slope, slope),
            self.pace_slope - bend * dt,
            self.pace_slope + bend * dt,
        )
        pace = self.pace + self.pace_slope * dt
        if pace < 1e-12:
            pace = self.pace_slope = 0
        self.step(dt, pace)

    cdef void step(self, double dt, double pace) noexcept nogil:
        """One tick at exactly this pace."""
        cdef int j
        cdef double step[MAX_JOINTS]
        cdef Leg* lead = &self.active[self.leg % 2]
        cdef Leg* fading = &self.active[1 - self.leg % 2]
        self.pace = pace
        self.clock += self.pace * dt
        memset(step, 0, sizeof(step))
        self.pose_error = 0
        self._advance_leg(fading, self.pace * dt, step)
        self._advance_leg(lead, self.pace * dt, step)
        for j in range(self.joints):
            self.target.q[j] += step[j]
            self.target.a[j] = (step[j] / dt - self.target.v[j]) / dt
            self.target.v[j] = step[j] / dt

        if fading.controller:
            return
        if self.leg == self.legs - 1:
            self.done = not lead.controller
        elif not lead.controller or lead.elapsed >= lead.header.handover:
            self._begin_leg()

    cdef void _advance_leg(self, Leg* leg, double dt, double* step) noexcept nogil:
        """Advances a leg, and adds how far that moved each joint to `step`."""
        cdef int j
        cdef double before[MAX_JOINTS]
        cdef PyObject* controller = leg.controller
        if not controller:
            return
        memcpy(before, leg.q, sizeof(before))
        leg.elapsed += dt
        (<Controller>controller).advance(dt * leg.header.rate)
        if leg.header.is_pose:
            self.pose_error += self.chain.track((<Controller>controller).x, leg.q)
        else:
            memcpy(leg.q, (<Controller>controller).x, self.joints * sizeof(double))
        for j in range(self.joints):
            step[j] += leg.q[j] - before[j]
        self.phase = (<Controller>controller).phase
        self.firmness = (<Controller>controller).firmness
        if not isnan((<Controller>controller).gripper):
            self.gripper = (<Controller>controller).gripper
        if (<Controller>controller).done:
            leg.controller = NULL

    def load_for_rehearsal(self, const double[::1] motion):
        """Gets ready to rehearse a motion."""
        self.motion = motion
        self.load(&motion[0])

    def set_goal(self, goal):
        cdef double values[MAX_JOINTS]
        fill(values, goal, len(goal))
        self.retarget(values)

    def rehearse(self, double dt, Py_ssize_t most):
        """Plays up to `most` ticks. Each row is the joints, then the gripper and the pose error."""
        cdef Py_ssize_t row
        cdef double[:, ::1] rows
        blocks = [np.empty((0, self.joints + 2))]
        while most > 0 and not self.done:
            rows = block = np.empty((min(4096, most), self.joints + 2))
            row = 0
            with nogil:
                while row < rows.shape[0] and not self.done:
                    self.advance(dt, 1, 1)
                    memcpy(&rows[row, 0], self.target.q, self.joints * sizeof(double))
                    rows[row, self.joints] = self.gripper
                    rows[row, self.joints + 1] = self.pose_error
                    row += 1
            blocks.append(block[:row])
            most -= row
        return np.concatenate(blocks)
