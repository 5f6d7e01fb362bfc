"""Commands that teach, inspect and manage skills."""

import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import (
    Connect,
    Json,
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
from tutee.cli.robot import Holding
from tutee.client import Client
from tutee.errors import InputError, TuteeError

UNNAMED = "Add it to a skill with `tutee keep NAME`, or run `tutee discard`."

Model = Annotated[str | None, typer.Option(help="auto, dmp, rhythmic, gmr, hmm or ds.")]
Replace = Annotated[bool, typer.Option("--replace", help="Drop the earlier demonstrations.")]
Teacher = Annotated[str | None, typer.Option(help="Who gave the demonstration.")]


@app.command()
def record(
    name: str,
    seconds: Annotated[
        float | None, typer.Option(min=0, max=1800, help="In place of Enter.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="A tracked object, not the arm.")] = None,
    guide: Annotated[
        bool, typer.Option(help="With --no-guide, something else moves the arm, such as a pendant.")
    ] = True,
    holding: Holding = False,
    replace: Replace = False,
    teacher: Teacher = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Guide the arm by hand, and add that to a skill.

    The space bar closes and opens the gripper. Enter or Ctrl-C ends the recording."""
    with client(connect) as daemon:
        status = daemon.call("daemon.status")
        if status["recording"]["state"] != "none":
            raise TuteeError("recording", f"There is a recording already. {UNNAMED}")
        guides = guide and source is None and status["state"] not in ("guiding", "moving")
        if guides:
            daemon.call("robot.guide", holding=holding)
        try:
            has_gripper = guide and source is None and status["robot"]["gripper"] is not None
            _record(daemon, seconds, has_gripper, given(source=source, teacher=teacher))
        finally:
            if guides:
                daemon.call("robot.stop")
        show(finish_recording(daemon, name, replace), as_json, taught_text)


def _record(
    daemon: Client, seconds: float | None, has_gripper: bool, params: dict[str, Any]
) -> None:
    daemon.call("record.start", params)
    with suppress(KeyboardInterrupt):
        if seconds is None:
            _obey_keys(daemon, has_gripper)
        else:
            tell("Recording.")
            time.sleep(seconds)
    daemon.call("record.end")


def _obey_keys(daemon: Client, has_gripper: bool) -> None:
    """Until Enter. The gripper opens again as far as it was open, or else fully."""
    from tutee.world.body import CLOSED_BELOW

    opened = 1.0
    with _single_keys():
        space = "the space bar to close or open the gripper, and " * has_gripper
        tell(f"Recording. Press {space}Enter to finish.")
        while (key := sys.stdin.read(1)) not in ("", "\n"):
            if key == " " and has_gripper:
                robot = daemon.call("daemon.status")["robot"]
                if is_open := robot["gripper"] > CLOSED_BELOW and robot["grip"] != "grasped":
                    opened = robot["gripper"]
                try:
                    daemon.call("robot.gripper", opening=0 if is_open else opened)
                except TuteeError as error:
                    tell(error)


@contextmanager
def _single_keys() -> Iterator[None]:
    """A terminal otherwise passes on nothing until Enter."""
    if not sys.stdin.isatty():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


def finish_recording(daemon: Client, name: str, replace: bool = False) -> Any:
    try:
        return daemon.call("record.finish", skill=name, replace=replace)
    except TuteeError as error:
        if error.code == "no_motion":  # it would only be in the way of the next try
            daemon.call("record.cancel")
        if error.code in ("no_motion", "not_recording"):
            raise
        raise TuteeError(error.code, f"{error} The recording waits. {UNNAMED}") from None


@app.command()
def keep(
    name: str, replace: Replace = False, as_json: Json = False, connect: Connect = None
) -> None:
    """Add the recording that has no name yet to a skill."""
    with client(connect) as daemon:
        show(finish_recording(daemon, name, replace), as_json, taught_text)


@app.command()
def discard(as_json: Json = False, connect: Connect = None) -> None:
    """Throw away the recording that has no name yet."""
    show(call(connect, "record.cancel"), as_json, "Threw the recording away.")


@app.command()
def skills(as_json: Json = False, connect: Connect = None) -> None:
    """List the skills."""
    show(call(connect, "skill.list"), as_json, _skills_text)


@app.command("show")
def show_skill(
    name: str,
    plot: Annotated[Path | None, typer.Option(help="Draw it into a PNG, SVG or PDF file.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Show how a skill was fitted: its error, its spread, and what was set aside."""
    with client(connect) as daemon:
        facts = daemon.call("skill.get", skill=name)
        if plot:
            _draw(daemon.call("skill.preview", skill=name, demos=True), plot)
    show(facts, as_json, _facts_text)


@app.command()
def fit(
    name: str,
    model: Model = None,
    option: Annotated[list[str] | None, typer.Option(help="Such as n_basis=80.")] = None,
    space: Annotated[str | None, typer.Option(help="auto, joints or pose.")] = None,
    frames: Annotated[
        str | None, typer.Option(help="The objects to follow, such as cube,bin; or none, or auto.")
    ] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Fit a skill again, with another model, options or objects."""
    options = dict(map(_option, option)) if option else None
    settings = {"model": model, "options": options, "space": space, "frames": _frames(frames)}
    facts = call(connect, "skill.fit", skill=name, **settings)
    show(facts, as_json, _facts_text)


@app.command()
def press(
    name: str,
    force: Annotated[str, typer.Argument(help="Newtons; or harder, gentler or as-shown.")],
    direction: Annotated[str | None, typer.Option(help="In the base frame: 0,0,-1.")] = None,
    insert: Annotated[
        float | None, typer.Option(metavar="METRES", help="It puts a peg this far into a hole.")
    ] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Say how hard a skill presses, as a new version. 0 is not at all. Nothing moves."""
    change = force.lower().replace("-", "_")
    if change in ("harder", "gentler", "as_shown"):
        params: dict[str, Any] = {"change": change}
    elif len(newtons := numbers(force)) == 1:
        params = {"force": newtons[0]}
    else:
        raise InputError("Give one force in newtons; or harder, gentler or as-shown.")
    along = direction and numbers(direction)
    result = call(connect, "skill.press", skill=name, direction=along, insert=insert, **params)
    show(result, as_json, lambda changed: changed["text"])


@app.command()
def split(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Cut a skill's last demonstration into primitives, and teach each as "NAME 1", ..."""
    with client(connect) as daemon:
        facts = daemon.call("skill.get", skill=name)
        parts = daemon.call("demo.split", demo=facts["demos"][-1]["demo"], prefix=facts["skill"])
    rows = [(f"{part['begin']:.1f} to {part['end']:.1f} s", part["skill"]) for part in parts]
    show(parts, as_json, table(rows))


@app.command()
def rename(name: str, to: str, as_json: Json = False, connect: Connect = None) -> None:
    """Give a skill another name."""
    named = call(connect, "skill.rename", skill=name, to=to)
    show(named, as_json, "\n".join([f"{name} is now {to}.", *named["notes"]]))


@app.command()
def forget(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Remove a skill."""
    result = call(connect, "skill.forget", skill=name)
    show(result, as_json, f"Forgot {name}. `tutee undo` brings it back.")


def taught_text(taught: dict[str, Any]) -> str:
    count = len(taught["demos"])
    added = f"Added {count} demonstration{'s' * (count != 1)} to {taught['skill']}"
    follows = f" It follows {', '.join(taught['frames'])}." * bool(taught["frames"])
    return "\n".join([f"{added}, fitted as {taught['model']}.{follows}", *taught["notes"]])


def _frames(text: str | None) -> list[str] | str | None:
    if text is None or text == "auto":
        return text
    return [] if text == "none" else [name.strip() for name in text.split(",")]


def _option(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise InputError(f"Write the option {text!r} as NAME=NUMBER.") from None


def _skills_text(found: list[dict[str, Any]]) -> str:
    if not found:
        return "There are no skills yet. Try `tutee record NAME`, or `tutee import NAME FILE`."
    rows = [(s["skill"], s["model"], s["demos"], f"{s['duration']:.1f} s") for s in found]
    return table([("skill", "model", "demonstrations", "duration"), *rows])


def _facts_text(facts: dict[str, Any]) -> str:
    unit = "m" if "qw" in facts["names"] else "rad"
    rows = [
        ("skill", f"{facts['skill']}, version {facts['version']}" + " (locked)" * facts["locked"]),
        ("model", f"{facts['model']} of {' '.join(facts['names'])}, {facts['duration']:.2f} s"),
        ("objects", ", ".join(facts["frames"])),
        ("start", listed(facts["start"])),
        ("goal", listed(facts["goal"])),
        ("fit error", f"{facts['error']:.3g} {unit}, in a path of {facts['size']:.3g} {unit}"),
        ("spread", f"{facts['spread']:.3g} {unit}"),
        *((contact["kind"], _contact_text(contact)) for contact in facts["contacts"]),
        *((f"demonstration {n}", _demo_text(demo)) for n, demo in enumerate(facts["demos"], 1)),
        *(("note", note) for note in facts["notes"]),
    ]
    return table(row for row in rows if row[1])


def _contact_text(contact: dict[str, Any]) -> str:
    phases = f"from {contact['begin']:.0%} to {contact['end']:.0%}"
    along = " ".join(f"{value:z.2f}" for value in contact["direction"])
    return f"{phases}, along {along}" + f", up to {contact['force']:.1f} N" * bool(contact["force"])


def _demo_text(demo: dict[str, Any]) -> str:
    use = f"set aside: {demo['set_aside']}" if demo["set_aside"] else "used"
    return f"id {demo['demo']}, {'left out' if demo['left_out'] else use}"


def _draw(preview: dict[str, Any], path: Path) -> None:
    import numpy as np

    from tutee.motion import Trajectory, plot

    def trajectory(curve: dict[str, Any]) -> Trajectory:
        return Trajectory(curve["time"], curve["positions"], preview["names"])

    demos = [trajectory(demo) for demo in preview["demos"]]
    forces = (
        None if preview["force"] is None else [c["force"] for c in (preview, *preview["demos"])]
    )
    plot(demos, trajectory(preview), np.array(preview["spread"]), path, forces)
