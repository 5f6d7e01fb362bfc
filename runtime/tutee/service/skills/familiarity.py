"""Whether a skill may simply run, or the teacher must be asked first; and how runs have gone."""

import math
import time
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.robots import Robot
from tutee.service.core.storage import Storage
from tutee.service.skills.invocation import Aim
from tutee.service.skills.library import SkillLibrary, SkillVersion
from tutee.tasks import Decision
from tutee.tasks.familiarity import Outcome, Situation, judge_motion, still_relevant

REMEMBERED = 100  # runs of a skill
RECENT = 5  # runs that must all have gone well, for one more plain success to teach nothing
# A teacher's "good" widens a skill's tolerances to take that run in, with room; but no further.
ROOM, MAX_LEEWAY = 1.1, 2.0


class PastRun(Struct):
    goal: list[float] | None
    objects: dict[str, list[float]]
    succeeded: bool
    ratio: float = 0.0  # of its outcome's worst deviation to what was allowed
    alone: int | None = None  # the index of the demonstration that was played alone


class RunHistory(Struct):
    runs: list[PastRun] = []
    proven_on: list[str] = []  # robots on which a slow first run went well
    demos: list[int] = []  # of the version, if it follows objects


class Judged(Struct):
    skill: str
    good: bool


class SkillOutcomes(Struct):
    succeeded: int
    failed: int
    run: str | None  # that `skill.judge` would judge, if that run ended with this skill


class _LastRun(NamedTuple):
    id: str
    version: SkillVersion
    run: PastRun
    is_stored: bool
    is_praised: bool = False


def taught_situations(version: SkillVersion) -> list[Situation]:
    return [_situation(end.goal, end.objects, version.skill.is_pose) for end in version.fit.ends]


def shown_scenes(version: SkillVersion) -> list[Situation]:
    """Of every demonstration, even those that were set aside."""
    return [Situation(objects=each) for each in version.fit.scenes]


def _demos(version: SkillVersion) -> list[int]:
    return version.fit.demos if version.fit.scenes else []


def _situation(
    goal: object, objects: Mapping[str, Array | list[float]], is_pose: bool
) -> Situation:
    if goal is None:
        return Situation(objects=objects)
    values = np.asarray(goal)
    if is_pose:
        return Situation(values[:3], objects=objects, orientation=values[3:])
    return Situation(values, objects=objects)


class Familiarity:
    """Owns how each skill's recent runs went, and which was the last of all."""

    def __init__(self, storage: Storage, library: SkillLibrary, robot: Robot) -> None:
        self._entries = storage.entries("experience", RunHistory)  # by version
        self._storage, self._library, self._robot = storage, library, robot
        self._last: _LastRun | None = None
        self._unstored = Counter[int]()  # plain successes since the start, by version
        self.last_ended_at = -math.inf

    def judge(self, version: SkillVersion, aim: Aim) -> Decision:
        """A via-point counts as a goal that is as far from the taught one."""
        decisions = [self._judge(version, aim)]
        for detour in aim.detours:
            via = Aim(version.skill.goal + detour, aim.objects)
            decisions.append(self._judge(version, via, "A via-point"))
        return min(decisions, key=lambda decision: decision.confidence)

    def _judge(self, version: SkillVersion, aim: Aim, goal_name: str = "The goal") -> Decision:
        skill, report = version.skill, version.skill.report
        return judge_motion(
            _situation(aim.goal, aim.objects, skill.is_pose),
            [_situation(skill.goal, {}, skill.is_pose), *taught_situations(version)],
            still_relevant(self.outcomes(version), shown_scenes(version)),
            size=report.size,
            spread=report.spread,
            unit="m" if skill.is_pose else "rad",
            goal_name=goal_name,
        )

    def outcomes(self, version: SkillVersion) -> list[Outcome]:
        """Oldest first. A skill among objects keeps its runs while it only gains demonstrations."""
        histories, demos = [self._history(version.number)], _demos(version)
        entry, shown = self._library.entries.get(version.name), demos
        for number in reversed(entry.versions) if entry and demos else ():
            if number < version.number and (earlier := self._history(number)).runs:
                if (
                    not 0 < len(earlier.demos) < len(shown)
                    or earlier.demos != shown[: len(earlier.demos)]
                ):
                    break
                histories.insert(0, earlier)
                shown = earlier.demos
        runs = [(past, len(each.demos) or None) for each in histories for past in each.runs]
        return [
            Outcome(
                _situation(past.goal, past.objects, version.skill.is_pose),
                past.succeeded,
                count,
                past.alone,
            )
            for past, count in runs[-REMEMBERED:]
        ]

    def leeway(self, version: SkillVersion) -> float:
        """By which its outcome's tolerances are scaled, for the runs that a teacher let pass."""
        ratios = (past.ratio for past in self._history(version.number).runs if past.succeeded)
        return min(max([1.0, *(ROOM * r for r in ratios if 1 < r <= MAX_LEEWAY)]), MAX_LEEWAY)

    def untried_because(self, version: SkillVersion) -> str | None:
        """Why a skill needs a confirmed, slow first run on this robot, if it does."""
        robot = self._robot
        others = [each for each in version.fit.robots if each != robot.identity]
        if (
            robot.simulated
            or not others
            or robot.identity in self._history(version.number).proven_on
        ):
            return None
        origin = f"was taught on {others[-1]}" if others[-1] else "came from a file"
        return f"It {origin}, and has not run on this {robot.model}."

    async def remember(
        self, run: str, version: SkillVersion, aim: Aim, succeeded: bool, ratio: float = 0.0
    ) -> None:
        """`ratio` is of a run that missed its goal."""
        known, untried = self._history(version.number), self.untried_because(version)
        goal = None if aim.goal is None else aim.goal.tolist()
        objects = {name: pose.tolist() for name, pose in aim.objects.items()}
        past = PastRun(goal, objects, succeeded, ratio, aim.alone)
        is_plain = succeeded and goal is None and not objects and not untried
        teaches = not (is_plain and all(run.succeeded for run in known.runs[-RECENT:]))
        self._last = _LastRun(run, version, past, is_stored=teaches)
        self._unstored[version.number] += not teaches
        self.last_ended_at = time.monotonic()
        if teaches:  # otherwise spare the disk
            proven = [self._robot.identity] if untried and succeeded else []
            await self._store(version, [*known.runs, past], known.proven_on + proven)

    @property
    def was_praised(self) -> bool:
        return bool(self._last and self._last.is_praised)

    @method("skill.outcomes", Access.VIEW)
    async def count_outcomes(self, skill: Name) -> SkillOutcomes:
        """How many remembered runs of a skill went well, and how many failed."""
        version, last = await self._library.version(skill), self._last
        counts = Counter(each.succeeded for each in self.outcomes(version))
        run = last.id if last and last.version.name == version.name else None
        return SkillOutcomes(counts[True] + self._unstored[version.number], counts[False], run)

    @method("skill.judge")
    async def judge_last(self, good: bool, run: Name | None = None) -> Judged:
        """Says whether the last run of a skill succeeded, overruling the robot's own check. If you
        give a `run` that is not the last one, the request is refused."""
        if not (last := self._last):
            raise TuteeError("no_run", "No skill has run since the start. Play one first.")
        if run not in (None, last.id):
            raise TuteeError("changed", f"Only the last run can be judged, of {last.version.name}.")
        self._unstored[last.version.number] -= not last.is_stored
        known, past = self._history(last.version.number), structs.replace(last.run, succeeded=good)
        self._last = last._replace(run=past, is_stored=True, is_praised=good)
        earlier = known.runs[:-1] if last.is_stored else known.runs
        await self._store(last.version, [*earlier, past], known.proven_on)
        return Judged(last.version.name, good)

    async def _store(
        self, version: SkillVersion, runs: list[PastRun], proven_on: list[str]
    ) -> None:
        history = RunHistory(runs[-REMEMBERED:], proven_on, _demos(version))
        await self._storage.note(self._entries.edit(str(version.number), history, undoable=False))

    def _history(self, version: int) -> RunHistory:
        return self._entries.get(str(version), RunHistory())
