"""Bends a skill's blocked path round what is in the way, within the freedom that it has.

An offset shifts the tool, which stays turned as it was taught, and swings the elbow of an arm with
a joint to spare. A search on a grid of offsets chooses the way round. The smallest smooth offset
that goes the same way is then found by cutting planes. The result is a spline of joint offsets,
which the player adds to a program of any model, in joints or in poses.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutee._native.collision import IGNORE
from tutee._native.spline import sample_spline
from tutee.arrays import Array
from tutee.motion.curves import interpolate, lengths
from tutee.planning.body_model import Floats
from tutee.planning.collision import ArmCollisions, Circumstances, CollisionError, Stretch
from tutee.planning.offset_search import Indices, OffsetGrid, SmoothOffsets
from tutee.planning.plan import Bend, Leg, MotionStep
from tutee.planning.rehearsal import Rehearsal, rehearse_step
from tutee.planning.scene_model import SceneElement, with_opening
from tutee.world import Kinematics

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Tuning:
    """Chosen on the random scenes of benchmarks/planning/bending.py. Lengths are in metres."""

    # To keep from things, tried in turn. With too little, a thin thing can slip between samples.
    clearances: tuple[float, ...] = (0.01, 0.02, 0.003)
    spacing: float = 0.0125  # of travel, between samples and between control points
    samples: tuple[int, int] = (48, 4000)  # the fewest and the most
    lever: float = 0.3  # that a radian of the joints counts as
    swing: float = 0.3  # the freedom of the elbow
    approach: float = 0.015  # of travel on each side of a fixed place, that has no freedom
    slope: float = 2.0  # the freedom that each metre of travel beyond that allows
    reach: int = 40  # samples before and after a blocked one, within which the search may stray
    along_cost: float = 3.0  # of an offset along the path, beside one across it
    tolerance: float = 0.003  # by which the tool may miss an offset, or exceed its freedom
    push: float = 0.001  # how far each cut lies beyond the boundary that it found
    first_nodes: int = 80  # of a sample's grid, that are checked together
    choice: int = 8  # free ones, after which the rest can wait
    cut_points: int = 16  # tried between a blocked offset and a free one
    rounds: int = 25  # of the search, and of cutting


TUNING = Tuning()


def find_bend(
    leg: Leg,
    avoids: SceneElement,
    given: Circumstances,
    collisions: ArmCollisions,
    kinematics: Kinematics,
    deadline: float,
) -> Bend | None:
    """None if no way round is found before the thread's `deadline`."""
    played = rehearse_step(leg.step, leg.start, kinematics)
    stretches = collisions.stretches(played.path, played.gripper, given)
    path = _SampledPath(played, stretches, leg.step, kinematics)
    for clearance in TUNING.clearances:
        path.keep_clear(clearance, avoids)
        way = _search(path, deadline)
        if way is None or (points := _smoothed(path, way, deadline)) is None:
            continue
        bent = played.path + sample_spline(points, played.phases.copy())
        with suppress(CollisionError):
            collisions.check(bent, played.gripper, given)
            strays = (kinematics.forward(bent) - kinematics.forward(played.path))[:, :3]
            return Bend(points, avoids, float(lengths(strays).max()))
    return None


class _SampledPath:
    """Owns samples of the taught path, their freedom, and how near things they may come.

    An offset is x y z and, for an arm of over six joints, a swing of the elbow.
    """

    def __init__(
        self,
        played: Rehearsal,
        stretches: Sequence[Stretch],
        step: MotionStep,
        kinematics: Kinematics,
    ) -> None:
        self._played, self._stretches, self._kinematics = played, stretches, kinematics
        self._allowed = [stretch.allowed for stretch in stretches]
        tool = kinematics.forward(played.path)[:, :3]
        steps = np.maximum(
            *(lengths(np.diff(x, axis=0)) for x in (tool, TUNING.lever * played.path))
        )
        travel = np.append(0, np.cumsum(steps + 1e-12))
        count = int(np.clip(travel[-1] / TUNING.spacing, *TUNING.samples))
        rows = np.interp(np.linspace(0, travel[-1], count), travel, np.arange(len(travel)))
        self.phases = np.interp(rows, np.arange(len(travel)), played.phases)
        self.joints = interpolate(rows, np.arange(float(len(travel))), played.path)
        self._stretch = np.searchsorted([s.rows.start for s in stretches], rows, "right") - 1
        openings = np.empty(len(travel))
        for stretch in stretches:
            openings[stretch.rows] = stretch.positions[:, -1]
        self._openings = openings[rows.round().astype(int)]
        self._swings = _spare_directions(self.joints, kinematics)
        self._poses = kinematics.forward(self.joints)
        headings = np.gradient(self._poses[:, :3], axis=0)
        self.headings = headings / np.maximum(lengths(headings), TUNING.spacing / 2)[:, None]

        freedom = step.freedom
        assert freedom
        fixed = np.interp(
            freedom.fixed_ranges(played.phases, played.gripper), played.phases, travel
        )
        fixed += [-TUNING.approach, TUNING.approach]
        self.fixed = np.interp(fixed, travel, played.phases)  # (ranges, 2) of phases
        begins, ends = fixed.T
        along = np.linspace(0, travel[-1], count)[:, None]
        from_fixed = np.maximum(begins - along, along - ends).min(axis=1).clip(0)
        metres = freedom.metres(self.phases, self.joints, step.is_pose, kinematics)
        # (samples, dimensions) what the demonstrations leave, and what is left near fixed places.
        self.scales = np.full((count, 4 if self._swings.any() else 3), TUNING.swing)
        self.scales[:, :3] = np.maximum(metres, TUNING.tolerance)[:, None]
        self.freedom = np.minimum(self.scales, TUNING.slope * from_fixed[:, None])
        self.is_fixed = from_fixed < 1e-9

    def keep_clear(self, clearance: float, avoids: SceneElement) -> None:
        """Of everything, but by no more than the taught path does where it is not blocked."""
        for index, stretch in enumerate(self._stretches):
            model, allowed, own = stretch.model, stretch.allowed, self._stretch == index
            wanted = np.where(allowed < IGNORE, allowed - np.float32(clearance), allowed)
            taught = with_opening(self.joints[own], self._openings[own])
            nearest = model.overlaps(taught, wanted)
            blocks = np.asarray((nearest > allowed).any(axis=1, keepdims=True))
            blocks[model.rows(avoids)] = True  # it may graze the path between two samples
            at_fixed = model.overlaps(taught[self.is_fixed[own]], wanted)
            nearest = np.where(blocks, at_fixed, nearest) + np.float32(TUNING.push)
            self._allowed[index] = np.minimum(nearest, allowed)

    def joint_offsets(self, phases: Array, offsets: Array) -> Array:
        """The change of the joints for an offset at each phase."""
        joints = interpolate(phases, self._played.phases, self._played.path)
        swings = interpolate(phases, self.phases, self._swings)
        return self._displace(joints, self._kinematics.forward(joints), swings, offsets)[0]

    def are_free(self, samples: Indices, offsets: Array, moves: Array | None = None) -> Mask:
        """Whether each offset is allowed at its sample. `moves` are its joints', if known."""
        is_free = lengths(offsets / (self.freedom[samples] + TUNING.tolerance)) <= 1
        if moves is None:
            taught = self.joints[samples], self._poses[samples], self._swings[samples]
            moves, errors = self._displace(*taught, offsets)
            is_free &= errors < TUNING.tolerance
        positions: Floats = with_opening(self.joints[samples] + moves, self._openings[samples])
        for index in np.unique(stretch := self._stretch[samples]):
            rows, model = stretch == index, self._stretches[index].model
            is_free[rows] &= ~model.collides(positions[rows], self._allowed[index])
        return np.asarray(is_free | self.is_fixed[samples])

    def _displace(
        self, joints: Array, poses: Array, swings: Array, offsets: Array
    ) -> tuple[Array, Array]:
        """The changes of the joints, and the metres by which they miss. It overwrites `poses`."""
        poses[:, :3] += offsets[:, :3]
        guesses = joints + swings * offsets[:, -1:] / TUNING.lever
        moved, errors = self._kinematics.refine(poses, guesses)
        return moved - joints, errors


def _spare_directions(joints: Array, kinematics: Kinematics) -> Array:
    """(samples, joints) a way to move the joints that leaves the tool where it is, or zeros."""
    if joints.shape[1] <= 6:
        return np.zeros_like(joints)
    directions = np.linalg.svd(kinematics.jacobian(joints))[2][:, -1]
    flips = np.where((directions[1:] * directions[:-1]).sum(axis=1) < 0, -1, 1)
    return np.asarray(directions * np.append(1, np.cumprod(flips))[:, None])


def _search(path: _SampledPath, deadline: float) -> Array | None:
    """A free offset (samples, dimensions) for each sample, near to those of its neighbours.

    A node counts as free until it is checked, which is once the best way so far is blocked near it.
    """
    way: Array = np.zeros_like(path.freedom)
    blocked = np.flatnonzero(~path.are_free(np.arange(len(way)), way, np.zeros_like(path.joints)))
    is_near = np.zeros(len(way), bool)
    for sample in blocked:
        is_near[max(sample - TUNING.reach, 0) : sample + TUNING.reach + 1] = True
    near, grid = np.flatnonzero(is_near), OffsetGrid(way.shape[1])
    if not len(near):
        return None
    offsets = path.freedom[near, None] * grid.nodes
    shares = offsets / path.scales[near, None]
    along = np.einsum("ijk,ik->ij", shares[..., :3], path.headings[near])
    costs = lengths(shares) ** 2 + TUNING.along_cost * along**2
    is_end = (np.diff(near, prepend=-2) > 1) | (np.diff(near, append=len(way) + 1) > 1)
    costs[np.ix_(is_end, grid.nodes.any(axis=1))] = np.inf

    known = np.zeros(len(near), int)  # how many of each sample's nodes have been checked

    def check(layer: int, node: int) -> bool:
        """Checks outward, past this node and until there is a choice. Whether any is free."""
        while known[layer] < len(grid.nodes) and time.thread_time() < deadline:
            new = slice(known[layer], max(2 * known[layer], 2 * node, TUNING.first_nodes))
            tried = offsets[layer, new]
            costs[layer, new][~path.are_free(np.full(len(tried), near[layer]), tried)] = np.inf
            known[layer] += len(tried)
            if np.isfinite(costs[layer, : known[layer]]).sum() >= TUNING.choice:
                return True
        return bool(known[layer] == len(grid.nodes) and np.isfinite(costs[layer]).any())

    layers, nodes = np.searchsorted(near, blocked), np.zeros(len(near), int)
    for _ in range(TUNING.rounds):
        # Those with the least freedom first, since they are the likeliest to have no way round.
        layers = layers[np.argsort(path.freedom[near[layers], 0], kind="stable")]
        if not all(check(layer, nodes[layer]) for layer in layers):
            return None
        if (found := grid.cheapest_way(costs)) is None:
            return None
        way[near] = offsets[np.arange(len(near)), nodes := found]
        if not len(layers := np.flatnonzero(~path.are_free(near, way[near]))):
            return way
    return None


def _smoothed(path: _SampledPath, way: Array, deadline: float) -> Array | None:
    """The control points of the smallest smooth bend that passes things as `way` does."""
    samples = np.arange(len(way))
    spline = SmoothOffsets(path.phases, path.scales, path.fixed)
    for _ in range(TUNING.rounds):
        points = spline.solve()
        bend = path.joint_offsets(spline.phases, points) * points.any(axis=1, keepdims=True)
        offsets = sample_spline(points, path.phases)
        blocked = samples[~path.are_free(samples, offsets, sample_spline(bend, path.phases))]
        if not len(blocked):
            return bend
        if time.thread_time() > deadline:
            break
        spline.require(blocked, *_cuts(path, way, blocked, offsets[blocked]))
    return None


def _cuts(path: _SampledPath, way: Array, samples: Indices, offsets: Array) -> tuple[Array, Array]:
    """For blocked offsets, half-spaces normal · offset ≥ least that lead the shortest way out.

    They face the free way at that sample or beside it, or else straight on. With only the first,
    a sudden step in the free way would be forced on the spline.
    """
    beside = np.clip(samples[:, None] + np.array([0, -2, 2], np.intp), 0, len(way) - 1)
    lines = np.hstack([way[beside] - offsets[:, None], offsets[:, None] / 2])
    shares = np.linspace(0, 1, TUNING.cut_points)
    tried = offsets[:, None, None] + shares[:, None] * lines[:, :, None]
    is_free = path.are_free(samples.repeat(tried[0, ..., 0].size), tried.reshape(-1, way.shape[1]))
    is_blocked = ~is_free.reshape(tried.shape[:-1])
    # It has to pass the last blocked point of the line.
    needed = (is_blocked * (shares + shares[1])).max(axis=2) * lengths(lines)
    needed[is_blocked[..., -1] | (lengths(lines) < TUNING.push)] = np.inf
    best = np.arange(len(samples)), needed.argmin(axis=1)
    normals = lines[best] / np.maximum(lengths(lines[best]), 1e-12)[:, None]
    depths = np.minimum(needed[best], lengths(lines[best])) + TUNING.push
    return normals, (normals * offsets).sum(axis=1) + depths
