"""From demonstrations to a skill."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

from tutee.errors import InputError
from tutee.motion import object_frames
from tutee.motion.canonical import to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.contact_learning import learn_contacts
from tutee.motion.goal_blend import goal_groups
from tutee.motion.handling_learning import with_handlings
from tutee.motion.program import MAX_DIMENSIONS
from tutee.motion.skill import MODELS, Skill
from tutee.motion.skill_record import SkillRecord
from tutee.motion.trajectory import Trajectory
from tutee.motion.waypoints import filled_in

SHORTEST, LONGEST = 1e-3, 1e6  # seconds


def fit(demos: Sequence[Trajectory], model: str = "auto", **options: Any) -> Skill:
    """Learns a skill from demonstrations, in their own units and duration.

    model    "auto", "dmp", "rhythmic", "gmr", "hmm" or "ds"
    options  the model's own, such as `n_basis` or `n_components`
    """
    if not isinstance(demos, Sequence) or {type(demo) for demo in demos} != {Trajectory}:
        raise InputError("Give `fit` a list of one or more Trajectory objects.")
    if not 0 < len(demos[0].names) <= MAX_DIMENSIONS:
        raise InputError(
            f"The demonstrations have {len(demos[0].names)} columns; a skill takes 1 to "
            f"{MAX_DIMENSIONS}. Positions are (samples, dimensions): are they transposed?"
        )
    cleaned = to_canonical(_cleaned(demos))
    canonical = [filled_in(demo) for demo in cleaned]
    if model == "auto":
        model = _choose(canonical, set(options))
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose from auto, {', '.join(MODELS)}.")
    learn = MODELS[model].learn
    if options and (unknown := set(options) - set(known := _options_of(model))):
        raise InputError(
            f"The {model} model has no option {', '.join(sorted(unknown))}. "
            f"It takes: {', '.join(known) or 'none'}."
        )
    lesson = learn(canonical, **options)
    skill = MODELS[model](SkillRecord(model, demos[0].names, len(demos), lesson))
    skill = with_handlings(skill, canonical) if skill.frames else skill
    contacts = learn_contacts(skill, cleaned) if skill.is_pose else []
    return skill.with_contacts(contacts) if contacts else skill


def _cleaned(demos: Sequence[Trajectory]) -> list[Trajectory]:
    cleaned = [clean(demo) for demo in demos]
    for index, demo in enumerate(cleaned):
        if not SHORTEST <= demo.time[-1] <= LONGEST:
            raise InputError(
                f"Demonstration {index} lasts {demo.time[-1]:.3g} s. Its time may be in another "
                "unit, such as nanoseconds. Give it in seconds."
            )
    return cleaned


def _choose(demos: list[Trajectory], options: set[str]) -> str:
    """GMR for several tries at one motion, wherever its objects were; otherwise primitives."""
    if options:  # an option names its model
        return "gmr" if options <= set(_options_of("gmr")) else "dmp"
    if len(demos) == 1:
        return "dmp"
    if len(goal_groups(demos)) == 1:
        return "gmr"
    follows_objects = (
        any(demo.objects for demo in demos) and object_frames.align_to_frames(demos)[1] is not None
    )
    return "gmr" if follows_objects else "dmp"


@cache
def _options_of(model: str) -> list[str]:
    return list(inspect.signature(MODELS[model].learn).parameters)[1:]
