"""Carrying a long object in MuJoCo. benchmarks/planning/shelves.py has a hundred such scenes."""

import numpy as np

from tests.robots.stepper import Stepper
from tests.support.shelves import HOVER, carry, random_scene, straight_way_collides, write_model
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event


def test_the_rod_does_not_rattle_between_the_fingers_as_it_is_lifted(tmp_path):
    scene = random_scene(1, tmp_path)
    above = scene.hovers[0]
    arm = Stepper(driver="mujoco", model=str(write_model(scene, tmp_path)), start=above)
    kinematics = arm.planner.kinematics
    at_rod = kinematics.solutions(kinematics.forward(above) - HOVER * np.eye(7)[2], above)[0]
    arm.order(Opcode.ENABLE)
    for opening, goal in ((1, at_rod), (0, above)):
        arm.order(Opcode.GRIP, opening)
        arm.run(250)
        since = len(arm.history)
        arm.move(goal, speed=2)
        assert arm.run_to_rest()[1] == Event.ARRIVED
    assert np.ptp(np.concatenate(arm.history[since:])["gripper"]) < 0.002
    assert arm.driver.data.body("rod").xpos[2] > scene.places[0][2] + HOVER


def test_a_rod_is_carried_past_a_wall_and_touches_nothing(tmp_path):
    scene = random_scene(1, tmp_path)
    assert straight_way_collides(scene, tmp_path)
    (outcome,) = carry([scene], tmp_path)
    assert (outcome.failure, outcome.contacts) == ("", [])
