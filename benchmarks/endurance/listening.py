"""The real speech process through an hour of audio, knowing 200 skills, with Vosk alone."""

import asyncio
import itertools

import psutil

from benchmarks.harness import SHARE, Figure
from benchmarks.speech.listening import clips
from tests.support.speech import join, model_folder, wav_bytes
from tutee.processes.supervisor import Supervisor
from tutee.speech.audio import RATE
from tutee.speech.language import Vocabulary
from tutee.speech.messages import SpeechProcessSettings
from tutee.speech.process_handler import SpeechProcess

VERBS = """lift push pull turn fetch wash fold press shake slide wipe fill drop hold tilt place sort
dry pack weigh"""
THINGS = "cup plate towel box bottle drawer lid spoon handle basket"


async def listen(minutes):
    """Resident MB after each command, and the share of a core."""
    skills = [" ".join(words) for words in itertools.product(VERBS.split(), THINGS.split())]
    talk = itertools.cycle(clips("chatter"))
    parts = []
    for skill in itertools.cycle(skills[::7]):  # people talk without a break, and give orders
        parts.append(join(*itertools.islice(talk, 10), 1, f"robot, do {skill}", 1))
        if len(parts) % 5 == 0:
            parts.append(join("robot, call this sweep the floor", 1.5))
        if sum(map(len, parts)) > minutes * 60 * RATE:
            break
    sound, sizes = join(*parts), []

    async def note_size(_heard):
        sizes.append(process.memory_info().rss / 1e6)

    speech = SpeechProcess(
        Supervisor(), SpeechProcessSettings(str(model_folder()), None, "robot", None, False), print
    )
    speech.set_vocabulary(Vocabulary(skills=skills))
    speech.start()
    process = psutil.Process(speech.pid)
    await speech.hear(wav_bytes(join(0.1)), note_size)  # start-up is not listening
    wav, began = wav_bytes(sound), sum(process.cpu_times()[:2])
    await speech.hear(wav, note_size)
    share = (sum(process.cpu_times()[:2]) - began) / (len(sound) / RATE)
    await speech.close()
    return [size - len(wav) / 1e6 for size in sizes], share  # a microphone brings no file to hold


def figures():
    minutes = 60 * SHARE
    sizes, share = asyncio.run(listen(minutes))
    third = max(len(sizes) // 3, 1)
    yield Figure("listening to unbroken talk, share of a core", 100 * share, "%", at_most=15)
    yield Figure("speech process memory, most", max(sizes), " MB", at_most=250, detail="200 skills")
    growth = max(sizes[-third:]) - max(sizes[:third])
    yield Figure(
        f"growth from the first to the last third of {minutes:g} minutes", growth, " MB", at_most=10
    )
