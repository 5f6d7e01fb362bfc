"""Sentences to intents, and the robot's replies."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import msgspec

from tutee.errors import InputError
from tutee.hub import Choice
from tutee.plans.wording import Wording
from tutee.speech.decoys import COMMON
from tutee.speech.hub_models import EMBEDDINGS
from tutee.speech.language import sentence_file
from tutee.speech.language.bigrams import bigram_phrases
from tutee.speech.language.grammar import Grammar, Reading, read
from tutee.speech.language.intents import (
    LOOSE_ORDERS,
    NAME_GIVING,
    Answer,
    GoTo,
    Intent,
    Put,
    RunSkill,
    Spell,
    Stop,
)
from tutee.speech.language.patterns import Chart, Either, Pattern
from tutee.speech.language.pronunciation import Pronunciation, one_apart
from tutee.speech.language.sentence_file import Sentences
from tutee.speech.language.spelling import spelling
from tutee.speech.language.terms import Analyser
from tutee.speech.language.vocabulary import Names, Vocabulary, index
from tutee.speech.language.words import UNKNOWN, Numbers, Words, bare, tokens

if TYPE_CHECKING:  # these need NumPy, which an idle speech process does without
    from tutee.speech.language.embeddings import Embeddings
    from tutee.speech.language.loose_orders import LooseOrders

MAX_WORDS = 200  # in one utterance; a long spoken program has about fifty
_MAX_CHARACTERS = 20 * MAX_WORDS
_MAX_NAME_WORDS = 6
_MAX_PHRASING_WORDS = 20
_MAX_CHARACTERS_A_WORD = 30
_PAUSE = re.compile(r"[,:;](?![0-9])")


class _VocabularyIndex:
    """Owns a copy of a vocabulary, and its names by slot."""

    def __init__(self, vocabulary: Vocabulary, numbers: Numbers, file: Sentences) -> None:
        self.vocabulary = copy.deepcopy(vocabulary)
        self.names = index(vocabulary, numbers, file.plurals)
        own = {*vocabulary.skills, *vocabulary.macros, *vocabulary.places}
        self.reworded = {  # the phrases that mean a whole sentence
            bare(numbers.words(phrase)): sentence
            for phrase, sentence in vocabulary.phrasings.items()
            if sentence not in own
        }
        self.loose_orders: LooseOrders | None = None  # made when they are first needed


class Language:
    """The built-in English, extended or replaced by `sentences_file`. Threads may share one."""

    def __init__(
        self,
        sentences_file: Path | str | None = None,
        wake_word: str = "robot",
        embeddings: Choice = True,
    ) -> None:
        self._embeddings_choice = embeddings
        self._embeddings: Embeddings | None = None
        path = None if sentences_file is None else Path(sentences_file)
        try:
            self.sentences, self._casual_sentences = sentence_file.load(path)
            self._numbers = Numbers(self.sentences.numbers, self.sentences.point)
            self._grammar = Grammar(self.sentences, self._numbers, wake_word)
            self.pronunciation = Pronunciation(self.sentences.sounds)
            self.stop_words = tuple(self.spoken(word) for word in self.sentences.stop_words)
            if not self.stop_words or not all(word.isalpha() for word in self.stop_words):
                raise InputError("stop_words needs at least one entry, and each is a single word.")
        except InputError as error:
            raise InputError(
                f"The sentence file {path or sentence_file.BUILT_IN}: {error}"
            ) from None
        self.wording = Wording(self.sentences.plans)
        self._wake = self._numbers.words(wake_word)
        self.wake_word = " ".join(self._wake)
        if not "".join(self._wake).isalpha() or self.stops(wake_word):
            raise InputError(f'"{wake_word}" cannot be the wake word. Choose a word like "robot".')
        self._negations = set(bare(tokens(" ".join(self.sentences.negations))))
        self._analyser = Analyser(self.sentences.lexicon)
        self._last = _VocabularyIndex(Vocabulary(), self._numbers, self.sentences)

    @cached_property
    def _casual(self) -> Grammar:
        return Grammar(self._casual_sentences, self._numbers, self.wake_word)

    def embeddings(self) -> Embeddings | None:
        """Loaded when they are first needed, so a daemon finds those installed after its start."""
        if self._embeddings is None and (folder := EMBEDDINGS.find(self._embeddings_choice)):
            from tutee.speech.language.embeddings import Embeddings

            self._embeddings = Embeddings(folder)
        return self._embeddings

    def spoken(self, name: str) -> str:
        """How a name is said: "pick_up-2" is "pick up two"."""
        return " ".join(self._numbers.words(name))

    def addressed(self, text: str) -> bool:
        """Whether `text` opens with the wake word, or with a greeting and then the wake word."""
        chart = Chart(self._numbers.words(text[:_MAX_CHARACTERS]), self._last.names)
        return bool(chart.match(self._grammar.address, 0))

    def parse(self, text: str, vocabulary: Vocabulary, *, casual: bool = False) -> Intent | None:
        """What the whole of `text` asks for, or None. A stop word anywhere in it means stop.

        `casual` admits looser wordings too, which is safe only for text that is sure.
        """
        if self.stops(text):
            return Stop()
        words = self.words(text)
        if not words or UNKNOWN in words:
            return None
        clauses = _PAUSE.split(text)[:-1]
        pauses = accumulate(len(self._numbers.words(clause)) for clause in clauses)
        chart = Chart(words, self._indexed(vocabulary).names, pauses)
        reading = read(chart, self._grammar.understood)
        if reading is None and (reworded := self._reworded(chart, vocabulary)):
            return reworded
        if reading is None and casual and not read(chart, self._grammar.doubtful):
            reading = read(chart, self._casual.understood)
        return self._spelt_out(reading.intent) if reading else None

    def suggest(self, text: str, vocabulary: Vocabulary) -> Intent | None:
        """What `text`, which did not parse, may have meant. Ask before acting on it.

        After a yes, keep `phrase_in(text)` as a phrasing of it.
        """
        words = self.words(text)
        if self.stops(text) or UNKNOWN in words or self.negates(text):
            return None
        if reading := self._read(words, vocabulary, self._grammar.doubtful):
            return reading.intent
        if any(f" {each} " in f" {' '.join(words)} " for each in self.sentences.exclusions):
            return None
        reading = self._read(words, vocabulary, self._grammar.near)
        if reading is None or not isinstance(manner := reading.intent, RunSkill):
            return None
        asides = self._analyser.asides(self.words(self.without_frame(text)))
        return _in_manner(
            self._loose_orders(vocabulary).meant(self.words(manner.name), asides), manner
        )

    def thing_in(self, text: str, vocabulary: Vocabulary) -> str | None:
        """The one object that `text` speaks of loosely, in words that the robot knows."""
        return self._loose_orders(vocabulary).thing(self.words(text))

    def unknown_words(self, text: str, vocabulary: Vocabulary) -> list[str]:
        """Those of `text` that are in no sentence and no name."""
        known = self.known_words(vocabulary)
        words = self.words(text)
        return [
            *{word: 0 for word, key in zip(words, bare(words), strict=True) if key not in known}
        ]

    def known_words(self, vocabulary: Vocabulary) -> set[str]:
        return self._casual.words | self.name_words(vocabulary)

    def name_words(self, vocabulary: Vocabulary) -> set[str]:
        names = self._indexed(vocabulary).names.values()
        return {word for each in names for words in each.meanings for word in words}

    def names_in(self, words: Sequence[str], vocabulary: Vocabulary) -> list[range]:
        """The positions of the taught names among `words`, longest first."""
        names, keys = self._indexed(vocabulary).names.values(), bare(words)
        return sorted({span for each in names for span in each.spans(keys)}, key=len, reverse=True)

    def phrase_in(self, text: str, vocabulary: Vocabulary) -> str:
        """The part of `text` that `suggest` took for a name: no wake word, "please" or "twice"."""
        words = self.words(text)
        reading = self._read(words, vocabulary, self._grammar.near)
        return " ".join([words[at] for at in reading.free_text] if reading else words)

    def without_frame(self, text: str) -> str:
        """`text` without the wake word and the politeness around it."""
        words = self.words(text)
        chart = Chart(words, self._last.names)
        before, after = self._casual.frame
        start = max(chart.match(before, 0), default=0)
        ends = (at for at in range(start + 1, len(words)) if len(words) in chart.match(after, at))
        return " ".join(words[start : next(ends, len(words))])

    def free_text(self, text: str, vocabulary: Vocabulary) -> tuple[int, int] | None:
        """Where a recogniser's `text` holds a new name: `text.split()[start:end]`.

        A recogniser that is held to `phrases` hears a new name as "[unk]" or as wrong words.
        Decode that stretch with an open vocabulary, put it in its place, and parse the result.
        """
        words = tuple(text.split()[:MAX_WORDS])
        reading = self._read(words, vocabulary, self._grammar.understood)
        if reading is None or not reading.free_text:
            return None
        return reading.free_text.start, reading.free_text.stop

    def phrases(self, vocabulary: Vocabulary) -> list[str]:
        """Phrases for a recogniser's bigram grammar. "[unk]" stands where free text goes."""
        utterance = Either([*self._grammar.expected, *self._grammar.doubtful])
        leads = tokens(" ".join(self.sentences.leads))
        return bigram_phrases(utterance, self._indexed(vocabulary).names, self._wake, leads)

    def expected(self, vocabulary: Vocabulary) -> tuple[list[Pattern], dict[str, Names]]:
        """The patterns that a recogniser listens for, one a kind, and the names for their slots."""
        return self._grammar.expected, self._indexed(vocabulary).names

    def reply(self, key: str, /, **values: object) -> str:
        """One of the robot's fixed replies, with its $placeholders filled in."""
        return Template(self.sentences.replies[key]).substitute(values)

    def check_name(
        self, name: str, vocabulary: Vocabulary, *, place: bool = False, phrasing: bool = False
    ) -> str | None:
        """Refuses a name for a skill or macro (or a place, or a phrasing) that would confuse.

        Returns what it already names, as the store spells it, or None if it is new.
        The InputError's message is one of the replies, so it can be said aloud.
        """
        words = self.words(name)
        names = self._indexed(vocabulary).names["place" if place else "skill"]
        if known := names.meanings.get(bare(words)):
            return known
        self._check_words(words, _MAX_PHRASING_WORDS if phrasing else _MAX_NAME_WORDS, phrasing)
        said = " ".join(words)
        sound = self.pronunciation.of(words)
        for stop in self.stop_words:
            like = self.pronunciation.of((stop,))
            if like in sound or one_apart(sound, like) or one_apart(said, stop):
                raise self._refusal("name_sounds_like", name=said, other=stop)
        for other, like in zip(names.said, self.pronunciation.of_each(names.said), strict=True):
            if sound == like:
                raise self._refusal("name_sounds_like", name=said, other=" ".join(other))
        if self._means_something(words, vocabulary, place):
            raise self._refusal("name_taken", name=said)
        return None

    def name_warnings(self, name: str) -> list[str]:
        """That a name of one word is one sound from a common word, and could be taken for it."""
        words = self.words(name)
        if len(words) != 1:
            return []
        own, *sounds = self.pronunciation.of_each([words, *((word,) for word in COMMON)])
        # The rules do not show that a last vowel is long, as in "go" beside "goat".
        alike = (
            word
            for word, sound in zip(COMMON, sounds, strict=True)
            if word != words[0] and (one_apart(own, sound) or own[:-1].lower() == sound == word)
        )
        return [self.reply("close_name", name=name, word=word) for word in islice(alike, 1)]

    def _check_words(self, words: Words, most: int, phrasing: bool) -> None:
        if not 0 < len(words) <= most or max(map(len, words)) > _MAX_CHARACTERS_A_WORD:
            raise self._refusal("name_length", most=most)
        if not all(word[0].isalpha() for word in words):
            raise self._refusal("name_not_words")
        reserved = {*self.stop_words, *self._negations}
        if not phrasing:
            reserved.update(self.sentences.joiners)
        held = [word for word, key in zip(words, bare(words), strict=True) if key in reserved]
        if f" {self.wake_word} " in f" {' '.join(words)} ":
            held.append(self.wake_word)
        if held:
            raise self._refusal("name_reserved", word=held[0])

    def _means_something(self, words: Words, vocabulary: Vocabulary, place: bool) -> bool:
        """Whether the words, alone or where such a name is used, are already a sentence."""
        uses = self.sentences.uses.get("place" if place else "skill", [])
        for use in uses:
            sentence = self.words(Template(use).safe_substitute(name=" ".join(words)))
            reading = self._read(sentence, vocabulary, self._grammar.understood)
            intent = None if reading is None else reading.intent
            # A task's action is often a skill of the same name.
            if intent and not (isinstance(intent, Answer) and intent.option in vocabulary.answers):
                return True
        return False

    def _refusal(self, key: str, **values: object) -> InputError:
        return InputError(self.reply(key, **values), code="bad_name")

    def stops(self, text: str) -> bool:
        return not set(self.stop_words).isdisjoint(tokens(text))

    def sound_alike(self, text: str, other: str) -> bool:
        return self.pronunciation.of(self.words(text)) == self.pronunciation.of(self.words(other))

    def may_be_order(self, text: str) -> bool:
        """Whether it is free of the marks of a negation, a question and a remark."""
        return not (self.negates(text) or self._analyser.asides(self.words(text)))

    def is_question(self, text: str) -> bool:
        """Of a sentence that reads as an order, such as "pour?" or "do I want coffee"."""
        lexicon, words = self.sentences.lexicon, " ".join(self.words(text))
        words = f"{words.removeprefix(self.wake_word).strip()} "

        def opens(phrases: list[str]) -> bool:
            return words.startswith(tuple(f"{each} " for each in phrases))

        is_marked = text.rstrip().endswith("?") and not opens(lexicon.request_words)
        return (is_marked or opens(lexicon.questions)) and not opens(lexicon.requests)

    def negates(self, text: str) -> bool:
        return not self._negations.isdisjoint(bare(tokens(text)))

    def words(self, text: str) -> Words:
        """As they are said. There are none at all, if there are too many to be an instruction."""
        words = self._numbers.words(text) if len(text) <= _MAX_CHARACTERS else ()
        return words if len(words) <= MAX_WORDS else ()

    def _loose_orders(self, vocabulary: Vocabulary) -> LooseOrders:
        had_none = self._embeddings is None
        indexed, embeddings = self._indexed(vocabulary), self.embeddings()
        if indexed.loose_orders is None or (had_none and embeddings):
            from tutee.speech.language.loose_orders import LooseOrders

            indexed.loose_orders = LooseOrders(
                indexed.names, self.sentences, self._analyser, self.pronunciation, embeddings
            )
        return indexed.loose_orders

    def _reworded(self, chart: Chart, vocabulary: Vocabulary) -> Intent | None:
        """What a taught phrase means, if that is more than the name of a skill."""
        sentences = self._indexed(vocabulary).reworded
        reading = read(chart, self._grammar.near) if sentences else None
        if reading is None or not isinstance(manner := reading.intent, RunSkill):
            return None
        sentence = self.words(sentences.get(bare(manner.name.split()), ""))
        meant = self._read(sentence, vocabulary, self._grammar.understood)
        is_order = meant and isinstance(meant.intent, LOOSE_ORDERS)
        return _in_manner(meant.intent, manner) if meant and is_order else None

    def _spelt_out(self, intent: Intent) -> Intent:
        """With a new name as it is spelt: "k u k a" and "cooker, spelt k u k a" are "kuka"."""
        if not isinstance(intent, NAME_GIVING):
            return intent
        words, sentences = intent.name.split(), self.sentences
        announced = sentences.spelling_words[:1] if isinstance(intent, Spell) else []
        spelt = spelling([*announced, *words], sentences.spelling_words, sentences.letters)
        return msgspec.structs.replace(intent, name=spelt) if spelt else intent

    def _read(self, words: Words, vocabulary: Vocabulary, forms: list[Pattern]) -> Reading | None:
        return read(Chart(words, self._indexed(vocabulary).names), forms)

    def _indexed(self, vocabulary: Vocabulary) -> _VocabularyIndex:
        indexed = self._last
        if indexed.vocabulary != vocabulary:
            indexed = self._last = _VocabularyIndex(vocabulary, self._numbers, self.sentences)
        return indexed


def _in_manner(order: Intent | None, manner: RunSkill) -> Intent | None:
    """`order`, as fast and as often as `manner` asks. None if it cannot be repeated."""
    if isinstance(order, RunSkill):
        return msgspec.structs.replace(order, speed=manner.speed, times=manner.times)
    if isinstance(order, GoTo | Put) and manner.times == 1:
        return msgspec.structs.replace(order, speed=manner.speed)
    return None
