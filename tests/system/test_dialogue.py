"""Typed sentences, through the real daemon."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tests.support.tabletop import Tabletop, item


@pytest.fixture(scope="module")
def shared():
    with Daemon("[speech]\ncommand = []") as daemon:
        yield daemon


@pytest.fixture
def robot(shared):
    """Enabled, at home, and knowing nothing."""
    shared("robot.stop")
    shared("robot.enable")
    for macro in shared("macro.list"):
        shared("macro.forget", macro=macro)
    for phrase in shared("phrasing.list"):
        shared("phrasing.forget", phrase=phrase)
    for skill in shared("skill.list"):
        shared("skill.forget", skill=skill["skill"])
    for name in shared("world.get")["objects"]:
        shared("world.forget", name=name)
    if np.abs(shared.positions - HOME_POSE).max() > 1e-4:
        shared("robot.guide")
        shared.guide_along({"time": [0], "positions": [HOME_POSE]})
        shared("robot.stop")
    shared("robot.gripper", opening=1)
    return shared


@pytest.fixture
def say(robot):
    def say(text):
        return robot("speech.say", text=text)

    return say


def do(robot, text):
    return robot.run("speech.say", text=text)


def test_a_lesson_from_guiding_to_playing(robot, say):
    assert say("call this wave")["refused"] == "not_recording"
    say("start recording")
    assert robot.state == "guiding"
    robot.guide_along(sweep(0.6))
    assert say("do wave").get("run") is None
    say("finish")
    assert "sounds too much like" in say("call this top")["reply"]
    assert say("call this big wave")["reply"] == "I have learned big wave."
    assert robot.state == "holding"

    say("again")
    robot.guide_along({"time": [0], "positions": [HOME_POSE]})
    say("again")  # now that it is back at the start
    robot.guide_along(sweep(0.7))
    say("finish")
    assert robot("skill.list")[0]["demos"] == 2
    say("forget that")
    assert robot("skill.list")[0]["demos"] == 1
    assert do(robot, "do big wave")["skill"] == "big wave"
    assert say("what happened")["reply"] == "I finished big wave."


@pytest.mark.parametrize(("answer", "demos"), [("add", 2), ("replace it", 1)])
def test_a_known_name_asks_whether_to_add_or_replace(robot, say, answer, demos):
    robot("demo.add", skill="Wave", **sweep(0.5))
    say("start recording")
    robot.guide_along(sweep(0.5))
    assert "add to it, or replace it" in say("call this wave")["reply"]
    assert say(answer)["reply"] == "I have learned Wave."
    assert robot("skill.list")[0]["demos"] == demos


def test_keyframes_and_the_gripper(robot, say):
    corners = HOME_POSE + np.array(
        [[0, 0, 0, 0, 0, 0], [0.3, 0, 0, 0, 0, 0], [0.3, 0.2, 0, 0, 0, 0]]
    )
    say("start recording")
    for number, corner in enumerate(corners):
        detour = corner + 0.3 * np.eye(6)[5] * bool(number)
        robot.guide_along({"time": [0, 0.2], "positions": [detour, corner]})
        if number == 1:
            say("close the gripper")
        say("keyframe")
    say("call this pick")
    say("open the gripper")
    run = do(robot, "do pick")
    assert np.abs(np.array(run["commanded"])[:, 5]).max() < 0.01
    assert run["measured"][-1] == pytest.approx(corners[-1], abs=0.01)
    assert (max(run["gripper"]), run["gripper"][-1]) == pytest.approx((1, 0), abs=0.02)


def test_moves_and_places(robot, say):
    before = robot.tool
    say("remember this place as the sink")
    do(robot, "move left five centimetres")
    do(robot, "a little higher")
    assert robot.tool - before == pytest.approx([0, 0.05, 0.01, 0, 0, 0, 0], abs=1e-3)
    far = say("move right fifty centimetres")
    assert "long way" in far["reply"]
    say("no")
    assert robot.finish(far)["outcome"] == "declined"
    robot.restart()
    robot("robot.enable")
    do(robot, "move up 2 cm")
    assert do(robot, "go to the sink")["measured"][-1] == pytest.approx(HOME_POSE, abs=1e-3)


def test_slower_pause_and_continue(robot, say):
    robot("demo.add", skill="wave", **sweep(2.0))
    started = robot.under_way("speech.say", text="do wave")
    assert say("what are you doing")["reply"] == "Doing wave."
    say("slower")
    say("pause")
    wait_for(lambda: robot.status["run"]["paused"])
    robot.assert_still()
    say("continue")
    run = robot.finish(started)
    assert run["outcome"] == "done"
    assert run["time"][-1] > 2.2


def test_macros_are_defined_nested_listed_and_removed(robot, say):
    there = sweep(0.4, change=(0.1, 0, 0, 0, 0, 0))
    robot("demo.add", skill="pick", **there)
    robot("demo.add", skill="pour", **sweep(0.4, (0, 0.1, 0, 0, 0, 0), there["positions"][-1]))
    say("to make tea, first pick then pour twice")
    say("to serve, first make tea, then close the gripper")
    assert say("to make tea, first serve")["refused"] == "bad_macro"
    assert say("list programs")["reply"] == "I know make tea, serve."
    assert say("how do you make tea")["reply"] == "To make tea: pick, then pour 2 times."
    run = do(robot, "do serve")
    pouring = np.array(run["commanded"])[:, 1] > HOME_POSE[1] + 0.07
    assert np.count_nonzero(np.diff(pouring.astype(int)) == 1) == 2
    assert robot.status["robot"]["gripper"] == 0

    say("forget pour")
    refused = say("do serve")
    assert (refused["refused"], refused.get("run")) == ("unknown_skill", None)
    say("undo")
    started = robot.under_way("speech.say", text="serve twice")
    say("stop")
    assert robot.finish(started)["outcome"] == "stopped"
    robot.assert_still()
    say("remove the program serve")
    assert list(robot("macro.list")) == ["make tea"]


def test_objects_are_found_by_attribute_by_pointing_and_by_asking(robot, say):
    robot("demo.add", skill="pick", **sweep(0.5))
    goal = np.array(robot("skill.preview", skill="pick")["tool"][-1])
    places = {"red": goal + [0.01, 0, 0], "blue": goal + [0, 0, 0.01]}  # noqa: RUF005
    for number, (colour, place) in enumerate(places.items()):
        attributes = {"colour": colour, "kind": "cup", "dirty": number == 1, "grams": 80.5}
        robot("world.publish", name=f"cup_{number}", pose=place, attributes=attributes, fixed=True)
    do(robot, "do pick at the red cup")
    assert robot.tool[:3] == pytest.approx(places["red"], abs=1e-3)

    asked = say("do pick at the cup")
    assert asked["reply"].startswith("Which one")
    say("the blue one")
    assert robot.finish(asked)["outcome"] == "done"
    assert robot.tool[:3] == pytest.approx(places["blue"], abs=1e-3)

    robot("world.publish", name="cup_1", pose=goal + 0.3, fixed=True)
    robot("world.point", place=places["red"])
    do(robot, "pick this one")
    assert robot.tool[:3] == pytest.approx(places["red"], abs=1e-3)


def test_a_colour_is_said_even_if_its_letters_are_in_the_name(robot, say):
    robot("demo.add", skill="pick", **sweep(0.5))
    for number, colour in enumerate(("tan", "blue"), 1):
        place, attributes = [0.4, 0.1 * number, 0], {"colour": colour}
        robot(
            "world.publish", name=f"stand {number}", pose=place, attributes=attributes, fixed=True
        )
    assert "tan stand one, blue stand two" in say("do pick at the stand")["reply"]
    say("no")


def test_own_phrasings_and_did_you_mean(robot, say):
    robot("demo.add", skill="wipe the table", **sweep(0.4))
    say("when I say tidy up, do wipe the table")
    assert do(robot, "tidy up")["skill"] == "wipe the table"
    near = say("clean the table")
    assert (near["reply"], near.get("run")) == ("Do you mean wipe the table?", None)
    assert robot.finish(say("yes"))["outcome"] == "done"
    assert do(robot, "clean the table")["skill"] == "wipe the table"

    say("forget tidy up")
    assert robot("phrasing.list") == {"clean the table": "wipe the table"}
    assert say("wipe the table at the vase")["reply"] == "I cannot see vase."
    say("when I say polish, do wipe the table")
    assert say("forget that")["reply"] == "I have taken back the phrase polish."


def test_a_learned_phrase_with_an_object_follows_its_skill_to_a_new_name(robot, say):
    robot("demo.add", skill="wipe", **sweep(0.4))
    goal = robot("skill.preview", skill="wipe")["tool"][-1]
    robot("world.publish", name="plate", pose=goal, fixed=True)
    assert say("give the plate a wipe")["reply"] == "Do you mean wipe at the plate?"
    assert robot.finish(say("yes"))["outcome"] == "done"
    robot("skill.rename", skill="wipe", to="polish")
    assert robot("phrasing.list") == {"give the plate a wipe": "polish at the plate"}
    assert do(robot, "give the plate a wipe")["skill"] == "polish"


def test_a_question_or_a_refusal_moves_nothing(robot, say):
    robot("demo.add", skill="stir", **sweep(0.4))
    say("when I say I want tea, do stir")
    for text in ("stir?", "move left five centimetres?", "do I want tea"):
        assert say(text)["reply"].startswith("Do you mean")
        say("don't stir")
        assert not robot("question.list")
    assert "forget" not in say("don't stir")["reply"]
    assert do(robot, "can you stir?")["skill"] == "stir"


def test_loose_orders_for_places_and_objects_are_learned_from_a_yes(robot, say):
    robot("demo.add", skill="pick", **sweep(0.3))
    goal = robot("skill.preview", skill="pick")["tool"][-1]
    robot("world.publish", name="cup", pose=goal, attributes={"colour": "red"}, fixed=True)
    say("remember this place as the workbench")
    for text, meant in (
        ("grab that red mug", "pick at the red cup"),
        ("make your way over to the workbench", "go to workbench"),
    ):
        assert say(text)["reply"] == f"Do you mean {meant}?"
        assert robot.finish(say("yes"))["outcome"] == "done"
        assert robot("phrasing.list")[text] == meant
    assert say("make your way over to the workbench slowly")["intent"]["speed"] == 0.5


def test_a_loose_order_for_a_plan_is_offered_and_then_known(robot, say):
    say("to make tea, first close the gripper, then open the gripper")
    assert say("could you brew me some tea")["reply"] == "Do you mean make tea?"
    assert robot.finish(say("yes"))["what"] == "make tea"
    assert do(robot, "could you brew me some tea")["what"] == "make tea"


def test_a_name_near_an_everyday_word_gets_a_warning_however_it_is_given(robot, say):
    assert 'sounds like "go"' in robot("demo.add", skill="goat", **sweep(0.3))["notes"][-1]
    assert not robot("demo.add", skill="goat", **sweep(0.3))["notes"]  # it is no longer new
    assert 'sounds like "yes"' in robot.cli("rename", "goat", "yet").stdout
    assert not robot("skill.rename", skill="yet", to="polishing")["notes"]
    assert 'sounds like "down"' in robot("place.remember", place="town")["notes"][0]
    assert 'sounds like "left"' in say("to lift, first do polishing, then go to town")["reply"]


def test_one_wrong_word_in_a_program_is_asked_about_alone(robot, say):
    robot("demo.add", skill="wave", **sweep(0.3))
    asked = say("close the gripper, then wive twice, then open the gripper")
    assert asked["reply"] == "Do you mean wave twice, after close the gripper?"
    assert say("no")["reply"] == "I missed the part after close the gripper. What is it?"
    assert do(robot, "wave please")["what"] == "close the gripper, then wave, then open the gripper"

    say("to greet, first wave, then xylophone")
    say("stop")
    assert do(robot, "wave")["what"] == "wave"  # the question has gone
    assert not robot("macro.list")


def test_help_suits_the_moment_and_a_name_can_be_respelt(robot, say):
    assert "start recording" in say("help")["reply"]
    say("start recording")
    robot.guide_along(sweep(0.3))
    assert "finish" in say("what can I say")["reply"]
    say("finish")
    assert "call this" in say("help")["reply"]
    assert 'sounds like "go"' in say("call this goat")["reply"]
    assert say("it is spelt G-L-O-A-T")["reply"] == "It is now gloat: G L O A T."
    assert "do gloat" in say("help")["reply"]
    say("to grit, first gloat, then open the gripper")
    assert say("it is spelt G R E E T")["reply"].startswith("It is now greet")
    assert [step["kind"] for step in robot("macro.list")["greet"]] == ["run", "gripper"]
    assert "grit" not in robot("macro.list")
    assert say("to great, first gloat, then close the gripper")["refused"] == "bad_name"
    assert "not just been taught" in say("it is spelt H I")["reply"]
    assert say("unclench your gripper")["reply"].endswith("the gripper.")


def test_negated_half_parsed_and_disabled_sentences_move_nothing(robot, say):
    robot("demo.add", skill="wave", **sweep())
    robot("robot.disable")
    assert robot.refusal("speech.say", text="do wave").code == "disabled"
    assert say("enable")["intent"] is None
    robot("robot.enable")
    for text in ("don't do wave", "do not wave", "yes", "", "do wave if it rains", "wave until"):
        assert say(text).get("run") is None
    robot.assert_still()


def test_again_repeats_only_what_was_last_asked_for_in_words(robot, say):
    do(robot, "move up 3 cm")
    assert robot.finish(say("again"))["what"] == "move up 3 centimetres"
    say("close the gripper")
    assert do(robot, "again")["what"] == "close the gripper"
    robot.run("robot.move", positions=robot.positions + 0.01)
    assert say("again")["refused"] == "not_mine_to_repeat"


def test_a_branch_is_asked_about_and_the_plan_is_read_back_and_edited(robot, say):
    robot("world.features", values={"door": "open"}, fixed=True)
    asked = say("to air, if the door is open, move up 1 cm")["reply"]
    assert asked.endswith("What should I do if door is not open?")
    filled = say("move down 2 cm")
    assert filled["reply"].endswith("; otherwise move down 2 centimetres.")
    assert filled.get("run") is None
    say("at the end, close the gripper")
    say("replace step 1.1 with move left 3 cm")
    assert say("read it back")["reply"] == (
        "To air: if door is open, move left 3 centimetres; otherwise move down 2 centimetres; "
        "then close the gripper."
    )
    before = robot.tool[:3]
    do(robot, "air")
    robot("world.features", values={"door": "shut"}, fixed=True)
    do(robot, "air")
    assert robot.tool[:3] - before == pytest.approx([0, 0.03, -0.02], abs=1e-3)

    say("to peek, if the door is open, move up 1 cm")
    say("stop")
    do(robot, "move up 1 cm")  # the question has gone
    say("otherwise do nothing")
    assert robot("plan.get", plan="peek")["question"] is None


def test_advice_and_practice(robot, say):
    robot("demo.add", skill="wave", **sweep(0.5))
    say("this is the night shift speaking")
    do(robot, "wave")
    before = np.array(robot("skill.preview", skill="wave")["tool"])
    assert say("two centimetres higher at the end")["reply"].startswith("wave is now")
    after = np.array(robot("skill.preview", skill="wave")["tool"])
    assert after[[0, -1], 2] - before[[0, -1], 2] == pytest.approx([0, 0.02], abs=3e-3)
    say("undo")

    started = say("practise wave")
    robot.question()
    assert "refused" not in say("the second one")
    wait_for(lambda: len(robot("practice.get")["session"]["trials"]) == 2)
    say("stop")
    assert robot.finish(started)["outcome"] == "stopped"
    assert say("continue")["run"] == robot("practice.get")["run"] != started["run"]
    assert "wave" in say("that's enough")["reply"]
    trials = robot("practice.get")["session"]["trials"]
    assert (trials[1]["score"], trials[1]["teacher"]) == (1, "the night shift")


def test_hints_signals_and_praise(robot, say):
    robot("task.create", task="sorting", features=["size"], actions=["keep", "toss"])
    assert "range" in say("learn sorting from my feedback")["reply"]
    assert not robot("feedback.list")
    robot("task.teach", task="sorting", states=[{"size": 0}, {"size": 4}], actions=["keep", "toss"])
    robot.run("robot.nudge", offset=[0, 0, 0.001])  # or "good" is about an earlier skill
    assert say("good")["refused"] == "nothing_to_judge"
    say("learn sorting from my feedback")
    say("I am watching")
    for action in ("toss", "keep"):
        say("signal banana" if action == "toss" else "banana")
        say(f"try {action}")
        assert robot("task.decide", task="sorting", state={"size": 1})["action"] == action
        assert say("good")["reply"] == "Noted."
    assert "banana" in say("what does banana mean")["reply"]
    for size in (1, 2, 3):
        robot("feedback.episode", task="sorting", states=[{"size": size}])
    assert say("ask me which is better")["reply"].startswith("Which is better")
    say("the first one")
    assert not robot("question.list")


def test_a_pause_between_two_steps_holds_back_the_next(robot, say):
    started = say("close the gripper, then move up five centimetres")
    say("pause")
    wait_for(lambda: robot.status["run"]["paused"])
    assert np.abs(robot.positions - HOME_POSE).max() < 0.02
    say("continue")
    assert robot.finish(started)["outcome"] == "done"


def test_a_loop_said_in_words_is_corrected_and_asks_when_a_step_fails():
    places = item("bin", 0.54, 0.07, width="0.1"), item("tray", 0.43, 0.07, width="0.1")
    block = item("red block", 0.5, -0.02)
    with Tabletop() as table:
        table.teach_skills().lay(*places, block, item("blue block", 0.45, -0.06))
        table.say("to sort, for each red block, pick it and place it in the bin")
        table.say("sort")
        assert table.is_on("red block", "bin")
        assert not table.is_on("blue block", "bin")
        assert table.say("no, the tray")["reply"].endswith("put it on the tray.")

        table.lay(*places, block, item("lid", *block.at))
        started = table("speech.say", text="put every red block on the tray")
        for answer in ("try again", "I'll show you"):
            assert "show" in table.question()["options"]
            assert "refused" not in table("speech.say", text=answer)
        assert table.finish(started)["outcome"] == "declined"


def test_a_teacher_is_the_same_person_typed_or_spoken_and_after_a_restart():
    with Daemon() as daemon:
        daemon("teacher.set", teacher="Night Shift")
        daemon("study.rate", scale="trust", value=3)
        daemon.end()
        daemon.start()
        daemon("speech.say", text="this is night shift speaking")
        assert daemon.status["teacher"] == "Night Shift"


def test_it_says_what_it_sees_and_takes_thanks(daemon):
    daemon("world.publish", name="cube 1", pose=[0.5, 0, 0], fixed=True)
    assert daemon("speech.say", text="what can you see")["reply"] == "I see cube 1."
    assert daemon("speech.say", text="thank you")["reply"] == "You are welcome."
