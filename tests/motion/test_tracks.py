import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tests.support.object_demos import fetch, on_table, tracked
from tutee.errors import InputError
from tutee.formats.trajectory_bytes import pack, unpack
from tutee.motion import ObjectShape, Trajectory, align, clean, trim_idle
from tutee.service.skills.sightings import SightingLog

UNSEEN = np.full(7, np.nan)
SCENE = {"cup": on_table(0.4, -0.2), "plate": on_table(0.6, 0.2)}


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.data())
def test_a_track_is_sliced_and_stored_like_any_channel(places, data):
    poses = np.array([on_table(x, 0) if x else UNSEEN for x in [*places, 1]])
    time = np.arange(len(poses))
    demo = Trajectory(time, time, objects={"cup": poses}, shapes={"cup": {"size": np.ones(3)}})
    assert demo.objects["cup"][0] == next(filter(None, [*places, 1]))
    rows = data.draw(st.slices(len(poses)) | st.lists(st.sampled_from(time)).map(np.int64))
    part = unpack(pack(demo[rows]))
    assert_array_equal(part.tracks["cup"], poses[rows])
    assert part.shapes == {"cup": ObjectShape((1, 1, 1))}


def test_a_later_part_begins_with_the_objects_where_they_were_by_then():
    demo = tracked(fetch(SCENE, 0))
    assert demo[-5:].objects["cup"][:2] == pytest.approx(SCENE["plate"][:2], abs=0.002)
    assert_array_equal(demo.objects["cup"], SCENE["cup"])


def test_tracks_stay_in_step_through_cleaning_and_alignment():
    demos = [tracked(fetch(SCENE, seed)) for seed in range(2)]
    demos[0].positions[::7] = np.nan
    for demo in [clean(demos[0]), trim_idle(demos[0]), *align(demos)]:
        held = (demo.positions - demo.tracks["cup"])[demo.gripper < 0.3, :3]
        assert np.ptp(held, axis=0).max() < 0.01


def test_an_object_that_stands_still_takes_no_room():
    time = np.arange(10_000)
    still = Trajectory(time, time, objects={"cup": np.tile(SCENE["cup"], (len(time), 1))})
    assert len(pack(still)) < len(pack(still.replace(objects={}))) + 200


@pytest.mark.parametrize(
    "wrong", [{"objects": {"cup": np.ones((3, 7))}}, {"shapes": {"cup": {"size": [1, 0, 1]}}}]
)
def test_a_wrong_track_or_shape_is_named(wrong):
    with pytest.raises(InputError, match="of cup"):
        Trajectory([0, 1], [0, 1], **{"objects": SCENE} | wrong)


def test_a_sighting_holds_until_the_next_or_until_it_is_stale():
    sightings = SightingLog()
    for number, at, lasts, x in (
        (0, -0.5, 1, 1),
        (1, 1.5, np.inf, 7),
        (0, 2.5, 1, 2),
        (0, 3, 1.5, 3),
    ):
        sightings.add(number, at, lasts, on_table(x, 0))
    tracks = SightingLog(sightings.unsaved().tobytes()).tracks(["cup", "bin"], np.arange(6.0))
    assert_array_equal(tracks["cup"][:, 0], [1, np.nan, np.nan, 3, 3, np.nan])
    assert_array_equal(tracks["bin"][:, 0], [np.nan, np.nan, 7, 7, 7, 7])
