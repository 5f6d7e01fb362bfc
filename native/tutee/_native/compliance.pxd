from tutee._native.admittance cimport Admittance
from tutee._native.contact_table cimport ContactMode, ContactRow, TableHeader
from tutee._native.driver_io cimport MAX_JOINTS
from tutee._native.effort cimport ForceSensor
from tutee._native.force_limit cimport ForceLimit
from tutee._native.kinematics cimport Chain
from tutee._native.player cimport Player
from tutee._native.safety cimport JointState
from tutee._native.search cimport HoleSearch


cdef enum Failure:
    NO_FAILURE
    NOTHING_THERE  # what it should touch is not within reach
    NO_WAY_IN  # a search failed
    BLOCKED  # what should move does not


cdef class Compliance:
    cdef Chain chain
    cdef ForceSensor sensor
    cdef ForceLimit force_limit
    cdef Admittance admittance  # for a force that it holds
    cdef Admittance yielding  # for one that it gives way to, whose stiffness cannot be measured
    cdef Admittance turning  # the same for a torque, as a force at a lever
    cdef HoleSearch search
    cdef int joints
    cdef double dt  # seconds between ticks

    # What the loop reads.
    cdef JointState target  # the player's, with the offset's velocity too; set if `is_displaced`
    cdef bint is_displaced  # whether the command is off the planned path
    cdef double max_pace  # that the player may have
    cdef bint is_busy  # whether the motion is unfinished, even if its player is done
    cdef Failure failure

    # The table.
    cdef const TableHeader* table  # of this leg or a later one; NULL if the motion has none
    cdef ContactRow row  # for this tick
    cdef ContactMode mode  # the row's
    cdef int leg
    cdef double pace  # the player's
    cdef double phase, phase_rate  # the last tick's; and per second, at a pace of 1

    # The offset. Vectors are in the base frame.
    cdef double offset[3]  # metres, for contacts
    cdef double turn[3]  # a rotation vector
    cdef double given[3]  # metres, to a push
    cdef double joint_offset[MAX_JOINTS]  # (joints,) all three, as added to the player's target
    cdef double pose[7]  # of the tool, on the planned path
    cdef double step[3]  # by which that moved in this tick
    cdef double spin[3]  # the rotation vector by which it turned
    cdef bint knows_pose

    # What it feels: newtons and then newton metres, that the tool exerts.
    cdef double zero[6]  # what the sensor gave in free space, just before
    cdef double push[6]
    cdef double steady[3]  # the force of `push`, without the chatter of a sliding contact
    cdef double chatter  # newtons by which the two differ, on average
    cdef double lightest  # newtons that stand out from the noise

    # The present contact.
    cdef bint is_pressing  # from the touch on
    cdef bint has_landed  # once the force has first come near its goal
    cdef double force  # newtons: the goal
    cdef double due  # the same, as late as the effort that it causes
    cdef double error  # newtons, smoothed
    cdef double seconds  # since the touch
    cdef double calm_seconds, lost_seconds, blocked_seconds, final_seconds
    cdef double work, taught_work  # joules, against a guide
    cdef double shortfall  # metres that it has yielded along that

    cdef void load(self, const double* table) noexcept nogil
    cdef void update(self, Player player, bint is_frozen) noexcept nogil
    cdef bint land_again(self, Player player, const double* command) noexcept nogil
    cdef void _look_up(self, Player player) noexcept nogil
    cdef void _begin_contact(self) noexcept nogil
    cdef void _check_resistance(self) noexcept nogil
    cdef void _feel(self) noexcept nogil
    cdef void _expect(self) noexcept nogil
    cdef void _locate(self, Player player) noexcept nogil
    cdef void _touch(self) noexcept nogil
    cdef void _press(self, double force) noexcept nogil
    cdef void _seek(self) noexcept nogil
    cdef void _insert(self) noexcept nogil
    cdef void _follow(self) noexcept nogil
    cdef void _yield(self, double along) noexcept nogil
    cdef void _turn(self) noexcept nogil
    cdef void _slow_for(self, double error, double force) noexcept nogil
    cdef void _give_way(self) noexcept nogil
    cdef void _fade(self) noexcept nogil
    cdef void _displace(self, Player player) noexcept nogil
