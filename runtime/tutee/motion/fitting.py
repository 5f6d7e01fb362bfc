"""From demonstrations to a skill."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from tutee.errors import InputError
from tutee.motion.canonical import to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.contact_learning import learn_contacts
from tutee.motion.frame_learning import FrameResult, find_frames
from tutee.motion.goal_blend import goal_groups
from tutee.motion.handling_learning import with_handlings
from tutee.motion.program import MAX_DIMENSIONS
from tutee.motion.skill import MODELS, Skill
from tutee.motion.skill_record import SkillRecord
from tutee.motion.trajectory import Trajectory
from tutee.motion.waypoints import filled_in

SHORTEST, LONGEST = 1e-3, 1e6  # seconds
OBJECT_MOVED = 0.02  # metres between demonstrations


def fit(
    demos: Sequence[Trajectory],
    model: str = "auto",
    *,
    frames: Sequence[str] | None = None,
    **options: Any,
) -> Skill:
    """Learns a skill from demonstrations, in their own units and duration.

    model    "auto", "dmp", "rhythmic", "gmr", "hmm" or "ds"
    frames   the objects that the motion depends on; if left out, they are found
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
    if model == "auto" and options:  # an option names its model
        model = "gmr" if set(options) <= set(_options_of("gmr")) else "dmp"
    if not isinstance(model, str) or model not in ("auto", *MODELS):
        raise InputError(f"There is no model {model!r}. Choose from auto, {', '.join(MODELS)}.")
    if options and (unknown := set(options) - set(known := _options_of(model))):
        raise InputError(
            f"The {model} model has no option {', '.join(sorted(unknown))}. "
            f"It takes: {', '.join(known) or 'none'}."
        )
    found = _frames_for(canonical, model, _read_frames(frames, canonical, model))
    if model == "auto":  # GMR for several tries at one motion, wherever its objects were
        is_repeated = len(demos) > 1 and len(goal_groups(canonical)) == 1
        model = "gmr" if is_repeated or (found and found.frames) else "dmp"
    if found and _can_follow(model):
        options["found"] = found
    lesson = MODELS[model].learn(canonical, **options)
    lesson.other_frames = found.alternative if found else None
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


def _read_frames(
    frames: Sequence[str] | None, demos: list[Trajectory], model: str
) -> list[str] | None:
    if frames is None:
        return None
    is_list = isinstance(frames, list | tuple) and all(isinstance(name, str) for name in frames)
    if not is_list:
        raise InputError(f"The frames are {frames!r}. Give a list of objects' names.")
    if frames and not demos[0].is_pose:
        raise InputError(
            "Only a motion of the tool's pose can follow objects. Give demonstrations with the "
            "columns x y z qw qx qy qz."
        )
    if frames and model != "auto" and not _can_follow(model):
        raise InputError(
            f'The {model} model cannot follow objects. Use "gmr" or "hmm".', "unsuitable_model"
        )
    return list(dict.fromkeys(frames))


def _frames_for(demos: list[Trajectory], model: str, told: list[str] | None) -> FrameResult | None:
    has_objects = demos[0].is_pose and any(demo.objects for demo in demos)
    if not told and (told is not None or not has_objects):
        return None
    if model == "auto" or _can_follow(model):
        return find_frames(demos, told)
    if model == "ds" and len(demos) > 1:
        kept, frames, _ = find_frames(demos)
        if frames and np.ptp(kept.paths() - frames.normalised, axis=0).max() > OBJECT_MOVED:
            raise InputError(
                'The "ds" model has one fixed goal, and this motion moves relative to '
                f'{" and ".join(frames.names)}. Use "gmr" for it.',
                code="unsuitable_model",
            )
    return None


def _can_follow(model: str) -> bool:
    return "found" in _parameters_of(model)


def _options_of(model: str) -> list[str]:
    return [name for name in _parameters_of(model) if name != "found"]


@cache
def _parameters_of(model: str) -> list[str]:
    return list(inspect.signature(MODELS[model].learn).parameters)[1:]
