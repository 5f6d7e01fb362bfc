"""Checks a hearing before it may move the arm, and hears it again with no grammar."""

from typing import NamedTuple

from tutee.speech.audio import AudioBuffer
from tutee.speech.candidates import SpeakerLevels, trim_faint_words
from tutee.speech.language import Language, Vocabulary
from tutee.speech.language.pronunciation import syllables
from tutee.speech.parameters import ENDPOINT, RIVALS
from tutee.speech.recogniser import Decoder, Model, Resumable, Word, text_of
from tutee.speech.rivals import Rival, RivalSearch


class Doubt(NamedTuple):
    """A word that is not clearly better than its rivals."""

    at: int  # its position in the sentence
    shortfall: float  # of its lead, in log-likelihood
    instead: str | None  # an ordinary word that fits the sound better


class SecondOpinion:
    """Owns what has been found out about one sentence, so that no sound is decoded twice."""

    def __init__(
        self,
        model: Model,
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
        self._dictionary_words: list[Word] | None = None

    def wake_word_doubts(self, words: list[Word]) -> Resumable[list[Doubt]]:
        """`words` open with it."""
        wake = [range(len(self._wake))]
        return self._doubts(words, wake, wake)

    def doubts(self, words: list[Word], every_word: bool = False) -> Resumable[list[Doubt]]:
        """About the names in a sentence, or about its only word."""
        said, size = [word.text for word in words], len(self._wake)
        rest = range(size if said[:size] == self._wake else 0, len(words))
        names = self._language.names_in(said, self._vocabulary)
        if self._voice.in_noise and not names and len(rest) <= RIVALS.brief_words:
            # One word and some noise can pass for a few short ones: "right" for "two m right".
            return self._doubts(words, [rest], [rest] if rest[1:] else [], skips_slurred=False)
        whole = [rest] if every_word or len(rest) == 1 else []
        return self._doubts(words, [*names, *whole], [*names, rest, range(len(words))])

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
            self._dictionary_words = (yield from decoder.decode(self._buffer, origin, until))[
                0
            ].words
        return self._dictionary_words

    def _doubts(
        self,
        words: list[Word],
        checked: list[range],
        phrases: list[range],
        skips_slurred: bool = True,
    ) -> Resumable[list[Doubt]]:
        """The first of `phrases` that holds a word sets the lead it needs, or else the most."""
        doubts = []
        for at in sorted({at for span in checked for at in span}):
            phrase = [words[k] for k in next((span for span in phrases if at in span), ())]
            # Short words within a phrase, such as "the", are slurred and tell little.
            is_short = len(words[at].text) <= RIVALS.slurred_letters
            if skips_slurred and is_short and words[at] is not phrase[-1]:
                continue
            key = text_of(words[at : at + 2]), round(words[at].end / RIVALS.same_moment)
            if key not in self._rivals:
                self._rivals[key] = yield from self._search.rivals(words, at)
            rivals = self._that_matter(self._rivals[key], words, at)
            shortfall = self._lead_needed(phrase) - rivals[0].behind
            if shortfall > 0:
                ahead = [rival for rival in rivals if rival.text and rival.behind < 0]
                likeliest = min(ahead, key=lambda rival: not rival.is_chore, default=None)
                doubts.append(Doubt(at, shortfall, likeliest.text if likeliest else None))
        return doubts

    def _that_matter(self, rivals: list[Rival], words: list[Word], at: int) -> list[Rival]:
        """From the first that would change the meaning, which "slower" for "slowly" may not."""
        said = [word.text for word in words]
        meant = self._language.parse(" ".join(said), self._vocabulary)
        for number, rival in enumerate(rivals):
            text = " ".join([*said[:at], rival.text, *said[at + 1 :]])
            if not (meant and rival.text) or self._language.parse(text, self._vocabulary) != meant:
                return rivals[number:]
        return rivals

    def _lead_needed(self, phrase: list[Word]) -> float:
        """A longer phrase is less likely to be matched by chance, and noise blurs any word."""
        leads = RIVALS.lead_in_noise if self._voice.in_noise else RIVALS.lead_in_quiet
        length = max(syllables(text_of(phrase)) + len(phrase) - 1, 1)
        return leads[min(length, len(leads)) - 1]
