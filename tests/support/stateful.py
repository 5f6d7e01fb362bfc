"""Several clients use one daemon in random order, and the promises of docs/safety.md are checked.

The model knows only what clients were told. Its main belief is `still`: the arm's and the gripper's
positions, whenever nobody has a good request for motion. No check depends on how quick anything is,
so a stop that a loaded machine causes by itself is no failure.
"""

import os
import random
import signal
import time
from collections import Counter, deque
from contextlib import ExitStack, nullcontext

import msgpack
import numpy as np
import zmq

from tests.daemon import HOME_POSE, Daemon, assert_within_limits, frozen, full_disk, sweep, wait_for
from tests.support.speech import join, model_folder, wav_bytes
from tests.support.tabletop import ARM
from tutee import Client, TuteeError
from tutee._native.state_machine import EVENTS, Event

WATCHDOG = 0.5  # seconds
FROZEN = EVENTS[Event.CONTROL_FROZE][1]
SKILLS, PLACES, PLANS = ("wave", "pour", "wipe"), ("home", "shelf"), ("job", "chore")
REACH = 0.06  # radians from HOME_POSE, within which goals lie
POST = ARM.forward(HOME_POSE + np.eye(6)[0] * 1.5 * REACH)[:3], 0.02  # a sphere that is in the way
SETTLING = 0.01  # radians, or strokes, that the servos may still trail a command at rest

ACTIONS = {}  # each method of Trial that is a step, and its weight


def action(weight):
    def register(method):
        ACTIONS[method] = weight
        return method

    return register


def run_trial(seed, steps):
    """How many times each action was taken. A broken promise raises AssertionError."""
    config = f"[control]\nwatchdog = {WATCHDOG}\n[speech]\nmicrophone = false\ncommand = []"
    with Daemon(config, tcp=True, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        trial, taken = Trial(daemon, random.Random(seed)), Counter()
        try:
            # Every action comes once in a short trial too.
            chosen = [*ACTIONS, *trial.rng.choices([*ACTIONS], [*ACTIONS.values()], k=steps)][
                :steps
            ]
            trial.rng.shuffle(chosen)
            for step in chosen:
                trial.take(step)
                taken[step.__name__] += 1
            trial.check_nothing_lost(every=True)
        except (AssertionError, TuteeError) as error:
            story = "\n".join(trial.story)
            raise AssertionError(
                f"Seed {seed}, step {taken.total()}: {error!r}\n{story}"
            ) from error
        finally:
            trial.connections.close()
    return taken


class Trial:
    def __init__(self, daemon, rng):
        self.daemon, self.rng = daemon, rng
        self.story = deque(maxlen=60)
        self.connections = ExitStack()
        self.order = wav_bytes(join(0.1, "robot, do wave", 0.6))
        self.stops = []  # when each was acknowledged
        self.unchecked = {}  # runs, and when each had been asked for
        self.taught = []  # (demonstration, its last positions)
        self.seen_questions = deque(maxlen=20)
        self.covered = False  # by an obstacle that was put on the arm
        self.connect()
        self.call("world.obstacle", name="post", centre=POST[0], radius=POST[1])
        for skill in SKILLS:
            self.teach(skill)
        self.call(
            "task.create", task="sort", features=["x"], actions=SKILLS[:2], motions=SKILLS[:2]
        )

    def connect(self):
        """To a daemon that has just started."""
        self.connections.close()
        local = [Client(self.daemon.home, timeout=60) for _ in range(2)]
        self.clients = [*map(self.connections.enter_context, local), self.daemon.client]
        self.viewer = self.connections.enter_context(self.daemon.remote("viewer"))
        self.raw = self.connections.enter_context(zmq.Context.instance().socket(zmq.DEALER))
        self.raw.linger, self.raw.rcvtimeo, self.raw.copy_threshold = 0, 60_000, 0
        self.raw.connect(local[0].address)
        self.may_be_enabled = self.autonomous = False
        self.stream = None
        self.unchecked.clear()
        self.expect_still()

    def take(self, step):
        self.story.append(f"-- {step.__name__}")
        step(self)
        status = self.daemon.status
        assert self.may_be_enabled or status["state"] in ("disabled", "fault"), "enabled unasked"
        if self.still is not None:
            moved = np.abs(pose_of(status) - self.still)
            assert not (moved > SETTLING).any(), f"moved unasked by {moved.round(3)}"
        self.check_runs()

    def call(self, method, /, client=None, **params):
        """The result, or None after a refusal, whose code is then `self.refusal`."""
        client = client or self.rng.choice(self.clients)
        self.refusal = None
        try:
            result = client.call(method, params)
        except TuteeError as error:
            result, self.refusal = None, error.code
        self.story.append(f"{method} {params!s:.100} -> {self.refusal or result!s:.200}")
        assert self.refusal != "internal"
        return result

    def send(self, *requests):
        """Returns once the raw socket has let go of them all."""
        for request in requests:
            sent = self.raw.send(msgpack.packb(request, default=list), copy=False, track=True)
        sent.wait(60)

    def receive(self, count):
        replies = [msgpack.unpackb(self.raw.recv()) for _ in range(count)]
        assert "internal" not in {each.get("error", {}).get("code") for each in replies}, replies
        return {reply["id"]: reply for reply in replies}

    # What is believed.

    def expect_still(self):
        def at_rest():
            status = self.daemon.status
            return status["state"] != "moving" and status

        before = pose_of(wait_for(at_rest, 60))

        def has_settled():
            nonlocal before
            ticks = self.daemon.status["loop"]["ticks"]
            wait_for(lambda: abs(self.daemon.status["loop"]["ticks"] - ticks) > 10, 60)
            before, earlier = pose_of(self.daemon.status), before
            return np.abs(before - earlier).max() < SETTLING / 10

        wait_for(has_settled, 60)
        self.still = before

    def permit(self, gripper_only=False):
        """Someone has asked for motion. Inside an obstacle, that is not enough for the arm."""
        if self.still is not None and (gripper_only or self.covered):
            self.still[-1] = np.nan
        else:
            self.still = None

    def note_stop(self):
        self.stops.append(time.monotonic())
        self.autonomous = False
        if self.still is None or np.isnan(self.still[-1]):
            before = self.still
            self.expect_still()
            assert before is None or np.abs(before - self.still)[:-1].max() < SETTLING
        wait_for(lambda: self.daemon.status["run"] is None, 60)
        assert not [each for each in self.call("question.list") if each["run"]]
        assert not [task for task in self.call("task.list") if task["running"]]
        if self.stream:
            assert not self.call("stream.target", stream=self.stream, positions=HOME_POSE)

    def note_run(self, started, asked_at):
        """`started` is any reply that may name a run."""
        if started and started.get("run"):
            self.unchecked[started["run"]] = asked_at
            if not started.get("question"):
                self.permit()

    def check_runs(self):
        for key, asked_at in list(self.unchecked.items()):
            if self.daemon("run.get", run=key, ticks=False)["outcome"] in ("waiting", "running"):
                continue
            del self.unchecked[key]
            run = self.daemon("run.get", run=key)
            assert run["outcome"] == "done" or run["reason"], run
            stopped_at = next((at for at in self.stops if at > asked_at), np.inf)
            assert (run["began_at"] or 0) < stopped_at, f"{run['what']} began after a stop"
            # The commands of a frozen control process just end, with no braking.
            if len(commanded := np.array(run["commanded"])) > 3 and FROZEN not in run["reason"]:
                self.check_path(commanded)

    def check_path(self, commanded):
        jumps = np.flatnonzero(np.abs(np.diff(commanded, axis=0)).max(axis=1) > 0.005)
        assert not len(jumps), "the command jumped"
        assert_within_limits(commanded, self.daemon.status["robot"]["limits"])
        depth = POST[1] - np.linalg.norm(ARM.forward(commanded)[:, :3] - POST[0], axis=1)
        assert depth.max() < max(depth[0], 0) + 1e-3, "the tool went into the post"

    def stored(self):
        lists = [self.daemon(f"{kind}.list") for kind in ("skill", "place", "macro")]
        lists[0] = [each for each in lists[0] if not each["skill"].startswith("recovered")]
        return *lists, self.daemon("world.get")["obstacles"]

    def change(self, method, /, **params):
        """A write, which is sometimes to a full disk. If it is refused, nothing has changed."""
        before = self.stored()
        with full_disk(self.daemon) if self.rng.random() < 0.1 else nullcontext():
            result = self.call(method, **params)
        assert not self.refusal or self.stored() == before, "a refused request changed something"
        return result

    def check_nothing_lost(self, every=False):
        for demo, end in self.taught if every else self.taught[-3:]:
            assert self.daemon("demo.get", demo=demo, samples=2)["positions"][-1] == end

    # Random things to ask for.

    def near_home(self):
        return HOME_POSE + np.array([self.rng.uniform(-REACH, REACH) for _ in HOME_POSE])

    def plan_steps(self):
        rng = self.rng
        choices = [
            {"kind": "gripper", "opening": rng.choice([0, 1])},
            {"kind": "run", "name": rng.choice(SKILLS)},
            {"kind": "go_to", "place": rng.choice(PLACES)},
        ]
        return rng.choices(choices, k=rng.randint(1, 4))

    def motion(self):
        rng, skill = self.rng, self.rng.choice(SKILLS)
        return rng.choice(
            [
                ("robot.move", {"positions": self.near_home(), "speed": rng.choice([0.5, 4])}),
                ("skill.play", {"skill": skill}),
                ("skill.play", {"skill": skill, "goal": self.near_home() - np.eye(6)[5] * 0.5}),
                ("skill.chain", {"steps": [{"skill": skill}, {"skill": rng.choice(SKILLS)}]}),
                ("place.go", {"place": rng.choice(PLACES)}),
                ("macro.play", {"macro": rng.choice(PLANS)}),
                ("macro.do", {"steps": self.plan_steps()}),
                ("plan.resume", {}),
                ("speech.say", {"text": f"do {skill}"}),
                ("task.decide", {"task": "sort", "state": [rng.random()]}),
            ]
        )

    # Motion.

    @action(100)
    def move(self):
        method, params = self.motion()
        asked_at = time.monotonic()
        self.note_run(self.call(method, **params), asked_at)

    @action(3)
    def move_gripper(self):
        self.permit(gripper_only=True)
        self.call("robot.gripper", opening=self.rng.choice([0.45, 0.55]))

    @action(0.5)
    def speak(self):
        asked_at = time.monotonic()
        for turn in self.call("speech.hear", wav=self.order) or ():
            self.note_run(turn, asked_at)

    @action(15)
    def start_stream(self):
        asked_at = time.monotonic()
        if opened := self.call("stream.start", timeout=0.1):
            self.stream = opened["stream"]
            self.unchecked[opened["run"]] = asked_at
        self.steer()

    @action(40)
    def steer(self):
        target = {"positions": self.near_home(), "gripper": self.rng.random()}
        if self.stream and self.call("stream.target", stream=self.stream, **target):
            self.permit()

    @action(5)
    def start_task(self):
        if self.call("task.start", task="sort"):
            self.autonomous = True
            self.permit()

    @action(40)
    def sense(self):
        self.call("world.features", values={"x": self.rng.random()})

    @action(2)
    def guide_and_record(self):
        if self.call("robot.guide") and self.call("record.start") is not None:
            self.still = None
            self.call("sim.push", positions=HOME_POSE, seconds=0.05)
            time.sleep(0.06)
            self.stop()
            assert self.daemon.status["recording"]["state"] == "on", "a stop ended the recording"
            self.call("record.cancel")

    @action(20)
    def wait(self):
        time.sleep(self.rng.uniform(0, 0.1))

    # Stops, pauses and faults.

    @action(40)
    def enable(self):
        self.may_be_enabled = True
        self.call("robot.enable")

    @action(30)
    def stop(self):
        if self.rng.random() < 0.7:
            self.call("robot.stop", client=self.rng.choice([*self.clients, self.viewer]))
        else:
            self.call("speech.say", text="stop")
        self.note_stop()

    @action(3)
    def disable(self):
        if self.call("robot.disable"):
            self.may_be_enabled = False
            self.note_stop()

    @action(10)
    def stop_behind_a_queue(self):
        """A request waits behind its sender's others, or behind a stall, as a stop comes."""
        heard = ("speech.hear", {"wav": self.order})
        method, params = heard if self.rng.random() < 0.05 else self.motion()
        filler = {"id": 0, "method": "world.features", "params": {"values": {"y": 1}}}
        requests = [filler] * self.rng.choice([0, 3, 300]) + [
            {"id": 1, "method": method, "params": params}
        ]
        with frozen(self.daemon.process.pid, 0.02) if self.rng.random() < 0.3 else nullcontext():
            self.send(*requests)
        asked_at, self.still = time.monotonic(), None
        self.stop()
        reply = self.receive(len(requests))[1]
        for started in reply.get("result", ()) if method == heard[0] else [reply.get("result")]:
            if started and started.get("run"):
                self.unchecked[started["run"]] = asked_at
        assert self.daemon.status["run"] is None, f"{method} outlived a stop"

    @action(15)
    def pause(self):
        run = self.daemon.status["run"]
        if self.call("run.pause") is None or not run or run["paused"] or self.autonomous:
            return

        def at_rest():
            now = self.daemon("run.get", run=run["run"], ticks=False)
            return now["paused"] or now["outcome"] != "running"

        wait_for(at_rest, 60)
        if (run := self.daemon.status["run"]) and run["paused"]:
            self.expect_still()

    @action(15)
    def resume(self):
        if self.call("run.resume") is not None:
            self.permit()

    @action(0.3)
    def freeze(self):
        """For longer than the watchdog allows. That is a stop, of whatever was under way."""
        status, which = self.daemon.status, self.rng.choice(["service", "control"])
        with frozen(status["processes"][which], WATCHDOG + 0.3):
            pass
        if which == "service":
            self.daemon("daemon.ping")
            wait_for(lambda: not any(task["running"] for task in self.daemon("task.list")), 60)
            self.note_stop()

    @action(0.15)
    def kill_control(self):
        before = self.daemon.status["processes"]["control"]
        os.kill(before, signal.SIGKILL)
        wait_for(lambda: self.daemon.status["processes"]["control"] != before, 60)
        wait_for(lambda: self.daemon.state == "disabled", 60)
        self.may_be_enabled, self.still = False, None  # a new simulator is at its start
        self.uncover()
        self.note_stop()

    @action(0.15)
    def restart(self):
        self.uncover()
        before = self.stored()
        self.daemon.restart(self.rng.choice([signal.SIGKILL, signal.SIGTERM]))
        self.connect()
        assert self.stored() == before, "a restart changed what was acknowledged"
        self.check_nothing_lost()

    # Obstacles.

    @action(4)
    def cover(self):
        """An obstacle appears on the arm. Until a yes, or until it goes, the arm stays put."""
        centre = ARM.forward(HOME_POSE)[:3] + np.array([0, 0, 0.3])
        if self.call("world.obstacle", name="person", centre=centre, radius=0.8, keep=False) == {}:
            was_covered, self.covered = self.covered, True
            if self.still is None and not was_covered:
                self.expect_still()
                self.still[-1] = np.nan

    @action(20)
    def uncover(self):
        if self.call("world.clear", name="person") == {}:
            self.covered = False
            if self.still is not None and np.isnan(self.still[-1]):  # something is under way
                self.still = None

    # Questions and requests.

    @action(40)
    def answer(self):
        if not (questions := self.call("question.list")):
            return
        question = self.rng.choice(questions)
        self.seen_questions.append(question["question"])
        answer = self.rng.choice([*question["options"], question["options"][0]])
        if answer != "no":
            self.still = None
        self.call("question.answer", question=question["question"], answer=answer)

    @action(10)
    def answer_a_closed_question(self):
        if self.seen_questions:
            question = self.rng.choice(self.seen_questions)
            if question not in [each["question"] for each in self.call("question.list")]:
                assert self.call("question.answer", question=question, answer="yes") is None
                turn = self.call("speech.say", text="yes", question=question)
                assert not turn or not turn.get("run"), "a late yes approved another question"

    @action(5)
    def say_yes_to_a_replaced_question(self):
        first, second = (Client(self.daemon.home, timeout=60) for _ in range(2))
        with first, second:
            asked = []
            for client, turn in ((first, -1.0), (second, 1.0)):
                goal, asked_at = HOME_POSE + np.eye(6)[5] * turn, time.monotonic()
                asked.append(self.call("skill.play", client=client, skill="wave", goal=goal))
                self.note_run(asked[-1], asked_at)
            if all(each and each["question"] for each in asked):
                turn = self.call("speech.say", client=first, text="yes")
                assert not turn or turn.get("run") != asked[1]["run"], (
                    "another's motion was approved"
                )

    @action(10)
    def repeat_a_request(self):
        method, params = self.motion()
        request = {"method": method, "params": params, "once": f"{self.rng.random()}"}
        asked_at = time.monotonic()
        self.send({"id": 1, **request}, {"id": 2, **request})
        first, second = ({**each, "id": 0} for each in self.receive(2).values())
        assert first == second, "a repeated request ran twice"
        self.note_run(first.get("result"), asked_at)

    @action(10)
    def ask_without_the_right(self):
        method, params = self.motion()
        assert (self.call(method, client=self.viewer, **params), self.refusal) == (
            None,
            "forbidden",
        )
        expires = {"boot_id": self.daemon.status["boot_id"], "at": time.monotonic() - 1}
        self.send({"id": 1, "method": method, "params": params, "expires": expires})
        assert self.receive(1)[1]["error"]["code"] == "expired"

    @action(10)
    def preview(self):
        self.call("skill.preview", client=self.viewer, skill=self.rng.choice(SKILLS))

    # Teaching and history.

    @action(8)
    def teach(self, skill=None):
        demo = sweep(0.3, change=self.near_home() - HOME_POSE, rate=50)
        skill = skill or self.rng.choice(SKILLS)
        if len([x for x in self.daemon("skill.list") if x["skill"] == skill and x["demos"] > 2]):
            self.change("skill.forget", skill=skill)
        if taught := self.change("demo.add", skill=skill, **demo):
            self.taught.append((taught["demo"], demo["positions"][-1].tolist()))

    @action(15)
    def edit(self):
        rng = self.rng
        self.call("teacher.set", teacher=rng.choice(["first", "second", None]))
        method, params = rng.choice(
            [
                ("place.remember", {"place": rng.choice(PLACES)}),
                ("place.remember", {"place": rng.choice(PLACES)}),
                ("macro.define", {"macro": rng.choice(PLANS), "steps": self.plan_steps()}),
                ("macro.define", {"macro": rng.choice(PLANS), "steps": self.plan_steps()}),
                ("place.forget", {"place": rng.choice(PLACES)}),
                ("skill.forget", {"skill": rng.choice(SKILLS)}),
                ("world.obstacle", {"name": "far", "centre": [2, 2, rng.random()], "radius": 0.1}),
                ("world.clear", {"name": "far"}),
            ]
        )
        self.change(method, **params)

    @action(10)
    def undo(self):
        """Whatever an undo or a redo takes away, undoing that brings back."""
        changes = [
            each for each in self.call("history.list", limit=20) if each["subject"] != "sort"
        ]
        before = self.stored()
        params = {"change": self.rng.choice(changes)["id"]} if changes else {}
        bare = self.rng.random() < 0.3 and self.call("history.list", limit=1)[0] in changes
        if self.change(
            self.rng.choice(["history.undo", "history.redo"]), **({} if bare else params)
        ):
            assert self.stored()[-1] == before[-1], "an undo changed the obstacles"
            if self.rng.random() < 0.5:
                newest = next(x for x in self.call("history.list") if x["kind"] in ("undo", "redo"))
                assert self.call("history.undo", change=newest["id"]), self.refusal
                assert self.stored() == before, "an undo could not be taken back"
        self.check_nothing_lost()


def pose_of(status):
    return np.array([*status["robot"]["positions"], status["robot"]["gripper"]])
