"""When to act and when to ask."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import msgspec

from tutee.tasks.decision import Cause
from tutee.tasks.fitted_policy import Assessment, FittedPolicy
from tutee.tasks.risk_calibration import RiskCalibration


class GateState(msgspec.Struct):
    """What a gate has learnt of its own record."""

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
    """What the teacher made of a guess."""

    decision: int
    assessment: Assessment
    result: GateResult
    agreed: bool
    noise: float  # the share of the teacher's answers that are slips


class Gate(Protocol):
    state: GateState

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
        """`draw` is uniform from 0 to 1."""

    def review(self, review: Review) -> bool:
        """Takes in an answer or an approval. True if older examples no longer hold."""


class BudgetGate:
    """Holds the share of wrong autonomous actions under `max_error`.

    Each action earns a part of the budget and each error spends one; the risk that it will take
    grows with the balance. Unwatched, errors go unseen, so it charges itself the risk and makes
    spot checks: often at first, and more rarely as they are passed.
    """

    _AIM = 0.7  # of the budget, leaving room for chance
    _WATCHED_RISK = (13.0, 22.0)  # the risk it takes at a zero balance and at most, in budgets
    _UNWATCHED_RISK = (6.0, 15.0)
    _GREATEST_RISK = 0.45  # whatever the budget
    _BALANCE = (-8.0, 4.0)  # errors; bounded, so that a long good spell cannot pay for a bad one
    _CHECKS = 0.14  # divided by the budget: the passes before spot checks begin to thin out
    _CARELESS = 0.05  # the share of slips above which a teacher's objection may be one
    _CONFIDENT = 0.1  # risks up to this are tested for a change
    _CHANGE = 0.2  # the rise in objections that a change is taken to bring
    _WARY = 4.5  # the suspicion at which it checks every other guess
    _ALARM = 10.0

    def __init__(self, max_error: float, state: GateState) -> None:
        self.max_error, self.state = max_error, state

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
        risk = self._risk(assessment, policy, watched)
        if (
            assessment.out_of_range is not None
            or assessment.distance > policy.statistics.novel_distance
        ):
            return GateResult("novel", risk)
        if risk > self._bearable_risk(watched):
            return GateResult("unsure", risk)
        if draw < self._chance_of_check(assessment, policy, watched, risk):
            return GateResult("check", risk)
        if not watched:
            self._earn(self._AIM * self.max_error - risk)
        return GateResult("sure", risk)

    def review(self, review: Review) -> bool:
        state, (cause, risk) = self.state, review.result
        slips = self._slips(review)
        blame = 0.0 if review.agreed else (risk + 0.01) / (risk + 0.01 + slips)
        self._settle(review, blame, slips)
        is_calm = state.suspicion < self._WARY  # or else the answers may be about another task
        if cause != "sure" and is_calm:
            state.calibration.update(1 - review.assessment.confidence, review.agreed)
        if risk >= self._CONFIDENT or cause == "novel":
            return False
        state.passes = min(state.passes + review.agreed, 6 / self.max_error) * (1 - 0.4 * blame)
        if cause == "sure" and is_calm:
            state.watched_actions = 0.997 * state.watched_actions + 1
            state.objections = 0.997 * state.objections + (not review.agreed)
        self._suspect(review, slips)
        if state.suspicion < self._ALARM:
            return False
        self.state = GateState(suspect_from=state.suspect_from, credit=min(state.credit, 0.0) / 2)
        return True

    def _risk(self, assessment: Assessment, policy: FittedPolicy, watched: bool) -> float:
        calibration = self.state.calibration
        # No model foresees what it has never met, least of all an action that it was never shown.
        unforeseen = (0.2 if policy.complete else 0.8) / (len(policy.table) + 1)
        risk = 1 - (1 - calibration.risk(1 - assessment.confidence)) * (1 - unforeseen)
        is_disputed = assessment.nearby_errors >= (2 if watched or calibration.slips > 0.07 else 1)
        is_not_free = assessment.options and self.state.credit < -1  # as corrections have shown
        return max(risk, 0.5) if is_disputed or is_not_free else risk

    def _bearable_risk(self, watched: bool) -> float:
        usual, most = self._WATCHED_RISK if watched else self._UNWATCHED_RISK
        budgets = min(usual * math.exp(0.45 * self.state.credit), most)
        return min(self.max_error * budgets, self._GREATEST_RISK)

    def _chance_of_check(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, risk: float
    ) -> float:
        state, budget = self.state, self.max_error
        # With nobody watching, one objection from a careful teacher is reason to look closely.
        is_lenient = watched or state.calibration.slips > self._CARELESS
        wary = self._WARY if is_lenient else self._WARY / 2
        of_change = 1 / (1 + math.exp(1.7 * (wary - state.suspicion)))
        if watched:
            return of_change
        routine = max(self._CHECKS / budget / (state.passes + 1), 0.0005 / budget)
        if not policy.complete:
            routine = max(1.5 * routine, 0.5 * assessment.at_edge)
        # A model draws a seldom-shown action's region too small, so checks go to its fringe.
        interest = (
            0.7
            + (0.25 * risk + 2 * assessment.rare_action_risk) / budget
            + assessment.nearby_errors
        )
        return max(of_change, routine * interest)

    def _slips(self, review: Review) -> float:
        """The chance that this answer is the teacher's own mistake."""
        state = self.state
        if review.result.cause != "sure":
            return state.calibration.slips
        # An objection to an action may be a slip only if this teacher's objections are common,
        # and their answers are such that no model fits them.
        objections = (state.objections + 0.2) / (state.watched_actions + 6)
        slips = min(state.calibration.slips, review.noise, objections)
        return slips if slips > self._CARELESS else 0.0

    def _settle(self, review: Review, blame: float, slips: float) -> None:
        cause, risk = review.result
        if cause == "sure":
            self._earn(self._AIM * self.max_error - blame)
        elif cause == "check":
            # It stands for others that were not checked. Even slips draw a little blame.
            self._earn(2 * (risk + 0.01 * (slips > self._CARELESS) - blame))
        elif review.agreed and risk < self._CONFIDENT and self.state.credit < -2:
            self._earn(self._AIM * self.max_error)  # or a debt too deep to act in would stand

    def _suspect(self, review: Review, slips: float) -> None:
        """Page's test: have objections to confident guesses become more common than they were?"""
        state = self.state
        before = slips + review.result.risk + 0.02
        after = before + self._CHANGE
        if state.suspicion == 0:
            state.suspect_from = review.decision
        evidence = (1 - after) / (1 - before) if review.agreed else after / before
        state.suspicion = max(0.0, state.suspicion + math.log(evidence))

    def _earn(self, errors: float) -> None:
        least, most = self._BALANCE
        self.state.credit = min(max(self.state.credit + errors, least), most)


class Gate2009:
    """Chernova and Veloso's two thresholds. It has no budget and makes no spot checks."""

    def __init__(self, max_error: float, state: GateState) -> None:
        self.state = state

    def decide(
        self, assessment: Assessment, policy: FittedPolicy, watched: bool, draw: float
    ) -> GateResult:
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
