"""A user's own sentence file."""

import re

import pytest

from tutee.errors import InputError
from tutee.speech.language import Language, Vocabulary, manual
from tutee.speech.language import intents as i

GERMAN = """
replace = true
stop_words = ["stopp", "halt"]
negations = ["nicht"]
numbers = { eins = 1, zwei = 2, "fünf" = 5 }

[rules]
address = "<wake>"
before = "[<address>] [bitte]"
after = "[bitte]"
near = "[mach] {name:text}"
number = "eins | zwei | fünf"

[intents]
run.say = ["mach {name:skill} [{times:number} mal]"]

[replies]
learned = "Ich habe $name gelernt."
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, **options):
        path = tmp_path / "mine.toml"
        path.write_text(text, encoding="utf-8")
        return Language(path, **options)

    return from_text


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_manuals_example_extends_the_language(load, saved):
    example = re.search(r"```toml\n(.*?)```", manual.page(Language()), re.DOTALL)[1]
    language, nothing = load(saved(example)), Vocabulary()
    assert language.parse("look closely", nothing) == i.Record()
    assert language.parse("start recording", nothing) == i.Record()
    assert language.parse("whoa there", nothing) == language.parse("stop", nothing) == i.Stop()
    assert language.parse("move 3 cm away from me", nothing) == i.Move("forward", 0.03)
    assert language.parse("move 3 cm forward", nothing) == i.Move("forward", 0.03)
    assert language.reply("learned", name="$x {y}") == "Now I know $x {y}."
    assert {"whoa", "closely"} <= set(" ".join(language.phrases(nothing)).split())


def test_a_translation_replaces_it(load):
    language, taught = load(GERMAN, wake_word="Roboter"), Vocabulary(skills=["Tür öffnen"])
    assert language.parse("Roboter, mach Tür öffnen 5 mal", taught) == i.RunSkill(
        "Tür öffnen", times=5
    )
    assert language.parse("start recording", taught) is None
    assert language.parse("bitte stopp!", taught) == i.Stop()
    assert language.suggest("die Tür öffnen", taught) == i.RunSkill("Tür öffnen")
    assert language.suggest("die Tür nicht öffnen", taught) is None
    assert language.reply("learned", name="x") == "Ich habe x gelernt."
    assert language.reply("stopped") == "Stopped."
    assert "roboter mach" in "\n".join(language.phrases(taught))


def test_an_empty_utterance_matches_no_template(load):
    assert load('intents.resume.say = ["[onward]"]').parse("robot", Vocabulary()) is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("say = [", "not TOML"),
        ("stopwords = []", "unknown field `stopwords`"),
        ('stop_words = "whoa"', "Expected `array`"),
        ('stop_words = ["hold up"]', "single word"),
        ('replace = "yes"', "true or false"),
        ("replace = true", "missing required field"),
        ('intents.enable.say = ["power on"]', "no intent enable"),
        ('intents.record.say = ["(look"]', r"lacks a \)"),
        ('intents.record.say = ["look]"]', "stray"),
        ('intents.record.say = ["look |"]', "empty alternative"),
        ('intents.record.say = ["<peek>"]', "no rule <peek>"),
        ('intents.record.say = ["look {skill}"]', "record takes nothing"),
        ('intents.run.say = ["do {name:skil}"]', "no slot"),
        ('intents.run.say = ["get going"]', "gives no name"),
        ('intents.run.say = ["{name:step}"]', "holds itself"),
        (f'intents.record.say = ["{"(" * 999}x{")" * 999}"]', "deep"),
        ('rules.do = "<do> it"', "holds itself"),
        ('rules.doo = "try"', "no sentence uses doo"),
        ('choices.direction.north = "north"', "north is no direction"),
        ('choices.speed.9 = "flat out"', "9 is no speed"),
        ('replies.learnt = "Got it"', "no reply learnt"),
        ('replies.learned = "Got $skill"', r"can fill in \$name"),
        ('sounds = [["(", ""]]', "regular expression"),
        ("#" * 1_000_001, "over 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_named_with_its_fault(load, text, reason):
    with pytest.raises(InputError, match=f"mine.toml.*{reason}"):
        load(text)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        Language(tmp_path / "absent.toml")
