"""What clients have told the robot about its surroundings, and how long ago."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses
from tutee.world.calibration import FrameCalibration, calibrate
from tutee.world.pose_filter import REPEAT, WINDOWS, steady_pose
from tutee.world.scene import Box, checked_size

BASE = "base"
MAX_ENTRIES = 256  # of objects, of features and of frames
MAX_ATTRIBUTES = 16
MAX_TEXT = 100

# Between two sightings, noise and a brisk hand explain this much. More is a jump.
NOISE, HAND_SPEED, FARTHEST_STEP = 0.03, 2.0, 0.15  # m, m/s, m
LARGEST_TURN = 1.0  # rad

POINTING_LASTS = 5.0  # seconds
POINTING_RANGE = 0.25  # metres from the place pointed at
POINTING_WORDS = {"this", "that"}
EMPTY_WORDS = {"the", "a", "an", "one", "thing", "object"}

Value = float | bool | str


@dataclass(frozen=True)
class Sighting:
    """An object as last published. Its pose is in `frame`."""

    pose: Array
    frame: str
    attributes: dict[str, str]
    fixed: bool
    at: float
    jumped_at: float = -math.inf
    size: tuple[float, ...] | None = None  # of a box whose base is centred on the pose
    hollow: bool = False
    symmetry: int = 1  # how many turns about z look the same; 0 for a round thing
    earlier: tuple[Array, ...] = ()  # its poses before this one, since it last jumped or went stale


@dataclass(frozen=True)
class FeatureReading:
    value: Value
    fixed: bool
    at: float
    changed_at: float  # when it came to have this value


Published = TypeVar("Published", Sighting, FeatureReading)


class World:
    """Objects, camera frames and features. Every `now` is in seconds on one monotonic clock.

    What was published over `max_age` seconds ago is stale, unless it was declared `fixed`.
    """

    def __init__(self, max_age: float = 1.0) -> None:
        self.max_age = max_age
        self.frames: dict[str, Array] = {BASE: poses.as_pose(poses.IDENTITY)}
        self.objects: dict[str, Sighting] = {}
        self.features: dict[str, FeatureReading] = {}
        self.camera_objects, self.frame_at = set[str](), -math.inf  # see `note_frame`
        self._pointer: Sighting | None = None

    def publish(
        self,
        name: str,
        pose: ArrayLike,
        now: float,
        *,
        frame: str = BASE,
        attributes: Mapping[str, str] | None = None,
        fixed: bool = False,
        size: ArrayLike | None = None,
        hollow: bool | None = None,
        symmetry: int | None = None,
    ) -> None:
        """Say where an object is: x y z, or x y z qw qx qy qz. Its attributes and its shape stay
        until they are replaced."""
        before = self.objects.get(name)
        if attributes is None:
            attributes = before.attributes if before else {}
        if len(attributes) > MAX_ATTRIBUTES:
            raise InputError(f"An object has at most {MAX_ATTRIBUTES} attributes. Give fewer.")
        _check_texts(name, frame, *attributes, *attributes.values())
        pose = poses.as_pose(pose, f"The pose of {name}")
        known = before or Sighting(pose, frame, {}, fixed, now)
        seen = Sighting(
            pose,
            frame,
            dict(attributes),
            fixed,
            now,
            known.jumped_at,
            known.size if size is None else checked_size(name, size),
            known.hollow if hollow is None else hollow,
            known.symmetry if symmetry is None else symmetry,
        )
        if before and self._jumps(before, seen):
            seen = replace(seen, jumped_at=now)
        elif before and before.frame == frame and now - before.at <= self.max_age:
            seen = replace(seen, earlier=(*before.earlier[2 - WINDOWS[-1] :], before.pose))
        self._make_room(self.objects, [name], now)
        self.objects[name] = seen

    def forget(self, name: str) -> None:
        self._sighting(name)
        del self.objects[name]

    def note_frame(self, names: Iterable[str], at: float) -> None:
        """Tutee's own camera has taken a frame, and has seen these objects in it."""
        self.camera_objects = {*names, *self.camera_objects} & self.objects.keys()
        self.frame_at = at

    def locate(self, name: str, now: float, *, steady_since: float = math.inf) -> Array:
        """An object's pose (7,) in the base frame. A run passes its start as `steady_since`.

        Raises missing_object, stale_object, uncalibrated_frame or jumping_object.
        """
        seen = self._sighting(name)
        if not self._fresh(seen, now):
            raise InputError(
                f"{name} was last seen {now - seen.at:.1f} s ago. Check that the camera sees it, "
                "or publish it as fixed if it never moves.",
                code="stale_object",
            )
        if seen.jumped_at > steady_since:
            raise InputError(
                f"{name} jumped to another place {now - seen.jumped_at:.1f} s ago. The camera may "
                "have taken something else for it. Check where it is, and ask again.",
                code="jumping_object",
            )
        return self._in_base(seen)

    def steady(self, name: str, now: float) -> Array:
        """As `locate`, without a camera's jitter. A fixed pose that is not renewed is exact."""
        pose, seen = self.locate(name, now), self.objects[name]
        if seen.fixed and now - seen.at > REPEAT:
            return pose
        return steady_pose(self.recent(name), seen.symmetry)

    def recent(self, name: str) -> list[Array]:
        """Its latest poses in the base frame, oldest first. Empty if it cannot be placed."""
        if not (seen := self.objects.get(name)) or seen.frame not in self.frames:
            return []
        own = [*seen.earlier, seen.pose]
        return own if seen.frame == BASE else list(poses.compose(self.frames[seen.frame], own))

    def box(self, name: str) -> Box | None:
        """Its shape in the base frame, however long ago it was seen. None if that is unknown."""
        seen = self._sighting(name)
        if not seen.size or seen.frame not in self.frames:
            return None
        return Box(tuple(self.steady(name, seen.at).tolist()), seen.size, seen.hollow)

    def visible(self, now: float) -> dict[str, Array]:
        """The pose in the base frame of every object that can be located."""
        return {
            name: self._in_base(seen)
            for name, seen in self.objects.items()
            if self._fresh(seen, now) and seen.frame in self.frames
        }

    def point_at(self, place: ArrayLike, now: float, *, frame: str = BASE) -> None:
        """Say which place, x y z, a person is pointing at."""
        pointer = Sighting(poses.as_pose(place, "The place pointed at"), frame, {}, False, now)
        self._in_base(pointer)
        self._pointer = pointer

    def find(self, words: str | Iterable[str], now: float) -> list[str]:
        """The objects whose name and attributes hold all the words, as in "the red cup".

        "This" or "that" picks the one being pointed at. Several results call for a question.
        """
        said = words_in(words)
        wanted = said - EMPTY_WORDS - POINTING_WORDS
        found = [
            name
            for name, seen in self.objects.items()
            if wanted <= words_in([name, *starmap(trait, seen.attributes.items())])
        ]
        # What is out of sight is found only if nothing else fits, so that `locate` can say why.
        found = [name for name in found if self._fresh(self.objects[name], now)] or found
        if said & POINTING_WORDS and self._pointer and now - self._pointer.at <= POINTING_LASTS:
            return self._pointed_at(found, self._in_base(self._pointer), now)
        if not wanted:
            return []
        return [name for name in found if words_in(name) == wanted] or found

    def calibrate(
        self, frame: str, in_frame: ArrayLike, in_base: ArrayLike, now: float
    ) -> FrameCalibration:
        """Place a frame from points (pairs, 3) measured both in it and in the base frame."""
        calibration = calibrate(in_frame, in_base)
        self.set_frame(frame, calibration.pose, now)
        return calibration

    def set_frame(self, frame: str, pose: ArrayLike, now: float) -> None:
        """Place a frame in the base frame. The objects in it count as having jumped."""
        _check_texts(frame)
        if frame == BASE:
            raise InputError("The base frame cannot be moved. Give the camera's frame a name.")
        if frame not in self.frames and len(self.frames) >= MAX_ENTRIES:
            raise InputError(f"There are {MAX_ENTRIES} frames already. Reuse a name.", "full")
        self.frames[frame] = poses.as_pose(pose, f"The pose of {frame}")
        for name, seen in self.objects.items():
            if seen.frame == frame:
                self.objects[name] = replace(seen, jumped_at=now)

    def set_features(self, values: Mapping[str, Value], now: float, *, fixed: bool = False) -> None:
        """Publish numbers, truths and categories. If one is refused, none is taken."""
        for name, value in values.items():
            _check_texts(name, *([value] if isinstance(value, str) else []))
            if not isinstance(value, str) and not math.isfinite(value):
                raise InputError(f"The feature {name} is {value}. Give a finite number.")
        self._make_room(self.features, values, now)
        for name, value in values.items():
            old = self.features.get(name)
            changed_at = old.changed_at if old and old.value == value else now
            self.features[name] = FeatureReading(value, fixed, now, changed_at)

    def feature(self, name: str, now: float) -> Value:
        """Raises missing_feature or stale_feature."""
        if name not in self.features:
            raise InputError(
                f"No feature is called {name}. Start the client that publishes it.",
                code="missing_feature",
            )
        reading = self.features[name]
        if not self._fresh(reading, now):
            raise InputError(
                f"{name} was last published {now - reading.at:.1f} s ago. Check that its client "
                "is running, or publish it as fixed if it holds until it is changed.",
                code="stale_feature",
            )
        return reading.value

    def describe(self, now: float) -> dict[str, Any]:
        """Plain data. Poses are in the base frame, and None for an uncalibrated frame."""

        def age(entry: Sighting | FeatureReading) -> dict[str, Any]:
            stale = not self._fresh(entry, now)
            return {"age": now - entry.at, "fixed": entry.fixed, "stale": stale}

        objects = {
            name: {
                "pose": self._in_base(seen).tolist() if seen.frame in self.frames else None,
                "frame": seen.frame,
                "attributes": seen.attributes,
                "size": seen.size,
                "hollow": seen.hollow,
                "symmetry": seen.symmetry,
                **age(seen),
            }
            for name, seen in self.objects.items()
        }
        return {
            "objects": objects,
            "features": {name: {"value": r.value, **age(r)} for name, r in self.features.items()},
            "frames": {name: pose.tolist() for name, pose in self.frames.items()},
        }

    def _sighting(self, name: str) -> Sighting:
        if name not in self.objects:
            raise InputError(
                f"No object is called {name}. Check that the camera's client is publishing it. "
                f"Known now: {', '.join(self.objects) or 'none'}.",
                code="missing_object",
            )
        return self.objects[name]

    def _fresh(self, entry: Sighting | FeatureReading, now: float) -> bool:
        return entry.fixed or now - entry.at <= self.max_age

    def _in_base(self, seen: Sighting) -> Array:
        if seen.frame not in self.frames:
            raise InputError(
                f"The frame {seen.frame} is not calibrated, so the robot cannot tell where things "
                "in it are. Calibrate it from three or more points.",
                code="uncalibrated_frame",
            )
        if seen.frame == BASE:
            return seen.pose.copy()
        return poses.compose(self.frames[seen.frame], seen.pose)

    def _jumps(self, before: Sighting, after: Sighting) -> bool:
        if before.frame == after.frame:
            first, second = before.pose, after.pose
        elif {before.frame, after.frame} <= self.frames.keys():
            first, second = self._in_base(before), self._in_base(after)
        else:
            return True
        explained = min(NOISE + HAND_SPEED * (after.at - before.at), FARTHEST_STEP)
        least = math.cos(LARGEST_TURN / 2)
        turned = abs(first[3:] @ second[3:]) < least and (
            abs(first[3:] @ poses.nearest_equivalent(second, first, after.symmetry)[3:]) < least
        )
        return bool(turned) or math.dist(first[:3], second[:3]) > explained

    def _pointed_at(self, names: list[str], place: Array, now: float) -> list[str]:
        """The nearest object, and any that is nearly as near."""
        visible = self.visible(now)
        away = {name: math.dist(visible[name][:3], place[:3]) for name in names if name in visible}
        within = min(POINTING_RANGE, min(away.values(), default=0) + NOISE)
        return sorted((name for name in away if away[name] <= within), key=away.__getitem__)

    def _make_room(self, entries: dict[str, Published], names: Iterable[str], now: float) -> None:
        """Drop the stalest entries, since a tracker may give every sighting a new name."""
        names = set(names)
        excess = len(entries) + sum(name not in entries for name in names) - MAX_ENTRIES
        if excess <= 0:
            return
        stale = [name for name in entries.keys() - names if not self._fresh(entries[name], now)]
        if len(stale) < excess:
            raise InputError(f"At most {MAX_ENTRIES} can be kept at once. Publish fewer.", "full")
        for name in sorted(stale, key=lambda name: entries[name].at)[:excess]:
            del entries[name]


def trait(attribute: str, value: str) -> str:
    """`colour=red` is the word "red", `dirty=yes` the word "dirty", and `dirty=no` none."""
    return {"yes": attribute, "true": attribute, "no": "", "false": ""}.get(value.casefold(), value)


def words_in(texts: str | Iterable[str]) -> set[str]:
    text = texts if isinstance(texts, str) else " ".join(texts)
    return set(re.findall(r"[^\W\d_]+|\d+", text.casefold()))


def _check_texts(*texts: str) -> None:
    for text in texts:
        if not 0 < len(text) <= MAX_TEXT:
            raise InputError(
                f"A name or attribute has {len(text)} characters; 1 to {MAX_TEXT} fit."
            )
