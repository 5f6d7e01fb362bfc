"""Surfaces, guarded moves and collisions on the built-in arm, as a user meets them."""

import numpy as np
import pytest

from tests.daemon import Daemon, sweep
from tests.support.contact_cases import stream_down
from tests.support.lockstep import BUILTIN


@pytest.fixture(scope="module")
def arm():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


def table_below(arm, gap):
    arm("sim.surfaces", surfaces=[{"point": [0, 0, height := arm.tool[2] - gap]}])
    return height


def force(arm):
    return np.array(arm.status["robot"]["force"])


def test_the_command_line_lays_a_table_and_touches_it(arm):
    assert arm.cli("surface", arm.tool[2] - 0.003).returncode == 0
    assert arm.cli("touch", "down", "--force", 20).returncode == 0
    assert force(arm)[2] == pytest.approx(20, abs=2)
    arm.run("robot.nudge", offset=[0, 0, 0.004], speed=4)
    assert np.abs(force(arm)).max() < 0.5


def test_a_sentence_touches(arm):
    height = table_below(arm, 0.002)
    run = arm.finish(arm("speech.say", text="move down until you touch"))
    assert (run["outcome"], run["cause"], run["achieved"]) == ("done", "done", True)
    assert arm.tool[2] == pytest.approx(height - 0.0005, abs=2e-4)


def test_a_declared_table_can_be_touched_though_the_fingers_reach_past_the_tools_point(arm):
    arm.run("robot.nudge", offset=[0, 0, 0.01], speed=4)
    height = table_below(arm, 0.02)
    arm("world.obstacle", name="table", centre=[*arm.tool[:2], height - 0.05], size=[0.3, 0.3, 0.1])
    arm.run("robot.touch", direction=[0, 0, -1], force=20)
    arm("world.clear", name="table")
    arm.run("robot.nudge", offset=[0, 0, 0.02], speed=4)


def test_a_touch_that_meets_nothing_is_never_done(arm):
    run = arm.finish(arm("robot.touch", direction=[0, 0, 5], force=30, distance=0.004))
    assert (run["outcome"], run["cause"], run["went_wrong"]) == ("stopped", "no_contact", True)
    assert run["achieved"] is False


def test_a_fast_stream_keeps_a_low_limit():
    with Daemon("[limits]\nforce = 20\ntool_speed = 0.25") as arm:
        arm("robot.enable")
        height = table_below(arm, 0.008)
        run = stream_down(arm, 0.2)
        assert run["cause"] == "collision"
        lowest = BUILTIN.kinematics().forward(run["measured"])[:, 2].min()
        assert 5 < 10e3 * (height - lowest) <= 20


def test_what_cannot_be_touched_is_refused(arm):
    assert "limit of 70 N" in str(arm.refusal("robot.touch", direction=[0, 0, -1], force=71))
    assert arm.refusal("robot.touch", direction=[0, 0, 0]).code == "bad_params"
    assert "inside" in str(arm.refusal("sim.surfaces", surfaces=[{"point": [0, 0, 2]}]))


def test_a_skill_that_crashes_is_a_collision_and_is_not_offered_as_a_correction(arm):
    arm("demo.add", skill="dive", **sweep(1, (0, -0.15, 0, 0, 0, 0), arm.positions))
    table_below(arm, 0.02)
    run = arm.finish(arm("skill.play", skill="dive"))
    assert (run["outcome"], run["cause"], run["went_wrong"]) == ("stopped", "collision", True)
    assert run["braked_at"] > run["began_at"]
    assert (arm.state, arm("question.list")) == ("holding", [])
    assert np.abs(force(arm)).max() < 0.5
