"""Builds the dialogue's layer."""

from dataclasses import dataclass

from tutee.service.arm.control import Stopped
from tutee.service.arm.wiring import Arm
from tutee.service.camera.wiring import CameraLayer
from tutee.service.core.history import History
from tutee.service.core.wiring import Core
from tutee.service.dialogue.clarification import Clarification
from tutee.service.dialogue.conversation import Conversation
from tutee.service.dialogue.handlers.camera import CameraHandler
from tutee.service.dialogue.handlers.motion import MotionHandler
from tutee.service.dialogue.handlers.objects import ObjectHandler
from tutee.service.dialogue.handlers.plans import PlanHandler
from tutee.service.dialogue.handlers.practice import PracticeHandler
from tutee.service.dialogue.handlers.queries import QueryHandler
from tutee.service.dialogue.handlers.tasks import TaskHandler
from tutee.service.dialogue.handlers.teaching import TeachingHandler
from tutee.service.dialogue.new_names import Kind, NewNames, Rename
from tutee.service.dialogue.phrasings import Phrasings
from tutee.service.dialogue.questions import DialogueQuestions
from tutee.service.dialogue.routing import Routing
from tutee.service.dialogue.speech_input import SpeechInput
from tutee.service.dialogue.speech_output import SpeechOutput
from tutee.service.dialogue.turn import ReplyTexts
from tutee.service.dialogue.vocabulary import KnownNames
from tutee.service.plans.wiring import Plans
from tutee.service.skills.renamer import SkillRenamer
from tutee.service.skills.wiring import Skills
from tutee.service.tasks.wiring import Tasks
from tutee.speech.language import Language


@dataclass(frozen=True)
class Dialogue:
    speech: SpeechInput


def build(
    core: Core,
    arm: Arm,
    camera: CameraLayer,
    skills: Skills,
    plans: Plans,
    tasks: Tasks,
    history: History,
    language: Language,
    phrasings: Phrasings,
    renamer: SkillRenamer,
) -> Dialogue:
    events, control, executor = core.events, arm.control, arm.executor
    library, plan_commands, places = skills.library, plans.commands, arm.places
    supervision, feedback = tasks.supervision, tasks.feedback
    reply = ReplyTexts(language)
    world = arm.surroundings.world
    names = KnownNames(
        language, library, plan_commands, places, phrasings, world, supervision, feedback
    )
    asking = DialogueQuestions(reply, core.questions, plans.grounding, events)
    routing = _routing(core, arm, camera, skills, plans, tasks, history, renamer, names, asking)
    clarification = Clarification(
        language,
        reply,
        names.vocabulary,
        asking,
        control,
        executor,
        phrasings,
        runnable=(library.entries, plan_commands.entries, places.entries),
        act=routing.act,
    )
    events.subscribe(Stopped, clarification.on_stop)
    conversation = Conversation(
        language, reply, names.vocabulary, asking, control, executor, events, routing, clarification
    )

    speech = SpeechInput(
        core.settings.speech,
        core.folders,
        conversation,
        control,
        executor,
        core.supervisor,
        core.background,
        events,
        is_autonomous=lambda: supervision.running,
    )
    SpeechOutput(
        reply,
        asking,
        speech.speaker,
        speech.process,
        executor,
        events,
        is_watched=lambda: supervision.watched,
    ).subscribe()
    core.expose(phrasings, conversation, speech, names)
    return Dialogue(speech)


def _routing(
    core: Core,
    arm: Arm,
    camera: CameraLayer,
    skills: Skills,
    plans: Plans,
    tasks: Tasks,
    history: History,
    renamer: SkillRenamer,
    names: KnownNames,
    asking: DialogueQuestions,
) -> Routing:
    """Builds the handlers, and puts them in the order in which they are tried."""
    reply, phrasings, plan_commands = asking.reply, names.phrasings, plans.commands
    control, executor, places, recorder = arm.control, arm.executor, arm.places, skills.recorder
    renames: dict[Kind, Rename] = {
        "skill": renamer.rename,
        "plan": plan_commands.rename,
        "place": places.rename,
        "thing": camera.lessons.rename,
    }
    naming = NewNames(reply, names, phrasings, renames)

    teaching = TeachingHandler(
        reply,
        asking,
        names,
        control,
        arm.commands,
        recorder,
        skills.commands,
        places,
        plan_commands,
        phrasings,
        history,
        naming,
    )
    end_guiding, editor = teaching.end_guiding, plans.editor
    motion = MotionHandler(
        reply, asking, end_guiding, control, executor, arm.commands, plan_commands, plans.runner
    )
    plan = PlanHandler(
        reply,
        asking,
        names,
        naming,
        end_guiding,
        recorder,
        plan_commands,
        editor,
        plans.learner,
        plans.demonstrations,
    )
    practice = PracticeHandler(
        asking,
        end_guiding,
        executor,
        skills.practice,
        skills.advice,
        skills.force,
        skills.familiarity,
    )
    objects = ObjectHandler(reply, plans.grounding, skills.frames)
    task = TaskHandler(reply, tasks.supervision, tasks.feedback, tasks.preferences, core.teachers)
    queries = QueryHandler(
        reply,
        asking,
        names,
        control,
        executor,
        recorder,
        skills.commands,
        lambda: bool(plans.demonstrations.showing),
    )
    handlers = (
        plan,
        practice,
        objects,
        task,
        teaching,
        motion,
        CameraHandler(asking, naming, end_guiding, camera),
        queries,
    )
    core.events.subscribe(Stopped, plan.on_stop)
    return Routing(
        reply,
        control,
        answer_handlers=(
            naming.see,
            plan.handle_answer,
            asking.handle_answer,
            task.handle_feedback,
        ),
        request_handlers=[each.handle for each in handlers],
    )
