"""Turns programs into a motion buffer, and proves it by rehearsal before the arm moves.

A rehearsal plays the motion through the same native player as the loop. What it shows to be too
fast is slowed along its path; what leaves the range or meets an obstacle is refused.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tutee._native.link import MOTION_SIZE
from tutee._native.player import Player
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import follow, reach, start_controller
from tutee.robots import Robot
from tutee.world import Scene, poses
from tutee.world.scene import SLACK

STEP = 0.004  # seconds between the samples of a rehearsal
LONGEST = 1800.0  # seconds
# The shares of the velocity, acceleration and jerk limits that a plan may use. The rest is for
# pausing and changes of pace.
SHARES = (0.95, 0.7, 0.7)
GENTLE = 0.25  # of the limits, for the way to a start
GENTLE_TOOL, GENTLE_TURN = 0.2, 0.7  # m/s, rad/s
PAST_LIMIT = 5e-5  # radians that the filter may take off a path
POSE_ERROR = 2e-3  # metres
BLEND = 0.4  # seconds for which chained motions overlap


@dataclass(frozen=True)
class Step:
    """A program to play. Where a pose leaves a choice, the joints come nearest to `posture`."""

    program: Array
    is_pose: bool = False
    speed: float = 1.0
    posture: Array | None = None


@dataclass(frozen=True)
class Leg:
    step: Step
    start: Array  # joints
    end: Array
    seconds: float  # at the step's speed
    blend: float = 0.0  # seconds at each end that another leg may overlap


@dataclass(frozen=True)
class Plan:
    motion: Array
    legs: int
    scene: Scene  # that it was checked against
    path: Array  # (samples, joints), one each STEP of the motion's clock
    fastest: float  # the greatest pace that keeps the limits
    slowed: float = 1.0  # how many times longer the steps take than was asked
    retargets: tuple[tuple[float, Array], ...] = ()  # the motion's clock, and the new goal

    @property
    def seconds(self) -> float:
        return len(self.path) * STEP / min(1, self.fastest)

    def rest(self, clock: float) -> Array:
        return self.path[min(int(clock / STEP), len(self.path) - 1) :]


class Planner:
    """Its methods change nothing, and run on worker threads."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.kinematics = robot.kinematics()
        limits = robot.limits
        self._lower, self._upper = np.array(limits.lower), np.array(limits.upper)
        self._rates = np.array([limits.velocity, limits.acceleration, limits.jerk])

    def move(self, here: Array, goal: Array, speed: float = 1.0) -> Step:
        """A gentle, straight move of the joints."""
        self.check_range(np.array([here, goal]))
        # A minimum-jerk move peaks at these multiples of distance / duration^(1, 2, 3).
        peaks = np.outer([1.875, 5.774, 60], np.abs(goal - here)) / (GENTLE * self._rates)
        duration = max(0.2, *(peaks.max(axis=1) ** [1, 1 / 2, 1 / 3]))
        return Step(reach(here, goal, duration), speed=speed)

    def move_tool(self, here: Array, goal: Array, speed: float = 1.0) -> Step:
        """A gentle move of the tool, along a straight line."""
        start = self.kinematics.forward(here)
        self.kinematics.solutions(goal, here)  # says best why a pose is out of reach
        metres, radians = map(float, poses.distance(start, goal))
        duration = max(0.5, 1.875 * metres / GENTLE_TOOL, 1.875 * radians / GENTLE_TURN)
        return Step(reach(start, goal, duration, pose=True), is_pose=True, speed=speed)

    def plan(self, here: Array, steps: Sequence[Step], scene: Scene) -> Plan:
        """The steps in turn, each reached gently. Where one meets the next, they blend."""
        legs: list[Leg] = []
        slowed = 1.0
        for step in steps:
            at = legs[-1].end if legs else here
            leg = self._fit_step(at, step, scene)
            slowed = max(slowed, step.speed / leg.step.speed)
            if np.abs(leg.start - at).max() > 1e-9:
                way, _ = self._fit_leg(self.move(at, leg.start), at)
                legs.append(way if legs else replace(way, blend=0))  # arrive before beginning
            legs.append(leg)
        motion = self._encode(legs)
        plan = self.recheck(Plan(motion, len(legs), scene, here[None], 1, slowed))
        # Changing pace may use a quarter of the acceleration limit.
        peak = np.abs(np.diff(plan.path, axis=0)).max(axis=0) / STEP
        motion[0] = min(10, 0.25 / (peak / self._rates[1]).max(initial=1e-3))
        return plan

    def recheck(self, plan: Plan, clock: float = 0.0) -> Plan:
        """Rehearses a plan with its retargets, and checks it from `clock` on."""
        path = self._rehearse(plan.motion, plan.retargets)
        rest = replace(plan, path=path[:, :-1]).rest(clock)
        self.check(rest, plan.scene)
        return replace(plan, path=path[:, :-1], fastest=1 / self._slowdown(rest))

    def stream(self, here: Array, response: float, scene: Scene) -> Plan:
        """A plan that follows whatever goal it is given. Each goal must be checked as it comes."""
        leg = Leg(Step(follow(here, response)), here, here, math.inf)
        return Plan(self._encode([leg]), 1, scene, here[None], 1)

    def check(self, path: Array, scene: Scene, exactly: bool = False) -> None:
        """Refuses joints that leave their range, and a tool that meets the scene.

        Many small steps must be checked `exactly`, or each would be excused a little more.
        """
        self.check_range(path)
        scene.check(self.robot.tool_path(self.kinematics, path), slack=0 if exactly else SLACK)

    def obstacles_touching(self, joints: Array, scene: Scene) -> list[str]:
        """The names of the obstacles that the arm is inside, at these joints."""
        tool = self.kinematics.forward(joints)[:3]
        return [
            name
            for name, sphere in scene.obstacles.items()
            if math.dist(tool, sphere.centre) < sphere.radius - SLACK
        ]

    def check_range(self, path: Array) -> None:
        for limit, side in ((self._upper, 1), (self._lower, -1)):
            excess = np.maximum(side * (path - limit), 0)
            # An arm that starts outside its range may come inward, and never go back.
            outward = (excess - np.minimum.accumulate(excess)).max(axis=0)
            if outward[j := int(outward.argmax())] > PAST_LIMIT:
                raise InputError(
                    f"{self.robot.joints[j]} would reach {limit[j] + side * excess[:, j].max():.4g}"
                    f" rad, past its limit of {limit[j]:.4g}. Move the goal, or record again.",
                    "out_of_range",
                )

    def _fit_step(self, here: Array, step: Step, scene: Scene) -> Leg:
        start = np.array(start_controller(step.program).position)
        if not step.is_pose:
            return self._fit_leg(step, start)[0]
        if self._is_at(here, start):
            postures = here[None]
        else:
            near = here if step.posture is None else step.posture
            postures = self.kinematics.solutions(start, near)
        # Of the postures that reach the start, take the nearest from which all goes well.
        errors: list[InputError] = []
        found: list[Leg] = []
        for posture in postures:
            try:
                leg, path = self._fit_leg(step, posture)
                self.check(np.vstack([np.linspace(here, posture, 200), path]), scene)
            except InputError as error:
                errors.append(error)
                continue
            if leg.step.speed >= step.speed / 2:
                return leg
            found.append(leg)
        if not found:
            raise errors[0]
        quickest = max(leg.step.speed for leg in found)
        return next(leg for leg in found if leg.step.speed >= quickest / 2)

    def _is_at(self, joints: Array, pose: Array) -> bool:
        tool = self.kinematics.forward(joints)
        return bool(
            np.allclose(tool[:3], pose[:3], 0, 1e-6) and abs(tool[3:] @ pose[3:]) > 1 - 1e-9
        )

    def _fit_leg(self, step: Step, start: Array) -> tuple[Leg, Array]:
        """The step as a leg at a speed that keeps the limits, and its path."""
        alone = Leg(replace(step, speed=1), start, start, math.inf)
        rows = self._rehearse(self._encode([alone]))
        path, gripper = rows[:, :-1], rows[1:, -1]
        speed = min(step.speed, 1 / self._slowdown(path))
        seconds = len(path) * STEP / speed
        blend = min(BLEND, seconds / 4)
        # The gripper must act where it was taught to, not on a corner that has been cut.
        edge = math.ceil(2 * blend * speed / STEP)
        grips = np.ptp(gripper[:edge]) > 0.05 or np.ptp(gripper[-edge:]) > 0.05
        return Leg(
            replace(step, speed=speed), start, path[-1], seconds, 0 if grips else blend
        ), path

    def _encode(self, legs: Sequence[Leg]) -> Array:
        """As player.pyx reads it."""
        parts: list[Sequence[float] | Array] = [(5, len(legs))]
        for leg, following in zip(legs, [*legs[1:], None], strict=True):
            blend = min(leg.blend, following.blend) if following else 0
            size = 4 + len(leg.start) + len(leg.step.program)
            head = (
                size,
                leg.step.is_pose,
                leg.step.speed,
                leg.seconds - blend if blend else np.inf,
            )
            parts += [head, leg.start, leg.step.program]
        motion = np.concatenate(parts, dtype=np.float64)
        if len(motion) > MOTION_SIZE:
            raise InputError(
                "This motion is too large to load. Play it in parts, or fit it with fewer bases.",
                "too_large",
            )
        return motion

    def _rehearse(self, motion: Array, retargets: Sequence[tuple[float, Array]] = ()) -> Array:
        """Rows of the joints and then the gripper, from the start."""
        joints = len(self.robot.joints)
        player = Player(joints, self.kinematics.chain)
        player.load_for_rehearsal(motion)
        blocks, played = [np.array([[*motion[6 : 6 + joints], np.nan, 0]])], 0
        for clock, goal in retargets:
            blocks.append(player.rehearse(STEP, round(clock / STEP) - played))
            played += len(blocks[-1])
            player.set_goal(goal)
        most = int(LONGEST / STEP)
        rows = np.concatenate([*blocks, player.rehearse(STEP, most - played)])
        if len(rows) > most:
            raise InputError(
                f"This motion would take over {LONGEST / 60:g} minutes within the robot's limits. "
                "Ask for a higher speed, or play it in parts.",
                "too_long",
            )
        lost = ~(rows[:, -1] < POSE_ERROR) | ~np.isfinite(rows[:, :joints]).all(axis=1)
        if lost.any():
            raise InputError(
                f"The tool cannot follow this path past {lost.argmax() / len(rows):.0%} of the way:"
                " it leaves the arm's reach or its joints' range there. Move the goal, or check "
                "that lengths are in metres.",
                "unreachable",
            )
        return rows[:, :-1]

    def _slowdown(self, path: Array) -> float:
        """How many times longer the path must take to keep its share of every limit."""
        needs, differences = [1e-3], path
        for order, (share, limits) in enumerate(zip(SHARES, self._rates, strict=True), 1):
            differences = np.diff(differences, axis=0) / STEP
            needs.append((np.abs(differences) / (share * limits)).max(initial=0) ** (1 / order))
        if self.robot.tool_speed:
            steps = np.diff(self.kinematics.forward(path)[:, :3], axis=0)
            fastest = np.linalg.norm(steps, axis=1).max(initial=0) / STEP
            needs.append(fastest / (SHARES[0] * self.robot.tool_speed))
        return float(max(needs))
