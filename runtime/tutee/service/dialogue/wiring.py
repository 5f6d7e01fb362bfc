"""Builds the dialogue's layer."""

from dataclasses import dataclass

from tutee.service.arm.wiring import Arm
from tutee.service.core.history import History
from tutee.service.core.wiring import Core
from tutee.service.dialogue.answers import Answers
from tutee.service.dialogue.commands import Commands
from tutee.service.dialogue.conversation import Conversation
from tutee.service.dialogue.improving import Improving
from tutee.service.dialogue.lesson import Lesson
from tutee.service.dialogue.programs import Programs
from tutee.service.dialogue.turn import Context
from tutee.service.dialogue.vocabulary import Phrasings, Sights
from tutee.service.dialogue.voice import Voice
from tutee.service.dialogue.work import Work
from tutee.service.plans.wiring import Plans
from tutee.service.skills.wiring import Skills
from tutee.service.tasks.wiring import Tasks
from tutee.speech.language import Language, Vocabulary


@dataclass(frozen=True)
class Dialogue:
    phrasings: Phrasings
    voice: Voice


async def build(
    core: Core,
    arm: Arm,
    skills: Skills,
    plans: Plans,
    tasks: Tasks,
    history: History,
    language: Language,
) -> Dialogue:
    events, executor, macros = core.events, arm.executor, plans.macros
    supervision = tasks.supervision
    phrasings = Phrasings(core.storage, skills.library, macros)
    sights = Sights(arm.surroundings.world)

    def vocabulary() -> Vocabulary:
        return Vocabulary(
            skills=list(skills.library.entries),
            macros=list(macros.entries),
            places=list(arm.places.entries),
            objects=sights.objects(),
            features=sights.features(),
            tasks=list(supervision.names),
            answers=list(supervision.action_names),
            signals=tasks.feedback.words,
            phrasings=dict(phrasings.entries),
        )

    context = Context(language, core.questions, arm.control, skills.recorder, vocabulary, events)
    answers = Answers(context, executor, plans.grounding, skills.commands)
    programs = Programs(context, macros, plans.editor, plans.jobs)
    work = Work(context, supervision, tasks.feedback, tasks.preferences, core.teachers)
    improving = Improving(context, executor, skills.practice, skills.advice)
    lesson = Lesson(context, arm.commands, skills.commands, arm.places, macros, phrasings, history)
    commands = Commands(context, executor, arm.commands, macros, plans.editor)
    replies = (programs.fill_branch, answers.answer, work.judge)
    requests = [each.handle for each in (programs, improving, work, lesson, commands, answers)]
    runnable = (skills.library.entries, macros.entries, arm.places.entries)
    conversation = Conversation(context, executor, phrasings, runnable, replies, requests)
    voice = Voice(
        core.settings.speech,
        core.places,
        context,
        conversation,
        executor,
        core.background,
        core.supervisor,
        is_autonomous=lambda: supervision.running,
        is_watched=lambda: supervision.watched,
    )
    await voice.start()
    core.expose(phrasings, conversation, voice)
    return Dialogue(phrasings, voice)
