"""Several clients use one daemon in random order, while an observer checks the safety promises.

A seed fixes the random numbers. Which actions apply also depends on how far the arm has got, so a
failure comes with the story of its last steps.
"""

import random
from collections import Counter
from typing import NamedTuple

from tests.daemon import Daemon
from tests.support.speech import model_folder
from tests.support.stateful.actions import ACTIONS
from tests.support.stateful.answers import Answers
from tests.support.stateful.interruptions import Interruptions
from tests.support.stateful.motions import Motions
from tests.support.stateful.observer import WATCHDOG
from tests.support.stateful.sensing import Sensing
from tests.support.stateful.teaching import Teaching


class FullTrial(Answers, Interruptions, Motions, Sensing, Teaching):
    """With every action."""


class Tally(NamedTuple):
    """Counts of steps, by action."""

    taken: Counter
    effective: Counter


def run_trial(seed, steps, listens=True):
    """A broken promise raises AssertionError. Listening to speech doubles the work."""
    speech = "microphone = false\ncommand = []" if listens else "enabled = false"
    config = f"[control]\nwatchdog = {WATCHDOG}\n[speech]\n{speech}"
    tally, rng = Tally(Counter(), Counter()), random.Random(seed)
    due = dict(zip(rng.sample(range(steps * 3 // 4), len(ACTIONS)), ACTIONS, strict=True))
    with Daemon(config, tcp=True, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        trial, overdue = FullTrial(daemon, rng), []
        try:
            trial.set_up()
            for number in range(steps):
                weights = {step: weight(trial.seen) for step, weight in ACTIONS.items()}
                # Even a short trial has each of the rare actions.
                overdue += [due[number]] if number in due else []
                overdue = [step for step in overdue if not tally.taken[step.__name__]]
                step = next(filter(weights.get, overdue), None)
                step = step or rng.choices([*weights], [*weights.values()])[0]
                trial.story.append(f"-- {step.__name__}")
                tally.effective[step.__name__] += bool(step(trial))
                tally.taken[step.__name__] += 1
                trial.seen.check()
            trial.check_nothing_lost(trial.taught)
        except Exception as error:
            story = "\n".join([*trial.story, *daemon.log.splitlines()[-5:]])
            raise AssertionError(
                f"Seed {seed}, step {tally.taken.total()}: {error!r:.500}\n{story}"
            ) from error
        finally:
            trial.disk.close()
            trial.connections.close()
    return tally
