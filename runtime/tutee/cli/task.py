"""Commands for decision tasks."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import (
    NEGATIVE_NUMBERS,
    Connect,
    Json,
    app,
    call,
    client,
    follow,
    given,
    numbers,
    show,
    table,
    telling_of_warnings,
)
from tutee.errors import InputError, TuteeError

tasks = typer.Typer(help="Teach decisions: act when sure, and ask when not.", no_args_is_help=True)
app.add_typer(tasks, name="task")

PERIODS_SHOWN = 12
COUNTS = ("decisions", "questions", "checks", "corrections")

AnyTask = Annotated[str | None, typer.Argument(help="By default, every task.")]
MaxError = Annotated[float | None, typer.Option(help="Share of actions that may be wrong: 0.02.")]
Learner = Annotated[str | None, typer.Option(help="committee, gmm, neighbours, tree or svm.")]
Gate = Annotated[str | None, typer.Option(help="budget or 2009.")]


@tasks.command()
def create(
    name: str,
    features: Annotated[str, typer.Option(help="Their names: size,colour.")],
    actions: Annotated[str, typer.Option(help="Those that a client carries out.")] = "",
    motions: Annotated[str, typer.Option(help="Skills or macros that the daemon runs.")] = "",
    tolerance: Annotated[str | None, typer.Option(help="Makes the actions continuous.")] = None,
    max_error: MaxError = None,
    learner: Learner = None,
    gate: Gate = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Define a task by its features and its actions."""
    made = call(
        connect,
        "task.create",
        task=name,
        features=_names(features),
        actions=list(dict.fromkeys(_names(motions) + _names(actions))),
        motions=_names(motions),
        tolerance=None if tolerance is None else numbers(tolerance),
        max_error=max_error,
        learner=learner,
        gate=gate,
    )
    show(made, as_json, f"Created {name}.")


@tasks.command()
def configure(
    name: str,
    max_error: MaxError = None,
    learner: Learner = None,
    gate: Gate = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Change a task's error budget, learner or gate."""
    now = call(
        connect, "task.configure", task=name, max_error=max_error, learner=learner, gate=gate
    )
    show(now, as_json, f"Changed {name}.")


@tasks.command("list")
def list_all(as_json: Json = False, connect: Connect = None) -> None:
    """List the tasks."""
    show(call(connect, "task.list"), as_json, _list_text)


@tasks.command("show")
def show_task(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Autonomy, error and questions over time."""
    show(call(connect, "task.show", task=name, recent=5), as_json, _facts_text)


@tasks.command()
def forget(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Remove a task."""
    result = call(connect, "task.remove", task=name)
    show(result, as_json, f"Forgot {name}. `tutee undo` brings it back.")


@tasks.command("import")
def import_table(
    name: str,
    file: Annotated[Path, typer.Argument(help="A CSV with a header, and a row per example.")],
    label: Annotated[str | None, typer.Option(help="The column that holds the action.")] = None,
    features: Annotated[str | None, typer.Option(help="A new task's columns: size,colour.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Add a table's examples to a task. A new task is defined by the table."""
    from tutee.formats.example_table import read_examples

    with client(connect) as daemon:
        known = {each["task"].casefold(): each for each in daemon.call("task.list")}
        task = known.get(" ".join(name.casefold().split()), {})
        outputs = task["actions"] if task.get("continuous") else None
        with telling_of_warnings():
            wanted = task.get("features") or (_names(features) if features else None)
            columns, states, actions = read_examples(file, wanted, label=label, outputs=outputs)
        if not task:
            daemon.call("task.create", task=name, features=columns, actions=_named(actions))
        try:
            added = daemon.call("task.teach", task=name, states=states, actions=actions)
        except TuteeError:
            if not task:
                daemon.call("task.remove", task=name)
            raise
    show(added, as_json, f"{name} has learned from {added['examples']} more examples.")


@tasks.command(context_settings=NEGATIVE_NUMBERS)
def decide(
    name: str,
    values: Annotated[
        list[str] | None, typer.Argument(help="size=12 colour=red; by default the world's.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Act on the answer, if it asks.")] = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Make one decision. If it is a motion, the arm moves."""
    with client(connect) as daemon:
        params = given(state=_state(values) if values else None)
        decided = daemon.call("task.decide", params, task=name, wait=wait)
        show(decided, as_json, _decision_text)
        if decided["run"]:
            follow(daemon, decided, as_json)


@tasks.command(context_settings=NEGATIVE_NUMBERS)
def correct(
    name: str,
    action: Annotated[str, typer.Argument(help="The right action, or its numbers.")],
    decision: Annotated[int | None, typer.Option(help="By default, the last.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Say what a decision should have been."""
    with client(connect) as daemon:
        is_continuous = daemon.call("task.show", task=name)["continuous"]
        right = numbers(action) if is_continuous else action
        result = daemon.call("task.answer", given(decision=decision), task=name, action=right)
    show(result, as_json, "Noted.")


@tasks.command()
def undo(
    name: str,
    example: Annotated[int | None, typer.Option(help="The id of one example.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Take back a task's last answer or import."""
    undone = call(connect, "task.undo", task=name, example=example)
    what = f"the answer {undone['last']['action']}" if undone["examples"] == 1 else "an import"
    show(undone, as_json, f"Took back {what}.")


@tasks.command()
def start(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Let a task run by itself, on the features that clients publish."""
    show(call(connect, "task.start", task=name), as_json, f"Started {name}.")


@tasks.command()
def stop(name: AnyTask = None, as_json: Json = False, connect: Connect = None) -> None:
    """Suspend a task once its present motion is over."""
    show(call(connect, "task.stop", task=name), as_json, f"Suspended {name or 'every task'}.")


@tasks.command()
def watch(
    name: AnyTask = None,
    off: Annotated[bool, typer.Option("--off", help="You are no longer watching.")] = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Promise to correct every wrong action, so that it need not check."""
    words = "It will check with you now and then." if off else "Your silence now means approval."
    show(call(connect, "task.watch", task=name, watching=not off), as_json, words)


@tasks.command()
def query(
    name: str,
    kind: Annotated[str, typer.Argument(help="demonstration, label or feature.")] = "demonstration",
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Have it ask the question that would teach it most."""
    asked = call(connect, "task.query", task=name, kind=kind)
    show(asked, as_json, f"{asked['text']} Reply with `tutee answer`.")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _named(actions: list[Any]) -> list[str]:
    from tutee.tasks.actions import MAX_ACTIONS

    if len(distinct := sorted(set(actions))) > MAX_ACTIONS:
        raise InputError(
            f"The actions' column has {len(distinct)} different values. Name the right one with "
            "--label or, if they are continuous, first create the task with --tolerance."
        )
    return distinct


def _state(words: list[str]) -> list[Any] | dict[str, Any]:
    if not any("=" in word for word in words):
        return [_value(word) for word in words]
    if not all("=" in word for word in words):
        raise InputError("Name every feature, as in size=12 colour=red, or none of them.")
    return {name: _value(text) for name, _, text in (word.partition("=") for word in words)}


def _value(text: str) -> float | bool | str | None:
    with suppress(ValueError):
        return float(text)
    return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower(), text or None)


def _decision_text(decided: dict[str, Any]) -> str:
    if decided["action"] is not None:
        outcome = decided["action"]
    elif decided["lapsed"]:
        outcome = f"no action, as {decided['lapsed']}"
    else:
        outcome = "it asks"
    return f"Decision {decided['decision']}: {outcome}. {decided['reason']}"


def _doing(task: dict[str, Any]) -> str:
    state = ("running" if task["running"] else "idle") + ", watched" * task["watched"]
    return f"{state}. {task['activity']}" if task["activity"] else state


def _list_text(listed: list[dict[str, Any]]) -> str:
    if not listed:
        return "There are no tasks yet. Begin one with `tutee task create` or `tutee task import`."
    rows = [(t["task"], len(t["features"]), ", ".join(t["actions"]), _doing(t)) for t in listed]
    return table([("task", "features", "actions", "state"), *rows])


def _facts_text(facts: dict[str, Any]) -> str:
    sway = sorted(facts["relevance"].items(), key=lambda pair: -pair[1])
    outline = [
        ("task", f"{facts['task']}: {_doing(facts)}"),
        ("actions", ", ".join(facts["actions"])),
        ("features", ", ".join(f"{f} ({f'{r:.2f}' if r else 'ignored'})" for f, r in sway)),
        ("examples", facts["examples"]),
        ("budget", f"{100 * facts['max_error']:.3g}% of autonomous actions may be wrong"),
    ]
    if not facts["total"]["decisions"]:
        return table(outline)
    history, rows, first = facts["history"], [], 1
    size = math.ceil(len(history) / PERIODS_SHOWN)
    for index in range(0, len(history), size):
        count, *cells = _summed(history[index : index + size])
        rows.append((f"{first}-{first + count - 1}", *cells))
        first += count
    heads = (*COUNTS, "est. error", "autonomy", "")
    over_time = table([heads, *rows, ("all", *_summed([facts["total"]])[1:])])
    recent = "\n".join(
        f"{each['decision']}: {'asked' if each['ask'] else each['action']}. {each['reason']}"
        for each in facts["recent"]
    )
    return "\n\n".join(filter(None, (table(outline), over_time, recent)))


def _summed(periods: list[dict[str, Any]]) -> tuple[Any, ...]:
    counts = [sum(period[key] for period in periods) for key in COUNTS]
    alone = counts[0] - counts[1]
    wrong = sum(p["error"] * (p["decisions"] - p["questions"]) for p in periods)
    autonomy = alone / max(counts[0], 1)
    return *counts, f"{wrong / max(alone, 1):.1%}", f"{autonomy:.0%}", "#" * round(20 * autonomy)
