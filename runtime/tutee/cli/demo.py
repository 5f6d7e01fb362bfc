"""`tutee demo`: the whole story on the built-in arm, told through the public API."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from tutee.cli._demo_sorting import sorting_story
from tutee.cli.common import app
from tutee.client import Client
from tutee.errors import TuteeError

LONGEST_START = 30.0  # seconds


@app.command()
def demo() -> None:
    """Watch the simulated arm be taught, play and ask, in a scratch home."""
    with tempfile.TemporaryDirectory(prefix="tutee-") as home, _daemon(Path(home)) as daemon:
        _heading("The robot, the hand and the teacher here are all simulated.")
        _motion_story(daemon)
        _heading("It learns a job while doing it")
        sorting_story(daemon, narrate)
        if sys.stdin.isatty() and sys.stdout.isatty():
            from tutee.console import serve

            _heading("Your turn")
            serve(
                home, announce=lambda link: narrate(f"Drag the arm at {link}\n  Ctrl-C ends this.")
            )


@contextmanager
def _daemon(home: Path) -> Iterator[Client]:
    (home / "tutee.toml").write_text("[speech]\nenabled = false\n")
    command = [sys.executable, "-P", "-m", "tutee", "run", "--sim"]
    environment = os.environ | {"TUTEE_HOME": str(home)}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env=environment, stderr=log) as process,
        Client(home, timeout=LONGEST_START) as daemon,
    ):
        try:
            deadline = time.monotonic() + LONGEST_START
            while daemon.boot_id is None:
                if process.poll() is not None or time.monotonic() > deadline:
                    problem = (home / "log").read_text()
                    raise TuteeError("unreachable", f"The daemon did not start: {problem}")
                time.sleep(0.05)
                with suppress(TuteeError):
                    daemon.call("daemon.status")
            yield daemon
        finally:
            process.terminate()


def _motion_story(daemon: Client) -> None:
    status = daemon.call("daemon.status")
    home = status["robot"]["positions"]
    narrate(f"The arm starts {status['state']}. Nothing moves until someone enables it.")
    daemon.call("robot.enable")

    _heading("Show it")
    for take, seconds in enumerate((1.6, 2.0, 1.8)):
        daemon.call("run.wait", run=daemon.call("robot.move", positions=home, speed=3)["run"])
        _say(daemon, "again" if take else "start recording")
        narrate(f"A hand guides the arm through a wave, in {seconds:g} s.")
        _wave(daemon, home, seconds, reach=0.5 + 0.02 * take)
        _say(daemon, "finish" if take else "call this wave")
    skill = daemon.call("skill.get", skill="wave")
    narrate(
        f"Three recordings became one {skill['model'].upper()} skill of {skill['duration']:.1f} s. "
        f"They differ by {skill['spread']:.3f} rad."
    )

    _heading("Ask for it")
    _outcome(daemon, _say(daemon, "do wave"))
    started = _say(daemon, "do wave slower")
    time.sleep(2.5)
    _say(daemon, "stop")
    _outcome(daemon, started)

    _heading("When it is unsure, it asks")
    goal = [skill["goal"][0] + 0.6, *skill["goal"][1:]]
    narrate("A program asks for the wave with a goal far from any that was shown.")
    started = daemon.call("skill.play", skill="wave", goal=goal)
    print(f"  robot:   {daemon.call('question.list')[0]['text']}")
    _say(daemon, "yes")
    _outcome(daemon, started)

    loop = daemon.call("daemon.status")["loop"]
    narrate(
        f"So far: {loop['ticks']} ticks at {loop['rate_hz']:g} Hz, {loop['missed']} missed, "
        f"each computed in {loop['compute_us']['p50']:.1f} µs at the median."
    )


def narrate(text: str) -> None:
    print(f"  {text}", flush=True)


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def _say(daemon: Client, text: str) -> Any:
    turn = daemon.call("speech.say", text=text)
    print(f'  teacher: "{text}"\n  robot:   {turn["reply"]}', flush=True)
    if "refused" in turn:
        raise TuteeError(turn["refused"], turn["reply"])
    return turn


def _outcome(daemon: Client, started: dict[str, Any]) -> None:
    daemon.call("run.wait", run=started["run"])
    run = daemon.call("run.get", run=started["run"])
    narrate(f"The run is {run['outcome']}, after {len(run['time'])} ticks.")


def _wave(daemon: Client, start: list[float], seconds: float, reach: float) -> None:
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < seconds + 0.2:
        share = (1 - math.cos(math.pi * min(elapsed / seconds, 1))) / 2
        lift = 0.3 * math.sin(math.pi * share)
        offsets = (reach * share, -lift, lift / 2, 0, 0.2 * math.sin(math.tau * share), 0)
        daemon.call("sim.push", positions=[a + b for a, b in zip(start, offsets, strict=True)])
        time.sleep(0.01)
