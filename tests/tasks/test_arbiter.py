import subprocess
import sys
import threading

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import decision_tasks as tasks
from tests.support.decision_teaching import run_lesson
from tutee.errors import InputError
from tutee.tasks import Arbiter, Example, Progress
from tutee.tasks.committee import Committee

SIDES = ["left", "right"]


def side(state):
    return "left" if state[0] < 0 else "right"


def states(count, width=2, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, width))


def taught(count=80, width=2, teacher=side, actions=SIDES, **options):
    arbiter = Arbiter(list("xyzuvw"[:width]), actions, **options)
    arbiter.teach(states(count, width), map(teacher, states(count, width)))
    return arbiter


def work(arbiter, teacher, visited):
    """Returns each step's decision, and whether the robot acted wrongly."""
    decisions, wrong = [], []
    for state in visited:
        decisions.append(decision := arbiter.decide(state))
        best = teacher(state)
        wrong.append(not decision.ask and decision.action != best)
        if decision.ask or (arbiter.watched and wrong[-1]):
            arbiter.answer(decision, best)
    return decisions, np.array(wrong)


def accuracy(arbiter, teacher=side, width=2):
    fresh = states(400, width, seed=99)
    return np.mean(np.array(arbiter.predict(fresh)) == [teacher(state) for state in fresh])


def test_it_asks_before_it_is_taught():
    arbiter = Arbiter(["x"], SIDES)
    decision = arbiter.decide([1])
    assert (decision.action, decision.ask, decision.cause) == (None, True, "untaught")
    assert arbiter.predict([[1]]) == [None]


@pytest.mark.parametrize("watched", [True, False])
def test_it_ends_up_working_alone_within_the_budget(watched):
    task = tasks.sorting
    arbiter = Arbiter(task.features, task.actions, watched=watched)
    run = run_lesson(arbiter, task, 0, watched=watched)
    assert run.wrong <= 0.02 * (run.steps - run.asked)
    total, periods = arbiter.history.total, arbiter.history.periods
    assert (total.decisions, total.questions, total.answers) == (run.steps, run.asked, run.answers)
    assert periods[0].autonomy < 0.5 < 0.75 < periods[-1].autonomy
    assert total.error < 0.03
    assert not watched or total.error == run.wrong / (run.steps - run.asked)


def test_only_an_unwatched_arbiter_makes_spot_checks():
    arbiter = taught(watched=True)
    assert not any(arbiter.decide([0.8, 0]).ask for _ in range(100))
    arbiter.change_teacher()
    assert not arbiter.watched
    assert {arbiter.decide([0.8, 0]).cause for _ in range(100)} == {"check"}


def test_a_decision_explains_itself():
    decision = taught(watched=True).decide({"y": 0.1, "x": 0.7, "extra": 3})
    assert (decision.action, decision.ask, decision.state) == ("right", False, (0.7, 0.1))
    assert decision.confidence > 0.95
    assert "right" in decision.reason
    assert [abs(example.state[0] - 0.7) < 0.2 for example in decision.nearest] == [True] * 3


@pytest.mark.parametrize("state", [[np.nan, 0], [None, 0], [np.inf, 0], {"y": 0}, ["", 0]])
def test_a_missing_value_never_leads_to_a_guess(state):
    arbiter = taught(20, watched=True)
    decision = arbiter.decide(state)
    assert (decision.action, decision.ask) == (None, True)
    assert decision.reason == "There is no value for x."
    assert arbiter.predict([state, [0.9, 0]]) == [None, "right"]
    assert arbiter.answer(decision, "left") is None


def test_a_learner_that_gives_nan_is_never_trusted():
    arbiter = taught(watched=True, learner=lambda _: lambda at: np.full((len(at), 2), np.nan))
    decisions, _ = work(arbiter, side, states(30))
    assert all(decision.ask and decision.confidence == 0 for decision in decisions)


def test_categories_and_booleans():
    arbiter = Arbiter(["colour", "fragile", "grams"], ["bin", "box", "pad"], watched=True)
    rows = [(c, f, g) for c in ("red", "blue", "grey") for f in (False, True) for g in range(9)]
    arbiter.teach(rows, ["pad" if f else "bin" if c == "blue" else "box" for c, f, _ in rows])
    assert arbiter.predict([("blue", False, 4), ("red", np.True_, 2)]) == ["bin", "pad"]

    unseen = arbiter.decide(("green", False, 4))
    assert (unseen.action, unseen.reason) == (None, "I have not seen colour be 'green' before.")
    arbiter.answer(unseen, "bin", learn=False)
    assert arbiter.decide(unseen.state).action is None
    arbiter.learn()
    assert arbiter.decide(unseen.state).action is not None
    arbiter.undo()
    assert arbiter.decide(unseen.state).action is None


@settings(max_examples=8)
@given(st.integers(-9, 9), st.sampled_from([0.0, 1.8e9]))
def test_units_do_not_matter(power, offset):
    scale, shift = 10.0**power, offset * (power >= 0)
    arbiter = Arbiter(["x", "y"], SIDES)
    arbiter.teach(states(60) * [scale, 1] + [shift, 0], map(side, states(60)))
    assert arbiter.predict([[shift - 0.3 * scale, 0], [shift + 0.3 * scale, 0]]) == SIDES


def test_irrelevant_features_are_ignored_and_a_stray_relevant_one_is_not():
    arbiter = taught(120, width=5, watched=True)
    assert arbiter.relevance == {"x": 1, "y": 0, "z": 0, "u": 0, "v": 0}
    assert not arbiter.decide([0.6, 1e6, -1e6, 0, 0]).ask
    assert "x is 40" in arbiter.decide([40, 0, 0, 0, 0]).reason


def test_a_feature_that_never_varied_is_not_taken_for_irrelevant():
    arbiter = Arbiter(["x", "door"], SIDES, watched=True)
    arbiter.teach([(x, False) for (x,) in states(80, 1)], map(side, states(80, 1)))
    assert arbiter.decide([0.7, True]).reason == "I have not seen door be True before."


@pytest.mark.parametrize("watched", [True, False])
def test_a_changed_teacher_makes_it_ask_and_learn_again(watched):
    def changed(state):
        return "left" if state[1] < 0 else "right"

    arbiter = Arbiter(["x", "y"], SIDES, watched=watched)
    work(arbiter, side, states(400))
    decisions, wrong = work(arbiter, changed, states(500, seed=1))
    assert sum(decision.ask for decision in decisions[:150]) > 15
    assert wrong[150:].mean() < 0.02
    assert accuracy(arbiter, changed) > 0.95


def test_undoing_the_answers_that_looked_like_a_change_brings_the_old_examples_back():
    arbiter = taught(watched=True)
    for state in states(40, seed=1):
        if not arbiter.set_aside:
            arbiter.answer(arbiter.decide(state), side(-state))
    assert arbiter.set_aside >= 80
    while len(arbiter.examples) > 80:
        arbiter.undo(learn=False)
    arbiter.learn()
    assert arbiter.set_aside == 0
    assert accuracy(arbiter) > 0.95


def test_an_unlearnt_task_is_not_mistaken_for_a_free_choice():
    arbiter = taught(200, 6, lambda state: side([np.prod(state)]))
    assert np.mean([arbiter.decide(state).ask for state in states(100, 6, seed=1)]) > 0.9


def test_wrong_labels_are_outvoted():
    random = np.random.default_rng(0)
    arbiter = taught(300, teacher=lambda s: side(-s if random.random() < 0.1 else s))
    assert accuracy(arbiter) > 0.97


def test_it_stops_asking_where_the_teacher_takes_either_action():
    random = np.random.default_rng(0)
    arbiter = Arbiter(["x", "y"], ["on", *SIDES])
    decisions, _ = work(
        arbiter, lambda s: "on" if s[0] < 0 else SIDES[random.integers(2)], states(700)
    )
    free = [decision for decision in decisions[400:] if decision.state[0] > 0.1]
    assert np.mean([decision.ask for decision in free]) < 0.25
    assert np.mean([decision.options == tuple(SIDES) for decision in free]) > 0.8
    assert not any(decision.options for decision in decisions if decision.state[0] < -0.2)


def test_undo_and_a_second_answer_both_withdraw_an_example():
    arbiter = Arbiter(["x"], SIDES)
    decision = arbiter.decide([1.0])
    arbiter.answer(decision, "left")
    second = arbiter.answer(decision, "right")
    assert (arbiter.examples, arbiter.predict([[1.0]])) == ([second], ["right"])
    assert arbiter.undo(second.id) == second
    assert arbiter.predict([[1.0]]) == [None]
    with pytest.raises(InputError, match="undone already"):
        arbiter.undo()


@pytest.mark.parametrize("was_learned", [False, True])
def test_an_example_that_is_undone_and_replayed_before_learning_counts_once(was_learned):
    arbiter = Arbiter(["x"], SIDES)
    (example,) = arbiter.teach([[1.0]], ["right"], learn=was_learned)
    arbiter.undo(learn=False)
    arbiter.replay([example])
    assert arbiter.decide([1.0]).nearest == (example,)


def test_a_late_correction_takes_back_the_approval():
    arbiter = taught(30, watched=True)
    decisions = [arbiter.decide(state) for state in states(60, seed=3)]
    approval = arbiter.progress().approvals[0]
    (decision,) = (each for each in decisions if each.id == approval.id)
    arbiter.answer(decision, side([-decision.state[0]]))
    assert approval not in arbiter.progress().approvals
    assert arbiter.history.total.corrections == 1


def test_it_carries_on_after_a_restart():
    before = Arbiter(["x", "y"], SIDES, watched=True)
    work(before, side, states(300))
    progress = msgspec.msgpack.decode(msgspec.msgpack.encode(before.progress()), type=Progress)
    examples = msgspec.json.decode(msgspec.json.encode(before.examples), type=list[Example])
    after = Arbiter(["x", "y"], SIDES, progress=progress)
    after.replay(examples)
    assert (after.examples, after.progress()) == (before.examples, before.progress())
    assert accuracy(after) > 0.97
    assert after.answer(after.decide([0, 0]), "left").id > examples[-1].id


def test_a_seed_fixes_everything_and_predicting_changes_nothing():
    one, other = Arbiter(["x", "y"], SIDES, seed=3), Arbiter(["x", "y"], SIDES, seed=3)
    for state in states(60):
        other.predict(states(3))
        assert work(one, side, [state])[0] == work(other, side, [state])[0]


def test_deciding_and_answering_go_on_while_a_worker_learns():
    started, release = threading.Event(), threading.Event()

    def slow_learner(lessons):
        started.set()
        assert release.wait(60)
        return lambda points: np.tile([0.0, 1.0], (len(points), 1))

    arbiter = Arbiter(["x"], SIDES, learner=slow_learner)
    arbiter.answer(arbiter.decide([1]), "right", learn=False)
    worker = threading.Thread(target=arbiter.learn)
    worker.start()
    assert started.wait(60)
    decision = arbiter.decide([1])
    arbiter.answer(decision, "right", learn=False)
    release.set()
    worker.join()
    assert (decision.action, arbiter.predict([[1]])) == (None, ["right"])
    assert arbiter.needs_learning


def test_a_large_table_is_learnt_with_its_rare_action():
    def teacher(state):
        return "rare" if state[1] > 0.99 else side(state)

    arbiter = taught(20_000, 4, teacher, [*SIDES, "rare"])
    assert accuracy(arbiter, teacher, 4) > 0.99
    assert arbiter.predict([[0.5, 0.997, 0, 0]]) == ["rare"]


@pytest.mark.parametrize("learner", ["gmm", "neighbours", "tree", "svm"])
def test_the_classical_learners_behind_the_2009_gate(learner):
    arbiter = Arbiter(["x", "y"], SIDES, watched=True, learner=learner, gate="2009")
    decisions, _ = work(arbiter, side, states(150))
    assert sum(decision.ask for decision in decisions) < 75
    assert accuracy(arbiter) > 0.85


def test_the_default_learner_loads_no_heavy_library():
    script = (
        "import sys; from tutee.tasks import Arbiter; "
        "Arbiter(['x'], ['a', 'b']).teach([[0], [1]], 'ab'); "
        "assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.floats(), st.sampled_from([0, 1, 1e-300, True]), st.sampled_from(SIDES)),
        max_size=12,
    )
)
def test_any_numbers_give_a_sound_decision(rows):
    arbiter = Arbiter(["x", "y"], SIDES)
    for *state, action in rows:
        decision = arbiter.decide(state)
        assert 0 <= decision.confidence <= 1
        arbiter.answer(decision, action)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda a: a.decide([1]), "one value for each"),
        (lambda a: a.decide([[1], 2]), "x is"),
        (lambda a: a.answer(a.decide([0, 0]), "up"), "one of left, right"),
        (lambda a: a.teach([[0, 0], ["tall", 0]], SIDES), "first given as a number"),
        (lambda a: a.teach([[0, 0], [0, np.nan]], SIDES), "Row 2 has no value for y"),
        (lambda a: a.teach([[0, 0]], SIDES), "1 states and 2 actions"),
        (lambda a: Arbiter(["x", "x"], SIDES), "distinct"),
        (lambda a: Arbiter(["x"], SIDES, max_error=2), "0.02 for 2%"),
        (lambda a: Arbiter(["x"], SIDES, learner="oracle"), "committee, gmm"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(misuse, message):
    arbiter = taught(5)
    with pytest.raises(InputError, match=message):
        misuse(arbiter)
    assert len(arbiter.examples) == 5


def test_a_large_import_shows_the_members_no_example_twice(monkeypatch):
    """An example that came twice could make the SVM index past its support vectors."""

    def check(_committee, batch, _fresh, _effort):
        assert len(set(batch.serials)) == len(batch.serials)
        return lambda points: np.full((len(points), 2), 0.5, np.float32)

    monkeypatch.setattr(Committee, "_classify", check)
    states = np.linspace(0, 1, 2000)[:, None]
    for seed in range(8):
        Arbiter(["x"], ["a", "b"], seed).teach(states, ["a", "b"] * 1000)
