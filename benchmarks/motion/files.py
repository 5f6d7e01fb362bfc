"""Reading a long recording."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import median_seconds, speedup
from tutee.formats import read_trajectory


def figures():
    angles = np.sin(np.outer(np.arange(1000) / 100, range(1, 7)))
    rows = [",".join(f"{angle:.6f}" for angle in row) for row in angles]
    with TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        with path.open("w") as file:
            file.write("t,j0,j1,j2,j3,j4,j5\n")
            file.writelines(f"{i / 1000:.3f},{rows[i % 1000]}\n" for i in range(10**6))
        ours, peer = median_seconds(
            lambda: read_trajectory(path),
            lambda: np.loadtxt(path, delimiter=",", skiprows=1),
            repeats=3,
        )
    yield speedup("reading a million rows of CSV", ours, "numpy.loadtxt", peer, at_least=2)
