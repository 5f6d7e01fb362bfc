"""Notices that a camera has moved, from the corners of whatever stands still in its view."""

from collections.abc import Sequence

import cv2
import numpy as np

from tutee.vision.frames import Pixels
from tutee.vision.messages import LANDMARK, MIN_MOVED

FEATURES = 800
WIDTH = 640  # pixels, to which a picture is shrunk first
STILL = 1.5  # of those pixels
ALIKE = 56  # bits of 256 in which two descriptors of one corner may differ
MIN_STILL, MIN_KNOWN = 4, 40  # of so many corners, some must be found where they were


def landmarks_of(image: Pixels) -> Pixels:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if (shrink := WIDTH / grey.shape[1]) < 1:
        grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    finder = cv2.ORB.create(FEATURES, nlevels=1, edgeThreshold=19, fastThreshold=7)
    points, descriptors = finder.detectAndCompute(grey, None)
    found = np.zeros(len(points), LANDMARK)
    if points:
        found["place"], found["descriptor"] = [each.pt for each in points], descriptors
    return found


def lasting(views: Sequence[Pixels]) -> Pixels:
    """The first view's landmarks that most views have in the same place, so not the arm's."""
    counts = sum(_are_still(views[0], each).astype(int) for each in views)
    return np.asarray(views[0][2 * counts > len(views)])


class BumpCheck:
    """Owns the landmarks of the calibration, and those of the last view that agreed with them.
    The latter carry it through a table whose things are slowly all replaced."""

    def __init__(self, landmarks: bytes) -> None:
        self.landmarks = landmarks  # if there are none, the first view with enough gives them
        self._recent = np.frombuffer(landmarks, LANDMARK)

    def has_moved(self, image: Pixels) -> bool:
        """Also true of a view in which nothing is known, as when the lens is covered."""
        now = landmarks_of(image)
        if not self.landmarks and len(now) >= MIN_KNOWN:
            self.landmarks, self._recent = now.tobytes(), now
        verdict = _has_moved(np.frombuffer(self.landmarks, LANDMARK), now)
        if verdict is None:
            verdict = _has_moved(self._recent, now)
        if verdict is False:
            self._recent = now
        return len(self._recent) >= MIN_KNOWN if verdict is None else verdict


def _has_moved(known: Pixels, now: Pixels) -> bool | None:
    """None if the two have too little in common to tell."""
    still = _are_still(known, now)
    if _count_moved(known[~still], now) >= max(MIN_MOVED, still.sum()):
        return True
    return False if still.sum() >= MIN_STILL else None


def _are_still(known: Pixels, now: Pixels) -> Pixels:
    offsets = np.abs(known["place"][:, None, 0] - now["place"][:, 0])
    rows, columns = np.nonzero(offsets <= STILL)
    is_near = np.abs(known["place"][rows, 1] - now["place"][columns, 1]) <= STILL
    bits = np.bitwise_count(known["descriptor"][rows] ^ now["descriptor"][columns]).sum(axis=1)
    return np.bincount(rows[is_near & (bits <= ALIKE)], minlength=len(known)) > 0


def _count_moved(known: Pixels, now: Pixels) -> int:
    """The most corners that one change of view explains, if they are spread over the picture as
    those of one thing that was moved are not."""
    if min(len(known), len(now)) < MIN_MOVED:
        return 0
    descriptors = (np.ascontiguousarray(each["descriptor"]) for each in (known, now))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(*descriptors)
    pairs = np.array([(m.queryIdx, m.trainIdx) for m in matches if m.distance <= ALIKE])
    if len(pairs) < MIN_MOVED:
        return 0
    before, after = known["place"][pairs[:, 0]], now["place"][pairs[:, 1]]
    change, agree = cv2.findHomography(before, after, cv2.RANSAC, 2 * STILL, maxIters=500)
    moved = before[agree.ravel() > 0] if change is not None else before[:0]
    return len(moved) if len(moved) and np.ptp(moved, axis=0).max() > WIDTH / 4 else 0
