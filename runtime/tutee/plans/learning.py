"""From a few demonstrations of a job to one plan.

Deeds of one shape become loops (clauses.py). The loops and single steps are put in an order that
no demonstration contradicts. One that some demonstrations lack gets the condition that tells them
apart, and a repeated one the condition that ended it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations
from statistics import mean
from typing import Any, TypeVar

from msgspec import structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.clauses import Clause, clauses_of
from tutee.plans.deeds import Deed, aimed, deeds_of
from tutee.plans.describing import Moment, separating
from tutee.plans.situation import NOBODY, Event, Roles, Situation, tokens
from tutee.plans.wording import worded

MOST_EVENTS = 400  # in one demonstration

T = TypeVar("T")


def learn(demos: Sequence[Sequence[Event]]) -> s.Steps:
    if not demos or not all(0 < len(events) <= MOST_EVENTS for events in demos):
        raise InputError(f"A job is learned from demonstrations of 1 to {MOST_EVENTS} steps each.")
    deeds = deeds_of(demos)
    steps: list[s.Step] = []
    reached = [each[0].before for each in deeds]  # in each demonstration, by the steps so far
    made: set[s.Condition] = set()
    lacking: set[int] = set()  # the demonstrations without the last step, if that is an `if`
    for clause in ordered(clauses(deeds)):
        own = _steps(clause, deeds, made)
        present = {deed.demo for deed in clause.deeds}
        absent = set(range(len(demos))) - present
        if not _needs_guard(clause, [reached[demo] for demo in absent]):
            steps += own
            lacking = set()
        elif isinstance(last := steps[-1] if steps else None, s.If) and lacking in (
            present,
            absent,
        ):
            field = "then" if lacking == absent else "otherwise"
            steps[-1] = structs.replace(last, **{field: (*getattr(last, field), *own)})
        else:
            moments = [
                [(reached[demo], NOBODY) for demo in sorted(side)] for side in (present, absent)
            ]
            steps.append(s.If(_guard(clause, own, *moments), own, ()))
            lacking = absent
        for deed in clause.deeds:
            reached[deed.demo] = deed.after
    return tuple(steps)


def clauses(
    demos: Sequence[Sequence[Deed]], only: Iterable[Sequence[Deed]] | None = None
) -> list[Clause]:
    """For all the deeds of the demonstrations, or `only` for these runs of them."""
    groups = defaultdict(list)
    for deeds in demos if only is None else only:
        seen: Counter[object] = Counter()
        for deed in deeds:
            # "Go home" at the start and at the end are two steps.
            seen[deed.shape] += deed.subject is None
            groups[deed.shape, seen[deed.shape]].append(deed)

    def explained(sorted_by: Collection[str]) -> list[Clause]:
        return [
            clause
            for (_, turn), deeds in groups.items()
            for clause in ([Clause(deeds)] if turn else clauses_of(deeds, demos, sorted_by))
        ]

    # If cracked things have a loop of their own, "not cracked" is a likely exception in others.
    found = explained(())
    if words := {word for clause in found for word in _singling(clause)}:
        found = explained(words)
    for clause, other in permutations((c for c in found if c.thing and c.deeds[0].carries), 2):
        _give_way(clause, other)
    return found


def _singling(clause: Clause) -> list[str]:
    """The words of a carrying loop's description, but for the kind."""
    deed = clause.deeds[0]
    if not clause.thing or not deed.carries:
        return []
    traits = deed.before.looks[deed.subject or ""].traits[1:]
    return [word for word in traits if tokens(word) <= tokens(clause.thing.words)]


def _give_way(clause: Clause, other: Clause) -> None:
    """A loop over a whole kind leaves what another singles out, unless it was seen to take that."""
    if clause.thing and other.thing and _singling(other) and not _singling(clause):
        said = " ".join(_singling(other))
        taken = (deed.before.looks[deed.subject or ""].tokens for deed in clause.deeds)
        overlaps = tokens(other.thing.words) <= tokens(f"{clause.thing.words} {said}")
        if overlaps and not any(tokens(said) <= words for words in taken):
            without = tuple(dict.fromkeys([*clause.thing.without, said]))
            clause.thing = structs.replace(clause.thing, without=without)


def ordered(unordered: list[Clause]) -> list[Clause]:
    """Each comes after those that always came first for the same thing; or, where they share no
    thing, after those that always began before it."""
    begins = [{deed.demo: deed.position for deed in reversed(c.deeds)} for c in unordered]
    turns = [{(d.demo, d.subject): d.position for d in c.deeds if d.subject} for c in unordered]

    def before(positions: Sequence[Mapping[Any, int]], index: int) -> set[int]:
        own = positions[index]
        return {
            number
            for number, other in enumerate(positions)
            if (both := own.keys() & other.keys()) and all(other[key] < own[key] for key in both)
        }

    must, after = ([before(each, i) for i in range(len(each))] for each in (turns, begins))
    means = [mean(each.values()) for each in begins]
    left, result = set(range(len(unordered))), []
    while left:
        left.remove(
            first := min(
                left, key=lambda i: (len(must[i] & left), len(after[i] & left), means[i], i)
            )
        )
        result.append(unordered[first])
    return result


def _needs_guard(clause: Clause, without: Sequence[Situation]) -> bool:
    """A loop needs none if, where it was not shown, it would have found nothing to do."""
    if clause.thing is None:
        return bool(without)
    left = {each.name for each in clause.left}
    return any(not left.isdisjoint(scene.find(clause.thing)) for scene in without)


def _guard(clause: Clause, own: s.Steps, yes: list[Moment], no: list[Moment]) -> s.Condition:
    """If several fit, one that the steps put an end to. Failing that, the teacher is asked."""
    ends = {deed.demo: (deed.after, NOBODY) for deed in clause.deeds}
    found = separating(yes, no)
    if len(found) > 1:
        found = separating(yes, [*no, *ends.values()])
    return found[0] if len(found) == 1 else s.Wanted(worded(own)[: s.MOST_CHARACTERS])


def _steps(clause: Clause, demos: Sequence[Sequence[Deed]], made: set[s.Condition]) -> s.Steps:
    deeds = clause.deeds
    repeats = any(deed.repeats for deed in deeds)
    body: s.Steps = tuple(
        _action(clause, slot, made, with_effects=not repeats)
        for slot in range(len(deeds[0].events))
    )
    if uses := ordered(clauses(demos, only=[deed.uses for deed in deeds])):
        inner = (step for use in uses for step in _steps(use, demos, made))
        last = max(
            (i for i, event in enumerate(deeds[0].events) if event.released), default=len(body)
        )
        body = (*body[:last], *inner, *body[last:])
    if repeats:
        turns = [(turn.before, Roles(d.subject)) for d in deeds for turn in (d, *d.repeats)]
        ends = separating([(deed.after, Roles(deed.subject)) for deed in deeds], turns)
        counts = [1 + len(deed.repeats) for deed in deeds]
        if ends or min(counts) < max(counts):
            end = (
                ends[0]
                if ends
                else s.Wanted(f"{worded(body)} again"[: s.MOST_CHARACTERS], negated=True)
            )
            once = () if ends else body
            body = (
                *once,
                s.Until(end, body, min(max(s.UNTIL_TIMES, 2 * max(counts)), s.MOST_TIMES)),
            )
        elif len(body) == 1 and isinstance(body[0], s.Run) and counts[0] <= s.MOST_TIMES:
            body = (structs.replace(body[0], times=counts[0]),)
        else:
            body *= counts[0]
    if clause.thing is None:
        return body
    return (s.Each(clause.thing, body, clause.given, clause.order, clause.at_most),)


def _action(clause: Clause, slot: int, made: set[s.Condition], with_effects: bool) -> s.Action:
    """One step, with what was so before it and what it changed, in every deed."""
    events = [deed.events[slot] for deed in clause.deeds]
    aim = clause.aims[slot] if clause.aims else None
    action = aimed(events[0].action, aim or s.IT)
    if not isinstance(action, s.Run):
        return action
    subjects = [deed.subject for deed in clause.deeds]
    needs = _common(_needs(e, it, made) for e, it in zip(events, subjects, strict=True))
    gives = _common(_gives(e, it, aim) for e, it in zip(events, subjects, strict=True))
    # A thing that is put back where it was would seem to have been dealt with from the start.
    starts = [(deed.before, Roles(deed.subject)) for deed in clause.deeds]
    gives = tuple(
        test
        for test in gives
        if not isinstance(test, s.Placed) or not all(at.holds(test, it) for at, it in starts)
    )
    made.update(test for test in gives if isinstance(test, s.Reads))
    if clause.thing:  # a feature cannot say whether this very thing has been dealt with
        gives = tuple(test for test in gives if not isinstance(test, s.Reads))
    return structs.replace(action, needs=needs, gives=gives if with_effects else ())


def _needs(event: Event, it: str | None, made: set[s.Condition]) -> Iterable[s.Condition]:
    if event.grasped:
        yield s.Holding(negated=True)
    elif event.before.held:
        yield s.Holding(s.IT if event.before.held == it else s.Which())
    if it and not event.before.held and it not in event.before.above:
        yield s.Covered(s.IT, negated=True)
    # Of all that happens to be so, only what an earlier step brought about is taken to matter.
    states = (s.Reads(name, value) for name, value in event.before.features.items())
    yield from (test for test in states if test in made)


def _gives(event: Event, it: str | None, aim: s.Which | None) -> Iterable[s.Condition]:
    before, after = event.before, event.after
    if event.grasped:
        yield s.Holding(s.IT)
    if event.placed and aim:
        yield s.Placed(s.IT, event.placed[0], aim)
    if it in before.looks and it in after.looks:
        old, new = before.looks[it].traits, after.looks[it].traits
        yield from (s.Is(s.IT, word) for word in new if word not in old)
        yield from (s.Is(s.IT, word, negated=True) for word in old if word not in new)
    for name, value in after.features.items():
        if isinstance(value, bool | str) and before.features.get(name, value) != value:
            yield s.Reads(name, value)


def _common(each: Iterable[Iterable[T]]) -> tuple[T, ...]:
    first, *rest = map(list, each)
    return tuple(item for item in first if all(item in other for other in rest))
