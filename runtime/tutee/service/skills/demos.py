"""Adding, reading and editing demonstrations."""

import asyncio
import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.formats.skill_file import DemoDetails, Exported, Fitted
from tutee.formats.trajectory_bytes import pack_view, unpack
from tutee.motion import ObjectShape, Trajectory
from tutee.protocol import MAX_SAMPLES
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name, Text
from tutee.service.arm.control import Control
from tutee.service.core.names import check_plain
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.commands import SkillDetails, settings_changes, skill_details
from tutee.service.skills.library import MAX_DEMOS, SkillLibrary, SkillTaught
from tutee.service.skills.preparation import is_position, thinned, within
from tutee.service.skills.records import FRANKA, Demo, DemoUse, Options, Space, Span
from tutee.world import Kinematics
from tutee.world.poses import IDENTITY, as_pose

MAX_OBJECTS = 100
MAX_TRACK_POSES = 1_000_000  # in one reply

Shapes = Annotated[dict[Name, ObjectShape], Meta(max_length=MAX_OBJECTS)]
Marks = Annotated[list[float], Meta(max_length=1000)]

KEEPS_ORIENTATION = (
    "Only x y z were given, so the tool keeps the orientation that it had when this skill was "
    "first taught. For another, turn the tool and import with --replace."
)


class DemoData(Struct):
    demo: int
    names: list[str]
    time: Array
    positions: Array
    gripper: Array | None
    effort: Array | None
    objects: dict[str, Array]
    keyframes: list[float]
    teacher: str
    robot: str
    at: float
    shapes: dict[str, ObjectShape]
    tracks: dict[str, Array]
    derived: bool  # it is a copy that advice, practice or a correction edited


class PackedDemo(Struct):
    trajectory: memoryview
    robot: str
    teaches_force: bool  # whether its effort, if it has any, is known to be as it is defined


class SkillExport(Struct):
    skill: str
    model: str
    options: Options
    space: Space
    demos: list[DemoUse]
    exported: Exported


@dataclass(eq=False)
class DemoCommands:
    _control: Control
    _kinematics: Kinematics
    _library: SkillLibrary
    _storage: Storage
    _teachers: Teachers

    @method("demo.add")
    async def add(
        self,
        skill: Name,
        names: Annotated[list[Name], Meta(max_length=64)],
        time: Array,
        positions: Array,
        gripper: Array | None = None,
        effort: Array | None = None,
        objects: dict[Name, Array] | None = None,
        keyframes: Marks | None = None,
        teacher: Text = "",
        shapes: Shapes | None = None,
    ) -> SkillTaught:
        """Stores a demonstration as given, and refits the skill. Replies when both are done.

        Each of `objects` is a pose as the motion began, or one for each sample, with NaN where it
        was not seen. `shapes` gives their `size`, `hollow` and `symmetry`, as `world.publish` does.
        """
        if len(objects or ()) > MAX_OBJECTS:
            raise InputError(f"A demonstration may have {MAX_OBJECTS} objects.", "bad_params")

        def packed() -> memoryview:
            poses = {name: _as_poses(each, name) for name, each in (objects or {}).items()}
            given = Trajectory(time, positions, names, gripper=gripper, effort=effort)
            return pack_view(given.replace(objects=poses, shapes=shapes, keyframes=keyframes or ()))

        return await self.add_packed(skill, [await asyncio.to_thread(packed)], teacher=teacher)

    @method("demo.import")
    async def add_packed(
        self,
        skill: Name,
        trajectories: Annotated[list[memoryview], Meta(min_length=1, max_length=MAX_DEMOS)],
        model: Name | None = None,
        options: Options | None = None,
        space: Space | None = None,
        replace: bool = False,
        teacher: Text = "",
        robot: Text = "",
        exported: Exported | None = None,
    ) -> SkillTaught:
        """Adds several demonstrations in the packed form, and fits the skill once. If one is
        refused, none is added. `exported` is the value from `skill.export`."""
        if exported and len(exported.demos) != len(trajectories):
            raise InputError("`exported` must describe each of the trajectories.")
        check_plain(teacher, robot)
        teacher, demos, notes = teacher or self._teachers.current, [], []
        for index, trajectory in enumerate(trajectories):
            if len(given := await asyncio.to_thread(unpack, trajectory)) > MAX_SAMPLES:
                raise InputError(
                    f"A demonstration may have {MAX_SAMPLES} samples. Cut it, or thin it.",
                    "too_large",
                )
            demo = Demo(trajectory=trajectory, robot=robot, teacher=teacher, at=time.time())
            demo.effort = "unchecked" if FRANKA in robot else "sensed"  # as from an old skill file
            if exported:
                details = exported.demos[index]
                demo.robot, demo.grasped = details.robot, details.grasped
                demo.orientation, demo.effort = details.orientation, details.effort
            is_bare = is_position(given) and set(given.names) != set(self._kinematics.joints)
            if is_bare and not demo.orientation:
                notes = [KEEPS_ORIENTATION]
                demo.orientation = await self._orientation(None if replace else skill)
            demos.append(demo)
        changes = settings_changes(model, options, space)
        is_copy = replace or self._library.names.find(skill) not in self._library.entries
        if exported and exported.force and is_copy:
            changes["force"] = exported.force
        if exported and exported.frames is not None and is_copy:
            changes["frames"] = tuple(exported.frames)
        taught = await self._library.add(
            skill, demos, replace=replace, exported=exported, **changes
        )
        taught.notes += notes
        return taught

    @method("demo.get", Access.VIEW)
    async def get(
        self, demo: Id, samples: Annotated[int, Meta(ge=2)] | None = None, tracks: bool = False
    ) -> DemoData:
        """A demonstration, exactly as it was given; or at most `samples` of its rows. With
        `tracks`, also the objects' poses at each row."""
        found = await self._library.demo(demo)
        given = await asyncio.to_thread(unpack, found.trajectory)
        given = thinned(given, samples) if samples else given
        if tracks and len(given) * len(given.tracks) > MAX_TRACK_POSES:
            raise InputError(
                f"The tracks hold over {MAX_TRACK_POSES} poses. Ask for fewer `samples`, or use "
                "demo.export.",
                "too_large",
            )
        return DemoData(
            demo,
            given.names,
            given.time,
            given.positions,
            given.gripper,
            given.effort,
            given.objects,
            list(given.keyframes),
            found.teacher,
            found.robot,
            found.at,
            given.shapes,
            await asyncio.to_thread(lambda: dict(given.tracks)) if tracks else {},
            found.derived,
        )

    @method("demo.export", Access.VIEW)
    async def get_packed(self, demo: Id, span: Span | None = None) -> PackedDemo:
        """A demonstration, or a span of its seconds, in the packed form."""
        found = await self._library.demo(demo)
        part = await asyncio.to_thread(lambda: pack_view(within(unpack(found.trajectory), span)))
        return PackedDemo(part, found.robot, found.effort == "sensed")

    @method("skill.export", Access.VIEW)
    async def export(self, skill: Name) -> SkillExport:
        """The settings and model of the current version, for `demo.import` on another robot. Fetch
        each of its `demos` with `demo.export`."""
        name, _, fit, _ = await self._library.version(skill)
        locked, settings = self._library.find(name)[1].locked is not None, fit.settings
        uses = [use for use in settings.uses if not use.left_out]
        demos = [(use, await self._library.demo(use.demo)) for use in uses]
        details = [
            DemoDetails(use.failed, d.robot, d.grasped, d.orientation, d.effort) for use, d in demos
        ]
        ends = [(each.goal, each.objects) for each in fit.ends]
        fitted = Fitted(self._control.robot.identity, fit.skill, ends)
        frames = None if settings.frames is None else list(settings.frames)
        exported = Exported(details, locked, fitted, settings.force, frames)
        return SkillExport(name, settings.model, settings.options, settings.space, uses, exported)

    @method("demo.edit")
    async def edit(
        self,
        skill: Name,
        demo: Id,
        left_out: bool = False,
        span: Span | None = None,
        failed: bool = False,
    ) -> SkillDetails:
        """Leaves a demonstration out, trims it to a `span` of seconds, or marks it as `failed`, and
        fits the skill again. With none of these, the whole demonstration is used again."""
        async with self._storage.lock:
            name, entry = self._library.find(skill)
            if demo not in [use.demo for use in entry.settings.uses]:
                raise TuteeError("unknown_demo", f"Demonstration {demo} is not one of {name}'s.")
            uses = tuple(
                DemoUse(demo, left_out, span, failed) if use.demo == demo else use
                for use in entry.settings.uses
            )
            settings = structs.replace(entry.settings, uses=uses)
            version = await self._library.refit(name, settings, f"editing {name}")
        return skill_details(version, self._library.entries[name])

    async def _orientation(self, skill: str | None) -> list[float]:
        """The tool's as the skill begins or, for a new skill, as it is now."""
        if skill and self._library.names.find(skill) in self._library.entries:
            known = (await self._library.version(skill)).skill
            if known.is_pose:
                return list(map(float, known.start[3:]))
        return list(map(float, self._kinematics.forward(self._control.latest.measured)[3:]))


def _as_poses(given: Array, name: str) -> Array:
    """A checked pose, or rows of them. A bare x y z gets no rotation."""
    if given.ndim == 1:
        return as_pose(given, name)
    if given.shape[1] == 3:
        given = np.hstack([given, np.tile(IDENTITY[3:], (len(given), 1))])
    if len(seen := given[~np.isnan(given).any(axis=1)]):
        as_pose(seen[np.abs(seen).max(axis=1).argmax()], name)
        as_pose(seen[np.abs(np.linalg.norm(seen[:, 3:], axis=1) - 1).argmax()], name)
    return given
