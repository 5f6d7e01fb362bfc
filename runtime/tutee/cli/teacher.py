"""Commands for who is teaching, and their style."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import Connect, Json, app, call, client, given, show
from tutee.errors import InputError
from tutee.extras import require

teachers = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(teachers, name="teacher", help="Say who teaches, and learn how their labels stray.")

Who = Annotated[str | None, typer.Option(help="By default, whoever is teaching.")]


@teachers.command("set")
def take_over(
    name: Annotated[str | None, typer.Argument(help="By default, nobody in particular.")] = None,
    connect: Connect = None,
) -> None:
    """Say who teaches from now on."""
    with client(connect) as daemon:
        daemon.call("teacher.set", teacher=name)


@teachers.command("list")
def list_all(as_json: Json = False, connect: Connect = None) -> None:
    """List the teachers who have a calibration or a note."""
    names = call(connect, "teacher.list")
    show(names, as_json, lambda _: "\n".join(names) or "Nobody has been calibrated yet.")


@teachers.command()
def calibrate(
    task: str,
    file: Annotated[Path, typer.Argument(help="A table: time, and X and right_X for each output.")],
    teacher: Who = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop their earlier runs.")] = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Learn a teacher's style from a run in which the right answers were known."""
    import numpy as np

    from tutee.formats.example_table import read_examples

    with client(connect) as daemon:
        outputs = daemon.call("task.show", task=task)["actions"]
        columns = ["time", *outputs, *(f"right_{output}" for output in outputs)]
        rows = np.array(read_examples(file, [], outputs=columns).actions)
        labels, right = np.hsplit(rows[:, 1:], 2)
        params = given(task=task, time=rows[:, 0], right=right, given=labels, teacher=teacher)
        show(daemon.call("teacher.calibrate", params | {"replace": replace}), as_json, _style_text)


@teachers.command()
def train(task: str, as_json: Json = False, connect: Connect = None) -> None:
    """Train the correcting network on a task's calibrated teachers. It needs PyTorch."""
    require("training", "Training the network")
    import numpy as np
    from rich.console import Console
    from rich.progress import Progress

    from tutee.feedback.styles import Run

    with client(connect) as daemon, Progress(console=Console(stderr=True)) as progress:
        lab = daemon.call("teacher.runs", task=task)
        bar = progress.add_task(f"Training on {len(lab['runs'])} teachers", total=None)
        from tutee.feedback.network_training import train_on_lab  # it takes seconds to load

        runs = [[Run(*np.asarray(run)) for run in each] for each in lab["runs"].values()]
        trained = train_on_lab(
            runs, lab["sizes"], lambda steps: progress.update(bar, total=steps, advance=1)
        )
        styles = daemon.call("teacher.network", task=task, network=trained.network.to_bytes())
    words = (
        f"Training removed {1 - trained.error_left:.0%} of the network's error on held-back labels."
    )
    show({"error_left": trained.error_left, "teachers": styles}, as_json, words)


@teachers.command("show")
def describe(
    name: Annotated[str | None, typer.Argument(help="By default, whoever is teaching.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Describe a teacher's style in each task."""

    def words(shown: dict[str, Any]) -> str:
        facts = [f"{fact} {value:g}" for fact, value in shown["covariates"].items()]
        styles = [*map(_style_text, shown["tasks"])] or ["They have no calibration."]
        return "\n".join([", ".join([shown["teacher"], *facts]), *styles])

    show(call(connect, "teacher.show", teacher=name), as_json, words)


@teachers.command()
def note(
    facts: Annotated[list[str], typer.Argument(help="Such as gaming=3; gaming= removes it.")],
    teacher: Who = None,
    connect: Connect = None,
) -> None:
    """Give the facts about a teacher that help to carry their style to another task."""
    try:
        pairs = (fact.split("=") for fact in facts)
        covariates = {name: float(value) if value else None for name, value in pairs}
    except ValueError:
        raise InputError("Give each fact as a name and a number, such as gaming=3.") from None
    call(connect, "teacher.note", covariates=covariates, teacher=teacher)


@teachers.command()
def forget(name: str, connect: Connect = None) -> None:
    """Remove a teacher's calibrations and note. `tutee undo` brings them back."""
    call(connect, "teacher.forget", teacher=name)


def _style_text(task: dict[str, Any]) -> str:
    origin = f" (carried from {task['carried_from']})" if task["carried_from"] else ""
    lines = [f"{task['task']}{origin}: {'; '.join(task['style'])}."]
    if task["outdated"]:
        return f"{lines[0]}\n  Now {task['outdated']}, so nothing is corrected. Calibrate again."
    for output, left in task["error_left"].items():
        verdict = "left alone, since correcting it did not help"
        if output in task["corrected"]:
            verdict = f"corrected, which removed {1 - left:.0%} of the squared error"
        lines.append(f"  {output} is {verdict} on held-back labels.")
    if task["corrected"]:
        weights = ", ".join(f"{method} {weight:.0%}" for method, weight in task["methods"].items())
        lines.append(f"  The methods' weights: {weights}.")
    return "\n".join(lines)
