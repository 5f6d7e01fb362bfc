"""What the demonstrations leave open, how to ask about it, and what the teacher has answered.

A doubt that is likely to matter is asked about at teaching time. Any that is left stays with the
plan, and a run asks when it meets a case that the doubt bears on.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.wording import Wording

JUST_UNDER = 1e-8  # below a limit, so that the limit itself counts as over it
MAX_CHOICES = 4  # in one question


class Rivals(Struct, frozen=True, tag_field="kind", tag="rivals"):
    """Other readings of one step that fit the demonstrations. All are outlines of steps."""

    chosen: s.Step
    others: s.Steps = ()
    likely: s.Steps = ()  # those others that would act otherwise in a likely scene
    is_single: bool = False  # its target was never one of several that fit
    kinds: tuple[str, ...] = ()  # the only things on which a loop's rivals count

    @property
    def choices(self) -> s.Steps:
        return (self.chosen, *self.likely)[:MAX_CHOICES]

    def merged(self, same: "Rivals | None") -> "Rivals":
        """With the rivals of another step that has the same outline."""
        if not same:
            return self
        kinds, is_single = (*self.kinds, *same.kinds), self.is_single or same.is_single
        return Rivals(self.chosen, (*self.others, *same.others), self.likely, is_single, kinds)


class Limit(Struct, frozen=True, tag_field="kind", tag="limit"):
    """A threshold lies somewhere between two values that were shown."""

    attribute: str
    low: float
    high: float


class Assumption(Struct, frozen=True, tag_field="kind", tag="assumption"):
    """Something that the plan does without a reason that was shown.

    differs       in a replay of `demo` it did `step` where the teacher did `shown`
    choice        the teacher chose among several that fit `step`
    pause         the teacher paused for no fixed time, and for nothing that was published
    precondition  `condition` held before `step`, perhaps by chance
    refused       the teacher said that no reading of `step` is right
    """

    cause: Literal["differs", "choice", "pause", "precondition", "refused"]
    step: s.Step | None = None  # None: it ended
    shown: s.Step | None = None
    demo: int = 0
    condition: s.Condition | None = None
    is_stuck: bool = False  # in the replay it could not go on

    def worded(self, say: Wording) -> str:
        end = say("ask_for_help" if self.is_stuck else "finish")
        return say(
            f"assume_{self.cause}",
            step=say.heading(self.step) if self.step else end,
            shown=say.heading(self.shown) if self.shown else say("finish"),
            demo=self.demo + 1,
            condition=self.condition and say.condition(self.condition),
        )


Doubt = Rivals | Limit | Assumption


class Answers(Struct, frozen=True):
    """What the teacher has said about doubts. It holds whenever the plan is learned again."""

    preferred: s.Steps = ()  # outlines
    rejected: s.Steps = ()
    limits: tuple[tuple[str, float], ...] = ()
    accepted: tuple[Assumption, ...] = ()
    refused: tuple[Doubt, ...] = ()

    def limit(self, gap: Limit) -> float | None:
        """The last threshold given in this gap."""
        given = (v for name, v in reversed(self.limits) if name == gap.attribute)
        return next((v for v in given if gap.low <= v <= gap.high), None)

    def cut(self, gap: Limit) -> float:
        """The greatest value that is treated as the gap's lower end is."""
        if (limit := self.limit(gap)) is None:
            return round((gap.low + gap.high) / 2, 9)
        return limit - JUST_UNDER if limit == gap.high else limit

    def other_cuts(self, gap: Limit) -> list[float]:
        """The ends of what is still open. A limit that was given leaves only itself open."""
        if (limit := self.limit(gap)) is None:
            return [gap.low, gap.high - JUST_UNDER]
        return [limit - JUST_UNDER] if gap.low < limit < gap.high else []

    def prefers(self, things: s.Which) -> bool:
        """Whether a loop over these was chosen, in any order, and wherever its limits now lie."""
        return _has_loop(self.preferred, things)

    def rejects(self, things: s.Which) -> bool:
        return _has_loop(self.rejected, things)

    def accepts(self, assumption: Assumption) -> bool:
        return any(structs.replace(a, demo=assumption.demo) == assumption for a in self.accepted)

    def with_answer(self, doubt: Doubt, answer: object) -> "Answers":
        if answer == "no":
            return structs.replace(self, refused=(*self.refused, doubt))
        if isinstance(doubt, Limit):
            return structs.replace(self, limits=(*self.limits, _limit_in(doubt, answer)))
        if isinstance(doubt, Assumption):
            return structs.replace(self, accepted=(*self.accepted, doubt))
        right = doubt.choices[int(str(answer)) - 1]
        wrong = [each for each in doubt.choices if each not in (right, _unordered(right))]
        return structs.replace(
            self,
            preferred=(*(each for each in self.preferred if each not in wrong), right),
            rejected=(*(each for each in self.rejected if each != right), *wrong),
        )


NO_ANSWERS = Answers()


def _has_loop(steps: s.Steps, things: s.Which) -> bool:
    def shape(which: s.Which) -> object:
        ends = {(key, low is None, high is None) for key, low, high in which.ranges}
        return structs.replace(which, within=None, also=()), ends

    return any(isinstance(step, s.Each) and shape(step.thing) == shape(things) for step in steps)


def _unordered(step: s.Step) -> s.Step:
    """Free places are found before their order is, so to choose an order is not to reject them."""
    if isinstance(step, s.Run) and isinstance(step.target, s.Which) and step.target.is_limited:
        return structs.replace(step, target=structs.replace(step.target, first=None))
    return step


def _limit_in(gap: Limit, answer: object) -> tuple[str, float]:
    try:
        value = float(str(answer[0] if isinstance(answer, list) and not answer[1:] else answer))
    except ValueError:
        raise InputError(f"Give the {gap.attribute} as one number.", "bad_answer") from None
    if not gap.low <= value <= gap.high:
        raise InputError(
            f"What was shown puts it between {gap.low:g} and {gap.high:g}. Give such a number, or "
            "show the plan afresh with `replace`.",
            "bad_answer",
        )
    return gap.attribute, value


def is_worth_a_number(gap: Limit, values: Sequence[float], answers: Answers) -> bool:
    """Not if things come only in the sizes that were shown, or the teacher has given it."""
    are_neighbours = gap.high - gap.low <= 1 and all(value.is_integer() for value in values)
    are_sizes = min(values.count(gap.low), values.count(gap.high)) > 1
    return not (are_neighbours or are_sizes) and answers.limit(gap) is None


def worth_asking(doubts: Sequence[Doubt], answers: Answers) -> list[Doubt]:
    """In the order in which to ask. While there is a warning, the rest may be beside the point."""
    warning = warning_among(doubts)
    worth = (
        each
        for each in ([warning] if warning else doubts)
        if each not in answers.refused
        and (not isinstance(each, Rivals) or each.likely)
        and (not isinstance(each, Assumption) or each.cause != "refused")
    )
    return sorted(worth, key=lambda each: isinstance(each, Limit))


def next_to_ask(doubts: Sequence[Doubt], answers: Answers, is_early: bool = False) -> Doubt | None:
    """`is_early` leaves out what more demonstrations are likely to settle."""
    can_wait = is_early and not warning_among(doubts)
    return None if can_wait else next(iter(worth_asking(doubts, answers)), None)


def question_about(doubt: Doubt, say: Wording) -> tuple[str, tuple[str, ...]]:
    """Its text and its options. With none, the answer is a number."""
    match doubt:
        case Limit(attribute, low, high):
            return say("ask_limit", attribute=attribute, low=low, high=high), ()
        case Assumption():
            return say("ask_assumption", assumption=doubt.worded(say)), ("yes", "no")
        case Rivals():
            steps = {str(number): step for number, step in enumerate(doubt.choices, 1)}
            choices = [say("choice", number=n, step=say.heading(step)) for n, step in steps.items()]
            return say("ask_rivals", choices=say.listed("semicolon", choices)), (*steps, "no")


def warning_among(doubts: Iterable[Doubt]) -> Assumption | None:
    """A doubt that no run can check as it goes, so that each must ask before it begins."""
    assumptions = (each for each in doubts if isinstance(each, Assumption))
    return next((each for each in assumptions if each.cause != "precondition"), None)
