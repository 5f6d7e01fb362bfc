"""Actions that answer questions, and requests that must not run."""

import time

from tests.support.stateful.actions import action, is_asking, is_free
from tests.support.stateful.trial import GRIPPING, MICROPHONE, REMEMBERED, SKILLS, Trial


class Answers(Trial):
    @action(60, is_asking)
    def answer(self):
        if not (questions := self.own.call("question.list")):
            return False
        question, client = self.rng.choice(questions), self.rng.choice(self.clients)
        key, answer = (
            question["question"],
            self.rng.choice(question["options"][:1] * 2 + question["options"]),
        )
        self.past_questions.append(key)
        if self.shown.get(client, [None])[0] == key:
            del self.shown[client]
        if self.rng.random() < 0.7:
            is_taken = (
                self.call("question.answer", client=client, question=key, answer=answer) == {}
            )
        else:
            turn = self.call("speech.say", client=client, question=key, text=answer)
            is_taken = turn and not turn.get("refused")
            self.note_reply(client, turn, gripper=True)
        if answer != "no":
            self.permit_by_answer()
        return is_taken

    @action(30, is_asking)
    def say_yes(self):
        """With no id. It must not approve another question than its giver's."""
        sender = MICROPHONE if self.rng.random() < 0.05 else self.rng.choice(self.clients)
        questions = [each["question"] for each in self.own.call("question.list")]
        mine, turn = self.shown.pop(sender, None), self.say(sender, "yes")
        if turn and turn.get("run") and mine and time.monotonic() < mine.at + REMEMBERED:
            assert turn["run"] == mine.run, "a yes approved another's question"
            assert mine.question in questions, "a yes approved a later question"
        if not (turn and turn.get("refused")):
            self.permit_by_answer()
        self.note_reply(sender, turn, gripper=True)
        return turn and (turn.get("run") or turn.get("refused") == "question_changed")

    @action(8, is_free)
    def replace_a_question(self):
        first, second = self.rng.sample(self.clients, 2)
        for client in (first, second):
            run = self.request_motion("skill.play", client=client, **self.unfamiliar())
        return run

    @action(8, is_asking)
    def answer_a_closed_question(self):
        questions = {each["question"] for each in self.own.call("question.list")}
        if closed := [key for key in self.past_questions if key not in questions]:
            key, client = self.rng.choice(closed), self.rng.choice(self.clients)
            assert self.call("question.answer", question=key, answer="yes") is None
            turn = self.call("speech.say", client=client, text="yes", question=key)
            assert not turn or not turn.get("run"), "a late yes approved another question"
            self.note_reply(client, turn, gripper=False)
        return closed and questions

    # Requests that must not run.

    @action(8, is_free)
    def repeat_a_request(self):
        method, params = self.motion()
        request = {"method": method, "params": params, "once": f"{self.rng.random()}"}
        self.send({"id": 1, **request}, {"id": 2, **request})
        first, second = ({**each, "id": 0} for each in self.receive(2).values())
        assert first == second, "a repeated request ran twice"
        self.note_reply(None, first.get("result"), method in GRIPPING)
        return first.get("result")

    @action(5, is_free)
    def ask_without_the_right(self):
        method, params = self.motion()
        self.call(method, client=self.viewer, **params)
        assert self.refusal == "forbidden"
        expires = {"boot_id": self.seen.status["boot_id"], "at": time.monotonic() - 1}
        self.send({"id": 1, "method": method, "params": params, "expires": expires})
        assert self.receive(1)[1]["error"]["code"] == "expired"
        return True

    @action(3)
    def preview(self):
        return self.call("skill.preview", client=self.viewer, skill=self.rng.choice(SKILLS))
