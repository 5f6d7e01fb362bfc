"""Finds the objects that a skill is aimed at."""

import time
from collections.abc import Iterable
from contextlib import suppress

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run
from tutee.service.arm.surroundings import Surroundings, moved
from tutee.service.core.questions import Premise, Question
from tutee.text import the
from tutee.world import poses


class StartAgainError(Exception):
    """The teacher wants the skill planned afresh, for where its targets are now."""


class TargetFinder:
    """Finds a skill's objects, and asks when they cannot be trusted."""

    def __init__(self, surroundings: Surroundings, executor: Executor) -> None:
        self._surroundings, self._executor = surroundings, executor

    def locate(self, names: Iterable[str]) -> dict[str, Array]:
        """Without a camera's jitter."""
        return {name: self._surroundings.world.steady(name, time.monotonic()) for name in names}

    async def find(
        self, run: Run, names: list[str], problem: str | None = None
    ) -> dict[str, Array]:
        """Where the objects are. While one cannot be trusted, this asks, and a no ends the run."""
        while True:
            if problem:
                question = Question.because(
                    problem, f"Go on with {run.summary.what}, as things stand now?"
                )
                await self._executor.ask(run, question, self._stay(names))
            try:
                return self.locate(names)
            except TuteeError as error:
                problem = str(error)

    def moved_from(self, places: dict[str, Array]) -> str | None:
        now = self._in_view(places)
        gone = (name for name in places if name not in now or self._has_moved(name, places, now))
        return next((f"{the(name)} has moved, or is out of sight" for name in gone), None)

    def _stay(self, names: list[str]) -> Premise:
        """A premise: no target that is in view as the question is asked moves afterwards."""
        seen = self._in_view(names)

        def changed() -> str | None:
            now = self._in_view(seen)
            gone = (name for name in now if self._has_moved(name, seen, now))
            return next((f"{the(name)} has moved again" for name in gone), None)

        return changed

    def _in_view(self, names: Iterable[str]) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for name in names:
            with suppress(TuteeError):
                found |= self.locate([name])
        return found

    def _has_moved(self, name: str, before: dict[str, Array], now: dict[str, Array]) -> bool:
        symmetry = self._surroundings.world.objects[name].symmetry
        return moved(before[name], poses.nearest_equivalent(now[name], before[name], symmetry))
