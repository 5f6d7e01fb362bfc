"""A path that is shifted while it plays: checked, and then played by the native loop."""

import numpy as np
import pytest

from tests.support.lockstep import enabled
from tutee._native.collision import IGNORE
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.errors import InputError
from tutee.motion import reach
from tutee.motion.correction import Shift
from tutee.planning import STEP, MotionStep
from tutee.planning.scene_model import ANY_LINK, SceneElement
from tutee.planning.shifting import CorrectedPlan, PlanShifter
from tutee.world import Scene
from tutee.world.scene import Box, Obstacle

WAY = np.array([0, 0.2, -0.1, 0, 0, 0, 0])


class Reaching:
    """Owns an arm that is a second into a reach of three."""

    def __init__(self, scene=None, excused=None):
        self.arm = arm = enabled()
        self.forward = arm.planner.kinematics.forward
        self.goal = (start := self.forward(arm.commanded[-1])) + WAY
        step = MotionStep(reach(start, self.goal, 3, pose=True), True, excused=excused or {})
        plan = arm.planner.plan(arm.commanded[-1], [step], scene or Scene())
        arm.link.put_motion(0, plan.motion)
        assert arm.order(Opcode.PLAY, values=[1])
        arm.run(1000)
        self.shifter = PlanShifter(arm.planner, plan, ["box"])
        self.now, self._which = CorrectedPlan(plan, self.shifter.none), False

    def shift(self, offset, late=0):
        """Whether control takes it, `late` ticks after it was checked."""
        clock, metres = self.arm.last["clock"], np.full(10, np.linalg.norm(offset))
        shift = Shift(
            np.tile(np.r_[offset, 0, 0, 0.0], (10, 1)),
            metres,
            np.linspace(0.1, 0.003, 10),
            np.linspace(1, 0.7, 10),
        )
        after = self.shifter.corrected(self.now, shift, clock + 0.05, clock)
        self.arm.run(late)
        self.arm.link.put_correction(0, self._which, after.plan.correction)
        if is_taken := self.arm.order(Opcode.CORRECT, clock + 0.05, [self._which]):
            self.now, self._which = after, not self._which
        return is_taken

    def assert_played_as_checked(self):
        ticks, path = self.arm.ticks, self.now.plan.path
        clocks = np.arange(len(path)) * STEP
        planned = np.column_stack([np.interp(ticks["clock"], clocks, each) for each in path.T])
        assert np.abs(self.arm.commanded - planned).max() < 1e-3
        self.arm.assert_within_limits()


@pytest.mark.parametrize("seed", range(3))
def test_what_plays_is_what_was_checked_and_a_late_correction_is_refused(seed):
    run, random, offset = Reaching(), np.random.default_rng(seed), np.zeros(3)
    for _ in range(8):
        is_late, wanted = random.uniform() < 0.3, offset + random.normal(0, 0.01, 3)
        assert run.shift(wanted, late=80 if is_late else 20) != is_late
        offset = offset if is_late else wanted
        run.arm.run(int(random.integers(150)))
    assert run.arm.run_to_rest() == (State.HOLDING, Event.ARRIVED)
    assert run.forward(run.arm.commanded[-1])[:3] == pytest.approx(run.goal[:3] + offset, abs=2e-4)
    run.assert_played_as_checked()


def test_a_stop_brakes_along_the_shifted_path_and_voids_the_next_shift():
    run = Reaching()
    assert run.shift([0.08, 0, 0])
    run.arm.run(400)
    run.arm.link.stop()
    run.arm.link.acknowledge_stop()
    assert not run.shift([0.09, 0, 0])
    assert run.arm.run_to_rest() == (State.HOLDING, Event.STOPPED)
    run.assert_played_as_checked()


def test_a_shift_into_an_obstacle_or_out_of_reach_is_refused():
    scene = Scene()
    scene.add_obstacle("ball", Obstacle(tuple(Reaching().goal[:3] + np.array([0.15, 0, 0])), 0.03))
    for offset, code in (([0.15, 0, 0], "collision"), ([1.5, 0, 0], "unreachable")):
        with pytest.raises(InputError) as refusal:
            Reaching(scene).shift(offset)
        assert refusal.value.code == code


def test_on_its_way_over_to_a_new_path_it_may_not_cut_through_its_target():
    run = Reaching()
    middle = run.goal[:3] + np.array([0, 0.07, -0.15])
    scene = Scene().with_objects({"box": Box((*middle, 1, 0, 0, 0), (0.3, 0.02, 0.3))}, None)
    run = Reaching(scene, {(ANY_LINK, SceneElement("object", "box")): IGNORE})
    with pytest.raises(InputError, match="would hit the object box"):
        run.shift([-0.1, 0.25, 0])
