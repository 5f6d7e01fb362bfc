"""Which objects a skill follows, and which way round them it goes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.object_demos import GRASP, HOME, fetch, on_table, taught, through
from tests.support.object_jobs import JOBS
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, ObjectShape, Skill, Trajectory, fit
from tutee.world import poses

SCENE = {"cup": on_table(0.4, -0.2), "plate": on_table(0.6, 0.2), "ball": on_table(0.65, -0.2)}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", JOBS)
def test_a_job_follows_its_own_objects_to_new_places(name, count):
    job, random = JOBS[name], np.random.default_rng(count)
    for has_tracks in (False, True):
        skill = fit(job.lesson(random, count, has_tracks, has_sizes=has_tracks))
        assert set(skill.frames) == set(job.needs)
        assert max(job.misses(skill, job.scene(random)), default=0) < 0.01


def test_told_frames_overrule_the_fit():
    demos = [fetch(SCENE, 0)]
    assert fit(demos).frames == ["cup", "plate"]
    assert fit(demos, frames=[]).frames == []
    skill = fit(demos, frames=["cup"])
    ends = [skill.rollout(objects={"cup": on_table(x, -0.2)}).positions[-1] for x in (0.3, 0.5)]
    assert ends[0] == pytest.approx(ends[1], abs=1e-3)
    assert set(fit(demos, frames=["ball", "cup"]).frames) == {"ball", "cup"}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"frames": ["mug"]}, "pose for mug. They have cup"),
        ({"frames": "cup"}, "Give a list"),
        ({"frames": ["cup"], "model": "dmp"}, "cannot follow"),
    ],
)
def test_frames_that_cannot_be_followed_are_refused(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        fit([fetch(SCENE, 0)], **settings)


def test_a_close_neighbour_leaves_a_doubt_that_another_demonstration_ends():
    first = fetch(SCENE | {"ball": on_table(0.32, -0.2)}, 0)
    skill = Skill.from_bytes(fit([first]).to_bytes())
    assert {*skill.frames, *skill.other_frames} == {"cup", "ball", "plate"}
    skill = fit([first, fetch(SCENE | {"cup": on_table(0.45, 0)}, 1)])
    assert (skill.frames, skill.other_frames) == (["cup", "plate"], None)


def test_a_handle_that_was_once_taken_with_the_hand_reversed_gains_no_symmetry():
    demos = []
    for seed, (yaw, hand) in enumerate([(0, 0), (0.5, 0), (2.5, np.pi), (-0.6, 0)]):
        scene = {"cup": on_table(0.4 + 0.03 * seed, -0.2, yaw)}
        grasp = poses.compose(poses.compose(scene["cup"], GRASP), on_table(0, 0, hand))
        demos.append(fetch(scene, seed, grasp))
    skill = fit(demos)
    assert [each.index for each in skill.report.set_aside] == [2]
    assert skill.symmetries.get("cup", 1) == 1


def test_the_table_under_everything_is_not_followed():
    shapes = {"table": ObjectShape((1, 1, 0.02)), "plate": ObjectShape((0.14, 0.14, 0.01))}
    table = np.add(on_table(0.6, 0.2), [0, 0, -0.02, 0, 0, 0, 0])
    skill = fit([fetch(SCENE | {"table": table}, 0).replace(shapes=shapes)])
    assert skill.frames == ["cup", "plate"]


def test_one_clean_grasp_is_preferred_to_two_that_needed_another_try():
    def fumbled(demo):
        opens = np.argmax(demo.gripper < 0.5) + 20
        gripper = demo.gripper.copy()
        gripper[opens : opens + 40] = 1
        return demo.replace(gripper=gripper)

    demos = [fetch(SCENE, seed, rest=2) for seed in range(3)]
    skill = fit([fumbled(demos[0]), fumbled(demos[1]), demos[2]])
    assert [each.index for each in skill.report.set_aside] == [0, 1]


def test_a_camera_whose_scale_is_off_is_allowed_for():
    def seen(x, y):
        return {"ball": on_table(0.5 + 0.88 * (x - 0.5), 0.88 * y)}

    places = (0.35, -0.25), (0.65, -0.2), (0.55, 0.3), (0.4, 0.2)
    skill = fit([through([x, y, 0.15], [x, y, 0.01], objects=seen(x, y)) for x, y in places])
    end = skill.rollout(objects=seen(0.65, 0.3)).positions[-1]
    assert end[:2] == pytest.approx([0.65, 0.3], abs=0.01)


def round_post(side, seed, post=0.0, **extras):
    def shape(u):
        way = np.outer(u, [0.6, 0, 0]) + np.outer(np.sin(np.pi * u) ** 2, [0, side, 0])
        return np.hstack([way + np.array([0, 0, 0.05]), np.tile(HOME[3:], (len(u), 1))])

    return taught(shape, seed, names=POSE_NAMES, objects={"post": on_table(0.3, post)}, **extras)


@settings(max_examples=12)
@given(st.floats(0.008, 0.05), st.floats(-0.1, 0.1), st.booleans(), st.permutations([1, 1, -1]))
def test_two_ways_round_an_object_are_never_averaged(gap, post, has_size, sides):
    shapes = {"post": ObjectShape((0.006, 0.006, 0.2))} if has_size else {}
    demos = [round_post(post + gap * s, i, post, shapes=shapes) for i, s in enumerate(sides)]
    skill = fit(demos)
    assert [each.index for each in skill.report.set_aside] == [sides.index(-1)]
    path = skill.rollout(objects=demos[0].objects).positions
    assert np.hypot(path[:, 0] - 0.3, path[:, 1] - post).min() > 0.8 * gap


def test_paths_on_one_side_of_an_object_are_averaged():
    demos = [round_post(side, seed) for seed, side in enumerate((0.02, 0.03, 0.04))]
    assert fit(demos).report.set_aside == []


def carry(corners, scene):
    """Takes the cube, goes by these x y corners at 15 cm, and lets go over the last."""
    first, last = scene["cube"][:2], corners[-1]
    stops = [[*first, 0.15, 1], [*first, 0.02, 1], [*first, 0.02, 0], [*first, 0.15, 0]]
    stops += [*([*each, 0.15, 0] for each in corners), [*last, 0.05, 0], [*last, 0.05, 1]]
    time = np.linspace(0, len(stops) - 1, 400)
    *places, gripper = (np.interp(time, range(len(stops)), each) for each in np.transpose(stops))
    tool = np.column_stack([*places, np.tile([0, 1, 0, 0], (len(time), 1))])
    return Trajectory(time, tool, POSE_NAMES, gripper=gripper, objects=scene)


def test_a_load_that_was_lined_up_first_is_lined_up_first_for_a_bin_on_the_other_side():
    scene = {"cube": on_table(0.5, -0.2), "bin": on_table(0.65, 0.2)}
    skill = fit([carry([(0.65, -0.2), (0.65, 0.2)], scene)])
    path = skill.rollout(objects=scene | {"bin": on_table(0.35, 0.2)}, dt=0.01).positions
    assert path[:, 0].max() < 0.54
    assert path[path[:, 1] > 0, 0] == pytest.approx(0.35, abs=0.02)


def test_a_longer_way_takes_longer_and_the_grasp_keeps_its_pace():
    scene = {"cube": on_table(0.5, -0.1), "bin": on_table(0.5, 0.1)}
    skill = Skill.from_bytes(fit([carry([(0.5, 0.1)], scene)]).to_bytes())
    far = scene | {"bin": on_table(0.5, 0.6)}
    taught, longer = (skill.rollout(objects=each, dt=0.01) for each in (scene, far))
    speeds = [np.abs(np.diff(each.positions[:, 1])).max() for each in (taught, longer)]
    assert speeds[1] < 1.3 * speeds[0]
    assert longer.gripper[:250] == pytest.approx(taught.gripper[:250], abs=0.02)
    assert skill.rollout(objects=far, duration=5).duration == pytest.approx(5, abs=0.01)

    run = skill.closed_loop(far)
    while not run.done:
        run.step(0.02, {"bin": on_table(0.55, 0.6)} if run.phase > 0.5 else far)
    assert run.position[:2] == pytest.approx([0.55, 0.6], abs=0.002)
