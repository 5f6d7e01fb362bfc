cpdef enum State:
    DISABLED
    HOLDING
    GUIDING
    MOVING
    STOPPING  # these three brake, and then become HOLDING, DISABLED and FAULT
    DISABLING
    FAILING
    FAULT


cpdef enum Event:
    BOOTED
    ENABLED
    DISABLE_ASKED
    EXITING
    GUIDE_ASKED
    PLAYED
    ARRIVED
    PAUSED
    STOPPED
    HELD
    PUSHED
    TAKEN
    COLLIDED
    TOUCHED
    NO_CONTACT
    JAMMED
    STREAM_STALE
    LEFT_PATH
    OBSTRUCTED
    BAD_TARGET
    SERVICE_LOST
    CONTROL_FROZE
    DRIVER_SILENT
    EFFORT_LOST
    DRIVER_FAILED
    RESTED


cpdef State after(State state, Event event) noexcept nogil
