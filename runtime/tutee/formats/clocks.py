"""Finds a recording's clock among its columns, and turns it into seconds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.formats.columns import NAME_THE_COLUMNS, PRESUMED_TIME, Column, Naming
from tutee.formats.options import ReadOptions
from tutee.formats.units import UNITS, kind_of_unit
from tutee.formats.vocabulary import JOINT, TIME, TOOL, shared_start


def is_clock(column: Column) -> bool:
    if column.naming is not Naming.LABEL or column.categories:
        return False
    parts = set(column.words)
    if parts & TIME == {"t"} and kind_of_unit(column.unit) != "time":
        # But not joint_6_t, O_T_EE[0] or t_x.
        return parts.isdisjoint(JOINT | TOOL | {"x", "y", "z"}) and not column.words[-1].isdecimal()
    return bool(parts & TIME) or kind_of_unit(_with_unit(column).unit) == "time"


def read_clock(
    clocks: Sequence[Column], beside: str, options: ReadOptions
) -> tuple[Array, list[Column]]:
    """Seconds for each row, and the columns that gave them. `beside` names a position's column."""
    if not clocks:
        raise InputError(
            "No column is called time. Give the samples per second with --rate. "
            f"Or: {NAME_THE_COLUMNS}"
        )

    def rank(column: Column) -> tuple[bool, bool, int, int]:
        """A message's stamp says when it was measured; other clocks, when it arrived."""
        parts = column.words
        topic = shared_start([column.name, beside]).rpartition("/")[0]
        is_stamp = "stamp" in parts and (topic or not column.name.startswith("/"))
        return not is_stamp, TIME.isdisjoint(parts), -len(topic), len(set(parts) - TIME)

    ranked = sorted(clocks, key=rank)
    readings = (_reading(clock, clocks) for clock in ranked)
    first = next(readings)
    values, used = first if _runs(first[0]) else next((r for r in readings if _runs(r[0])), first)
    if not np.isfinite(values).any():
        raise InputError(f"{_called(used[0])} is empty. Give --rate in its place.")
    size = 1.0 if len(used) > 1 else _unit_size(used[0], values, options)
    return (values - np.nanmin(values)) * size, used


def check_advances(clock: Column, time: Array) -> None:
    time = time[np.isfinite(time)]
    steps = np.diff(time)
    if not len(steps):
        raise InputError("It holds only one sample. A motion needs at least two.")
    if (steps != 0).mean() < 0.25:
        raise InputError(
            f"{_called(clock)} does not advance from row to row. "
            "If seconds and nanoseconds stand apart, name the columns, as in "
            "--columns secs,nsecs,j0,j1,j2. Otherwise give the samples per second with --rate."
        )
    if clock.name == PRESUMED_TIME and len(steps) > 10:
        slow, fast = np.percentile(steps[steps != 0], [10, 90])
        if slow < fast / 12:
            raise InputError(
                f"{_called(clock)} moves like a joint. If there is no time column, give the "
                f"samples per second with --rate. Or: {NAME_THE_COLUMNS}"
            )
    back = -steps.min()
    if back > 0 and (back > max(0.1 * np.ptp(time), 3 * np.median(steps)) or time[-1] < time[0]):
        raise InputError(
            f"{_called(clock)} goes back by {back:.3g} s after sample {steps.argmin() + 1}. "
            "Sort the rows by time, and keep each take in a file of its own."
        )


def _with_unit(column: Column) -> Column:
    """A column called "nsecs" has that unit."""
    name = "".join(column.words)
    return replace(column, unit=name) if not column.unit and name in UNITS else column


def _reading(clock: Column, clocks: Sequence[Column]) -> tuple[Array, list[Column]]:
    """Its values; or seconds, if it is half of a pair of whole seconds and their fraction."""
    here = clocks.index(clock)
    nearest_first = sorted(
        clocks, key=lambda c: (c.name != clock.name, abs(clocks.index(c) - here))
    )
    sized = [(UNITS.get(_with_unit(column).unit), column) for column in nearest_first]
    by_size = {unit.size: column for unit, column in reversed(sized) if unit}
    size = 1e-9 if 1e-9 in by_size else 1e-6
    if 1.0 in by_size and size in by_size and clock in (pair := [by_size[1.0], by_size[size]]):
        whole, fraction = _values(pair[0]), _values(pair[1])
        if not np.nansum(whole % 1) and not (fraction * size > 1).any():
            return whole - np.fmin.reduce(whole) + fraction * size, pair
    return _without_unset_stamps(_values(clock)), [clock]


def _values(clock: Column) -> Array:
    """With NaN for what no clock shows, even in nanoseconds."""
    values = clock.load()
    return np.where(np.abs(values) < 1e20, values, np.nan)


def _without_unset_stamps(values: Array) -> Array:
    """Zeros among stamps that are all far from zero were written before the driver was ready."""
    unset = values == 0
    if not unset.any() or np.count_nonzero(~unset) < 3:
        return values
    least, most = np.fmin.reduce(values, where=~unset, initial=np.inf), np.nanmax(values)
    return np.where(unset, np.nan, values) if least > 10 * (most - least) > 0 else values


def _runs(values: Array) -> bool:
    """Not so a stamp that was never set, or one that only another topic's rows have."""
    return bool(np.isnan(values).mean() < 0.05 and np.nanmin(values) < np.nanmax(values))


def _unit_size(clock: Column, values: Array, options: ReadOptions) -> float:
    """The seconds in one unit of a clock."""
    if unit := _with_unit(clock).unit_of("time", options):
        return unit.size
    known = values[np.isfinite(values)]
    for size in (1e-9, 1e-6, 1e-3):
        if 1e9 < known[len(known) // 2] * size < 4e9:  # only in this unit is it a recent date
            return size
    step = np.median(np.diff(known[:10_000])) if len(known) > 20 else 0  # fewer may be waypoints
    if step >= 1:
        raise InputError(
            f"{_called(clock)} has no unit and goes up by {step:g} a row, which is "
            "unlikely to be seconds. Give --units ms (or s, us, ns), or --rate if it counts rows."
        )
    return 1.0


def _called(clock: Column) -> str:
    return f"The {'first' if clock.name == PRESUMED_TIME else 'time'} column, {clock.name},"
