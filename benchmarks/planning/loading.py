"""Making a `PlanningScene` in a new process: with an empty cache, and then again.

A time is the processor's. It includes loading the mesh libraries, and not importing tutee.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Figure
from benchmarks.planning._arms import ARMS
from tutee.world.shapes import read_body

SCRIPT = """
import time
from tutee.planning import PlanningScene
began = time.process_time()
PlanningScene({!r}, {!r}, {!r})
print(time.process_time() - began)
"""


def figures(names=ARMS):
    for name in names:
        urdf, joints, srdf = ARMS[name]()
        command = [sys.executable, "-c", SCRIPT.format(str(urdf), joints, srdf and str(srdf))]
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "XDG_CACHE_HOME": cache}
            first, *later = (
                float(subprocess.check_output(command, env=environment)) for _ in range(4)
            )
        spheres = sum(len(part.spheres) for part in read_body(urdf, joints, srdf).parts)
        yield Figure(
            f"{name}: the first time", first, " s", at_most=10, detail=f"{spheres} spheres"
        )
        yield Figure(f"{name}: from the cache", min(later), " s", at_most=0.1)
