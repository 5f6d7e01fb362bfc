"""Active learning: the questions whose answers would teach the arbiter most."""

from collections.abc import Iterable
from typing import NamedTuple

from tutee.tasks.arbiter import Arbiter
from tutee.tasks.decision import Decision, Example, Value
from tutee.tasks.features import State
from tutee.tasks.reasons import format_value

_ENOUGH_EXAMPLES = 10  # before that, every feature is in doubt alike
_CLEARLY_MATTERS = 0.3  # relevance


class LabelQuery(NamedTuple):
    """Answer with `arbiter.answer(query.decision, action)`."""

    statement: str  # what was decided, in words
    decision: Decision

    @property
    def text(self) -> str:
        return f"{self.statement} Was that right?"


class DemonstrationQuery(NamedTuple):
    """Answer with `arbiter.teach([query.state], [action])`."""

    text: str
    state: dict[str, Value | None]


class FeatureQuery(NamedTuple):
    """Answer with `arbiter.set_matters(query.feature, matters)`."""

    text: str
    feature: str


def label_query(arbiter: Arbiter) -> LabelQuery | None:
    """Of the recent actions that nobody has reviewed, the one most likely to have been wrong."""
    taken = [decision for decision in arbiter.unreviewed if not decision.ask]
    if not taken:
        return None
    guesses = arbiter.estimate(decision.state for decision in taken)
    chances = [
        confidence if not isinstance(action, str) or action == decision.action else 1 - confidence
        for decision, (action, confidence) in zip(taken, guesses, strict=True)
    ]
    decision = taken[chances.index(min(chances))]
    assert decision.action is not None
    where = _describe(dict(zip(arbiter.features, decision.state, strict=True)), arbiter)
    return LabelQuery(f"With {where}, I chose {format_value(decision.action)}.", decision)


def demonstration_query(
    arbiter: Arbiter, candidates: Iterable[State] | None = None
) -> DemonstrationQuery | None:
    """The state in which it is least sure.

    Without `candidates`, it considers the states that it has lately met, and those midway
    between examples with different actions.
    """
    if candidates is None:
        candidates = [decision.state for decision in arbiter.unreviewed]
        candidates += _midway(arbiter.examples[-256:])
    states = [state for state in map(arbiter.read, candidates) if None not in state]
    if not states:
        return None
    confidences = [confidence for _, confidence in arbiter.estimate(states)]
    state = dict(zip(arbiter.features, states[confidences.index(min(confidences))], strict=True))
    return DemonstrationQuery(f"Show me what to do with {_describe(state, arbiter)}.", state)


def feature_query(arbiter: Arbiter) -> FeatureQuery | None:
    """Of the features that may or may not matter, the most relevant."""
    declared = arbiter.progress().matters
    uncertain = {
        feature: relevance
        for feature, relevance in arbiter.relevance.items()
        if relevance < _CLEARLY_MATTERS and feature not in declared
    }
    if not uncertain or len(arbiter.examples) < _ENOUGH_EXAMPLES:
        return None
    feature = max(uncertain, key=uncertain.__getitem__)
    return FeatureQuery(f"Does {feature} matter?", feature)


def _midway(examples: list[Example]) -> list[tuple[Value, ...]]:
    return [
        tuple(
            (mine + theirs) / 2 if isinstance(mine, float) and isinstance(theirs, float) else mine
            for mine, theirs in zip(one.state, other.state, strict=True)
        )
        for index, one in enumerate(examples)
        for other in examples[index + 1 : index + 4]
        if one.action != other.action
    ]


def _describe(state: dict[str, Value | None], arbiter: Arbiter) -> str:
    relevance = arbiter.relevance
    return ", ".join(
        f"{name} {format_value(value)}"
        for name, value in state.items()
        if relevance[name] and value is not None
    )
