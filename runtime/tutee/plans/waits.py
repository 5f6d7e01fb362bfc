"""Learns what the teacher was waiting for, from the pauses before one step."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from statistics import median, median_low
from typing import NamedTuple

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.demo_events import DemoEvent
from tutee.plans.doubts import Assumption
from tutee.plans.situation import FeatureChange, Pause, Roles, Situation
from tutee.world.objects import Value

TOGETHER = 0.3  # seconds within which two changes are one event
SHORTEST, SHORTEST_UNEVEN = 1.0, 5.0  # seconds of a pause that is meant
LONGER = 3.0  # times the teacher's usual pause, likewise
EVEN = 1.5  # the longest of some pauses over the shortest, if they are meant to be the same
CLEAR = 3.0  # times its scatter that a number must travel, to have been waited for
PATIENCE = 3.0  # times the longest pause, after which a wait asks
LONGEST_TRACE = 32  # values of a number that are kept from one pause

SecondsAgo = dict[s.Condition, list[float | None]]  # as `_StepPause.came_true`, for each pause


class PauseTracker:
    """Owns how the features have changed since the last action ended."""

    def __init__(self, at: float, features: Mapping[str, Value]) -> None:
        self._began, self._values = at, dict(features)
        self._changed_at: dict[str, float] = {}
        self._traces = defaultdict[str, list[Value]](list)  # as `FeatureChange.earlier`
        self._counts = Counter[str]()  # of changes
        self._strides: dict[str, int] = {}  # changes from one value of a trace to the next

    def see(self, at: float, features: Mapping[str, Value]) -> None:
        for name, value in features.items():
            if (old := self._values.get(name)) != value:
                self._changed_at[name], self._values[name] = at, value
                self._counts[name] += 1
                trace = self._traces[name]
                if not _is_number(old):
                    trace[:] = [] if old is None else [old]
                elif (self._counts[name] - 1) % self._strides.setdefault(name, 1) == 0:
                    trace.append(float(old or 0))
                if len(trace) > LONGEST_TRACE:
                    del trace[1::2]
                    self._strides[name] *= 2

    def until(self, at: float) -> Pause:
        changes = {
            name: FeatureChange(max(at - when, 0), tuple(self._traces[name]))
            for name, when in self._changed_at.items()
        }
        return Pause(at - self._began, changes)


class Waiting(NamedTuple):
    steps: tuple[s.Wait, ...] = ()
    conditions: tuple[s.Condition, ...] = ()  # all that came true in the pauses
    assumption: Assumption | None = None


class _StepPause(NamedTuple):
    event: DemoEvent
    roles: Roles

    def holds(self, test: s.Condition, scene: Situation | None = None) -> bool:
        try:
            return (scene or self.event.before).holds(test, self.roles)
        except InputError:
            return False

    def came_true(self, test: s.Condition) -> float | None:
        """How many seconds before its end the pause saw the condition come true, if it did."""
        event = self.event
        if not isinstance(test, s.Reads):
            return 0.0 if event.previous and not self.holds(test, event.previous.after) else None
        if not (change := event.pause.changes.get(test.feature)):
            return None
        if not event.previous and not (change.earlier and event.pause.seconds >= SHORTEST):
            return None  # the teacher was still setting up
        scenes = (Situation({}, features={test.feature: old}) for old in change.earlier)
        return None if change.earlier and all(self.holds(test, e) for e in scenes) else change.ago

    def was_false(self, test: s.Condition) -> bool:
        """At some time since the action before began."""
        previous = self.event.previous
        if not previous or self.came_true(test) is not None:
            return True
        return not self.holds(test, previous.before)


def usual_pause(demos: Sequence[Sequence[DemoEvent]]) -> float:
    """The lower quartile, since in some jobs most pauses are waits."""
    pauses = sorted(event.pause.seconds for events in demos for event in events[1:])
    return pauses[len(pauses) // 4] if pauses[1:] else 0.0


def timeout_after(pauses: Iterable[float]) -> float:
    return min(max(s.TIMEOUT, float(math.ceil(PATIENCE * max(pauses)))), s.DAY)


def waiting_before(events: Sequence[tuple[DemoEvent, Roles]], usual: float) -> Waiting:
    """`events` are the times that one step was done, and `usual` is from `usual_pause`."""
    moments, least = [_StepPause(*each) for each in events], max(SHORTEST, LONGER * usual)
    agos = _awaited(moments, _states(moments), usual)
    if max(_rests(moments, agos), default=0) >= least or not agos:  # those may be chance
        is_timed = _are_even(_rests(moments, {}), least) and not _are_even(_rests(moments, agos), 0)
        levels = sorted(_levels(moments, least), key=itemgetter(1))[:1]
        agos = _awaited(moments, (test for test, _ in levels), usual) or ({} if is_timed else agos)
    latest = _latest(moments, agos)
    timeout = timeout_after(each.event.pause.seconds for each in moments)
    waits, conditions, unexplained = [], [], {i for i, ago in enumerate(latest) if ago is not None}
    for test, own in agos.items():
        last = {
            i
            for i in unexplained
            if (ago := own[i]) is not None and ago <= (latest[i] or 0) + TOGETHER
        }
        if last:
            anew = all(each.was_false(test) for each in moments)
            waits.append(s.Wait(test, anew=anew, timeout=timeout))
            unexplained -= last
        if last or None not in own:
            conditions.append(test)
    timed, assumption = _timed(_rests(moments, agos), least)
    return Waiting((*waits, *timed), tuple(conditions), assumption)


def _latest(moments: Sequence[_StepPause], agos: SecondsAgo) -> list[float | None]:
    """For each pause, how long before its end the last of the conditions came true."""
    columns = ([own[i] for own in agos.values()] for i in range(len(moments)))
    return [min((ago for ago in each if ago is not None), default=None) for each in columns]


def _rests(moments: Sequence[_StepPause], agos: SecondsAgo) -> list[float]:
    """The seconds of each pause that the conditions do not explain."""
    return [
        moment.event.pause.seconds if ago is None else ago
        for moment, ago in zip(moments, _latest(moments, agos), strict=True)
        if moment.event.previous and not moment.event.is_at_newcomer
    ]


def _are_even(pauses: Sequence[float], least: float) -> bool:
    return len(pauses) > 1 and least <= min(pauses) and max(pauses) <= EVEN * min(pauses)


def _timed(pauses: list[float], least: float) -> tuple[list[s.Wait], Assumption | None]:
    if not pauses[1:]:
        return [], None
    if _are_even(pauses, least):
        return [s.Wait(seconds=min(round(median(pauses), 1), s.DAY))], None
    wait = s.Wait(seconds=min(float(math.ceil(max(pauses))), s.DAY))
    is_meant = median_low(pauses) >= max(SHORTEST_UNEVEN, least)
    return ([wait], Assumption("pause", wait)) if is_meant else ([], None)


def _awaited(
    moments: Sequence[_StepPause], tests: Iterator[s.Condition], usual: float
) -> SecondsAgo:
    """Those that held at the end of every pause, and came true in most of them, or else just as a
    long one ended. With each, how long before the end it did."""
    found: SecondsAgo = {}
    for test in dict.fromkeys(tests):
        if all(each.holds(test) for each in moments):
            agos = [each.came_true(test) for each in moments]
            pauses = [
                (each.event.pause.seconds, ago)
                for each, ago in zip(moments, agos, strict=True)
                if ago is not None
            ]
            is_pointed = any(
                seconds > max(TOGETHER, LONGER * usual, LONGER * ago) for seconds, ago in pauses
            )
            if is_pointed or 2 * len(pauses) >= len(moments):
                found[test] = agos
    # One feature gives one condition, and "finished" reads better than "not running".
    best = sorted(found, key=lambda t: (found[t].count(None), t.negated, _is_false(t)))
    features = Counter[object]()
    return {test: found[test] for test in best if _is_first(features, test)}


def _is_first(seen: Counter[object], test: s.Condition) -> bool:
    seen[key := test.feature if isinstance(test, s.Reads) else test] += 1
    return seen[key] == 1


def _is_false(test: s.Condition) -> bool:
    return isinstance(test, s.Reads) and test.value is False


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _states(moments: Sequence[_StepPause]) -> Iterator[s.Condition]:
    """What features, and the words of things, changed to or from."""
    for event, roles in moments:
        now = event.before
        for name, change in event.pause.changes.items():
            if name in now.features and not _is_number(value := now.features[name]):
                yield s.Reads(name, value)
                olds = (old for old in change.earlier if isinstance(old, str))
                yield from (s.Reads(name, old, negated=True) for old in olds)
        then = event.previous.after if event.previous else now
        for name in now.things.keys() & then.things.keys() if then.things != now.things else ():
            old, new = then.appearances[name], now.appearances[name]
            thing = s.IT if name == roles.it else s.Which(new.kind)
            yield from (s.Is(thing, word) for word in new.traits if word not in old.traits)
            yield from (s.Is(thing, word, True) for word in old.traits if word not in new.traits)
            measured = new.numbers.keys() - old.numbers.keys() if name == roles.it else ()
            yield from (s.There(s.Which(role="it", within=(key, None, None))) for key in measured)


def _levels(moments: Sequence[_StepPause], least: float) -> Iterator[tuple[s.Condition, float]]:
    """Numbers that fell or rose to much the same level in each long pause, or away from one. With
    each, the scatter of that level as a share of the travel."""
    long = [each.event for each in moments if each.event.pause.seconds >= least]
    for name in long[0].pause.changes if long[1:] else ():
        changes = [event.pause.changes.get(name) for event in long]
        rows = [
            (e.before.features.get(name), *c.earlier)
            for e, c in zip(long, changes, strict=True)
            if c
        ]
        if len(rows) < len(long) or not all(_is_number(value) for row in rows for value in row):
            continue
        for sign in (1, -1):  # as if it fell
            values = [[sign * float(value or 0) for value in row] for row in rows]
            ends, peaks = [row[0] for row in values], [max(row) for row in values]
            travel, cut = min(peaks) - max(ends), None
            if travel > CLEAR * (scatter := max(ends) - min(ends)):
                cut = max(ends) + scatter / (len(ends) - 1)  # where the greatest end likely lies
            elif travel > CLEAR * (scatter := max(peaks) - min(peaks)):
                cut = max(ends) + travel / 2
                # A clock, too, leaves its level, but nobody goes on as it does so.
                if any(sum(v <= cut for v in row[1:]) > max(len(row) / 3, 2) for row in values):
                    continue
            if cut is not None and all(_falls_once(row[1:], cut, max(row)) for row in values):
                yield (
                    s.Reads(name, round(sign * cut, 9), sign > 0, True, sign < 0),
                    scatter / travel,
                )


def _falls_once(trace: Sequence[float], cut: float, peak: float) -> bool:
    """Noise keeps crossing the cut. What is waited for stays above it until the pause ends."""
    high = [index for index, value in enumerate(trace) if value > (cut + peak) / 2]
    return bool(high) and min(trace[high[0] : high[-1] + 1]) > cut
