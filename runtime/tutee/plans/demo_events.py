"""The events of one demonstration, each with what came before it."""

import math
from collections.abc import Sequence

from msgspec import structs

from tutee.plans import steps as s
from tutee.plans.layout import WIDTH
from tutee.plans.situation import Event, FeatureChange, Pause, Situation


class DemoEvent(Event, frozen=True):
    """An event with its place in a demonstration."""

    index: int = 0
    previous: Event | None = None
    used: frozenset[tuple[str, str]] = frozenset()  # as `Roles.used`, before it
    grid: s.Grid | None = None  # of its target, whose next cell it filled

    @property
    def placed(self) -> tuple[s.Relation, str] | None:
        return ("on", self.target) if self.grid and self.target else super().placed

    @property
    def is_at_newcomer(self) -> bool:
        """Whether its target came into view during the pause before it."""
        return bool(self.previous and self.target and self.target not in self.previous.after.things)

    @property
    def used_after(self) -> frozenset[tuple[str, str]]:
        if isinstance(self.action, s.Run) and self.target:
            return self.used | {(self.action.name, self.target)}
        return self.used


def in_context(events: Sequence[Event]) -> list[DemoEvent]:
    shown, used = list[DemoEvent](), frozenset[tuple[str, str]]()
    for event in events:
        previous = shown[-1] if shown else None
        before, pause = event.before, event.pause
        if previous:
            before = _as_lifted(before, previous).reuse(previous.after)
            pause = _with_changes(event, previous.after)
        after = event.after.reuse(before)
        shown.append(
            DemoEvent(
                event.action,
                before,
                after,
                pause,
                len(shown),
                previous and Event(previous.action, previous.before, previous.after),
                used,
            )
        )
        used = shown[-1].used_after
    return shown


def _with_changes(event: Event, earlier: Situation) -> Pause:
    """Its pause, with any change that is known only from the scenes on either side."""
    changes = {
        name: FeatureChange(0.0, (earlier.features[name],))
        for name, value in event.before.features.items()
        if earlier.features.get(name, value) != value
    }
    return Pause(event.pause.seconds, changes | event.pause.changes)


def _as_lifted(scene: Situation, previous: Event) -> Situation:
    """A guided arm is at its target before it lets go. A plan must choose before it sets off."""
    held, then = scene.held, previous.before.things
    if not held or held != previous.grasped or held not in then or held not in scene.things:
        return scene
    if math.dist(scene.things[held].place[:2], then[held].place[:2]) < WIDTH / 2:
        return scene
    lifted = structs.replace(scene.things[held], place=then[held].place)
    return structs.replace(scene, things=scene.things | {held: lifted})
