"""A yes approves what its giver was shown, and what plays is what was approved or previewed."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tests.support.speech import join, model_folder, wav_bytes
from tests.support.tabletop import ARM, Tabletop, item
from tutee import Client, TuteeError

MINE, THEIRS = (HOME_POSE + np.array([turn, 0.2, -0.2, 0.1, 0, 0.3]) for turn in (1.8, -1.8))


@pytest.fixture
def replaced():
    """One client's question about motion has just been replaced by another's."""
    config = "[speech]\ncommand = []\nmicrophone = false"
    with Daemon(config, TUTEE_VOSK_MODEL=str(model_folder())) as robot:
        robot("demo.add", skill="wave", **sweep())
        robot("robot.enable")
        mine = robot("skill.play", skill="wave", goal=MINE)
        with Client(robot.home, timeout=20) as other:
            theirs = other.call("skill.play", skill="wave", goal=THEIRS)
            assert robot.question()["question"] == theirs["question"] != mine["question"]
            yield robot, other, mine, theirs


def test_a_yes_does_not_approve_a_question_that_replaced_the_one_that_was_shown(replaced):
    robot, _, mine, theirs = replaced
    for words in (("answer", "yes"), ("say", "yes")):
        refused = robot.cli(*words, input="")
        assert (refused.returncode, theirs["question"] in refused.stderr) == (1, True)
    assert robot("speech.say", text="yes")["refused"] == "question_changed"
    assert robot("speech.say", text="yes", question=mine["question"])["refused"]
    (heard,) = robot("speech.hear", wav=wav_bytes(join(0.3, "robot, yes", 1)))
    assert (heard["refused"], heard["question"]) == ("question_changed", theirs["question"])
    assert (robot.question()["question"], robot.state) == (theirs["question"], "holding")

    assert robot.cli("answer", "yes", "--question", theirs["question"]).returncode == 0
    assert robot.finish(theirs)["outcome"] == "done"


def test_whoever_was_shown_the_new_question_may_answer_it_with_a_bare_yes(replaced):
    robot, other, _, theirs = replaced
    assert other.call("speech.say", text="yes")["run"] == theirs["run"]
    assert robot.finish(theirs)["outcome"] == "done"


def answer_it_and_ask_anew(robot, other, mine):
    other.call("question.answer", question=mine["question"], answer="no")
    return other.call("skill.play", skill="wave", goal=THEIRS)


def ask_beside_it_and_void_it(robot, other, mine):
    theirs = other.call("speech.say", text="do welcomes")
    with pytest.raises(TuteeError):
        other.call("robot.move", positions=[9] * 6)
    return theirs


@pytest.mark.parametrize("interfere", [answer_it_and_ask_anew, ask_beside_it_and_void_it])
def test_a_yes_does_not_pass_to_another_question_however_its_own_went(robot, interfere):
    for skill in ("wave", "welcome"):
        robot("demo.add", skill=skill, **sweep())
    mine = robot("skill.play", skill="wave", goal=MINE)
    with Client(robot.home, timeout=20) as other:
        theirs = interfere(robot, other, mine)
    assert robot.cli("answer", "yes", input="").returncode == 1
    assert robot("speech.say", text="yes").get("refused") == "question_changed"
    assert robot.question()["question"] == theirs["question"]


def test_a_yes_does_not_approve_a_question_worded_like_one_that_a_stop_ended(robot):
    robot("demo.add", skill="wave", **sweep())
    robot("skill.play", skill="wave", goal=MINE)
    shown = robot.question()
    robot("robot.stop")
    with Client(robot.home, timeout=20) as other:
        theirs = other.call("skill.play", skill="wave", goal=MINE)
        assert robot.question()["text"] == shown["text"]
        for words in (("answer", "yes"), ("say", "yes")):
            assert robot.cli(*words, input="").returncode == 1
        assert (robot.question()["question"], robot.state) == (theirs["question"], "holding")
        assert other.call("speech.say", text="yes")["run"] == theirs["run"]


def test_a_late_yes_does_not_approve_the_next_question_of_its_own_run(robot):
    far = [{"kind": "move", "direction": way, "distance": 0.26} for way in ("down", "up")]
    started = robot("macro.do", steps=far)
    with Client(robot.home, timeout=20) as other:
        other.call("question.answer", question=started["question"], answer="yes")
    second = robot.question()["question"]
    turn = robot("speech.say", text="yes")
    assert (turn.get("refused"), turn["question"]) == ("question_changed", second)
    assert robot("speech.say", text="no")["run"] == started["run"]


def test_a_yes_to_a_guess_lapses_when_the_skill_is_replaced(robot):
    robot("demo.add", skill="welcome", **sweep())
    assert robot("speech.say", text="do welcomes")["reply"] == "Do you mean welcome?"
    robot("demo.add", skill="welcome", **sweep(change=(0.45, 0.2, -0.2, 0.1, 0, 0.3)))
    assert robot("question.list") == []


def teach_plan(robot):
    robot("demo.add", skill="first", **sweep(3))
    robot("demo.add", skill="second", **sweep(0.5))
    robot("place.remember", place="home")
    steps = [{"kind": "run", "name": "first"}, {"kind": "go_to", "place": "home"}]
    robot("macro.define", macro="job", steps=[*steps, {"kind": "run", "name": "second"}])
    return robot.under_way("macro.play", macro="job")


def replace_skill(robot):
    robot("skill.forget", skill="second")
    robot("demo.add", skill="second", **sweep(0.5, change=(-1, 0, 0, 0, 0, 0)))


def replace_place(robot):
    robot("place.remember", place="home")


@pytest.mark.parametrize("change", [replace_skill, replace_place])
def test_a_paused_plan_does_not_go_on_with_what_has_been_replaced(robot, change):
    started = teach_plan(robot)
    robot("run.pause")
    wait_for(lambda: robot.status["run"]["paused"])
    change(robot)
    assert robot.refusal("run.resume").code == "changed"
    assert robot.finish(started)["outcome"] == "stopped"
    assert robot("plan.resume")["outcome"] == "waiting"
    assert "has changed" in robot.question()["text"]


def test_a_running_plan_does_not_play_a_skill_that_was_replaced_meanwhile(robot):
    started = teach_plan(robot)
    robot("run.speed", speed=0.01)
    replace_skill(robot)
    robot("run.speed", speed=1)
    run = robot.finish(started)
    assert (run["outcome"], "second has changed" in run["reason"]) == ("stopped", True)
    assert np.min(run["commanded"], axis=0)[0] > -0.01


def test_a_preview_at_an_object_is_what_then_plays():
    with Tabletop() as table:
        table.teach_skills().lay(item("block", 0.58, 0.08))
        preview = table("skill.preview", skill="pick", at="block")
        run = table.run("skill.play", skill="pick", at="block")
        shown, played = (ARM.forward(q)[:, :3] for q in (preview["joints"], run["commanded"]))
        assert np.linalg.norm(played[::10, None] - shown, axis=2).min(axis=1).max() < 0.002
        assert preview["seconds"] == pytest.approx(run["time"][-1], abs=0.3)


@pytest.mark.parametrize("name", ["x\n12:00:00 ERROR forged", "x\x1b[2J", "x\x9b2J", "x\u202e"])
def test_a_name_cannot_forge_a_line_or_reach_the_terminal(robot, name):
    refusal = robot.refusal("world.obstacle", name=name, centre=[1, 1, 1], radius=0.1)
    assert refusal.code == "bad_name"
    assert robot.refusal("world.publish", name=name, pose=[1, 1, 1]).code == "bad_name"
    robot("demo.add", skill="wave", **sweep())
    told = robot.cli("play", "wave", "--at", name, "--no-wait")
    robot("robot.stop")
    for text in (told.stdout, told.stderr, robot.cli("status").stdout, robot.log):
        assert not {"\x1b", "\x9b", "\u202e"} & set(text)
        assert "\n12:00:00" not in text
