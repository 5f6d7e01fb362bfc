"""One plan on the arm: played, watched, paused, resumed and steered."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tutee._native.link import Opcode
from tutee._native.machine import Event, State
from tutee.arrays import Array
from tutee.control.handle import Control, Ticks, is_moving
from tutee.errors import TuteeError
from tutee.planning import Plan, Planner, Step
from tutee.teaching.questions import Question
from tutee.teaching.run import HinderedError, Run
from tutee.teaching.runs import MOVED, Runs
from tutee.teaching.surroundings import Surroundings

LET_GO = 1.0  # seconds of stillness after which a person who took the arm has finished
GRIP_CHANGE = 0.05


@dataclass
class Stage:
    """What every performance needs."""

    control: Control
    planner: Planner
    runs: Runs
    surroundings: Surroundings
    performances: dict[Run, "Performance"] = field(default_factory=dict)

    async def plan(self, steps: Callable[[Array], Sequence[Step]]) -> Plan:
        """Plans, off the loop, the steps that `steps` makes from where the arm is."""
        here, scene = self.control.setpoint, self.surroundings.scene
        return await asyncio.to_thread(lambda: self.planner.plan(here, steps(here), scene))


class TakenError(HinderedError):
    """A person took the arm. `ticks` are what they showed, from `phase` of `leg`."""

    def __init__(self, ticks: Ticks, leg: int, phase: float) -> None:
        super().__init__("stopped", "Someone took the arm.")
        self.ticks, self.leg, self.phase = ticks, leg, phase


class Performance:
    """`patience` is how many seconds a stream may go without a new goal; 0 for a plain motion."""

    def __init__(self, stage: Stage, run: Run, plan: Plan, patience: float = 0.0) -> None:
        self.plan = plan
        self.caution = 1.0  # a share of the speed, for watchers to lower
        self.watchers: list[Callable[[Any], object]] = []  # shown the newest tick; may raise
        self._stage, self._control, self._runs = stage, stage.control, stage.runs
        self._run = run
        self._patience = patience
        self._resumable = not patience
        paused = stage.runs.paused
        self.slot: int = 1 - stage.performances[paused].slot if paused else 0
        self._clock = 0.0
        self._pace = 0.0
        self._failure: TuteeError | None = None
        self._intermission: Callable[[], Any] | None = None
        self._resumed = asyncio.Event()

    async def play(self) -> None:
        """Returns when the arm has arrived. Every other ending raises."""
        self._stage.performances[self._run] = self
        try:
            self._control.child.link.put_motion(self.slot, self.plan.motion)
            opcode = Opcode.PLAY
            while (ending := await self._follow(opcode))["cause"] == Event.PAUSED:
                await self._interrupted(ending)
                opcode = Opcode.RESUME
        finally:
            self._stage.performances.pop(self._run, None)
        if ending["cause"] == Event.TAKEN:
            raise TakenError(await self._shown(), int(ending["leg"]), float(ending["phase"]))
        if ending["cause"] != Event.ARRIVED:
            code = "fault" if ending["state"] == State.FAULT else "stopped"
            hindered = ending["cause"] in (Event.HELD, Event.LEFT_PATH)
            reason = f"It ended: {self._control.explain(ending)}."
            raise self._failure or (HinderedError if hindered else TuteeError)(code, reason)

    def pause(self, intermission: Callable[[], Any] | None = None) -> None:
        """Slows to rest on the path. Goes on after `resume`, or after awaiting `intermission`."""
        if self._resumable:
            self._control.give(Opcode.PAUSE)
            self._intermission = intermission or self._intermission
        else:
            self._fail(TuteeError("stopped", "It cannot pause here, so it stopped."))

    def resume(self) -> None:
        self._resumed.set()

    async def retarget(self, goal: Array) -> None:
        """Moves the last leg's goal, if the path from here to it passes the checks."""
        plan = replace(self.plan, retargets=(*self.plan.retargets, (self._clock, goal)))
        planner = self._stage.planner
        plan = await asyncio.to_thread(planner.recheck, plan, self._clock)
        if self._run.has_arm and self._stage.performances.get(self._run) is self:
            self.plan = plan
            self._control.offer(Opcode.RETARGET, values=goal.tolist())

    @property
    def on_last_leg(self) -> bool:
        return self._run.has_arm and self._control.latest["leg"] == self.plan.legs - 1

    @property
    def wanted_pace(self) -> float:
        return min(self._run.speed * self.caution, self.plan.fastest)

    async def _follow(self, opcode: Opcode) -> Any:
        """Sets the arm going, and returns the first tick at which it no longer moves."""
        control, run = self._control, self._run
        self._check_scene()
        with control.feed() as next_ticks:
            self._pace = self.wanted_pace
            number = control.give(opcode, self._patience, [self._pace], self.slot)
            run.has_arm, begun = True, False
            try:
                if run.wants_pause:
                    self.pause()
                while True:
                    ticks = await next_ticks()
                    if not begun and len(ticks := ticks[ticks["orders"] >= number]):
                        self._begin(ticks[0])
                        begun = True
                    if len(resting := np.flatnonzero(~is_moving(ticks["state"]))):
                        run.observe(ticks[: resting[0] + 1])
                        return ticks[resting[0]]
                    if begun:
                        run.observe(ticks)
                        self._supervise(ticks[-1])
            except BaseException:
                control.brake("its run was given up")
                raise
            finally:
                run.has_arm = False

    def _begin(self, tick: Any) -> None:
        if not tick["accepted"]:
            raise TuteeError(
                "stopped", f"The motion did not begin: {self._control.explain(tick)}. Ask again."
            )
        self._run.summary.paused = False
        self._runs.update(self._run, "running")

    def _supervise(self, tick: Any) -> None:
        if tick["state"] != State.MOVING or self._failure:
            return
        self._clock = float(tick["clock"])
        self._run.summary.phase = float(tick["phase"]) if self.on_last_leg else 0.0
        try:
            self._check_scene()
            for watcher in self.watchers:
                watcher(tick)
            if abs(self.wanted_pace - self._pace) > 1e-3 * self._pace:
                self._pace = self.wanted_pace
                self._control.offer(Opcode.PACE, self._pace)
        except TuteeError as error:
            is_ours = isinstance(error, HinderedError)
            self._fail(error if is_ours else TuteeError("stopped", str(error)))

    def _fail(self, error: TuteeError) -> None:
        self._failure, sentence = error, str(error)
        self._control.brake(sentence[0].lower() + sentence[1:].removesuffix("."))

    def _check_scene(self) -> None:
        if self.plan.scene is not (scene := self._stage.surroundings.scene):
            self.plan = replace(self.plan, scene=scene)
            self._stage.planner.check(self.plan.rest(self._clock), scene)

    async def _interrupted(self, tick: Any) -> None:
        """Returns when the arm is back where it paused, and may go on."""
        control, runs, run = self._control, self._runs, self._run
        control.check_not_stopped()
        self._clock = float(tick["clock"])
        intermission, self._intermission = self._intermission, None
        if intermission:
            await intermission()
            return
        run.wants_pause = False
        surroundings = self._stage.surroundings.snapshot()
        self._resumed.clear()
        runs.set_aside(run)
        await self._resumed.wait()

        there = tick["commanded"][: len(control.robot.joints)]
        changes = {
            "the arm has been moved": np.abs(control.setpoint - there).max() > MOVED,
            "the grip has changed": abs(control.latest["gripper"] - tick["gripper"]) > GRIP_CHANGE,
            "the scene has changed": self._stage.surroundings.differs_from(surroundings),
        }
        if changed := [what for what, has_changed in changes.items() if has_changed]:
            reason = f"Since the pause, {' and '.join(changed)}."
            text = f"{reason} Go back and continue {run.summary.what}?"
            await runs.ask(run, Question(text=text, reason=reason))
        if np.abs(control.setpoint - there).max() > 1e-9:
            await self._return_to(there)

    async def _return_to(self, there: Array) -> None:
        plan = await self._stage.plan(lambda here: [self._stage.planner.move(here, there)])
        way_back = Performance(self._stage, self._run, plan)
        way_back.slot, way_back._resumable = 1 - self.slot, False
        await way_back.play()
        self._stage.performances[self._run] = self

    async def _shown(self) -> Ticks:
        """What the person who took the arm does with it, until they let go or say stop."""
        control, blocks = self._control, []
        resting_at, since = control.positions, control.latest["time"]
        self._run.has_arm = True
        try:
            with control.feed() as next_ticks:
                while control.condition.state == "guiding":
                    blocks.append(await next_ticks())
                    if np.abs(control.positions - resting_at).max() > MOVED:
                        resting_at, since = control.positions, control.latest["time"]
                    elif control.latest["time"] - since > LET_GO:
                        control.brake("someone took the arm, and then let go")
        finally:
            self._run.has_arm = False
        return np.concatenate([np.array([control.latest]), *blocks])[1:]
