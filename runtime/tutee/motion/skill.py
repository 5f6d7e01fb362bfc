"""What every skill can do, whichever model is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from tutee._native.controller import Controller
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.motion.canonical import canonical_names, read_position
from tutee.motion.closed_loop import ClosedLoop
from tutee.motion.contacts import Contact, force_table
from tutee.motion.curves import at_phases, rms_distance, size_of, spline_through
from tutee.motion.path_shift import MAX_ROWS, PathShift
from tutee.motion.program import (
    ControllerSpec,
    assemble,
    ramp_for,
    read_seconds,
    roll_out,
    slowed,
    spline_spec,
    start_controller,
)
from tutee.motion.skill_record import FitReport, Lesson, SkillRecord, decode, encode, require
from tutee.motion.tool_path import ToolPath
from tutee.motion.tracks import ObjectShape
from tutee.motion.trajectory import POSE_NAMES, Trajectory, is_pose
from tutee.world import poses

Vias = Sequence[tuple[float, ArrayLike]]
Objects = Mapping[str, ArrayLike]
Symmetries = Mapping[str, int]

MAX_VIAS = 100
FORCE_ROWS = 4000
MODELS: dict[str, type["Skill"]] = {}  # a subclass enters by naming its `model`


class Skill(ABC):
    """A learned motion. It never changes; `fit` makes one.

    Positions, given and returned, are in the order of `names`.
    """

    model: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "model" in vars(cls):
            MODELS[cls.model] = cls

    @staticmethod
    @abstractmethod
    def learn(demos: list[Trajectory]) -> Lesson:
        """Fits clean, canonical demonstrations. Keyword parameters are `fit`'s options."""

    def _check(self) -> None:  # noqa: B027
        """`require`s of stored parameters every shape that `_plan` and the controller rely on."""

    def _plan(
        self, start: Array | None, goal: Array | None, duration: float, objects: dict[str, Array]
    ) -> ControllerSpec:
        """The body for one run. Start and goal are canonical, or None if left as taught.

        A model may ignore them: the controller makes up whatever its path's ends lack. Unless it
        says otherwise, it follows the lesson's path.
        """
        path, gripper = self._lesson.path, self._lesson.gripper
        return spline_spec(spline_through(path), path, ramp_for(self.duration), gripper)

    def __init__(self, record: SkillRecord) -> None:
        self._record = record
        self._lesson = record.lesson
        self.names = list(record.names)
        self.is_pose = is_pose(self.names)
        self.duration = float(record.lesson.duration)
        self.frames = list(record.lesson.frames)
        self.other_frames = record.lesson.other_frames
        self.contacts = list(record.lesson.contacts)
        self.handlings = list(record.lesson.handlings)
        self.symmetries = {name: each.symmetry for name, each in record.lesson.shapes.items()}
        self._columns = [self.names.index(name) for name in canonical_names(self.names)]

    def __repr__(self) -> str:
        return f"Skill({self.model} of {' '.join(self.names)}, {self.duration:.3g} s)"

    @property
    def start(self) -> Array:
        return self._from_canonical(self._read("start", self._from_canonical(self._lesson.path[0])))

    @property
    def goal(self) -> Array:
        return self._from_canonical(self._read("goal", self._from_canonical(self._lesson.path[-1])))

    @property
    def places(self) -> dict[str, Array]:
        """The pose of each of `frames` in teaching, on average."""
        return dict(zip(self.frames, self._lesson.parameters.get("places", ()), strict=False))

    @property
    def report(self) -> FitReport:
        lesson = self._lesson
        return FitReport(
            model=self.model,
            demonstrations=self._record.demonstrations,
            size=size_of(lesson.path),
            error=float(lesson.error),
            spread=0.0 if lesson.spread is None else rms_distance(lesson.spread),
            set_aside=list(lesson.set_aside),
        )

    def spread(self, phases: ArrayLike) -> Array:
        """The demonstrations' standard deviation (phases, dimensions), at phases from 0 to 1."""
        at, table = np.array(phases, dtype=np.float64, ndmin=1), self._lesson.spread
        if table is None:
            return np.zeros((len(at), len(self.names)))
        return self._from_canonical(at_phases(table, at))

    @property
    def most_force(self) -> float:
        """The greatest force that it exerts, in newtons."""
        return max((float(each.forces.max()) for each in self.contacts), default=0.0)

    def force(self, phases: ArrayLike) -> Array:
        """(phases, 3) newtons that the tool exerts, in the base frame, at phases from 0 to 1."""
        table = force_table(self.contacts, FORCE_ROWS)
        at = np.array(phases, dtype=np.float64, ndmin=1)
        return at_phases(table, at)

    def with_contacts(self, contacts: list[Contact]) -> Self:
        return self.with_lesson(contacts=contacts)

    def with_tool_turned(self, radians: float) -> Self:
        """About its own z, throughout. For a skill that has frames."""
        turn = poses.from_yaw(radians)
        back = poses.invert(turn)
        return self.with_lesson(
            path=poses.compose(self._lesson.path, turn),
            handlings=[
                structs.replace(each, poses=poses.compose(back, each.poses))
                for each in self.handlings
            ],
        )

    def with_lesson(self, **changes: Any) -> Self:
        lesson = structs.replace(self._lesson, **changes)
        return type(self)(structs.replace(self._record, lesson=lesson))

    def program(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        via: Vias | None = None,
        objects: Objects | None = None,
        symmetry: Symmetries | None = None,
    ) -> Array:
        """One run of the skill, as a flat array for a controller. What is left out is as taught.

        via      (phase, position) pairs to pass through, with phases between 0 and 1
        objects  name -> x y z qw qx qy qz, for each of `frames`
        symmetry name -> how many turns about its z look the same, or 0 for a round thing
        """
        taught = self._lesson.path
        first = None if start is None else self._read("start", start)
        last = None if goal is None else self._read("goal", goal, near=taught[-1])
        seconds = self.duration if duration is None else read_seconds("duration", duration)
        near_first = first if start is None else self._read("start", start, near=taught[0])
        spec = self._plan(near_first, last, seconds, self.nearest_turns(objects or {}, symmetry))
        first = spec.path[0] if first is None else first
        last = spec.path[-1] if last is None else last
        make = partial(assemble, spec, self._columns, self.is_pose, first, last, seconds)
        program = make() if via is None or len(via) == 0 else make(_via_offsets(make(), via))
        # A force is exerted at the pace that was shown with it.
        if spec.slowness is None or duration is not None or self.contacts:
            return program
        return slowed(program, spec.slowness)

    def controller(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        via: Vias | None = None,
        objects: Objects | None = None,
        symmetry: Symmetries | None = None,
    ) -> Controller:
        """A run to step through: `step(dt)`, `position`, `velocity`, `set_goal(goal)`, `done`."""
        return start_controller(self.program(start, goal, duration, via, objects, symmetry))

    def closed_loop(
        self,
        objects: Objects,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        via: Vias | None = None,
        symmetry: Symmetries | None = None,
    ) -> ClosedLoop:
        """A run that follows its objects, whose poses it is given in each `step(dt, objects)`."""
        if not self.is_pose:
            raise InputError(
                "Only a motion of the tool's pose can follow objects. Fit it from demonstrations "
                "with the columns x y z qw qx qy qz, or move its goal with `controller().set_goal`."
            )
        places = self.nearest_turns(objects, symmetry) or self.places
        # Having chosen a turn, it keeps to that however far the object turns.
        program = partial(
            self.program, start, goal, duration, via, symmetry=dict.fromkeys(places, 1)
        )
        shapes = {
            name: structs.replace(self._lesson.shapes.get(name, ObjectShape()), symmetry=turns)
            for name, turns in self._read_symmetry(symmetry).items()
        }
        shift = PathShift(
            lambda places: ToolPath.of(program(places), self.names, None, MAX_ROWS),
            places,
            self.handlings,
            shapes,
            contacts=self.contacts,
            unsettled=places.keys() - {each.name for each in self.handlings if not each.settles},
        )
        return ClosedLoop(program(places), shift, self._columns)

    def nearest_turns(
        self, objects: Objects, symmetry: Symmetries | None = None
    ) -> dict[str, Array]:
        """Its frames' poses among these, each in the equivalent turn nearest to the taught."""
        found, symmetries = self._read_objects(objects), self._read_symmetry(symmetry)
        for name in found.keys() & symmetries.keys():
            found[name] = poses.nearest_equivalent(found[name], self.places[name], symmetries[name])
        return found

    def rollout(
        self,
        start: ArrayLike | None = None,
        goal: ArrayLike | None = None,
        duration: float | None = None,
        dt: float = 0.001,
        via: Vias | None = None,
        objects: Objects | None = None,
        symmetry: Symmetries | None = None,
    ) -> Trajectory:
        """A whole run, sampled every `dt` seconds until it has arrived."""
        as_taught = all(each is None for each in (start, goal, duration, via, objects))
        program = (
            self._program
            if as_taught
            else self.program(start, goal, duration, via, objects, symmetry)
        )
        return roll_out(program, self.names, dt)

    def to_bytes(self) -> bytes:
        return encode(self._record)

    @staticmethod
    def from_bytes(data: bytes) -> "Skill":
        record = decode(data)
        require(record.model in MODELS, f"its model, {record.model!r}, is unknown")
        skill = MODELS[record.model](record)
        skill._check()
        return skill

    @cached_property
    def _program(self) -> Array:
        return self.program()

    def _parameter(self, name: str, *shape: int | None) -> Array:
        """One of the model's arrays, which must have this shape; None stands for any length."""
        require(name in self._lesson.parameters, f"it has no {name}")
        array = self._lesson.parameters[name]
        fits = array.ndim == len(shape) and all(
            length > 0 and wanted in (None, length)
            for wanted, length in zip(shape, array.shape, strict=True)
        )
        require(fits, f"its {name} has the shape {array.shape}")
        return array

    def _read(self, what: str, position: ArrayLike, near: Array | None = None) -> Array:
        return read_position(what, position, self._columns, self.is_pose, near)

    def _read_objects(self, objects: Objects) -> dict[str, Array]:
        return {
            name: read_position(f"pose of {name}", objects[name], range(len(POSE_NAMES)), True)
            for name in self.frames
            if name in objects
        }

    def _read_symmetry(self, symmetry: Symmetries | None) -> dict[str, int]:
        for name, turns in (symmetry or {}).items():
            if not isinstance(turns, int | np.integer) or turns < 0:
                raise InputError(
                    f"The symmetry of {name} is {turns!r}. Give how many turns about z look the "
                    "same, such as 4 for a cube, or 0 for a round thing."
                )
        return self.symmetries | dict(symmetry or {})

    def _from_canonical(self, positions: Array) -> Array:
        return positions.take(np.argsort(self._columns), axis=-1)


def _via_offsets(program: Array, via: Vias) -> Array:
    """Rows of (phase, offset) that bend the program's run through the via-points."""
    try:
        points = sorted(((float(at), position) for at, position in via), key=lambda pair: pair[0])
    except (TypeError, ValueError) as error:
        raise InputError("Give via-points as a list of (phase, position) pairs.") from error
    phases = [0, *(at for at, _ in points), 1]
    gaps = np.diff(phases)
    if len(points) > MAX_VIAS or not (gaps >= 1e-3).all():
        raise InputError(
            f"The via-points' phases are {phases[1:-1]}. Give at most {MAX_VIAS}, all different, "
            "and between 0 and 1; move the ends with `start` and `goal`."
        )
    controller = start_controller(program)
    rows = np.zeros((len(phases), 1 + controller.dimensions))
    rows[-1, 0] = 1
    for row, gap, (_, position) in zip(rows[1:], gaps, points, strict=False):
        controller.step(gap * controller.duration)
        row[0], row[1:] = controller.phase, controller.offset_to(position)
    return rows
