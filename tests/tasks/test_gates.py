"""The gates alone, on made-up assessments: each rule, on both sides of its edge."""

import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.tasks.fitted_policy import Assessment, ExampleStatistics
from tutee.tasks.gates import BudgetGate, Gate2009, GateResult, GateState, Review
from tutee.tasks.risk_calibration import RiskCalibration

PLAIN = Assessment("left", "right", 1.0, 0.0, 0.0, (), 0, (), None, False)
NO_CHECK = math.inf  # as the dice


def seen(doubt=0.0, **changes):
    return PLAIN._replace(confidence=1 - doubt, **changes)


def known(examples=10**9, complete=True):
    statistics = ExampleStatistics(0, None, spacing=0.5, novel_distance=2.0)
    return SimpleNamespace(table=range(examples), complete=complete, statistics=statistics)


def gate(max_error=0.02, slips=0.04, **state):
    return BudgetGate(max_error, GateState(calibration=RiskCalibration(slips=slips), **state))


def cause(gate, assessment, watched=False):
    return gate.decide(assessment, known(), watched, NO_CHECK).cause


def review(gate, cause, agreed, risk=0.0, noise=0.0, decision=7):
    return gate.review(Review(decision, seen(risk), GateResult(cause, risk), agreed, noise))


def share_checked(assessment=PLAIN, watched=False, complete=True, **state):
    """The dice at which a spot check gives way to acting."""
    low, high = 0.0, 64.0
    for _ in range(40):
        draw = (low + high) / 2
        result = gate(**state).decide(assessment, known(complete=complete), watched, draw)
        low, high = (draw, high) if result.cause == "check" else (low, draw)
    return low


def near(value):
    return pytest.approx(value, rel=1e-3, abs=1e-7)


@pytest.mark.parametrize(
    ("watched", "credit", "max_error", "most"),
    [
        (False, 0, 0.02, 0.12),
        (True, 0, 0.02, 0.26),
        (False, -2, 0.02, 0.0488),
        (False, 4, 0.02, 0.30),
        (True, 4, 0.02, 0.44),
        (True, 4, 0.5, 0.45),
    ],
)
def test_the_risk_taken_follows_the_budget_and_the_balance(watched, credit, max_error, most):
    assert cause(gate(max_error, credit=credit), seen(most - 0.001), watched) == "sure"
    assert cause(gate(max_error, credit=credit), seen(most + 0.001), watched) == "unsure"


def test_a_far_or_stray_state_is_novel_however_sure_the_learner():
    assert cause(gate(), seen(distance=2.0)) == "sure"
    assert cause(gate(), seen(distance=2.01)) == "novel"
    assert cause(gate(), seen(out_of_range=0)) == "novel"


@pytest.mark.parametrize(("complete", "risk"), [(True, 0.145), (False, 0.28)])
def test_few_examples_and_unshown_actions_add_risk(complete, risk):
    assert gate().decide(seen(0.1), known(3, complete), True, NO_CHECK).risk == near(risk)


@pytest.mark.parametrize(
    ("watched", "slips", "needed"), [(False, 0.07, 1), (False, 0.071, 2), (True, 0.0, 2)]
)
def test_answers_nearby_that_the_model_goes_against_make_it_ask(watched, slips, needed):
    assert cause(gate(slips=slips), seen(nearby_errors=needed - 1), watched) == "sure"
    result = gate(slips=slips).decide(seen(nearby_errors=needed), known(), watched, NO_CHECK)
    assert result == ("unsure", 0.5)


def test_a_free_choice_is_asked_about_again_after_corrections():
    free = seen(options=("left", "right"))
    assert cause(gate(credit=-1), free) == cause(gate(credit=-1.01), PLAIN) == "sure"
    assert cause(gate(credit=-1.01), free) == "unsure"


def test_an_unwatched_action_is_charged_its_risk_at_once():
    alone, watched, checked = gate(), gate(), gate()
    cause(alone, seen(0.1))
    cause(watched, seen(0.1), watched=True)
    checked.decide(seen(0.1), known(), False, 0.0)
    assert [each.state.credit for each in (alone, watched, checked)] == [near(-0.086), 0, 0]


def test_spot_checks_thin_out_as_they_are_passed_and_never_end():
    assert share_checked() == near(4.9)
    assert share_checked(passes=69) == near(0.07)
    assert share_checked(passes=1e9, slips=0.1) == near(0.0175)
    assert share_checked(watched=True) < 0.001


def test_spot_checks_go_where_an_error_could_hide():
    state = {"passes": 69, "slips": 0.1}
    assert share_checked(seen(0.08), **state) == near(0.17)
    assert share_checked(seen(rare_action_risk=0.02), **state) == near(0.27)
    assert share_checked(seen(nearby_errors=1), **state) == near(0.17)
    assert share_checked(complete=False, **state) == near(0.105)
    assert share_checked(seen(at_edge=True), complete=False, **state) == near(0.35)
    assert share_checked(seen(at_edge=True), **state) == near(0.07)


@pytest.mark.parametrize(
    ("watched", "slips", "wary"), [(True, 0.0, 4.5), (False, 0.051, 4.5), (False, 0.05, 2.25)]
)
def test_suspicion_brings_checks(watched, slips, wary):
    state = {"watched": watched, "slips": slips, "passes": 1e9}
    assert share_checked(suspicion=wary, **state) == near(0.5)
    assert share_checked(suspicion=wary + 1, **state) == near(0.8455)


@pytest.mark.parametrize(
    ("before", "slips", "cause", "risk", "agreed", "change"),
    [
        (0, 0.04, "sure", 0.05, True, 0.014),
        (0, 0.04, "sure", 0.05, False, -0.986),
        (0, 0.05, "check", 0.04, True, 0.08),
        (0, 0.05, "check", 0.04, False, -0.92),
        (0, 0.2, "check", 0.04, False, -0.3),
        (-2.01, 0.04, "unsure", 0.099, True, 0.014),  # a way out of deep debt
        (-2, 0.04, "unsure", 0.05, True, 0),
        (-3, 0.04, "unsure", 0.1, True, 0),
        (-3, 0.04, "unsure", 0.05, False, 0),
        (4, 0.04, "sure", 0.05, True, 0),
        (-7.5, 0.04, "sure", 0.05, False, -0.5),
    ],
)
def test_the_balance(before, slips, cause, risk, agreed, change):
    review(judge := gate(slips=slips, credit=before), cause, agreed, risk)
    assert judge.state.credit - before == near(change)


@pytest.mark.parametrize(
    ("slips", "noise", "objections", "blame"),
    [
        (0.2, 0.2, 9.8, 1 / 3),
        (0.05, 0.2, 20, 1),
        (0.2, 0.05, 20, 1),
        (0.2, 0.2, 4, 1),
        (0.2, 0.075, 20, 0.4),
    ],
)
def test_a_correction_is_taken_for_a_slip_only_on_every_sign(slips, noise, objections, blame):
    judge = gate(slips=slips, objections=objections, watched_actions=94)
    review(judge, "sure", False, 0.04, noise)
    assert judge.state.credit == near(0.014 - blame)


def test_only_confident_guesses_count_as_passes():
    def passes(cause, agreed, risk=0.0, before=10):
        judge = gate(passes=before)
        assert not review(judge, cause, agreed, risk)
        return judge.state.passes

    assert passes("check", True) == passes("unsure", True, 0.099) == 11
    assert passes("unsure", True, 0.1) == passes("novel", True) == 10
    assert passes("sure", False) == near(6)
    assert passes("check", True, before=300) == 300


def test_a_teachers_record_is_kept_only_while_nothing_seems_to_have_changed():
    def after(cause, agreed, suspicion=4.49):
        judge = gate(suspicion=suspicion, watched_actions=100, objections=10)
        review(judge, cause, agreed, 0.05)
        return judge.state.watched_actions, judge.state.objections, judge.state.calibration

    heard = RiskCalibration()
    heard.update(1 - 0.95, False)
    assert after("sure", True) == (near(100.7), near(9.97), RiskCalibration())
    assert after("sure", False) == (near(100.7), near(10.97), RiskCalibration())
    assert after("check", False) == (100, 10, heard)
    assert after("check", False, 4.5) == after("sure", False, 4.5) == (100, 10, RiskCalibration())


def test_suspicion_weighs_each_answer_by_its_surprise():
    def suspicion(agreed, before):
        review(judge := gate(slips=0.1, suspicion=before), "check", agreed, 0.08)
        return judge.state.suspicion

    assert suspicion(False, 1) == near(1 + math.log(0.4 / 0.2))
    assert suspicion(True, 1) == near(1 + math.log(0.6 / 0.8))
    assert suspicion(True, 0.1) == 0


@pytest.mark.parametrize(("credit", "left"), [(4, 0), (0, -0.493)])
def test_a_run_of_corrections_is_a_change_and_dates_from_the_first(credit, left):
    judge = gate(passes=50)
    assert not review(judge, "sure", True, decision=1)
    assert (judge.state.watched_actions, judge.state.objections) == (1, 0)
    assert not any(review(judge, "sure", False, decision=number) for number in range(2, 6))
    judge.state.credit = credit
    assert review(judge, "sure", False, decision=6)
    assert judge.state == GateState(suspect_from=2, credit=near(left))


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.booleans(), st.booleans(), st.floats(0, 1)), max_size=60
    ),
    st.floats(1e-4, 0.9),
)
def test_no_history_makes_it_act_on_a_toss_up(history, max_error):
    judge = gate(max_error)
    for number, (doubt, watched, agreed, draw) in enumerate(history):
        result = judge.decide(seen(doubt), known(number), watched, draw)
        assert 0 <= result.risk <= (0.45 if result.cause == "sure" else 1)
        judge.review(Review(number, seen(doubt), result, agreed, draw))


def test_the_2009_gate_asks_below_the_mean_confidence_of_errors_at_that_boundary():
    judge = Gate2009(0.02, GateState())
    assert [cause(judge, seen(doubt)) for doubt in (0.499, 0.5)] == ["sure", "unsure"]
    for doubt, agreed in [(0.125, False), (0.375, False), (0.01, True), (0.0, False)]:
        assert not review(judge, "sure", agreed, doubt)
    assert [cause(judge, seen(doubt)) for doubt in (0.249, 0.25)] == ["sure", "unsure"]
    assert (
        cause(judge, seen(0.3, runner_up="up")) == cause(judge, seen(0.3, runner_up=None)) == "sure"
    )
    assert cause(judge, seen(distance=1.5)) == "sure"
    assert judge.decide(seen(0.25, distance=1.51), known(), False, 0) == ("novel", 0.25)


def test_continuous_actions_share_one_2009_threshold():
    judge = Gate2009(0.02, GateState())
    judge.review(
        Review(1, seen(0.25, action=0.1, runner_up=None), GateResult("sure", 0.25), False, 0)
    )
    assert cause(judge, seen(0.3, action=0.7, runner_up=None)) == "unsure"
