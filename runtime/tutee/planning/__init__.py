"""Turns programs into a motion that is checked before the arm moves. It needs no daemon."""

from tutee.planning.plan import STEP, MotionPlan, MotionStep
from tutee.planning.planner import Planner
from tutee.planning.planning_scene import PlanningScene
from tutee.planning.rehearsal import LONGEST

__all__ = ["LONGEST", "STEP", "MotionPlan", "MotionStep", "Planner", "PlanningScene"]
