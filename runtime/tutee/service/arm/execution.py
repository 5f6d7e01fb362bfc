"""One planned motion on the arm: sent, watched tick by tick, and steered."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import numpy as np

from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.planning import STEP, MotionPlan, Planner
from tutee.planning.collision import Circumstances
from tutee.planning.scene_model import Contacts, SceneElement, deepest
from tutee.service.arm.collision_feed import CollisionFeed
from tutee.service.arm.control import Control
from tutee.service.arm.run import MotionFailedError, Run, RunEndedError, cause_of
from tutee.service.arm.state import RobotState, Ticks
from tutee.service.arm.surroundings import Surroundings
from tutee.text import capitalised

MOVED = 0.01  # radians that make a pose another one
LET_GO = 1.0  # seconds of stillness after which a person who took the arm has finished
ESCAPE_PACE, ESCAPE_SPEED = 0.25, 0.05  # at most, on the way out of an obstacle; the tool's, m/s
SLOWEST_WAIT = 0.1  # the pace, while corrections come too late
PACE_SLACK = 0.96  # a plan leaves at least this much of each limit, so it may be as much too fast

# The word for each way in which control ends a motion that has gone wrong.
CAUSES = {
    Event.COLLIDED: "collision",
    Event.HELD: "held",
    Event.PUSHED: "held",
    Event.LEFT_PATH: "left_path",
    Event.NO_CONTACT: "no_contact",
    Event.JAMMED: "missed_goal",
}

Watcher = Callable[[RobotState], object]  # may raise a TuteeError, which stops the motion


class ArmTakenError(MotionFailedError):
    """A person took the arm. `ticks` are what they showed, from `phase` of `leg`."""

    def __init__(self, ticks: Ticks, leg: int, phase: float) -> None:
        super().__init__("stopped", "Someone took the arm.", "taken")
        self.ticks, self.leg, self.phase = ticks, leg, phase


def obstacle_on_arm(thing: SceneElement) -> TuteeError:
    return TuteeError(
        "collision",
        f"The {thing.kind} {thing.name} is where the arm is. Remove it, or ask for a move that "
        "leads out of it.",
    )


class Execution:
    """Owns a plan's slot in shared memory, its clock and its pace. The executor plays it.

    `timeout` is how many seconds a stream may go without a new goal; 0 for a plain motion.
    """

    def __init__(
        self,
        control: Control,
        planner: Planner,
        surroundings: Surroundings,
        collision_feed: CollisionFeed,
        run: Run,
        plan: MotionPlan,
        timeout: float,
        can_pause: bool,
    ) -> None:
        self.run, self.plan = run, plan
        self.slot = 0
        self.caution = 1.0  # a share of the speed, for watchers to lower
        self.guard: list[float] = []  # of a guarded move: the force to meet, and its direction
        self.has_touched = False
        self._paused_at: Array | None = None  # the command
        self.before_moving: Callable[[], Awaitable[None]] | None = None  # may ask, or raise
        self.steering = asyncio.Lock()  # held by whoever makes the next `plan` from this one
        self._control, self._planner, self._surroundings = control, planner, surroundings
        self._collision_feed = collision_feed
        self._timeout, self._can_pause = timeout, can_pause
        self._has_begun = self.is_playing = self._was_backing_off = False
        self._clock = self._pace = self._actual_pace = 0.0
        self._waiting_pace = math.inf  # at most, while a correction could not be taken
        self._free_correction = False  # which of the slot's two
        self._is_at_rest = False  # within `at_rest`
        self._failure: TuteeError | None = None
        self._at_rest: Callable[[], Awaitable[None]] | None = None
        self._escaping: set[SceneElement] = set()  # the obstacles that it has been allowed to leave
        self._escape_pace = ESCAPE_PACE

    @property
    def on_last_leg(self) -> bool:
        return self.is_playing and self._control.latest.leg == self.plan.legs - 1

    @property
    def has_paused(self) -> bool:
        return self._paused_at is not None

    def rests_at(self, command: Array) -> bool:
        """Whether this is where it last paused."""
        return self._paused_at is not None and np.array_equal(command, self._paused_at)

    def load(self, slot: int) -> None:
        self.slot = slot
        self._control.load(slot, self.plan.motion, self.plan.contact_table)

    async def play(self, watchers: Sequence[Watcher], on_begin: Callable[[], None]) -> bool:
        """Starts or resumes it. True once it has arrived, and False once it has paused. Every
        other ending raises."""
        ending = await self._follow(watchers, on_begin)
        self._clock = ending.clock
        if ending.cause == Event.TAKEN:
            raise ArmTakenError(await self._record_guiding(), ending.leg, ending.phase)
        if ending.cause == Event.OBSTRUCTED and not self._failure:
            error = self._collision_feed.last_stop()
            raise RunEndedError("stopped", str(error), cause_of(error))
        if self._failure or ending.cause not in (Event.ARRIVED, Event.TOUCHED, Event.PAUSED):
            raise self._error(ending)
        self.has_touched = ending.cause == Event.TOUCHED
        if ending.cause != Event.PAUSED:
            return True
        self._paused_at = ending.commanded
        self._control.check(self.run.token)
        if at_rest := self._at_rest:
            self._at_rest = None
            await self._while_at_rest(at_rest)
        return False

    async def look_before_moving(self) -> None:
        """What the watchers last saw may be old, after a pause or a question."""
        if self.before_moving:
            await self._while_at_rest(self.before_moving)

    async def _while_at_rest(self, work: Callable[[], Awaitable[None]]) -> None:
        self._is_at_rest = True
        try:
            await work()
        finally:
            self._is_at_rest = False

    def pause(self, at_rest: Callable[[], Awaitable[None]] | None = None) -> None:
        """Slows to rest on the path. `at_rest` is awaited there, before the motion goes on."""
        if self._can_pause:
            self._control.pause()
            self._at_rest = at_rest or self._at_rest
        else:
            self.fail(TuteeError("stopped", "It cannot pause here, so it stopped."))

    def fail(self, error: TuteeError) -> None:
        """Brakes. `play` then raises this error."""
        self._failure, sentence = error, str(error)
        self._control.brake(sentence[0].lower() + sentence[1:].removesuffix("."))

    async def retarget(self, goal: Array) -> None:
        """Moves the last leg's goal, if the path from here to it passes the checks."""
        async with self.steering:
            plan = replace(self.plan, retargets=(*self.plan.retargets, (self._clock, goal)))
            plan = await asyncio.to_thread(self._planner.recheck, plan, self._clock)
            if self.is_playing:
                self.plan = plan
                self._check_scene(always=True)
                self._control.send_latest(self.run.token, Opcode.RETARGET, values=goal.tolist())

    def clock_after(self, seconds: float) -> float:
        """At most."""
        if not self.is_playing:
            return self._clock
        return self._clock + seconds * max(self._pace, self._actual_pace)

    async def correct(self, plan: MotionPlan, same_until: float) -> bool:
        """Goes on with a checked plan whose correction is new from that time of the clock.

        If the arm is too fast for it or has passed that time, it slows down instead: try again.
        """
        if (correction := plan.correction) is None or not (self.is_playing or self._is_at_rest):
            return False
        if self.is_playing and plan.fastest < PACE_SLACK * self._actual_pace:
            self._waiting_pace = plan.fastest
            return False
        if plan.given.scene is not self._surroundings.scene:
            plan = self._planner.check(replace(plan, given=self._circumstances()), self._clock)
        which, token = self._free_correction, self.run.token
        if not await self._control.correct(token, self.slot, which, correction, same_until):
            self._waiting_pace = max(self._pace / 2, SLOWEST_WAIT)
            return False
        self.plan, self._free_correction, self._waiting_pace = plan, not which, math.inf
        if self.is_playing:
            self._collision_feed.send(plan)
        return True

    def stop_waiting(self) -> None:
        """No correction is on its way."""
        self._waiting_pace = math.inf

    def excuse(self, contacts: Contacts) -> None:
        """Allows these overlaps too, from the next tick on."""
        given = replace(self.plan.given, excused=deepest(self.plan.given.excused, contacts))
        self.plan = replace(self.plan, given=given)
        self._check_scene(always=True)

    def obstacles_on_arm(self) -> list[SceneElement]:
        """Those that the arm is inside, and has not been allowed to leave."""
        here = self._control.latest.commanded
        touching = self._planner.collisions.things_around(here, self._circumstances())
        self._escaping.intersection_update(touching)
        return [thing for thing in touching if thing not in self._escaping]

    def allow_escape(self, obstacles: Sequence[SceneElement]) -> None:
        """It then moves slowly until it is out of them. The planner lets it go no deeper."""
        self._escaping.update(obstacles)
        tool = self._planner.kinematics.forward(self.plan.path)[:, :3]
        tool_speed = np.linalg.norm(np.diff(tool, axis=0), axis=1).max(initial=0) / STEP
        self._escape_pace = ESCAPE_SPEED / max(tool_speed, ESCAPE_SPEED / ESCAPE_PACE)

    def _error(self, ending: RobotState) -> TuteeError:
        why = self._control.explain(ending)
        because = f"{capitalised(why)}."
        if ending.state == State.FAULT:
            return self._failure or TuteeError("fault", because)
        if ending.cause in CAUSES:
            return MotionFailedError("stopped", because, CAUSES[ending.cause])
        if self._was_backing_off:
            reason = f"The arm met something, and was backing off when {why}."
            return MotionFailedError("stopped", reason, "collision")
        cause = "stale" if ending.cause == Event.STREAM_STALE else "stopped"
        return self._failure or RunEndedError("stopped", because, cause)

    async def _follow(
        self, watchers: Sequence[Watcher], on_begin: Callable[[], None]
    ) -> RobotState:
        """Sets the arm going, and returns the first tick at which it no longer moves."""
        control, run = self._control, self.run
        self._check_scene(always=True)
        with control.feed() as next_ticks:
            opcode, self._pace = (
                Opcode.RESUME if self._has_begun else Opcode.PLAY,
                self._wanted_pace,
            )
            values = [self._pace, *self.guard]
            order = control.send(run.token, opcode, self._timeout, values, self.slot)
            run.has_arm = self._has_begun = self.is_playing = True
            try:
                if run.wants_pause:
                    self.pause()
                while not len(ticks := (ticks := await next_ticks())[ticks.orders >= order]):
                    pass
                if not (first := ticks.at(0)).accepted:
                    reason = f"The motion did not begin: {control.explain(first)}. Ask again."
                    raise self._failure or TuteeError("stopped", reason)
                on_begin()
                while (moving := ticks.moving).all():
                    run.observe(ticks)
                    self._was_backing_off = bool(ticks.backing_off[-1])
                    now = ticks.at(-1)
                    self._actual_pace = (
                        (now.clock - self._clock) * control.robot.rate_hz / len(ticks)
                    )
                    self._clock = now.clock
                    self._supervise(now, watchers)
                    ticks = await next_ticks()
                run.observe(ticks[: (resting := int(moving.argmin())) + 1])
                if resting:
                    self._was_backing_off = bool(ticks.backing_off[resting - 1])
                return ticks.at(resting)
            except BaseException:
                control.brake("its run was given up")
                raise
            finally:
                run.has_arm = self.is_playing = False

    @property
    def _wanted_pace(self) -> float:
        pace = min(
            self.run.speed * self.caution, self.plan.fastest_at(self._clock), self._waiting_pace
        )
        return min(pace, self._escape_pace) if self._escaping else pace

    def _supervise(self, now: RobotState, watchers: Sequence[Watcher]) -> None:
        # Whatever a watcher found now would stop the arm, and leave it pressing.
        if now.state != State.MOVING or now.backing_off or self._failure:
            return
        self.run.summary.phase = now.phase if now.leg == self.plan.legs - 1 else 0.0
        try:
            self._check_scene()
            for watcher in watchers:
                watcher(now)
            if abs(self._wanted_pace - self._pace) > 1e-3 * self._pace:
                self._pace = self._wanted_pace
                self._control.send_latest(self.run.token, Opcode.PACE, self._pace)
        except MotionFailedError as error:
            self.fail(error)
        except TuteeError as error:
            self.fail(RunEndedError("stopped", str(error), cause_of(error)))

    def _circumstances(self) -> Circumstances:
        scene, opening = self._surroundings.scene, self._control.latest.opening
        return replace(self.plan.given, scene=scene, opening=opening)

    def _check_scene(self, always: bool = False) -> None:
        """Checks the rest of the path in a changed scene, and gives that scene to control."""
        has_changed = always or self.plan.given.scene is not self._surroundings.scene
        if (has_changed or self._escaping) and (obstacles := self.obstacles_on_arm()):
            raise obstacle_on_arm(obstacles[0])
        if not has_changed:
            return
        plan = replace(self.plan, given=self._circumstances())
        if plan.is_stream:
            plan = replace(plan, path=self._control.latest.commanded[None])
        self.plan = self._planner.check(plan, self._clock)
        self._collision_feed.send(self.plan)

    async def _record_guiding(self) -> Ticks:
        """What the person who took the arm does with it, until they let go or say stop."""
        control, still = self._control, self._control.latest
        self.run.has_arm = True
        try:
            with control.feed() as next_ticks:
                batches = [await next_ticks()]
                while control.condition.state == "guiding":
                    if np.abs(control.latest.measured - still.measured).max() > MOVED:
                        still = control.latest
                    elif control.latest.time - still.time > LET_GO:
                        control.brake("someone took the arm, and then let go")
                    batches.append(await next_ticks())
        finally:
            self.run.has_arm = False
        return Ticks.joined(batches)
