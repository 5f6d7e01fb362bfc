"""How likely each word is after another. Vosk learns that from how often a list holds the pair."""

import functools
import math
import random
from collections.abc import Iterator, Mapping
from itertools import pairwise
from string import Template

from tutee.speech.language import UNKNOWN, Language, Vocabulary, intents
from tutee.speech.language.patterns import (
    Capture,
    Chain,
    Either,
    FixedWord,
    Free,
    KnownName,
    Pattern,
    Repeat,
)
from tutee.speech.language.pronunciation import syllables
from tutee.speech.language.vocabulary import Names

# Tuned on synthetic voices saying the benchmark's list TUNING.
# Phrases, beside the few thousand that hold every pair once.
_USE_WEIGHT = {"skill": 150, "place": 450}  # for each plain way to use a name
_MAX_SYLLABLE_WEIGHT = 2  # squared; a longer name is less often matched by chance
_EXAMPLE_WEIGHT = 3
_REWORDED_WEIGHT = 25
_SAMPLES_PER_KIND = 50  # for each kind of sentence

_ODDS_PER_WORD = 0.5  # the odds of a wording against one that is a word shorter
_REPEAT_CHANCE = 0.3


def weighted_phrases(language: Language, vocabulary: Vocabulary) -> list[str]:
    """All that can be said, with short and plain sentences the likeliest."""
    kinds, names = language.expected(vocabulary)
    sampler = _WordingSampler(names)
    sampled = [
        # The middle of the frame: "please" and "thank you" are seldom said.
        " ".join([language.wake_word, *sampler.words(kind.parts[1])])
        for kind in kinds
        if isinstance(kind, Chain) and sampler.min_words(kind) < math.inf
        for _ in range(_SAMPLES_PER_KIND)
    ]
    # Without its repeated opening, which would make a word likely for having many followers.
    walks, known = [], set[tuple[str, str]]()
    for words in map(str.split, language.phrases(vocabulary)):
        pairs = list(pairwise(words))
        first = next((at for at, pair in enumerate(pairs) if pair not in known), 0)
        known.update(pairs)
        walks.append(" ".join(words[first:]))
    examples = [
        f"{language.wake_word} {language.spoken(example)}"
        for templates in language.sentences.intents.values()
        for example in templates.examples
    ]
    sayable = [example for example in examples if known.issuperset(pairwise(example.split()))]
    # Free text scores badly, so the recogniser has to expect the words that lead up to it.
    leading = [each[: each.index(UNKNOWN) + len(UNKNOWN)] for each in sampled if UNKNOWN in each]
    return walks + sampled + (sayable + leading) * _EXAMPLE_WEIGHT + _uses(language, vocabulary)


def _uses(language: Language, taught: Vocabulary) -> list[str]:
    """A plain "do NAME" for every name, and "call this NAME", which adds to a known skill."""
    names = {"skill": taught.skills + taught.macros, "place": taught.places}
    orders = []
    naming = language.sentences.intents.get("name")
    for example in map(language.spoken, naming.examples if naming else []):
        if isinstance(intent := language.parse(example, taught), intents.NameSkill):
            carrier = f"{language.wake_word} {example.removesuffix(intent.name)}"
            orders += [carrier + language.spoken(name) for name in taught.skills] * 2
    for sort, uses in language.sentences.uses.items():
        spoken = [language.spoken(name) for name in names[sort]]
        for use in uses:
            template = Template(f"{language.wake_word} {use}")
            said = [template.safe_substitute(name=name) for name in spoken]
            if any(language.parse(order, taught) for order in said[:3]):
                repeats = math.ceil(_USE_WEIGHT[sort] / max(len(said), 6))
                for name, order in zip(spoken, said, strict=True):
                    orders += [order] * repeats * min(syllables(name), _MAX_SYLLABLE_WEIGHT) ** 2
    names_of_any_sort = {*taught.skills, *taught.macros, *taught.places}
    for phrase, meaning in taught.phrasings.items():
        if meaning not in names_of_any_sort:  # a whole sentence, for which the grammar has no slot
            orders += [f"{language.wake_word} {language.spoken(phrase)}"] * _REWORDED_WEIGHT
    return orders


class _WordingSampler:
    """Random wordings of patterns, the same at every start."""

    def __init__(self, names: Mapping[str, Names]) -> None:
        self._names, self._random = names, random.Random(0)
        self.min_words = functools.cache(self._min_words)

    def _min_words(self, pattern: Pattern) -> float:
        """Words that it takes, or infinity if it needs a name and there is none."""
        match pattern:
            case FixedWord() | Free():
                return 1
            case KnownName(_, slot):
                return 1 if self._names[slot].said else math.inf
            case Capture(_, part):
                return self.min_words(part)
            case Repeat():
                return 0
            case Chain(parts):
                return sum(map(self.min_words, parts))
            case Either(options):
                return min(map(self.min_words, options), default=math.inf)

    def words(self, pattern: Pattern) -> Iterator[str]:
        match pattern:
            case FixedWord(said):
                yield said
            case Free():
                yield UNKNOWN
            case KnownName(_, slot):
                yield from self._random.choice(self._names[slot].said)
            case Capture(_, part):
                yield from self.words(part)
            case Repeat(part):
                while self.min_words(part) < math.inf and self._random.random() < _REPEAT_CHANCE:
                    yield from self.words(part)
            case Chain(parts):
                for part in parts:
                    yield from self.words(part)
            case Either(options):
                odds = [_ODDS_PER_WORD ** self.min_words(option) for option in options]
                yield from self.words(self._random.choices(options, odds)[0])
