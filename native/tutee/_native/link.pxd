from libc.stdint cimport int32_t, int64_t

from tutee._native.signals cimport MAX_JOINTS, Grip


cdef extern from "<stdatomic.h>" nogil:
    """
    #define tutee_acquire(p) atomic_load_explicit((_Atomic int64_t*)(p), memory_order_acquire)
    #define tutee_release(p, value) \\
        atomic_store_explicit((_Atomic int64_t*)(p), value, memory_order_release)
    #define tutee_increment(p) (atomic_fetch_add((_Atomic int64_t*)(p), 1) + 1)
    """
    int64_t acquire "tutee_acquire"(const int64_t* counter)
    void release "tutee_release"(int64_t* counter, int64_t value)
    int64_t increment "tutee_increment"(int64_t* counter)


cpdef enum:
    ORDER_SLOTS = 64
    MOTION_SIZE = 524288  # float64 values


cdef enum:
    SAMPLE_SLOTS = 4096
    MOTION_SLOTS = 2  # a paused motion keeps its slot while another one plays
    BUCKETS = 640  # 16 to each doubling of nanoseconds


cpdef enum Opcode:
    ENABLE
    DISABLE
    RECOVER
    GUIDE_ARM
    PLAY  # slot; values: the pace; value: how many seconds a stream may go without a target
    RESUME  # slot; values: the pace
    PAUSE
    PACE  # value: 1 is the planned speed
    RETARGET  # values: the new goal
    GRIP  # value: 0 closed to 1 open
    HOLD_GRIPPER  # outside a motion: halts the fingers unless they grip, until the next GRIP


cdef struct Order:
    Opcode opcode
    int slot
    int64_t stops  # the stops that its giver knew of: any other voids it
    double value
    double values[MAX_JOINTS]


cdef struct SimulatorInputs:  # only the newest of each counts
    int64_t pushes  # how many have been written
    int64_t push_after  # the number of the last order before it
    double push_seconds
    double push_positions[MAX_JOINTS]
    int64_t grips  # how many have been written
    Grip grip


cdef struct Sample:
    double time  # CLOCK_MONOTONIC
    double commanded[MAX_JOINTS]
    double measured[MAX_JOINTS]
    double effort[MAX_JOINTS]
    double gripper
    double gripper_command
    double phase  # of the leg
    double clock  # seconds into the motion
    int64_t orders  # how many have been taken
    int64_t stops  # how many have been seen
    int32_t accepted  # whether the last order was carried out
    int32_t state
    int32_t cause  # the event that led to the state
    int32_t leg
    int32_t grip
    int32_t healthy  # whether the driver has no fault, and a recent reading
    int32_t held


cdef struct Histogram:
    int64_t counts[BUCKETS]
    int64_t total
    int64_t most


cdef struct Memory:
    # Written by the service alone.
    int64_t stops
    int64_t heartbeat
    int64_t orders_given
    Order orders[ORDER_SLOTS]
    double motions[MOTION_SLOTS][MOTION_SIZE]
    SimulatorInputs simulator
    # Written by control alone.
    int64_t orders_taken
    int64_t ticks
    int64_t samples_written
    int64_t missed
    Histogram late
    Histogram compute
    Sample samples[SAMPLE_SLOTS]


cdef class Link:
    cdef unsigned char[::1] buffer
    cdef Memory* memory
    cdef int64_t samples_read
    cdef int64_t stops_acknowledged  # the API's watchers add stops that Python learns of later
    cdef object ring  # `memory.samples`, as an array
    # Within control, from the Clock to the Watchdog.
    cdef bint clock_is_real, clock_restarted


cdef void tally(Histogram* histogram, int64_t nanoseconds) noexcept nogil
