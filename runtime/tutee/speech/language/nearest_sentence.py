"""The sentence that would be understood, and is most like one that was not."""

from difflib import SequenceMatcher

import numpy as np

from tutee.speech.language import intents as i
from tutee.speech.language.language import Language
from tutee.speech.language.vocabulary import Vocabulary

_ONLY_ANSWERS = (i.Yes, i.No, i.Answer, i.Choose, i.Correct, i.Otherwise)
_DELETING = (i.Remove, i.Discard, i.Undo)
_DELETING_LEAD = 0.05  # in score, that such a sentence needs over the others
_MAX_NAMES = 50  # of each kind, chosen by their spelling
_SPELLING_WEIGHT = 0.5  # against the cosine of the embeddings


def nearest_sentence(language: Language, text: str, vocabulary: Vocabulary) -> str | None:
    """One of the manual's examples or a plain order, with this robot's names in it."""
    said = " ".join(language.words(text))
    if not said:
        return None

    def likeness(sentence: str) -> float:
        words = language.words(sentence)
        shared = len(set(words).intersection(said.split())) / len(words)
        return (shared + SequenceMatcher(None, said, " ".join(words)).ratio()) / 2

    def nearest(names: list[str]) -> list[str]:
        return sorted(map(language.spoken, names), key=likeness, reverse=True)[:_MAX_NAMES]

    names = {
        "skill": nearest(
            [name for name in vocabulary.skills + vocabulary.macros if language.words(name)]
        ),
        "place": nearest([name for name in vocabulary.places if language.words(name)]),
    }
    sentences = [each for own in language.sentences.intents.values() for each in own.examples]
    for sort, hints in language.sentences.hints.items():
        for number, hint in enumerate(hints):
            sentences += [
                hint.replace("$name", name) for name in names[sort][: 1 if number else None]
            ]
    scores = _SPELLING_WEIGHT * np.array([*map(likeness, sentences)])
    if embeddings := language.embeddings():
        scores += embeddings.of(sentences) @ embeddings.of([said])[0]
    best, least = None, -np.inf
    for at in map(int, np.argsort(-scores, kind="stable")):
        if scores[at] <= least:
            break
        intent = language.parse(sentences[at], vocabulary)
        score = scores[at] - _DELETING_LEAD * isinstance(intent, _DELETING)
        if intent and not isinstance(intent, _ONLY_ANSWERS) and score > least:
            best, least = sentences[at], score
    return best
