"""A task's one policy, from its examples and its feedback, and the gate on acting by it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from msgspec import structs

from tutee.feedback.agent import FeedbackAgent
from tutee.feedback.teacher_feedback import CompleteState
from tutee.feedback.word_meanings import Word
from tutee.tasks import Decision


@dataclass(frozen=True)
class TaskPolicy:
    agent: FeedbackAgent
    actions: Sequence[str]
    max_error: float
    may_try: bool  # it may act without being sure

    def revise(
        self,
        decision: Decision,
        hint: Collection[int] = (),
        word: Word = ("", ""),
        explore: bool = False,
    ) -> Decision:
        """The arbiter's decision, or another in its place. Unless it may try things, it acts only
        where it is sure and no example disagrees. Without `explore`, this changes nothing."""
        if None in decision.state:
            return decision
        state, prior = cast(CompleteState, decision.state), np.zeros(len(self.actions))
        if (known := self._known(decision)) is not None:
            prior[known] = max(2 * decision.confidence - 1, 0.0)
        chosen = self.agent.choose(state, explore, hint, word, prior)
        if chosen == known and decision.cause in ("sure", "check"):
            return decision
        chance = self.agent.chance_right(state, chosen)
        action = self.actions[chosen]
        revised = structs.replace(decision, action=action, confidence=chance, options=())
        if 1 - chance <= self.max_error and known in (None, chosen):
            reason = "Feedback has favoured it in states like this."
            return structs.replace(revised, ask=False, cause="praised", reason=reason)
        if self.may_try:
            reason = "I am trying it, to learn from the feedback."
            return structs.replace(revised, ask=False, cause="trying", reason=reason)
        if chosen == known or not (hint or self.agent.has_learned):
            return decision
        if known is None:
            reason = f"It may be {action} ({int(100 * chance)}% sure), and nobody is watching."
        else:
            reason = "The examples and the feedback disagree, and nobody is watching."
        return structs.replace(revised, ask=True, cause="unsure", reason=reason)

    def _known(self, decision: Decision) -> int | None:
        """The action that the task's examples give here, if they reach this far."""
        same = (each.action for each in decision.nearest if each.state == decision.state)
        reaches = decision.cause in ("sure", "check", "unsure")
        action = decision.action if reaches else next(same, None)
        return None if action is None else self.actions.index(cast(str, action))
