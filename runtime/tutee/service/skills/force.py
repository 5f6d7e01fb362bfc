"""Telling a skill how hard to press."""

import asyncio
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from tutee.errors import InputError
from tutee.formats.skill_file import ToldForce
from tutee.motion import Skill
from tutee.motion.contacts import describe
from tutee.planning import Planner
from tutee.planning.contact_plan import most_force
from tutee.protocol.methods import method
from tutee.protocol.types import Name, Number
from tutee.service.core.storage import Storage
from tutee.service.skills.force_fitting import with_force
from tutee.service.skills.library import SkillLibrary, SkillVersion

HARDER = 1.25  # times, for each "harder"
LIGHTEST = 2.0  # newtons that can be told from a sensor's noise

Direction = Annotated[list[Number], Meta(min_length=3, max_length=3)]


class ForceChanged(Struct):
    skill: str
    version: int
    force: float  # the most that it exerts, in newtons
    text: str


class ForceCommands:
    def __init__(self, library: SkillLibrary, planner: Planner, storage: Storage) -> None:
        self._library, self._planner, self._storage = library, planner, storage

    @method("skill.press")
    async def press(
        self,
        skill: Name | None = None,
        force: Annotated[float, Meta(ge=0, le=1e4)] | None = None,
        change: Literal["harder", "gentler", "as_shown"] | None = None,
        degree: Annotated[float, Meta(ge=0.1, le=4)] = 1.0,
        direction: Direction | None = None,
        insert: Annotated[float, Meta(ge=0.005, le=0.2)] | None = None,
    ) -> ForceChanged:
        """Sets how hard a skill presses, as a new version; by default, the last taught or played.

        Give `force` in newtons, 0 for not at all, or a `change`, whose size `degree` scales. Where
        no demonstration shows force, it presses on the farthest plane that the tool reaches, below
        or ahead of it, or along `direction`. With `insert`, it puts a peg that many metres into a
        hole, searches for the hole if it misses, and presses at the bottom.
        """
        if (force is None) == (change is None) or ((direction or insert) and not force):
            raise InputError(
                "Give either `force` or `change`. `direction` and `insert` need a force.",
                "bad_params",
            )
        if direction and not any(direction):
            raise InputError("A `direction` needs a length.", "bad_params")
        async with self._storage.lock:
            name, entry = self._library.find_unlocked(skill)
            before = await self._library.load(name, entry.version)
            told = _changed(before.fit.settings.force, force, change, degree, direction)
            told = structs.replace(told, insertion=insert or told.insertion)
            after = await self._with(before, told)
            self._check(name, after, told, change)
            settings = structs.replace(before.fit.settings, force=told)
            fit = structs.replace(before.fit, settings=settings, hides_force=False)
            words = f"with {force:g} N" if change is None else change.replace("_", " ")
            saved = await self._library.save(
                name, entry, fit, after, f"making {name} press {words}"
            )
        return ForceChanged(
            name, saved.number, after.most_force, f"{name} now {describe(after.contacts)}."
        )

    async def _with(self, version: SkillVersion, told: ToldForce) -> Skill:
        version.check_joints(self._planner.robot.joints)
        shown = await self._library.fitted_demos(version)
        return await asyncio.to_thread(with_force, version.skill, shown, told, self._planner)

    def _check(self, name: str, skill: Skill, told: ToldForce, change: str | None) -> None:
        robot, force = self._planner.robot, skill.most_force
        if change == "as_shown" or (told.newtons == 0 and not change):
            return
        if not force and change:
            raise InputError(
                f'{name} does not press. Give it a force first: "press with ten newtons".',
                "no_force",
            )
        if not force and told.insertion:
            raise InputError(
                f"I cannot tell where {name} should insert: its tool does not go straight in for "
                f"{1000 * told.insertion:g} mm. Check the depth, in metres, or give `direction`.",
                "no_surface",
            )
        if not force:
            raise InputError(
                f"I cannot tell where {name} should press: its tool comes to no surface below or "
                "ahead of it. Show it coming to the surface, or give `direction`.",
                "no_surface",
            )
        if force > most_force(robot) and change != "gentler":
            raise InputError(
                f"{name} would press with {force:.3g} N. A skill may use {most_force(robot):.3g} "
                f"N, which leaves room below the limit of {robot.force_limit:g} N. Ask for less, "
                "or raise [limits] force.",
                "over_limit",
            )
        if force < LIGHTEST:
            raise InputError(
                f"{name} would press with {force:.2g} N, which is too little to feel. Ask for "
                f"{LIGHTEST:g} N or more, or for 0.",
                "too_light",
            )


def _changed(
    told: ToldForce,
    force: float | None,
    change: str | None,
    degree: float,
    direction: list[float] | None,
) -> ToldForce:
    """Whoever gives a skill its force has agreed to its pressing. "Gentler" is no such yes."""
    if change == "as_shown":
        return ToldForce(uses_unchecked=True)
    if change:
        factor = HARDER ** (degree if change == "harder" else -degree)
        return structs.replace(told, scale=told.scale * factor)
    along = (direction[0], direction[1], direction[2]) if direction else told.direction
    return ToldForce(force, direction=along, uses_unchecked=True, insertion=told.insertion)
