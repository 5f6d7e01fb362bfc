"""Finding things on rendered tables, on one core.

Each table has its own camera, 35° to 80° above it, and eight textured things that are shown three
times each. A scene has five of them and three look-alikes, of another colour, size or shape. Many
touch. The lamp, exposure, white balance and noise change, and an arm reaches into half the scenes.
A thing is found if it has its name and is within 20 mm. Any other report is wrong, unless its name
is of a thing that is absent from the scene. Yaw is judged against the lessons', within the thing's
symmetry. The held-out tables have kinds of thing that neither the design nor the training saw.
The rough tables have no targets: they are busy, the camera is cheap, and a thing is shown once.
"""

import time
from collections import Counter
from dataclasses import dataclass, field

import cv2
import numpy as np

from benchmarks.harness import Figure, sample
from tests.support import camera_scenes as scenes
from tutee.errors import InputError
from tutee.vision import Finder, model

NEAR = 0.02  # metres
VISIBLE = 0.6
ROUGH_SEEDS = range(200, 204)
# Found, wrong and absent in percent, the median and 90th percentile in mm, and seconds.
TARGETS = {False: (92, 1, 2, 4, 10, 0.2), True: (95, 1, 1, 3, 8, 0.1)}


def yaw_of(found):
    return 2 * np.arctan2(found.pose[6], found.pose[3])


@dataclass
class Tally:
    has_depth: bool
    counts: Counter = field(default_factory=Counter)
    errors: list = field(default_factory=list)
    yaws: list = field(default_factory=list)
    seconds: list = field(default_factory=list)

    def depth(self, frame):
        return frame.depth if self.has_depth else None

    def taught(self, trial):
        finder = Finder(trial.camera)
        finder.learn_table(trial.empty.image, self.depth(trial.empty))
        for frame in trial.lessons:
            (shown,) = frame.placed
            try:
                finder.learn(shown.thing.name, frame.image, shown.pixel, self.depth(frame))
            except InputError:
                self.counts["refused"] += 1
        return finder

    def zeros(self, finder, trial):
        """For each name, the finder's yaw less the true one, as a turn of its symmetry."""
        zeros = Counter({frame.placed[0].thing.name: 0 for frame in trial.lessons})
        for frame in trial.lessons:
            (shown,) = frame.placed
            for found in (
                finder.find(frame.image, self.depth(frame)) if shown.thing.symmetry else ()
            ):
                if found.name == shown.thing.name:
                    zeros[found.name] += np.exp(
                        1j * shown.thing.symmetry * (yaw_of(found) - shown.yaw)
                    )
        return zeros

    def add(self, trial):
        finder = self.taught(trial)
        zeros = self.zeros(finder, trial)
        for frame in trial.scenes:
            began = time.process_time()
            reports = finder.find(frame.image, self.depth(frame), frame.arm)
            self.seconds.append(time.process_time() - began)
            self.judge(frame, reports, zeros)

    def judge(self, frame, reports, zeros):
        present = [each for each in frame.placed if each.thing.name in zeros]
        absent, left = set(zeros) - {each.thing.name for each in present}, list(reports)
        for placed in present:
            thing, named = placed.thing, [each for each in left if each.name == placed.thing.name]
            errors = [np.linalg.norm(each.pose[:3] - (*placed.position, 0)) for each in named]
            if is_found := min(errors, default=NEAR) < NEAR:
                left.remove(found := named[np.argmin(errors)])
            if placed.visible >= VISIBLE:
                self.counts.update(visible=1, found=int(is_found))
                if is_found:
                    self.errors.append(min(errors))
                if is_found and thing.symmetry:
                    turn = thing.symmetry * (yaw_of(found) - placed.yaw) - np.angle(
                        zeros[thing.name]
                    )
                    self.yaws.append(abs(np.angle(np.exp(1j * turn))) / thing.symmetry)
        self.counts.update(
            reports=len(reports),
            wrong=sum(each.name not in absent for each in left),
            absent=len(absent),
            imagined=len(absent & {each.name for each in left}),
        )

    def figures(self, label):
        found, wrong, absent, median, worst, seconds = TARGETS[self.has_depth]
        label += ", with depth" if self.has_depth else ", webcam"

        def share(name, part, whole, **target):
            part, whole = self.counts[part], self.counts[whole]
            detail = f"{part} of {whole}"
            return Figure(f"{label}: {name}", 100 * part / whole, "%", detail=detail, **target)

        self.counts["turned"] = len(self.yaws)
        self.counts["aligned"] = sum(yaw < np.radians(10) for yaw in self.yaws)
        low, high = 1000 * np.percentile(self.errors, [50, 90])
        yield share("found", "found", "visible", at_least=found)
        yield share("wrong thing or place", "wrong", "reports", at_most=wrong)
        yield share("absent things found", "imagined", "absent", at_most=absent)
        yield Figure(f"{label}: median error", low, " mm", at_most=median)
        yield Figure(f"{label}: 90th percentile", high, " mm", at_most=worst)
        yield share("yaw within 10°", "aligned", "turned", at_least=90)
        yield Figure(f"{label}: a frame", np.median(self.seconds), " s", at_most=seconds)


def tables(label, seeds, kinds, **options):
    tallies = Tally(False), Tally(True)
    for seed in seeds[: sample(len(seeds))]:
        trial = scenes.trial(seed, kinds, **options)
        for tally in tallies:
            tally.add(trial)
    for tally in tallies:
        yield from tally.figures(label)


def figures():
    model.install()
    cv2.setNumThreads(1)
    yield from tables("held out", scenes.HELD_OUT_SEEDS, scenes.HELD_OUT_KINDS)
    rough = tables("rough", ROUGH_SEEDS, scenes.HELD_OUT_KINDS, views=1, is_rough=True)
    yield from (Figure(each.name, each.value, each.unit, detail=each.detail) for each in rough)
