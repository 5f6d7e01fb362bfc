"""The lock-step arm, with its collision monitor given a scene."""

import numpy as np

from tests.support.lockstep import BUILTIN, enabled
from tutee._native.collision_monitor import put_model
from tutee.planning import Planner
from tutee.robots.builtin import BuiltinArm
from tutee.world import Scene
from tutee.world.scene import Obstacle

COLLISIONS = Planner(BUILTIN, BuiltinArm(BuiltinArm.Settings()).body()).collisions


def monitored(scene, is_stream, **options):
    arm = enabled(**options)
    put_model(arm.link, COLLISIONS.model(scene).checker(), is_stream)
    return arm


def clutter(collisions, positions, count, seed=0):
    """Obstacles of each shape all round the arm, which it misses at these positions."""
    rng, scene = np.random.default_rng(seed), Scene(lower=(None, None, -0.5))
    while len(scene.obstacles) < count:
        shape = [
            {"radius": rng.uniform(0.02, 0.1)},
            {"size": rng.uniform(0.02, 0.3, 3)},
            {"radius": rng.uniform(0.02, 0.06), "length": rng.uniform(0.05, 0.4)},
        ][len(scene.obstacles) % 3]
        turn = rng.normal(size=4)
        centre, turn = rng.uniform([-0.9, -0.9, -0.1], [0.9, 0.9, 1.2]), turn / np.linalg.norm(turn)
        alone = Scene()
        alone.add_obstacle("", obstacle := Obstacle.checked("", centre, rotation=turn, **shape))
        model = collisions.model(alone)
        if not model.collides(positions, model.room(0.01)).any():
            scene.add_obstacle(str(len(scene.obstacles)), obstacle)
    return scene
