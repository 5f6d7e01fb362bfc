"""Learns one plan from a few demonstrations, and checks it against them.

The demonstrations are cut into segments (segments.py), which become loops (step_patterns.py) and
then steps (plan_writer.py). Each demonstration is replayed against those (replay.py). If the plan
would have done otherwise, other ways to cut them are tried, and failing those it says so.
"""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.conditions import doubts_about, separating_tests
from tutee.plans.demo_events import DemoEvent, in_context
from tutee.plans.doubts import NO_ANSWERS, Answers, Assumption, Doubt, Rivals
from tutee.plans.evidence import Evidence
from tutee.plans.feature_states import States, states_of
from tutee.plans.goal_check import EndState
from tutee.plans.grids import with_grids
from tutee.plans.loop_search import StepPattern
from tutee.plans.plan_writer import PlanWriter
from tutee.plans.replay import first_difference
from tutee.plans.segments import Segment, segments_of, with_exchanges, with_occasional_steps
from tutee.plans.situation import NO_ROLES, Event
from tutee.plans.waits import timeout_after, usual_pause
from tutee.plans.wording import ENGLISH, Wording

MAX_EVENTS = 400  # in one demonstration
ENOUGH_DEMOS, ENOUGH_EVENTS = 3, 16

Demos = Sequence[Sequence[DemoEvent]]


class LearnedPlan(NamedTuple):
    steps: s.Steps
    doubts: tuple[Doubt, ...] = ()
    end: EndState = EndState()
    states: States = {}  # noqa: RUF012


def learn(demos: Sequence[Sequence[Event]]) -> s.Steps:
    """The steps alone of `learn_plan`."""
    return learn_plan(demos).steps


def is_early(demos: Sequence[Sized]) -> bool:
    """Whether so little has been shown that questions had better wait for more."""
    return len(demos) < ENOUGH_DEMOS and sum(map(len, demos)) < ENOUGH_EVENTS


def learn_plan(
    demos: Sequence[Sequence[Event]], answers: Answers = NO_ANSWERS, say: Wording = ENGLISH
) -> LearnedPlan:
    if not demos or not all(0 < len(events) <= MAX_EVENTS for events in demos):
        raise InputError(f"A plan is learned from demonstrations of 1 to {MAX_EVENTS} steps each.")
    shown, tried = with_grids([in_context(events) for events in demos]), []
    for plan in _Learner(answers, usual_pause(shown), say).candidates(shown):
        found = (first_difference(plan.steps, events, demo) for demo, events in enumerate(shown))
        differences = [each for each in found if each and not answers.accepts(each)]
        tried.append((differences, plan))
        if not differences:
            break
    differences, plan = min(tried, key=lambda pair: bool(pair[0]))
    doubts = still_open([*differences, *plan.doubts], answers)
    return plan._replace(doubts=doubts, states=states_of(demos))


def still_open(doubts: Sequence[Doubt], answers: Answers) -> tuple[Doubt, ...]:
    """Those that the answers have not settled, each once."""
    kept: list[Doubt] = []
    for doubt in dict.fromkeys(doubts):
        if not (isinstance(doubt, Assumption) and answers.accepts(doubt)):
            kept.append(doubt)
        if isinstance(doubt, Rivals) and doubt in answers.refused:
            kept.append(Assumption("refused", doubt.chosen))
    return tuple(kept)


def end_state(patterns: Sequence[StepPattern], demos: Sequence[Sequence[Segment]]) -> EndState:
    """Either every thing of a kind was dealt with, or the places for them were all filled."""
    kinds = {each.kind for segments in demos for each in segments if each.kind and not each.fixture}
    kinds &= {each.kind for segments in demos for each in segments if each.carries}
    spare = set()
    for segments in demos:
        handled = {event.target for each in segments for event in each.events}
        ends = segments[-1].after.appearances.items()
        spare |= {appearance.kind for name, appearance in ends if name not in handled}
    conditions = []
    for pattern in patterns:
        if (room := pattern.given) and not any(
            e[-1].after.holds(room, e[-1].roles_after(None)) for e in demos
        ):
            kinds.discard(kind := pattern.segments[0].kind or "")
            if kind in spare:
                conditions.append(s.opposite(room))
    return EndState(tuple(sorted(kinds - spare)), tuple(conditions))


@dataclass(frozen=True)
class _Learner:
    answers: Answers
    usual_pause: float
    say: Wording

    def candidates(self, demos: Demos) -> Iterator[LearnedPlan]:
        """The simplest first."""
        segments = segments_of(demos)
        if arrivals := self._as_they_arrive(segments):
            yield arrivals
            return  # a replay cannot tell that another plan would end too soon
        if occasional := self._now_and_then(segments):
            yield occasional
        yield self._straight(segments)
        joined = segments_of(demos, joins_all=True)
        if sum(map(len, joined)) < sum(map(len, segments)):
            yield self._straight(joined)
        if exchanges := with_exchanges(demos):
            yield self._straight(exchanges)
        if rounds := self._in_rounds(segments):
            yield rounds
        yield self._straight(segments, orders_free_places=False)

    def _straight(
        self, segments: Sequence[Sequence[Segment]], orders_free_places: bool = True
    ) -> LearnedPlan:
        evidence = Evidence(segments, self.answers, orders_free_places)
        writer = PlanWriter(evidence, self.usual_pause, self.say)
        steps = writer.steps()
        return LearnedPlan(steps, tuple(writer.doubts), end_state(writer.patterns, segments))

    def _now_and_then(self, demos: list[list[Segment]]) -> LearnedPlan | None:
        """A loop with steps that end only some turns, if a feature or a count says which."""
        if not (joined := with_occasional_steps(demos)):
            return None
        plan = self._straight(joined)
        inner = (step for loop in plan.steps if isinstance(loop, s.Each) for step in loop.steps)
        return plan if any(isinstance(step, s.If) for step in inner) else None

    def _of_parts(self, parts: Sequence[Sequence[Segment]]) -> LearnedPlan:
        """Each part is taken as a demonstration."""
        demos = [[event for each in part for event in each.all_events] for part in parts if part]
        return self._straight(segments_of(demos)) if demos else LearnedPlan(())

    def _around(
        self, demos: Sequence[Sequence[Segment]], starts: list[list[int]], loop: LearnedPlan
    ) -> LearnedPlan:
        """With the steps before each demonstration's first round, and after its last."""
        pairs = list(zip(demos, starts, strict=True))
        first = self._of_parts([segments[: own[0]] for segments, own in pairs])
        last = self._of_parts([segments[own[-1] :] for segments, own in pairs])
        steps = first.steps + loop.steps + last.steps
        doubts = first.doubts + loop.doubts + last.doubts
        return LearnedPlan(steps, doubts, end_state((), demos))

    def _rounds(self, demos: Sequence[Sequence[Segment]], starts: list[list[int]]) -> LearnedPlan:
        pairs = zip(demos, starts, strict=True)
        return self._of_parts([segments[a:b] for segments, own in pairs for a, b in pairwise(own)])

    def _in_rounds(self, demos: Sequence[Sequence[Segment]]) -> LearnedPlan | None:
        """Several loops over and over, as for a machine that takes a few things at a time."""
        if not (starts := _round_starts(demos)):
            return None
        body = self._rounds(demos, starts)
        loops = (step for step in body.steps if isinstance(step, s.Each) and s.lifts(step))
        if not (first := next(loops, None)):
            return None
        until = s.Until(s.There(first.thing, negated=True), body.steps, s.MAX_TIMES)
        return self._around(demos, starts, body._replace(steps=(until,)))

    def _as_they_arrive(self, demos: Sequence[Sequence[Segment]]) -> LearnedPlan | None:
        """If most things came into view only while the teacher paused, as on a conveyor."""
        carried = [each for segments in demos for each in segments[1:] if each.carries]
        arrived = [each for each in carried if each.events[0].is_at_newcomer]
        if 2 * len(arrived) <= len(carried) or not (kind := arrived[0].kind):
            return None
        starts = [
            [
                *(i for i, each in enumerate(segments) if each.carries and each.kind == kind),
                len(segments),
            ]
            for segments in demos
        ]
        body = self._rounds(demos, starts)
        pauses = (each.events[0].pause.seconds for each in arrived)
        wait = s.Wait(s.There(_newcomer(arrived)), timeout=timeout_after(pauses))
        steps = (wait, *body.steps)
        ends = [(segments[-1].after, NO_ROLES) for segments in demos]
        others = [
            (e[i - 1].after, NO_ROLES)
            for e, own in zip(demos, starts, strict=True)
            for i in own[1:-1]
        ]
        tests = [
            t
            for t in separating_tests(ends, others, self.answers)
            if isinstance(t.condition, s.Reads)
        ]
        more = s.Wanted(self.say("go_on", thing=kind), negated=True)
        until = s.Until(tests[0].condition if tests else more, steps, s.MAX_TIMES)
        doubts = (*body.doubts, *(doubts_about(tests, self.answers) if tests else ()))
        return self._around(demos, starts, LearnedPlan((*steps, until), doubts))


def _newcomer(arrived: Sequence[Segment]) -> s.Which:
    """A thing like these, where these came, that the run has not yet taken."""
    first = arrived[0]
    homes = {each.home and each.before.appearances[each.home].kind for each in arrived}
    on = s.Which(home) if len(homes) == 1 and (home := homes.pop()) else None
    skills = (e.action.name for e in first.events if e.grasped and isinstance(e.action, s.Run))
    return s.Which(first.kind or "", on=on, unused=next(skills, None))


def _round_starts(demos: Sequence[Sequence[Segment]]) -> list[list[int]] | None:
    """In each demonstration, where each round begins, and where the last one ends."""
    keys = [[(each.sort, each.carries and each.visit) for each in segments] for segments in demos]
    runs = [[key for key, _ in groupby(own)] for own in keys]
    recurring = {key for own in runs for key in own if own.count(key) > 1}
    opening = next((key for key in runs[0] if key in recurring), None)
    if not all(opening in own for own in keys):
        return None
    return [
        [
            *(i for i, key in enumerate(own) if key == opening and own[i - 1 : i] != [opening]),
            1 + max(i for i, key in enumerate(own) if key in recurring),
        ]
        for own in keys
    ]
