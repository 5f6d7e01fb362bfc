"""Which of the things in a frame a lesson is about.

A thing of many colours looks like several, so doubtful parts are taken together, unless one of them
is already known by another name.
"""

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.vision.identification import Identification, Identifier
from tutee.vision.segmented_frame import Detection, SegmentedFrame
from tutee.vision.segments import ImageSegment

CLICK = 5  # pixels of the working picture by which a click may miss
CUT_OFF = 0.3  # the share of an outline against the arm or the edge, from which it is passed over
NEIGHBOURS = 0.2  # the bond under which two parts are more often two things than one
SPECK = 0.1  # of the largest new thing's area


def detection_at(
    identifier: Identifier, frame: SegmentedFrame, name: str, pixel: Array
) -> Detection:
    column, row = (pixel / frame.grid.scale).astype(int)
    for reach in (0, CLICK):
        near = np.s_[
            max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
        ]
        for root in (part for each in frame.segmentation.segments for part in _apart(each)):
            if frame.segmentation.mask(root)[near].any():
                for identity in _things(identifier, root, name):
                    if frame.segmentation.mask(identity.detection.segment)[near].any():
                        return identity.detection
    raise InputError(
        "I see nothing there. Point at the middle of the thing, clear of the arm.", "not_seen"
    )


def new_detection(identifier: Identifier, frame: SegmentedFrame, name: str) -> Detection:
    """The only one that has no name yet; or else has this one; or else the only one of all."""
    roots = frame.segmentation.segments
    identities = [each for root in roots for each in _things(identifier, root, name)]
    identities = [each for each in identities if each.detection.covered < CUT_OFF]
    own = [each for each in identities if not _is_another(each, name)] or identities
    largest = max((each.detection.segment.area for each in own), default=0)
    own = [each for each in own if each.detection.segment.area > SPECK * largest]
    if not (chosen := [each for each in own if not each.is_sure] or own):
        raise InputError("I see nothing new. Put it on the table, clear of the arm.", "not_seen")
    if len(chosen) > 1:
        raise InputError(
            f"I see {len(chosen)} things that it could be. Click it, or take the others away.",
            "ambiguous",
        )
    return chosen[0].detection


def _apart(segment: ImageSegment) -> list[ImageSegment]:
    if segment.bond > NEIGHBOURS:
        return [segment]
    return [each for part in segment.parts for each in _apart(part)]


def _things(identifier: Identifier, segment: ImageSegment, name: str) -> list[Identification]:
    settled = identifier.settled(segment)
    if len(settled) > 1 and any(_is_another(each, name) for each in settled):
        return [each for part in segment.parts for each in _things(identifier, part, name)]
    return [identifier.identify(segment)]


def _is_another(identity: Identification, name: str) -> bool:
    return identity.is_sure and identity.matches[0].known.name != name
