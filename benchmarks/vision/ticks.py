"""Ticks that the loop misses while the camera process works without a pause, and while it rests.

The two take turns. The built-in arm holds, and the frames show a rendered table with three things.
"""

import time

import numpy as np
import pytest

from benchmarks.harness import Figure
from tests.daemon import Daemon
from tests.support import tags
from tests.support.camera_scenes import Cell
from tests.support.camera_things import Thing
from tutee.vision import Camera, model
from tutee.vision.frames import encode_image

SECONDS, ROUNDS = 3, 10
SPOTS = {"block": (-0.12, 0.05), "bowl": (0.12, -0.06), "can": (0.0, 0.12)}


def shown_table(daemon):
    """A frame of things that the daemon has been shown."""
    random = np.random.default_rng(3)
    cell = Cell(random, [Thing.draw(random, kind) for kind in SPOTS], (50, 60), "grain")
    beside_the_arm = np.add(cell.camera.pose, [1, 1, 0, 0, 0, 0, 0])
    tags.place(daemon, Camera(cell.camera.matrix, beside_the_arm, cell.camera.distortion))
    daemon("camera.see", image=encode_image(cell.photograph({}).image))
    daemon("camera.learn_table")
    frame = cell.photograph({index: (spot, 0.3) for index, spot in enumerate(SPOTS.values())})
    cell.close()
    daemon("camera.see", image=(image := encode_image(frame.image)))
    for shown in frame.placed:
        daemon("camera.learn", name=shown.thing.name, pixel=[*map(int, shown.pixel)])
    return image


def figures():
    model.install()
    with Daemon() as daemon:
        if not daemon.status["loop"]["realtime"]:
            pytest.skip("this user may not use SCHED_FIFO")
        daemon("robot.enable")
        image, missed, seconds = shown_table(daemon), {True: 0, False: 0}, []
        for is_on in (True, False) * ROUNDS:
            before, until = daemon.status["loop"]["missed"], time.monotonic() + SECONDS
            while is_on and (began := time.monotonic()) < until:
                daemon("camera.see", image=image)
                seconds.append(time.monotonic() - began)
            time.sleep(max(until - time.monotonic(), 0))
            missed[is_on] += daemon.status["loop"]["missed"] - before
    detail = f"{missed[True]}; at rest {missed[False]}; of {1000 * SECONDS * ROUNDS:,} each"
    more = missed[True] - missed[False]
    yield Figure("more ticks missed with the camera at work", more, at_most=0, detail=detail)
    yield Figure("camera.see, from request to reply", np.median(seconds), " s", at_most=0.2)
