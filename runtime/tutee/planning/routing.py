"""Chooses the way between two joint positions: straight if that is clear, or else round."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tutee.arrays import Array
from tutee.motion import roll_out
from tutee.motion.program import through
from tutee.planning.collision import ADVICE, INSIDE, ArmCollisions, Circumstances, CollisionError
from tutee.planning.route_search import RouteSearch
from tutee.planning.scene_model import (
    SLACK,
    SceneElement,
    SceneModel,
    with_opening,
    without_targets,
)
from tutee.robots import Robot
from tutee.world import Kinematics

FAR_DETOUR = 0.15  # metres from the straight way, beyond which a route needs a yes


@dataclass(frozen=True)
class Tuning:
    """Chosen on simulated arms. Servos trail their command, so a route keeps what room it can."""

    # Metres of clearance, and the share of the time that is left in which to find a route with it.
    attempts: tuple[tuple[float, float], ...] = ((0.02, 0.15), (0.005, 0.35), (0.0, 1.0))
    straight_clearance: float = 0.005  # metres that are enough for the straight way
    seeds: int = 8  # routes, of which the best is taken
    seeds_seconds: float = 0.03  # after which one route is enough
    rounds: int = 8  # of shortening
    least_gain: float = 0.01  # radians
    deviations: tuple[float, ...] = (0.2, 0.06, 0.02)  # radians by which corners may be rounded
    samples: int = 60  # of each line, to measure a route


TUNING = Tuning()


@dataclass(frozen=True)
class Route:
    waypoints: Array  # (two or more, joints)
    deviation: float = 0.0  # radians by which its corners may be rounded
    detour: float = 0.0  # metres that the tool gets from where the straight way would take it
    avoids: SceneElement | None = None


class Router:
    """Its methods change nothing, and run on worker threads."""

    def __init__(self, robot: Robot, kinematics: Kinematics, collisions: ArmCollisions) -> None:
        self._limits = np.array([robot.limits.lower, robot.limits.upper])
        self._kinematics, self._collisions = kinematics, collisions

    def route(self, start: Array, goal: Array, given: Circumstances, deadline: float) -> Route:
        """Raises CollisionError if none is found before this thread's time reaches `deadline`.

        Only the ends of a route are excused anything: on the way, it keeps clear of everything.
        """
        ends, model = np.array([start, goal]), self._collisions.model(given.scene)
        positions = with_opening(ends, given.opening)
        if given.excused:  # a skill's target is an obstacle on the way to it
            near = model.contacts(positions, model.room(TUNING.straight_clearance))
            given = replace(given, excused=without_targets(given.excused, {t for _, t in near}))
        blocked = self._refusal(self._curve(Route(ends)), given)
        room = model.room(TUNING.straight_clearance, positions)
        hit = model.first_hit(positions, room)
        if not blocked and (not hit or model.collides(positions[0], model.allowed + INSIDE)[0]):
            return Route(ends)
        if blocked:
            self._check_goal(ends, given)

        for clearance, share in TUNING.attempts if blocked else TUNING.attempts[:2]:
            seconds = share * (deadline - time.thread_time())
            for route in self._routes(model, ends, given.opening, clearance, seconds):
                if not self._refusal(self._curve(route), given):
                    pair = blocked.pair if blocked else hit and hit.pair
                    return replace(route, avoids=pair and pair[1])
        if blocked:
            advice = ADVICE[blocked.pair[1].kind]
            fact = str(blocked).removesuffix(f". {advice}")
            raise CollisionError(f"{fact}, and no way round it was found. {advice}", blocked.pair)
        return Route(ends)

    def _refusal(self, path: Array, given: Circumstances) -> CollisionError | None:
        try:
            self._collisions.check(path, None, given)
        except CollisionError as error:
            return error
        return None

    def _check_goal(self, ends: Array, given: Circumstances) -> None:
        """Refuses at once a goal that no route could reach."""
        at_start, at_goal = (self._collisions.contacts(end[None], None, given) for end in ends)
        for pair, depth in sorted(at_goal.items(), key=lambda item: item[0][1].kind == "link"):
            if depth > at_start.get(pair, 0) + SLACK:
                raise self._collisions.refusal(self._collisions.model(given.scene), pair, ends[1])

    def _routes(
        self, model: SceneModel, ends: Array, opening: float, clearance: float, seconds: float
    ) -> Iterator[Route]:
        """Those that keep the clearance, the best first."""
        began = time.thread_time()
        # An arm that is outside its range may come inward.
        lower, upper = np.vstack([self._limits[0], ends]), np.vstack([self._limits[1], ends])
        limits = np.array([lower.min(axis=0), upper.max(axis=0)])
        search = RouteSearch(
            model, model.room(clearance), limits, opening, TUNING.rounds, TUNING.least_gain
        )
        inner = np.array([end if (out := search.way_out(end)) is None else out for end in ends])
        search = replace(search, allowed=model.room(clearance, with_opening(inner, opening)))
        found: list[Route] = []
        for seed in range(1, TUNING.seeds + 1):
            left = (TUNING.seeds_seconds if found else seconds) - (time.thread_time() - began)
            if left < 0 or (waypoints := search.route(inner, left, seed)) is None:
                break
            waypoints = np.vstack([ends[0], waypoints, ends[1]])
            found.append(Route(waypoints, detour=self._detour(waypoints)))
        half_room = model.room(clearance / 2, with_opening(ends, opening))
        half_room = np.maximum(half_room, search.allowed)
        for route in sorted(found, key=lambda r: (r.detour > FAR_DETOUR, _length(r.waypoints))):
            for deviation in TUNING.deviations:
                curve = self._curve(rounded := replace(route, deviation=deviation))
                if not model.first_hit(with_opening(curve, opening), half_room):
                    yield replace(rounded, detour=self._detour(curve))
            yield route

    def _curve(self, route: Route) -> Array:
        if not route.deviation:
            lines = np.linspace(route.waypoints[:-1], route.waypoints[1:], TUNING.samples, axis=1)
            return np.concatenate(lines)
        program = through(route.waypoints, route.deviation, len(route.waypoints) - 1)
        return roll_out(program, dt=1 / TUNING.samples).positions

    def _detour(self, path: Array) -> float:
        def tool(corners: Array, count: int) -> Array:
            places = np.linspace(0, len(corners) - 1, count)
            joints = [np.interp(places, np.arange(len(corners)), joint) for joint in corners.T]
            return self._kinematics.forward(np.transpose(joints))[:, :3]

        way, straight = tool(path, 2 * TUNING.samples), tool(path[[0, -1]], 2 * TUNING.samples)
        return float(np.linalg.norm(way[:, None] - straight, axis=2).min(axis=1).max())


def _length(waypoints: Array) -> float:
    return float(np.linalg.norm(np.diff(waypoints, axis=0), axis=1).sum())
