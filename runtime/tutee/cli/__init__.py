"""The `tutee` commands. Each imports what is heavy only when it runs, so `tutee stop` is quick."""

import sys
from importlib import import_module

import typer

from tutee.cli.common import TOPICS, app, report
from tutee.errors import TuteeError


def load() -> typer.Typer:
    for modules in TOPICS.values():
        for module in modules:  # each adds its commands to the app
            import_module(f"{__name__}.{module}")
    return app


def main() -> None:
    words = _key_first(sys.argv[1:])
    try:
        _narrowed(load(), set(words))(words)
    except TuteeError as error:
        report(error)
        sys.exit(1)


def _key_first(words: list[str]) -> list[str]:
    """--key belongs to `tutee` itself, but people put it beside the command's --connect."""
    if "--key" not in words[:-1]:
        return words
    at = words.index("--key")
    return words[at : at + 2] + words[:at] + words[at + 2 :]


def _narrowed(whole: typer.Typer, words: set[str]) -> typer.Typer:
    """Keeps only the commands that are named, if any: building all takes a fifth of a quick one."""
    commands = [
        command
        for command in whole.registered_commands
        if (command.name or getattr(command.callback, "__name__", "")) in words
    ]
    groups = [group for group in whole.registered_groups if group.name in words]
    if commands or groups:
        whole.registered_commands, whole.registered_groups = commands, groups
    return whole
