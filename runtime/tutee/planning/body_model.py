"""Prepares an arm's shape for the native checker."""

import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tutee._native.collision import IGNORE, Checker, pack_body
from tutee._native.sphere_tree import build_tree
from tutee.arrays import Array
from tutee.world import poses
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.shapes.assembly import ancestry, chain_pose

Floats = NDArray[np.float32]

LANES = 8
ROUNDING = 1e-5  # metres added to each sphere, for the errors of single precision
SAMPLES = 48  # positions from which to tell which contacts the arm cannot avoid
ALWAYS_NEAR = 0.003  # metres; spheres overshoot a link by half of this


class BodyModel:
    """Owns the packed sphere trees. Parts are numbered as in `names`.

    `allowed` (parts, parts in whole lanes) is by how many metres two parts may overlap; only
    entries above the diagonal count.
    """

    def __init__(self, body: Body) -> None:
        self.body, self.parts = body, list(body.parts)
        self.joints = len(body.lower)
        self._range = np.array([[*body.lower, 0], [*body.upper, 1]])
        self.hand = max(i for i, frame in enumerate(body.frames) if frame.column < self.joints)
        # The checker's joints all move along z. These turn z to each frame's axis, the base last.
        self._turns = [*(_turn_z_to(frame.axis) for frame in body.frames), np.eye(4)]
        self._trees = [self._tree(part) for part in self.parts]
        self._levers = [self._lever(part) for part in self.parts]
        self.packed = self._pack()
        self.allowed = self._no_pairs()
        for pair in body.pairs:
            self.allowed[min(pair), max(pair)] = 0
        self.allowed = self.unavoidable(b"", self.allowed)

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    @cached_property
    def samples(self) -> Floats:
        """The same positions on every call, spread over the joints' range and the gripper's."""
        low, high = np.nan_to_num(self._range, neginf=-np.pi, posinf=np.pi)
        return np.asarray(np.random.default_rng(0).uniform(low, high, (SAMPLES, len(low))), "f")

    def is_on_hand(self, part: Part) -> bool:
        return self.hand in ancestry(self.body.frames, part.frame)

    def carrying(self, part: Part) -> Self:
        """The model with one more part, which must keep clear of all but the hand."""
        model = copy.copy(self)
        model.parts = [*self.parts, part]
        model._trees = [*self._trees, self._tree(part)]
        model._levers = [*self._levers, self._lever(part)]
        model.packed, model.allowed = model._pack(), model._no_pairs()
        count = len(self.parts)
        model.allowed[:count, :count] = self.allowed[:, :count]
        model.allowed[:count, count] = [IGNORE * self.is_on_hand(each) for each in self.parts]
        return model

    def hand_pose(self, joints: Array) -> Array:
        """Of the frame of the arm's last joint."""
        return self.frame_pose(self.hand, joints)

    def frame_pose(self, outermost: int, position: Array) -> Array:
        return chain_pose(self.body.frames, ancestry(self.body.frames, outermost), position)

    def unavoidable(self, obstacles: bytes, allowed: Floats) -> Floats:
        """`allowed`, raised for each pair that touches, or all but, wherever the joints are."""
        nearby = np.where(allowed < IGNORE, -ALWAYS_NEAR, allowed).astype("f")
        depths = []
        for position in self.samples:
            depths.append(Checker(self.packed, obstacles, nearby).depths(position[None]))
            nearby = np.where(depths[-1] > nearby, nearby, np.float32(IGNORE))
            if nearby.min() == IGNORE:
                return allowed
        usual = np.maximum(np.median(depths, axis=0) + ALWAYS_NEAR, allowed)
        return np.where(nearby < IGNORE, usual, allowed).astype("f")

    def _no_pairs(self) -> Floats:
        count = len(self.parts)
        return np.full((count, -(-count // LANES) * LANES), IGNORE, np.float32)

    def _spheres(self, part: Part) -> Array:
        """In the checker's frame."""
        return np.asarray(part.spheres @ self._turns[part.frame])

    def _origin(self, index: int) -> Array:
        frame = self.body.frames[index]
        origin = np.eye(4)
        origin[:3, :3] = poses.rotate(frame.origin[3:], np.eye(3)).T
        origin[:3, 3] = frame.origin[:3]
        return np.asarray(self._turns[frame.parent].T @ origin @ self._turns[index])

    @cached_property
    def _origins(self) -> list[Array]:
        return [self._origin(index) for index in range(len(self.body.frames))]

    def _tree(self, part: Part) -> bytes:
        return build_tree(self._spheres(part) + np.array([0, 0, 0, ROUNDING]))

    def _lever(self, part: Part) -> Array:
        """How far a unit of each frame's joint can move the centre of any of the part's spheres."""
        levers = np.zeros(len(self.body.frames))
        # Wherever the joints passed so far are, each centre is within `spread` of one of these.
        centres, spread = self._spheres(part)[:, :3], np.zeros(len(part.spheres))
        for index in ancestry(self.body.frames, part.frame):
            frame, origin = self.body.frames[index], self._origins[index]
            if frame.slides:
                low, high = self._travel(frame)
                levers[index] = 1
                centres = centres + np.array([0, 0, (low + high) / 2])
                spread = spread + abs(high - low) / 2
            else:
                spread = spread + np.hypot(centres[:, 0], centres[:, 1])
                levers[index] = max(spread.max(), ROUNDING)
                centres = centres * [0, 0, 1]
            centres = centres @ origin[:3, :3].T + origin[:3, 3]
        return levers

    def _travel(self, frame: Frame) -> Array:
        return np.asarray(frame.offset + frame.scale * self._range[:, frame.column])

    def _pack(self) -> bytes:
        """The checker numbers frames from the base, which is its frame 0."""
        frames = [(0, np.eye(4), False, 0, 0.0, 0.0)] + [
            (frame.parent + 1, origin, frame.slides, frame.column, frame.scale, frame.offset)
            for frame, origin in zip(self.body.frames, self._origins, strict=True)
        ]
        chains = [{BASE_FRAME, *ancestry(self.body.frames, part.frame)} for part in self.parts]
        return pack_body(
            frames,
            [(part.frame + 1, tree) for part, tree in zip(self.parts, self._trees, strict=True)],
            np.pad(np.transpose(self._levers), [(1, 0), (0, 0)]),
            [[max(one & other) + 1 for other in chains] for one in chains],
        )


def _turn_z_to(axis: Array) -> Array:
    """As a 4 × 4 transform."""
    x = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    x /= np.linalg.norm(x)
    turn = np.eye(4)
    turn[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return turn
