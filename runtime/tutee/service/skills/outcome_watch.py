"""Watches the gripper and the objects while a skill plays, and tells afterwards how it went."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from tutee._native.driver_io import Grip
from tutee.arrays import Array
from tutee.motion.outcome import Ending, Verdict
from tutee.motion.outcome.ending import AT_REST, TOOL, noise_in, resting_pose
from tutee.motion.tracks import ObjectShape
from tutee.service.arm.control import Control
from tutee.service.arm.gripper import Grasp, Stage
from tutee.service.arm.run import MotionFailedError
from tutee.service.arm.state import RobotState, Ticks
from tutee.service.skills.outcomes import Expected
from tutee.text import subject
from tutee.world import Kinematics, World
from tutee.world.body import CLOSED_BELOW

KEPT = 60  # sightings of each object
POLL = 0.02  # seconds
FALLING, CAMERA_LAG, SETTLING = 0.4, 0.6, 3.0  # seconds that each may take
STILL, STAYED = 0.003, 0.015  # metres: of a thing at rest; of one that was left behind
CARRIED = 0.04  # metres from where the fingers closed, beyond which a thing has been taken along
AT_FINGERS = 0.1  # metres from the tool to the origin of a thing that it closes on
SHUT = 0.03  # of the gripper's stroke, with nothing between the fingers


@dataclass
class _Closing:
    """Since the fingers last closed: where, and on which of the things that are to be carried."""

    tool: Array
    thing: str | None
    place: Array  # of the thing
    is_sensed: bool = False  # they found something
    left_at: float = math.inf  # when the tool had gone CARRIED from there


@dataclass(eq=False)
class OutcomeWatch:
    """Owns what has been seen and felt since one motion began."""

    _control: Control
    _kinematics: Kinematics
    _world: World
    expected: Expected
    _expects_grasp: bool
    _offsets: dict[str, Array]  # by which the motion takes objects to be elsewhere
    may_retry: bool = True  # nothing has been let go, and nobody has touched or paused the arm
    _closing: _Closing | None = None
    _has_carried: bool = False  # as the fingers felt it
    _let_go: list[Array] = field(default_factory=list)
    _closed_until: float = -math.inf  # the last tick in which the fingers were told to close

    def __post_init__(self) -> None:
        now, visible = self._control.latest, self._world.visible(began := time.monotonic())
        self._began, self._scene = began, visible
        self._start = {name: visible[name] for name in self.expected.objects & visible.keys()}
        self._start[TOOL] = self._tool(now)
        self._seen: dict[str, deque[tuple[float, Array]]] = {
            name: deque([(self._world.objects[name].at, pose)], KEPT)
            for name, pose in self._start.items()
            if name != TOOL
        }
        self._stage: Stage = "closed" if now.is_closed and now.grip != Grip.EMPTY else "empty"

    def note_ticks(self, ticks: Ticks) -> None:
        self.may_retry &= not (ticks.held | ticks.backing_off).any()
        if self._stage != "released" and (closed := ticks.gripper_command < CLOSED_BELOW).any():
            self._closed_until = float(ticks.time[closed][-1])
        self._look()

    def note_grasp(self, grasp: Grasp) -> None:
        tool = self._tool(grasp.state)[:3]
        if grasp.stage == "closed":
            places = {n: self._seen[n][-1][1][:3] for n in self._carried() if n in self._seen}
            near = {n: gap for n in places if (gap := math.dist(places[n], tool)) < AT_FINGERS}
            thing = min(near, key=near.__getitem__, default=None)
            self._closing = _Closing(tool, thing, places[thing] if thing else tool)
        elif grasp.stage == "grasped" and self._closing:
            self._closing.is_sensed = True
        elif grasp.stage == "released":
            self._closing = None
            self._let_go.append(tool)
            self.may_retry &= self._stage == "empty"
        self._stage = grasp.stage

    def check_grasp(self, now: RobotState) -> None:
        """Raises as soon as the fingers or the camera tell that the hand is empty."""
        if not (closing := self._closing):
            return
        if closing.left_at > now.time and math.dist(self._tool(now)[:3], closing.tool) > CARRIED:
            closing.left_at = now.time
        self._has_carried |= self._stage == "grasped" and closing.left_at <= now.time
        if self._stage == "empty" and closing.is_sensed and closing.left_at <= now.time:
            lost = f"{subject(closing.thing)} was dropped on the way." if closing.thing else None
            raise MotionFailedError("missed_goal", lost or "The gripper lost its hold on the way.")
        if self._stage == "empty" and self._expects_grasp:
            raise MotionFailedError("missed_grasp", "The gripper closed on nothing.")
        # A tracker may go on giving a hidden thing's last pose, so the fingers must not object.
        if self._stage == "closed" and closing.thing and not now.gripper > SHUT:
            at, pose = self._seen[closing.thing][-1]
            if at > closing.left_at + CAMERA_LAG and math.dist(pose[:3], closing.place) < STAYED:
                raise MotionFailedError(
                    "missed_grasp", f"{subject(closing.thing)} was not picked up."
                )

    async def sees_afresh(self, names: Iterable[str]) -> bool:
        """Waits until each object has a pose from now on, or has gone out of sight."""
        since, world = time.monotonic(), self._world
        while world.visible(time.monotonic()).keys() >= {*names}:
            if all(world.objects[name].fixed or world.objects[name].at > since for name in names):
                return True
            await asyncio.sleep(POLL)
        return False

    async def verdict(self, leeway: float) -> Verdict:
        """Waits, while the objects are being published, until they are seen at rest. A failure
        must outlast a camera's lag."""
        ended, (outcome, names) = time.monotonic(), self.expected
        loose = [names.get(g.thing, g.thing) for g in outcome.goals if not g.held]
        while outcome.goals:
            self._look()
            now = time.monotonic()
            is_last = now > ended + SETTLING or not any(map(self._is_published, self._seen))
            is_settled = all(self._is_at_rest(name, now) for name in loose)
            if is_last or is_settled:
                verdict = outcome.check(self._ending(ended), names, leeway)
                is_sure = verdict.achieved is False and now > ended + CAMERA_LAG
                is_awaited = any(
                    self._is_published(name) and not self._is_seen(name, ended)
                    for name in self._seen
                )
                if is_last or verdict.achieved or is_sure or not (is_awaited or verdict.text):
                    return verdict
            await asyncio.sleep(POLL)
        return Verdict(None)

    def out_of_sight(self) -> list[str]:
        """Of the objects that the outcome depends on."""
        return sorted(self._seen.keys() - self._world.visible(time.monotonic()).keys())

    def _look(self) -> None:
        for name, seen in self._seen.items():
            sighting = self._world.objects.get(name)
            if sighting and sighting.at > seen[-1][0] and sighting.frame in self._world.frames:
                seen.append((sighting.at, self._world.locate(name, sighting.at)))

    def _is_published(self, name: str) -> bool:
        """Whether more sightings are to be expected."""
        sighting = self._world.objects.get(name)
        if not sighting or (sighting.fixed and sighting.at < self._began):
            return False
        return time.monotonic() - sighting.at <= self._world.max_age

    def _is_seen(self, name: str, ended: float) -> bool:
        """A `fixed` pose holds until it is changed, but not if the hand has had the thing since."""
        if not (sighting := self._world.objects.get(name)) or self._is_scene_made_up():
            return False
        handled = self._closed_until if name in self._carried() else -math.inf
        return sighting.at >= (min(max(self._began, handled), ended) if sighting.fixed else ended)

    def _is_scene_made_up(self) -> bool:
        """The hand carried something, and no pose changed in any digit: no camera gave those."""
        now = self._world.visible(time.monotonic()) if self._has_carried else {}
        return bool(now) and all(np.array_equal(now[n], self._scene.get(n, [])) for n in now)

    def _is_at_rest(self, name: str, now: float) -> bool:
        if name not in self._seen:
            return True
        recent = self._recent(name, now)[:, :3]
        half = (len(recent) + 1) // 2
        moved = math.dist(recent[:half].mean(axis=0), recent[-half:].mean(axis=0))
        return moved <= STILL + 2 * self._noise(name) and now > self._closed_until + FALLING

    def _recent(self, name: str, now: float) -> Array:
        """Its last sighting, and those shortly before while the hand did not have it."""
        *earlier, (last_at, last) = self._seen[name]
        since = max(last_at - AT_REST, now - self._world.max_age, self._closed_until)
        is_live = now - last_at < AT_REST or not self._is_fixed(name)
        return np.array([*(pose for at, pose in earlier if at > since and is_live), last])

    def _is_fixed(self, name: str) -> bool:
        return name in self._world.objects and self._world.objects[name].fixed

    def _noise(self, name: str) -> float:
        return noise_in(np.array([pose for _, pose in self._seen[name]]))

    def _ending(self, ended: float) -> Ending:
        state, now, offsets = self._control.latest, time.monotonic(), self._offsets
        latest = {name: resting_pose(self._recent(name, now)) for name in self._seen}
        end = {name: pose for name, pose in latest.items() if self._is_seen(name, ended)}
        # What is only referred to is where it was last seen.
        start = self._start | {n: latest[n] for n in latest.keys() - end.keys()}
        start, end = ({n: pose + offsets.get(n, 0) for n, pose in e.items()} for e in (start, end))
        shapes = {
            name: ObjectShape.of(seen)
            for name in self._seen.keys() - offsets.keys()
            if (seen := self._world.objects.get(name)) and (seen.size or seen.symmetry != 1)
        }
        holding = {Grip.GRASPED: True, Grip.EMPTY: False}.get(state.grip)
        noise = max(map(self._noise, self._seen), default=0.0)
        end[TOOL] = self._tool(state)
        return Ending(start, end, shapes, noise, holding, tuple(self._let_go))

    def _carried(self) -> set[str]:
        outcome, names = self.expected
        return {names.get(goal.thing, goal.thing) for goal in outcome.goals if goal.carried}

    def _tool(self, state: RobotState) -> Array:
        return self._kinematics.forward(state.measured)


MakeWatch = Callable[[Expected, bool, dict[str, Array]], OutcomeWatch]
