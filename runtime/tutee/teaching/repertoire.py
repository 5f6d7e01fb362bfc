"""The skills that the robot has: their demonstrations and versions, on disk and in memory."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from tutee.errors import InputError, TuteeError
from tutee.motion import Skill
from tutee.planning import Planner
from tutee.store import Blobs, Edit
from tutee.teaching.archive import Archive
from tutee.teaching.events import Events
from tutee.teaching.lessons import Demo, Fit, Recipe, Use, learn
from tutee.teaching.names import Namespace, look_up

log = logging.getLogger(__name__)

MAX_DEMOS = 200  # of one skill
CACHED = 16  # versions


class Entry(Struct, frozen=True):
    recipe: Recipe = Recipe()
    versions: tuple[int, ...] = ()  # oldest first
    locked: int | None = None
    model: str = ""  # of the newest version, like the duration
    duration: float = 0.0

    @property
    def version(self) -> int:
        return self.locked or self.versions[-1]


class Version(NamedTuple):
    name: str
    number: int
    fit: Fit
    skill: Skill

    def check_joints(self, joints: list[str]) -> None:
        if not self.skill.is_pose and self.skill.names != joints:
            raise InputError(
                f"{self.name} was fitted for the joints {', '.join(self.skill.names)}, which this "
                "robot does not have. Fit it again, or teach it here.",
                "joint_mismatch",
            )


class Taught(Struct):
    skill: str
    demo: int  # the last of them
    demos: list[int]
    version: int
    model: str
    notes: list[str]
    revised: bool  # the demonstrations are edited copies, and not new


class Repertoire:
    def __init__(
        self, archive: Archive, planner: Planner, events: Events, stop_words: Collection[str] = ()
    ) -> None:
        self.shelf = archive.shelf("skill", Entry)
        self.names = Namespace({"skill": self.shelf}, stop_words)
        self._archive, self._store = archive, archive.store
        self._planner, self._events = planner, events
        self._cache: OrderedDict[int, tuple[Fit, Skill]] = OrderedDict()

    def find(self, name: str, version: int | None = None) -> tuple[str, Entry]:
        name = look_up(name, self.shelf, "skill")
        entry = self.shelf[name]
        if version is not None and version not in entry.versions:
            raise TuteeError(
                "unknown_version", f"{name} has the versions {list(entry.versions)}, not {version}."
            )
        return name, entry

    def outdated(self, *versions: Version) -> str | None:
        """A premise: these are still what their names play."""
        for version in versions:
            entry = self.shelf.get(version.name)
            if not entry or entry.version != version.number:
                return f"{version.name} has changed"
        return None

    async def demo(self, number: int) -> Demo:
        body = await self._archive.on_disk(self._store.blob, "demos", number)
        if body is None:
            raise TuteeError(
                "unknown_demo", f"There is no demonstration {number}. skill.get lists a skill's."
            )
        try:
            return await asyncio.to_thread(msgspec.msgpack.decode, body, type=Demo)
        except msgspec.DecodeError as error:
            raise TuteeError(
                "bad_store",
                f"Demonstration {number} is damaged. Leave it out, or restore a backup.",
            ) from error

    async def version(self, name: str, number: int | None = None) -> Version:
        """By default, the one that plays. If that cannot be loaded, it is fitted again."""
        name, entry = self.find(name, number)
        number = number or entry.version
        if number not in self._cache:
            body = await self._archive.on_disk(self._store.blob, "versions", number)
            try:
                fit = msgspec.msgpack.decode(body or b"", type=Fit)
                self._remember(number, fit, Skill.from_bytes(fit.skill))
            except (msgspec.DecodeError, InputError) as error:
                if number != entry.versions[-1] or entry.locked:
                    raise TuteeError(
                        "bad_store", f"Version {number} of {name} is damaged. Use another."
                    ) from error
                log.warning("Version %d of %s is damaged; fitting it again", number, name)
                async with self._archive.lock:
                    return await self.refit(name, self.find(name)[1].recipe, f"mending {name}")
        return Version(name, number, *self._cache[number])

    async def add(
        self,
        name: str,
        demos: Sequence[Demo],
        *also: Edit,
        replace: bool = False,
        revises: tuple[int, str] | None = None,
        **changes: object,
    ) -> Taught:
        """Stores demonstrations and refits, with any `changes` to the recipe; or does nothing.

        `revises` is the version that they were made from, and what was changed ("raising pour").
        """
        async with self._archive.lock:
            name = self.names.claim(name, "skill")
            if revises and self.find(name)[1].versions[-1] != revises[0]:
                raise TuteeError("changed", f"{name} has changed meanwhile. Try again.")
            recipe = structs.replace(self.shelf.get(name, Entry()).recipe, **changes)
            kept = () if replace else recipe.uses
            if len(kept) + len(demos) > MAX_DEMOS:
                raise InputError(
                    f"A skill takes {MAX_DEMOS} demonstrations. Teach another skill.", "too_large"
                )
            # Until the fit has shown them to be usable, new demonstrations have numbers below 0.
            new = {-1 - i: demo for i, demo in enumerate(demos)}
            trial = structs.replace(recipe, uses=(*kept, *map(Use, new)))
            fit, skill = await self._learn(trial, new)
            numbers = {
                temporary: await self._add_blob("demos", demo) for temporary, demo in new.items()
            }
            fit.recipe = structs.replace(recipe, uses=(*kept, *map(Use, numbers.values())))
            fit.demos = [numbers.get(number, number) for number in fit.demos]
            fit.change = revises[1] if revises else f"teaching {name}"
            version = await self._save(name, fit, skill, fit.change, *also)
        notes = [*fit.notes, *set_aside_notes(version)]
        stored = list(numbers.values())
        taught = Taught(name, stored[-1], stored, version.number, skill.model, notes, bool(revises))
        self._events.publish("taught", taught)
        return taught

    async def refit(self, name: str, recipe: Recipe, summary: str) -> Version:
        """The caller holds the archive's lock."""
        fit, skill = await self._learn(recipe, {})
        fit.change = summary
        return await self._save(name, fit, skill, summary)

    async def _learn(self, recipe: Recipe, new: dict[int, Demo]) -> tuple[Fit, Skill]:
        wanted = [use.demo for use in recipe.uses if not use.left_out and use.demo not in new]
        demos = {number: await self.demo(number) for number in wanted} | new
        return await asyncio.to_thread(learn, recipe, demos, self._planner)

    async def _save(self, name: str, fit: Fit, skill: Skill, summary: str, *also: Edit) -> Version:
        number = await self._add_blob("versions", fit)
        old = self.shelf.get(name, Entry())
        entry = Entry(fit.recipe, (*old.versions, number), old.locked, skill.model, skill.duration)
        await self._archive.commit(summary, self.shelf.edit(name, entry), *also)
        self._remember(number, fit, skill)
        return Version(name, number, fit, skill)

    async def _add_blob(self, table: Blobs, value: Struct) -> int:
        body = await asyncio.to_thread(msgspec.msgpack.encode, value)
        return await self._archive.on_disk(self._store.add_blob, table, body)

    def _remember(self, number: int, fit: Fit, skill: Skill) -> None:
        self._cache[number] = fit, skill
        if len(self._cache) > CACHED:
            self._cache.popitem(last=False)


def set_aside_notes(version: Version) -> list[str]:
    return [
        f"Demonstration {each.index + 1} was set aside: {each.reason}"
        for each in version.skill.report.set_aside
    ]
