"""Checks a hearing before it may move the arm, and hears it again with no grammar."""

from typing import NamedTuple

from tutee.speech.audio import AudioBuffer
from tutee.speech.candidates import SpeakerLevels, trim_faint_words
from tutee.speech.language import Language, Vocabulary
from tutee.speech.language.pronunciation import syllables
from tutee.speech.parameters import ENDPOINT, RIVALS
from tutee.speech.recogniser import Decoder, Resumable, SpeechModel, Word, text_of
from tutee.speech.rivals import Rival, RivalSearch

_LONG = 3  # syllables and gaps. A wake word counts as this, since a whole sentence follows it.
_HISS = "s"  # in a rough pronunciation


class DoubtfulWord(NamedTuple):
    """A word that is not clearly better than its rivals."""

    at: int  # its position in the sentence
    shortfall: float  # of its lead, in log-likelihood
    instead: str | None  # an ordinary word that fits the sound better


class _Context(NamedTuple):
    length: int  # of the name or phrase that holds a word
    in_sentence: bool = False  # the speaker said more than that
    is_name: bool = False


class SecondOpinion:
    """Owns what has been found out about one sentence, so that no sound is decoded twice."""

    def __init__(
        self,
        model: SpeechModel,
        language: Language,
        vocabulary: Vocabulary,
        search: RivalSearch,
        buffer: AudioBuffer,
        voice: SpeakerLevels,
    ) -> None:
        self._model, self._language, self._vocabulary = model, language, vocabulary
        self._search, self._buffer, self._voice = search, buffer, voice
        self._wake = language.wake_word.split()
        self._rivals: dict[tuple[str, int], list[Rival]] = {}
        self._misfits: dict[str, list[float]] = {}
        self._dictionary_words: list[Word] | None = None

    def wake_word_doubts(self, words: list[Word]) -> Resumable[list[DoubtfulWord]]:
        """`words` open with it. The transcriber is asked only once there is a sentence."""
        return self._doubts(words, dict.fromkeys(range(len(self._wake)), _Context(_LONG)))

    def doubts(self, words: list[Word], every_word: bool = False) -> Resumable[list[DoubtfulWord]]:
        """About the names in a sentence, or about its only word."""
        said, size = [word.text for word in words], len(self._wake)
        rest = range(size if said[:size] == self._wake else 0, len(words))
        names = self._language.names_in(said, self._vocabulary)
        # One word and some noise can pass for a few short ones: "right" for "two m right".
        is_brief = self._voice.in_noise and not names and len(rest) <= RIVALS.brief_words
        own = {at for at in rest if self._voice.says(words[at], self._buffer)}
        contexts: dict[int, _Context] = {}
        for span in (*names, *([rest] if every_word or is_brief or len(rest) == 1 else [])):
            length = _length(words[span.start : span.stop])
            context = _Context(length, not own.issubset(span), span in names)
            for at in span:
                # Short words within a phrase, such as "the", are slurred and tell little.
                if is_brief or len(said[at]) > RIVALS.slurred_letters or at == span[-1]:
                    contexts.setdefault(at, context)
        return self._doubts(words, contexts)

    def transcript(self, until: float) -> Resumable[str]:
        """In plain words, by the transcriber if there is one."""
        if (transcriber := self._model.transcriber) is None:
            return (yield from self.dictionary_text(until))
        sound = self._buffer.sound(self._voice.start - ENDPOINT.look_back, until)
        return self._language.spoken((yield from transcriber.transcribe(sound)))

    def dictionary_text(self, until: float) -> Resumable[str]:
        words = yield from self.dictionary_words(until)
        return text_of(trim_faint_words(words, self._buffer, self._voice))

    def dictionary_words(self, until: float) -> Resumable[list[Word]]:
        """All that Vosk hears with its whole dictionary, other people's words too."""
        if self._dictionary_words is None:
            origin, decoder = self._voice.start - ENDPOINT.look_back, Decoder(self._model, None)
            hypotheses = yield from decoder.decode(self._buffer, origin, until)
            self._dictionary_words = hypotheses[0].words
        return self._dictionary_words

    def _doubts(
        self, words: list[Word], contexts: dict[int, _Context]
    ) -> Resumable[list[DoubtfulWord]]:
        doubts = []
        for at, context in sorted(contexts.items()):
            key = text_of(words[at : at + 2]), round(words[at].end / RIVALS.same_moment)
            if key not in self._rivals:
                # Noise can hide a part of a long phrase, and any of a thousand words may fit there.
                similar_only = self._voice.in_noise and context.length > 1
                is_alone = len(contexts) == 1 and context.length < _LONG and not context.in_sentence
                self._rivals[key] = yield from self._search.rivals(
                    words, at, similar_only, is_alone
                )
            rivals = self._that_matter(self._rivals[key], words, at)
            shortfall = max(
                self._lead_needed(words[at].text, rival, context) - rival.behind for rival in rivals
            )
            least = 0.0 if self._voice.in_noise else -RIVALS.max_debit
            # Both models guess at a lone syllable in noise, and they guess alike.
            is_guess = self._voice.in_noise and context.length + context.in_sentence == 1
            if least < shortfall < RIVALS.max_credit and not is_guess:
                shortfall -= max((yield from self._credit(words, at)), least)
            if shortfall > 0:
                ahead = [rival for rival in rivals if rival.text and rival.behind < 0]
                likeliest = min(ahead, key=lambda rival: not rival.is_chore, default=None)
                doubts.append(DoubtfulWord(at, shortfall, likeliest.text if likeliest else None))
        return doubts

    def _credit(self, words: list[Word], at: int) -> Resumable[float]:
        """What the transcriber adds to a word's lead, or takes from it."""
        if (transcriber := self._model.transcriber) is None or text_of(words).split() == self._wake:
            return 0.0
        if (text := text_of(words)) not in self._misfits:
            padding = RIVALS.transcriber_padding
            sound = self._buffer.sound(words[0].start - padding, words[-1].end + padding)
            spellings = [self._spellings(word.text) for word in words]
            self._misfits[text] = yield from transcriber.misfits(sound, spellings)
        return RIVALS.max_credit - RIVALS.misfit_weight * self._misfits[text][at]

    def _spellings(self, word: str) -> list[str]:
        number = self._language.sentences.numbers.get(word)
        digits = [] if number is None else [str(number)]
        return [word, *digits, *self._search.similar.homophones(word)]

    def _that_matter(self, rivals: list[Rival], words: list[Word], at: int) -> list[Rival]:
        """From the first that would change the meaning, which "slower" for "slowly" may not."""
        said = [word.text for word in words]
        meant = self._language.parse(" ".join(said), self._vocabulary)
        for number, rival in enumerate(rivals):
            text = " ".join([*said[:at], rival.text, *said[at + 1 :]])
            if not (meant and rival.text) or self._language.parse(text, self._vocabulary) != meant:
                return rivals[number:]
        return rivals

    def _lead_needed(self, word: str, rival: Rival, context: _Context) -> float:
        """A longer phrase is less likely to be matched by chance, and noise blurs any word."""
        leads = RIVALS.lead_in_noise if self._voice.in_noise else RIVALS.lead_in_quiet
        lead = leads[min(context.length + context.in_sentence, len(leads)) - 1]
        if rival.is_chore:
            lead = max(lead, RIVALS.lead_over_chore)
        if not (self._voice.in_noise and context.is_name and context.length > 1):
            return lead
        if not rival.text:
            return lead - RIVALS.unlisted
        own, other = self._language.pronunciation.of_each([(word,), tuple(rival.text.split())])
        return lead - RIVALS.masked_hiss * (own.count(_HISS) > other.count(_HISS))


def _length(phrase: list[Word]) -> int:
    """Its syllables, and the gaps between its words."""
    return max(syllables(text_of(phrase)) + len(phrase) - 1, 1)
