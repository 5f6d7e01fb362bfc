"""From one frame to what is published."""

from collections import deque
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from msgspec import structs

from tutee.errors import InputError, TuteeError
from tutee.vision import messages
from tutee.vision.bump import BumpCheck, landmarks_of, lasting
from tutee.vision.calibration import calibrate
from tutee.vision.finder_session import FinderSession, camera_of
from tutee.vision.frames import Frame, Pixels, encode_image
from tutee.vision.messages import (
    Calibration,
    CameraProcessSettings,
    Learned,
    Placement,
    Seen,
    Sightings,
    TagView,
)
from tutee.vision.occlusion import arm_mask, outline_of, share_covered
from tutee.vision.tags import CALIBRATION_TAG, TagDetector, tag_pose
from tutee.vision.tracking import Tracker, kept_if_hidden
from tutee.world import poses

UNCALIBRATED = "The camera is not calibrated. Run `tutee camera calibrate`."
BUMPED = (
    "The camera has moved since it was calibrated, or its view is dark or blocked. Put it back, or "
    "run `tutee camera calibrate`."
)
ARM_STATES = 3  # the latest, which together cover the arm however late a frame is
MARK = (0, 255, 0)


class Perception:
    """Owns the calibration, the last frame and what was seen in it. No other frame is kept."""

    def __init__(
        self, settings: CameraProcessSettings, on_placement: Callable[[Placement], object]
    ) -> None:
        self.frame: Frame | None = None
        self.is_bumped = False
        self.arm = deque[bytes](maxlen=ARM_STATES)
        self._settings = settings
        self._on_placement = on_placement
        self._finder, self._tracker = FinderSession(settings), Tracker()
        self._calibration: Calibration | None = None
        self._bump = BumpCheck(b"")
        self._seen: list[Seen] = []
        self._tagged: dict[str, Seen] = {}
        self._arm_in_frame = b""
        self._landmarks: list[Pixels] = []  # of each view of a calibration

    @cached_property
    def _tags(self) -> TagDetector:
        """Made on first use, so that a wrong family shows in the status."""
        return TagDetector(self._settings.camera.tag_family)

    def configure(self, told: messages.Configure, lessons: list[messages.StoredView]) -> None:
        placement = told.placement
        calibration, landmarks = structs.astuple(placement) if placement else (None, b"")
        if (calibration, landmarks) != (self._calibration, self._bump.landmarks):
            self._calibration, self.is_bumped, self._bump = calibration, False, BumpCheck(landmarks)
        self._tracker.remember(each for each in told.seen if each.attributes)
        self._finder.follow(lessons)

    def keep(self, frame: Frame) -> None:
        self.frame, self._arm_in_frame, self._seen = frame, b"".join(self.arm), []

    def look(self) -> Sightings:
        """At the last frame. Raises TuteeError if nothing in it can be believed."""
        frame, calibration = self._usable(checks_bump=True)
        camera, edge = camera_of(calibration), self._settings.camera.tag_edge
        mask = arm_mask(camera, self._arm_in_frame, frame.size)

        def covered(seen: Seen) -> float:
            return share_covered(outline_of(camera, seen, edge), mask)

        found = self._finder.find(frame, self._arm_in_frame, mask, calibration)
        things = self._tracker.update(found, covered, frame.at)
        self._tagged = kept_if_hidden(self._tagged, self._find_tags(frame, calibration), covered)
        self._seen = [*things, *self._tagged.values()]
        return Sightings(frame.at, self._seen, self._finder.doubts)

    def learn(self, name: str, pixel: tuple[int, int] | None) -> Learned:
        frame, calibration = self._usable()
        return self._finder.learn(name, pixel, frame, self._arm_in_frame, calibration)

    def settle(self, doubt: int, name: str | None) -> Learned | None:
        return self._finder.settle(doubt, name, self._usable()[1])

    def picture(self, marked: bool) -> bytes:
        image = self._last().image.copy()
        if not (marked and self._calibration):
            return encode_image(image)
        for seen in self._seen:
            outline = outline_of(camera_of(self._calibration), seen, self._settings.camera.tag_edge)
            cv2.polylines(image, [outline], True, MARK, 1, cv2.LINE_AA)
            corner = (outline.min(axis=0) - (0, 4)).tolist()
            cv2.putText(image, seen.name, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, MARK)
        return encode_image(image)

    def calibration_tag(self, is_first: bool) -> list[list[float]]:
        image = self._last().image
        if is_first:
            self._landmarks.clear()
        self._landmarks.append(landmarks_of(image))
        corners = self._tags.find(image).get(CALIBRATION_TAG)
        return [] if corners is None else corners.tolist()

    def fit(self, views: list[TagView]) -> Placement:
        size, settings = self._last().size, self._settings
        corners = np.reshape([view.corners for view in views], (-1, 4, 2))
        tools = np.reshape([view.tool for view in views], (-1, 7))
        camera, error, _ = calibrate(corners, tools, size, settings.camera.tag_edge, settings.table)
        numbers = camera.matrix.tolist(), camera.pose.tolist(), camera.distortion.tolist()
        return Placement(Calibration(*numbers, size, error), lasting(self._landmarks).tobytes())

    def _last(self) -> Frame:
        if not self.frame:
            raise TuteeError("no_frame", "The camera has given no frame. See `tutee camera test`.")
        return self.frame

    def _usable(self, checks_bump: bool = False) -> tuple[Frame, Calibration]:
        frame = self._last()
        if not (calibration := self._calibration):
            raise TuteeError("uncalibrated_frame", UNCALIBRATED)
        if frame.size != calibration.size:
            sizes = ["{} × {}".format(*each) for each in (frame.size, calibration.size)]
            raise InputError(
                "The picture is {}, and the camera was calibrated at {}. Use that size, or run "
                "`tutee camera calibrate`.".format(*sizes),
                "bad_image",
            )
        if checks_bump:
            before, self.is_bumped = self._bump.landmarks, self._bump.has_moved(frame.image)
            if self._bump.landmarks != before:
                self._on_placement(Placement(calibration, self._bump.landmarks))
        if self.is_bumped:
            raise TuteeError("camera_moved", BUMPED)
        return frame, calibration

    def _find_tags(self, frame: Frame, calibration: Calibration) -> dict[str, Seen]:
        settings, camera, found = self._settings.camera, camera_of(calibration), {}
        names = {tag.number: name for name, tag in settings.tags.items()}
        for number, corners in self._tags.find(frame.image).items():
            if number != CALIBRATION_TAG:
                tag = settings.tags.get(name := names.get(number, f"tag {number}"))
                pose = tag_pose(camera, corners, (tag and tag.edge) or settings.tag_edge)
                if size := list(tag.size) if tag and tag.size else None:
                    pose[:3] = poses.transform(pose, [0, 0, -size[2]])
                found[name] = Seen(name, pose.tolist(), {}, size)
        return found
