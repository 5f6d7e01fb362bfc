"""Writes patterns out as steps.

One that some demonstrations lack gets the condition that tells them apart, and a repeated one gets
the condition that ended it. Each action gets its waits, its preconditions and its effects.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.conditions import Context, doubts_about, separating_tests
from tutee.plans.demo_events import DemoEvent
from tutee.plans.doubts import Assumption, Doubt
from tutee.plans.evidence import Evidence
from tutee.plans.loop_search import StepPattern
from tutee.plans.segments import Segment, aimed
from tutee.plans.situation import NO_ROLES, Roles, Situation
from tutee.plans.step_patterns import find_patterns
from tutee.plans.target_descriptions import lasting
from tutee.plans.waits import waiting_before
from tutee.plans.wording import Wording

T = TypeVar("T")


class PlanWriter:
    """Owns what the steps so far have brought about or waited for, and the doubts about them."""

    def __init__(self, evidence: Evidence, usual_pause: float, say: Wording) -> None:
        self.doubts: list[Doubt] = []
        self.patterns = find_patterns(evidence)
        self._evidence, self._usual_pause, self._say = evidence, usual_pause, say
        self._made: dict[s.Condition, None] = {}
        self._awaited: dict[s.Condition, None] = {}  # by any step, even a later one
        self._just_awaited: Sequence[s.Condition] = ()
        events = (event for each in evidence.demos for segment in each for event in segment.events)
        self._unsteady = {name for event in events for name in event.pause.changes}

    def steps(self) -> s.Steps:
        steps = self._sequence()
        if self._awaited:  # the steps before a wait may need what it waits for, too
            self.doubts, self._made = [], {}
            steps = self._sequence()
        return steps

    def _sequence(self) -> s.Steps:
        demos, steps = self._evidence.demos, list[s.Step]()
        reached = [each[0].before for each in demos]  # in each demonstration, by the steps so far
        lacking: set[int] = set()  # the demonstrations without the last step, if that is an `if`
        for pattern in self.patterns:
            own = self._pattern(pattern)
            present = {segment.demo for segment in pattern.segments}
            absent = set(range(len(demos))) - present
            last = steps[-1] if steps else None
            if not _needs_guard(pattern, [reached[demo] for demo in absent]):
                steps += own
                lacking = set()
            elif isinstance(last, s.If) and lacking in (present, absent):
                field = "then" if lacking == absent else "otherwise"
                steps[-1] = structs.replace(last, **{field: (*getattr(last, field), *own)})
            else:
                yes, no = ([(reached[d], NO_ROLES) for d in sorted(e)] for e in (present, absent))
                steps.append(s.If(self._guard(pattern, own, yes, no), own, ()))
                lacking = absent
            for segment in pattern.segments:
                reached[segment.demo] = segment.after
        return tuple(steps)

    def _guard(
        self, pattern: StepPattern, own: s.Steps, yes: list[Context], no: list[Context]
    ) -> s.Condition:
        """If several fit, one that the steps put an end to. Failing all, the teacher is asked."""
        ends = {segment.demo: (segment.after, NO_ROLES) for segment in pattern.segments}
        answers = self._evidence.answers
        if len(found := separating_tests(yes, no, answers)) > 1:
            found = separating_tests(yes, [*no, *ends.values()], answers) or found
        if not found:
            return s.Wanted(self._say.steps(own)[: s.MAX_CHARACTERS])
        self.doubts += doubts_about(found, answers)
        return found[0].condition

    def _pattern(self, pattern: StepPattern) -> s.Steps:
        segments = pattern.segments
        self.doubts += pattern.doubts
        firsts = list({segment.demo: segment for segment in reversed(segments)}.values())
        later = [_at(segment, 0) for segment in segments if segment not in firsts]
        # A wait that came before the first turn only, comes before the loop.
        is_once = bool(later) and not waiting_before(later, self._usual_pause).steps
        before = self._waits([_at(segment, 0) for segment in firsts]) if is_once else ()
        body = self._body(pattern, has_waited=is_once)
        if any(segment.repeats for segment in segments):
            body = self._repeated(body, segments)
        if pattern.thing is None:
            return (*before, *body)
        return (*before, s.Each(pattern.thing, body, pattern.given, pattern.order, pattern.at_most))

    def _body(self, pattern: StepPattern, has_waited: bool) -> s.Steps:
        segments, steps = pattern.segments, list[s.Step]()
        events, uses = segments[0].events, [segment.uses for segment in segments]
        last = max((i for i, event in enumerate(events) if event.released), default=len(events))
        for slot in range(len(events) + 1):
            if slot == (0 if segments[0].is_exchange else last) and any(uses):
                steps += (
                    e for use in find_patterns(self._evidence, uses) for e in self._pattern(use)
                )
            if slot < len(events):
                is_said = isinstance(events[slot].action, s.Wait)
                if not (is_said or (has_waited and slot == 0)):
                    steps += self._waits([_at(segment, slot) for segment in segments])
                steps.append(self._action(pattern, slot))
        return (*steps, *self._cases(pattern))

    def _cases(self, pattern: StepPattern) -> s.Steps:
        """The ends of a loop's turns, with the steps that they all begin or end with outside."""
        tails = [tail for _, tail in pattern.cases if tail]
        if not tails:
            return ()
        waits = self._waits([_at(each, 0) for tail in tails for each in tail.segments])
        awaited, bodies = self._just_awaited, []
        for _, tail in pattern.cases:
            self._just_awaited = awaited
            bodies.append(self._body(tail, has_waited=True) if tail else ())
        shared: s.Steps = ()
        while all(bodies) and len({body[-1] for body in bodies}) == 1:
            shared, bodies = (bodies[0][-1], *shared), [body[:-1] for body in bodies]
        steps = bodies[-1]
        for (tests, _), body in zip(pattern.cases[-2::-1], bodies[-2::-1], strict=True):
            steps = (s.If(tests[0].condition, body, steps),)
        return (*waits, *steps, *shared)

    def _repeated(self, body: s.Steps, segments: Sequence[Segment]) -> s.Steps:
        turns = [(turn.before, Roles(d.subject)) for d in segments for turn in (d, *d.repeats)]
        after = [(segment.after, Roles(segment.subject)) for segment in segments]
        counts = [1 + len(segment.repeats) for segment in segments]
        most = min(max(s.UNTIL_TIMES, 2 * max(counts)), s.MAX_TIMES)
        if ends := separating_tests(after, turns, self._evidence.answers):
            self.doubts += doubts_about(ends, self._evidence.answers)
            return (s.Until(ends[0].condition, body, most),)
        if min(counts) < max(counts):
            again = self._say("again", steps=self._say.steps(body))[: s.MAX_CHARACTERS]
            return (*body, s.Until(s.Wanted(again, negated=True), body, most))
        if len(body) == 1 and isinstance(body[0], s.Run) and counts[0] <= s.MAX_TIMES:
            return (structs.replace(body[0], times=counts[0]),)
        return body * counts[0]

    def _waits(self, events: Sequence[tuple[DemoEvent, Roles]]) -> s.Steps:
        waiting = waiting_before(events, self._usual_pause)
        self._just_awaited = waiting.conditions
        features = dict.fromkeys(test for test in waiting.conditions if isinstance(test, s.Reads))
        self._awaited.update(features.items())
        self._made.update(features.items())
        self.doubts += filter(None, [waiting.assumption])
        return waiting.steps

    def _action(self, pattern: StepPattern, slot: int) -> s.Action:
        """One step, with what was so before it and what it changed, in every segment."""
        segments = pattern.segments
        target = pattern.targets[slot] if pattern.targets else None
        action = aimed(segments[0].events[slot].action, target or s.IT)
        if isinstance(action, s.Wait):
            return self._said_wait(action, [_at(segment, slot) for segment in segments])
        if not isinstance(action, s.Run):
            return action
        needs = _common(self._needs(segment, slot) for segment in segments)
        needs = (*self._sure_of(needs, action), *_clear_stations(pattern, slot))
        self._just_awaited = ()
        gives = _common(_gives(each.events[slot], each.subject, target) for each in segments)
        self._made |= dict.fromkeys(test for test in gives if isinstance(test, s.Reads))

        def shows_it_is_done(test: s.Condition) -> bool:
            if isinstance(test, s.Reads):  # it cannot tell whether this very thing was dealt with
                return not segments[0].subject and test.feature not in self._unsteady
            # A thing that is put back where it was would seem to be dealt with from the start.
            starts = (each.before.holds(test, each.roles(0)) for each in segments)
            is_back = isinstance(test, s.Placed) and (test.other.role or all(starts))
            return not is_back

        if any(segment.repeats for segment in segments):
            gives = ()
        return structs.replace(action, needs=needs, gives=tuple(filter(shows_it_is_done, gives)))

    def _said_wait(self, wait: s.Wait, events: Sequence[tuple[DemoEvent, Roles]]) -> s.Wait:
        """A wait that the teacher asked for, with what its pauses add."""
        seen = self._waits(events)
        same = (
            e
            for e in seen
            if isinstance(e, s.Wait) and e.condition and e.condition == wait.condition
        )
        if not (shown := next(same, None)):
            return wait
        return structs.replace(
            wait, anew=wait.anew or shown.anew, timeout=max(wait.timeout, shown.timeout)
        )

    def _needs(self, segment: Segment, slot: int) -> Iterator[s.Condition]:
        event, it = segment.events[slot], segment.subject
        scene = event.before
        if event.grasped:
            yield s.Holding(negated=True)
        elif scene.held:
            yield s.Holding(s.IT if scene.held == it else s.Which())
        if it and not scene.held and it not in scene.above:
            yield s.Covered(s.IT, negated=True)
        # Of all that is so, only what a step brings about or waits for is taken to matter.
        for test in dict.fromkeys([*self._just_awaited, *self._made, *self._awaited]):
            is_known = not isinstance(test, s.Reads) or test.feature in scene.features
            if is_known and scene.holds(test, segment.roles(slot)):
                yield test

    def _sure_of(self, needs: Iterable[s.Condition], action: s.Run) -> Iterator[s.Condition]:
        """A flag such as `finished` may be left over from last time, or be cleared by unloading.
        So it is needed just after its wait, and before that only unless the teacher says no."""
        refused = [each for each in self._evidence.answers.refused if isinstance(each, Assumption)]
        for test in needs:
            is_flag = isinstance(test, s.Reads) and test.value is True and test in self._awaited
            if not is_flag or test in self._just_awaited:
                yield test
            elif test not in self._made and test not in (each.condition for each in refused):
                assumed = (each.condition for each in self.doubts if isinstance(each, Assumption))
                if test not in assumed:
                    self.doubts.append(
                        Assumption("precondition", s.outline(action), condition=test)
                    )
                yield test


def _at(segment: Segment, slot: int) -> tuple[DemoEvent, Roles]:
    return segment.events[slot], segment.roles(slot)


def _needs_guard(pattern: StepPattern, without: Sequence[Situation]) -> bool:
    """A loop needs none if, where it was not shown, it would have found nothing to do."""
    if pattern.thing is None:
        return bool(without)
    left = {each.name for each in pattern.left}
    return any(not left.isdisjoint(scene.find(pattern.thing)) for scene in without)


def _clear_stations(pattern: StepPattern, slot: int) -> Iterator[s.Condition]:
    """A station, such as a machine, is where a thing is put and later taken from. It must be
    empty to be loaded, and a thing that is in it already is not to be taken as a new one."""
    segment = pattern.segments[0]
    events = [
        *segment.events,
        *(e for _, tail in pattern.cases if tail for e in tail.segments[0].events),
    ]
    grasps = [
        index
        for index, event in enumerate(events)
        if event.grasped and event.grasped == segment.subject
    ]
    for index, station in enumerate(pattern.targets[: max(grasps, default=0)]):
        if station and events[index].released == segment.subject:
            loads = [each.events[index] for each in pattern.segments]
            if slot == index and not any(each.target in each.before.above for each in loads):
                yield s.Covered(s.THAT, negated=True)
            there = s.Placed(s.IT, "on", lasting(station), negated=True)
            if slot == grasps[0] and all(
                e.before.holds(there, e.roles(0)) for e in pattern.segments
            ):
                yield there


def _gives(event: DemoEvent, it: str | None, target: s.Which | None) -> Iterator[s.Condition]:
    before, after = event.before, event.after
    if event.grasped:
        yield s.Holding(s.IT if event.grasped == it else s.Which())
    if event.placed and target and event.released == it:
        yield s.Placed(s.IT, event.placed[0], lasting(target))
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
