"""Finds which object a motion is relative to, phase by phase, and moves the motion with it.

Each frame predicts a demonstration: the mean path as seen from that frame, put where the frame was
that time. At each phase the predictions are mixed in the proportions that miss least. This is the
product of the frames' Gaussians, with the correlation of their errors taken into account.
"""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.alignment import column_weights, matched, mean_clock, with_grippers
from tutee.motion.curves import ease, lengths, size_of, smooth
from tutee.motion.demo_set import DemoSet
from tutee.motion.outliers import screen
from tutee.motion.skill_record import Lesson, SetAside
from tutee.motion.trajectory import Trajectory
from tutee.world import poses

# Checked on generated scenes with a simulated teacher: "motion.skills" in docs/performance.md.
GAIN = 3.0  # an object counts if, at some phase, it makes the misses this many times smaller
EARLY_GAIN = 1.3  # the same in the first two rounds, while the alignment is still rough
ROTATION_BONUS = 1.3  # favours following an object's whole pose over its position alone
PRECISION = 0.004  # of the path's size: misses below this are all as good as none
ROUNDS = 4  # of finding the frames and aligning again with them
BOUND = 0.97  # a share above which the motion belongs to one object
TURNED = 0.04  # of a quaternion: an object that turned less was never seen to turn
REFINEMENTS = 4  # of the mean path, once the shares are known
WIDE_SMOOTHING, NARROW_SMOOTHING = 10, 3  # phases each way, over which shares are smoothed
ROTATION_PRIOR = 0.003  # the weight of the position's misses in choosing the rotation's shares
RIDGE = 0.01  # of each frame's own squared miss
# A demonstration misses an object if it stays MISS_RATIO times the others' scatter from their spot
# on it, and the object itself moved MOVED_RATIO times that scatter.
MISS_RATIO, MOVED_RATIO = 8.0, 10
POSITION, TURN = slice(0, 3), slice(3, 7)


@dataclass
class ObjectFrames:
    """The objects that a motion depends on.

    places      (objects, 7) where each was on average
    shares      (phases, objects, 2, 7) how much each column follows each object's position alone,
                and its whole pose; the base has the rest
    normalised  (demonstrations, phases, 7) each as it would have been with the objects at `places`
    """

    names: list[str]
    places: Array
    shares: Array
    normalised: Array

    @property
    def hold(self) -> Array:
        """(phases,) from 0 to 1 as the objects take over."""
        return ease(self.shares[..., 0].sum(axis=(1, 2)) / BOUND)

    def added_to(self, lesson: Lesson) -> Lesson:
        own = {"places": self.places, "shares": self.shares}
        return msgspec.structs.replace(
            lesson, frames=self.names, parameters=lesson.parameters | own
        )


def parameter_shapes(objects: int, phases: int) -> dict[str, tuple[int, ...]]:
    """Of the parameters that a lesson keeps for its frames."""
    return {"places": (objects, 7), "shares": (phases, objects, 2, 7)}


def path_among(lesson: Lesson, objects: dict[str, Array]) -> tuple[Array, np.ndarray]:
    """The path among these objects, and the phases at which it is bound to one of them.

    With no object given, they are all where they were taught, on average.
    """
    places, shares = lesson.parameters["places"], lesson.parameters["shares"]
    if objects and (missing := [name for name in lesson.frames if name not in objects]):
        raise InputError(
            f"This skill moves relative to {' and '.join(lesson.frames)}, and no pose was given "
            f"for {' or '.join(missing)}. Give a pose for each."
        )
    path = lesson.path.copy()
    for index, name in enumerate(lesson.frames if objects else []):
        for turning in (0, 1):
            moved = poses.compose(_moves(places[index], objects[name], turning), lesson.path)
            path += shares[:, index, turning] * (moved - lesson.path)
    return path, shares[..., 0].sum(axis=2).max(axis=1) > BOUND


def align_to_frames(demos: list[Trajectory]) -> tuple[DemoSet, ObjectFrames | None]:
    """The usable demonstrations on one clock, and the objects that they depend on, if any."""
    seen = [name for demo in demos for name in demo.objects] if demos[0].is_pose else []
    names = {name for name in seen if seen.count(name) > max(len(demos) / 2, 1)}
    whole = DemoSet.unaligned(demos)
    if not names:
        return whole.screened_and_aligned(), None
    weights = column_weights(demos)

    # Try without the demonstrations that lack an object, in case that is the one that counts.
    trials = {}
    for name in sorted(names, key=lambda name: (-seen.count(name), name)):
        reason = f"It has no pose for {name}, which the motion depends on."
        lacking = [SetAside(i, reason) for i, demo in enumerate(demos) if name not in demo.objects]
        if (key := tuple(each.index for each in lacking)) not in trials:
            trials[key] = _find_frames_without_misses(whole.without(lacking), weights)
    demo_set, frames = max(
        trials.values(), key=lambda trial: len(trial[1].names) if trial[1] else 0
    )
    if frames is None:
        return whole.screened_and_aligned(), None

    scene = size_of(np.vstack(demo_set.denoised) * weights)
    kept, others = screen(list(frames.normalised * weights), scene)
    if not others:
        return demo_set, frames
    # What is left may be too little to show what the objects do; then all of them show it.
    afresh = _find_frames(fewer := demo_set.without(others), weights)
    if afresh and set(afresh.names) == set(frames.names):
        return fewer, afresh
    return demo_set.without(others), replace(frames, normalised=frames.normalised[kept])


def _find_frames_without_misses(
    demo_set: DemoSet, weights: Array
) -> tuple[DemoSet, ObjectFrames | None]:
    frames = _find_frames(demo_set, weights)
    if stray := _missing_demo(demo_set):
        index, name = stray
        fewer = demo_set.without([SetAside(index, f"It is an outlier: it misses {name}.")])
        if (theirs := _find_frames(fewer, weights)) and name in theirs.names:
            return fewer, theirs
    return demo_set, frames


def _find_frames(demo_set: DemoSet, weights: Array) -> ObjectFrames | None:
    # Positions cannot be compared until the frames are known, so begin with the speed profile.
    demo_set.align_by([_speed_profile(path * weights) for path in demo_set.denoised])
    observed = with_grippers(demo_set.demos, [path * weights for path in demo_set.denoised])
    gain = GAIN * max(3 / (len(observed) - 1 or 1), 1)  # fewer demonstrations agree more by chance
    for turn in range(ROUNDS):
        paths = demo_set.paths()
        frames = _choose_frames(
            paths, _object_poses(demo_set.demos), weights, gain if turn > 1 else EARLY_GAIN
        )
        if frames is None or turn == ROUNDS - 1:
            break
        guides = (paths - frames.normalised + frames.normalised.mean(axis=0)) * weights
        matches = []
        for guide, own, warped_times, time in zip(
            guides, observed, demo_set.warped_times, demo_set.times, strict=True
        ):
            grip = [np.interp(warped_times, time, column) for column in own.T[len(weights) :]]
            matches.append(matched(np.column_stack([guide, *grip]), own, time))
        demo_set.warped_times = mean_clock(matches, paths.shape[1])
    return frames


def _speed_profile(path: Array) -> Array:
    """Speed, and the share of the way covered, which are alike wherever the objects are."""
    speed = lengths(np.gradient(smooth(path, 3), axis=0)) + 1e-12
    return np.column_stack([np.sqrt(speed / speed.mean()), 2 * np.cumsum(speed) / speed.sum()])


def _object_poses(demos: list[Trajectory]) -> dict[str, Array]:
    """name -> (demonstrations, 7), for the objects in all of them."""
    names = sorted(set.intersection(*(set(demo.objects) for demo in demos)))
    return {
        name: np.array([poses.as_pose(demo.objects[name], f"The pose of {name}") for demo in demos])
        for name in names
    }


def _moves(place: Array, to: Array, turning: int) -> Array:
    """The rigid motions, by the shorter turn, that take an object from `place` to poses `to`."""
    if not turning:
        return np.concatenate([to[..., :3] - place[:3], 0 * to[..., 3:] + poses.IDENTITY[3:]], -1)
    moves = poses.compose(to, poses.invert(place))
    moves[..., 3:] *= np.where(moves[..., 3:4] < 0, -1, 1)
    return moves


def _mean_place(places: Array) -> Array:
    _, axes = np.linalg.eigh(places[:, 3:].T @ places[:, 3:])
    return np.concatenate([places[:, :3].mean(axis=0), axes[:, -1]])


def _choose_frames(
    paths: Array, objects: dict[str, Array], weights: Array, gain: float
) -> ObjectFrames | None:
    """Adds objects one by one, for as long as one explains the paths `gain` times better."""
    mean, floor = paths.mean(axis=0), (PRECISION * size_of(paths.mean(axis=0) * weights)) ** 2
    moves, misses = {}, {}
    for name, seen in objects.items():
        for turning in (1, 0):
            move = moves[name, turning] = _moves(_mean_place(seen), seen, turning)[:, None]
            relative = poses.compose(poses.invert(move), paths).mean(axis=0)
            misses[name, turning] = (paths - poses.compose(move, relative)) * weights

    alone = {key: _mean_square(miss) + floor for key, miss in misses.items()}

    chosen: list[tuple[str, int]] = []
    left = _mean_square(plain := (paths - mean) * weights) + floor
    while options := [key for key in misses if key[0] not in dict(chosen)]:
        # Partial shares can fit chance, so an object must explain some phase all by itself.
        gains = np.sqrt([(left / alone[key]).max() for key in options])
        # An object that was never seen to turn is taken to turn the motion with it.
        best = int(np.argmax(gains * [ROTATION_BONUS if turning else 1 for _, turning in options]))
        if gains[best] < gain:
            break
        name, turning = options[best]
        chosen.append((name, turning))
        if turning and np.abs(moves[name, 1][..., 4:]).max() > TURNED:
            chosen.append((name, 0))  # from afar, only where it is may count
        owners = np.equal.outer(*[[name for name, _ in chosen]] * 2)
        shares, left = _mix(np.array([plain, *(misses[key] for key in chosen)]), owners, floor)
    if not chosen:
        return None

    # The one path that, moved with the objects, comes nearest to the demonstrations.
    normalised = paths
    for _ in range(REFINEMENTS):
        shifts = np.array([poses.compose(moves[key], mean) - mean for key in chosen])
        normalised = paths - np.einsum("pfc,fdpc->dpc", shares, shifts)
        mean = normalised.mean(axis=0)
    names = list(dict(chosen))
    table = np.zeros((len(mean), len(names), 2, 7))
    for index, (name, turning) in enumerate(chosen):
        table[:, names.index(name), turning] = shares[:, index]
    return ObjectFrames(
        names, np.array([_mean_place(objects[name]) for name in names]), table, normalised
    )


def _mean_square(misses: Array) -> Array:
    return smooth((lengths(misses) ** 2).mean(axis=0), 2).clip(0)


def _mix(misses: Array, owners: np.ndarray, floor: float) -> tuple[Array, Array]:
    """The objects' (phases, objects, 7) shares, and the (phases,) mean squared miss that is left.

    `misses` is (frames, demonstrations, phases, 7), with the base first. `owners` says which of
    the other frames belong to one object.
    """
    count, demos, phases, _ = misses.shape
    by_phase = misses.transpose(2, 0, 1, 3)
    shares, left = np.empty((phases, count, 7)), np.full(phases, floor)
    prior: Array | float = 0.0
    for part in (POSITION, TURN):
        errors = by_phase[..., part].reshape(phases, count, -1)
        products = errors @ errors.swapaxes(1, 2) / demos
        best = _least_on_simplex(products + prior, floor)
        left += np.einsum("pf,pfg,pg->p", best, products, best)
        # Shares change gently, since they move the path; but an object's full hold stays full.
        gentle = smooth(best, WIDE_SMOOTHING, passes=3)
        sharp = smooth(best, NARROW_SMOOTHING, passes=3)
        held = smooth(ease(5 * (sharp[:, 1:] @ owners).max(axis=1, keepdims=True) - 3.75), 5)
        shares[:, :, part] = (gentle + held * (sharp - gentle)).clip(0, 1)[:, :, None]
        prior = ROTATION_PRIOR * products  # breaks a tie between the rotation's frames
    return shares[:, 1:], np.maximum(smooth(left, 2), floor)


def _least_on_simplex(products: Array, floor: float) -> Array:
    """For each matrix G, the shares w ≥ 0 that add up to 1 and make wᵀGw least."""
    count = products.shape[1]
    ridge = RIDGE * np.diagonal(products, axis1=1, axis2=2) + 1e-6 * floor
    ridge[:, 1:] += 1e-4 * floor  # the base wins a tie
    for _ in range(count):
        matrices = products + ridge[:, :, None] * np.eye(count)
        shares = np.linalg.solve(matrices, np.ones((count, 1)))[..., 0]
        ridge = np.where(shares < 0, 1e12 * floor, ridge)
    shares = shares.clip(0)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _missing_demo(demo_set: DemoSet) -> tuple[int, str] | None:
    """A demonstration that never comes to the spot on an object that all the others reach."""
    paths, count = demo_set.paths()[:, :, POSITION], len(demo_set.demos)
    if count < 4:
        return None
    size = size_of(paths.mean(axis=0))
    worst, stray = MISS_RATIO, None
    for name, seen in _object_poses(demo_set.demos).items():
        relative = poses.transform(poses.invert(seen)[:, None], paths)
        # Timing is still unsure, so compare the points at which each comes nearest to the object.
        nearest = relative[np.arange(count), lengths(relative).argmin(axis=1)]
        for index in range(count):
            others = np.delete(nearest, index, axis=0)
            scatter = max(size_of(others) / 2, PRECISION * size)
            moved = size_of(np.delete(seen, index, axis=0)[:, POSITION]) > MOVED_RATIO * scatter
            ratio = lengths(relative[index] - others.mean(axis=0)).min() / scatter
            if moved and ratio > worst:
                worst, stray = ratio, (index, name)
    return stray
