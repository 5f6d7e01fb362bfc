"""Commands for the keys that admit clients over TCP. They work on files, and need no daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tutee.cli.common import Json, app, local_folders, show, table
from tutee.client.credentials import Credentials, hex_key
from tutee.config.files import as_owner_of
from tutee.errors import InputError, TuteeError

if TYPE_CHECKING:
    from tutee.api.keys import Keyring

keys = typer.Typer(help="Manage who may connect over TCP.", no_args_is_help=True)
app.add_typer(keys, name="keys")

Role = Literal["operator", "sensor", "viewer"]
ROLES = "An operator may do anything; a viewer, look; a sensor, use world.*. All may stop."


@keys.command()
def create(
    name: str,
    role: Annotated[Role | None, typer.Option(help=f"Admit it at once. {ROLES}")] = None,
    server: Annotated[
        str | None, typer.Option(help="Away from the robot: the daemon's public key.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="By default, NAME.key.")] = None,
    as_json: Json = False,
) -> None:
    """Make a client's key file."""
    _check_name(name)
    if role and server:
        raise InputError("A key is admitted on the robot's computer, so leave out --role here.")
    if not server:
        with _keyring() as keyring:
            server = keyring.server_public()
    made, file = Credentials.create(server), output or Path(f"{name}.key")
    made.save(file)
    if "SUDO_UID" in os.environ and os.geteuid() == 0:
        os.chown(file, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)
    if role:
        try:
            _admit(name, role, made.public)
        except TuteeError:
            file.unlink()
            raise
        advice = f"It is admitted as {role}. Move it to the client, and name it with TUTEE_KEY."
    else:
        advice = f"On the robot's computer, run:\ntutee keys admit {name} {made.public} --role ROLE"
    result = {"name": name, "file": str(file), "public": made.public, "role": role}
    show(result, as_json, f"Made {file}, which is secret. {advice}")


@keys.command()
def admit(
    name: str,
    public_key: str,
    role: Annotated[Role, typer.Option(help=ROLES)],
    as_json: Json = False,
) -> None:
    """Let a key in."""
    _check_name(name)
    _admit(name, role, hex_key(public_key))
    show({"name": name, "role": role}, as_json, f"Admitted {name} as {role}.")


@keys.command("list")
def list_keys(as_json: Json = False) -> None:
    """Show the daemon's public key, and the keys that are admitted."""
    from msgspec import to_builtins

    with _keyring() as keyring:
        result = {"server": keyring.server_public(), "keys": to_builtins(keyring.keys())}
    show(result, as_json, _list_text)


@keys.command()
def revoke(name: str, as_json: Json = False) -> None:
    """Shut a key out, at once, even where it is connected."""
    with _keyring() as keyring:
        keyring.revoke(name)
    show({"name": name}, as_json, f"Revoked {name}.")


@contextmanager
def _keyring() -> Iterator["Keyring"]:
    from tutee.api.keys import Keyring

    folders = local_folders("Keys are managed")
    with as_owner_of(folders.data):
        yield Keyring(folders.keys)


def _admit(name: str, role: Role, public: str) -> None:
    from tutee.api.keys import Key

    with _keyring() as keyring:
        keyring.admit(Key(name, role, public))


def _check_name(name: str) -> None:
    if not (
        name[:1].isalnum() and len(name) < 64 and all(c.isalnum() or c in "-_.@" for c in name)
    ):
        raise InputError("A key's name is up to 63 letters, digits and - _ . @, such as laptop-2.")


def _list_text(result: dict[str, Any]) -> str:
    admitted = table(key.values() for key in result["keys"]) or "No key is admitted."
    return f"The daemon's public key is {result['server']}\n{admitted}"
