from cpython.object cimport PyObject

from tutee._native.back_off cimport BackOff
from tutee._native.braking cimport PathBrake
from tutee._native.collision_monitor cimport CollisionMonitor
from tutee._native.compliance cimport Compliance
from tutee._native.contact cimport ContactMonitor
from tutee._native.driver_io cimport MAX_JOINTS, Command, Reading
from tutee._native.effort cimport ForceSensor
from tutee._native.effort_watchdog cimport EffortWatchdog
from tutee._native.force_limit cimport ForceLimit
from tutee._native.gripper cimport GripperControl
from tutee._native.guarded_move cimport GuardedMove
from tutee._native.player cimport Player
from tutee._native.safety cimport JointState, SafetyFilter
from tutee._native.set_down cimport SetDown
from tutee._native.shared_memory cimport MOTION_SLOTS, Link, Order
from tutee._native.state_machine cimport Event, State


cdef class MotionControl:
    cdef Link link
    cdef GripperControl gripper
    cdef SafetyFilter filter
    cdef PathBrake path_brake
    cdef CollisionMonitor collision_monitor
    cdef ContactMonitor contact
    cdef EffortWatchdog effort_watchdog
    cdef ForceSensor sensor
    cdef ForceLimit force_limit
    cdef BackOff back_off
    cdef GuardedMove guarded_move
    cdef SetDown set_down
    cdef list players  # one for each slot
    cdef PyObject* player_of_slot[MOTION_SLOTS]  # the same, in a form that needs no GIL
    cdef list compliances  # likewise
    cdef PyObject* compliance_of_slot[MOTION_SLOTS]
    cdef int joints
    cdef double dt  # seconds between ticks
    cdef bint floats  # whether the arm carries its own weight

    # The arm.
    cdef double time  # seconds, of this tick
    cdef double measured[MAX_JOINTS]  # (joints,) the last good reading
    cdef bint is_fresh  # whether that came in this tick
    cdef double reading_time  # when it came
    cdef double opening  # of the fingers
    cdef bint was_enabled  # ever
    cdef bint has_moved  # since the process started

    # The present or last motion.
    cdef int slot
    cdef PyObject* player  # of that slot
    cdef PyObject* compliance
    cdef double pace  # that was asked for; 1 is the planned speed
    cdef bint pausing
    cdef double stream_timeout  # seconds for which it may go without a new goal
    cdef double goal_time  # when it last had one
    cdef bint off_path  # from when anything catches the arm until it is back on its path
    cdef JointState detour  # the filter's target while off the path, or retreating

    # The present stop.
    cdef bint retreating, has_retreated
    cdef bint must_retreat  # even if nothing shows that the arm presses

    cdef void take_reading(self, Reading reading, bint fresh) noexcept nogil
    cdef void feel(self, Reading reading, Command command, State state) noexcept nogil
    cdef bint play(self, const Order* order) noexcept nogil
    cdef void retarget(self, const double* goal) noexcept nogil
    cdef void begin(self) noexcept nogil
    cdef Event move(self) noexcept nogil
    cdef double stiffness(self) noexcept nogil
    cdef void begin_stop(self, Event event) noexcept nogil
    cdef bint brake(self) noexcept nogil
    cdef void stand_still(self) noexcept nogil
    cdef void end(self) noexcept nogil
    cdef const JointState* _target(self, Player player, Compliance compliance) noexcept nogil
    cdef bint _shows_contact(self) noexcept nogil
    cdef void _collide(self, bint was_felt) noexcept nogil
    cdef Event _back_off(self) noexcept nogil
    cdef Event _ending(self, Player player, Compliance compliance) noexcept nogil
    cdef void _rejoin(self, Player player) noexcept nogil
    cdef void _retreat(self) noexcept nogil
    cdef double _distance_to(self, const JointState* target) noexcept nogil
