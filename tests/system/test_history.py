"""The history, on the real daemon: no undo loses anything, and a skill can go back."""

import json

import numpy as np
import pytest

from tests.daemon import Daemon, sweep, wait_for
from tutee.formats.trajectory_bytes import pack
from tutee.motion import Trajectory


@pytest.fixture(scope="module")
def shared():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def daemon(shared):
    yield shared
    shared("teacher.set", teacher=None)
    for kind in ("skill", "task"):
        for each in shared(f"{kind}.list"):
            shared("skill.forget" if kind == "skill" else "task.remove", **{kind: each[kind]})
    shared("history.purge")


def skills(daemon):
    return {each["skill"] for each in daemon("skill.list")}


def teach(daemon, skill, by=0.3, **params):
    return daemon("demo.add", skill=skill, **sweep(0.3, by * np.eye(6)[0]), **params)


def replace(daemon, skill, by):
    shown = pack(Trajectory(**sweep(0.3, by * np.eye(6)[0])))
    return daemon("demo.import", skill=skill, trajectories=[shown], replace=True)


def path(daemon, skill):
    return daemon("skill.preview", skill=skill)["positions"]


def latest(daemon):
    return daemon("history.list", limit=1)[0]


def test_a_teacher_undoes_their_own_change_and_later_ones_do_not_make_that_final(daemon):
    for teacher, skill in (("day shift", "pour"), ("night shift", "wipe")):
        daemon("teacher.set", teacher=teacher)
        teach(daemon, skill)
    daemon("teacher.set", teacher="day shift")
    undone = daemon("history.undo")
    assert (undone["change"], undone["teacher"]) == ("teaching pour", "day shift")
    assert daemon.refusal("history.undo").code == "nothing_to_undo"
    teach(daemon, "stir", teacher="guest")
    assert skills(daemon) == {"wipe", "stir"}

    listed = json.loads(daemon.cli("history", "--json").stdout)
    assert [(each["kind"], each["teacher"], each["undone"]) for each in listed] == [
        ("teach", "guest", False),
        ("undo", "day shift", False),
        ("teach", "night shift", False),
        ("teach", "day shift", True),
    ]
    assert daemon.cli("undo", listed[1]["id"]).stdout == "Redid teaching pour, by day shift.\n"
    daemon("history.undo", change=listed[2]["id"])
    assert skills(daemon) == {"pour", "stir"}


def test_an_undo_that_would_take_later_teaching_with_it_names_that_instead(daemon):
    teach(daemon, "pour")
    first = latest(daemon)["id"]
    teach(daemon, "pour", teacher="night shift")
    refusal = daemon.refusal("history.undo", change=first)
    assert f"by night shift. Undo change {first + 1} first" in str(refusal)

    daemon("skill.forget", skill="pour")
    forgetting = latest(daemon)["id"]
    teach(daemon, "POUR")
    assert "now a skill called POUR" in str(daemon.refusal("history.undo", change=forgetting))

    daemon("task.create", task="sort", features=["size"], actions=["keep", "scrap"])
    creating = latest(daemon)["id"]
    daemon("task.teach", task="sort", states=[[1.0]], actions=["keep"])
    assert daemon.refusal("history.undo", change=creating).code == "conflict"
    daemon("history.undo")
    assert daemon("history.undo")["id"] == creating


def test_a_skill_returns_to_any_version_even_one_that_was_undone(daemon):
    paths = {}
    for by in (0.2, 0.4, 0.6):
        version = replace(daemon, "pour", by)["version"]
        paths[version] = path(daemon, "pour")
    daemon("history.undo")
    daemon("skill.lock", skill="pour", version=min(paths))
    listed = daemon("skill.versions", skill="pour")
    assert [(v["plays"], v["undone"]) for v in listed] == [(1, 0), (0, 0), (0, 1)]
    assert daemon.cli("revert", "pour", max(paths)).returncode == 0
    assert path(daemon, "pour") == paths[max(paths)]
    for version, expected in paths.items():
        facts = daemon("skill.revert", skill="pour", version=version)
        assert path(daemon, "pour") == expected
    assert [demo["left_out"] for demo in facts["demos"]] == [False, True, True]
    assert daemon.refusal("skill.revert", skill="pour", version=9999).code == "unknown_version"


def test_a_purge_keeps_the_demonstrations_of_a_locked_version(daemon):
    first = teach(daemon, "pour")
    daemon("skill.lock", skill="pour", version=first["version"])
    replace(daemon, "pour", 0.5)
    daemon("history.purge")
    assert daemon("demo.get", demo=first["demo"])


def test_leading_is_one_change_however_long_it_lasts(daemon):
    daemon("task.create", task="lane", features=["offset"], actions=["steer"], tolerance=0.01)
    teach(daemon, "pour")
    rng = np.random.default_rng(0)

    def lead():
        daemon("task.steer", task="lane", state=[rng.normal()], lead=rng.normal())
        return latest(daemon)["count"] > 1

    wait_for(lead)
    daemon("task.undo", task="lane")  # stores the rest first
    daemon("history.undo")
    assert [each["kind"] for each in daemon("history.list")[2:]] == ["leading", "teach", "edit"]
    assert daemon("history.undo")["kind"] == "leading"
    wait_for(lambda: not daemon("task.examples", task="lane"))
    assert daemon("history.undo")["change"] == "teaching pour"


def test_no_undo_takes_an_obstacle_away(daemon):
    teach(daemon, "pour")
    daemon("world.obstacle", name="lamp", centre=[2, 2, 2], radius=0.1)
    assert daemon("history.undo")["change"] == "teaching pour"
    assert "lamp" in daemon("world.get")["obstacles"]
