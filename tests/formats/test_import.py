"""Recordings reach a running daemon as the motion that they show."""

import numpy as np
import pytest

from tests.daemon import Daemon, sweep


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as running:
        yield running


def test_what_a_client_sends_is_checked_for_jumps(daemon):
    demo = sweep(start=np.array([0.1, -1.2, 1, -0.5, 0.3, 3]))
    true = demo["positions"]
    demo["positions"] = (true + np.pi) % (2 * np.pi) - np.pi
    demo["positions"][:3] = 0
    notes = " ".join(daemon("demo.add", skill="sent", **demo)["notes"])
    assert "3 samples were left out" in notes
    assert "j5 wraps" in notes
    facts = daemon("skill.get", skill="sent")
    assert [*facts["start"], *facts["goal"]] == pytest.approx([*true[0], *true[-1]], abs=0.01)
    demo["positions"][50:, 1] += 1
    assert daemon.refusal("demo.add", skill="sent", **demo).code == "jump"
