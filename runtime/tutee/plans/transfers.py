"""Finds the skills that both fetch an object and put it down, and so can do a whole "put"."""

import math

from tutee.motion import Skill
from tutee.motion.canonical import to_canonical
from tutee.plans.affordances import Transfer
from tutee.plans.layout import relation_of
from tutee.plans.relative_motion import SAMPLES, TOUCH, main_actions
from tutee.plans.things import appearance_of


def transfer_of(skill: Skill) -> Transfer | None:
    """None unless it follows two objects, grasps at the first, and lets go at the second."""
    if len(skill.frames) != 2:
        return None
    (path,) = to_canonical([skill.rollout(dt=skill.duration / SAMPLES)])
    acts = main_actions(path)
    if [closes for _, closes in acts] != [True, False]:
        return None
    (load, target), (grasp, release) = skill.frames, (path.positions[row, :3] for row, _ in acts)
    relation = relation_of(release - skill.places[target][:3])
    if not relation or math.dist(grasp, skill.places[load][:3]) > TOUCH:
        return None
    return Transfer(appearance_of(load).kind, relation, target)
