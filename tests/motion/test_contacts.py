"""Finding contacts in demonstrations that were generated with known forces."""

import numpy as np
import pytest

from tests.daemon import smooth
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, Skill, Trajectory, fit, trim_idle
from tutee.motion.told_force import guess_insertion, guess_presses
from tutee.motion.tool_path import ToolPath
from tutee.world import poses

X, Y, Z = np.eye(3)
O = np.zeros(3)  # noqa: E741


def shown(*steps, seed=0, turn=O, friction=0.0, grips=None, sloppiness=0.0):
    """Each step is (seconds, place, force on the tool). `turn` turns the whole scene."""
    random = np.random.default_rng(seed)
    seconds, places, forces = (np.array(each, float) for each in zip(*steps, strict=True))
    times = np.cumsum(seconds * random.uniform(0.9, 1.1, len(steps)))
    time = np.arange(times[0], times[-1], 0.01)
    index = np.interp(time, times, np.arange(len(steps)))
    index = index // 1 + smooth(index % 1)

    def eased(values):
        return np.column_stack([np.interp(index, np.arange(len(steps)), v) for v in values.T])

    place, force = eased(places) + sloppiness * random.normal(size=3) * [1, 1, 0], eased(forces)
    velocity = np.gradient(place, time, axis=0)
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    force -= friction * force[:, 2:] * velocity / (speed + 0.002)
    force += random.normal(0, 0.6, force.shape) + random.uniform(-1, 1, 3)
    rotation = poses.from_rotation_vectors(np.array(turn, float))
    pose = np.hstack([poses.rotate(rotation, place), np.tile([0, 1, 0, 0], (len(time), 1))])
    effort = np.pad(poses.rotate(rotation, force), ((0, 0), (0, 4)))
    gripper = None if grips is None else eased(np.array(grips, float)[:, None])[:, 0]
    return Trajectory(time, pose, POSE_NAMES, effort=effort, gripper=gripper)


def learned(*steps, count=3, model="auto", **options):
    return fit([trim_idle(shown(*steps, seed=seed, **options)) for seed in range(count)], model)


def kinds(skill):
    return [contact.kind for contact in skill.contacts]


def wipe(force=15):
    press = force * Z
    down = (1, 0.05 * Z, O), (1.5, O, O), (0.5, O, press)
    return *down, (3, 0.2 * Y, press), (0.5, 0.2 * Y, O), (1, 0.2 * Y + 0.05 * Z, O)


@pytest.mark.parametrize("seed", range(8))
def test_a_wipe_presses_along_the_normal_of_any_surface_whatever_its_friction(seed):
    random = np.random.default_rng(seed)
    turn, force = random.uniform(0, 1.6) * (X, Y)[seed % 2], random.uniform(8, 50)
    options = {"count": 1 + seed % 3, "friction": random.uniform(0, 0.8), "sloppiness": 0.003}
    skill = learned(*wipe(force), turn=turn, **options)
    assert kinds(skill) == ["press"]
    wanted = poses.rotate(poses.from_rotation_vectors(turn), -force * Z)
    np.testing.assert_allclose(skill.force(0.5)[0], wanted, atol=1 + 0.04 * force)
    assert not skill.force([0.05, 0.97]).any()


@pytest.mark.parametrize("model", ["dmp", "hmm", "ds"])
def test_every_model_learns_force_and_stores_it(model):
    skill = Skill.from_bytes(learned(*wipe(), model=model).to_bytes())
    assert kinds(skill) == ["press"]
    assert skill.most_force == pytest.approx(15, abs=1.5)


def test_a_stored_contact_is_checked():
    skill = learned(*wipe(), count=1)
    skill.contacts[0].directions *= 100
    with pytest.raises(InputError, match="contact"):
        Skill.from_bytes(skill.to_bytes())


@pytest.mark.parametrize("weight", [0, 4, 25])
@pytest.mark.parametrize("has_gripper", [True, False])
def test_neither_noise_nor_a_load_is_a_contact(weight, has_gripper):
    load, up, there = -weight * Z, 0.1 * Z, 0.3 * Y
    picked = (1, up, O), (1, O, O), (0.5, O, O), (0.3, 0.002 * Z, load), (1, up, load)
    placed = (2, up + there, load), (1, there, load), (0.5, there, O), (1, up + there, O)
    grips = [1, 1, 0, 0, 0, 0, 0, 1, 1] if has_gripper else None
    assert not learned(*picked, *placed, grips=grips).contacts
    assert not learned((1, up, load), *placed, grips=grips and grips[4:]).contacts
    assert not learned((1, O, load), (1, up, load), placed[0]).contacts


def test_a_heavy_tool_does_not_change_the_force():
    heavy = [(seconds, place, force - 12 * Z) for seconds, place, force in wipe(10)]
    assert learned(*heavy).most_force == pytest.approx(10, abs=1.5)


def test_a_ceiling_can_be_pressed():
    assert learned(*wipe(), turn=np.pi * Y).force(0.5)[0, 2] == pytest.approx(15, abs=1.5)


def test_a_final_motionless_press_survives_trimming_and_a_wait_with_a_load_does_not():
    press = (1, 0.05 * Z, O), (1, O, O), (1, O, 20 * Z), (2, O, 20 * Z)
    assert trim_idle(shown(*press)).duration > 3.5
    assert learned(*press, sloppiness=0.003).force(1)[0, 2] == pytest.approx(-20, abs=1.5)
    lift = (1, O, O), (0.5, O, O), (0.2, O, -9 * Z), (1, 0.1 * Z, -9 * Z), (3, 0.1 * Z, -9 * Z)
    assert trim_idle(shown(*lift, grips=[1, 0, 0, 0, 0])).duration < 2.5


def test_an_insertion_rubs_or_is_shown_alike():
    above, bottom = (1, 0.06 * Z + 0.04 * X, O), -0.03 * Z
    seat = (0.5, bottom, 10 * Z), (0.5, bottom, 10 * Z)
    clean = above, (1, 0.01 * Z, O), (2, bottom, O), *seat
    assert kinds(learned(*clean)) == ["insert", "press"]
    assert kinds(learned(*clean, sloppiness=0.004)) == kinds(learned(*clean, count=1)) == ["press"]
    rubbed = above, (1, 0.01 * Z, O), (0.7, O, O), (0.3, -0.003 * Z, 5 * X), (2, bottom, 5 * X)
    assert kinds(learned(*rubbed, *seat, count=1)) == ["insert", "press"]
    sponge = above, (1, 0.02 * Z, O), (1, O, O), (2, -0.012 * Z, 20 * Z), (1, -0.012 * Z, 20 * Z)
    assert kinds(learned(*sponge, count=1)) == ["press"]


def test_a_drawer_is_followed_from_the_grasp_on():
    pull = (1, -0.05 * X, O), (1, O, O), (0.5, O, O), (0.2, -0.002 * X, 10 * X + 4 * Y)
    steps = *pull, (3, -0.2 * X, 10 * X + 4 * Y), (0.5, -0.2 * X, O), (1, 0.05 * Z - 0.2 * X, O)
    skill = learned(*steps, grips=[1, 1, 0, 0, 0, 1, 1])
    (contact,) = skill.contacts
    assert contact.kind == "follow"
    assert np.interp(contact.begin, np.linspace(0, 1, len(g := skill.rollout().gripper)), g) > 0.9
    np.testing.assert_allclose(skill.force(0.5)[0], -10 * X, atol=1.5)


@pytest.mark.parametrize("tilt", [0, 0.05])
def test_a_told_force_finds_the_surface_in_the_path(tilt):
    skill = learned(*wipe(0), turn=tilt * X)
    (contact,) = guess_presses(ToolPath.of(skill.program(), skill.names, None), 10)
    np.testing.assert_allclose(contact.directions[0], [0, tilt, -1], atol=0.01)
    assert 0.1 < contact.begin < 0.3
    assert 0.8 < contact.end < 0.95


@pytest.mark.parametrize("widest", [1.0, 0.45])
def test_a_told_insertion_is_where_the_peg_is_let_go_and_not_where_it_is_fetched(widest):
    fetched, put = O, 0.2 * X + 0.03 * Z
    corners = [0.1 * Z, fetched, 0.1 * Z, 0.2 * X + 0.1 * Z, put, 0.2 * X + 0.1 * Z]
    places = np.vstack([np.linspace(*corners[leg : leg + 2], 50) for leg in range(5)])
    turns = np.tile([0.0, 1, 0, 0], (len(places), 1))
    path = ToolPath(places, places, turns, np.repeat([widest, 0, 0, 0, widest], 50), 5.0)
    way_in, *_ = guess_insertion(path, 10, 0.02)
    assert 0.6 < way_in.begin < way_in.end < 0.8
