"""What is kept of a job beside its steps, which are a macro like any other."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tutee import store
from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.edits import Correction, How, rewritten
from tutee.plans.goals import GoalAnswer
from tutee.plans.interpreter import Checkpoint
from tutee.plans.recovery import Recovery
from tutee.plans.situation import Event, Point
from tutee.service.core.storage import Storage

T = TypeVar("T")


class Edit(Struct, frozen=True, tag="Edit"):
    steps: s.Steps
    how: How
    step: str | None


class Job(Struct, frozen=True):
    demos: tuple[bytes, ...] = ()  # each a packed list of Event
    examples: tuple[bytes, ...] = ()  # each a packed Example; with any, the plan is its goal
    verdicts: tuple[GoalAnswer, ...] = ()
    amendments: tuple[Edit | Correction, ...] = ()  # made again whenever it is learned again
    recoveries: tuple[Recovery, ...] = ()
    kinds: tuple[str, ...] = ()  # of the things that were in view as it was taught
    area: tuple[Point, ...] = ()  # two corners of the box that they were in


class Unfinished(Struct):
    """A run that may be continued."""

    what: str
    steps: s.Steps  # written out
    plans: dict[str, list[s.Step]]  # that they came from, the outermost first, as those were
    checkpoint: Checkpoint = msgspec.field(name="bookmark")
    skills: dict[str, int] = {}  # the version of each that it may play, as it began
    places: dict[str, list[float]] = {}  # likewise


class PlanLibrary:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.steps = storage.entries("macro", list[s.Step])
        self.jobs = storage.entries("job", Job)
        self.last: str | None = None  # the plan that was last defined, taught or run

    def taught_areas(self) -> list[Point]:
        """Corners of the boxes that things were in while plans were taught."""
        return [corner for job in self.jobs.values() for corner in job.area]

    def as_they_are(self, plans: Iterable[str]) -> dict[str, list[s.Step]]:
        return {name: self.steps[name] for name in plans if name in self.steps}

    async def save(
        self,
        summary: str,
        name: str,
        steps: Sequence[s.Step] | None,
        job: Job,
        *also: store.Edit,
        kind: store.ChangeKind,
    ) -> None:
        """The caller holds the storage's lock. With no steps, the plan is removed."""
        try:  # what was learned has not been through a request's checks, and must load again
            unpacked([packed((steps or [], job))], tuple[list[s.Step], Job])
        except msgspec.ValidationError as error:
            raise InputError(f"{name} cannot be stored: {error}. Use shorter names.") from error
        await self.storage.commit(
            summary,
            self.steps.edit(name, None if steps is None else list(steps)),
            self.jobs.edit(name, None if job == Job() else job),
            *also,
            kind=kind,
        )
        self.last = name

    def follow_rename(self, old: str, new: str) -> Iterator[store.Edit]:
        """Every plan that plays the skill, with all that it would be learned from again."""

        def renamed(steps: Sequence[s.Step]) -> s.Steps:
            return rewritten(steps, lambda _, step: [_renamed(step, old, new)])

        def shown(demo: bytes) -> bytes:
            (events,) = unpacked([demo], list[Event])
            return packed([replace(e, action=_renamed(e.action, old, new)) for e in events])

        def amendment(each: Edit | Correction) -> Edit | Correction:
            if isinstance(each, Correction):
                return each
            step = new if each.step and each.step.casefold() == old.casefold() else each.step
            return replace(each, steps=renamed(each.steps), step=step)

        def recovery(each: Recovery) -> Recovery:
            about = new if each.about == old else each.about
            return replace(each, steps=renamed(each.steps), about=about)

        for name, steps in self.steps.items():
            if (changed := list(renamed(steps))) != steps:
                yield self.steps.edit(name, changed)
        for name, job in self.jobs.items():
            followed = replace(
                job,
                demos=tuple(map(shown, job.demos)),
                amendments=tuple(map(amendment, job.amendments)),
                recoveries=tuple(map(recovery, job.recoveries)),
            )
            if followed != job:
                yield self.jobs.edit(name, followed)


def _renamed(step: s.Step, old: str, new: str) -> s.Step:
    is_it = isinstance(step, s.Run) and step.name.casefold() == old.casefold()
    return replace(step, name=new) if is_it else step


def packed(value: object) -> bytes:
    """A demonstration says all of the world twice a step, and little of it changes."""
    return zlib.compress(msgspec.msgpack.encode(value))


def unpacked(bodies: Iterable[bytes], type_: type[T]) -> list[T]:
    return [msgspec.msgpack.decode(zlib.decompress(body), type=type_) for body in bodies]
