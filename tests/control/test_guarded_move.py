"""Guarded moves settle on their force, whatever the stiffness of the arm and of the surface."""

import numpy as np
import pytest

from tests.support.contact_arms import HEAVY, LIGHT, STIFF, ContactArm, InLockstep
from tests.support.contact_cases import over_table, touch
from tests.support.cube_and_bin import START, kinematics, write_model
from tests.support.lockstep import Lockstep, enabled
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event
from tutee.robots import make_driver


class Fr3OverTable(Lockstep):
    """The MuJoCo driver, whose servos turn a change of speed into force at once."""

    def __init__(self, folder):
        arm = kinematics(model := write_model(folder))
        start = arm.solutions([0.38, 0, 0.014, *arm.forward(START)[3:]], START)[0].tolist()
        self.driver = make_driver({"driver": "mujoco", "model": str(model), "start": start})
        super().__init__(start, robot=self.driver.robot)
        self.run(150)
        assert self.order(Opcode.ENABLE)

    def simulate(self, ticks):
        for _ in range(ticks):
            self.driver.read(self.loop.reading)
            self.loop.tick(self.clock.wait(), True)
            self.driver.write(self.loop.command)


def over_layers(*layers):
    """The built-in arm. Each layer is its metres below the tool, and its N/m."""
    loop = enabled()
    height = loop.planner.kinematics.forward(loop.run(300)["commanded"][: loop.joints])[2]
    loop.link.simulate_surfaces([([0, 0, height - gap], [0, 0, 1], k) for gap, k in layers])
    return loop


def assert_settles(loop, force, seconds, overshoot=6):
    assert touch(loop, force) == Event.TOUCHED
    felt = loop.ticks["wrench"][:, 2]
    if isinstance(loop, InLockstep):
        felt = loop.arm.log["force"][:, 2]
    felt = felt[np.argmax(felt > 0.5) :]
    assert felt[-1] == pytest.approx(force, rel=0.1)
    assert felt.max() < force + overshoot
    assert felt[round(0.15 / loop.dt) :].min() > 0  # once it has landed, it stays
    assert len(felt) * loop.dt < seconds


@pytest.mark.parametrize("force", [5, 30, 56])
@pytest.mark.parametrize(("stiffness", "seconds"), [(1e3, 3), (1e4, 1), (3e4, 1), (75e3, 1)])
def test_it_settles_on_any_surface(stiffness, seconds, force):
    assert_settles(over_layers((0.002, stiffness)), force, seconds)


def test_it_does_not_give_up_while_it_sinks_into_deep_foam():
    assert_settles(over_layers((0.002, 150)), 10, 12)


def test_it_settles_on_the_table_under_foam():
    assert_settles(over_layers((0.002, 500), (0.012, 75e3)), 30, 2, overshoot=20)


@pytest.mark.parametrize(("design", "stiffness"), [(HEAVY, 75e3), (LIGHT, 75e3), (STIFF, 2e3)])
def test_it_settles_with_late_and_noisy_effort(design, stiffness):
    assert_settles(over_table(design, stiffness), 20, 2)


@pytest.mark.parametrize("force", [20, 40])
def test_it_settles_on_the_table_of_a_mujoco_scene(tmp_path, force):
    assert_settles(Fr3OverTable(tmp_path), force, 1.5, overshoot=10)


def test_a_force_that_will_not_settle_ends_the_move_and_is_no_touch():
    loop = InLockstep(ContactArm(LIGHT))
    loop.arm.hand = lambda arm: [0, 0, 12 + 5 * np.sin(20 * arm.data.time)]
    loop.run(20)
    assert touch(loop, 8) == Event.NO_CONTACT
