"""What a plan is for, from the world before and after it.

The change is turned into a demonstration, one thing after another, and learned like any other.
For each loop that results, every description of its things that fits the examples is kept as a
hypothesis. The most specific is favoured, and a question goes where they disagree most.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.demo_events import DemoEvent, in_context
from tutee.plans.description_costs import ObjectSample, descriptions, with_ranges
from tutee.plans.doubts import NO_ANSWERS, Answers, Assumption, Doubt, Rivals
from tutee.plans.evidence import Evidence
from tutee.plans.grids import with_grids
from tutee.plans.layout import SIDES
from tutee.plans.learning import LearnedPlan, still_open
from tutee.plans.leftovers import UNEXPLAINED
from tutee.plans.loop_search import StepPattern
from tutee.plans.orders import READING
from tutee.plans.segments import segments_of
from tutee.plans.situation import Event, Situation
from tutee.plans.step_patterns import find_patterns
from tutee.plans.things import Thing, tokens
from tutee.plans.wording import ENGLISH, Wording

SHIFT = 0.025  # metres that count as having been moved
MAX_VARIATIONS = 100
# Checked on the simulated teacher of "plans.goals" in docs/performance.md.
COST_WEIGHT = 3  # a hypothesis has the prior exp(-COST_WEIGHT * cost)
MAX_EVIDENCE = 3  # moved things that count towards the most specific hypothesis
SETTLED = 0.02  # a question is not worth asking if the unlikelier answer is less likely than this


class GoalExample(Struct, frozen=True):
    before: Situation
    after: Situation


class GoalAnswer(Struct, frozen=True):
    """The teacher's word on whether a thing belongs in a place."""

    name: str
    thing: Thing
    place: s.Placed | str
    belongs: bool

    def is_about(self, place: s.Placed) -> bool:
        """Version 0.1.0 stored a place as its words, in the built-in English."""
        return self.place in (place, f"{place.relation} {ENGLISH.thing(place.other)}")


class GoalQuestion(NamedTuple):
    text: str
    doubt: float  # how likely the unlikelier answer is, up to a half
    sample: ObjectSample
    place: s.Placed

    def verdict(self, belongs: bool) -> GoalAnswer:
        scene, name = self.sample
        return GoalAnswer(name, scene.things[name], self.place, belongs)


class Concept:
    """The descriptions that fit what was moved and not what was left, each with a weight."""

    def __init__(
        self,
        moved: Sequence[ObjectSample],
        left: Sequence[ObjectSample],
        others: Sequence[ObjectSample],
        place: s.Placed,
        answers: Answers,
    ) -> None:
        self.place = place
        self._samples = [*moved, *left, *others]
        shown, excluded = set(range(len(moved))), range(len(moved), len(moved) + len(left))
        known = [each for each in descriptions(moved[0], self._samples) if shown <= each.fits]
        for plain in list(known):
            if unwanted := plain.fits.intersection(excluded):
                known += with_ranges(plain, self._samples, 0, shown, unwanted, answers)
        kept = [each for each in known if shown <= each.fits and each.fits.isdisjoint(excluded)]
        self._whiches = [each.which for each in kept]
        self._fits = np.zeros((len(kept), len(self._samples)), dtype=bool)
        for row, each in zip(self._fits, kept, strict=True):
            row[list(each.fits)] = True
        # The fewer things a description fits, the less of a coincidence it is that these moved.
        sizes = self._fits.sum(axis=1) / len(moved)
        priors = np.exp([-COST_WEIGHT * each.cost for each in kept])
        self._weights = priors / sizes ** min(len(moved), MAX_EVIDENCE)

    def tell(self, sample: ObjectSample, belongs: bool) -> None:
        """An answer that no hypothesis allows is about another part of the goal."""
        agree = [(sample.name in sample.scene.find(w)) == belongs for w in self._whiches]
        if (self._weights * agree).any():
            self._weights = self._weights * agree

    @property
    def best(self) -> s.Which | None:
        return self._whiches[int(self._weights.argmax())] if self._whiches else None

    def query(self, say: Wording) -> GoalQuestion | None:
        """The thing about which the hypotheses are most evenly split."""
        if not self._whiches:
            return None
        chance = self._weights @ self._fits / self._weights.sum()
        doubt = np.minimum(chance, 1 - chance)
        sample = self._samples[int(doubt.argmax())]
        thing, relation = say.thing(s.Which(str(sample.appearance)), "a"), self.place.relation
        other = say.thing(self.place.other)
        text = say("ask_belongs", thing=thing, relation=say.relation(relation), other=other)
        return GoalQuestion(text, float(doubt.max()), sample, self.place)


class Goal:
    """Owns the hypotheses for each part of a goal. Its questions are about the things `around`,
    or about variations of those that moved."""

    def __init__(
        self,
        examples: Sequence[GoalExample],
        verdicts: Sequence[GoalAnswer] = (),
        around: Situation | None = None,
        answers: Answers = NO_ANSWERS,
        say: Wording = ENGLISH,
    ) -> None:
        self._answers, self._say = answers, say
        demos = _as_demonstrations(examples)
        if not demos or not all(demos):
            raise InputError(
                "Nothing has been put on, in or beside anything else. Arrange the things, and "
                "check that the camera sees them.",
                "no_change",
            )
        others = [_alone(name, thing) for name, thing in around.things.items()] if around else []
        others += [_alone(verdict.name, verdict.thing) for verdict in verdicts]
        self._parts: list[tuple[StepPattern, s.Put, Concept]] = []
        for pattern in find_patterns(Evidence(segments_of(demos), answers)):
            placed, target = pattern.segments[0].events[-1].placed, pattern.targets[-1]
            if not placed or not target:
                continue  # what it is on only came to be there afterwards
            moved = [
                ObjectSample(segment.before, segment.subject or "") for segment in pattern.segments
            ]
            unseen = [*others, *islice(_variations(moved[0], pattern, examples), MAX_VARIATIONS)]
            concept = Concept(
                moved, pattern.left, unseen, s.Placed(s.IT, placed[0], target), answers
            )
            self._parts.append((pattern, s.Put(s.IT, target, placed[0]), concept))
        for verdict in verdicts:
            self.tell(verdict)

    def tell(self, verdict: GoalAnswer) -> None:
        for *_, concept in self._parts:
            if verdict.is_about(concept.place):
                concept.tell(_alone(verdict.name, verdict.thing), verdict.belongs)

    def query(self) -> GoalQuestion | None:
        queries = filter(None, (concept.query(self._say) for *_, concept in self._parts))
        return max((q for q in queries if q.doubt > SETTLED), key=lambda q: q.doubt, default=None)

    @property
    def steps(self) -> s.Steps:
        """A plan that reaches it from any arrangement, with whatever skills there are."""
        return tuple(
            s.Each(concept.best or c.thing or s.Which(), (put,), c.given, c.order, c.at_most)
            for c, put, concept in self._parts
        )

    @property
    def plan(self) -> LearnedPlan:
        """Its steps, with the doubts that questions about single things cannot settle."""
        doubts: list[Doubt] = []
        for (pattern, *_), step in zip(self._parts, self.steps, strict=True):
            doubts += filter(None, map(_for_goal, pattern.doubts))
            if pattern.cost >= UNEXPLAINED:
                doubts.append(Assumption("choice", s.outline(step)))
        return LearnedPlan(self.steps, still_open(doubts, self._answers))


def _for_goal(doubt: Doubt) -> Doubt | None:
    """Of a loop's rivals, only its thresholds are left. `Concept` weighs its words."""
    if isinstance(doubt, Rivals) and isinstance(loop := doubt.chosen, s.Each):
        others = (e for e in doubt.others if isinstance(e, s.Each) and e.thing.ranges)
        return structs.replace(doubt, others=(*others,), likely=()) if loop.thing.ranges else None
    return doubt


def _variations(
    model: ObjectSample, pattern: StepPattern, examples: Sequence[GoalExample]
) -> Iterator[ObjectSample]:
    """The model with one attribute changed to another value that was seen, but for a place's."""
    places = {tokens(target.words) for target in pattern.targets if target}
    values = dict.fromkeys(
        pair
        for scene in (example.after for example in examples)
        for name, appearance in scene.appearances.items()
        if not any(place <= appearance.tokens for place in places)
        for pair in (scene.things[name].attributes | {"kind": appearance.kind}).items()
        if pair[0] not in appearance.numbers
    )
    own = model.scene.things[model.name].attributes | {"kind": model.appearance.kind}
    for attributes in (own | {key: value} for key, value in values):
        yield _alone(attributes["kind"], Thing((0, 0, 0), attributes))


def _alone(name: str, thing: Thing) -> ObjectSample:
    """A question is about what a thing is like, and not about where it happens to be."""
    return ObjectSample(Situation({name: thing}), name)


def _as_demonstrations(examples: Sequence[GoalExample]) -> list[list[DemoEvent]]:
    """In the order of places in which they make a grid, if there is one."""
    tries = (
        with_grids([in_context(list(_as_events(example, order))) for example in examples])
        for order in (None, *READING)
    )
    plain = next(tries)
    if not any(event.placed and event.placed[0] != "on" for events in plain for event in events):
        return plain
    return max((plain, *tries), key=lambda demos: sum(bool(e.grid) for each in demos for e in each))


def _as_events(example: GoalExample, order: s.Order | None) -> Iterator[Event]:
    """Each thing that has a new place is taken and put there, from the lowest up."""
    before, after = example.before, example.after
    things = {name: before.things.get(name, thing) for name, thing in after.things.items()}
    moved = [n for n in things if math.dist(things[n].place, after.things[n].place) > SHIFT]
    waiting = set(moved)
    if order:
        moved = [name for group in after.ranked(moved, order) for name in group]
        moved.sort(key=lambda name: len(waiting.intersection(after.beneath(name))))
    else:
        moved.sort(key=lambda name: after.things[name].place[2])
    for name in moved:
        old, things = things, things | {name: after.things[name]}
        waiting.remove(name)
        beside = [o for side in SIDES for o in after.related(name, side) if o not in waiting]
        beside.sort(key=lambda o: math.dist(after.things[o].place, after.things[name].place))
        other = after.support.get(name) or next(iter(beside), None)
        rode_along = name in after.support and before.support.get(name) == other
        if other and not rode_along:
            held = Situation(old, name, before.features)
            yield Event(s.Run("take", target=name), Situation(old, None, before.features), held)
            yield Event(s.Run("put", target=other), held, Situation(things, None, before.features))
