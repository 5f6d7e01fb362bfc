"""The units that a file or an option may name."""

import math
import re
from dataclasses import dataclass

from tutee.errors import InputError


@dataclass(frozen=True)
class Unit:
    kind: str
    size: float  # in seconds, radians or metres


UNITS = {
    spelling: Unit(kind, size)
    for kind, size, spellings in (
        ("time", 60.0, "min minutes"),
        ("time", 1.0, "s sec secs second seconds"),
        ("time", 1e-3, "ms msec millis millisecond milliseconds"),
        ("time", 1e-6, "us µs μs usec micros microsecond microseconds"),
        ("time", 1e-9, "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds"),
        ("angle", 1.0, "rad rads radian radians"),
        ("angle", math.pi / 180, "deg degs degree degrees ° º"),
        ("length", 1.0, "m metre metres meter meters"),
        ("length", 1e-2, "cm centimetres centimeters"),
        ("length", 1e-3, "mm millimetres millimeters"),
        ("length", 0.0254, "inch inches"),
        ("share", 1e-2, "% percent pct"),
    )
    for spelling in spellings.split()
}


def kind_of_unit(spelling: str) -> str:
    return UNITS[spelling].kind if spelling in UNITS else ""


def parse_units(text: str | None) -> dict[str, Unit]:
    """The unit of each kind in a text such as "deg,ms"."""
    units: dict[str, Unit] = {}
    for spelling in re.findall(r"[^\s,]+", (text or "").lower()):
        unit = UNITS.get(spelling)
        if unit is None or unit.kind == "share" or units.setdefault(unit.kind, unit) != unit:
            raise InputError(
                f"The units {text!r} are not understood. Give at most one each of rad or deg; "
                "m, cm or mm; and s, ms, us or ns, as in --units deg,ms."
            )
    return units
