"""The check in each tick, with no service to check anything before it."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE
from tests.support.lockstep import FAR
from tests.support.monitored import COLLISIONS, clutter, monitored
from tutee._native.collision_monitor import last_obstruction, put_model
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.planning.scene_model import SceneElement, with_opening
from tutee.world import Scene
from tutee.world.scene import Obstacle


@pytest.mark.parametrize(
    "limits", [{}, {"acceleration": 4, "jerk": 100, "velocity": 1, "rate_hz": 100}]
)
def test_a_stream_that_is_sent_into_clutter_brakes_before_it_touches(limits):
    stops = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        scene = clutter(COLLISIONS, with_opening(HOME_POSE, 1), 40, seed)
        arm = monitored(scene, is_stream=True, **limits)
        arm.stream()
        velocity = rng.uniform(-0.5, 0.5, 6) * arm.limits["velocity"]
        for seconds in np.arange(0, 4, 0.02):
            if not arm.order(Opcode.RETARGET, values=HOME_POSE + seconds * velocity):
                stops += arm.run_to_rest() == (State.HOLDING, Event.OBSTRUCTED)
                break
            arm.run(round(0.02 / arm.dt) - 1)
        model = COLLISIONS.model(scene)
        assert not model.first_hit(with_opening(arm.commanded, 1), model.allowed + 0.001)
        arm.assert_within_limits()
    assert stops >= 6


def test_a_motion_meets_the_newest_scene_and_the_stop_says_what_it_met():
    arm = monitored(Scene(), is_stream=False)
    arm.move(FAR)
    arm.run(200)
    scene = Scene()
    for name, share in (("far", -1), ("ball", 0.5)):
        centre = arm.planner.kinematics.forward(HOME_POSE + share * (FAR - HOME_POSE))[:3]
        scene.add_obstacle(name, Obstacle.checked(name, centre, 0.05))
    for each in (Scene(), Scene(), Scene(), scene):  # more than there are slots
        slot = put_model(arm.link, (model := COLLISIONS.model(each)).checker(), False)
    assert arm.run_to_rest() == (State.HOLDING, Event.OBSTRUCTED)
    used, _, other = last_obstruction(arm.link)
    assert (used, model.things[other]) == (slot, SceneElement("obstacle", "ball"))
