"""When a person takes the arm during a skill, offers to make what they showed a part of it."""

import asyncio
from collections.abc import Mapping
from functools import partial

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion import Skill, Trajectory, trim_idle
from tutee.motion.canonical import to_canonical
from tutee.planning import Planner
from tutee.service.arm.execution import ArmTakenError
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.questions import Question, Questions
from tutee.service.core.teachers import Teachers
from tutee.service.skills.correction_splicing import STEP, Detour, find_detour, splice
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.playback import SkillTaken
from tutee.service.skills.preparation import as_tool_poses
from tutee.service.skills.revisions import Revision

BRIEFEST = 0.1  # seconds
MISSED = 0.2  # of a detour's size: a fit that stays further from it has not taken it in

Objects = Mapping[str, Array]


class SkillCorrected(Broadcast):
    topic = "skill.corrected"
    skill: str
    version: int | None  # nil if it could not be done
    notes: list[str]


class Corrections:
    """Owns which taking of the arm was the last, since only that one is offered."""

    def __init__(
        self,
        planner: Planner,
        library: SkillLibrary,
        questions: Questions,
        teachers: Teachers,
        events: Events,
        background: Background,
    ) -> None:
        self._planner, self._library, self._teachers = planner, library, teachers
        self._questions, self._events = questions, events
        self._latest: ArmTakenError | None = None
        events.subscribe(SkillTaken, lambda e: background.start("A correction", self._offer(*e)))

    async def _offer(self, version: SkillVersion, taken: ArmTakenError, objects: Objects) -> None:
        def changed() -> str | None:
            if outdated := self._library.outdated(version):
                return outdated
            if self._library.entries[version.name].locked:
                return f"{version.name} is locked"
            return None if self._latest is taken else "the arm was taken again"

        self._latest = taken
        detour = await asyncio.to_thread(_detour, version.skill, taken, objects, self._planner)
        if detour is None or changed():
            return
        ending = "to a new end" if detour.rejoins is None else "and back to its path"
        reason = f"You took {version.name} another way, {ending}."
        question = Question.because(reason, "Do it that way from now on?")
        # Nothing moves on a yes, so the stop that lets go of the arm leaves it open.
        self._questions.ask(
            question, partial(self._accept, version, detour), changed, may_move=False
        )

    async def _accept(self, version: SkillVersion, detour: Detour, answer: str) -> None:
        if answer == "yes":
            try:
                self._events.publish(await self._correct(version, detour))
            except TuteeError as error:
                self._events.publish(SkillCorrected(version.name, None, [str(error)]))
                raise TuteeError("not_corrected", str(error)) from error

    async def _correct(self, version: SkillVersion, detour: Detour) -> SkillCorrected:
        def follows(skill: Skill) -> bool:
            path = skill.rollout(dt=STEP, objects=detour.path.objects)
            return detour.missed_by(to_canonical([path])[0]) < MISSED

        revision = await Revision.of(version, self._library, self._planner)
        edit = partial(splice, detour=detour)
        draft = await asyncio.to_thread(revision.draft, edit, follows, self._teachers.current)
        taught = await revision.keep(draft, f"correcting {version.name}")
        return SkillCorrected(taught.skill, taught.version, taught.notes)


def _detour(
    skill: Skill, taken: ArmTakenError, objects: Objects, planner: Planner
) -> Detour | None:
    robot, ticks = planner.robot, taken.ticks
    if len(ticks) < BRIEFEST * robot.rate_hz or not set(skill.frames) <= set(objects):
        return None
    shown = Trajectory(
        np.arange(len(ticks)) / robot.rate_hz,
        ticks.measured,
        robot.joints,
        gripper=ticks.gripper_command if robot.has_gripper else None,
    )
    shown = trim_idle(as_tool_poses(shown, planner) if skill.is_pose else shown)
    path, shown = to_canonical([skill.rollout(dt=STEP, objects=objects), shown])
    return find_detour(path.replace(objects=objects), shown, taken.phase)
