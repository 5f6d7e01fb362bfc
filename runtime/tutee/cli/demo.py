"""`tutee demo`: chooses the story that suits what is installed."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from tutee.cli.common import app


@app.command()
def demo(
    builtin: Annotated[
        bool, typer.Option("--builtin", help="Show a wave and a sorting task, without physics.")
    ] = False,
    camera: Annotated[bool, typer.Option(help="Find the things with a simulated webcam.")] = True,
) -> None:
    """Watch a simulated arm be taught a job, do it and ask, in a scratch home."""
    from tutee.demo import job, motion, sorting
    from tutee.demo.running import heading, narrate, scratch_daemon

    heading("The robot and the teacher here are simulated.")
    if not (builtin or find_spec("mujoco")):
        narrate("Physics and the camera are left out. For those, `pip install 'tutee[mujoco]'`.")
        builtin = True
    elif camera and not builtin and not (camera := _can_find_things()):
        narrate("The camera is left out, so the simulator says where things are.")
        extra = "" if find_spec("onnxruntime") else "`pip install 'tutee[camera]'`, and then "
        narrate(f"To include it, run {extra}`tutee camera install`.")
    config = '[robot]\ndriver = "builtin"' if builtin else job.config(camera)
    with (
        tempfile.TemporaryDirectory(prefix="tutee-") as home,
        scratch_daemon(Path(home), config) as daemon,
    ):
        if builtin:
            motion.motion_story(daemon)
            heading("It learns a job while doing it")
            sorting.sorting_story(daemon, narrate)
        else:
            job.JobStory(daemon, camera).tell()
        if sys.stdin.isatty() and sys.stdout.isatty():
            from tutee.console import serve

            heading("Your turn")
            serve(home, announce=lambda link: narrate(_invitation(link, home)))


def _invitation(link: str, home: str) -> str:
    return (
        f"Teach it in a browser, at {link}\n"
        f"  Or from another terminal: {sys.argv[0]} --connect {home} say help\n"
        "  Ctrl-C ends the demo, and deletes what it was taught."
    )


def _can_find_things() -> bool:
    try:
        from tutee.vision.model import is_installed
    except ImportError:
        return False
    return is_installed()
