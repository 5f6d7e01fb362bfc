"""The names that this robot has been taught, and how each is said."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from tutee.speech.language.words import Numbers, Words, bare, tokens


class Vocabulary(Struct, kw_only=True):
    """Names are as the store spells them, and intents carry them in that spelling."""

    skills: list[str] = []
    macros: list[str] = []
    places: list[str] = []
    objects: dict[str, list[str]] = {}  # name: attribute words, such as "cup_1": ["red", "tall"]
    tasks: list[str] = []
    answers: list[str] = []  # the options of questions, such as a task's actions
    signals: list[str] = []  # words that tasks have been given as feedback
    features: dict[str, list[str]] = {}  # of the world: the words that each has read, if any
    phrasings: dict[str, str] = {}  # a taught phrase: the name, or the sentence, that it means
    aliases: dict[str, str] = {}  # what the recogniser hears: the name that it stands for


class Names:
    """One kind of name, found by its words."""

    def __init__(self, *ranks: Iterable[tuple[Words, str]]) -> None:
        """Earlier ranks win. Within one, words that could mean two names mean neither."""
        self.meanings: dict[Words, str | None] = {}
        self.said: list[Words] = []
        for rank in ranks:
            found: dict[Words, str | None] = {}
            for words, name in rank:
                if key := bare(words):
                    found[key] = name if found.get(key, name) == name else None
                    self.said.append(words)
            self.meanings = found | self.meanings
        self.openers = {words[0] for words in self.meanings}
        self.longest = max(map(len, self.meanings), default=0)

    def spans(self, keys: Words) -> list[range]:
        """Wherever one of these names stands among `keys`, which are bare words."""
        return [
            range(start, end)
            for start, key in enumerate(keys)
            if key in self.openers
            for end in range(start + 1, min(start + self.longest, len(keys)) + 1)
            if keys[start:end] in self.meanings
        ]


NAME_SLOTS = (
    *("skill", "own_name", "macro", "phrase", "place", "task", "option", "signal"),
    *("attribute", "thing", "plural", "feature", "reading"),
)


def index(
    vocabulary: Vocabulary, numbers: Numbers, plurals: Sequence[tuple[str, str]]
) -> dict[str, Names]:
    """The names that fill each of NAME_SLOTS. `plurals` are endings, and what they become."""

    def names(known: Iterable[str], *other_ways: dict[str, str]) -> Names:
        own = {name: name for name in known}
        return Names(
            *(
                [(numbers.words(said), name) for said, name in rank.items() if name in own]
                for rank in (own, *other_ways, vocabulary.aliases)
            )
        )

    def plural(word: str) -> str:
        one, many = next((pair for pair in plurals if word.endswith(pair[0])), ("", ""))
        return word.removesuffix(one) + many

    things, nouns, attributes = object_words(vocabulary)
    return {
        "skill": names([*vocabulary.skills, *vocabulary.macros], vocabulary.phrasings),
        "own_name": names([*vocabulary.skills, *vocabulary.macros]),
        "phrase": names(vocabulary.phrasings),
        "macro": names(vocabulary.macros, vocabulary.phrasings),
        "place": names(vocabulary.places, vocabulary.phrasings),
        "task": names(vocabulary.tasks),
        "option": names(vocabulary.answers),
        "signal": names(vocabulary.signals),
        "attribute": names(attributes),
        "thing": names(things),
        "plural": Names((numbers.words(plural(noun)), noun) for noun in dict.fromkeys(nouns)),
        "feature": names(vocabulary.features),
        "reading": names(word for words in vocabulary.features.values() for word in words),
    }


def object_words(vocabulary: Vocabulary) -> tuple[list[str], list[str], list[str]]:
    """Names, nouns and attributes. An object "red_cup_2" is also a "cup", and is "red"."""
    things: list[str] = []
    nouns: list[str] = []
    attributes = [" ".join(tokens(each)) for own in vocabulary.objects.values() for each in own]
    for name in vocabulary.objects:
        unnumbered, whole = tokens(name.rstrip("0123456789")), tokens(name)
        things += [" ".join(whole), " ".join(whole[max(len(unnumbered) - 1, 0) :])]
        nouns += unnumbered[-1:]
        attributes += unnumbered[:-1]
    return [*things, *nouns], nouns, attributes
