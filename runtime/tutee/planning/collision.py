"""Decides whether a motion may play: what the arm must keep clear of, and what it may touch.

An arm that already touches something may go no deeper, and once it is out it may not return.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutee._native.collision import IGNORE
from tutee._native.polyline import simplified
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.planning.body_model import BodyModel, Floats
from tutee.planning.carrying import CARRIED, IN_BOTTOM, SET_DOWN, Carrying
from tutee.planning.scene_model import (
    ANY_LINK,
    ANY_OBJECT,
    FLOOR,
    Contacts,
    Pair,
    SceneElement,
    SceneModel,
    deepest,
    describe,
    with_opening,
)
from tutee.robots import Robot
from tutee.world import Kinematics, Scene
from tutee.world.body import BASE_FRAME, CLOSED_BELOW, Body, closed_below

RESTING = 0.0025  # metres of overlap that a link shows when it only rests on a surface
INSIDE = 0.01  # metres of overlap beyond which the arm is in an obstacle, and not against it
LEAVING_STEP = 0.02  # radians after which a contact that is being left is measured again
OUTWARD = 0.1  # the least share of its travel by which a tool that leaves must get less deep
SPACING = 1e-3  # radians between the positions at which contacts are measured
CHORD_ERROR = 1e-4  # radians by which a path may leave the straight lines that are checked


class CollisionError(InputError):
    """`step` is the index of the step whose own path is blocked, where that is the cause."""

    def __init__(self, message: str, pair: Pair) -> None:
        super().__init__(message, "outside_workspace" if pair[1].kind == "side" else "collision")
        self.pair = pair
        self.step: int | None = None


@dataclass(frozen=True)
class Circumstances:
    """What a motion is checked against, besides its own path."""

    scene: Scene
    opening: float = 1.0  # of the gripper, as it begins
    excused: Contacts = field(default_factory=dict)


class Stretch(NamedTuple):
    """A part of a motion throughout which the same things are carried and may be touched."""

    rows: slice  # of the path
    positions: Floats
    model: SceneModel
    excused: Contacts
    allowed: Floats  # those, and the overlaps of the rest pose if the stretch is in that


class Checked(NamedTuple):
    after: Circumstances  # at the path's end, with what its grasps excuse
    overlaps: Contacts  # all that it was allowed


class ArmCollisions:
    """The arm's shape, and the rules for it. Its methods change nothing, and run on any thread."""

    def __init__(self, robot: Robot, kinematics: Kinematics, body: Body) -> None:
        self._rest, self._kinematics = robot.rest, kinematics
        self.carrying = Carrying(BodyModel(body))
        self.is_hand_reversible = self.carrying.is_reversible(kinematics)

    def model(self, scene: Scene) -> SceneModel:
        model = SceneModel(self.carrying.body_with(scene.carried), scene)
        fixed = [i for i, part in enumerate(model.body.parts) if part.frame == BASE_FRAME]
        model.allowed[len(model.body.parts) :, fixed] = IGNORE  # no motion would help
        if scene.carried and (fitted := scene.carried.fitted):
            rows = [thing in fitted for thing in model.things]
            model.allowed[rows, len(model.body.parts) - 1] = IGNORE
        return model

    def check(self, path: Array, gripper: Array | None, given: Circumstances) -> Checked:
        """Raises CollisionError unless the path (samples, joints) is free. `gripper` is what is
        commanded along it, NaN for nothing."""
        overlaps: list[Contacts] = []
        if given.scene.carried:  # it is still there while the fingers open
            start = with_opening(path[:1], given.opening)
            overlaps.append(self.carrying.excused(self.model(given.scene), start))
        for stretch in self.stretches(path, gripper, given):
            overlaps += (
                self._check_stretch(stretch),
                self.at_rest(stretch.model, path[stretch.rows]),
            )
        after = Circumstances(
            stretch.model.scene, float(stretch.positions[-1, -1]), stretch.excused
        )
        return Checked(after, deepest(stretch.excused, *overlaps))

    def check_grip(self, joints: Array, opening: float, given: Circumstances) -> None:
        """Raises CollisionError unless the fingers can go to that opening, or to an object."""
        model = self.model(given.scene)
        ends = with_opening(np.array([joints, joints]), [given.opening, opening])
        allowed = self.without_grasps(model, model.allowing(self.at_rest(model, joints[None])))
        allowed = model.allowing(model.leaving(ends[0], allowed, RESTING), allowed)
        if hit := model.first_hit(ends, allowed):
            raise self.refusal(model, hit.pair, joints)

    def contacts(
        self, path: Array, gripper: Array | None, given: Circumstances, clearance: float = 0.0
    ) -> Contacts:
        """Everything that the arm touches on the path without an excuse, or comes within
        `clearance` of, and how deeply."""
        stretches = self.stretches(path, gripper, given)
        return deepest(
            *(s.model.contacts(_spaced(s.positions), s.allowed - clearance) for s in stretches)
        )

    def overlap_with_bystanders(self, path: Array, gripper: Array, given: Circumstances) -> float:
        """How deep a path that grasps something takes the arm into any other object, whatever it
        is excused. 0 for a path that grasps nothing."""
        stretches = self.stretches(path, gripper, replace(given, excused={}))
        loads = {s.model.scene.carried.name for s in stretches if s.model.scene.carried}
        depths = (
            depth
            for s in (stretches if loads else ())
            for (link, thing), depth in s.model.contacts(_spaced(s.positions), s.allowed).items()
            if thing.kind == "object" and thing.name not in loads and link != CARRIED
        )
        return max(depths, default=0.0)

    def things_around(self, joints: Array, given: Circumstances) -> list[SceneElement]:
        """The obstacles and objects that the arm is inside. Fingers may close on an object, and
        what they carry may stand in one: a bin's real bottom is thinner than its model's."""
        model = self.model(given.scene)
        allowed = self.without_grasps(model, model.allowing(given.excused))
        allowed = np.maximum(allowed, np.float32(INSIDE))
        touched = [
            thing
            for link, thing in model.contacts(with_opening(joints, given.opening), allowed)
            if thing.kind == "obstacle" or (thing.kind == "object" and link != CARRIED)
        ]
        return list(dict.fromkeys(touched))

    def escapes(self, scene: Scene, touching: Contacts, path: Array) -> Contacts:
        """Excuses all links from each obstacle that the tool is inside, and leaves on this short
        path. The hand could not otherwise follow the tool past the middle of one."""
        around = {
            t for (_, t), depth in touching.items() if depth > INSIDE and t.kind == "obstacle"
        }
        if not around:
            return {}
        tool = self._kinematics.forward(path[[0, -1]])[:, :3]
        least_gain = OUTWARD * np.linalg.norm(tool[1] - tool[0])
        depths = {thing: scene.obstacles[thing.name].depth(tool) for thing in around}
        return {
            (ANY_LINK, thing): IGNORE
            for thing, (before, after) in depths.items()
            if before > INSIDE and before - after >= least_gain
        }

    def without_grasps(self, model: SceneModel, allowed: Floats) -> Floats:
        """`allowed`, with the fingers free to touch any object."""
        allowed = allowed.copy()
        allowed[np.ix_(model.rows(ANY_OBJECT), self.carrying.fingers)] = IGNORE
        return allowed

    def stretches(self, path: Array, gripper: Array | None, given: Circumstances) -> list[Stretch]:
        """The path, cut wherever it takes or leaves an object, and at the edge of the rest pose."""
        commands = np.full(len(path), np.nan) if gripper is None else gripper
        positions = with_opening(path, np.where(np.isnan(commands), given.opening, commands))
        load, threshold = given.scene.carried, closed_below(commands)
        if load and not (commands > load.opening).any():  # it only eases its grip
            threshold = CLOSED_BELOW
        was_closed = load is not None or given.opening < threshold
        closed = np.where(np.isnan(commands), was_closed, commands < threshold)
        grips = set(np.flatnonzero(np.diff(closed, prepend=was_closed)).tolist())
        rests = self._rest.share(path) if self._rest else np.zeros(len(path))
        cuts = sorted({0, *grips, *(np.flatnonzero(np.diff(rests)) + 1).tolist()})

        scene, excused = given.scene, given.excused
        pieces: list[tuple[slice, SceneModel]] = []
        for first, last in pairwise([*cuts, len(path)]):
            if first in grips:
                scene = self.carrying.released(scene, path[first])
                if closed[first]:
                    scene = self.carrying.grasped(self.model(scene), path[first])
            if scene.carried:
                held = first + np.flatnonzero(commands[first:last] < scene.carried.opening)
                positions[held, -1] = scene.carried.opening
            pieces.append((rows := slice(first, last + 1), model := self.model(scene)))
            excused = deepest(excused, self.carrying.excused(model, positions[rows][[0, -1]]))
        if given.scene.carried:
            excused = deepest(excused, self.carrying.gripping(given.scene.carried.name))

        return [
            Stretch(
                rows,
                positions[rows],
                model,
                excused,
                model.allowing(deepest(excused, self.at_rest(model, path[rows][:1]))),
            )
            for rows, model in pieces
        ]

    def at_rest(self, model: SceneModel, path: Array | None = None) -> Contacts:
        """The overlaps of the arm's rest pose, unless the path keeps away from that."""
        if not self._rest or not (share := 1 if path is None else self._rest.share(path).max()):
            return {}
        links = {
            (ANY_LINK, SceneElement("link", name)): self._rest.folding for name in model.body.names
        }
        floor = model.scene.lower[2]  # one above the base applies in full
        return links | {(ANY_LINK, FLOOR): share * self._rest.depth + floor if floor <= 0 else 0.0}

    def refusal(self, model: SceneModel, pair: Pair, joints: Array) -> CollisionError:
        link, thing = pair
        tool = "the tool at ({:.3f}, {:.3f}, {:.3f})".format(*self._kinematics.forward(joints))
        carried = model.scene.carried
        what = f"The carried {carried.name}" if carried and link == CARRIED else f"The link {link}"
        if thing.kind == "side":
            axis = "xyz".index(thing.name[1])
            bound = (model.scene.upper if thing.name[0] == "+" else model.scene.lower)[axis]
            side = "below the floor" if thing == FLOOR else "past the edge of the workspace"
            fact = f"would go {side} ({thing.name[1]} = {bound:g} m)"
        else:
            fact = f"would hit {describe(thing)}"
        return CollisionError(f"{what} {fact}, with {tool}. {ADVICE[thing.kind]}", pair)

    def _check_stretch(self, stretch: Stretch) -> Contacts:
        """Returns the overlaps that it has on its way out of what it began in."""
        model, path = stretch.model, simplified(stretch.positions, CHORD_ERROR)
        most = touching = _settling(model.leaving(path[0], stretch.allowed, RESTING))
        for piece in _short_pieces(path) if touching and len(path) > 1 else [path]:
            escapes = self.escapes(model.scene, touching, piece[:, :-1].astype(float))
            if hit := model.first_hit(
                piece, model.allowing({**touching, **escapes}, stretch.allowed)
            ):
                row = int(hit.row)
                place = piece[row] + (hit.row - row) * (piece[row + 1] - piece[row])
                raise self.refusal(model, hit.pair, place[:-1].astype(float))
            if touching:
                now = model.leaving(piece[-1], stretch.allowed, RESTING)
                touching = {p: min(depth, now[p]) for p, depth in touching.items() if p in now}
                touching |= {p: depth for p, depth in now.items() if (ANY_LINK, p[1]) in escapes}
                most = deepest(most, touching, escapes)
        return most


ADVICE: Mapping[str, str] = {
    "side": "Move the goal, record again, or change [workspace] in tutee.toml.",
    "link": "Move the goal, or guide the arm there and record that.",
    "obstacle": "Move the obstacle or the goal, or show a way round it.",
    "object": "Move the object or the goal. If the object has gone, remove it with world.forget.",
}


def _settling(touching: Contacts) -> dict[Pair, float]:
    """An object that lies deep in the model of a bin's bottom may sink a little as it is taken."""
    return {
        (link, thing): depth
        + RESTING * (link == CARRIED and thing.kind == "object" and SET_DOWN < depth < IN_BOTTOM)
        for (link, thing), depth in touching.items()
    }


def _spaced(path: Floats) -> Floats:
    """Its rows, leaving out those that are hardly past the one before."""
    along = np.cumsum(np.abs(np.diff(path, axis=0)).max(axis=1, initial=0), dtype=float)
    return np.asarray(path[np.diff(np.append(0, along) // SPACING, prepend=-1) > 0])


def _short_pieces(path: Floats) -> Iterator[Floats]:
    """The same path, in consecutive pieces of about LEAVING_STEP."""
    along = np.append(0, np.cumsum(np.abs(np.diff(path, axis=0)).max(axis=1) + 1e-9, dtype=float))
    marks = np.arange(0, along[-1], LEAVING_STEP)
    places = np.union1d(along, marks)
    dense = np.column_stack([np.interp(places, along, column) for column in path.T]).astype("f")
    for first, last in pairwise([*np.searchsorted(places, marks), len(places) - 1]):
        yield dense[first : last + 1]
