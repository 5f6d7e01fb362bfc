"""Commands about the robot's computer: checking it, and making tutee one of its services."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tutee.cli.common import Connect, Json, app, client, local_folders, show, table
from tutee.config.folders import Folders, at_home, own_folders
from tutee.errors import InputError, TuteeError

service = typer.Typer(help="Run tutee as a systemd service.", no_args_is_help=True)
app.add_typer(service, name="service")


@app.command()
def configure(
    driver: Literal["builtin", "mujoco", "franka", "so101", "ros2", "bridge"],
    as_json: Json = False,
) -> None:
    """Write a commented tutee.toml for a robot, where `tutee run` looks for it."""
    from importlib.resources import files

    file = own_folders().config_file
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with file.open("xb") as opened:
            opened.write(files("tutee.config").joinpath(f"{driver}.toml").read_bytes())
    except OSError as error:
        advice = " Edit it, or move it away first." * file.exists()
        raise InputError(f"{file} cannot be made: {error.strerror}.{advice}") from None
    show({"file": str(file)}, as_json, f"Wrote {file}. Edit it, then run `tutee doctor`.")


@app.command()
def doctor(
    only: Annotated[list[str] | None, typer.Option(metavar="CHECK", help="Just this.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Find what is wrong with this machine or its daemon, and say how to mend it."""
    from tutee.daemon.doctor import Doctor

    with client(connect) as daemon:
        is_remote = daemon.address.startswith("tcp://")
        examiner = Doctor(None if is_remote else local_folders("Files are read", connect), daemon)
    if unknown := set(only or ()) - examiner.checks.keys():
        raise InputError(f"{unknown.pop()!r} is not one of {', '.join(examiner.checks)}.")
    checks = [{"check": name, **examiner.check(name)._asdict()} for name in only or examiner.checks]
    is_well = all(check["verdict"] != "fail" for check in checks)
    show({"ok": is_well, "checks": checks}, as_json, _findings_text)
    if not is_well:
        raise typer.Exit(1)


@service.command()
def install(
    home: Annotated[
        Path | None, typer.Option("--from", help="A TUTEE_HOME to bring along.")
    ] = None,
    root: Annotated[Path, typer.Option(help="Install into a system image here.")] = Path("/"),
    start: Annotated[bool, typer.Option("--start", help="Also start it now.")] = False,
) -> None:
    """Start tutee at every boot, with this user's skills, keys, model and configuration."""
    from tutee.daemon.install import UNIT_FILE, Installer, Person, run

    if os.geteuid() != 0:
        raise TuteeError("forbidden", 'This needs root: sudo "$(which tutee)" service install')
    root = root.resolve()
    is_live = root == Path("/")
    if start and not is_live:
        raise InputError("A service in an image cannot be started. Leave out --start.")
    if home and not home.is_dir():
        raise InputError(f"There is no folder {home} to bring along.")
    name = os.environ.get("SUDO_USER", "root")
    folder = Path(f"~{name}").expanduser()
    folders = at_home(home) if home else _places_of(name, folder)
    person = Person(name if is_live and name != "root" else None, folder, folders)
    for line in Installer(root, person).install():
        print(line, flush=True)
    if is_live:
        run("systemctl", "daemon-reload")
    if start:
        run("systemctl", "restart", UNIT_FILE.name)
        print("It is running, with the robot disabled. `tutee doctor` checks it.")
    else:
        print("End any daemon of your own, then run `sudo systemctl start tutee`.")


def _places_of(name: str, home: Path) -> Folders:
    """sudo drops the user's environment, so their folders are taken to be the usual ones."""
    if name == "root" or os.environ.get("TUTEE_HOME"):
        return own_folders()
    data = home / ".local/share/tutee"
    return Folders(home / ".config/tutee", data, data)


def _findings_text(result: dict[str, Any]) -> str:
    rows = []
    for check in result["checks"]:
        rows.append((check["verdict"], check["check"], check["finding"]))
        if check["remedy"]:
            rows.append(("", "", check["remedy"]))
    return table(rows)
