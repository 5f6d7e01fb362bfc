"""Says where a skill should be shown next."""

import asyncio
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning import Planner
from tutee.service.arm.control import Control
from tutee.service.arm.surroundings import Surroundings
from tutee.service.skills.demo_choice import DemoChoice
from tutee.service.skills.familiarity import Familiarity, shown_scenes, taught_situations
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest
from tutee.service.skills.library import SkillVersion
from tutee.tasks.familiarity import Outcome, Situation
from tutee.tasks.next_demonstration import Suggestion, scenes_between, suggest

REHEARSED = 16  # scenes


@dataclass(eq=False)
class DemonstrationAdvice:
    _control: Control
    _planner: Planner
    _surroundings: Surroundings
    _demo_choice: DemoChoice
    _familiarity: Familiarity

    async def suggest(self, version: SkillVersion) -> Suggestion:
        if not version.skill.frames:
            raise InputError(
                f"{version.name} follows no object, so no place would help more than another. "
                "Show it again while its objects are in sight.",
                "no_objects",
            )
        frames, (scene, objects) = {*version.skill.frames}, self._surroundings.snapshot()
        # A demonstration that lacks an object says nothing of any scene.
        taught = shown_scenes(version)
        if not taught or any(each.objects.keys() != frames for each in taught):
            taught = taught_situations(version)
        outcomes = [
            e for e in self._familiarity.outcomes(version) if e.situation.objects.keys() >= frames
        ]
        wanted = [Situation(objects=objects)] if objects.keys() >= frames else []
        known = [*taught, *wanted, *(each.situation for each in outcomes)]
        whole = SkillInvocation(SkillRequest(version.name), version, self._planner)
        for places in scenes_between(known, REHEARSED, scene):
            turned = {n: np.r_[places[n], at[3:]] for n, at in version.taught_objects.items()}
            if await self._is_blocked(whole, turned):
                outcomes.append(Outcome(Situation(objects=places), False))
        return await asyncio.to_thread(suggest, taught, outcomes, wanted=wanted, scene=scene)

    async def _is_blocked(self, whole: SkillInvocation, places: dict[str, Array]) -> bool:
        """Whether the planner would refuse it, among the obstacles. No run ever shows that."""
        if not await asyncio.to_thread(self._is_refused, whole, places):
            return False
        other = await self._demo_choice.instead(whole, whole, places)
        return not other or await asyncio.to_thread(self._is_refused, other, places)

    def _is_refused(self, invocation: SkillInvocation, places: dict[str, Array]) -> bool:
        scene = self._surroundings.scene.with_objects({}, None)
        return bool(invocation.refusal(Aim(None, places), self._control.latest.commanded, scene))
