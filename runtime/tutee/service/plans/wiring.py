"""Builds the plans' layer."""

from dataclasses import dataclass
from functools import partial

from tutee.service.arm.wiring import Arm
from tutee.service.core.wiring import Core
from tutee.service.plans.arm_actions import ArmBody
from tutee.service.plans.demonstrations import Jobs
from tutee.service.plans.editing import PlanEditor
from tutee.service.plans.grounding import Grounding
from tutee.service.plans.library import PlanLibrary
from tutee.service.plans.macros import Macros
from tutee.service.plans.runner import Runner
from tutee.service.skills.wiring import Skills
from tutee.speech.language import Language


@dataclass(frozen=True)
class Plans:
    grounding: Grounding
    macros: Macros
    editor: PlanEditor
    jobs: Jobs


def build(core: Core, arm: Arm, skills: Skills, library: PlanLibrary, language: Language) -> Plans:
    executor, situations, actions = arm.executor, skills.situations, skills.actions
    grounding = Grounding(arm.surroundings, executor, language)
    make_body = partial(
        ArmBody, executor, skills.playback, arm.moves, grounding, situations, actions
    )
    runner = Runner(
        executor,
        make_body,
        library,
        skills.library.entries,
        arm.places.entries,
        situations,
        actions,
        core.events,
        core.background,
    )
    macros = Macros(library, runner, skills.library, arm.places)
    editor = PlanEditor(library, macros, runner, arm.control, executor, situations, actions)
    jobs = Jobs(
        library,
        macros,
        editor,
        executor,
        situations,
        actions,
        core.questions,
        core.events,
        core.background,
    )
    core.expose(runner, macros, editor, jobs)
    return Plans(grounding, macros, editor, jobs)
