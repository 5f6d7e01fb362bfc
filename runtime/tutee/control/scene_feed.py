"""Sends the service the poses of a simulator's objects, as a camera would."""

import math
import queue
import time
from collections.abc import Callable

from tutee.control.messages import Arrange, ObjectPoses
from tutee.robots.simulated_scene import Poses, SimulatedScene

PERIOD = 1 / 50  # seconds
AT_REST = 2e-5  # metres, or parts of a quaternion, in a period
LONGEST_SETTLING = 50  # periods


def feed_scene(
    scene: SimulatedScene, requests: queue.SimpleQueue[Arrange], send: Callable[[ObjectPoses], None]
) -> None:
    """Runs for the life of the process, on a thread of its own."""
    has_news = scene.layout.objects or scene.appearance()
    while True:
        try:
            request = requests.get(timeout=PERIOD if has_news else None)
        except queue.Empty:
            send(ObjectPoses(scene.poses(), scene.appearance()))
            continue
        scene.arrange(request.objects, request.reset)
        poses = _settled(scene) if request.reset else scene.poses()
        send(ObjectPoses(poses, scene.appearance(), request.number))


def _settled(scene: SimulatedScene) -> Poses:
    """An object that was put a little high or low finds its place before anyone sees it."""
    now, calm = scene.poses(), 0
    for _ in range(LONGEST_SETTLING):
        time.sleep(PERIOD)
        before, now = now, scene.poses()
        calm = calm + 1 if all(math.dist(before[n], now[n]) < AT_REST for n in now) else 0
        if calm == 3:
            break
    return now
