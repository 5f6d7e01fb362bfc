"""When a person takes the arm during a skill, offers to make what they showed a part of it."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.motion import Skill, Trajectory, trim_idle
from tutee.motion.chart import to_chart
from tutee.planning import Planner
from tutee.teaching.events import Events
from tutee.teaching.lessons import as_pose
from tutee.teaching.performance import TakenError
from tutee.teaching.playing import Playing
from tutee.teaching.questions import LapsedError, Question, Questions
from tutee.teaching.repertoire import Repertoire, Version
from tutee.teaching.revisions import Revision
from tutee.teaching.splicing import STEP, Detour, find_detour, splice
from tutee.teaching.teachers import Teachers

log = logging.getLogger(__name__)

BRIEFEST = 0.1  # seconds
MISSED = 0.2  # of a detour's size: a fit that stays further from it has not taken it in

Objects = Mapping[str, Array]


class Corrected(Struct):
    skill: str
    version: int | None  # nil if it could not be done
    notes: list[str]


class Corrections:
    def __init__(
        self,
        planner: Planner,
        playing: Playing,
        repertoire: Repertoire,
        questions: Questions,
        teachers: Teachers,
        events: Events,
    ) -> None:
        self._planner, self._repertoire, self._teachers = planner, repertoire, teachers
        self._questions, self._events = questions, events
        self._offers: dict[str, asyncio.Task[Corrected | None]] = {}  # by question
        self._latest: TakenError | None = None
        playing.on_taken.append(self._on_taken)
        questions.before_reply.append(self._stored)

    def _on_taken(self, version: Version, taken: TakenError, objects: Objects) -> None:
        self._latest = taken
        question = Question(text="", reason="")
        offer = asyncio.create_task(self._offer(question, version, taken, objects))
        self._offers[question.question] = offer
        offer.add_done_callback(lambda _: self._offers.pop(question.question))

    async def _stored(self, question: str) -> None:
        """A yes is acknowledged once the new version is on disk, and refused if there is none."""
        corrected = (
            await asyncio.shield(self._offers[question]) if question in self._offers else None
        )
        if corrected and corrected.version is None:
            raise TuteeError("not_corrected", " ".join(corrected.notes))

    async def _offer(
        self, question: Question, version: Version, taken: TakenError, objects: Objects
    ) -> Corrected | None:
        def changed() -> str | None:
            if outdated := self._repertoire.outdated(version):
                return outdated
            if self._repertoire.shelf[version.name].locked:
                return f"{version.name} is locked"
            return None if self._latest is taken else "the arm was taken again"

        detour = await asyncio.to_thread(_detour, version.skill, taken, objects, self._planner)
        if detour is None or changed():
            return None
        ending = "to a new end" if detour.rejoins is None else "and back to its path"
        question.reason = f"You took {version.name} another way, {ending}."
        question.text = f"{question.reason} Do it that way from now on?"
        with suppress(LapsedError):
            # Nothing moves on a yes, so the stop that lets go of the arm leaves it open.
            if await self._questions.ask(question, changed, about_motion=False) == "yes":
                try:
                    corrected = await self._correct(version, detour)
                except TuteeError as error:
                    log.warning("%s was not corrected: %s", version.name, error)
                    corrected = Corrected(version.name, None, [str(error)])
                self._events.publish("skill.corrected", corrected)
                return corrected
        return None

    async def _correct(self, version: Version, detour: Detour) -> Corrected:
        def follows(skill: Skill) -> bool:
            path = skill.rollout(dt=STEP, objects=detour.path.objects)
            return detour.missed_by(to_chart([path])[0]) < MISSED

        revision = await Revision.of(version, self._repertoire, self._planner)
        edit = partial(splice, detour=detour)
        draft = await asyncio.to_thread(revision.draft, edit, follows, self._teachers.current)
        taught = await revision.keep(draft, f"correcting {version.name}")
        return Corrected(taught.skill, taught.version, taught.notes)


def _detour(skill: Skill, taken: TakenError, objects: Objects, planner: Planner) -> Detour | None:
    robot, ticks = planner.robot, taken.ticks
    if len(ticks) < BRIEFEST * robot.rate_hz or not set(skill.frames) <= set(objects):
        return None
    shown = Trajectory(
        np.arange(len(ticks)) / robot.rate_hz,
        ticks["measured"][:, : len(robot.joints)],
        robot.joints,
        gripper=ticks["gripper_command"] if robot.has_gripper else None,
    )
    shown = trim_idle(as_pose(shown, planner) if skill.is_pose else shown)
    path, shown = to_chart([skill.rollout(dt=STEP, objects=objects), shown])
    return find_detour(path.replace(objects=objects), shown, taken.phase)
