"""Learns one plan from a few demonstrations.

Segments of one signature become loops (step_patterns.py). The loops and single steps are put in an
order that no demonstration contradicts. One that some demonstrations lack gets the condition that
tells them apart, and a repeated one gets the condition that ended it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations
from statistics import mean
from typing import Any, TypeVar

from msgspec import structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.description_costs import Context, separating_conditions
from tutee.plans.segments import Segment, aimed, segments_of
from tutee.plans.situation import NO_ROLES, Event, Roles, Situation, tokens
from tutee.plans.step_patterns import StepPattern, loop_patterns
from tutee.plans.wording import worded

MOST_EVENTS = 400  # in one demonstration

T = TypeVar("T")


def learn(demos: Sequence[Sequence[Event]]) -> s.Steps:
    if not demos or not all(0 < len(events) <= MOST_EVENTS for events in demos):
        raise InputError(f"A plan is learned from demonstrations of 1 to {MOST_EVENTS} steps each.")
    segments = segments_of(demos)
    steps: list[s.Step] = []
    reached = [each[0].before for each in segments]  # in each demonstration, by the steps so far
    made: set[s.Condition] = set()
    lacking: set[int] = set()  # the demonstrations without the last step, if that is an `if`
    for pattern in ordered(find_patterns(segments)):
        own = _steps(pattern, segments, made)
        present = {segment.demo for segment in pattern.segments}
        absent = set(range(len(demos))) - present
        if not _needs_guard(pattern, [reached[demo] for demo in absent]):
            steps += own
            lacking = set()
        elif isinstance(last := steps[-1] if steps else None, s.If) and lacking in (
            present,
            absent,
        ):
            field = "then" if lacking == absent else "otherwise"
            steps[-1] = structs.replace(last, **{field: (*getattr(last, field), *own)})
        else:
            contexts = [
                [(reached[demo], NO_ROLES) for demo in sorted(side)] for side in (present, absent)
            ]
            steps.append(s.If(_guard(pattern, own, *contexts), own, ()))
            lacking = absent
        for segment in pattern.segments:
            reached[segment.demo] = segment.after
    return tuple(steps)


def find_patterns(
    demos: Sequence[Sequence[Segment]], only: Iterable[Sequence[Segment]] | None = None
) -> list[StepPattern]:
    """For all the segments of the demonstrations, or `only` for these runs of them."""
    groups = defaultdict(list)
    for segments in demos if only is None else only:
        seen: Counter[object] = Counter()
        for segment in segments:
            # "Go home" at the start and at the end are two steps.
            seen[segment.signature] += segment.subject is None
            groups[segment.signature, seen[segment.signature]].append(segment)

    def explained(sorted_by: Collection[str]) -> list[StepPattern]:
        return [
            pattern
            for (_, turn), segments in groups.items()
            for pattern in (
                [StepPattern(segments)] if turn else loop_patterns(segments, demos, sorted_by)
            )
        ]

    # If cracked things have a loop of their own, "not cracked" is a likely exception in others.
    found = explained(())
    if words := {word for pattern in found for word in _distinguishing_words(pattern)}:
        found = explained(words)
    for pattern, other in permutations((c for c in found if c.thing and c.segments[0].carries), 2):
        _exclude_overlap(pattern, other)
    return found


def _distinguishing_words(pattern: StepPattern) -> list[str]:
    """The words of a carrying loop's description, but for the kind."""
    segment = pattern.segments[0]
    if not pattern.thing or not segment.carries:
        return []
    traits = segment.before.appearances[segment.subject or ""].traits[1:]
    return [word for word in traits if tokens(word) <= tokens(pattern.thing.words)]


def _exclude_overlap(pattern: StepPattern, other: StepPattern) -> None:
    """A loop over a whole kind leaves what another singles out, unless it was seen to take that."""
    if (
        pattern.thing
        and other.thing
        and _distinguishing_words(other)
        and not _distinguishing_words(pattern)
    ):
        said = " ".join(_distinguishing_words(other))
        taken = (
            segment.before.appearances[segment.subject or ""].tokens for segment in pattern.segments
        )
        overlaps = tokens(other.thing.words) <= tokens(f"{pattern.thing.words} {said}")
        if overlaps and not any(tokens(said) <= words for words in taken):
            without = tuple(dict.fromkeys([*pattern.thing.without, said]))
            pattern.thing = structs.replace(pattern.thing, without=without)


def ordered(unordered: list[StepPattern]) -> list[StepPattern]:
    """Each comes after those that always came first for the same thing; or, where they share no
    thing, after those that always began before it."""
    begins = [
        {segment.demo: segment.position for segment in reversed(c.segments)} for c in unordered
    ]
    turns = [{(d.demo, d.subject): d.position for d in c.segments if d.subject} for c in unordered]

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


def _needs_guard(pattern: StepPattern, without: Sequence[Situation]) -> bool:
    """A loop needs none if, where it was not shown, it would have found nothing to do."""
    if pattern.thing is None:
        return bool(without)
    left = {each.name for each in pattern.left}
    return any(not left.isdisjoint(scene.find(pattern.thing)) for scene in without)


def _guard(
    pattern: StepPattern, own: s.Steps, yes: list[Context], no: list[Context]
) -> s.Condition:
    """If several fit, one that the steps put an end to. Failing that, the teacher is asked."""
    ends = {segment.demo: (segment.after, NO_ROLES) for segment in pattern.segments}
    found = separating_conditions(yes, no)
    if len(found) > 1:
        found = separating_conditions(yes, [*no, *ends.values()])
    return found[0] if len(found) == 1 else s.Wanted(worded(own)[: s.MOST_CHARACTERS])


def _steps(
    pattern: StepPattern, demos: Sequence[Sequence[Segment]], made: set[s.Condition]
) -> s.Steps:
    segments = pattern.segments
    repeats = any(segment.repeats for segment in segments)
    body: s.Steps = tuple(
        _action(pattern, slot, made, with_effects=not repeats)
        for slot in range(len(segments[0].events))
    )
    if uses := ordered(find_patterns(demos, only=[segment.uses for segment in segments])):
        inner = (step for use in uses for step in _steps(use, demos, made))
        last = max(
            (i for i, event in enumerate(segments[0].events) if event.released), default=len(body)
        )
        body = (*body[:last], *inner, *body[last:])
    if repeats:
        turns = [(turn.before, Roles(d.subject)) for d in segments for turn in (d, *d.repeats)]
        ends = separating_conditions(
            [(segment.after, Roles(segment.subject)) for segment in segments], turns
        )
        counts = [1 + len(segment.repeats) for segment in segments]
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
    if pattern.thing is None:
        return body
    return (s.Each(pattern.thing, body, pattern.given, pattern.order, pattern.at_most),)


def _action(
    pattern: StepPattern, slot: int, made: set[s.Condition], with_effects: bool
) -> s.Action:
    """One step, with what was so before it and what it changed, in every segment."""
    events = [segment.events[slot] for segment in pattern.segments]
    target = pattern.targets[slot] if pattern.targets else None
    action = aimed(events[0].action, target or s.IT)
    if not isinstance(action, s.Run):
        return action
    subjects = [segment.subject for segment in pattern.segments]
    needs = _common(_needs(e, it, made) for e, it in zip(events, subjects, strict=True))
    gives = _common(_gives(e, it, target) for e, it in zip(events, subjects, strict=True))
    # A thing that is put back where it was would seem to have been dealt with from the start.
    starts = [(segment.before, Roles(segment.subject)) for segment in pattern.segments]
    gives = tuple(
        test
        for test in gives
        if not isinstance(test, s.Placed) or not all(at.holds(test, it) for at, it in starts)
    )
    made.update(test for test in gives if isinstance(test, s.Reads))
    if pattern.thing:  # a feature cannot say whether this very thing has been dealt with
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


def _gives(event: Event, it: str | None, target: s.Which | None) -> Iterable[s.Condition]:
    before, after = event.before, event.after
    if event.grasped:
        yield s.Holding(s.IT)
    if event.placed and target:
        yield s.Placed(s.IT, event.placed[0], target)
    if it in before.appearances and it in after.appearances:
        old, new = before.appearances[it].traits, after.appearances[it].traits
        yield from (s.Is(s.IT, word) for word in new if word not in old)
        yield from (s.Is(s.IT, word, negated=True) for word in old if word not in new)
    for name, value in after.features.items():
        if isinstance(value, bool | str) and before.features.get(name, value) != value:
            yield s.Reads(name, value)


def _common(each: Iterable[Iterable[T]]) -> tuple[T, ...]:
    first, *rest = map(list, each)
    return tuple(item for item in first if all(item in other for other in rest))
