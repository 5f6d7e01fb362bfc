"""Finds which objects a motion is relative to, and puts its demonstrations into one scene.

The anchors say which object counts where the tool acts. Each demonstration is moved to where it
would have been with those objects at their mean places, and only then are they aligned in time. An
object that the tool never goes near is added if it explains much of what they still differ by.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.alignment import column_weights, matched, mean_clock, with_grippers
from tutee.motion.anchors import Anchor, DemoInteractions, find_anchors, unlike_the_rest
from tutee.motion.curves import interpolate, lengths, size_of, smooth
from tutee.motion.demo_set import DemoSet
from tutee.motion.frame_shares import PRECISION, AnchorSpan, prior_along, regressed
from tutee.motion.object_frames import ObjectFrames, displacements
from tutee.motion.object_routes import other_ways_round
from tutee.motion.outliers import screen
from tutee.motion.skill_record import SetAside
from tutee.motion.tracks import ObjectShape
from tutee.motion.trajectory import Trajectory
from tutee.world import poses

GAIN = 3.0  # a far object counts if, at some phase, it makes the misses this many times smaller
EARLY_GAIN = 1.3  # the same before the demonstrations have been aligned with its help
MAX_TRIED = 3  # far objects
ROUNDS = 2  # of finding the shares and aligning again with them
# By how many times each way of turning with an object must beat keeping the tool as it is. The keys
# are symmetries. An object that was never seen to turn is taken to turn the tool.
TURN_HANDICAPS = {1: 0.75, 2: 1.25, 4: 1.4}
TURN_NOISE = 0.012  # of the path's size, in weighted columns
# A demonstration misses an object if it stays MISS_RATIO times the others' scatter from their spot
# on it, and the object itself moved MOVED_RATIO times that scatter.
MISS_RATIO, MOVED_RATIO = 8.0, 10
OFF_CENTRE = 0.015  # metres from an object's axis, beyond which a grasp is on a handle
SAME_GRASP = 0.97  # the cosine of half the angle between two like grasps


class FrameResult(NamedTuple):
    """demo_set     the usable demonstrations, on one clock if there are frames
    frames       None if the motion follows no object
    alternative  other frames that fit nearly as well, if the choice is in doubt
    """

    demo_set: DemoSet
    frames: ObjectFrames | None
    alternative: list[str] | None = None


def find_frames(demos: list[Trajectory], told: Sequence[str] | None = None) -> FrameResult:
    """From clean, canonical poses. `told` names the objects, if the user has."""
    whole = DemoSet.unaligned(demos)
    seen = [name for demo in demos for name in demo.objects]
    if unknown := [name for name in told or () if name not in seen]:
        raise InputError(
            f"No demonstration has a pose for {' or '.join(unknown)}. They have "
            f"{', '.join(dict.fromkeys(seen)) or 'no objects'}. Show it again with that in view.",
            "missing_object",
        )
    shown = [DemoInteractions(demo) for demo in demos]
    # Try without the demonstrations that lack an object, in case that is the one that counts.
    usual = sorted(
        {n for n in seen if 2 * seen.count(n) > len(demos)}, key=lambda n: (-seen.count(n), n)
    )
    trials: dict[tuple[int, ...], FrameResult] = {}
    for needed in [[name] for name in usual] if told is None else [list(told)]:
        lacking = [
            SetAside(index, f"It has no pose for {missing[0]}, which the motion depends on.")
            for index, demo in enumerate(demos)
            if (missing := [name for name in needed if name not in demo.objects])
        ]
        if len(lacking) == len(demos):
            raise InputError(
                f"No demonstration has {' and '.join(needed)} together. Show it with all in view.",
                "missing_object",
            )
        key = tuple(each.index for each in lacking)
        if key not in trials and len(trials) < MAX_TRIED:
            trials[key] = _screened(whole.without(lacking), shown, told)
    best = max(trials.values(), key=lambda t: len(t.frames.names) if t.frames else 0, default=None)
    return best if best and best.frames else FrameResult(whole, None, best and best.alternative)


def aligned(
    demos: list[Trajectory], found: FrameResult | None
) -> tuple[DemoSet, ObjectFrames | None]:
    """The usable demonstrations on one clock, with the frames that were found for them, if any."""
    if found and found.frames:
        return found.demo_set, found.frames
    demo_set = (found.demo_set if found else DemoSet.unaligned(demos)).screened_and_aligned()
    if others := other_ways_round(demo_set, None):
        demo_set = demo_set.without(others).screened_and_aligned()
    return demo_set, None


def _screened(
    demo_set: DemoSet, shown: list[DemoInteractions], told: Sequence[str] | None
) -> FrameResult:
    """Without the demonstrations that did something else, missed, or took another route."""

    def learned(kept: DemoSet) -> FrameResult:
        return _FrameLearner(kept, [shown[index] for index in kept.indices], told).learn()

    demo_set = demo_set.without(unlike_the_rest([shown[index] for index in demo_set.indices]))
    demo_set = demo_set.without(_reversed_hands(demo_set, shown))
    found = learned(demo_set)
    if stray := _missing_demo(demo_set):
        index, name = stray
        fewer = learned(demo_set.without([SetAside(index, f"It is an outlier: it misses {name}.")]))
        found = fewer if fewer.frames and name in fewer.frames.names else found
    demo_set, frames, _ = found
    if frames is None:
        return found
    weights = column_weights(demo_set.demos)
    scene = size_of(np.vstack(demo_set.denoised) * weights)
    done = [
        each for index in demo_set.indices for each in shown[index].done if each.kind != "touch"
    ]
    handled = {name for each in done for name in (each.object, each.target)}
    others = other_ways_round(demo_set, frames, handled)
    others = others or screen(list(frames.normalised * weights), scene)[1]
    if not others:
        return found
    # What is left may be too little to show what the objects do; then all of them show it.
    afresh = learned(demo_set.without(others))
    if afresh.frames and set(afresh.frames.names) == set(frames.names):
        return afresh
    kept = np.delete(frames.normalised, [each.index for each in others], axis=0)
    return found._replace(
        demo_set=demo_set.without(others), frames=replace(frames, normalised=kept)
    )


@dataclass
class _Object:
    """One object in every demonstration."""

    poses: Array  # (demonstrations, 7)
    turns: bool  # the tool with it
    shape: ObjectShape

    @property
    def place(self) -> Array:
        mean = self.poses.mean(axis=0)
        if not self.turns or lengths(mean[3:]) < 0.1:
            mean[3:] = np.linalg.eigh(self.poses[:, 3:].T @ self.poses[:, 3:])[1][:, -1]
        return np.concatenate([mean[:3], mean[3:] / lengths(mean[3:])])


class _FrameLearner:
    """Owns a set of demonstrations, whose clock it sets."""

    def __init__(
        self, demo_set: DemoSet, shown: list[DemoInteractions], told: Sequence[str] | None
    ) -> None:
        self._set, self._shown, self._told = demo_set, shown, told
        self._weights = column_weights(demo_set.demos)
        everywhere = set.intersection(*(set(demo.objects) for demo in demo_set.demos))
        self._names = sorted(everywhere if told is None else told)
        size = size_of(np.mean(demo_set.denoised, axis=0) * self._weights)
        self._floor, self._turn_floor = (PRECISION * size) ** 2 + 1e-24, (TURN_NOISE * size) ** 2

    def learn(self) -> FrameResult:
        anchors = find_anchors(self._shown, self._names, self._told is not None)
        frames = self._fit(anchors)
        untried = [name for name in self._names if name not in _objects_of(anchors)]
        gain = GAIN * max(3 / (len(self._shown) - 1 or 1), 1)  # fewer agree more by chance
        for _ in range(MAX_TRIED if len(self._shown) > 1 else 0):
            gains = {name: self._gains(name, frames) for name in untried}
            name = max(gains, key=lambda name: gains[name].max(), default="")
            if not name or gains[name].max() < EARLY_GAIN:
                break
            untried.remove(name)
            clock, phase = self._set.warped_times, int(gains[name].argmax())
            more = _with_anchor(anchors, name, clock[:, phase])
            theirs = self._fit(more)
            if self._told is not None or self._gains(name, frames).max() > gain:
                anchors, frames = more, theirs
            else:
                self._set.warped_times = clock
        for name in [n for n in self._told or () if n not in _objects_of(anchors)]:
            scenes = (each.scene for each in self._shown)
            nearest = np.array([scene.time[scene.touch_gaps(name).argmin()] for scene in scenes])
            frames = self._fit(anchors := _with_anchor(anchors, name, nearest))
        return FrameResult(self._set, frames, _alternative(anchors) if self._told is None else None)

    def _fit(self, anchors: list[Anchor]) -> ObjectFrames | None:
        demo_set, weights, names = self._set, self._weights, _objects_of(anchors)
        if not names:  # positions cannot be compared until the frames are known
            demo_set.align_by([_speed_profile(path * weights) for path in demo_set.denoised])
            return None
        objects = [self._object(next(a for a in anchors if a.object == name)) for name in names]
        places = np.array([each.place for each in objects])
        seen = np.stack([each.poses for each in objects], axis=1)
        turns = np.array([float(each.turns) for each in objects])

        def stretches(rows: Array) -> list[AnchorSpan]:
            spans = np.maximum.accumulate(rows.round().astype(int).ravel()).reshape(-1, 2).tolist()
            return [
                AnchorSpan(
                    None if a.object is None else names.index(a.object), first, last, a.is_firm
                )
                for a, (first, last) in zip(anchors, spans, strict=True)
            ]

        def rows_on(clocks: Sequence[Array] | Array) -> Array:
            times = np.stack([each.times for each in anchors], axis=1)
            pairs = zip(times, clocks, strict=True)
            return np.array([np.interp(own, clock, np.arange(len(clock))) for own, clock in pairs])

        moved = []
        for path, rows, own in zip(demo_set.denoised, rows_on(demo_set.times), seen, strict=True):
            shares = prior_along(path[None], stretches(rows), turns).shares
            moved.append(path + (shares * displacements(path, own, places)).sum(axis=(1, 2)))
        demo_set.align_by([path * weights for path in moved])
        each_own = zip(demo_set.warped_times, demo_set.times, moved, strict=True)
        mean = np.mean([interpolate(*each) for each in each_own], axis=0)
        for turn in range(ROUNDS + 1):
            paths, shifts = demo_set.paths(), displacements(mean, places, seen)
            rows = np.median(rows_on(demo_set.warped_times), axis=0)
            shares = regressed(prior_along(paths, stretches(rows), turns), paths, shifts, weights)
            normalised = paths - (shares * shifts).sum(axis=(2, 3))
            mean = normalised.mean(axis=0)
            if turn == ROUNDS or len(paths) == 1:
                break
            mean = self._realign(paths - normalised, mean)
        shapes = {
            n: e.shape for n, e in zip(names, objects, strict=True) if e.shape != ObjectShape()
        }
        return ObjectFrames(names, places, shares, normalised, seen, shapes)

    def _realign(self, shifts: Array, mean: Array) -> Array:
        """Matches each demonstration to the mean in its own scene, and gives the mean retimed."""
        demo_set, weights = self._set, self._weights
        observed = with_grippers(demo_set.demos, [path * weights for path in demo_set.denoised])
        matches = []
        for shift, own, warped, time in zip(
            shifts, observed, demo_set.warped_times, demo_set.times, strict=True
        ):
            grip = [np.interp(warped, time, column) for column in own.T[len(weights) :]]
            matches.append(matched(np.column_stack([(mean + shift) * weights, *grip]), own, time))
        demo_set.warped_times = mean_clock(matches, len(mean))
        clock = np.mean(matches, axis=0)
        return interpolate(np.linspace(0, clock[-1], len(mean)), clock, np.repeat(mean, 2, axis=0))

    def _object(self, anchor: Anchor) -> _Object:
        """An anchor's object, each time in the equivalent turn that the teacher went by."""
        name, demo_set = str(anchor.object), self._set
        pairs = list(zip(self._shown, anchor.times[:, 0], strict=True))
        seen = np.array([e.scene.resting_pose(name, e.scene.row(at)) for e, at in pairs])
        each_own = zip(anchor.times[:, :1], demo_set.times, demo_set.denoised, strict=True)
        tool = np.vstack([interpolate(*each) for each in each_own])
        shape = next((d.shapes[name] for d in demo_set.demos if name in d.shapes), ObjectShape())
        as_first = poses.compose(tool, poses.compose(poses.invert(tool[0]), seen[0]))

        def scatter(views: Array) -> float:
            views[:, 3:] = poses.same_side(views[:, 3:], views[0, 3:])
            return float(np.sqrt((views * self._weights).var(axis=0).sum() + self._turn_floor))

        options = [(scatter(tool - seen * [1, 1, 1, 0, 0, 0, 0]), _Object(seen, False, shape))]
        if shape.symmetry == 0:
            return _Object(poses.nearest_equivalent(seen, seen[0], 0), False, shape)
        for symmetry, handicap in TURN_HANDICAPS.items():
            if shape.symmetry == 1 or symmetry == 1:
                own = msgspec.structs.replace(shape, symmetry=symmetry * shape.symmetry)
                turned = poses.nearest_equivalent(seen, as_first, own.symmetry)
                # Signed as the wrist went, so that their mean lies in the range that it covered.
                turned = np.hstack([turned[:, :3], poses.same_side(turned[:, 3:], as_first[:, 3:])])
                views = poses.compose(poses.invert(turned), tool)
                options.append((handicap * scatter(views), _Object(turned, True, own)))
        return min(options, key=lambda option: option[0])[1]

    def _gains(self, name: str, frames: ObjectFrames | None) -> Array:
        """(phases,) how many times better the demonstrations agree from this object alone."""
        paths, weights = self._set.paths(), self._weights
        seen = np.array([each.scene.resting_pose(name, 0) for each in self._shown])

        def mean_square(views: Array) -> Array:
            squares = lengths((views - views.mean(axis=0)) * weights) ** 2
            return np.asarray(smooth(squares.mean(axis=0), 2).clip(0) + self._floor)

        def from_object(own: Array) -> Array:
            own = np.hstack([own[:, :3], poses.same_side(own[:, 3:], own[0, 3:])])
            shifted = paths - (own * [1, 1, 1, 0, 0, 0, 0])[:, None]
            turned = poses.compose(poses.invert(own)[:, None], paths)
            return np.asarray(np.minimum(mean_square(shifted), mean_square(turned)))

        left = mean_square(paths)
        if frames:
            for other in frames.names:
                own = np.array([each.scene.resting_pose(other, 0) for each in self._shown])
                left = np.minimum(left, from_object(own))
            left = np.minimum(left, mean_square(frames.normalised))
        return np.asarray(np.sqrt(left / from_object(seen)))


def _objects_of(anchors: list[Anchor]) -> list[str]:
    return list(dict.fromkeys(each.object for each in anchors if each.object is not None))


def _with_anchor(anchors: list[Anchor], name: str, times: Array) -> list[Anchor]:
    added = Anchor(name, np.column_stack([times, times]))
    return sorted([*anchors, added], key=lambda each: each.times[:, 0].mean())


def _alternative(anchors: list[Anchor]) -> list[str] | None:
    """The frames if the first doubt that bears on them went the other way."""
    names = _objects_of(anchors)
    for each in anchors:
        if each.rival is not None:
            swapped = ([a.object] if a.object != each.object else each.rival for a in anchors)
            others = [n for own in swapped for n in own] if each.object else [*names, *each.rival]
            if set(found := [n for n in dict.fromkeys(others) if n is not None]) != set(names):
                return found
    return None


def _speed_profile(path: Array) -> Array:
    """Speed, and the share of the way covered, which are alike wherever the objects are."""
    speed = lengths(np.gradient(smooth(path, 3), axis=0)) + 1e-12
    return np.column_stack([np.sqrt(speed / speed.mean()), 2 * np.cumsum(speed) / speed.sum()])


def _reversed_hands(demo_set: DemoSet, shown: list[DemoInteractions]) -> list[SetAside]:
    """The fewer of those that take a thing by one handle, with the hand one way round or the
    other. Together they would show a symmetry that the thing lacks."""
    views = []
    for demo, index in zip(demo_set.demos, demo_set.indices, strict=True):
        if not (grasps := shown[index].grasps) or not (name := grasps[0].object):
            return []
        scene, row = shown[index].scene, shown[index].rows(grasps[0])[0]
        tool = interpolate(scene.time[[row]], demo.time, demo.positions)[0]
        views.append(poses.compose(poses.invert(scene.resting_pose(name, row)), tool))
    spots, turns = np.split(np.array(views), [3], axis=1)
    is_handle = lengths(spots - spots[0]).max() < lengths(spots[:, :2]).min() > OFF_CENTRE
    own = np.abs(poses.multiply(poses.conjugate(turns[0]), turns))
    is_same, is_reversed = own[:, 0] > SAME_GRASP, own[:, 3] > SAME_GRASP
    if not (is_handle and (is_same | is_reversed).all()):
        return []
    fewer = is_reversed if is_reversed.sum() <= is_same.sum() else is_same
    reason = f"It takes {name} with the hand the other way round."
    return [SetAside(int(row), reason) for row in np.flatnonzero(fewer)]


def _missing_demo(demo_set: DemoSet) -> tuple[int, str] | None:
    """A demonstration that never comes to the spot on an object that all the others reach."""
    paths, count = np.array(demo_set.denoised)[:, :, :3], len(demo_set.demos)
    if count < 4:
        return None
    size = size_of(paths.mean(axis=0))
    worst, stray = MISS_RATIO, None
    for name in sorted(set.intersection(*(set(demo.objects) for demo in demo_set.demos))):
        seen = np.array([poses.as_pose(demo.objects[name]) for demo in demo_set.demos])
        relative = poses.transform(poses.invert(seen)[:, None], paths)
        # Timing is still unsure, so compare the points at which each comes nearest to the object.
        nearest = relative[np.arange(count), lengths(relative).argmin(axis=1)]
        for index in range(count):
            others = np.delete(nearest, index, axis=0)
            scatter = max(size_of(others) / 2, PRECISION * size)
            moved = size_of(np.delete(seen, index, axis=0)[:, :3]) > MOVED_RATIO * scatter
            ratio = lengths(relative[index] - others.mean(axis=0)).min() / scatter
            if moved and ratio > worst:
                worst, stray = ratio, (index, name)
    return stray
