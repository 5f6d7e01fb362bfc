"""What a search for loops has to go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tutee.plans import steps as s
from tutee.plans.description_costs import Description
from tutee.plans.doubts import Answers
from tutee.plans.segments import Segment

REJECTED = 5.0  # more, for a description that the teacher has passed over


@dataclass
class Evidence:
    """All the segments of each demonstration, and the teacher's answers."""

    demos: Sequence[Sequence[Segment]]
    answers: Answers
    orders_free_places: bool = True  # whether a choice among free places may have a reason

    @cached_property
    def carried(self) -> set[tuple[int, str | None]]:
        return {
            (e.demo, event.after.held) for each in self.demos for e in each for event in e.events
        }

    @cached_property
    def handled(self) -> list[set[str]]:
        """In each: what was carried, and what was used before a round that stands as one."""
        return [
            {name for _, name in each[0].events[0].used}
            | {n for d, n in self.carried if n and d == demo}
            for demo, each in enumerate(self.demos)
        ]

    def kinds_like(self, segment: Segment) -> tuple[str, ...]:
        """Its subject's kind, with all that were carried unless that is a fixture."""
        carried = (e.kind for each in self.demos for e in each if e.carries and not segment.fixture)
        return tuple(sorted(filter(None, {segment.kind, *carried})))

    @cached_property
    def fixtures(self) -> set[str]:
        """Things that were always there, and never moved. Only these may be called by name."""
        names = set.intersection(*({*each[0].before.things} for each in self.demos))
        return names - {name for _, name in self.carried}

    def priced(self, step: s.Step, cost: float) -> float:
        """What the teacher has chosen costs nothing, and what was passed over costs more."""
        return _priced(cost, step in self.answers.preferred, step in self.answers.rejected)

    def priced_things(self, things: Description) -> float:
        """The same for a loop's things. The teacher may also have denied one of their limits."""
        answers, which = self.answers, things.which
        is_denied = any(bound.gap in answers.refused for bound in things.bounds)
        is_preferred = answers.prefers(which) and not is_denied
        return _priced(things.cost, is_preferred, is_denied or answers.rejects(which))


def _priced(cost: float, is_preferred: bool, is_rejected: bool) -> float:
    return min(cost, 0) if is_preferred else cost + REJECTED * is_rejected
