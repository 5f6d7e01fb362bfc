"""Plans: several skills with loops and branches. The library needs no daemon.

steps, situation, wording, graph, edits  what a plan is, what it observes, and how it is shown
learning                                 demonstrations -> segments -> step_patterns -> steps
descriptions                             the ways to describe an object, and what each costs
interpreter, recovery                    running a plan, and recovering when a step fails
goals, affordances                       a plan from its goal, and which skill has which effect
relative_motion, action_recognition      skills at other objects, and skills in a long recording
table                                    a simulated table
"""
