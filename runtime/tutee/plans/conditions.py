"""The conditions that tell moments of the demonstrations apart, for an `if` or an `until`."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.doubts import Answers, Doubt, Limit, Rivals, is_worth_a_number
from tutee.plans.situation import Roles, Situation

# On the scale of description_costs.py. Each costs more than a loop that a word singles out.
READING, MEASUREMENT, COUNTING = 2.8, 4.0, 4.5
UNREPEATED = 6.0  # more, for a count that came round only once in each demonstration
# The cost of a test that the teacher chose, and the factor on that of one that they passed over.
PREFERRED, REJECTED = 1e-3, 1001
MAX_CASES = 4  # of one branch
LONGEST_PERIOD = 50  # turns of a loop, between steps that come only now and then

Context = tuple[Situation, Roles]


class Test(NamedTuple):
    condition: s.Condition
    cost: float = READING
    variants: tuple[s.Condition, ...] = ()  # with its threshold wherever that may yet lie
    limit: Limit | None = None  # if that is worth asking


class Case(NamedTuple):
    label: Hashable
    tests: list[Test]  # that each single it out from the later cases, the best first


def separating_tests(yes: Sequence[Context], no: Sequence[Context], answers: Answers) -> list[Test]:
    """Those that held at all of `yes` and none of `no`: only the plainest sort found."""
    contexts = [*yes, *no]
    seen = dict.fromkeys(e.traits for scene, _ in contexts for e in scene.appearances.values())
    sorts = (
        _states(contexts),
        _traits(contexts),
        _levels(yes, no, answers),
        (Test(s.There(s.Which(kind))) for kind, *_ in seen),
        (Test(s.Covered(s.Which(kind))) for kind, *_ in seen),
        (Test(s.There(s.Which(f"{word} {kind}"))) for kind, *words in seen for word in words),
    )
    return next(filter(None, (_separating(sort, yes, no, answers) for sort in sorts)), [])


def cases_of(
    contexts: Sequence[Context], labels: Sequence[Hashable], news: Collection[str], answers: Answers
) -> list[Case] | None:
    """A decision list that gives each context its label, from features and from the `news`: the
    words and numbers of "it" that were not known as its turn began. The last case has no tests."""
    left, cases = list(range(len(contexts))), list[Case]()
    while len({labels[index] for index in left}) > 1:
        own = [contexts[index] for index in left]
        words = [*_states(own), *(t for t in _traits(own) if _about(t.condition) in news)]
        tests = [*words, *_ends(own, [labels[index] for index in left], news, answers)]
        if len({*labels}) == 2 and not cases:  # several counts together would fit anything
            one, other = _sides(contexts, labels)
            counts = _separating([*_counts(own)], one, other, answers)
            tests += (_negated(each) if each.condition.negated else each for each in counts)
        peeled = [
            (test, [i for i in left if _holds(test.condition, contexts[i])]) for test in tests
        ]
        pure = [(test, part) for test, part in peeled if len({labels[i] for i in part}) == 1]
        pure = [(test, part) for test, part in pure if labels[part[0]]] or pure  # not "do nothing"
        if not pure or len(cases) + 1 >= MAX_CASES:
            return None
        best, part = min(pure, key=lambda pair: _price(pair[0], answers) / len(pair[1]))
        left = [index for index in left if index not in part]
        yes, no = ([contexts[index] for index in side] for side in (part, left))
        alike = _separating([t for t in tests if t.cost <= best.cost], yes, no, answers)
        cases.append(Case(labels[part[0]], [best, *(t for t in alike if t != best)]))
    return [*cases, Case(labels[left[0]], [])]


def _sides(contexts: Sequence[Context], labels: Sequence[Hashable]) -> list[list[Context]]:
    pairs = list(zip(contexts, labels, strict=True))
    return [[each for each, own in pairs if own == label] for label in dict.fromkeys(labels)]


def doubts_about(tests: Sequence[Test], answers: Answers) -> list[Doubt]:
    """Of a step that goes by the first of these."""
    best, *rest = tests
    chosen = s.If(best.condition, ())
    rivals = [] if chosen in answers.preferred else [each.condition for each in rest]
    apart = {
        _about(each): each for each in reversed(rivals) if _about(each) != _about(best.condition)
    }
    others, likely = (
        tuple(s.If(each, ()) for each in own) for own in ([*rivals, *best.variants], apart.values())
    )
    doubts: list[Doubt] = [Rivals(chosen, others, likely)] if others else []
    return [*doubts, best.limit] if best.limit else doubts


def _price(test: Test, answers: Answers) -> float:
    step = s.If(test.condition, ())
    if step in answers.preferred:
        return PREFERRED
    return test.cost * REJECTED if step in answers.rejected else test.cost


def _about(test: s.Condition) -> object:
    match test:
        case s.Reads(subject) | s.Is(_, subject) | s.There(s.Which(within=(subject, _, _))):
            return subject
    return test


def _holds(test: s.Condition, context: Context) -> bool | None:
    try:
        return context[0].holds(test, context[1])
    except InputError:
        return None


def _separating(
    tests: Iterator[Test] | Sequence[Test],
    yes: Sequence[Context],
    no: Sequence[Context],
    answers: Answers,
) -> list[Test]:
    found = (
        test
        for plain in dict.fromkeys(tests)
        for test in (plain, _negated(plain))
        if all(_holds(test.condition, each) for each in yes)
        and all(_holds(test.condition, each) is False for each in no)
    )
    return sorted(found, key=lambda test: (_price(test, answers), test.condition.negated))


def _negated(test: Test) -> Test:
    variants = tuple(map(s.opposite, test.variants))
    return test._replace(condition=s.opposite(test.condition), variants=variants)


def _features(contexts: Sequence[Context]) -> Iterator[tuple[str, list[float | bool | str]]]:
    """Those that were published throughout, with their values."""
    for name in contexts[0][0].features:
        if all(name in scene.features for scene, _ in contexts):
            yield name, [scene.features[name] for scene, _ in contexts]


def _states(contexts: Sequence[Context]) -> Iterator[Test]:
    for name, values in _features(contexts):
        if any(isinstance(value, bool | str) for value in values):
            yield from (Test(s.Reads(name, value)) for value in dict.fromkeys(values))


def _traits(contexts: Sequence[Context]) -> Iterator[Test]:
    own = (scene.appearances[it] for scene, (it, *_) in contexts if it in scene.appearances)
    return (
        Test(s.Is(s.IT, word)) for word in dict.fromkeys(w for each in own for w in each.traits)
    )


def _counts(contexts: Sequence[Context]) -> Iterator[Test]:
    """Every second thing, every third, and so on."""
    most = max(roles.turn for _, roles in contexts)
    for every in range(2, min(most, LONGEST_PERIOD) + 1):
        yield Test(s.Counted(every), COUNTING + UNREPEATED * (most < 2 * every))


def _measurements(contexts: Sequence[Context]) -> Iterator[tuple[str, list[float]]]:
    for name, values in _features(contexts):
        if not any(isinstance(value, bool | str) for value in values):
            yield name, list(map(float, values))


def _levels(yes: Sequence[Context], no: Sequence[Context], answers: Answers) -> Iterator[Test]:
    for name, values in _measurements([*yes, *no]):
        one, two = values[: len(yes)], values[len(yes) :]
        gap = Limit(name, min(max(one), max(two)), max(min(one), min(two)))
        if gap.low < gap.high:
            yield _over(gap, values, answers, is_feature=True)


def _ends(
    contexts: Sequence[Context], labels: Sequence[Hashable], news: Collection[str], answers: Answers
) -> Iterator[Test]:
    """For each number, the tests for its longest runs of one label, at the top and the bottom."""
    # A number that only ever grows is a clock or a counter.
    rows = [(k, v, True) for k, v in _measurements(contexts) if not v[3:] or v != sorted({*v})]
    for key in news:
        numbers = [
            scene.appearances[it].numbers for scene, (it, *_) in contexts if it in scene.things
        ]
        if len(numbers) == len(contexts) and all(key in each for each in numbers):
            rows.append((key, [each[key] for each in numbers], False))
    for key, values, is_feature in rows:
        order = sorted(range(len(values)), key=values.__getitem__)
        gaps = [
            Limit(key, values[a], values[b]) for a, b in pairwise(order) if labels[a] != labels[b]
        ]
        for gap, is_top in ((gaps[-1], True), (gaps[0], False)):
            if gap.low < gap.high:
                test = _over(gap, values, answers, is_feature)
                yield test if is_top else _negated(test)


def _over(gap: Limit, values: Sequence[float], answers: Answers, is_feature: bool) -> Test:
    def over(cut: float) -> s.Condition:
        if is_feature:
            return s.Reads(gap.attribute, cut, above=True)
        return s.There(s.Which(role="it", within=(gap.attribute, cut, None)))

    cut, variants = answers.cut(gap), [*map(over, answers.other_cuts(gap))]
    if not is_feature:  # a thing that lacks the number is neither over the cut nor under it
        variants.append(s.There(s.Which(role="it", within=(gap.attribute, None, cut)), True))
    limit = gap if is_worth_a_number(gap, values, answers) else None
    return Test(over(cut), MEASUREMENT, tuple(variants), limit)
