"""Turns programs into a motion that is checked before the arm moves. It needs no daemon."""

from tutee.planning.planner import LONGEST, STEP, Plan, Planner, Step

__all__ = ["LONGEST", "STEP", "Plan", "Planner", "Step"]
