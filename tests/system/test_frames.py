"""Which objects a skill follows, through the real daemon."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, smooth
from tutee import TuteeError
from tutee.motion import POSE_NAMES


@pytest.fixture(scope="module")
def robot():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


def pick_and_place(robot, beside):
    """The parameters of `demo.add`. The ball lies this far from the cube."""
    tool = np.array(robot.tool)
    cube, bin_ = tool[:3] + np.array([[0, -0.1, -0.08], [0, 0.1, -0.08]])
    stops = np.array([tool[:3], cube, cube, tool[:3], bin_, bin_])
    time = np.arange(0, 2.5, 0.01)
    shares = smooth((2 * time[:, None] - np.arange(5)).clip(0, 1))
    places = stops[0] + shares @ np.diff(stops, axis=0)
    objects = {"cube": cube, "bin": bin_, "ball": cube + np.array([beside, 0, 0])}
    for name, place in objects.items():
        robot("world.publish", name=name, pose=place, fixed=True)
    return {
        "names": POSE_NAMES,
        "time": time,
        "positions": np.hstack([places, np.tile(tool[3:], (len(time), 1))]),
        "gripper": 1 - shares[:, 1] + shares[:, 4],
        "objects": {name: [*place, 1, 0, 0, 0] for name, place in objects.items()},
    }


def test_frames_are_said_and_set_by_wire_command_and_sentence(robot, tmp_path):
    def follows(skill="tidy"):
        return robot("skill.get", skill=skill)["frames"]

    def say(text):
        return robot("speech.say", text=text)["reply"]

    assert robot("demo.add", skill="tidy", **pick_and_place(robot, 0.2))["frames"] == [
        "cube",
        "bin",
    ]
    assert not robot("question.list")
    assert say("what does tidy follow").endswith("It follows the cube and the bin.")
    assert say("ignore the bin") == "tidy now follows the cube."
    assert robot("demo.add", skill="tidy", **pick_and_place(robot, 0.2))["frames"] == ["cube"]
    say("make tidy follow the ball and the bin")
    assert set(follows()) == {"ball", "bin"}
    assert robot("skill.fit", skill="tidy", frames=[])["frames"] == []
    with pytest.raises(TuteeError, match="pose for mug"):
        robot("skill.fit", skill="tidy", frames=["mug"])
    assert robot.cli("fit", "tidy", "--frames", "bin").returncode == 0

    exported = robot("skill.export", skill="tidy")
    packed = [robot("demo.export", demo=use["demo"])["trajectory"] for use in exported["demos"]]
    robot("demo.import", skill="copy", trajectories=packed, exported=exported["exported"])
    assert robot("skill.fit", skill="copy")["frames"] == ["bin"]
    assert robot("skill.fit", skill="tidy", frames="auto")["frames"] == ["cube", "bin"]


def test_a_doubt_is_asked_after_teaching_and_before_a_run_until_it_is_answered(robot):
    shown = pick_and_place(robot, 0.015)
    robot("demo.add", skill="sort", **shown)
    assert "If not, it will follow the ball and the bin." in robot.question()["text"]
    started = robot("skill.play", skill="sort")
    assert [each["run"] for each in robot("question.list")] == [started["run"]]
    robot.answer("no")
    assert robot("run.wait", run=started["run"])["outcome"] != "done"
    assert robot("skill.get", skill="sort")["frames"] == ["ball", "bin"]

    robot("demo.add", skill="stow", **shown)
    robot.answer("yes")
    assert robot("demo.add", skill="stow", **shown)["frames"] == ["cube", "bin"]
    assert not robot("question.list")


def test_joint_demonstrations_on_two_sides_of_a_post_are_not_averaged(robot):
    time = np.linspace(0, 2, 200)
    way = smooth(time / 2)[:, None]
    sweep = np.array(HOME_POSE) + (way - 0.5) * np.eye(len(JOINTS))[0]
    post = [*robot.tool[:2], robot.tool[2] - 0.1, 1, 0, 0, 0]
    for side in (0.06, -0.06, 0.065):
        bend = side * np.sin(np.pi * way) ** 2 * np.eye(len(JOINTS))[1]
        positions = sweep + bend + 0.3 * np.cos(np.pi * way) ** 2 * np.eye(len(JOINTS))[1]
        taught = robot(
            "demo.add",
            skill="pass",
            names=JOINTS,
            time=time,
            positions=positions,
            objects={"post": post},
        )
    (note,) = taught["notes"]
    assert "Demonstration 2 was set aside" in note
    assert "other side of post" in note
    assert robot("skill.get", skill="pass")["names"] == JOINTS
