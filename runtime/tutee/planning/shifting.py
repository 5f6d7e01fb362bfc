"""Turns a shift of a skill's path into a correction of the joints, and checks it by rehearsal."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutee._native.shared_memory import CORRECTION_SIZE
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.correction import TUNING as CORRECTION
from tutee.motion.correction import Correction, Shift, shifted
from tutee.motion.curves import spline_through, travelled
from tutee.motion.path_shift import TUNING as PATH_SHIFT
from tutee.planning.collision import Circumstances
from tutee.planning.plan import STEP, MotionPlan
from tutee.planning.planner import Planner
from tutee.planning.rehearsal import POSE_ERROR
from tutee.planning.scene_model import Contacts, SceneElement, deepest
from tutee.world.kinematics import REACHED

GENTLENESS = (1, 2, 4)  # tried in turn, until a correction hardly slows the run
REFINEMENTS = 12  # at most; each takes the tool several centimetres
SLOWED = 0.85  # of the pace before
SWERVE = 0.015  # metres off the skill's own path, from which the targets are obstacles too
DEEPER = 0.01  # metres by which it may then overlap them more than was planned


class CorrectedPlan(NamedTuple):
    plan: MotionPlan
    correction: Correction


class PlanShifter:
    """Owns a plan's path as it was first made. Its methods change nothing, and run on any thread.

    `targets` are the objects that its last leg is aimed at.
    """

    def __init__(self, planner: Planner, plan: MotionPlan, targets: Collection[str]) -> None:
        self._planner, self._first = planner, plan
        self._targets = {SceneElement("object", name) for name in targets}
        # Stopping within this keeps to the share of the limits that is left for changes of pace.
        ramp = max(2 / plan.max_pace_rate, CORRECTION.quickest)
        stride = max(round(Correction.none(len(plan.path) * STEP, 0).spacing / STEP), 1)
        rows = np.arange(0, len(plan.path) + stride, stride).clip(max=len(plan.path) - 1)
        self._joints, self._phases = plan.path[rows], plan.phases[rows]
        self.none = Correction.none((len(rows) - 1) * stride * STEP, plan.path.shape[1], ramp)

    def corrected(
        self, before: CorrectedPlan, shift: Shift, clock: float, since: float
    ) -> CorrectedPlan:
        """The plan, the same until `clock` and then going over to a path that is shifted by phase.

        Raises InputError unless the arm can follow all of it from `since` on.
        """
        by_time = self._by_time(shift, before.correction, since)
        for gentleness in GENTLENESS:
            correction = before.correction.towards(by_time, clock, gentleness)
            if len(buffer := correction.buffer) > CORRECTION_SIZE:
                raise InputError(
                    "It has waited too long for its objects to come to rest.", "too_long"
                )
            plan = self._planner.recheck(replace(before.plan, correction=buffer), since)
            if plan.fastest > SLOWED * min(before.plan.fastest_at(since), 1):
                break
        self._check_targets(plan, correction, since)
        return CorrectedPlan(plan, correction)

    @cached_property
    def _tool(self) -> Array:
        return self._planner.kinematics.forward(self._joints)

    def _by_time(self, shift: Shift, before: Correction, since: float) -> Shift:
        """As offsets of the joints. The way to the skill's start goes along with that start."""
        goals = shifted(self._tool, sample_spline(spline_through(shift.offsets), self._phases))
        times = np.linspace(0, before.duration, len(goals))
        rest = times >= min(since - before.at(since)[0], times[-1])
        joints = self._joints + (before.offsets if before is not self.none else 0)
        for _ in range(REFINEMENTS):  # of every row alike, so that the joints stay smooth
            joints, errors = self._planner.kinematics.refine(goals, joints)
            if errors[rest].max() < REACHED:
                break
        if not errors[rest].max() < POSE_ERROR:
            raise InputError(
                "The tool cannot follow it: that leaves the arm's reach or its joints' range.",
                "unreachable",
            )
        phases = np.linspace(0, 1, len(shift.metres))
        metres, tolerance, pace = (np.interp(self._phases, phases, each) for each in shift[1:])
        travel = travelled(self._tool[:, :3])
        to_start = (travel[np.argmax(self._phases > 0)] - travel).clip(0)
        return Shift(joints - self._joints, metres, tolerance + PATH_SHIFT.funnel * to_start, pace)

    def _check_targets(self, plan: MotionPlan, correction: Correction, since: float) -> None:
        """A skill may touch its targets as it was shown to, but not as it changes paths."""
        swerving = np.flatnonzero(correction.metres > SWERVE) * correction.spacing
        if not (len(swerving) and swerving[-1] > since and self._sized_targets(plan.given)):
            return
        rows = slice(plan.rest(since).start, math.ceil(swerving[-1] / STEP) + 2)
        given = self._without_targets(plan.given)
        given = replace(given, excused=deepest(given.excused, self._planned_touches))
        self._planner.collisions.check(plan.path[rows], plan.gripper[rows], given)

    @cached_property
    def _planned_touches(self) -> Contacts:
        plan, given = self._first, self._without_targets(self._first.given)
        touches = self._planner.collisions.contacts(plan.path[::4], plan.gripper[::4], given)
        return {pair: depth + DEEPER for pair, depth in touches.items() if pair[1] in self._targets}

    def _sized_targets(self, given: Circumstances) -> bool:
        return any(thing.name in given.scene.objects for thing in self._targets)

    def _without_targets(self, given: Circumstances) -> Circumstances:
        kept = {
            pair: depth for pair, depth in given.excused.items() if pair[1] not in self._targets
        }
        return replace(given, excused=kept)
