"""Writes a contact table. The layout is in the .pxd."""

import numpy as np

cdef ContactRow _row
cdef ContactRow[::1] _rows = <ContactRow[:1]>&_row
ROW = np.asarray(_rows).dtype


def encode(tables):
    """`tables` maps a leg's index to its array of ROW."""
    parts = [
        part
        for leg, rows in sorted(tables.items())
        for part in ([leg, len(rows)], rows.view(np.float64))
    ]
    return np.concatenate([*parts, [0.0, 0.0]])


def row_at(table, leg, phase):
    """The ROW that compliance reads there, or None if that leg has none."""
    at, width = 0, ROW.itemsize // table.itemsize
    while count := int(table[at + 1]):
        if table[at] == leg:
            rows = table[at + 2 : at + 2 + count * width].view(ROW)
            return rows[round(min(max(phase, 0), 1) * (count - 1))]
        at += 2 + count * width
    return None
