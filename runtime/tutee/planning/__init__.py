"""Turns programs into a motion that is checked before the arm moves. It needs no daemon."""

from tutee.planning.plan import STEP, JointGoal, MotionPlan, MotionStep
from tutee.planning.planner import Planner
from tutee.planning.planning_scene import PlanningScene
from tutee.planning.rehearsal import LONGEST

__all__ = ["LONGEST", "STEP", "JointGoal", "MotionPlan", "MotionStep", "Planner", "PlanningScene"]
