"""Turns programs into a motion that is checked before the arm moves. It needs no daemon."""

from tutee.planning.planner import LONGEST, Plan, Planner, Step

__all__ = ["LONGEST", "Plan", "Planner", "Step"]
