"""Plans: several skills with waits, loops and branches. The library needs no daemon.

steps, wording, graph, edits             what a plan is, and how it is shown and changed
things, layout, situation                what a plan observes
learning                                 demonstrations -> segments -> step_patterns -> plan_writer
grids, waits, orders, conditions         what it finds in places, pauses, turns and branches
loop_search, target_search, leftovers    the cheapest loops that explain the evidence
description_costs, target_descriptions   the ways to describe a thing, and what each costs
replay, rivals, doubts                   what the demonstrations leave open, and the answers
interpreter, checkpoint, recovery        running a plan, and recovering when a step fails
rival_check, goal_check                  when a run must ask, and whether it has done its job
goals, affordances                       a plan from its goal, and which skill has which effect
relative_motion, action_recognition      skills at other objects, and skills in a long recording
table                                    a simulated table
"""
