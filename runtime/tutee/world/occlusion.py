"""Tells an object that the hand hides from one that has gone, or whose camera has."""

import math

from tutee.arrays import Array
from tutee.world.objects import World

# Metres from an object within which the hand may hide it: from any side; and across and above it.
HIDES_NEAR, HIDES_ACROSS, HIDES_ABOVE = 0.12, 0.08, 0.3
HIDES_EARLY = 0.5  # seconds before the hand gets there
SAME_FRAME = 0.1  # seconds within which a client publishes all that one frame showed


class Occlusion:
    """Owns, for one motion, when the hand was last where it might hide each object."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._hidden_at: dict[str, float] = {}
        self._covered: set[str] = set()  # at the last look, which may have been before a pause

    def note(self, name: str, gap: Array, now: float) -> None:
        """Call it at each look. `gap` is from the object to the tool."""
        seen = self._world.objects.get(name)
        was_just_seen = seen and (seen.fixed or now - seen.at < HIDES_EARLY)
        was_just_hidden = now - self._hidden_at.get(name, -math.inf) < HIDES_EARLY
        if _may_hide(gap) and (was_just_seen or was_just_hidden or name in self._covered):
            self._hidden_at[name] = now
            self._covered.add(name)
        else:
            self._covered.discard(name)

    def explains(self, name: str, tool: Array, now: float) -> bool:
        """Whether this stale object may be taken to be where it was. `tool` is a place."""
        is_near = now - self._hidden_at.get(name, -math.inf) < self._world.max_age
        return is_near and not self._is_camera_lost(name, tool, now)

    def _is_camera_lost(self, name: str, tool: Array, now: float) -> bool:
        """A client's is taken to be, if all that lay in the open went out of sight at once."""
        world = self._world
        if name in world.camera_objects:
            return now - world.frame_at > world.max_age
        times = [
            seen.at
            for other, seen in world.objects.items()
            for pose in world.recent(other)[-1:]
            if not (other == name or seen.fixed or _may_hide(tool - pose[:3]))
        ]
        return bool(times) and abs(max(times) - world.objects[name].at) < SAME_FRAME


def _may_hide(gap: Array) -> bool:
    is_over = math.hypot(*gap[:2]) < HIDES_ACROSS and 0 < gap[2] < HIDES_ABOVE
    return bool(is_over or math.hypot(*gap) < HIDES_NEAR)
