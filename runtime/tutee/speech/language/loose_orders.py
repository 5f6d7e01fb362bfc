"""What an order in someone's own words may mean: a skill, a plan, a place, or objects to move."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from msgspec import structs

from tutee.speech.language.embeddings import Embeddings
from tutee.speech.language.intents import GoTo, Put, RunSkill
from tutee.speech.language.pronunciation import Pronunciation
from tutee.speech.language.sentence_file import Sentences
from tutee.speech.language.similarity import SimilarPhrases, TypoIndex
from tutee.speech.language.terms import Analyser
from tutee.speech.language.vocabulary import Names
from tutee.speech.language.words import Words, bare, tokens

_MAX_NAME_WORDS = 7
_MIN_MISHEARD_SOUNDS = 5  # a shorter name is one sound from too many words
_MIN_SOUND_LIKENESS = 0.79
# Cosines from which one word may stand for another. "Mug" and "cup" have 0.68.
_MIN_NOUN_COSINE = 0.65
_MIN_ATTRIBUTE_COSINE = 0.5
_WITH_OBJECT = 0.7  # of the usual likeness, for the verb of an order that names an object


class _Mention(NamedTuple):
    at: range
    words: str  # as the robot knows them


class LooseOrders:
    """Owns the ways of saying each skill, plan and place, indexed by sound and by meaning."""

    def __init__(
        self,
        names: Mapping[str, Names],
        sentences: Sentences,
        analyser: Analyser,
        pronunciation: Pronunciation,
        embeddings: Embeddings | None,
    ) -> None:
        self._names, self._analyser = names, analyser
        self._pronunciation, self._embeddings = pronunciation, embeddings
        self._relations = Names(
            (tuple(tokens(way)), relation)
            for relation, ways in sentences.lexicon.relations.items()
            for way in ways
        )
        ways: dict[RunSkill | GoTo, list[Words]] = defaultdict(list)
        self._by_sound: dict[str, RunSkill | GoTo] = {}
        going = tuple(tokens(sentences.uses.get("place", [""])[-1].removesuffix("$name")))
        for slot, kind, lead in (("place", GoTo, going), ("skill", RunSkill, ())):
            meanings = {words: name for words, name in names[slot].meanings.items() if name}
            for (words, name), sound in zip(
                meanings.items(), pronunciation.of_each(meanings), strict=True
            ):
                ways[kind(name)].append((*lead, *words))
                self._by_sound[sound] = kind(name)
        self._misheard = TypoIndex(s for s in self._by_sound if len(s) >= _MIN_MISHEARD_SOUNDS)
        self._orders = list(ways)
        self._similar = SimilarPhrases([*ways.values()], analyser, embeddings)
        self._ways = dict(zip(ways, self._similar.ways, strict=True))
        self._words = {order: {word for way in own for word in way} for order, own in ways.items()}

    def meant(self, words: Words, asides: set[str]) -> RunSkill | GoTo | Put | None:
        """None if one of the `asides`, which mark a question or a remark, is not in its name."""
        order: RunSkill | GoTo | Put | None = self._order(words)
        own = self._words[order] if isinstance(order, RunSkill | GoTo) else set()
        if asides - own:  # "delete my wipe" must not offer to do it
            return None
        things = [each for each in self._things(words) if each.words.split()[-1] not in own]
        if len(things) == 2 and (put := self._put(words, *things)):
            return put
        if len(things) == 1 and order is None:  # the rest may be a skill to do at it
            order = self._order(
                words[: things[0].at.start] + words[things[0].at.stop :], _WITH_OBJECT
            )
        if len(things) == 1 and isinstance(order, RunSkill):
            return structs.replace(order, target=things[0].words)
        return order

    def thing(self, words: Words) -> str | None:
        """The one object that the words speak of, as the robot knows it."""
        things = list(self._things(words))
        return things[0].words if len(things) == 1 else None

    def _order(self, words: Words, strictness: float = 1.0) -> RunSkill | GoTo | None:
        """A name that is said wins, unless it is part of a phrase that is said nearly in full."""
        nearest = next((self._orders[at] for at in self._similar.nearest(words, strictness)), None)
        named, at = self._named(words)
        if named is None or nearest is None:
            return named or nearest or self._roughly_named(words)
        ways, terms = self._ways[nearest], self._similar.terms_of(words)
        name = self._analyser.terms(words[at])
        has_name = frozenset().union(*ways).issuperset(name)
        is_in_full = has_name and frozenset.intersection(*ways).issubset(terms)
        # A name that is most of the phrase has had its full weight in the ranking.
        return nearest if is_in_full or len(name) > len(terms) / 2 else named

    def _named(self, words: Words) -> tuple[RunSkill | GoTo | None, slice]:
        """The longest name that is said, by its sound, with a skill before a place."""
        spans = [
            slice(start, end)
            for start in range(len(words))
            for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(words)) + 1)
        ]
        terms, found = self._analyser.terms(words), []
        for at, sound in zip(
            spans, self._pronunciation.of_each(words[at] for at in spans), strict=True
        ):
            for known in sorted(self._misheard.near(sound) | {sound} & self._by_sound.keys()):
                order = self._by_sound[known]
                is_said = bool(self._analyser.terms(words[at]))
                if is_said and not self._analyser.contradicts(
                    terms, set().union(*self._ways[order])
                ):
                    rank = isinstance(order, RunSkill), len(known), known == sound
                    found.append((rank, order, at))
        return max(found, key=lambda each: each[0])[1:] if found else (None, slice(0))

    def _roughly_named(self, words: Words) -> RunSkill | GoTo | None:
        """A long name with two sounds wrong, such as "expressa"."""
        for sound in self._pronunciation.of_each((word,) for word in words):
            if len(sound) > _MIN_MISHEARD_SOUNDS + 1:
                known = [each for each in self._by_sound if each[:1] == sound[0]]
                if close := get_close_matches(sound, known, 1, _MIN_SOUND_LIKENESS):
                    return self._by_sound[close[0]]
        return None

    def _things(self, words: Words) -> Iterator[_Mention]:
        end = 0
        for at, word in enumerate(words):
            if noun := self._like(word, "thing", _MIN_NOUN_COSINE):
                said, start = [noun], at
                while start > end and (attribute := self._attribute(words[start - 1])):
                    said, start = [attribute, *said], start - 1
                end = at + 1
                yield _Mention(range(start, end), " ".join(said))

    def _attribute(self, word: str) -> str | None:
        """A colour that no object has is kept, so that another is never offered for it."""
        if not self._analyser.contrasted.isdisjoint(self._analyser.terms([word])):
            return None if word in self._analyser.minor else word
        return self._like(word, "attribute", _MIN_ATTRIBUTE_COSINE)

    def _like(self, word: str, slot: str, min_cosine: float) -> str | None:
        """The slot's one-word name that sounds like `word`, or means much the same."""
        known = [words[0] for words in self._names[slot].meanings if len(words) == 1]
        if not (known and self._analyser.terms([word])):
            return None
        own, *sounds = self._pronunciation.of_each((each,) for each in (word, *known))
        if own in sounds:
            return known[sounds.index(own)]
        is_name = any((word,) in names.meanings for names in self._names.values())
        if self._embeddings is None or is_name:
            return None
        cosines = self._embeddings.of(known) @ self._embeddings.of([word])[0]
        return known[cosines.argmax()] if cosines.max() > min_cosine else None

    def _put(self, words: Words, thing: _Mention, other: _Mention) -> Put | None:
        between = bare(words[thing.at.stop : other.at.start])
        if not (spans := self._relations.spans(between)):
            return None
        span = max(spans, key=len)
        relation = self._relations.meanings[between[span.start : span.stop]]
        return structs.replace(Put(thing.words, other.words), relation=relation)
