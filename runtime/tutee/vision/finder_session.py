"""The things that were shown, as the camera process has them: a finder that follows the stored
lessons, and the doubts that last long enough to be worth a question."""

import logging
import math
from copy import copy
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from tutee.errors import InputError, TuteeError
from tutee.vision.camera import Camera
from tutee.vision.finder import Finder, Found
from tutee.vision.frames import Frame, Pixels, decode_frame, encode_depth, encode_image
from tutee.vision.messages import (
    Calibration,
    CameraProcessSettings,
    DoubtReport,
    Learned,
    Seen,
    StoredView,
)
from tutee.vision.occlusion import arm_mask

log = logging.getLogger(__name__)

LASTING = 3  # frames in a row, after which a doubt is reported
SAME_PLACE = 0.03  # metres
MAX_DISMISSED = 100


def camera_of(calibration: Calibration) -> Camera:
    return Camera(calibration.matrix, calibration.pose, calibration.distortion)


@dataclass
class _OpenDoubt:
    number: int
    found: Found
    frame: Frame
    arm: bytes
    frames: int = 0


class _Step(NamedTuple):
    """A lesson, and what to go back to if it is undone."""

    lesson: StoredView
    finder: Finder | None
    calibration: Calibration | None


class FinderSession:
    """Owns the finder, the lessons that it has had, and the present doubts."""

    def __init__(self, settings: CameraProcessSettings) -> None:
        self._settings = settings
        self._finder: Finder | None = None
        self._calibration: Calibration | None = None  # that the finder has
        self._steps: list[_Step] = []
        self._doubts: list[_OpenDoubt] = []
        self._dismissed: list[Found] = []
        self._numbers = count(1)

    def follow(self, lessons: list[StoredView]) -> None:
        """Goes back to before the first lesson that has gone, and learns those that follow."""
        pairs = zip(self._steps, lessons, strict=False)
        kept = len([*takewhile(lambda pair: pair[0].lesson == pair[1], pairs)])
        if kept < len(self._steps):
            _, self._finder, self._calibration = self._steps[kept]
            self._steps, self._doubts = self._steps[:kept], []
        for lesson in lessons[kept:]:
            try:
                self._teach(lesson)
            except InputError as error:
                log.warning("A view of %s is left out: %s", lesson.name or "the table", error)
                self._steps.append(self._step(lesson))

    def learn(
        self, name: str, pixel: tuple[int, int] | None, frame: Frame, arm: bytes, now: Calibration
    ) -> Learned:
        """From the picture as it will be stored, so that a restart changes nothing."""
        depth = None if frame.depth is None else encode_depth(frame.depth)
        found = self._teach(
            lesson := StoredView(name, encode_image(frame.image), depth, pixel, arm, now)
        )
        return Learned(lesson, _as_seen(found) if found else None)

    def settle(self, number: int, name: str | None, now: Calibration) -> Learned | None:
        """Takes a doubt for this thing, or for none."""
        if not (doubt := next((each for each in self._doubts if each.number == number), None)):
            raise TuteeError("changed", "That thing has moved or gone. Show it to me instead.")
        self._doubts.remove(doubt)
        if name:
            return self.learn(name, doubt.found.pixel, doubt.frame, doubt.arm, now)
        self._dismissed = [*self._dismissed[1 - MAX_DISMISSED :], doubt.found]
        return None

    def find(self, frame: Frame, arm: bytes, ignore: Pixels, now: Calibration) -> list[Seen]:
        if not any(step.lesson.name for step in self._steps):
            return []
        finder = self._finder_for(now)
        found = finder.find(frame.image, frame.depth, ignore)
        before = self._doubts
        self._doubts = []
        for each in finder.doubts:
            if not any(_are_together(each, other) for other in self._dismissed):
                same = next((old for old in before if _are_together(each, old.found)), None)
                number, frames = (same.number, same.frames) if same else (next(self._numbers), 0)
                self._doubts.append(_OpenDoubt(number, each, frame, arm, frames + 1))
        return [*map(_as_seen, found)]

    @property
    def doubts(self) -> list[DoubtReport]:
        lasting = ((each.number, each.found) for each in self._doubts if each.frames >= LASTING)
        return [
            DoubtReport(n, x.colour, [*map(float, x.pose)], [x.name, *x.rivals]) for n, x in lasting
        ]

    def _step(self, lesson: StoredView) -> _Step:
        return _Step(lesson, copy(self._finder), self._calibration)

    def _teach(self, lesson: StoredView) -> Found | None:
        step = self._step(lesson)
        finder = self._finder_for(calibration := lesson.calibration)
        image, depth, _ = decode_frame(lesson.image, lesson.depth, 0)
        ignore, found = arm_mask(camera_of(calibration), lesson.arm, calibration.size), None
        if lesson.name:
            found = finder.learn(lesson.name, image, lesson.pixel, depth, ignore=ignore)
        else:
            finder.learn_table(image, depth, ignore=ignore)
        self._steps.append(step)
        return found

    def _finder_for(self, calibration: Calibration) -> Finder:
        camera, settings = camera_of(calibration), self._settings
        if not self._finder:
            self._finder = Finder(camera, settings.table, settings.camera.model)
        elif calibration != self._calibration:
            self._finder.move_camera(camera)
        self._calibration = calibration
        return self._finder


def _are_together(one: Found, other: Found) -> bool:
    return math.dist(one.pose[:2], other.pose[:2]) < SAME_PLACE


def _as_seen(found: Found) -> Seen:
    return Seen(
        found.name,
        [*map(float, found.pose)],
        {"kind": found.name, "colour": found.colour},
        [*map(float, found.size)],
        bool(found.hollow),
        int(found.symmetry),
        float(found.confidence),
    )
