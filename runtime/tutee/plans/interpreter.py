"""Runs a plan's steps. It observes the world before each, and asks when it cannot go on, or when
other readings of the demonstrations would act otherwise."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby, zip_longest
from typing import NamedTuple, assert_never

from msgspec import structs

from tutee.errors import DeclinedError, TuteeError
from tutee.plans import steps as s
from tutee.plans.action_runner import ActionRunner
from tutee.plans.affordances import Affordances
from tutee.plans.checkpoint import Checkpoint
from tutee.plans.doubts import Doubt
from tutee.plans.edits import rewritten
from tutee.plans.environment import Environment
from tutee.plans.feature_states import States, StateWatch
from tutee.plans.goal_check import EndState, GoalCheck, check_goal
from tutee.plans.recovery import Failure, Recovery, StepError, recoveries_for
from tutee.plans.rival_check import RivalCheck
from tutee.plans.situation import BLIND, NO_ROLES, Roles, Situation
from tutee.plans.wording import ENGLISH, Wording

MAX_TURNS = 10_000  # of all its loops, even those that do nothing
MAX_RECOVERIES = 4  # tried alone for one step, or one thing
CHAINED = 10  # skills that are planned and blended at a time

Numbered = Sequence[tuple[str, s.Step]]


class _Iteration(NamedTuple):
    number: str
    loop: s.Each
    it: str


@dataclass
class Interpreter:
    """Owns one run's checkpoint, and its count of turns of loops."""

    environment: Environment
    recoveries: Sequence[Recovery] = ()
    affordances: Affordances = field(default_factory=Affordances)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    notes: list[str] = field(default_factory=list)
    doubts: Sequence[Doubt] = ()
    ends: Sequence[EndState] = ()
    say: Wording = ENGLISH
    prefer: Callable[[str], float] = lambda _: 0  # the least goes first, of things that come equal
    states: States = field(default_factory=dict)
    _turns: int = 0

    async def run(self, steps: Sequence[s.Step]) -> GoalCheck:
        """`steps` name skills only: other plans have been written out."""
        self.checkpoint.start_clock(self.environment.now())
        self._actions = ActionRunner(
            self.environment,
            self.checkpoint,
            self.affordances,
            self._rivals,
            StateWatch(self.states, steps),
            self.say,
            self.prefer,
        )
        await self._run_block(s.numbered(rewritten(steps, _repeated)), NO_ROLES, recovers=True)
        return check_goal(self.ends, self.checkpoint, self.environment.observe(), self.say)

    @cached_property
    def _rivals(self) -> RivalCheck:
        return RivalCheck(self.doubts)

    async def _run_block(self, steps: Numbered, roles: Roles, recovers: bool) -> None:
        """With `recovers`, a failure is dealt with at the step. Otherwise a loop around it does."""
        passed: list[str] = []
        for group in _groups([each for each in steps if not self.checkpoint[each[0]].done]):
            attempt = partial(self._run_group, group, roles, recovers)
            if not recovers:
                await attempt()
            elif not await self._with_recovery(attempt):
                self.checkpoint.expect(group[0][0], None, _aims(group[0][1]))
            passed += [number for number, _ in group]
            # If a thing is dropped, it must be picked up again. Once it has been put down, or
            # waited for, nothing before may be repeated: it may now be in a running machine.
            is_in_hand = self.environment.observe().held
            for number, step in group:
                self.checkpoint[number].done = recovers or not s.gives(step)
            while passed and not is_in_hand:
                self.checkpoint[passed.pop()].done = True

    async def _run_group(self, group: Numbered, roles: Roles, recovers: bool) -> None:
        number, step = group[0]
        if isinstance(step, s.Each):
            await self._each([(n, e) for n, e in group if isinstance(e, s.Each)], roles)
        elif isinstance(step, s.If):
            await self._if(number, step, roles, recovers)
        elif isinstance(step, s.Until):
            await self._until(number, step, roles, recovers)
        elif isinstance(step, s.Put):
            await self._actions.put(number, step, roles)
        elif isinstance(step, s.Wait):
            await self._actions.wait(number, step, roles)
        elif isinstance(step, s.Run) and not _is_plain(step):
            await self._actions.skill(number, step, roles)
        elif isinstance(step, s.Action):
            await self._actions.act(number, [a for _, a in group if isinstance(a, s.Action)], roles)
        else:
            assert_never(step)

    # Failures.

    async def _with_recovery(self, attempt: Callable[[], Awaitable[None]]) -> bool:
        """Tries until it works, with the recoveries that it knows and then with the teacher.
        False if the teacher has it skipped."""
        tried: list[object] = []
        while True:
            try:
                await attempt()
                return True
            except StepError as error:
                failure = error.failure
            if recovery := await self._recover(failure, tried):
                if recovery.finish:
                    return True
            elif await self.environment.consult(failure):
                tried, self._actions.is_overridden = [], True
            else:
                self.notes.append(self.say("skipped", problem=failure.text))
                return False

    async def _recover(self, failure: Failure, tried: list[object]) -> Recovery | None:
        scene, roles = self.environment.observe(), failure.roles
        in_the_way = [scene.above.get(name or "") for name in (roles.it, roles.that)]
        for recovery in recoveries_for(failure, self.recoveries, scene):
            if (recovery, in_the_way) not in tried and len(tried) < MAX_RECOVERIES:
                tried.append((recovery, in_the_way))
                inside = f"{failure.step}.recovery"
                try:
                    await self._run_block(s.numbered(recovery.steps, inside), roles, False)
                except StepError:
                    continue
                finally:
                    self.checkpoint.clear_inside(inside)
                self.notes.append(self.say("recovered", problem=failure.text))
                return recovery
        return None

    # Branches and loops.

    async def _if(self, number: str, step: s.If, roles: Roles, recovers: bool) -> None:
        state = self.checkpoint[number]
        if state.branch is None:
            state.branch = await self._test(number, step, roles)
        inner = step.then if state.branch else step.otherwise
        if inner is not None:
            field = "then" if state.branch else "otherwise"
            await self._run_block(s.numbered(inner, number, field), roles, recovers)
            return
        case = s.opposite(step.condition)
        text = self.say("unsaid", condition=self.say.condition(case))
        failure = Failure("unsaid", case, text, number, roles)
        if not await self._recover(failure, []) and await self.environment.consult(failure):
            state.branch = None
            await self._if(number, step, roles, recovers)

    async def _until(self, number: str, step: s.Until, roles: Roles, recovers: bool) -> None:
        state = self.checkpoint[number]
        while state.begun or not await self._test(number, step, roles):
            if state.turns >= step.at_most:
                state.turns, end = 0, self.say.condition(step.condition)
                text = self.say("endless", count=step.at_most, condition=end)
                raise StepError("endless", step.condition, text, number, roles)
            await self._count_turn()
            state.begun = True
            await self._run_block(s.numbered(step.steps, number), roles, recovers)
            self.checkpoint.end_turn(number)

    async def _test(self, number: str, step: s.If | s.Until, roles: Roles) -> bool:
        test, confirm = step.condition, self.environment.confirm
        if isinstance(test, s.Wanted):
            return await confirm(self.say("shall_i", what=test.what), step) != test.negated
        holds = self._actions.all_hold(number, [test], roles)
        if not self._rivals.dispute_test(step, self.environment.observe(), roles, holds):
            return holds
        what = self.say.steps(step.then if isinstance(step, s.If) else step.steps)
        return await confirm(self.say("unsure", what=what), step) == isinstance(step, s.If)

    async def _each(self, loops: Sequence[tuple[str, s.Each]], roles: Roles) -> None:
        while turn := self._next(loops, roles):
            number, loop, it = turn
            await self._count_turn()
            state = self.checkpoint[number]
            if not state.it:
                if not await self._is_wanted(turn, dict(loops), roles):
                    self.checkpoint.pass_over(number, it)
                    continue
                state.it, state.home = it, self.environment.observe().support.get(it)
                state.taken += 1
            own = roles._replace(it=it, home=state.home, turn=state.taken)
            is_done = await self._with_recovery(partial(self._turn, number, loop, own))
            ends = s.outcomes(loop.steps)
            if ends and isinstance(end := ends[0][0], s.Is):
                self.checkpoint.expect(f"{it} is {end.words}", it, ends)
            elif not is_done:
                self.checkpoint.expect(it, it, ends)
            self.checkpoint.end_turn(number)

    async def _is_wanted(self, turn: _Iteration, siblings: Collection[str], roles: Roles) -> bool:
        """Asks if another reading would leave this thing, or take another first."""
        (_, loop, it), scene = turn, self.environment.observe()
        taken_by = self.checkpoint.confirmed.get(it)
        if taken_by in siblings and taken_by != turn.number and s.lifts(loop):
            return False
        if it in self._rivals.disputed_things(loop, scene, roles):
            text = self.say("unsure_of", name=it, what=self.say.steps(loop.steps))
            if not await self.environment.confirm(text, loop):
                return False
            if s.lifts(loop):
                self.checkpoint.confirmed[it] = turn.number
        if self._rivals.dispute_order(loop, scene, it, self._pending(*turn[:2], scene, roles)):
            text = self.say("unsure", what=self.say("unsure_next", name=it))
            if not await self.environment.confirm(text, loop):
                raise DeclinedError
        return True

    def _next(self, loops: Sequence[tuple[str, s.Each]], roles: Roles) -> _Iteration | None:
        """The first loop's next thing. But what is in hand goes first, and what is under
        something waits for the later loops, which may uncover it."""
        scene, waiting = self.environment.observe(), None
        if scene.is_blind:
            raise StepError("missing", "sight", BLIND, loops[0][0], roles)
        for number, loop in loops:
            if it := self.checkpoint[number].it:
                return _Iteration(number, loop, it)
        for only in (scene.held, None) if scene.held else (None,):
            for number, loop in loops:
                for it in self._pending(number, loop, scene, roles, only):
                    if it not in scene.above or not _needs_it_clear(loop):
                        return self._doubts_first(_Iteration(number, loop, it), loops, scene, roles)
                    waiting = waiting or _Iteration(number, loop, it)
                    if loop.order:
                        break
        return waiting

    def _doubts_first(
        self, turn: _Iteration, loops: Sequence[tuple[str, s.Each]], scene: Situation, roles: Roles
    ) -> _Iteration:
        """If another loop might be the one for this thing, that is asked before it is moved."""
        for number, loop in loops if self.doubts and s.lifts(turn.loop) else ():
            disputed = self._rivals.disputed_things(loop, scene, roles) if s.lifts(loop) else []
            if turn.it in disputed and any(self._pending(number, loop, scene, roles, turn.it)):
                return _Iteration(number, loop, turn.it)
        return turn

    def _pending(
        self, number: str, loop: s.Each, scene: Situation, roles: Roles, only: str | None = None
    ) -> Iterator[str]:
        state, roles = self.checkpoint[number], self.checkpoint.with_used(roles)
        seen, ends = set(state.seen), s.outcomes(loop.steps)
        found = [*scene.find(loop.thing, roles), *self._rivals.disputed_things(loop, scene, roles)]
        names = [name for name in dict.fromkeys(found) if name not in seen]
        groups = scene.ranked(names, loop.order) if loop.order else [names]
        for name in (name for group in groups for name in sorted(group, key=self.prefer)):
            own = roles._replace(it=name)
            if only and name != only:
                continue
            if state.turns >= self._most_turns(number, loop, scene, roles):
                return
            if any(self._actions.all_hold(number, end, own, scene) for end in ends):
                self.checkpoint.pass_over(number, name)
                state.turns += 1
            elif not loop.given or self._actions.all_hold(number, [loop.given], own, scene):
                yield name

    def _most_turns(self, number: str, loop: s.Each, scene: Situation, roles: Roles) -> float:
        if not isinstance(loop.at_most, str):
            return loop.at_most or math.inf
        # This raises unless the feature is published, as a number.
        self._actions.all_hold(number, [s.Reads(loop.at_most, 0, above=True)], roles, scene)
        return float(scene.features[loop.at_most])

    async def _turn(self, number: str, loop: s.Each, roles: Roles) -> None:
        """Begins at the step that was cut short, or else at the last one with effects, if those
        effects have come about."""
        steps = s.numbered(loop.steps, number)
        acting = [i for i, (_, step) in enumerate(steps) if s.outcomes([step])]
        for first in (i for i in acting if i == acting[-1] or self.checkpoint[steps[i][0]].begun):
            if any(
                self._actions.all_hold(number, end, roles)
                for end in s.outcomes([loop.steps[first]])
            ):
                for earlier, _ in steps[:first]:
                    self.checkpoint[earlier].done = True
        await self._run_block(steps, roles, recovers=False)

    async def _count_turn(self) -> None:
        await asyncio.sleep(0)  # a loop that moves nothing must not keep a stop waiting
        self._turns += 1
        if self._turns > MAX_TURNS:
            raise TuteeError("too_large", f"One run's loops take at most {MAX_TURNS} turns.")


def _repeated(_: str, step: s.Step) -> list[s.Step]:
    return [structs.replace(step, times=1)] * step.times if isinstance(step, s.Run) else [step]


def _groups(steps: Numbered) -> Iterator[Numbered]:
    """Plain skills that follow each other are blended, and loops that do are worked together.
    The skill before a wait plays alone, since the wait must know when it began."""

    def sort_of(pair: tuple[tuple[str, s.Step], tuple[str, s.Step] | None]) -> object:
        (_, step), following = pair
        is_awaited = following and isinstance(following[1], s.Wait)
        return (_is_plain(step) and not is_awaited) or type(step)

    for sort, run in groupby(zip_longest(steps, steps[1:]), key=sort_of):
        group = [step for step, _ in run]
        size = CHAINED if sort is True else len(group) if sort is s.Each else 1
        yield from (group[first : first + size] for first in range(0, len(group), size))


def _is_plain(step: s.Step) -> bool:
    return isinstance(step, s.Run) and not (step.target or step.needs or step.gives)


def _needs_it_clear(loop: s.Each) -> bool:
    needs = (test for step in loop.steps if isinstance(step, s.Run) for test in step.needs)
    return s.lifts(loop) or s.Covered(s.IT, negated=True) in needs


def _aims(step: s.Step) -> list[tuple[s.Condition, ...]]:
    """What a step outside any loop is for."""
    if isinstance(step, s.Put):
        thing, other = (s.Which(e) if isinstance(e, str) else e for e in (step.thing, step.other))
        return [(s.Placed(thing, step.relation, other),)]
    return s.outcomes([step])
