"""Finds which things a skill's demonstrations moved, and what they brought each to."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tutee.motion.canonical import to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.curves import lengths
from tutee.motion.interactions import (
    CLOSING,
    PUSH_GAP,
    PUT_GAP,
    TOOL_HEIGHT,
    DemoScene,
    Interaction,
    interactions,
)
from tutee.motion.outcome.checking import LIFTED, TURNED, Outcome
from tutee.motion.outcome.ending import LOAD, TOOL, Ending
from tutee.motion.outcome.goal import ObjectGoal
from tutee.motion.outcome.inference import after_grasp, after_push
from tutee.motion.trajectory import Trajectory
from tutee.world import poses

MOST = 0.75  # of the demonstrations must agree on a thing, or on its target
MOVED, OVER_NOISE = 0.008, 6  # metres, and times the noise
BETWEEN_FINGERS = 0.05  # metres
ALONG = 0.3  # the least cosine between the ways of the tool and of a thing that it leads
AT_END = 0.2  # seconds


class _DemoEffect(NamedTuple):
    """What one demonstration did with one thing."""

    ending: Ending
    target: str | None = None
    grasped: bool = False
    carried: bool = False
    held: bool = False


def learn_outcome(demos: Sequence[Trajectory], frames: Collection[str] = ()) -> Outcome:
    """From demonstrations of the tool's pose. `frames` are the objects that the skill follows.

    An object with no track is taken to end where the gripper let go of it, or pushed it to.
    """
    shown = [_handlings(demo) for demo in to_canonical([clean(demo) for demo in demos])]
    goals = []
    for thing, count in Counter(name for each in shown for name in each).items():
        if count >= MOST * len(shown):
            goals.append(_goal(thing, [each[thing] for each in shown if thing in each], frames))
    goals = [goal for goal in goals if goal.thing != TOOL or goal.target in frames]
    return Outcome(goals)


def _goal(thing: str, handlings: list[_DemoEffect], frames: Collection[str]) -> ObjectGoal:
    target, count = Counter(each.target for each in handlings).most_common(1)[0]
    if count < MOST * len(handlings):
        target = None
    # Where it was seen to end says more than where it was let go.
    handlings = [each for each in handlings if target in (None, each.target)]
    handlings = [each for each in handlings if thing not in each.ending.inferred] or handlings
    shown = [each.ending for each in handlings]
    others = (n for n in frames if n not in (thing, target) and all(n in e.start for e in shown))
    votes = np.mean([(each.grasped, each.carried, each.held) for each in handlings], axis=0)
    return ObjectGoal(thing, shown, target, tuple(others), *(votes > 0.5).tolist())


def _handlings(demo: Trajectory) -> dict[str, _DemoEffect]:
    """By the thing. If nothing was moved, the tool itself may have been brought to something."""
    ending, done, scene = Ending.of(demo), interactions(demo), DemoScene(demo)
    found: dict[str, _DemoEffect] = {}
    grasps = [each for each in done if each.kind == "grasp" and _is_grasp(each, scene)]
    for each in grasps:
        if thing := _grasped(each, demo):
            ending = after_grasp(ending, thing, each, demo, scene)
            carried = thing == LOAD or _was_lifted(thing, each, scene)
            found[thing] = _DemoEffect(ending, each.target, True, carried, not each.released)
    loads = {each.object for each in grasps}
    targets = {each.object: each.target for each in done if each.kind != "touch" and each.seen}
    for name in scene.poses:
        if name in loads:
            continue
        if name not in ending.end:
            if not found and (pushed := after_push(ending, name, scene)):
                ending = pushed[0]
                found[name] = _DemoEffect(*pushed)
        elif name in targets:
            found[name] = _DemoEffect(ending, targets[name])
        elif name not in targets.values() and _was_led(name, ending, scene, loads):
            found[name] = _DemoEffect(ending, _brought_to(name, scene))
    if not found and done and done[-1].kind == "touch" and done[-1].end > demo.time[-1] - AT_END:
        found[TOOL] = _DemoEffect(ending, done[-1].object)
    return {thing: each._replace(ending=ending) for thing, each in found.items()}


def _is_grasp(grasp: Interaction, scene: DemoScene) -> bool:
    """Or did the fingers only close, and go on to push the object?"""
    if not grasp.object or grasp.begin == scene.time[0]:
        return True
    first, closed = scene.row(grasp.begin), scene.row(grasp.begin + CLOSING)
    closing, places = scene.tool[first : closed + 1], scene.poses[grasp.object][first:, :3]
    if not grasp.seen:
        return bool(scene.gaps(grasp.object, closing, first, TOOL_HEIGHT).min() < BETWEEN_FINGERS)
    row = int(np.argmax(lengths(places - places[0]) > LIFTED))
    as_it_was = scene.tool[first + row] - (places[row] - places[0])
    return bool(lengths(closing - as_it_was).min() < BETWEEN_FINGERS)


def _was_lifted(thing: str, grasp: Interaction, scene: DemoScene) -> bool:
    rows = slice(scene.row(grasp.begin), scene.row(grasp.end) + 1)
    heights = (scene.poses[thing] if scene.seen[thing][rows].all() else scene.tool)[rows, 2]
    return bool((heights - np.minimum.accumulate(heights)).max() > LIFTED + MOVED)


def _grasped(grasp: Interaction, demo: Trajectory) -> str | None:
    """What was in the hand from the start could be anything next time."""
    if grasp.begin > demo.time[0]:
        return grasp.object
    return LOAD if grasp.released and grasp.target else None


def _was_led(name: str, ending: Ending, scene: DemoScene, loads: Collection[str | None]) -> bool:
    """Whether it moved or turned for good, with the tool or its load close by and going its way."""
    track, movers = scene.poses[name], [scene.tool, *(scene.poses[n][:, :3] for n in loads if n)]
    gaps = np.min([scene.gaps(name, each, slice(None), TOOL_HEIGHT) for each in movers], axis=0)
    is_near = (gaps < PUSH_GAP) & (lengths(scene.tool - scene.tool[0]) > MOVED / 2)
    first = int(np.argmax(is_near))
    metres, radians = poses.distance(track[first:], track[first])
    least = max(MOVED, OVER_NOISE * ending.noise)
    has_moved = metres[-1] > least
    if not (has_moved or (radians[-1] > TURNED and ending.shape(name).symmetry)):
        return False
    change = metres if has_moved else radians
    early, late = (first + int(np.argmax(change >= share * change[-1])) for share in (0.25, 0.75))
    step, tool_step = (each[late] - each[max(early - 1, 0)] for each in (track[:, :3], scene.tool))
    goes_along = step @ tool_step > ALONG * lengths(step) * lengths(tool_step)
    return bool(is_near[early] and (goes_along or not has_moved))


def _brought_to(name: str, scene: DemoScene) -> str | None:
    """The nearest other object at the end, if it has come nearer to that."""
    first, last = (
        {
            n: float(scene.gaps(n, scene.poses[name][row, :3], row, 1))
            for n in scene.poses
            if n != name
        }
        for row in (0, -1)
    )
    nearest = min(last, key=last.__getitem__, default=None)
    return nearest if nearest and last[nearest] < min(PUT_GAP, first[nearest]) else None
