"""What every action of a trial uses: its clients, its requests and its view of the store."""

import time
from collections import deque
from contextlib import ExitStack
from typing import NamedTuple

import msgpack
import numpy as np
import zmq

from tests.daemon import HOME_POSE, sweep
from tests.support.builtin_wipe import wipe
from tests.support.speech import join, wav_bytes
from tests.support.stateful.observer import PATIENCE, POST, REACH, Observer
from tests.support.tabletop import ARM
from tutee import Client, TuteeError

SKILLS, PLACES, PLANS = ("wave", "pour", "welcome"), ("home", "shelf"), ("job", "chore")
GRIPPING = ("macro.play", "macro.do", "plan.resume")
REMEMBERED = 30  # seconds for which the daemon surely knows whom it showed a question
MICROPHONE, SPOKEN = "microphone", ("do wave", "yes", "stop")

TO_CUP = -0.25 * np.eye(6)[0]
CUP = ARM.forward(HOME_POSE + TO_CUP)[:3] - [0, 0, 0.02]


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
        self.daemon("demo.add", skill="wipe", **wipe(stroke=-0.04))  # away from the post
        self.daemon("demo.add", skill="fetch", objects={"cup": CUP}, **sweep(0.5, TO_CUP))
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
