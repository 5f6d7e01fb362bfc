"""Sentences put together from real people's recordings, with "computer" as the wake word.

A third of the speakers are held out: tune on the others only. Speech Commands names its speakers.
The other sources do not, so each of their files counts as one speaker.
"""

import csv
import functools
import zlib
from typing import NamedTuple

import numpy as np
import soundfile

from tests.data import outside
from tests.support.speech.voices import join, mix

WAKE_WORD = "computer"
LEAD = 1.5  # seconds before a sentence
MARGIN = 0.08  # seconds kept at each end of a recording, where an "s" can be very faint
NAMES = ("jarvis", "smart mirror", "snowboy", "view glass")
WORD_FOLDERS = ("go", "yes", "no", "left", "right", "up", "down", "other")

# Skills whose names are a sound or two from a recorded word. The last list is for the held-out
# speakers alone. Model-labelled.
NEAR_NAMES = [
    """goat yet note lift light cup town third gate dive pour hippy mouse burn line run heaven
    sealer fix free chew usual bow hero backyard""",
    """glow guess nose loft ride pup gown beard eat fire fork nappy hose turn wine wand sever shield
    sticks treat tool vow""",
    """gold chess snow theft rice hop dawn word wait hive door harpy louse lean mine won't severn
    peeler mix tea shoe owl""",
]
# The same for NAMES.
NEAR_LONG_NAMES = [
    ("harvest", "smart meter", "snowball", "blue glass"),
    ("service", "start mirror", "slow boy", "view class"),
    ("jars", "smart mixer", "snow toy", "new grass"),
]
NEAR_WAKE_WORDS = ("commuter", "compute", "recruiter", "competitor")


class Case(NamedTuple):
    said: str
    sound: np.ndarray
    end: float  # when the voice ends, in seconds


def clips(folder, held_out):
    """(path, sound) of each recording on that side of the split."""
    paths = sorted(outside(f"speech/{folder}").glob("*.[wf]*"))
    return [
        (path, soundfile.read(path, dtype="int16")[0])
        for path in paths
        if (zlib.crc32(_speaker(path).encode()) % 3 == 0) == held_out
    ]


def names(held_out):
    """The wake word, and one of NAMES."""
    folders = {name: f"keywords/{name.replace(' ', '_')}" for name in NAMES}
    said = [(name, sound) for name in NAMES for _, sound in clips(folders[name], held_out)]
    return _addressed(said, held_out)


def words(held_out):
    """The wake word, and one everyday word."""
    said = [
        (path.name.split("_")[0] if folder == "other" else folder, sound)
        for folder in WORD_FOLDERS
        for path, sound in clips(folder, held_out)
    ]
    return _addressed(said, held_out)


def orders(held_out):
    """The wake word, and a freely worded order. What is `said` is the drink."""
    drinks = _drinks()
    return _addressed([(drinks[p.name], sound) for p, sound in clips("orders", held_out)], held_out)


def new_names(held_out):
    """(name, sound) for the recordings that could name something. "Snowboy" has two spellings."""
    said = [(path.name.split("_")[0], sound) for path, sound in clips("other", held_out)]
    for name in ("jarvis", "smart mirror", "view glass"):
        folder = f"keywords/{name.replace(' ', '_')}"
        said += [(name, sound) for _, sound in clips(folder, held_out)]
    return [(name, levelled(sound)) for name, sound in said]


def drinks():
    """A skill for each drink. One order is for a "drink", which names none."""
    return sorted({*_drinks().values()} - {"drink"})


def near_names(held_out):
    return [names.split() for names in (NEAR_NAMES if held_out else NEAR_NAMES[:-1])]


def in_babble(cases, held_out, decibels=10):
    """Over one, three or six other people talking, by turns."""
    backgrounds = [_babble(talkers, held_out) for talkers in (1, 3, 6)]
    return [
        case._replace(sound=mix(case.sound, backgrounds[at % 3], decibels, 23456 * at))
        for at, case in enumerate(cases)
    ]


def _addressed(said, held_out):
    wakes = [levelled(sound) for _, sound in clips(f"keywords/{WAKE_WORD}", held_out)]
    cases = []
    for at, (text, sound) in enumerate(said):
        sentence = join(LEAD, wakes[at % len(wakes)], 0.05 * (at % 5), levelled(sound))
        cases.append(Case(text, join(sentence, 1.5), len(sentence) / 16000 - MARGIN))
    return cases


def levelled(sound):
    """At one loudness, and cut to what is within 30 dB of the loudest, with a MARGIN."""
    loudness = sound[: len(sound) // 160 * 160].reshape(-1, 160).std(axis=1)
    start, end = 160 * (np.flatnonzero(loudness > loudness.max() / 32)[[0, -1]] + (0, 1))
    margin, gain = round(MARGIN * 16000), 1500 / sound[start:end].std()
    return (sound[max(start - margin, 0) : end + margin] * gain).clip(-32768, 32767).astype("i2")


@functools.cache
def _babble(talkers, held_out):
    talk = join(*(levelled(sound) for _, sound in clips("chatter", held_out)))
    return sum(np.roll(talk, len(talk) * at // talkers).astype(float) for at in range(talkers))


def _drinks():
    with outside("speech/orders/labels.csv").open() as file:
        return {row["file"]: row["drink"] for row in csv.DictReader(file)}


def _speaker(path):
    if "_nohash_" in path.name:
        return path.name.split("_")[-3]
    return path.name.split("-")[0] if path.suffix == ".wav" else f"{path.parent.name}/{path.stem}"
