"""Other people's sentences, and vocabularies to parse them with."""

import ast
import json
import random
import re

from tests.data import outside
from tutee.speech.language import Vocabulary

# A workshop's skills, which HuRIC's house robot is never asked for.
UNRELATED = Vocabulary(
    skills=["solder", "deburr the edge", "tighten the bolt", "sand", "stir paint", "wave", "weld"],
    macros=["assemble the gearbox"],
    places=["fixture", "conveyor"],
    objects={"bolt_1": ["steel"], "gear": ["brass"]},
    phrasings={"smooth the surface": "sand", "do up the screw": "tighten the bolt"},
)


def calvin():
    """Task: phrasings. The file is YAML whose values happen to be Python lists."""
    text = outside("language/calvin/new_playtable.yaml").read_text()
    found = re.findall(r"^(\w+):\s*(\[.*?\])", text, re.MULTILINE | re.DOTALL)
    return {task: list(dict.fromkeys(ast.literal_eval(phrasings))) for task, phrasings in found}


def huric():
    lines = outside("language/huric/huric_en.jsonl").read_text().splitlines()
    return [json.loads(line)["sentence"] for line in lines]


def split(tasks, seed):
    """(phrasing, skill) pairs: three a task to teach, and the rest.

    A skill is named by its first phrasing, since CALVIN's own task names would be a fourth.
    """
    shuffle = random.Random(seed)
    taught, rest = [], []
    for phrasings in tasks.values():
        order = shuffle.sample(phrasings, len(phrasings))
        taught += [(phrasing, order[0]) for phrasing in order[:3]]
        rest += [(phrasing, order[0]) for phrasing in order[3:]]
    return taught, rest


def vocabulary_of(taught):
    return Vocabulary(skills=sorted({skill for _, skill in taught}), phrasings=dict(taught))


def suggested(language, taught, rest):
    """The percentages of right and of wrong suggestions. The remainder got none."""
    vocabulary = vocabulary_of(taught)
    runs = [(language.suggest(phrasing, vocabulary), skill) for phrasing, skill in rest]
    verdicts = [run.name == skill for run, skill in runs if run]
    return 100 * verdicts.count(True) / len(rest), 100 * verdicts.count(False) / len(rest)


def many_skills(count):
    """Made-up names of two words, no word used twice: the worst case for a list of pairs."""
    letters = random.Random(0)

    def word():
        return "".join(letters.choices("bdfgklmnprstvaeiou", k=7))

    return Vocabulary(skills=[f"{word()} {word()}" for _ in range(count)])
