"""Which of the things in a scene a lesson is about.

A thing of many colours looks like several, so doubtful parts are taken together, unless one of them
is already known by another name.
"""

import numpy as np

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.vision.recognition import Reading, Recognition
from tutee.vision.scene import Scene, Sight
from tutee.vision.segments import Segment

CLICK = 5  # pixels of the working picture by which a click may miss
CUT_OFF = 0.3  # the share of an outline against the arm or the edge, from which it is passed over
NEIGHBOURS = 0.2  # the bond under which two parts are more often two things than one
SPECK = 0.1  # of the largest new thing's area


def sight_at(recognition: Recognition, scene: Scene, name: str, pixel: Array) -> Sight:
    column, row = (pixel / scene.grid.scale).astype(int)
    for reach in (0, CLICK):
        near = np.s_[
            max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
        ]
        for root in (part for each in scene.segmentation.segments for part in _apart(each)):
            if scene.segmentation.mask(root)[near].any():
                for reading in _things(recognition, root, name):
                    if scene.segmentation.mask(reading.sight.segment)[near].any():
                        return reading.sight
    raise InputError(
        "I see nothing there. Point at the middle of the thing, clear of the arm.", "not_seen"
    )


def sight_of_new(recognition: Recognition, scene: Scene, name: str) -> Sight:
    """The only one that has no name yet; or else has this one; or else the only one of all."""
    roots = scene.segmentation.segments
    readings = [each for root in roots for each in _things(recognition, root, name)]
    readings = [each for each in readings if each.sight.covered < CUT_OFF]
    own = [each for each in readings if not _is_another(each, name)] or readings
    largest = max((each.sight.segment.area for each in own), default=0)
    own = [each for each in own if each.sight.segment.area > SPECK * largest]
    if not (chosen := [each for each in own if not each.is_sure] or own):
        raise InputError("I see nothing new. Put it on the table, clear of the arm.", "not_seen")
    if len(chosen) > 1:
        raise InputError(
            f"I see {len(chosen)} things that it could be. Click it, or take the others away.",
            "ambiguous",
        )
    return chosen[0].sight


def _apart(segment: Segment) -> list[Segment]:
    if segment.bond > NEIGHBOURS:
        return [segment]
    return [each for part in segment.parts for each in _apart(part)]


def _things(recognition: Recognition, segment: Segment, name: str) -> list[Reading]:
    settled = recognition.settled(segment)
    if len(settled) > 1 and any(_is_another(each, name) for each in settled):
        return [each for part in segment.parts for each in _things(recognition, part, name)]
    return [recognition.reading(segment)]


def _is_another(reading: Reading, name: str) -> bool:
    return reading.is_sure and reading.matches[0].known.name != name
