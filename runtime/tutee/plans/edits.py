"""Changes to a plan that a teacher asks for in words."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

from msgspec import Struct, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.things import tokens

How = Literal["before", "after", "replace"]


class PlacementCorrection(Struct, frozen=True, tag="Correction"):
    """These things go there; or, with no `other`, they are to be left alone."""

    things: str
    other: s.Which | None = None
    relation: s.Relation = "on"


class StepEdit(Struct, frozen=True, tag="Edit"):
    """As the arguments of `edited`."""

    steps: s.Steps
    how: How
    step: str | None


Amendment = StepEdit | PlacementCorrection


def amended(steps: Sequence[s.Step], amendment: Amendment, kinds: Collection[str]) -> s.Steps:
    """`kinds` are the words that are known to name a kind of thing."""
    if isinstance(amendment, PlacementCorrection):
        return corrected(steps, amendment, kinds)
    return edited(steps, amendment.steps, amendment.how, amendment.step)


def rewritten(
    steps: Sequence[s.Step],
    change: Callable[[str, s.Step], Sequence[s.Step]],
    inside: str = "",
    field: str = "",
) -> s.Steps:
    """Every step, from the innermost out, replaced by what `change` makes of it and its number."""
    result: list[s.Step] = []
    for number, step in s.numbered(steps, inside, field):
        inner = {f: rewritten(own, change, number, f) for f, own in s.branches(step).items()}
        result += change(number, structs.replace(step, **inner))
    return tuple(result)


def edited(steps: Sequence[s.Step], new: Sequence[s.Step], how: How, step: str | None) -> s.Steps:
    """`step` is a step's number, or the skill or place that it names; None is the whole plan."""

    def around(old: Sequence[s.Step]) -> s.Steps:
        return {"before": (*new, *old), "after": (*old, *new), "replace": tuple(new)}[how]

    if step is None:
        return around(steps)
    found = [n for n, each in s.walk(steps) if step.casefold() in (n, _name(each).casefold())]
    if len(found) != 1:
        problem = f"It is at steps {' and '.join(found)}" if found else "There is no such step"
        raise InputError(f"I cannot tell which step {step} is. {problem}.", "unknown_step")
    return rewritten(steps, lambda number, old: around([old]) if number == found[0] else [old])


def unsaid(steps: Sequence[s.Step]) -> tuple[str, s.If] | None:
    """The first `if` that has no `otherwise`."""
    ifs = ((number, step) for number, step in s.walk(steps) if isinstance(step, s.If))
    return next((pair for pair in ifs if pair[1].otherwise is None), None)


def corrected(
    steps: Sequence[s.Step], correction: PlacementCorrection, kinds: Collection[str]
) -> s.Steps:
    """No loop moves those things any more, and a new one takes them there: in place of the loop
    that was for them alone, or else after the last."""
    things, other = correction.things, correction.other
    loops = [n for n, step in s.walk(steps) if isinstance(step, s.Each) and s.lifts(step)]

    def exempt(number: str, step: s.Step) -> s.Steps:
        if number not in loops or not isinstance(step, s.Each):
            return (step,)
        own = tokens(step.thing.words)
        if tokens(things) <= own:
            return ()
        # A loop over cups need not be told to leave red blocks.
        ours, theirs = ({k for k in kinds if tokens(k) <= words} for words in (own, tokens(things)))
        if ours and theirs and ours.isdisjoint(theirs):
            return (step,)
        without = tuple(dict.fromkeys([*step.thing.without, things]))
        return (structs.replace(step, thing=structs.replace(step.thing, without=without)),)

    new = (s.Each(s.Which(things), (s.Put(s.IT, other, correction.relation),)),) if other else ()
    replaced = [n for n, step in s.walk(steps) if not exempt(n, step)]
    last = max((int(number.split(".")[0]) for number in loops), default=len(steps))
    at = replaced[0] if replaced else str(last)
    return rewritten(steps, lambda n, step: exempt(n, step) + (new if n == at else ())) or new


def _name(step: s.Step) -> str:
    return step.name if isinstance(step, s.Run) else step.place if isinstance(step, s.GoTo) else ""
