from libc.stdint cimport int32_t, int64_t

from tutee._native.driver_io cimport MAX_JOINTS, Grip


cdef extern from "<stdatomic.h>" nogil:
    """
    #define tutee_acquire(p) atomic_load_explicit((_Atomic int64_t*)(p), memory_order_acquire)
    #define tutee_release(p, value) \\
        atomic_store_explicit((_Atomic int64_t*)(p), value, memory_order_release)
    #define tutee_exchange(p, value) atomic_exchange((_Atomic int64_t*)(p), value)
    #define tutee_increment(p) (atomic_fetch_add((_Atomic int64_t*)(p), 1) + 1)
    """
    int64_t acquire "tutee_acquire"(const int64_t* counter)
    void release "tutee_release"(int64_t* counter, int64_t value)
    int64_t exchange "tutee_exchange"(int64_t* counter, int64_t value)  # a full barrier
    int64_t increment "tutee_increment"(int64_t* counter)


cpdef enum:
    ORDER_SLOTS = 64
    MOTION_SIZE = 524288  # float64 values
    CONTACT_TABLE_SIZE = 131072  # for MOST_ROWS, and the ways onto and off a chain's surfaces
    CORRECTION_SIZE = 32768
    MAX_SURFACES = 8


cdef enum:
    SAMPLE_SLOTS = 4096
    MOTION_SLOTS = 2  # a paused motion keeps its slot while another one plays
    MODEL_SLOTS = 3  # of the collision monitor: one in use, one waiting, and one to write
    MODEL_BYTES = 4194304
    BUCKETS = 640  # 16 to each doubling of nanoseconds


cpdef enum Opcode:
    ENABLE
    DISABLE
    RECOVER
    GUIDE_ARM
    # slot; value: how many seconds a stream may go without a target; values: the pace and, for a
    # guarded move, the force to meet and its direction
    PLAY
    RESUME  # slot; values: the pace
    PAUSE
    PACE  # value: 1 is the planned speed
    RETARGET  # values: the new goal
    GRIP  # value: 0 closed to 1 open
    HOLD_GRIPPER  # outside a motion: halts the fingers unless they grip, until the next GRIP
    # slot, which plays or is paused; value: the clock until which nothing changes; values: which
    # of the slot's two corrections to take
    CORRECT


cdef struct Order:
    Opcode opcode
    int slot
    int64_t stops  # the stops that its giver knew of: any other voids it
    double value
    double values[MAX_JOINTS]


cdef struct Surface:  # a plane with a spring behind it, in the base frame
    double point[3]
    double normal[3]  # a unit vector, out of it
    double stiffness  # N/m


cdef struct SimulatorInputs:  # only the newest of each counts
    int64_t pushes  # how many have been written
    int64_t push_after  # the number of the last order before it
    double push_seconds
    double push_positions[MAX_JOINTS]
    int64_t grips  # how many have been written
    Grip grip
    int64_t surface_count
    Surface surfaces[MAX_SURFACES]


cdef struct Sample:  # one tick, as the service sees it
    double time  # CLOCK_MONOTONIC
    double commanded[MAX_JOINTS]  # (joints,) positions
    double measured[MAX_JOINTS]  # (joints,) positions
    double effort[MAX_JOINTS]  # (joints,) external torques or forces; NaN if not sensed
    double wrench[6]  # of contact, on the tool, in the base frame; 0 if effort is not sensed
    double gripper  # its opening, 0 closed to 1 open; NaN if not sensed
    double gripper_command  # NaN if there is none
    double phase  # of the leg
    double clock  # seconds into the motion
    int64_t orders  # how many have been taken
    int64_t stops  # how many have been seen
    int32_t accepted  # whether the last order was carried out
    int32_t state  # a State
    int32_t cause  # the event that led to the state
    int32_t leg  # the index of the motion's newest leg
    int32_t grip  # a Grip
    int32_t healthy  # whether the driver has no fault, and a recent reading
    int32_t held  # from when anything catches the arm until it is back on its path
    int32_t backing_off  # from an unexpected contact, until it is at rest or known to be held


cdef struct Histogram:
    int64_t counts[BUCKETS]
    int64_t total  # of the counts
    int64_t longest  # nanoseconds


cdef struct Memory:
    # Written by the service alone.
    int64_t stops  # how many have been given
    int64_t heartbeat  # goes up while the service runs
    int64_t orders_given
    Order orders[ORDER_SLOTS]  # a ring
    double motions[MOTION_SLOTS][MOTION_SIZE]  # see motion_buffer.pxd
    double contact_tables[MOTION_SLOTS][CONTACT_TABLE_SIZE]  # see contact_table.pxd
    double corrections[MOTION_SLOTS][2][CORRECTION_SIZE]  # one in use; see motion_buffer.pxd
    SimulatorInputs simulator
    int64_t model_given  # the newest of `models`
    char models[MODEL_SLOTS][MODEL_BYTES]  # see collision_monitor.pyx
    # Written by control alone.
    int64_t orders_taken
    int64_t busy_slots  # a bit for the slot that is being played, or braked along
    int64_t model_taken
    int64_t obstruction[3]  # the model, the part and the other that last stopped a motion
    int64_t ticks
    int64_t samples_written
    int64_t missed_ticks
    Histogram lateness  # of each tick's start
    Histogram compute_time
    Sample samples[SAMPLE_SLOTS]  # a ring, with one for each tick


cdef class Link:
    cdef unsigned char[::1] buffer
    cdef Memory* memory
    cdef int64_t samples_read
    cdef int64_t stops_acknowledged  # the API's watchers add stops that Python learns of later
    cdef object ring  # `memory.samples`, as an array
    # Within control, from the Clock to the Watchdog.
    cdef bint clock_is_real, clock_restarted


cdef void add_duration(Histogram* histogram, int64_t nanoseconds) noexcept nogil
