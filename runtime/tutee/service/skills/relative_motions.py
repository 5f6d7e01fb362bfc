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
from tutee.motion.fitting import OBJECT_MOVED
from tutee.planning import MotionStep, Planner
from tutee.plans.action_recognition import KnownSkill
from tutee.plans.affordances import Transfer
from tutee.plans.relative_motion import RelativeMotion, relative_motion_of
from tutee.plans.things import Point
from tutee.plans.transfers import transfer_of
from tutee.service.skills.force_fitting import as_told
from tutee.service.skills.invocation import Aim, SkillInvocation
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.preparation import among_objects, as_tool_poses
from tutee.service.skills.records import DemoEnd

TARGET = "its target"  # the name of the one frame, as it reads in a question
# Metres around the objects that were in view during teaching, in which a target is familiar.
BELOW, ABOVE = np.array([0.1, 0.1, 0.05]), np.array([0.1, 0.1, 0.3])


@dataclass
class RelativeInvocation(SkillInvocation):
    """Plays a skill that was shown at one place, shifted to the `target` object."""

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
        self._transfers: dict[int, Transfer | None] = {}  # by version

    async def at_object(self, invocation: SkillInvocation) -> SkillInvocation:
        """A skill that was shown its objects in several places needs none of this."""
        version, request = invocation.version, invocation.request
        if not request.at or _has_varied(version):
            return invocation
        if len(version.skill.frames) > 1 or request.objects or version.fit.settings.frames:
            return self._familiar_in_taught_areas(invocation)
        relative, seen = await self._analyse(version)
        if not relative:
            return invocation
        if request.via:
            raise InputError(
                f"{version.name} moves with its object, so give `at` or `via`, not both."
            )
        ends = [
            DemoEnd(relative.goal_at(np.array(corner)).tolist(), {TARGET: corner})
            for corner in self._corners(seen)
        ]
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

    async def transfers(self) -> dict[str, Transfer]:
        """Of the skills that fetch an object and put it down."""
        versions = {name: entry.version for name, entry in self._library.entries.items()}
        known = {n: self._transfers[n] for n in versions.values() if n in self._transfers}
        for name, number in versions.items():
            with suppress(TuteeError):  # it is gone, or damaged
                if number not in known:
                    skill = (await self._library.load(name, number)).skill
                    known[number] = await asyncio.to_thread(transfer_of, skill)
        self._transfers = known
        return {name: found for name, n in versions.items() if (found := known.get(n))}

    async def known_skills(self) -> dict[str, KnownSkill]:
        relative_motions, library = await self.by_skill(), self._library
        return {
            name: KnownSkill((await library.version(name)).skill, relative_motions.get(name))
            for name in list(library.entries)
        }

    def _familiar_in_taught_areas(self, invocation: SkillInvocation) -> SkillInvocation:
        version, at = invocation.version, invocation.request.at
        first = version.fit.ends[0]
        frame = next((f for f, name in invocation.frame_targets.items() if name == at), None)
        if frame is None:
            return invocation
        ends = [
            DemoEnd(first.goal, first.objects | {frame: corner + first.objects[frame][3:]})
            for corner in self._corners([np.array(pose[:3]) for pose in first.objects.values()])
        ]
        fit = structs.replace(version.fit, ends=version.fit.ends + ends)
        return replace(invocation, version=version._replace(fit=fit))

    def _corners(self, seen: list[Array]) -> list[list[float]]:
        """Of the box in which a target is familiar."""
        places = np.array([*seen, *self._taught_areas()])
        ranges = np.column_stack([places.min(axis=0) - BELOW, places.max(axis=0) + ABOVE])
        return [list(corner) for corner in product(*ranges.tolist())]

    async def _analyse(self, version: SkillVersion) -> tuple[RelativeMotion | None, list[Array]]:
        if self._known.get(version.name, (None,))[0] != version.number:
            demos, told = await self._library.fitted_demos(version), version.fit.settings.force

            def analyse() -> tuple[RelativeMotion | None, list[Array]]:
                clean = among_objects(demos, self._planner, told.uses_unchecked)
                shown = [as_tool_poses(demo, self._planner) for demo in clean]
                places = [pose[:3] for each in shown for pose in each.objects.values()]
                if relative := relative_motion_of(shown) if shown else None:
                    skill = as_told(relative.as_shown, told, self._planner)
                    contacts = skill.contacts if version.skill.contacts else []
                    relative = replace(relative, contacts=contacts)
                return relative, places

            self._known[version.name] = version.number, *await asyncio.to_thread(analyse)
        return self._known[version.name][1:]


def _has_varied(version: SkillVersion) -> bool:
    """Whether one of its frames was in different places in different demonstrations."""
    places = ([end.objects[name][:3] for end in version.fit.ends] for name in version.skill.frames)
    return any(np.ptp(each, axis=0).max() > OBJECT_MOVED for each in places)
