"""Gives a fitted skill the force that its demonstrations show, or that it was told."""

from collections.abc import Sequence

import numpy as np

from tutee.formats.skill_file import ToldForce
from tutee.motion import Skill, Trajectory
from tutee.motion.contact_learning import learn_contacts
from tutee.motion.told_force import guess_insertion, guess_presses, rescaled
from tutee.motion.tool_path import ToolPath
from tutee.planning import Planner
from tutee.service.skills.preparation import prepared
from tutee.service.skills.records import Demo, Span

ON_SURFACE = 0.25  # of a skill; a motion through the air spends less than this on any one plane
GUIDED_PRESS = 5.0  # newtons


def with_force(
    skill: Skill, demos: Sequence[tuple[Demo, Span | None]], told: ToldForce, planner: Planner
) -> Skill:
    """The skill with the force that it was told, or that the demonstrations of its fit show."""
    shown = [
        prepared(demo, planner, span, uses_unchecked=told.uses_unchecked) for demo, span in demos
    ]
    return with_shown_force(skill, [demo for demo, _ in demos], shown, told, planner)


def with_shown_force(
    skill: Skill, stored: list[Demo], shown: list[Trajectory], told: ToldForce, planner: Planner
) -> Skill:
    sources = [
        s.effort if d.effort is not None else None for s, d in zip(stored, shown, strict=True)
    ]
    if "sensed" in sources:
        pairs = zip(shown, sources, strict=True)
        shown = [d.replace(effort=None) if source == "guided" else d for d, source in pairs]
    contacts = learn_contacts(skill, shown, planner.kinematics)
    if "guided" in sources and "sensed" not in sources:
        # The hand's own force looks like a guide's resistance, or like a light press.
        contacts = [c for c in contacts if c.kind == "press" and c.forces.max() > GUIDED_PRESS]
    return as_told(skill.with_contacts(contacts), told, planner)


def as_told(skill: Skill, told: ToldForce, planner: Planner) -> Skill:
    contacts = [] if told.newtons == 0 or told.direction or told.insertion else skill.contacts
    if told.newtons and not contacts:
        path = ToolPath.of(skill.program(), skill.names, planner.kinematics)
        direction = np.array(told.direction) if told.direction else None
        if told.insertion:
            contacts = guess_insertion(path, told.newtons, told.insertion, direction)
        else:
            contacts = guess_presses(path, told.newtons, direction)
    return skill.with_contacts(rescaled(contacts, told.newtons, told.scale))


def hides_force(skill: Skill, demos: list[Demo], planner: Planner) -> bool:
    """Whether it was guided by hand to what may be a surface, stayed on it, and left it."""
    if not any(demo.effort == "guided" for demo in demos):
        return False
    presses = guess_presses(ToolPath.of(skill.program(), skill.names, planner.kinematics), 1)
    visits = [each for each in presses if each.begin > 0 and each.end < 1]
    return sum(each.end - each.begin for each in visits) > ON_SURFACE
