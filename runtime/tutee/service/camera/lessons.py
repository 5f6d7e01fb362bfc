"""Things by showing: "this is a cup", and the question about one whose identity is unsure."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct, structs

from tutee.errors import InputError
from tutee.protocol.methods import method
from tutee.protocol.types import Name
from tutee.service.arm.executor import Executor
from tutee.service.camera.feed import CameraFeed, DoubtsSeen
from tutee.service.core.events import Events
from tutee.service.core.names import look_up, spelled
from tutee.service.core.questions import Question, Questions
from tutee.service.core.storage import Storage
from tutee.vision import messages
from tutee.vision.messages import DoubtReport, Learned, Seen

TABLE = "the table"
ENOUGH_VIEWS = 3
MAX_VIEWS, MAX_LESSONS = 20, 200  # of one thing, and in all
LONGEST_NAME = 90  # characters, which leaves room for the number that each one is published with

Coordinate = Annotated[int, Meta(ge=0, lt=4096)]


class ThingLearned(Struct):
    text: str  # what it took for the thing, and what to do next
    thing: Seen
    views: int


class CameraLessons:
    """Owns the doubts that have been asked about."""

    def __init__(
        self,
        feed: CameraFeed,
        executor: Executor,
        questions: Questions,
        storage: Storage,
        events: Events,
    ) -> None:
        self._feed, self._lessons, self._executor = feed, feed.lessons, executor
        self._questions, self._storage = questions, storage
        self._doubts: set[int] = set()
        self._asked: set[int] = set()
        events.subscribe(DoubtsSeen, self._on_doubts)

    @method("camera.learn")
    async def learn(
        self, name: Name, pixel: tuple[Coordinate, Coordinate] | None = None
    ) -> ThingLearned:
        """Learns one view of an object on the table. `pixel` is its column and row in the image.
        Without `pixel`, it must be the only unknown object."""
        name = self._checked(name)
        thing, views = await self._store(name, messages.Learn(name, pixel)), len(self._keys(name))
        assert thing
        assert thing.size
        length, width, height = (round(100 * each) for each in thing.size)
        text = (
            f"I took the {thing.attributes['colour']} thing, {length} by {width} cm and {height} "
            f"cm high, for the {name}."
        )
        more = " Turn it, put it somewhere else, and show me again."
        return ThingLearned(text + more * (views < ENOUGH_VIEWS), thing, views)

    @method("camera.learn_table")
    async def learn_table(self) -> None:
        """Learns the table with nothing on it, in place of any earlier view of it."""
        await self._store("", messages.Learn("", None), replaces=self._keys(""))

    @method("camera.forget")
    async def forget(self, name: Name) -> None:
        """Removes every view of a thing, or of "the table"."""
        name = look_up(name, {each.name or TABLE for each in self._lessons.values()}, "thing")
        edits = (self._lessons.edit(key, None) for key in self._keys(name) or self._keys(""))
        summary = f"forgetting what {name if name == TABLE else f'a {name}'} looks like"
        await self._storage.commit(summary, *edits, kind="remove", subject=name)

    async def rename(self, name: str, to: str) -> int:
        """Its views join those of any thing that has the new name. Returns how many there are."""
        async with self._storage.lock:
            name, to = look_up(name, self._names, "thing"), self._checked(to)
            edits = [
                self._lessons.edit(key, structs.replace(self._lessons[key], name=to))
                for key in self._keys(name)
            ]
            await self._storage.commit(f"renaming the {name} to {to}", *edits, subject=to)
        return len(self._keys(to))

    def _checked(self, name: str) -> str:
        name = spelled(name, self._names)
        if len(name) > LONGEST_NAME:
            raise InputError(f"A thing's name may have {LONGEST_NAME} characters.", "bad_name")
        return name

    @property
    def _names(self) -> set[str]:
        return {lesson.name for lesson in self._lessons.values()} - {""}

    def _keys(self, name: str) -> list[str]:
        return [key for key, lesson in self._lessons.items() if lesson.name == name]

    async def _store(
        self, name: str, work: messages.Work, replaces: Sequence[str] = ()
    ) -> Seen | None:
        if len(self._keys(name)) >= MAX_VIEWS or len(self._lessons) - len(replaces) >= MAX_LESSONS:
            raise InputError(
                f"A thing may have {MAX_VIEWS} views, and all together {MAX_LESSONS}. Make room "
                "with `tutee camera forget`.",
                "full",
            )
        try:
            learned = await self._feed.ask(work, Learned)
            async with self._storage.lock:
                key = str(max(map(int, self._lessons), default=0) + 1)
                edits = [self._lessons.edit(each, None) for each in replaces]
                summary = f"showing {f'a {name}' if name else 'the empty table'}"
                edit = self._lessons.edit(key, learned.lesson)
                subject = name or TABLE
                await self._storage.commit(summary, edit, *edits, kind="teach", subject=subject)
        finally:
            self._feed.outdate()  # the process has learned it, even if it was not stored
        return learned.thing

    def _on_doubts(self, seen: DoubtsSeen) -> None:
        """It asks once about each, and never across a run or another question."""
        self._doubts = {doubt.number for doubt in seen.doubts}
        self._asked &= self._doubts
        new = [doubt for doubt in seen.doubts if doubt.number not in self._asked]
        if new and not (self._executor.current or self._questions.list_open()):
            self._asked.add(new[0].number)
            self._ask(new[0], new[0].names)

    def _ask(self, doubt: DoubtReport, names: list[str]) -> None:
        async def learn_from(answer: str) -> None:
            if answer == "yes":
                await self._store(names[0], messages.Settle(doubt.number, names[0]))
            elif names[1:]:
                self._ask(doubt, names[1:])
            else:
                await self._feed.ask(messages.Settle(doubt.number, None), type(None))

        def changed() -> str | None:
            return None if doubt.number in self._doubts else "the thing has moved or gone"

        forward, left = (round(100 * each) for each in doubt.pose[:2])
        where = f"{forward} cm forward and {abs(left)} cm to my {'right' if left < 0 else 'left'}"
        question = Question(
            text=f"Is the {doubt.colour} thing {where} a {names[0]}?",
            reason="The camera cannot tell what it is.",
        )
        self._questions.ask(question, learn_from, changed, may_move=False)
