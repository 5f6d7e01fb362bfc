"""Which known skill a recording is, judged by a hidden Markov model of each skill's shape."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.alignment import column_weights, denoise_all
from tutee.motion.canonical import to_canonical
from tutee.motion.cleaning import clean
from tutee.motion.curves import evenly_spaced, size_of, thin, winding
from tutee.motion.hmm_training import LeftRightHmm
from tutee.motion.outliers import screen
from tutee.motion.skill import Skill
from tutee.motion.trajectory import Trajectory

# Tuned on the recordings of "motion.skills" in docs/performance.md.
BLUR = 0.06  # of the path's size: how much any repeat may differ, beyond what was shown
HEADING = 0.2  # the weight of the direction of travel, beside positions in sizes of the path
MIN_STATES, STATES_PER_WINDING, MAX_STATES = 8, 4, 200
SAMPLES_PER_STATE = 5
ITERATIONS = 3  # of Baum-Welch
# Log-likelihood per sample, short of the taught, at which the score is a half.
HALF_SCORE_SHORTFALL = 1.6
ELSEWHERE = 0.5  # the most that the same shape loses for being made in another place
MATCH = 0.5  # the least score that names a skill

OUTLINE_POINTS = 16
PLACE_WEIGHT = 0.1  # of differences in size and place between outlines, beside their shape
TURN = 0.2  # metres that a radian counts for in an outline


class Recognition(NamedTuple):
    """`name` is None for none of these. Scores run from 0 to 1, and a match needs a half."""

    name: str | None
    ranking: list[tuple[str, float]]


class Recogniser:
    """Scores recordings against the demonstrations of one skill, whatever their speed or pauses."""

    def __init__(self, demos: Sequence[Trajectory]) -> None:
        if isinstance(demos, Trajectory) or not demos:
            raise InputError("Give `Recogniser` a list of one or more Trajectory objects.")
        canonical = to_canonical([clean(demo) for demo in demos])
        self._example = canonical[0][:2]
        self._weights = column_weights(canonical[:1])
        paths = [path * self._weights for path in denoise_all(canonical)]
        # Where objects were moved between demonstrations, their differences are the skill's own.
        kept = range(len(paths)) if any(demo.objects for demo in demos) else screen(paths)[0]
        windings = np.median([winding(paths[i]) for i in kept])
        states = int(min(MIN_STATES + STATES_PER_WINDING * windings, MAX_STATES))
        self._samples = states * SAMPLES_PER_STATE
        self._size = float(np.median([size_of(paths[i]) for i in kept])) + 1e-12
        self._centre = np.mean([evenly_spaced(paths[i], self._samples) for i in kept], axis=(0, 1))
        sequences = [self._features(evenly_spaced(paths[i], self._samples)) for i in kept]
        self._hmm = LeftRightHmm.evenly(sequences, states, BLUR**2)
        self._hmm.train(sequences, BLUR**2, ITERATIONS)
        self._taught = self._hmm.infer(sequences)[1]

    def score(self, trajectory: Trajectory) -> float:
        """From 0 to 1. It is 0 for a recording of other columns."""
        if set(trajectory.names) != set(self._example.names):
            return 0.0
        demo = to_canonical([self._example, clean(trajectory)])[1]
        path = thin(demo.time, demo.positions, 6 * self._samples) * self._weights
        shape = evenly_spaced(path, self._samples)
        shortfall = max(self._taught - self._hmm.infer([self._features(shape)])[1], 0)
        away = float(np.linalg.norm(shape.mean(axis=0) - self._centre)) / self._size
        return 1 / (1 + (shortfall + ELSEWHERE * min(away, 1)) / HALF_SCORE_SHORTFALL)

    def _features(self, shape: Array) -> Array:
        steps = np.gradient(shape, axis=0)
        heading = steps / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-12 * self._size)
        return np.hstack([(shape - shape.mean(axis=0)) / self._size, HEADING * heading])


class Outline:
    """A few points of a path: enough to rule out most of thousands of skills quickly."""

    __slots__ = ("_centre", "_names", "_shape", "_size")

    def __init__(self, motion: Trajectory | Skill) -> None:
        if isinstance(motion, Skill):
            motion = motion.rollout(dt=max(motion.duration / 200, 1e-6))
        self._names = sorted(motion.names)
        path = motion.positions[:, np.argsort(motion.names)]
        if motion.is_pose:  # qw qx qy qz x y z; the products do not depend on the sign
            turns = (path[:, :4, None] * path[:, None, :4]).reshape(-1, 16)
            path = np.hstack([path[:, 4:], TURN * turns])
        points = evenly_spaced(thin(motion.time, path, 200), OUTLINE_POINTS)
        self._centre, self._size = points.mean(axis=0), size_of(points) + 1e-12
        self._shape = (points - self._centre).ravel() / (self._size * OUTLINE_POINTS**0.5)

    def gap(self, other: "Outline") -> float:
        """In sizes of the path. Shape counts most, then size and place."""
        if self._names != other._names:
            return math.inf
        larger = max(self._size, other._size)
        away = abs(self._size - other._size) + float(np.linalg.norm(self._centre - other._centre))
        shape = float(np.linalg.norm(self._shape - other._shape))
        return shape + PLACE_WEIGHT * min(away / larger, 1)


_OF_SKILLS: WeakKeyDictionary[Skill, Recogniser] = WeakKeyDictionary()


def recognise(trajectory: Trajectory, known: Mapping[str, Skill | Recogniser]) -> Recognition:
    """Ranks known skills by their likeness to a recording.

    A skill of any model is known by the path that it plays. A `Recogniser` of its demonstrations
    also knows how they vary.
    """
    recording = clean(trajectory)
    scores = [(name, _recogniser(each).score(recording)) for name, each in known.items()]
    ranking = sorted(scores, key=lambda pair: -pair[1])
    return Recognition(ranking[0][0] if ranking and ranking[0][1] >= MATCH else None, ranking)


def _recogniser(known: Skill | Recogniser) -> Recogniser:
    if isinstance(known, Recogniser):
        return known
    if known not in _OF_SKILLS:
        _OF_SKILLS[known] = Recogniser([known.rollout(dt=max(known.duration / 2000, 1e-6))])
    return _OF_SKILLS[known]
