"""Takes the fitted model from a skill file, so that a copy plays as its original does."""

from msgspec import structs

from tutee.errors import InputError
from tutee.formats.skill_file import Exported
from tutee.motion import Skill
from tutee.planning import Planner
from tutee.service.skills.records import DemoEnd, Fit


def as_exported(exported: Exported, fit: Fit, skill: Skill, planner: Planner) -> tuple[Fit, Skill]:
    """On the same kind of robot, the file's own model in place of the one just fitted from its
    demonstrations, since another release may fit them differently."""
    fitted = exported.fitted
    if fitted is None or fitted.robot != planner.robot.identity:
        return fit, skill
    theirs = Skill.from_bytes(fitted.model)
    is_consistent = (
        (theirs.is_pose or theirs.names == planner.robot.joints)
        and all(0 <= each.index < len(fit.demos) for each in theirs.report.set_aside)
        and all(
            len(goal) == len(theirs.goal)
            and objects.keys() == set(theirs.frames)
            and all(len(pose) == 7 for pose in objects.values())
            for goal, objects in fitted.ends
        )
    )
    if not is_consistent:
        raise InputError("The skill's model does not match its demonstrations. Export it again.")
    taught = [DemoEnd(*end) for end in fitted.ends]
    scenes = fit.scenes if theirs.frames == skill.frames else []
    return structs.replace(fit, skill=fitted.model, ends=taught, scenes=scenes), theirs
