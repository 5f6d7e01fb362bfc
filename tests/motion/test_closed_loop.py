"""A skill that is given its objects' poses as it steps."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.moving_jobs import Camera, taught
from tests.support.object_demos import GRASP, fetch, on_table, tracked
from tests.support.outcome_jobs import DESIGN
from tutee.errors import InputError
from tutee.motion import Skill, Trajectory, fit
from tutee.world import poses

DT = 0.02
SCENE = {"cup": on_table(0.5, -0.15), "plate": on_table(0.45, 0.2)}


@cache
def skill_of(has_tracks=True):
    random, demos = np.random.default_rng(0), []
    for seed in range(4):
        scene = {n: on_table(*random.normal(pose[:2], 0.06)) for n, pose in SCENE.items()}
        demos.append(tracked(fetch(scene, seed)) if has_tracks else fetch(scene, seed))
    return Skill.from_bytes(fit(demos).to_bytes())


def played(change=lambda *_: None, skill=None, see=dict, sticks=True, **options):
    """The commands, and where the cup ends. It goes with the tool while the gripper is closed.

    `change` may move the objects, given the time since the start or since the grasp.
    """
    scene = {name: pose.copy() for name, pose in SCENE.items()}
    run = (skill or skill_of()).closed_loop(see(scene), **options)
    path, grasped = [run.position], None
    while not run.done:
        run.step(DT, see(scene))
        if run.gripper < 0.5:
            grasped = grasped or len(path)
            scene["cup"][:3] += sticks * (run.position - path[-1])[:3]
        change(scene, DT * (len(path) - (grasped or 0)), grasped is not None)
        path.append(run.position)
        assert len(path) < 1000
    return np.array(path), path[grasped], scene


@cache
def undisturbed():
    return played()[0]


def slide(name, velocity, begin, end, after_grasp):
    def change(scene, time, has_grasped):
        if has_grasped == after_grasp and begin < time <= end:
            scene[name][:3] += DT * np.array(velocity)

    return change


def miss(scene):
    return np.linalg.norm(scene["cup"][:2] - scene["plate"][:2])


def accelerations(path):
    return np.linalg.norm(np.diff(path[:, :3], 2, axis=0), axis=1) / DT**2


def test_among_objects_that_stay_it_plays_the_rollout():
    run, rollout = skill_of().closed_loop(SCENE), skill_of().rollout(objects=SCENE, dt=DT)
    for position in rollout.positions[1:100]:
        run.step(DT, SCENE)
        assert run.position == pytest.approx(position)
    assert np.abs(undisturbed()[-1] - rollout.positions[-1]).max() < 0.003


@settings(max_examples=4, derandomize=True, deadline=None)
@given(
    name=st.sampled_from(["cup", "plate"]),
    begin=st.floats(0, 1.8),
    velocity=st.tuples(st.floats(-0.1, 0.1), st.floats(0.03, 0.1), st.just(0)),
)
def test_an_object_that_is_slid_is_followed_smoothly(name, begin, velocity):
    path, grasp, scene = played(slide(name, velocity, begin, begin + 0.8, name == "plate"))
    cup = SCENE["cup"][:3] + (name == "cup") * 0.8 * np.array(velocity)
    assert grasp[:3] == pytest.approx(cup + GRASP[:3], abs=0.006)
    assert miss(scene) < 0.005
    assert accelerations(path).max() < accelerations(undisturbed()).max() + 1.5


def test_the_gripper_waits_for_an_object_that_is_still_moving():
    path, grasp, _ = played(slide("cup", (0.03, 0, 0), 1, 5, False))
    assert grasp[0] == pytest.approx(SCENE["cup"][0] + 0.12 + GRASP[0], abs=0.005)
    assert len(path) * DT > skill_of().duration + 1


@pytest.mark.parametrize("has_tracks", [True, False])
def test_a_slip_in_the_hand_is_allowed_for_when_placing(has_tracks):
    *_, scene = played(slide("cup", (0.05, -0.03, 0), 0.6, 1, True), skill_of(has_tracks))
    assert miss(scene) < 0.004


def test_an_object_that_is_left_behind_is_not_made_up_for():
    assert np.abs(played(sticks=False)[0][-1] - undisturbed()[-1]).max() < 0.003


@pytest.mark.parametrize("hertz", [5, 25])
def test_a_camera_that_jitters_neither_shakes_it_nor_keeps_it_from_ending(hertz):
    random, camera, frames = np.random.default_rng(1), Camera(hertz, 0.003, 0.03), iter(range(9999))

    def see(scene):
        is_due = next(frames) % round(1 / hertz / DT) == 0
        return {n: camera.noisy(pose, random, 4) for n, pose in scene.items() if is_due}

    (path, _, scene), calm = played(see=see, symmetry={"cup": 4, "plate": 4}), undisturbed()
    assert miss(scene) < 0.008
    assert len(path) * DT < skill_of().duration + 2
    assert np.sqrt(np.mean(accelerations(path) ** 2) / np.mean(accelerations(calm) ** 2)) < 1.2


@pytest.mark.parametrize(("symmetry", "yaw"), [(4, 0.2 + np.pi), (2, 0.2 - np.pi), (0, 2.0)])
def test_a_symmetric_object_takes_the_nearest_equivalent_turn(symmetry, yaw):
    turned, near = (
        SCENE | {"cup": on_table(0.5, -0.15, each)} for each in (yaw, 0.2 * bool(symmetry))
    )
    path = skill_of().rollout(objects=turned, symmetry={"cup": symmetry}, dt=DT).positions
    metres, radians = poses.distance(path, skill_of().rollout(objects=near, dt=DT).positions)
    assert max(metres.max(), radians.max()) < 1e-6


@pytest.mark.parametrize("phase", [0.15, 0.3, 0.6, 0.8])
@pytest.mark.parametrize("wild", [on_table(0.5, -0.11), on_table(0.5, -0.15, 0.8), [1e9, 0, 0]])
def test_a_lone_wild_sighting_moves_nothing(phase, wild):
    frames, at = iter(range(9999)), 2 * round(phase * len(undisturbed()) / 2) + 1

    def see(scene):
        return dict.fromkeys(scene, wild) if next(frames) == at else scene

    assert played(see=see)[0] == pytest.approx(undisturbed(), abs=1e-3)


@pytest.mark.parametrize(("metres", "lost"), [(0.1, []), (0.4, ["plate"])])
def test_a_jump_that_lasts_is_followed_unless_it_is_too_far_to_believe(metres, lost):
    run, moved = skill_of().closed_loop(SCENE), {"plate": on_table(0.45 + metres, 0.2)}
    while not run.done:
        run.step(0.1, moved if run.phase > 0.2 else SCENE)
    assert run.lost == lost
    assert run.position[0] == pytest.approx(undisturbed()[-1, 0] + metres * (not lost), abs=0.003)


def test_an_object_that_settles_as_it_did_in_teaching_has_not_moved():
    *_, grasp, _ = played(slide("cup", (0, 0, -0.1), 0, 0.2, False), skill_of(has_tracks=False))
    assert grasp[2] == pytest.approx(GRASP[2], abs=0.003)


def test_a_puck_is_pushed_from_behind_and_the_tool_gets_behind_it_again_if_it_strays():
    skill = taught(DESIGN["push"], np.random.default_rng(0))
    (push,) = skill.handlings
    scene = {"puck": on_table(0.45, -0.15), "mat": on_table(0.45, 0.15)}

    def pushing(stray):
        run, puck, path = skill.closed_loop(scene), scene["puck"].copy(), []
        while puck[1] < 0.05:
            run.step(DT, scene | {"puck": puck})
            if run.phase > push.begin and run.position[1] + 0.033 > puck[1]:
                puck[:2] = 0.45 + stray, run.position[1] + 0.033
                path.append(run.position[0] - 0.45)
        return np.array(path)

    straight, astray = pushing(0), pushing(0.012)
    assert np.abs(straight).max() < 0.008
    assert astray[-1] > straight[-1] + 0.01
    assert len(astray) * DT > 1  # at about 0.1 m/s


def test_it_slows_for_a_tool_that_trails_and_ends_even_if_that_is_blocked():
    run, steps = skill_of().closed_loop(SCENE), 0
    blocked = run.position
    while not run.done:
        run.step(0.1, tool=blocked)
        steps += 1
    assert 2 < 0.1 * steps / skill_of().duration < 4


def test_a_skill_that_follows_no_object_just_plays():
    skill = fit([fetch(SCENE, 0)], frames=[])
    run = skill.closed_loop(SCENE)
    while not run.done:
        run.step(0.1, SCENE)
    assert run.position == pytest.approx(skill.goal)


def test_bad_input_is_refused():
    run = skill_of().closed_loop(SCENE)
    for arguments in ((-1,), (DT, {"cup": [0, np.nan, 0]}), (DT, SCENE, [0, 1])):
        with pytest.raises(InputError):
            run.step(*arguments)
    with pytest.raises(InputError, match="symmetry of cup"):
        skill_of().rollout(objects=SCENE, symmetry={"cup": -1})
    with pytest.raises(InputError, match="tool's pose"):
        fit([Trajectory([0, 1, 2], [0, 0.5, 1])]).closed_loop({})
