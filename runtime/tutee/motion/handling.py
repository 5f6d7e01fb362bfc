"""How a skill's demonstrations moved an object, which tells its expected motion from a slip."""

from msgspec import Struct

from tutee.arrays import Array
from tutee.motion.contacts import Phase


class Handling(Struct):
    """One stretch of phases in which the tool carries or pushes an object."""

    name: str
    begin: Phase
    end: Phase
    is_held: bool
    poses: Array  # (phases, 7) the object in the tool's frame, at even phases from begin to end
    settles: bool = False  # whether it rose or sank from its taught place before the tool came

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
