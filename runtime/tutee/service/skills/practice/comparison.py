"""Two versions of a skill, side by side."""

import asyncio

from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.feedback.deformation import PHASES, distances_to_path, path_points
from tutee.planning import Planner
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.practice.deformer import path_of


class ComparedVersion(Struct):
    version: int
    change: str  # that made it
    teacher: str  # of its newest demonstration
    duration: float
    tool: Array  # x y z, at even phases


class VersionComparison(Struct):
    skill: str
    versions: tuple[int, ...]
    before: ComparedVersion
    after: ComparedVersion
    apart: float  # metres between the tool's two paths, where that is most
    phase: float  # of `after`, at that place


class VersionComparer:
    def __init__(self, library: SkillLibrary, planner: Planner) -> None:
        self._library, self._kinematics = library, planner.kinematics

    @method("skill.compare", Access.VIEW)
    async def compare(
        self, skill: Name, before: Id | None = None, after: Id | None = None
    ) -> VersionComparison:
        """The tool's path in two versions: by default the one that plays, and the one before."""
        second = await self._library.version(skill, after)
        name, entry = self._library.find(skill)
        earlier = [number for number in entry.versions if number < second.number]
        if not (before or earlier):
            raise TuteeError(
                "unknown_version", f"{name} has no version before {second.number} to compare with."
            )
        first = await self._library.version(skill, before or earlier[-1])
        objects = first.taught_objects | second.taught_objects
        old, new = await self._side(first, objects), await self._side(second, objects)
        gaps = distances_to_path(new.tool, old.tool)
        apart = max(gaps.max(), distances_to_path(old.tool, new.tool).max())
        return VersionComparison(
            name, entry.versions, old, new, float(apart), float(PHASES[gaps.argmax()])
        )

    async def _side(self, version: SkillVersion, objects: dict[str, Array]) -> ComparedVersion:
        skill, fit = version.skill, version.fit
        if not skill.is_pose and skill.names != self._kinematics.joints:
            raise TuteeError(
                "joint_mismatch", f"Version {version.number} was fitted for another robot's joints."
            )
        path = await asyncio.to_thread(path_of, skill, objects)
        teacher = (await self._library.demo(fit.demos[-1])).teacher
        tool = path_points(path, "tool", self._kinematics)
        return ComparedVersion(version.number, fit.change, teacher, path.duration, tool)
