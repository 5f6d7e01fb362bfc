"""Commands that take the store out and put it back, and that show what led to a fault."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import typer

from tutee.cli.common import (
    Connect,
    Force,
    Json,
    answers,
    app,
    await_restart,
    call,
    client,
    local_folders,
    show,
    table,
    write_file,
)
from tutee.client import Client
from tutee.config.files import as_owner_of, replace_file
from tutee.config.folders import Folders
from tutee.errors import InputError

CHUNK = 2**20


@app.command()
def backup(
    file: Path, force: Force = False, as_json: Json = False, connect: Connect = None
) -> None:
    """Save everything that was taught in one file, while the daemon carries on."""
    with client(connect) as daemon:
        write_file(file, _fetch(daemon), force)
    show({"file": str(file)}, as_json, f"Saved {file}, {file.stat().st_size / 1e6:.1f} MB.")


@app.command()
def restore(file: Path, as_json: Json = False, connect: Connect = None) -> None:
    """Put a backup in the place of the store, which is kept. Works without a daemon too."""
    try:
        source = file.open("rb")
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    with source, client(connect) as daemon:
        if daemon.address.startswith("tcp://") or answers(daemon):
            kept = _send(daemon, source)
        else:
            kept = _restore_unattended(local_folders("A store is mended", connect), source)
    where = f"The store that it replaced is {kept}, in the daemon's data folder."
    show({"kept": kept}, as_json, f"Restored {file}. {where}")


@app.command()
def repair(as_json: Json = False, connect: Connect = None) -> None:
    """Replace each damaged store by what is sound in it. Stop the daemon first."""
    from tutee.store import restoring

    folders = local_folders("A store is mended", connect)
    with _in_place_of_the_daemon(folders):
        repaired = restoring.repair(folders.store)
    lines = [
        f"{each.store} was damaged: {each.damage}. Left out: "
        f"{', '.join([*each.lost, 'whatever could not be read'])}. The old file is {each.kept}."
        for each in repaired
    ]
    advice = "Check the skills and the obstacles before the arm moves."
    show(
        [each._asdict() | {"store": str(each.store), "kept": str(each.kept)} for each in repaired],
        as_json,
        "\n".join([*lines, advice]) if repaired else "No store is damaged.",
    )


@app.command()
def faults(
    fault: Annotated[str | None, typer.Argument(help="Save this one's ticks as CSV.")] = None,
    output: Annotated[Path | None, typer.Option(help="By default, FAULT.csv.")] = None,
    force: Force = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """List the latest faults, or save the ticks that led to one."""
    if fault:
        file = output or Path(f"{fault}.csv")
        write_file(file, [call(connect, "fault.get", fault=fault)["csv"]], force)
        show({"file": str(file)}, as_json, f"Saved {file}.")
    else:
        listing = call(connect, "fault.list")
        rows = table((each["fault"], each["reason"]) for each in listing)
        show(listing, as_json, rows or "There has been no fault.")


def _fetch(daemon: Client) -> Iterator[bytes]:
    transfer, offset = daemon.call("backup.begin")["transfer"], 0
    while data := daemon.call("backup.read", transfer=transfer, offset=offset)["data"]:
        offset += len(data)
        yield data


def _send(daemon: Client, source: IO[bytes]) -> str:
    transfer, offset = daemon.call("restore.begin")["transfer"], 0
    for data in iter(partial(source.read, CHUNK), b""):
        daemon.call("restore.write", transfer=transfer, offset=offset, data=data)
        offset += len(data)
    kept: str = daemon.call("restore.finish", transfer=transfer)["kept"]
    await_restart(daemon, daemon.boot_id)
    return kept


def _restore_unattended(folders: Folders, source: IO[bytes]) -> str:
    from tutee.store.errors import store_errors
    from tutee.store.restoring import stage, take_staged

    with _in_place_of_the_daemon(folders):
        copy = folders.data / "restore.part"
        with store_errors(folders.store):
            replace_file(copy, iter(partial(source.read, CHUNK), b""))
        kept = stage(copy, folders.store)
        take_staged(folders.store)
    return str(kept.relative_to(folders.data))


@contextmanager
def _in_place_of_the_daemon(folders: Folders) -> Iterator[None]:
    from tutee.daemon.folder_lock import claim

    with as_owner_of(folders.data):
        lock = claim(folders._replace(sockets=folders.data))
        try:
            yield
        finally:
            os.close(lock)
