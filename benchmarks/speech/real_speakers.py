"""Real people's wake words, names, near misses and orders, from speakers who are held out."""

import statistics
from functools import cache

from benchmarks.harness import Figure
from benchmarks.speech.listening import timed
from tests.support.speech import join, model_folder, speak
from tests.support.speech import recordings as real
from tests.support.speech.model import install_language_models
from tutee.speech.audio import RATE
from tutee.speech.language import Language, Vocabulary, intents
from tutee.speech.listener import Listener
from tutee.speech.recogniser import SpeechModel

LANGUAGE = Language(wake_word=real.WAKE_WORD)


@cache
def model(transcriber):
    return SpeechModel(model_folder(), transcriber)


def results(cases, skills, transcriber=True, language=LANGUAGE):
    """For each case, what was heard, and how long after the voice ended."""
    listener = Listener(model(transcriber), language, Vocabulary(skills=[*skills]))
    for case in cases:
        yield case, [(at - case.end, heard) for at, heard in timed(listener, case.sound)]


def offered(heard, skills):
    """What the daemon would do or ask about."""
    vocabulary = Vocabulary(skills=[*skills])
    meant = heard.intent or heard.sounds_like or LANGUAGE.parse(heard.text, vocabulary, casual=True)
    return meant or LANGUAGE.suggest(heard.text, vocabulary)


def moved_figure(name, trials, most):
    """With Vosk alone. Each trial is some cases, and skills that none of them names."""
    moved, count = [], 0
    for cases, skills in trials:
        for case, heard in results(cases, skills, transcriber=False):
            moved += [f'"{case.said}" as "{each.text}"' for _, each in heard if each.moves][:1]
            count += 1
    detail = "; ".join([f"{len(moved)} of {count}, with Vosk alone", *moved])
    return Figure(name, 100 * len(moved) / count, "%", at_most=most, detail=detail)


def near_misses(held_out):
    cases = real.in_babble(real.words(held_out), held_out)
    trials = [(cases, skills) for skills in real.near_names(held_out)]
    yield moved_figure("near-miss words that move the arm, in babble", trials, 1)


def near_long_names(held_out):
    cases, lists = real.in_babble(real.names(held_out), held_out), real.NEAR_LONG_NAMES
    trials = [(cases[at :: len(lists)], skills) for at, skills in enumerate(lists)]
    yield moved_figure("near misses of long names that move it, in babble", trials, None)


def near_wake_words(held_out):
    cases, moved = real.in_babble(real.names(held_out), held_out), 0
    for at, wake_word in enumerate(real.NEAR_WAKE_WORDS):
        own, language = cases[at :: len(real.NEAR_WAKE_WORDS)], Language(wake_word=wake_word)
        for _, heard in results(own, real.NAMES, False, language):
            moved += any(each.moves for _, each in heard)
    detail = f'of {len(cases)}, with Vosk alone: "computer" for "commuter" and the like'
    yield Figure("near misses of the wake word that move it", moved, at_most=0, detail=detail)


def names(held_out):
    quiet = real.names(held_out)
    for room, cases, target in (
        ("quiet", quiet, 98),
        ("babble at 10 dB", real.in_babble(quiet, held_out), 95),
    ):
        delays, asked, wrong = [], 0, 0
        for case, heard in results(cases, real.NAMES):
            meant = intents.RunSkill(case.said)
            delays += [delay for delay, each in heard if each.intent == meant][:1]
            asked += any(not x.intent and offered(x, real.NAMES) == meant for _, x in heard)
            wrong += sum(each.moves and each.intent != meant for _, each in heard)
        detail = (
            f"{len(delays)} of {len(cases)}, after {1000 * statistics.median(delays):.0f} ms; "
            f"{asked} more are asked about; {wrong} wrong motions"
        )
        share = 100 * len(delays) / len(cases)
        yield Figure(f"wake word and name, {room}", share, "%", at_least=target, detail=detail)


def orders(held_out):
    skills, delays, wrong = real.drinks(), [], 0
    cases = [case for case in real.orders(held_out) if case.said in skills]
    for case, heard in results(cases, skills):
        meant = intents.RunSkill(case.said)
        delays += [delay for delay, each in heard if offered(each, skills) == meant][:1]
        wrong += sum(each.moves and each.intent != meant for _, each in heard)
    yield share_figure("free orders with the right skill offered", delays, cases, 90)
    yield Figure("wrong motions among them", wrong, at_most=0)


def spelling(held_out):
    """A synthetic voice says "call this", and a person the name."""
    carrier = real.levelled(speak("Robot, call this", "john"))
    cases = [
        real.Case(
            said, join(0.6, carrier, 0.1, sound, 0.7), 0.7 + (len(carrier) + len(sound)) / RATE
        )
        for said, sound in real.new_names(held_out)
    ]
    delays = [
        heard[0][0]
        for case, heard in results(cases, [], language=Language())
        if [each.intent for _, each in heard] == [intents.NameSkill(case.said)]
    ]
    yield share_figure("new names spelt right", delays, cases, 85)


def share_figure(name, delays, cases, target):
    """`delays` are those of the cases that were right."""
    detail = f"{len(delays)} of {len(cases)}, after {statistics.median(delays):.1f} s"
    return Figure(name, 100 * len(delays) / len(cases), "%", at_least=target, detail=detail)


def figures(held_out=True):
    install_language_models()
    for part in (near_misses, near_long_names, near_wake_words, names, orders, spelling):
        yield from part(held_out)
