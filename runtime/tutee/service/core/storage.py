"""The store as the use cases see it: typed, readable without waiting, and written off the loop."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import msgspec

from tutee.protocol.methods import asked_once
from tutee.service.core.autosave import WriteBuffer
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.teachers import Teacher
from tutee.store import Blob, Change, ChangeKind, Edit, Label, Store
from tutee.store.errors import DamagedStoreError
from tutee.store.journal import Reversal

REQUESTS_KEPT = 500
RETRY_AFTER = 2.0  # seconds

T = TypeVar("T")


class Entries(Mapping[str, T], Generic[T]):
    """The entries of one kind. It follows every commit, undo and redo."""

    def __init__(self, kind: str, type_: type[T], bodies: dict[str, bytes]) -> None:
        self.kind, self.type = kind, type_
        self._decode = msgspec.msgpack.Decoder(type_).decode
        self._values: dict[str, T] = {key: self._decode(body) for key, body in bodies.items()}
        self._watchers: list[Callable[[str], object]] = []

    def __getitem__(self, key: str) -> T:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def edit(self, key: str, value: T | None, undoable: bool = True) -> Edit:
        """To hand to `Storage.commit`. None removes the entry."""
        body = None if value is None else msgspec.msgpack.encode(value)
        return Edit(self.kind, key, body, undoable)

    def watch(self, watcher: Callable[[str], object]) -> None:
        """It is told the key of each entry that has changed."""
        self._watchers.append(watcher)

    def apply(self, edit: Edit) -> None:
        if edit.body is None:
            self._values.pop(edit.key, None)
        else:
            self._values[edit.key] = self._decode(edit.body)
        for watcher in self._watchers:
            watcher(edit.key)


class Changed(Broadcast):
    topic = "change"
    change: str  # its summary
    id: int
    kind: ChangeKind
    subject: str
    teacher: str

    @classmethod
    def of(cls, change: Change) -> "Changed":
        return cls(change.summary, change.id, change.kind, change.subject, change.teacher)


class Storage:
    """Owns a store, the thread that uses it, and each kind of entry in memory.

    During a study trial, `own` is the storage of the robot's own store, which keeps the
    surroundings. Otherwise it is this one.
    """

    def __init__(self, store: Store, events: Events, own: "Storage | None" = None) -> None:
        self.store, self.own = store, own or self
        self.lock = asyncio.Lock()  # held from reading an entry until its successor is committed
        self.kinds: dict[str, Entries[Any]] = {}
        self.autosaved: set[str] = set()  # the kinds that also change with no journal entry
        self.last_change: Change | None = None  # since the daemon started
        self.teacher = ""  # the present one, to whom changes are credited
        self._events = events
        self._disk = ThreadPoolExecutor(1, "disk")
        self._outcomes = WriteBuffer("The outcome of a run", RETRY_AFTER, self._write_outcomes)
        self.requests = self.entries("request", int)  # by `asked_once`, numbered in order
        events.subscribe(Teacher, self._follow_teacher)

    @classmethod
    def of(cls, own: Store, trial: Store | None, events: Events) -> "Storage":
        return cls(trial, events, cls(own, events)) if trial else cls(own, events)

    def entries(self, kind: str, type_: type[T], autosaved: bool = False) -> Entries[T]:
        """Loads a kind of entry. For start-up, before requests are served."""
        entries = self.kinds[kind] = _load(self.store, kind, type_)
        if autosaved:
            self.autosaved.add(kind)
        return entries

    def check(self, store: Store) -> None:
        """Raises unless every entry of another store can be loaded."""
        for kind, entries in self.kinds.items():
            _load(store, kind, entries.type)

    async def on_disk(self, work: Callable[..., T], *arguments: Any) -> T:
        """Calls one of the store's methods on the thread that owns it."""
        return await asyncio.get_running_loop().run_in_executor(self._disk, work, *arguments)

    async def commit(
        self,
        summary: str,
        *edits: Edit,
        kind: ChangeKind = "edit",
        subject: str = "",
        teacher: str = "",
        blobs: Collection[Blob] = (),
    ) -> None:
        """Stores all of it or none, and only then changes the entries in memory.

        With a `summary`, which completes "Undid ...", it is a change in the history. Its `subject`
        is by default the first edit's key, and its `teacher` the present one.
        """
        label = None
        if summary:
            label = Label(summary, kind, subject or edits[0].key, teacher or self.teacher)
            edits += self._request_edits()

        async def write() -> None:
            change = await self.on_disk(self.store.commit, edits, label, blobs)
            self.apply(edits)
            if change:
                self._announce(change, Changed.of(change))

        await asyncio.shield(write())  # a cancelled caller must not leave memory behind the disk

    async def reverse(self, reversal: Reversal, teacher: str) -> None:
        """Commits an undo or a redo."""
        also = self._request_edits()

        async def write() -> None:
            change = await self.on_disk(self.store.reverse, reversal, teacher, also)
            self.apply([*reversal.edits, *also])
            said = f"{'undid' if reversal.kind == 'undo' else 'redid'}: {reversal.change.summary}"
            self._announce(change, msgspec.structs.replace(Changed.of(change), change=said))

        await asyncio.shield(write())

    async def note(self, *edits: Edit) -> None:
        """For what has happened, and so cannot be refused. Memory changes at once. If the
        write fails, it is tried again later."""
        self.apply(edits)
        latest = {edit[:2]: edit for edit in (*self._outcomes.waiting, *edits)}
        self._outcomes.waiting.clear()
        self._outcomes.add(*latest.values())
        await self._outcomes.try_flush()

    def apply(self, edits: Iterable[Edit]) -> None:
        """Brings memory up to what the store has been told."""
        for edit in edits:
            if edit.kind in self.kinds:  # the log is not kept in memory
                self.kinds[edit.kind].apply(edit)

    async def close(self) -> None:
        await self._outcomes.close()
        self._disk.shutdown()
        self.store.close()
        if self.own is not self:
            await self.own.close()

    async def _write_outcomes(self, edits: list[Edit]) -> None:
        await self.on_disk(self.store.commit, edits)

    def _request_edits(self) -> tuple[Edit, ...]:
        """They record that this request has been served, in case it is sent again."""
        if not (once := asked_once.get()):
            return ()
        requests = self.requests
        newest = requests.edit(once, max(requests.values(), default=0) + 1, undoable=False)
        if len(requests) < REQUESTS_KEPT or once in requests:
            return (newest,)
        return newest, requests.edit(min(requests, key=requests.__getitem__), None, undoable=False)

    def _announce(self, change: Change, event: Changed) -> None:
        self.last_change = change
        self._events.publish(event)

    def _follow_teacher(self, event: Teacher) -> None:
        self.teacher = event.teacher


def _load(store: Store, kind: str, type_: type[T]) -> Entries[T]:
    try:
        return Entries(kind, type_, store.entries(kind))
    except msgspec.DecodeError as error:
        raise DamagedStoreError(
            store.path, f"a {kind} cannot be read ({error})", "Run `tutee restore BACKUP`."
        ) from error
