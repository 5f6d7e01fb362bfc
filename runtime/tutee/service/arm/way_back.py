"""Where the arm must be for a paused motion to go on, if it has been moved since."""

import numpy as np

from tutee._native.contact_table import ContactMode, row_at
from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion.contacts import EARLIEST
from tutee.planning import MotionPlan
from tutee.service.arm.execution import MOVED
from tutee.service.arm.state import RobotState
from tutee.world import Kinematics

IN_CONTACT = {ContactMode.INSERT: "an insertion", ContactMode.FOLLOW: "moving a door or a drawer"}


def resume_position(
    plan: MotionPlan, paused: RobotState, now: RobotState, kinematics: Kinematics
) -> Array:
    """Joint positions. A plain move back into a contact would be a crash. So a press goes on from
    just clear of its surface, and lands again. Other contacts cannot be found again."""
    row = row_at(plan.contact_table, paused.leg, paused.phase)
    mode = ContactMode(int(row["mode"])) if row else ContactMode.FREE
    if mode in IN_CONTACT and np.abs(now.commanded - paused.commanded).max() > MOVED:
        raise TuteeError(
            "stopped",
            f"It was paused during {IN_CONTACT[mode]}, and the arm has been moved since. Move the "
            "tool clear, and ask for the skill again.",
        )
    if not row or mode not in (ContactMode.NEAR, ContactMode.PRESS):
        return paused.commanded
    pose, tool = kinematics.forward(np.array([paused.commanded, paused.measured]))
    sunk = max((pose - tool)[:3] @ row["direction"], 0.0)  # a soft arm's command leads its tool
    pose[:3] -= (EARLIEST + sunk) * row["direction"]
    return np.asarray(kinematics.follow([pose] * 5, paused.commanded)[0][-1])
