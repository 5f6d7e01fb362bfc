"""The hand is over a cup, which is last seen at time 0."""

import numpy as np
import pytest

from tutee.world import World
from tutee.world.occlusion import Occlusion

CUP, FAR, OVER = np.array([0.5, 0, 0]), np.array([0.5, 0.4, 0]), np.array([0, 0, 0.2])


def looked_at(world, gaps):
    """Ten times a second."""
    world.publish("cup", CUP, 0)
    occlusion = Occlusion(world)
    for look, gap in enumerate(gaps):
        occlusion.note("cup", gap, look / 10)
    return occlusion


@pytest.mark.parametrize(
    ("gaps", "is_hidden"),
    [
        ([OVER] * 20, True),
        ([np.array([0.1, 0, 0])] * 20, True),
        ([2 * OVER] * 20, False),
        ([FAR] * 20, False),
        ([OVER] * 6 + [FAR] * 2 + [OVER] * 12, True),
        ([FAR] * 8 + [OVER] * 12, False),  # it went before the hand came
        ([OVER] * 8 + [FAR] * 12, False),  # and it has not come back
    ],
)
def test_only_a_hand_that_was_there_hides_it(gaps, is_hidden):
    assert looked_at(World(), gaps).explains("cup", CUP + gaps[-1], 2) == is_hidden


@pytest.mark.parametrize(
    ("place", "at", "fixed", "is_hidden"),
    [
        (FAR, 0.02, False, False),
        (FAR, 1.9, False, True),
        (FAR, -5, False, True),
        (FAR, 0, True, True),
        (CUP + 0.03, 0, False, True),
    ],
)
def test_a_camera_is_lost_if_what_lay_in_the_open_went_too(place, at, fixed, is_hidden):
    (world := World()).publish("bin", place, at, fixed=fixed)
    assert looked_at(world, [OVER] * 20).explains("cup", CUP + OVER, 2) == is_hidden


@pytest.mark.parametrize(("frame_at", "is_hidden"), [(0, False), (1.9, True)])
def test_tutees_own_camera_is_lost_if_no_frame_comes(frame_at, is_hidden):
    occlusion = looked_at(world := World(), [OVER] * 20)
    world.note_frame(["cup"], frame_at)
    assert occlusion.explains("cup", CUP + OVER, 2) == is_hidden


@pytest.mark.parametrize(("last", "is_hidden"), [(OVER, True), (FAR, False)])
def test_what_was_hidden_at_a_pause_is_hidden_after_it(last, is_hidden):
    occlusion = looked_at(World(), [OVER, OVER, last])
    occlusion.note("cup", OVER, 60)
    assert occlusion.explains("cup", CUP + OVER, 60) == is_hidden
