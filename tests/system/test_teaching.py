"""Recording, importing, storing and asking, through the real daemon."""

import signal
import sqlite3
import time

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, sweep, wait_for


def test_three_guided_recordings_give_a_gmr_skill_that_plays(robot):
    robot("robot.guide")
    for seconds, bow in ((1.0, 0), (1.3, 0.01), (0.9, -0.01)):
        demo = sweep(seconds, change=np.array([0.4, 0.2, -0.2, 0.1, 0, 0.3]) + bow)
        robot.guide_along({"time": [0], "positions": [HOME_POSE]})
        robot("record.start", teacher="test")
        robot.guide_along(demo)
        taught = robot("record.finish", skill="wave")
    robot("robot.stop")
    assert taught["model"] == "gmr"
    run = robot.run("skill.play", skill="wave")
    assert np.abs(run["measured"][-1] - sweep()["positions"][-1]).max() < 0.02
    assert run["version"] == taught["version"]


def test_a_demonstration_is_kept_as_given_and_trimmed_for_fitting(daemon):
    demo = sweep(1.0)
    positions = np.vstack([[HOME_POSE] * 300, demo["positions"], [demo["positions"][-1]] * 300])
    positions, time_ = positions[:, ::-1].copy(), 1.7e9 + np.arange(len(positions)) / 100
    positions[350, 2] = np.nan
    added = daemon("demo.add", skill="wave", names=JOINTS[::-1], time=time_, positions=positions)
    given = daemon("demo.get", demo=added["demo"])
    assert given["names"] == JOINTS[::-1]
    np.testing.assert_array_equal(given["positions"], positions)
    np.testing.assert_array_equal(given["time"], time_)
    facts = daemon("skill.get", skill="WAVE")
    assert facts["duration"] == pytest.approx(1, abs=0.15)
    assert facts["goal"] == pytest.approx(demo["positions"][-1], abs=2e-3)


def test_a_small_excursion_is_clamped_and_reported_and_a_large_one_refused():
    with Daemon("[limits]\nupper = [0.4, 3, 3, 3, 3, 3]") as daemon:
        daemon("robot.enable")
        demo = sweep(1.0)
        demo["positions"][:, 0] = 0.43 * np.sin(np.pi * demo["time"]) ** 2
        assert "j0 0.03 rad past its limit" in daemon("demo.add", skill="near", **demo)["notes"][0]
        reached = np.max(daemon.run("skill.play", skill="near")["commanded"], axis=0)[0]
        assert 0.38 < reached <= 0.4
        demo["positions"][:, 0] *= 2
        assert daemon.refusal("demo.add", skill="far", **demo).code == "out_of_range"
        assert [each["skill"] for each in daemon("skill.list")] == ["near"]


def test_what_was_acknowledged_survives_a_kill_and_so_does_a_recording(robot):
    robot("demo.add", skill="wave", **sweep())
    robot("robot.guide")
    robot("record.start")
    robot.guide_along(demo := sweep(1.0))
    wait_for(lambda: robot.status["recording"]["samples"] > 2500)
    robot.restart(signal.SIGKILL)
    assert [each["skill"] for each in robot("skill.list")] == ["recovered", "wave"]
    goal = robot("skill.get", skill="recovered")["goal"]
    assert goal == pytest.approx(demo["positions"][-1], abs=0.01)
    robot.restart()
    assert len(robot("skill.list")) == 2


def test_a_recording_that_cannot_be_fitted_is_kept_until_it_is_cancelled(robot):
    robot("record.start")
    assert robot.refusal("record.start").code == "recording"
    time.sleep(0.1)
    assert robot.refusal("record.finish", skill="nothing").code == "no_motion"
    assert robot.status["recording"]["state"] == "ended"
    robot("record.cancel")
    assert robot.refusal("record.finish", skill="nothing").code == "not_recording"


def test_removing_is_undoable_across_restarts_until_it_is_purged(daemon):
    demo = daemon("demo.add", skill="wave", **sweep())["demo"]
    daemon("skill.forget", skill="wave")
    daemon.restart()
    assert daemon("history.undo")["change"] == "forgetting wave"
    assert daemon("skill.get", skill="wave")["demos"][0]["demo"] == demo
    daemon("history.redo")
    kept = daemon("demo.add", skill="other", **sweep())["demo"]
    daemon("history.purge")
    assert daemon.refusal("history.undo").code == "nothing_to_undo"
    assert daemon.refusal("demo.get", demo=demo).code == "unknown_demo"
    assert daemon("demo.get", demo=kept)["names"] == JOINTS


def test_a_locked_skill_plays_its_version_whatever_is_taught(robot):
    first = robot("demo.add", skill="wave", **sweep(0.5))["version"]
    robot("skill.lock", skill="wave", version=first)
    second = robot("demo.add", skill="wave", **sweep(0.6))["version"]
    assert robot.run("skill.play", skill="wave")["version"] == first
    robot("skill.lock", skill="wave", version=None)
    robot("skill.rename", skill="wave", to="Hello there")
    assert robot("skill.get", skill="hello  there")["version"] == second


def test_a_damaged_version_is_fitted_again_from_its_demonstrations(daemon):
    daemon("demo.add", skill="wave", **sweep(0.5))
    daemon.end()
    with sqlite3.connect(daemon.home / "store.sqlite") as db:
        db.execute("UPDATE versions SET body = x'00ff'")
    db.close()
    daemon.start()("robot.enable")
    assert daemon.run("skill.play", skill="wave")["version"] == 2


class TestQuestions:
    UNFAMILIAR = (sweep()["positions"][-1] + [0.5, 0, 0, 0, 0, 0]).tolist()

    @pytest.fixture
    def asking(self, robot):
        robot("demo.add", skill="wave", **sweep())
        started = robot("skill.play", skill="wave", goal=self.UNFAMILIAR)
        assert started["outcome"] == "waiting"
        return started

    def test_a_familiar_goal_runs_at_once(self, robot):
        robot("demo.add", skill="wave", **sweep())
        goal = sweep()["positions"][-1] + 0.01
        assert robot.run("skill.play", skill="wave", goal=goal)["measured"][-1] == pytest.approx(
            goal, abs=1e-3
        )

    def test_yes_runs_it_and_makes_it_familiar(self, robot, asking):
        assert "0.5 rad from anything taught" in robot.question()["reason"]
        robot.assert_still()
        robot.answer("Yes")
        assert robot.finish(asking)["measured"][-1] == pytest.approx(self.UNFAMILIAR, abs=1e-3)
        robot.restart()
        robot("robot.enable")
        assert robot("skill.play", skill="wave", goal=self.UNFAMILIAR)["outcome"] == "running"

    def test_no_declines_it_and_the_first_answer_wins(self, robot, asking):
        question = robot.question()["question"]
        assert robot.refusal("question.answer", question=question, answer="hm").code == "bad_answer"
        robot.answer(False)
        assert robot.refusal("question.answer", question=question, answer=True).code == (
            "unknown_question"
        )
        assert robot.finish(asking)["outcome"] == "declined"
        assert (robot.positions == HOME_POSE).all()

    @pytest.mark.parametrize(
        ("method", "params", "outcome"),
        [
            ("robot.stop", {}, "stopped"),
            ("robot.disable", {}, "stopped"),
            ("robot.guide", {}, "declined"),
            ("robot.nudge", {"offset": [0, 0, 0.01]}, "declined"),
            ("skill.fit", {"skill": "wave"}, "declined"),
            ("skill.forget", {"skill": "wave"}, "declined"),
        ],
    )
    def test_it_lapses_when_things_change(self, robot, asking, method, params, outcome):
        question = robot.question()["question"]
        robot(method, **params)
        error = robot.refusal("question.answer", question=question, answer="yes")
        assert error.code == "unknown_question"
        run = robot.finish(asking)
        assert (run["outcome"], run["commanded"]) == (outcome, [])


def test_objects_are_kept_throughout_a_demonstration(robot):
    robot("world.publish", name="cup", pose=[0.5, 0, 0], fixed=True, size=[0.1] * 3, symmetry=0)
    robot("robot.guide")
    robot("record.start")
    robot.guide_along(demo := sweep(0.5))
    robot("world.publish", name="cup", pose=[0.6, 0, 0], fixed=True)
    samples = robot.status["recording"]["samples"]
    wait_for(lambda: robot.status["recording"]["samples"] > samples + 200)
    kept = robot("demo.get", demo=robot("record.finish", skill="wave")["demo"], tracks=True)
    assert (kept["objects"]["cup"][0], kept["tracks"]["cup"][-1][0]) == (0.5, 0.6)
    assert kept["shapes"] == {"cup": {"size": [0.1] * 3, "hollow": False, "symmetry": 0}}

    track = np.outer(demo["time"], [1, 0, 0])
    track[3] = np.nan
    added = robot("demo.add", skill="other", objects={"cup": track}, **demo)
    given = robot("demo.get", demo=added["demo"], tracks=True)["tracks"]["cup"]
    np.testing.assert_array_equal(np.array(given)[:, :3], track)
    refusal = robot.refusal("demo.add", skill="other", objects={"cup": track[1:]}, **demo)
    assert "one at each sample" in str(refusal)
