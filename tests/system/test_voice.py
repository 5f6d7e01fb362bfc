"""Audio through Vosk and the real daemon. The commands are synthesised; the stop is a person's."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest
import soundfile

from tests.daemon import HOME_POSE, TUTEE, Daemon, assert_within_limits, sweep, wait_for
from tests.data import outside
from tests.support.speech import PulseAudio, join, model_folder, recordings, wav_bytes
from tutee.formats import read_trajectory

SILENT = "[speech]\ncommand = []\n"


def listening(config="microphone = false\ntranscriber = false", **environment):
    return Daemon(SILENT + config, TUTEE_VOSK_MODEL=str(model_folder()), **environment)


@pytest.fixture(scope="module")
def listener():
    with listening("microphone = false") as daemon:
        yield daemon


def hear(daemon, sentence):
    return daemon("speech.hear", wav=wav_bytes(join(0.3, sentence, 1)))


def test_the_main_job_on_a_real_recording(listener, tmp_path):
    daemon, recording = listener, outside("motion/condor_iiwa/cleaning_1.csv")
    (command := tmp_path / "command.wav").write_bytes(wav_bytes(join(0.3, "robot, do cleaning", 1)))
    assert daemon.cli("import", "cleaning", recording).returncode == 0
    dry = json.loads(daemon.cli("hear", command, "--dry-run", "--json").stdout)
    assert (dry["intent"]["name"], dry["moves"]) == ("cleaning", True)
    daemon("robot.enable")
    turn = json.loads(daemon.cli("hear", command, "--json").stdout)
    assert {key: turn[key] for key in dry} == dry | {"at": pytest.approx(dry["at"], abs=0.1)}
    run = daemon.finish(turn)
    assert run["outcome"] == "done"
    assert_within_limits(run["commanded"], daemon.status["robot"]["limits"])
    shown, measured = read_trajectory(recording).positions, np.array(run["measured"])
    assert np.linalg.norm(shown[:, None] - measured[::5], axis=2).min(axis=1).max() < 0.02
    assert measured[-1] == pytest.approx(shown[-1], abs=0.01)

    second = daemon.under_way("speech.say", text="do cleaning slower")
    clip = sorted(outside("speech/stop").glob("*.wav"))[0]
    assert daemon("speech.hear", wav=clip.read_bytes())[0]["intent"] == {"kind": "stop"}
    assert daemon.finish(second)["outcome"] == "stopped"


def test_a_casual_order_that_is_spoken_is_checked_before_the_arm_moves(listener):
    listener("robot.enable")
    (turn,) = hear(listener, "robot, lift your hand two inches")
    assert (turn["reply"][:11], turn.get("run")) == ("Did you say", None)
    assert listener.run("speech.say", text="yes")["outcome"] == "done"


def test_what_was_not_understood_is_not_published(listener):
    with listener.client.events("speech.turn") as events:
        (turn,) = hear(listener, "robot, the weather is lovely today")
        assert (turn["refused"], events.get(10)[1]["text"]) == ("not_understood", "")


def test_a_new_name_is_read_back_and_works_when_said_again_however_it_was_spelled(listener):
    listener("robot.enable")
    (defined,) = hear(listener, "robot, to make tea, first close the gripper then open the gripper")
    name = defined["intent"]["name"]
    assert defined["reply"] == f"To {name}: close the gripper, then open the gripper."
    (turn,) = hear(listener, "robot, do make tea")
    assert (listener.finish(turn)["what"], turn["intent"]["name"]) == (name, name)


def test_a_misheard_name_is_callable_after_one_yes(listener):
    listener("robot.enable")
    listener("demo.add", skill="floor", **sweep(0.3, start=listener.positions))
    (asked,) = hear(listener, "Robot, do pour.")
    assert (asked["reply"], asked.get("run")) == ("Do you mean floor?", None)
    assert listener.finish(hear(listener, "yes")[0])["what"] == "floor"
    assert listener("phrasing.list") == {"pour": "floor"}
    assert listener.finish(hear(listener, "Robot, do pour.")[0])["what"] == "floor"


def test_a_real_order_in_free_words_is_offered(listener):
    listener("robot.enable")
    for drink in ("mocha", "iced mocha"):
        listener("demo.add", skill=drink, **sweep(0.3, start=listener.positions))
    order = recordings.levelled(soundfile.read(outside("speech/orders/09.flac"), dtype="int16")[0])
    (asked,) = hear(listener, join("robot", 0.2, order))
    assert (asked["reply"], asked.get("run")) == ("Do you mean iced mocha?", None)
    assert listener.status["speech"]["transcriber"]
    listener("speech.say", text="no")


def test_only_the_misheard_step_of_a_program_is_asked_for(listener):
    listener("robot.enable")
    listener("demo.add", skill="welcome", **sweep(0.3, start=listener.positions))
    (asked,) = hear(listener, "robot, first do welcome, then xylophone, then do welcome")
    assert (asked["reply"], asked.get("run")) == (
        "I missed the part after do welcome. What is it?",
        None,
    )
    run = listener.finish(hear(listener, "do welcome")[0])
    assert run["what"] == "welcome, then welcome, then welcome"


def test_a_name_is_spelt_out(listener):
    hear(listener, "robot, remember this place as the kitchen")
    (turn,) = hear(listener, "robot, it is spelled kilo uniform kilo alpha")
    assert turn["reply"] == "It is now kuka: K U K A."
    assert list(listener("place.list")) == ["kuka"]


def test_without_the_wake_word_only_answers_count(listener):
    listener("robot.enable")
    listener("demo.add", skill="welcome", **sweep(0.3, start=listener.positions))
    listener("task.create", task="greeting", features=["near"], actions=["welcome", "ignore"])
    assert hear(listener, "yes") == []
    question = listener("speech.say", text="move down")["question"]
    assert hear(listener, "welcome") == []  # an option, but not of this question
    assert [each["question"] for each in listener("question.list")] == [question]
    listener("speech.say", text="move down")
    assert "may not be the one" in hear(listener, "yes")[0]["reply"]  # it replaced the first
    assert listener.finish(hear(listener, "yes")[0])["outcome"] == "done"


def test_bare_praise_counts_only_just_after_an_action_in_a_lesson():
    with listening() as daemon:
        daemon("task.create", task="sorting", features=["size"], actions=["keep", "toss"])
        sizes = [0.0, 0.1, 0.2, 0.3, 0.4, 1.0, 1.1, 1.2, 1.3, 1.4]
        states, actions = [{"size": size} for size in sizes], ["keep"] * 5 + ["toss"] * 5
        daemon("task.teach", task="sorting", states=states, actions=actions)
        daemon("task.watch")
        assert hear(daemon, "well done") == []
        assert daemon("task.decide", task="sorting", state={"size": 0.2})["action"] == "keep"
        assert hear(daemon, "well done")[0]["reply"] == "Noted."


def test_without_a_model_the_rest_works_until_one_is_installed(tmp_path):
    with Daemon(SILENT + "microphone = false", TUTEE_VOSK_MODEL="") as daemon:
        wait_for(lambda: "tutee voice install" in daemon.status["speech"]["problem"])
        assert daemon.refusal("speech.hear", wav=wav_bytes(join(0.2))).code == "no_model"
        assert daemon.cli("say", "what can you do").stdout.startswith("I know no skills yet.")
        assert daemon.cli("voice", "install", tmp_path).returncode == 1
        assert daemon.cli("voice", "install", model_folder()).returncode == 0
        wait_for(lambda: daemon.status["speech"]["model"], 60)
        assert hear(daemon, "robot, what are you doing")[0]["intent"] == {"kind": "status"}


def test_a_crashed_recogniser_stops_what_voice_started_and_is_replaced(listener):
    listener("robot.enable")
    listener("demo.add", skill="wave", **sweep(30, start=listener.positions))
    (turn,) = hear(listener, "robot, do wave")
    os.kill(listener.status["processes"]["speech"], signal.SIGKILL)
    run = listener.finish(turn)
    assert (run["outcome"], "no longer hear" in run["notes"][0]) == ("stopped", True)
    assert hear(listener, "robot, do wave")[0]["run"]
    listener("robot.stop")


@pytest.mark.alone
def test_a_whole_spoken_lesson_into_the_real_microphone():
    with (
        PulseAudio() as pulse,
        listening('microphone = "pulse"\ntranscriber = false', **pulse.environment) as daemon,
        daemon.client.events("speech.turn", "speech.reply") as events,
    ):

        def say(sentence, kind):
            # As a person would, say it again if it was not caught: a loaded machine drops audio.
            # A new name takes longer to decode, and talking over that would garble both.
            patience = 30 if kind in ("name", "define") else 8
            for attempt in range(6):
                # Never quite the same twice: a synthetic voice can fall badly on the 10 ms frames.
                pulse.play(join(0.3 + 0.0237 * attempt, sentence, 0.8))
                for _, event in iter(lambda: events.get(patience), None):
                    if (event.get("intent") or {}).get("kind") == kind:
                        assert "refused" not in event, event
                        return event
                    if event.get("refused") or "Do you mean" in (event.get("reply") or ""):
                        break
            raise AssertionError(f"{sentence!r} was not understood")

        def see_through(sentence):
            run = daemon.finish(say(sentence, "run"))
            assert run["outcome"] == "done", (run["reason"], run["notes"], daemon.log)

        daemon("robot.enable")
        wait_for(lambda: daemon.status["speech"]["microphone"], 60)
        say("robot, start recording", "record")
        daemon.guide_along(sweep(1.0))
        name = say("robot, call this window", "name")["intent"]["name"]
        daemon("demo.add", skill="wave", **sweep(60))

        see_through(f"robot, do {name}")
        started = say("robot, do wave", "run")
        assert say("robot, slower", "pace")["reply"] == "Okay."
        say("stop", "stop")
        assert daemon.finish(started)["outcome"] == "stopped"

        macro = say(f"robot, to make tea, do {name} then close the gripper", "define")
        see_through(f"robot, do {macro['intent']['name']}")
        assert daemon.status["robot"]["gripper"] == 0

        started = say("robot, do wave", "run")
        pulse.unplug()
        assert daemon.finish(started)["outcome"] == "stopped"
        assert "no longer hear" in events.get(10)[1]["reply"]
        pulse.plug_in()
        wait_for(lambda: daemon.status["speech"]["microphone"], 60)
        assert name in say("robot, what can you do", "inventory")["reply"]
        assert np.abs(daemon.positions - HOME_POSE).max() < 0.5


@pytest.mark.alone
def test_voice_test_shows_the_level_and_what_is_heard(listener):
    with PulseAudio() as pulse:
        command = [*TUTEE, "voice", "test", "--microphone", "pulse", "--seconds", "8"]
        environment = listener.environment | pulse.environment
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as trial:
            while trial.poll() is None:
                pulse.play(join(0.3, "robot, what can you do", 0.8))
            shown = trial.stdout.read()
    assert '"what can you do" (inventory)' in shown
    assert float(re.search(r"loudest sound was (\S+) dB", shown)[1]) > -30
