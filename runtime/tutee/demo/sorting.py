"""The part of `tutee demo` in which the arm learns to sort parts for a scripted teacher."""

import math
import random
import time
from collections.abc import Callable
from typing import Any

from tutee.client import Client
from tutee.errors import TuteeError

TASK = "sort"
BINS = {"keep": 0.1, "scrap": -0.1}  # radians that the base swings to reach each
SWING = 0.5  # seconds, there and back
SHORTEST_GOOD = 28.0  # millimetres: the teacher's rule, which the robot is never told
ALONE = 5  # parts in a row that count as working alone
LONGEST = 18.0  # seconds, after which no further part is begun

Part = dict[str, Any]


def sorting_story(daemon: Client, narrate: Callable[[str], None]) -> None:
    """The simulated arm must be enabled, and at rest."""
    line = _Line(daemon, narrate)
    _add_skills(daemon)
    daemon.call(
        "task.create",
        task=TASK,
        features=["length", "colour"],
        actions=list(BINS),
        motions=list(BINS),
        max_error=0.05,
    )
    daemon.call("task.watch", task=TASK)
    narrate("Each part goes to one of two bins. A scripted teacher knows the rule, and watches.")

    while line.streak < 2 and line.has_time(0.5):
        line.sort(line.plain_part())
    while not line.corrections and line.has_time(0.7) and (part := line.awkward_part()):
        narrate("The teacher picks out an awkward part.")
        line.sort(part)
    line.streak = 0
    while line.streak < ALONE and line.has_time(1.0):
        line.sort(line.plain_part())

    total = daemon.call("task.show", task=TASK)["total"]
    narrate(
        f"Parts: {total['decisions']}. Questions: {total['questions']}. Corrections: "
        f"{total['corrections']}. It sorted the last {line.streak} alone, and rightly."
    )


def _right_bin(part: Part) -> str:
    return "keep" if part["length"] >= SHORTEST_GOOD else "scrap"


def _add_skills(daemon: Client) -> None:
    robot = daemon.call("daemon.status")["robot"]
    base, *others = robot["positions"]
    shares = [step / 50 for step in range(51)]
    for name, swing in BINS.items():
        daemon.call(
            "demo.add",
            skill=name,
            names=robot["joints"],
            time=[SWING * share for share in shares],
            positions=[[base + swing * math.sin(math.pi * s) ** 2, *others] for s in shares],
        )


class _Line:
    def __init__(self, daemon: Client, narrate: Callable[[str], None]) -> None:
        self.streak = self.corrections = self._count = 0
        self._daemon, self._narrate = daemon, narrate
        self._random, self._began = random.Random(0), time.monotonic()

    def has_time(self, share: float) -> bool:
        return time.monotonic() - self._began < share * LONGEST

    def plain_part(self) -> Part:
        length = self._random.uniform(*((30, 36), (10, 16))[self._count % 2])
        return {"length": round(length, 1), "colour": ("red", "blue")[self._count // 2 % 2]}

    def awkward_part(self) -> Part | None:
        """The part about which the robot is most confidently wrong, if there is one."""
        parts = [{"length": n / 2, "colour": c} for n in range(20, 72) for c in ("red", "blue")]
        guesses = self._daemon.call("task.predict", task=TASK, states=parts)
        wrong = [
            (guess["confidence"], part)
            for part, guess in zip(parts, guesses, strict=True)
            if guess["action"] != _right_bin(part)
        ]
        return max(wrong, key=lambda pair: pair[0])[1] if wrong else None

    def sort(self, part: Part) -> None:
        call, right = self._daemon.call, _right_bin(part)
        self._count += 1
        decided = call("task.decide", task=TASK, state=part)
        label = f"{part['length']:4.1f} mm, {part['colour']:4}"
        if decided["ask"]:
            self._narrate(f'{label}  asks: "{decided["reason"]}" Teacher: "{right}".')
            call("question.answer", question=decided["question"], answer=right)
            run = call("skill.play", skill=right)["run"]
        else:
            self._narrate(f"{label}  {decided['action']}, by itself ({decided['confidence']:.0%}).")
            run = decided["run"]
        if (ended := call("run.wait", run=run))["outcome"] != "done":
            raise TuteeError(ended["outcome"], f"The arm did not reach the bin. {ended['reason']}")
        self.streak = self.streak + 1 if decided["action"] == right else 0
        if decided["action"] not in (None, right):
            self._narrate(f'{"":{len(label)}}  Teacher: "No, {right}."')
            call("task.answer", task=TASK, decision=decided["decision"], action=right)
            self.corrections += 1
