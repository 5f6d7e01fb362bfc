"""Gives runs the arm, and what their scripts call: `move`, `execute`, `grip`, `idle` and `ask`."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tutee.arrays import Array
from tutee.errors import DeclinedError, TuteeError
from tutee.planning import JointGoal, MotionPlan, MotionStep, Planner
from tutee.planning.collision import Circumstances
from tutee.planning.routing import FAR_DETOUR
from tutee.planning.scene_model import SceneElement, describe
from tutee.protocol.methods import MotionToken, method
from tutee.protocol.types import Speed
from tutee.service.arm.collision_feed import CollisionFeed
from tutee.service.arm.control import POLL, Control, Stopped
from tutee.service.arm.execution import MOVED, Execution, Watcher, obstacle_on_arm
from tutee.service.arm.gripper import Gripper
from tutee.service.arm.landing import slow_landing
from tutee.service.arm.run import Run, Started
from tutee.service.arm.runs import Runs, Script
from tutee.service.arm.surroundings import SceneChanged, Surroundings
from tutee.service.arm.way_back import resume_position
from tutee.service.core.events import Events
from tutee.service.core.questions import OnAnswer, Premise, Question, Questions, as_given
from tutee.text import capitalised
from tutee.world import Scene

FINISH_TIMEOUT = 0.5  # seconds that a request waits for a run that has come to rest
IDLE_POLL = 0.02  # seconds
GRIP_CHANGE = 0.05  # of the gripper's stroke

T = TypeVar("T")
MotionSteps = Callable[[Array], Sequence[MotionStep | JointGoal]]  # given their start


class Executor:
    """Owns the motion that the current run and the paused one have each loaded."""

    def __init__(
        self,
        control: Control,
        gripper: Gripper,
        planner: Planner,
        surroundings: Surroundings,
        questions: Questions,
        events: Events,
    ) -> None:
        self._runs = Runs(control, questions, events)
        self.recent = self._runs.recent
        self._control, self._gripper, self._planner = control, gripper, planner
        self._surroundings, self._questions = surroundings, questions
        self._collision_feed = CollisionFeed(control, planner.collisions)
        self._executions: dict[Run, Execution] = {}
        self._series: list[tuple[MotionToken, str, Callable[[Run], None]]] = []
        events.subscribe(Stopped, self._end_all)
        events.subscribe(SceneChanged, self._stop_if_covered)

    @property
    def current(self) -> Run | None:
        return self._runs.current

    @property
    def paused(self) -> Run | None:
        return self._runs.paused

    # Starting and ending.

    async def start(self, token: MotionToken, what: str, script: Script) -> Started:
        """Returns once the script has moved or asked. An error before that is the caller's."""
        await self.claim_arm(token)
        run = self._runs.begin(token, what, script)
        await asyncio.shield(run.accepted)
        self._questions.forget_missed(token.sender)
        summary = run.summary
        return Started(summary.run, summary.outcome, summary.question, summary.notes)

    async def claim_arm(self, token: MotionToken) -> None:
        """Waits out any braking, and raises unless the arm is then free to move."""
        await self._control.settle()
        self._control.check(token)  # a void request must not displace a later one's question
        if self.current and self.current.summary.question:
            self._runs.decline(self.current, "another request took its place")
        elif self.current and self._control.condition.state != "moving":
            with suppress(TimeoutError):
                await asyncio.wait_for(self.current.ended.wait(), FINISH_TIMEOUT)
        self._control.check(token)
        self._control.require("holding")
        if self.current:
            raise self._control.refusal("moving")

    def abort(self, run: Run, reason: str) -> None:
        """Stops this run, and no other."""
        if run.has_arm:
            self._executions[run].fail(TuteeError("stopped", reason))
        elif not run.ended.is_set():
            if run is self.current:
                self._gripper.hold()
            self._runs.cancel(run, "stopped", reason)

    def _stop_if_covered(self, change: SceneChanged) -> None:
        """For a run that is gripping or between motions. An execution checks the scene itself."""
        run = self.current
        if run and run.summary.outcome == "running" and not run.has_arm:
            before = self._obstacles_on_arm(change.before)
            if new := [each for each in self._obstacles_on_arm(change.now) if each not in before]:
                self.abort(run, str(obstacle_on_arm(new[0])))

    def _obstacles_on_arm(self, scene: Scene) -> list[SceneElement]:
        now = self._control.latest
        around = self._planner.collisions.things_around(
            now.commanded, Circumstances(scene, now.opening)
        )
        return [thing for thing in around if thing.kind == "obstacle"]

    def _end_all(self, stop: Stopped) -> None:
        self._questions.withdraw_about_motion(stop.reason)
        for run in (self.current, self.paused):
            if run and not run.has_arm:
                self._runs.cancel(run, "stopped", f"{capitalised(stop.reason)}.")

    # What a script calls.

    async def plan(self, steps: MotionSteps) -> MotionPlan:
        """Plans from where the arm is, off the event loop. Nothing moves."""
        now, scene = self._control.latest, self._surroundings.scene
        return await asyncio.to_thread(
            lambda: self._planner.plan(now.commanded, steps(now.commanded), scene, now.opening)
        )

    def prepare(
        self, run: Run, plan: MotionPlan, timeout: float = 0.0, can_pause: bool = True
    ) -> Execution:
        parts = self._control, self._planner, self._surroundings, self._collision_feed
        return Execution(*parts, run, plan, timeout, can_pause)

    async def move(self, run: Run, steps: MotionSteps, can_pause: bool = True) -> None:
        execution = self.prepare(run, await self.plan(steps), can_pause=can_pause)
        may_carry = self._control.latest.is_closed and self._control.senses_effort
        watchers = [slow_landing(execution, self._planner)] if may_carry else []
        await self.execute(execution, *watchers)

    async def execute(self, execution: Execution, *watchers: Watcher) -> None:
        """Returns when the arm has arrived. Every other ending raises."""
        run = execution.run
        await self._ask_about_detour(execution)
        await self._ask_about_load(execution)
        await self._wait_until_allowed(run)
        loaded = [self._executions.get(each) for each in (run, self.paused) if each]
        execution.load(min({0, 1} - {each.slot for each in loaded if each}))
        outer, self._executions[run] = loaded[0], execution  # this may be its way back to `outer`
        try:
            while True:
                await self._ask_to_leave_obstacles(execution)
                await execution.look_before_moving()
                if await execution.play(watchers, partial(self._runs.announce, run, "running")):
                    return
                await self._wait_until_allowed(run)
        finally:
            del self._executions[run]
            if outer:
                self._executions[run] = outer

    async def grip(self, run: Run, opening: float) -> None:
        """Returns when the gripper has come to rest."""
        allowed: set[SceneElement] = set()
        while True:
            await self._wait_until_allowed(run)
            if not allowed.issuperset(
                obstacles := self._obstacles_on_arm(self._surroundings.scene)
            ):
                await self._ask_inside(run, obstacles, "Move the gripper there")
                allowed.update(obstacles)
                continue
            self.check_grip(opening)
            if run.summary.outcome != "running":
                self._runs.announce(run, "running")
            if await self._gripper.move(run.token, opening):
                return

    def check_grip(self, opening: float) -> None:
        """Refuses to move the fingers into something. A person who guides the arm may do that,
        and fingers that are inside an obstacle already may have to."""
        now, scene = self._control.latest, self._surroundings.scene
        is_held = self._control.condition.state == "holding" and self._control.robot.has_gripper
        if is_held and now.gripper_command != opening and not self._obstacles_on_arm(scene):
            given = Circumstances(scene, now.opening)
            self._planner.collisions.check_grip(now.commanded, opening, given)

    async def idle(self, run: Run, is_over: Callable[[], bool], timeout: float = math.inf) -> bool:
        """Keeps the arm at rest until then. False after `timeout` seconds, not counting pauses."""
        while timeout > 0:
            await self._wait_until_allowed(run)
            if run.summary.outcome != "running":
                self._runs.announce(run, "running")
            if is_over():
                return True
            before = time.monotonic()
            await asyncio.sleep(IDLE_POLL)
            timeout -= time.monotonic() - before
        return False

    async def ask(
        self,
        run: Run,
        question: Question,
        premise: Premise = lambda: None,
        on_answer: OnAnswer[Any] = as_given,
    ) -> Any:
        """An answer that was given for the arm as it still stands. A no ends the run."""

        async def take(answer: T) -> T:
            run.summary.question = None
            await on_answer(answer)
            return answer

        self._control.check(run.token)  # a run that arrived as the stop came is still going
        question.run, run.summary.question = run.summary.run, question.question
        arm_changed = self.arm_unchanged()
        is_reply = not run.accepted.done() and run.token.asked_at > self._questions.last_asked_at
        self._runs.announce(run, "waiting", question.reason)
        answer = await self._questions.ask(
            question,
            take,
            lambda: arm_changed() or run.what_changed() or premise(),
            may_move=True,
            shown_to=run.token.sender if is_reply else None,
        )
        if answer == "no":
            raise DeclinedError
        return answer

    def arm_unchanged(self) -> Premise:
        """A premise: the arm stays in the state and the pose that it is in now."""
        control = self._control
        state, pose = control.condition.state, control.latest.measured

        def changed() -> str | None:
            if control.condition.state != state:
                return f"the robot is now {control.condition.state}"
            has_moved = np.abs(control.latest.measured - pose).max() > MOVED
            return "the arm has moved" if has_moved else None

        return changed

    async def _ask_about_detour(self, execution: Execution) -> None:
        route, run = execution.plan.widest_route, execution.run
        if not (route and route.avoids):
            return
        reason = (
            f"The way round {describe(route.avoids)} takes the tool {100 * route.detour:.0f} cm "
            "from the straight way."
        )
        run.summary.notes.append(reason)
        if route.detour > FAR_DETOUR:
            text = f"{reason} Take it, for {run.summary.what}?"
            await self.ask(run, Question(text=text, reason=reason))

    async def _ask_about_load(self, execution: Execution) -> None:
        """A skill begins with its gripper as taught, which would drop what a run was carrying."""
        commands, run = execution.plan.gripper, execution.run
        first = commands[~np.isnan(commands)][:1]
        opens = first > self._control.latest.gripper + GRIP_CHANGE
        if self._gripper.has_left_load and opens.any():
            reason = f"The gripper still holds something, and {run.summary.what} opens it at once."
            await self.ask(run, Question(text=f"{reason} Let go of it?", reason=reason))

    async def _ask_to_leave_obstacles(self, execution: Execution) -> None:
        while obstacles := execution.obstacles_on_arm():
            await self._ask_inside(execution.run, obstacles, "Go slowly out of it")
            execution.allow_escape(obstacles)

    async def _ask_inside(self, run: Run, obstacles: Sequence[SceneElement], proposal: str) -> None:
        reason = f"The arm is inside {' and '.join(map(describe, obstacles))}."
        text = f"{reason} {proposal}, for {run.summary.what}?"
        await self.ask(run, Question(text=text, reason=reason))

    # Pausing and steering.

    @method("run.pause")
    def pause(self) -> None:
        """Slows to rest on the path, and holds the gripper. The arm is then free for guiding and
        for other moves. A task that is between two motions starts no more until `run.resume`."""
        run = self.current
        if run and not (run.summary.question or run.task.done()):
            run.wants_pause = True
        if run and run.has_arm:
            self._executions[run].pause()
        elif not (self._gripper.hold() or (run and run.wants_pause)):
            self._pause_series()

    @contextmanager
    def series(
        self, token: MotionToken, what: str, on_pause: Callable[[Run], None]
    ) -> Iterator[None]:
        """For a caller that starts one run after another. A pause between two of them makes a
        paused run with no motion. `on_pause` gets it, and starts nothing until it is done."""
        self._series.append(series := (token, what, on_pause))
        try:
            yield
        finally:
            self._series.remove(series)

    def _pause_series(self) -> None:
        if not self._series:
            raise _not_moving()
        if self.current:
            self._runs.decline(self.current, "it was paused")
        token, what, _ = self._series[-1]
        if not self.paused or self.paused.token.asked_at < token.asked_at:  # older than the series
            run = self._runs.begin(token, what, lambda _: asyncio.sleep(0))
            run.wants_pause = True
            for *_, on_pause in self._series:
                on_pause(run)

    @method("run.resume")
    async def resume(self, *, token: MotionToken) -> None:
        """Goes on with the paused run. If the pose, grip or scene has changed, it asks first."""
        while (run := self.current) and run.wants_pause and not run.summary.question:
            await asyncio.sleep(POLL)  # it is still slowing down
        if run and run.wants_pause:  # it asked a question before it could pause
            self._control.check(token)
            run.wants_pause = False
            return
        if self.paused:
            self.end_guiding(token, "the paused run was resumed")
            await self.claim_arm(token)
        if not (run := self.paused):
            raise TuteeError("not_paused", "No run is paused. A stop ends a paused run.")
        if change := run.what_changed():
            reason = f"Since the pause, {change}. Ask for it again."
            self._runs.cancel(run, "stopped", reason)
            raise TuteeError("changed", reason)
        self._runs.resume(run, token)

    @method("run.speed")
    def set_speed(self, speed: Speed) -> float:
        """Changes the speed of the run; 1 is as planned. Gives the speed that the limits allow."""
        execution = self.moving()
        execution.run.speed = min(speed, execution.plan.fastest)
        return execution.run.speed

    def moving(self) -> Execution:
        if not (self.current and self.current.has_arm):
            raise _not_moving()
        return self._executions[self.current]

    def end_guiding(self, token: MotionToken, reason: str) -> None:
        """Unlike a stop, this leaves the paused run and the token good."""
        if self._control.condition.state == "guiding":
            self._control.check(token)
            self._control.brake(reason)

    async def _wait_until_allowed(self, run: Run) -> None:
        """Sits out a pause, and raises unless the run may then go on."""
        while run.wants_pause:
            await self._pause_and_return(run)
        self._control.check(run.token)
        if change := run.what_changed():
            raise TuteeError("stopped", f"Since it began, {change}. Ask for it again.")

    async def _pause_and_return(self, run: Run) -> None:
        """Returns when the run is resumed and the arm is back where it was."""
        control = self._control
        then, surroundings = control.latest, self._surroundings.snapshot()
        paused = self._executions.get(run)
        excused = paused.plan.overlaps if paused else {}
        await self._runs.await_resume(run)

        goal, now = then.commanded, control.latest
        distance = np.abs(now.commanded - goal).max()
        if distance > 1e-9 and paused and paused.rests_at(goal):
            goal = resume_position(paused.plan, then, now, self._planner.kinematics)
        in_scene = self._surroundings.change_since(surroundings)
        changes = {
            "the arm has been moved": distance > MOVED,
            "the grip has changed": abs(control.latest.gripper - then.gripper) > GRIP_CHANGE,
            f"the scene has changed: {in_scene}": bool(in_scene),
        }
        if changed := [what for what, has_changed in changes.items() if has_changed]:
            reason = f"Since the pause, {' and '.join(changed)}."
            proposal = "Go back and continue" if distance > MOVED else "Continue"
            text = f"{reason} {proposal} {run.summary.what}?"
            await self.ask(run, Question(text=text, reason=reason))
        if distance > 1e-9:
            await self.move(run, lambda _: [JointGoal(goal, excused=excused)], False)


def _not_moving() -> TuteeError:
    return TuteeError("not_moving", "No run is moving the arm.")
