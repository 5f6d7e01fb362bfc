"""Several clients use one daemon in random order, while an observer checks the safety promises.

A seed fixes the random numbers. Which actions apply also depends on how far the arm has got, so a
failure comes with the story of its last steps.
"""

import os
import random
import signal
import time
from collections import Counter, deque
from contextlib import ExitStack, nullcontext, suppress
from typing import NamedTuple

import msgpack
import numpy as np
import zmq

from tests.daemon import HOME_POSE, Daemon, frozen, full_disk, sweep
from tests.support.observer import HALTING, PATIENCE, POST, REACH, WATCHDOG, Observer
from tests.support.speech import join, model_folder, wav_bytes
from tests.support.tabletop import ARM
from tutee import Client, TuteeError

SKILLS, PLACES, PLANS = ("wave", "pour", "welcome"), ("home", "shelf"), ("job", "chore")
GRIPPING = ("macro.play", "macro.do", "plan.resume")
OUT_OF_TURN = 0.05  # the share of its weight that an action keeps where it is likely to be refused
REMEMBERED = 30  # seconds for which the daemon surely knows whom it showed a question
MICROPHONE, SPOKEN = "microphone", ("do wave", "yes", "stop")

ACTIONS = {}  # each method of Trial that is a step, and its weight in a given state


def action(weight, when=lambda seen: True, otherwise=OUT_OF_TURN):
    """`when` takes the observer. The method returns something true if it took effect."""

    def register(method):
        ACTIONS[method] = lambda seen: weight * (1 if when(seen) else otherwise)
        return method

    return register


def is_enabled(seen):
    return seen.status["state"] not in ("disabled", "fault")


def is_free(seen):
    return is_enabled(seen) and seen.is_idle


def is_under_way(seen):
    return seen.is_under_way


def is_asking(seen):
    return seen.status["questions"] > 0


class Tally(NamedTuple):
    """Counts of steps, by action."""

    taken: Counter
    effective: Counter


def run_trial(seed, steps, listens=True):
    """A broken promise raises AssertionError. Listening to speech doubles the work."""
    speech = "microphone = false\ncommand = []" if listens else "enabled = false"
    config = f"[control]\nwatchdog = {WATCHDOG}\n[speech]\n{speech}"
    tally, rng = Tally(Counter(), Counter()), random.Random(seed)
    due = dict(zip(rng.sample(range(steps * 3 // 4), len(ACTIONS)), ACTIONS, strict=True))
    with Daemon(config, tcp=True, TUTEE_VOSK_MODEL=str(model_folder())) as daemon:
        trial, overdue = Trial(daemon, rng), []
        try:
            trial.set_up()
            for number in range(steps):
                weights = {step: weight(trial.seen) for step, weight in ACTIONS.items()}
                # Even a short trial has each of the rare actions.
                overdue += [due[number]] if number in due else []
                overdue = [step for step in overdue if not tally.taken[step.__name__]]
                step = next(filter(weights.get, overdue), None)
                step = step or rng.choices([*weights], [*weights.values()])[0]
                trial.story.append(f"-- {step.__name__}")
                tally.effective[step.__name__] += bool(step(trial))
                tally.taken[step.__name__] += 1
                trial.seen.check()
            trial.check_nothing_lost(trial.taught)
        except Exception as error:
            story = "\n".join([*trial.story, *daemon.log.splitlines()[-5:]])
            raise AssertionError(
                f"Seed {seed}, step {tally.taken.total()}: {error!r:.500}\n{story}"
            ) from error
        finally:
            trial.disk.close()
            trial.connections.close()
    return tally


class Shown(NamedTuple):
    question: str
    run: str
    at: float


class Trial:
    """Owns the clients, and what they have been told of the store and of questions."""

    def __init__(self, daemon, rng):
        self.daemon, self.rng = daemon, rng
        self.story = deque(maxlen=60)
        self.connections, self.disk = ExitStack(), ExitStack()
        self.sounds = {text: wav_bytes(join(0.1, f"robot, {text}", 0.6)) for text in SPOKEN}
        self.taught = []  # (the reply, the demonstration's last positions)
        self.past_questions = deque(maxlen=20)

    def set_up(self):
        self.connect()
        self.daemon("teacher.set", teacher="owner")  # whose changes nobody undoes
        self.daemon("world.obstacle", name="post", centre=POST[0], radius=POST[1])
        actions, xs = SKILLS[:2], np.linspace(0, 1, 40)
        for skill in SKILLS:
            self.teach(skill)
        self.daemon("task.create", task="sort", features=["x"], actions=actions, motions=actions)
        labels = [actions[round(x)] for x in xs]
        self.daemon("task.teach", task="sort", states=xs[:, None], actions=labels)
        self.daemon("teacher.set", teacher="first")
        for _ in (*PLACES, *PLANS):
            self.edit()

    def connect(self):
        """To a daemon that has just started."""
        self.connections.close()
        keep = self.connections.enter_context
        *local, own = (keep(Client(self.daemon.home, timeout=PATIENCE)) for _ in range(3))
        self.clients, self.viewer = [*local, self.daemon.client], keep(self.daemon.remote("viewer"))
        self.raw = keep(zmq.Context.instance().socket(zmq.DEALER))
        self.raw.linger, self.raw.rcvtimeo, self.raw.copy_threshold = 0, PATIENCE * 1000, 0
        self.raw.connect(own.address)
        self.own, self.seen = own, Observer(own, keep(own.events("run")), self.free_disk)
        self.stream = None  # as `stream.start` gave it
        self.shown = {}  # by sender: the question about motion that they have yet to answer
        self.stored = self.read_stored()

    # Requests.

    def call(self, method, /, client=None, **params):
        """The result, or None after a refusal, whose code is then `self.refusal`."""
        client = client or self.rng.choice(self.clients)
        self.refusal = None
        try:
            result = client.call(method, params)
        except TuteeError as error:
            result, self.refusal = None, error.code
        who = [*self.clients, self.viewer].index(client)
        words = {name: value for name, value in params.items() if name != "wav"}
        self.story.append(f"{who}: {method} {words!s:.150} -> {self.refusal or result!s:.250}")
        assert self.refusal not in ("internal", "unreachable")
        return result

    def send(self, *requests):
        """The tracker is done once the raw socket has let go of them all."""
        self.story.append(f"raw: {len(requests)} requests, the last {requests[-1]!s:.150}")
        for request in requests[:-1]:
            self.raw.send(msgpack.packb(request))
        return self.raw.send(msgpack.packb(requests[-1]), copy=False, track=True)

    def receive(self, count):
        replies = [msgpack.unpackb(self.raw.recv()) for _ in range(count)]
        assert "internal" not in {each.get("error", {}).get("code") for each in replies}, replies
        return {reply["id"]: reply for reply in replies}

    def request_motion(self, method, /, client=None, **params):
        client = client or self.rng.choice(self.clients)
        started = self.call(method, client=client, **params)
        self.note_reply(client, started, method in GRIPPING)
        return started and started.get("run")

    def note_reply(self, sender, reply, gripper):
        """To a request or a sentence, which may name a run and a question."""
        versions = {each["skill"]: each["version"] for each in self.stored["skills"]}
        self.seen.expect_run(reply, versions, gripper)
        if reply and (reply.get("question") or reply.get("run")):
            self.shown.pop(sender, None)
            if reply.get("question") and reply.get("run") and not self.seen.is_autonomous:
                self.shown[sender] = Shown(reply["question"], reply["run"], self.seen.status["now"])

    def say(self, sender, text):
        """The turn, typed by a client or spoken."""
        if sender is MICROPHONE:
            turns = self.call("speech.hear", wav=self.sounds[text])
            return turns[0] if turns else None
        return self.call("speech.say", client=sender, text=text)

    def permit_by_answer(self):
        self.seen.may_escape = self.seen.is_covered
        self.seen.permit(gripper=True)

    def expect_stop(self, at=None):
        self.seen.expect_stop(at or time.monotonic())
        if self.stream:
            assert not self.call("stream.target", stream=self.stream["stream"], positions=HOME_POSE)
            self.stream = None

    # What is stored.

    def read_stored(self):
        obstacles = self.own.call("world.get")["obstacles"]
        obstacles.pop("person", None)
        lists = {f"{kind}s": self.own.call(f"{kind}.list") for kind in ("skill", "place", "macro")}
        return lists | {"obstacles": obstacles}

    def change(self, method, /, **params):
        """A write. If it is refused, nothing has changed."""
        result = self.call(method, **params)
        before, self.stored = self.stored, self.read_stored()
        assert not self.refusal or self.stored == before, "a refused request changed something"
        return result

    def check_nothing_lost(self, taught):
        for reply, end in taught:
            assert self.own.call("demo.get", demo=reply["demo"], samples=2)["positions"][-1] == end
        known = {each["skill"] for each in self.stored["skills"]}
        for skill in known.intersection(reply["skill"] for reply, _ in taught):
            kept = {each["version"] for each in self.own.call("skill.versions", skill=skill)}
            assert {reply["version"] for reply, _ in taught if reply["skill"] == skill} <= kept

    # Random things to ask for.

    def near_home(self):
        return [angle + self.rng.uniform(-REACH, REACH) for angle in HOME_POSE.tolist()]

    def unfamiliar(self):
        goal = self.near_home()
        goal[5] += self.rng.choice([-0.4, 0.4])
        return {"skill": self.rng.choice(SKILLS), "goal": goal}

    def plan_steps(self):
        rng = self.rng
        makers = [
            lambda: {"kind": "gripper", "opening": rng.choice([0, 1])},
            lambda: {"kind": "run", "name": rng.choice(SKILLS)},
            lambda: {"kind": "go_to", "place": rng.choice(PLACES), "speed": 4},
        ]
        return [make() for make in rng.choices(makers, k=rng.randint(1, 4))]

    def motion(self):
        rng, skill = self.rng, self.rng.choice(SKILLS)
        return rng.choice(
            [
                ("robot.move", {"positions": self.near_home(), "speed": rng.choice([0.1, 4])}),
                ("skill.play", {"skill": skill}),
                ("skill.play", self.unfamiliar()),
                ("skill.chain", {"steps": [{"skill": skill}, {"skill": rng.choice(SKILLS)}]}),
                ("place.go", {"place": rng.choice(PLACES)}),
                ("macro.play", {"macro": rng.choice(PLANS)}),
                ("macro.do", {"steps": self.plan_steps()}),
                ("plan.resume", {}),
                ("speech.say", {"text": rng.choice([f"do {skill}", "do welcomes"])}),
                ("task.decide", {"task": "sort", "state": [rng.uniform(0, 1.5)]}),
            ]
        )

    # Motion.

    @action(150, is_free)
    def move(self):
        method, params = self.motion()
        return self.request_motion(method, **params)

    @action(3, is_free, 0)
    def grip_and_carry(self):
        """Moves, stops and faults must keep the grip."""
        self.seen.permit(arm=False, gripper=True)
        if not self.call("robot.gripper", opening=self.rng.choice([0, 0.4])):
            return False
        self.watch()
        self.request_motion("robot.move", positions=self.near_home(), speed=0.1)
        for interrupt in self.rng.choices([self.stop, self.stop, self.pause, self.disable], k=2):
            self.seen.check()
            interrupt()
        return self.watch()

    @action(1, is_free)
    def speak_an_order(self):
        turn = self.say(MICROPHONE, "do wave")
        self.note_reply(MICROPHONE, turn, gripper=False)
        return turn and turn.get("run")

    @action(15, is_free)
    def start_stream(self):
        client = self.rng.choice(self.clients)
        if opened := self.call("stream.start", client=client, timeout=0.2):
            self.stream = opened
            self.note_reply(client, opened, gripper=False)
            self.steer()
        return opened

    @action(100, lambda seen: seen.run.get("what") == "teleoperation", 0.005)
    def steer(self):
        if self.stream:
            self.seen.permit(arm=False, gripper=True)
            target = {"positions": self.near_home(), "gripper": self.rng.random()}
            return self.call("stream.target", stream=self.stream["stream"], **target)
        return None

    @action(8, is_free)
    def start_task(self):
        client = self.rng.choice(self.clients)
        if started := self.call("task.start", client=client, task="sort"):
            self.shown.pop(client, None)
            self.seen.is_autonomous = True
            self.seen.permit()
            self.sense()
        return started

    @action(60, lambda seen: seen.is_autonomous)
    def sense(self):
        self.call("world.features", values={"x": self.rng.uniform(0, 1.2)})
        return self.seen.is_autonomous

    @action(2, is_free)
    def guide_and_record(self):
        if not self.call("robot.guide"):
            return False
        is_recording = self.call("record.start") is not None
        self.seen.pose = None
        self.call("sim.push", positions=HOME_POSE, seconds=0.03)
        self.let_the_hand_go()
        self.stop()
        self.seen.check()
        if is_recording and self.seen.status["state"] == "holding":
            assert self.seen.status["recording"]["state"] == "on", "a stop ended the recording"
        self.call("record.cancel")
        return True

    def let_the_hand_go(self):
        """Unobserved, since a hand moves a disabled or faulted arm too."""
        first = self.own.call("daemon.status")["loop"]["ticks"]
        while abs(self.own.call("daemon.status")["loop"]["ticks"] - first) < 80:
            time.sleep(0.04)

    @action(10)
    def watch(self):
        self.seen.wait_ticks(HALTING)
        self.seen.check()
        return True

    @action(1.5, is_under_way, 0)
    def let_it_run(self):
        for _ in range(5):
            if self.seen.is_under_way:
                self.seen.wait_ticks(150)
        return True

    # Stops, pauses and faults.

    @action(200, lambda seen: not is_enabled(seen), 0.01)
    def enable(self):
        self.seen.may_be_enabled = True
        return self.call("robot.enable") and not is_enabled(self.seen)

    @action(25, lambda seen: seen.run, 0.2)
    def stop(self):
        had_run, chance = bool(self.seen.run), self.rng.random()
        if chance < 0.7:
            assert (
                self.call("robot.stop", client=self.rng.choice([*self.clients, self.viewer])) == {}
            )
        elif chance < 0.99:
            assert self.call("speech.say", text="stop")
        elif not self.say(MICROPHONE, "stop"):
            return False
        self.expect_stop()
        if self.rng.random() < 0.2:
            self.watch()
        return had_run

    @action(2, is_enabled)
    def disable(self):
        if disabled := self.call("robot.disable"):
            self.seen.may_be_enabled = False
            self.expect_stop()
        return disabled

    @action(8, is_free)
    def stop_behind_a_queue(self):
        """A request waits behind its sender's others, or behind a stall, as a stop comes."""
        heard = ("speech.hear", {"wav": self.sounds["do wave"]})
        method, params = heard if self.rng.random() < 0.03 else self.motion()
        filler = {"id": 0, "method": "world.features", "params": {"values": {"y": 1}}}
        requests = [filler] * self.rng.choice([0, 3, 100])
        requests.append({"id": 1, "method": method, "params": params})
        with frozen(self.daemon.process.pid, 0.02) if self.rng.random() < 0.3 else nullcontext():
            tracker = self.send(*requests)
        tracker.wait(PATIENCE)  # not during the stall, when the kernel may take no more
        self.call("robot.stop")
        stopped_at = time.monotonic()
        result = self.receive(len(requests))[1].get("result")
        for started in (result or ()) if method == heard[0] else [result]:
            self.note_reply(None, started, method in GRIPPING)
        self.shown.pop(MICROPHONE, None)
        self.expect_stop(stopped_at)
        return True

    @action(25, is_under_way)
    def pause(self):
        seen, key = self.seen, self.seen.run.get("run")
        if self.call("run.pause") is None:
            return False
        if not seen.is_autonomous:
            seen.wait_until(lambda: seen.is_idle)
            outcome = self.own.call("run.get", run=key, ticks=False)["outcome"]
            assert outcome != "done", "a paused run went on to its end"
            if self.rng.random() < 0.3:
                self.watch()
        return True

    @action(50, lambda seen: seen.run.get("paused"), 0.02)
    def resume(self):
        if is_resumed := self.call("run.resume") is not None:
            self.seen.permit(gripper=True)
        return is_resumed

    @action(4, is_under_way)
    def stall(self):
        """Of either process, for less than the watchdog allows."""
        pid = self.seen.status["processes"][self.rng.choice(["service", "control"])]
        with suppress(ProcessLookupError), frozen(pid, self.rng.uniform(0.02, 0.2)):
            pass
        return self.seen.is_under_way

    @action(0.5, lambda seen: is_enabled(seen) and (seen.run or seen.is_autonomous), 0)
    def freeze(self):
        """For longer than the watchdog allows. That is a stop."""
        which = self.rng.choice(["service", "control"])
        # A control process that is frozen for much longer is replaced.
        with suppress(ProcessLookupError), frozen(self.seen.status["processes"][which], 0):
            if which == "control":
                self.let_the_service_look()
            time.sleep(WATCHDOG + 0.1)
            if which == "control":
                self.let_the_service_look()
        self.let_the_service_look()
        self.expect_stop()
        return True

    def let_the_service_look(self):
        for _ in range(3):
            self.own.call("daemon.status")
            time.sleep(0.005)

    @action(0.1, is_enabled, 0)
    def kill_control(self):
        self.free_disk()
        os.kill(before := self.seen.status["processes"]["control"], signal.SIGKILL)
        self.seen.wait_until(lambda: self.seen.status["processes"]["control"] != before)
        self.expect_stop()
        return True

    @action(0.08)
    def restart(self):
        self.free_disk()
        before = self.stored
        self.daemon.restart(self.rng.choice([signal.SIGKILL, signal.SIGTERM]))
        self.connect()
        self.daemon("teacher.set", teacher="first")
        assert self.stored == before, "a restart changed what was acknowledged"
        self.check_nothing_lost(self.taught[-5:])
        return True

    @action(1.5)
    def fill_disk(self):
        """It stays full for some steps, whatever is under way."""
        self.disk.enter_context(full_disk(self.daemon))
        self.seen.is_disk_full = True
        return True

    @action(15, lambda seen: seen.is_disk_full, 0)
    def free_disk(self):
        self.disk.close()
        self.seen.is_disk_full = False
        return True

    # Obstacles.

    @action(4, lambda seen: not seen.is_covered, 0)
    def cover(self):
        """An obstacle appears on the arm. Until a yes, or until it goes, the arm stays put."""
        seen, centre = self.seen, ARM.forward(HOME_POSE)[:3] + np.array([0, 0, 0.3])
        assert (
            self.call("world.obstacle", name="person", centre=centre, radius=0.8, keep=False) == {}
        )
        seen.expect_cover()
        return True

    @action(30, lambda seen: seen.is_covered, 0)
    def uncover(self):
        assert self.call("world.clear", name="person") == {}
        self.seen.is_covered = False
        if not self.seen.is_idle or self.seen.is_autonomous:
            self.seen.permit()
        return True

    # Questions.

    @action(60, is_asking)
    def answer(self):
        if not (questions := self.own.call("question.list")):
            return False
        question, client = self.rng.choice(questions), self.rng.choice(self.clients)
        key, answer = (
            question["question"],
            self.rng.choice(question["options"][:1] * 2 + question["options"]),
        )
        self.past_questions.append(key)
        if self.shown.get(client, [None])[0] == key:
            del self.shown[client]
        if self.rng.random() < 0.7:
            is_taken = (
                self.call("question.answer", client=client, question=key, answer=answer) == {}
            )
        else:
            turn = self.call("speech.say", client=client, question=key, text=answer)
            is_taken = turn and not turn.get("refused")
            self.note_reply(client, turn, gripper=True)
        if answer != "no":
            self.permit_by_answer()
        return is_taken

    @action(30, is_asking)
    def say_yes(self):
        """With no id. It must not approve another question than its giver's."""
        sender = MICROPHONE if self.rng.random() < 0.05 else self.rng.choice(self.clients)
        questions = [each["question"] for each in self.own.call("question.list")]
        mine, turn = self.shown.pop(sender, None), self.say(sender, "yes")
        if turn and turn.get("run") and mine and time.monotonic() < mine.at + REMEMBERED:
            assert turn["run"] == mine.run, "a yes approved another's question"
            assert mine.question in questions, "a yes approved a later question"
        if not (turn and turn.get("refused")):
            self.permit_by_answer()
        self.note_reply(sender, turn, gripper=True)
        return turn and (turn.get("run") or turn.get("refused") == "question_changed")

    @action(8, is_free)
    def replace_a_question(self):
        first, second = self.rng.sample(self.clients, 2)
        for client in (first, second):
            run = self.request_motion("skill.play", client=client, **self.unfamiliar())
        return run

    @action(8, is_asking)
    def answer_a_closed_question(self):
        questions = {each["question"] for each in self.own.call("question.list")}
        if closed := [key for key in self.past_questions if key not in questions]:
            key, client = self.rng.choice(closed), self.rng.choice(self.clients)
            assert self.call("question.answer", question=key, answer="yes") is None
            turn = self.call("speech.say", client=client, text="yes", question=key)
            assert not turn or not turn.get("run"), "a late yes approved another question"
            self.note_reply(client, turn, gripper=False)
        return closed and questions

    # Requests that must not run.

    @action(8, is_free)
    def repeat_a_request(self):
        method, params = self.motion()
        request = {"method": method, "params": params, "once": f"{self.rng.random()}"}
        self.send({"id": 1, **request}, {"id": 2, **request})
        first, second = ({**each, "id": 0} for each in self.receive(2).values())
        assert first == second, "a repeated request ran twice"
        self.note_reply(None, first.get("result"), method in GRIPPING)
        return first.get("result")

    @action(5, is_free)
    def ask_without_the_right(self):
        method, params = self.motion()
        self.call(method, client=self.viewer, **params)
        assert self.refusal == "forbidden"
        expires = {"boot_id": self.seen.status["boot_id"], "at": time.monotonic() - 1}
        self.send({"id": 1, "method": method, "params": params, "expires": expires})
        assert self.receive(1)[1]["error"]["code"] == "expired"
        return True

    @action(3)
    def preview(self):
        return self.call("skill.preview", client=self.viewer, skill=self.rng.choice(SKILLS))

    # Teaching and history.

    @action(6)
    def teach(self, skill=None):
        demos = {each["skill"]: each["demos"] for each in self.stored["skills"]}
        skill = skill or self.rng.choice([x for x in SKILLS if x not in demos] or SKILLS)
        if demos.get(skill, 0) > 1:
            self.change("skill.forget", skill=skill)
        demo = sweep(0.3, change=self.near_home() - HOME_POSE, rate=50)
        if taught := self.change("demo.add", skill=skill, **demo):
            self.taught.append((taught, demo["positions"][-1].tolist()))
        return taught

    @action(1.5, is_free)
    def teach_under_a_plan(self):
        """A skill changes before the plan comes to it, perhaps during a pause."""
        skill = self.rng.choice(SKILLS)
        steps = [{"kind": "gripper", "opening": self.rng.random()}, {"kind": "run", "name": skill}]
        if not self.request_motion("macro.do", steps=steps):
            return False
        self.seen.check()
        is_paused = self.rng.random() < 0.5 and self.pause()
        taught = self.teach(skill)
        if is_paused:
            self.resume()
        self.seen.check()
        return self.let_it_run() and taught

    @action(12)
    def edit(self):
        rng, stored = self.rng, self.stored
        if rng.random() < 0.3:
            self.call("teacher.set", teacher=rng.choice(["first", "second"]))
        place = rng.choice([x for x in PLACES if x not in stored["places"]] or PLACES)
        plan = rng.choice([x for x in PLANS if x not in stored["macros"]] or PLANS)
        edits = [
            ("place.remember", {"place": place}),
            ("macro.define", {"macro": plan, "steps": self.plan_steps()}),
            ("world.obstacle", {"name": "far", "centre": [2, 2, rng.random()], "radius": 0.1}),
            ("world.clear", {"name": "far"}),
            ("place.forget", {"place": place}),
            ("skill.forget", {"skill": rng.choice(SKILLS)}),
        ]
        if place not in stored["places"] or plan not in stored["macros"]:
            method, params = edits[place in stored["places"]]
        else:
            method, params = rng.choices(edits, [4, 4, 3, 2, 1, 1])[0]
        return self.change(method, **params) is not None

    @action(8)
    def undo(self):
        """Whatever an undo or a redo takes away, undoing that brings back."""
        rng, before = self.rng, self.stored
        changes = [x for x in self.own.call("history.list", limit=6) if x["teacher"] != "owner"]
        method, params = rng.choice(["history.undo", "history.undo", "history.redo"]), {}
        if changes and rng.random() < 0.6:
            change = rng.choice(changes)
            method, params = (
                f"history.{'redo' if change['undone'] else 'undo'}",
                {"change": change["id"]},
            )
        if undone := self.change(method, **params):
            assert self.stored["obstacles"] == before["obstacles"], "an undo changed the obstacles"
            if rng.random() < 0.5:
                changes = self.own.call("history.list", limit=6)
                newest = next(each for each in changes if each["kind"] in ("undo", "redo"))
                assert self.change("history.undo", change=newest["id"]), self.refusal
                assert self.stored == before, "an undo could not be taken back"
            self.check_nothing_lost(self.taught[-1:])
        return undone
