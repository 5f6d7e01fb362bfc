"""Every state against every event, judged by the safety promises rather than by the table."""

from itertools import product

from tutee._native.state_machine import EVENTS, Event, State, after

INERT = {State.DISABLED, State.FAULT}
BRAKING = {State.STOPPING, State.DISABLING, State.FAILING}
EVERY = [(state, event, after(state, event)) for state, event in product(State, Event)]
FAULTS = {Event.BAD_TARGET, Event.SERVICE_LOST, Event.DRIVER_SILENT, Event.DRIVER_FAILED}
FAULTS |= {Event.CONTROL_FROZE, Event.EFFORT_LOST}


def rested(state):
    return after(state, Event.RESTED)


def test_every_event_has_a_class_and_words():
    assert set(EVENTS) == set(Event)


def test_only_enabling_leaves_the_inert_states_and_it_only_holds():
    ways_out = {(e, to) for state, e, to in EVERY if state in INERT and to not in INERT}
    assert ways_out == {(Event.ENABLED, State.HOLDING)}


def test_motion_begins_only_from_holding_and_only_when_asked():
    ways_in = {(state, e) for state, e, to in EVERY if to == State.MOVING != state}
    assert ways_in == {(State.HOLDING, Event.PLAYED)}


def test_the_arm_yields_only_from_rest_or_to_a_hand():
    ways_in = {(state, e) for state, e, to in EVERY if to == State.GUIDING != state}
    assert ways_in == {(State.HOLDING, Event.GUIDE_ASKED), (State.MOVING, Event.TAKEN)}


def test_a_stop_ends_all_movement_and_enables_nothing():
    for state in State:
        expected = rested(state) if rested(state) in INERT else State.HOLDING
        assert rested(after(state, Event.STOPPED)) == expected


def test_a_moving_arm_always_brakes_first():
    for state, event, to in EVERY:
        if state in {State.MOVING, *BRAKING} and event not in (Event.RESTED, Event.TAKEN):
            assert to in {state, *BRAKING}


def test_rest_ends_only_braking_and_enabling_changes_only_an_inert_arm():
    assert {state for state in State if rested(state) != state} == BRAKING
    assert {state for state in State if after(state, Event.ENABLED) != state} == INERT


def test_only_a_fault_ends_in_fault():
    for state, event, to in EVERY:
        if rested(state) != State.FAULT and event not in FAULTS:
            assert rested(to) != State.FAULT
    assert after(State.FAULT, Event.EXITING) == State.DISABLED


def test_a_fault_always_ends_in_fault():
    assert {rested(to) for _, event, to in EVERY if event in FAULTS} == {State.FAULT}


def test_disabling_and_exiting_always_end_inert():
    events = (Event.BOOTED, Event.DISABLE_ASKED, Event.EXITING)
    assert {rested(to) for _, event, to in EVERY if event in events} == INERT
