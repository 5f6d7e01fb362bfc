"""Gaussian mixture regression: a mixture over (phase, position), conditioned on the phase."""

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.motion import object_frames
from tutee.motion.alignment import column_weights
from tutee.motion.curves import ease, lengths, size_of, smooth, travelled
from tutee.motion.demo_set import DemoSet
from tutee.motion.frame_learning import FrameResult, aligned
from tutee.motion.mean_path_skill import TrackedSkill
from tutee.motion.mixture import Mixture, check_count, standard_units
from tutee.motion.skill_record import Lesson
from tutee.motion.trajectory import Trajectory

SIZES = (3, 6, 10, 15, 22, 32)  # components to try, until BIC stops improving
WINDOW = 300  # phases; a longer motion gets a mixture for each stretch, so its cost stays linear
FLOOR = 1e-5  # of each column's variance
ITERATIONS, TOLERANCE = 25, 5e-3
EXTREME = 0.05  # of a column's range: this near its ends, the plain mean takes over
CLOSE = 0.003  # of the path's size
END = 20  # phases at each end over which the regression gives way to the plain mean


class MixtureSkill(TrackedSkill):
    """These can follow objects. Their `learn` then takes what `find_frames` gave."""

    @property
    def mixture(self) -> Mixture:
        """Over the phase and then the positions; those of a pose are x y z qw qx qy qz."""
        return Mixture(*(self._lesson.parameters[name] for name in Mixture.__match_args__))

    def covariance(self, phases: ArrayLike) -> Array:
        """(phases, dimensions, dimensions) of the position, at phases from 0 to 1."""
        _, covariances = self.mixture.regress(np.array(phases, float, ndmin=1).clip(0, 1))
        return self._from_canonical(self._from_canonical(covariances).swapaxes(1, 2))

    def _check(self) -> None:
        super()._check()
        count, columns = len(self._parameter("weights", None)), len(self.names) + 1
        self._parameter("means", count, columns)
        self._parameter("covariances", count, columns, columns)


class GmrSkill(MixtureSkill):
    model = "gmr"

    @staticmethod
    def learn(
        demos: list[Trajectory],
        n_components: int | None = None,
        *,
        found: FrameResult | None = None,
    ) -> Lesson:
        if n_components is not None:
            check_count("n_components", n_components, 150)
        demo_set, frames = aligned(demos, found)
        paths = demo_set.paths() if frames is None else frames.normalised
        return regression_lesson(
            demo_set, paths, _fit(paths, n_components), frames, not n_components
        )


def regression_lesson(
    demo_set: DemoSet,
    paths: Array,
    mixture: Mixture,
    frames: object_frames.ObjectFrames | None,
    free: bool,
) -> Lesson:
    """The lesson of a mixture over the phase and the aligned `paths`.

    If its size was left `free`, it may not miss their mean by more than their scatter excuses.
    """
    count = paths.shape[1]
    mean, _ = mixture.regress(np.linspace(0, 1, count))
    # The speed would change in steps, from one component's slope to the next. Smoothing over a
    # component's width removes them, and a second round gives back the curvature that it took.
    reach = min(count // (2 * len(mixture.weights)), count // 30)
    mean = (blurred := smooth(mean, reach)) + smooth(mean - blurred, reach)
    # A regression overshoots where a column comes to rest, and rounds off a stop at an object.
    # There, and at the ends, it gives way to the plain mean.
    plain = paths.mean(axis=0)
    room = np.minimum(plain - plain.min(axis=0), plain.max(axis=0) - plain)
    trust = smooth(ease(room / (EXTREME * np.ptp(plain, axis=0) + 1e-300)), 6)
    trust *= ease(np.minimum(np.arange(count), np.arange(count)[::-1]) / END)[:, None]
    if frames is not None:
        trust *= 1 - frames.hold[:, None]
    if free:
        weights = column_weights(demo_set.demos)
        scatter = lengths(paths.std(axis=0) * weights) / np.sqrt(len(paths))
        missed = lengths((mean - plain) * weights)
        excused = np.hypot(CLOSE * size_of(plain * weights), scatter) + 1e-6 * missed + 1e-300
        trust /= 1 + smooth((missed / excused) ** 2, 8)[:, None].clip(0)
    path = smooth(plain + trust * (mean - plain), 2, passes=3)
    lesson = demo_set.lesson(path, paths - path, dict(vars(mixture)))
    return lesson if frames is None else frames.added_to(lesson)


def standardised(phases: Array, paths: Array) -> tuple[Array, Array, Array]:
    """(demonstrations, 1 + dimensions, phases) samples, and the scale and shift that undo them."""
    clock = np.broadcast_to(phases, paths.shape[:2])[:, None]
    samples = np.concatenate([clock, paths.swapaxes(1, 2)], axis=1)
    centre, scale = standard_units(np.hstack(list(samples)))
    samples = np.ascontiguousarray((samples - centre[:, None]) / scale[:, None])
    return samples, scale * samples.std(axis=(0, 2)).round(), centre  # a constant stays one


def _fit(paths: Array, n_components: int | None) -> Mixture:
    count = paths.shape[1]
    samples, scale, centre = standardised(np.linspace(0, 1, count), paths)
    if n_components is not None:
        return _fit_stretch(samples, n_components)[0].scaled(scale, centre)
    stretches = np.array_split(samples, max(round(count / WINDOW), 1), axis=2)
    parts = [vars(_best_size(np.ascontiguousarray(stretch))).values() for stretch in stretches]
    weights, means, covariances = map(np.concatenate, zip(*parts, strict=True))
    return Mixture(weights / len(parts), means, covariances).scaled(scale, centre)


def _best_size(samples: Array) -> Mixture:
    demos, columns, count = samples.shape
    penalty = (columns + 1) * (columns + 2) / 2 * np.log(demos * count)
    tried: list[tuple[float, Mixture]] = []
    for size in SIZES:
        mixture, score = _fit_stretch(samples, size)
        tried.append((size * penalty - 2 * demos * count * score, mixture))
        if len(tried) > 2 and tried[-1][0] > tried[-2][0]:
            break
    return min(tried, key=lambda pair: pair[0])[1]


def _fit_stretch(samples: Array, size: int) -> tuple[Mixture, float]:
    """EM from consecutive pieces of the path.

    The demonstrations' samples at one phase are tied to the same components. Left free, components
    would each take one demonstration, and the regression would swerve from one to another.
    """
    along = travelled(samples.mean(axis=0).T)
    along = along / along[-1] + np.linspace(0, 1, len(along))
    pieces = np.minimum((along * size / 2).astype(int), size - 1)
    mixture = Mixture.of_shares(samples, np.equal.outer(np.arange(size), pieces), FLOOR)
    return mixture, mixture.kernel().fit(samples, FLOOR, ITERATIONS, TOLERANCE)
