"""Builds the tasks' layer."""

from dataclasses import dataclass
from functools import partial

from tutee.service.arm.wiring import Arm
from tutee.service.core.wiring import Core
from tutee.service.plans.wiring import Plans
from tutee.service.skills.wiring import Skills
from tutee.service.tasks.active_learning import TaskQueries
from tutee.service.tasks.autonomous_tasks import AutonomousTasks
from tutee.service.tasks.continuous_tasks import ContinuousTasks
from tutee.service.tasks.decisions import Decisions
from tutee.service.tasks.examples import TaskExamples
from tutee.service.tasks.feedback.commands import FeedbackCommands
from tutee.service.tasks.feedback.preferences import Preferences
from tutee.service.tasks.feedback.records import FeedbackRecords
from tutee.service.tasks.feedback.registry import FeedbackRegistry
from tutee.service.tasks.feedback.session import FeedbackSession
from tutee.service.tasks.inspection import TaskInspection
from tutee.service.tasks.questions import TaskQuestions
from tutee.service.tasks.records import TaskRecords
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.styles.calibration import TeacherCalibration
from tutee.service.tasks.styles.change_detection import ChangeDetection
from tutee.service.tasks.styles.label_correction import LabelCorrection
from tutee.service.tasks.styles.profiles import TeacherProfiles
from tutee.service.tasks.supervision import Supervision


@dataclass(frozen=True)
class Tasks:
    registry: TaskRegistry
    supervision: Supervision
    feedback: FeedbackCommands
    preferences: Preferences


def build(core: Core, arm: Arm, skills: Skills, plans: Plans) -> Tasks:
    events, storage, background = core.events, core.storage, core.background
    teachers, executor, runs = core.teachers, arm.executor, arm.executor.recent
    world, plan_commands = arm.surroundings.world, plans.commands

    records, feedback_records = TaskRecords(storage), FeedbackRecords(storage)
    tasks = TaskRegistry(records, feedback_records.all, plan_commands, storage, events, background)
    background.start("Loading the tasks", tasks.load_all())
    background.on_close(tasks.close)

    make = partial(FeedbackSession, feedback_records, storage, teachers, events, background)
    feedback = FeedbackRegistry(tasks, records.definitions, feedback_records, make)
    background.on_close(feedback.close)
    commands = FeedbackCommands(tasks, feedback, feedback_records.setups, storage, teachers)
    preferences = Preferences(feedback, core.questions, teachers)
    core.expose(tasks, commands, preferences)

    motions = skills.library.entries, plan_commands.entries
    questions = TaskQuestions(core.questions, executor, runs, events, motions)
    decisions = Decisions(
        tasks, feedback, questions, executor, runs, plan_commands, world, events, background
    )
    autonomous = AutonomousTasks(decisions, arm.control, executor, world, events, background)
    supervision = Supervision(tasks, feedback, questions, decisions, autonomous)
    core.expose(decisions, supervision, TaskExamples(tasks, records.batches, storage))
    core.expose(TaskQueries(tasks, questions), TaskInspection(tasks, feedback, autonomous))

    profiles = TeacherProfiles(storage, teachers, background)
    changes = ChangeDetection(profiles, storage, events)
    correction = LabelCorrection(tasks, profiles, changes, background)
    continuous = ContinuousTasks(tasks, correction, world, events)
    core.expose(TeacherCalibration(tasks, profiles, storage), correction, continuous)
    return Tasks(tasks, supervision, commands, preferences)
