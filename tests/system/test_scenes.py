"""A MuJoCo scene as it is, through the daemon."""

import os
import signal

import numpy as np
import pytest

from tests.daemon import wait_for
from tests.support.cube_and_bin import START, CubeAndBin, random_layout
from tutee.world import poses


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with CubeAndBin(tmp_path_factory.mktemp("scene")) as daemon:
        yield daemon


def test_the_hand_takes_a_cube_by_the_faces_that_leave_it_room(shared):
    layout = {"cube": [0.5, -0.15, 0, 1, 0, 0, 0], "bin": [0.5, 0.2, 0, 1, 0, 0, 0]}
    shared.teach("put", layout, np.random.default_rng(0))

    def finger_axis(can):
        shared("sim.reset", objects=layout | {"can": can})
        tool = shared.arm.forward(shared("skill.preview", skill="put")["joints"])
        grasp = tool[poses.distance(tool, layout["cube"])[0].argmin()]
        return "xyz"[np.abs(poses.rotate(grasp[3:], [0, 1, 0])).argmax()]

    assert finger_axis(can=[0.7, 0, 0]) == "y"
    assert finger_axis(can=[0.5, -0.21, 0]) == "x"


def test_a_cube_makes_way_for_what_is_in_the_bin(shared):
    layout = {"cube": [0.5, -0.15, 0, 1, 0, 0, 0], "bin": [0.5, 0.2, 0, 1, 0, 0, 0]}
    shared.teach("add", layout, np.random.default_rng(0))
    shared("sim.reset", objects=layout | {"can": (can := [0.525, 0.2, 0.005])})
    said = shared("speech.say", text="put the cube in the bin")  # a whole pick and place serves
    assert "no skill" not in said["reply"]
    run = shared.finish(said)
    assert run["outcome"] == "done", run["reason"]
    assert "makes way" in " ".join(run["notes"])
    assert shared.objects["can"][:3] == pytest.approx(can, abs=2e-3)


def test_a_reset_forgets_what_the_hand_held_under_a_clients_name(shared):
    shared("sim.reset")
    shared("world.publish", name="cube", pose=[1, 2, 0], fixed=True)
    shared("world.publish", name="nut", pose=[0.5, -0.15, 0], size=[0.04] * 3, fixed=True)
    for height in (0.12, 0.02):
        shared.run("robot.move", pose=[0.5, -0.15, height, 0, 1, 0, 0])
    shared("robot.gripper", opening=0)
    wait_for(lambda: shared("world.get")["carried"] == "nut")
    shared("sim.reset")
    assert (shared("world.get")["carried"], "nut" in shared.objects) == (None, False)


def test_the_scene_is_published_and_set_and_ends_with_its_simulator(shared):
    daemon, layout = shared, random_layout(np.random.default_rng(0))
    daemon("robot.gripper", opening=0)
    daemon.run("robot.nudge", offset=[0, 0, 0.02])
    daemon("sim.reset", objects=layout | {"table": [0.6, 0, -0.04]})
    world = daemon("world.get")
    for name, pose in layout.items():
        assert world["objects"][name]["pose"] == pytest.approx(pose, abs=2e-3)
    assert (world["objects"]["bin"]["hollow"], world["objects"]["cube"]["symmetry"]) == (True, 4)
    assert world["obstacles"]["table"]["centre"] == pytest.approx([0.6, 0, -0.02])
    assert "simulator's model" in str(daemon.refusal("world.clear", name="table"))
    assert daemon.positions == pytest.approx(START, abs=2e-3)
    assert (daemon.state, round(daemon.status["robot"]["gripper"])) == ("holding", 1)
    assert "obstacle table" in str(daemon.refusal("robot.move", pose=[0.7, 0.1, -0.02]))
    assert "It has: table, cube" in str(daemon.refusal("sim.reset", objects={"cub": [0, 0, 0]}))

    daemon("world.publish", name="can", pose=[1, 2, 3], fixed=True)  # a client's word counts
    daemon("sim.place", objects={"cube": [0.4, 0, 0], "can": [0.7, 0, 0]})
    assert daemon.objects["cube"][:2] == pytest.approx([0.4, 0], abs=1e-3)
    assert daemon.objects["can"][:3] == [1, 2, 3]
    daemon("world.forget", name="can")
    wait_for(lambda: "can" in daemon.objects)

    os.kill(daemon.status["processes"]["control"], signal.SIGKILL)
    wait_for(lambda: abs(daemon.objects.get("cube", [0])[0] - 0.5) < 1e-3)
    assert daemon("world.get")["obstacles"]["table"]["centre"][0] == pytest.approx(0.55)
    wait_for(lambda: daemon.state == "disabled")
    daemon("robot.enable")
