"""What a simulator tells of the things round its arm, and how they are rearranged."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from tutee.world.scene import Obstacle

Poses = Mapping[str, list[float]]  # by name: x y z qw qx qy qz, in the base frame


class SceneObject(Struct, frozen=True):
    """All of an object but its pose, in the terms of `world.publish`."""

    size: list[float] | None
    hollow: bool
    symmetry: int
    attributes: dict[str, str]
    obstacles: dict[str, Obstacle]  # in its own frame: whatever of it `size` does not cover


class Layout(Struct, frozen=True):
    objects: dict[str, SceneObject] = {}
    obstacles: dict[str, Obstacle] = {}  # that belong to no object


class SimulatedScene(Protocol):
    """Its methods are called on a thread of their own, while the driver ticks."""

    layout: Layout

    def poses(self) -> Poses:
        """Of every object in the layout."""

    def appearance(self) -> bytes:
        """What another process needs to render it. Nothing if the model has no camera."""

    def arrange(self, objects: Poses, reset: bool) -> None:
        """Puts these objects at these poses, at rest. With `reset`, the arm and everything else
        first go back to their start; the arm is disabled then."""
