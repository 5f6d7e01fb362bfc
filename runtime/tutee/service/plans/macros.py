"""Plans by name. One that was said and one that was learned are stored and run alike."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.interpreter import MOST_ACTIONS
from tutee.plans.wording import worded
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Name, Speed
from tutee.service.arm.places import NamedPlaces
from tutee.service.arm.run import Started
from tutee.service.core.names import look_up
from tutee.service.plans.library import Job, PlanLibrary
from tutee.service.plans.runner import Runner
from tutee.service.skills.library import SkillLibrary
from tutee.store import ChangeKind, Edit

MAX_DEPTH = 20  # of macros, loops and branches
FASTEST, SLOWEST = 10.0, 0.01

Steps = Annotated[list[s.Step], Meta(min_length=1, max_length=MOST_ACTIONS)]


def as_steps(steps: Sequence[Struct]) -> s.Steps:
    """From steps, or from any records with their tags and fields, such as intents."""
    return msgspec.convert(msgspec.to_builtins(steps), tuple[s.Step, ...])


class Macros:
    def __init__(
        self, library: PlanLibrary, runner: Runner, skills: SkillLibrary, places: NamedPlaces
    ) -> None:
        self.entries, self.names = library.steps, skills.names
        self._library, self._runner = library, runner
        self._skills, self._places = skills.entries, places.entries

    def knows(self, name: str) -> bool:
        """Whether it is a skill or a macro."""
        return name in self.names

    def free_name(self, macro: str) -> str:
        return self.names.claim(macro, "macro")

    @method("macro.define")
    async def define(self, macro: Name, steps: Steps) -> None:
        """Stores steps under a name. A `run` step names a skill or another macro."""
        async with self._library.storage.lock:
            name = self.free_name(macro)
            await self.store(f"defining {name}", name, as_steps(steps), Job(), kind="teach")

    async def store(
        self,
        summary: str,
        name: str,
        steps: s.Steps,
        job: Job,
        *also: Edit,
        kind: ChangeKind = "edit",
    ) -> None:
        """Checks and saves. The caller holds the storage's lock."""
        _Writer(self).written_out(steps, (name,))
        await self._library.save(summary, name, steps, job, *also, kind=kind)

    @method("macro.list", Access.VIEW)
    def list_all(self) -> dict[str, list[s.Step]]:
        """Every macro's steps, by name."""
        return dict(self.entries)

    @method("macro.forget")
    async def forget(self, macro: Name) -> None:
        """Removes a macro, with any demonstrations and recoveries."""
        async with self._library.storage.lock:
            name = look_up(macro, self.entries, "macro")
            await self._library.save(f"forgetting {name}", name, None, Job(), kind="remove")

    @method("macro.play")
    async def start_named(self, macro: Name, speed: Speed = 1.0, *, token: MotionToken) -> Started:
        """Executor a macro's steps as one run. Skills that follow each other are blended."""
        name = look_up(macro, {*self.entries, *self._skills}, "macro")
        return await self.start(token, name, [s.Run(name, speed)])

    @method("macro.do")
    async def do(self, steps: Steps, *, token: MotionToken) -> Started:
        """Executor steps once, without storing them."""
        return await self.start(token, "", steps)

    async def start(self, token: MotionToken, what: str, steps: Sequence[Struct]) -> Started:
        writer = _Writer(self)
        whole = writer.written_out(given := as_steps(steps))
        return await self._runner.start(
            token, what or worded(given)[:200], whole, list(writer.plans)
        )

    def checked(self, step: s.Run | s.GoTo) -> s.Step:
        if isinstance(step, s.GoTo):
            return structs.replace(step, place=look_up(step.place, self._places, "place"))
        return structs.replace(step, name=look_up(step.name, self._skills, "skill"))


class _Writer:
    """Writes out macros and repeats, so that anything missing shows before the arm moves."""

    def __init__(self, macros: Macros) -> None:
        self.plans: dict[str, None] = {}  # that were written out, in order
        self._macros, self._count = macros, 0

    def written_out(
        self,
        steps: Sequence[s.Step],
        inside: tuple[str, ...] = (),
        speed: float = 1.0,
        target: s.Which | str | None = None,
    ) -> s.Steps:
        """`speed` and `target` are those that the macro around the steps was asked for with."""
        if len(inside) > MAX_DEPTH:
            raise InputError(
                f"That has over {MAX_DEPTH} levels of steps within steps.", "bad_macro"
            )
        return tuple(each for step in steps for each in self._one(step, inside, speed, target))

    def _one(
        self, step: s.Step, inside: tuple[str, ...], speed: float, target: s.Which | str | None
    ) -> s.Steps:
        if isinstance(step, s.Run | s.GoTo | s.Put):
            step = structs.replace(step, speed=min(max(step.speed * speed, SLOWEST), FASTEST))
        if isinstance(step, s.Run) and step.times > 1:
            once = structs.replace(step, times=1)
            return self.written_out([once] * step.times, inside, 1.0, target)
        inner = None
        if isinstance(step, s.Run):
            step = structs.replace(step, name=self._macros.names.find(step.name))
            inner = self._macros.entries.get(step.name)
        self._count += not inner
        if self._count > MOST_ACTIONS:
            raise InputError(
                f"That is over {MOST_ACTIONS} steps. Repeat it fewer times.", "too_large"
            )
        if isinstance(step, s.Run):
            if step.name in inside:
                raise InputError(f"{step.name} would contain itself.", "bad_macro")
            step = structs.replace(step, target=step.target or target)
            if inner is not None:
                self.plans[step.name] = None
                return self.written_out(inner, (*inside, step.name), step.speed, step.target)
        if isinstance(step, s.Run | s.GoTo):
            return (self._macros.checked(step),)
        branches = s.branches(step).items()
        inners = {f: self.written_out(own, (*inside, ""), speed, target) for f, own in branches}
        return (structs.replace(step, **inners),)
