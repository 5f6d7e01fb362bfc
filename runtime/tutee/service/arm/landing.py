"""Slows the arm where it is likely to meet something, so that it can keep the force limit."""

import math

import numpy as np

from tutee.arrays import Array
from tutee.planning import STEP, MotionPlan, Planner
from tutee.robots.description import Robot
from tutee.service.arm.execution import Execution, Watcher
from tutee.service.arm.state import RobotState

EARLY = 0.005  # metres by which a load often lands before its move ends
LAST_PART = 0.5  # seconds of the move before that, in which it has time to slow down
TOUCHING = 0.2  # of `contact_force`
MIN_MARGIN = 0.1  # of the force limit, so that a stream can still reach it


def landing_pace(plan: MotionPlan, planner: Planner) -> tuple[float, float]:
    """The clock from which a move that carries a load should slow, and the pace to slow to."""
    heights = planner.kinematics.forward(plan.path)[:, 2]
    above = np.flatnonzero(heights > heights[-1] + EARLY)
    if not len(above):
        return 0.0, 1.0
    speed = -np.diff(heights[above[-1] :]).min() / STEP
    safe = planner.robot.landing_speed(planner.robot.force_limit)
    return float(above[-1] * STEP - LAST_PART), float(min(safe / speed, 1.0))


def slow_landing(execution: Execution, planner: Planner) -> Watcher:
    """For a planned move, which brakes far later than a person who puts a thing down."""
    since, pace = landing_pace(execution.plan, planner)

    def watch(state: RobotState) -> None:
        if state.clock >= since:
            execution.caution = pace

    if since <= 0:
        execution.caution = pace
    return watch


def speed_in_contact(robot: Robot, force: Array, shift: Array) -> float:
    """The most m/s for a tool that feels a `force`, and is to move along `shift`."""
    force = np.maximum(force, [-math.inf, -math.inf, 0])  # a force downwards may be a weight
    size, work = float(np.linalg.norm(force)), -float(force @ shift)
    if size < TOUCHING * robot.contact_force or work <= 0:
        return math.inf
    margin = max(robot.force_limit - size, MIN_MARGIN * robot.force_limit)
    return robot.landing_speed(margin) * size * float(np.linalg.norm(shift)) / work
