"""Chains programs into one motion, and proves it by rehearsal before the arm moves.

What the rehearsal shows to be too fast is slowed along its path. What leaves the joints' range or
meets an obstacle is refused.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion import follow, start_controller
from tutee.planning.bending import find_bend
from tutee.planning.collision import ArmCollisions, Circumstances, CollisionError
from tutee.planning.plan import JointGoal, Leg, MotionPlan, MotionStep
from tutee.planning.rehearsal import encode, rehearse
from tutee.planning.retiming import Retimer
from tutee.planning.routing import Route, Router
from tutee.planning.scene_model import Contacts, deepest, without_targets
from tutee.robots import Robot
from tutee.world import Scene
from tutee.world.body import Body
from tutee.world.shapes.cautious import cautious_body

PAST_LIMIT = 5e-5  # radians that the safety filter may take off a path
SEARCH_SECONDS = 0.6  # for the route to one step
BEND_SECONDS = 0.2  # more, for a bend in it


class Planner:
    """Its methods change nothing, and run on worker threads.

    Without a `body`, the arm gets a cautious one from its kinematics.
    """

    def __init__(self, robot: Robot, body: Body | None = None) -> None:
        self.robot, self._body = robot, body
        self.kinematics = robot.kinematics()
        self._retimer = Retimer(robot, self.kinematics)
        self._lower, self._upper = np.array(robot.limits.lower), np.array(robot.limits.upper)

    @cached_property
    def collisions(self) -> ArmCollisions:
        body = self._body or cautious_body(self.kinematics)
        return ArmCollisions(self.robot, self.kinematics, body)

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

    def plan(
        self,
        here: Array,
        steps: Sequence[MotionStep | JointGoal],
        scene: Scene,
        opening: float = 1.0,
    ) -> MotionPlan:
        """The steps in turn, each reached by a route. Where two meet, they blend if that is free.

        `opening` is the gripper's as it begins.
        """
        legs: list[Leg] = []
        routes, step_legs, slowed = [], [], 1.0
        given = Circumstances(scene, opening)
        for index, step in enumerate(steps):
            at = legs[-1].end if legs else here
            given = replace(given, excused=deepest(without_targets(given.excused), step.excused))
            if isinstance(step, JointGoal):
                self.check_range(np.array([at, step.positions]))
                routes.append(self._route(at, step.positions, given))
                leg = self._route_leg(routes[-1], step.speed)
            else:
                leg, route, given = self._place_step(at, index, step, given)
                slowed = max(slowed, step.speed / leg.step.speed)
                if route:
                    routes.append(route)
                    way = self._route_leg(route)
                    legs.append(way if legs else replace(way, blend=0))  # it arrives first
            step_legs.append(len(legs))
            legs.append(leg)

        plan = MotionPlan(
            encode(blended := self._retimer.blended(legs)),
            len(legs),
            Circumstances(
                scene, opening, deepest(given.excused, *(each.excused for each in steps))
            ),
            here[None],
            fastest=1,
            slowed=slowed,
            step_legs=tuple(step_legs),
            bends=tuple(legs[i].step.bend for i in step_legs),
            widest_route=max(routes, key=lambda route: route.detour, default=None),
        )
        try:
            plan, legs = self.recheck(plan), blended
        except CollisionError:
            if not any(leg.overlap for leg in blended):
                raise
            plan = self.recheck(replace(plan, motion=encode(legs)))
        return replace(plan, motion=encode(legs, self._retimer.max_pace_rate(plan.path)))

    def recheck(self, plan: MotionPlan, clock: float = 0.0) -> MotionPlan:
        """Rehearses a plan with its retargets and its correction, and checks it from `clock` on."""
        played = rehearse(plan.motion, self.kinematics, plan.retargets, plan.correction)
        phases = played.phases * (played.legs == plan.legs - 1)
        plan = replace(plan, path=played.path, gripper=played.gripper, phases=phases)
        self.check_range(rest := plan.path[plan.rest(clock)])
        paces = self._retimer.fastest_paces(rest)
        paces = np.pad(paces, (len(plan.path) - len(rest), 0), "edge")
        return replace(self.check(plan, clock), fastest=float(paces[0]), fastest_from=paces)

    def check(self, plan: MotionPlan, clock: float = 0.0) -> MotionPlan:
        """Refuses a plan that collides from `clock` on, in its circumstances."""
        rest = plan.rest(clock)
        after, overlaps = self.collisions.check(plan.path[rest], plan.gripper[rest], plan.given)
        return replace(plan, given=replace(plan.given, excused=after.excused), overlaps=overlaps)

    def stream(
        self, here: Array, response: float, scene: Scene, excused: Contacts | None = None
    ) -> MotionPlan:
        """A plan that follows whatever goal it is given. Each goal must be checked as it comes."""
        leg = Leg(MotionStep(follow(here, response)), here[None])
        given = Circumstances(scene, excused=excused or {})
        return MotionPlan(encode([leg]), 1, given, here[None], 1, is_stream=True)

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

    def _route(self, start: Array, goal: Array, given: Circumstances, until: float = 0) -> Route:
        router = Router(self.robot, self.kinematics, self.collisions)
        return router.route(start, goal, given, until or time.thread_time() + SEARCH_SECONDS)

    def _route_leg(self, route: Route, speed: float = 1.0) -> Leg:
        step = self.move_through(route.waypoints, speed, route.deviation)
        return self._retimer.leg(step, route.waypoints[0])

    def _place_step(
        self, here: Array, index: int, step: MotionStep, given: Circumstances
    ) -> tuple[Leg, Route | None, Circumstances]:
        """The step as a leg, the route to its start, and the circumstances after it.

        One in poses starts from the nearest posture that works well.
        """
        start = np.array(start_controller(step.program).position)
        postures = start[None]
        if step.is_pose and self._is_at(here, start):
            postures = here[None]
        elif step.is_pose:
            near = here if step.posture is None else step.posture
            postures = self.kinematics.solutions(start, near)

        errors: list[InputError] = []
        found: list[tuple[Leg, Route | None, Circumstances]] = []
        blocked: list[tuple[Leg, CollisionError]] = []
        deadline = time.thread_time() + SEARCH_SECONDS
        for posture in postures:
            try:
                leg = self._retimer.leg(step, posture)
                found.append(self._reach_leg(here, index, leg, given, deadline))
            except InputError as error:
                errors.append(error)
                if isinstance(error, CollisionError) and error.step == index:
                    blocked.append((leg, error))
            if found and found[-1][0].step.speed >= step.speed / 2:
                return found[-1]
            if errors and time.thread_time() > deadline:
                break
        if not found and blocked and step.freedom:
            (leg, blockage), deadline = blocked[0], deadline + BEND_SECONDS
            avoids = blockage.pair[1]
            if bend := find_bend(leg, avoids, given, self.collisions, self.kinematics, deadline):
                step = replace(step, joint_path=leg.step.joint_path, bend=bend)
                return self._reach_leg(here, index, self._retimer.leg(step, leg.start), given)
            refusal = f"{blockage} The skill has no way round within its freedom."
            raise CollisionError(refusal, blockage.pair)
        if not found:
            raise errors[0]
        quickest = max(leg.step.speed for leg, *_ in found)
        return next(each for each in found if each[0].step.speed >= quickest / 2)

    def _reach_leg(
        self, here: Array, index: int, leg: Leg, given: Circumstances, deadline: float = 0
    ) -> tuple[Leg, Route | None, Circumstances]:
        self.check_range(leg.path)
        try:
            after = self.collisions.check(leg.path, leg.gripper, given).after
        except CollisionError as error:
            error.step = index
            raise
        is_there = np.abs(leg.start - here).max() <= 1e-9
        return leg, None if is_there else self._route(here, leg.start, given, deadline), after

    def _is_at(self, joints: Array, pose: Array) -> bool:
        tool = self.kinematics.forward(joints)
        return bool(
            np.allclose(tool[:3], pose[:3], 0, 1e-6) and abs(tool[3:] @ pose[3:]) > 1 - 1e-9
        )
