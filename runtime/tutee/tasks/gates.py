"""When to act and when to ask."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import msgspec

from tutee.tasks.decision import Cause
from tutee.tasks.fitted_policy import Assessment, FittedPolicy
from tutee.tasks.risk_calibration import RiskCalibration
from tutee.tasks.tuning import GATE


class GateState(msgspec.Struct):
    """What a gate has learned from the teacher's answers. It is stored as part of `Progress`."""

    credit: float = 0.0  # errors that the budget allows, less errors made
    passes: float = 0.0  # confident guesses confirmed since the last surprise
    suspicion: float = 0.0  # the log odds that the teacher or the world has changed
    suspect_from: int = 0  # the decision at which suspicion last began to rise
    calibration: RiskCalibration = msgspec.field(default_factory=RiskCalibration)
    watched_actions: float = 0.0  # recent confident ones
    objections: float = 0.0  # to those
    doubted: dict[str, tuple[float, int]] = {}  # by boundary: wrong guesses' confidence, and count


class GateResult(NamedTuple):
    cause: Cause
    risk: float  # the chance that the guess is wrong


class Review(NamedTuple):
    """Whether the teacher agreed with a guess."""

    decision: int
    assessment: Assessment
    result: GateResult
    agreed: bool
    noise: float  # the share of the teacher's answers that are slips


class Gate(Protocol):
    state: GateState

    def judge(self, assessment: Assessment, policy: FittedPolicy, watched: bool) -> GateResult:
        """What it would decide, spot checks aside. Changes nothing."""

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
        """`draw` is uniform from 0 to 1."""

    def review(self, review: Review) -> bool:
        """Takes in an answer or an approval. True if older examples no longer hold."""


class BudgetGate:
    """Holds the share of wrong autonomous actions under `max_error`.

    Each action earns a part of the budget as credit, and each error costs one. The more credit,
    the more risk it accepts. Unwatched errors go unseen, so it then charges each action's risk and
    makes spot checks: often at first, and more rarely as they are passed. It owns its `state`.
    """

    def __init__(self, max_error: float, state: GateState) -> None:
        self.max_error, self.state = max_error, state

    def judge(self, assessment: Assessment, policy: FittedPolicy, watched: bool) -> GateResult:
        risk = self._risk(assessment, policy, watched)
        if (
            assessment.out_of_range is not None
            or assessment.distance > policy.statistics.novel_distance
        ):
            return GateResult("novel", risk)
        return GateResult("unsure" if risk > self._risk_limit(watched) else "sure", risk)

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
        cause, risk = result = self.judge(assessment, policy, watched)
        if cause != "sure":
            return result
        if draw < self._chance_of_check(assessment, policy, watched, risk):
            return GateResult("check", risk)
        if not watched:
            self._add_credit(GATE.aim * self.max_error - risk)
        return result

    def review(self, review: Review) -> bool:
        state, (cause, risk) = self.state, review.result
        slips = self._slips(review)
        blame = 0.0 if review.agreed else (risk + GATE.base_risk) / (risk + GATE.base_risk + slips)
        self._update_credit(review, blame, slips)
        is_stable = state.suspicion < GATE.warning  # or else the answers may be about another task
        if cause != "sure" and is_stable:
            state.calibration.update(1 - review.assessment.confidence, review.agreed)
        if risk >= GATE.confident or cause == "novel":
            return False
        state.passes = min(state.passes + review.agreed, GATE.max_passes / self.max_error)
        state.passes *= 1 - GATE.passes_lost * blame
        if cause == "sure" and is_stable:
            state.watched_actions = GATE.objections_decay * state.watched_actions + 1
            state.objections = GATE.objections_decay * state.objections + (not review.agreed)
        self._test_for_change(review, slips)
        if state.suspicion < GATE.alarm:
            return False
        self.state = GateState(suspect_from=state.suspect_from, credit=min(state.credit, 0.0) / 2)
        return True

    def _risk(self, assessment: Assessment, policy: FittedPolicy, watched: bool) -> float:
        calibration = self.state.calibration
        # A model cannot predict cases that it has never met, least of all an action never shown.
        unmodelled = GATE.unmodelled if policy.complete else GATE.unmodelled_incomplete
        unmodelled /= len(policy.table) + 1
        risk = 1 - (1 - calibration.risk(1 - assessment.confidence)) * (1 - unmodelled)
        enough_errors = 2 if watched or calibration.slips > GATE.very_careless else 1
        is_disputed = assessment.nearby_errors >= enough_errors
        has_corrected_options = assessment.options and self.state.credit < GATE.options_debt
        return max(risk, 0.5) if is_disputed or has_corrected_options else risk

    def _risk_limit(self, watched: bool) -> float:
        usual, highest = GATE.watched_risk if watched else GATE.unwatched_risk
        budgets = min(usual * math.exp(GATE.risk_growth * self.state.credit), highest)
        return min(self.max_error * budgets, GATE.max_risk)

    def _chance_of_check(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, risk: float
    ) -> float:
        state, budget = self.state, self.max_error
        # With nobody watching, one objection from a careful teacher is reason to look closely.
        is_lenient = watched or state.calibration.slips > GATE.careless
        threshold = GATE.warning if is_lenient else GATE.warning / 2
        of_change = 1 / (1 + math.exp(GATE.warning_slope * (threshold - state.suspicion)))
        if watched:
            return of_change
        routine = max(GATE.early_checks / budget / (state.passes + 1), GATE.min_checks / budget)
        if not policy.complete:
            routine = max(GATE.incomplete_checks * routine, GATE.edge_checks * assessment.at_edge)
        # A model draws a seldom-shown action's region too small, so checks go to its fringe.
        risks = (
            GATE.check_per_risk * risk + GATE.check_per_rare_action * assessment.rare_action_risk
        )
        weight = GATE.check_base + risks / budget + assessment.nearby_errors
        return max(of_change, routine * weight)

    def _slips(self, review: Review) -> float:
        """The chance that this answer is the teacher's own mistake."""
        state = self.state
        if review.result.cause != "sure":
            return state.calibration.slips
        # An objection to an action may be a slip only if this teacher's objections are common,
        # and their answers are such that no model fits them.
        prior, prior_actions = GATE.objections_prior
        objections = (state.objections + prior) / (state.watched_actions + prior_actions)
        slips = min(state.calibration.slips, review.noise, objections)
        return slips if slips > GATE.careless else 0.0

    def _update_credit(self, review: Review, blame: float, slips: float) -> None:
        cause, risk = review.result
        if cause == "sure":
            self._add_credit(GATE.aim * self.max_error - blame)
        elif cause == "check":
            # A check stands for other actions too. The base risk offsets the blame that slips get.
            expected = risk + GATE.base_risk * (slips > GATE.careless)
            self._add_credit(GATE.check_weight * (expected - blame))
        elif review.agreed and risk < GATE.confident and self.state.credit < GATE.deep_debt:
            self._add_credit(GATE.aim * self.max_error)  # or it could never act again

    def _test_for_change(self, review: Review, slips: float) -> None:
        """Page's test: have objections to confident guesses become more common than they were?"""
        state = self.state
        before = slips + review.result.risk + GATE.base_objections
        after = before + GATE.change
        if state.suspicion == 0:
            state.suspect_from = review.decision
        evidence = (1 - after) / (1 - before) if review.agreed else after / before
        state.suspicion = max(0.0, state.suspicion + math.log(evidence))

    def _add_credit(self, errors: float) -> None:
        low, high = GATE.credit_range
        self.state.credit = min(max(self.state.credit + errors, low), high)


class Gate2009:
    """Chernova and Veloso's two thresholds. It has no budget and makes no spot checks."""

    def __init__(self, max_error: float, state: GateState) -> None:
        self.state = state

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
        return self.judge(assessment, policy, watched)

    def judge(self, assessment: Assessment, policy: FittedPolicy, watched: bool) -> GateResult:
        summed, count = self.state.doubted.get(self._boundary(assessment), (0.5, 1))
        risk = 1 - assessment.confidence
        if assessment.distance > 3 * policy.statistics.spacing:
            return GateResult("novel", risk)
        return GateResult("sure" if assessment.confidence > summed / count else "unsure", risk)

    def review(self, review: Review) -> bool:
        if not review.agreed and review.assessment.confidence < 1:
            boundary = self._boundary(review.assessment)
            summed, count = self.state.doubted.get(boundary, (0.0, 0))
            self.state.doubted[boundary] = summed + review.assessment.confidence, count + 1
        return False

    @staticmethod
    def _boundary(assessment: Assessment) -> str:
        return "" if assessment.runner_up is None else f"{assessment.action}/{assessment.runner_up}"


GATES: dict[str, Callable[[float, GateState], Gate]] = {"budget": BudgetGate, "2009": Gate2009}
