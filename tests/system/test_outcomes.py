"""A pick and place on the built-in arm's table, shown with the objects' start poses alone."""

import numpy as np
import pytest

from tests.daemon import JOINTS, wait_for
from tests.support.tabletop import LIFT, Tabletop, item, through

CUBE, BIN = np.array([0.5, -0.06, 0.02]), np.array([0.5, 0.08, 0.02])


def put(cube, miss=0.0):
    """The fingers close `miss` metres beyond the cube."""
    low, over = cube + np.array([miss, 0, 0]), BIN + LIFT / 2
    positions = through([low + LIFT / 2, low, low, low + LIFT / 2, over, over, BIN + LIFT], 0.2)
    time = np.arange(len(positions)) / 100
    return {
        "names": JOINTS,
        "time": time,
        "positions": positions,
        "gripper": np.where((time > 0.25) & (time < 0.85), 0.0, 1.0),
        "objects": {"cube": cube, "bin": BIN},
    }


@pytest.fixture(scope="module")
def shared():
    with Tabletop() as daemon:
        daemon("robot.enable")
        daemon("demo.add", skill="put", **put(CUBE))
        yield daemon


@pytest.fixture
def table(shared):
    """With a version of "put" that has not run."""
    shared("robot.stop")
    shared.lay()
    for name in shared("world.get")["objects"]:
        shared("world.forget", name=name)
    shared("skill.fit", skill="put")
    return shared


def lay(table, target="bin", **attributes):
    table.lay(item("cube", *CUBE[:2].tolist(), **attributes), item(target, *BIN[:2].tolist()))


def ending(run):
    return run["outcome"], run["cause"], run["achieved"], run["went_wrong"]


def closings(run):
    return np.count_nonzero(np.diff((np.array(run["gripper"]) < 0.5).astype(int), prepend=0) > 0)


def test_a_success_is_seen_and_the_teacher_can_overrule_it(table):
    lay(table)
    first = table.run("skill.play", skill="put")
    assert ending(first) == ("done", "done", True, False)
    assert not table("question.list")
    assert table.say("bad")["reply"] == "Noted."
    lay(table)
    started = table("skill.play", skill="put")
    assert table("run.get", run=started["run"])["confidence"] < first["confidence"] - 0.1


def test_objects_that_were_published_only_once_leave_it_unknown(table):
    for name, place in (("cube", CUBE), ("bin", BIN)):
        table("world.publish", name=name, pose=place, fixed=True)
    assert ending(table.run("skill.play", skill="put")) == ("done", "done", None, False)


def test_a_visible_failure_is_never_done_and_is_tried_again_only_after_a_yes(table):
    lay(table, "ball")  # which the cube rolls off
    run = table.finish(table("skill.play", skill="put", objects={"bin": "ball"}))
    assert ending(run) == ("stopped", "missed_goal", False, True)
    assert closings(run) == 1
    (question,) = table("question.list")
    assert (question["text"], question["run"]) == (f"{run['reason']} Try put again?", run["run"])
    lay(table, "ball")
    table.answer("yes")
    assert table("run.list")[-1]["run"] != run["run"]


def test_a_missed_grasp_is_tried_once_more_and_a_stop_takes_the_question_away(table):
    lay(table, width="0.2")
    table("robot.gripper", opening=1)
    run = table.finish(table("skill.play", skill="put"))
    assert ending(run) == ("stopped", "missed_grasp", False, True)
    assert closings(run) == 2
    assert table.question()["text"] == "The gripper closed on nothing. Try put again?"
    table("robot.stop")
    assert not table("question.list")


def test_a_missed_grasp_is_not_tried_again_after_a_pause(table):
    lay(table, width="0.2")
    table("robot.gripper", opening=1)
    started = table("skill.play", skill="put", speed=0.03)

    def phase():
        return table("run.get", run=started["run"], ticks=False)["phase"]

    wait_for(phase)
    table("run.pause")
    wait_for(lambda: table("run.get", run=started["run"], ticks=False)["paused"])
    table("run.resume")
    paused_at = phase()
    wait_for(lambda: phase() > paused_at)
    table("run.speed", speed=10)
    run = table.finish(started)
    assert (run["cause"], closings(run)) == ("missed_grasp", 1)


def test_a_plan_has_the_same_one_retry(table):
    lay(table, width="0.2")
    table("robot.gripper", opening=1)
    steps = [{"kind": "run", "name": "put"}, {"kind": "gripper", "opening": 1}]
    started = table("macro.do", steps=steps)
    for attempts in (2, 3):
        wait_for(lambda: "again" in table.question()["options"])
        assert closings(table("run.get", run=started["run"])) == attempts
        table.answer("again" if attempts == 2 else "no")


def test_it_says_where_to_show_it_next(table):
    advice = table("skill.advise", skill="put")
    assert advice["text"].startswith(f"Show me once with the {advice['object']} ")
    assert advice["place"] == advice["places"][advice["object"]]
    assert advice["version"] == table("skill.get", skill="put")["version"]
    assert table.say("where should I show you put")["reply"] == advice["text"]
    assert table.cli("advise", "--skill", "put").stdout.startswith(advice["text"])
    assert table.refusal("skill.advise", skill="put", where="end").code == "bad_params"


def test_a_demonstration_that_is_given_after_a_failure_plays_there_even_after_a_restart(table):
    table("demo.add", skill="clumsy", **put(CUBE + np.array([0, -0.03, 0]), miss=0.04))
    lay(table)
    assert table.finish(table("skill.play", skill="clumsy"))["cause"] == "missed_grasp"
    table("demo.add", skill="clumsy", **put(CUBE))
    table.restart()
    table("robot.enable")
    lay(table)
    run = table.run("skill.play", skill="clumsy")
    assert run["achieved"]
    assert "Here it goes as in demonstration 2 alone." in run["notes"]
