"""The skills that the robot has: their demonstrations and versions, on disk and in memory."""

import asyncio
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.skill_file import Exported
from tutee.formats.trajectory_bytes import encode_in_parts
from tutee.motion import Skill
from tutee.planning import Planner
from tutee.service.arm.run import RunSummary
from tutee.service.core.cache import LruCache
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.names import Namespace, Warnings, look_up
from tutee.service.core.storage import Storage
from tutee.service.skills.fitting import learn
from tutee.service.skills.imported_model import as_exported
from tutee.service.skills.records import Demo, DemoUse, Fit, FitSettings, Span
from tutee.store import Blob, Blobs, ChangeKind, Edit
from tutee.store.errors import DamagedStoreError

log = logging.getLogger(__name__)

MAX_DEMOS = 200  # of one skill
CACHED = 16  # versions


class SkillEntry(Struct, frozen=True):
    settings: FitSettings = msgspec.field(default=FitSettings(), name="recipe")
    versions: tuple[int, ...] = ()  # oldest first
    locked: int | None = None
    model: str = ""  # of the newest version, like the duration
    duration: float = 0.0

    @property
    def version(self) -> int:
        return self.locked or self.versions[-1]


class SkillVersion(NamedTuple):
    name: str
    number: int
    fit: Fit
    skill: Skill

    @property
    def taught_objects(self) -> dict[str, Array]:
        """The pose of each of its frames in the first demonstration."""
        return {name: np.array(pose) for name, pose in self.fit.ends[0].objects.items()}

    @property
    def kept_uses(self) -> list[DemoUse]:
        """Of the demonstrations that it was fitted to, those that the fit did not set aside."""
        demos = self.fit.demos
        kept = set(demos) - {demos[each.index] for each in self.skill.report.set_aside}
        return [use for use in self.fit.settings.uses if use.demo in kept]

    @property
    def lasting_key(self) -> str:
        """For storing an answer that outlasts a new name or a refit: its first demonstration."""
        return str(self.fit.settings.uses[0].demo)

    @property
    def may_hide_force(self) -> bool:
        """Whether it was guided by hand to a surface, or stored before force was learned."""
        is_unknown = self.fit.has_unchecked_effort or self.fit.hides_force
        return is_unknown and not self.skill.contacts

    def check_joints(self, joints: list[str]) -> None:
        if not self.skill.is_pose and self.skill.names != joints:
            raise InputError(
                f"{self.name} was fitted for the joints {', '.join(self.skill.names)}, which this "
                "robot does not have. Fit it again, or teach it here.",
                "joint_mismatch",
            )


class SkillTaught(Broadcast):
    topic = "taught"
    skill: str
    demo: int  # the last of them
    demos: list[int]
    version: int
    model: str
    frames: list[str]  # the objects that it follows
    notes: list[str]
    revised: bool  # the demonstrations are edited copies, and not new


@dataclass
class _Pending:
    """New demonstrations and versions, numbered under the storage's lock, for one commit."""

    next_number: dict[Blobs, int]
    blobs: list[Blob] = field(default_factory=list)
    versions: list[tuple[SkillVersion, SkillEntry]] = field(default_factory=list)

    def add(self, table: Blobs, value: Struct) -> int:
        number = self.next_number[table]
        self.next_number[table] += 1
        self.blobs.append(Blob(table, number, encode_in_parts(value)))
        return number

    def add_version(
        self, name: str, old: SkillEntry, fit: Fit, skill: Skill, lock: bool = False
    ) -> SkillVersion:
        version = SkillVersion(name, number := self.add("versions", fit), fit, skill)
        locked = number if lock else old.locked
        entry = SkillEntry(
            fit.settings, (*old.versions, number), locked, skill.model, skill.duration
        )
        self.versions.append((version, entry))
        return version


class SkillLibrary:
    """Owns the skills' entries, the names in use, which skill was last taught or played, and a
    cache of the versions used last."""

    def __init__(
        self,
        storage: Storage,
        planner: Planner,
        events: Events,
        stop_words: Collection[str],
        other_names: Mapping[str, Collection[str]],
        warnings: Warnings = lambda _: [],
    ) -> None:
        self.entries = storage.entries("skill", SkillEntry)
        self.names = Namespace({"skill": self.entries, **other_names}, stop_words, warnings)
        self._storage, self._store = storage, storage.store
        self._planner, self._events = planner, events
        self._cache = LruCache[int, tuple[Fit, Skill]](CACHED)
        self._last: str | None = None
        events.subscribe(RunSummary, self._note_run)

    def find(self, name: str, version: int | None = None) -> tuple[str, SkillEntry]:
        name = look_up(name, self.entries, "skill")
        entry = self.entries[name]
        if version is not None:
            check_version(name, version, entry.versions)
        return name, entry

    def find_or_last(self, name: str | None) -> tuple[str, SkillEntry]:
        """With no name, the skill that was last taught, changed or played."""
        if not (name := name or self._last):
            raise TuteeError("no_run", "No skill has run yet. Play one, or say which you mean.")
        return self.find(name)

    def find_unlocked(self, name: str | None) -> tuple[str, SkillEntry]:
        """As `find_or_last`, for a skill that is about to be changed."""
        name, entry = self.find_or_last(name)
        if entry.locked:
            raise InputError(f"{name} is locked to one version. Unlock it to change it.", "locked")
        return name, entry

    def cached(self, name: str, version: int) -> SkillVersion:
        """One that has just been stored."""
        return SkillVersion(name, version, *self._cache[version])

    def plays(self, name: str, version: int) -> bool:
        return name in self.entries and self.entries[name].version == version

    def name_of(self, version: int) -> str | None:
        """The skill that plays this version."""
        return next((name for name in self.entries if self.plays(name, version)), None)

    def outdated(self, *versions: SkillVersion) -> str | None:
        """A premise: these are still what their names play."""
        changed = (each.name for each in versions if not self.plays(each.name, each.number))
        return next((f"{name} has changed" for name in changed), None)

    async def demo(self, number: int) -> Demo:
        try:
            body = await self._storage.on_disk(self._store.blob, "demos", number)
            if body is None:
                raise TuteeError(
                    "unknown_demo",
                    f"There is no demonstration {number}. skill.get lists a skill's.",
                )
            return msgspec.msgpack.decode(body, type=Demo)
        except (DamagedStoreError, msgspec.DecodeError) as error:
            raise TuteeError(
                "bad_store",
                f"Demonstration {number} is damaged. Leave it out, or restore a backup.",
            ) from error

    async def fitted_demos(self, version: SkillVersion) -> list[tuple[Demo, Span | None]]:
        """Each with the part of it that was used, in the order of the fit."""
        spans = {use.demo: use.span for use in version.fit.settings.uses}
        return [(await self.demo(number), spans[number]) for number in version.fit.demos]

    async def version(self, name: str, number: int | None = None) -> SkillVersion:
        """By default, the one that plays. If that cannot be loaded, it is fitted again."""
        name, entry = self.find(name, number)
        number = number or entry.version
        try:
            return await self.load(name, number)
        except TuteeError as error:
            if error.code != "bad_store" or number != entry.versions[-1] or entry.locked:
                raise
        log.warning("Version %d of %s is damaged; fitting it again", number, name)
        async with self._storage.lock:
            return await self.refit(name, self.find(name)[1].settings, f"repairing {name}")

    async def load(self, name: str, number: int) -> SkillVersion:
        if number in self._cache:
            return SkillVersion(name, number, *self._cache[number])
        try:
            body = await self._storage.on_disk(self._store.blob, "versions", number)
            fit = msgspec.msgpack.decode(body or b"", type=Fit)
            version = SkillVersion(name, number, fit, Skill.from_bytes(fit.skill))
        except (DamagedStoreError, msgspec.DecodeError, InputError) as error:
            raise TuteeError(
                "bad_store", f"Version {number} of {name} is damaged. Use another."
            ) from error
        self._remember(version)
        return version

    async def add(
        self,
        name: str,
        demos: Sequence[Demo],
        *also: Edit,
        replace: bool = False,
        revises: tuple[int, str] | None = None,
        exported: Exported | None = None,
        **changes: object,
    ) -> SkillTaught:
        """Stores demonstrations and refits, with any `changes` to the settings; or does nothing.

        `revises` is the version that they were made from, and what was changed ("raising pour").
        `exported` is what a skill file says of them.
        """
        async with self._storage.lock:
            name, warnings = self.names.claim(name, "skill"), self.names.notes_if_new(name)
            if revises and self.find(name)[1].versions[-1] != revises[0]:
                raise TuteeError("changed", f"{name} has changed meanwhile. Try again.")
            old = self.entries.get(name, SkillEntry())
            settings = structs.replace(old.settings, **changes)
            if replace:
                settings = structs.replace(settings, uses=())
            pending = await self._begin()
            fit, skill = await self._fit_with(settings, demos, pending, exported)
            is_copy = exported is not None and not settings.uses
            if exported and is_copy:
                fit, skill = await asyncio.to_thread(
                    as_exported, exported, fit, skill, self._planner
                )
                old = structs.replace(old, locked=None)
            fit.change = revises[1] if revises else f"teaching {name}"
            lock = bool(exported and is_copy and exported.locked)
            version = pending.add_version(name, old, fit, skill, lock)
            kind: ChangeKind = "edit" if revises else "teach"
            await self._commit(pending, fit.change, *also, kind=kind, teacher=demos[-1].teacher)
        return self._announce(version, len(demos), bool(revises), warnings)

    async def add_several(self, what: str, demos: Mapping[str, Sequence[Demo]]) -> None:
        """Teaches several skills as one change."""
        async with self._storage.lock:
            pending = await self._begin()
            for wanted, shown in demos.items():
                old = self.entries.get(name := self.names.claim(wanted, "skill"), SkillEntry())
                fit, skill = await self._fit_with(old.settings, shown, pending)
                fit.change = f"teaching {name}"
                pending.add_version(name, old, fit, skill)
            await self._commit(pending, f"teaching the parts of {what}", kind="teach")
        for (version, _), shown in zip(pending.versions, demos.values(), strict=True):
            self._remember(version)  # they may be more than the cache holds
            self._announce(version, len(shown), False)

    async def refit(self, name: str, settings: FitSettings, summary: str) -> SkillVersion:
        """The caller holds the storage's lock."""
        fit, skill = await self._learn(settings, {})
        return await self.save(name, self.entries[name], fit, skill, summary)

    async def save(
        self, name: str, old: SkillEntry, fit: Fit, skill: Skill, summary: str
    ) -> SkillVersion:
        """Stores a fit as the version that follows `old`'s. The caller holds the storage's lock."""
        pending = await self._begin()
        version = pending.add_version(name, old, structs.replace(fit, change=summary), skill)
        await self._commit(pending, summary)
        return version

    async def _begin(self) -> _Pending:
        tables: tuple[Blobs, ...] = ("demos", "versions")
        return _Pending(
            await self._storage.on_disk(lambda: {t: self._store.next_blob(t) for t in tables})
        )

    async def _fit_with(
        self,
        settings: FitSettings,
        demos: Sequence[Demo],
        pending: _Pending,
        exported: Exported | None = None,
    ) -> tuple[Fit, Skill]:
        if len(settings.uses) + len(demos) > MAX_DEMOS:
            raise InputError(
                f"A skill takes {MAX_DEMOS} demonstrations. Teach another skill.", "too_large"
            )
        new = {pending.add("demos", demo): demo for demo in demos}
        failed = [each.failed for each in exported.demos] if exported else [False] * len(new)
        uses = (DemoUse(number, failed=has) for number, has in zip(new, failed, strict=True))
        return await self._learn(structs.replace(settings, uses=(*settings.uses, *uses)), new)

    async def _learn(self, settings: FitSettings, new: dict[int, Demo]) -> tuple[Fit, Skill]:
        wanted = [use.demo for use in settings.uses if not use.left_out and use.demo not in new]
        demos = {number: await self.demo(number) for number in wanted} | new
        return await asyncio.to_thread(learn, settings, demos, self._planner)

    async def _commit(
        self,
        pending: _Pending,
        summary: str,
        *also: Edit,
        kind: ChangeKind = "edit",
        teacher: str = "",
    ) -> None:
        edits = [self.entries.edit(version.name, entry) for version, entry in pending.versions]
        await self._storage.commit(
            summary, *edits, *also, kind=kind, teacher=teacher, blobs=pending.blobs
        )
        for version, _ in pending.versions:
            self._remember(version)
            self._last = version.name

    def _note_run(self, run: RunSummary) -> None:
        self._last = run.skill or self._last

    def _announce(
        self, version: SkillVersion, count: int, revised: bool, warnings: Sequence[str] = ()
    ) -> SkillTaught:
        """The version's last `count` demonstrations are the new ones."""
        name, number, fit, skill = version
        new = [use.demo for use in fit.settings.uses[-count:]]
        notes = fit.all_notes + [
            f"Demonstration {each.index + 1} was set aside: {each.reason}"
            for each in skill.report.set_aside
        ]
        notes += warnings
        taught = SkillTaught(name, new[-1], new, number, skill.model, skill.frames, notes, revised)
        self._events.publish(taught)
        return taught

    def _remember(self, version: SkillVersion) -> None:
        self._cache[version.number] = version.fit, version.skill


def check_version(name: str, version: int, known: Sequence[int]) -> None:
    if version not in known:
        raise TuteeError("unknown_version", f"{name} has the versions {[*known]}, not {version}.")
