"""Each signal changes what a task does, through the daemon. The teachers are simulated."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from tests.daemon import JOINTS, Daemon, smooth
from tests.support.feedback_tasks import Field
from tutee.feedback import Method

BINS = {"red": "left", "green": "middle", "blue": "right"}


@pytest.fixture(scope="module")
def shared():
    with Daemon() as running:
        yield running


@pytest.fixture
def daemon(shared):
    shared("task.create", task="sort", features=["colour"], actions=list(BINS.values()))
    shared("feedback.start", task="sort", unattended=True)
    yield shared
    shared("teacher.set", teacher=None)
    for task in shared("task.list"):
        shared("task.remove", task=task["task"])


def decide(daemon, colour):
    return daemon("task.decide", task="sort", state=[colour])


def judge(daemon, colour):
    decided = decide(daemon, colour)
    value = 1 if decided["action"] == BINS[colour] else -1
    daemon("feedback.give", value=value, decision=decided["decision"])
    return value


def policy(daemon):
    return {colour: decide(daemon, colour)["action"] for colour in BINS}


@pytest.mark.parametrize("method", get_args(Method))
def test_verdicts_teach_by_every_method(daemon, method):
    daemon("feedback.start", task="sort", method=method)
    verdicts = [judge(daemon, colour) for colour in list(BINS) * 10]
    assert verdicts[-9:].count(1) >= 8


def test_feedback_is_kept_by_teacher_through_a_crash_and_can_be_undone(daemon):
    daemon("teacher.set", teacher="ada")
    for colour in list(BINS) * 5:
        judge(daemon, colour)
    daemon.restart(signal.SIGKILL)
    assert daemon("feedback.show")["given"] == {"ada": {"verdict": 15}}
    assert policy(daemon) == BINS

    complaints = 0
    while (decided := decide(daemon, "red"))["action"] == "left":
        daemon("feedback.give", value=-1, decision=decided["decision"])
        complaints += 1
        assert complaints < 15
    for _ in range(complaints):
        assert daemon("history.undo")["change"] == "a verdict for sort"
    assert policy(daemon) == BINS

    daemon("task.remove", task="sort")
    assert daemon.refusal("feedback.show").code == "no_feedback"
    daemon("history.undo")
    assert policy(daemon) == BINS


def test_a_late_verdict_goes_to_the_action_that_it_was_about(daemon):
    daemon("feedback.start", task="sort", delay=[0.9, 20])
    earlier = decide(daemon, "red")["action"]
    time.sleep(1)
    between = time.monotonic()
    later = decide(daemon, "blue")
    daemon("feedback.give", value=-1, ago=max(time.monotonic() - between - 0.05, 0))
    assert all(decide(daemon, "red")["action"] != earlier for _ in range(5))
    assert later["cause"] == "trying"


def test_spoken_praise_and_blame_reach_the_learner(daemon):
    for _ in range(3):
        time.sleep(0.9)
        right = decide(daemon, "red")["action"] == "left"
        time.sleep(0.25)
        daemon("speech.say", text="good" if right else "not like that")
    assert daemon("feedback.show")["given"] == {"": {"verdict": 3}}
    assert decide(daemon, "red")["action"] == "left"


def test_a_hint_narrows_the_next_choice_and_teaches(daemon):
    for colour, place in list(BINS.items()) * 2:
        daemon("feedback.hint", actions=[place.upper()])
        assert decide(daemon, colour)["action"] == place
    assert policy(daemon) == BINS
    daemon("feedback.hint", actions=["middle", "right"])
    assert decide(daemon, "red")["action"] != "left"
    assert decide(daemon, "red")["action"] == "left"


def test_words_acquire_meanings_and_then_teach_by_themselves(daemon):
    words = {"left": "zig", "middle": "hup", "right": "zag"}
    for colour in list(BINS) * 6:
        daemon("feedback.signal", word=words[BINS[colour]])
        judge(daemon, colour)
    assert {m["action"]: m["word"] for m in daemon("feedback.show")["meanings"]} == words
    assert daemon("feedback.meaning", word="Zig")["text"] == "I am sure that zig means left."
    new = {"pink": "right", "grey": "left", "teal": "middle", "gold": "right"}
    for colour, place in list(new.items()) * 2:
        daemon("feedback.signal", word=words[place])
        assert decide(daemon, colour)["action"] == place
    assert {colour: decide(daemon, colour)["action"] for colour in new} == new
    daemon("teacher.set", teacher="bo")
    assert daemon.refusal("feedback.meaning", word="zig").code == "unknown_word"


def test_a_reward_teaches_alone_gives_words_their_meaning_and_survives_a_restart(daemon):
    daemon("feedback.start", task="sort", randomness=0)
    for turn, colour in enumerate(list(BINS) * 12):
        if turn > 15 and colour == "red":
            daemon("feedback.signal", word="zig")
        reward = 1 if decide(daemon, colour)["action"] == BINS[colour] else -1
        daemon("feedback.reward", task="sort", reward=reward, done=True)
    assert daemon("feedback.meaning", word="zig")["action"] == "left"
    daemon.restart()
    assert policy(daemon) == BINS


ROADS = {"lane": [1, 0], "track": [0, 1], "ford": [0.7, 0.7]}  # minutes, bumps


@pytest.fixture
def roads(daemon):
    daemon("task.create", task="road", features=["minutes", "bumps"], actions=list(ROADS))
    ranges = {"minutes": [0, 1], "bumps": [0, 1]}
    daemon("feedback.start", task="road", ranges=ranges, unattended=True, randomness=0)
    while len({drive(daemon) for _ in range(12)}) < len(ROADS):
        pass
    return daemon


def drive(daemon):
    road = daemon("task.decide", task="road", state=[0, 0])["action"]
    daemon("feedback.reward", task="road", done=True, state=ROADS[road])
    return road


def test_comparisons_are_questions_and_their_reward_drives_the_policy(roads):
    for _ in range(5):
        asked = roads("feedback.compare", task="road")
        assert roads("feedback.compare", task="road") == asked
        first, second = (asked[e]["minutes"] + 3 * asked[e]["bumps"] for e in ("first", "second"))
        answer = "first" if first < second else "second"
        roads("question.answer", question=asked["question"], answer=answer)
    assert {drive(roads) for _ in range(3)} == {"lane"}


def test_demonstrations_and_corrections_change_the_reward_and_the_policy(roads):
    roads("feedback.demonstrate", task="road", states=[[0, 0], ROADS["track"]])
    assert drive(roads) == "track"
    for _ in range(4):
        reward = roads(
            "feedback.demonstrate", task="road", states=[ROADS["lane"]], instead_of=[ROADS["track"]]
        )
    assert reward[0]["weight"] > reward[1]["weight"]
    assert drive(roads) == "lane"


def test_a_demonstration_with_its_actions_seeds_the_policy_until_it_is_undone(daemon):
    states, actions = [["red"], ["green"], ["blue"], ["red"]], list(BINS.values())
    refusal = daemon.refusal("feedback.demonstrate", task="sort", states=states, actions=["left"])
    assert "between each state" in str(refusal)
    shown = {"task": "sort", "states": states, "actions": actions, "rewards": [0, 0, 1]}
    assert daemon("feedback.demonstrate", **shown) == []  # there is no reward to infer
    predicted = daemon("task.predict", task="sort", states=states[:3])
    assert [each["action"] for each in predicted] == actions
    assert daemon("history.undo")["change"] == "a demonstration for sort"
    predicted = daemon("task.predict", task="sort", states=states[:3])
    assert [each["action"] for each in predicted] != actions


def test_inverse_rl_finds_what_a_demonstration_avoided_on_ways_that_were_never_taken_whole(daemon):
    """It knows the steps of some random walks, but no episode to compare with."""
    field = Field(0)
    field.costs = 0, 0, 0, 8, 1
    daemon("task.create", task="field", features=field.features, actions=field.actions)
    daemon("feedback.start", task="field", ranges=field.ranges, unattended=True)
    for walk in (field.wander() for _ in range(8)):
        states, actions = [walk[0][0], *(x[2] for x in walk)], [field.actions[x[1]] for x in walk]
        ending = {"rewards": [0] * len(walk), "done": states[-1] == field.goal}
        daemon("feedback.demonstrate", task="field", states=states, actions=actions, **ending)
    for start in ((0, 0), (2, 0), (0, 2)):
        way = field.best_way(field.states[start])
        reward = daemon("feedback.demonstrate", task="field", states=way)
    weights = {each["feature"]: each["weight"] for each in reward}
    assert weights["stones"] < min(weights["mud"], 0)


def test_the_arm_explores_only_while_someone_watches(daemon):
    t = np.linspace(0, 0.3, 31)
    for joint, skill in enumerate(["nod", "shake"]):
        path = 0.03 * smooth(1 - np.abs(2 * t / 0.3 - 1))[:, None] * np.eye(6)[joint]
        daemon("demo.add", skill=skill, names=JOINTS, time=t, positions=daemon.positions + path)
    motions = ["nod", "shake"]
    daemon("task.create", task="greet", features=["friend"], actions=motions, motions=motions)
    assert "watches" in str(daemon.refusal("feedback.start", task="greet", unattended=True))
    daemon("feedback.start", task="greet")
    daemon("robot.enable")

    def greet():
        decided = daemon("task.decide", task="greet", state=[True])
        if decided["run"]:
            daemon("run.wait", run=decided["run"])
        return decided

    daemon("feedback.hint", actions=["nod"], task="greet")
    unwatched = greet()
    assert (unwatched["ask"], unwatched["run"]) == (True, None)
    daemon("task.watch", task="greet")
    tried = greet()
    assert (tried["cause"], bool(tried["run"])) == ("trying", True)
    daemon("feedback.give", value=-1)
    assert greet()["action"] != tried["action"]
    daemon("teacher.set", teacher="someone else")
    assert greet()["run"] is None


def test_unwatched_it_acts_only_where_feedback_has_made_it_sure(daemon):
    for _ in range(25):
        judge(daemon, "red")
    daemon("feedback.start", task="sort", unattended=False)
    known = decide(daemon, "red")
    assert (known["action"], known["cause"]) == ("left", "praised")
    assert decide(daemon, "blue")["ask"]
    assert decide(daemon, None)["ask"]
    daemon("feedback.stop")
    assert decide(daemon, "red")["ask"]
    daemon("feedback.start", task="sort")
    daemon("task.answer", task="sort", decision=decide(daemon, "red")["decision"], action="right")
    assert decide(daemon, "red")["action"] != "left"


def test_predict_map_and_decide_give_one_policy_behind_one_gate(daemon):
    daemon("task.create", task="side", features=["noise", "x"], actions=["left", "right"])
    daemon("feedback.start", task="side", ranges={"x": [0, 1], "noise": [0, 1]}, unattended=True)
    for state in np.random.default_rng(0).choice([0.1, 0.3, 0.7, 0.9], (90, 2)).tolist():
        decided = daemon("task.decide", task="side", state=state)
        is_right = (decided["action"] == "right") == (state[1] > 0.5)
        daemon("feedback.give", value=1 if is_right else -1, decision=decided["decision"])
    for _ in range(20):
        decided = daemon("task.decide", task="side", state=[0.3, 0.9])
        value = 1 if decided["action"] == "right" else -1
        daemon("feedback.give", value=value, decision=decided["decision"])
    daemon("feedback.start", task="side", unattended=False)
    chart = daemon("task.map", task="side", size=9)
    assert (chart["x"], chart["actions"][4][1], chart["actions"][4][7]) == ("x", "left", "right")
    states = [{"x": x, "noise": chart["ys"][4]} for x in chart["xs"]]
    mapped = list(zip(*(chart[key][4] for key in ("actions", "confidence", "asks")), strict=True))
    predicted = daemon("task.predict", task="side", states=states)
    assert [(x["action"], x["confidence"], x["ask"]) for x in predicted] == mapped
    decided = [daemon("task.decide", task="side", state=state) for state in states]
    assert [(x["guess"], x["confidence"], x["ask"]) for x in decided] == mapped
    assert mapped[4][2]  # between the values that were judged
    assert not daemon("task.predict", task="side", states=[[0.3, 0.9]])[0]["ask"]


def test_bad_input_is_refused_with_the_way_out(daemon):
    assert daemon.refusal("feedback.give", value=1).code == "nothing_to_judge"
    assert "left, middle" in str(daemon.refusal("feedback.hint", actions=["up"]))
    assert daemon.refusal("feedback.compare").code == "nothing_to_ask"
    assert "--range colour=" in str(daemon.refusal("task.decide", task="sort", state=[0.5]))
    assert "lower" in str(daemon.refusal("feedback.start", task="sort", ranges={"colour": [1, 1]}))
    assert "colour" in str(daemon.refusal("feedback.demonstrate", task="sort", states=[{}]))
    daemon("task.create", task="steer", features=["x"], actions=["angle"], tolerance=0.1)
    assert "task.lead" in str(daemon.refusal("feedback.start", task="steer"))


def test_a_number_that_has_not_varied_needs_its_range_before_feedback_starts(daemon):
    daemon("task.create", task="size", features=["mm"], actions=["keep", "scrap"])
    daemon("task.decide", task="size", state=[20])
    assert "--range mm=" in str(daemon.refusal("feedback.start", task="size"))
    daemon("task.decide", task="size", state=[30])
    daemon("feedback.start", task="size")
    assert daemon("feedback.show", task="size")["settings"]["ranges"] == {"mm": [20, 30]}


def test_it_plans_from_its_own_moves_and_still_does_after_a_restart(daemon):
    daemon("task.create", task="dock", features=["x"], actions=["back", "on"])
    daemon("feedback.start", task="dock", ranges={"x": [0, 1]}, unattended=True, randomness=1)
    for start in np.linspace(0, 0.98, 80).tolist():  # too short for Q to join them up
        x = start
        for left in (2, 1, 0):
            action = daemon("task.decide", task="dock", state=[x])["action"]
            x += 0.01 if action == "on" else -0.01
            ending = {"done": x > 0.95, "truncated": not left, "state": [x]}
            daemon("feedback.reward", task="dock", reward=float(x > 0.95), **ending)
            if x > 0.95:
                break
    daemon("feedback.start", task="dock", randomness=0)
    daemon.restart()
    for x in np.linspace(0.1, 0.8, 12).tolist():
        assert daemon("task.decide", task="dock", state=[x])["action"] == "on"


def test_the_verbs(daemon):
    daemon("task.create", task="size", features=["mm"], actions=["keep", "scrap"])
    started = daemon.cli("feedback", "start", "size", "--range", "mm=0,50", "--unattended")
    assert "by belief" in started.stdout, started.stderr
    daemon("task.decide", task="size", state=[20])
    daemon.cli("feedback", "bad")
    assert "1 verdict." in daemon.cli("feedback", "show").stdout


def test_the_manuals_example_runs(daemon):
    page = (Path(__file__).parents[2] / "docs" / "feedback.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    said = subprocess.check_output([sys.executable, "-c", example], env=daemon.environment)
    assert b"means juice" in said


def test_experience_under_a_learned_reward_is_stored(daemon):
    daemon("task.create", task="side", features=["lit"], actions=["left", "right"])
    daemon("feedback.start", task="side", unattended=True)
    for lit in (True, False, True):
        daemon("task.decide", task="side", state=[lit])
        daemon("feedback.reward", task="side", done=True, state=[not lit])
    daemon("feedback.demonstrate", task="side", states=[[True]], instead_of=[[False]])
    daemon("feedback.episode", task="side", states=[[True], [True]])  # which saves at once
    daemon.restart()
    assert daemon("feedback.show", task="side")["reward"][0]["weight"] > 0
