"""The safety promises, under random use by several clients."""

from tests.support.stateful import run_trial


def test_no_order_of_requests_and_faults_breaks_a_promise():
    tally = run_trial(seed=0, steps=400)
    assert tally.effective.total() > tally.taken.total() / 3, "most steps were refused"
