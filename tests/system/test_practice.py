"""Practice and advice, through the daemon."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, assert_within_limits, smooth, sweep, wait_for
from tests.robots.rigs import Bridged


@pytest.fixture(scope="module")
def shared():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


@pytest.fixture
def robot(shared):
    shared("teacher.set", teacher="Ada")
    yield shared
    shared("robot.stop")
    wait_for(lambda: shared.state == "holding")


def tool(robot, skill):
    return np.array(robot("skill.preview", skill=skill)["tool"])


def there_and_back(seconds=0.35, bow=0.0):
    """It ends where it starts, so that no time goes on the way back."""
    t = np.linspace(0, seconds, 101)
    out = np.sin(np.pi * t / seconds)[:, None] ** 2
    return {"names": JOINTS, "time": t, "positions": HOME_POSE + out * [0.05, bow, 0, 0, 0, 0]}


def practise(robot, skill, answer, **options):
    """Answers each question from the heights that the tool has had. Returns the trials' paths."""
    robot("practice.start", skill=skill, **options)
    paths = []
    while (progress := robot("practice.get", wait=True))["running"]:
        paths.append(np.array(progress["played"]["tool"]))
        heights = [path[:, 2].mean() for path in paths]
        robot("question.answer", question=progress["question"], answer=answer(heights))
    assert progress["result"], robot("run.get", run=progress["run"], ticks=False)["reason"]
    return paths, progress


@pytest.mark.parametrize(
    ("judge", "answer"),
    [
        ("cost", lambda heights: heights[0] - heights[-1]),
        ("rating", lambda heights: int(np.clip(round(3 + 800 * (heights[-1] - heights[0])), 1, 5))),
        ("comparison", lambda heights: "second" if heights[-1] > heights[-2:][0] else "first"),
    ],
)
def test_each_kind_of_judgment_raises_a_skill_that_should_be_higher(robot, judge, answer):
    robot("demo.add", skill=judge, **there_and_back())
    taught = tool(robot, judge)
    paths, progress = practise(robot, judge, answer, judge=judge, trials=8, radius=0.012)

    after = tool(robot, judge)
    assert after[:, 2].mean() > taught[:, 2].mean() + 0.001
    np.testing.assert_allclose(after[[0, -1]], taught[[0, -1]], atol=1e-3)
    assert max(np.abs(path[:, 2] - taught[0, 2]).max() for path in paths) < 0.013
    assert {trial["teacher"] for trial in progress["session"]["trials"]} == {"Ada"}
    commanded = robot("run.get", run=progress["run"])["commanded"]
    assert_within_limits(commanded, robot.status["robot"]["limits"])
    assert robot("history.undo")["change"] == f"practising {judge}"
    np.testing.assert_array_equal(tool(robot, judge), taught)


def test_trials_that_would_meet_an_obstacle_are_not_played(robot):
    robot("demo.add", skill="low", **there_and_back())
    taught = tool(robot, "low")
    floor = taught[:, 2].min() - 0.003
    top = floor - 0.0131  # the tool is tilted, so a finger ends that far below it
    robot(
        "world.obstacle", name="table", centre=[*taught[20, :2], top - 0.05], size=[0.3, 0.3, 0.1]
    )
    try:
        paths, _ = practise(robot, "low", lambda h: h[-1], judge="cost", trials=5, radius=0.02)
        assert min(path[:, 2].min() for path in paths) > floor - 0.0015
        assert "table" in str(robot.refusal("skill.advise", change="lower", skill="low"))
    finally:
        robot("world.clear", name="table")


def test_a_trial_waits_for_ready_and_a_stop_ends_practice_without_losing_it(robot):
    robot("demo.add", skill="wait", **there_and_back())
    version = robot("skill.get", skill="wait")["version"]
    started = robot("practice.start", skill="wait", judge="cost", reset=False)
    for cost in (5, 1, 4):
        assert robot("practice.get", wait=True)["asking"] == "ready"
        robot.assert_still(0.1)
        robot.answer("yes")
        wait_for(lambda: robot("practice.get")["asking"] == "cost")
        robot.answer(cost)
    assert robot.refusal("skill.advise", change="higher").code == "busy"
    robot.answer("yes")
    robot("robot.stop")
    assert robot.finish(started)["outcome"] == "stopped"
    assert not robot("question.list")
    assert robot("skill.get", skill="wait")["version"] == version

    robot("practice.resume", reset=False)
    assert robot.question()["text"] == "Ready for trial 4?"
    assert robot("practice.finish")["best"] == 2
    assert robot("skill.get", skill="wait")["version"] > version
    assert "has changed" in str(robot.refusal("practice.resume"))


def test_on_hardware_it_waits_for_ready_unasked():
    with Bridged.running() as rig:
        rig.enable_soon()
        rig.daemon("demo.add", skill="real", **sweep(start=rig.daemon.positions))
        rig.daemon("practice.start", skill="real")
        assert rig.daemon.question()["text"] == "Ready for trial 1?"
        rig.daemon.assert_still()


def test_varying_the_joints_keeps_the_tool_near_too(robot):
    robot("demo.add", skill="loose", **there_and_back())
    paths, _ = practise(robot, "loose", lambda h: h[-1], judge="cost", trials=3, vary="joints")
    assert 0.001 < max(np.abs(path[:, 2] - paths[0][0, 2]).max() for path in paths) < 0.021


def test_a_reset_skill_plays_between_trials_and_indifference_changes_nothing(robot):
    robot("demo.add", skill="same", **there_and_back())
    robot("demo.add", skill="tidy", **there_and_back(bow=0.05))
    with robot.client.events("run") as events:
        _, progress = practise(robot, "same", lambda _: "same", trials=2, reset="tidy")
        played = [event["skill"] for _, event in iter(lambda: events.get(timeout=0.1), None)]
    assert "tidy" in played
    assert progress["result"]["version"] is None


def test_practice_keeps_away_from_a_failed_demonstration(robot):
    robot("demo.add", skill="miss", **there_and_back())
    taught = tool(robot, "miss")
    failed = robot("demo.add", skill="miss", **there_and_back(bow=0.02))["demo"]
    robot("demo.add", skill="astray", **there_and_back(bow=0.02))
    astray = tool(robot, "astray").mean(axis=0) - taught.mean(axis=0)
    robot("demo.edit", skill="miss", demo=failed, failed=True)
    np.testing.assert_array_equal(tool(robot, "miss"), taught)
    paths, _ = practise(robot, "miss", lambda _: "skip", judge="rating", trials=5, radius=0.012)
    towards = [(path.mean(axis=0) - paths[0].mean(axis=0)) @ astray for path in paths[1:]]
    assert max(np.mean(towards), towards[-1]) < -1e-6


@pytest.mark.parametrize("model", ["dmp", "gmr", "hmm", "ds"])
def test_advice_changes_a_stretch_and_keeps_the_demonstrations(robot, model):
    for seconds in (2.0, 2.3):
        first = robot("demo.add", skill=model, **sweep(seconds))["demo"]
    robot("skill.fit", skill=model, model=model)
    robot("skill.advise", skill=model, change="higher", where="middle", amount=0.03)
    compared = robot("skill.compare", skill=model)
    assert compared["apart"] == pytest.approx(0.03, abs=0.006)
    assert compared["after"]["change"] == f"making {model} 3 centimetres higher in the middle"
    assert compared["after"]["teacher"] == "Ada"
    moved = np.subtract(compared["after"]["tool"], compared["before"]["tool"])
    assert np.abs(moved[[0, -1]]).max() < 1e-3

    robot("skill.advise", skill=model, change="slower", where="end", amount=2)
    compared = robot("skill.compare", skill=model)
    assert 1.1 < compared["after"]["duration"] / compared["before"]["duration"] < 1.5
    assert compared["apart"] < 0.006
    demos = robot("skill.get", skill=model)["demos"]
    assert [each["left_out"] for each in demos] == [True, True, False, False]
    assert demos[1]["demo"] == first


def test_there_is_where_the_arm_was_stopped(robot):
    robot("demo.add", skill="pour", **sweep(3.0))
    started = robot("skill.play", skill="pour")
    wait_for(lambda: robot("run.get", run=started["run"], ticks=False)["phase"] > 0.45)
    robot("robot.stop")
    phase = robot.finish(started)["phase"]
    said = robot.cli("advise", "higher", "there")
    assert said.stdout.startswith("pour is now 2 centimetres higher at"), said.stderr
    compared = robot("skill.compare", skill="pour")
    rise = np.subtract(compared["after"]["tool"], compared["before"]["tool"])[:, 2]
    assert rise[round(200 * (phase - 0.13))] == pytest.approx(0.02, abs=0.003)
    assert "mm apart" in robot.cli("compare", "pour").stdout


def test_advice_that_cannot_be_followed_changes_nothing(robot):
    version = robot("demo.add", skill="fixed", **sweep())["version"]
    for params, words in (
        ({"change": "higher", "where": "there"}, "cannot tell where"),
        ({"change": "higher", "amount": 5}, "too far"),
        ({"change": "slower", "amount": 0.5}, "above 1"),
    ):
        assert words in str(robot.refusal("skill.advise", skill="fixed", **params))
    robot("skill.lock", skill="fixed", version=version)
    assert robot.refusal("skill.advise", skill="fixed", change="left").code == "locked"
    assert robot.refusal("practice.start", skill="fixed").code == "locked"
    assert robot("skill.get", skill="fixed")["versions"] == [version]


def test_the_command_line_takes_its_answers_from_a_pipe(robot):
    robot("demo.add", skill="piped", **there_and_back())
    done = robot.cli("practise", "piped", "--judge", "cost", "--trials", 3, input="5\n1\n4\n")
    assert done.stdout.startswith("piped now plays as in trial 2."), done.stderr


def test_advice_on_a_skill_that_follows_an_object_still_follows_it(robot):
    start, time = robot.tool, np.linspace(0, 2, 101)
    for shift in ([0.1, 0.1, 0], [0.05, -0.1, 0], [-0.05, 0.15, 0.02], [-0.08, -0.1, -0.03]):
        cup = start + np.pad(shift, (0, 4))
        robot(
            "demo.add",
            skill="fetch",
            names=["x", "y", "z", "qw", "qx", "qy", "qz"],
            time=time,
            positions=start + smooth(time / 2)[:, None] * (cup - start),
            objects={"cup": cup},
        )
    robot("skill.advise", skill="fetch", change="higher", where=[0.4, 0.5], amount=0.04)
    assert robot("skill.get", skill="fetch")["frames"] == ["cup"]
    compared = robot("skill.compare", skill="fetch")
    assert compared["apart"] == pytest.approx(0.04, abs=0.008)
    ends = [compared[side]["tool"][-1] for side in ("before", "after")]
    np.testing.assert_allclose(*ends, atol=2e-3)


def test_the_manuals_example_runs(robot):
    page = Path(__file__).parents[2] / "docs" / "practice.md"
    (example,) = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", example], env=robot.environment, check=True)
    assert robot("practice.get")["result"]["skill"] == "wave"


def test_a_question_lapses_with_the_skill_and_a_paused_practice_gives_way(robot):
    robot("demo.add", skill="rock", **there_and_back())
    paused = robot("practice.start", skill="rock", judge="rating", speed=0.05)
    robot("run.pause")
    wait_for(lambda: robot("run.get", run=paused["run"], ticks=False)["paused"])
    started = robot("practice.start", skill="rock", judge="rating", reset="rock")
    assert robot.finish(paused)["reason"] == "Another practice took its place."
    question = robot.question()["question"]
    robot("skill.fit", skill="rock")
    assert (
        robot.refusal("question.answer", question=question, answer="3").code == "unknown_question"
    )
    assert "rock has changed" in robot.finish(started)["reason"]


def test_the_best_trial_can_be_kept_again_after_an_undo(robot):
    robot("demo.add", skill="tap", **sweep(0.4, change=(0.1, 0, 0, 0, 0, 0)))
    robot("practice.start", skill="tap", judge="cost", trials=4)
    for cost in (1e6, -1e6):
        robot.answer(cost)
    assert robot("practice.finish")["version"]
    assert robot("history.undo")["change"] == "practising tap"
    assert robot("practice.finish")["version"] == robot("skill.get", skill="tap")["version"]
