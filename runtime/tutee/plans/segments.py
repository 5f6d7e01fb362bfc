"""Cuts a demonstration into segments: what is done to one thing, between empty grippers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.situation import Event, Situation

Signature = tuple[s.Action, ...]


@dataclass(eq=False)
class Segment:
    """The events that deal with one thing."""

    demo: int
    events: list[Event]
    repeats: list["Segment"] = field(default_factory=list)  # that followed it at once
    position: int = 0  # in its demonstration
    uses: list["Segment"] = field(default_factory=list)  # of its subject as a tool, on other things
    is_use: bool = False

    @property
    def subject(self) -> str | None:
        """The thing that is carried, or else the first that a step is aimed at."""
        carried = (
            event.before.held or event.after.held for event in self.events if not self.is_use
        )
        return next(filter(None, (*carried, *(event.target for event in self.events))), None)

    @property
    def carries(self) -> bool:
        return not self.is_use and any(event.after.held for event in self.events)

    @property
    def signature(self) -> Signature:
        """Its actions, with each target as "it" or "that". Equal signatures can share a loop."""

        def blank(event: Event) -> s.Action:
            if isinstance(event.action, s.Run):
                role = s.IT if event.target == self.subject else s.THAT
                return s.Run(event.action.name, target=role if event.target else None)
            return event.action

        return tuple(map(blank, self.events))

    @property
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
    def before(self) -> Situation:
        return self.events[0].before

    @property
    def after(self) -> Situation:
        return (self.repeats or [self])[-1].events[-1].after


def segments_of(demos: Sequence[Sequence[Event]]) -> list[list[Segment]]:
    cut = [_cut_at_empty_gripper(number, events) for number, events in enumerate(demos)]
    _take_out_uses([segment for segments in cut for segment in segments])
    while pair := _inseparable(cut):
        cut = [_joined(segments, pair) for segments in cut]
    return [_with_repeats(segments) for segments in cut]


def _cut_at_empty_gripper(demo: int, events: Sequence[Event]) -> list[Segment]:
    segments: list[Segment] = []
    for event in events:
        last = segments[-1] if segments else None
        carries_on = last and last.carries and event.grasped == last.subject
        if last and (event.before.held or carries_on):
            last.events.append(event)
        else:
            segments.append(Segment(demo, [event]))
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
            uses = [
                Segment(segment.demo, [e], is_use=True)
                for e in segment.events
                if skill(e) in recurring
            ]
            segment.events, segment.uses = rest, _with_repeats(uses)


def _inseparable(demos: list[list[Segment]]) -> tuple[Signature, Signature] | None:
    """Two signatures that recur, always one after the other, and never with two subjects."""
    signatures = Counter(segment.signature for segments in demos for segment in segments)
    pairs = [
        Counter(
            (one.signature, two.signature)
            for one, two in pairwise(segments)
            if len({one.subject, two.subject} - {None}) < 2 and one.signature != two.signature
        )
        for segments in demos
    ]
    for pair, count in sum(pairs, Counter()).items():
        if (
            signatures[pair[0]] == signatures[pair[1]] == count
            and max(each[pair] for each in pairs) > 1
        ):
            return pair
    return None


def _joined(segments: list[Segment], pair: tuple[Signature, Signature]) -> list[Segment]:
    return [
        Segment(one.demo, one.events + two.events, uses=one.uses + two.uses)
        if two and one.signature == pair[0]
        else one
        for one, two in zip_longest(segments, segments[1:])
        if one.signature != pair[1]
    ]


def _with_repeats(segments: list[Segment]) -> list[Segment]:
    def what(segment: Segment) -> object:
        return segment.signature, segment.subject, segment.others

    kept: list[Segment] = []
    for segment in segments:
        if kept and what(segment) == what(kept[-1]):
            kept[-1].repeats.append(segment)
        else:
            segment.position = len(kept)
            kept.append(segment)
    return kept


def aimed(action: s.Action, target: s.Which | str | None) -> s.Action:
    """The action at another target, if it takes one."""
    has_target = isinstance(action, s.Run) and action.target
    return structs.replace(action, target=target) if has_target else action
