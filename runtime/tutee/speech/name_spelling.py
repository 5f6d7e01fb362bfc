"""The spelling of a new name. The whole dictionary expects prose, and a robot is taught chores."""

from tutee.speech.audio import AudioBuffer
from tutee.speech.decoys import DECOYS, EVERYDAY
from tutee.speech.recogniser import Decoder, Model, Resumable, Word, text_of

# Tuned on the benchmark's 24 names in two synthetic voices.
_MAX_WORDS = 4  # more make a sentence, which the dictionary spells well
_EVERYDAY_WEIGHT = 5  # of an everyday word, against the dictionary's word


def prefer_plain_words(
    model: Model, buffer: AudioBuffer, before: list[Word], name: list[Word], plain: list[Word]
) -> Resumable[list[Word]]:
    """`name`, or the `plain` words that were heard among commands if they fit the sound better.

    The dictionary runs words together, and "closely" cannot be called by saying "close lid".
    """
    words = {word.text for word in plain}
    if not before or len(plain) < 2 or not words.issubset(DECOYS + EVERYDAY):
        return name
    left = before[-2:]
    phrases = [text_of([*left, *each]) for each in (name, plain)]
    end = max(word.end for word in (*name, *plain)) + 0.1
    hypotheses = yield from Decoder(model, phrases).decode(buffer, left[0].start - 0.1, end)
    return plain if text_of(hypotheses[0].words) == phrases[1] else name


def prefer_everyday_words(
    model: Model, buffer: AudioBuffer, before: list[Word], name: list[Word]
) -> Resumable[list[Word]]:
    """`name`, with an everyday word wherever that fits the sound better: "tea" for "the".

    Those words are also the decoys among commands, so one that fits better would later be heard
    in place of the name.
    """
    if not before or len(name) > _MAX_WORDS:
        return name
    everyday, words = list(filter(model.knows, EVERYDAY)), [*before[-2:], *name]
    for at in range(len(words) - len(name), len(words)):
        word, left, right = words[at], words[max(at - 2, 0) : at], words[at + 1 : at + 2]
        if word.text in everyday or (right and len(word.text) <= 3):  # such as "the"
            continue
        options = [word.text, *everyday * _EVERYDAY_WEIGHT]
        phrases = [f"{text_of(left)} {option} {text_of(right)}" for option in options]
        start, end = left[0].start - 0.1, [word, *right][-1].end + 0.1
        hypotheses = yield from Decoder(model, phrases).decode(buffer, start, end)
        heard = hypotheses[0].words
        if len(heard) == len(left) + 1 + len(right) and heard[len(left)].text in everyday:
            words[at] = word._replace(text=heard[len(left)].text)
    return words[len(words) - len(name) :]
