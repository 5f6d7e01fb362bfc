"""What a job is for, from the world before and after it.

The change is told as a demonstration, one thing after another, and accounted for as any other is.
For each loop that results, every description of its things that fits the examples is kept as a
hypothesis. The most specific is favoured, and a question goes where they disagree most.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans import wording
from tutee.plans.clauses import Clause
from tutee.plans.deeds import deeds_of
from tutee.plans.describing import Specimen, descriptions
from tutee.plans.learning import clauses, ordered
from tutee.plans.situation import SIDES, Event, Situation, Thing, tokens

SHIFT = 0.025  # metres that count as having been moved
MOST_IMAGINED = 100
# Checked on the simulated teacher of "plans.goals" in docs/performance.md.
COST_WEIGHT = 3  # a hypothesis has the prior exp(-COST_WEIGHT * cost)
MOST_EVIDENCE = 3  # moved things that count towards the most specific hypothesis
SETTLED = 0.02  # a question is not worth asking if the unlikelier answer is less likely than this


class Example(Struct, frozen=True):
    before: Situation
    after: Situation


class Verdict(Struct, frozen=True):
    """The teacher's word on whether a thing belongs in a place."""

    name: str
    thing: Thing
    place: str  # as `Concept.place`
    belongs: bool


class Query(NamedTuple):
    text: str
    doubt: float  # how likely the unlikelier answer is, up to a half
    specimen: Specimen
    place: str

    def verdict(self, belongs: bool) -> Verdict:
        scene, name = self.specimen
        return Verdict(name, scene.things[name], self.place, belongs)


class Concept:
    """The descriptions that fit what was moved and not what was left, each with a weight."""

    def __init__(
        self,
        moved: Sequence[Specimen],
        left: Sequence[Specimen],
        others: Sequence[Specimen],
        place: str = "",
    ) -> None:
        self.place = place
        self._specimens = [*moved, *left, *others]
        labels = [True] * len(moved) + [False] * len(left)
        known = descriptions(moved[0], self._specimens, labels + [None] * len(others))
        shown, excluded = set(range(len(moved))), range(len(moved), len(labels))
        kept = [each for each in known if shown <= each.fits and each.fits.isdisjoint(excluded)]
        self._whiches = [each.which for each in kept]
        self._fits = np.zeros((len(kept), len(self._specimens)), dtype=bool)
        for row, each in zip(self._fits, kept, strict=True):
            row[list(each.fits)] = True
        # The fewer things a description fits, the less of a coincidence it is that these moved.
        sizes = self._fits.sum(axis=1) / len(moved)
        priors = np.exp([-COST_WEIGHT * each.cost for each in kept])
        self._weights = priors / sizes ** min(len(moved), MOST_EVIDENCE)

    def tell(self, specimen: Specimen, belongs: bool) -> None:
        """An answer that no hypothesis allows is about another part of the goal."""
        agree = [(specimen.name in specimen.scene.find(w)) == belongs for w in self._whiches]
        if (self._weights * agree).any():
            self._weights = self._weights * agree

    @property
    def best(self) -> s.Which | None:
        return self._whiches[int(self._weights.argmax())] if self._whiches else None

    def query(self) -> Query | None:
        """The thing about which the hypotheses are most evenly split."""
        if not self._whiches:
            return None
        chance = self._weights @ self._fits / self._weights.sum()
        doubt = np.minimum(chance, 1 - chance)
        specimen = self._specimens[int(doubt.argmax())]
        text = f"Should {wording.thing(s.Which(str(specimen.looks)), 'a')} be {self.place}?"
        return Query(text, float(doubt.max()), specimen, self.place)


class Goal:
    """Questions are about things `around`, or imagined ones a little unlike those that moved."""

    def __init__(
        self,
        examples: Sequence[Example],
        verdicts: Sequence[Verdict] = (),
        around: Situation | None = None,
    ) -> None:
        demos = [list(_retold(example)) for example in examples]
        if not demos or not all(demos):
            raise InputError(
                "Nothing has been put on, in or beside anything else. Arrange the things, and "
                "check that the camera sees them.",
                "no_change",
            )
        others = [_alone(name, thing) for name, thing in around.things.items()] if around else []
        others += [_alone(verdict.name, verdict.thing) for verdict in verdicts]
        self._parts: list[tuple[Clause, s.Put, Concept]] = []
        for clause in ordered(clauses(deeds_of(demos))):
            placed, aim = clause.deeds[0].events[-1].placed, clause.aims[-1]
            if not placed or not aim:
                continue  # what it is on only came to be there afterwards
            moved = [Specimen(deed.before, deed.subject or "") for deed in clause.deeds]
            unseen = [*others, *islice(_imagined(moved[0], clause, examples), MOST_IMAGINED)]
            concept = Concept(moved, clause.left, unseen, f"{placed[0]} {wording.thing(aim)}")
            self._parts.append((clause, s.Put(s.IT, aim, placed[0]), concept))
        for verdict in verdicts:
            self.tell(verdict)

    def tell(self, verdict: Verdict) -> None:
        for *_, concept in self._parts:
            if concept.place == verdict.place:
                concept.tell(_alone(verdict.name, verdict.thing), verdict.belongs)

    def query(self) -> Query | None:
        queries = filter(None, (concept.query() for *_, concept in self._parts))
        return max((q for q in queries if q.doubt > SETTLED), key=lambda q: q.doubt, default=None)

    @property
    def steps(self) -> s.Steps:
        """A plan that reaches it from any arrangement, with whatever skills there are."""
        return tuple(
            s.Each(concept.best or c.thing or s.Which(), (put,), c.given, c.order, c.at_most)
            for c, put, concept in self._parts
        )


def _imagined(model: Specimen, clause: Clause, examples: Sequence[Example]) -> Iterator[Specimen]:
    """The model with one attribute changed to another value that was seen, but for a place's."""
    places = {tokens(aim.words) for aim in clause.aims if aim}
    values = dict.fromkeys(
        pair
        for scene in (example.after for example in examples)
        for name, looks in scene.looks.items()
        if not any(place <= looks.tokens for place in places)
        for pair in (scene.things[name].attributes | {"kind": looks.kind}).items()
        if pair[0] not in looks.numbers
    )
    own = model.scene.things[model.name].attributes | {"kind": model.looks.kind}
    for attributes in (own | {key: value} for key, value in values):
        yield _alone(attributes["kind"], Thing((0, 0, 0), attributes))


def _alone(name: str, thing: Thing) -> Specimen:
    """A question is about what a thing is like, and not about where it happens to be."""
    return Specimen(Situation({name: thing}), name)


def _retold(example: Example) -> Iterator[Event]:
    """Each thing that has a new place is taken and put there, from the lowest up."""
    before, after = example.before, example.after
    things = {name: before.things.get(name, thing) for name, thing in after.things.items()}
    moved = [n for n in things if math.dist(things[n].place, after.things[n].place) > SHIFT]
    waiting = set(moved)
    for name in sorted(moved, key=lambda name: after.things[name].place[2]):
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
