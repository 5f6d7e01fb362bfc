"""Sentences to intents."""

import contextlib
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import sentence_sets
from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.wording import worded
from tutee.speech.hub_models import EMBEDDINGS
from tutee.speech.language import UNKNOWN, Intent, Language, Vocabulary, manual
from tutee.speech.language import intents as i
from tutee.speech.language.gaps import find_gap
from tutee.speech.language.nearest_sentence import nearest_sentence

LANGUAGE = Language()
TAUGHT = Vocabulary(
    skills=["pour", "pick", "wipe", "pick_up-2", "pick up", "pick and place", "Café", "kuka"],
    macros=["make tea"],
    places=["home", "shelf"],
    objects={"cup_1": ["red"], "cup_2": ["blue", "tall"], "green_bowl": []},
    features={"door": ["open"], "level": []},
    tasks=["sorting"],
    answers=["left_bin", "right_bin"],
    phrasings={"clean the table": "wipe", "do the gone thing": "removed"},
    aliases={"cooker": "kuka", "self": "shelf"},
)
PHRASES = LANGUAGE.phrases(TAUGHT)
WORDS = sorted({word for phrase in PHRASES for word in phrase.split()} - set(LANGUAGE.stop_words))
EXAMPLES = [
    (kind, text) for kind, own in LANGUAGE.sentences.intents.items() for text in own.examples
]
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def parse(text):
    return LANGUAGE.parse(text, TAUGHT)


def pairs(phrases):
    return {pair for phrase in phrases for pair in pairwise(["^", *phrase.split(), "$"])}


def test_every_intent_has_examples_that_mean_it():
    assert {kind for kind, _ in EXAMPLES} == set(i.KINDS)
    for kind, text in EXAMPLES:
        intent = parse(text)
        assert intent.kind == kind, text
        assert parse(f"Hey Robot, please {text.upper()}!") == intent
        assert msgspec.json.decode(msgspec.json.encode(intent), type=Intent) == intent


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("do pick up two", i.RunSkill("pick_up-2")),
        ("do pick_up-2 twice", i.RunSkill("pick_up-2", times=2)),
        ("do pick up two times", i.RunSkill("pick up", times=2)),
        ("pick and place", i.RunSkill("pick and place")),
        ("pick and pour", i.RunSteps((s.Run("pick"), s.Run("pour")))),
        ("do cafe\u0301", i.RunSkill("Café")),
        ("do cooker", i.RunSkill("kuka")),
        ("go to the self", i.GoTo("shelf")),
        ("could you clean the table slowly?", i.RunSkill("wipe", speed=0.5)),
        ("pour at the tall blue cup 3 times faster", i.RunSkill("pour", 1.5, 3, "tall blue cup")),
        ("pick up the bowl", i.RunSkill("pick up", target="bowl")),
        ("do pour at cup 2", i.RunSkill("pour", target="cup two")),
        ("move left 5cm", i.Move("left", 0.05)),
        ("move down .5 cm", i.Move("down", 0.005)),
        ("move down 20,5 mm", i.Move("down", 0.0205)),
        ("go up by one hundred and twenty-five millimetres", i.Move("up", 0.125)),
        ("half an inch to the right", i.Move("right", 0.0127)),
        ("move back to inches", i.Move("back", 0.0508)),
        ("a little lower", i.Move("down", 0.01)),
        ("I\u2019m not watching", i.SetWatching(False)),
        ("whats wrong", i.Explain()),
        ("call this Wave 2, please", i.NameSkill("wave two")),
        ("call this place the sink", i.RememberPlace("sink")),
        ("no do wipe twice instead", i.Correct(i.RunSkill("wipe", times=2))),
        ("in make tea, before step 2, wipe", i.EditPlan((s.Run("wipe"),), "before", 2, "make tea")),
        ("remove pour from make tea", i.EditPlan((), "replace", "pour", "make tea")),
        ("the tall cups go in the bowl", i.SetDestination("tall cup", "bowl")),
        ("watch me please", i.Record()),
        ("a bit higher there", i.Advise("higher", "there", degree=0.5)),
        ("make pour 2 cm lower", i.Advise("lower", distance=0.02, name="pour")),
        ("no do right bin", i.Correct(i.Answer("right_bin"))),
        ("when i say do the dishes do wipe", i.AddPhrasing("do the dishes", "wipe")),
        ("when i say tidy do wipe twice", i.DefinePlan("tidy", (s.Run("wipe", times=2),))),
        (
            "when i say tidy do pick and do wipe",
            i.DefinePlan("tidy", (s.Run("pick"), s.Run("wipe"))),
        ),
        (
            "to serve first make tea then go home and finally open the gripper",
            i.DefinePlan("serve", (s.Run("make tea"), s.GoTo("home"), s.Gripper(1.0))),
        ),
    ],
)
def test_meaning(text, intent):
    assert parse(text) == intent


@pytest.mark.parametrize(
    ("text", "read_back"),
    [
        ("put all the red cups in the bowl", "for each red cup, put it on the bowl"),
        ("put the cups in a bowl", "for each cup, put it on the bowl"),
        ("pick every cup then go home", "for each cup, pick it; then go to home"),
        ("pick the cup and put it in the bowl", "pick at the cup, then put the cup on the bowl"),
        (
            "put each cup on the bowl of the same colour",
            "for each cup, put it on the bowl of the same colour",
        ),
        (
            "for each cup, if it is red, pour it then wipe, otherwise pick it",
            "for each cup, if it is red, pour it, then wipe; otherwise pick it",
        ),
        (
            "wipe, then if there is a cup pick it and pour, and after that wipe",
            "wipe, then if there is a cup, pick at the cup, then pour; then wipe",
        ),
        ("if there are no cups left, wipe", "if there is no cup, wipe"),
        ("wipe if the door is not open", "if door is not open, wipe"),
        ("pour until the level is over 2.5", "until level is over 2.5, pour"),
        (
            "until the bowl is empty, pick then pour",
            "until nothing is on the bowl, pick, then pour",
        ),
        ("if the gripper is empty, pick", "if the gripper is empty, pick"),
        *((text, None) for text in ("pick it then pour", "if there is a cup", "pour until")),
        *((text, None) for text in ("if there is a vase, pour", "pick every cup but the red one")),
        ("if there is a cup, pour, otherwise", None),
        ("to clear up if there is a vase pick then pour", None),
    ],
)
def test_branches_and_loops(text, read_back):
    intent = parse(text)
    assert (intent and worded(intent.steps)) == read_back


def test_a_branch_is_unsaid_unless_it_is_said_to_be_empty():
    assert parse("if there is a cup, pour").steps[0].otherwise is None
    assert parse("if there is a cup, pour, otherwise do nothing").steps[0].otherwise == ()


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "robot",
            "robot please",
            "enable",
            "enable the robot",
            "move on",
            "down",
            "move left",
        ),
        *("no pour", "do pour at the vase", "do pour [unk]", "call this [unk]", "pour me a drink"),
        *("pour zero times", "pour 2.5 times", "pour 101 times", "pour slower faster"),
        *("move left -5 cm", "move left 1/2 cm", "move left 1,000 mm", "move left five five cm"),
        *("move left 0 cm", "move left 5", "do the gone thing", "he said do pour", "pick then"),
        "2 cm slower at the end",
        "to make toast first pik then pour then wipe",
        "pick then " * 200 + "pour",
    ],
    ids=lambda text: text[:40],
)
def test_not_understood(text):
    assert parse(text) is None
    assert LANGUAGE.parse(text, TAUGHT, casual=True) is None


@pytest.mark.parametrize(
    ("casual", "plain"),
    [
        ("Um, could you just pour for me?", "pour"),
        ("I'd like you to pour 3x, gently", "pour three times slowly"),
        ("raise the arm about two and a half cm", "move up 25 mm"),
        ('Let\'s call this "Stir".', "call this stir"),
        ("hang on a sec", "pause"),
        ("delete the wipe skill", "forget the skill wipe"),
        ("To serve, pick, pour, then go back home", "to serve first pick then pour then go home"),
    ],
)
def test_casual_wordings_count_only_in_text_that_is_sure(casual, plain):
    assert LANGUAGE.parse(casual, TAUGHT, casual=True) == parse(plain) is not None
    assert parse(casual) is None


def test_unknown_words_are_named():
    assert LANGUAGE.unknown_words("um, pour at the mauve cup, mauve!", TAUGHT) == ["mauve"]


def test_it_in_a_condition_may_be_named_by_the_step_before():
    assert parse("wipe the cup until it is not red") == parse(
        "wipe the cup until the cup is not red"
    )


def test_a_casual_wording_never_hides_a_name():
    assert LANGUAGE.parse("hang on", Vocabulary(skills=["hang on"]), casual=True) == i.RunSkill(
        "hang on"
    )


@pytest.mark.parametrize(
    "text",
    ["erase my wipe", "when did you pour", "pour later", "is the pour good", "the robot can pour"],
)
def test_talk_of_a_skill_is_no_offer_to_do_it(text):
    assert LANGUAGE.suggest(text, TAUGHT) is None


@pytest.mark.parametrize(
    "text",
    ["stop stop", "STOP!", "stop recording", "don't stop", "[unk] halt", "x " * 5000 + "stop"],
    ids=lambda text: text[:20],
)
def test_a_stop_word_stops(text):
    assert msgspec.to_builtins(parse(text)) == {"kind": "stop"}
    assert LANGUAGE.suggest(text, TAUGHT) is None


def test_a_negation_anywhere_in_a_motion_neither_moves_nor_suggests():
    moving = [text.split() for kind, text in EXAMPLES if parse(text).moves and kind != "correct"]
    assert len(moving) > 15
    for words in moving:
        for at in range(len(words) + 1):
            for negation in ("don't", "dont", "do not", "never", "not"):
                text = " ".join([*words[:at], negation, *words[at:]])
                is_condition = words[at - 1] == "is" and negation == "not"
                intent = LANGUAGE.parse(text, TAUGHT, casual=True)
                assert is_condition or not getattr(intent, "moves", False), text
                assert LANGUAGE.suggest(text, TAUGHT) is None, text


@seeded
@given(st.lists(st.sampled_from(WORDS), max_size=6), st.integers(0, 6))
def test_a_strange_word_never_moves(words, at):
    intent = LANGUAGE.parse(" ".join([*words[:at], "zebra", *words[at:]]), TAUGHT, casual=True)
    assert intent is None or not intent.moves


@seeded
@given(st.text(max_size=40) | st.text("0159.,-/ cm²٣'", max_size=12).map("move left {}".format))
def test_any_text_is_taken_calmly(text):
    assert isinstance(parse(text), Intent | None)
    assert isinstance(LANGUAGE.suggest(text, TAUGHT), Intent | None)
    with contextlib.suppress(InputError):
        LANGUAGE.check_name(text, TAUGHT)


@seeded
@given(st.integers(1, 999), st.integers(0, 99))
def test_numerals_and_number_words_agree(whole, hundredths):
    numeral = f"{whole}.{hundredths:02}"
    for number in (numeral, LANGUAGE.spoken(numeral)):
        assert parse(f"move up {number} mm").distance == pytest.approx(float(numeral) / 1000)


def test_names_that_are_said_alike_run_neither():
    assert LANGUAGE.parse("do pick up", Vocabulary(skills=["pick_up", "pick-up"])) is None


def test_a_skill_never_hides_a_fixed_command():
    vocabulary = Vocabulary(skills=["finish"])
    assert LANGUAGE.parse("finish", vocabulary) == i.Finish()
    assert LANGUAGE.parse("do finish", vocabulary) == i.RunSkill("finish")


def test_a_new_name_works_at_once():
    vocabulary = Vocabulary()
    assert LANGUAGE.parse("do wave", vocabulary) is None
    vocabulary.skills.append("wave")
    assert LANGUAGE.parse("do wave", vocabulary) == i.RunSkill("wave")


def test_wake_word():
    language = Language(wake_word="Mister Arm")
    assert language.parse("mister arm, pour", TAUGHT) == i.RunSkill("pour")
    assert language.parse("robot, pour", TAUGHT) is None
    assert language.addressed("hey mister arm what a day")
    assert not language.addressed("ask mister arm")
    for unusable in ("", "stop", "+"):
        with pytest.raises(InputError, match="wake word"):
            Language(wake_word=unusable)


def test_free_text_is_located():
    assert LANGUAGE.free_text("robot call this [unk] two please", TAUGHT) == (3, 5)
    assert LANGUAGE.free_text("robot to [unk] first pick then pour", TAUGHT) == (2, 3)
    assert LANGUAGE.free_text("robot do pour", TAUGHT) is None


def test_phrases_hold_every_pair_of_what_can_be_said():
    known = pairs(PHRASES)
    for _, text in EXAMPLES:
        words = LANGUAGE.spoken(text).split()
        if span := LANGUAGE.free_text(" ".join(words), TAUGHT):
            words[slice(*span)] = [UNKNOWN]
        assert pairs([" ".join(words), " ".join(["robot", *words])]) <= known, text
    assert ("pour", "gripper") not in known
    assert all(word == UNKNOWN or word.replace("'", "").isalpha() for word in WORDS)
    assert all(phrase and phrase == phrase.lower() for phrase in PHRASES)


def test_phrases_stay_few_with_many_skills():
    vocabulary = sentence_sets.many_skills(2000)
    phrases = LANGUAGE.phrases(vocabulary)
    assert len(phrases) - len(PHRASES) < 9.5 * len(vocabulary.skills)
    wanted = [f"robot {lead} {skill}" for skill in vocabulary.skills for lead in ("", "do")]
    assert pairs(wanted) <= pairs(phrases)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, 'like "stop"') for name in ("stock", "top", "shop", "stomp", "stopper", "step")),
        *((name, 'like "pour"') for name in ("poor", "pore")),
        ("pickup", 'like "pick up"'),
        ("make tee", 'like "make tea"'),
        *((name, "something else") for name in ("finish", "pour twice", "go home", "yes", "add")),
        *((name, "something else") for name in ("please", "do", "it", "pick and wipe")),
        *(
            (name, "cannot hold")
            for name in ("bus stop", "dont spill", "dip then dry", "robot arm")
        ),
        *((name, "from one to 6") for name in ("", "?", "a b c d e f g", "x" * 99)),
        *((name, "only words") for name in ("a/b", "[unk]")),
    ],
)
def test_confusing_names_are_refused(name, reason):
    with pytest.raises(InputError, match=reason):
        LANGUAGE.check_name(name, TAUGHT)


def test_good_names():
    for name in ("stir", "stack", "water the plant", "wave 2", "left bin", "sort", "pour milk"):
        assert LANGUAGE.check_name(name, TAUGHT) is None
        grown = msgspec.structs.replace(TAUGHT, skills=[*TAUGHT.skills, name])
        assert LANGUAGE.parse(f"do {name}", grown) == i.RunSkill(name)
    assert LANGUAGE.check_name("Pick up two", TAUGHT) == "pick_up-2"
    assert LANGUAGE.check_name("shelf", TAUGHT, place=True) == "shelf"
    assert LANGUAGE.check_name("pour", TAUGHT, place=True) is None
    assert LANGUAGE.check_name("grasp the block then turn it round", TAUGHT, phrasing=True) is None


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("do puor", i.RunSkill("pour")),
        ("robot, scrub the desk twice please", i.RunSkill("wipe", times=2)),
        ("brew some tea", i.RunSkill("make tea")),
        ("could you move forward", i.Move("forward")),
        ("higher", i.Move("up")),
        ("make toast", None),
        ("what a lovely table you have in your kitchen", None),
        ("avoid cleaning the table", None),
        ("[unk] pour", None),
    ],
)
def test_suggestions(text, intent):
    assert parse(text) is None
    assert LANGUAGE.suggest(text, TAUGHT) == intent


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("can I have a light roast twelve ounce coffee", i.RunSkill("coffee")),
        ("how about a large ice coffee with cream", i.RunSkill("iced coffee")),
        ("one expressa to take away", i.RunSkill("espresso")),
        ("get me a cappucino", i.RunSkill("cappuccino")),
        ("I'd like a large cappuccino with milk", i.RunSkill("cappuccino")),
        ("head on over to the sync", i.GoTo("sink")),
        ("stick the red cup inside that bowl", i.Put("red cup", "bowl")),
        *((text, None) for text in ("do you like coffee", "no coffee for me", "lovely weather")),
    ],
)
@pytest.mark.parametrize(
    "language", [LANGUAGE, Language(embeddings=False)], ids=["with", "without"]
)
def test_an_order_that_holds_a_name_needs_no_embeddings(language, text, intent):
    vocabulary = Vocabulary(
        skills=["coffee", "iced coffee", "cappuccino", "espresso"],
        places=["sink"],
        objects={"cup": ["red"], "bowl": []},
        phrasings={"i'd like a large coffee with milk": "coffee"},
    )
    assert language.suggest(text, vocabulary) == intent


@pytest.mark.parametrize(
    ("text", "heard", "guess"),
    [
        ("pick then poor twice then go home", "poor twice", "pour twice"),
        ("to serve first pick then go to the shelve", "go to the shelve", "go to the shelf"),
        ("pick than pour then wipe", "pick than pour", "pick then pour"),
        ("pick then xylophone then wipe", "xylophone", None),
    ],
)
def test_the_gap_in_a_program(text, heard, guess):
    gap = find_gap(LANGUAGE, text, TAUGHT)
    assert (gap.heard, gap.guess, gap.filled(gap.heard)) == (heard, guess, text)


@pytest.mark.parametrize("text", ["don't pick then pour", "zig then zag then pour", "xylophone"])
def test_no_gap_in_what_is_negated_or_mostly_unknown(text):
    assert find_gap(LANGUAGE, text, TAUGHT) is None


@pytest.mark.parametrize("name", ["K-U-K-A", "cooker, spelt k u k a", "kilo uniform kilo alpha"])
def test_a_name_that_is_spelt_out(name):
    assert parse(f"call this {name}") == i.NameSkill("kuka")


@pytest.mark.parametrize("text", ["instead of pour give it a shake", "anything but wipe"])
def test_what_is_not_wanted_is_not_offered(text):
    assert LANGUAGE.suggest(text, TAUGHT) is None


def test_the_nearest_sentence_deletes_only_if_that_was_nearly_said():
    assert nearest_sentence(LANGUAGE, "forgit wipe", TAUGHT) == "forget wipe"
    assert "forget" not in nearest_sentence(LANGUAGE, "why did you have to wipe", TAUGHT)


def test_a_model_folder_that_is_named_must_be_whole(tmp_path):
    with pytest.raises(TuteeError, match="lacks onnx"):
        Language(embeddings=str(tmp_path)).suggest("tip it out", TAUGHT)
    language = Language(embeddings=str(EMBEDDINGS.find(True)))
    assert language.suggest("scrub the desk", TAUGHT) == i.RunSkill("wipe")


def test_an_opposite_is_not_near():
    vocabulary = Vocabulary(skills=["open the top drawer", "push the red block left"])
    assert LANGUAGE.suggest("open that drawer", vocabulary) == i.RunSkill("open the top drawer")
    for text in ("shut the top drawer", "push the red block right", "push the blue block left"):
        assert LANGUAGE.suggest(text, vocabulary) is None


def test_a_confirmed_suggestion_can_be_remembered():
    text = "Robot, scrub the desk twice please"
    phrase = LANGUAGE.phrase_in(text, TAUGHT)
    assert phrase == "scrub the desk"
    grown = msgspec.structs.replace(TAUGHT, phrasings={phrase: "wipe"})
    assert LANGUAGE.parse(text, grown) == LANGUAGE.suggest(text, TAUGHT)


def test_real_phrasings_get_the_right_suggestion():
    right, _ = sentence_sets.suggested(
        LANGUAGE, *sentence_sets.split(sentence_sets.calvin(), seed=0)
    )
    assert right >= 90


def test_real_commands_for_another_robot_move_nothing():
    intents = [
        LANGUAGE.parse(command, sentence_sets.UNRELATED, casual=True)
        for command in sentence_sets.huric()
    ]
    assert len(intents) == 656
    assert not [intent for intent in intents if intent and intent.moves]


def test_the_manual_is_current():
    page = Path(__file__).parents[2] / "docs" / "sentences.md"
    assert page.read_text(encoding="utf-8") == manual.page(LANGUAGE)


def test_no_audio_or_learning_library_is_loaded():
    code = "import sys, tutee.speech.language as l; l.Language(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"vosk", "onnxruntime", "pyaudio", "scipy", "sklearn"} & set(loaded)
