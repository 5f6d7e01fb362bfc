"""Several clients and a voice that all ask for things at once, and wait for no reply."""

import random
import time
from contextlib import suppress

import msgpack
import numpy as np
import zmq

from tests.daemon import HOME_POSE, assert_within_limits, sweep, wait_for
from tutee import TuteeError

EVERYTHING = ["motion", "steering", "other", "said"]
SKILLS = ["wave", "nod", "dip"]
ODD_NAMES = ["WAVE", " nod ", "w\u0430ve", "a/../b", "stop", "x" * 100, " ", "\0", "é", "$name"]
SENTENCES = """do wave, do nod twice, do wave then nod, again, faster, slower, pause, continue, yes,
no, undo, go home, move up, move left a bit, open the gripper, close the gripper, let me guide you,
watch me, keyframe, done, call this dip, forget dip, remember this as home, no do nod, good, bad,
add, replace, watch me tidy up, that's all, practise wave, higher, do both, do nod at the cup"""


def nod(joint):
    return sweep(0.3, 0.04 * np.eye(6)[joint])


def requests(rng, tool):
    """Methods with their parameters, by kind. Ellipsis stands for an id that is known only then."""
    pick = rng.choice

    def name(*usual):
        return pick(ODD_NAMES) if rng.random() < 0.1 else pick(usual or SKILLS)

    def near(by=0.03):
        return [value + rng.uniform(-by, by) for value in HOME_POSE.tolist()]

    def step():
        return pick(
            [
                {"kind": "run", "name": name(*SKILLS, "both")},
                {"kind": "go_to", "place": name("home")},
                {"kind": "gripper", "opening": rng.random()},
                {"kind": "move", "direction": pick(["up", "down"])},
            ]
        )

    demo = {key: np.asarray(each).tolist() for key, each in nod(rng.randrange(3)).items()}
    skill, point = {"skill": name()}, [at + rng.uniform(-0.03, 0.03) for at in tool]
    corners = np.eye(3).tolist()
    motions = [
        ("skill.play", skill),
        ("skill.play", skill | {"goal": near(1)}),
        ("skill.play", skill | {"at": "cup"}),
        ("skill.chain", {"steps": [skill, {"skill": name()}]}),
        ("robot.move", {"positions": near(), "speed": 4}),
        ("robot.nudge", {"offset": [0, 0.01, 0]}),
        ("place.go", {"place": name("home")}),
        ("macro.play", {"macro": name("both")}),
        ("macro.do", {"steps": [step(), step(), step()]}),
        ("practice.start", skill | {"judge": pick(["cost", "rating"]), "trials": 4}),
        ("task.decide", {"task": "side", "state": [rng.uniform(-2, 2)]}),
        ("task.start", {"task": "side"}),
        ("stream.start", {"timeout": 1}),
        ("stream.shadow", {"name": "cup"}),
        ("robot.gripper", {"opening": rng.random()}),
        ("robot.guide", {}),
        ("plan.resume", {}),
        ("practice.resume", {}),
    ]
    steering = [
        ("run.pause", {}),
        ("run.resume", {}),
        ("run.speed", {"speed": pick([0.1, 1, 10])}),
        ("run.retarget", {"goal": near()}),
        ("stream.target", {"stream": ..., "positions": near(), "gripper": rng.random()}),
        ("stream.target", {"stream": ..., "velocity": [0.05, 0, 0]}),
        ("question.answer", {"question": ..., "answer": pick([True, True, False, 3, "wave"])}),
        ("world.publish", {"name": "cup", "pose": point, "fixed": pick([True, False])}),
        ("world.features", {"values": {"x": pick([-1.5, 1.5, 0])}}),
        ("question.answer", {"question": ..., "answer": pick([True, 3])}),
    ]
    others = [
        ("sim.push", {"positions": near(0.3), "seconds": 0.3}),
        ("demo.add", skill | demo),
        ("demo.edit", skill | {"demo": rng.randint(1, 9), "left_out": pick([True, False])}),
        ("demo.split", {"demo": rng.randint(1, 9), "prefix": name()}),
        ("skill.fit", skill | {"model": pick(["dmp", "gmr"]), "space": pick(["auto", "pose"])}),
        ("skill.forget", skill),
        ("skill.rename", skill | {"to": name(*SKILLS, "both")}),
        ("skill.lock", skill | {"version": pick([None, rng.randint(1, 9)])}),
        ("skill.advise", skill | {"change": pick(["higher", "slower"])}),
        ("skill.preview", skill | {"demos": True}),
        ("skill.compare", skill),
        ("skill.get", skill),
        ("macro.define", {"macro": name("both"), "steps": [step(), step()]}),
        ("macro.forget", {"macro": name("both")}),
        ("phrasing.add", {"phrase": name("say hello"), "means": name()}),
        ("place.remember", {"place": name("home")}),
        ("place.forget", {"place": name("home")}),
        ("record.start", {}),
        ("record.finish", skill),
        ("plan.begin", {"plan": name("both", "tidy")}),
        ("teacher.set", {"teacher": name("Ada", "Bo")}),
        ("stream.end", {"stream": ...}),
        ("world.obstacle", {"name": "lamp", "centre": point, "radius": 0.03}),
        ("world.clear", {"name": "lamp"}),
        ("world.calibrate", {"frame": "eye", "in_frame": corners, "in_base": corners}),
    ]
    plain = """history.undo history.undo history.redo history.purge record.cancel record.keyframe
    plan.finish plan.cancel practice.finish task.watch robot.stop robot.disable robot.enable"""
    others += [(method, {}) for method in plain.split()]
    said = [("speech.say", {"text": pick(SENTENCES.split(","))})]
    return {"motion": motions, "steering": steering, "other": others, "said": said}


class Crowd:
    def __init__(self, daemon, seed):
        self.daemon, self.rng = daemon, random.Random(seed)
        self.sockets = [zmq.Context.instance().socket(zmq.DEALER) for _ in range(3)]
        for socket in self.sockets:
            socket.connect(daemon.client.address)
        self.tool = daemon.tool[:3].tolist()
        self.sent, self.replies, self.stream = [], {}, "none"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for socket in self.sockets:
            socket.close(0)

    def send(self, method, params, socket=None):
        message = {"id": len(self.sent), "method": method, "params": params}
        self.sent.append((method, params))
        (socket or self.rng.choice(self.sockets)).send(msgpack.packb(message))
        return message["id"]

    def collect(self):
        for socket in self.sockets:
            while socket.poll(0):
                reply = msgpack.unpackb(socket.recv())
                self.replies[reply["id"]] = reply
                assert reply.get("error", {}).get("code") != "internal", self.sent[reply["id"]]
                if isinstance(result := reply.get("result"), dict):
                    self.stream = result.get("stream", self.stream)
        return self.replies

    def clamour(self, count, *kinds):
        for _ in range(count):
            method, params = self.rng.choice(requests(self.rng, self.tool)[self.rng.choice(kinds)])
            self.collect()
            if "stream" in params:
                params["stream"] = self.stream
            if "question" in params:
                params["question"] = [{}, *self.daemon("question.list")][-1].get("question", "none")
            self.send(method, params)
            time.sleep(self.rng.choice([0, 0, 0.002, 0.01, 0.05, 0.1]))

    def stop(self):
        """After all that was sent has arrived. Nothing may then move, whatever the world does."""
        daemon = self.daemon
        pings = {self.send("daemon.ping", {}, socket) for socket in self.sockets}
        wait_for(lambda: pings <= self.collect().keys())
        daemon("robot.stop")
        stopped_at = daemon("daemon.ping")["now"]
        wait_for(lambda: len(self.collect()) == len(self.sent), 60)
        wait_for(lambda: daemon.state in ("holding", "disabled") and not daemon.status["run"])
        daemon("world.features", values={"x": 1.5})
        for question in daemon("question.list"):
            assert not question["run"], question
            with suppress(TuteeError):
                answer = [*question["options"], 0][0]
                daemon("question.answer", question=question["question"], answer=answer)
        time.sleep(0.1)
        assert daemon.state in ("holding", "disabled")
        for run in daemon("run.list"):
            assert run["outcome"] not in ("waiting", "running"), run
            assert (run["began_at"] or 0) < stopped_at + 0.002, run
            assert "fault in tutee" not in run["reason"], run

    def check_limits(self, since):
        limits = self.daemon.status["robot"]["limits"]
        for run in self.daemon("run.list"):
            if (run["began_at"] or 0) > since:
                assert_within_limits(self.daemon("run.get", run=run["run"])["commanded"], limits)

    def set_up(self):
        """Puts back whatever has been forgotten."""
        daemon = self.daemon
        if np.abs(daemon.positions - HOME_POSE).max() > 0.02:
            daemon("robot.disable")
            daemon("sim.push", positions=HOME_POSE)
            wait_for(lambda: np.abs(daemon.positions - HOME_POSE).max() < 0.005)
        daemon("robot.enable")
        with suppress(TuteeError):
            daemon("world.clear", name="lamp")
        known = [each["skill"] for each in daemon("skill.list")]
        for joint, skill in enumerate(SKILLS):
            if skill not in known:
                with suppress(TuteeError):
                    daemon("demo.add", skill=skill, **nod(joint))
        if not daemon("task.list"):
            with suppress(TuteeError):
                actions = SKILLS[:2]
                daemon("task.create", task="side", features=["x"], actions=actions, motions=actions)
                xs = np.r_[np.linspace(-2, -1, 50), np.linspace(1, 2, 50)]
                labels = np.repeat(actions, 50).tolist()
                daemon("task.teach", task="side", states=xs[:, None], actions=labels)
                daemon("task.watch")

    def round(self):
        self.set_up()
        began, first = self.daemon("daemon.ping")["now"], len(self.sent)
        self.clamour(1, "motion")
        kinds = self.rng.choice([["steering"], ["steering", "other"], ["said"], EVERYTHING])
        self.clamour(self.rng.choice([0, 3, 10, 40]), *kinds)
        self.stop()
        # A resumed run's ticks leave out whatever moved the arm while it was paused.
        if not any(self._resumed(number) for number in range(first, len(self.sent))):
            self.check_limits(began)

    def _resumed(self, number):
        method, params = self.sent[number]
        is_resume = method == "run.resume" or "continue" in params.get("text", "")
        return is_resume and "result" in self.replies[number]
