"""How a skill's demonstrations moved an object, which tells its expected motion from a slip."""

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.motion.contacts import Phase
from tutee.motion.curves import interpolate, lengths


class Handling(Struct):
    """One stretch of phases in which the tool carries or pushes an object."""

    name: str
    begin: Phase
    end: Phase
    is_held: bool
    poses: Array  # (phases, 7) the object in the tool's frame, at even phases from begin to end
    settles: bool = False  # whether it rose or sank from its taught place before the tool came
    is_steered: bool = False  # whether it was pushed a long way, straight and from behind

    def in_tool(self, count: int) -> Array:
        """(count, 7) `poses` at even phases of the whole motion."""
        known = np.linspace(self.begin, self.end, len(self.poses))
        table = interpolate(np.linspace(0, 1, count), known, self.poses)
        table[:, 3:] /= lengths(table[:, 3:])[:, None]
        return table

    @property
    def is_sound(self) -> bool:
        """For one that was read from a file."""
        return (
            self.begin <= self.end
            and self.poses.ndim == 2
            and self.poses.shape[1:] == (7,)
            and len(self.poses) > 0
            and bool((abs((self.poses[:, 3:] ** 2).sum(axis=1) - 1) < 0.1).all())
        )
