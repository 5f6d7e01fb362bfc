"""Nothing is lost to a restore, a trial, a full disk, damage or an export, on the real daemon."""

import signal

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, full_disk, sweep, wait_for

CAMERA = [1.0, 0.0, 0.8, 1.0, 0.0, 0.0, 0.0]
CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
RUN = [{"kind": "run", "name": "pour"}]
WRITES = [
    ("world.clear", {"name": "lamp"}),
    ("world.obstacle", {"name": "lamp", "centre": [3, 3, 3], "radius": 0.2}),
    ("world.obstacle", {"name": "lamp", "centre": [3, 3, 3], "radius": 0.2, "keep": False}),
    ("world.obstacle", {"name": "post", "centre": [3, 3, 3], "radius": 0.2}),
    ("world.frame", {"frame": "camera", "pose": [0, 0, 1]}),
    ("world.calibrate", {"frame": "wrist", "in_frame": CORNERS, "in_base": CORNERS}),
    ("demo.add", {"skill": "pour", **sweep(0.3)}),
    ("demo.edit", {"skill": "pour", "demo": 1, "failed": True}),
    ("demo.split", {"demo": 1, "prefix": "part"}),
    ("skill.fit", {"skill": "pour", "model": "gmr"}),
    ("skill.advise", {"skill": "pour", "change": "slower"}),
    ("skill.lock", {"skill": "pour", "version": 1}),
    ("skill.revert", {"skill": "pour", "version": 1}),
    ("skill.rename", {"skill": "pour", "to": "tip"}),
    ("skill.forget", {"skill": "pour"}),
    ("place.remember", {"place": "away"}),
    ("place.forget", {"place": "home"}),
    ("macro.define", {"macro": "twice", "steps": RUN}),
    ("macro.forget", {"macro": "serve"}),
    ("phrasing.add", {"phrase": "tip it", "means": "pour"}),
    ("plan.begin", {"plan": "tidy"}),
    ("task.create", {"task": "other", "features": ["a"], "actions": ["b", "c"]}),
    ("task.teach", {"task": "sort", "states": [[2.0, 2.0]], "actions": ["scrap"]}),
    ("task.matters", {"task": "sort", "feature": "size", "matters": False}),
    ("task.configure", {"task": "sort", "max_error": 0.2}),
    ("task.undo", {"task": "sort"}),
    ("task.remove", {"task": "sort"}),
    ("feedback.start", {"task": "sort", "ranges": {"size": [0, 5], "mass": [0, 5]}}),
    ("study.rate", {"scale": "trust", "value": 3}),
    ("study.begin", {"study": "pouring", "participant": "p1", "condition": "voice"}),
    ("study.erase", {"participant": "night shift"}),
    ("backup.begin", {}),
    ("history.undo", {}),
    ("history.purge", {}),
]


def surroundings(daemon):
    world = daemon("world.get")
    return world["obstacles"], world["frames"]


def obstacle(daemon, name):
    daemon("world.obstacle", name=name, centre=[2, 2, 2], radius=0.1)


def test_a_request_that_a_full_disk_refuses_changes_nothing(daemon):
    def everything():
        lists = ("skill", "place", "macro", "phrasing", "history", "study")
        return (
            [daemon(f"{each}.list") for each in lists],
            surroundings(daemon),
            daemon("skill.get", skill="pour"),
            daemon.refusal("demo.get", demo=2).code,
            [each["task"] for each in daemon("task.list")],
            daemon("task.examples", task="sort"),
            {key: daemon("task.show", task="sort")[key] for key in ("matters", "max_error")},
        )

    obstacle(daemon, "lamp")
    daemon("world.frame", frame="camera", pose=CAMERA)
    daemon("demo.add", skill="pour", teacher="night shift", **sweep(0.3))
    daemon("place.remember", place="home")
    daemon("macro.define", macro="serve", steps=RUN)
    daemon("task.create", task="sort", features=["size", "mass"], actions=["keep", "scrap"])
    daemon("task.teach", task="sort", states=[[1.0, 1.0]], actions=["keep"])
    before, report = everything(), daemon("study.report")
    with full_disk(daemon):
        for method, params in WRITES:
            assert daemon.refusal(method, **params).code == "disk_full", method
            wait_for(lambda: everything() == before, 5)
    daemon.restart()
    assert (everything(), daemon("study.report")) == (before, report)
    assert not list(daemon.home.glob("studies/*/*"))


def test_what_waits_to_be_saved_outlasts_a_full_disk(robot):
    robot("task.create", task="lane", features=["offset"], actions=["steer"], tolerance=0.01)
    with full_disk(robot):
        robot.run("robot.move", positions=HOME_POSE + 0.01)
        robot("task.steer", task="lane", state=[0.5], lead=-0.5)
        assert robot.refusal("study.report").code == "disk_full"
        assert robot.refusal("task.remove", task="lane").code == "disk_full"
    wait_for(lambda: robot("history.list")[0]["kind"] == "leading")
    assert robot("study.report")[0]["runs"] == 1
    robot.restart(signal.SIGKILL)
    assert [each["action"] for each in robot("task.examples", task="lane")] == [-0.5]


def test_the_surroundings_stay_through_a_restore_and_a_trial(daemon, tmp_path):
    obstacle(daemon, "gone")
    daemon.output("backup", tmp_path / "saved")
    daemon("world.clear", name="gone")
    obstacle(daemon, "lamp")
    daemon("world.obstacle", name="person", centre=[2, 2, 2], radius=0.3, keep=False)
    daemon("world.frame", frame="camera", pose=CAMERA)
    today = surroundings(daemon)
    daemon.output("restore", tmp_path / "saved")
    assert surroundings(daemon) == today

    daemon.output("study", "begin", "pouring", "p1", "voice")
    assert surroundings(daemon) == today
    obstacle(daemon, "chair")
    daemon("world.frame", frame="wrist", pose=CAMERA)
    today = surroundings(daemon)
    daemon.output("study", "end")
    assert surroundings(daemon) == today

    del today[0]["person"]
    daemon.end()
    store = daemon.home / "store.sqlite"
    store.write_bytes(b"damaged!" + store.read_bytes()[8:])
    daemon.output("restore", tmp_path / "saved")
    assert today[0].items() <= surroundings(daemon.start())[0].items()


@pytest.mark.parametrize("remedy", ["restore", "repair"])
def test_a_damaged_trial_is_named_and_each_remedy_works(daemon, tmp_path, remedy):
    daemon("demo.add", skill="pour", **sweep(0.3))
    daemon.output("backup", tmp_path / "saved")
    daemon.output("study", "begin", "pouring", "p1", "voice")
    daemon.end()
    (store,) = daemon.home.glob("studies/trials/*/store.sqlite")
    store.write_bytes(b"" if remedy == "restore" else b"damaged!" + store.read_bytes()[8:])
    started, doctor = daemon.cli("run", "--sim"), daemon.cli("doctor", "--only", "store")
    for said in (started.stderr, doctor.stdout):
        assert f"{store} is damaged" in said
        assert f"tutee {remedy}" in said
    daemon.output(remedy, *[tmp_path / "saved"] * (remedy == "restore"))
    assert daemon.start()("skill.get", skill="pour")


def test_a_damaged_demonstration_is_never_fitted(daemon):
    shown = sweep(0.3)
    for demo in (shown, sweep(0.4)):
        daemon("demo.add", skill="pour", **demo)
    daemon.end()
    data = bytearray((store := daemon.home / "store.sqlite").read_bytes())
    data[data.index(shown["positions"][15].tobytes()) + 6] ^= 1
    store.write_bytes(data)
    assert "demonstration 1 does not match" in daemon.cli("doctor", "--only", "store").stdout
    assert "Leave it out" in str(daemon.start().refusal("skill.fit", skill="pour"))
    daemon("demo.edit", skill="pour", demo=1, left_out=True)


def test_an_exported_skill_plays_the_same_on_another_robot(daemon, tmp_path):
    for skill in ("failed", "locked", "advised"):
        taught = [
            daemon("demo.add", skill=skill, **sweep(1, [by, 0.2, 0, 0, 0, 0]))
            for by in (0.2, 0.6, 0.62)
        ]
        if skill == "failed":
            for each in taught[1:]:
                daemon("demo.edit", skill=skill, demo=each["demo"], failed=True)
            daemon("demo.edit", skill=skill, demo=taught[0]["demo"], span=[0.1, 0.9])
        elif skill == "locked":
            daemon("skill.lock", skill=skill, version=taught[0]["version"])
    daemon("skill.advise", skill="advised", change="higher")
    line = daemon.tool[:3] + np.linspace(0, 0.03, 31)[:, None]
    daemon("demo.add", skill="line", names=list("xyz"), time=np.arange(31) / 30, positions=line)

    with Daemon() as other:
        other("robot.enable")
        other.run("robot.move", positions=HOME_POSE + 0.1 * np.eye(6)[5], speed=4)
        for skill in ("failed", "locked", "advised", "line"):
            daemon.output("export", skill, file := tmp_path / f"{skill}.tutee")
            other.output("import", skill, file)
            expected = daemon("skill.preview", skill=skill)["positions"]
            assert other("skill.preview", skill=skill)["positions"] == expected
            assert other("skill.get", skill=skill)["locked"] == (skill == "locked")
            other("skill.fit", skill=skill)  # its demonstrations alone give the same
            other("skill.lock", skill=skill, version=None)
            assert np.allclose(other("skill.preview", skill=skill)["positions"], expected)

        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 1
        file.write_bytes(data)
        assert "checksum" in other.cli("import", "line", file).stderr
