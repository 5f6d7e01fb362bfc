"""Commands for studies of teaching: trials, ratings, and the report."""

import io
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import (
    NEGATIVE_NUMBERS,
    Connect,
    Force,
    Json,
    Yes,
    app,
    await_restart,
    call,
    client,
    show,
    table,
    write_file,
)
from tutee.errors import InputError

study = typer.Typer(help="Run trials with participants.", no_args_is_help=True)
app.add_typer(study, name="study")


@study.command()
def begin(
    name: str, participant: str, condition: str, as_json: Json = False, connect: Connect = None
) -> None:
    """Begin a trial of the study NAME, from its untouched snapshot."""
    with client(connect) as daemon:
        trial = daemon.call("study.begin", study=name, participant=participant, condition=condition)
        await_restart(daemon, daemon.boot_id)
    advice = "Enable the robot when the participant is ready."
    show(trial, as_json, f"Trial {trial['trial']} has begun. {advice}")


@study.command()
def end(as_json: Json = False, connect: Connect = None) -> None:
    """End the trial, and go back to the robot's own store."""
    with client(connect) as daemon:
        trial = daemon.call("study.end")
        await_restart(daemon, daemon.boot_id)
    show(trial, as_json, f"Trial {trial['trial']} has ended.")


@study.command(context_settings=NEGATIVE_NUMBERS)
def rate(scale: str, value: float, as_json: Json = False, connect: Connect = None) -> None:
    """Enter the teacher's rating on a scale, such as workload or trust."""
    show(call(connect, "study.rate", scale=scale, value=value), as_json, "Noted.")


@study.command("list")
def list_trials(as_json: Json = False, connect: Connect = None) -> None:
    """List the trials."""
    found = call(connect, "study.list")
    keys = ("trial", "study", "participant", "condition")
    rows = [[*map(t.get, keys), "under way" * (t == found["active"])] for t in found["trials"]]
    show(found, as_json, table([[*keys, ""], *rows]) if rows else "There are no trials yet.")


@study.command()
def export(
    participant: str,
    file: Path,
    force: Force = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Write a zip of all that is kept of one participant: their log, records and trials."""
    import msgspec

    packed = io.BytesIO()
    with client(connect) as daemon, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        found = daemon.call("study.export", participant=participant)
        archive.writestr("participant.json", msgspec.json.encode(found))
        for trial in (each["trial"] for each in found["trials"]):
            with archive.open(f"{trial}.sqlite", "w", force_zip64=True) as store:
                offset = 0
                while data := daemon.call("study.read", trial=trial, offset=offset)["data"]:
                    offset += store.write(data)
    write_file(file, [packed.getvalue()], force)
    show({"file": str(file)}, as_json, f"Wrote {file}.")


@study.command()
def erase(
    participant: str,
    yes: Yes = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Delete, for good, one participant's trials, log, feedback and calibrations."""
    if not yes:
        typer.confirm(f"This cannot be undone. Erase {participant}?", abort=True, err=True)
    erased = call(connect, "study.erase", participant=participant)
    show(erased, as_json, f"Erased {participant}. Trials deleted: {erased['trials']}.")


@app.command()
def report(
    name: Annotated[str | None, typer.Argument(help="A study. By default, all teaching.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the page and the CSVs.")] = None,
    force: Force = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Report on teaching: demonstrations, corrections, questions, time, success and ratings."""
    from tutee.formats import study_report as forms

    def printed(rows: list[dict[str, Any]]) -> str:
        return table([*map(forms.as_text, line)] for line in forms.summary(rows))

    rows = call(connect, "study.report", study=name)
    show(rows, as_json, printed)
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{out} cannot be made a folder: {error.strerror}.") from None
        write_file(out / "summary.csv", [forms.as_csv(forms.summary(rows))], force)
        write_file(out / "curves.csv", [forms.as_csv(forms.curves(rows))], force)
        write_file(out / "report.html", [forms.as_page(rows)], force)
