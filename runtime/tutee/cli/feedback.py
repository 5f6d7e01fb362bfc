"""Commands for teaching a task by praise, hints, words and comparisons."""

from typing import Annotated, Any

import typer

from tutee.cli.common import Connect, Json, app, call, numbers, show, table
from tutee.errors import InputError
from tutee.feedback import Method

feedback = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(feedback, name="feedback", help="Teach a task by praise, hints and comparisons.")

Task = Annotated[str | None, typer.Option(help="By default, the one that was last used.")]


@feedback.command()
def start(
    task: str,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="FEATURE=LOW,HIGH", help="For each that is a number."),
    ] = None,
    method: Annotated[Method | None, typer.Option(help="By default, belief.")] = None,
    unattended: Annotated[
        bool | None, typer.Option(help="Try things unwatched. Only where that can do no harm.")
    ] = None,
    delay: Annotated[str | None, typer.Option(help="Your reaction time: 0.2,0.8.")] = None,
    connect: Connect = None,
) -> None:
    """Let a task learn from feedback, or change how it does."""
    call(
        connect,
        "feedback.start",
        task=task,
        ranges=dict(map(_range, ranges or ())),
        method=method,
        unattended=unattended,
        delay=None if delay is None else numbers(delay),
    )
    show(call(connect, "feedback.show", task=task), False, _described)


@feedback.command()
def stop(task: Annotated[str | None, typer.Argument()] = None, connect: Connect = None) -> None:
    """Decide from examples alone again. The feedback is kept."""
    call(connect, "feedback.stop", task=task)


@feedback.command()
def good(task: Task = None, connect: Connect = None) -> None:
    """Praise what it has just done."""
    call(connect, "feedback.give", task=task, value=1)


@feedback.command()
def bad(task: Task = None, connect: Connect = None) -> None:
    """Say that what it has just done was wrong."""
    call(connect, "feedback.give", task=task, value=-1)


@feedback.command()
def hint(actions: list[str], task: Task = None, connect: Connect = None) -> None:
    """Narrow its next decision to these actions."""
    call(connect, "feedback.hint", task=task, actions=actions)


@feedback.command()
def signal(word: str, task: Task = None, connect: Connect = None) -> None:
    """Say a word of your own before its next decision."""
    call(connect, "feedback.signal", task=task, word=word)


@feedback.command()
def compare(task: Task = None, as_json: Json = False, connect: Connect = None) -> None:
    """Have it ask which of two episodes is better."""
    asked = call(connect, "feedback.compare", task=task)
    show(asked, as_json, lambda _: f"{asked['text']}\nUse `tutee answer first`, second or same.")


@feedback.command("show")
def report(
    task: Annotated[str | None, typer.Argument()] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Who has told it what, what it thinks your words mean, and the reward that it learned."""
    show(call(connect, "feedback.show", task=task), as_json, _described)


def _range(text: str) -> tuple[str, list[float]]:
    feature, _, span = text.rpartition("=")
    if not feature or len(bounds := numbers(span)) != 2:
        raise InputError(f"{text!r} is not a range. Write it like length=0,0.3.")
    return feature, bounds


def _described(report: dict[str, Any]) -> str:
    lines = [f"{report['task']} learns from feedback, by {report['settings']['method']}."]
    for feature, (low, high) in report["settings"]["ranges"].items():
        lines.append(f"It takes {feature} to run from {low:g} to {high:g}.")
    if not report["exploring"]:
        lines.append(f"It tries nothing new until you use `tutee task watch {report['task']}`.")
    for teacher, counts in report["given"].items():
        told = ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
        lines.append(f"From {teacher or 'nobody in particular'}: {told}.")
    for meaning in report["meanings"]:
        lines.append(meaning["text"] + (f" ({meaning['teacher']})" if meaning["teacher"] else ""))
    if weights := report["reward"]:
        rows = [(w["feature"], f"{w['weight']:+.3g}", f"± {w['deviation']:.2g}") for w in weights]
        lines.append(table([("feature", "reward", ""), *rows]))
    return "\n".join(lines)
