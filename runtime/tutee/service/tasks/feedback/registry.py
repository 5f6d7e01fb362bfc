"""Keeps a feedback session for each task that learns from feedback."""

from collections.abc import Callable

from tutee.errors import TuteeError
from tutee.service.core.storage import Entries
from tutee.service.tasks.feedback.records import FeedbackRecords, FeedbackSetup
from tutee.service.tasks.feedback.session import FeedbackSession
from tutee.service.tasks.records import TaskDefinition, task_key
from tutee.service.tasks.registry import TaskRegistry
from tutee.service.tasks.session import TaskSession


class FeedbackRegistry:
    """Owns the feedback sessions. It makes a new one whenever a task's stored setup changes."""

    def __init__(
        self,
        tasks: TaskRegistry,
        definitions: Entries[TaskDefinition],
        records: FeedbackRecords,
        make_session: Callable[[TaskSession, FeedbackSetup], FeedbackSession],
    ) -> None:
        self.sessions: dict[str, FeedbackSession] = {}  # by the task's key
        self._tasks, self._setups, self._make_session = tasks, records.setups, make_session
        self._refresh()
        definitions.watch(self._refresh)  # after `tasks` has seen the change
        records.setups.watch(self._refresh)
        records.signals.watch(self._follow_signal)
        records.choices.watch(self._follow_choice)

    def of(self, task: TaskSession) -> FeedbackSession | None:
        return self.sessions.get(task.definition.key)

    def find(self, task: str | None) -> FeedbackSession:
        """By default, the one that was last used."""
        if task is None and self.sessions:
            return max(self.sessions.values(), key=lambda feedback: feedback.used_at)
        if task and (feedback := self.of(self._tasks.find(task))):
            return feedback
        raise TuteeError(
            "no_feedback",
            f"{f'{task} does not learn' if task else 'No task learns'} from feedback. "
            "Begin with `tutee feedback start`.",
        )

    async def close(self) -> None:
        for feedback in list(self.sessions.values()):
            await feedback.close()

    def _refresh(self, _changed: str = "") -> None:
        before, self.sessions = self.sessions, {}
        for task in self._tasks.sessions.values():
            key = task.definition.key
            if (setup := self._setups.get(key)) and setup.on:
                feedback = before.get(key)
                if not (feedback and feedback.task is task and feedback.setup == setup):
                    feedback = self._make_session(task, setup)
                self.sessions[key] = feedback

    def _follow_signal(self, key: str) -> None:
        if feedback := self.sessions.get(task_key(key)):
            feedback.learner.follow_signal(key)

    def _follow_choice(self, key: str) -> None:
        if feedback := self.sessions.get(task_key(key)):
            feedback.learner.follow_choice()
            feedback.autosave.mark()
