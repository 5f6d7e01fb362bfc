"""Runs a plan's steps. It observes the world before each, and asks when it cannot go on, or when
other readings of the demonstrations would act otherwise."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby, zip_longest
from typing import NamedTuple, Protocol, assert_never

from msgspec import structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.affordances import HELD, HOPELESS, Affordances, TargetFeatures
from tutee.plans.checkpoint import Checkpoint, Expectation
from tutee.plans.doubts import Doubt
from tutee.plans.edits import rewritten
from tutee.plans.goal_check import EndState, GoalCheck, check_goal
from tutee.plans.recovery import Failure, FailureCause, Recovery, recoveries_for
from tutee.plans.rival_check import RivalCheck
from tutee.plans.situation import BLIND, NO_ROLES, Event, Roles, Situation
from tutee.plans.target_descriptions import lasting
from tutee.plans.wording import ENGLISH, Wording

MOST_ACTIONS = 1000  # in one run, whatever its loops say
MOST_TURNS = 10_000  # of all its loops, even those that do nothing
MOST_RECOVERIES = 4  # tried alone for one step, or one thing
CHAINED = 10  # skills that are planned and blended at a time

Numbered = Sequence[tuple[str, s.Step]]


class ActionFailedError(Exception):
    """An action did not work, and the arm is at rest."""


class Published(NamedTuple):
    """When what a condition turns on was last published, and when it last changed."""

    at: float = math.inf
    changed_at: float = -math.inf


class Environment(Protocol):
    """What carries a plan out. Any error but ActionFailedError ends the run."""

    def observe(self) -> Situation: ...

    def now(self) -> float: ...

    def published(self, test: s.Condition, roles: Roles) -> Published: ...

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        """One action other than a wait, or skills to blend. A target is an object's name."""

    async def wait(self, step: str, wait: s.Wait, is_over: Callable[[], bool]) -> bool:
        """Until its seconds have passed or it `is_over`. False if it times out first."""

    async def choose(self, words: str) -> str:
        """The name of the one object that a person's words mean."""

    async def confirm(self, text: str, step: s.Step) -> bool:
        """Asks the teacher whether to do the step, or the steps in it."""

    async def consult(self, failure: Failure) -> bool:
        """Asks the teacher whether to try again; if not, the step or the thing is skipped."""


class _StepError(Exception):
    def __init__(
        self, cause: FailureCause, about: str | s.Condition, text: str, step: str, roles: Roles
    ) -> None:
        self.failure = Failure(cause, about, text, step, roles)


class _Turn(NamedTuple):
    number: str
    loop: s.Each
    it: str


@dataclass
class Interpreter:
    """Owns one run's checkpoint, and its counts of actions and of turns of loops."""

    environment: Environment
    recoveries: Sequence[Recovery] = ()
    affordances: Affordances = field(default_factory=Affordances)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    notes: list[str] = field(default_factory=list)
    doubts: Sequence[Doubt] = ()
    ends: Sequence[EndState] = ()
    say: Wording = ENGLISH
    prefer: Callable[[str], float] = lambda _: 0  # the least goes first, of things that come equal
    _actions: int = 0
    _turns: int = 0
    _is_overridden: bool = False  # the teacher has said to try, however hopeless it seems

    async def run(self, steps: Sequence[s.Step]) -> GoalCheck:
        """`steps` name skills only: other plans have been written out."""
        self.checkpoint.start_clock(self.environment.now())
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
                self._expect(group[0][0], None, _aims(group[0][1]))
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
            await self._put(number, step, roles)
        elif isinstance(step, s.Wait):
            await self._wait(number, step, roles)
        elif isinstance(step, s.Run) and not _is_plain(step):
            await self._skill(number, step, roles)
        elif isinstance(step, s.Action):
            await self._act(number, [a for _, a in group if isinstance(a, s.Action)], roles)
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
            except _StepError as error:
                failure = error.failure
            if recovery := await self._recover(failure, tried):
                if recovery.finish:
                    return True
            elif await self.environment.consult(failure):
                tried, self._is_overridden = [], True
            else:
                self.notes.append(self.say("skipped", problem=failure.text))
                return False

    async def _recover(self, failure: Failure, tried: list[object]) -> Recovery | None:
        scene, roles = self.environment.observe(), failure.roles
        in_the_way = [scene.above.get(name or "") for name in (roles.it, roles.that)]
        for recovery in recoveries_for(failure, self.recoveries, scene):
            if (recovery, in_the_way) not in tried and len(tried) < MOST_RECOVERIES:
                tried.append((recovery, in_the_way))
                inside = f"{failure.step}.recovery"
                try:
                    await self._run_block(s.numbered(recovery.steps, inside), roles, False)
                except _StepError:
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
                raise _StepError("endless", step.condition, text, number, roles)
            await self._count_turn()
            state.begun = True
            await self._run_block(s.numbered(step.steps, number), roles, recovers)
            self.checkpoint.end_turn(number)

    async def _test(self, number: str, step: s.If | s.Until, roles: Roles) -> bool:
        test, confirm = step.condition, self.environment.confirm
        if isinstance(test, s.Wanted):
            return await confirm(self.say("shall_i", what=test.what), step) != test.negated
        holds = self._all_hold(number, [test], roles)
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
                self._expect(f"{it} is {end.words}", it, ends)
            elif not is_done:
                self._expect(it, it, ends)
            self.checkpoint.end_turn(number)

    async def _is_wanted(self, turn: _Turn, siblings: Collection[str], roles: Roles) -> bool:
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
                raise TuteeError("declined", "The answer was no.")
        return True

    def _next(self, loops: Sequence[tuple[str, s.Each]], roles: Roles) -> _Turn | None:
        """The first loop's next thing. But what is in hand goes first, and what is under
        something waits for the later loops, which may uncover it."""
        scene, waiting = self.environment.observe(), None
        if scene.is_blind:
            raise _StepError("missing", "sight", BLIND, loops[0][0], roles)
        for number, loop in loops:
            if it := self.checkpoint[number].it:
                return _Turn(number, loop, it)
        for only in (scene.held, None)[not scene.held :]:
            for number, loop in loops:
                for it in self._pending(number, loop, scene, roles, only):
                    if it not in scene.above or not _needs_it_clear(loop):
                        return self._doubts_first(_Turn(number, loop, it), loops, scene, roles)
                    waiting = waiting or _Turn(number, loop, it)
                    if loop.order:
                        break
        return waiting

    def _doubts_first(
        self, turn: _Turn, loops: Sequence[tuple[str, s.Each]], scene: Situation, roles: Roles
    ) -> _Turn:
        """If another loop might be the one for this thing, that is asked before it is moved."""
        for number, loop in loops if self.doubts and s.lifts(turn.loop) else ():
            is_disputed = s.lifts(loop) and turn.it in self._rivals.disputed_things(
                loop, scene, roles
            )
            if is_disputed and any(self._pending(number, loop, scene, roles, turn.it)):
                return _Turn(number, loop, turn.it)
        return turn

    def _pending(
        self, number: str, loop: s.Each, scene: Situation, roles: Roles, only: str | None = None
    ) -> Iterator[str]:
        state, roles = self.checkpoint[number], self._with_used(roles)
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
            if any(self._all_hold(number, end, own, scene) for end in ends):
                self.checkpoint.pass_over(number, name)
                state.turns += 1
            elif not loop.given or self._all_hold(number, [loop.given], own, scene):
                yield name

    def _most_turns(self, number: str, loop: s.Each, scene: Situation, roles: Roles) -> float:
        if not isinstance(loop.at_most, str):
            return loop.at_most or math.inf
        self._all_hold(number, [s.Reads(loop.at_most, 0, above=True)], roles, scene)  # is a number
        return float(scene.features[loop.at_most])

    async def _turn(self, number: str, loop: s.Each, roles: Roles) -> None:
        """Begins at the step that was cut short, or else at the last one with effects, if those
        effects have come about."""
        steps = s.numbered(loop.steps, number)
        acting = [i for i, (_, step) in enumerate(steps) if s.outcomes([step])]
        for first in (i for i in acting if i == acting[-1] or self.checkpoint[steps[i][0]].begun):
            if any(self._all_hold(number, end, roles) for end in s.outcomes([loop.steps[first]])):
                for earlier, _ in steps[:first]:
                    self.checkpoint[earlier].done = True
        await self._run_block(steps, roles, recovers=False)

    async def _count_turn(self) -> None:
        await asyncio.sleep(0)  # a loop that moves nothing must not keep a stop waiting
        self._turns += 1
        if self._turns > MOST_TURNS:
            raise TuteeError("too_large", f"One run's loops take at most {MOST_TURNS} turns.")

    # Actions.

    async def _wait(self, number: str, step: s.Wait, roles: Roles) -> None:
        checkpoint, test, roles = self.checkpoint, step.condition, self._with_used(roles)
        last_ended = checkpoint.waited_at.get(number, checkpoint.began_at or 0)
        needs_change = step.anew and checkpoint.acted_at >= (checkpoint.began_at or 0)
        # A number changes all the time, so only a word's change shows that it was false.
        is_word = isinstance(test, s.Reads) and not (test.above or test.below)

        def is_over() -> bool:
            try:
                holds = test and self.environment.observe().holds(test, roles)
            except InputError:  # nothing is published just now
                holds = False
            if not test or not holds:
                checkpoint[number].was_false = True
                return False
            at, changed_at = self.environment.published(test, roles)
            was_false = checkpoint[number].was_false or (is_word and changed_at > last_ended)
            return at >= checkpoint.acted_at and (was_false or not needs_change)

        if not await self.environment.wait(number, step, is_over) and test:
            words = self.say.condition(test, roles.it)
            text = self.say("timed_out", seconds=step.timeout, condition=words)
            raise _StepError("endless", test, text, number, roles)
        checkpoint.waited_at[number] = self.environment.now()

    async def _put(self, number: str, step: s.Put, roles: Roles) -> None:
        load = await self._target(number, s.Run("put", target=step.thing), roles)
        own, other = Roles(load), step.other
        if isinstance(other, str):
            other = s.Which(name=await self._target(number, s.Run("put", target=other), roles))
        placed = s.Placed(s.IT, step.relation, lasting(other))
        if self._all_hold(number, [placed], own):
            return
        # Both skills are chosen first, so that nothing is picked up in vain.
        target = await self._target(number, s.Run("put", target=other), own)
        if step.relation == "on" and not other.grid:
            target = self.environment.observe().top_of(target, but=load)
        name = self._likeliest(number, step.relation, Roles(load, target))
        there = s.Which(name=target, grid=other.grid)
        release = s.Run(name, step.speed, 1, there, (s.Holding(s.IT),), (placed,))
        if self.environment.observe().held != load:
            needs = (s.Holding(negated=True), s.Covered(s.IT, negated=True))
            self._require(number, "put", needs, Roles(load, load))
            name = self._likeliest(number, HELD, Roles(load, load))
            await self._skill(number, s.Run(name, step.speed, 1, s.IT, (), (s.Holding(s.IT),)), own)
        start = other.grid and (*other.grid.start, 0.0)  # the skill would put it on the object
        await self._skill(number, structs.replace(release, shift=start), own)

    def _likeliest(self, number: str, effect: str, roles: Roles) -> str:
        target, load = roles.that or "", None if effect == HELD else roles.it
        ranked = self.affordances.ranked(
            effect, TargetFeatures.of(self.environment.observe(), target, load)
        )
        if ranked and (ranked[0][1] >= HOPELESS or self._is_overridden):
            return ranked[0][0]
        if effect == HELD:
            text = self.say("no_skill_to_pick", name=target)
        else:
            text = self.say("no_skill_to_put", relation=self.say.relation(effect), name=target)
        raise _StepError("failed", ranked[0][0] if ranked else "put", text, number, roles)

    async def _skill(self, number: str, step: s.Run, roles: Roles) -> None:
        if step.gives and self._all_hold(number, step.gives, roles):
            return
        target = await self._target(number, step, roles) if step.target else None
        aimed = roles._replace(that=target or roles.that)
        self._require(number, step.name, step.needs, aimed)
        before = self.environment.observe()
        effect = None if self._is_overridden else _effect(step)
        case = TargetFeatures.of(before, target) if target in before.things else None
        if effect and case and self.affordances.is_hopeless(step.name, effect, case):
            text = self.say("hopeless", skill=step.name, name=target)
            raise _StepError("failed", step.name, text, number, aimed)
        action = s.Run(step.name, step.speed, 1, target, shift=_shift(step, target, before))
        await self._act(number, [action], aimed, bool(step.gives))
        after = self.environment.observe()
        self._note(step, Event(action, before, after))
        if roles.it and roles.it not in after.things:
            return  # it has gone out of sight, as things in a bin do
        for test in step.gives:
            if not self._all_hold(number, [test], roles, after):
                words = self.say.condition(s.opposite(test), roles.it)
                text = self.say("no_effect", skill=step.name, condition=words)
                raise _StepError("failed", step.name, text, number, aimed)

    def _note(self, step: s.Run, event: Event) -> None:
        """What the goal check is to look for."""
        if event.target:
            self.checkpoint.used.add((step.name, event.target))
        if event.grasped:
            self.checkpoint.forget_place(event.grasped)
        grid = step.target.grid if isinstance(step.target, s.Which) else None
        if load := event.released:
            relation: s.Relation = event.placed[0] if event.placed else "on"
            other = event.placed[1] if event.placed and not grid else event.target
            there = s.Placed(s.IT, relation, s.Which(name=other, grid=grid))
            self._expect(load, load, [(there,)] if grid or event.placed else [])

    def _expect(self, key: str, it: str | None, any_of: list[tuple[s.Condition, ...]]) -> None:
        if any_of:
            self.checkpoint.expected[key] = Expectation(it, any_of)

    async def _act(
        self, number: str, actions: list[s.Action], roles: Roles, is_checked: bool = False
    ) -> None:
        state, first = self.checkpoint[number], actions[0]
        about = first.name if isinstance(first, s.Run) else ""
        if state.begun and not is_checked:
            state.begun = False
            text = self.say("interrupted", steps=self.say.steps(actions))
            if not await self.environment.consult(
                Failure("interrupted", about, text, number, roles)
            ):
                return
        self._actions += len(actions)
        if self._actions > MOST_ACTIONS:
            raise TuteeError("too_large", f"One run does at most {MOST_ACTIONS} steps.")
        state.begun, self._is_overridden = True, False
        self.checkpoint.acted_at = self.environment.now()
        try:
            await self.environment.act(number, actions)
        except ActionFailedError as error:
            state.begun = False
            text = self.say("failed", step=self.say.heading(first), reason=error)
            raise _StepError("failed", about, text, number, roles) from error
        state.begun = False

    async def _target(self, number: str, step: s.Run, roles: Roles) -> str:
        which, chosen = step.target or "", self.checkpoint.chosen
        if isinstance(which, str):
            if which not in chosen:
                chosen[which] = await self.environment.choose(which)
            return chosen[which]
        scene, roles = self.environment.observe(), self._with_used(roles)
        found = sorted(scene.targets(which, roles), key=lambda name: name in scene.above)
        found = sorted(scene.aims(which, found, roles.it), key=self.prefer)
        if len(choices := self._rivals.targets(step, scene, roles, found)) == 1:
            return choices[0]
        for name in choices:
            what = self.say.heading(s.Run(step.name, target=name))
            if await self.environment.confirm(self.say("unsure", what=what), step):
                self._rivals.settle(step, choices, name)
                return name
        key = "not_found_for" if roles.it and not which.role else "not_found"
        text = self.say(key, thing=self.say.thing(which, "a", roles.it), name=roles.it)
        raise _StepError("missing", step.name, text, number, roles)

    # Conditions.

    def _with_used(self, roles: Roles) -> Roles:
        return roles._replace(used=frozenset(self.checkpoint.used))

    def _require(self, number: str, skill: str, needs: Sequence[s.Condition], roles: Roles) -> None:
        for test in needs:
            if not self._all_hold(number, [test], roles):
                words = self.say.condition(s.opposite(test), roles.it, roles.that)
                text = self.say("unready", skill=skill, condition=words)
                raise _StepError("unready", test, text, number, roles)

    def _all_hold(
        self,
        number: str,
        tests: Sequence[s.Condition],
        roles: Roles,
        scene: Situation | None = None,
    ) -> bool:
        scene = scene or self.environment.observe()
        try:
            return all(scene.holds(test, roles) for test in tests)
        except InputError as error:
            raise _StepError("missing", "sight", str(error), number, roles) from error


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


def _shift(step: s.Run, target: str | None, scene: Situation) -> tuple[float, float, float] | None:
    """With a grid, the skill puts a thing in the first cell, and is shifted for the others."""
    grid = step.target.grid if isinstance(step.target, s.Which) else None
    if not (grid and target and (cell := scene.free_cell(target, grid))):
        return step.shift
    x, y, z = step.shift or (0, 0, 0)
    return x + cell[0] - grid.start[0], y + cell[1] - grid.start[1], z + cell[2] * grid.rise


def _effect(step: s.Run) -> str | None:
    """What it is for, as affordances name it."""
    match step.gives:
        case (s.Holding(negated=False), *_):
            return HELD
        case (s.Placed(relation=relation, negated=False, other=s.Which(grid=None)), *_):
            return relation
    return None
