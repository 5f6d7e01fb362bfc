"""Builds the skills' layer."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from tutee.plans.things import Point
from tutee.service.arm.wiring import Arm
from tutee.service.core.names import Warnings
from tutee.service.core.wiring import Core
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.service.skills.affordances import AffordanceMemory
from tutee.service.skills.commands import SkillCommands
from tutee.service.skills.corrections import Corrections
from tutee.service.skills.demo_choice import DemoChoice
from tutee.service.skills.demonstration_advice import DemonstrationAdvice
from tutee.service.skills.demos import DemoCommands
from tutee.service.skills.failure_questions import FailureQuestions
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.force import ForceCommands
from tutee.service.skills.force_consent import ForceConsent
from tutee.service.skills.frame_choice import FrameChoice
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.outcome_watch import OutcomeWatch
from tutee.service.skills.outcomes import Outcomes
from tutee.service.skills.playback import Playback
from tutee.service.skills.practice.advice import Advice
from tutee.service.skills.practice.comparison import VersionComparer
from tutee.service.skills.practice.runner import Practice
from tutee.service.skills.preview import Previews
from tutee.service.skills.recognition import RecognitionCommands
from tutee.service.skills.recorder import Recorder
from tutee.service.skills.relative_motions import RelativeMotions
from tutee.service.skills.situation_observer import SituationObserver
from tutee.service.skills.skill_planner import SkillPlanner
from tutee.service.skills.target_tracker import TargetTracker
from tutee.service.skills.targets import TargetFinder


@dataclass(frozen=True)
class Skills:
    library: SkillLibrary
    commands: SkillCommands
    recorder: Recorder
    observer: SituationObserver
    affordances: AffordanceMemory
    actions: ActionRecorder
    playback: Playback
    practice: Practice
    advice: Advice
    force: ForceCommands
    frames: FrameChoice
    familiarity: Familiarity


async def build(
    core: Core,
    arm: Arm,
    stop_words: Collection[str],
    name_warnings: Warnings,
    other_names: Mapping[str, Collection[str]],
    taught_areas: Callable[[], Iterable[Point]],
) -> Skills:
    """No skill may take one of `other_names`, which are by kind. A skill may be aimed, unasked,
    at objects within the `taught_areas`."""
    events, storage = core.events, core.storage
    teachers, background = core.teachers, core.background
    control, planner, executor = arm.control, arm.planner, arm.executor
    surroundings = arm.surroundings

    library = SkillLibrary(storage, planner, events, stop_words, other_names, name_warnings)
    commands = SkillCommands(library, storage)
    demos = DemoCommands(control, planner.kinematics, library, storage, teachers)
    recorder = Recorder(
        control, arm.gripper, planner, surroundings, library, storage, teachers, events, background
    )
    await recorder.recover()

    relative_motions = RelativeMotions(library, planner, taught_areas)
    familiarity = Familiarity(storage, library, planner.robot)
    demo_choice = DemoChoice(library, planner, familiarity)
    observer = SituationObserver(control, planner.kinematics, surroundings.world, events)
    affordances = AffordanceMemory(library, relative_motions, observer, storage)
    actions = ActionRecorder(planner, observer, relative_motions, affordances, events)
    consent = ForceConsent(library, planner, executor, storage)
    skill_planner = SkillPlanner(
        library,
        relative_motions,
        familiarity,
        demo_choice,
        planner,
        executor,
        surroundings,
        consent,
        control,
    )
    frames = FrameChoice(library, executor, core.questions, storage, events)
    finder = TargetFinder(surroundings, executor)
    make_tracker = partial(TargetTracker, finder, familiarity, surroundings, planner, background)
    playback = Playback(
        control,
        executor,
        library,
        skill_planner,
        familiarity,
        consent,
        frames,
        finder,
        make_tracker,
        actions,
        Outcomes(library, planner, surroundings, observer),
        partial(OutcomeWatch, control, planner.kinematics, surroundings.world),
        FailureQuestions(control, executor, core.questions, familiarity),
        events,
    )
    previews = Previews(library, skill_planner, planner, finder)

    Corrections(planner, library, core.questions, teachers, events, background)
    practice = Practice(executor, planner, library, playback, storage, teachers, events)
    showing = DemonstrationAdvice(control, planner, surroundings, demo_choice, familiarity)
    advice = Advice(
        control, executor.recent, planner, surroundings, library, teachers, practice, showing
    )
    force = ForceCommands(library, planner, storage)

    core.expose(commands, demos, recorder, affordances, playback, previews, practice, advice)
    core.expose(familiarity)
    core.expose(force, RecognitionCommands(library, planner), VersionComparer(library, planner))
    return Skills(
        library,
        commands,
        recorder,
        observer,
        affordances,
        actions,
        playback,
        practice,
        advice,
        force,
        frames,
        familiarity,
    )
