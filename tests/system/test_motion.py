"""Every motion ability, through the real daemon."""

import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from tests.daemon import HOME_POSE, JOINTS, Daemon, assert_within_limits, smooth, sweep, wait_for
from tests.data import outside
from tutee import Client, TuteeError
from tutee.motion import MODELS, POSE_NAMES
from tutee.robots import make_driver


@pytest.fixture(scope="module")
def shared():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def robot(shared):
    """One daemon for the module, put back as it started."""
    shared("robot.stop")
    world = shared("world.get")
    for kind, forget in (("objects", "world.forget"), ("obstacles", "world.clear")):
        for name in world[kind]:
            shared(forget, name=name)
    for each in shared("skill.list"):
        shared("skill.forget", skill=each["skill"])
    shared("robot.disable")
    shared.guide_along({"time": [0], "positions": [HOME_POSE]})
    shared("robot.enable")
    return shared


@contextmanager
def camera(daemon, places, jitter=0.0):
    """Publishes whatever is in `places`, fifty times a second. `jitter` is in metres."""
    ending, random = threading.Event(), np.random.default_rng(0)

    def publish():
        with Client(daemon.home, timeout=20) as client:
            while not ending.wait(0.02):
                for name, pose in list(places.items()):
                    client.call("world.publish", name=name, pose=random.normal(pose, jitter))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        wait_for(lambda: daemon("world.get")["objects"].keys() >= places.keys())
        yield
    finally:
        ending.set()
        thread.join()


def teach_reaching(robot, seconds=1.0):
    """Four demonstrations that end just above a cup. Returns the middle of the cup's places."""
    start = robot.tool
    middle = start[:3] + np.array([0, 0.15, -0.1])
    t = np.linspace(0, seconds, 101)
    for shift in ([-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]):
        cup = middle + 0.06 * np.array(shift)
        path = np.tile(start, (len(t), 1))
        path[:, :3] += smooth(t / seconds)[:, None] * (cup + [0, 0, 0.03] - start[:3])  # noqa: RUF005
        objects = {"cup": cup, "lamp": [1, 1, 1]}
        robot("demo.add", skill="reach", names=POSE_NAMES, time=t, positions=path, objects=objects)
    return middle


@pytest.mark.parametrize("model", sorted(MODELS))
def test_each_model_is_fitted_stored_previewed_and_played(robot, model):
    t = np.linspace(0, 1.5, 151)
    wiping = HOME_POSE + 0.05 * np.outer(np.sin(4 * np.pi * t), [1, 0.5, 0, 0, 0, 0])
    for take in range(3):
        demo = sweep(0.8 + 0.1 * take)
        demo = {"names": JOINTS, "time": t, "positions": wiping} if model == "rhythmic" else demo
        robot("demo.add", skill="it", **demo)
    assert robot("skill.fit", skill="it", model=model)["model"] == model
    preview = robot("skill.preview", skill="it", demos=True)
    assert (preview["refusal"], len(preview["demos"])) == (None, 3)
    commanded = np.array(robot.run("skill.play", skill="it")["commanded"])
    assert_within_limits(commanded, robot.status["robot"]["limits"])
    apart = np.linalg.norm(np.array(preview["positions"])[:, None] - commanded, axis=2)
    assert apart.min(axis=1).max() < 2e-3
    assert np.ptp(commanded[:, 0]) == pytest.approx(np.ptp(demo["positions"][:, 0]), rel=0.1)


def test_a_real_pose_skill_runs_once_its_units_are_given(robot):
    files = sorted(outside("motion/robottasks9/openbox").glob("*.csv"))[:3]
    assert "--units cm" in robot.cli("import", "open", *files).stderr
    assert robot.cli("import", "open", *files, "--units", "cm").returncode == 0
    run = robot.run("skill.play", skill="open", speed=4)
    assert_within_limits(run["commanded"], robot.status["robot"]["limits"])
    goal = np.array(robot("skill.get", skill="open")["goal"])
    assert robot.tool[:3] == pytest.approx(goal[:3], abs=1e-3)
    assert abs(robot.tool[3:] @ goal[3:]) > 0.9999


def test_an_unreachable_pose_is_refused_with_a_hint(robot):
    error = robot.refusal("robot.move", pose=[*100 * robot.tool[:3], *robot.tool[3:]])
    assert (error.code, "cm" in str(error)) == ("unreachable", True)


def test_via_points_duration_and_a_goal_that_moves(robot):
    robot("demo.add", skill="wave", **(demo := sweep()))
    via = demo["positions"][50] + [0, 0, 0, 0.05, 0, 0]
    assert robot("skill.play", skill="wave", via=[[0.5, via + 1]])["outcome"] == "waiting"
    assert robot.question()["reason"].startswith("A via-point is")
    run = robot.run("skill.play", skill="wave", via=[[0.5, via]], duration=1.5)
    assert np.abs(run["commanded"] - via).max(axis=1).min() < 2e-3

    robot.run("robot.move", positions=robot("skill.get", skill="wave")["start"], speed=4)
    started = robot.under_way("skill.play", skill="wave", duration=4)
    goal = demo["positions"][-1] + 0.02
    assert robot.refusal("run.retarget", goal=goal + 1).code == "unfamiliar"
    robot("run.retarget", goal=goal)
    run = robot.finish(started)
    assert run["measured"][-1] == pytest.approx(goal, abs=1e-3)
    assert_within_limits(run["commanded"], robot.status["robot"]["limits"])


def test_chained_skills_blend_without_stopping(robot):
    first = sweep(change=(0.4, 0, 0, 0, 0, 0))
    robot("demo.add", skill="out", **first)
    robot("demo.add", skill="on", **sweep(1, (0.4, 0.1, 0, 0, 0, 0), first["positions"][-1]))
    commanded = np.array(
        robot.run("skill.chain", steps=[{"skill": "out"}, {"skill": "on"}])["commanded"]
    )
    between = (commanded[1:, 0] > 0.1) & (commanded[1:, 0] < 0.7)
    assert np.diff(commanded[:, 0])[between].min() > 0.02 * 0.001
    assert commanded[-1, 0] == pytest.approx(0.8, abs=2e-3)


def test_taught_with_a_cup_in_four_places_it_reaches_a_fifth(robot):
    cup = teach_reaching(robot) + np.array([0.02, -0.03, 0])
    assert robot("skill.get", skill="reach")["frames"] == ["cup"]
    started = robot("skill.play", skill="reach")
    assert "No object is called cup" in robot.question()["reason"]

    corners = np.array([[0, 0, 0], [0.3, 0, 0], [0, 0.3, 0], [0, 0, 0.3]])
    origin = np.array([1, 2, 0.5])
    robot("world.calibrate", frame="camera", in_frame=corners, in_base=corners + origin)
    robot("world.publish", name="cup", pose=cup - origin, frame="camera", fixed=True)
    robot.answer("yes")
    assert robot.finish(started)["outcome"] == "done"
    assert robot.tool[:3] == pytest.approx(cup + [0, 0, 0.03], abs=3e-3)  # noqa: RUF005


def test_guided_recordings_keep_objects_and_become_a_pose_skill(robot):
    robot("robot.guide")
    for turn, lift in ((0.2, 0), (0.4, 0.05), (0.3, 0.2), (0.45, 0.2)):
        demo = sweep(0.4, change=(turn, lift, 0, 0, 0, 0))
        robot.guide_along({"time": [0], "positions": demo["positions"][-1:]})
        robot("world.publish", name="cup", pose=robot.tool, fixed=True)
        robot.guide_along({"time": [0], "positions": [HOME_POSE]})
        robot("record.start")
        robot.guide_along(demo)
        robot("record.finish", skill="touch")
    facts = robot("skill.get", skill="touch")
    assert (facts["frames"], facts["names"]) == (["cup"], list(POSE_NAMES))


def test_a_drifting_target_is_followed(robot):
    places = {"cup": teach_reaching(robot, seconds=5)}
    with camera(robot, places):
        started = robot.under_way("skill.play", skill="reach")
        for _ in range(10):
            places["cup"] = places["cup"] + np.array([0.004, 0, 0])
            time.sleep(0.05)
        assert robot.finish(started)["outcome"] == "done"
    assert robot.tool[0] == pytest.approx(places["cup"][0], abs=0.012)


def test_a_target_that_jitters_is_reached_without_shaking(robot):
    places = {"cup": teach_reaching(robot, seconds=2)}
    with camera(robot, places, jitter=0.002):
        run = robot.run("skill.play", skill="reach")
    assert robot.tool[:2] == pytest.approx(places["cup"][:2], abs=0.008)
    joints = np.array(run["commanded"])
    assert np.abs(np.diff(joints, axis=0)).sum() < 1.3 * np.ptp(joints, axis=0).sum()


def test_a_target_is_not_followed_into_an_obstacle_and_a_stop_ends_the_question(robot):
    cup = teach_reaching(robot, seconds=2) - np.array([0, 0.05, 0])
    robot("world.obstacle", name="ball", centre=cup + np.array([0, 0.12, 0.03]), radius=0.03)
    robot("world.publish", name="cup", pose=cup, fixed=True)
    started = robot.under_way("skill.play", skill="reach", speed=0.2)
    for step in range(1, 13):
        robot("world.publish", name="cup", pose=cup + np.array([0, 0.01 * step, 0]), fixed=True)
    assert "would hit the obstacle ball" in robot.question()["reason"]
    robot.assert_still()
    robot("robot.stop")
    assert (robot.finish(started)["outcome"], robot("question.list")) == ("stopped", [])


@pytest.mark.parametrize("trouble", ["jumped", "last seen"])
def test_a_jumping_or_stale_target_halts_the_run_and_asks(robot, trouble):
    places = {"cup": (cup := teach_reaching(robot, seconds=6) - np.array([0.05, 0.05, 0]))}
    with camera(robot, places):
        started = robot.under_way("skill.play", skill="reach")
        if trouble == "jumped":
            places["cup"] = cup + np.array([0.06, 0.06, 0])
        else:
            places.clear()
        assert trouble in robot.question()["reason"]
        robot.assert_still()
        places.setdefault("cup", cup)
        wait_for(lambda: not robot("world.get")["objects"]["cup"]["stale"])
        robot.answer("yes")
        wait_for(lambda: robot.state == "moving")
        robot("run.speed", speed=3)
        assert robot.finish(started)["outcome"] == "done"
    assert robot.tool[:2] == pytest.approx(places["cup"][:2], abs=4e-3)


def test_an_obstacle_refuses_a_skills_ends_and_stops_a_run(robot):
    robot("demo.add", skill="wave", **sweep(3, start=HOME_POSE + np.eye(6)[0]))
    path = np.array(robot("skill.preview", skill="wave")["tool"])
    for centre in (path[0], path[-1]):
        robot("world.obstacle", name="ball", centre=centre, radius=0.03)
        error = robot.refusal("skill.play", skill="wave")
        assert (error.code, "ball" in str(error)) == ("collision", True)
        assert "ball" in robot("skill.preview", skill="wave")["refusal"]
    robot("world.clear", name="ball")
    started = robot.under_way("skill.play", skill="wave")
    robot("world.obstacle", name="ball", centre=path[-1], radius=0.03, keep=False)
    run = robot.finish(started)
    assert (run["outcome"], "ball" in run["reason"]) == ("stopped", True)


@pytest.mark.parametrize("change", [None, "arm", "moved", "grip", "scene"])
def test_a_resume_asks_if_anything_has_changed(robot, change):
    robot("demo.add", skill="wave", **(demo := sweep(2)))
    robot("robot.gripper", opening=1)
    started = robot.under_way("skill.play", skill="wave")
    robot("run.pause")
    wait_for(lambda: not change or robot.status["run"]["paused"])
    if change == "arm":
        robot.run("robot.nudge", offset=[0, 0, 0.03])
    elif change == "moved":
        robot("robot.guide")
        robot.guide_along({"time": [0], "positions": [robot.positions + 0.05]})
    elif change == "grip":
        robot("robot.gripper", opening=0)
    elif change == "scene":
        robot("world.publish", name="cat", pose=[1, 1, 1], fixed=True)
    robot("run.resume")
    if change:
        assert change in robot.question()["reason"]
        robot.answer("yes")
    run = robot.finish(started)
    assert (run["outcome"], run["measured"][-1]) == (
        "done",
        pytest.approx(demo["positions"][-1], abs=2e-3),
    )


def test_a_stop_ends_a_paused_run(robot):
    started = robot.under_way("robot.move", positions=HOME_POSE + 1)
    robot("run.pause")
    wait_for(lambda: robot.status["run"]["paused"])
    robot("robot.stop")
    assert robot.refusal("run.resume").code == "not_paused"
    assert robot.finish(started)["outcome"] == "stopped"


def test_an_outlier_is_set_aside_and_reported_and_can_be_left_out(robot):
    for take in range(4):
        robot("demo.add", skill="wave", **sweep(1 + take / 10))
    odd = sweep()
    odd["positions"][:, 2] += 0.6 * np.sin(np.pi * odd["time"]) ** 2
    taught = robot("demo.add", skill="wave", **odd)
    assert "Demonstration 5 was set aside" in taught["notes"][0]
    assert "set aside" in robot.cli("show", "wave").stdout
    facts = robot("demo.edit", skill="wave", demo=taught["demo"], left_out=True)
    assert (facts["demos"][-1]["left_out"], facts["demos"][-1]["set_aside"]) == (True, None)


def test_a_long_recording_is_split_and_its_parts_are_recognised(robot):
    out, up = (
        sweep(1, (0.5, 0, 0, 0, 0, 0))["positions"],
        sweep(1, (0, 0, 0.4, 0.4, 0, 0))["positions"],
    )
    moves = [out, out[::-1], up, up[::-1], out, out[::-1]]
    positions = np.vstack([part for move in moves for part in (move, [move[-1]] * 60)])
    t = np.arange(len(positions)) / 100
    demo = robot("demo.add", skill="job", names=JOINTS, time=t, positions=positions)["demo"]
    parts = robot("demo.split", demo=demo, prefix="job")
    assert [part["group"] for part in parts] == [0, 1, 2, 3, 0, 1]
    again = robot("demo.add", skill="unknown", **sweep(1.4, (0, 0, 0.41, 0.39, 0, 0)))["demo"]
    robot("skill.forget", skill="unknown")
    assert robot("skill.recognise", demo=again)["skill"] == "job 3"


def test_a_tracked_hand_is_recorded_and_shadowed(robot):
    start, places = robot.tool, {"hand": robot.tool}
    with camera(robot, places):
        robot("record.start", source="hand")
        shadowing = robot("stream.shadow", name="hand", timeout=1)
        for share in smooth(np.linspace(0, 1, 50)):
            places["hand"] = start + share * np.array([0, 0.1, 0, 0, 0, 0, 0])
            time.sleep(0.02)
        wait_for(lambda: abs(robot.tool[1] - start[1] - 0.1) < 1e-3)
        robot("record.finish", skill="slide")
    assert "stale" in (reason := robot.finish(shadowing)["reason"]) or "last seen" in reason
    assert robot("skill.get", skill="slide")["goal"][:3] == pytest.approx(
        places["hand"][:3], abs=2e-3
    )


class TestStreams:
    def test_the_newest_target_counts_and_only_the_owner_gives_it(self, robot):
        opened = robot("stream.start", timeout=1)
        assert robot.refusal("stream.start").code == "busy"
        assert (
            robot.refusal("stream.target", stream=opened["run"], positions=HOME_POSE).code
            == "unknown_stream"
        )
        for target in HOME_POSE + np.random.default_rng(0).uniform(-1, 1, (300, 6)):
            robot("stream.target", stream=opened["stream"], positions=target)

        def has_arrived():
            robot("stream.target", stream=opened["stream"], positions=HOME_POSE + 0.2, gripper=0.5)
            return np.abs(robot.positions - HOME_POSE - 0.2).max() < 1e-3

        wait_for(has_arrived)
        robot("stream.end", stream=opened["stream"])
        run = robot.finish(opened)
        assert (run["outcome"], run["gripper"][-1]) == ("done", 0.5)
        assert_within_limits(run["commanded"], robot.status["robot"]["limits"])

    def test_after_a_stop_it_cannot_open_the_gripper(self, robot):
        robot("robot.gripper", opening=0)
        opened = robot("stream.start", timeout=1)
        robot("robot.stop")
        with suppress(TuteeError):
            robot("stream.target", stream=opened["stream"], positions=HOME_POSE, gripper=1)
        assert robot.finish(opened)["outcome"] == "stopped"
        robot.assert_still()
        assert robot.status["robot"]["gripper"] == 0

    def test_a_stale_velocity_stops_the_arm(self, robot):
        before, opened = robot.tool, robot("stream.start", timeout=0.3)
        robot("stream.target", stream=opened["stream"], velocity=[0, 0.1, 0])
        run = robot.finish(opened)
        assert (run["outcome"], "stale" in run["reason"]) == ("stopped", True)
        assert 0 < robot.tool[1] - before[1] < 0.04

    def test_it_cannot_be_driven_through_the_floor_or_past_the_tool_speed(self, robot):
        floor = robot.tool[2] - 0.03
        with Daemon(f"[workspace]\nfloor = {floor}\n[limits]\ntool_speed = 0.1") as daemon:
            daemon("robot.enable")
            assert daemon.refusal("robot.nudge", offset=[0, 0, -0.05]).code == "outside_workspace"
            opened = daemon("stream.start", timeout=1)

            def push():
                return daemon("stream.target", stream=opened["stream"], velocity=[0, 0, -5])

            assert "floor" in wait_for(lambda: push()["blocked"])
            for _ in range(50):
                push(), time.sleep(0.01)
            assert daemon.tool[2] >= floor
            daemon("stream.end", stream=opened["stream"])
            arm = make_driver({"driver": "builtin"}).robot.kinematics()
            tool = arm.forward(daemon.finish(opened)["commanded"])[:, :3]
            assert np.linalg.norm(tool[100:] - tool[:-100], axis=1).max() / 0.1 <= 0.1
