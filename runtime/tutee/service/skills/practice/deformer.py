"""Deforms a stored skill, and checks that the new fit follows the deformation.

For worker threads.
"""

import math

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.deformation import (
    PHASES,
    Deformation,
    OffsetSpace,
    distances_to_path,
    path_points,
    phase_times,
)
from tutee.motion import Skill, Trajectory
from tutee.motion.canonical import to_canonical
from tutee.motion.curves import interpolate, size_of
from tutee.service.skills.revisions import RevisedSkill, Revision
from tutee.world import Kinematics

SAMPLES = 1000  # of a rollout
MISSED = 0.3  # the share of a change by which a fit may miss it
SLACK = 0.02  # and the share of the path's size and duration, since no two fits are quite alike
MIN_LEVER = 0.2  # metres a radian; a wrist has less


def path_of(skill: Skill, objects: dict[str, Array]) -> Trajectory:
    """What a skill plays, in canonical coordinates."""
    return to_canonical([skill.rollout(dt=skill.duration / SAMPLES, objects=objects)])[0]


class SkillDeformer:
    """Owns the path that a skill plays, to which deformations are relative."""

    def __init__(
        self, revision: Revision, kinematics: Kinematics, space: OffsetSpace = "tool"
    ) -> None:
        name, _, _, skill = self.original = revision.original
        if skill.model == "rhythmic":
            raise InputError(
                f"{name} repeats, so it has no stretch to change. Record it again, or play it at "
                "another speed.",
                "unsuitable_model",
            )
        if space == "joints" and skill.is_pose:
            raise InputError(f"{name} is a motion of the tool, so only the tool can vary.")
        self._revision, self._kinematics, self._space = revision, kinematics, space
        self._objects = self.original.taught_objects
        self.path = path_of(skill, self._objects)
        self.places = self._places(self.path)
        self.size = size_of(self.places)

    def draft(
        self, deformation: Deformation, teacher: str, radius: float = math.inf
    ) -> RevisedSkill:
        """Refused unless the result follows it, and stays within `radius` of the skill."""
        original, wanted = self.original.skill, self.places + deformation.offsets
        allowed = (
            MISSED * np.linalg.norm(deformation.offsets, axis=1).max() + SLACK * self.size + 1e-3
        )
        longer = deformation.slowness.mean()

        def follows(skill: Skill) -> bool:
            if (skill.is_pose, set(skill.frames)) != (original.is_pose, set(original.frames)):
                return False
            path = path_of(skill, self._objects)
            got, late = self._places(path), path.duration / self.path.duration - longer
            return bool(
                distances_to_path(wanted, got).max() <= allowed
                and distances_to_path(got, wanted).max() <= allowed
                and distances_to_path(got, self.places).max() <= radius
                and abs(late) <= MISSED * np.abs(deformation.slowness - 1).mean() + 3 * SLACK
            )

        return self._revision.draft(
            lambda demo, guide: deformation.apply(demo, guide, self._kinematics), follows, teacher
        )

    def lever(self) -> float:
        """The most metres that the tool moves for an offset of 1, anywhere along the path."""
        if self._space == "tool":
            return 1.0
        count = self.places.shape[1]
        tool = self._kinematics.forward(self.places[:, None] + 1e-6 * np.eye(count + 1, count, -1))
        slopes = (tool[:, 1:, :3] - tool[:, :1, :3]) / 1e-6
        return max(float(np.linalg.norm(slopes, 2, axis=(1, 2)).max()), MIN_LEVER)

    def failures(self) -> list[Array]:
        """How each demonstration that is marked as failed differs from the skill, as offsets."""
        failed = (use for use in self.original.fit.settings.uses if use.failed)
        offsets = []
        for demo, guide in (self._revision.beside_skill(self._revision.given(u)) for u in failed):
            when = phase_times(demo, guide) / demo.duration
            offsets.append(interpolate(when, PHASES, self._places(demo)) - self._places(guide))
        return offsets

    def _places(self, path: Trajectory) -> Array:
        return path_points(path, self._space, self._kinematics)
