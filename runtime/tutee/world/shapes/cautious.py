"""Shapes for an arm of which only the joints are known: a thick tube from each to the next."""

import itertools

import numpy as np

from tutee.arrays import Array
from tutee.world import Kinematics, poses
from tutee.world.body import Body, Part
from tutee.world.shapes.assembly import arm_frames, assemble

THICKNESS = 0.06  # a radius, as a share of the arm's length. Cobots and desk arms have about this
THINNEST = 0.003  # metres, at the tool point
TAPER = 0.3  # metres of radius for each metre from the tool point, or from the floor at the base
NEIGHBOURS = 4.0  # radii along the arm, within which a real arm's housings fit round each other


def cautious_body(arm: Kinematics) -> Body:
    """The tube narrows to end at the tool point, so that the tool can still reach a table."""
    frames = arm_frames(arm)
    ends = np.array([*(frame.origin[:3] for frame in frames[1:]), arm.describe()["tool"][:3]])
    marks = np.append(0, np.cumsum(np.linalg.norm(ends, axis=1)))  # of each joint, along the arm
    length, radius = marks[-1], max(THICKNESS * marks[-1], THINNEST)
    shoulder = min(frames[0].origin[2], poses.transform(frames[0].origin, ends[0])[2])
    at_base = max(0.9 * abs(shoulder), THINNEST)  # so that it does not stand in the floor

    def tube(index: int) -> Array:
        start, end = marks[index : index + 2]
        along = np.linspace(start, end, 2 + int(8 * (end - start) / radius))
        along = np.minimum(along, max(length - THINNEST, start))
        from_shoulder = np.maximum(along - marks[1], 0)
        bounds = THINNEST + TAPER * (length - THINNEST - along), at_base + TAPER * from_shoulder
        centres = np.outer((along - start) / max(end - start, 1e-12), ends[index])
        return np.column_stack([centres, np.minimum(*bounds).clip(THINNEST, radius)])

    names = [f"after {arm.joints[frame.column]}" for frame in frames]
    links = [index for index, end in enumerate(ends) if end.any()] or [len(ends) - 1]
    near = {
        frozenset((names[first], names[second]))
        for first, second in itertools.combinations(links, 2)
        if marks[second] - marks[first + 1] < NEIGHBOURS * radius
    }
    parts = [Part(names[index], index, tube(index)) for index in links]
    return assemble(frames, parts, arm.lower, arm.upper, "kinematics", near)
