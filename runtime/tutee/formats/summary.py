"""What `tutee import --dry-run` says of a recording."""

from itertools import groupby
from typing import Any

from tutee.errors import InputError
from tutee.formats.joint_matching import check_units, match_joints
from tutee.formats.options import Arm
from tutee.formats.recording import Recording
from tutee.motion import clean, repair_jumps
from tutee.motion.cleaning import active_rows

Summary = dict[str, Any]


def summarise(file: str, recording: Recording, arm: Arm | None) -> Summary:
    """How its columns were read, where its motion begins and ends, and what would refuse it."""
    demo, problem = recording.trajectory, None
    try:
        is_position = set(demo.names) == {"x", "y", "z"}
        limits = (arm.lower, arm.upper) if arm and not is_position else ()
        if arm and not is_position:
            demo = match_joints(demo, arm.joints)
        check_units(demo, *limits)
        demo, _ = repair_jumps(demo, *limits)
    except InputError as error:
        problem = str(error)
    demo = clean(demo)
    moving = demo[active_rows(demo)]
    ends = [
        {
            "time": float(moving.time[row]),
            "positions": moving.positions[row].tolist(),
            "gripper": None if moving.gripper is None else float(moving.gripper[row]),
        }
        for row in (0, -1)
    ]
    return {
        "file": file,
        "episode": recording.episode,
        "task": recording.task,
        "columns": [{"column": name, "taken_for": role} for name, role in recording.columns],
        "samples": len(demo),
        "duration": demo.duration,
        "names": demo.names,
        "begins": ends[0],
        "ends": ends[1],
        "notes": recording.notes,
        "problem": problem,
    }


def summary_text(summaries: list[Summary]) -> str:
    lines = []
    for file, group in groupby(summaries, lambda summary: summary["file"]):
        episodes = list(group)
        lines += [file, *_column_lines(episodes[0]["columns"])]
        for each in episodes:
            title = f"Episode {each['episode']}: " * (len(episodes) > 1)
            names = " ".join(each["names"])
            lines.append(
                f"{title}{each['samples']} samples of {names} over {each['duration']:.3g} s"
            )
            lines += [_end_line(word, each[word]) for word in ("begins", "ends")]
            if each["problem"]:
                lines.append(f"  It would be refused. {each['problem']}")
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "\n".join([*printable, "Nothing was imported."])


def _column_lines(columns: list[dict[str, str]]) -> list[str]:
    width = max((len(column["column"]) for column in columns), default=0)
    return [f"  {column['column']:{width}}  {column['taken_for']}" for column in columns]


def _end_line(word: str, end: dict[str, Any]) -> str:
    place = " ".join(f"{round(value, 3) + 0:g}" for value in end["positions"])
    gripper = "" if end["gripper"] is None else f", with the gripper {end['gripper']:.0%} open"
    return f"  The motion {word} at {end['time']:.3g} s, at {place}{gripper}"
