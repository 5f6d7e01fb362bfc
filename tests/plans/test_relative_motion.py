import numpy as np
import pytest

from tests.daemon import smooth
from tests.support.tabletop import DOWN
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.plans.action_recognition import KnownSkill, recognise_actions
from tutee.plans.relative_motion import gripper_actions, relative_motion_of
from tutee.plans.situation import Situation
from tutee.plans.things import Thing

UP, CUP, SINK = np.array([0, 0, 0.1]), np.array([0.5, 0, 0.02]), np.array([0.3, 0.3, 0.1])


def motion(*stops, **objects):
    """Each stop is a place or the gripper's new opening, and takes half a second."""
    share = smooth(np.linspace(0, 1, 50, endpoint=False))[:, None]
    states = [np.r_[stops[0], 1]]
    for stop in stops[1:]:
        states.append(np.r_[stop, states[-1][3]] if np.ndim(stop) else np.r_[states[-1][:3], stop])
    rows = np.vstack([a + share * (b - a) for a, b in zip(states, states[1:], strict=False)])  # noqa: RUF007
    poses = np.c_[rows[:, :3], np.tile(DOWN, (len(rows), 1))]
    objects = {name: np.r_[place, 1, 0, 0, 0] for name, place in objects.items()}
    return Trajectory(
        np.arange(len(rows)) / 100, poses, POSE_NAMES, gripper=rows[:, 3], objects=objects
    )


def acts_of(skill):
    path = skill.rollout()
    return np.array([path.positions[index, :3] for index, _ in gripper_actions(path.gripper)])


def test_demonstrations_at_different_objects_make_one_skill_for_any():
    demos = [
        motion(at + UP, at, 0, at + UP, **{name: at}) for name, at in (("cup", CUP), ("pen", SINK))
    ]
    relative = relative_motion_of(demos)
    assert relative.trial("pick").effect == "held"
    assert acts_of(relative.at(CUP + 0.2)) == pytest.approx(np.array([CUP + 0.2]), abs=2e-3)


def test_a_skill_that_takes_its_object_somewhere_still_goes_there():
    relative = relative_motion_of([motion(CUP + UP, CUP, 0, CUP + UP, SINK, 1, SINK + UP, cup=CUP)])
    there = np.array([0.6, -0.2, 0.02])
    assert acts_of(relative.at(there)) == pytest.approx(np.array([there, SINK]), abs=3e-3)


def test_a_skill_that_goes_near_no_object_has_none():
    assert relative_motion_of([motion(CUP + UP, CUP, 0, CUP + UP, pen=SINK)]) is None


def test_letting_go_between_two_objects_is_not_guessed_at():
    shown = motion(CUP + UP, 0, CUP, 1, CUP + UP, plate=CUP - [0, 0.1, 0], mug=CUP + [0.11, 0, 0])  # noqa: RUF005
    with pytest.raises(InputError, match="cannot tell"):
        relative_motion_of([shown[100:]])


def test_skills_without_a_grasp_are_read_from_a_long_recording_by_their_shape():
    def wipe(at):
        x, y = np.eye(3)[:2] * 0.05
        return at + UP, at + x, at + y, at - x, at + UP

    wiping = motion(*wipe(CUP), plate=CUP)
    skills = {
        "wipe": KnownSkill(fit([wiping]), relative_motion_of([wiping])),
        "poke": KnownSkill(fit([motion(CUP, CUP + 3 * UP, CUP + 0.01, CUP + 3 * UP)]), None),
    }
    places = {"one": np.array([0.4, -0.2, 0.02]), "two": np.array([0.6, 0.2, 0.02])}
    scene = Situation({name: Thing(tuple(place)) for name, place in places.items()})
    whole = motion(SINK, *wipe(places["two"]), *wipe(places["one"]), SINK)
    events = recognise_actions(whole, whole, [(0, scene)], skills)
    assert [(e.action.name, e.target) for e in events] == [("wipe", "two"), ("wipe", "one")]
