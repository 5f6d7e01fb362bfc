from tutee._native.goal_history cimport GoalHistory


cdef enum:
    MAX_DIMENSIONS = 64


cdef inline double quaternion_dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


# The start of every program; tutee.motion.program writes it, and says what follows.
cdef struct ProgramHeader:
    double kind  # the index of its controller in kinds.KINDS
    double length  # values in the program, with this header
    double dimensions
    double is_pose
    double duration  # seconds
    double ramp  # the share of the duration, at each end, in which the phase eases
    double acceleration  # the taught motion's peak
    double knot_count, gripper_count, via_count  # rows of `progress`, `openings` and `vias`
    double timing_count  # control points of `timing`; 0 if the clock runs evenly


cdef class Controller:
    # Outputs, in the columns of the demonstrations.
    cdef readonly int dimensions
    cdef double output[MAX_DIMENSIONS]  # (dimensions,) position
    cdef double output_rate[MAX_DIMENSIONS]  # (dimensions,) velocity, over the last step
    cdef readonly double gripper  # 0 closed to 1 open; NaN if the skill has no gripper action
    cdef readonly double firmness  # 0 to 1: how much precision matters here
    cdef readonly double phase  # 0 at the start, 1 at the end
    cdef readonly bint done

    # None of these allocates. `program` stays the caller's, and outlives its use.
    cdef void load(self, const double* program) noexcept nogil
    cdef void advance(self, double dt) noexcept nogil
    cdef void retarget(self, const double* goal) noexcept nogil

    # A model overrides these two. It works in the chart: joints as they are; a pose as
    # x y z qw qx qy qz, with a quaternion that is continuous and need not have unit length.
    cdef double model[MAX_DIMENSIONS]  # (dimensions,) the taught motion at `phase`
    cdef readonly bint is_pose
    cdef readonly double duration  # seconds
    cdef void prepare(self, const double* body) noexcept nogil
    cdef bint update_model(self, double dt) noexcept nogil

    # For models that take a new goal in their own way.
    cdef bint read_goal(self, const double* goal, double* chart) noexcept nogil

    # The rest is the base's own. An offset moves each joint, or x y z and then turns by a rotation
    # vector in the base frame.
    cdef object program  # keeps alive what Python loaded
    cdef const ProgramHeader* header
    cdef const double* end  # (dimensions,) where the model's own path ends
    cdef const double* own_limit  # (dimensions,) the most of a change of goal in `own_shift`
    cdef const double* progress  # (knots, dimensions + 1) spline: each column's, then the path's
    cdef const double* openings  # (gripper_count,) of the gripper, at even phases
    cdef const double* vias  # (via_count, 1 + dimensions) a phase and an offset
    cdef const double* timing  # (timing_count,) spline: the taught time by the time played, 0 to 1
    cdef int column[MAX_DIMENSIONS]  # (dimensions,) where each of the chart's goes in `output`
    cdef double elapsed  # seconds
    cdef double taught_time  # from 0 to 1: `elapsed` over `duration`, through `timing`
    cdef double quaternion_sign  # 1 or -1, so that the output is spelled like the start

    # The shift. Each array is (dimensions,).
    cdef bint shifted  # whether there is any
    cdef double start_offset[MAX_DIMENSIONS]
    cdef double goal_offset[MAX_DIMENSIONS]
    cdef double own_shift[MAX_DIMENSIONS]  # of their difference, by the column's own progress
    cdef double common_shift[MAX_DIMENSIONS]  # the remainder, by the whole path's progress

    # The redirect.
    cdef double redirect[MAX_DIMENSIONS][6]  # (dimensions, 6) quintics in time / duration
    cdef double redirect_goal[MAX_DIMENSIONS]  # (dimensions,) the offset at which they end
    cdef double redirect_time, redirect_duration  # seconds
    cdef GoalHistory goals
    cdef bint jitter_goes_on  # a goal that jitters has come since the arrival at their mean

    cdef void find_offset(
        self, const double* a, const double* b, const double* near, double* offset
    ) noexcept nogil
    cdef void apply_offset(self, double* point, const double* offset) noexcept nogil
    cdef void plan_shift(self, const double* goal) noexcept nogil
    cdef void plan_redirect(self, const double* target) noexcept nogil
    cdef void follow_jitter(self) noexcept nogil
    cdef void add_shift(self, double* offset) noexcept nogil
    cdef void add_vias(self, double* offset) noexcept nogil
    cdef void add_redirect(self, double* offset) noexcept nogil
    cdef inline void advance_model(self, double dt) noexcept nogil
    cdef inline void write_position(self, double* point) noexcept nogil
    cdef const double[::1] read_position(self, position)
