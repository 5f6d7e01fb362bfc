"""Turns a motion buffer into joint targets. The loop and the rehearsal before it both use this.

Legs add up their movements, so two that overlap blend, and the target never jumps.
"""

import numpy as np

from libc.math cimport NAN, isnan
from libc.string cimport memcpy, memset

from tutee._native.controller cimport Controller, ProgramHeader
from tutee._native.motion_buffer cimport (
    bend_of, first_leg, joint_path_of, leg_after, program_of, start_of
)
from tutee._native.safety cimport approach
from tutee._native.spline cimport evaluate
from tutee._native.driver_io cimport clamp, fill

from tutee._native import kinds

cdef double PACE_RAMP = 0.05  # seconds in which a change of pace builds up
cdef int EXTRA_COLUMNS = 4  # of a rehearsal's rows, after the joints


cdef class Player:
    def __init__(self, int joints, Chain chain):
        self.joints = joints
        self.chain = chain
        self.controllers = [[kind() for kind in kinds.KINDS] for _ in range(2)]
        for leg, controllers in enumerate(self.controllers):
            for kind, controller in enumerate(controllers):
                self.active[leg].controllers[kind] = <PyObject*>controller
        self.done = True

    cdef void load(self, const double* motion) noexcept nogil:
        cdef const MotionHeader* header = <const MotionHeader*>motion
        self.max_pace_rate, self.leg_count = header.max_pace_rate, <int>header.leg_count
        self.next_leg = first_leg(header)
        self.leg, self.clock = -1, 0
        self.pace, self.pace_rate, self.gripper, self.pose_error = 1, 0, NAN, 0
        self.done = self.is_paused = False
        self.correction = NULL
        memset(self.corrected, 0, sizeof(self.corrected))
        self.active[0].controller = self.active[1].controller = NULL
        memset(&self.target, 0, sizeof(JointState))
        memcpy(self.target.q, start_of(self.next_leg), self.joints * sizeof(double))
        self._begin_leg()

    cdef void _begin_leg(self) noexcept nogil:
        cdef const double* program = program_of(self.next_leg, self.joints)
        self.leg += 1
        cdef ActiveLeg* leg = &self.active[self.leg % 2]
        leg.header, leg.elapsed = self.next_leg, 0
        leg.controller = leg.controllers[<int>(<const ProgramHeader*>program).kind]
        (<Controller>leg.controller).load(program)
        memcpy(leg.q, start_of(leg.header), self.joints * sizeof(double))
        memset(leg.offset, 0, sizeof(leg.offset))
        leg.follows_joint_path = leg.header.joint_path_count > 0
        self.next_leg = leg_after(leg.header)
        self.phase = 0

    cdef void retarget(self, const double* goal) noexcept nogil:
        """Moves the goal of the last leg, once that is playing."""
        cdef ActiveLeg* leg = &self.active[self.leg % 2]
        if self.leg == self.leg_count - 1 and leg.controller:
            if leg.follows_joint_path:  # its slight error is dropped here, and is never played
                self.chain.track((<Controller>leg.controller).output, leg.q)
                leg.follows_joint_path = False
            (<Controller>leg.controller).retarget(goal)

    cdef bint correct(self, const double* correction, double same_until) noexcept nogil:
        """Takes a correction that equals the last one until that time of the clock.

        One that comes later is refused: the target would jump, to a path that was not checked.
        """
        if not self.clock <= same_until:
            return False
        self.correction = <const CorrectionHeader*>correction
        return True

    cdef double _add_correction(self, double* step) noexcept nogil:
        """Adds how far the correction has moved each joint. Returns the delay that it has added."""
        cdef int j
        cdef double before[1 + MAX_JOINTS]
        memcpy(before, self.corrected, sizeof(before))
        evaluate(
            <const double*>(self.correction + 1), <Py_ssize_t>self.correction.count,
            1 + self.joints, min(self.clock / self.correction.seconds, 1.0), self.corrected,
        )
        for j in range(self.joints):
            step[j] += self.corrected[1 + j] - before[1 + j]
        return self.corrected[0] - before[0]

    cdef void advance(self, double dt, double pace, double urgency) noexcept nogil:
        """One tick, easing towards `pace` at `urgency` times the motion's `max_pace_rate`."""
        cdef double most_rate = self.max_pace_rate * urgency
        cdef double easing = most_rate / PACE_RAMP
        self.pace_rate = clamp(
            clamp(approach(pace - self.pace, easing, dt), -most_rate, most_rate),
            self.pace_rate - easing * dt,
            self.pace_rate + easing * dt,
        )
        pace = self.pace + self.pace_rate * dt
        if pace < 1e-12:
            pace = self.pace_rate = 0
        self.step(dt, pace)

    cdef void step(self, double dt, double pace) noexcept nogil:
        """One tick at exactly this pace."""
        cdef int j
        cdef double step[MAX_JOINTS]
        cdef ActiveLeg* newest = &self.active[self.leg % 2]
        cdef ActiveLeg* previous = &self.active[1 - self.leg % 2]
        cdef double seconds = pace * dt
        self.pace = pace
        self.clock += seconds
        memset(step, 0, sizeof(step))
        self.pose_error = 0
        if self.correction:
            seconds = max(seconds - self._add_correction(step), 0.0)
        self._advance_leg(previous, seconds, step)
        self._advance_leg(newest, seconds, step)
        for j in range(self.joints):
            self.target.q[j] += step[j]
            self.target.a[j] = (step[j] / dt - self.target.v[j]) / dt
            self.target.v[j] = step[j] / dt

        if previous.controller:
            return
        if self.leg == self.leg_count - 1:
            self.done = not newest.controller and not (
                self.correction and self.clock < self.correction.seconds
            )
        elif not newest.controller or newest.elapsed >= newest.header.handover:
            self._begin_leg()

    cdef void _advance_leg(self, ActiveLeg* leg, double dt, double* step) noexcept nogil:
        """Advances a leg, and adds how far that moved each joint to `step`."""
        cdef int j
        cdef double before[MAX_JOINTS]
        cdef PyObject* controller = leg.controller
        if not controller:
            return
        memcpy(before, leg.q, sizeof(before))
        leg.elapsed += dt
        (<Controller>controller).advance(dt * leg.header.speed)
        if leg.follows_joint_path:
            evaluate(
                joint_path_of(leg.header, self.joints), <Py_ssize_t>leg.header.joint_path_count,
                self.joints, (<Controller>controller).taught_time, leg.q,
            )
        elif leg.header.is_pose:
            self.pose_error += self.chain.track((<Controller>controller).output, leg.q)
        else:
            memcpy(leg.q, (<Controller>controller).output, self.joints * sizeof(double))
        for j in range(self.joints):
            step[j] += leg.q[j] - before[j]
        self.phase = (<Controller>controller).phase
        if leg.header.bend_count > 0:
            self._add_bend(leg, step)
        self.firmness = (<Controller>controller).firmness
        if not isnan((<Controller>controller).gripper):
            self.gripper = (<Controller>controller).gripper
        if (<Controller>controller).done:
            leg.controller = NULL

    cdef void _add_bend(self, ActiveLeg* leg, double* step) noexcept nogil:
        cdef int j
        for j in range(self.joints):
            step[j] -= leg.offset[j]
        evaluate(
            bend_of(leg.header, self.joints), <Py_ssize_t>leg.header.bend_count, self.joints,
            (<Controller>leg.controller).phase, leg.offset,
        )
        for j in range(self.joints):
            step[j] += leg.offset[j]

    def load_for_rehearsal(self, const double[::1] motion, const double[::1] correction=None):
        """Returns its start, as one row like those of `rehearse`."""
        self.rehearsed = motion, correction
        self.load(&motion[0])
        if correction is not None:
            self.correct(&correction[0], 0)
        start = np.empty((1, self.joints + EXTRA_COLUMNS))
        cdef double[:, ::1] rows = start
        self._write_row(&rows[0, 0])
        return start

    def set_goal(self, goal):
        cdef double values[MAX_JOINTS]
        fill(values, goal, len(goal))
        self.retarget(values)

    def rehearse(self, double dt, Py_ssize_t most):
        """Plays up to `most` ticks. A row is the joints, gripper, pose error, leg and phase."""
        cdef Py_ssize_t row
        cdef double[:, ::1] rows
        blocks = [np.empty((0, self.joints + EXTRA_COLUMNS))]
        while most > 0 and not self.done:
            rows = block = np.empty((min(4096, most), self.joints + EXTRA_COLUMNS))
            row = 0
            with nogil:
                while row < rows.shape[0] and not self.done:
                    self.advance(dt, 1, 1)
                    self._write_row(&rows[row, 0])
                    row += 1
            blocks.append(block[:row])
            most -= row
        return np.concatenate(blocks)

    cdef void _write_row(self, double* row) noexcept nogil:
        memcpy(row, self.target.q, self.joints * sizeof(double))
        row[self.joints], row[self.joints + 1] = self.gripper, self.pose_error
        row[self.joints + 2], row[self.joints + 3] = self.leg, self.phase
