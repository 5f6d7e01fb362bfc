"""Whether a skill may simply run, or the teacher must be asked first; and how runs have gone."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.robots import Robot
from tutee.service.core.storage import Storage
from tutee.service.skills.invocation import Aim
from tutee.service.skills.library import SkillVersion
from tutee.tasks import Decision
from tutee.tasks.familiarity import Outcome, Situation, judge_motion

REMEMBERED = 50  # runs of a skill
RECENT = 5  # runs that must all have gone well, for one more plain success to teach nothing


class PastRun(Struct):
    goal: list[float] | None
    objects: dict[str, list[float]]
    succeeded: bool


class RunHistory(Struct):
    runs: list[PastRun] = []
    proven_on: list[str] = []  # robots on which a slow first run went well


class Familiarity:
    """Owns how each skill's recent runs went."""

    def __init__(self, storage: Storage, robot: Robot) -> None:
        self._entries = storage.entries("experience", RunHistory)  # by version
        self._storage = storage
        self._robot = robot

    def judge(self, version: SkillVersion, aim: Aim) -> Decision:
        """A via-point counts as a goal that is as far from the taught one."""
        decisions = [self._judge(version, aim)]
        for detour in aim.detours:
            via = Aim(version.skill.goal + detour, aim.objects)
            decisions.append(self._judge(version, via, "A via-point"))
        return min(decisions, key=lambda decision: decision.confidence)

    def _judge(self, version: SkillVersion, aim: Aim, goal_name: str = "The goal") -> Decision:
        skill, report = version.skill, version.skill.report

        def situation(goal: object, objects: Mapping[str, Array | list[float]]) -> Situation:
            places = {name: pose[:3] for name, pose in objects.items()}
            if goal is None:
                return Situation(objects=places)
            values = np.asarray(goal)
            if skill.is_pose:
                return Situation(values[:3], objects=places, orientation=values[3:])
            return Situation(values, objects=places)

        return judge_motion(
            situation(aim.goal, aim.objects),
            [
                situation(skill.goal, {}),
                *(situation(t.goal, t.objects) for t in version.fit.ends),
            ],
            [
                Outcome(situation(past.goal, past.objects), past.succeeded)
                for past in self._history(version).runs
            ],
            size=report.size,
            spread=report.spread,
            unit="m" if skill.is_pose else "rad",
            goal_name=goal_name,
        )

    def untried_because(self, version: SkillVersion) -> str | None:
        """Why a skill needs a confirmed, slow first run on this robot, if it does."""
        robot = self._robot
        others = [each for each in version.fit.robots if each != robot.identity]
        if robot.simulated or not others or robot.identity in self._history(version).proven_on:
            return None
        origin = f"was taught on {others[-1]}" if others[-1] else "came from a file"
        return f"It {origin}, and has not run on this {robot.model}."

    async def remember(self, version: SkillVersion, aim: Aim, succeeded: bool) -> None:
        known = self._history(version)
        untried = self.untried_because(version)
        is_plain = aim.goal is None and not aim.objects
        if (
            succeeded
            and is_plain
            and not untried
            and all(run.succeeded for run in known.runs[-RECENT:])
        ):
            return  # nothing was learned, so spare the disk
        goal = None if aim.goal is None else aim.goal.tolist()
        past = PastRun(goal, {name: pose.tolist() for name, pose in aim.objects.items()}, succeeded)
        proven = [self._robot.identity] if untried and succeeded else []
        after = RunHistory([*known.runs, past][-REMEMBERED:], known.proven_on + proven)
        await self._storage.note(self._entries.edit(str(version.number), after, undoable=False))

    def _history(self, version: SkillVersion) -> RunHistory:
        return self._entries.get(str(version.number), RunHistory())
