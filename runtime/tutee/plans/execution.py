"""The one executor. It looks before every step, and asks when it cannot go on."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Protocol

from msgspec import Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans import wording
from tutee.plans.affordances import HELD, HOPELESS, Affordances, Case
from tutee.plans.editing import rewritten
from tutee.plans.recovery import Cause, Recovery, Trouble, recoveries_for
from tutee.plans.situation import BLIND, NOBODY, Roles, Situation

MOST_ACTIONS = 1000  # in one run, whatever its loops say
MOST_TURNS = 10_000  # of all its loops, even those that do nothing
MOST_RECOVERIES = 4  # tried alone for one step, or one thing
CHAINED = 10  # skills that are planned and blended at a time

Numbered = Sequence[tuple[str, s.Step]]


class FailedError(Exception):
    """An action did not work, and the arm is at rest."""


class Body(Protocol):
    """What carries a plan out. Any error but FailedError ends the run."""

    def look(self) -> Situation: ...

    async def act(self, step: str, actions: Sequence[s.Action]) -> None:
        """One action, or skills to blend. A target is an object's name."""

    async def choose(self, words: str) -> str:
        """The name of the one object that a person's words mean."""

    async def confirm(self, text: str) -> bool: ...

    async def consult(self, trouble: Trouble) -> bool:
        """Asks the teacher whether to try again; if not, the step or the thing is skipped."""


class Mark(Struct, omit_defaults=True):
    begun: bool = False
    done: bool = False
    branch: bool | None = None  # that an `if` took
    it: str | None = None  # that a loop is at
    seen: list[str] = []  # that it has finished with
    turns: int = 0


class Bookmark(Struct):
    """How far a run has come. Another executor that is given it goes on from there."""

    marks: dict[str, Mark] = {}  # by step number
    chosen: dict[str, str] = {}  # "which one?" is asked once, however often it is used

    def __getitem__(self, step: str) -> Mark:
        return self.marks.setdefault(step, Mark())

    def end_turn(self, loop: str) -> None:
        mark = self[loop]
        mark.seen += [mark.it] if mark.it else []
        mark.it, mark.begun, mark.turns = None, False, mark.turns + 1
        self.clear_inside(loop)

    def pass_over(self, trouble: Trouble) -> None:
        """The teacher has finished the matter: the thing that a loop is at, or else the step."""
        loops = [n for n, mark in self.marks.items() if mark.it and mark.it == trouble.roles.it]
        if loops and trouble.cause != "unsaid":
            self.end_turn(loops[-1])
        else:
            self[trouble.step].done = True

    def clear_inside(self, step: str) -> None:
        self.marks = {n: mark for n, mark in self.marks.items() if not n.startswith(f"{step}.")}


class _TroubleError(Exception):
    def __init__(self, cause: Cause, about: str, text: str, step: str, roles: Roles) -> None:
        self.trouble = Trouble(cause, about, text, step, roles)


@dataclass
class Interpreter:
    body: Body
    recoveries: Sequence[Recovery] = ()
    affordances: Affordances = field(default_factory=Affordances)
    bookmark: Bookmark = field(default_factory=Bookmark)
    notes: list[str] = field(default_factory=list)
    _actions: int = 0
    _turns: int = 0
    _urged: bool = False  # the teacher has said to try, however hopeless it seems

    async def run(self, steps: Sequence[s.Step]) -> None:
        """`steps` name skills only: other plans have been written out."""
        await self._block(s.numbered(rewritten(steps, _repeated)), NOBODY, guarded=True)

    async def _block(self, steps: Numbered, roles: Roles, guarded: bool) -> None:
        """With `guarded`, trouble is dealt with at the step. Otherwise a loop around it does."""
        for group in _groups([each for each in steps if not self.bookmark[each[0]].done]):
            attempt = partial(self._group, group, roles, guarded)
            await (self._guard(attempt) if guarded else attempt())
            for number, step in group:
                # In a loop, the world says whether a step with effects must be done again.
                self.bookmark[number].done = guarded or not s.gives(step)

    async def _group(self, group: Numbered, roles: Roles, guarded: bool) -> None:
        number, step = group[0]
        match step:
            case s.Each():
                await self._each([(n, e) for n, e in group if isinstance(e, s.Each)], roles)
            case s.If():
                await self._if(number, step, roles, guarded)
            case s.Until():
                await self._until(number, step, roles, guarded)
            case s.Put():
                await self._put(number, step, roles)
            case s.Run() if not _is_plain(step):
                await self._skill(number, step, roles)
            case _:
                await self._act(number, [a for _, a in group if isinstance(a, s.Action)], roles)

    async def _guard(self, attempt: Callable[[], Awaitable[None]]) -> None:
        """Tries until it works, with the recoveries that it knows and then with the teacher."""
        tried: list[object] = []
        while True:
            try:
                await attempt()
                return
            except _TroubleError as error:
                trouble = error.trouble
            if recovery := await self._recover(trouble, tried):
                if recovery.finish:
                    return
            elif await self.body.consult(trouble):
                tried, self._urged = [], True
            else:
                self.notes.append(f"Skipped: {trouble.text}")
                return

    async def _recover(self, trouble: Trouble, tried: list[object]) -> Recovery | None:
        scene = self.body.look()
        in_the_way = [scene.above.get(name or "") for name in trouble.roles]
        for recovery in recoveries_for(trouble, self.recoveries, scene):
            if (recovery, in_the_way) not in tried and len(tried) < MOST_RECOVERIES:
                tried.append((recovery, in_the_way))
                inside = f"{trouble.step}.recovery"
                try:
                    await self._block(s.numbered(recovery.steps, inside), trouble.roles, False)
                except _TroubleError:
                    continue
                finally:
                    self.bookmark.clear_inside(inside)
                self.notes.append(f"Recovered as shown: {trouble.text}")
                return recovery
        return None

    async def _if(self, number: str, step: s.If, roles: Roles, guarded: bool) -> None:
        mark = self.bookmark[number]
        if mark.branch is None:
            mark.branch = await self._test(number, step.condition, roles)
        inner = step.then if mark.branch else step.otherwise
        if inner is not None:
            field = "then" if mark.branch else "otherwise"
            await self._block(s.numbered(inner, number, field), roles, guarded)
            return
        case = wording.condition(s.opposite(step.condition))
        trouble = Trouble("unsaid", case, f"Nobody has said what to do if {case}.", number, roles)
        if not await self._recover(trouble, []) and await self.body.consult(trouble):
            mark.branch = None
            await self._if(number, step, roles, guarded)

    async def _until(self, number: str, step: s.Until, roles: Roles, guarded: bool) -> None:
        mark = self.bookmark[number]
        while mark.begun or not await self._test(number, step.condition, roles):
            if mark.turns >= step.at_most:
                mark.turns, end = 0, wording.condition(step.condition)
                text = f"I have tried {step.at_most} times, and it is still not so that {end}."
                raise _TroubleError("endless", end, text, number, roles)
            await self._count_turn()
            mark.begun = True
            await self._block(s.numbered(step.steps, number), roles, guarded)
            self.bookmark.end_turn(number)

    async def _each(self, loops: Sequence[tuple[str, s.Each]], roles: Roles) -> None:
        while turn := self._next(loops, roles):
            number, loop, it = turn
            await self._count_turn()
            self.bookmark[number].it = it
            await self._guard(partial(self._turn, number, loop, roles._replace(it=it)))
            self.bookmark.end_turn(number)

    def _next(
        self, loops: Sequence[tuple[str, s.Each]], roles: Roles
    ) -> tuple[str, s.Each, str] | None:
        """The first loop's next thing. But what is in hand goes first, and what is under
        something waits for the later loops, which may uncover it."""
        scene, waiting = self.body.look(), None
        if scene.is_blind:
            raise _TroubleError("missing", "sight", BLIND, loops[0][0], roles)
        for number, loop in loops:
            if it := self.bookmark[number].it:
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
        mark = self.bookmark[number]
        seen = set(mark.seen)
        names = [name for name in scene.find(loop.thing, roles) if name not in seen]
        if order := loop.order:
            names.sort(key=lambda name: scene.rank(name, order))
        ends = [s.gives(step) for step in loop.steps if s.gives(step)][-1:]
        for name in [name for name in names if name == scene.held or not held_only]:
            own = roles._replace(it=name)
            if mark.turns >= (loop.at_most or math.inf):
                return
            if (
                ends
                and not isinstance(ends[0][0], s.Holding)
                and self._all(number, ends[0], own, scene)
            ):
                mark.seen.append(name)
                mark.turns += 1
            elif not loop.given or self._all(number, [loop.given], own, scene):
                yield name

    async def _turn(self, number: str, loop: s.Each, roles: Roles) -> None:
        """Begins after the last step with effects, if those have come about some other way."""
        steps, scene = s.numbered(loop.steps, number), self.body.look()
        last = max((i for i, step in enumerate(loop.steps) if s.gives(step)), default=None)
        is_done = last is not None and self._all(number, s.gives(loop.steps[last]), roles, scene)
        await self._block(steps[last:] if is_done else steps, roles, guarded=False)

    async def _put(self, number: str, step: s.Put, roles: Roles) -> None:
        load = await self._target(number, "put", step.thing, roles)
        own, other = Roles(load), step.other
        if isinstance(other, str):
            other = s.Which(name=await self._target(number, "put", other, roles))
        other = structs.replace(other, top=step.relation == "on")
        placed = s.Placed(s.IT, step.relation, other)
        if self._all(number, [placed], own):
            return
        # Both skills are chosen first, so that nothing is picked up in vain.
        target = await self._target(number, "put", other, own)
        name = self._likeliest(number, step.relation, Roles(load, target))
        release = s.Run(name, step.speed, 1, other, (s.Holding(s.IT),), (placed,))
        if self.body.look().held != load:
            needs = (s.Holding(negated=True), s.Covered(s.IT, negated=True))
            self._require(number, "put", needs, Roles(load, load))
            name = self._likeliest(number, HELD, Roles(load, load))
            await self._skill(number, s.Run(name, step.speed, 1, s.IT, (), (s.Holding(s.IT),)), own)
        await self._skill(number, release, own)

    def _likeliest(self, number: str, effect: str, roles: Roles) -> str:
        target, load = roles.that or "", None if effect == HELD else roles.it
        ranked = self.affordances.ranked(effect, Case.of(self.body.look(), target, load))
        if ranked and (ranked[0][1] >= HOPELESS or self._urged):
            return ranked[0][0]
        what = "picks up" if effect == HELD else f"puts a thing {effect}"
        text = f"I have no skill that {what} something like the {target}."
        raise _TroubleError("failed", ranked[0][0] if ranked else "put", text, number, roles)

    async def _skill(self, number: str, step: s.Run, roles: Roles) -> None:
        if step.gives and self._all(number, step.gives, roles):
            return
        target = step.target and await self._target(number, step.name, step.target, roles)
        aimed = Roles(roles.it, target or roles.that)
        self._require(number, step.name, step.needs, aimed)
        scene, effect = self.body.look(), None if self._urged else _effect(step)
        case = Case.of(scene, target) if target in scene.things else None
        if effect and case and self.affordances.is_hopeless(step.name, effect, case):
            text = f"I will not try {step.name}: it has not worked on things like the {target}."
            raise _TroubleError("failed", step.name, text, number, aimed)
        await self._act(number, [s.Run(step.name, step.speed, 1, target)], aimed, bool(step.gives))
        scene = self.body.look()
        if roles.it and roles.it not in scene.things:
            return  # it has gone out of sight, as things in a bin do
        for test in step.gives:
            if not self._all(number, [test], roles, scene):
                text = f"After {step.name}, {wording.condition(s.opposite(test), roles.it)}."
                raise _TroubleError("failed", step.name, text, number, aimed)

    async def _act(
        self, number: str, actions: list[s.Action], roles: Roles, is_checked: bool = False
    ) -> None:
        mark, first = self.bookmark[number], actions[0]
        about = first.name if isinstance(first, s.Run) else wording.heading(first)
        if mark.begun and not is_checked:
            mark.begun = False
            text = f"I was stopped during {wording.worded(actions)}, and would begin that again."
            if not await self.body.consult(Trouble("interrupted", about, text, number, roles)):
                return
        self._actions += len(actions)
        if self._actions > MOST_ACTIONS:
            raise TuteeError("too_large", f"One run does at most {MOST_ACTIONS} steps.")
        mark.begun, self._urged = True, False
        try:
            await self.body.act(number, actions)
        except FailedError as error:
            mark.begun = False
            text = f"I could not {about}{f' at the {roles.that}' * bool(roles.that)}. {error}"
            raise _TroubleError("failed", about, text, number, roles) from error
        mark.begun = False

    async def _target(self, number: str, about: str, which: s.Which | str, roles: Roles) -> str:
        if isinstance(which, str):
            if which not in self.bookmark.chosen:
                self.bookmark.chosen[which] = await self.body.choose(which)
            return self.bookmark.chosen[which]
        scene = self.body.look()
        if not (found := scene.targets(which, roles)):
            whose = f" for the {roles.it}" * bool(roles.it and not which.role)
            text = f"I cannot find {wording.thing(which, 'a', roles.it)}{whose}."
            raise _TroubleError("missing", about, text, number, roles)
        best = min(found, key=lambda name: name in scene.above)
        return scene.top_of(best, but=roles.it) if which.top else best

    def _require(self, number: str, about: str, needs: Sequence[s.Condition], roles: Roles) -> None:
        for test in needs:
            if not self._all(number, [test], roles):
                text = f"I cannot {about}, as {wording.condition(s.opposite(test), roles.it)}."
                raise _TroubleError("unready", wording.condition(test), text, number, roles)

    async def _test(self, number: str, test: s.Condition, roles: Roles) -> bool:
        if isinstance(test, s.Wanted):
            return await self.body.confirm(f"Shall I {test.what}?") != test.negated
        return self._all(number, [test], roles)

    def _all(
        self,
        number: str,
        tests: Sequence[s.Condition],
        roles: Roles,
        scene: Situation | None = None,
    ) -> bool:
        scene = scene or self.body.look()
        try:
            return all(scene.holds(test, roles) for test in tests)
        except InputError as error:
            raise _TroubleError("missing", "sight", str(error), number, roles) from error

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
