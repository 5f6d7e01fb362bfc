"""Words with no given meaning (TICS, Najar, Sigaud and Chetouani, 2020).

The contingency model learns which word goes with which state, so a word need not be said again.
The instruction model learns which action each word means, from whatever teaches the task.
"""

import numpy as np

from tutee.arrays import Array, softmax

MAX_WORDS = 64  # of one task, over all its teachers
PRAISED_IF_MEANT, PRAISED_IF_NOT = 0.85, 0.25
NOISE = 0.15  # of the contingency model
DECAY = 0.98  # of a word's evidence, at each use
MAX_FROM_TASK = 5.0  # nats that the task's own knowledge can give to a meaning
SAID, RECALLED = 0.7, 0.3  # the weights of a word that was just said, and of those usual there

Word = tuple[str, str]  # the teacher, and what they said


class WordMeanings:
    """Owns the words heard, the evidence for each one's meaning, and where each is said."""

    def __init__(self, landmarks: int, actions: int) -> None:
        self.words: dict[Word, int] = {}
        self.heard = np.zeros(MAX_WORDS, np.int64)
        self._from_verdicts = np.zeros((MAX_WORDS, actions))  # log-likelihoods
        self._from_task = np.zeros((MAX_WORDS, actions))
        self._meanings = np.full((MAX_WORDS, actions), 1 / actions)
        self._contingency = np.zeros((landmarks, MAX_WORDS))
        self._covariance = np.eye(landmarks)

    def meaning(self, word: Word) -> Array:
        """(actions,) probabilities."""
        meaning: Array = self._meanings[self.words[word]]
        return meaning

    def add_word(self, word: Word, embedding: Array, favoured: int, confidence: float) -> None:
        """It was said at `embedding`, where the task favours an action with this confidence."""
        if word not in self.words and len(self.words) == MAX_WORDS:
            return
        index = self.words.setdefault(word, len(self.words))
        self.heard[index] += 1
        gain = self._covariance @ embedding
        scaled = gain / (embedding @ gain + NOISE)
        error = -(embedding @ self._contingency)
        error[index] += 1
        self._contingency += np.outer(scaled, error)
        self._covariance -= np.outer(scaled, gain)
        self._from_task[index] *= 1 - confidence / MAX_FROM_TASK
        self._from_task[index, favoured] += confidence
        self._update_meanings()

    def add_verdict(self, word: Word, embedding: Array, action: int, value: float) -> None:
        """A verdict on an action is one on the word that was, or would have been, said before."""
        chances = np.full(self._from_verdicts.shape[1], PRAISED_IF_NOT)
        chances[action] = PRAISED_IF_MEANT
        weights = abs(value) * self._word_weights(word, embedding)[:, None] ** 2
        self._from_verdicts *= DECAY**weights
        self._from_verdicts += weights * np.log(chances if value > 0 else 1 - chances)
        self._update_meanings()

    def advice(self, word: Word, embedding: Array) -> Array:
        """(actions,), summing to zero, and the larger the surer."""
        centred: Array = self._meanings - 1 / self._meanings.shape[1]
        return self._word_weights(word, embedding) @ centred

    def _word_weights(self, word: Word, embedding: Array) -> Array:
        predicted: Array = np.clip(embedding @ self._contingency, 0.0, 1.0)
        if word in self.words:
            predicted *= RECALLED
            predicted[self.words[word]] += SAID
        return predicted

    def _update_meanings(self) -> None:
        evidence = self._from_verdicts + self._from_task
        self._meanings = softmax(evidence)
