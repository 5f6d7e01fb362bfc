"""Says where a skill should be shown next."""

import asyncio
from dataclasses import dataclass, replace

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning import Planner
from tutee.service.arm.control import Control
from tutee.service.arm.surroundings import Surroundings
from tutee.service.skills.familiarity import Familiarity, taught_situations
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.tasks.familiarity import Outcome, Situation
from tutee.tasks.next_demonstration import Suggestion, scenes_between, still_relevant, suggest

EARLIER = 8  # versions whose runs still count
REHEARSED = 16  # scenes


@dataclass(eq=False)
class DemonstrationAdvice:
    _control: Control
    _planner: Planner
    _surroundings: Surroundings
    _library: SkillLibrary
    _familiarity: Familiarity

    async def suggest(self, version: SkillVersion) -> Suggestion:
        if not version.skill.frames:
            raise InputError(
                f"{version.name} follows no object, so no place would help more than another. "
                "Show it again while its objects are in sight.",
                "no_objects",
            )
        taught, (scene, objects) = taught_situations(version), self._surroundings.snapshot()
        outcomes = await self._runs(version)
        wanted = [Situation(objects=objects)] * (objects.keys() >= {*version.skill.frames})
        known = [*taught, *wanted, *(each.situation for each in outcomes)]

        def work() -> Suggestion:
            places = scenes_between(known, REHEARSED, scene)
            blocked = [each for each in places if self._is_blocked(version, each)]
            failures = [Outcome(Situation(objects=each), False) for each in blocked]
            return suggest(taught, [*outcomes, *failures], wanted=wanted, scene=scene)

        return await asyncio.to_thread(work)

    async def _runs(self, version: SkillVersion) -> list[Outcome]:
        """Oldest first, with those of earlier versions that a demonstration has not answered."""
        runs, library, now = [], self._library, taught_situations(version)
        numbers = [n for n in library.find(version.name)[1].versions if n <= version.number]
        for number in numbers[-EARLIER:]:
            if outcomes := self._familiarity.outcomes(number):
                try:
                    before = taught_situations(await library.load(version.name, number))
                except TuteeError:  # it is damaged
                    continue
                runs += still_relevant(outcomes, before, now)
        return runs

    def _is_blocked(self, version: SkillVersion, places: dict[str, Array]) -> bool:
        """Whether the planner would refuse it, among the obstacles. No run ever shows that."""
        objects = {n: np.r_[places[n], pose[3:]] for n, pose in version.taught_objects.items()}
        invocation = SkillInvocation(SkillRequest(version.name), version, self._planner)
        scene = self._surroundings.scene.with_objects({}, None)
        try:
            step = replace(invocation.step(Aim(None, objects)), excused=invocation.excused(scene))
            self._planner.plan(self._control.latest.commanded, [step], scene)
        except InputError:
            return True
        return False
