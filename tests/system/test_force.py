"""Learned and told force through the daemon, and what tutee 0.1.0 stored."""

import numpy as np
import pytest

from tests.daemon import JOINTS, Daemon, wait_for
from tests.planning.test_collision import PLANNER, line
from tests.robots.rigs import Bridged
from tests.support.builtin_wipe import HOME, TABLE, wipe
from tests.support.tabletop import ARM
from tutee.errors import InputError
from tutee.formats import SkillFile, read_trajectories, read_trajectory, write_skill
from tutee.formats.trajectory_bytes import pack_view
from tutee.motion import Trajectory
from tutee.service.skills.fitting import learn
from tutee.service.skills.records import Demo, DemoUse, FitSettings


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as daemon:
        daemon("robot.enable")
        yield daemon


def force_of(daemon, skill):
    return pytest.approx(daemon("skill.get", skill=skill)["force"], abs=0.5)


def test_it_presses_on_a_declared_table_but_goes_through_nothing_beside_it(daemon):
    daemon("demo.add", skill="wipe", **wipe())
    box = {"centre": [*HOME[:2], TABLE - 0.052], "size": [0.2, 0.2, 0.1]}
    daemon("world.obstacle", name="table", **box)
    daemon("sim.surfaces", surfaces=[{"point": [*HOME[:2], TABLE - 0.006]}])
    measured = ARM.forward(daemon.run("skill.play", skill="wipe")["measured"])
    assert measured[:, 2].min() < TABLE - 0.006

    daemon(
        "world.obstacle", name="cup", centre=[HOME[0], HOME[1] + 0.045, TABLE + 0.05], radius=0.01
    )
    assert "cup" in daemon("skill.preview", skill="wipe")["refusal"]
    daemon("world.clear", name="cup")
    daemon("world.clear", name="table")


def test_force_can_be_told_undone_and_exported(daemon, tmp_path):
    daemon("demo.add", skill="scrub", **wipe(0))
    assert daemon.refusal("skill.press", change="harder").code == "no_force"
    assert "8 N" in daemon("speech.say", text="press with 8 N")["reply"]
    assert "10 N" in daemon("speech.say", text="press with ten newtons")["reply"]
    daemon("speech.say", text="harder")
    assert force_of(daemon, "scrub") == 12.5
    daemon("history.undo")
    assert force_of(daemon, "scrub") == 10
    assert daemon.refusal("skill.press", skill="scrub", force=80).code == "over_limit"
    assert "straight in" in str(daemon.refusal("skill.press", force=10, insert=0.1))
    daemon("demo.add", skill="scrub", **wipe(0))
    assert force_of(daemon, "scrub") == 10

    assert daemon.cli("export", "scrub", tmp_path / "scrub.tutee").returncode == 0
    assert daemon.cli("import", "copy", tmp_path / "scrub.tutee").returncode == 0
    with pytest.raises(InputError, match="read whole"):
        read_trajectories(tmp_path / "scrub.tutee", episodes="0")
    daemon("skill.fit", skill="copy")
    assert force_of(daemon, "copy") == 10
    assert daemon.cli("export", "scrub", tmp_path / "scrub.csv").returncode == 0
    path = read_trajectory(tmp_path / "scrub.csv")
    assert ARM.wrench(path.positions, path.effort)[:, 2].max() == pytest.approx(10, abs=0.5)


def test_advice_keeps_the_force(daemon):
    daemon("demo.add", skill="polish", **wipe())
    daemon("skill.advise", skill="polish", change="slower")
    assert force_of(daemon, "polish") == 30


def test_an_old_skill_asks_once_and_an_old_franka_teaches_nothing(daemon, tmp_path):
    for name, robot in (("old", "bridged arm"), ("mirrored", "Franka FR3 tool")):
        file = SkillFile(name, "auto", {}, {"identity": robot}, [Trajectory(**wipe())])
        write_skill(tmp_path / f"{name}.tutee", file)
        assert daemon.cli("import", name, tmp_path / f"{name}.tutee").returncode == 0
        assert force_of(daemon, name) == 0
    daemon("sim.surfaces", surfaces=[])
    daemon.run("skill.play", skill="mirrored", speed=3)

    started = daemon("skill.play", skill="old")
    assert "30 N" in daemon.question()["text"]
    daemon.answer("no")
    assert daemon.finish(started)["outcome"] == "declined"
    daemon.run("skill.play", skill="old", speed=3)

    daemon("history.undo")
    started = daemon("skill.play", skill="old")
    daemon.answer("yes")
    run = daemon.finish(started)
    assert (run["outcome"], run["cause"], run["went_wrong"]) == ("stopped", "no_contact", True)
    assert daemon("skill.play", skill="old")["question"] is None
    daemon("robot.stop")


def test_an_arm_without_effort_refuses_a_press_until_it_is_told_to_play_only_the_path():
    with Bridged.running() as rig:
        rig.extra["effort"] = None
        wait_for(lambda: rig.daemon.status["robot"]["force"] is None)
        rig.daemon("demo.add", skill="wipe", **wipe())
        assert "tutee press wipe 0" in rig.daemon("skill.preview", skill="wipe")["refusal"]
        rig.daemon("skill.press", skill="wipe", force=0)
        assert rig.daemon("skill.preview", skill="wipe")["refusal"] is None


@pytest.mark.parametrize(("height", "says_so"), [(0.3, True), (0.4, False)])
def test_guiding_along_a_surface_says_that_force_is_hidden(height, says_so):
    path = line((0.6, 0, 0.34), (0.6, 0, height), (0.6, 0.1, height), (0.6, 0.1, 0.34))
    shown = Trajectory(np.linspace(0, 3, len(path)), path, JOINTS, effort=0 * path)
    demo = Demo(trajectory=pack_view(shown), at=0, effort="guided")
    fit, _ = learn(FitSettings((DemoUse(0),)), {0: demo}, PLANNER)
    assert any("hides force" in note for note in fit.all_notes) == says_so


def test_a_wipe_of_minutes_has_room_for_its_contacts(daemon):
    shown = wipe(10)
    daemon("demo.add", skill="polish", **shown | {"time": 60 * shown["time"]})
    assert daemon("skill.get", skill="polish")["contacts"]
    assert daemon("skill.play", skill="polish")["outcome"] in ("running", "waiting")
    daemon("robot.stop")
    daemon("skill.forget", skill="polish")
