"""What the tool did to the objects of a demonstration: grasped, carried, put, pushed or touched.

The gripper and the objects' first poses are enough. Tracks, where there are any, overrule them: an
object that stayed behind was not grasped, however near it was.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tutee.arrays import Array
from tutee.motion.curves import interpolate, lengths, smooth, stretches
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world import poses
from tutee.world.body import CLOSED_BELOW
from tutee.world.scene import box_bounds

RATE, MAX_SAMPLES = 50, 3000  # at which a demonstration is examined
# Gaps in metres, within which the tool may have grasped or touched an object, or put another at it.
GRASP_GAP, TOUCH_GAP, PUT_GAP = 0.08, 0.07, 0.1
# The same for an object that an empty hand passes at speed, and must have moved.
THROUGH_GAP = 0.045
IN_HAND = 0.03  # the same for an object that is held as the demonstration begins
PUSH_GAP = 0.15  # and for one that was seen to move with the tool
# What a height counts for in a gap. The tool's origin is often above its fingers, and people let go
# from any height.
TOOL_HEIGHT, DROP_HEIGHT = 0.5, 0.25
FINGERS = 0.1  # metres; in a touch, a greater height counts in full
REPLACED = 0.03  # metres; an object that someone moves further has a new place
SAME_TURN = 0.99  # the least product of two quaternions that differ only by noise
TIPPED = 0.5  # radians, roughly
REGRASP = 0.25  # seconds; a gripper that opens for less has not let go
MOVED = 0.015  # metres; less may be a camera's noise
CLOSING = 0.4  # seconds for which the tool may still be arriving as the gripper closes
GRIPPED = 0.15  # of the gripper's range; a smaller change is no action
APPROACH = 2.0  # a touch comes from at least this many times its gap
SLOWED = 0.6  # of the usual speed, over which the tool only passes by
NEARLY, SAME_GAP = 1.3, 0.01  # a rival's gap is within this factor, and these metres


@dataclass(frozen=True)
class Interaction:
    """One thing that the tool did, from `begin` to `end` in the demonstration's seconds.

    kind      "grasp": the gripper closed at `begin`, and carried the object until `end`;
              "push": the object was seen to move with a tool that had not grasped it;
              "touch": the tool went to the object and slowed, turned back or stopped there
    object    None if the gripper closed on nothing that is known
    target    what the object was put on, in or at, or pushed to
    released  whether the gripper opened at `end`; if not, it still holds at the last sample
    seen      whether the object's track confirms it
    rivals    other objects that fit nearly as well as `object`; `target_rivals` likewise
    """

    kind: Literal["grasp", "push", "touch"]
    object: str | None
    begin: float
    end: float
    target: str | None = None
    released: bool = False
    seen: bool = False
    rivals: tuple[str, ...] = ()
    target_rivals: tuple[str, ...] = ()


def interactions(demo: Trajectory) -> list[Interaction]:
    """Those of a clean demonstration of the tool's pose, in metres, in the order they began."""
    return interactions_in(DemoScene(demo))


def interactions_in(scene: "DemoScene") -> list[Interaction]:
    """It also moves the scene's objects that were carried out of sight."""
    found = list(_grasps(scene))
    found += _pushes(scene, found)
    found += _touches(scene, found)
    return sorted(found, key=lambda each: each.begin)


class DemoScene:
    """Owns a demonstration's tool and objects at even times.

    tool    (samples, 3)
    closed  (samples,) whether the gripper is
    poses   name -> (samples, 7) as last seen, or as `carry` has moved it since
    seen    name -> (samples,) whether its track has it
    """

    def __init__(self, demo: Trajectory) -> None:
        count = int(np.clip(RATE * demo.duration, 100, MAX_SAMPLES))
        self.time = np.linspace(demo.time[0], demo.time[-1], count)
        columns = [demo.names.index(name) for name in POSE_NAMES]
        self.tool = interpolate(self.time, demo.time, demo.positions[:, columns[:3]])
        rows = np.searchsorted(demo.time, self.time).clip(max=len(demo) - 1)
        turns = demo.positions[rows][:, columns[3:]]
        self._turns = turns / lengths(turns)[:, None]
        self.closed = _closed(demo, self.time)
        for opened in stretches(~self.closed):
            if opened.start and opened.stop < count and np.ptp(self.time[opened]) < REGRASP:
                self.closed[opened] = True
        self.shapes = demo.shapes
        self.poses: dict[str, Array] = {}
        self.seen: dict[str, np.ndarray] = {}
        tracks = demo.tracks_at(self.time)
        for name, given in demo.objects.items():
            track = tracks[name] if name in tracks else np.full((count, 7), np.nan)
            seen = self.seen[name] = np.asarray(np.isfinite(track).all(axis=1))
            latest = np.maximum.accumulate(np.where(seen, np.arange(count), -1))
            start = poses.as_pose(given, f"The pose of {name}")
            self.poses[name] = np.where(latest[:, None] < 0, start, track[latest])
            self.poses[name][:, 3:] /= lengths(self.poses[name][:, 3:])[:, None] + 1e-300

    @cached_property
    def slowed(self) -> np.ndarray:
        """(samples,) whether the tool is slow, or turning sharply, or at its end."""
        speed = lengths(np.gradient(smooth(self.tool, 5), axis=0))
        slowed = np.asarray(speed < SLOWED * (speed @ speed) / (speed.sum() + 1e-12))
        slowed[-1] = True
        return slowed

    def row(self, seconds: float) -> int:
        return int(np.abs(self.time - seconds).argmin())

    def gaps(self, name: str, points: Array, rows: slice | int, height: float) -> Array:
        """From points to the object's box, or to its origin. A height above counts for less."""
        pose = self.poses[name][rows]
        offsets = points - pose[..., :3]
        if (shape := self.shapes.get(name)) and shape.size:
            local = poses.rotate(poses.conjugate(pose[..., 3:]), offsets)
            outside = local - local.clip(*box_bounds(shape.size))
            # A little of the way to its middle tells a small thing from the large one it is in.
            offsets = poses.rotate(pose[..., 3:], outside + 0.1 * (local - outside))
        offsets[..., 2] *= np.where(offsets[..., 2] > 0, height, 1)
        return lengths(offsets)

    def touch_gaps(self, name: str) -> Array:
        """(samples,) from the tool."""
        shape = self.shapes.get(name)
        bottom = self.poses[name][:, 2]
        top = bottom + (shape.size[2] if shape and shape.size else 0)
        tool = self.tool.copy()
        # The fingers reach below the tool's origin, and the hand stands above it.
        over, under = (tool[:, 2] - top).clip(0, FINGERS), (bottom - tool[:, 2]).clip(0, FINGERS)
        tool[:, 2] += (1 - TOOL_HEIGHT) * (under - over)
        return self.gaps(name, tool, slice(None), 1)

    def has_approached(self, name: str) -> np.ndarray:
        """(samples,) whether the tool has come to the object from well away."""
        gaps = self.touch_gaps(name)
        return np.asarray(np.maximum.accumulate(gaps) > APPROACH * gaps + MOVED)

    def closing_gap(self, name: str, first: int, last: int) -> tuple[float, int]:
        """The least gap as a gripper closes that is closed between these rows, and its row."""
        settled = min(self.row(self.time[first] + CLOSING), last) if first else 0
        rows = slice(first, settled + 1)
        tips = self.tool[rows] + poses.rotate(self._turns[rows], [0, 0, FINGERS])
        gaps = np.minimum(
            self.gaps(name, self.tool[rows], first, TOOL_HEIGHT),
            self.gaps(name, tips, first, TOOL_HEIGHT) + IN_HAND,  # if its origin is at the wrist
        )
        return float(gaps.min()), first + int(gaps.argmin())

    def put_gap(self, load: str | None, name: str, first: int, last: int) -> float:
        """From a load, or else the tool, to an object that it was taken to between these rows.
        Infinite if it came no nearer."""
        way = self.poses[load][[first, last], :3] if load else self.tool[[first, last]]
        before, after = self.gaps(name, way, last, DROP_HEIGHT)
        if load:  # an untracked load may have slipped, and a long one is put down by its end
            after = min(after, MOVED + self.gaps(name, self.tool[last], last, DROP_HEIGHT))
        return float(after) if after < before - MOVED or not (load or first) else np.inf

    def use_of_load(self, first: int, last: int) -> tuple[int, int] | None:
        """The rows, between these, at which the tool tips and comes upright again, or else is
        farthest from where it both starts and ends."""
        way, turns = self.tool[first : last + 1], self._turns[first : last + 1]
        up = poses.rotate(poses.conjugate(turns), [0.0, 0, 1])
        tipped = np.minimum(lengths(up - up[0]), lengths(up - up[-1]))
        away = lengths((way - way[0])[:, :2])
        if tipped.max() > TIPPED:
            rows = np.flatnonzero(tipped > tipped.max() / 3)
        elif away.max() > max(TOUCH_GAP, 3 * away[-1]):
            rows = np.flatnonzero(away > away.max() - MOVED / 2)
        else:
            return None
        return first + int(rows[0]), first + int(rows[-1])

    def resting_pose(self, name: str, row: int) -> Array:
        """Where an object lay until the tool came to it, by this row, less the camera's noise."""
        track, seen = self.poses[name], self.seen[name]
        gaps = lengths(self.tool - track[:, :3])
        is_away = gaps > min(PUSH_GAP, gaps[0] - MOVED)
        is_away &= (gaps > PUSH_GAP) | (lengths(track[:, :3] - track[0, :3]) < MOVED)
        lasts = np.flatnonzero((np.logical_and.accumulate(is_away) & seen)[: row + 1])
        if not len(lasts):
            return np.asarray(track[0])
        rest = track[lasts][lengths(track[lasts, :3] - track[lasts[-1], :3]) < REPLACED]
        middle = np.median(rest[:, :3], axis=0)
        turns = rest[np.abs(rest[:, 3:] @ rest[-1, 3:]) > SAME_TURN, 3:]
        turn = poses.same_side(turns, turns[-1]).sum(axis=0)
        return np.concatenate([middle, turn / lengths(turn)])

    def went_with_tool(self, name: str, first: int, last: int) -> bool | None:
        """Between these rows. None if the tool hardly moved while the object was in sight."""
        rows = first + np.flatnonzero(self.seen[name][first : last + 1])
        tool = self.tool[rows] - self.tool[first]
        if lengths(tool).max(initial=0) < 2 * MOVED:
            return None
        own = self.poses[name][rows, :3] - self.poses[name][first, :3]
        return bool(lengths(own).max() > MOVED and np.vdot(own, tool) > 0.25 * np.vdot(tool, tool))

    def carry(self, name: str, first: int, last: int) -> None:
        """Moves an object with the tool, from where it was last seen until it is seen again."""
        seen = np.flatnonzero(self.seen[name][first : last + 1])
        first += int(seen[-1]) if len(seen) else 0
        again = np.flatnonzero(self.seen[name][last + 1 :])
        rows = np.arange(first, last + 1 + again[0] if len(again) else len(self.time))
        self.poses[name][rows, :3] += self.tool[np.minimum(rows, last)] - self.tool[first]


def _closed(demo: Trajectory, time: Array) -> np.ndarray:
    """A gripper that closes on something wide stays well open, so its own range decides."""
    if demo.gripper is None:
        return np.zeros(len(time), bool)
    opening = np.interp(time, demo.time, demo.gripper)
    if np.ptp(opening) < GRIPPED:
        return opening < CLOSED_BELOW
    level = (opening - opening.min()) / np.ptp(opening)
    is_clear = np.abs(level - 0.5) > 0.1
    return np.asarray(level[np.maximum.accumulate(is_clear * np.arange(len(time)))] < 0.5)


def _nearest(gaps: dict[str, float], within: float) -> tuple[str | None, tuple[str, ...]]:
    """The nearest object, and its rivals."""
    names = sorted((name for name in gaps if gaps[name] <= within), key=gaps.__getitem__)
    if not names:
        return None, ()
    return names[0], tuple(n for n in names[1:] if gaps[n] < NEARLY * gaps[names[0]] + SAME_GAP)


def _target(
    scene: DemoScene, load: str | None, first: int, last: int
) -> tuple[str | None, tuple[str, ...]]:
    others = (name for name in scene.poses if name != load)
    return _nearest({name: scene.put_gap(load, name, first, last) for name in others}, PUT_GAP)


def _grasps(scene: DemoScene) -> Iterator[Interaction]:
    for closed in stretches(scene.closed):
        first, last = closed.start, closed.stop - 1
        closings = {name: scene.closing_gap(name, first, last) for name in scene.poses}
        gaps = {name: gap for name, (gap, _) in closings.items() if gap < PUSH_GAP}
        went = {name: scene.went_with_tool(name, first, last) for name in gaps}
        name, rivals = _nearest(
            {n: gaps[n] for n in gaps if went[n]}, PUSH_GAP if first else IN_HAND
        )
        if not (seen := name is not None):
            unsure = {n: gaps[n] for n in gaps if went[n] is None}
            name, rivals = _nearest(unsure, GRASP_GAP if first else IN_HAND)
        released = last < len(scene.time) - 1
        if name:
            scene.carry(name, first if seen else closings[name][1], last)
        elif not first and not released:
            continue  # the gripper never acted
        target, others = _target(scene, name, first, last) if name or released else (None, ())
        begin, end = scene.time[[first, last]].tolist()
        yield Interaction("grasp", name, begin, end, target, released, seen, rivals, others)


def _pushes(scene: DemoScene, grasps: list[Interaction]) -> list[Interaction]:
    found = []
    for name, track in scene.poses.items():
        if any(each.object == name for each in grasps) or not scene.seen[name].any():
            continue
        place = smooth(track[:, :3], 3)
        gone, left = lengths(place - place[0]), lengths(place - place[-1])
        if gone.max() < MOVED or left.max() < MOVED:
            continue
        first = max(int(np.argmax(gone > MOVED / 2)) - 1, 0)
        last = min(len(left) - int(np.argmax(left[::-1] > MOVED / 2)), len(left) - 1)
        rows = slice(first, last + 1)
        # A blow sends it on alone, so the tool need only go with it at first.
        early = first + int(np.argmax(gone[first:] >= min(2 * MOVED, gone.max())))
        step, tool_step = place[early] - place[first], scene.tool[early] - scene.tool[first]
        is_near = scene.gaps(name, scene.tool[rows], rows, TOOL_HEIGHT)[0] < PUSH_GAP
        if first and is_near and step @ tool_step > 0.5 * lengths(step) * lengths(tool_step):
            target, others = _target(scene, name, first, last)
            begin, end = scene.time[[first, last]].tolist()
            found.append(
                Interaction("push", name, begin, end, target, seen=True, target_rivals=others)
            )
    return found


def _touches(scene: DemoScene, others: list[Interaction]) -> list[Interaction]:
    """Of the objects that have no other part. A neighbour of a grasp or a push is not touched."""
    free, is_empty = np.ones((2, len(scene.time)), bool)
    for each in others:
        if each.object:
            first, last = scene.row(each.begin), scene.row(each.end)
            (is_empty if each.kind == "grasp" else free)[first : last + 1] = False
            for place in scene.tool[[first, last] if each.released or each.target else [first]]:
                free &= lengths((scene.tool - place) * [1, 1, DROP_HEIGHT]) > TOUCH_GAP
    taken = {n for e in others for n in (e.object, e.target, *e.rivals, *e.target_rivals)}
    visits = {}
    for name in sorted(scene.poses.keys() - taken):
        gaps = scene.touch_gaps(name)
        shape, place = scene.shapes.get(name), scene.poses[name][:, :3]
        may_have_moved = not scene.seen[name][-1] or lengths(place - place[0]).max() > MOVED
        through = THROUGH_GAP / (2 if shape and shape.size else 1) * may_have_moved
        is_near = np.where(scene.slowed, gaps < TOUCH_GAP, is_empty & (gaps < through))
        if (at := free & is_near & scene.has_approached(name)).any():
            visits[name] = np.where(at, gaps, np.inf)
    found = []
    for name, gaps in visits.items():
        row = int(gaps.argmin())
        nearest, rivals = _nearest({n: float(g[row]) for n, g in visits.items()}, TOUCH_GAP)
        if nearest == name:
            rows = np.flatnonzero(gaps < gaps[row] + MOVED)
            begin, end = scene.time[rows[[0, -1]]].tolist()
            found.append(Interaction("touch", name, begin, end, rivals=rivals))
    return found
