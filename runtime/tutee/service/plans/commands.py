"""The `macro.*` wire methods, which define, list, forget and start plans."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tutee.plans import steps as s
from tutee.plans.action_runner import MAX_ACTIONS
from tutee.plans.wording import Wording
from tutee.protocol.methods import Access, MotionToken, method
from tutee.protocol.types import Name, Speed
from tutee.service.arm.places import NamedPlaces
from tutee.service.arm.run import Started
from tutee.service.core.names import Named, look_up
from tutee.service.core.storage import Storage
from tutee.service.plans.expansion import Expansion
from tutee.service.plans.library import UNTRAINED, PlanLibrary, PlanTraining
from tutee.service.plans.runner import PlanRunner
from tutee.service.skills.library import SkillLibrary
from tutee.store import ChangeKind, Edit

Steps = Annotated[list[s.Step], Meta(min_length=1, max_length=MAX_ACTIONS)]


def as_steps(steps: Sequence[Struct]) -> s.Steps:
    """From steps, or from any records with their tags and fields, such as intents."""
    return msgspec.convert(msgspec.to_builtins(steps), tuple[s.Step, ...])


class PlanCommands:
    """A plan that was said and one that was learned are stored and run alike."""

    def __init__(
        self,
        library: PlanLibrary,
        runner: PlanRunner,
        skills: SkillLibrary,
        places: NamedPlaces,
        storage: Storage,
        say: Wording,
    ) -> None:
        self.say = say
        self.entries, self.names, self._skills = library.steps, skills.names, skills.entries
        self._library, self._runner, self._storage = library, runner, storage
        self._expansion = partial(Expansion, self.names, self.entries, self._skills, places.entries)

    def knows(self, name: str) -> bool:
        """Whether it is a skill or a plan."""
        return name in self.names

    def claim_name(self, plan: str) -> str:
        return self.names.claim(plan, "macro")

    @method("macro.define")
    async def define(self, macro: Name, steps: Steps) -> Named:
        """Stores steps as a plan. A `run` step names a skill or another plan."""
        async with self._storage.lock:
            name, notes = self.claim_name(macro), self.names.notes_if_new(macro)
            await self.store(f"defining {name}", name, as_steps(steps), UNTRAINED, kind="teach")
        return Named(notes)

    async def store(
        self,
        summary: str,
        name: str,
        steps: s.Steps,
        training: PlanTraining,
        *also: Edit,
        kind: ChangeKind = "edit",
    ) -> None:
        """Checks and saves. The caller holds the storage's lock."""
        self._expansion().expand(steps, (name,))
        await self._library.save(summary, name, steps, training, *also, kind=kind)

    async def rename(self, plan: str, to: str) -> None:
        """In the plans that run it, too."""
        async with self._storage.lock:
            name, to = self._library.find(plan), self.names.claim(to)
            await self._library.rename(name, to)

    @method("macro.list", Access.VIEW)
    def list_all(self) -> dict[str, list[s.Step]]:
        """Every plan's steps, by name."""
        return dict(self.entries)

    @method("macro.forget")
    async def forget(self, macro: Name) -> None:
        """Removes a plan, with any demonstrations and recoveries."""
        async with self._storage.lock:
            name = self._library.find(macro)
            await self._library.save(f"forgetting {name}", name, None, UNTRAINED, kind="remove")

    @method("macro.play")
    async def start_named(self, macro: Name, speed: Speed = 1.0, *, token: MotionToken) -> Started:
        """Runs a plan's steps as one run. Skills that follow each other are blended."""
        name = look_up(macro, {*self.entries, *self._skills}, "macro")
        return await self.start(token, name, [s.Run(name, speed)])

    @method("macro.do")
    async def do(self, steps: Steps, *, token: MotionToken) -> Started:
        """Runs steps once, without storing them."""
        return await self.start(token, self.say.steps(steps)[: s.MAX_CHARACTERS], steps)

    async def start(self, token: MotionToken, what: str, steps: Sequence[Struct]) -> Started:
        expansion = self._expansion()
        expanded = expansion.expand(as_steps(steps))
        return await self._runner.start(token, what, expanded, list(expansion.used))
