"""Commands for the camera."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli.common import (
    Connect,
    Force,
    Json,
    NoWait,
    app,
    call,
    check_free,
    client,
    follow,
    listed,
    numbers,
    show,
    table,
    tell,
    write_file,
)
from tutee.errors import InputError, TuteeError
from tutee.text import escaped

camera = typer.Typer(help="Set up the camera, and show it things.", no_args_is_help=True)
app.add_typer(camera, name="camera")

STARTING = 15.0  # seconds that `test` waits for a first frame


@camera.command()
def install() -> None:
    """Fetch and verify the model that tells things apart."""
    from tutee.vision import check_extra

    check_extra()
    from tutee.vision import model

    model.install()
    print("The model is in Hugging Face's cache. Try the camera with `tutee camera test`.")


@camera.command("test")
def try_camera(as_json: Json = False, connect: Connect = None) -> None:
    """Say what the daemon's camera sees, or what is wrong."""
    deadline = time.monotonic() + STARTING
    with client(connect) as daemon:
        status = daemon.call("camera.status")
        while status["is_starting"] and time.monotonic() < deadline:
            time.sleep(0.2)
            status = daemon.call("camera.status")
    show(status, as_json, _status_text)
    if status["problem"]:
        raise typer.Exit(1)


@camera.command()
def tag(
    number: Annotated[int, typer.Argument(help="0 is for calibrating.")] = 0,
    file: Annotated[Path | None, typer.Option(help="By default, tag-NUMBER.svg.")] = None,
    force: Force = False,
) -> None:
    """Write a tag to print."""
    from tutee.config.settings import own_settings
    from tutee.vision import check_extra

    check_extra()
    from tutee.vision.tags import tag_svg

    settings, file = own_settings().camera, file or Path(f"tag-{number}.svg")
    edges = (each.edge for each in settings.tags.values() if each.number == number)
    edge = next(edges, None) or settings.tag_edge
    write_file(file, [tag_svg(number, edge, settings.tag_family).encode()], force)
    tell(f"Print {file} at its own size, so that its black square is {1000 * edge:g} mm wide.")


@camera.command()
def calibrate(no_wait: NoWait = False, as_json: Json = False, connect: Connect = None) -> None:
    """Find the camera's lens and pose, from a tag that the arm holds. It asks before it moves."""
    with client(connect) as daemon:
        try:
            started = daemon.call("camera.calibrate")
        except TuteeError as error:
            if error.code == "no_tag" and not Path("tag-0.svg").exists():
                tag()
            raise
        follow(daemon, started, as_json, not no_wait)


@camera.command("table")
def learn_table(connect: Connect = None) -> None:
    """Show it the table with nothing on it."""
    call(connect, "camera.learn_table")
    print("I know the empty table. Now show me things, one at a time.")


@camera.command()
def learn(
    name: str,
    pixel: Annotated[str | None, typer.Option(metavar="COLUMN,ROW", help="On the thing.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Show it a thing: the only new one on the table, or the one at a pixel."""
    place = None if pixel is None else [round(each) for each in numbers(pixel)]
    if place is not None and len(place) != 2:
        raise InputError("Give --pixel as a column and a row, such as 320,240.")
    shown = call(connect, "camera.learn", name=name, pixel=place)
    show(shown, as_json, escaped(shown["text"]))


@camera.command()
def forget(name: str, connect: Connect = None) -> None:
    """Remove every view of a thing."""
    call(connect, "camera.forget", name=name)
    print("It is forgotten. `tutee undo` takes that back.")


@camera.command()
def picture(
    file: Annotated[Path, typer.Argument(help="A JPEG file to write.")],
    marked: Annotated[bool, typer.Option(help="Draw what was found.")] = True,
    force: Force = False,
    connect: Connect = None,
) -> None:
    """Save what the camera sees."""
    check_free(file, force)
    write_file(file, [call(connect, "camera.picture", marked=marked)], force)


def _status_text(status: dict[str, Any]) -> str:
    calibration, size = status["calibration"], status["size"]
    error = calibration and calibration["error"]
    rows = {
        "problem": status["problem"],
        "frames": size and f"{size[0]} × {size[1]}; the last took {status['seconds']:.2f} s",
        "calibration": calibration
        and (f"good to about {1000 * error:.1f} mm" if error else "as given"),
        "table": calibration
        and ("known" if status["knows_table"] else "not shown yet; run `tutee camera table`"),
        "things": ", ".join(f"{name} ({n} views)" for name, n in status["things"].items()),
    }
    seen = (
        (each["name"], f"at {listed(each['pose'][:3])}" + ", behind the arm" * each["is_hidden"])
        for each in status["seen"]
    )
    return table([*((name, text) for name, text in rows.items() if text), *seen])
