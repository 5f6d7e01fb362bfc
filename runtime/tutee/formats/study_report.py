"""A report on teaching, from what `study.report` gives: as CSV, and as a page that stands alone."""

import csv
import html
import io
from collections.abc import Iterable, Sequence
from typing import Any

from tutee.extras import require

Row = dict[str, Any]

WHO = ("study", "condition", "teacher", "trial")
COUNTS = ("demonstrations", "corrections", "feedback", "questions", "teaching_seconds")
RESULTS = ("runs", "actions", "success_rate")
CURVES = {"success_rate": "Success rate", "autonomy": "Autonomy"}

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Teaching report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #202124; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }}
table {{ border-collapse: collapse; display: block; overflow-x: auto }}
th, td {{ padding: .35rem .7rem; border-bottom: 1px solid #dadce0; text-align: left }}
svg {{ width: 100%; height: auto }}
</style>
<h1>Teaching report</h1>
<table>{table}</table>
<p>Teaching time is spent recording, or before an answer. A success is a run that was done, or an
action that the robot chose and nobody corrected. Autonomy is what it did, over that plus what it
asked.</p>
<h2>Learning curves</h2>
{curves}
</html>
"""


def summary(rows: Sequence[Row]) -> list[list[Any]]:
    """A header, and then a line for each trial or teacher."""
    keys, scales = (*WHO, *COUNTS, *RESULTS), sorted({s for row in rows for s in row["ratings"]})
    lines = [[*(row[key] for key in keys), *map(row["ratings"].get, scales)] for row in rows]
    return [[*keys, *(f"rating: {scale}" for scale in scales)], *lines]


def curves(rows: Sequence[Row]) -> list[list[Any]]:
    keys = ("minutes", *CURVES)
    lines = [
        [*(row[key] for key in WHO), *(point[key] for key in keys)]
        for row in rows
        for point in row["curve"]
    ]
    return [[*WHO, *keys], *lines]


def as_csv(lines: Iterable[Sequence[Any]]) -> bytes:
    """A leading ' keeps a spreadsheet from running, or reinterpreting, a name."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value and not value[0].isalpha() else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, line) for line in lines)
    return text.getvalue().encode("utf-8-sig")


def as_text(value: Any) -> str:
    return (
        "" if value is None else f"{round(value, 2):g}" if isinstance(value, float) else str(value)
    )


def as_page(rows: Sequence[Row]) -> bytes:
    def line(tag: str, cells: Iterable[Any]) -> str:
        return (
            "<tr>" + "".join(f"<{tag}>{html.escape(as_text(c))}</{tag}>" for c in cells) + "</tr>"
        )

    header, *lines = summary(rows)
    table = line("th", (name.replace("_", " ") for name in header))
    table += "".join(line("td", cells) for cells in lines)
    return PAGE.format(table=table, curves=_drawn(rows)).encode()


def _drawn(rows: Sequence[Row]) -> str:
    """A line for each row, in its condition's colour. The lettering is outlines, not text."""
    require("plots", "The report's page")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    groups = [row["condition"] or row["teacher"] or "nobody named" for row in rows]
    colours = {group: f"C{number}" for number, group in enumerate(dict.fromkeys(groups))}
    handles = {}
    for panel, (key, title) in zip(figure.subplots(1, 2), CURVES.items(), strict=True):
        for row, group in zip(rows, groups, strict=True):
            points = [(p["minutes"], p[key]) for p in row["curve"] if p[key] is not None]
            if points:
                (handles[group],) = panel.plot(
                    *zip(*points, strict=True), "o-", color=colours[group]
                )
        panel.set(title=title, xlabel="minutes", ylim=(-0.05, 1.05))
        panel.spines[["top", "right"]].set_visible(False)
    for label in figure.legend(handles.values(), handles, loc="outside right upper").get_texts():
        label.set_parse_math(False)
    drawing = io.StringIO()
    figure.savefig(
        drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "<svg" + drawing.getvalue().partition("<svg")[2]
