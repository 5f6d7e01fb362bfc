"""The one way to change a skill without teaching it again: for corrections, advice and practice.

Each demonstration gets an edited copy, so that none outvotes the change, and the copies are fitted
like any others. The result is an ordinary version. The originals stay in the skill, left out.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from tutee._native.dtw import warp
from tutee.errors import InputError
from tutee.formats.trajectory_bytes import pack_view
from tutee.motion import Skill, Trajectory, clean
from tutee.motion.canonical import to_canonical
from tutee.motion.curves import lengths, size_of
from tutee.motion.waypoints import filled_in
from tutee.planning import Planner
from tutee.service.skills.fitting import learn
from tutee.service.skills.library import SkillLibrary, SkillTaught, SkillVersion
from tutee.service.skills.preparation import as_tool_poses, prepared
from tutee.service.skills.records import Demo, DemoUse, FitSettings
from tutee.store import Edit

STEP = 0.01  # seconds between the samples of what a skill would play
KEPT = 0.01  # of a path's size: an edit that is nearer to it than this has kept it
REACHED = 1e-3  # metres, by inverse kinematics

# Edits a demonstration, given what the skill would play for its ends or objects. Both are in
# canonical coordinates.
Editor = Callable[[Trajectory, Trajectory], Trajectory]


class RevisedSkill(NamedTuple):
    """A changed skill that can be played, under its original's number, but is not stored."""

    copies: list[Demo]
    version: SkillVersion


@dataclass
class Revision:
    """Owns the version that is being changed, and its demonstrations."""

    original: SkillVersion
    demos: dict[int, Demo]  # every one of the skill's
    library: SkillLibrary
    planner: Planner

    @classmethod
    async def of(cls, version: SkillVersion, library: SkillLibrary, planner: Planner) -> Self:
        version.check_joints(planner.robot.joints)
        library.find_unlocked(version.name)
        demos = {use.demo: await library.demo(use.demo) for use in version.fit.settings.uses}
        return cls(version, demos, library, planner)

    def draft(self, edit: Editor, follows: Callable[[Skill], bool], teacher: str) -> RevisedSkill:
        """For a worker thread. If the skill's model does not follow the edit, it tries others."""
        name, number, fit, skill = self.original
        copies = [self._copy(use, edit, teacher) for use in self.original.kept_uses]
        own = structs.replace(fit.settings, uses=tuple(map(DemoUse, range(len(copies)))))

        def learned(settings: FitSettings) -> SkillVersion:
            return SkillVersion(
                name, number, *learn(settings, dict(enumerate(copies)), self.planner)
            )

        for settings in (own, structs.replace(own, model="auto", options={})):
            with suppress(InputError):
                changed = learned(settings)
                if set(changed.skill.frames) != set(skill.frames):  # an edit keeps the objects
                    changed = learned(structs.replace(settings, frames=tuple(skill.frames)))
                if follows(changed.skill):
                    return RevisedSkill(copies, changed)
        raise InputError(
            f"No model could follow that change to {name} within the arm's range. Make a smaller "
            "one, or record the skill again.",
            "cannot_follow",
        )

    async def keep(self, draft: RevisedSkill, change: str, *also: Edit) -> SkillTaught:
        """Stores a draft as the next version. `change` completes "Undid: ..."."""
        before, after = self.original.fit.settings, draft.version.fit.settings
        originals = tuple(
            structs.replace(use, left_out=True)
            for use in before.uses
            if not self.demos[use.demo].derived
        )
        taught = await self.library.add(
            self.original.name,
            draft.copies,
            *also,
            revises=(self.original.number, change),
            uses=originals,
            model=after.model,
            options=after.options,
            frames=after.frames,
        )
        if (after.model, after.options) != (before.model, before.options):
            taught.notes.append(f"Its model could not follow that, so it is now {taught.model}.")
        return taught

    def given(self, use: DemoUse) -> Trajectory:
        uses_unchecked = self.original.fit.settings.force.uses_unchecked
        return prepared(self.demos[use.demo], self.planner, use.span, None, uses_unchecked)

    def beside_skill(self, given: Trajectory) -> tuple[Trajectory, Trajectory]:
        """An editor's arguments for this demonstration."""
        skill = self.original.skill
        (demo,) = to_canonical(
            [clean(as_tool_poses(given, self.planner) if skill.is_pose else given)]
        )
        demo = filled_in(demo)
        if skill.frames:
            expected = skill.rollout(dt=STEP, objects=demo.objects)
        else:
            start, goal = demo.positions[[0, -1]][:, [demo.names.index(n) for n in skill.names]]
            expected = skill.rollout(start, goal, dt=STEP)
        return demo, to_canonical([expected])[0]

    def _copy(self, use: DemoUse, edit: Editor, teacher: str) -> Demo:
        given = self.given(use)
        demo, expected = self.beside_skill(given)
        edited = _with_effort(edit(demo, expected), demo)
        if edited.is_pose and not given.is_pose:  # back to joints, which hold the arm's posture
            joints, errors = self.planner.kinematics.follow(edited.positions, given.positions[0])
            if errors.max() < REACHED:
                effort = edited.effort
                if effort is not None:
                    jacobians = self.planner.kinematics.jacobian(joints)
                    effort = np.einsum("ikj,ik->ij", jacobians, np.delete(effort, 3, axis=1))
                edited = edited.replace(positions=joints, names=given.names, effort=effort)
        return structs.replace(
            self.demos[use.demo],
            trajectory=pack_view(edited),
            teacher=teacher,
            at=time.time(),
            derived=True,
        )


def _with_effort(edited: Trajectory, demo: Trajectory) -> Trajectory:
    """The demonstration's effort, wherever an edit has kept its samples or its path."""
    if demo.effort is None or len(edited) == len(demo):
        return edited.replace(effort=demo.effort)
    first, last, _ = warp(edited.positions.T, demo.positions.T)
    rows = (first + last) // 2
    is_kept = lengths(edited.positions - demo.positions[rows]) < KEPT * size_of(demo.positions)
    return edited.replace(effort=np.where(is_kept[:, None], demo.effort[rows], demo.effort[0]))
