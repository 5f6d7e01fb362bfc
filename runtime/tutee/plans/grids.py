"""Finds rows, grids and layers in where things were put down.

A teacher lays each thing beside or on an earlier one. Those steps are restated as one step: the
first thing's skill, aimed at the next free cell from the object that the first was put at.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.plans import steps as s
from tutee.plans.demo_events import DemoEvent
from tutee.plans.layout import WIDTH

TOLERANCE = 0.025  # metres from its cell that a thing may land


class _Series(NamedTuple):
    """The things of one kind that were laid out from one object, in turn."""

    action: s.Run  # that laid the first
    offsets: list[Array]  # from the object


def with_grids(demos: list[list[DemoEvent]]) -> list[list[DemoEvent]]:
    for (kind, origin_kind), (series, outgrown) in _series(demos).items():
        if grid := _fitted([np.array(each.offsets) for each in series], outgrown):
            action = series[0].action
            demos = [[_restated(e, kind, origin_kind, action, grid) for e in d] for d in demos]
    return demos


def _series(demos: list[list[DemoEvent]]) -> dict[tuple[str, str], tuple[list[_Series], int]]:
    """By the kinds of thing and of object; with how many were followed by another series."""
    found: dict[tuple[str, str], list[_Series]] = defaultdict(list)
    outgrown: dict[tuple[str, str], int] = defaultdict(int)
    for events in demos:
        origins: dict[str, str] = {}
        begun: dict[tuple[str, str], dict[str, _Series]] = defaultdict(dict)
        for event in events:
            load, target, scene = event.released, event.target, event.after
            if not (load and target and isinstance(event.action, s.Run)):
                continue
            origin = origins[load] = origins.get(target, target)
            if load in scene.things and origin in scene.things:
                kinds = scene.appearances[load].kind, scene.appearances[origin].kind
                series = begun[kinds].setdefault(origin, _Series(event.action, []))
                series.offsets.append(
                    np.subtract(scene.things[load].place, scene.things[origin].place)
                )
        for kinds, own in begun.items():
            found[kinds] += own.values()
            outgrown[kinds] += len(own) - 1
    return {kinds: (series, outgrown[kinds]) for kinds, series in found.items()}


def _fitted(series: Sequence[Array], outgrown: int) -> s.Grid | None:
    """The grid that every series follows. If the teacher went on to another object, the longest
    series filled it."""
    longest = max(series, key=len)
    if len(longest) < 2 or math.dist(longest[0, :2], longest[1, :2]) < WIDTH / 2:
        return None
    for shape in _shapes(len(longest)):
        cells = np.array([shape.cell(index) for index in range(len(longest))])
        terms = np.vstack([np.c_[np.ones(len(each)), cells[: len(each)]] for each in series])
        points = np.vstack(series)
        fit = np.linalg.lstsq(terms[:, :3], points[:, :2], rcond=None)[0]
        start, along, across = ((float(x), float(y)) for x, y in fit.round(3) + 0.0)
        is_close = np.hypot(*(terms[:, :3] @ fit - points[:, :2]).T).max() < TOLERANCE
        if is_close and not (cells[:, 1].any() and math.hypot(*across) < WIDTH / 2):
            layer = (shape.per_row or 0) * (shape.rows or 0)
            rises = [each[layer:, 2] - each[:-layer, 2] for each in series if 0 < layer < len(each)]
            rise = max(round(float(np.median(np.hstack(rises))), 3), 0.0) if rises else 0.0
            grid = structs.replace(shape, start=start, along=along, across=across, rise=rise)
            if not shape.rows or rise:
                return _bounded(grid, len(longest)) if outgrown else grid
    return None


def _shapes(count: int) -> Iterator[s.Grid]:
    """Grids of unit cells, the simplest first, in which so many things reach every axis."""
    unit = s.Grid((1, 0), across=(0, 1), rise=1)
    yield unit
    for per_row in range(2, count):
        for zigzag in (False, True):
            yield structs.replace(unit, per_row=per_row, zigzag=zigzag)
    for per_row in range(2, count):
        for rows in range(1, (count - 1) // per_row + 1):
            for zigzag in (False, True) if rows > 1 else (False,):
                yield structs.replace(unit, per_row=per_row, rows=rows, zigzag=zigzag)


def _bounded(grid: s.Grid, count: int) -> s.Grid:
    if not grid.per_row:
        return structs.replace(grid, per_row=count, rows=1)
    if not grid.rows:
        return structs.replace(grid, rows=math.ceil(count / grid.per_row))
    return structs.replace(grid, layers=math.ceil(count / (grid.per_row * grid.rows)))


def _restated(
    event: DemoEvent, kind: str, origin_kind: str, action: s.Run, grid: s.Grid
) -> DemoEvent:
    load, before, after = event.released, event.before, event.after
    if not load or load not in after.things or after.appearances[load].kind != kind:
        return event
    for origin in (name for name, each in before.appearances.items() if each.kind == origin_kind):
        offset = np.subtract(after.things[load].place, before.things[origin].place)
        if (cell := before.free_cell(origin, grid)) and math.dist(cell[:2], offset[:2]) < TOLERANCE:
            return structs.replace(event, action=structs.replace(action, target=origin), grid=grid)
    return event
