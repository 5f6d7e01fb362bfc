"""Cuts a demonstration into segments: all that is done to one thing before the next is taken up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.demo_events import DemoEvent
from tutee.plans.situation import Event, Roles, Situation

Signature = tuple[s.Action, ...]


@dataclass(eq=False)
class Segment:
    """The events that deal with one thing."""

    demo: int
    events: list[DemoEvent]
    subject: str | None  # the thing that is carried, or else that a step is aimed at
    repeats: list["Segment"] = field(default_factory=list)  # that followed it at once
    position: int = 0  # in its demonstration
    visit: int = 0  # how many earlier ones carried its subject, or did the same to it
    uses: list["Segment"] = field(default_factory=list)  # on other things, amid its own events
    is_use: bool = False
    fixture: str | None = None  # what its subject is like, if the arm keeps coming back to that
    home: str | None = None  # what its subject was on
    is_exchange: bool = False  # its subject takes the place of one that its `uses` removed

    @cached_property
    def carries(self) -> bool:
        return not self.is_use and any(event.after.held for event in self.events)

    @cached_property
    def signature(self) -> Signature:
        """Its actions, with each target as "it" or "that". Equal signatures can share a loop."""

        def blank(event: Event) -> s.Action:
            if isinstance(event.action, s.Run):
                role = s.IT if event.target == self.subject else s.THAT
                return s.Run(event.action.name, target=role if event.target else None)
            return event.action

        return tuple(map(blank, self.events))

    @property
    def sort(self) -> Hashable:
        return self.signature, self.fixture, self.is_exchange

    @cached_property
    def others(self) -> list[str | None]:
        """For each event, the other thing that it was aimed at, or dropped the subject on."""
        others = (e.target or (e.placed[1] if e.placed else None) for e in self.events)
        return [None if other == self.subject else other for other in others]

    @property
    def changes(self) -> set[str]:
        """The words that its subject gains or loses."""
        old, new = (
            scene.appearances.get(self.subject or "") for scene in (self.before, self.after)
        )
        return {*old.traits} ^ {*new.traits} if old and new else set()

    @property
    def kind(self) -> str | None:
        appearance = self.before.appearances.get(self.subject or "")
        return appearance.kind if appearance else None

    @property
    def before(self) -> Situation:
        return self.events[0].before

    @property
    def after(self) -> Situation:
        return (self.repeats or [self])[-1].events[-1].after

    def roles(self, slot: int) -> Roles:
        return Roles(self.subject, None, self.home, self.events[slot].used)

    def roles_after(self, it: str | None) -> Roles:
        """For another thing, once this segment is over."""
        return Roles(it, used=self.events[-1].used_after)

    @property
    def all_events(self) -> list[DemoEvent]:
        """With those of its uses and repeats, as they came."""
        inner = (event for each in (*self.uses, *self.repeats) for event in each.all_events)
        return sorted([*self.events, *inner], key=lambda event: event.index)


def segments_of(
    demos: Sequence[Sequence[DemoEvent]], joins_all: bool = False
) -> list[list[Segment]]:
    """With `joins_all`, even the carrying of two different things may be one segment."""
    cut = [_cut_at_empty_gripper(number, events) for number, events in enumerate(demos)]
    _take_out_uses([segment for segments in cut for segment in segments])
    _mark_fixtures(cut)
    kinds = _kinds_seen_through(cut)
    return _in_turns([list(_with_visits_joined(segments, kinds)) for segments in cut], joins_all)


def with_exchanges(demos: Sequence[Sequence[DemoEvent]]) -> list[list[Segment]] | None:
    """For a machine that is never left empty: a turn takes one thing out, and puts its own in."""
    cut = [_cut_at_empty_gripper(number, events) for number, events in enumerate(demos)]
    _mark_fixtures(cut)
    for segments in cut:
        for out, new in list(pairwise(segments)):
            is_swap = out.subject != new.subject and new.events[-1].placed == ("on", out.home)
            if is_swap and out.carries and not out.is_exchange:
                new.uses, new.is_exchange = [out], True
                segments.remove(out)
    return _in_turns(cut) if all(any(e.is_exchange for e in each) for each in cut) else None


def with_occasional_steps(demos: list[list[Segment]]) -> list[list[Segment]] | None:
    """With what interrupts a loop now and then, as cleaning does, joined to the turn before it."""
    key = attrgetter("signature", "kind")
    leaders, interrupting = defaultdict(list), set()
    for segments in demos:
        kinds = [None, *(each.kind for each in segments), None]
        for before, each, after in zip(kinds, segments, kinds[2:], strict=False):
            leaders[key(each)].append(before)
            if before and before == after != each.kind:
                interrupting.add(key(each))
    occasional = [each for each in interrupting if leaders[each][1:] and len({*leaders[each]}) == 1]
    if not occasional:
        return None
    rarest = min(len(leaders[each]) for each in occasional)  # the loop itself may seem to interrupt
    joined: list[list[Segment]] = [[] for _ in demos]
    for own, segments in zip(joined, demos, strict=True):
        for each in segments:
            if key(each) in occasional and len(leaders[key(each)]) == rarest:
                own[-1] = replace(own[-1], events=[*own[-1].events, *each.all_events])
            else:
                own.append(each)
    return joined


def _in_turns(demos: list[list[Segment]], joins_all: bool = False) -> list[list[Segment]]:
    """With those that always come one after the other joined."""
    sort = attrgetter("sort", "kind") if joins_all else attrgetter("sort")
    while pair := _inseparable(demos, sort, joins_all):
        demos = [list(_with_pairs_joined(segments, sort, pair)) for segments in demos]
    return [_numbered(segments) for segments in demos]


def _cut_at_empty_gripper(demo: int, events: Sequence[DemoEvent]) -> list[Segment]:
    segments: list[Segment] = []
    for event in events:
        if segments and event.before.held:
            segments[-1].events.append(event)
        else:
            subject = event.before.held or event.after.held or event.target
            home = event.before.support.get(subject or "")
            segments.append(Segment(demo, [event], subject, home=home))
    return segments


def _take_out_uses(segments: list[Segment]) -> None:
    """A skill that recurs while one thing is held, as pouring does with a jug, is a loop too."""

    def skill(event: Event) -> str | None:
        is_use = event.before.held and event.before.held == event.after.held != event.target
        return event.action.name if is_use and isinstance(event.action, s.Run) else None

    counts = (Counter(filter(None, map(skill, segment.events))) for segment in segments)
    recurring = {name for each in counts for name, count in each.items() if count > 1}
    for segment in segments:
        if rest := [event for event in segment.events if skill(event) not in recurring]:
            segment.uses = [
                Segment(segment.demo, [e], e.target, is_use=True)
                for e in segment.events
                if skill(e) in recurring
            ]
            segment.events = rest
    holders = [segment for segment in segments if segment.uses]
    _mark_fixtures(uses := [segment.uses for segment in holders])
    for segment, turns in zip(holders, _in_turns(uses), strict=True):
        segment.uses = turns


def _mark_fixtures(demos: list[list[Segment]]) -> None:
    """A button or a door: a thing that is never carried, and has one step done to it often."""
    looks: dict[Segment, tuple[Signature, str]] = {}
    recurring = set()
    for segments in demos:
        carried = {each.subject for each in segments if each.carries}
        subjects = defaultdict(set)
        aimed_at = [each for each in segments if each.kind and each.subject not in carried]
        for each in aimed_at:
            subjects[each.signature, each.kind].add(each.subject)
        for each in aimed_at:
            is_alone = len(subjects[each.signature, each.kind]) == 1
            words = each.kind if is_alone else each.before.appearances[each.subject or ""]
            looks[each] = each.signature, str(words)
        visits = Counter(key for key, _ in groupby(segments, lambda e: (looks.get(e), e.subject)))
        alike = Counter(look for look, _ in visits)
        recurring |= {look for (look, _), n in visits.items() if n > 1 and alike[look] == 1}
    for segment, look in looks.items():
        segment.fixture = look[1] if look in recurring else None


def _returns(segments: Sequence[Segment]) -> Iterator[tuple[int, int]]:
    """Where a thing is carried, and where it is next carried."""
    last: dict[str | None, int] = {}
    for index, segment in enumerate(segments):
        if segment.carries:
            if segment.subject in last:
                yield last[segment.subject], index
            last[segment.subject] = index


def _kinds_seen_through(demos: list[list[Segment]]) -> set[str | None]:
    """Those of which each thing was finished with before another was taken up, as a machine's
    parts are. A single lid that comes off while other things are moved is not one."""
    kinds, batched, enclosing, several = set(), set(), set(), set()
    for segments in demos:
        carried = Counter(kind for _, kind in {(e.subject, e.kind) for e in segments if e.carries})
        several |= {kind for kind, count in carried.items() if count > 1}
        for first, again in _returns(segments):
            kinds.add(kind := segments[first].kind)
            between = Counter(each.kind for each in segments[first + 1 : again] if each.carries)
            batched |= {kind} & between.keys()
            enclosing |= {kind} if max(between.values(), default=0) > 1 else set()
    return kinds - batched - (enclosing - several)


def _with_visits_joined(segments: list[Segment], kinds: set[str | None]) -> Iterator[Segment]:
    again = {first: last for first, last in _returns(segments) if segments[first].kind in kinds}
    first = 0
    while first < len(segments):
        last = first
        while last in again:
            last = again[last]
        yield _joined(segments[first : last + 1])
        first = last + 1


def _joined(parts: Sequence[Segment]) -> Segment:
    if not parts[1:]:
        return parts[0]
    main = min(parts, key=lambda each: (not each.carries, not each.subject, bool(each.fixture)))
    events = [event for part in parts for event in part.events]
    return replace(main, events=events, uses=[use for part in parts for use in part.uses])


def _inseparable(
    demos: list[list[Segment]], sort: Callable[[Segment], Hashable], joins_all: bool
) -> tuple[Hashable, Hashable] | None:
    """Two sorts of segment that recur, always one after the other."""
    sorts = Counter(sort(segment) for segments in demos for segment in segments)
    pairs = [
        Counter(
            (sort(one), sort(two))
            for one, two in pairwise(segments)
            if sort(one) != sort(two)
            and (joins_all or one.subject == two.subject or not (one.carries and two.carries))
        )
        for segments in demos
    ]
    for pair, count in sum(pairs, Counter()).items():
        if sorts[pair[0]] == sorts[pair[1]] == count and max(each[pair] for each in pairs) > 1:
            return pair
    return None


def _with_pairs_joined(
    segments: list[Segment], sort: Callable[[Segment], Hashable], pair: tuple[Hashable, Hashable]
) -> Iterator[Segment]:
    for index, segment in enumerate(segments):
        if sort(segment) != pair[1]:
            yield _joined(segments[index : index + 1 + (sort(segment) == pair[0])])


def _numbered(segments: list[Segment]) -> list[Segment]:
    """With each run of the same segment as one, and with their positions and visits."""

    def what(segment: Segment) -> object:
        return segment.signature, segment.subject, segment.others

    kept: list[Segment] = []
    visits: Counter[object] = Counter()
    for segment in segments:
        if kept and what(segment) == what(kept[-1]):
            kept[-1].repeats.append(segment)
        else:
            key = segment.subject, segment.carries or segment.signature
            segment.position, segment.visit = len(kept), visits[key]
            visits[key] += 1
            kept.append(segment)
    return kept


def aimed(action: s.Action, target: s.Which | str | None) -> s.Action:
    """The action at another target, if it takes one."""
    has_target = isinstance(action, s.Run) and action.target
    return structs.replace(action, target=target, shift=None) if has_target else action
