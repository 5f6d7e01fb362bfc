"""Builds the service, from its lowest layer up."""

from dataclasses import dataclass

from tutee.service.arm import wiring as arm_layer
from tutee.service.arm.control import Control
from tutee.service.camera import wiring as camera_layer
from tutee.service.core.history import History
from tutee.service.core.wiring import Core
from tutee.service.dialogue import wiring as dialogue_layer
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.plans import wiring as plans_layer
from tutee.service.plans.library import PlanLibrary
from tutee.service.skills import wiring as skills_layer
from tutee.service.skills.renamer import SkillRenamer
from tutee.service.tasks import wiring as tasks_layer
from tutee.service.teaching_log import TeachingLog
from tutee.speech.language import Language
from tutee.world.scene import Obstacle


@dataclass(frozen=True)
class Service:
    core: Core
    arm: arm_layer.Arm
    camera: camera_layer.CameraLayer
    skills: skills_layer.Skills
    plans: plans_layer.Plans
    tasks: tasks_layer.Tasks
    dialogue: dialogue_layer.Dialogue
    log: TeachingLog


async def build(
    core: Core, control: Control, unstored_obstacles: dict[str, Obstacle], in_trial: bool
) -> Service:
    speech, storage = core.settings.speech, core.storage
    language = Language(
        speech.sentences_file(core.folders),
        speech.wake_word,
        speech.embeddings_choice(core.folders),
    )
    log = TeachingLog(storage, core.teachers, core.events, core.background, rotates=not in_trial)
    plan_library = PlanLibrary(storage)  # early, since skills share its names and its areas

    arm = arm_layer.build(core, control, unstored_obstacles, language.name_warnings)
    camera = camera_layer.build(core, arm)
    skills = await skills_layer.build(
        core,
        arm,
        language.stop_words,
        language.name_warnings,
        {"macro": plan_library.steps},
        plan_library.taught_areas,
    )
    plans = plans_layer.build(core, arm, skills, plan_library, language)
    tasks = tasks_layer.build(core, arm, skills, plans)
    history = History(storage, tasks.registry.refuse_undo)
    phrasings = Phrasings(storage, skills.library, plans.commands)
    followers = (plan_library.follow_rename, tasks.registry.refuse_rename, phrasings.follow_rename)
    renamer = SkillRenamer(skills.library, storage, followers)
    dialogue = dialogue_layer.build(
        core, arm, camera, skills, plans, tasks, history, language, phrasings, renamer
    )

    core.expose(log, history, renamer)
    return Service(core, arm, camera, skills, plans, tasks, dialogue, log)
