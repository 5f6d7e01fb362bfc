"""Advice on a stretch of a skill, such as "higher there" or "slower at the end"; and the
robot's own, on where to show it next."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.feedback.advice import AdviceChange, Part, deformation_for, describe_advice
from tutee.planning import Planner
from tutee.protocol.methods import method
from tutee.protocol.types import Fraction, Name
from tutee.service.arm.control import Control
from tutee.service.arm.recent_runs import RecentRuns
from tutee.service.arm.run import RunSummary
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.teachers import Teachers
from tutee.service.skills.demonstration_advice import DemonstrationAdvice
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.practice.deformer import SkillDeformer
from tutee.service.skills.practice.runner import Practice
from tutee.service.skills.revisions import Revision

REACTION = 0.4  # seconds between seeing a place and saying "there", or stopping the arm

# Not a tuple: in a union with a bounded number, that makes msgspec crash in the garbage collector.
Between = Annotated[list[Fraction], Meta(min_length=2, max_length=2)]
Where = Literal[Part, "there"] | Fraction | Between


class Advised(Struct):
    skill: str
    version: int
    text: str
    # Of advice on where to demonstrate: the object that matters, and its x y z; every object's; and
    # the skill's chance of success there.
    object: str | None = None
    place: Array | None = None
    places: dict[str, Array] | None = None
    chance: float | None = None


@dataclass(eq=False)
class Advice:
    """Owns the lock under which pieces of advice are applied in turn."""

    _control: Control
    _recent: RecentRuns
    _planner: Planner
    _surroundings: Surroundings
    _library: SkillLibrary
    _teachers: Teachers
    _practice: Practice
    _demonstrations: DemonstrationAdvice
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # "higher, higher" adds up

    @method("skill.advise")
    async def advise(
        self,
        change: AdviceChange | None = None,
        where: Where | None = None,
        amount: Annotated[float, Meta(gt=0, le=1e9)] | None = None,
        skill: Name | None = None,
        degree: Annotated[float, Meta(ge=0.1, le=4)] = 1.0,
    ) -> Advised:
        """Changes a skill as a new version; by default, the last skill that ran. Nothing moves.
        `where` is start, middle, end, one or two phases, or "there" (where its run is or was
        stopped). `amount` is in metres, or is a speed factor; `degree` scales the default amount.
        Without `change`, it only says where the next demonstration would help most."""
        last, teacher = self._last_run(skill), self._teachers.current
        name = skill or (last.skill if last else None)
        if not change:
            if where is not None or amount is not None:
                raise InputError("Say what to `change` there, such as higher.", "bad_params")
            return await self._where_to_show(name)
        if not name:
            raise TuteeError("no_run", "No skill has run yet. Play one, or say which you mean.")
        if where == "there":
            where = self._there(last)
        async with self._turn:
            original = await self._library.version(name)
            if self._practice.practising == original.name:
                raise TuteeError("busy", f"{original.name} is being practised. Finish that first.")
            revision = await Revision.of(original, self._library, self._planner)
            deformer = await asyncio.to_thread(SkillDeformer, revision, self._planner.kinematics)
            deformation = deformation_for(deformer.path, change, where, amount, degree)
            draft = await asyncio.to_thread(deformer.draft, deformation, teacher)
            refusal = await self._refusal(draft.version)
            if refusal and not await self._refusal(original):
                raise InputError(f"{original.name} was not changed. {refusal}", refusal.code)
            words = describe_advice(change, where, amount, degree)
            taught = await revision.keep(draft, f"making {original.name} {words}")
        text = " ".join([f"{taught.skill} is now {words}.", *taught.notes])
        return Advised(taught.skill, taught.version, text)

    async def _where_to_show(self, skill: str | None) -> Advised:
        entries = self._library.entries
        if not (skill := skill or max(entries, key=lambda n: entries[n].version, default=None)):
            raise TuteeError("unknown_skill", "There is no skill yet. Show me one anywhere.")
        version = await self._library.version(skill)
        places, thing, chance, text = await self._demonstrations.suggest(version)
        return Advised(version.name, version.number, text, thing, places[thing], places, chance)

    def _last_run(self, skill: str | None) -> RunSummary | None:
        name = self._library.find(skill)[0] if skill else None
        runs = reversed(self._recent.list_all())
        return next((run for run in runs if run.skill and name in (None, run.skill)), None)

    def _there(self, run: RunSummary | None) -> float:
        if not run or not run.skill or not run.phase or run.outcome == "done":
            raise InputError(
                "I cannot tell where you mean. Say it as the arm passes the place, or stop the arm "
                "there; or say at the start, in the middle or at the end.",
                "no_place",
            )
        return max(run.phase - REACTION / self._library.find(run.skill)[1].duration, 0)

    async def _refusal(self, version: SkillVersion) -> InputError | None:
        """Why the planner would not play it, from its own start."""
        invocation = SkillInvocation(SkillRequest(version.name), version, self._planner)
        aim, skill = Aim(None, version.taught_objects), version.skill
        here = self._control.latest.commanded if skill.is_pose else skill.start
        return await asyncio.to_thread(invocation.refusal, aim, here, self._surroundings.scene)
