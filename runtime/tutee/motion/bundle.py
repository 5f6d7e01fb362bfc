"""What every model of several demonstrations starts from: the usable ones, on one clock."""

from dataclasses import dataclass, field

import numpy as np

from tutee.arrays import Array
from tutee.motion.alignment import column_weights, common_clock, sketch_all, with_grippers
from tutee.motion.chart import GRIPPER_IDLE, interpolate, rms_distance
from tutee.motion.curves import smooth
from tutee.motion.record import Lesson, SetAside
from tutee.motion.screening import screen
from tutee.motion.trajectory import Trajectory


@dataclass
class Bundle:
    """Clean demonstrations in the chart, and how they correspond.

    sketches  for each, (phases, dimensions) at even steps of its own time
    moments   (demonstrations, phases) the time in each at even phases of the common clock
    indices   of each in the list that `fit` was given, by which `set_aside` names the rest
    """

    demos: list[Trajectory]
    sketches: list[Array]
    moments: Array
    set_aside: list[SetAside]
    indices: list[int] = field(default_factory=list)

    @staticmethod
    def unaligned(demos: list[Trajectory]) -> "Bundle":
        return Bundle(demos, sketch_all(demos), np.empty((len(demos), 0)), [], [*range(len(demos))])

    def screened_and_aligned(self) -> "Bundle":
        """Sets aside what does not belong, and aligns the rest by their positions."""
        weights = column_weights(self.demos)
        bundle = self.without(screen([sketch * weights for sketch in self.sketches])[1])
        bundle.align_by([sketch * weights for sketch in bundle.sketches])
        return bundle

    def without(self, others: list[SetAside]) -> "Bundle":
        """A copy that lacks some demonstrations, named by their places in this bundle."""
        kept = sorted(set(range(len(self.demos))) - {each.index for each in others})
        dropped = [SetAside(self.indices[each.index], each.reason) for each in others]
        return Bundle(
            [self.demos[i] for i in kept],
            [self.sketches[i] for i in kept],
            self.moments[kept],
            sorted(self.set_aside + dropped, key=lambda each: each.index),
            [self.indices[i] for i in kept],
        )

    @property
    def times(self) -> list[Array]:
        """Of each sketch's samples."""
        return [np.linspace(0, demo.time[-1], len(self.sketches[0])) for demo in self.demos]

    def align_by(self, features: list[Array]) -> None:
        """Sets the clock from one row of features for each sample of each sketch."""
        features = with_grippers(self.demos, features)
        self.moments = common_clock(self.times, features, len(features[0]))

    def paths(self) -> Array:
        """(demonstrations, phases, dimensions) on the common clock."""
        each = zip(self.moments, self.times, self.sketches, strict=True)
        return np.array([interpolate(*demo) for demo in each])

    def lesson(self, path: Array, misses: Array, parameters: dict[str, Array]) -> Lesson:
        """The lesson of a model that follows `path`, and misses each of `paths()` by `misses`."""
        variance = smooth(misses.var(axis=0), len(path) // 150 if len(path) < 600 else 4)
        return Lesson(
            duration=float(self.moments[:, -1].mean()),
            path=path,
            parameters=parameters,
            error=rms_distance(misses.reshape(-1, path.shape[1])),
            gripper=self._gripper(),
            spread=np.sqrt(np.maximum(variance, 0)),
            set_aside=self.set_aside,
        )

    def _gripper(self) -> Array | None:
        """What most of the demonstrations did with it, if that is anything."""
        openings = np.array(
            [
                np.interp(moments, demo.time, demo.gripper)
                for demo, moments in zip(self.demos, self.moments, strict=True)
                if demo.gripper is not None
            ]
        )
        acting = [opening for opening in openings if np.ptp(opening) >= GRIPPER_IDLE]
        return np.median(acting, axis=0) if acting and 2 * len(acting) >= len(openings) else None
