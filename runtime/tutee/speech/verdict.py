"""What comes of a sentence that has ended: an intent, something to ask about, or only text."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from msgspec import structs

from tutee.speech.audio import AudioBuffer
from tutee.speech.candidates import Candidate, CandidateJudge, SpeakerLevels, trim_faint_words
from tutee.speech.heard import Heard
from tutee.speech.language import UNKNOWN, Language, intents
from tutee.speech.language.gaps import Gap, find_gap, gap_at
from tutee.speech.name_spelling import NameReader
from tutee.speech.parameters import RIVALS
from tutee.speech.recogniser import Hypothesis, Resumable, SpeechModel, Word, text_of
from tutee.speech.second_opinion import DoubtfulWord, SecondOpinion

_MAX_DOUBLE_CHECKED = 6  # words, in a sentence that is contested
_A_SENTENCE = 100  # the intelligibility of a text that parses; more than any name has words
_MIN_WAKE_LIKENESS = 0.5  # of opening words that are taken for a misheard wake word


@dataclass
class SentenceJudge:
    """Decides about one sentence that began with the wake word, or nearly so."""

    model: SpeechModel
    language: Language
    buffer: AudioBuffer
    judge: CandidateJudge
    opinion: SecondOpinion
    voice: SpeakerLevels

    def decide(
        self,
        best: Candidate,
        hypotheses: list[Hypothesis],
        until: float,
        wake_is_best: bool,
        wake_doubts: list[DoubtfulWord],
    ) -> Resumable[Heard | None]:
        """None if it was not meant for the robot."""
        text, intent = self.judge.without_wake_word(best.words), best.intent
        if not (self.judge.has_wake_word(best.words) and text):
            return None
        sure = Heard(0.0, text, intent, addressed=True)
        if intent and not best.doubtful and not intent.moves:
            return sure
        if wake_doubts and len(best.words) > 1:  # "robot, stir" can sound like "robots"
            wake_doubts = yield from self.opinion.wake_word_doubts(best.words)
        doubts: list[DoubtfulWord] = []
        is_clear = not best.doubtful
        if intent and intent.moves:
            recheck = best.contested and len(text.split()) <= _MAX_DOUBLE_CHECKED
            doubts = yield from self.opinion.doubts(best.words, every_word=recheck)
            is_clear |= recheck and self.judge.covers(best, hypotheses[0], self.voice)
            if is_clear and not doubts and not wake_doubts:
                return sure
        transcript = yield from self.opinion.transcript(until)
        hears_wake_word, transcript = self._split(transcript)
        if wake_doubts:
            is_near = all(each.shortfall < RIVALS.max_credit for each in wake_doubts)
            is_likely = is_near or (self.voice.in_noise and is_clear)
            if not (is_likely and (wake_is_best or hears_wake_word)):
                return None
            if intent and intent.moves:
                return self._offer(best, [], transcript)
        if not (wake_is_best or hears_wake_word or intent):
            return None
        can_agree = best.contested or (self.model.transcriber and not best.negated)
        if intent and (is_clear or can_agree):
            agrees = self.language.sound_alike(transcript, text)
            agrees |= self.language.parse(transcript, self.judge.vocabulary) == intent
            if (agrees or is_clear) and not doubts:
                return sure
        if intent and intent.moves:
            if is_clear and len(doubts) == 1 and isinstance(intent, intents.RunSteps):
                words, at = tuple(word.text for word in best.words), doubts[0].at
                return self._with_gap(gap_at(self.language, words, at, words[at]))
            return self._offer(best, doubts, transcript)
        if best.free and (named := (yield from self._read_name(best, transcript, until))):
            return named
        if not intent and (shared := (yield from self._shared_gap(hypotheses, transcript))):
            return shared
        if not intent and (mended := (yield from self._mend(hypotheses, transcript, until))):
            return mended
        if self._intelligibility(transcript) <= 0:
            _, other = self._split((yield from self.opinion.dictionary_text(until)))
            # Noise hides a name from the dictionary sooner than from the grammar.
            own = text.replace(UNKNOWN, "").split() if self.voice.in_noise else []
            if not self.language.negates(transcript):
                transcript = max(transcript, other, key=self._intelligibility)
            if self._intelligibility(" ".join(own)) > max(self._intelligibility(transcript), 0):
                transcript = " ".join(own)
        return self._as_text(transcript) if transcript else None

    def _intelligibility(self, text: str) -> int:
        """More for a text that holds a longer name, and most for one that is understood."""
        vocabulary = self.judge.vocabulary
        if self.language.parse(text, vocabulary, casual=True):
            return _A_SENTENCE
        names = self.language.names_in(text.split(), vocabulary)
        return max(map(len, names), default=0 if text else -1)

    def _split(self, transcript: str) -> tuple[bool, str]:
        """Whether it opens with the wake word, and what follows that or the words in its place."""
        words, wake = transcript.split(), self.language.wake_word
        size = len(wake.split())
        openings = [" ".join(words[:count]) for count in range(size + 3)]
        if heard := [n for n, each in enumerate(openings) if f" {each}".endswith(f" {wake}")]:
            return True, " ".join(words[heard[0] :])
        likeness = [SequenceMatcher(None, each, wake).ratio() for each in openings]
        count = likeness.index(max(likeness)) if max(likeness) >= _MIN_WAKE_LIKENESS else 0
        return False, " ".join(words[count:])

    def _as_text(self, text: str) -> Heard:
        """Text from outside the grammar may give a name or a stop, but never a motion."""
        intent = self.language.parse(text, self.judge.vocabulary)
        kept = intent if isinstance(intent, (*intents.NAMING, intents.Stop)) else None
        return Heard(0.0, text, kept, addressed=True, open_vocabulary=True)

    def _offer(self, best: Candidate, doubts: list[DoubtfulWord], transcript: str) -> Heard:
        """The hearing, to be asked about, unless the transcript shows that more was said."""
        said = [word.text for word in best.words]
        other = self.language.parse(transcript, self.judge.vocabulary)
        is_longer = len(transcript.split()) >= len(said) + RIVALS.extra_words
        is_remark = is_longer or not self.language.may_be_order(transcript)
        if self.voice.in_noise:  # the transcriber then makes remarks out of other people's words
            is_remark = self.language.negates(transcript)
        if is_remark or (best.doubtful and other and other != best.intent):
            return self._as_text(transcript)
        # In quiet, a rival is the speaker's own word, and worth learning.
        if not self.voice.in_noise and isinstance(best.intent, intents.LOOSE_ORDERS):
            for doubt in doubts:
                said[doubt.at] = doubt.instead or said[doubt.at]
        text = self.judge.without_wake_word([Word(word, 0, 0) for word in said])
        return Heard(0.0, text, None, True, open_vocabulary=True, sounds_like=best.intent)

    def _with_gap(self, gap: Gap) -> Heard:
        before = gap.before.removeprefix(self.language.wake_word).strip()
        gap = structs.replace(gap, before=before)
        return Heard(0.0, gap.filled(gap.heard), None, True, open_vocabulary=True, gap=gap)

    def _read_name(self, best: Candidate, transcript: str, until: float) -> Resumable[Heard | None]:
        reader = NameReader(self.model, self.language, self.buffer, self.judge.vocabulary)
        words = yield from self.opinion.dictionary_words(until)
        name = yield from reader.read(best, transcript, words, self.voice, until)
        if name is None or best.free is None:
            return None
        first, last = best.free
        words = [*best.words[:first], Word(name, 0, 0), *best.words[last:]]
        heard = self._as_text(self.judge.without_wake_word(words))
        return heard if heard.intent else None

    def _shared_gap(self, hypotheses: list[Hypothesis], transcript: str) -> Resumable[Heard | None]:
        """The transcriber's program, if the grammar heard its other parts too."""
        vocabulary, joiners = self.judge.vocabulary, self.language.sentences.step_joiners
        gap = find_gap(self.language, transcript, vocabulary) if self.model.transcriber else None
        if not gap:
            return None
        # The words that join it to the rest are as easily misheard as the part itself.
        before, after = f"{self.language.wake_word} {gap.before}".split(), gap.after.split()
        before = before[:-1] if before[-1] in joiners else before
        after = after[1:] if after and after[0] in joiners else after
        for words, _ in hypotheses:
            said, part = [word.text for word in words], range(len(before), len(words) - len(after))
            if part and said[: part.start] == before and said[part.stop :] == after:
                doubts = yield from self.opinion.doubts(words)
                is_clear = all(each.at in part for each in doubts)
                return self._with_gap(gap) if is_clear else None
        return None

    def _mend(
        self, hypotheses: list[Hypothesis], transcript: str, until: float
    ) -> Resumable[Heard | None]:
        """A program with one part in doubt, if all its other parts pass the usual checks."""
        words = trim_faint_words(hypotheses[0].words, self.buffer, self.voice)
        words = [word._replace(text=word.text.strip("[]")) for word in words]  # a name may be [unk]
        if not (gap := find_gap(self.language, text_of(words), self.judge.vocabulary)):
            return None
        part = words[len(gap.before.split()) :][: len(gap.heard.split())]
        start, end = part[0].start, part[-1].end
        texts = (gap.guess or self.language.sentences.any_step).split()
        stand_in = [Word(text, start, end) for text in texts]

        def patched(heard: list[Word]) -> list[Word]:
            before = [word for word in heard if word.middle < start]
            return before + stand_in + [w for w in heard if w.middle > end]

        others = [Hypothesis(patched(heard), score) for heard, score in hypotheses]
        best = self.judge.choose(others, self.voice, until, True)
        if best.doubtful or stand_in[0] not in best.words:
            return None
        at = best.words.index(stand_in[0])
        before, after = best.words[:at], best.words[at + len(texts) :]
        if best.free:  # a definition, which moves nothing and is read back
            if not (named := (yield from self._read_name(best, transcript, until))):
                return None
            kept = named.text.split()
            before = [Word(word, 0, 0) for word in kept[: len(kept) - len(after) - len(texts)]]
        elif any(
            each.at not in range(at, at + len(texts))
            for each in (yield from self.opinion.doubts(best.words))
        ):
            return None
        return self._with_gap(structs.replace(gap, before=text_of(before), after=text_of(after)))
