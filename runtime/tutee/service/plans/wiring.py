"""Builds the plans' layer."""

from dataclasses import dataclass
from functools import partial

from tutee.service.arm.wiring import Arm
from tutee.service.core.wiring import Core
from tutee.service.plans.arm_environment import ArmEnvironment
from tutee.service.plans.commands import PlanCommands
from tutee.service.plans.demonstrations import PlanDemonstrations
from tutee.service.plans.editor import PlanEditor
from tutee.service.plans.grounding import Grounding
from tutee.service.plans.learner import PlanLearner
from tutee.service.plans.library import PlanLibrary
from tutee.service.plans.recovery_recorder import RecoveryRecorder
from tutee.service.plans.runner import PlanRunner
from tutee.service.plans.signals import Signals
from tutee.service.skills.wiring import Skills
from tutee.speech.language import Language


@dataclass(frozen=True)
class Plans:
    grounding: Grounding
    commands: PlanCommands
    runner: PlanRunner
    editor: PlanEditor
    learner: PlanLearner
    demonstrations: PlanDemonstrations


def build(core: Core, arm: Arm, skills: Skills, library: PlanLibrary, language: Language) -> Plans:
    executor, observer, actions = arm.executor, skills.observer, skills.actions
    storage, events, background = core.storage, core.events, core.background
    grounding = Grounding(arm.surroundings, executor, language)
    signals, say, world = Signals(events, background), language.wording, arm.surroundings.world
    parts = (
        executor,
        skills.playback,
        arm.moves,
        arm.guarded_moves,
        grounding,
        observer,
        actions,
        signals,
        world,
        say,
    )
    runner = PlanRunner(
        executor,
        partial(ArmEnvironment, *parts),
        library,
        skills.library.entries,
        arm.places.entries,
        observer,
        skills.affordances,
        RecoveryRecorder(library, actions, storage),
        signals,
        say,
        storage,
        events,
        background,
    )
    commands = PlanCommands(library, runner, skills.library, arm.places, storage, say)
    editor = PlanEditor(library, commands, runner, arm.control, observer, storage, say)
    learner = PlanLearner(library, commands, editor, observer, storage, core.questions, say)
    demonstrations = PlanDemonstrations(
        library,
        commands,
        learner,
        executor,
        observer,
        actions,
        storage,
        events,
        background,
    )
    core.expose(runner, commands, editor, learner, demonstrations, signals)
    return Plans(grounding, commands, runner, editor, learner, demonstrations)
