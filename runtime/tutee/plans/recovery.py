"""What went wrong in a plan, and what the teacher showed to put it right."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tutee.plans import steps as s
from tutee.plans.description_costs import choice_cost, target_descriptions
from tutee.plans.segments import aimed
from tutee.plans.situation import Event, Roles, Situation

FailureCause = Literal["failed", "unready", "missing", "endless", "unsaid", "interrupted"]


class Failure(Struct, frozen=True):
    cause: FailureCause
    about: str  # a skill's name, or a condition in words
    text: str
    step: str  # its number
    roles: Roles


class Recovery(Struct, frozen=True):
    """Steps for one sort of failure. Afterwards, what went wrong is tried again, unless they
    `finish` it: the teacher put the thing somewhere else, or supplied an unsaid branch."""

    cause: FailureCause
    about: str
    steps: s.Steps
    seen_with: tuple[str, ...] = ()  # the traits of the thing that it was shown for
    finish: bool = False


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
        if (each.cause, each.about) == (failure.cause, failure.about)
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
    it = roles.it or ""
    ways = target_descriptions(scene, it, target, None, built=False)
    return min(ways, key=lambda way: way[1] + choice_cost(way[0], scene, it, target))[0]
