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
