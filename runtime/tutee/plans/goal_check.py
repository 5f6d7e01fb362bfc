"""Whether a run has done its job: what its steps brought about still holds, and so does what held
at the end of every demonstration."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.checkpoint import Checkpoint, Expectation
from tutee.plans.situation import Roles, Situation
from tutee.plans.wording import Wording


class EndState(Struct, frozen=True):
    """What was so at the end of every demonstration."""

    kinds: tuple[str, ...] = ()  # of which every thing had been dealt with
    conditions: tuple[s.Condition, ...] = ()


class GoalCheck(NamedTuple):
    achieved: bool | None  # None if it cannot be seen
    problems: list[str]


def check_goal(
    ends: Iterable[EndState], checkpoint: Checkpoint, scene: Situation, say: Wording
) -> GoalCheck:
    expected, used = list(checkpoint.expected.values()), frozenset(checkpoint.used)
    handled, problems = checkpoint.handled | {name for _, name in used}, []
    for end in ends:
        expected += [Expectation(None, [(test,)]) for test in end.conditions]
        problems += [
            say("left_over", name=name)
            for name, appearance in scene.appearances.items()
            if appearance.kind in end.kinds and name not in handled
        ]
    is_seen = bool(expected)
    for each in expected:
        try:
            if unmet := _unmet(each, scene, Roles(each.it, used=used)):
                problems.append(say.condition(s.opposite(unmet), each.it))
        except InputError:
            is_seen = False
    return GoalCheck(False if problems else is_seen or None, problems)


def _unmet(expected: Expectation, scene: Situation, roles: Roles) -> s.Condition | None:
    """Raises InputError if what it turns on is out of sight."""
    tests = expected.any_of[0]
    names = {expected.it, *(test.other.name for test in tests if isinstance(test, s.Placed))}
    if not names - {None} <= scene.things.keys():
        raise InputError("It is out of sight.")
    if any(all(scene.holds(test, roles) for test in each) for each in expected.any_of):
        return None
    return next(test for test in tests if not scene.holds(test, roles))
