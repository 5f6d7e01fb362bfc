"""Stops and commands, beside plain Vosk. Delays are in seconds of audio, plus computing time."""

import json
import os
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from multiprocessing import get_context

import numpy as np
import vosk

from benchmarks.harness import Figure
from benchmarks.speech import script
from tests.data import outside
from tests.support.speech import join, mix, model_folder, read, speak, wav_bytes
from tests.support.speech.model import install_language_models
from tests.support.speech.voices import PIPER
from tutee.speech.audio import FRAME, FRAME_SECONDS, RATE, Resampler
from tutee.speech.heard import Heard
from tutee.speech.language import Language, Vocabulary, intents
from tutee.speech.listener import Listener
from tutee.speech.recogniser import SpeechModel
from tutee.speech.wav import Wav

LEAD = 0.6  # seconds before each clip
STOP = intents.Stop()
LANGUAGE = Language()
UNSEEN = script.sentences(script.UNSEEN)
PIPER_CASES = [(text, voice) for voice in PIPER for text in UNSEEN]
PEER_EVERY = 7  # commands, to keep the run short


def clips(*folders):
    return [read(path) for name in folders for path in sorted(outside(f"speech/{name}").iterdir())]


def frames(sound):
    return np.pad(sound, (0, -len(sound) % FRAME)).reshape(-1, FRAME)


def word_end(clip):
    """The end of the last 10 ms that are within 20 dB of the loudest."""
    loudness = clip[: len(clip) // 160 * 160].reshape(-1, 160).std(axis=1)
    return (np.flatnonzero(loudness > loudness.max() / 10)[-1] + 1) / 100


@cache
def our_listener():
    return Listener(SpeechModel(model_folder()), LANGUAGE, script.VOCABULARY)


@cache
def plain_grammar():
    phrases = json.dumps([*LANGUAGE.phrases(script.VOCABULARY), *["[unk]"] * 200])
    return vosk.Model(str(model_folder())), RATE, phrases


def ours(sound):
    return [(at, heard.intent) for at, heard in timed(our_listener(), sound)]


def timed(listener, sound):
    """(when, heard) for each result, as if frames came in real time and queued while it worked."""
    results, clock = [], 0.0
    waiting = list(frames(sound))[::-1]
    count = 0
    while waiting or listener.busy:
        count += 1
        began = time.process_time()
        heard = listener.feed(waiting.pop() if waiting else np.zeros(FRAME, np.int16))
        clock = max(clock, count * FRAME_SECONDS) + time.process_time() - began
        results += [(clock, each) for each in heard]
    return results


def plain(sound):
    """(when, text) for Vosk's final results, on its own settings, computing time aside."""
    recogniser = vosk.KaldiRecognizer(*plain_grammar())
    return [
        (count * FRAME_SECONDS, text)
        for count, frame in enumerate(frames(join(sound, 0.8)), 1)
        if recogniser.AcceptWaveform(frame.tobytes())
        and (text := json.loads(recogniser.Result())["text"])
    ]


def ten_minutes_of_talk():
    """The recorded talk as it is, and then a tenth slower and faster, which changes the voices."""
    talk = (join(*clips("chatter")) / 32768).astype(np.float32)[:, None]
    blocks = np.array_split(talk, 400)
    resamplers = map(Resampler, (RATE, RATE * 9 // 10, RATE * 11 // 10, RATE * 21 // 20))
    return join(*(each.convert(block) for each in resamplers for block in blocks))[: 600 * RATE]


def in_room(clip, backgrounds=None, at=0):
    """`clip` between silences, over a stretch of one of the `backgrounds` at 10 dB."""
    sound = join(LEAD, clip, 0.7)
    return mix(sound, backgrounds[at % len(backgrounds)], 10, 5000 * at) if backgrounds else sound


def stops():
    real, delays, peer_delays = clips("stop"), [], []
    for clip in real:
        sound, end = in_room(clip), LEAD + word_end(clip)
        delays += [at - end for at, intent in ours(sound) if intent == STOP][:1]
        peer_delays += [at - end for at, text in plain(sound) if "stop" in text.split()][:1]
    detail = f"{len(delays)} of {len(real)}, also used in tuning; plain Vosk {len(peer_delays)}"
    share = 100 * len(delays) / len(real)
    yield Figure('real "stop" clips heard', share, "%", at_least=99, detail=detail)
    yield delay_figure('delay after "stop" ends, median', delays, peer_delays, 100)
    backgrounds = [*clips("noise"), *clips("chatter")[:3]]
    sounds = [in_room(clip, backgrounds, at) for at, clip in enumerate(real)]
    heard = sum(STOP in dict(ours(sound)).values() for sound in sounds)
    yield Figure("the same over noise or other talk at 10 dB", 100 * heard / len(real), "%")


def talk():
    sound = ten_minutes_of_talk()
    results = [intent for _, intent in ours(sound)]
    peer = sum("stop" in text.split() for _, text in plain(sound[: 180 * RATE]))
    detail = f"3 recorded minutes at four speeds; plain Vosk {peer} in the first 3"
    yield Figure("false stops in 10 minutes of talk", results.count(STOP), at_most=1, detail=detail)
    yield Figure("motions set off by that talk", motions(results), at_most=0)


def commands(name, cases, backgrounds, target, most_delay=None):
    wrong, delays, peer_delays = [], [], []
    for at, (text, voice) in enumerate(cases):
        meant, clip = LANGUAGE.parse(text, script.VOCABULARY), speak(f"Robot, {text}.", voice)
        sound, end = in_room(clip, backgrounds, at), LEAD + len(clip) / RATE
        results = ours(sound)
        wrong += [intent for _, intent in results if intent != meant]
        if [intent for _, intent in results] == [meant]:
            delays.append(results[0][0] - end)
        if at % PEER_EVERY == 0 and (finals := plain(sound)):
            said = " ".join(text for _, text in finals)
            if LANGUAGE.parse(said, script.VOCABULARY) == meant:
                peer_delays.append(finals[-1][0] - end)
    peer = f"plain Vosk {len(peer_delays)} of {len(cases[::PEER_EVERY])}"
    share, detail = 100 * len(delays) / len(cases), f"{len(delays)} of {len(cases)}; {peer}"
    yield Figure(f"synthesised commands right, {name}", share, "%", at_least=target, detail=detail)
    yield Figure("wrong motions among them", motions(wrong), at_most=0)
    yield delay_figure("end of a command to its intent, median", delays, peer_delays, most_delay)


def clean_commands():
    return commands("three Piper voices", PIPER_CASES, None, 97, 300)


def noisy_commands():
    return commands("three Piper voices in noise at 10 dB", PIPER_CASES, clips("noise"), 93, 400)


def espeak_commands():
    cases = [(text, ("en-us", "en-gb")[at % 2]) for at, text in enumerate(UNSEEN)]
    return commands("two espeak-ng voices", cases, None, None)


def near_misses():
    voices, noise, moved = ["john", "en-us", "ljspeech"], clips("noise"), []
    misses = script.sentences(script.UNSEEN_MISSES)
    for at, text in enumerate(misses):
        sound = in_room(speak(f"{text}.", voices[at % 3]), noise if at % 2 else None, at // 2)
        moved += [f'"{text}"'] * motions(intent for _, intent in ours(sound))
    detail = "; ".join([f"of {len(misses)}, half in noise", *moved])
    yield Figure("motions set off by near misses", len(moved), at_most=0, detail=detail)


def names():
    """Each is taught to a robot that knows no other, and then called."""
    listener, outcomes = Listener(SpeechModel(model_folder()), LANGUAGE), Counter()

    def hear(text, voice, *skills):
        listener.set_vocabulary(Vocabulary(skills=[*skills]))
        wav = Wav(wav_bytes(in_room(speak(f"Robot, {text}.", voice))))
        return [heard for results in listener.feed_file(wav) for heard in results]

    cases = list(product(script.sentences(script.NAMES), ("en-us", "john")))
    for name, voice in cases:
        match hear(f"call this {name}", voice):
            case [Heard(intent=intents.NameSkill(spelt))]:
                called, meant = hear(f"do {name}", voice, spelt), [intents.RunSkill(spelt)]
                outcomes["spelt right"] += spelt == name
                outcomes["at once"] += [heard.intent for heard in called] == meant
                outcomes["after a yes"] += [heard.sounds_like for heard in called] == meant
    share = 100 * (outcomes["at once"] + outcomes["after a yes"]) / len(cases)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    detail = f"of {len(cases)} in two synthetic voices, also used in tuning: {counts}"
    yield Figure("names taught by voice that can be called by voice", share, "%", detail=detail)


def delay_figure(name, delays, peer_delays, most):
    detail = f"plain Vosk {1000 * statistics.median(peer_delays):.0f} ms"
    return Figure(name, 1000 * statistics.median(delays), " ms", at_most=most, detail=detail)


def motions(results):
    return sum(intent.moves for intent in results if intent)


def measure(part):
    return list(part())


def figures():
    vosk.SetLogLevel(-2)
    install_language_models()
    parts = [talk, near_misses, stops, names, noisy_commands, clean_commands, espeak_commands]
    cores = min(len(os.sched_getaffinity(0)), len(parts))
    with ProcessPoolExecutor(cores, get_context("fork")) as pool:
        for measured in pool.map(measure, parts):
            yield from measured
