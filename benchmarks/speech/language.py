"""Suggestions on CALVIN's phrasings, silence on HuRIC's commands, and speed with 2,000 skills."""

import re
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import Figure, median_seconds
from tests.support.sentence_sets import (
    UNRELATED,
    calvin,
    huric,
    many_skills,
    split,
    suggested,
    vocabulary_of,
)
from tests.support.speech.model import install_language_models
from tutee.speech.language import Language
from tutee.speech.language.sentence_file import BUILT_IN

SPLITS = range(100, 110)  # others than those that were tuned on


def svm(taught, rest):
    """The percentage right, on words and on words with pairs."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return [
        100
        * make_pipeline(TfidfVectorizer(ngram_range=(1, longest)), LinearSVC(random_state=0))
        .fit(*zip(*taught, strict=True))
        .score(*zip(*rest, strict=True))
        for longest in (1, 2)
    ]


def without_contrasts():
    """The built-in language with no list of opposites."""
    text = re.sub(r"(?ms)^contrasts = \[.*?^\]", "", BUILT_IN.read_text())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plain.toml")
        path.write_text("replace = true\n" + text)
        return Language(path)


def figures():
    install_language_models()
    language, tasks = Language(), calvin()
    splits = [split(tasks, seed) for seed in SPLITS]
    peer = max(map(statistics.mean, zip(*(svm(*pair) for pair in splits), strict=True)))
    for name, ours, target in (
        ("CALVIN: right suggestions", language, 92),
        ("the same without the list of opposites", without_contrasts(), 92),
        ("the same without embeddings", Language(embeddings=False), None),
    ):
        right, wrong = zip(*(suggested(ours, *pair) for pair in splits), strict=True)
        detail = (
            f"{min(right):.0f}-{max(right):.0f}% over {len(splits)} splits, "
            f"{statistics.mean(wrong):.0f}% wrong; TF-IDF with an SVM {peer:.1f}%"
        )
        yield Figure(name, statistics.mean(right), "%", at_least=target, detail=detail)

    commands = huric()
    for name, vocabulary in (("workshop", UNRELATED), ("CALVIN", vocabulary_of(splits[0][0]))):
        intents = [language.parse(command, vocabulary, casual=True) for command in commands]
        moving = [c for c, intent in zip(commands, intents, strict=True) if intent and intent.moves]
        asked = sum(language.suggest(command, vocabulary) is not None for command in commands)
        detail = f'of {len(commands)}; {asked} raise "do you mean"'
        yield Figure(f"HuRIC: motions, {name} skills", len(moving), at_most=0, detail=detail)

    large = many_skills(2000)
    sentence = f"robot do {large.skills[-1]} slower twice please"
    works = {
        "parse": lambda: language.parse(sentence, large),
        "suggest": lambda: language.suggest(sentence.replace(" slower", "x"), large),
        "list the recogniser's phrases": lambda: language.phrases(large),
    }
    for name, work in works.items():
        yield Figure(f"{name}, 2,000 skills", 1e3 * median_seconds(work, repeats=3)[0], " ms")
