"""Makes every use case, each from the ones that it needs."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from tutee.config.places import Places
from tutee.config.settings import Settings, SpeechSettings
from tutee.control.handle import Control
from tutee.planning import Planner
from tutee.plans.steps import GoTo
from tutee.speech.language import Language, Vocabulary
from tutee.teaching.analysis import Analysis
from tutee.teaching.archive import Archive
from tutee.teaching.arm import Arm
from tutee.teaching.corrections import Corrections
from tutee.teaching.demos import Demos
from tutee.teaching.dialogue.answers import Answers
from tutee.teaching.dialogue.commands import Commands
from tutee.teaching.dialogue.conversation import Conversation
from tutee.teaching.dialogue.improving import Improving
from tutee.teaching.dialogue.lesson import Lesson
from tutee.teaching.dialogue.programs import Programs
from tutee.teaching.dialogue.turn import Context
from tutee.teaching.dialogue.vocabulary import Phrasings, Sights
from tutee.teaching.dialogue.voice import Voice
from tutee.teaching.dialogue.work import Work
from tutee.teaching.events import Events
from tutee.teaching.feedback.coaching import Feedback
from tutee.teaching.feedback.preferring import Preferences
from tutee.teaching.feedback.trainers import Trainers
from tutee.teaching.grounding import Grounding
from tutee.teaching.history import History
from tutee.teaching.inspection import Inspection
from tutee.teaching.judging import Judge
from tutee.teaching.logbook import Logbook
from tutee.teaching.macros import Macros
from tutee.teaching.moves import Moves
from tutee.teaching.performance import Stage
from tutee.teaching.plans.anchoring import Anchoring
from tutee.teaching.plans.body import Limbs
from tutee.teaching.plans.running import Runner
from tutee.teaching.plans.senses import Senses
from tutee.teaching.plans.shelves import Shelves
from tutee.teaching.plans.showing import Jobs
from tutee.teaching.plans.table import SimulatedTable
from tutee.teaching.plans.telling import Plans
from tutee.teaching.plans.witness import Witness
from tutee.teaching.playing import Playing
from tutee.teaching.practice.advising import Advice
from tutee.teaching.practice.comparing import Comparing
from tutee.teaching.practice.practising import Practice
from tutee.teaching.questions import Questions
from tutee.teaching.recording import Recorder
from tutee.teaching.repertoire import Repertoire
from tutee.teaching.runs import Runs
from tutee.teaching.skills import Skills
from tutee.teaching.steering import Steering
from tutee.teaching.streaming import Streaming
from tutee.teaching.styles.calibrating import Calibrating
from tutee.teaching.styles.faculty import Faculty
from tutee.teaching.styles.relabelling import Relabelling
from tutee.teaching.surroundings import Surroundings
from tutee.teaching.tasks.asking import Asker
from tutee.teaching.tasks.autopilot import Autopilot
from tutee.teaching.tasks.deciding import Deciding
from tutee.teaching.tasks.driving import Driving
from tutee.teaching.tasks.examples import Examples
from tutee.teaching.tasks.insight import Insight
from tutee.teaching.tasks.queries import Queries
from tutee.teaching.tasks.roster import Roster
from tutee.teaching.tasks.supervision import Tasks
from tutee.teaching.teachers import Teachers

log = logging.getLogger(__name__)

Part = TypeVar("Part")


class Parts:
    """The API serves every `@method` of every part. A part may also have any of the coroutines
    `open` (before requests are served), `serve` (for the daemon's life) and `close`."""

    def __init__(
        self, settings: Settings, control: Control, archive: Archive, events: Events, places: Places
    ) -> None:
        self.all: list[Any] = []
        self.warnings: list[Callable[[], str | None]] = []  # for the status
        self.control, self.archive, self.events = control, archive, events
        self.language = Language(settings.speech.sentences_file(places), settings.speech.wake_word)
        self._add_arm(settings)
        self._add_skills()
        self._add_plans()
        self._add_tasks()
        self._add_dialogue(settings.speech, places)

    def add(self, part: Part) -> Part:
        self.all.append(part)
        return part

    async def start(self) -> None:
        for begin in self._each("open"):
            await begin()

    def background(self) -> list[Coroutine[Any, Any, None]]:
        return [self.control.serve(), *map(_keep_serving, self._each("serve"))]

    async def close(self) -> None:
        for close in reversed(self._each("close")):
            await close()

    def _add_arm(self, settings: Settings) -> None:
        add, control, archive, events = self.add, self.control, self.archive, self.events
        self.history = add(History(archive))
        self.teachers = add(Teachers(events))
        self.logbook = add(Logbook(archive, self.teachers, events))
        self.questions = add(Questions(events))
        self.runs = add(Runs(control, self.questions, events))
        self.arm = add(Arm(control, self.runs, events))
        workspace = settings.workspace.for_robot(control.robot.simulated)
        self.surroundings = add(Surroundings(workspace, archive))
        self.planner = Planner(control.robot)
        self.stage = Stage(control, self.planner, self.runs, self.surroundings)
        self.moves = add(Moves(self.stage, archive))
        self.steering = add(Steering(self.stage))
        add(Streaming(self.stage))

    def _add_skills(self) -> None:
        add, control, archive, events = self.add, self.control, self.archive, self.events
        stage, planner, teachers = self.stage, self.planner, self.teachers
        self.repertoire = repertoire = Repertoire(
            archive, planner, events, self.language.stop_words
        )
        self.skills = add(Skills(repertoire, archive))
        add(Demos(stage, repertoire, archive, teachers))
        add(Inspection(stage, repertoire))
        add(Analysis(repertoire, planner))
        self.recorder = add(
            Recorder(control, self.surroundings, repertoire, archive, teachers, events)
        )
        self.playing = playing = add(Playing(stage, repertoire, Judge(archive, control.robot)))
        add(Corrections(planner, playing, repertoire, self.questions, teachers, events))
        self.practice = add(
            Practice(archive, events, self.questions, teachers, stage, repertoire, playing)
        )
        self.advice = add(Advice(stage, repertoire, teachers, self.practice))
        add(Comparing(repertoire, planner))

    def _add_plans(self) -> None:
        add, stage, repertoire, playing = self.add, self.stage, self.repertoire, self.playing
        add(SimulatedTable(stage))  # first, so that the others see each tick's world
        shelves, senses = Shelves(self.archive), Senses(stage)
        self.skills.on_rename.append(shelves.follow_rename)
        anchoring = Anchoring(repertoire, self.planner, shelves)
        witness = add(Witness(stage, senses, anchoring, repertoire, self.archive))
        playing.recast, playing.witness = anchoring.recast, witness.skills
        self.moves.on_reached.append(lambda place: witness.note(GoTo(place)))

        self.grounding = grounding = Grounding(self.surroundings, self.runs, self.language)
        limbs = Limbs(
            self.runs, playing, self.moves, self.arm, grounding, senses, witness, repertoire.shelf
        )
        runner = add(Runner(limbs, shelves, self.events))
        self.macros = add(Macros(shelves, runner, repertoire, self.moves))
        self.plans = add(Plans(shelves, self.macros, runner, limbs))
        self.jobs = add(Jobs(shelves, self.macros, self.plans, limbs, self.questions))

    def _add_tasks(self) -> None:
        add, archive, events, runs = self.add, self.archive, self.events, self.runs
        macros, world = self.macros, self.surroundings.world
        self.roster = roster = add(Roster(archive, macros, events))
        self.skills.on_rename.append(roster.refuse_rename)
        self.history.checks.append(roster.refuse_undo)
        asker = Asker(self.questions, runs, events, [self.repertoire.shelf, macros.shelf])
        deciding = add(Deciding(roster, asker, runs, macros, world, events))
        autopilot = Autopilot(deciding, runs, world, events)
        self.tasks = add(Tasks(roster, asker, deciding, autopilot))
        driving = add(Driving(roster, runs, world))
        add(Examples(roster))
        add(Queries(roster, asker))
        add(Insight(roster, autopilot))

        trainers = add(Trainers(roster, deciding, archive, events, self.teachers))
        preferences = add(Preferences(trainers, self.questions))
        self.feedback = add(Feedback(trainers, preferences))

        faculty = Faculty(archive, self.teachers, roster)
        add(Calibrating(archive, faculty))
        add(Relabelling(faculty, driving))

    def _add_dialogue(self, settings: SpeechSettings, places: Places) -> None:
        runs, arm, macros, plans, tasks = self.runs, self.arm, self.macros, self.plans, self.tasks
        phrasings = self.add(Phrasings(self.archive, self.repertoire, macros))
        self.skills.on_rename.append(phrasings.follow_rename)
        sights, pupils = Sights(self.surroundings.world), self.roster.pupils

        def vocabulary() -> Vocabulary:
            return Vocabulary(
                skills=list(self.repertoire.shelf),
                macros=list(macros.shelf),
                places=list(self.moves.places),
                objects=sights.objects(),
                features=sights.features(),
                tasks=list(tasks.names),
                answers=list(tasks.action_names),
                signals=self.feedback.words,
                phrasings=dict(phrasings.shelf),
            )

        context = Context(self.language, self.questions, self.control, self.recorder, vocabulary)
        answers = Answers(context, runs, self.grounding, self.skills)
        programs = Programs(context, runs, macros, plans, self.jobs)
        work = Work(context, tasks, self.feedback, self.teachers)
        improving = Improving(context, runs, self.practice, self.advice)
        lesson = Lesson(context, arm, self.skills, self.moves, macros, phrasings, self.history)
        commands = Commands(context, runs, arm, self.steering, macros, plans)
        replies = (programs.fill_branch, answers.answer, work.judge)
        requests = [each.handle for each in (programs, improving, work, lesson, commands, answers)]
        conversation = self.add(Conversation(context, runs, arm, phrasings, replies, requests))
        voice = Voice(
            settings,
            places,
            context,
            conversation,
            arm,
            runs,
            self.events,
            is_autonomous=lambda: tasks.running,
            is_watched=lambda: any(pupil.watched for pupil in pupils.values()),
        )
        self.voice = self.add(voice)

    def _each(self, stage: str) -> list[Callable[[], Coroutine[Any, Any, None]]]:
        found = (getattr(part, stage, None) for part in self.all)
        return [each for each in found if iscoroutinefunction(each)]


async def _keep_serving(serve: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """A fault in one part's chores must not take the robot's stop away with it."""
    while True:
        try:
            return await serve()
        except Exception:
            log.exception("A background job failed, and starts again")
            await asyncio.sleep(1)
