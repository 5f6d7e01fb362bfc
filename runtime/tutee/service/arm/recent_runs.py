"""The recent runs, for clients to wait for and to look at."""

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.run import Run, RunSummary

RUNS_KEPT = 200
TICKS_KEPT = 40_000  # over all the runs before the last


class RunDetails(RunSummary, kw_only=True):
    time: Array
    commanded: Array
    measured: Array
    gripper: Array


class RecentRuns:
    """Owns the last RUNS_KEPT runs."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._runs: dict[str, Run] = {}

    @property
    def last_id(self) -> str | None:
        return next(reversed(self._runs), None)

    @method("run.wait", Access.VIEW)
    async def wait(self, run: Name) -> RunSummary:
        """Replies when the run has ended."""
        found = self.find(run)
        await found.ended.wait()
        return found.summary

    @method("run.get", Access.VIEW)
    def get(self, run: Name, ticks: bool = True) -> RunSummary:
        """The state of a run. With `ticks`, a recent run also has `time`, `commanded`, `measured`
        and `gripper` for each control cycle."""
        found = self.find(run)
        if not ticks:
            return found.summary
        commanded, measured, gripper = found.trace.columns()
        return RunDetails(
            **structs.asdict(found.summary),
            time=np.arange(len(commanded)) / self._rate_hz,
            commanded=commanded,
            measured=measured,
            gripper=gripper,
        )

    @method("run.list", Access.VIEW)
    def list_all(self) -> list[RunSummary]:
        """The recent runs, oldest first."""
        return [run.summary for run in self._runs.values()]

    def find(self, run: str) -> Run:
        if run not in self._runs:
            raise TuteeError(
                "unknown_run", f"There is no run {run} among the last {RUNS_KEPT} since the start."
            )
        return self._runs[run]

    def add(self, run: Run) -> None:
        room = TICKS_KEPT
        for age, (key, older) in enumerate(reversed(list(self._runs.items()))):
            room -= older.trace.length
            if older.ended.is_set() and age >= RUNS_KEPT - 1:
                del self._runs[key]
            elif older.ended.is_set() and room < 0:
                older.trace.clear()
        self._runs[run.summary.run] = run
