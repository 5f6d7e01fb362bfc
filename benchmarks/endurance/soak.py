"""Half an hour of teaching, speech and runs. The voice is synthesised, and the arm simulated."""

import random
import statistics
import time
from itertools import count

import psutil

from benchmarks.endurance.kills import SPEECH
from benchmarks.harness import SHARE, Figure
from tests.daemon import Daemon, sweep
from tests.support.speech import join, model_folder, wav_bytes

NAMES = ("wave", "pour", "wipe")
PURGE_EVERY = 10  # rounds
WARM_UP = 1 / 6  # of the time, in which caches and the list of recent runs fill


def figures():
    minutes, rng, samples = 30 * SHARE, random.Random(0), []
    with Daemon(SPEECH, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        daemon("robot.enable")
        processes = {name: psutil.Process(pid) for name, pid in daemon.status["processes"].items()}
        began = time.monotonic()
        for number in count():
            one_round(daemon, NAMES[number % len(NAMES)], rng)
            if number % PURGE_EVERY == PURGE_EVERY - 1:
                daemon("history.purge")
            if (elapsed := (time.monotonic() - began) / 60) > WARM_UP * minutes:
                sizes = {name: each.memory_info().rss for name, each in processes.items()}
                stored = sum(file.stat().st_size for file in daemon.home.glob("store.sqlite*"))
                samples.append({**sizes, "disk": stored})
            if elapsed > minutes:
                break
    fifth = max(1, len(samples) // 5)
    first, last = samples[:fifth], samples[-fifth:]

    def growth(name, typical=statistics.median):
        return (typical(s[name] for s in last) - typical(s[name] for s in first)) / 1e6

    detail = ", ".join(f"{name} {growth(name):+.1f}" for name in processes)
    name = f"a {minutes:g}-minute soak of teaching, speech and runs"
    total = sum(map(growth, processes))
    yield Figure(
        f"{name}: memory grew", total, " MB", at_most=5, detail=f"{number} rounds; {detail}"
    )
    detail = (
        f"purged every {PURGE_EVERY} rounds; peak {max(s['disk'] for s in samples) / 1e6:.1f} MB"
    )
    yield Figure(
        "the same: the store's peak grew", growth("disk", max), " MB", at_most=5, detail=detail
    )


def one_round(daemon, name, rng):
    """Records a skill by voice, adds to it, plays it by voice and by text, and forgets it."""

    def hear(sentence):
        (turn,) = daemon("speech.hear", wav=wav_bytes(join(0.3, f"robot, {sentence}", 1)))
        return turn

    change = [rng.uniform(0.1, 0.3) for _ in range(6)]
    shown = sweep(1, change)
    daemon.run("robot.move", positions=shown["positions"][0])
    daemon("speech.say", text="start recording")
    daemon("robot.guide")
    daemon.guide_along(shown)
    daemon("speech.say", text=f"call this {name}")
    daemon("robot.stop")
    daemon("demo.add", skill=name, **sweep(1.2, change))
    assert daemon.finish(hear(f"do {name}"))["outcome"] == "done"
    stopped = daemon("speech.say", text=f"do {name} slower")
    hear("stop")
    daemon.finish(stopped)
    daemon("skill.forget", skill=name)
