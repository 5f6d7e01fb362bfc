"""Works out how a skill's path must shift, from sightings of its objects while it plays.

An object at rest moves the path as it would have at planning; see resting_object.py. Once the tool
handles it, its place is kept, and what counts is how it sits against the tool; see
handled_object.py.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.motion.canonical import GRIPPER_IDLE
from tutee.motion.contacts import Contact
from tutee.motion.correction import Shift, shifted
from tutee.motion.curves import at_phases, lengths
from tutee.motion.handled_object import HandledObject
from tutee.motion.handling import Handling
from tutee.motion.interactions import CLOSING, interactions
from tutee.motion.program import NOTHING
from tutee.motion.resting_object import RestingObject
from tutee.motion.tool_path import STILL, ToolPath
from tutee.motion.tracks import ObjectShape
from tutee.motion.trajectory import POSE_NAMES, Trajectory
from tutee.world import poses
from tutee.world.pose_filter import REPEAT

MAX_ROWS = 400  # of the tables by phase


@dataclass(frozen=True)
class Tuning:
    """Set on Meta-World's design tasks and tests/support/moving_jobs.py. Metres and seconds."""

    look: float = 0.025  # between two looks at the objects
    latency: float = 0.12  # that a sighting may have, unknown to us
    lever: float = 0.2  # what a radian counts for
    negligible: float = 0.001
    # How far the tool may be off a shifted path: where it acts, and for each metre from there.
    exact: float = 0.003
    funnel: float = 0.5
    passing: float = 0.03  # seconds of its own travel, which count too where it acts on the move
    grasp: float = 0.4  # from an object's origin, within which the tool may have closed on it


TUNING = Tuning()

PathFor = Callable[[dict[str, Array]], ToolPath]  # the path among objects at these places


class PathShift:
    """Owns what one run knows of its objects, and the path that this calls for.

    places     name -> where each object is taken to rest, or to have rested until it was handled
    contacts   of the skill. The tool must be on its path as each begins
    sightings  name -> earlier ones, which show the camera's noise
    unsettled  those whose places in teaching may be from before they had settled
    can_turn   whether the arm can turn the tool as it likes
    """

    def __init__(
        self,
        path_for: PathFor,
        places: dict[str, Array],
        handlings: Sequence[Handling],
        shapes: Mapping[str, ObjectShape],
        *,
        contacts: Sequence[Contact] = (),
        sightings: Mapping[str, Sequence[Array]] | None = None,
        unsettled: Collection[str] = (),
        can_turn: bool = True,
    ) -> None:
        self.places = dict(places)
        self._path_for = path_for
        path = path_for(self.places)
        self._planned = self._among_places = self._followed = _poses(path, len(path))
        self._phases = np.linspace(0, 1, len(path))
        self._resting = {
            name: RestingObject(
                pose,
                shapes.get(name, ObjectShape()),
                (sightings or {}).get(name, ()),
                name in unsettled,
            )
            for name, pose in places.items()
        }
        self._handled: dict[str, HandledObject] = {}
        guessed = [
            each
            for each in _grasps(path, places, shapes)
            if not any(each.begin < x.end and x.begin < each.end for x in handlings)
        ]
        known = sorted((*handlings, *guessed), key=lambda each: each.begin)
        for each in known:
            if each.name in places and each.name not in self._handled:
                next_begin = min((x.begin for x in known if x.begin > each.end), default=1.0)
                self._handled[each.name] = HandledObject(
                    each, next_begin, path, self._resting[each.name].shape.symmetry, can_turn
                )
        handled = [each.handling for each in self._handled.values()]
        self._tolerance = _tolerance(path, handled, [each.begin for each in contacts])
        # A door or a drawer leads the tool itself, so from this phase its sightings shift nothing.
        self._guided = {
            each.name: guide.begin
            for each in handled
            for guide in reversed(contacts)
            if guide.kind == "follow" and guide.begin < each.end and each.begin < guide.end
        }
        self._seen: dict[str, tuple[float, Array]] = {}  # the last sighting, and when it counted
        self._corrected_at: dict[str, Array] = {}  # where a handled one last changed the path
        self._tool: deque[tuple[float, float, Array]] = deque(maxlen=round(1 / TUNING.look))
        self._began = math.inf
        self._have_moved = self._has_news = False
        self._dismissed = NOTHING

    def note_tool(self, time: float, phase: float, pose: Array) -> None:
        """Call it at each look, before `see`."""
        self._tool.append((time, phase, pose))
        self._began = min(self._began, time)

    def see(self, name: str, pose: Array, time: float) -> None:
        """Takes a sighting from that time. The same one may be given again."""
        now, phase, tool = self._tool[-1]
        counted, last = self._seen.get(name, (-math.inf, pose))
        if self._is_guided(name) or (now - counted < REPEAT and np.array_equal(pose, last)):
            return
        self._seen[name] = now, pose
        resting, handled = self._resting[name], self._handled.get(name)
        if not (handled and self.is_handled(name)):
            if resting.see(pose, tool, now - self._began):
                self._move(name, resting.place)
        elif phase <= handled.until:
            steady = resting.steady
            corrected_at = self._corrected_at.setdefault(name, steady.pose)
            steady.add(pose)
            phases, tools = zip(
                *(self._tool_at(time - n * TUNING.latency) for n in range(3)), strict=True
            )
            if handled.see(pose, math.dist(steady.pose[:3], corrected_at[:3]), phases[0], tools):
                self._corrected_at[name], self._has_news = steady.pose, True

    def place(self, name: str, pose: Array) -> None:
        """Takes an object to rest there, whatever was seen of it before."""
        shape = self._resting[name].shape
        pose = poses.nearest_equivalent(pose, self.places[name], shape.symmetry)
        self._resting[name], self._dismissed = RestingObject(pose, shape, [pose]), NOTHING
        self._move(name, pose)

    @property
    def lost(self) -> list[str]:
        """The objects whose last sighting at rest was too far off to be believed."""
        return [name for name, each in self._resting.items() if each.is_lost]

    def is_handled(self, name: str) -> bool:
        """Whether the tool has begun to move it."""
        handled = self._handled.get(name)
        return bool(handled and self._phase >= handled.since) or self._is_guided(name)

    def gap(self, name: str) -> Array:
        """(3,) from an object at rest, or from its box if that is known, to the tool."""
        return self._resting[name].gap(self._tool[-1][2])

    def next_shift(self) -> Shift | None:
        """The path that is now called for, by phase, unless that is the one being followed.

        Offsets are x y z and a rotation vector. Give it to `follow` once it is taken up.
        """
        if not self._has_news:
            return None
        if self._have_moved:
            self._among_places = _poses(self._path_for(self.places), len(self._phases))
            self._have_moved = False
        path = self._among_places
        for each in self._handled.values():
            path = each.corrected(path)
        change = _offsets(self._followed, path)
        metres = lengths(change[:, :3]) + TUNING.lever * lengths(change[:, 3:])
        if metres[self._phases >= self._phase].max() >= TUNING.negligible:
            offsets = _offsets(self._planned, path)
            if not np.array_equal(offsets, self._dismissed):
                paces = [np.ones(len(path)), *(each.pace for each in self._handled.values())]
                return Shift(offsets, metres, self._tolerance, np.min(paces, axis=0))
        self._has_news = False
        return None

    def follow(self, shift: Shift) -> None:
        self._followed = shifted(self._planned, shift.offsets)

    def dismiss(self, shift: Shift) -> None:
        """Keeps to the path that is being followed, until something more changes."""
        self._dismissed = shift.offsets

    def _is_guided(self, name: str) -> bool:
        return self._phase >= self._guided.get(name, math.inf)

    def _move(self, name: str, pose: Array) -> None:
        self.places = self.places | {name: pose}
        self._have_moved = self._has_news = True

    @property
    def _phase(self) -> float:
        return self._tool[-1][1] if self._tool else 0.0

    def _tool_at(self, time: float) -> tuple[float, Array]:
        """Its phase and its pose."""
        later = self._tool[-1]
        for earlier in reversed(self._tool):
            if earlier[0] <= time:
                break
            later = earlier
        share = (time - earlier[0]) / (later[0] - earlier[0]) if later is not earlier else 0.0
        place = earlier[2][:3] + share * (later[2][:3] - earlier[2][:3])
        turn = (later if share > 0.5 else earlier)[2][3:]
        return earlier[1] + share * (later[1] - earlier[1]), np.concatenate([place, turn])


def _offsets(path: Array, other: Array) -> Array:
    """The inverse of `shifted`."""
    turns = poses.continuous(poses.multiply(other[:, 3:], poses.conjugate(path[:, 3:])))
    turns *= math.copysign(1, turns[:, 0].sum())
    return np.hstack([other[:, :3] - path[:, :3], poses.to_rotation_vectors(turns)])


def _poses(path: ToolPath, count: int) -> Array:
    table = np.hstack([path.places, path.turns])
    if len(table) != count:  # a model whose duration depends on its goal
        table = at_phases(table, np.linspace(0, 1, count))
    return table


def _grasps(
    path: ToolPath, places: dict[str, Array], shapes: Mapping[str, ObjectShape]
) -> list[Handling]:
    """For objects that were not tracked in teaching: each stays in the hand as it is grasped."""
    if np.ptp(path.gripper) < GRIPPER_IDLE:
        return []
    tool, time = _poses(path, len(path)), np.linspace(0, path.duration, len(path))
    played = Trajectory(time, tool, POSE_NAMES, gripper=path.gripper, objects=places, shapes=shapes)
    found = []
    for each in (each for each in interactions(played) if each.kind == "grasp"):
        begin, end = each.begin / path.duration, each.end / path.duration
        row = round(begin * (len(path) - 1))
        # The origin of a large object may be far from where the tool comes to take it.
        away = {name: lengths(path.places - pose[:3]) for name, pose in places.items()}
        taken = [n for n in away if row and away[n][row] < min(away[n].min() + 0.02, TUNING.grasp)]
        if name := each.object or min(taken, key=lambda name: away[name][row], default=None):
            # The gripper may be told to close while the tool is still arriving.
            arriving = away[name][row : row + path.rows_in(CLOSING) + 1]
            in_hand = poses.compose(poses.invert(tool[row + arriving.argmin()]), places[name])
            found.append(Handling(name, begin, end, True, in_hand[None]))
    return found


def _tolerance(path: ToolPath, handlings: Sequence[Handling], exact: Sequence[float]) -> Array:
    """By phase: least where the tool acts, and more with the travel that is left until then."""
    own, last = np.full(len(path), np.inf), len(path) - 1
    marks = [1, *exact, *(phase for each in handlings for phase in (each.begin, each.end))]
    own[np.round(np.multiply(marks, last)).astype(int)] = TUNING.exact
    own[np.abs(path.gripper_speeds) > STILL] = TUNING.exact
    own += TUNING.passing * path.speeds
    widening = TUNING.funnel * path.travel
    return np.asarray(np.minimum.accumulate((own + widening)[::-1])[::-1] - widening)
