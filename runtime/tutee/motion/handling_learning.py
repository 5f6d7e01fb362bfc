"""Learns where each object was, seen from the tool, while the demonstrations moved it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutee.arrays import Array
from tutee.motion.alignment import pose_weights, times_along, with_grippers
from tutee.motion.curves import (
    across,
    at_phases,
    interpolate,
    lengths,
    size_of,
    smooth,
    stretches,
    unit,
)
from tutee.motion.handling import Handling
from tutee.motion.interactions import CLOSING, MOVED, Interaction, interactions
from tutee.motion.resting_object import TUNING as RESTING
from tutee.motion.skill import Skill
from tutee.motion.tool_path import tool_poses
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world import poses

PHASES, MAX_SAMPLES = 200, 600  # at which the skill and a demonstration are matched
STORED = 16  # phases of a handling
SMOOTHING = 0.1  # of a handling's phases each way, over which a camera's noise is averaged
LAGS = np.linspace(0, 0.2, 11)  # seconds by which a track may trail the tool's recorded path
LIFTED, REACHED = 0.02, 0.025  # metres that a held object rises, or a pusher still goes once closed
# A push that can be steered: its least length, and how far the object may be from its line and from
# the tool's, in metres.
LONG_PUSH, OFF_LINE, OFF_CENTRE = 0.08, 0.02, 0.015
EARLY = 0.5  # seconds into a demonstration, by which its objects have settled


def with_handlings(skill: Skill, demos: Sequence[Trajectory]) -> Skill:
    """From clean, canonical demonstrations. An object that they have no track of gets none."""
    aside = {each.index for each in skill.report.set_aside}
    shown = [
        _DemoHandlings(skill, demo)
        for index, demo in enumerate(demos)
        if index not in aside and set(skill.frames) <= demo.objects.keys() and demo.tracks
    ]
    found = []
    for name in skill.frames:
        if not (tracked := [each for each in shown if name in each.in_tool]):
            continue
        held, moved = np.mean([each.handled[name] for each in tracked], axis=0)
        rise = np.mean([each.heights[name] for each in tracked]) - skill.places[name][2]
        settles = bool(abs(rise) > RESTING.least_settling)
        for rows in stretches(moved >= 0.5):
            if seen := [
                each for s in tracked if (each := s.seen_from_tool(name, rows)) is not None
            ]:
                begin, end = rows.start / (PHASES - 1), (rows.stop - 1) / (PHASES - 1)
                mean = _mean(np.array(seen), skill.symmetries.get(name, 1))
                is_held = bool(held[rows].mean() >= 0.5)
                straight = sum(each.is_straight[name] for each in tracked)
                is_steered = not is_held and 2 * straight > len(tracked)
                found.append(Handling(name, begin, end, is_held, mean, settles, is_steered))
    return skill.with_lesson(handlings=sorted(found, key=lambda each: each.begin))


class _DemoHandlings:
    """Owns one demonstration, by the skill's phases.

    handled  name -> (2, phases) whether it is held, and whether it is held or pushed
    in_tool  name -> (phases, 7) its pose in the tool's frame, with NaN where it was not seen
    is_straight  name -> whether it went a long way, level and straight ahead of the tool
    heights  name -> at which it came to rest, before it was handled
    """

    def __init__(self, skill: Skill, demo: Trajectory) -> None:
        self._symmetries = skill.symmetries
        self.handled: dict[str, Array] = {}
        self.in_tool: dict[str, Array] = {}
        self.heights: dict[str, float] = {}
        self.is_straight: dict[str, bool] = {}
        done = [each for each in interactions(demo) if each.seen and each.object in skill.frames]
        done = [_as_push(demo, each) or each for each in done]
        if not done:
            return
        times = _times_by_phase(skill, demo)
        rows = np.searchsorted(demo.time, times).clip(max=len(demo) - 1)
        for each in done:
            name, first = str(each.object), np.searchsorted(times, each.begin)
            last = np.searchsorted(times, each.end, "right")
            handled = self.handled.setdefault(name, np.zeros((2, PHASES)))
            handled[int(each.kind != "grasp") :, first : last + 1] = 1
            if name not in self.in_tool:
                track = demo.tracks[name]
                self.in_tool[name] = _in_tool(demo, rows, track[rows], slice(first, last + 1))
                during = rows[first : last + 1]
                self.is_straight[name] = _is_straight(demo.positions[during], track[during])
                early = track[demo.time <= min(demo.time[0] + EARLY, each.begin), 2]
                self.heights[name] = [demo.objects[name][2], *early[np.isfinite(early)]][-1]

    def seen_from_tool(self, name: str, rows: slice) -> Array | None:
        """(STORED, 7) over these phases, with its gaps bridged. None if it was never seen."""
        track = self.in_tool[name][rows]
        if not len(seen := np.flatnonzero(np.isfinite(track).all(axis=1))):
            return None
        known = poses.nearest_equivalent(track[seen], track[seen[0]], self._symmetries.get(name, 1))
        known[:, 3:] = poses.continuous(known[:, 3:])
        whole = interpolate(np.arange(len(track), dtype=float), seen.astype(float), known)
        whole = smooth(whole, int(SMOOTHING * len(whole)))
        return at_phases(whole, np.linspace(0, 1, STORED))


def _as_push(demo: Trajectory, grasp: Interaction) -> Interaction | None:
    """If the fingers closed beside the object, and only then went to it and slid it along."""
    track = demo.tracks[str(grasp.object)][:, :3]
    is_seen = np.isfinite(track).all(axis=1) & (demo.time >= grasp.begin) & (demo.time <= grasp.end)
    if grasp.kind != "grasp" or not is_seen.any():
        return None
    time, tool, track = demo.time[is_seen], demo.positions[is_seen, :3], smooth(track[is_seen], 2)
    first = max(int(np.argmax(lengths(track - track[0]) > MOVED / 2)) - 1, 0)
    last = len(time) - 1 - int(np.argmax(lengths(track - track[-1])[::-1] > MOVED / 2))
    closed = min(int(np.searchsorted(time, time[0] + CLOSING)), first)
    if np.ptp(track[:, 2]) > LIFTED or np.linalg.norm(tool[first] - tool[closed]) < REACHED:
        return None
    return replace(grasp, kind="push", begin=time[first], end=time[max(first, last)])


def _is_straight(tool: Array, track: Array) -> bool:
    if (is_seen := np.isfinite(track).all(axis=1)).sum() < 2:
        return False
    tool, track = tool[is_seen, :3], track[is_seen, :3]
    way = (track[-1] - track[0]) * [1, 1, 0]
    ahead = np.median(track - tool, axis=0) * [1, 1, 0]
    return bool(
        lengths(way) > LONG_PUSH
        and lengths(across(track - track[0], unit(way))).mean() < OFF_LINE
        and lengths(across(ahead, unit(way))) < OFF_CENTRE
        and ahead @ way > 0
    )


def _in_tool(demo: Trajectory, rows: np.ndarray, track: Array, handled: slice) -> Array:
    """The object's poses at these rows, from the tool as it was a lag before.

    A camera is late, and an arm trails its commands. The lag is that which leaves the object
    stillest against the tool while it is handled.
    """
    earlier = np.searchsorted(demo.time, demo.time[rows] - LAGS[:, None] - 1e-9)
    in_tool = poses.compose(poses.invert(demo.positions[earlier]), track)
    places = in_tool[:, handled][:, np.isfinite(track[handled]).all(axis=1), :3]
    return np.asarray(in_tool[places.var(axis=1).sum(axis=1).argmin() if places.size else 0])


def _times_by_phase(skill: Skill, demo: Trajectory) -> Array:
    """When the demonstration was where the skill is at each of PHASES, among the same objects."""
    played = skill.rollout(objects=demo.objects, dt=skill.duration / (PHASES - 1))[:PHASES]
    played = played.replace(positions=tool_poses(played, None), names=POSE_NAMES)
    thinned = demo.replace(objects={})[:: -(-len(demo) // MAX_SAMPLES)]
    weights = pose_weights(size_of(played.positions[:, :3]))
    sign = np.repeat([1, np.sign(played.positions[0, 3:] @ demo.positions[0, 3:]) or 1], [3, 4])
    guide, own = with_grippers(
        [played, thinned], [played.positions * sign * weights, thinned.positions * weights]
    )
    return times_along(guide, own, thinned.time)


def _mean(tracks: Array, symmetry: int) -> Array:
    """Of (demonstrations, phases, 7)."""
    tracks = poses.nearest_equivalent(tracks, tracks[0], symmetry)
    tracks[..., 3:] = poses.same_side(tracks[..., 3:], tracks[0, :, 3:])
    mean: Array = tracks.mean(axis=0)
    mean[:, 3:] /= lengths(mean[:, 3:])[:, None]
    return mean
