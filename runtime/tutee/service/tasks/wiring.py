"""Builds the tasks' layer."""

from dataclasses import dataclass

from tutee.service.arm.wiring import Arm
from tutee.service.core.wiring import Core
from tutee.service.plans.wiring import Plans
from tutee.service.skills.wiring import Skills
from tutee.service.tasks.asking import Asker
from tutee.service.tasks.autopilot import Autopilot
from tutee.service.tasks.deciding import Deciding
from tutee.service.tasks.driving import Driving
from tutee.service.tasks.examples import Examples
from tutee.service.tasks.feedback.coaching import Feedback
from tutee.service.tasks.feedback.preferring import Preferences
from tutee.service.tasks.feedback.trainers import Trainers
from tutee.service.tasks.insight import Insight
from tutee.service.tasks.queries import Queries
from tutee.service.tasks.roster import Roster
from tutee.service.tasks.styles.calibrating import Calibrating
from tutee.service.tasks.styles.faculty import Faculty
from tutee.service.tasks.styles.relabelling import Relabelling
from tutee.service.tasks.supervision import Supervision


@dataclass(frozen=True)
class Tasks:
    roster: Roster
    supervision: Supervision
    feedback: Feedback


def build(core: Core, arm: Arm, skills: Skills, plans: Plans) -> Tasks:
    events, storage, background = core.events, core.storage, core.background
    executor, world, macros = arm.executor, arm.surroundings.world, plans.macros

    roster = Roster(storage, macros, events)
    background.start("Loading the tasks", roster.load_all())
    background.on_close(roster.close)
    asker = Asker(core.questions, executor, events, [skills.library.entries, macros.entries])
    deciding = Deciding(roster, asker, executor, macros, world, events, background)
    autopilot = Autopilot(deciding, arm.control, executor, world, events, background)
    supervision = Supervision(roster, asker, deciding, autopilot)
    core.expose(roster, deciding, supervision)
    core.expose(Examples(roster), Queries(roster, asker), Insight(roster, autopilot))

    trainers = Trainers(roster, deciding, storage, events, core.teachers, background)
    preferences = Preferences(trainers, core.questions)
    feedback = Feedback(trainers, preferences)
    core.expose(preferences, feedback)

    faculty = Faculty(storage, core.teachers, roster)
    relabelling = Relabelling(faculty, background)
    driving = Driving(roster, world, relabelling.take, events)
    core.expose(Calibrating(storage, faculty), relabelling, driving)
    return Tasks(roster, supervision, feedback)
