import numpy as np
import pytest

from tests.data import outside
from tests.support.speech import join, mix, model_folder, read, recordings, speak, wav_bytes
from tutee.errors import InputError
from tutee.speech.audio import FRAME
from tutee.speech.heard import ANSWERS
from tutee.speech.language import Language, Vocabulary, intents
from tutee.speech.listener import Listener
from tutee.speech.offline import hear_file
from tutee.speech.recogniser import SpeechModel

VOCABULARY = Vocabulary(skills=["cleaning", "stir", "pick_up_2"], places=["home"])
LANGUAGE = Language()


@pytest.fixture(scope="module")
def model():
    return SpeechModel(model_folder(), transcriber=False)


@pytest.fixture
def listener(model):
    return Listener(model, LANGUAGE, VOCABULARY)


def hear(listener, *parts):
    sound = join(0.3, *parts, 0.7)
    frames = np.pad(sound, (0, -len(sound) % FRAME)).reshape(-1, FRAME)
    results = [heard for frame in frames for heard in listener.feed(frame)]
    while listener.busy:
        results += listener.feed(np.zeros(FRAME, np.int16))
    return results


def meanings(listener, *parts):
    return [heard.intent for heard in hear(listener, *parts)]


def test_a_file_that_ends_on_its_last_word():
    wav = wav_bytes(speak("robot, do cleaning"))
    (heard,) = hear_file(wav, model_folder(), LANGUAGE, VOCABULARY, transcriber=False)
    assert (heard.text, heard.intent) == ("do cleaning", intents.RunSkill("cleaning"))
    assert heard.addressed
    assert heard.moves
    assert not heard.open_vocabulary


def test_pauses_inside_a_sentence(listener):
    heard = meanings(listener, "robot", 1.0, "do pick up two", 0.2, "twice")
    assert heard == [intents.RunSkill("pick_up_2", times=2)]


@pytest.mark.parametrize("by_robot", [False, True])
def test_what_was_just_said_is_not_taken_for_the_noise_of_the_room(listener, by_robot):
    listener.set_speaking("do cleaning" if by_robot else None)
    said = join(0.3, "robot, do cleaning", 0.2)
    for frame in said[len(said) % FRAME :].reshape(-1, FRAME):
        listener.feed(frame)
    listener.set_speaking(None)
    heard = meanings(listener, "robot", 0.2, speak("do stir twice") // 4)
    assert heard[-1:] == [intents.RunSkill("stir", times=2)]


def test_start_is_not_stop_in_a_british_voice(listener):
    assert meanings(listener, speak("robot, start recording", "en-gb")) == [intents.Record()]


def test_talk_that_is_not_for_the_robot_yields_nothing(listener):
    assert hear(listener, "do cleaning", 0.6, "yes", 0.6, "I told the robot do cleaning") == []


@pytest.mark.parametrize("text", ["robot, don't do cleaning", "robot, do the dishes"])
def test_an_unknown_sentence_is_passed_on_but_never_moves(listener, text):
    (heard,) = hear(listener, text)
    assert heard.intent is None
    assert heard.open_vocabulary


@pytest.mark.parametrize(
    "text", ["Robert, go home", "Hobbit, do stir", "robot, do painting", "robot, never stir"]
)
def test_a_near_miss_never_moves(listener, text):
    assert not any(heard.moves for heard in hear(listener, text))


def test_real_words_that_are_nearly_names_never_move_in_babble(model):
    skills = recordings.near_names(held_out=False)[0]
    listener = Listener(model, Language(wake_word="computer"), Vocabulary(skills=skills))
    cases = recordings.in_babble(recordings.words(held_out=False), held_out=False)
    # The first pass alone takes "go" for "goat", "no" for "slowly" and "happy" for "hippy".
    assert not any(heard.moves for at in (4, 25, 88) for heard in hear(listener, cases[at].sound))


def test_a_real_word_that_is_nearly_the_wake_word_never_moves(model):
    vocabulary, case = Vocabulary(skills=["jarvis"]), recordings.names(held_out=False)[0]
    for wake_word, moves in (("computer", True), ("commuter", False)):
        listener = Listener(model, Language(wake_word=wake_word), vocabulary)
        assert any(heard.moves for heard in hear(listener, case.sound)) == moves


def test_the_commonest_words_are_read_from_the_model(model):
    assert next(iter(model.word_costs)) == "the"
    assert model.word_costs["go"] < model.word_costs["robot"]


def test_a_last_word_in_noise_is_not_dropped(listener):
    noise = read(min(outside("speech/noise").iterdir()))
    heard = hear(listener, mix(join(0.6, "robot, go home slowly", 0.7), noise, 10))
    assert all(each.intent == intents.GoTo("home", speed=0.5) for each in heard if each.moves)
    assert heard


def test_a_faint_microphone(listener):
    assert meanings(listener, speak("robot, do cleaning") // 40) == [intents.RunSkill("cleaning")]


def test_stop_overrules_the_sentence_that_it_cuts_into(listener):
    assert meanings(listener, "robot, do cleaning", 0.1, "stop") == [intents.Stop()]


def test_real_stops_and_real_other_words(listener):
    stops = [
        meanings(listener, read(path)) for path in sorted(outside("speech/stop").iterdir())[:8]
    ]
    assert stops.count([intents.Stop()]) >= 7
    assert hear(listener, *map(read, sorted(outside("speech/up").iterdir())[:4])) == []


def test_a_new_name_works_at_once(listener):
    (named,) = hear(listener, "robot, call this breakfast")
    assert named.open_vocabulary
    listener.set_vocabulary(Vocabulary(skills=[named.intent.name]))
    assert meanings(listener, "robot, do breakfast") == [intents.RunSkill(named.intent.name)]


def test_a_faint_name_just_after_other_talk_is_not_lost(listener):
    name = speak("breakfast") // 3
    (heard,) = hear(listener, "what shall I call it", 0.6, "robot, call this", name)
    assert isinstance(heard.intent, intents.NameSkill)


def test_the_words_of_a_name_are_not_run_together(listener):
    assert meanings(listener, "Robot, call this close lid.") == [intents.NameSkill("close lid")]


def test_a_misheard_name_is_asked_about_until_its_other_form_is_known(listener):
    listener.set_vocabulary(Vocabulary(skills=["floor"]))
    # Which word fits better depends on where the sound falls within the recogniser's frames.
    for shift in range(8):
        (heard,) = hear(listener, shift / 400, "Robot, do pour.", 0.5)
        assert (heard.text, heard.sounds_like) == ("do pour", intents.RunSkill("floor"))
        assert not heard.moves
    assert not any(each.sounds_like for each in hear(listener, "Robot, don't pour."))
    listener.set_vocabulary(Vocabulary(skills=["floor"], phrasings={"pour": "floor"}))
    for shift in range(4):
        assert meanings(listener, shift / 400, "Robot, do pour.") == [intents.RunSkill("floor")]


def test_a_known_name_keeps_its_spelling(listener):
    assert meanings(listener, "robot, call this pick up two") == [intents.NameSkill("pick up two")]


def test_names_that_the_model_lacks(listener):
    listener.set_vocabulary(Vocabulary(skills=["CleanTable", "pick_up_2", "水"]))
    assert listener.unknown_names == {"CleanTable": "clean table", "水": ""}
    assert meanings(listener, "robot, do clean table") == [intents.RunSkill("CleanTable")]


def test_a_window_admits_only_its_kinds_and_closes(listener):
    listener.open_window(ANSWERS)
    (heard,) = hear(listener, "do cleaning", 0.8, "yes")
    assert (heard.intent, heard.addressed) == (intents.Yes(), False)
    assert meanings(listener, "robot, do cleaning") == [intents.RunSkill("cleaning")]
    assert hear(listener, "yes") == []


def test_it_never_obeys_its_own_voice(listener):
    listener.open_window(ANSWERS, 60)
    for text in ("robot, do cleaning", "yes"):
        listener.set_speaking(text)
        assert hear(listener, text) == []
    listener.set_speaking("Stop")
    assert [heard.may_be_echo for heard in hear(listener, "stop")] == [True]
    listener.set_speaking(None)
    assert meanings(listener, "yes") == [intents.Yes()]


def test_stop_is_heard_over_its_own_voice(listener):
    reply = "I already know cleaning. Shall I add to it, or replace it?"
    listener.set_speaking(reply)
    (heard,) = hear(listener, mix(join(1.0, speak("stop", "en-gb"), 1.0), speak(reply), 10))
    assert (heard.intent, heard.may_be_echo) == (intents.Stop(), False)


def test_another_wake_word(model):
    listener = Listener(model, Language(wake_word="computer"), VOCABULARY)
    heard = meanings(listener, "robot, do stir", 0.8, "computer, do cleaning")
    assert heard == [intents.RunSkill("cleaning")]
    with pytest.raises(InputError, match="zxqrobo"):
        Listener(model, Language(wake_word="zxqrobo"))
