"""Records what the teacher shows after a step has failed, and stores it as a recovery."""

import asyncio

from msgspec import structs

from tutee.plans.recovery import Failure, Recovery, recovery_from
from tutee.service.core.storage import Storage
from tutee.service.plans.library import PlanLibrary
from tutee.service.skills.action_recorder import ActionRecorder, Transcript

LONGEST = 300.0  # seconds; what is done later has nothing to do with the failure
MAX_RECOVERIES = 50  # of one plan


class RecoveryRecorder:
    """Owns the failure that the teacher is putting right, and the transcript of that."""

    def __init__(self, library: PlanLibrary, actions: ActionRecorder, storage: Storage) -> None:
        self._library, self._actions, self._storage = library, actions, storage
        self._open: tuple[Failure, Transcript, asyncio.TimerHandle] | None = None

    @property
    def failure(self) -> Failure | None:
        return self._open[0] if self._open else None

    def begin(self, failure: Failure) -> None:
        if failure.cause != "interrupted":
            self.discard()
            timer = asyncio.get_running_loop().call_later(LONGEST, self.discard)
            self._open = failure, self._actions.start(), timer

    def discard(self) -> None:
        if self._open:
            _, transcript, timer = self._open
            timer.cancel()
            self._actions.stop(transcript)
            self._open = None

    async def finish(self, plan: str | None) -> Recovery | None:
        """The recovery, if anything was shown. It is added to the `plan`, if there is one."""
        if not self._open:
            return None
        failure, transcript, _ = self._open
        recovery = None
        if events := await self._actions.events(list(transcript)):
            recovery = recovery_from(failure, events)
            async with self._storage.lock:
                if plan and plan in self._library.steps:
                    await self._store(plan, recovery)
        self.discard()
        return recovery

    async def _store(self, plan: str, recovery: Recovery) -> None:
        training, steps = self._library.training(plan), self._library.steps[plan]
        recoveries = (*training.recoveries, recovery)[-MAX_RECOVERIES:]
        training = structs.replace(training, recoveries=recoveries)
        summary = f"showing {plan} how to recover"
        await self._library.save(summary, plan, steps, training, kind="teach")
