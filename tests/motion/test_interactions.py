import numpy as np
import pytest

from tests.support.object_demos import fetch, on_table, through, tracked
from tutee.motion import interactions

SCENE = {"cup": on_table(0.4, -0.2), "plate": on_table(0.6, 0.2), "ball": on_table(0.5, 0)}


def told(demo):
    return [(each.kind, each.object, each.target) for each in interactions(demo)]


@pytest.mark.parametrize("has_tracks", [False, True])
def test_a_pick_and_place_is_one_grasp_with_its_target(has_tracks):
    demo = fetch(SCENE, 0)
    (grasp,) = interactions(tracked(demo) if has_tracks else demo)
    assert (grasp.object, grasp.target, grasp.seen) == ("cup", "plate", has_tracks)
    assert grasp.released
    assert [grasp.begin, grasp.end] == pytest.approx(
        demo.time[demo.gripper < 0.5][[0, -1]], abs=0.1
    )


def test_a_neighbour_is_a_rival_until_a_track_shows_which_was_carried():
    demo = fetch(SCENE | {"pen": on_table(0.33, -0.2)}, 0)
    (unsure,), (sure,) = interactions(demo), interactions(tracked(demo))
    assert {unsure.object, *unsure.rivals} == {"cup", "pen"}
    assert (sure.object, sure.rivals) == ("cup", ())


def test_a_gripper_that_closes_only_a_little_on_a_wide_object_has_grasped_it():
    demo = fetch(SCENE, 0)
    assert told(demo.replace(gripper=0.7 + 0.3 * demo.gripper)) == [("grasp", "cup", "plate")]


def test_a_push_is_seen_in_the_track():
    demo = through([0.5, -0.05, 0.01], [0.5, 0.15, 0.01], objects={})
    ball = np.tile(SCENE["ball"], (len(demo), 1))
    ball[100:, 1] = np.maximum(demo.positions[100:, 1] + 0.03, 0)
    pushed = demo.replace(objects={"ball": ball, "goal": on_table(0.5, 0.19)})
    assert told(pushed) == [("push", "ball", "goal")]


def test_a_press_is_a_touch_and_a_wave_is_nothing():
    press = through([0.5, 0, 0.2], [0.5, 0, 0.02], [0.5, 0, 0.2], objects=SCENE)
    assert told(press) == [("touch", "ball", None)]
    assert told(through([0.4, -0.2, 0.3], [0.6, 0.2, 0.3], [0.5, 0, 0.3], objects=SCENE)) == []
