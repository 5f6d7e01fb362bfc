"""What every motion model shares: the clock, a new start or goal, via-points and the gripper.

A model says where the taught motion is at a phase. This adds an offset to it, made of three parts
that are each C2 in time:

shift     from the start's offset to the goal's, in step with the path's own progress
vias      through the offsets that the via-points need
redirect  towards a goal that was moved during the run
"""

import numpy as np

from tutee.errors import InputError

from libc.math cimport NAN, ceil, fabs, fmax, fmin, isfinite, sqrt
from libc.string cimport memcpy, memset

from tutee._native.goal_history cimport add_goal, begin_history, goal_distance
from tutee._native.rotation cimport (
    quaternion_conjugate,
    quaternion_exp,
    quaternion_log,
    quaternion_multiply,
)
from tutee._native.spline cimport evaluate, minimum_jerk

cdef Py_ssize_t MAX_ROLLOUT = 1 << 27  # numbers: a gigabyte


cdef struct RedirectTuning:
    double shortest  # seconds
    double acceleration  # of the taught peak, so that the sum stays under twice that
    double silence  # seconds with no new goal, after which one that jittered is meant exactly


# Chosen, not fitted.
cdef RedirectTuning REDIRECT = RedirectTuning(shortest=0.25, acceleration=0.8, silence=0.5)


cdef inline double ease_in(double at, double ramp) noexcept nogil:
    """Leaves 0 at rest, and has caught up with `at` by the end of the ramp."""
    cdef double u = at / ramp
    return ramp * u * u * u * (6 + u * (3 * u - 8))


cdef inline void normalise(double* quaternion, double sign) noexcept nogil:
    cdef double scale = sign / sqrt(quaternion_dot(quaternion, quaternion))
    cdef int i
    for i in range(4):
        quaternion[i] *= scale


cdef class Controller:
    """Plays a program. This base holds still; each model is a subclass."""

    cdef void prepare(self, const double* body) noexcept nogil:
        """Takes the model's part of the program. `dimensions`, `duration` and `is_pose` are set."""

    cdef bint update_model(self, double dt) noexcept nogil:
        """Writes `model`, and `firmness` if it varies, at `phase`, `dt` after the last call.

        A model with no clock returns False until it has come to rest.
        """
        return True

    cdef void load(self, const double* program) noexcept nogil:
        cdef const ProgramHeader* header = <const ProgramHeader*>program
        cdef int n = <int>header.dimensions, d
        cdef const double* columns = <const double*>(header + 1)
        cdef const double* start = columns + n
        cdef const double* goal = start + n
        cdef double size = 0
        self.header, self.dimensions = header, n
        self.is_pose, self.duration = header.is_pose != 0, header.duration
        self.end = goal + n
        self.own_limit = self.end + n
        self.progress = self.own_limit + n
        self.openings = self.progress + <Py_ssize_t>header.knot_count * (n + 1)
        self.vias = self.openings + <Py_ssize_t>header.gripper_count
        self.timing = program + <Py_ssize_t>(header.length - header.timing_count)
        self.elapsed = self.taught_time = self.phase = 0
        self.redirect_time = self.redirect_duration = 0
        self.firmness, self.gripper = 1, NAN
        for d in range(n):
            self.column[d] = <int>columns[d]
            self.model[d] = start[d]
            self.output_rate[d] = self.redirect_goal[d] = 0
            size = fmax(size, self.own_limit[d])
        memset(self.redirect, 0, n * sizeof(self.redirect[0]))
        begin_history(&self.goals, n, self.is_pose, size)

        self.prepare(self.vias + <Py_ssize_t>header.via_count * (n + 1))
        self.update_model(0)
        self.find_offset(self.model, start, NULL, self.start_offset)
        self.plan_shift(goal)
        self.quaternion_sign = 1
        cdef double point[MAX_DIMENSIONS]
        self.write_position(point)
        if self.is_pose and quaternion_dot(point + 3, start + 3) < 0:
            self.quaternion_sign = -1  # the same orientation, spelled as the caller spells it
            self.write_position(point)
        for d in range(n):
            self.output[self.column[d]] = point[d]
        self.done = False

    cdef void advance(self, double dt) noexcept nogil:
        if not dt > 0:
            return
        if self.done:
            self.goals.age += dt
            return
        cdef double point[MAX_DIMENSIONS]
        cdef int d
        self.advance_model(dt)
        self.write_position(point)
        cdef double rate = 0 if self.done else 1 / dt
        for d in range(self.dimensions):
            self.output_rate[self.column[d]] = (point[d] - self.output[self.column[d]]) * rate
            self.output[self.column[d]] = point[d]

    cdef inline void advance_model(self, double dt) noexcept nogil:
        """Runs the clock and the model."""
        cdef double ramp = self.header.ramp
        self.elapsed += dt
        self.redirect_time += dt
        self.goals.age += dt
        if self.goals.is_jittering and self.goals.age > REDIRECT.silence:
            self.goals.is_jittering = False
            self.plan_redirect(self.goals.latest)
        cdef double at = self.elapsed / self.duration
        cdef bint is_over = at >= 1 - 1e-9  # steps that should add up to it fall short by rounding
        if self.header.timing_count > 0:
            evaluate(self.timing, <Py_ssize_t>self.header.timing_count, 1, fmin(at, 1), &at)
        self.taught_time = at = 1 if is_over else fmin(fmax(at, 0), 1)
        if at == 1:
            self.phase = 1
        elif at < ramp:
            self.phase = ease_in(at, ramp)
        elif at > 1 - ramp:
            self.phase = 1 - ease_in(1 - at, ramp)
        else:
            self.phase = at
        cdef bint at_rest = self.update_model(dt)
        self.done = at_rest and is_over and self.redirect_time >= self.redirect_duration
        self.done &= self.jitter_goes_on or not self.goals.is_jittering

    cdef void retarget(self, const double* goal) noexcept nogil:
        cdef double chart[MAX_DIMENSIONS]
        cdef double target[MAX_DIMENSIONS]
        cdef int d
        if not self.read_goal(goal, chart):
            return
        if self.elapsed == 0:
            self.plan_shift(chart)
            return
        self.find_offset(self.end, chart, self.goal_offset, target)
        for d in range(self.dimensions):
            target[d] -= self.goal_offset[d]
        if not add_goal(&self.goals, target):  # a repeated goal must not put off the arrival
            return
        if self.goals.is_jittering:
            self.follow_jitter()
        else:
            self.plan_redirect(target)

    cdef void follow_jitter(self) noexcept nogil:
        """Heads for the goals' mean. Near the end, only if that has moved by over their noise."""
        cdef double change = goal_distance(&self.goals, self.goals.mean, self.redirect_goal)
        cdef double left = self.duration - self.elapsed
        if left > REDIRECT.shortest or change * change > self.goals.variance / 2:
            self.plan_redirect(self.goals.mean)
        else:
            self.jitter_goes_on = left <= 0 and self.redirect_time >= self.redirect_duration

    cdef bint read_goal(self, const double* goal, double* chart) noexcept nogil:
        """Puts a goal into the chart's order. False if it is no position, and is to be ignored."""
        cdef int d
        for d in range(self.dimensions):
            chart[d] = goal[self.column[d]]
            if not isfinite(chart[d]):
                return False
        if self.is_pose:
            if not 1e-12 < quaternion_dot(chart + 3, chart + 3) < 1e12:
                return False
            normalise(chart + 3, 1)
        return True

    cdef void find_offset(
        self, const double* a, const double* b, const double* near, double* offset
    ) noexcept nogil:
        """The offset from `a` to `b`. It turns the way nearest to the offset `near`, or shortest.

        Otherwise a start turned by 179° and a goal turned by 181° would be a whole spin apart.
        """
        cdef double turn[4]
        cdef double other[4]
        other[:] = [1, 0, 0, 0]
        cdef int d
        for d in range(self.dimensions):
            offset[d] = b[d] - a[d]
        if self.is_pose:
            quaternion_conjugate(a + 3, turn)
            quaternion_multiply(b + 3, turn, turn)
            if near:
                quaternion_exp(near + 3, other)
            normalise(turn, -1 if quaternion_dot(turn, other) < 0 else 1)
            quaternion_log(turn, offset + 3)
            offset[6] = 0

    cdef void apply_offset(self, double* point, const double* offset) noexcept nogil:
        cdef double turn[4]
        cdef int d
        for d in range(3 if self.is_pose else self.dimensions):
            point[d] += offset[d]
        if self.is_pose:
            quaternion_exp(offset + 3, turn)
            quaternion_multiply(turn, point + 3, point + 3)

    cdef void plan_shift(self, const double* goal) noexcept nogil:
        # A column takes up a change in step with its own travel, so that a joint taught from 0 to
        # 1 and sent to 0.3 is scaled. Whatever exceeds its net travel would magnify its shape (a
        # nearly closed arc, or mere noise), and follows the progress of the whole path instead.
        cdef double change
        cdef int d
        self.find_offset(self.end, goal, self.start_offset, self.goal_offset)
        self.shifted = False
        for d in range(self.dimensions):
            change = self.goal_offset[d] - self.start_offset[d]
            self.own_shift[d] = fmax(-self.own_limit[d], fmin(change, self.own_limit[d]))
            self.common_shift[d] = change - self.own_shift[d]
            self.shifted |= fabs(self.goal_offset[d]) + fabs(self.start_offset[d]) > 1e-13

    cdef void plan_redirect(self, const double* target) noexcept nogil:
        """A quintic from the redirect's present position, velocity and acceleration to rest."""
        cdef bint moving = self.redirect_time < self.redirect_duration
        cdef double u = self.redirect_time / self.redirect_duration if moving else 1
        cdef double rate = 1 / self.redirect_duration if moving else 0
        cdef double distance = 0, speed = 0, weight, p, v, a
        cdef double* c
        cdef int d
        for d in range(self.dimensions):
            c = self.redirect[d]
            p = c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5]))))
            v = c[1] + u * (2 * c[2] + u * (3 * c[3] + u * (4 * c[4] + u * 5 * c[5])))
            a = 2 * c[2] + u * (6 * c[3] + u * (12 * c[4] + u * 20 * c[5]))
            c[0], c[1], c[2] = p, v * rate, a * rate * rate
            weight = 0.25 if self.is_pose and d >= 3 else 1  # a quaternion moves by half the angle
            distance += weight * (target[d] - p) * (target[d] - p)
            speed += weight * c[1] * c[1]
        # Over time T, a quintic's acceleration peaks below 5.78 distance / T² + 3.94 speed / T.
        cdef double budget = REDIRECT.acceleration * self.header.acceleration
        cdef double braking = 1.97 * sqrt(speed) / budget
        cdef double seconds = braking + sqrt(braking * braking + 5.78 * sqrt(distance) / budget)
        seconds = fmax(fmax(seconds, self.duration - self.elapsed), REDIRECT.shortest)
        for d in range(self.dimensions):
            c = self.redirect[d]
            p, v, a = target[d] - c[0], c[1] * seconds, c[2] * seconds * seconds / 2
            c[1], c[2] = v, a
            c[3], c[4], c[5] = 10 * p - 6 * v - 3 * a, -15 * p + 8 * v + 3 * a, 6 * p - 3 * v - a
            self.redirect_goal[d] = target[d]
        self.redirect_time, self.redirect_duration = 0, seconds
        self.done = self.jitter_goes_on = False

    cdef void add_shift(self, double* offset) noexcept nogil:
        cdef double progress[MAX_DIMENSIONS + 1]  # each column's, then the whole path's
        cdef int n = self.dimensions, d
        evaluate(self.progress, <Py_ssize_t>self.header.knot_count, n + 1, self.phase, progress)
        for d in range(n):
            offset[d] += (
                self.start_offset[d]
                + self.own_shift[d] * progress[d]
                + self.common_shift[d] * progress[n]
            )

    cdef void add_vias(self, double* offset) noexcept nogil:
        # Rows of (phase, offset), from phase 0 to phase 1.
        cdef int width = self.dimensions + 1, d
        cdef const double* before = self.vias
        cdef const double* last = self.vias + (<Py_ssize_t>self.header.via_count - 2) * width
        while before < last and before[width] < self.phase:
            before += width
        cdef const double* after = before + width
        cdef double share = minimum_jerk((self.phase - before[0]) / (after[0] - before[0]))
        for d in range(1, width):
            offset[d - 1] += before[d] + share * (after[d] - before[d])

    cdef void add_redirect(self, double* offset) noexcept nogil:
        cdef double u = fmin(self.redirect_time / self.redirect_duration, 1)
        cdef const double* c
        cdef int d
        for d in range(self.dimensions):
            c = self.redirect[d]
            offset[d] += c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5]))))

    cdef inline void write_position(self, double* point) noexcept nogil:
        """The model's position with every offset, in the chart's order; and the gripper."""
        cdef double offset[MAX_DIMENSIONS]
        cdef int d
        cdef double scale
        if self.is_pose:
            scale = self.quaternion_sign / sqrt(quaternion_dot(self.model + 3, self.model + 3))
            for d in range(7):
                point[d] = self.model[d] * (scale if d >= 3 else 1)
        else:
            memcpy(point, self.model, self.dimensions * sizeof(double))
        if self.shifted or self.header.via_count > 0 or self.redirect_duration > 0:
            memset(offset, 0, self.dimensions * sizeof(double))
            if self.shifted:
                self.add_shift(offset)
            if self.header.via_count > 0:
                self.add_vias(offset)
            if self.redirect_duration > 0:
                self.add_redirect(offset)
            self.apply_offset(point, offset)

        cdef double at = self.phase * (self.header.gripper_count - 1)
        cdef Py_ssize_t i
        if self.header.gripper_count > 0:
            i = min(<Py_ssize_t>at, <Py_ssize_t>self.header.gripper_count - 2)
            self.gripper = self.openings[i] + (at - i) * (self.openings[i + 1] - self.openings[i])

    cdef const double[::1] read_position(self, position):
        cdef double chart[MAX_DIMENSIONS]
        cdef const double[::1] values
        try:
            values = np.ascontiguousarray(position, dtype=np.float64)
        except (TypeError, ValueError):
            pass
        else:
            if values.shape[0] == self.dimensions > 0 and self.read_goal(&values[0], chart):
                return values
        raise InputError(
            f"{position!r} is no position for this motion. Give {self.dimensions} finite numbers"
            + (", with a unit quaternion." if self.is_pose else ".")
        )

    def __cinit__(self):
        self.done = True  # nothing is loaded, so `advance` has nothing to read

    def begin(self, const double[::1] program):
        """Loads a program that `tutee.motion` made for this kind of controller."""
        cdef const ProgramHeader* header = <const ProgramHeader*>&program[0]
        cdef Py_ssize_t length = program.shape[0]
        if length * sizeof(double) < sizeof(ProgramHeader) or header.length != length:
            raise InputError("This is not a whole program. Make one with `Skill.program`.")
        self.program = program
        self.load(&program[0])

    def step(self, double dt):
        """Moves on by `dt` seconds."""
        if not 0 <= dt < 1e300:
            raise InputError(f"dt is {dt}. Give the seconds since the last step, 0 or more.")
        self.advance(dt)

    def set_goal(self, goal):
        """Moves the goal, at any time. Position, velocity and acceleration stay continuous.

        While the goal jitters, the run heads for its mean, and ends there.
        """
        self.retarget(&self.read_position(goal)[0])

    @property
    def position(self):
        return copy_of(self.output, self.dimensions)

    @property
    def velocity(self):
        """The mean over the last step; zero before the first and after the last."""
        return copy_of(self.output_rate, self.dimensions)

    def offset_to(self, position):
        """The offset that would put the motion at `position` now."""
        cdef double there[MAX_DIMENSIONS]
        cdef double offset[MAX_DIMENSIONS]
        cdef double shift[MAX_DIMENSIONS]
        self.read_goal(&self.read_position(position)[0], there)
        memset(shift, 0, sizeof(shift))
        self.add_shift(shift)
        self.find_offset(self.model, there, shift, offset)
        for d in range(self.dimensions):
            offset[d] -= shift[d]
        return copy_of(offset, self.dimensions)

    def run(self, double dt):
        """Steps until done. Returns positions (samples, dimensions) and gripper (samples,)."""
        cdef int n = self.dimensions, d
        cdef double wanted = ceil((self.duration - self.elapsed) / dt) + 2 if dt > 0 else NAN
        cdef Py_ssize_t count = 0, room
        cdef double[:, ::1] rows
        cdef double[::1] openings
        cdef double point[MAX_DIMENSIONS]
        positions = gripper = None
        while not (count and self.done):
            if not wanted * n <= MAX_ROLLOUT:
                raise InputError(
                    f"Steps of {dt} s do not reach the end of this motion in {MAX_ROLLOUT} "
                    "numbers. Give a larger, positive dt, or a shorter duration."
                )
            room = max(<Py_ssize_t>fmax(wanted, 0), 2)
            positions = np.resize(positions, (room, n)) if count else np.empty((room, n))
            gripper = np.resize(gripper, room) if count else np.empty(room)
            rows, openings = positions, gripper
            if not count:
                memcpy(&rows[0, 0], self.output, n * sizeof(double))
                openings[0], count = self.gripper, 1
            with nogil:
                while count < room and not self.done:
                    self.advance_model(dt)
                    self.write_position(point)
                    for d in range(n):
                        rows[count, self.column[d]] = point[d]
                    openings[count] = self.gripper
                    count += 1
                for d in range(n):
                    self.output[d], self.output_rate[d] = rows[count - 1, d], 0
            wanted = 2 * room
        return positions[:count], gripper[:count]


cdef copy_of(const double* values, int count):
    result = np.empty(count)
    cdef double[::1] out = result
    memcpy(&out[0], values, count * sizeof(double))
    return result
