"""Runs a plan against one of its own demonstrations, to see whether it would have done the same.

The real interpreter runs it. Each action must be one that the teacher did, and then has the effect
that it had. Where the plan leaves a choice, the teacher's is taken. Steps may come in another order
only if they have nothing to do with each other.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence

from msgspec import structs

from tutee.errors import TuteeError
from tutee.plans import steps as s
from tutee.plans.demo_events import DemoEvent
from tutee.plans.doubts import Assumption
from tutee.plans.edits import rewritten
from tutee.plans.environment import Published
from tutee.plans.interpreter import Interpreter
from tutee.plans.recovery import Failure
from tutee.plans.situation import Roles, Situation


class _DiffersError(Exception):
    def __init__(self, planned: s.Action | None) -> None:
        self.planned = planned  # None: it could not go on


def first_difference(steps: s.Steps, events: Sequence[DemoEvent], demo: int) -> Assumption | None:
    replay = _Replay([event for event in events if not isinstance(event.action, s.Wait)], events[0])
    steps, planned, is_stuck = rewritten(steps, _at_once), None, False
    try:
        for _ in Interpreter(replay, prefer=replay.turn_of).run(steps).__await__():
            pass  # nothing here waits, so it needs no event loop
        if not replay.next_shown:
            return None
    except _DiffersError as error:
        planned, is_stuck = error.planned, not error.planned
    except TuteeError:
        is_stuck = True
    return Assumption("differs", planned, replay.next_shown, demo, is_stuck=is_stuck)


def _at_once(_: str, step: s.Step) -> list[s.Step]:
    """A replay passes over the pauses, so a wait never sees its condition false."""
    return [structs.replace(step, anew=False) if isinstance(step, s.Wait) else step]


def _plain(action: s.Action) -> s.Action:
    """Without its speed or shift."""
    match action:
        case s.Run(name, target=target):
            return s.Run(name, target=target)
        case s.GoTo(place):
            return s.GoTo(place)
    return action


class _Replay:
    """The interpreter's `Environment`. Owns the events that are still to come, and the scene."""

    def __init__(self, events: Sequence[DemoEvent], first: DemoEvent) -> None:
        self._events, self._scene = events, (events[0] if events else first).before
        self._left = dict(enumerate(events))
        self._turns: dict[tuple[str | None, str | None], deque[int]] = defaultdict(deque)
        for index, event in enumerate(events):
            self._turns[event.before.held, event.target].append(index)
        self._changed = [{e.before.held, e.after.held} - {None} for e in events]
        # Nothing may pass a step that the arm keeps coming back to, such as pressing a button.
        counts = Counter(_plain(e.action) for e in events if not (e.before.held or e.after.held))
        self._barriers = {i for i, event in enumerate(events) if counts[_plain(event.action)] > 1}

    @property
    def next_shown(self) -> s.Action | None:
        return next((_plain(event.action) for event in self._left.values()), None)

    def turn_of(self, name: str) -> float:
        """When the teacher next went to this thing, with the same in hand."""
        return next(iter(self._turns.get((self._scene.held, name), ())), math.inf)

    def observe(self) -> Situation:
        return self._scene

    def now(self) -> float:
        return 0.0

    def published(self, test: s.Condition, roles: Roles) -> Published:
        return Published(math.inf, math.inf)

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        for action in map(_plain, actions):
            target = action.target if isinstance(action, s.Run) else None
            turns = self._turns[self._scene.held, str(target) if target else None]
            index = next((i for i in turns if _plain(self._events[i].action) == action), None)
            if index is None or not self._may_come_now(index):
                raise _DiffersError(action)
            turns.remove(index)
            self._do(index)

    def _may_come_now(self, index: int) -> bool:
        event = self._events[index]
        touched = {event.target, *self._changed[index]} - {None}
        for earlier, other in self._left.items():
            if earlier == index:
                break
            if {earlier, index} & self._barriers or not touched.isdisjoint(self._changed[earlier]):
                return False
            if other.target in self._changed[index]:
                return False
            if event.released and other.before.support.get(other.grasped or "") == event.target:
                return False  # the teacher cleared the place first
        return True

    def _do(self, index: int) -> None:
        """The scene changes as it did from this event to the next."""
        event = self._left.pop(index)
        following = self._events[index + 1 : index + 2]
        old, new = event.before, following[0].before if following else event.after
        if (
            next(iter(self._left), math.inf) > index
            and len(self._left) == len(self._events) - index - 1
        ):
            self._scene = new  # all that came before has been done, and nothing else
            return
        things = {
            n: t for n, t in self._scene.things.items() if n in new.things or n not in old.things
        }
        things |= {name: each for name, each in new.things.items() if old.things.get(name) != each}
        features = {
            name: each for name, each in new.features.items() if old.features.get(name) != each
        }
        scene = structs.replace(new, things=things, features=self._scene.features | features)
        self._scene = scene.reuse(new)

    async def wait(self, step: str, wait: s.Wait, is_over: Callable[[], bool]) -> bool:
        return not wait.condition or is_over()

    async def choose(self, words: str) -> str:
        raise _DiffersError(None)

    async def confirm(self, text: str, step: s.Step) -> bool:
        """Yes, if the teacher went on to do it."""
        inner = (each for _, each in s.walk([step]) if isinstance(each, s.Action))
        first = next((each for each in inner if not isinstance(each, s.Wait)), None)
        coming = [*self._left.values()][: 1 if isinstance(step, s.Until) else None]
        if isinstance(first, s.Run):
            return any(isinstance(e.action, s.Run) and e.action.name == first.name for e in coming)
        return any(event.action == first for event in coming)

    async def consult(self, failure: Failure) -> bool:
        raise _DiffersError(None)
