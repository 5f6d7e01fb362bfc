"""Decision tasks whose actions a client carries out, through the real daemon."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.daemon import Daemon, wait_for
from tutee import Client


@pytest.fixture(scope="module")
def shared():
    with Daemon() as running:
        yield running


@pytest.fixture
def daemon(shared):
    shared("task.create", task="sort", features=["size", "colour"], actions=["keep", "scrap"])
    yield shared
    for task in shared("task.list"):
        shared("task.remove", task=task["task"])


def parts(count, seed=0):
    random = np.random.default_rng(seed)
    sizes = random.choice([10, 30], count) + random.uniform(-4, 4, count)
    return [[size, str(random.choice(["red", "blue"]))] for size in sizes.tolist()]


def right(part):
    return "keep" if part[0] > 20 else "scrap"


def teach(daemon, count=100):
    states = parts(count)
    daemon("task.teach", task="sort", states=states, actions=[right(part) for part in states])


def guess(daemon, state, task="sort"):
    return daemon("task.predict", task=task, states=[state])[0]["action"]


def taught(daemon):
    return [example["action"] for example in daemon("task.examples", task="sort")]


def work(daemon, states):
    decisions = []
    for state in states:
        decisions.append(decided := daemon("task.decide", task="sort", state=state))
        if decided["ask"]:
            daemon("question.answer", question=decided["question"], answer=right(state))
    return decisions


def decide_and_wait(daemon, **params):
    with Client(daemon.home, timeout=20) as other:
        return other.call("task.decide", params, task="sort", wait=True)


def test_it_asks_less_as_it_learns_and_says_why(daemon):
    decisions = work(daemon, parts(200))
    assert (decisions[0]["cause"], decisions[0]["action"]) == ("untaught", None)
    assert decisions[1]["cause"] != "untaught"
    alone = [each for each in decisions if not each["ask"]]
    assert sum(each["ask"] for each in decisions[-50:]) < 20
    assert sum(each["action"] != right(each["state"]) for each in alone) <= 3
    assert all(each["nearest"] and each["reason"] for each in alone)
    facts = daemon("task.show", task="SORT")
    assert (facts["total"]["decisions"], facts["examples"]) == (200, 200 - len(alone))
    assert facts["history"][0]["autonomy"] < facts["history"][-1]["autonomy"]


@pytest.mark.parametrize("state", [[None, "red"], [float("nan"), "red"], {"size": 30}, None])
def test_a_missing_feature_gives_no_guess(daemon, state):
    teach(daemon)
    decided = daemon("task.decide", task="sort", state=state)
    assert (decided["cause"], decided["action"], decided["guess"]) == ("missing", None, None)
    assert daemon("task.answer", task="sort", action="keep")["example"] is None


def test_questions_do_not_pile_up_and_one_that_is_waited_for_gets_through(daemon):
    decisions = [daemon("task.decide", task="sort", state=part) for part in parts(30)]
    assert len(daemon("question.list")) == 4
    assert decisions[-1]["question"] is None
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(decide_and_wait, daemon, state=[99, "red"])
        asked = wait_for(lambda: [q for q in daemon("question.list") if "size 99," in q["text"]])
        assert len(daemon("question.list")) == 4
        assert daemon.refusal("task.answer", task="sort", action="Keep").code == "question_changed"
        last = daemon("task.show", task="sort")["recent"][-1]["decision"]
        daemon("task.answer", task="sort", action="Keep", decision=last)
        assert (waiting.result()["action"], waiting.result()["by"]) == ("keep", "teacher")
    late = daemon.refusal("question.answer", question=asked[0]["question"], answer="scrap")
    assert late.code == "unknown_question"
    assert taught(daemon) == ["keep"]


def test_a_stop_ends_the_wait_with_no_action(daemon):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(decide_and_wait, daemon, state=[9, "red"])
        daemon.question()
        daemon("robot.stop")
        assert waiting.result()["action"] is None
        assert "stop" in waiting.result()["lapsed"]


def test_answers_are_replaced_undone_and_redone(daemon):
    state = [30, "red"]
    number = daemon("task.decide", task="sort", state=state)["decision"]
    daemon.answer("keep")
    daemon("task.answer", task="sort", decision=number, action="scrap")
    for method, expected in [
        ("history.undo", "keep"),
        ("history.undo", None),
        ("history.redo", "keep"),
        ("history.redo", "scrap"),
        ("task.undo", None),
        ("history.undo", "scrap"),
    ]:
        daemon(method, **({"task": "sort"} if method == "task.undo" else {}))
        assert taught(daemon) == [expected] * bool(expected)
        wait_for(lambda expected=expected: guess(daemon, state) == expected)


def test_one_row_of_an_import_and_a_whole_task_can_be_taken_back(daemon):
    teach(daemon, 20)
    row = daemon("task.examples", task="sort")[5]
    assert daemon("task.undo", task="sort", example=row["id"]) == {"examples": 1, "last": row}
    daemon("task.remove", task="sort")
    assert daemon.refusal("task.show", task="sort").code == "unknown_task"
    daemon("history.undo")
    assert len(taught(daemon)) == 19
    daemon("task.configure", task="sort", max_error=0.1)
    assert daemon("task.show", task="sort")["max_error"] == 0.1
    assert guess(daemon, [31, "red"]) == "keep"
    assert daemon("task.undo", task="sort")["examples"] == 19


def test_a_crash_keeps_what_was_taught_and_ends_the_watching(daemon):
    teach(daemon, 30)
    daemon("teacher.set", teacher="day shift")
    daemon("task.watch")
    daemon("task.matters", task="sort", feature="colour", matters=False)
    before = daemon("task.decide", task="sort", state=[31, "red"])["decision"]
    daemon("task.answer", task="sort", action="keep")
    assert daemon("task.list")[0]["watched"]
    daemon.restart(signal.SIGKILL)
    after = daemon("task.decide", task="sort", state=[9, "blue"])
    assert after["guess"] == "scrap"
    assert after["decision"] > before
    facts = daemon("task.show", task="sort")
    assert (facts["examples"], facts["watched"]) == (31, False)
    assert facts["relevance"]["colour"] == 0
    stale = daemon.refusal("task.answer", task="sort", decision=before, action="keep")
    assert stale.code == "unknown_decision"
    daemon("history.undo")
    assert daemon("history.undo")["change"] == "saying whether colour matters"
    assert daemon("task.show", task="sort")["matters"] == {}


def test_a_new_teacher_is_not_watching(daemon):
    daemon("teacher.set", teacher="day shift")
    daemon("task.watch", task="sort")
    daemon("teacher.set", teacher="Day Shift")
    assert daemon("task.list")[0]["watched"]
    daemon("teacher.set", teacher="night shift")
    assert not daemon("task.list")[0]["watched"]


def test_each_kind_of_query_is_a_question_that_teaches(daemon):
    assert daemon.refusal("task.query", task="sort", kind="label").code == "nothing_to_ask"
    teach(daemon, 40)
    work(daemon, parts(40, seed=1))
    before = len(taught(daemon))
    for kind in ("label", "demonstration"):
        query = daemon("task.query", task="sort", kind=kind)
        daemon.answer(right([query["state"]["size"]]))
    assert len(taught(daemon)) == before + 2
    assert daemon("task.query", task="sort", kind="feature")["feature"] == "colour"
    daemon.answer("no")
    assert daemon("task.show", task="sort")["matters"] == {"colour": False}


def test_the_map_is_least_sure_between_the_actions(daemon):
    teach(daemon)
    chart = daemon("task.map", task="sort", size=21)
    assert (chart["x"], chart["ys"]) == ("size", ["blue", "red"])
    assert (chart["actions"][0][0], chart["actions"][0][-1]) == ("scrap", "keep")
    assert 13 < chart["xs"][np.argmin(chart["confidence"][0])] < 27


def test_by_itself_it_decides_once_on_each_fresh_reading(daemon):
    def decisions():
        return daemon("task.show", task="sort")["total"]["decisions"]

    daemon("task.start", task="sort")
    with daemon.client.events("task.acted") as acted:
        daemon("world.features", values={"size": 30, "colour": "red"}, fixed=True)
        first = daemon.question()["question"]
        daemon("world.features", values={"size": 9}, fixed=True)
        assert daemon.refusal("question.answer", question=first, answer="keep")
        daemon.answer("scrap")
        assert acted.get(20)[1]["action"] == "scrap"
        assert acted.get(0.2) is None
    assert decisions() == 2
    daemon("robot.stop")
    daemon("world.features", values={"size": 31})
    time.sleep(0.1)
    assert not daemon("task.list")[0]["running"]
    time.sleep(1)
    daemon("task.start", task="sort")
    wait_for(lambda: "last published" in daemon("task.list")[0]["activity"])
    assert decisions() == 2


def test_the_wheel_passes_between_teacher_and_policy_without_a_jump(daemon):
    daemon("task.create", task="lane", features=["offset"], actions=["steer"], tolerance=0.1)
    daemon("task.watch", task="lane")

    def step(offset, **lead):
        time.sleep(0.005)
        return time.monotonic(), daemon("task.steer", task="lane", state=[offset], **lead)

    assert step(0.5)[1]["source"] == "rest"
    offsets = np.linspace(-1, 1, 60)
    daemon("task.teach", task="lane", states=offsets[:, None], actions=-offsets)
    steps, changes = [], daemon.client.events("change")
    for source, lead in (("policy", {}), ("teacher", {"lead": -0.55}), ("policy", {})):
        target = lead.get("lead", -0.5)
        wait_for(
            lambda source=source, lead=lead, target=target: (
                steps.append(step(0.5, **lead))
                or (
                    steps[-1][1]["source"] == source
                    and abs(steps[-1][1]["command"][0] - target) < 0.04
                )
            )
        )
    commands = np.array([each["command"][0] for _, each in steps])
    assert np.abs(np.diff(commands, prepend=0)).max() < 0.3
    assert changes.get(20)[1]["change"] == "a second of leading lane"


@pytest.mark.parametrize(
    ("method", "params", "words"),
    [
        ("task.create", {"task": "Sort", "features": ["a"], "actions": ["b"]}, "already"),
        ("task.create", {"task": "t", "features": ["a", "a"], "actions": ["b"]}, "distinct"),
        ("task.create", {"task": "t", "features": ["a"], "actions": ["b", "B"]}, "letter case"),
        (
            "task.create",
            {"task": "t", "features": ["a"], "actions": ["b"], "motions": ["b"]},
            "no skill",
        ),
        ("task.decide", {"task": "sort", "state": [1]}, "one value for each"),
        ("task.decide", {"task": "sorts"}, "Did you mean 'sort'"),
        ("task.teach", {"task": "sort", "states": [[1, "red"]], "actions": ["eat"]}, "keep, scrap"),
        ("task.steer", {"task": "sort", "state": [1, "red"]}, "named actions"),
        ("task.map", {"task": "sort"}, "Teach the task"),
        ("task.undo", {"task": "sort"}, "no such example"),
    ],
)
def test_bad_requests_name_their_cause(daemon, method, params, words):
    assert words in str(daemon.refusal(method, **params))
    assert taught(daemon) == []


def test_undoing_a_mistyped_first_answer_frees_the_feature_s_kind(daemon):
    daemon("task.teach", task="sort", states=[["30", "red"]], actions=["keep"])
    daemon("task.undo", task="sort")
    assert taught(daemon) == []
    teach(daemon)
    assert guess(daemon, [30, "red"]) == "keep"


def test_another_learner_and_gate_keep_the_examples(daemon):
    teach(daemon)
    daemon("task.configure", task="sort", learner="neighbours", gate="2009")
    assert daemon("task.decide", task="sort", state=[30, "red"])["action"] == "keep"
