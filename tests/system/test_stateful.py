"""The safety promises, under random use by several clients."""

import pytest

from tests.support.stateful import ACTIONS, run_trial


@pytest.mark.parametrize("seed", [0, 1])
def test_no_order_of_requests_and_faults_breaks_a_promise(seed):
    assert len(run_trial(seed, 400)) == len(ACTIONS)
