"""What people do that nobody planned for: all at once, midway, under odd names, on another arm."""

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, smooth, sweep, wait_for
from tests.support.crowd import Crowd, nod
from tutee.robots.description import Axis, chain_urdf

FAR = HOME_POSE + 3 * np.eye(6)[0]
CHANGES = {
    "skill.forget": {"skill": "slow"},
    "skill.rename": {"skill": "slow", "to": "slower"},
    "skill.fit": {"skill": "slow"},
    "history.undo": {},
}


@pytest.fixture(scope="module")
def shared():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


@pytest.fixture
def robot(shared):
    yield shared
    shared("robot.stop")
    for skill in shared("skill.list"):
        shared("skill.forget", skill=skill["skill"])
    wait_for(lambda: shared.state == "holding")


def teach_from_here(robot, seconds):
    robot("demo.add", skill="slow", **sweep(seconds, 0.1 * np.eye(6)[5], robot.positions))


def test_a_stop_silences_a_crowd_whatever_it_has_set_going(daemon):
    with Crowd(daemon, seed=0) as crowd:
        for _ in range(8):
            crowd.round()
    assert any(run["began_at"] for run in daemon("run.list"))


def test_a_moving_run_keeps_its_version_when_the_skill_is_forgotten(robot):
    teach_from_here(robot, 0.6)
    goal = robot("skill.get", skill="slow")["goal"]
    started = robot("skill.play", skill="slow")
    robot("skill.forget", skill="slow")
    assert robot.finish(started)["outcome"] == "done"
    assert np.abs(robot.positions - goal).max() < 0.01


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_skill_is_neither_resumed_nor_played_on_a_yes(robot, change):
    teach_from_here(robot, 20)
    paused = robot("skill.play", skill="slow")
    robot("run.pause")
    wait_for(lambda: robot("run.get", run=paused["run"], ticks=False)["paused"])
    asking = robot("skill.play", skill="slow", goal=FAR)
    robot(change, **CHANGES[change])
    late = robot.refusal("question.answer", question=asking["question"], answer="yes")
    assert late.code == "unknown_question"
    assert "slow has changed" in robot.finish(asking)["reason"]
    assert robot.refusal("run.resume").code == "changed"
    assert robot.finish(paused)["outcome"] == "stopped"


def test_a_renamed_skill_keeps_what_was_approved_for_it(robot):
    teach_from_here(robot, 0.3)
    goal = robot.positions + 0.15 * np.eye(6)[5]
    started = robot("skill.play", skill="slow", goal=goal)
    robot.answer("yes")
    assert robot.finish(started)["outcome"] == "done"
    robot("skill.rename", skill="slow", to="quick")
    assert robot("skill.play", skill="quick", goal=goal)["question"] is None


def test_the_status_says_why_the_service_stopped_the_arm(robot):
    started = robot.under_way("robot.move", positions=FAR, speed=2)
    robot("sim.push", positions=robot.positions - 0.3 * np.eye(6)[1], seconds=1)
    robot.finish(started)
    assert "took the arm" in robot.status["reason"]
    stream = robot("stream.start", timeout=0.2)
    robot("stream.target", stream=stream["stream"], positions=robot.positions)
    robot.finish(stream)
    assert "went stale" in robot.status["reason"]


def test_spellings_that_read_alike_are_one_name(robot):
    for name in ("Café au lait", " CAFE\u0301  AU LAIT", "\uff43afé\u00a0au\tlait"):
        assert robot("demo.add", skill=name, **nod(0))["skill"] == "Café au lait"
    robot("skill.rename", skill="café au lait", to="CAFÉ AU LAIT")
    assert [(each["skill"], each["demos"]) for each in robot("skill.list")] == [("CAFÉ AU LAIT", 3)]


@pytest.mark.parametrize("name", ["../../etc/x", "a'; --", "$name {0} %s", "注ぐ", "x" * 100, "-"])
def test_an_odd_name_is_only_text(robot, name):
    robot("demo.add", skill=name, **nod(0))
    assert robot("skill.get", skill=name)["skill"] == name
    assert robot("speech.say", text="what can you do").get("refused") != "internal"


def test_a_name_that_could_not_be_told_or_asked_for_is_refused(robot):
    demo = robot("demo.add", skill="wave", **nod(0))["demo"]
    steps = [{"kind": "run", "name": "WAVE"}]
    robot("macro.define", macro="greet", steps=steps)
    robot("macro.define", macro="greet again", steps=[{"kind": "run", "name": "Greet"}])
    refusals = {"Greet": "name_taken", "": "bad_params", "x" * 101: "bad_params"}
    refusals |= dict.fromkeys([" ", "a\0", "wa\u200bve", "stop", " HALT! "], "bad_name")
    for name, code in refusals.items():
        assert robot.refusal("demo.add", skill=name, **nod(0)).code == code
        assert robot.refusal("skill.rename", skill="wave", to=name).code == code
    assert robot.refusal("macro.define", macro="Stop", steps=steps).code == "bad_name"
    assert robot.refusal("demo.split", demo=demo, prefix="x" * 100).code == "bad_name"


def test_a_file_of_only_x_y_z_moves_the_tool_and_keeps_its_orientation(robot, tmp_path):
    tool, t = robot.tool, np.linspace(0, 0.5, 51)
    path = tool[:3] + smooth(2 * t)[:, None] * [-0.02, 0.03, 0.02]
    file = tmp_path / "line.csv"
    np.savetxt(file, np.c_[t, path[:, ::-1]], delimiter=",", header="t,z,y,x", comments="")
    assert "keeps the orientation" in robot.cli("import", "line", file).stdout
    robot.run("skill.play", skill="line")
    np.testing.assert_allclose(robot.tool, [*path[-1], *tool[3:]], atol=2e-3)

    robot.run("robot.move", positions=robot.positions + 0.1 * np.eye(6)[5], speed=4)
    taught = robot("demo.add", skill="line", names=["X", "Y", "Z"], time=t, positions=path)
    assert robot("demo.get", demo=taught["demo"])["names"] == ["X", "Y", "Z"]
    np.testing.assert_allclose(robot("skill.get", skill="line")["goal"][3:], tool[3:], atol=2e-3)


def test_what_was_taught_on_an_arm_with_other_joints_is_kept_but_refused(daemon):
    daemon("demo.add", skill="wave", **nod(0))
    daemon.end()
    axes = [Axis(f"axis{i}", [0.1 * i, 0, 0.1], np.eye(3)[i % 3], -3, 3) for i in range(6)]
    (daemon.home / "arm.urdf").write_text(chain_urdf(axes, [0.7, 0, 0.1], [0, 0, 0]))
    daemon.configure('[robot]\ndriver = "bridge"\nsocket = "arm.sock"\nurdf = "arm.urdf"')
    daemon.arguments = ["run"]
    daemon.start()
    assert daemon.refusal("skill.preview", skill="wave").code == "joint_mismatch"
    assert daemon.refusal("skill.advise", skill="wave", change="higher").code == "joint_mismatch"
    assert daemon("skill.fit", skill="wave")["names"] == [axis.name for axis in axes]
