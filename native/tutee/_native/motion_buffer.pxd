# The layout of a motion buffer, in which every field is a float64:
#
#     MotionHeader
#     for each leg: LegHeader, the joints' start (joints,), its joint path, its bend, and one
#                   controller's program
#
# The joint path and the bend are cubic B-splines (count, joints), and either may be absent.

cdef struct MotionHeader:
    double max_pace_rate  # by how much the pace may change in a second
    double leg_count


cdef struct LegHeader:
    double size  # values in the leg, with this header
    double is_pose  # whether the program gives poses of the tool, and not joints
    double speed  # seconds of the program to a second of the motion
    double handover  # seconds after which the next leg joins in, unless this one ends first
    # The joints that follow a program's poses, by its taught time. Solving for them as it plays
    # would give another path at another pace or tick rate, wherever the arm is near a singularity.
    double joint_path_count
    double bend_count  # offsets to add to the joints, by the program's phase


# A correction changes a motion while it plays. It is this header, and a cubic B-spline
# (count, 1 + joints) over the motion's clock: the seconds by which the legs are behind that clock,
# and the offsets to add to the joints. It keeps its last value after its end.
cdef struct CorrectionHeader:
    double count
    double seconds  # to its end


cdef inline const LegHeader* first_leg(const MotionHeader* motion) noexcept nogil:
    return <const LegHeader*>(motion + 1)


cdef inline const LegHeader* leg_after(const LegHeader* leg) noexcept nogil:
    return <const LegHeader*>(<const double*>leg + <Py_ssize_t>leg.size)


cdef inline const double* start_of(const LegHeader* leg) noexcept nogil:
    return <const double*>(leg + 1)


cdef inline const double* joint_path_of(const LegHeader* leg, int joints) noexcept nogil:
    return start_of(leg) + joints


cdef inline const double* bend_of(const LegHeader* leg, int joints) noexcept nogil:
    return joint_path_of(leg, joints) + <Py_ssize_t>leg.joint_path_count * joints


cdef inline const double* program_of(const LegHeader* leg, int joints) noexcept nogil:
    return bend_of(leg, joints) + <Py_ssize_t>leg.bend_count * joints
