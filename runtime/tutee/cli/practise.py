"""Commands that improve a skill without showing it again."""

import select
import sys
import termios
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from tutee.cli.common import (
    Connect,
    Json,
    NoWait,
    app,
    call,
    client,
    given,
    listed,
    numbers,
    show,
    table,
    tell,
)
from tutee.client import Client
from tutee.errors import InputError, TuteeError

Text = str | None
Judge = Literal["comparison", "rating", "cost"]
Space = Literal["tool", "joints"]

CHANGES = ("higher", "lower", "left", "right", "forward", "back", "slower", "faster")


@app.command()
def practise(
    name: Annotated[Text, typer.Argument(help="The skill.")] = None,
    judge: Annotated[Judge | None, typer.Option(help="By default, comparison.")] = None,
    trials: Annotated[int | None, typer.Option(help="25, or 60 for a cost.")] = None,
    vary: Annotated[Space | None, typer.Option(help="By default, tool.")] = None,
    pace: Annotated[bool, typer.Option("--pace", help="Vary the timing too.")] = False,
    radius: Annotated[
        float | None, typer.Option(help="Metres or radians that it may stray.")
    ] = None,
    reset: Annotated[Text, typer.Option(help="A skill that puts things back.")] = None,
    no_reset: Annotated[bool, typer.Option("--needs-no-reset", help="Wait for nobody.")] = False,
    speed: float | None = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the last one.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="End it, and keep the best trial.")] = False,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Try variations of a skill, say how each went, and keep the best. Ctrl-C stops the arm."""
    if bool(name) + resume + keep != 1:
        raise InputError("Give one of a skill's name, --resume and --keep.")
    if keep:
        show(call(connect, "practice.finish"), as_json, lambda result: result["text"])
        return
    params = given(trials=trials, reset=reset or no_reset or None, speed=speed)
    if name:
        params |= given(skill=name, judge=judge, vary=vary, pace=pace, radius=radius)
    with client(connect) as daemon:
        try:
            run = daemon.call("practice.start" if name else "practice.resume", params)["run"]
            if no_wait:
                show({"run": run}, as_json, lambda _: f"Run {run} has begun.")
                return
            _attend(daemon, run)
        except KeyboardInterrupt:
            daemon.call("robot.stop")
        progress = daemon.call("practice.get")
        if not progress["result"]:
            reason = (
                daemon.call("run.wait", run=progress["run"])["reason"] if progress["run"] else ""
            )
            raise TuteeError("stopped", f"{reason} Go on with --resume, or end it with --keep.")
    show(progress["result"], as_json, lambda result: result["text"])


@app.command()
def advise(
    change: Annotated[Text, typer.Argument(help=", ".join(CHANGES))] = None,
    where: Annotated[
        Text, typer.Argument(help="there, start, middle, end, 0.3 or 0.3,0.6.")
    ] = None,
    by: Annotated[float | None, typer.Option(help="Metres, or how many times.")] = None,
    skill: Annotated[Text, typer.Option(help="By default, the last that ran.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Change a stretch of a skill, as a new version. Nothing moves.

    With no change, the robot says where the next demonstration would help most.
    """
    if change and change.lower() not in CHANGES:
        raise InputError(f"{change!r} is not advice. Choose from {', '.join(CHANGES)}.")
    place: object = where and where.lower()
    if where and not where.isalpha():
        phases = numbers(where)
        place = phases[0] if len(phases) == 1 else phases
    result = call(
        connect,
        "skill.advise",
        change=change and change.lower(),
        where=place,
        amount=by,
        skill=skill,
    )
    show(result, as_json, _advised)


def _advised(result: dict[str, Any]) -> str:
    places = [(name, listed(place)) for name, place in (result["places"] or {}).items()]
    return f"{result['text']}\n{table(places)}" if places else result["text"]


@app.command()
def judge(verdict: Literal["good", "bad"], as_json: Json = False, connect: Connect = None) -> None:
    """Say how the last run of a skill went, so that it learns when to ask."""
    result = call(connect, "skill.judge", good=verdict == "good")
    show(result, as_json, f"Noted: that run of {result['skill']} was {verdict}.")


@app.command()
def compare(
    name: str,
    before: Annotated[int | None, typer.Argument(help="By default, the one before.")] = None,
    after: Annotated[int | None, typer.Argument(help="By default, the one that plays.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Say how two versions of a skill differ."""
    show(call(connect, "skill.compare", skill=name, before=before, after=after), as_json, _compared)


def _compared(result: dict[str, Any]) -> str:
    rows = [
        (side["version"], f"{side['duration']:.2f} s", side["teacher"] or "-", side["change"])
        for side in (result["before"], result["after"])
    ]
    gap = "The tool takes the same path."
    if result["apart"] >= 1e-3:
        gap = f"The tool's paths are {1000 * result['apart']:.0f} mm apart at most, "
        gap += f"at {result['phase']:.0%} of the way."
    return f"{table([('version', 'duration', 'teacher', 'made by'), *rows])}\n{gap}"


def _attend(daemon: Client, run: str) -> None:
    """Puts each question to the terminal. A voice or another client may answer it first."""
    shown, typing = None, True
    while daemon.call("run.get", run=run, ticks=False)["outcome"] in ("waiting", "running"):
        question = next((q for q in daemon.call("question.list") if q["run"] == run), None)
        if question and question["question"] != shown:
            shown, options = question["question"], ", ".join(question["options"]) or "a number"
            if sys.stdin.isatty():  # what was typed while the arm moved answers nothing
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            tell(f"{question['text']} [{options}]")
        if select.select([sys.stdin] if question and typing else [], [], [], 0.05)[0] and question:
            line = _read_line()
            typing = bool(line)
            if line.strip():
                _answer(daemon, question, line.strip())


def _read_line() -> str:
    """Unbuffered, so that `select` still sees the lines that a pipe has sent ahead."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        return keys.readline().decode(errors="replace")


def _answer(daemon: Client, question: dict[str, Any], typed: str) -> None:
    answer: object = "yes" if typed.lower() in ("ready", "y") else typed
    with suppress(ValueError):
        answer = typed if question["options"] else float(typed)
    try:
        daemon.call("question.answer", question=question["question"], answer=answer)
    except TuteeError as error:
        tell(error)
