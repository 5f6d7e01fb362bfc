"""The wire methods that list, refit, lock, revert and forget skills."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack, structs

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name
from tutee.service.core.names import spelled
from tutee.service.core.storage import Storage
from tutee.service.skills.library import (
    MAX_DEMOS,
    SkillEntry,
    SkillLibrary,
    SkillVersion,
    check_version,
)
from tutee.service.skills.records import FitSettings, Options, Space

BY_VERSION = ("experience", "trials")  # the kinds of entry whose key is a version's number

Frames = Annotated[list[Name], Meta(max_length=20)]


class SkillListing(Struct):
    skill: str
    model: str
    demos: int
    duration: float
    version: int


class DemoStatus(Struct):
    demo: int
    left_out: bool
    span: tuple[float, float] | None
    set_aside: str | None  # why the fit did not use it
    failed: bool


class ContactSummary(Struct):
    kind: str  # press, follow or insert
    begin: float  # phases
    end: float
    direction: Array  # in which the tool pushes, as the contact begins
    force: float  # at most


class SkillDetails(Struct, kw_only=True):
    skill: str
    version: int
    versions: tuple[int, ...]
    locked: bool
    model: str
    asked_for: dict[str, Any]  # the model, options, space and frames
    names: list[str]
    frames: list[str]
    duration: float
    start: Array
    goal: Array
    size: float
    error: float
    spread: float
    force: float  # the most that it exerts, in newtons
    contacts: list[ContactSummary]
    demos: list[DemoStatus]
    notes: list[str]


class PastVersion(Struct):
    version: int
    change: str  # that made it
    plays: bool
    undone: bool


class PurgeResult(Struct):
    freed_bytes: int


class SkillCommands:
    def __init__(self, library: SkillLibrary, storage: Storage) -> None:
        self._library, self._entries, self._storage = library, library.entries, storage

    @method("skill.list", Access.VIEW)
    def list_all(self) -> list[SkillListing]:
        """Every skill, by name."""
        return [
            SkillListing(name, entry.model, len(entry.settings.uses), entry.duration, entry.version)
            for name, entry in sorted(self._entries.items())
        ]

    @method("skill.get", Access.VIEW)
    async def get(self, skill: Name, version: Id | None = None) -> SkillDetails:
        """A skill's model, fit error, spread and demonstrations."""
        found = await self._library.version(skill, version)
        return skill_details(found, self._library.find(skill)[1])

    @method("skill.fit")
    async def fit(
        self,
        skill: Name,
        model: Name | None = None,
        options: Options | None = None,
        space: Space | None = None,
        frames: Frames | Literal["auto"] | None = None,
    ) -> SkillDetails:
        """Fits a new version. These settings also apply after later demonstrations. `frames` names
        the objects that the skill follows; "auto" lets the fit choose them again."""
        async with self._storage.lock:
            name, entry = self._library.find(skill)
            settings: FitSettings = structs.replace(
                entry.settings, **settings_changes(model, options, space)
            )
            if frames is not None:
                told = None if isinstance(frames, str) else tuple(frames)
                settings = structs.replace(settings, frames=told)
            version = await self._library.refit(name, settings, f"fitting {name}")
        return skill_details(version, self._entries[name])

    @method("skill.lock")
    async def lock(self, skill: Name, version: Id | None) -> None:
        """Keeps playing this version, whatever is taught later. Nil unlocks the skill."""
        await self._library.version(skill, version)  # one that is damaged cannot be locked to
        async with self._storage.lock:
            name, entry = self._library.find(skill, version)
            edit = self._entries.edit(name, structs.replace(entry, locked=version))
            await self._storage.commit(f"{'locking' if version else 'unlocking'} {name}", edit)

    @method("skill.versions", Access.VIEW)
    async def list_versions(self, skill: Name) -> list[PastVersion]:
        """Every version that this name has had since the last purge, oldest first."""
        if spelled(skill, self._entries) not in self._entries and await self._every_version(skill):
            name, entry = skill, SkillEntry()  # it was forgotten
        else:
            name, entry = self._library.find(skill)
        listed = []
        for number in await self._every_version(name):
            try:
                change = (await self._library.load(name, number)).fit.change
            except TuteeError as error:
                change = str(error)
            undone = number not in entry.versions
            listed.append(
                PastVersion(number, change, not undone and number == entry.version, undone)
            )
        return listed

    @method("skill.revert")
    async def revert(self, skill: Name, version: Id) -> SkillDetails:
        """Returns a skill to any of its versions, as a new version, and unlocks it. Demonstrations
        that this version did not have stay in the skill, left out."""
        async with self._storage.lock:
            name, entry = self._library.find(skill)
            check_version(name, version, await self._every_version(name))
            _, _, fit, model = await self._library.load(name, version)
            own = {use.demo for use in fit.settings.uses}
            later = [
                structs.replace(u, left_out=True) for u in entry.settings.uses if u.demo not in own
            ]
            settings = structs.replace(fit.settings, uses=(*fit.settings.uses, *later)[:MAX_DEMOS])
            reverted = await self._library.save(
                name,
                structs.replace(entry, locked=None),
                structs.replace(fit, settings=settings),
                model,
                f"returning {name} to version {version}",
            )
        return skill_details(reverted, self._entries[name])

    @method("skill.forget")
    async def forget(self, skill: Name) -> None:
        """Removes a skill. `history.undo` brings it back, until `history.purge`."""
        async with self._storage.lock:
            name, _ = self._library.find(skill)
            edit = self._entries.edit(name, None)
            await self._storage.commit(f"forgetting {name}", edit, kind="remove")

    @method("history.purge")
    async def purge(self) -> PurgeResult:
        """Permanently deletes all that was removed, and every skill version that is not in use."""
        storage = self._storage
        async with storage.lock:
            edits, demos, versions = [], set[int](), set[int]()
            for name, entry in list(self._entries.items()):
                kept = tuple(sorted({entry.version, entry.versions[-1]}))
                if kept != entry.versions:
                    trimmed = structs.replace(entry, versions=kept)
                    edits.append(self._entries.edit(name, trimmed, undoable=False))
                versions.update(kept)
                demos.update(use.demo for use in entry.settings.uses)
                if entry.locked:
                    locked = await self._library.load(name, entry.locked)
                    demos.update(use.demo for use in locked.fit.settings.uses)
            for entries in (storage.kinds[kind] for kind in BY_VERSION):
                gone = entries.keys() - set(map(str, versions))
                edits += [entries.edit(key, None, undoable=False) for key in gone]
            keep = {"demos": demos, "versions": versions}
            freed = await storage.on_disk(storage.store.purge, keep, edits)
            storage.apply(edits)
            storage.last_change = None
        return PurgeResult(freed)

    async def _every_version(self, name: str) -> list[int]:
        """With those that only the history still has."""
        numbers = set(self._entries.get(name, SkillEntry()).versions)
        for body in await self._storage.on_disk(self._storage.store.past_values, "skill", name):
            numbers.update(msgpack.decode(body, type=SkillEntry).versions)
        return sorted(numbers)


def settings_changes(
    model: str | None, options: Options | None, space: str | None
) -> dict[str, Any]:
    """Options belong to a model, so naming a model drops the old ones."""
    changes = {"model": model, "options": options or ({} if model else options), "space": space}
    return {key: value for key, value in changes.items() if value is not None}


def skill_details(version: SkillVersion, entry: SkillEntry) -> SkillDetails:
    skill, fit, report = version.skill, version.fit, version.skill.report
    set_aside = {fit.demos[each.index]: each.reason for each in report.set_aside}
    return SkillDetails(
        skill=version.name,
        version=version.number,
        versions=entry.versions,
        locked=entry.locked is not None,
        model=skill.model,
        asked_for={
            key: getattr(fit.settings, key) for key in ("model", "options", "space", "frames")
        },
        names=skill.names,
        frames=skill.frames,
        duration=skill.duration,
        start=skill.start,
        goal=skill.goal,
        size=report.size,
        error=report.error,
        spread=report.spread,
        force=skill.most_force,
        contacts=[
            ContactSummary(c.kind, c.begin, c.end, c.directions[0], float(c.forces.max()))
            for c in skill.contacts
        ],
        demos=[
            DemoStatus(use.demo, use.left_out, use.span, set_aside.get(use.demo), use.failed)
            for use in entry.settings.uses
        ],
        notes=fit.all_notes,
    )
