"""Builds the skills' layer."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from tutee.plans.situation import Point
from tutee.service.arm.wiring import Arm
from tutee.service.core.wiring import Core
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.anchoring import Anchoring
from tutee.service.skills.commands import SkillCommands
from tutee.service.skills.corrections import Corrections
from tutee.service.skills.demos import Demos
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.planning import SkillPlanner
from tutee.service.skills.playback import Playback
from tutee.service.skills.practice.advising import Advice
from tutee.service.skills.practice.comparing import Comparing
from tutee.service.skills.practice.practising import Practice
from tutee.service.skills.preview import Previews
from tutee.service.skills.recognition import Recognition
from tutee.service.skills.recording import Recorder
from tutee.service.skills.situations import Situations
from tutee.service.skills.tracking import Targets


@dataclass(frozen=True)
class Skills:
    library: SkillLibrary
    commands: SkillCommands
    recorder: Recorder
    situations: Situations
    actions: ActionRecorder
    playback: Playback
    practice: Practice
    advice: Advice


async def build(
    core: Core,
    arm: Arm,
    stop_words: Collection[str],
    other_names: Mapping[str, Collection[str]],
    taught_areas: Callable[[], Iterable[Point]],
) -> Skills:
    """No skill may take one of `other_names`, which are by kind. A skill may be aimed, unasked,
    at objects within the `taught_areas`."""
    events, storage, teachers, background = (
        core.events,
        core.storage,
        core.teachers,
        core.background,
    )
    control, planner, executor = arm.control, arm.planner, arm.executor
    surroundings = arm.surroundings

    library = SkillLibrary(storage, planner, events, stop_words, other_names)
    commands = SkillCommands(library, storage)
    demos = Demos(control, planner.kinematics, library, storage, teachers)
    recorder = Recorder(
        control, arm.gripper, surroundings, library, storage, teachers, events, background
    )
    await recorder.recover()

    anchoring, familiarity = (
        Anchoring(library, planner, taught_areas),
        Familiarity(storage, planner.robot),
    )
    situations = Situations(control, planner.kinematics, surroundings.world, events)
    actions = ActionRecorder(planner, situations, anchoring, library, storage, events)
    skill_planner = SkillPlanner(library, anchoring, familiarity, planner, executor)
    targets = Targets(surroundings, executor, familiarity, background)
    playback = Playback(
        control, executor, library, skill_planner, familiarity, targets, actions, events
    )
    previews = Previews(library, skill_planner, planner, surroundings)

    Corrections(planner, library, core.questions, teachers, events, background)
    practice = Practice(executor, planner, library, playback, storage, teachers, events)
    advice = Advice(control, executor, planner, surroundings, library, teachers, practice)

    core.expose(commands, demos, recorder, actions, playback, previews, practice, advice)
    core.expose(Recognition(library, planner), Comparing(library, planner))
    return Skills(library, commands, recorder, situations, actions, playback, practice, advice)
