"""Verbs that read and write files. The daemon is sent contents, and never sees a path."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutee.cli.common import (
    Connect,
    Force,
    Json,
    app,
    call,
    check_free,
    client,
    given,
    numbers,
    show,
    table,
    telling_of_warnings,
)
from tutee.cli.skills import Model, Replace, Teacher, taught_text
from tutee.client import Client
from tutee.errors import InputError

if TYPE_CHECKING:
    from tutee.formats import SkillFile
    from tutee.motion import Trajectory

SKILL_SUFFIX = ".tutee"

Units = Annotated[str | None, typer.Option(help="If the file names none: deg, cm,ms.")]


@app.command("import")
def import_files(
    name: str,
    files: Annotated[list[Path], typer.Argument(help="Recordings, or a .tutee skill file.")],
    units: Units = None,
    columns: Annotated[str | None, typer.Option(help="Their names; _ skips: t,_,j0,j1.")] = None,
    rate: Annotated[float | None, typer.Option(help="Hz, if there is no time column.")] = None,
    gripper: Annotated[str | None, typer.Option(help="Its values as CLOSED,OPEN.")] = None,
    topic: Annotated[str | None, typer.Option(help="Of a bag, or a LeRobot feature.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="LeRobot's file for the arm.")] = None,
    model: Model = None,
    replace: Replace = False,
    teacher: Teacher = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Add demonstrations from files to a skill: all of them, or none."""
    from tutee.formats import read_skill, read_trajectories
    from tutee.formats.packed import pack

    stroke = None if gripper is None else _pair(gripper)
    trajectories: list[Trajectory] = []
    recipe, skills = {}, []
    with telling_of_warnings():
        for file in files:
            if file.suffix.lower() == SKILL_SUFFIX:
                skills.append((len(trajectories), skill := read_skill(file)))
                trajectories += skill.demonstrations
                origin = given(robot=skill.robot.get("identity"), space=skill.robot.get("space"))
                recipe = {"model": skill.model, "options": skill.options, **origin}
            else:
                trajectories += read_trajectories(
                    file,
                    units,
                    columns=columns,
                    rate=rate,
                    gripper=stroke,
                    topic=topic,
                    calibration=calibration,
                )
    params = recipe | given(model=model, options=model and {}, teacher=teacher)
    if any(skill.exported for _, skill in skills):
        params["exported"] = _exported(skills, len(trajectories), keeps_model=model is None)
    with client(connect) as daemon:
        packed = [pack(trajectory) for trajectory in trajectories]
        taught = daemon.call(
            "demo.import", params, skill=name, trajectories=packed, replace=replace
        )
    show(taught, as_json, taught_text)


@app.command()
def export(
    name: str,
    file: Annotated[Path, typer.Argument(help="Ending in .tutee, .csv or .mcap.")],
    demo: Annotated[int | None, typer.Option(help="The id of a demonstration to write.")] = None,
    force: Force = False,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Write a skill for another robot (.tutee), or its learned path (.csv, .mcap)."""
    from tutee.formats import write_skill, write_trajectory
    from tutee.formats.packed import unpack
    from tutee.motion import Trajectory

    check_free(file, force)
    with client(connect) as daemon:
        if demo is not None:
            daemon.call("skill.get", skill=name)
            write_trajectory(file, unpack(daemon.call("demo.export", demo=demo)["trajectory"]))
        elif file.suffix.lower() in (".csv", ".mcap"):
            path = daemon.call("skill.preview", skill=name)
            curve = Trajectory(
                path["time"], path["positions"], path["names"], gripper=path["gripper"]
            )
            write_trajectory(file, curve)
        elif file.suffix.lower() == SKILL_SUFFIX:
            write_skill(file, _skill_file(daemon, name))
        else:
            raise InputError(f"{file} must end in .tutee, .csv or .mcap.")
    show({"file": str(file)}, as_json, f"Wrote {file}.")


@app.command()
def recognise(
    file: Path, units: Units = None, as_json: Json = False, connect: Connect = None
) -> None:
    """Say which skill a recording is."""
    from tutee.formats import read_trajectory
    from tutee.formats.packed import pack

    with telling_of_warnings():
        trajectory = read_trajectory(file, units)
    found = call(connect, "skill.recognise", trajectory=pack(trajectory))
    scores = table((name, f"{score:.2f}") for name, score in found["ranking"])
    show(found, as_json, f"It is {found['skill'] or 'none of these'}.\n{scores}")


def _skill_file(daemon: Client, name: str) -> "SkillFile":
    import msgspec

    from tutee.formats import SkillFile
    from tutee.formats.packed import unpack
    from tutee.formats.skill_file import Exported

    skill = daemon.call("skill.export", skill=name)
    demos = [daemon.call("demo.export", demo=d["demo"], span=d["span"]) for d in skill["demos"]]
    origin = " and ".join(sorted({demo["robot"] or "an unknown robot" for demo in demos}))
    return SkillFile(
        skill["skill"],
        skill["model"],
        skill["options"],
        {"identity": origin, "space": skill["space"]},
        [unpack(demo["trajectory"]) for demo in demos],
        msgspec.convert(skill["exported"], Exported),
    )


def _exported(skills: list[tuple[int, "SkillFile"]], count: int, keeps_model: bool) -> Any:
    """For `count` demonstrations, among which each skill's begin at the given index. A skill's
    fitted model and lock hold only if it is imported alone."""
    import msgspec

    from tutee.formats.skill_file import DemoDetails, Exported

    exported = Exported([DemoDetails()] * count)
    for first, skill in skills:
        if skill.exported:
            exported.demos[first : first + len(skill.demonstrations)] = skill.exported.demos
            if keeps_model and len(skill.demonstrations) == count:
                exported = skill.exported
    return msgspec.to_builtins(exported, builtin_types=[bytes])


def _pair(text: str) -> tuple[float, float]:
    if len(values := numbers(text)) != 2:
        raise InputError("Give --gripper the value when closed and the value when open: 0,0.08.")
    return values[0], values[1]
