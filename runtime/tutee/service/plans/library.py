"""The stored plans: their steps, and what each was learned from."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tutee import store
from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.doubts import NO_ANSWERS, Answers, Doubt
from tutee.plans.edits import Amendment, PlacementCorrection, StepEdit
from tutee.plans.feature_states import States
from tutee.plans.goal_check import EndState
from tutee.plans.goals import GoalAnswer
from tutee.plans.recovery import Recovery
from tutee.plans.situation import Event
from tutee.plans.things import Point
from tutee.service.core.names import look_up
from tutee.service.core.storage import Storage

T = TypeVar("T")


class PlanTraining(Struct, frozen=True):
    """All that the teacher has shown or said of a plan, beside its steps."""

    demos: tuple[bytes, ...] = ()  # each a packed list of Event
    examples: tuple[bytes, ...] = ()  # each a packed GoalExample; with any, the plan is its goal
    verdicts: tuple[GoalAnswer, ...] = ()
    amendments: tuple[Amendment, ...] = ()  # made again whenever it is learned again
    recoveries: tuple[Recovery, ...] = ()
    kinds: tuple[str, ...] = ()  # of the things that were in view as it was taught
    area: tuple[Point, ...] = ()  # two corners of the box that they were in
    answers: Answers = NO_ANSWERS  # to questions about its doubts
    doubts: tuple[Doubt, ...] = ()  # that are still open
    end: EndState = EndState()
    states: States = {}

    @property
    def checked_end(self) -> EndState:
        """What was so after the demonstrations need not be once the teacher takes things out."""
        is_reduced = any(
            not each.other if isinstance(each, PlacementCorrection) else each.how == "replace"
            for each in self.amendments
        )
        return EndState() if is_reduced else self.end


UNTRAINED = PlanTraining()


class PlanLibrary:
    """Owns the stored plans, and which one was last defined, taught or run."""

    def __init__(self, storage: Storage) -> None:
        self.steps = storage.entries("macro", list[s.Step])
        self._training = storage.entries("job", PlanTraining)
        self._storage = storage
        self._last: str | None = None

    @property
    def has_last(self) -> bool:
        return self._last in self.steps

    def mark_used(self, name: str) -> None:
        self._last = name

    def find(self, name: str | None) -> str:
        """A plan's name as it is stored; by default, that of the one used last."""
        if not (name := name or self._last):
            raise InputError("Which plan do you mean? Say its name.", "unknown_macro")
        return look_up(name, self.steps, "macro")

    def training(self, name: str) -> PlanTraining:
        return self._training.get(name, UNTRAINED)

    def taught_areas(self) -> list[Point]:
        """Corners of the boxes that things were in while plans were taught."""
        return [corner for training in self._training.values() for corner in training.area]

    def steps_of(self, plans: Iterable[str]) -> dict[str, list[s.Step]]:
        return {name: self.steps[name] for name in plans if name in self.steps}

    async def save(
        self,
        summary: str,
        name: str,
        steps: Sequence[s.Step] | None,
        training: PlanTraining,
        *also: store.Edit,
        kind: store.ChangeKind,
    ) -> None:
        """The caller holds the storage's lock. With no steps, the plan is removed."""
        try:  # what was learned has not been through a request's checks, and must load again
            unpacked([packed((steps or [], training))], tuple[list[s.Step], PlanTraining])
        except msgspec.ValidationError as error:
            raise InputError(f"{name} cannot be stored: {error}. Use shorter names.") from error
        await self._storage.commit(
            summary,
            self.steps.edit(name, None if steps is None else list(steps)),
            self._training.edit(name, None if training == UNTRAINED else training),
            *also,
            kind=kind,
        )
        self.mark_used(name)

    async def rename(self, name: str, to: str) -> None:
        """The caller holds the storage's lock."""
        also = self.steps.edit(name, None), self._training.edit(name, None)
        steps = self.steps[name]
        training = self.training(name)
        callers = self.follow_rename(name, to)
        await self.save(
            f"renaming {name} to {to}", to, steps, training, *also, *callers, kind="edit"
        )

    def follow_rename(self, old: str, new: str) -> Iterator[store.Edit]:
        """Every plan that plays the skill, with all that it would be learned from again."""

        def shown(demo: bytes) -> bytes:
            (events,) = unpacked([demo], list[Event])
            return packed([replace(e, action=_renamed(e.action, old, new)) for e in events])

        def amendment(each: Amendment) -> Amendment:
            is_at = isinstance(each, StepEdit) and (each.step or "").casefold() == old.casefold()
            return replace(each, step=new) if is_at else each

        def recovery(each: Recovery) -> Recovery:
            return replace(each, about=new) if each.about == old else each

        for name, steps in self.steps.items():
            if (changed := _renamed(steps, old, new)) != steps:
                yield self.steps.edit(name, changed)
        for name, training in self._training.items():
            followed = replace(
                training,
                demos=tuple(map(shown, training.demos)),
                amendments=tuple(map(amendment, training.amendments)),
                recoveries=tuple(map(recovery, training.recoveries)),
            )
            followed = _renamed(followed, old, new)
            if followed != training:
                yield self._training.edit(name, followed)


def _renamed(value: T, old: str, new: str) -> T:
    """With the skill renamed wherever it is named, at any depth."""
    if isinstance(value, tuple | list):
        return cast(T, type(value)(_renamed(each, old, new) for each in value))
    if not isinstance(value, Struct):
        return value
    fields = {name: _renamed(each, old, new) for name, each in asdict(value).items()}
    key = "name" if isinstance(value, s.Run) else "unused" if isinstance(value, s.Which) else ""
    if (fields.get(key) or "").casefold() == old.casefold():
        fields[key] = new
    return cast(T, replace(value, **fields))


def packed(value: object) -> bytes:
    """Compressed, since a demonstration holds the whole world twice for each step."""
    return zlib.compress(msgspec.msgpack.encode(value))


def unpacked(bodies: Iterable[bytes], type_: type[T]) -> list[T]:
    return [msgspec.msgpack.decode(zlib.decompress(body), type=type_) for body in bodies]
