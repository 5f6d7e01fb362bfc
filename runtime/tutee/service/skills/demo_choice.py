"""Chooses between playing a whole skill, and a fit of just one of its demonstrations."""

import asyncio
from dataclasses import dataclass, field, replace

from msgspec import structs

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion import Skill
from tutee.planning import Planner
from tutee.service.core.cache import LruCache
from tutee.service.skills.familiarity import Familiarity, shown_scenes
from tutee.service.skills.fitting import learn
from tutee.service.skills.invocation import SkillInvocation
from tutee.service.skills.library import CACHED, SkillLibrary
from tutee.service.skills.records import Fit
from tutee.tasks.familiarity import Situation
from tutee.tasks.ways import best_way, nearest_demos, runs_alone


@dataclass(eq=False)
class DemoChoice:
    """Owns the fits of the single demonstrations that were used last."""

    _library: SkillLibrary
    _planner: Planner
    _familiarity: Familiarity
    _fits: LruCache[tuple[int, int], tuple[Fit, Skill]] = field(
        default_factory=lambda: LruCache(CACHED)
    )

    async def best(self, whole: SkillInvocation, places: dict[str, Array]) -> SkillInvocation:
        """The way that is likeliest to work with its targets at these places."""
        if not (request := _request(whole, places)):
            return whole
        shown, runs = shown_scenes(whole.version), self._familiarity.outcomes(whole.version)
        index = await asyncio.to_thread(best_way, request, shown, runs)
        return whole if index is None else await self._alone(whole, index) or whole

    async def instead(
        self, whole: SkillInvocation, refused: SkillInvocation, places: dict[str, Array]
    ) -> SkillInvocation | None:
        """What to try when the planner has refused the best way."""
        if refused is not whole:
            return whole
        request = _request(whole, places)
        nearest = nearest_demos(request, shown_scenes(whole.version)) if request else []
        return await self._alone(whole, nearest[0]) if nearest else None

    def is_proven(self, way: SkillInvocation) -> bool:
        if way.alone is None:
            return True
        runs = runs_alone(way.alone, self._familiarity.outcomes(way.version))
        return any(each.succeeded for each in runs)

    async def _alone(self, whole: SkillInvocation, index: int) -> SkillInvocation | None:
        """None if that demonstration cannot stand for the skill."""
        version, key = whole.version, (whole.version.number, index)
        if key not in self._fits:
            number, settings = version.fit.demos[index], version.fit.settings
            uses = tuple(use for use in settings.uses if use.demo == number)
            settings = structs.replace(settings, uses=uses, frames=tuple(version.skill.frames))
            try:
                demos = {number: await self._library.demo(number)}
                self._fits[key] = await asyncio.to_thread(learn, settings, demos, self._planner)
            except TuteeError:
                return None
        fit, skill = self._fits[key]
        if skill.frames != version.skill.frames or (skill.contacts and not version.skill.contacts):
            return None
        fit = structs.replace(version.fit, posture=fit.posture or version.fit.posture)
        return replace(whole, version=version._replace(fit=fit, skill=skill), alone=index)


def _request(invocation: SkillInvocation, places: dict[str, Array]) -> Situation | None:
    """None if there is no choice: of one demonstration, or of a path that the caller shapes."""
    request, version = invocation.request, invocation.version
    is_shaped = request.goal is not None or request.via or not invocation.may_bend
    if is_shaped or not version.skill.frames or len(version.fit.scenes) < 2:
        return None
    return Situation(objects=invocation.aim(places).objects)
