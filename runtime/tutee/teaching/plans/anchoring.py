"""Lets a skill that was shown at one object be played at another."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.packed import unpack
from tutee.planning import Planner, Step
from tutee.plans.handling import Handling, handling_of
from tutee.plans.reading import Known
from tutee.teaching.casting import Cast
from tutee.teaching.judging import Aim
from tutee.teaching.lessons import Taught, as_pose, prepared
from tutee.teaching.plans.shelves import Shelves
from tutee.teaching.repertoire import Repertoire, Version

TARGET = "its target"  # the name of the one frame, as it reads in a question
# Metres around the objects that were in view during teaching, in which a target is familiar.
BELOW, ABOVE = np.array([0.1, 0.1, 0.05]), np.array([0.1, 0.1, 0.3])


@dataclass
class AnchoredCast(Cast):
    handling: Handling

    @property
    def targets(self) -> dict[str, str]:
        return {TARGET: self.request.at or ""}

    def aim(self, places: dict[str, Array]) -> Aim:
        pose = places[self.targets[TARGET]]
        return Aim(self.handling.goal_at(pose[:3]), {TARGET: pose})

    def step(self, aim: Aim) -> Step:
        version = self.version._replace(skill=self.handling.at(aim.objects[TARGET][:3]))
        return Cast(self.request, version, self.planner).step(Aim())


class Anchoring:
    def __init__(self, repertoire: Repertoire, planner: Planner, shelves: Shelves) -> None:
        self._repertoire, self._planner, self._jobs = repertoire, planner, shelves.jobs
        # By skill: the version, its handling, and the places of the objects in its demonstrations.
        self._known: dict[str, tuple[int, Handling | None, list[Array]]] = {}

    async def recast(self, cast: Cast) -> Cast:
        """A skill with frames of its own needs none of this."""
        version = cast.version
        if not cast.request.at or version.skill.frames:
            return cast
        handling, seen = await self._study(version)
        if not handling:
            return cast
        if cast.request.via:
            raise InputError(
                f"{version.name} moves with its object, so give `at` or `via`, not both."
            )
        places = np.array([*seen, *(corner for job in self._jobs.values() for corner in job.area)])
        corners = product(*zip(places.min(axis=0) - BELOW, places.max(axis=0) + ABOVE, strict=True))
        taught = [
            Taught(handling.goal_at(np.array(c)).tolist(), {TARGET: list(c)}) for c in corners
        ]
        fit = structs.replace(version.fit, taught=taught)
        shown = version._replace(fit=fit, skill=handling.as_shown)
        return AnchoredCast(cast.request, shown, cast.planner, handling)

    async def handlings(self) -> dict[str, Handling]:
        """Of the skills that take an object. Each version is studied once."""
        found, shelf = {}, self._repertoire.shelf
        for name in list(shelf):
            with suppress(TuteeError):  # which object it is for is unclear, or it is gone
                number, handling, _ = self._known.get(name, (None, None, None))
                if name not in shelf or number != shelf[name].version:
                    handling, _ = await self._study(await self._repertoire.version(name))
                if handling:
                    found[name] = handling
        return found

    async def skills(self) -> dict[str, Known]:
        handlings, repertoire = await self.handlings(), self._repertoire
        return {
            name: Known((await repertoire.version(name)).skill, handlings.get(name))
            for name in list(repertoire.shelf)
        }

    async def _study(self, version: Version) -> tuple[Handling | None, list[Array]]:
        if self._known.get(version.name, (None,))[0] != version.number:
            uses = [use for use in version.fit.recipe.uses if use.demo in version.fit.demos]
            demos = [(await self._repertoire.demo(use.demo), use.span) for use in uses]

            def study() -> tuple[Handling | None, list[Array]]:
                shown = [
                    as_pose(prepared(demo, self._planner, span), self._planner)
                    for demo, span in demos
                    if unpack(demo.trajectory).objects
                ]
                places = [pose[:3] for each in shown for pose in each.objects.values()]
                return handling_of(shown) if shown else None, places

            self._known[version.name] = version.number, *await asyncio.to_thread(study)
        return self._known[version.name][1:]
