"""An arm's shape among the things of a scene: what touches what, and how deeply."""

import math
from collections.abc import Container, Mapping
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee._native.collision import IGNORE, Checker, pack_obstacle
from tutee.arrays import Array
from tutee.planning.body_model import BodyModel, Floats
from tutee.world import Scene, poses
from tutee.world.scene import MAX_OBSTACLES, Box, Obstacle

SLACK = 1e-4  # metres; a link that rests on a surface is not in it
OWN_CLEARANCE = 0.25  # the share of a clearance that links keep from each other
BEYOND = 200.0  # metres: the edges of the box that stands for all that is beyond a side


class SceneElement(NamedTuple):
    """What a link can touch. A side of the workspace has a name such as "-z", the floor."""

    kind: Literal["link", "side", "obstacle", "object"]
    name: str


FLOOR = SceneElement("side", "-z")
ANY_LINK = ""
ANY_OBJECT, ANY_OBSTACLE = SceneElement("object", ""), SceneElement("obstacle", "")

Pair = tuple[str, SceneElement]  # a link's name, and what it touches
Contacts = Mapping[Pair, float]  # metres by which each pair overlaps


class Hit(NamedTuple):
    row: float  # of the path, with a fraction
    pair: Pair


class SceneModel:
    """Owns the packed obstacles. Its methods change nothing, and threads can share it.

    A position is the arm's joints and then the gripper's opening. A table of overlaps has a row for
    each of `things` and a column for each link, in metres; a negative overlap is a clearance.
    `allowed` is the table that the methods use unless they are given another.
    """

    def __init__(self, body: BodyModel, scene: Scene) -> None:
        self.body, self.scene = body, scene
        corners = (*scene.lower.tolist(), *scene.upper.tolist())
        self._sides, packed_sides, at_sides = _sides(body, corners)
        solids = [*map(packed, scene.obstacles.values())]
        for box in scene.objects.values():
            solids += _packed_box(box)
        self.obstacles = packed_sides + b"".join(solids)
        self.allowed = np.zeros((len(at_sides) + len(solids), at_sides.shape[1]), np.float32)
        self.allowed[: len(at_sides)] = at_sides
        self.allowed[:, len(body.parts) :] = IGNORE
        self._lowered: dict[float, SceneModel] = {}

    @cached_property
    def things(self) -> list[SceneElement]:
        things = [*(SceneElement("link", name) for name in self.body.names), *self._sides]
        things += [SceneElement("obstacle", name) for name in self.scene.obstacles]
        for name, box in self.scene.objects.items():
            things += [SceneElement("object", name)] * len(_packed_box(box))
        return things

    @cached_property
    def _rows(self) -> dict[SceneElement, list[int]]:
        rows: dict[SceneElement, list[int]] = {}
        for row, thing in enumerate(self.things):
            for key in (thing, thing._replace(name="")):
                rows.setdefault(key, []).append(row)
        return rows

    def checker(self, allowed: Floats | None = None) -> Checker:
        return Checker(
            self.body.packed, self.obstacles, self.allowed if allowed is None else allowed
        )

    def collides(self, positions: ArrayLike, allowed: Floats | None = None) -> NDArray[np.bool_]:
        return self.checker(allowed).collides(as_rows(positions))

    def first_hit(self, path: ArrayLike, allowed: Floats | None = None) -> Hit | None:
        """Of a path that is straight between its rows."""
        if not (found := self.checker(allowed).first_contact(as_rows(path))):
            return None
        row, part, other = found
        return Hit(row, self.pair(other, part))

    def overlaps(self, positions: ArrayLike, allowed: Floats | None = None) -> Floats:
        """`allowed`, with each entry raised to the deepest overlap that the positions have."""
        return self.checker(allowed).depths(as_rows(positions))

    def contacts(self, positions: ArrayLike, allowed: Floats | None = None) -> dict[Pair, float]:
        """The pairs that overlap by more than is allowed, the deepest first."""
        allowed = self.allowed if allowed is None else allowed
        overlaps = self.overlaps(positions, allowed)
        found: dict[Pair, float] = {}
        for row, column in sorted(np.argwhere(overlaps > allowed), key=lambda at: -overlaps[*at]):
            found.setdefault(self.pair(row, column), float(overlaps[row, column]))
        return found

    def leaving(self, position: ArrayLike, allowed: Floats, resting: float) -> dict[Pair, float]:
        """How deep each pair that touches at the position may go, which is at least `resting`.

        Links that are in one thing may all go as deep as the deepest, or the arm could not swing
        out of something large.
        """
        contacts = self.contacts(position, allowed)
        most: dict[SceneElement, float] = {}
        for (_, thing), depth in contacts.items():
            most[thing] = max(most.get(thing, resting), depth + SLACK)
        return {pair: most[pair[1]] for pair in contacts}

    def room(self, clearance: float, ends: Floats | None = None) -> Floats:
        """The table that keeps this clearance, or as much of it as the positions `ends` have."""
        allowed = self.allowed.copy()
        is_link = np.arange(len(allowed))[:, None] < len(self.body.parts)
        allowed -= (allowed == 0) * clearance * np.where(is_link, OWN_CLEARANCE, 1)
        if ends is None:
            return allowed
        overlaps = self.overlaps(ends, allowed)
        return np.where(overlaps > allowed, overlaps + SLACK / 2, allowed)

    def allowing(self, contacts: Contacts, allowed: Floats | None = None) -> Floats:
        """`allowed`, with these overlaps allowed too."""
        allowed = np.array(self.allowed if allowed is None else allowed)
        names = self.body.names
        for (link, thing), depth in contacts.items():
            if link in names or link == ANY_LINK:
                entries = self.rows(thing), names.index(link) if link else slice(None)
                allowed[entries] = np.maximum(allowed[entries], depth)
        return allowed

    def rows(self, thing: SceneElement) -> list[int]:
        """A hollow object has several, and a thing that is not in the scene has none."""
        return self._rows.get(thing, [])

    def ignored(self) -> Floats:
        """The table that allows everything."""
        return np.full_like(self.allowed, IGNORE)

    def below(self, metres: float) -> "SceneModel":
        """With all but the arm and what it carries that much lower."""
        if metres not in self._lowered:
            self._lowered[metres] = SceneModel(self.body, self.scene.lowered(metres))
        return self._lowered[metres]

    def pair(self, row: int, column: int) -> Pair:
        return self.body.parts[column].name, self.things[row]


def deepest(*contacts: Contacts) -> dict[Pair, float]:
    """Every pair that is in any of them, at its greatest depth."""
    merged: dict[Pair, float] = {}
    for each in contacts:
        for pair, depth in each.items():
            merged[pair] = max(depth, merged.get(pair, depth))
    return merged


def without_targets(excused: Contacts, kept: Container[SceneElement] = ()) -> Contacts:
    """Leaves out the objects that the whole arm was excused from, but for those `kept`."""
    return {
        (link, thing): depth
        for (link, thing), depth in excused.items()
        if link != ANY_LINK or thing.kind != "object" or thing in kept
    }


def describe(thing: SceneElement) -> str:
    """As the object of "touches"."""
    if thing.kind == "side":
        return "the floor" if thing == FLOOR else f"the workspace's {thing.name} side"
    return (
        f"the arm's own link {thing.name}"
        if thing.kind == "link"
        else f"the {thing.kind} {thing.name}"
    )


def as_rows(positions: ArrayLike) -> Floats:
    return np.ascontiguousarray(np.atleast_2d(positions), np.float32)


def with_opening(joints: Array, opening: ArrayLike) -> Floats:
    """Positions, from joints (..., joints) and the gripper's opening at each."""
    positions = np.empty((*joints.shape[:-1], joints.shape[-1] + 1), np.float32)
    positions[..., :-1], positions[..., -1] = joints, opening
    return positions


@lru_cache(8)
def _sides(body: BodyModel, corners: tuple[float, ...]) -> tuple[list[SceneElement], bytes, Floats]:
    """The workspace's sides, packed, and the overlaps allowed with the links and with them."""
    sides, solids = [], b""
    for index, bound in enumerate(corners):
        if math.isfinite(bound):
            axis, outward = index % 3, 1 if index >= 3 else -1
            centre = body.body.frames[0].origin[:3].copy()
            centre[axis] = bound + outward * BEYOND / 2
            sides.append(SceneElement("side", f"{'-+'[outward > 0]}{'xyz'[axis]}"))
            solids += packed(Obstacle(tuple(centre), size=(BEYOND,) * 3))
    if not sides:
        return sides, solids, body.allowed
    allowed = np.full((len(body.parts) + len(sides), body.allowed.shape[1]), IGNORE, np.float32)
    allowed[len(body.parts) :, : len(body.parts)] = 0
    allowed = body.unavoidable(solids, allowed)  # such as the shoulder's, with a high floor
    allowed[: len(body.parts)] = body.allowed
    return sides, solids, allowed


@lru_cache(2 * MAX_OBSTACLES)
def packed(shape: Obstacle) -> bytes:
    radius, rotation = shape.radius or 0.0, shape.rotation or poses.IDENTITY[3:]
    if shape.length:
        return pack_obstacle(shape.centre, rotation, (radius, radius, shape.length / 2), 0, True)
    half = [edge / 2 for edge in shape.size or (0, 0, 0)]
    return pack_obstacle(shape.centre, rotation, half, radius, False)


@lru_cache(512)
def _packed_box(box: Box) -> list[bytes]:
    return list(map(packed, box.solids()))
