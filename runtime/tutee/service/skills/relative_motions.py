"""Lets a skill that was shown at one object be played at another."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.trajectory_bytes import unpack
from tutee.planning import MotionStep, Planner
from tutee.plans.action_recognition import KnownSkill
from tutee.plans.relative_motion import RelativeMotion, relative_motion_of
from tutee.plans.situation import Point
from tutee.service.skills.fitting import DemoEnd, as_pose, as_told, prepared
from tutee.service.skills.invocation import Aim, SkillInvocation
from tutee.service.skills.library import SkillLibrary, SkillVersion

TARGET = "its target"  # the name of the one frame, as it reads in a question
# Metres around the objects that were in view during teaching, in which a target is familiar.
BELOW, ABOVE = np.array([0.1, 0.1, 0.05]), np.array([0.1, 0.1, 0.3])


@dataclass
class RelativeInvocation(SkillInvocation):
    """Plays a skill that has no frames of its own, shifted to the `target` object."""

    relative: RelativeMotion
    target: str

    @property
    def goal_target(self) -> None:
        return None

    @property
    def frame_targets(self) -> dict[str, str]:
        return {TARGET: self.target}

    def aim(self, places: dict[str, Array]) -> Aim:
        pose = self.shifted(places)[self.target]
        return Aim(self.relative.goal_at(pose[:3]), {TARGET: pose})

    def step(self, aim: Aim) -> MotionStep:
        version = self.version._replace(skill=self.relative.at(aim.objects[TARGET][:3]))
        return SkillInvocation(self.request, version, self.planner).step(Aim())


class RelativeMotions:
    """Owns each skill's motion relative to its object, as found from its demonstrations."""

    def __init__(
        self, library: SkillLibrary, planner: Planner, taught_areas: Callable[[], Iterable[Point]]
    ) -> None:
        self._library, self._planner, self._taught_areas = library, planner, taught_areas
        # By skill: the version, its relative motion, and where its demonstrations' objects were.
        self._known: dict[str, tuple[int, RelativeMotion | None, list[Array]]] = {}

    async def at_object(self, invocation: SkillInvocation) -> SkillInvocation:
        """A skill with frames of its own needs none of this."""
        version, request = invocation.version, invocation.request
        if not request.at or version.skill.frames:
            return invocation
        relative, seen = await self._analyse(version)
        if not relative:
            return invocation
        if request.via:
            raise InputError(
                f"{version.name} moves with its object, so give `at` or `via`, not both."
            )
        places = np.array([*seen, *self._taught_areas()])
        corners = product(*zip(places.min(axis=0) - BELOW, places.max(axis=0) + ABOVE, strict=True))
        ends = [DemoEnd(relative.goal_at(np.array(c)).tolist(), {TARGET: list(c)}) for c in corners]
        fit = structs.replace(version.fit, ends=ends)
        shown = version._replace(fit=fit, skill=relative.as_shown)
        return RelativeInvocation(request, shown, self._planner, relative, request.at)

    async def by_skill(self) -> dict[str, RelativeMotion]:
        """Of the skills that take an object. Each version is analysed once."""
        found, entries = {}, self._library.entries
        for name in list(entries):
            with suppress(TuteeError):  # which object it is for is unclear, or it is gone
                number, relative, _ = self._known.get(name, (None, None, None))
                if name not in entries or number != entries[name].version:
                    relative, _ = await self._analyse(await self._library.version(name))
                if relative:
                    found[name] = relative
        return found

    async def known_skills(self) -> dict[str, KnownSkill]:
        relative_motions, library = await self.by_skill(), self._library
        return {
            name: KnownSkill((await library.version(name)).skill, relative_motions.get(name))
            for name in list(library.entries)
        }

    async def _analyse(self, version: SkillVersion) -> tuple[RelativeMotion | None, list[Array]]:
        if self._known.get(version.name, (None,))[0] != version.number:
            demos, told = await self._library.fitted_demos(version), version.fit.settings.force

            def analyse() -> tuple[RelativeMotion | None, list[Array]]:
                shown = [
                    as_pose(
                        prepared(demo, self._planner, span, None, told.uses_unchecked),
                        self._planner,
                    )
                    for demo, span in demos
                    if unpack(demo.trajectory).objects
                ]
                places = [pose[:3] for each in shown for pose in each.objects.values()]
                if relative := relative_motion_of(shown) if shown else None:
                    skill = as_told(relative.as_shown, told, self._planner)
                    contacts = skill.contacts if version.skill.contacts else []
                    relative = replace(relative, contacts=contacts)
                return relative, places

            self._known[version.name] = version.number, *await asyncio.to_thread(analyse)
        return self._known[version.name][1:]
