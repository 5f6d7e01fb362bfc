"""Commands that read and write files. The daemon is sent contents, and never sees a path."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutee.cli.common import (
    Connect,
    Force,
    Json,
    answers,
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
    from tutee.formats import Arm, SkillFile

SKILL_SUFFIX = ".tutee"
MAX_DEMONSTRATIONS = 200  # as `demo.import` takes
EFFORT_LEFT_OUT = (
    " Its effort was left out, since it would be read back as a force to learn, and may not be one."
    " A .tutee file keeps it."
)

Units = Annotated[str | None, typer.Option(help="If the file names none: deg, cm,ms.")]


@app.command("import")
def import_files(
    name: str,
    files: Annotated[list[Path], typer.Argument(help="Recordings, or a .tutee skill file.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how they are read.")] = False,
    units: Units = None,
    columns: Annotated[str | None, typer.Option(help="Their names; _ skips: t,_,j0,j1.")] = None,
    joints: Annotated[str | None, typer.Option(help="Which columns they are: 'left_*'.")] = None,
    objects: Annotated[
        str | None, typer.Option(help="Whose poses to read: cube,bin or 'cube=object[0]'.")
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Hz, if there is no time column.")] = None,
    gripper: Annotated[str | None, typer.Option(help="Its values as CLOSED,OPEN.")] = None,
    rotation: Annotated[str | None, typer.Option(help="rotvec, rpy, ZYX, wxyz, xyzw.")] = None,
    wrench_frame: Annotated[str | None, typer.Option(help="base or tool.")] = None,
    topic: Annotated[str | None, typer.Option(help="Of a bag, or a LeRobot feature.")] = None,
    task: Annotated[str | None, typer.Option(help="Of a data set: a number, or words.")] = None,
    episodes: Annotated[str | None, typer.Option(help="Of a data set: 0,3-5.")] = None,
    span: Annotated[str | None, typer.Option(help="The seconds to keep, as FROM,TO.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="LeRobot's file for the arm.")] = None,
    model: Model = None,
    replace: Replace = False,
    teacher: Teacher = None,
    as_json: Json = False,
    connect: Connect = None,
) -> None:
    """Add demonstrations from files to a skill: all of them, or none."""
    from tutee.formats import Recording, read_recordings, read_skill
    from tutee.formats.skill_file import READ_WHOLE
    from tutee.formats.summary import summarise, summary_text
    from tutee.formats.trajectory_bytes import pack

    options = given(
        columns=columns,
        joints=joints,
        objects=objects,
        rate=rate,
        gripper=_pair(gripper, "--gripper the value when closed and the value when open: 0,0.08"),
        rotation=rotation,
        wrench_frame=wrench_frame,
        topic=topic,
        task=task,
        episodes=episodes,
        span=_pair(span, "--span the first second to keep and the last: 0,2.5"),
        calibration=calibration,
    )
    with client(connect) as daemon:
        arm = None if dry_run and not answers(daemon) else _arm(daemon)
        found: list[tuple[Path, Recording]] = []
        recipe, skills = {}, []
        with telling_of_warnings():
            for file in files:
                if file.suffix.lower() == SKILL_SUFFIX:
                    if episodes or span:
                        raise InputError(READ_WHOLE)
                    skills.append((len(found), skill := read_skill(file)))
                    recordings = [Recording(demo, i) for i, demo in enumerate(skill.demonstrations)]
                    origin = given(
                        robot=skill.robot.get("identity"), space=skill.robot.get("space")
                    )
                    recipe = {"model": skill.model, "options": skill.options, **origin}
                else:
                    recordings = read_recordings(file, units, arm=arm, **options)
                found += [(file, recording) for recording in recordings]
        if dry_run:
            summaries = [summarise(str(file), recording, arm) for file, recording in found]
            show({"recordings": summaries}, as_json, summary_text(summaries))
            return
        if len(found) > MAX_DEMONSTRATIONS:
            raise InputError(
                f"These are {len(found)} demonstrations, and a skill takes {MAX_DEMONSTRATIONS}. "
                "Choose some, as in --episodes 0-49.",
                "too_large",
            )
        params = recipe | given(model=model, options=model and {}, teacher=teacher)
        if skills:
            params["exported"] = _exported(skills, len(found), keeps_model=model is None)
        packed = [pack(recording.trajectory) for _, recording in found]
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
    from tutee.formats.trajectory_bytes import unpack
    from tutee.motion import Trajectory

    check_free(file, force)
    note = ""
    with client(connect) as daemon:
        if demo is not None:
            daemon.call("skill.get", skill=name)
            found = daemon.call("demo.export", demo=demo)
            shown = unpack(found["trajectory"])
            if shown.effort is not None and not found["teaches_force"]:
                shown, note = shown.replace(effort=None), EFFORT_LEFT_OUT
            write_trajectory(file, shown)
        elif file.suffix.lower() in (".csv", ".mcap"):
            path = daemon.call("skill.preview", skill=name)
            curve = Trajectory(path["time"], path["positions"], path["names"])
            write_trajectory(file, curve.replace(gripper=path["gripper"], effort=path["effort"]))
        elif file.suffix.lower() == SKILL_SUFFIX:
            write_skill(file, _skill_file(daemon, name))
        else:
            raise InputError(f"{file} must end in .tutee, .csv or .mcap.")
    show({"file": str(file)}, as_json, f"Wrote {file}.{note}")


@app.command()
def recognise(
    file: Path, units: Units = None, as_json: Json = False, connect: Connect = None
) -> None:
    """Say which skill a recording is."""
    from tutee.formats import read_trajectory
    from tutee.formats.trajectory_bytes import pack

    with telling_of_warnings():
        trajectory = read_trajectory(file, units)
    found = call(connect, "skill.recognise", trajectory=pack(trajectory))
    scores = table((name, f"{score:.2f}") for name, score in found["ranking"])
    show(found, as_json, f"It is {found['skill'] or 'none of these'}.\n{scores}")


def _skill_file(daemon: Client, name: str) -> "SkillFile":
    import msgspec

    from tutee.formats import SkillFile
    from tutee.formats.skill_file import Exported
    from tutee.formats.trajectory_bytes import unpack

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
    fitted model, lock and told force hold only if it is imported alone."""
    import msgspec

    from tutee.formats.skill_file import DemoDetails, Exported

    exported = Exported([DemoDetails()] * count)
    for first, skill in skills:
        length, identity = len(skill.demonstrations), skill.robot.get("identity") or ""
        own = skill.exported or Exported([DemoDetails(robot=identity, effort="unchecked")] * length)
        exported.demos[first : first + length] = own.demos
        if length == count:
            exported = (
                own if keeps_model else Exported(own.demos, force=own.force, frames=own.frames)
            )
    return msgspec.to_builtins(exported, builtin_types=[bytes])


def _arm(daemon: Client) -> "Arm":
    from tutee.formats import Arm

    robot, geometry = daemon.call("daemon.status")["robot"], daemon.call("robot.describe")
    limits = robot["limits"]
    return Arm(robot["joints"], limits["lower"], limits["upper"], geometry["kinematics"])


def _pair(text: str | None, wanted: str) -> tuple[float, float] | None:
    if text is None:
        return None
    if len(values := numbers(text)) != 2:
        raise InputError(f"Give {wanted}.")
    return values[0], values[1]
