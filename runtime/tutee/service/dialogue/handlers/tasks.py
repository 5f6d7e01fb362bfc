"""Sentences about decision tasks: starting and watching them, and every kind of feedback."""

from dataclasses import dataclass

from tutee.service.core.teachers import Teachers
from tutee.service.dialogue.turn import Origin, ReplyTexts, Response
from tutee.service.tasks.feedback.commands import FeedbackCommands
from tutee.service.tasks.feedback.preferences import Preferences
from tutee.service.tasks.supervision import Supervision
from tutee.speech.language import Intent, intents


@dataclass
class TaskHandler:
    reply: ReplyTexts
    tasks: Supervision
    feedback: FeedbackCommands
    preferences: Preferences
    teachers: Teachers

    async def handle_feedback(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.Feedback(good) if await self.tasks.judge_last(good):
                return self.reply("noted")
            case intents.Hint(actions):
                await self.feedback.hint([*actions])
                return self.reply("noted")
            case intents.Signal(word):
                await self.feedback.signal(word)
                return self.reply("signal_heard", word=word)
            case intents.Correct(intents.Answer(action) | intents.RunSkill(action)):
                if action in self.tasks.action_names and await self.tasks.correct_last(action):
                    return self.reply("noted")
        return None

    async def handle(self, intent: Intent, origin: Origin) -> Response | None:
        match intent:
            case intents.StartTask(task):
                await self.tasks.start(task, token=origin.token)
                return self.reply("running", name=task)
            case intents.SetWatching(watching):
                self.tasks.watch(watching=watching)
                return self.reply("watched" if watching else "unwatched")
            case intents.Coach(task):
                await self.feedback.start_from_cases(task)
                return self.reply("coached", name=task)
            case intents.AskMeaning(word):
                return Response((await self.feedback.meaning(word)).text)
            case intents.Compare():
                asked = await self.preferences.compare()
                return Response(asked.text, question=asked.question)
            case intents.SetTeacher(name):
                return self.reply("greeting", name=self.teachers.take_over(name).teacher)
        return None
