"""Teaching a plan by showing it: step by step or by hand, or by its goal alone."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from tutee.errors import TuteeError
from tutee.plans.goals import GoalExample
from tutee.plans.situation import Situation
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.arm.executor import Executor
from tutee.service.core.autosave import Autosave
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.names import Named
from tutee.service.core.storage import Storage
from tutee.service.plans.commands import PlanCommands
from tutee.service.plans.editor import PlanSummary
from tutee.service.plans.learner import PlanLearner
from tutee.service.plans.library import UNTRAINED, PlanLibrary, PlanTraining, packed, unpacked
from tutee.service.skills.action_recorder import ActionRecord, ActionRecorder, Transcript
from tutee.service.skills.recorder import SAVE_EVERY
from tutee.service.skills.situation_observer import SituationObserver
from tutee.store import Edit

KEY = "job"  # the key under which the open demonstration is stored
MAX_SHOWN = 10  # demonstrations of a plan, and examples of its goal; older ones are dropped


class OpenDemonstration(Struct):
    plan: str
    before: Situation
    replace: bool


class PlanDemonstrations:
    """Owns the open demonstration, which outlasts a restart."""

    def __init__(
        self,
        library: PlanLibrary,
        commands: PlanCommands,
        learner: PlanLearner,
        executor: Executor,
        observer: SituationObserver,
        actions: ActionRecorder,
        storage: Storage,
        events: Events,
        background: Background,
    ) -> None:
        self._library, self._commands, self._learner = library, commands, learner
        self._storage = storage
        self._executor, self._observer, self._actions = executor, observer, actions
        self._open = storage.entries("job draft", OpenDemonstration)
        self._records = storage.entries("job draft notes", bytes)
        self._autosave = Autosave("The plan being shown", SAVE_EVERY, self._save)
        blocks = unpacked((self._records[key] for key in sorted(self._records)), list[ActionRecord])
        self._saved = sum(map(len, blocks))
        self._transcript: Transcript = ()
        if KEY in self._open:
            self._transcript = actions.start([record for block in blocks for record in block])
        events.subscribe(ActionRecord, lambda _: self._autosave.mark())
        background.on_close(self._autosave.close)

    @property
    def showing(self) -> str | None:
        return self._open[KEY].plan if KEY in self._open else None

    @method("plan.begin")
    async def begin(self, plan: Name, replace: bool = False) -> Named:
        """Begins a demonstration of a plan. Command its steps, guide the arm through them, or
        only arrange the things by hand, to show its goal. `replace` drops what was shown before."""
        async with self._autosave.lock:
            if self.showing:
                raise TuteeError(
                    "recording", f"{self.showing} is being shown. Finish or cancel it."
                )
            name = self._commands.claim_name(plan)
            opened = OpenDemonstration(name, self._observer.observe(), replace)
            await self._storage.commit("", self._open.edit(KEY, opened, undoable=False))
            self._transcript, self._saved = self._actions.start(), 0
        return Named(self._commands.names.notes_if_new(name))

    @method("plan.finish")
    async def finish(self) -> PlanSummary:
        """Ends the demonstration, learns the plan from it and the earlier ones, and asks about any
        doubt. If learning fails, the demonstration stays open."""
        async with self._autosave.lock:
            opened = self._current()
            if self._executor.current and not self._executor.current.summary.question:
                raise TuteeError("busy", "The arm is still moving. Wait for it, then finish.")
            events = await self._actions.events(self._transcript)
            after = self._observer.observe()
            async with self._storage.lock:
                name = self._commands.claim_name(opened.plan)
                training = UNTRAINED if opened.replace else self._library.training(name)
                if events:
                    demos = (*training.demos, packed(events))
                    training = structs.replace(training, demos=demos[-MAX_SHOWN:])
                else:
                    examples = (*training.examples, packed(GoalExample(opened.before, after)))
                    training = structs.replace(training, examples=examples[-MAX_SHOWN:])
                training, removal = _with_scenes(training, [opened.before, after]), self._removal()
                query = await self._learner.learn(
                    f"showing {name}", name, training, *removal, kind="teach"
                )
            self._close()
        return self._learner.read_back(name, query)

    @method("plan.cancel")
    async def cancel(self) -> None:
        """Throws the demonstration away."""
        async with self._autosave.lock:
            self._current()
            await self._storage.commit("", *self._removal())
            self._close()

    def _current(self) -> OpenDemonstration:
        if KEY not in self._open:
            raise TuteeError("not_recording", "No plan is being shown. Begin one first.")
        return self._open[KEY]

    async def _save(self) -> None:
        if records := self._transcript[self._saved :]:
            edit = self._records.edit(f"{self._saved:08}", packed(records), undoable=False)
            await self._storage.commit("", edit)
            self._saved += len(records)

    def _close(self) -> None:
        self._actions.stop(self._transcript)
        self._transcript = ()

    def _removal(self) -> list[Edit]:
        records = (self._records.edit(key, None, undoable=False) for key in self._records)
        return [self._open.edit(KEY, None, undoable=False), *records]


def _with_scenes(training: PlanTraining, scenes: Sequence[Situation]) -> PlanTraining:
    """With the kinds of thing in these scenes, and the area that they cover."""
    kinds = set(training.kinds).union(*(scene.kinds for scene in scenes))
    places = [*training.area, *(thing.place for scene in scenes for thing in scene.things.values())]
    area = [bound(places, axis=0).tolist() for bound in (np.min, np.max)] if places else []
    return structs.replace(training, kinds=tuple(sorted(kinds)), area=tuple(map(tuple, area)))
