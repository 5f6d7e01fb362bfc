"""Gives a trainer to each task that learns from feedback, and saves what they find out."""

from collections.abc import Iterator

from tutee.errors import TuteeError
from tutee.store import Edit
from tutee.teaching.archive import Archive
from tutee.teaching.events import Events
from tutee.teaching.feedback.records import Records
from tutee.teaching.feedback.trainer import Trainer
from tutee.teaching.tasks.deciding import Deciding, Deed
from tutee.teaching.tasks.pupil import Pupil
from tutee.teaching.tasks.roster import Roster
from tutee.teaching.teachers import Teachers


class Trainers:
    def __init__(
        self,
        roster: Roster,
        deciding: Deciding,
        archive: Archive,
        events: Events,
        teachers: Teachers,
    ) -> None:
        self.roster, self.teachers = roster, teachers
        self.records = records = Records(archive)
        self.all: dict[str, Trainer] = {}  # by the task's key
        self._events = events
        self._follow_setups("")
        records.setups.on_change.append(self._follow_setups)
        roster.records.definitions.on_change.append(self._follow_setups)
        records.signals.on_change.append(self._follow_signal)
        records.choices.on_change.append(self._follow_choice)
        roster.on_remove.append(self._belongings)
        deciding.on_begun.append(self._begin)
        deciding.on_ended.append(self._finish)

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

    async def close(self) -> None:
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
        for shelf in (records.setups, records.signals, records.choices, records.experience):
            for key in shelf:
                if key.partition("/")[0] == pupil.definition.key:
                    yield shelf.edit(key, None)
