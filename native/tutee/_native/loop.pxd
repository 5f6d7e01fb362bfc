from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from tutee._native.back_off cimport BackOff
from tutee._native.braking cimport PathBrake
from tutee._native.collision_monitor cimport CollisionMonitor
from tutee._native.compliance cimport Compliance
from tutee._native.contact cimport ContactMonitor
from tutee._native.effort cimport ForceSensor
from tutee._native.force_limit cimport ForceLimit
from tutee._native.gripper cimport GripperControl
from tutee._native.guarded_move cimport GuardedMove
from tutee._native.shared_memory cimport MOTION_SLOTS, Link, Order
from tutee._native.state_machine cimport Event, State
from tutee._native.player cimport Player
from tutee._native.safety cimport JointState, SafetyFilter
from tutee._native.driver_io cimport MAX_JOINTS, Command, Reading
from tutee._native.simulator_channel cimport SimulatorChannel
from tutee._native.watchdog cimport Watchdog


cdef class Loop:
    # The driver's side.
    cdef readonly Reading reading
    cdef readonly Command command
    cdef readonly State state
    cdef readonly bint finished
    cdef public bint exiting  # set from outside: brake, then finish
    cdef public bint failed  # set from outside, while the driver has a fault
    cdef public bint wants_recovery

    cdef Link link
    cdef Watchdog watchdog
    cdef SafetyFilter filter
    cdef PathBrake path_brake
    cdef CollisionMonitor collision_monitor
    cdef ContactMonitor contact
    cdef ForceSensor sensor
    cdef ForceLimit force_limit
    cdef BackOff back_off
    cdef GuardedMove guarded_move
    cdef GripperControl gripper
    cdef SimulatorChannel simulator_channel  # None on a real robot
    cdef list players  # one for each slot
    cdef PyObject* player_of_slot[MOTION_SLOTS]  # the same, in a form that needs no GIL
    cdef list compliances  # likewise
    cdef PyObject* compliance_of_slot[MOTION_SLOTS]
    cdef int slot  # of the present or last motion
    cdef int joints
    cdef double dt  # seconds between ticks
    cdef bint floats  # whether the arm carries its own weight

    cdef double measured[MAX_JOINTS]  # (joints,) the last good reading
    cdef bint is_fresh  # whether that came in this tick
    cdef double reading_time  # when it came
    cdef bint was_enabled  # ever
    cdef Event cause  # of the state
    cdef State published_state
    cdef int64_t stops  # how many have been seen
    cdef int64_t void_orders  # those up to this number waited through a freeze or a silence
    cdef bint accepted  # whether the last order was carried out

    # The present motion.
    cdef double pace  # that was asked for; 1 is the planned speed
    cdef bint pausing
    cdef double stream_timeout  # seconds for which it may go without a new goal
    cdef double goal_time  # when it last had one
    cdef bint off_path  # from when anything catches the arm until it is back on its path
    cdef JointState detour  # the filter's target while off the path, or retreating

    # The present stop.
    cdef bint retreating, has_retreated

    cdef void step(self, double now, bint fresh) noexcept nogil
    cdef bint _raise(self, Event event) noexcept nogil
    cdef void _take_reading(self, bint fresh) noexcept nogil
    cdef void _feel(self) noexcept nogil
    cdef void _check_stops(self) noexcept nogil
    cdef void _interrupt(self, Event event) noexcept nogil
    cdef bint _is_healthy(self) noexcept nogil
    cdef bint _execute(self, const Order* order) noexcept nogil
    cdef bint _play(self, Player player, const Order* order) noexcept nogil
    cdef void _move(self, Player player, Compliance compliance) noexcept nogil
    cdef void _check_contact(self) noexcept nogil
    cdef void _begin_back_off(self, bint was_felt=*) noexcept nogil
    cdef void _back_off(self) noexcept nogil
    cdef void _check_ending(self, Player player, Compliance compliance) noexcept nogil
    cdef void _rejoin(self, Player player) noexcept nogil
    cdef void _brake(self) noexcept nogil
    cdef void _retreat(self) noexcept nogil
    cdef void _command(self, Player player) noexcept nogil
    cdef void _publish(self, Player player, double now) noexcept nogil
    cdef double _distance_to(self, const JointState* target) noexcept nogil
