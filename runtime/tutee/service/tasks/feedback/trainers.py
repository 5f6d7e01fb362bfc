"""Gives a trainer to each task that learns from feedback, and saves what they find out."""

from collections.abc import Iterator

from tutee.errors import TuteeError
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.tasks.deciding import Deciding, Deed
from tutee.service.tasks.feedback.records import Records
from tutee.service.tasks.feedback.trainer import Trainer
from tutee.service.tasks.pupil import Pupil
from tutee.service.tasks.roster import Roster
from tutee.store import Edit


class Trainers:
    def __init__(
        self,
        roster: Roster,
        deciding: Deciding,
        storage: Storage,
        events: Events,
        teachers: Teachers,
        background: Background,
    ) -> None:
        self.roster, self.teachers = roster, teachers
        self.records = records = Records(storage)
        self.all: dict[str, Trainer] = {}  # by the task's key
        self._events = events
        self._follow_setups("")
        records.setups.watch(self._follow_setups)
        roster.records.definitions.watch(self._follow_setups)
        records.signals.watch(self._follow_signal)
        records.choices.watch(self._follow_choice)
        roster.on_remove.append(self._belongings)
        deciding.on_begun.append(self._begin)
        deciding.on_ended.append(self._finish)
        background.on_close(self._close)

    def find(self, task: str | None) -> Trainer:
        """By default, the one that was last used."""
        if task is None and self.all:
            return max(self.all.values(), key=lambda trainer: trainer.used_at)
        if task and (trainer := self.all.get(self.roster.find(task).definition.key)):
            return trainer
        raise TuteeError(
            "no_feedback",
            f"{f'{task} does not learn' if task else 'No task learns'} from feedback. "
            "Begin with `tutee feedback start`.",
        )

    async def _close(self) -> None:
        for trainer in list(self.all.values()):
            await trainer.close()

    def _follow_setups(self, _changed: str) -> None:
        before, self.all = self.all, {}
        for pupil in self.roster.pupils.values():
            key = pupil.definition.key
            setup, trainer = self.records.setups.get(key), before.get(key)
            if not (setup and setup.on):
                pupil.adviser = None
                continue
            if not (trainer and trainer.pupil is pupil and trainer.setup == setup):
                trainer = Trainer(pupil, setup, self.records, self._events, self.teachers)
            pupil.adviser = self.all[key] = trainer

    def _follow_signal(self, key: str) -> None:
        if trainer := self.all.get(key.partition("/")[0]):
            trainer.memory.notice_signal(key)

    def _follow_choice(self, key: str) -> None:
        if trainer := self.all.get(key.partition("/")[0]):
            trainer.memory.notice_choice()
            trainer.autosave.mark()

    def _begin(self, deed: Deed) -> None:
        if trainer := self.all.get(deed.pupil.definition.key):
            trainer.begin(deed)

    def _finish(self, deed: Deed) -> None:
        if trainer := self.all.get(deed.pupil.definition.key):
            trainer.finish(deed)

    def _belongings(self, pupil: Pupil) -> Iterator[Edit]:
        records = self.records
        for entries in (records.setups, records.signals, records.choices, records.experience):
            for key in entries:
                if key.partition("/")[0] == pupil.definition.key:
                    yield entries.edit(key, None)
