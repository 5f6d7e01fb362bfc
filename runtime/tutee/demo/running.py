"""The demo's daemon, and how the demo speaks to it and to the user."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from tutee.client import Client
from tutee.errors import TuteeError

LONGEST_WAIT = 60.0  # seconds, for the daemon or the camera
# A busy laptop can hold the service up for longer than a robot's own computer may.
SETTINGS = "[speech]\nenabled = false\n[control]\nwatchdog = 2.0\n"


@contextmanager
def scratch_daemon(home: Path, config: str) -> Iterator[Client]:
    (home / "tutee.toml").write_text(f"{config}\n{SETTINGS}")
    command = [sys.executable, "-P", "-m", "tutee", "run"]
    environment = os.environ | {"TUTEE_HOME": str(home)}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env=environment, stderr=log) as process,
        Client(home, timeout=LONGEST_WAIT) as daemon,
    ):
        try:
            deadline = time.monotonic() + LONGEST_WAIT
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


def narrate(text: str) -> None:
    print(f"  {text}", flush=True)


def heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)


def say(daemon: Client, text: str) -> Any:
    turn = daemon.call("speech.say", text=text)
    print(f'  teacher: "{text}"\n  robot:   {turn["reply"]}', flush=True)
    if "refused" in turn:
        raise TuteeError(turn["refused"], turn["reply"])
    return turn
