"""Runs a plan's steps. It observes the world before each, and asks when it cannot go on."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Protocol, assert_never

from msgspec import Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans import wording
from tutee.plans.affordances import HELD, HOPELESS, Affordances, TargetFeatures
from tutee.plans.edits import rewritten
from tutee.plans.recovery import Failure, FailureCause, Recovery, recoveries_for
from tutee.plans.situation import BLIND, NO_ROLES, Roles, Situation

MOST_ACTIONS = 1000  # in one run, whatever its loops say
MOST_TURNS = 10_000  # of all its loops, even those that do nothing
MOST_RECOVERIES = 4  # tried alone for one step, or one thing
CHAINED = 10  # skills that are planned and blended at a time

Numbered = Sequence[tuple[str, s.Step]]


class ActionFailedError(Exception):
    """An action did not work, and the arm is at rest."""


class Environment(Protocol):
    """What carries a plan out. Any error but ActionFailedError ends the run."""

    def observe(self) -> Situation: ...

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        """One action, or skills to blend. A target is an object's name."""

    async def choose(self, words: str) -> str:
        """The name of the one object that a person's words mean."""

    async def confirm(self, text: str) -> bool: ...

    async def consult(self, failure: Failure) -> bool:
        """Asks the teacher whether to try again; if not, the step or the thing is skipped."""


class StepState(Struct, omit_defaults=True):
    begun: bool = False
    done: bool = False
    branch: bool | None = None  # that an `if` took
    it: str | None = None  # that a loop is at
    seen: list[str] = []  # that it has finished with
    turns: int = 0


class Checkpoint(Struct):
    """How far a run has come. An interpreter that is given it goes on from there."""

    marks: dict[str, StepState] = {}  # by step number
    chosen: dict[str, str] = {}  # "which one?" is asked once, however often it is used

    def __getitem__(self, step: str) -> StepState:
        return self.marks.setdefault(step, StepState())

    @property
    def it(self) -> str | None:
        """The thing that the innermost loop is at."""
        return next((state.it for state in reversed(self.marks.values()) if state.it), None)

    def end_turn(self, loop: str) -> None:
        state = self[loop]
        state.seen += [state.it] if state.it else []
        state.it, state.begun, state.turns = None, False, state.turns + 1
        self.clear_inside(loop)

    def skip(self, failure: Failure) -> None:
        """Passes over what the teacher has dealt with: a loop's present thing, or else the step."""
        loops = [n for n, state in self.marks.items() if state.it and state.it == failure.roles.it]
        if loops and failure.cause != "unsaid":
            self.end_turn(loops[-1])
        else:
            self[failure.step].done = True

    def clear_inside(self, step: str) -> None:
        self.marks = {n: state for n, state in self.marks.items() if not n.startswith(f"{step}.")}


class _StepError(Exception):
    def __init__(self, cause: FailureCause, about: str, text: str, step: str, roles: Roles) -> None:
        self.failure = Failure(cause, about, text, step, roles)


@dataclass
class Interpreter:
    """Owns one run's checkpoint, and its counts of actions and of turns of loops."""

    environment: Environment
    recoveries: Sequence[Recovery] = ()
    affordances: Affordances = field(default_factory=Affordances)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    notes: list[str] = field(default_factory=list)
    _actions: int = 0
    _turns: int = 0
    _is_overridden: bool = False  # the teacher has said to try, however hopeless it seems

    async def run(self, steps: Sequence[s.Step]) -> None:
        """`steps` name skills only: other plans have been written out."""
        await self._run_block(s.numbered(rewritten(steps, _repeated)), NO_ROLES, recovers=True)

    async def _run_block(self, steps: Numbered, roles: Roles, recovers: bool) -> None:
        """With `recovers`, a failure is dealt with at the step. Otherwise a loop around it does."""
        for group in _groups([each for each in steps if not self.checkpoint[each[0]].done]):
            attempt = partial(self._run_group, group, roles, recovers)
            await (self._with_recovery(attempt) if recovers else attempt())
            for number, step in group:
                # In a loop, the world says whether a step with effects must be done again.
                self.checkpoint[number].done = recovers or not s.gives(step)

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
        elif isinstance(step, s.Run) and not _is_plain(step):
            await self._skill(number, step, roles)
        elif isinstance(step, s.Action):
            await self._act(number, [a for _, a in group if isinstance(a, s.Action)], roles)
        else:
            assert_never(step)

    async def _with_recovery(self, attempt: Callable[[], Awaitable[None]]) -> None:
        """Tries until it works, with the recoveries that it knows and then with the teacher."""
        tried: list[object] = []
        while True:
            try:
                await attempt()
                return
            except _StepError as error:
                failure = error.failure
            if recovery := await self._recover(failure, tried):
                if recovery.finish:
                    return
            elif await self.environment.consult(failure):
                tried, self._is_overridden = [], True
            else:
                self.notes.append(f"Skipped: {failure.text}")
                return

    async def _recover(self, failure: Failure, tried: list[object]) -> Recovery | None:
        scene = self.environment.observe()
        in_the_way = [scene.above.get(name or "") for name in failure.roles]
        for recovery in recoveries_for(failure, self.recoveries, scene):
            if (recovery, in_the_way) not in tried and len(tried) < MOST_RECOVERIES:
                tried.append((recovery, in_the_way))
                inside = f"{failure.step}.recovery"
                try:
                    await self._run_block(s.numbered(recovery.steps, inside), failure.roles, False)
                except _StepError:
                    continue
                finally:
                    self.checkpoint.clear_inside(inside)
                self.notes.append(f"Recovered as shown: {failure.text}")
                return recovery
        return None

    async def _if(self, number: str, step: s.If, roles: Roles, recovers: bool) -> None:
        state = self.checkpoint[number]
        if state.branch is None:
            state.branch = await self._test(number, step.condition, roles)
        inner = step.then if state.branch else step.otherwise
        if inner is not None:
            field = "then" if state.branch else "otherwise"
            await self._run_block(s.numbered(inner, number, field), roles, recovers)
            return
        case = wording.condition(s.opposite(step.condition))
        failure = Failure("unsaid", case, f"Nobody has said what to do if {case}.", number, roles)
        if not await self._recover(failure, []) and await self.environment.consult(failure):
            state.branch = None
            await self._if(number, step, roles, recovers)

    async def _until(self, number: str, step: s.Until, roles: Roles, recovers: bool) -> None:
        state = self.checkpoint[number]
        while state.begun or not await self._test(number, step.condition, roles):
            if state.turns >= step.at_most:
                state.turns, end = 0, wording.condition(step.condition)
                text = f"I have tried {step.at_most} times, and it is still not so that {end}."
                raise _StepError("endless", end, text, number, roles)
            await self._count_turn()
            state.begun = True
            await self._run_block(s.numbered(step.steps, number), roles, recovers)
            self.checkpoint.end_turn(number)

    async def _each(self, loops: Sequence[tuple[str, s.Each]], roles: Roles) -> None:
        while turn := self._next(loops, roles):
            number, loop, it = turn
            await self._count_turn()
            self.checkpoint[number].it = it
            await self._with_recovery(partial(self._turn, number, loop, roles._replace(it=it)))
            self.checkpoint.end_turn(number)

    def _next(
        self, loops: Sequence[tuple[str, s.Each]], roles: Roles
    ) -> tuple[str, s.Each, str] | None:
        """The first loop's next thing. But what is in hand goes first, and what is under
        something waits for the later loops, which may uncover it."""
        scene, waiting = self.environment.observe(), None
        if scene.is_blind:
            raise _StepError("missing", "sight", BLIND, loops[0][0], roles)
        for number, loop in loops:
            if it := self.checkpoint[number].it:
                return number, loop, it
        for held_only in (True, False)[not scene.held :]:
            for number, loop in loops:
                for it in self._pending(number, loop, scene, roles, held_only):
                    if it not in scene.above or not _needs_it_clear(loop):
                        return number, loop, it
                    waiting = waiting or (number, loop, it)
                    if loop.order:
                        break
        return waiting

    def _pending(
        self, number: str, loop: s.Each, scene: Situation, roles: Roles, held_only: bool
    ) -> Iterator[str]:
        state = self.checkpoint[number]
        seen = set(state.seen)
        names = [name for name in scene.find(loop.thing, roles) if name not in seen]
        if order := loop.order:
            names.sort(key=lambda name: scene.rank(name, order))
        ends = [s.gives(step) for step in loop.steps if s.gives(step)][-1:]
        for name in [name for name in names if name == scene.held or not held_only]:
            own = roles._replace(it=name)
            if state.turns >= (loop.at_most or math.inf):
                return
            if (
                ends
                and not isinstance(ends[0][0], s.Holding)
                and self._all_hold(number, ends[0], own, scene)
            ):
                state.seen.append(name)
                state.turns += 1
            elif not loop.given or self._all_hold(number, [loop.given], own, scene):
                yield name

    async def _turn(self, number: str, loop: s.Each, roles: Roles) -> None:
        """Begins after the last step with effects, if those have come about some other way."""
        steps, scene = s.numbered(loop.steps, number), self.environment.observe()
        last = max((i for i, step in enumerate(loop.steps) if s.gives(step)), default=None)
        is_done = last is not None and self._all_hold(
            number, s.gives(loop.steps[last]), roles, scene
        )
        await self._run_block(steps[last:] if is_done else steps, roles, recovers=False)

    async def _put(self, number: str, step: s.Put, roles: Roles) -> None:
        load = await self._target(number, "put", step.thing, roles)
        own, other = Roles(load), step.other
        if isinstance(other, str):
            other = s.Which(name=await self._target(number, "put", other, roles))
        other = structs.replace(other, top=step.relation == "on")
        placed = s.Placed(s.IT, step.relation, other)
        if self._all_hold(number, [placed], own):
            return
        # Both skills are chosen first, so that nothing is picked up in vain.
        target = await self._target(number, "put", other, own)
        name = self._likeliest(number, step.relation, Roles(load, target))
        release = s.Run(name, step.speed, 1, other, (s.Holding(s.IT),), (placed,))
        if self.environment.observe().held != load:
            needs = (s.Holding(negated=True), s.Covered(s.IT, negated=True))
            self._require(number, "put", needs, Roles(load, load))
            name = self._likeliest(number, HELD, Roles(load, load))
            await self._skill(number, s.Run(name, step.speed, 1, s.IT, (), (s.Holding(s.IT),)), own)
        await self._skill(number, release, own)

    def _likeliest(self, number: str, effect: str, roles: Roles) -> str:
        target, load = roles.that or "", None if effect == HELD else roles.it
        ranked = self.affordances.ranked(
            effect, TargetFeatures.of(self.environment.observe(), target, load)
        )
        if ranked and (ranked[0][1] >= HOPELESS or self._is_overridden):
            return ranked[0][0]
        what = "picks up" if effect == HELD else f"puts a thing {effect}"
        text = f"I have no skill that {what} something like the {target}."
        raise _StepError("failed", ranked[0][0] if ranked else "put", text, number, roles)

    async def _skill(self, number: str, step: s.Run, roles: Roles) -> None:
        if step.gives and self._all_hold(number, step.gives, roles):
            return
        target = step.target and await self._target(number, step.name, step.target, roles)
        aimed = Roles(roles.it, target or roles.that)
        self._require(number, step.name, step.needs, aimed)
        scene, effect = self.environment.observe(), None if self._is_overridden else _effect(step)
        case = TargetFeatures.of(scene, target) if target in scene.things else None
        if effect and case and self.affordances.is_hopeless(step.name, effect, case):
            text = f"I will not try {step.name}: it has not worked on things like the {target}."
            raise _StepError("failed", step.name, text, number, aimed)
        await self._act(number, [s.Run(step.name, step.speed, 1, target)], aimed, bool(step.gives))
        scene = self.environment.observe()
        if roles.it and roles.it not in scene.things:
            return  # it has gone out of sight, as things in a bin do
        for test in step.gives:
            if not self._all_hold(number, [test], roles, scene):
                text = f"After {step.name}, {wording.condition(s.opposite(test), roles.it)}."
                raise _StepError("failed", step.name, text, number, aimed)

    async def _act(
        self, number: str, actions: list[s.Action], roles: Roles, is_checked: bool = False
    ) -> None:
        state, first = self.checkpoint[number], actions[0]
        about = first.name if isinstance(first, s.Run) else wording.heading(first)
        if state.begun and not is_checked:
            state.begun = False
            text = f"I was stopped during {wording.worded(actions)}, and would begin that again."
            if not await self.environment.consult(
                Failure("interrupted", about, text, number, roles)
            ):
                return
        self._actions += len(actions)
        if self._actions > MOST_ACTIONS:
            raise TuteeError("too_large", f"One run does at most {MOST_ACTIONS} steps.")
        state.begun, self._is_overridden = True, False
        try:
            await self.environment.act(number, actions)
        except ActionFailedError as error:
            state.begun = False
            text = f"I could not {about}{f' at the {roles.that}' * bool(roles.that)}. {error}"
            raise _StepError("failed", about, text, number, roles) from error
        state.begun = False

    async def _target(self, number: str, about: str, which: s.Which | str, roles: Roles) -> str:
        if isinstance(which, str):
            if which not in self.checkpoint.chosen:
                self.checkpoint.chosen[which] = await self.environment.choose(which)
            return self.checkpoint.chosen[which]
        scene = self.environment.observe()
        if not (found := scene.targets(which, roles)):
            whose = f" for the {roles.it}" * bool(roles.it and not which.role)
            text = f"I cannot find {wording.thing(which, 'a', roles.it)}{whose}."
            raise _StepError("missing", about, text, number, roles)
        best = min(found, key=lambda name: name in scene.above)
        return scene.top_of(best, but=roles.it) if which.top else best

    def _require(self, number: str, about: str, needs: Sequence[s.Condition], roles: Roles) -> None:
        for test in needs:
            if not self._all_hold(number, [test], roles):
                text = f"I cannot {about}, as {wording.condition(s.opposite(test), roles.it)}."
                raise _StepError("unready", wording.condition(test), text, number, roles)

    async def _test(self, number: str, test: s.Condition, roles: Roles) -> bool:
        if isinstance(test, s.Wanted):
            return await self.environment.confirm(f"Shall I {test.what}?") != test.negated
        return self._all_hold(number, [test], roles)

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

    async def _count_turn(self) -> None:
        await asyncio.sleep(0)  # a loop that moves nothing must not keep a stop waiting
        self._turns += 1
        if self._turns > MOST_TURNS:
            raise TuteeError("too_large", f"One run's loops take at most {MOST_TURNS} turns.")


def _repeated(_: str, step: s.Step) -> list[s.Step]:
    return [structs.replace(step, times=1)] * step.times if isinstance(step, s.Run) else [step]


def _groups(steps: Numbered) -> Iterator[Numbered]:
    """Plain skills that follow each other are blended, and loops that do are worked together."""
    for sort, run in groupby(steps, key=lambda pair: _is_plain(pair[1]) or type(pair[1])):
        group = list(run)
        size = CHAINED if sort is True else len(group) if sort is s.Each else 1
        yield from (group[first : first + size] for first in range(0, len(group), size))


def _is_plain(step: s.Step) -> bool:
    return isinstance(step, s.Run) and not (step.target or step.needs or step.gives)


def _needs_it_clear(loop: s.Each) -> bool:
    needs = (test for step in loop.steps if isinstance(step, s.Run) for test in step.needs)
    return s.lifts(loop) or s.Covered(s.IT, negated=True) in needs


def _effect(step: s.Run) -> str | None:
    """What it is for, as affordances name it."""
    match step.gives:
        case (s.Holding(negated=False), *_):
            return HELD
        case (s.Placed(relation=relation, negated=False), *_):
            return relation
    return None
