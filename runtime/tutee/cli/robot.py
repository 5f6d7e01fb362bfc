"""Commands that move the arm, or answer it."""

import sys
from typing import Annotated, Any

import typer

from tutee.cli.common import (
    NEGATIVE_NUMBERS,
    Connect,
    Json,
    NoWait,
    Speed,
    app,
    call,
    client,
    follow,
    given,
    numbers,
    show,
    table,
)
from tutee.errors import InputError, TuteeError
from tutee.protocol import DIRECTIONS
from tutee.text import escaped

GRIPS = {
    "grasped": "It holds something.",
    "empty": "It closed on nothing.",
    "moving": "It is still moving.",
}

Holding = Annotated[
    bool, typer.Option("--holding", help="You are holding the arm, so it may go limp.")
]


@app.command()
def enable(as_json: Json = False, connect: Connect = None) -> None:
    """Let the robot move, from where it is. Also recovers from a fault."""
    show(call(connect, "robot.enable"), as_json, _state_text)


@app.command()
def disable(as_json: Json = False, connect: Connect = None) -> None:
    """Brake, and take no more motion. The arm stays up."""
    show(call(connect, "robot.disable"), as_json, _state_text)


@app.command()
def stop(as_json: Json = False, connect: Connect = None) -> None:
    """Brake and hold."""
    show(call(connect, "robot.stop"), as_json, "Stopped.")


@app.command()
def guide(holding: Holding = False, as_json: Json = False, connect: Connect = None) -> None:
    """Let the arm be moved by hand, until `tutee stop`."""
    show(call(connect, "robot.guide", holding=holding), as_json, _state_text)


@app.command()
def play(
    name: str,
    goal: Annotated[str | None, typer.Option(help="Joints, or a pose: 0.1,-1.2,...")] = None,
    at: Annotated[str | None, typer.Option(help="The object to aim at.")] = None,
    speed: Speed = None,
    duration: Annotated[float | None, typer.Option(help="Seconds.")] = None,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Play a skill. Ctrl-C stops the arm."""
    params = given(skill=name, goal=goal and numbers(goal), at=at, speed=speed, duration=duration)
    with client(connect) as daemon:
        follow(daemon, daemon.call("skill.play", params), as_json, not no_wait)


@app.command(context_settings=NEGATIVE_NUMBERS)
def move(
    values: Annotated[list[str], typer.Argument(help="Joint positions, in radians.")],
    pose: Annotated[bool, typer.Option("--pose", help="They are x y z [qw qx qy qz].")] = False,
    speed: Speed = None,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Move gently to joint positions, or to a pose. Ctrl-C stops the arm."""
    params = given(speed=speed) | {"pose" if pose else "positions": numbers(" ".join(values))}
    with client(connect) as daemon:
        follow(daemon, daemon.call("robot.move", params), as_json, not no_wait)


@app.command(context_settings=NEGATIVE_NUMBERS)
def touch(
    direction: Annotated[list[str], typer.Argument(help=f"{', '.join(DIRECTIONS)}; or x y z.")],
    force: Annotated[float | None, typer.Option(help="Newtons to press with.")] = None,
    distance: Annotated[float | None, typer.Option(help="Metres after which to give up.")] = None,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Move the tool slowly until it touches something. Ctrl-C stops the arm."""
    params = given(direction=_direction(" ".join(direction)), force=force, distance=distance)
    with client(connect) as daemon:
        follow(daemon, daemon.call("robot.touch", params), as_json, not no_wait)


@app.command(context_settings=NEGATIVE_NUMBERS)
def surface(
    place: Annotated[
        list[str] | None, typer.Argument(help="Its height, or x y z. With none, it is taken away.")
    ] = None,
    facing: Annotated[str, typer.Option(help=f"{', '.join(DIRECTIONS)}; or x,y,z.")] = "up",
    stiffness: Annotated[float | None, typer.Option(help="Newtons a metre.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Give the built-in arm a table or a wall to touch."""
    surfaces = []
    if place:
        point = values if len(values := numbers(" ".join(place))) > 1 else [0, 0, *values]
        surfaces = [given(point=point, normal=_direction(facing), stiffness=stiffness)]
    result = call(connect, "sim.surfaces", surfaces=surfaces)
    show(result, as_json, "It is there to touch." if place else "There is nothing to touch.")


@app.command()
def reach(
    name: Annotated[str, typer.Argument(help="An object that is in sight.")],
    legible: Annotated[bool, typer.Option("--legible", help="Show early which it is.")] = False,
    above: Annotated[float | None, typer.Option(help="Metres over it: 0.1.")] = None,
    speed: Speed = None,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Take the tool to a point over an object. Ctrl-C stops the arm."""
    params = given(to=name, legible=legible, above=above, speed=speed)
    with client(connect) as daemon:
        follow(daemon, daemon.call("robot.reach", params), as_json, not no_wait)


@app.command()
def gripper(
    opening: Annotated[float, typer.Argument(min=0, max=1, help="0 is closed, and 1 open.")],
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Open or close the gripper."""
    result = call(connect, "robot.gripper", opening=opening)
    show(result, as_json, GRIPS.get(result["grip"], "Done."))


@app.command()
def pause(as_json: Json = False, connect: Connect = None) -> None:
    """Bring the run to rest on its path."""
    show(call(connect, "run.pause"), as_json, "Paused.")


@app.command()
def resume(as_json: Json = False, connect: Connect = None) -> None:
    """Go on with the paused run."""
    show(call(connect, "run.resume"), as_json, "Resumed.")


@app.command()
def questions(as_json: Json = False, connect: Connect = None) -> None:
    """List the robot's open questions."""
    show(call(connect, "question.list"), as_json, _questions_text)


@app.command(context_settings=NEGATIVE_NUMBERS)
def answer(
    reply: Annotated[str, typer.Argument(help="yes, no, an option, or numbers.")],
    question: Annotated[str | None, typer.Option(help="Its id, from `tutee questions`.")] = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Answer the robot's question."""
    with client(connect) as daemon:
        found = [q for q in daemon.call("question.list") if question in (None, q["question"])]
        if len(found) != 1:
            choose = "Choose with --question:\n" if found else ""
            raise TuteeError("unknown_question", choose + _questions_text(found))
        if question is None and found[0]["replaces"]:
            _confirm_meant(found[0], reply)
        value = reply if found[0]["options"] else numbers(reply)
        result = daemon.call("question.answer", question=found[0]["question"], answer=value)
    show(result, as_json, f"{found[0]['text']} {reply}")


def _direction(text: str) -> list[float]:
    if text.isalpha() and text.lower() not in DIRECTIONS:
        raise InputError(f"{text} is no direction. Give x y z, or one of {', '.join(DIRECTIONS)}.")
    return list(DIRECTIONS.get(text.lower()) or numbers(text))


def _confirm_meant(question: dict[str, Any], reply: str) -> None:
    """The answer may be meant for the question that this one replaced."""
    notice = (
        f"An earlier question has ended. The open one is a new one: {escaped(question['text'])}"
    )
    if not sys.stdin.isatty():
        way_out = f"To answer that, add --question {question['question']}."
        raise TuteeError("question_changed", f"{notice} {way_out}")
    typer.confirm(f"{notice}\nAnswer {reply} to that?", abort=True, err=True)


def _state_text(result: dict[str, Any]) -> str:
    return f"The robot is {result['state']}."


def _questions_text(found: list[dict[str, Any]]) -> str:
    rows = ((each["question"], each["text"], "/".join(each["options"])) for each in found)
    return table(rows) or "No question is open."
