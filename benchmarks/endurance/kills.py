"""Kills one of the daemon's own processes at a random moment, while it is taught and moves."""

import random

from benchmarks.harness import Figure, sample
from tests.daemon import Daemon
from tests.support.kills import Tally, check_nothing_lost, kill_one
from tests.support.speech import model_folder

SPEECH = "[speech]\nmicrophone = false\ncommand = []\n"


def figures():
    kills, rng, tally = sample(200, 3), random.Random(0), Tally()
    with Daemon(SPEECH, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        for _ in range(kills):
            kill_one(daemon, rng.choice(["service", "control", "speech"]), rng, tally)
        check_nothing_lost(daemon, tally.acknowledged, tally)
    name = f"{kills} kills of a random process"
    detail = f"of {len(tally.acknowledged)}"
    yield Figure(f"{name}: demonstrations lost", len(tally.lost), at_most=0, detail=detail)
    yield Figure("the same: motions afterwards", tally.motions, at_most=0)
    slowest, detail = max(tally.replacements), f"of {len(tally.replacements)}"
    yield Figure(
        "the same: slowest replacement of a child", slowest, " s", at_most=3, detail=detail
    )
