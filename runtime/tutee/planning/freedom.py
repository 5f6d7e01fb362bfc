"""How far a skill may leave its taught path, as its demonstrations tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.motion import Skill
from tutee.motion.curves import interpolate, lengths
from tutee.world import Kinematics

PHASES = np.linspace(0, 1, 201)

# Chosen, not fitted. A hand that passes a small ball has to move by about 10 cm.
DEFAULT = 0.15  # metres, for a skill that was shown once
SPREADS = 5.0  # standard deviations of the tool's place; a few demonstrations understate them
MOST = 0.25  # metres
GRIPPER_STEP = 0.1  # of its stroke: the gripper acts wherever it passes a multiple of this


@dataclass(frozen=True)
class Freedom:
    """spread  (PHASES, dimensions) of the demonstrations; None if there was only one
    fixed   ranges of phases that must stay as they are, besides the ends and the grasps
    """

    spread: Array | None = None
    fixed: Sequence[tuple[float, float]] = ()

    @classmethod
    def of(cls, skill: Skill, via_phases: Sequence[float] = ()) -> Self:
        report = skill.report
        spread = skill.spread(PHASES) if report.demonstrations > 1 and report.spread else None
        contacts = [(contact.begin, contact.end) for contact in skill.contacts]
        return cls(spread, [*contacts, *((phase, phase) for phase in via_phases)])

    def metres(self, phases: Array, joints: Array, is_pose: bool, kinematics: Kinematics) -> Array:
        """How far the tool may stray at these phases, where the arm is at these joints."""
        if self.spread is None:
            return np.full(len(phases), DEFAULT)
        spread = interpolate(phases, PHASES, self.spread)
        if not is_pose:
            spread = lengths(kinematics.jacobian(joints)[:, :3] * spread[:, None])
        return np.minimum(SPREADS * lengths(spread[:, :3]), MOST)

    def fixed_ranges(self, phases: Array, gripper: Array) -> Array:
        """(ranges, 2) with the ends, and the grasps of a gripper that is commanded so."""
        acts = np.flatnonzero(np.abs(np.diff(np.round(gripper / GRIPPER_STEP))) > 0)
        return np.array(
            [(0, 0), (1, 1), *self.fixed, *zip(phases[acts], phases[acts + 1], strict=True)]
        )
