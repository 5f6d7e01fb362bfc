"""Waits, signals, questions and the goal check, through the real daemon. The teacher and the
machine are simulated."""

import time

import pytest

from tests.daemon import wait_for
from tests.support.tabletop import SignalledMachine, Tabletop, item

MILL, TRAY = item("mill", 0.54, 0.07, width="0.08"), item("tray", 0.43, 0.07, width="0.1")
SPOTS = [(0.42, -0.06), (0.5, -0.06), (0.58, -0.06)]
START = {"kind": "set_signal", "signal": "start"}
UNTIL_FINISHED = {"kind": "wait", "condition": {"kind": "reads", "feature": "finished"}}


@pytest.fixture(scope="module")
def table():
    with Tabletop() as running:
        yield running.teach_skills()


def parts(count, **attributes):
    return [
        item(f"part {n}", *SPOTS[n], **{key: str(each[n]) for key, each in attributes.items()})
        for n in range(count)
    ]


def is_waiting(table, step):
    return wait_for(lambda: table("plan.progress")["step"] == step)


def test_a_machine_is_tended_as_shown_and_never_reached_into(table):
    with SignalledMachine(table, "mill", seconds=0.5) as machine:
        table.lay(MILL, TRAY, *parts(1))
        table.say("watch me tend")
        table.move("part 0", "mill")
        table.say("set the start signal")
        table.say("clear the start signal")
        machine.wait()
        table.move("part 0", "tray")
        assert table.say("that's all")["reply"] == (
            "To tend: for each part, pick it, then place at the mill, then set the start signal, "
            "then clear the start signal, then wait until finished is true anew, then pick it, "
            "then place at the tray."
        )
        table.lay(MILL, TRAY, *parts(1))  # `finished` is still true, from the last part
        run = table.see_through(table("macro.play", macro="tend", speed=3))
    assert run["achieved"] is True
    assert machine.worked == ["part 0", "part 0"]


def test_a_wait_is_paused_and_stopped_and_a_stop_or_a_disable_clears_signals(table):
    table("world.features", values={"finished": True}, fixed=True)
    table.say(
        "to cycle, first set the start signal then wait until finished then close the gripper"
    )
    assert table("plan.get")["steps"][:2] == [START, UNTIL_FINISHED]
    started = table("macro.play", macro="cycle")
    is_waiting(table, "2")
    assert table("plan.signals") == ["start"]
    assert table("speech.say", text="wait ten seconds")["reply"] == "Paused."
    wait_for(lambda: table("run.get", run=started["run"], ticks=False)["paused"])
    table("run.resume")
    table("robot.stop")
    assert table.finish(started)["outcome"] == "stopped"
    assert table("plan.signals") == []
    assert table("plan.progress")["step"] == "2"  # the old value did not let it pass

    started = table("plan.resume")
    assert "start signal was cleared" in table.question()["text"]
    table.answer("yes")
    wait_for(lambda: table("plan.signals") == ["start"])
    table("world.features", values={"finished": True}, fixed=True)
    assert table.finish(started)["outcome"] == "done"
    table("robot.gripper", opening=1)

    assert "60" in str(table.refusal("macro.do", steps=[UNTIL_FINISHED | {"timeout": 5}]))
    assert "either" in str(table.refusal("macro.do", steps=[{"kind": "wait"}]))
    began = time.monotonic()
    table.run("macro.do", steps=[START, {"kind": "wait", "seconds": 0.2}])
    assert time.monotonic() - began >= 0.2
    assert "start" in table("plan.signals")
    table("robot.disable")
    assert table("plan.signals") == []
    table("robot.enable")


def test_a_step_comes_after_every_second_part(table):
    table.lay(TRAY, *parts(3))
    visit = {"kind": "if", "condition": {"kind": "counted", "every": 2}, "otherwise": []}
    loop = {"kind": "each", "thing": {"words": "part"}, "steps": [visit | {"then": [START]}]}
    for count, signals in ((1, []), (2, ["start"])):
        table.run("macro.do", steps=[loop | {"at_most": count}])
        assert table("plan.signals") == signals
    table.run("macro.do", steps=[START | {"on": False}])


def test_a_row_is_carried_on_from_a_mark(table):
    grid = {"along": [0, 0.07]}
    put = {"kind": "put", "thing": "part 0", "other": {"words": "mark", "grid": grid}, "speed": 3}
    laid = item("part 8", 0.47, 0.01), item("part 9", 0.47, 0.08)
    table.lay(item("mark", 0.47, 0.01), *laid, *parts(1))
    assert table.see_through(table("macro.do", steps=[put]))["achieved"]
    assert table.place_of("part 0")[:2] == pytest.approx([0.47, 0.15], abs=0.005)


# Last, since its failed grasp makes the shared skill ask.
def test_a_limit_is_asked_for_and_a_skipped_part_is_a_missed_goal(table):
    table.lay(TRAY, *parts(3, weight=[0.2, 0.9, 0.3]))
    table("plan.begin", plan="weigh")
    table.move("part 1", "tray")
    table("plan.finish")
    asked = table("plan.ask")
    assert asked["doubt"] == {"kind": "limit", "attribute": "weight", "low": 0.3, "high": 0.9}
    refusal = table.refusal("question.answer", question=asked["question_id"], answer=5)
    assert "between 0.3 and 0.9" in str(refusal)
    table("speech.say", text="at zero point five", question=table.question()["question"])
    table("skill.rename", skill="place", to="drop")
    assert "part of weight over 0.5, pick it, then drop" in table("plan.get")["words"]
    table("history.undo")

    table.lay(TRAY, item("part 0", *SPOTS[0], weight="0.55", width="0.2"))
    started = table("macro.play", macro="weigh", speed=3)
    table.answer("skip")
    run = table.finish(started)
    assert (run["outcome"], run["cause"], run["achieved"]) == ("stopped", "missed_goal", False)
    assert run["went_wrong"]
    assert run["reason"] == "The job is not done: part 0 is not on the tray."
    table("robot.gripper", opening=1)
