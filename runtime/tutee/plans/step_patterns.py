"""Sorts segments into loops and single steps, and puts those in order."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations, takewhile
from statistics import mean
from typing import Any, NamedTuple

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.conditions import Case, cases_of, doubts_about
from tutee.plans.evidence import Evidence
from tutee.plans.loop_search import LoopSearch, StepPattern
from tutee.plans.segments import Segment
from tutee.plans.things import tokens

ActionKeys = tuple[Hashable, ...]  # each action of a segment, with what its target is like


def find_patterns(
    evidence: Evidence, only: Iterable[Sequence[Segment]] | None = None
) -> list[StepPattern]:
    """In order, for all the segments of the demonstrations, or `only` for these runs of them."""
    families = defaultdict(list)
    for segments in evidence.demos if only is None else only:
        for segment in segments:
            families[segment.signature[0], segment.kind, segment.visit].append(segment)
    found, rest = [], []
    for family in families.values():
        closely, roughly = (
            [_action_keys(each, is_close) for each in family] for is_close in (True, False)
        )
        branched = _branched(family, closely, evidence)
        if not branched and roughly != closely:
            branched = _branched(family, roughly, evidence)
        if branched:
            found += branched
        else:
            rest += family
    rest.sort(key=lambda segment: (segment.demo, segment.position))
    return _ordered(found + _plain(rest, evidence))


def _plain(segments: Iterable[Segment], evidence: Evidence) -> list[StepPattern]:
    groups = defaultdict(list)
    for segment in segments:  # "go home" at the start and at the end are two steps
        groups[segment.sort, segment.visit].append(segment)
    singles = [StepPattern(group) for group in groups.values() if not group[0].kind]
    searches = [LoopSearch(group, evidence) for group in groups.values() if group[0].kind]
    found = [pattern for search in searches for pattern in search.patterns()]
    # If cracked things have a loop of their own, "not cracked" is a likely exception in others.
    if words := {word for pattern in found for word in _distinguishing_words(pattern)}:
        found = [pattern for search in searches for pattern in search.patterns(words)]
    for pattern, other in permutations((c for c in found if c.segments[0].carries), 2):
        _exclude_overlap(pattern, other)
    return singles + found


def _branched(
    family: list[Segment], keys: list[ActionKeys], evidence: Evidence
) -> list[StepPattern]:
    """One loop whose turns end in different ways, if what was published during each turn is a
    better reason for that than what its thing was like to begin with."""
    common = len([*takewhile(lambda each: len({*each}) == 1, zip(*keys, strict=False))])
    if not family[0].kind or not common or len({*keys}) == 1:
        return []
    if any(each.uses or each.repeats for each in family):
        return []
    # A scale may read zero once the thing is lifted, so the choice may be older than its effect.
    found = (_cases_at(cut, family, keys, evidence) for cut in range(common, 0, -1))
    if not (branch := min(filter(None, found), key=_Branch.cost, default=None)):
        return []
    common, cases = branch
    labels = [each[common:] for each in keys]
    heads = [replace(each, events=each.events[:common]) for each in family]
    pattern, *others = LoopSearch(heads, evidence).patterns()
    ends = []
    for label, tests in cases:
        own = [each for each, theirs in zip(family, labels, strict=True) if theirs == label]
        tails = [replace(each, events=each.events[common:]) for each in own if label]
        tail = LoopSearch(tails, evidence).targets_only() if tails else None
        if tails and not tail:
            return []
        ends.append((tests, tail))
        pattern.cost += (tests[0].cost if tests else 0) + (tail.cost if tail else 0)
        pattern.doubts += doubts_about(tests, evidence.answers) if tests else []
        pattern.doubts += tail.doubts if tail else []
    pattern.cases = ends
    is_better = pattern.cost < sum(each.cost for each in _plain(family, evidence))
    return [pattern] if is_better and not others else []


class _Branch(NamedTuple):
    cut: int  # events before it
    cases: list[Case]

    def cost(self) -> float:
        return sum(case.tests[0].cost for case in self.cases if case.tests)


def _cases_at(
    cut: int, family: list[Segment], keys: list[ActionKeys], evidence: Evidence
) -> _Branch | None:
    """What tells the ends of the turns apart, from what was known after so many events."""
    contexts, news, turns = [], set(), Counter[int]()
    for segment in family:
        rest, it = segment.events[cut:], segment.subject or ""
        scene = rest[0].before if rest else segment.after
        turns[segment.demo] += 1
        contexts.append((scene, segment.roles(0)._replace(turn=turns[segment.demo])))
        old, new = (each.appearances.get(it) for each in (segment.before, scene))
        if old and new:
            news |= {*old.traits} ^ {*new.traits}
            news |= {key for key, value in new.numbers.items() if old.numbers.get(key) != value}
    cases = cases_of(contexts, [each[cut:] for each in keys], sorted(news), evidence.answers)
    return _Branch(cut, cases) if cases else None


def _action_keys(segment: Segment, is_close: bool) -> ActionKeys:
    """If `is_close`, targets that look the same are told apart by their names. Otherwise a target
    counts only by the kind of thing at the bottom of its pile."""

    def target_key(slot: int) -> object:
        scene, name = segment.events[slot].before, segment.others[slot]
        if name not in scene.things:
            return None
        if not is_close:
            return scene.appearances[[name, *scene.beneath(name)][-1]].kind
        kind, words = scene.appearances[name].kind, str(scene.appearances[name])
        if len(scene.find(s.Which(kind))) == 1:
            return kind
        return name if scene.find(s.Which(words))[1:] else words

    return tuple((action, target_key(slot)) for slot, action in enumerate(segment.signature))


def _distinguishing_words(pattern: StepPattern) -> list[str]:
    """The words of a carrying loop's description, but for the kind."""
    segment = pattern.segments[0]
    if not pattern.thing or not segment.carries:
        return []
    traits = segment.before.appearances[segment.subject or ""].traits[1:]
    return [word for word in traits if tokens(word) <= tokens(pattern.thing.words)]


def _exclude_overlap(pattern: StepPattern, other: StepPattern) -> None:
    """A loop over a whole kind leaves what another singles out, unless it was seen to take that."""
    words = _distinguishing_words(other)
    if not (pattern.thing and other.thing and words) or _distinguishing_words(pattern):
        return
    said, old = " ".join(words), pattern.thing
    taken = (each.before.appearances[each.subject or ""].tokens for each in pattern.segments)
    overlaps = tokens(other.thing.words) <= tokens(f"{old.words} {said}")
    if not overlaps or any(tokens(said) <= each for each in taken):
        return

    pattern.thing = structs.replace(old, without=tuple(dict.fromkeys([*old.without, said])))


def _ordered(unordered: list[StepPattern]) -> list[StepPattern]:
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
        first = min(left, key=lambda i: (len(must[i] & left), len(after[i] & left), means[i], i))
        left.remove(first)
        result.append(unordered[first])
    return result
