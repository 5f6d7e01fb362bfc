"""Plans through the real daemon, on the built-in arm's table. The teacher is simulated."""

import json
import signal

import pytest

from tests.daemon import sweep, wait_for
from tests.support.tabletop import Tabletop, item

BIN, TRAY = item("bin", 0.54, 0.07, width="0.1"), item("tray", 0.43, 0.07, width="0.1")


@pytest.fixture(scope="module")
def table():
    with Tabletop() as running:
        yield running.teach_skills()


def test_tidy_up_from_two_demonstrations_and_one_spoken_correction(table):
    table.lay(BIN, TRAY, item("red block", 0.5, -0.02), item("white cup", 0.42, -0.06))
    table.say("watch me tidy up")
    table.say("pick the red block")
    assert table.status["robot"]["grip"] == "grasped"
    table.say("place at the bin")
    table.say("that's all")

    table.lay(item("bin", 0.47, -0.05, width="0.1"), TRAY, item("blue block", 0.56, 0.02))
    table.say("watch me tidy up")
    table("robot.guide")
    table.carry_by_hand("blue block", "bin")
    assert "for each block, pick it, then place at the bin" in table.say("that's all")["reply"]
    assert table("plan.get")["demonstrations"] == 2

    table.lay(BIN, TRAY, item("white cup", 0.42, -0.06))
    table.say("cups go on the tray")

    places = item("bin", 0.45, 0.03, width="0.1"), item("tray", 0.57, -0.02, width="0.1")
    loose = (
        item("green block", 0.53, 0.08),
        item("yellow block", 0.41, -0.05),
        item("red cup", 0.5, -0.08),
    )
    table.lay(*places, *loose)
    table.say("tidy up")
    assert table.is_on("green block", "bin")
    assert table.is_on("yellow block", "bin")
    assert table.is_on("red cup", "tray")

    learned = table("affordance.predict", at="red cup")["pick"]
    assert learned["held"] > 0.7  # one trial in five was guided by hand, against the clock
    table("skill.rename", skill="pick", to="take")
    assert table("affordance.predict", at="red cup")["take"] == learned
    table("history.undo")
    assert table("affordance.predict", at="red cup")["pick"] == learned


def test_a_goal_is_inferred_asked_about_and_recovered_with_what_is_shown(table):
    block, cup = item("red block", 0.5, -0.02), item("blue cup", 0.42, -0.1)
    table.lay(BIN, TRAY, block, cup)
    table("plan.begin", plan="put away")
    table.restart(signal.SIGKILL)  # a demonstration outlasts it
    table.lay(BIN, TRAY, item("red block", *BIN.at), cup)
    assert table("plan.finish")["question"].startswith("Should a ")
    while questions := table("question.list"):
        table.answer("block" in questions[0]["text"])
    assert table("plan.get")["words"] == "To put away: for each block, put it on the bin."

    table("robot.enable")
    table.lay(BIN, TRAY, block, item("lid", *block.at))
    started = table("macro.play", macro="put away")
    assert table.question()["text"] == "I did not learn put away with any lid there. Go on?"
    table.answer("yes")
    assert "something is on the red block" in table.question()["text"]
    table.answer("show")
    assert table.finish(started)["outcome"] == "declined"
    table.say("pick the lid")
    table.say("place at the tray")
    table.say("continue")
    assert table.is_on("red block", "bin")

    table.lay(BIN, TRAY, item("blue block", 0.48, -0.04), item("blue cup", 0.48, -0.04))
    started = table("macro.play", macro="put away")
    wait_for(lambda: table.status["robot"]["grip"] == "grasped")
    assert table("plan.progress")["it"] == "blue block"
    table("robot.stop")
    assert table.finish(started)["outcome"] == "stopped"
    assert table.place_of("blue cup")[2] > table.place_of("blue block")[2] + 0.03


def test_the_gripper_reports_a_miss_and_without_a_table_nothing(table):
    table.lay(item("slab", 0.5, 0, width="0.2"))
    run = table.finish(table("skill.play", skill="pick", at="slab"))
    assert (run["outcome"], run["reason"]) == ("stopped", "The gripper closed on nothing.")
    assert (run["cause"], run["went_wrong"], run["achieved"]) == ("missed_grasp", True, False)
    assert table.status["robot"]["grip"] == "empty"
    table.lay()
    table("robot.gripper", opening=1)
    assert table("robot.gripper", opening=0) == {"gripper": 0, "grip": "unknown"}
    assert not table("world.get")["objects"]


def test_a_plan_is_read_back_edited_and_continued_only_when_told(robot):
    robot("demo.add", skill="wave", **sweep(1.0))
    shut, opened = ({"kind": "gripper", "opening": each} for each in (0, 1))
    branch = {"kind": "if", "condition": {"kind": "reads", "feature": "sunny"}, "then": [opened]}
    robot("macro.define", macro="greet", steps=[shut, {"kind": "run", "name": "wave"}, branch])
    assert robot("plan.get")["question"] == "What should I do if sunny is false?"
    assert robot("plan.otherwise", steps=[])["question"] is None
    told = robot("plan.edit", steps=[{"kind": "move", "direction": "up"}], how="after", step="wave")
    assert told["words"] == (
        "To greet: close the gripper, then wave, then move up 2 centimetres, then if sunny is "
        "true, open the gripper."
    )
    assert (
        robot.refusal("plan.edit", steps=[{"kind": "run", "name": "bow"}]).code == "unknown_skill"
    )
    assert robot.refusal("plan.resume").code == "nothing_to_resume"

    robot.under_way("macro.play", macro="greet")
    robot.restart(signal.SIGKILL)
    assert robot.refusal("plan.resume").code == "disabled"
    robot("robot.enable")
    robot.assert_still()
    assert json.loads(robot.cli("plan", "progress", "--json").stdout)["can_resume"]
    robot("world.features", values={"sunny": False}, fixed=True)
    started = robot("plan.resume")
    assert robot.question()["text"] == "Go on with greet?"
    robot.answer("yes")
    assert "stopped during wave" in robot.question()["text"]
    before = robot.tool
    robot.answer("skip")
    assert robot.finish(started)["outcome"] == "done"
    assert robot.tool[:3] - before[:3] == pytest.approx([0, 0, 0.02], abs=1e-3)
    assert robot.status["robot"]["gripper"] == 1  # the first step was not done again
    assert "4.1    open the gripper" in robot.cli("plan", "show", "greet").stdout


def test_what_has_changed_since_it_began_or_asked_moves_nothing(robot):
    robot("demo.add", skill="wave", **sweep(1.0))
    far, shut = (
        {"kind": "move", "direction": "down", "distance": 0.26},
        {"kind": "gripper", "opening": 0.3},
    )
    for change in (lambda: robot("history.undo"), lambda: robot("skill.fit", skill="wave")):
        robot("macro.define", macro="dive", steps=[far, {"kind": "run", "name": "wave"}])
        started, question = robot("macro.play", macro="dive"), robot.question()["question"]
        change()
        refusal = robot.refusal("question.answer", question=question, answer="yes")
        assert refusal.code == "unknown_question"
        assert "has changed" in robot.finish(started)["reason"]

    robot("macro.define", macro="greet", steps=[{"kind": "run", "name": "wave"}, shut])
    started = robot.under_way("macro.play", macro="greet", speed=0.1)
    robot("plan.edit", steps=[], how="replace", step="2")
    assert robot.finish(started)["outcome"] == "stopped"
    assert robot.status["robot"]["gripper"] != pytest.approx(0.3, abs=0.05)


def test_plans_and_phrasings_follow_a_renamed_skill(robot):
    robot("demo.add", skill="wipe", **sweep(0.3))
    robot("phrasing.add", phrase="clean up", means="wipe")
    for name in ("wipe", "scrub"):
        robot("plan.begin", plan="chores")
        robot.run("skill.play", skill=name)
        assert robot("plan.finish")["words"].endswith(name + ".")
        robot("skill.rename", skill=name, to="scrub" if name == "wipe" else "rub")
    assert robot("phrasing.list") == {"clean up": "rub"}
    robot.run("macro.play", macro="chores")
    robot("history.undo")
    assert robot("macro.list")["chores"][0]["name"] == "scrub"

    robot("task.create", task="when", features=["wet"], actions=["scrub"], motions=["scrub"])
    assert robot.refusal("skill.rename", skill="scrub", to="rub").code == "in_use"
