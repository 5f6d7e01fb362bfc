"""Sentences about decision tasks: starting and watching them, and every kind of feedback."""

from tutee.service.core.teachers import Teachers
from tutee.service.dialogue.turn import Context, Origin, Response
from tutee.service.tasks.feedback.commands import FeedbackCommands
from tutee.service.tasks.feedback.preferences import Preferences
from tutee.service.tasks.supervision import Supervision
from tutee.speech.language import Intent, intents


class Work:
    def __init__(
        self,
        context: Context,
        tasks: Supervision,
        feedback: FeedbackCommands,
        preferences: Preferences,
        teachers: Teachers,
    ) -> None:
        self._context, self._reply = context, context.reply
        self._tasks, self._feedback, self._teachers = tasks, feedback, teachers
        self._preferences = preferences

    async def judge(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.Feedback(good) if await self._tasks.judge_last(good):
                return self._reply("noted")
            case intents.Hint(actions):
                await self._feedback.hint([*actions])
                return self._reply("noted")
            case intents.Signal(word):
                await self._feedback.signal(word)
                return self._reply("signal_heard", word=word)
            case intents.Correct(intents.Answer(action) | intents.Run(action)):
                if action in self._tasks.action_names and await self._tasks.correct_last(action):
                    return self._reply("noted")
        return None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.StartTask(task):
                await self._tasks.start(task, token=origin.token)
                return self._reply("running", name=task)
            case intents.Watching(watching):
                self._tasks.watch(watching=watching)
                return self._reply("watched" if watching else "unwatched")
            case intents.Coach(task):
                await self._feedback.start(task)
                return self._reply("coached", name=task)
            case intents.Meaning(word):
                return Response((await self._feedback.meaning(word)).text)
            case intents.Compare():
                asked = await self._preferences.compare()
                return Response(asked.text, question=asked.question)
            case intents.Teacher(name):
                return self._reply("greeting", name=self._teachers.take_over(name).teacher)
        return None
