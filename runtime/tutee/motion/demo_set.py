"""What every model of several demonstrations starts from: the usable ones, on one clock."""

from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from tutee.arrays import Array
from tutee.motion.alignment import column_weights, common_clock, denoise_all, with_grippers
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.curves import interpolate, rms_distance, smooth
from tutee.motion.outliers import screen
from tutee.motion.skill_record import Lesson, SetAside
from tutee.motion.trajectory import Trajectory


@dataclass
class DemoSet:
    """Owns clean demonstrations in canonical coordinates, and their alignment in time.

    denoised      for each, (phases, dimensions) at even steps of its own time
    warped_times  (demonstrations, phases) the time in each at even phases of the common clock
    indices       of each in the list that `fit` was given, by which `set_aside` names the rest
    """

    demos: list[Trajectory]
    denoised: list[Array]
    warped_times: Array
    set_aside: list[SetAside]
    indices: list[int] = field(default_factory=list)

    @staticmethod
    def unaligned(demos: list[Trajectory]) -> "DemoSet":
        return DemoSet(
            demos, denoise_all(demos), np.empty((len(demos), 0)), [], [*range(len(demos))]
        )

    def screened_and_aligned(self) -> "DemoSet":
        """Sets aside what does not belong, and aligns the rest by their positions."""
        weights = column_weights(self.demos)
        demo_set = self.without(screen([path * weights for path in self.denoised])[1])
        demo_set.align_by([path * weights for path in demo_set.denoised])
        return demo_set

    def without(self, others: list[SetAside]) -> "DemoSet":
        """A copy that lacks some demonstrations, named by their places in this set."""
        kept = sorted(set(range(len(self.demos))) - {each.index for each in others})
        dropped = [structs.replace(each, index=self.indices[each.index]) for each in others]
        return DemoSet(
            [self.demos[i] for i in kept],
            [self.denoised[i] for i in kept],
            self.warped_times[kept],
            sorted(self.set_aside + dropped, key=lambda each: each.index),
            [self.indices[i] for i in kept],
        )

    @property
    def times(self) -> list[Array]:
        """Of each denoised path's samples."""
        return [np.linspace(0, demo.time[-1], len(self.denoised[0])) for demo in self.demos]

    def align_by(self, features: list[Array]) -> None:
        """Sets the clock from one row of features for each sample of each denoised path."""
        features = with_grippers(self.demos, features)
        self.warped_times = common_clock(self.times, features, len(features[0]))

    def paths(self) -> Array:
        """(demonstrations, phases, dimensions) on the common clock."""
        each = zip(self.warped_times, self.times, self.denoised, strict=True)
        return np.array([interpolate(*demo) for demo in each])

    def lesson(self, path: Array, misses: Array, parameters: dict[str, Array]) -> Lesson:
        """The lesson of a model that follows `path`, and misses each of `paths()` by `misses`."""
        variance = smooth(misses.var(axis=0), len(path) // 150 if len(path) < 600 else 4)
        return Lesson(
            duration=float(self.warped_times[:, -1].mean()),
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
                np.interp(warped_times, demo.time, demo.gripper)
                for demo, warped_times in zip(self.demos, self.warped_times, strict=True)
                if demo.gripper is not None
            ]
        )
        acting = [opening for opening in openings if np.ptp(opening) >= GRIPPER_IDLE]
        return np.median(acting, axis=0) if acting and 2 * len(acting) >= len(openings) else None
