"""Where a demonstration left a thing whose end was not seen, from what the hand did."""

from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import interpolate, lengths
from tutee.motion.interactions import DemoScene, Interaction
from tutee.motion.outcome.ending import LOAD, Ending
from tutee.motion.trajectory import Trajectory
from tutee.world import poses

FLIGHT = 0.15  # seconds for which a thing that is let go keeps the hand's speed
# Metres. A push goes this near through a thing's place, keeps its height within LEVEL, is at least
# STROKE long, and brings the thing within ARRIVED of another.
THROUGH, LEVEL, STROKE, ARRIVED = 0.025, 0.015, 0.06, 0.04
FINGER, HALF_WIDTH = 0.01, 0.02  # metres: half of a finger, and of a thing that has no size
WIDEST_PUSHED = 0.15  # metres; a stroke across anything wider wipes it


def after_grasp(
    ending: Ending, thing: str, grasp: Interaction, demo: Trajectory, scene: DemoScene
) -> Ending:
    """With the thing's end, if that was not seen: where a rigid grasp would have left it."""
    taken = grasp.begin
    if grasp.object:  # the tool may still be arriving as the gripper closes
        _, row = scene.closing_gap(grasp.object, scene.row(grasp.begin), scene.row(grasp.end))
        taken = scene.time[row]
    rows = np.searchsorted(demo.time, [taken, grasp.end]).clip(max=len(demo) - 1)
    closing, opening = demo.positions[rows]
    if thing == LOAD:
        ending = ending.renamed({LOAD: grasp.object or ""})
        ending = replace(ending, start={LOAD: poses.as_pose(closing[:3]), **ending.start})
    if thing in ending.end and thing not in ending.inferred:
        return ending
    end = poses.compose(opening, poses.compose(poses.invert(closing), ending.latest(thing)))
    if grasp.released:
        around = grasp.end + np.array([-FLIGHT, 0, FLIGHT])
        before, after = np.diff(interpolate(around, scene.time, scene.tool[:, :2]), axis=0)
        end[:2] += min(before, after, key=lambda step: float(lengths(step)))
    return _with_end(ending, thing, end)


def after_push(ending: Ending, thing: str, scene: DemoScene) -> tuple[Ending, str] | None:
    """With the thing's end, and its target, if the tool swept through it to another object."""
    size, start, tool = ending.shape(thing).size, ending.start[thing], scene.tool
    across, height = lengths((tool - start[:3])[:, :2]), tool[:, 2] - start[2]
    top = (size[2] if size else 2 * HALF_WIDTH) + LEVEL
    is_through = (across < THROUGH) & (height > -LEVEL) & (height < top)
    if not is_through.any() or (size and max(size[:2]) > WIDEST_PUSHED):
        return None
    first = int(is_through.argmax())
    is_level = np.logical_and.accumulate(np.abs(tool[first:, 2] - tool[first, 2]) < LEVEL)
    last = first + int(across[first:][is_level].argmax())
    if across[last] < STROKE:
        return None
    ahead = FINGER + (min(size[:2]) / 2 if size else HALF_WIDTH)
    end = start.copy()
    end[:2] += (tool[last] - start[:3])[:2] * (1 + ahead / across[last])
    gaps = {n: float(scene.gaps(n, end[:3], last, 1)) for n in scene.poses if n != thing}
    target = min(gaps, key=gaps.__getitem__, default=None)
    if not target or gaps[target] > ARRIVED or scene.gaps(target, start[:3], 0, 1) < STROKE:
        return None
    return _with_end(ending, thing, end), target


def _with_end(ending: Ending, thing: str, end: Array) -> Ending:
    return replace(ending, end={**ending.end, thing: end}, inferred=ending.inferred | {thing})
