"""Accounts for deeds of one shape with as few loops as it can: "each such thing goes there".

This is greedy set cover. Of all the loops that fit the first deed still unexplained, and would
touch nothing that the teacher left alone, it takes the one that costs least for each deed.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

from tutee.plans import steps as s
from tutee.plans.deeds import Deed
from tutee.plans.describing import (
    Description,
    Leanings,
    Specimen,
    aims,
    descriptions,
    order_of,
    separating,
    surprise,
)
from tutee.plans.situation import NOBODY, Roles, Situation

# Costs, on the scale of descriptions.py, and checked on the same simulated tasks.
LOOP = 2.0  # the cost of any loop
NO_ROOM, GUARD, COUNT = 0.5, 1.5, 3.5  # of each reason for having left some things alone
UNEXPLAINED = 1e6  # for each thing that was left alone for no reason
LEANING = 0.7  # by which the rest of the plan makes a word cheaper or dearer
MOST_AIMS = 200  # combinations, for a deed with many targets


@dataclass
class Clause:
    deeds: list[Deed]
    thing: s.Which | None = None  # None: its deeds have no subject
    aims: Sequence[s.Which | None] = ()  # one for each event
    given: s.Condition | None = None
    order: s.Order | None = None
    at_most: int | None = None
    left: Sequence[Specimen] = ()  # what the teacher chose to leave out of it


class _Aim(NamedTuple):
    which: s.Which | None
    cost: float
    surprises: dict[int, float]  # for each deed that it fits, by index


def clauses_of(
    deeds: list[Deed], demos: Sequence[Sequence[Deed]], sorted_by: Collection[str] = ()
) -> list[Clause]:
    """`deeds` share a shape, and have subjects. `demos` are all the deeds there were, and
    `sorted_by` the words that single things out for some loop of the job."""
    own = set.intersection(*(deed.changes for deed in deeds))
    passing = {word for each in demos for deed in each for word in deed.changes} - own
    # What these deeds change is likely their reason. What other deeds change is a poor one.
    words = dict.fromkeys(own, -LEANING) | dict.fromkeys(passing, 2 * LEANING)
    leanings = Leanings(words, dict.fromkeys(sorted_by, -LEANING) | words)
    cover, clauses = _Cover(deeds, demos, leanings), []
    while cover.open:
        clauses.append(cover.explain_next())
    return clauses


class _Cover:
    def __init__(
        self, deeds: list[Deed], demos: Sequence[Sequence[Deed]], leanings: Leanings
    ) -> None:
        self.open = set(range(len(deeds)))
        self._deeds, self._demos, self._leanings = deeds, demos, leanings
        self._others = [deed.others for deed in deeds]
        self._carried = {(d.demo, d.subject) for each in demos for d in each if d.carries}
        # The subjects come first, as each was when taken up. The rest are as they were left.
        self._specimens = [Specimen(deed.before, deed.subject or "") for deed in deeds]
        self._demo_of = [deed.demo for deed in deeds]
        subjects = {(deed.demo, deed.subject) for deed in deeds}
        for number, each in enumerate(demos):
            rest = [name for name in each[-1].after.things if (number, name) not in subjects]
            self._specimens += [Specimen(each[-1].after, name) for name in rest]
            self._demo_of += [number] * len(rest)
        self._labels: list[object] = [
            [deed.before.looks.get(name or "", (0, 0))[1] for name in others]
            for deed, others in zip(deeds, self._others, strict=True)
        ]
        self._labels += [None] * (len(self._specimens) - len(deeds))
        self._excuse = cache(self._excuse_for)
        self._is_guarded = cache(self._could_be_guarded)

    def explain_next(self) -> Clause:
        seed = min(self.open)
        subjects = descriptions(
            self._specimens[seed], self._specimens, self._labels, self._leanings
        )
        slots = [self._aims(seed, slot) for slot in range(len(self._others[seed]))]
        each = int(MOST_AIMS ** (1 / max(1, sum(len(slot) > 1 for slot in slots))))
        options = (
            option
            for chosen in product(*(slot[: max(each, 2)] for slot in slots))
            for option in self._options(seed, chosen, subjects)
        )
        _, covered, clause = min(options, key=lambda option: option[0])
        self.open -= covered
        done = self._done(seed, clause.aims)
        clause.left = [
            specimen
            for index, specimen in enumerate(self._specimens)
            if index not in covered and not self._excuse(index, done)
        ]
        turns = [
            [self._specimens[index] for index in indices]
            for _, indices in groupby(sorted(covered), key=self._demo_of.__getitem__)
        ]
        clause.order = order_of(turns, by_value=any(aim and aim.top for aim in clause.aims))
        return clause

    def _aims(self, seed: int, slot: int) -> list[_Aim]:
        """Ways to say one event's target, the most promising first."""
        deed, target = self._deeds[seed], self._others[seed][slot]
        if target is None:
            return [_Aim(None, 0, dict.fromkeys(self.open, 0))]
        event = deed.events[slot]
        found: dict[object, _Aim] = {}
        relation = event.placed[0] if event.placed else None
        built = (deed.demo, target) in self._carried
        ways = aims(event.before, deed.subject or "", target, relation, built)
        for which, cost in sorted(ways, key=lambda way: way[1]):
            if self._surprise(which, seed, slot) < math.inf:
                costs = ((index, self._surprise(which, index, slot)) for index in self.open)
                fits = {index: each for index, each in costs if each < math.inf}
                key = (tuple(fits.items()), which.free, which.first)
                found.setdefault(key, _Aim(which, cost, fits))
        return sorted(
            found.values(),
            key=lambda aim: (LOOP + aim.cost + sum(aim.surprises.values())) / len(aim.surprises),
        )

    def _surprise(self, which: s.Which, index: int, slot: int) -> float:
        event, target = self._deeds[index].events[slot], self._others[index][slot]
        return surprise(which, event.before, self._specimens[index].name, target or "")

    def _options(
        self, seed: int, chosen: Sequence[_Aim], subjects: list[Description]
    ) -> Iterator[tuple[float, frozenset[int], Clause]]:
        aimed = frozenset(self.open).intersection(*(aim.surprises for aim in chosen))
        whiches = [aim.which for aim in chosen]
        done = self._done(seed, whiches)
        for subject in subjects:
            covered = subject.fits & aimed
            clause = Clause([self._deeds[i] for i in sorted(covered)], subject.which, whiches)
            cost = LOOP + subject.cost + self._cost_of_leaving(clause, subject.fits - covered, done)
            cost += sum(aim.cost + sum(aim.surprises[i] for i in covered) for aim in chosen)
            yield cost / len(covered), covered, clause

    def _done(self, seed: int, whiches: Sequence[s.Which | None]) -> s.Placed | None:
        """Where a loop with these aims leaves its subject."""
        pairs = zip(self._deeds[seed].events, whiches, strict=True)
        ends = [s.Placed(s.IT, e.placed[0], which) for e, which in pairs if which and e.placed]
        return ends[-1] if ends else None

    def _cost_of_leaving(
        self, clause: Clause, left: frozenset[int], done: s.Placed | None
    ) -> float:
        """Finds the reason why things that fit the loop were left, and puts it in the clause."""
        excuses = {index: self._excuse(index, done) for index in left}
        lacks_room = "no room" in excuses.values()
        if done and (lacks_room or done.other.free):
            clause.given = s.There(done.other)
        cost = NO_ROOM * lacks_room
        counts = Counter(deed.demo for deed in clause.deeds)
        if not (unexcused := [index for index, excuse in excuses.items() if not excuse]):
            return cost
        if all(self._demo_of[i] not in counts for i in unexcused) and self._is_guarded(
            frozenset(counts)
        ):
            return cost + GUARD
        is_counted = len(counts) == len(self._demos) and len(set(counts.values())) == 1
        if is_counted and not any(map(self._was_handled, unexcused)) and counts[0] <= s.MOST_TIMES:
            clause.at_most = counts[0]
            return cost + COUNT
        # The same name had another fate elsewhere. A guard or the teacher will have to tell.
        return UNEXPLAINED * len(unexcused)

    def _was_handled(self, index: int) -> bool:
        name = self._specimens[index].name
        return index < len(self._deeds) or (self._demo_of[index], name) in self._carried

    def _excuse_for(self, index: int, done: s.Placed | None) -> str | None:
        scene, name = self._specimens[index]
        if done is None or index < len(self._deeds):
            return None
        if scene.holds(done, Roles(name)):
            return "done"
        has_room = scene.targets(done.other, Roles(name))
        return None if has_room or self._was_handled(index) else "no room"

    def _could_be_guarded(self, present: frozenset[int]) -> bool:
        starts: list[list[tuple[Situation, Roles]]] = [[], []]
        for number, deeds in enumerate(self._demos):
            starts[number not in present].append((deeds[0].before, NOBODY))
        return any(isinstance(test, s.Reads) for test in separating(*starts))
