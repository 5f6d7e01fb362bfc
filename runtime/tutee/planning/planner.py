"""Chains programs into one motion, and proves it by rehearsal before the arm moves.

What the rehearsal shows to be too fast is slowed along its path. What leaves the joints' range or
meets an obstacle is refused.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import follow, start_controller
from tutee.planning.collision import SLACK, CollisionModel, ToolPointModel
from tutee.planning.plan import Leg, MotionPlan, MotionStep
from tutee.planning.rehearsal import encode, rehearse
from tutee.planning.retiming import Retimer
from tutee.planning.routing import Router, StraightRouter
from tutee.robots import Robot
from tutee.world import Scene

PAST_LIMIT = 5e-5  # radians that the safety filter may take off a path


class Planner:
    """Its methods change nothing, and run on worker threads."""

    def __init__(
        self, robot: Robot, collision: CollisionModel | None = None, router: Router | None = None
    ) -> None:
        self.robot = robot
        self.kinematics = robot.kinematics()
        self._collision = collision or ToolPointModel(robot, self.kinematics)
        self._router = router or StraightRouter()
        self._retimer = Retimer(robot, self.kinematics)
        self._lower, self._upper = np.array(robot.limits.lower), np.array(robot.limits.upper)

    def move(self, here: Array, goal: Array, speed: float = 1.0) -> MotionStep:
        """A gentle, straight move of the joints."""
        return self.move_through(np.array([here, goal]), speed)

    def move_through(
        self, waypoints: Array, speed: float = 1.0, deviation: float = 0.0
    ) -> MotionStep:
        """One gentle move along the straight lines between waypoints (two or more, joints).

        It leaves the lines by at most `deviation` radians, to round their corners. With 0, it
        stops at each corner.
        """
        self.check_range(waypoints)
        return self._retimer.joint_move(waypoints, speed, deviation)

    def move_tool(self, here: Array, goal: Array, speed: float = 1.0) -> MotionStep:
        """A gentle move of the tool, along a straight line."""
        self.kinematics.solutions(goal, here)  # says best why a pose is out of reach
        return self._retimer.tool_move(here, goal, speed)

    def plan(self, here: Array, steps: Sequence[MotionStep], scene: Scene) -> MotionPlan:
        """The steps in turn, each reached by the router's way. Where two meet, they blend."""
        legs: list[Leg] = []
        slowed, step_legs = 1.0, []
        for step in steps:
            at = legs[-1].end if legs else here
            leg = self._place_step(at, step, scene)
            slowed = max(slowed, step.speed / leg.step.speed)
            if np.abs(leg.start - at).max() > 1e-9:
                waypoints = self._router.route(at, leg.start, scene)
                way = self._retimer.leg(self.move_through(waypoints), at)
                # The arm arrives before the first step begins.
                legs.append(way if legs else replace(way, blend=0))
            step_legs.append(len(legs))
            legs.append(leg)
        legs = self._retimer.blended(legs)
        plan = self.recheck(MotionPlan(encode(legs), len(legs), scene, here[None], 1, slowed))
        motion = encode(legs, self._retimer.max_pace_rate(plan.path))
        return replace(plan, motion=motion, step_legs=tuple(step_legs))

    def recheck(self, plan: MotionPlan, clock: float = 0.0) -> MotionPlan:
        """Rehearses a plan with its retargets, and checks it from `clock` on."""
        played = rehearse(plan.motion, self.kinematics, plan.retargets)
        phases = played.phases * (played.legs == plan.legs - 1)
        plan = replace(plan, path=played.path, phases=phases)
        self.check(plan.rest(clock), plan.scene)
        return replace(plan, fastest=self._retimer.fastest_pace(plan.rest(clock)))

    def stream(self, here: Array, response: float, scene: Scene) -> MotionPlan:
        """A plan that follows whatever goal it is given. Each goal must be checked as it comes."""
        leg = Leg(MotionStep(follow(here, response)), here[None])
        return MotionPlan(encode([leg]), 1, scene, here[None], 1)

    def check(self, path: Array, scene: Scene, exactly: bool = False) -> None:
        """Refuses joints that leave their range, and an arm that meets the scene.

        Many small steps must be checked `exactly`, or each would be excused a little more.
        """
        self.check_range(path)
        self._collision.check(path, scene, 0 if exactly else SLACK)

    def obstacles_touching(self, joints: Array, scene: Scene) -> list[str]:
        """The names of the obstacles that the arm is inside, at these joints."""
        return self._collision.obstacles_touching(joints, scene)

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

    def _place_step(self, here: Array, step: MotionStep, scene: Scene) -> Leg:
        """The step as a leg. One in poses starts from the nearest posture that works well."""
        start = np.array(start_controller(step.program).position)
        if not step.is_pose:
            return self._retimer.leg(step, start)
        if self._is_at(here, start):
            postures = here[None]
        else:
            near = here if step.posture is None else step.posture
            postures = self.kinematics.solutions(start, near)
        errors: list[InputError] = []
        found: list[Leg] = []
        for posture in postures:
            try:
                leg = self._retimer.leg(step, posture)
                waypoints = self._router.route(here, posture, scene)
                way = [np.linspace(a, b, 200) for a, b in pairwise(waypoints)]
                self.check(np.vstack([*way, leg.path]), scene)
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
