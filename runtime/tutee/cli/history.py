"""Commands that list the changes to what was taught, and go back on them."""

from datetime import datetime
from typing import Annotated, Any

import typer

from tutee.cli.common import Connect, Json, Yes, app, call, show, table

ChangeId = Annotated[int | None, typer.Argument(help="An id from `tutee history`.")]
Whose = Annotated[str | None, typer.Option(help="In place of the present teacher.")]


@app.command()
def history(
    name: Annotated[str | None, typer.Argument(help="Only this skill's, task's or plan's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many.")] = 20,
    before: Annotated[int | None, typer.Option(help="Only those older than this id.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """List the changes to what was taught, newest first."""
    changes = call(connect, "history.list", limit=limit, before=before, subject=name)
    rows = table([("id", "when", "teacher", "change"), *map(_change_row, changes)])
    show(changes, as_json, rows if changes else "There are no changes.")


@app.command()
def undo(
    change: ChangeId = None, teacher: Whose = None, as_json: Json = False, connect: Connect = None
) -> None:
    """Take back a change; by default the present teacher's last."""
    result = call(connect, "history.undo", change=change, teacher=teacher)
    show(result, as_json, f"{'Redid' if result['redone'] else 'Undid'} {_named(result)}.")


@app.command()
def redo(
    change: ChangeId = None, teacher: Whose = None, as_json: Json = False, connect: Connect = None
) -> None:
    """Bring back a change that was undone; by default the present teacher's last."""
    result = call(connect, "history.redo", change=change, teacher=teacher)
    show(result, as_json, f"Redid {_named(result)}.")


@app.command()
def versions(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """List the versions that a skill has had."""
    found = call(connect, "skill.versions", skill=name)
    rows = [
        (v["version"], v["change"] + " (plays)" * v["plays"] + " (undone)" * v["undone"])
        for v in found
    ]
    show(found, as_json, table([("version", "made by"), *rows]))


@app.command()
def revert(name: str, version: int, as_json: Json = False, connect: Connect = None) -> None:
    """Return a skill to one of its versions."""
    facts = call(connect, "skill.revert", skill=name, version=version)
    show(facts, as_json, f"{facts['skill']} now plays as version {version} did.")


@app.command()
def purge(yes: Yes = False, as_json: Json = False, connect: Connect = None) -> None:
    """Delete, for good, what was removed and the old versions of skills."""
    if not yes:
        typer.confirm("Nothing can be undone afterwards. Purge?", abort=True, err=True)
    result = call(connect, "history.purge")
    show(result, as_json, f"Freed {result['freed_bytes'] / 1e6:.1f} MB.")


def _change_row(change: dict[str, Any]) -> tuple[object, ...]:
    when = f"{datetime.fromtimestamp(change['at']):%Y-%m-%d %H:%M}"
    summary = change["summary"] + " (undone)" * change["undone"]
    return change["id"], when, change["teacher"] or "-", summary


def _named(result: dict[str, Any]) -> str:
    return str(result["change"]) + (f", by {result['teacher']}" if result["teacher"] else "")
