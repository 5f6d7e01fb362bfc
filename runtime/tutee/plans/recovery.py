"""What went wrong in a plan, and what the teacher showed to put it right."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tutee.plans import steps as s
from tutee.plans.segments import aimed
from tutee.plans.situation import Event, Roles, Situation
from tutee.plans.target_descriptions import simplest_description
from tutee.plans.wording import ENGLISH

FailureCause = Literal["failed", "unready", "missing", "endless", "unsaid", "interrupted"]


class Failure(Struct, frozen=True):
    cause: FailureCause
    about: str | s.Condition  # a skill's name, or a condition
    text: str
    step: str  # its number
    roles: Roles


class StepError(Exception):
    def __init__(
        self, cause: FailureCause, about: str | s.Condition, text: str, step: str, roles: Roles
    ) -> None:
        self.failure = Failure(cause, about, text, step, roles)


class Recovery(Struct, frozen=True):
    """Steps for one sort of failure. Afterwards, what went wrong is tried again, unless they
    `finish` it: the teacher put the thing somewhere else, or supplied an unsaid branch."""

    cause: FailureCause
    about: str | s.Condition
    steps: s.Steps
    seen_with: tuple[str, ...] = ()  # the traits of the thing that it was shown for
    finish: bool = False

    def is_for(self, failure: Failure) -> bool:
        """Version 0.1.0 stored a condition as its words, in the built-in English."""
        about = failure.about
        if isinstance(self.about, str) and not isinstance(about, str):
            about = ENGLISH.condition(about)
        return (self.cause, self.about) == (failure.cause, about)


def recovery_from(failure: Failure, events: Sequence[Event]) -> Recovery:
    """Targets are described by their part in the failure, so that it serves for other things."""
    steps = tuple(aimed(event.action, _described(event, failure.roles)) for event in events)
    it = failure.roles.it
    is_put_away = it in events[-1].after.support and any(e.released == it for e in events)
    finish = is_put_away or failure.cause == "unsaid"
    return Recovery(failure.cause, failure.about, steps, _traits(events[0].before, failure), finish)


def recoveries_for(failure: Failure, known: Sequence[Recovery], now: Situation) -> list[Recovery]:
    """Those whose targets are all there, by the likeness of their thing, then newest first."""
    traits = set(_traits(now, failure))
    fitting = [
        each
        for each in reversed(known)
        if each.is_for(failure)
        and all(now.targets(target, failure.roles) for target in _targets(each))
    ]
    # One that removes a thing in the way goes first, since that thing is likely the cause.
    return sorted(
        fitting,
        key=lambda each: (not any(t.on for t in _targets(each)), -len(traits & {*each.seen_with})),
    )


def _targets(recovery: Recovery) -> list[s.Which]:
    targets = (step.target for step in recovery.steps if isinstance(step, s.Run))
    return [target for target in targets if isinstance(target, s.Which)]


def _traits(scene: Situation, failure: Failure) -> tuple[str, ...]:
    name = failure.roles.that or failure.roles.it
    return scene.appearances[name].traits if name in scene.appearances else ()


def _described(event: Event, roles: Roles) -> s.Which | None:
    scene, target = event.before, event.target
    if target is None:
        return None
    for role in (s.IT, s.THAT):
        if target in scene.find(role, roles):
            return role
    for role in (s.THAT, s.IT):
        if target in scene.find(s.Which(on=role), roles):
            return s.Which(on=role)
    return simplest_description(scene, roles.it or "", target)
