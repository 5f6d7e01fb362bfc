"""A stop wins, however late a request comes to be served; and a pause holds everything."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from tests.daemon import HOME_POSE, Daemon, frozen, sweep, wait_for
from tests.support.speech import alsa_pipe, join, model_folder, wav_bytes
from tests.support.tabletop import ARM
from tutee import Client, TuteeError

FAR = HOME_POSE + np.array([2.5, 0, 0, 0, 0, 0])
CLOSE, OPEN = ({"kind": "gripper", "opening": opening} for opening in (0, 1))
UP = {"kind": "move", "direction": "up", "distance": 0.05}
WATCHFUL = "[control]\nwatchdog = 1.0"


def gripper(daemon):
    return daemon.status["robot"]["gripper"]


def tool_speeds(run):
    return np.linalg.norm(np.diff(ARM.forward(run["commanded"])[:, :3], axis=0), axis=1) * 1000


@pytest.fixture
def listener():
    config = "[speech]\ncommand = []\nmicrophone = false\ntranscriber = false"
    with Daemon(config, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        daemon("demo.add", skill="wave", **sweep())
        daemon("robot.enable")
        yield daemon


def test_an_order_that_is_still_being_decoded_is_void_after_a_stop(listener):
    order = wav_bytes(join(0.3, "robot, do wave", 1))
    wait_for(lambda: listener.status["speech"]["model"])
    speech = listener.status["processes"]["speech"]
    with Client(listener.home, timeout=20) as other, ThreadPoolExecutor() as pool:
        other.call("daemon.ping")
        os.kill(speech, signal.SIGSTOP)
        hearing = pool.submit(other.call, "speech.hear", wav=order)
        wait_for(lambda: hearing.running())
        time.sleep(0.5)
        listener("robot.stop")
        os.kill(speech, signal.SIGCONT)
        (turn,) = hearing.result()
    assert (turn["refused"], listener("run.list")) == ("stopped", [])


@pytest.mark.alone
def test_a_sentence_that_began_before_another_clients_stop_does_not_move_the_arm(tmp_path):
    config, model = "[speech]\ncommand = []\ntranscriber = false", str(model_folder())
    with (
        alsa_pipe(tmp_path) as (environment, play),
        Daemon(config, TUTEE_VOSK_MODEL=model, **environment) as robot,
        robot.client.events("speech.turn") as turns,
    ):

        def order(skill, after_wake_word):
            for attempt in range(6):  # a loaded machine drops audio
                wait_for(play(join(0.3 + 0.0237 * attempt, "robot", 0.4)), 60)
                after_wake_word()
                wait_for(play(join(f"do {skill}", 0.8)), 60)
                for _, turn in iter(lambda: turns.get(8), None):
                    if turn["moves"] and turn["intent"]["name"] == skill:  # and no late one
                        return turn
            raise AssertionError("the order was never heard")

        for skill in ("wave", "cleaning"):
            robot("demo.add", skill=skill, **sweep())
        robot("robot.enable")
        wait_for(lambda: robot.status["speech"]["microphone"], 60)
        assert order("wave", lambda: robot("robot.stop"))["refused"] == "stopped"
        assert robot("run.list") == []
        assert (robot.positions == HOME_POSE).all()
        assert order("cleaning", lambda: None)["run"]


def test_an_order_that_follows_a_stop_in_the_same_file_is_obeyed(listener):
    turns = listener("speech.hear", wav=wav_bytes(join(0.3, "stop", 1.5, "robot, do wave", 1)))
    assert [turn["intent"]["kind"] for turn in turns] == ["stop", "run"]
    assert listener.finish(turns[1])["outcome"] == "done"


def test_a_service_that_froze_between_two_steps_does_not_go_on():
    with Daemon(WATCHFUL) as robot:
        robot("robot.enable")
        started = robot("macro.do", steps=[CLOSE, OPEN] * 10 + [UP])
        with frozen(robot.process.pid, 1.5):
            pass
        run = robot.finish(started)
        assert (run["outcome"], "frozen" in run["reason"]) == ("stopped", True)
        assert (robot.positions == HOME_POSE).all()
        robot.run("robot.nudge", offset=[0, 0, 0.01])


def test_a_service_that_froze_suspends_its_tasks():
    with Daemon(WATCHFUL) as robot:
        robot("robot.enable")
        robot("demo.add", skill="wave", **sweep())
        robot("task.create", task="t", features=["x"], actions=["wave", "rest"], motions=["wave"])
        robot("task.start", task="t")
        with robot.client.events("task.activity") as events:
            with frozen(robot.process.pid, 1.5):
                pass
            _, activity = events.get(10)
        assert (activity["running"], "frozen" in activity["reason"]) == (False, True)


def test_a_pause_holds_the_gripper_and_resuming_finishes_its_step(robot):
    started = robot("macro.do", steps=[CLOSE, OPEN] * 3 + [CLOSE, UP])
    robot("run.pause")
    wait_for(lambda: robot.status["run"]["paused"])
    opening = gripper(robot)
    time.sleep(0.8)
    assert gripper(robot) == pytest.approx(opening, abs=1e-3)
    assert (robot.positions == HOME_POSE).all()
    robot("run.resume")
    assert (robot.finish(started)["outcome"], gripper(robot)) == ("done", 0)


def test_an_obstacle_that_appears_on_the_arm_stops_it_and_the_way_out_is_asked_and_slow(robot):
    behind = robot.tool[:3] - [0, 0.05, 0]
    started = robot.under_way("robot.move", positions=FAR, speed=0.1)
    robot("world.obstacle", name="person", centre=behind, radius=0.5)
    run = robot.finish(started)
    assert (run["outcome"], "person" in run["reason"]) == ("stopped", True)

    assert robot.refusal("robot.nudge", offset=[0, -0.03, 0]).code == "collision"
    for method, params in (("stream.start", {}), ("robot.nudge", {"offset": [0, 0.03, 0]})):
        started = robot(method, **params)
        assert "inside the obstacle person" in robot.question()["text"]
        robot.assert_still()
    robot.answer("yes")
    run = robot.finish(started)
    assert run["outcome"] == "done"
    assert tool_speeds(run).max() < 0.051


def test_an_obstacle_that_appears_on_a_paused_arm_is_asked_about(robot):
    behind = robot.tool[:3] - [0, 0.05, 0]
    robot.under_way("robot.move", positions=FAR, speed=0.1)
    robot("run.pause")
    wait_for(lambda: robot.status["run"]["paused"])
    robot("world.obstacle", name="person", centre=behind, radius=0.5)
    robot("run.resume")
    robot.answer("yes")  # to the changed scene
    assert "inside the obstacle" in robot.question()["text"]
    robot.assert_still()


FAILING_LISTENER = """
import sys
if sys.orig_argv[-1] == "--sim":
    import numpy as np
    column_stack = np.column_stack
    def failing(columns):
        if sys._getframe(1).f_code.co_name == "rows_of":  # the recorder's, for each batch of ticks
            raise RuntimeError("a planted fault")
        return column_stack(columns)
    np.column_stack = failing
"""


def test_a_fault_in_what_follows_the_ticks_stops_the_run_and_not_the_daemon(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAILING_LISTENER)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    with Daemon(PYTHONPATH=path) as robot:
        robot("robot.enable")
        started = robot.under_way("robot.move", positions=FAR, speed=0.2)
        robot("record.start")
        assert robot.finish(started)["outcome"] == "stopped"
        robot("record.cancel")
        robot.run("robot.nudge", offset=[0, 0, 0.01])
        assert "a planted fault" in robot.log
        robot.end()
        (robot.home / "log").write_text("")


def test_an_obstacle_on_the_arm_stops_a_plan_that_is_gripping_and_a_new_one_asks(robot):
    started = robot("macro.do", steps=[CLOSE, OPEN] * 50)
    robot("world.obstacle", name="person", centre=robot.tool[:3], radius=0.2)
    run = wait_for(lambda: robot.status["run"] is None and robot.finish(started), 5)
    assert (run["outcome"], "person" in run["reason"]) == ("stopped", True)
    started = robot("macro.do", steps=[CLOSE])
    assert "inside the obstacle person" in robot.question()["text"]
    robot.answer("yes")
    assert (robot.finish(started)["outcome"], gripper(robot)) == ("done", 0)


def test_a_stream_leaves_an_obstacle_slowly(robot):
    robot("world.obstacle", name="person", centre=robot.tool[:3] - [0, 0.05, 0], radius=0.5)
    opened = robot("stream.start", timeout=1)
    robot.answer("yes")

    def has_moved():
        robot("stream.target", stream=opened["stream"], positions=FAR)
        return robot.positions[0] > 0.03

    wait_for(has_moved)
    robot("stream.end", stream=opened["stream"])
    assert tool_speeds(robot.finish(opened)).max() < 0.051


def test_a_pause_that_comes_as_a_run_arrives_holds_it_until_resumed(robot):
    """Otherwise a task would go on to its next motion."""

    def pause_a_short_move():
        started = robot("robot.move", positions=robot.positions + 0.001, speed=4)
        with suppress(TuteeError):  # it has ended already
            robot("run.pause")
            return started

    started = wait_for(pause_a_short_move)
    assert wait_for(lambda: robot("run.get", run=started["run"])["paused"], 5)
    robot("run.resume")
    assert robot.finish(started)["outcome"] == "done"


def test_a_control_process_that_froze_at_rest_ends_a_paused_run():
    with Daemon(WATCHFUL) as robot:
        robot("robot.enable")
        started = robot.under_way("robot.move", positions=FAR, speed=0.1)
        robot("run.pause")
        wait_for(lambda: robot.status["run"]["paused"])
        with frozen(robot.status["processes"]["control"], 1.2):
            pass
        wait_for(lambda: robot.status["run"] is None, 5)
        assert "control process" in robot.finish(started)["reason"]
