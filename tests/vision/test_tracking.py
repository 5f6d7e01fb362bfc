import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tutee.vision.messages import FORGET_AFTER, Seen
from tutee.vision.tracking import Tracker


def cup(x, y=0.0, colour="red"):
    return Seen("cup", [x, y, 0, 1, 0, 0, 0], {"kind": "cup", "colour": colour})


def places(tracker, found, now, hides="", share=1.0):
    seen = tracker.update(found, lambda each: share * (each.name == hides), now)
    return {each.name: each.pose[0] for each in seen}


@given(st.integers(1, 8), st.integers(0, 2**32))
def test_things_keep_their_names_in_any_order_and_as_they_drift(count, seed):
    random, tracker = np.random.default_rng(seed), Tracker()
    true = 0.1 * np.arange(count)
    names = list(places(tracker, [*map(cup, true)], 1))
    for now in range(2, 8):
        true = true + random.uniform(-0.005, 0.005, count)
        found = [*map(cup, random.permutation(true))]
        assert places(tracker, found, now) == dict(zip(names, true, strict=True))


def test_a_hidden_thing_stays_and_one_that_is_gone_is_forgotten():
    tracker = Tracker()
    places(tracker, [cup(0.1), cup(0.3)], 1)
    half_seen = [cup(0.11), cup(0.3)]
    assert places(tracker, half_seen, 2, hides="cup 1") == {"cup 1": 0.1, "cup 2": 0.3}
    assert places(tracker, [], 60, hides="cup 1") == {"cup 1": 0.1}
    assert places(tracker, [], 61, hides="cup 2") == {}  # it had gone before the arm came
    assert places(tracker, [], 60.5 + FORGET_AFTER) == {}
    assert places(tracker, [cup(0.9), cup(0.3)], 72) == {"cup 1": 0.9, "cup 2": 0.3}


def test_a_thing_that_was_carried_keeps_its_name_and_another_gets_a_new_one():
    tracker = Tracker()
    places(tracker, [cup(0.1)], 1)
    assert places(tracker, [cup(0.7, colour="blue"), cup(0.5)], 2) == {
        "cup 1": 0.5,
        "cup 2": 0.7,
    }


def test_the_only_one_of_a_kind_takes_over_the_name_of_one_that_has_gone():
    tracker = Tracker()
    places(tracker, [cup(0.1)], 1)
    places(tracker, [], 2)
    assert places(tracker, [cup(0.7, colour="blue")], 3) == {"cup 1": 0.7}


def test_a_thing_that_is_partly_hidden_is_not_kept_where_it_plainly_is_not():
    tracker, partly = Tracker(), {"hides": "cup 1", "share": 0.2}
    places(tracker, [cup(0.1)], 1)
    for now, (found, kept) in enumerate([(0.105, 0.1), (0.14, 0.14), (0.4, 0.4)], 2):
        assert places(tracker, [cup(found)], now, **partly) == {"cup 1": kept}
    assert places(tracker, [], 5, **partly) == {"cup 1": 0.4}
    assert places(tracker, [], 7, **partly) == {}


def test_names_outlast_the_tracker():
    before, tracker = Tracker().update([cup(0.1), cup(0.3)], lambda _: 0, 1), Tracker()
    tracker.remember(before)
    assert places(tracker, [cup(0.3), cup(0.1)], 2) == {"cup 1": 0.1, "cup 2": 0.3}
