"""Commands about the daemon itself."""

import json
import math
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import Connect, Json, app, call, client, listed, show, table
from tutee.errors import InputError


@app.command()
def run(
    sim: Annotated[bool, typer.Option("--sim", help="Use the built-in simulated arm.")] = False,
    config: Annotated[Path | None, typer.Option(help="In place of the home's tutee.toml.")] = None,
) -> None:
    """Run the daemon, in the foreground."""
    # BLAS threads would cost memory, and compete with the loop for the cores.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    from tutee.config.folders import own_folders
    from tutee.config.settings import own_settings

    settings = own_settings(config)
    from tutee.daemon import main

    main.run(own_folders(), settings.simulated() if sim else settings)


@app.command()
def status(as_json: Json = False, connect: Connect = None) -> None:
    """Show the robot's state, and why it is so."""
    show(call(connect, "daemon.status"), as_json, _status_text)


@app.command()
def watch(
    topics: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Print events as they happen."""
    with (
        client(connect) as daemon,
        daemon.events(*topics or ()) as events,
        suppress(KeyboardInterrupt),
    ):
        for topic, event in events:
            show({"topic": topic, **event}, as_json, _event_text)


@app.command("call")
def call_method(
    method: str,
    params: Annotated[str, typer.Argument(help="A JSON object.")] = "{}",
    as_json: Annotated[bool, typer.Option("--json", help="Print a refusal as JSON too.")] = False,
    connect: Connect = None,
) -> None:
    """Call any method of the API, and print its result as JSON."""
    try:
        values = dict(json.loads(params))
    except (ValueError, TypeError) as error:
        raise InputError(
            f'The parameters must be JSON, such as {{"skill": "pour"}}: {error}'
        ) from None
    with client(connect) as daemon:
        print(json.dumps(daemon.call(method, values), default=bytes.hex))


def _status_text(status: dict[str, Any]) -> str:
    robot, loop, run = status["robot"], status["loop"], status["run"]
    recording = status["recording"]
    scheduling = "real-time" if loop["realtime"] else "not real-time"
    rows = {
        "state": f"{status['state']}: {status['reason']}",
        "robot": robot["model"] + (" (simulated)" if robot["simulated"] else ""),
        "joints": listed(robot["positions"]),
        "force": robot["force"]
        and f"{math.hypot(*robot['force']):.0f} N, of {robot['force_limit']:g} allowed",
        "gripper": robot["gripper"] is not None and f"{robot['gripper']:.2f} open",
        "run": run and f"{run['what']}: {run['outcome']}. {run['reason']}",
        "recording": recording["state"] != "none"
        and f"{recording['state']}, {recording['samples']} samples. {recording['problem']}",
        "questions": status["questions"] and f"{status['questions']} open; see `tutee questions`",
        "skills": str(status["skills"]),
        "loop": f"{loop['rate_hz']:g} Hz, {scheduling}; {loop['ticks']} ticks, "
        f"{loop['missed']} missed; p99 {loop['late_us']['p99']:.0f} µs late",
        "speech": status["speech"]["problem"] or f"listening to {status['speech']['microphone']}",
        "advice": loop["advice"],
        "warning": " ".join(status["warnings"]),
    }
    return table((name, text) for name, text in rows.items() if text)


def _event_text(event: dict[str, Any]) -> str:
    facts = (f"{key}={value}" for key, value in event.items() if value and key != "topic")
    return f"{time.strftime('%X')}  {event['topic']}  {'  '.join(facts)}"
