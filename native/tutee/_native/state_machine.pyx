"""The robot's states. They see only classes of event; one table gives each event its class."""

TRANSITIONS = {
    DISABLED: {"enable": HOLDING, "fail": FAULT},
    HOLDING: {"play": MOVING, "guide": GUIDING, "disable": DISABLED, "fail": FAULT},
    GUIDING: {"halt": HOLDING, "disable": DISABLED, "fail": FAULT},
    MOVING: {"halt": STOPPING, "yield": GUIDING, "disable": DISABLING, "fail": FAILING},
    STOPPING: {"rest": HOLDING, "disable": DISABLING, "fail": FAILING},
    DISABLING: {"rest": DISABLED, "fail": FAILING},
    FAILING: {"rest": FAULT},
    FAULT: {"enable": HOLDING, "disable": DISABLED},
}

EVENTS = {
    BOOTED: ("disable", "control has just started"),
    ENABLED: ("enable", "it was enabled"),
    DISABLE_ASKED: ("disable", "it was disabled"),
    EXITING: ("disable", "control was told to exit"),
    GUIDE_ASKED: ("guide", "someone asked to guide it"),
    PLAYED: ("play", "a motion was asked for"),
    ARRIVED: ("halt", "it arrived"),
    PAUSED: ("halt", "it was paused"),
    STOPPED: ("halt", "it was told to stop"),
    HELD: ("halt", "the arm was held or blocked for over a second"),
    PUSHED: ("halt", "someone pushed the arm, or it was given a load that it did not expect"),
    TAKEN: ("yield", "someone took the arm"),
    COLLIDED: ("halt", "the arm collided with something, and backed off"),
    TOUCHED: ("halt", "the tool met the force that was asked for"),
    NO_CONTACT: ("halt", "the tool did not meet what it was taught to touch"),
    JAMMED: ("halt", "the tool was stopped short, and a search found no way in"),
    STREAM_STALE: ("halt", "the stream of targets went stale"),
    LEFT_PATH: ("halt", "the arm could not keep to the path within its limits"),
    OBSTRUCTED: ("halt", "the arm was about to hit something"),
    BAD_TARGET: ("fail", "a controller gave a target that is not a number"),
    SERVICE_LOST: ("fail", "the service stopped answering while the arm was free to move"),
    CONTROL_FROZE: ("fail", "the control process was frozen, or blocked by its driver"),
    DRIVER_SILENT: ("fail", "the robot stopped reporting its position"),
    EFFORT_LOST: ("fail", "the robot's effort froze or went missing, and the force limit needs it"),
    DRIVER_FAILED: ("fail", "the robot reported a fault"),
    RESTED: ("rest", "it came to rest"),
}

cdef State table[<int>FAULT + 1][<int>RESTED + 1]
for _state, _moves in TRANSITIONS.items():
    for _event, (_class, _) in EVENTS.items():
        table[<int>_state][<int>_event] = _moves.get(_class, _state)


cpdef State after(State state, Event event) noexcept nogil:
    return table[<int>state][<int>event]
