"""From requests for skills to the motion that will play. Playback and preview share it."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from shlex import quote
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError, TuteeError
from tutee.planning import STEP, MotionPlan, MotionStep, Planner
from tutee.planning.contact_plan import CompliantStep, compliant_steps, most_force, with_compliance
from tutee.planning.plan import Bend
from tutee.planning.scene_model import describe
from tutee.service.arm.control import Control
from tutee.service.arm.executor import Executor
from tutee.service.arm.surroundings import Surroundings
from tutee.service.core.questions import Question
from tutee.service.skills.containers import with_room
from tutee.service.skills.demo_choice import DemoChoice
from tutee.service.skills.equivalents import equivalents
from tutee.service.skills.familiarity import Familiarity
from tutee.service.skills.force_consent import ForceConsent
from tutee.service.skills.invocation import Aim, SkillInvocation, SkillRequest
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.service.skills.relative_motions import RelativeMotions
from tutee.tasks.familiarity import ASK_BELOW, pace

FIRST_RUN_PACE = 0.25  # of a skill that has not yet run on this hardware
SEARCH_SECONDS = 1.0  # of computing, after which no further equivalent is tried
# Metres of overlap with a bystander: that the shapes' own error explains; that a bend counts as.
CLEARER, BENT = 0.0015, 0.005
PHASES = np.linspace(0, 1, 50)


class SkillMotion(NamedTuple):
    plan: MotionPlan
    invocations: Sequence[SkillInvocation]  # in the ways that were chosen
    aims: list[Aim]
    paces: Array  # to keep at each of PHASES of the last skill; before it, the first
    confidence: float  # of the last skill
    questions: list[Question]  # that need a yes before it plays

    def pace_at(self, phase: float) -> float:
        return float(np.interp(phase, PHASES, self.paces))

    @property
    def times(self) -> Array:
        """The seconds at which the arm will pass each sample of the plan's path."""
        paces = np.minimum(np.interp(self.plan.phases, PHASES, self.paces), self.plan.fastest)
        return np.append(0, np.cumsum(STEP / paces[:-1]))


@dataclass(eq=False)
class SkillPlanner:
    _library: SkillLibrary
    _relative_motions: RelativeMotions
    _familiarity: Familiarity
    _demo_choice: DemoChoice
    _planner: Planner
    _executor: Executor
    _surroundings: Surroundings
    _consent: ForceConsent
    _control: Control

    async def invocation(self, request: SkillRequest) -> SkillInvocation:
        stored = await self._library.version(request.skill)
        version = await self._consent.as_played(stored, self.feels_force)
        return await self._relative_motions.at_object(
            SkillInvocation(request, version, self._planner)
        )

    @property
    def feels_force(self) -> bool:
        return self._planner.robot.effort_teaches and self._control.senses_effort

    def force_notes(self, version: SkillVersion) -> list[str]:
        """Why it will not exert the force that it has learned, if it will not."""
        force, most = version.skill.most_force, most_force(self._planner.robot)
        if force > most and self.feels_force:
            return [f"It presses with {most:.3g} N and not {force:.3g} N, for the force limit."]
        return []

    def nearest_turns(
        self, invocation: SkillInvocation, places: dict[str, Array]
    ) -> dict[str, Array]:
        return invocation.nearest_turns(places, self._surroundings.world)

    async def motion(
        self, invocations: Sequence[SkillInvocation], places: dict[str, Array]
    ) -> SkillMotion:
        """From where the arm is. `places` holds the pose of each target, by its name."""
        *before, whole = invocations
        if not before:
            scene, joints = self._surroundings.scene, self._control.latest.measured
            turned, body = self.nearest_turns(whole, places), self._control.body
            whole = await asyncio.to_thread(with_room, whole, turned, scene, body, joints)
        best = await self._demo_choice.best(whole, places)
        try:
            return await self._clearest([*before, best], places)
        except InputError as refusal:
            if other := await self._demo_choice.instead(whole, best, places):
                with suppress(InputError):
                    motion = await self._motion([*before, other], places)
                    if not self._demo_choice.is_proven(other):
                        motion.questions.append(_ask_about_way(other.version, refusal))
                    return motion
            raise

    async def _clearest(
        self, invocations: Sequence[SkillInvocation], places: dict[str, Array]
    ) -> SkillMotion:
        """As it was shown; or else the first of its equivalents that is free, or strikes least."""
        *before, last = invocations
        collisions, scene = self._planner.collisions, self._surroundings.scene
        symmetries = {n: s.symmetry for n, s in last.shapes(self._surroundings.world).items()}
        may_reverse = collisions.is_hand_reversible and not scene.carried
        if before or not (others := equivalents(last, symmetries, may_reverse)):
            return await self._motion(invocations, places)

        best, least, errors = None, math.inf, []
        deadline = time.process_time() + SEARCH_SECONDS
        for each in (last, *others):
            if best and each.version is not last.version:
                continue  # a reversed hand helps the wrist's range, and takes the same room
            try:
                motion = await self._motion([each], places)
            except InputError as error:
                errors.append(error)
            else:
                overlap = await asyncio.to_thread(self._overlap, motion.plan)
                if overlap < least - CLEARER:
                    best, least = motion, overlap
            if least <= CLEARER or time.process_time() > deadline:
                break
        if not best:
            raise errors[0]
        return best

    def _overlap(self, plan: MotionPlan) -> float:
        if any(plan.bends):
            return BENT
        collisions = self._planner.collisions
        return collisions.overlap_with_bystanders(plan.path, plan.gripper, plan.given)

    async def _motion(
        self, invocations: Sequence[SkillInvocation], places: dict[str, Array]
    ) -> SkillMotion:
        aims: list[Aim] = []
        scene = self._surroundings.scene
        steps: list[CompliantStep] = []
        feels = self.feels_force
        for version in (each.version for each in invocations):
            if version.skill.contacts and not feels:
                raise _cannot_feel(version)
        places = self.nearest_turns(invocations[-1], places)

        def make_steps(here: Array) -> list[MotionStep]:
            aims.extend(each.aim(places) for each in invocations)
            for each, aim in zip(invocations, aims, strict=True):
                step = replace(each.step(aim), excused=each.excused(scene), freedom=each.freedom)
                steps.extend(
                    compliant_steps(
                        each.version.skill,
                        step,
                        self._planner,
                        share=1 / len(invocations),
                        gives_way=not each.request.via,
                        lifts_off=each is not invocations[-1],
                        here=here if each is invocations[0] else None,
                    )
                    if feels
                    else [CompliantStep(step, None)]
                )
            return [each.step for each in steps]

        plan = with_compliance(await self._executor.plan(make_steps), steps)
        paces, confidences, questions = zip(*map(self._judge, invocations, aims), strict=True)
        bends = (bend for bend, step in zip(plan.bends, steps, strict=True) if not step.is_added)
        about_bends = map(_ask_about_bend, invocations, bends)
        asked = [question for question in (*questions, *about_bends) if question]
        return SkillMotion(plan, invocations, aims, np.min(paces, axis=0), confidences[-1], asked)

    def _judge(self, invocation: SkillInvocation, aim: Aim) -> tuple[Array, float, Question | None]:
        version, skill, request = invocation.version, invocation.version.skill, invocation.request
        decision = self._familiarity.judge(version, aim)
        untried = self._familiarity.untried_because(version)
        question = None
        if reason := " ".join(filter(None, (untried, decision.reason if decision.ask else None))):
            asking = f"Run {version.name} {'slowly' if untried else 'anyway'}?"
            question = Question.because(reason, asking, confidence=decision.confidence)
        spread = np.linalg.norm(skill.spread(PHASES), axis=1)
        paces = pace(max(decision.confidence, ASK_BELOW), spread, skill.report.size)
        if untried:
            haste = request.speed * skill.duration / (request.duration or skill.duration)
            paces = np.minimum(paces, FIRST_RUN_PACE / max(1, haste))
        return paces, decision.confidence, question


def _cannot_feel(version: SkillVersion) -> TuteeError:
    return TuteeError(
        "unsupported",
        f"{version.name} was taught a force, and this robot does not measure one. docs/contact.md "
        "says what each driver needs. To play only its path, run "
        f"`tutee press {quote(version.name)} 0`.",
    )


def _ask_about_way(version: SkillVersion, refusal: InputError) -> Question:
    reason = f"{version.name} cannot go its usual way. {refusal}"
    return Question.because(reason, "Do it as in the nearest demonstration?")


def _ask_about_bend(invocation: SkillInvocation, bend: Bend | None) -> Question | None:
    if not bend:
        return None
    reason = f"The path of {invocation.version.name} is blocked by {describe(bend.avoids)}."
    centimetres = max(round(100 * bend.metres), 1)
    return Question.because(
        reason, f"Go round it, with the tool up to {centimetres} cm off that path?"
    )
