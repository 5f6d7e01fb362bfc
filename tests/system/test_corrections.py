"""A person takes the arm during a skill, and what they show becomes a part of it."""

import asyncio

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, smooth, sweep, wait_for
from tutee.formats.trajectory_bytes import pack, unpack
from tutee.motion import Trajectory
from tutee.planning import Planner
from tutee.robots import make_driver
from tutee.service.arm.execution import ArmTakenError
from tutee.service.arm.state import Ticks
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.questions import Question, Questions
from tutee.service.core.storage import Storage
from tutee.service.core.teachers import Teachers
from tutee.service.skills.corrections import Corrections
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.playback import SkillTaken
from tutee.service.skills.records import Demo
from tutee.store import Store

CHANGE = np.array([0.9, 0.2, -0.2, 0.1, 0, 0.3])
LIFT = np.array([0, -0.3, 0, 0, 0, 0])


def nearest(path, point):
    return np.linalg.norm(np.asarray(path) - point, axis=1).min()


def test_a_detour_by_hand_is_offered_learned_played_and_undone(robot):
    start = robot.positions
    taught = robot("demo.add", skill="reach", **sweep(4.0, CHANGE, start))
    before = robot("skill.preview", skill="reach")["positions"]
    started = robot("skill.play", skill="reach", speed=0.5)
    wait_for(lambda: robot.positions[0] > start[0] + 0.05)
    aside = robot.positions + LIFT
    robot("sim.push", positions=aside, seconds=10)
    wait_for(lambda: robot.state == "guiding")
    share = smooth(np.linspace(0, 1, 60))[:, None]
    back = start + 0.85 * CHANGE
    robot.guide_along({"time": np.linspace(0, 1, 60), "positions": aside + share * (back - aside)})
    assert robot("run.wait", run=started["run"])["outcome"] == "stopped"
    assert "back to its path" in robot.question()["text"]

    robot.answer("yes")
    assert robot("skill.get", skill="reach")["version"] > taught["version"]
    after = robot("skill.preview", skill="reach")["positions"]
    middle = (aside + back) / 2
    assert nearest(after, middle) < 0.02 < 0.1 < nearest(before, middle)
    assert np.allclose([after[0], after[-1]], [before[0], before[-1]], atol=5e-3)
    assert robot("skill.get", skill="reach")["demos"][0]["demo"] == taught["demo"]
    robot("sim.push", positions=robot.positions, seconds=0.01)
    assert nearest(robot.run("skill.play", skill="reach", speed=2)["commanded"], middle) < 0.02
    robot("history.undo")
    assert robot("skill.preview", skill="reach")["positions"] == before


class Bench:
    """The use cases without the control process, so that any detour can be shown exactly."""

    def __init__(self, folder):
        self.planner, events = Planner(make_driver({"driver": "builtin"}).robot), Events()
        self.storage = Storage(Store(folder / "store"), events)
        self.library = SkillLibrary(self.storage, self.planner, events, (), {})
        self.events, background = events, Background()
        self.questions = Questions(events, background)
        Corrections(
            self.planner, self.library, self.questions, Teachers(events), events, background
        )
        self.asked = asyncio.Queue()
        events.subscribe(Question, self.asked.put_nowait)

    async def teach(self, demos, **settings):
        await self.library.add("s", [Demo(trajectory=pack(d), at=0) for d in demos], **settings)
        return await self.library.version("s")

    async def correct(self, joints, phase, objects=None):
        ticks = np.zeros(len(joints), [("measured", float, 6), ("gripper_command", float)])
        ticks["measured"] = joints
        version = await self.library.version("s")
        self.events.publish(
            SkillTaken(version, ArmTakenError(Ticks(ticks, 6), 0, phase), objects or {})
        )
        question = await asyncio.wait_for(self.asked.get(), 30)
        await self.questions.answer(question.question, "yes")
        return await self.library.version("s")


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    asyncio.run(made.storage.close())


def demos(count, seed=0):
    """Reaches of uneven pace, that close the gripper near their end."""
    random, made = np.random.default_rng(seed), []
    for index in range(count):
        t = np.linspace(0, 3 + 0.5 * index, 300)
        share = smooth((t / t[-1]) ** (1 + 0.15 * index))[:, None]
        wobble = (count > 1) * np.sin(np.pi * share) * random.normal(0, 0.01, 6)
        positions = HOME_POSE + share * CHANGE + wobble
        made.append(Trajectory(t, positions, JOINTS, gripper=1.0 * (share[:, 0] < 0.95)))
    return made


def detour(end=0.8, rise=0.0, change=CHANGE):
    """From 0.3 of the way, over a bump; it ends `rise` above the path."""
    share = smooth(np.linspace(0, 1, 1500))[:, None]
    height = 0.15 * (1 - share) + np.sin(np.pi * share) + rise * share
    return HOME_POSE + (0.3 + (end - 0.3) * share) * change + height * LIFT


@pytest.mark.parametrize("rise", [0, 1], ids=["rejoins", "new end"])
@pytest.mark.parametrize(
    ("count", "settings"),
    [
        (1, {}),
        (4, {}),
        (1, {"space": "pose"}),
        (3, {"space": "pose"}),
        (3, {"model": "hmm"}),
        (1, {"model": "dmp", "options": {"n_basis": 5}}),
    ],
)
def test_every_kind_of_skill_takes_the_detour_smoothly(bench, count, settings, rise):
    async def story():
        return await bench.teach(demos(count), **settings), await bench.correct(shown, 0.4)

    shown = detour(rise=rise)
    old, new = asyncio.run(story())
    if old.skill.is_pose:
        shown = bench.planner.kinematics.forward(shown)
        assert new.fit.posture == pytest.approx(old.fit.posture, abs=0.01)
    before, after = old.skill.rollout(dt=0.01), new.skill.rollout(dt=0.01)
    size = nearest(before.positions, shown[750])
    assert nearest(after.positions, shown[750]) < 0.2 * size
    assert np.allclose(after.positions[0], before.positions[0], atol=0.01)
    assert np.allclose(after.positions[-1], shown[-1] if rise else before.positions[-1], atol=0.02)
    assert (after.gripper[0], after.gripper[-1]) == pytest.approx((1, 0), abs=0.05)
    peak = np.abs(np.diff(after.positions, 2, axis=0)).max() / 0.01**2
    assert peak < 3 * np.abs(np.diff(shown, 2, axis=0)).max() / 0.001**2
    assert [use.left_out for use in new.fit.settings.uses] == [True] * count + [False] * count


def test_a_second_correction_replaces_the_copies_and_keeps_the_originals(bench):
    async def story():
        first = await bench.teach(demos(2))
        await bench.correct(detour(), 0.4)
        last = await bench.correct(
            detour() + np.sin(np.linspace(0, np.pi, 1500))[:, None] * LIFT, 0.3
        )
        return first, last, await bench.library.demo(first.fit.demos[0])

    first, last, original = asyncio.run(story())
    assert [use.demo for use in last.fit.settings.uses if use.left_out] == first.fit.demos
    assert len(last.fit.demos) == 2
    assert np.array_equal(unpack(original.trajectory).positions, demos(2)[0].positions)


def test_a_skill_that_follows_an_object_still_does(bench):
    forward = bench.planner.kinematics.forward

    def towards(change):
        t = np.linspace(0, 3, 300)
        positions = HOME_POSE + smooth(t / 3)[:, None] * change
        cup = np.r_[forward(positions[-1])[:3], 1, 0, 0, 0]
        return Trajectory(t, positions, JOINTS, objects={"cup": cup})

    async def story():
        assert (await bench.teach(shown)).skill.frames == ["cup"]
        return await bench.correct(detour(0.7, change=changes[0]), 0.4, shown[0].objects)

    changes = CHANGE + np.random.default_rng(0).uniform(-0.2, 0.2, (5, 6)) * [1, 1, 1, 0, 0, 0]
    shown = [towards(change) for change in changes]
    skill = asyncio.run(story()).skill
    top = forward(detour(0.7, change=changes[0])[750])[:3]
    assert nearest(skill.rollout(objects=shown[0].objects).positions[:, :3], top) < 0.04
    end = skill.rollout(objects=shown[3].objects).positions[-1, :3]
    assert np.allclose(end, shown[3].objects["cup"][:3], atol=0.01)
