"""Commands for whole jobs: show one, read it, change it, run it."""

from typing import Annotated, Any

import typer

from tutee.cli.common import (
    Connect,
    Json,
    NoWait,
    Speed,
    app,
    call,
    client,
    follow,
    given,
    show,
    table,
)

plan = typer.Typer(no_args_is_help=True, help="Teach, read and run whole jobs.")
app.add_typer(plan, name="plan")


def _told(told: dict[str, Any]) -> str:
    how = told["question_id"] and "Answer with `tutee answer`, then run `tutee plan ask` for more."
    return "\n".join(filter(None, (told["words"], told["question"], how)))


def _outline(graph: dict[str, Any], current: str | None = None) -> str:
    return table(
        (">" * (node["step"] == current), node["step"], "  " * node["depth"] + node["text"])
        for node in graph["nodes"][1:-1]
    )


@plan.command("list")
def list_plans(as_json: Json = False, connect: Connect = None) -> None:
    """Every plan, whether it was said or shown."""
    show(call(connect, "macro.list"), as_json, lambda plans: "\n".join(plans) or "No plans yet.")


@plan.command("show")
def show_plan(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """A plan's steps by number, and the recoveries that it knows."""

    def words(details: dict[str, Any]) -> str:
        recoveries = [f"Recovery for {each}" for each in details["recoveries"]]
        questions = [details["question"], *(f"Unsettled: {e}" for e in details["unsettled"])]
        return "\n".join(filter(None, (_outline(details["graph"]), *recoveries, *questions)))

    show(call(connect, "plan.get", plan=name), as_json, words)


@plan.command()
def begin(
    name: str,
    replace: Annotated[bool, typer.Option("--replace", help="Drop what was shown before.")] = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Begin to show a job: command its steps, guide the arm, or only arrange the things."""
    begun = call(connect, "plan.begin", plan=name, replace=replace)
    lines = [f"Show {name}, and then run `tutee plan finish`.", *begun["notes"]]
    show(begun, as_json, "\n".join(lines))


@plan.command()
def finish(as_json: Json = False, connect: Connect = None) -> None:
    """End the demonstration, learn the job, and read it back."""
    show(call(connect, "plan.finish"), as_json, _told)


@plan.command()
def ask(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Read a job back, with the next question that its demonstrations leave open."""
    show(call(connect, "plan.ask", plan=name), as_json, _told)


@plan.command()
def signals(as_json: Json = False, connect: Connect = None) -> None:
    """The signals that plans have set."""
    show(call(connect, "plan.signals"), as_json, lambda on: "\n".join(on) or "No signal is on.")


@plan.command()
def cancel(as_json: Json = False, connect: Connect = None) -> None:
    """Throw the demonstration away."""
    show(call(connect, "plan.cancel"), as_json, "Threw the demonstration away.")


@plan.command()
def correct(
    name: str,
    things: Annotated[str, typer.Argument(help='In words, such as "red cup".')],
    to: Annotated[str | None, typer.Option(help="Where they go. Without it, they stay.")] = None,
    relation: Annotated[
        str, typer.Option(help="on, left of, right of, behind, in front of")
    ] = "on",
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Say where some things go, or that they are to be left alone."""
    told = call(connect, "plan.correct", plan=name, things=things, to=to, relation=relation)
    show(told, as_json, _told)


@plan.command()
def goal(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Replace a demonstrated job's steps by what they were for."""
    show(call(connect, "plan.infer_goal", plan=name), as_json, _told)


@plan.command("run")
def run_plan(
    name: str,
    speed: Speed = None,
    no_wait: NoWait = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Run a plan from its beginning. Ctrl-C stops the arm."""
    with client(connect) as daemon:
        follow(
            daemon, daemon.call("macro.play", given(macro=name, speed=speed)), as_json, not no_wait
        )


@plan.command()
def resume(no_wait: NoWait = False, as_json: Json = False, connect: Connect = None) -> None:
    """Go on with the plan that was stopped, keeping anything shown since as its recovery."""
    with client(connect) as daemon:
        follow(daemon, daemon.call("plan.resume"), as_json, not no_wait)


@plan.command()
def progress(as_json: Json = False, connect: Connect = None) -> None:
    """The plan that is running, or ran last, with its step marked."""

    def words(now: dict[str, Any] | None) -> str:
        if not now:
            return "No plan has run yet."
        state = "running" if now["run"] else "can be resumed" if now["can_resume"] else "ended"
        return f"{now['what']}: {state}\n{_outline(now['graph'], now['step'])}"

    show(call(connect, "plan.progress"), as_json, words)


@plan.command()
def forget(name: str, as_json: Json = False, connect: Connect = None) -> None:
    """Remove a plan."""
    result = call(connect, "macro.forget", macro=name)
    show(result, as_json, f"Forgot {name}. `tutee undo` brings it back.")
