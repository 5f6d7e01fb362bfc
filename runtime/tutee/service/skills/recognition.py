"""What a recording is: which known skill, or which primitives in turn."""

import asyncio
import heapq

from msgspec import Struct, structs

from tutee.errors import InputError
from tutee.formats.trajectory_bytes import pack_view
from tutee.motion import Skill, Trajectory, recognise, segment
from tutee.motion.recognition import Outline
from tutee.planning import Planner
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.preparation import as_tool_poses, prepared, within
from tutee.service.skills.records import Demo

SHORTLIST = 16  # skills that are scored in full
MAX_RANKED = 10
MAX_GROUPS = 50


class Recognised(Struct):
    skill: str | None  # nil: none of them
    ranking: list[tuple[str, float]]  # scores from 0 to 1


class DemoPart(Struct):
    begin: float  # seconds, once the idle ends are trimmed
    end: float
    group: int  # repeats share one
    skill: str | None = None  # that it was added to


class RecognitionCommands:
    """Owns an outline of each version, by which skills are shortlisted."""

    def __init__(self, library: SkillLibrary, planner: Planner) -> None:
        self._library = library
        self._planner = planner
        self._outlines: dict[int, Outline] = {}  # by version

    @method("skill.recognise", Access.VIEW)
    async def recognise(
        self, demo: Id | None = None, trajectory: bytes | None = None
    ) -> Recognised:
        """Which skill a demonstration, or a packed trajectory, is an example of."""
        if demo is not None and trajectory is None:
            given = await self._library.demo(demo)
        elif trajectory is not None and demo is None:
            given = Demo(trajectory=memoryview(trajectory), at=0)
        else:
            raise InputError("Give either `demo` or `trajectory`.", "bad_params")
        shown = await asyncio.to_thread(prepared, given, self._planner)
        # A skill scores 0 against a recording of other columns, so try both spaces.
        forms = [shown]
        if not shown.is_pose:
            forms.append(await asyncio.to_thread(as_tool_poses, shown, self._planner))
        known = await self._likeliest(forms)
        results = await asyncio.to_thread(lambda: [recognise(form, known) for form in forms])
        scores = sorted((pair for result in results for pair in result.ranking), key=lambda p: p[1])
        ranking = sorted(dict(scores).items(), key=lambda pair: -pair[1])[:MAX_RANKED]
        return Recognised(ranking[0][0] if any(r.name for r in results) else None, ranking)

    @method("demo.segment", Access.VIEW)
    async def segment(self, demo: Id) -> list[DemoPart]:
        """Shows where `demo.split` would cut a long demonstration, and which parts repeat."""
        return (await self._cut(await self._library.demo(demo)))[1]

    @method("demo.split")
    async def split(self, demo: Id, prefix: Name) -> list[DemoPart]:
        """Cuts a long demonstration into parts, and teaches each group of similar parts as a skill:
        "PREFIX 1", "PREFIX 2" and so on."""
        whole = await self._library.demo(demo)
        shown, parts = await self._cut(whole)
        claim = self._library.names.claim
        names = {part.group: claim(f"{prefix} {part.group + 1}") for part in parts}
        if len(names) > MAX_GROUPS:
            raise InputError(f"That would make {len(names)} skills. Trim it first.", "too_large")

        def pieces(group: int) -> list[Demo]:
            cut = (within(shown, (p.begin, p.end)) for p in parts if p.group == group)
            return [structs.replace(whole, trajectory=pack_view(piece)) for piece in cut]

        demos = {name: await asyncio.to_thread(pieces, group) for group, name in names.items()}
        await self._library.add_several(prefix, demos)
        return [structs.replace(part, skill=names[part.group]) for part in parts]

    async def _likeliest(self, forms: list[Trajectory]) -> dict[str, Skill]:
        library, entries, outlines = self._library, self._library.entries, {}
        for name in list(entries):
            if name in entries:  # it may be forgotten meanwhile
                if not (outline := self._outlines.get(entries[name].version)):
                    version = await library.version(name)
                    outline = await asyncio.to_thread(Outline, version.skill)
                    self._outlines[version.number] = outline
                outlines[name] = outline

        def shortlist() -> list[str]:
            shown = [Outline(form) for form in forms]
            return heapq.nsmallest(
                SHORTLIST, outlines, key=lambda name: min(map(outlines[name].gap, shown))
            )

        names = await asyncio.to_thread(shortlist)
        return {name: (await library.version(name)).skill for name in names if name in entries}

    async def _cut(self, demo: Demo) -> tuple[Trajectory, list[DemoPart]]:
        shown = await asyncio.to_thread(prepared, demo, self._planner)
        return shown, [DemoPart(*piece) for piece in await asyncio.to_thread(segment, shown)]
