"""Lets a skill that was shown at one object be played at another."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.packed import unpack
from tutee.planning import Planner, Step
from tutee.plans.action_recognition import KnownSkill
from tutee.plans.relative_motion import RelativeMotion, relative_motion_of
from tutee.plans.situation import Point
from tutee.service.skills.fitting import Taught, as_pose, prepared
from tutee.service.skills.invocation import Aim, SkillInvocation
from tutee.service.skills.library import SkillLibrary, Version

TARGET = "its target"  # the name of the one frame, as it reads in a question
# Metres around the objects that were in view during teaching, in which a target is familiar.
BELOW, ABOVE = np.array([0.1, 0.1, 0.05]), np.array([0.1, 0.1, 0.3])


@dataclass
class AnchoredInvocation(SkillInvocation):
    relative: RelativeMotion

    @property
    def targets(self) -> dict[str, str]:
        return {TARGET: self.request.at or ""}

    def aim(self, places: dict[str, Array]) -> Aim:
        pose = places[self.targets[TARGET]]
        return Aim(self.relative.goal_at(pose[:3]), {TARGET: pose})

    def step(self, aim: Aim) -> Step:
        version = self.version._replace(skill=self.relative.at(aim.objects[TARGET][:3]))
        return SkillInvocation(self.request, version, self.planner).step(Aim())


class Anchoring:
    """Owns how each skill handles its object, as found from its demonstrations."""

    def __init__(
        self, library: SkillLibrary, planner: Planner, taught_areas: Callable[[], Iterable[Point]]
    ) -> None:
        self._library, self._planner, self._taught_areas = library, planner, taught_areas
        # By skill: the version, its handling, and the places of the objects in its demonstrations.
        self._known: dict[str, tuple[int, RelativeMotion | None, list[Array]]] = {}

    async def anchored(self, invocation: SkillInvocation) -> SkillInvocation:
        """A skill with frames of its own needs none of this."""
        version = invocation.version
        if not invocation.request.at or version.skill.frames:
            return invocation
        relative, seen = await self._study(version)
        if not relative:
            return invocation
        if invocation.request.via:
            raise InputError(
                f"{version.name} moves with its object, so give `at` or `via`, not both."
            )
        places = np.array([*seen, *self._taught_areas()])
        corners = product(*zip(places.min(axis=0) - BELOW, places.max(axis=0) + ABOVE, strict=True))
        taught = [
            Taught(relative.goal_at(np.array(c)).tolist(), {TARGET: list(c)}) for c in corners
        ]
        fit = structs.replace(version.fit, taught=taught)
        shown = version._replace(fit=fit, skill=relative.as_shown)
        return AnchoredInvocation(invocation.request, shown, invocation.planner, relative)

    async def relative_motions(self) -> dict[str, RelativeMotion]:
        """Of the skills that take an object. Each version is studied once."""
        found, entries = {}, self._library.entries
        for name in list(entries):
            with suppress(TuteeError):  # which object it is for is unclear, or it is gone
                number, relative, _ = self._known.get(name, (None, None, None))
                if name not in entries or number != entries[name].version:
                    relative, _ = await self._study(await self._library.version(name))
                if relative:
                    found[name] = relative
        return found

    async def skills(self) -> dict[str, KnownSkill]:
        relative_motions, library = await self.relative_motions(), self._library
        return {
            name: KnownSkill((await library.version(name)).skill, relative_motions.get(name))
            for name in list(library.entries)
        }

    async def _study(self, version: Version) -> tuple[RelativeMotion | None, list[Array]]:
        if self._known.get(version.name, (None,))[0] != version.number:
            uses = [use for use in version.fit.recipe.uses if use.demo in version.fit.demos]
            demos = [(await self._library.demo(use.demo), use.span) for use in uses]

            def study() -> tuple[RelativeMotion | None, list[Array]]:
                shown = [
                    as_pose(prepared(demo, self._planner, span), self._planner)
                    for demo, span in demos
                    if unpack(demo.trajectory).objects
                ]
                places = [pose[:3] for each in shown for pose in each.objects.values()]
                return relative_motion_of(shown) if shown else None, places

            self._known[version.name] = version.number, *await asyncio.to_thread(study)
        return self._known[version.name][1:]
