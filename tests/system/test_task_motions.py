"""Tasks whose actions move the arm keep the safety promises."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.daemon import JOINTS, Daemon, smooth, wait_for
from tutee import Client
from tutee.demo.sorting import sorting_story


def nod(daemon, skill, joint):
    t = np.linspace(0, 0.6, 61)
    there_and_back = 0.08 * smooth(1 - np.abs(2 * t / 0.6 - 1))[:, None] * np.eye(6)[joint]
    daemon(
        "demo.add", skill=skill, names=JOINTS, time=t, positions=daemon.positions + there_and_back
    )


@pytest.fixture(scope="module")
def shared():
    with Daemon() as running:
        nod(running, "left", 0)
        nod(running, "right", 1)
        yield running


@pytest.fixture
def robot(shared):
    shared("robot.enable")
    sides = ["left", "right"]
    shared("task.create", task="side", features=["x"], actions=[*sides, "wait"], motions=sides)
    yield shared
    shared("robot.stop")
    shared("task.remove", task="side")


@pytest.fixture
def waiting(robot):
    """A decision that is waiting for its answer."""
    with ThreadPoolExecutor() as pool, Client(robot.home, timeout=20) as other:
        future = pool.submit(other.call, "task.decide", task="side", state=[1], wait=True)
        robot.question()
        yield future
        robot("robot.stop")
        future.exception()


def make_sure(robot):
    xs = np.r_[np.linspace(-2, -1, 50), np.linspace(1, 2, 50), np.linspace(4, 5, 50)]
    actions = ["left"] * 50 + ["right"] * 50 + ["wait"] * 50
    robot("task.teach", task="side", states=xs[:, None], actions=actions)
    robot("task.watch")


def played(robot):
    return [run for run in robot("run.list") if run["skill"]]


def activity(robot):
    return next(task for task in robot("task.list") if task["task"] == "side")


def test_a_sure_decision_runs_its_motion_but_not_while_disabled(robot):
    make_sure(robot)
    assert robot("task.decide", task="side", state=[4.5])["run"] is None
    assert robot.run("task.decide", task="side", state=[1.5])["skill"] == "right"
    robot("robot.disable")
    assert robot.refusal("task.decide", task="side", state=[1.5]).code == "disabled"
    assert robot.refusal("task.start", task="side").code == "disabled"


def test_an_answer_that_is_waited_for_moves_the_arm(robot, waiting):
    robot.answer("left")
    assert robot.finish(waiting.result())["skill"] == "left"


def test_an_answer_that_nobody_waits_for_only_teaches(robot):
    robot("task.decide", task="side", state=[1])
    robot.answer("left")
    robot.assert_still()
    assert robot("task.show", task="side")["examples"] == 1


@pytest.mark.parametrize("change", ["stop", "skill", "guide"])
def test_the_question_lapses_when_its_premise_does(robot, waiting, change):
    before, question = len(played(robot)), robot.question()["question"]
    nod(robot, "left", 0) if change == "skill" else robot(f"robot.{change}")
    assert robot.refusal("question.answer", question=question, answer="left")
    assert waiting.result()["action"] is None
    assert waiting.result()["lapsed"]
    assert len(played(robot)) == before


def test_by_itself_it_moves_once_a_reading_and_a_stop_suspends_it(robot):
    make_sure(robot)
    before = len(played(robot))
    with robot.client.events("task.acted") as acted:
        robot("task.start", task="side")
        robot("world.features", values={"x": -1.5}, fixed=True)
        assert acted.get(20)[1]["action"] == "left"
    robot.assert_still()
    robot("speech.say", text="no, do right instead")
    assert robot("task.examples", task="side")[-1] | {"id": 0} == {
        "id": 0,
        "state": [-1.5],
        "action": "right",
    }
    robot("world.features", values={"x": 1.5}, fixed=True)
    wait_for(lambda: len(played(robot)) == before + 2)
    robot("robot.stop")
    assert not activity(robot)["running"]
    robot("task.start", task="side")
    time.sleep(0.2)
    assert len(played(robot)) == before + 2
    robot("robot.guide")
    assert activity(robot)["activity"] == "Someone took the arm."
    robot("world.features", values={"x": 0})


def test_the_sorting_story_asks_is_corrected_and_ends_alone(robot, monkeypatch):
    monkeypatch.setattr("tutee.demo.sorting.LONGEST", 60)  # for a loaded machine
    lines = []
    sorting_story(robot.client, lines.append)
    _, questions, corrections, alone = map(int, re.findall(r"\d+", lines[-1]))
    assert questions >= 2
    assert corrections >= 1
    assert alone == 5


def test_stopping_a_task_withdraws_the_question_that_would_move_it(robot, waiting):
    question = robot.question()["question"]
    robot("task.stop")
    assert (
        robot.refusal("question.answer", question=question, answer="left").code
        == "unknown_question"
    )
    assert waiting.result()["lapsed"] == "the task was stopped"


def test_another_request_suspends_a_task_as_it_begins(robot):
    robot("task.start", task="side")
    robot("skill.play", skill="left")
    assert not robot("task.list")[0]["running"]


@pytest.mark.parametrize("first_is_own", [True, False])
def test_an_answer_without_an_id_does_not_pass_to_the_next_question(robot, first_is_own):
    with ThreadPoolExecutor() as pool, Client(robot.home, timeout=20) as other:
        if first_is_own:
            shown = robot("task.decide", task="side", state=[1])
            other.call("question.answer", question=shown["question"], answer="wait")
        else:
            first = pool.submit(other.call, "task.decide", task="side", state=[1], wait=True)
            robot.question()
            robot("robot.stop")
            first.result()
        second = pool.submit(other.call, "task.decide", task="side", state=[-9], wait=True)
        question = robot.question()["question"]
        assert robot.refusal("task.answer", task="side", action="left").code == "question_changed"
        assert robot.question()["question"] == question
        last = robot("task.show", task="side")["recent"][-1]["decision"]
        robot("task.answer", task="side", action="wait", decision=last)
        assert second.result()["action"] == "wait"


@pytest.mark.parametrize("is_asking", [False, True])
def test_a_pause_between_motions_holds_the_task_until_it_is_resumed(robot, is_asking):
    make_sure(robot)
    before = len(played(robot))
    robot("task.start", task="side")
    if is_asking:
        robot("world.features", values={"x": 99}, fixed=True)
        robot.question()
    for _ in range(2):
        robot("run.pause")
    robot("world.features", values={"x": 1.5}, fixed=True)
    robot.assert_still()
    assert (robot.status["run"]["paused"], robot("question.list")) == (True, [])
    assert (len(played(robot)), activity(robot)["activity"]) == (before, "It is paused.")
    robot("speech.say", text="continue")
    wait_for(lambda: len(played(robot)) > before)
    robot("run.pause")
    robot("robot.stop")
    assert (robot.refusal("run.resume").code, activity(robot)["running"]) == ("not_paused", False)
    robot("world.features", values={"x": 0})
