"""A block into a bowl through the daemon, with a MuJoCo FR3 that sees only rendered webcam frames.

In each cell the camera is somewhere else. The arm calibrates it, is shown the table and three views
of each thing by sentences, and is teleoperated three times by a sloppy scripted teacher. MuJoCo's
own poses judge each new scene, and a run that asks counts as a failure.
"""

import tempfile
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, sample
from tests.support.camera_cell import CameraCell, random_camera, random_layout

CELLS, SCENES = sample(3), sample(10)


def run_cell(seed):
    """The calibration's error, and for each scene whether the job was done, and any trouble."""
    random = np.random.default_rng(seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        CameraCell(Path(folder), random_camera(random)) as cell,
    ):
        cell.hold_up_the_tag()
        assert (run := cell.calibrate())["outcome"] == "done", run["reason"]
        cell.take_the_tag_off()
        cell.show_things(random)
        for _ in range(3):
            cell.teach("tidy", random_layout(random), random)
        return cell.error_on_table(), [
            cell.attempt("tidy", random_layout(random)) for _ in range(SCENES)
        ]


def figures():
    errors, scenes = zip(*map(run_cell, range(10, 10 + CELLS)), strict=True)
    done, troubles = map(np.array, zip(*chain(*scenes), strict=True))
    said = troubles == ""
    detail = f"{done.sum()} of {len(done)}; {(said & ~done).sum()} failures were called done"
    detail = ". ".join([detail, *troubles[~said]])
    yield Figure("the block ends in the bowl", 100 * done.mean(), "%", at_least=90, detail=detail)
    yield Figure("successes that were called failures", (done & ~said).sum())
    yield Figure("the calibration's error, worst", 1000 * max(errors), " mm", at_most=3)
