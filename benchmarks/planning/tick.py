"""A whole tick with the collision check, among obstacles of each shape that miss the arm by 1 cm.

The arm is the lock-step simulator, with the built-in arm's shape or the Panda's meshes. A planned
motion checks its command; a stream checks the line on which it would brake. Each figure is the
median of 40 batches of 40 ticks.
"""

import numpy as np
from msgspec import structs

from benchmarks.harness import Figure
from benchmarks.loop.tick import allocations, run_batches
from tests.daemon import HOME_POSE
from tests.data import outside
from tests.support.lockstep import BUILTIN, enabled
from tests.support.monitored import COLLISIONS, clutter
from tutee._native.collision_monitor import put_model
from tutee._native.shared_memory import Opcode
from tutee.planning import Planner
from tutee.planning.scene_model import with_opening
from tutee.robots.urdf_arm import UrdfArmSettings
from tutee.world.shapes import read_body

PANDA_JOINTS = [f"panda_joint{i}" for i in range(1, 8)]
PANDA_HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def panda():
    urdf = outside("arms/panda/panda.urdf")
    settings = UrdfArmSettings(joints=PANDA_JOINTS, tool="panda_hand", rate_hz=1000, lag=0.01)
    robot = structs.replace(settings.robot("Panda", urdf.read_text(), False), simulated=True)
    body = read_body(urdf, PANDA_JOINTS, urdf.with_suffix(".srdf"))
    return robot, Planner(robot, body).collisions, PANDA_HOME


def moving(robot, collisions, home, count, is_stream):
    goal = home + 0.4
    scene = clutter(collisions, with_opening(np.linspace(home, goal, 200), 1), count)
    arm = enabled(robot=robot, start=list(home))
    put_model(arm.link, collisions.model(scene).checker(), is_stream)
    if is_stream:
        arm.link.put_motion(0, arm.planner.stream(home, 3.0, scene).motion)
        arm.order(Opcode.PLAY, 0, [1])
        arm.order(Opcode.RETARGET, values=goal)
    else:
        arm.move(goal, speed=0.1)
    return arm


def figures():
    builtin = BUILTIN, COLLISIONS, HOME_POSE
    for name, arm in (("built-in arm", builtin), ("Panda", panda())):
        for kind, is_stream in (("a planned motion", False), ("a stream", True)):
            few, many = (
                np.median(run_batches(moving(*arm, count, is_stream), 40)) for count in (20, 200)
            )
            yield Figure(f"{name}, {kind}: among 20", few, " µs", at_most=10)
            detail = f"{many:.3g} µs"
            yield Figure(f"{name}, {kind}: among 200", many / few, "×", at_most=10, detail=detail)
    script = (
        f"from {__name__} import *\n"
        "run_batches(moving(BUILTIN, COLLISIONS, HOME_POSE, 20, True), {})"
    )
    few, many = allocations(script.format(10)), allocations(script.format(90))
    detail = f"{many - few:+} calls of malloc for 3200 more ticks"
    yield Figure(
        "allocations in a tick", round(abs(many - few) / 3200, 2), at_most=0, detail=detail
    )
