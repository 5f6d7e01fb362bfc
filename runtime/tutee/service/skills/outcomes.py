"""What a request for a skill should bring about, among the objects as they are now."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion.outcome import Outcome, learn_outcome
from tutee.motion.outcome.ending import LOAD, TOOL
from tutee.motion.outcome.goal import ObjectGoal
from tutee.planning import Planner
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.cache import LruCache
from tutee.service.skills.invocation import SkillInvocation
from tutee.service.skills.library import CACHED, SkillLibrary
from tutee.service.skills.preparation import among_objects, as_tool_poses, thinned
from tutee.service.skills.relative_motions import RelativeInvocation
from tutee.service.skills.situation_observer import SituationObserver

MAX_DEMOS, MAX_SAMPLES = 12, 3000  # the newest, from which an outcome is learned
SAME_PLACE = 0.03  # metres


class Expected(NamedTuple):
    outcome: Outcome = Outcome()
    names: dict[str, str] = {}  # noqa: RUF012 (of the objects that stand in for the taught ones)

    @property
    def objects(self) -> set[str]:
        return {self.names.get(name, name) for name in self.outcome.objects}


class Outcomes:
    """Owns the outcomes of the versions used last. Each is learned when it is first needed."""

    def __init__(
        self,
        library: SkillLibrary,
        planner: Planner,
        surroundings: Surroundings,
        observer: SituationObserver,
    ) -> None:
        self._library, self._planner = library, planner
        self._surroundings, self._observer = surroundings, observer
        self._learned = LruCache[int, Outcome](CACHED)

    async def expected(self, invocation: SkillInvocation) -> Expected:
        """Nothing, of a skill that was given a goal of the caller's own."""
        version = invocation.version
        is_own = invocation.request.goal is not None or invocation.goal_target
        if is_own or not self._surroundings.world.objects:
            return Expected()
        outcome = await self.of(version.name, version.number)
        names = dict(invocation.frame_targets)
        if isinstance(invocation, RelativeInvocation):
            names = {invocation.relative.name: invocation.target}
        if held := self._observer.observe().held:
            names[LOAD] = held
        objects = self._surroundings.snapshot().objects
        for goal in outcome.goals:
            names = dict(_in_taught_places(goal, objects)) | names
        return Expected(outcome, names)

    async def of(self, name: str, number: int) -> Outcome:
        if number not in self._learned:
            outcome = Outcome()
            with suppress(TuteeError):  # a skill whose demonstrations are damaged still plays
                outcome = await self._learn(name, number)
            self._learned[number] = outcome
        return self._learned[number]

    async def _learn(self, name: str, number: int) -> Outcome:
        version = await self._library.load(name, number)
        wanted = [use for use in version.kept_uses if not use.failed]
        demos = [(await self._library.demo(use.demo), use.span) for use in wanted[-MAX_DEMOS:]]

        def learn() -> Outcome:
            clean = among_objects(demos, self._planner)
            brief = (thinned(demo, MAX_SAMPLES).replace(effort=None) for demo in clean)
            shown = [as_tool_poses(demo, self._planner) for demo in brief]
            return learn_outcome(shown, version.skill.frames) if shown else Outcome()

        return await asyncio.to_thread(learn)


def _in_taught_places(goal: ObjectGoal, objects: dict[str, Array]) -> Iterator[tuple[str, str]]:
    """Where a skill does not follow an object, it acts on whichever stands in that one's place."""
    for name in {goal.thing, goal.target or TOOL} - {TOOL, LOAD}:
        place = goal.shown[-1].start[name][:3]
        gaps = {other: math.dist(pose[:3], place) for other, pose in objects.items()}
        if gaps.get(name, math.inf) > SAME_PLACE > min(gaps.values(), default=math.inf):
            yield name, min(gaps, key=gaps.__getitem__)
