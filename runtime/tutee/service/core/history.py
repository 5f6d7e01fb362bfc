"""Listing the changes to what was taught, and taking any of them back."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated

from msgspec import Meta, structs

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Id, Name, Text
from tutee.service.core.names import spelled
from tutee.service.core.storage import Changed, Storage
from tutee.store import Change, Edit
from tutee.store.journal import Reversal

# The kinds of entry that users name. No two within a group may have the same name.
NAMED = (("skill", "macro"), ("task",), ("place",), ("teacher",))

Plan = Callable[[int | None, str, Collection[str]], Reversal]


class Reversed(Changed):
    """The change that was taken back, or brought back if `redone`."""

    redone: bool


class History:
    """Each of `checks` sees the edits of an undo or a redo beforehand, and may refuse them."""

    def __init__(self, storage: Storage, *checks: Callable[[Sequence[Edit]], None]) -> None:
        self._storage, self._checks = storage, (self._check_names, *checks)

    @property
    def just_taught(self) -> int | None:
        """The id of the last change since the daemon started, if that taught something new."""
        last = self._storage.last_change
        return last.id if last and last.kind == "teach" else None

    @method("history.list", Access.VIEW)
    async def list_recent(
        self,
        limit: Annotated[int, Meta(ge=1, le=1000)] = 100,
        before: Id | None = None,
        subject: Text | None = None,
    ) -> list[Change]:
        """Lists the changes to what was taught, newest first. `before` takes a change's id, and
        `subject` a name, such as a skill's. A series of answers, feedback or streamed commands is
        one change."""
        return await self._storage.on_disk(self._storage.store.changes, limit, before, subject)

    @method("history.undo")
    async def undo(self, change: Id | None = None, teacher: Name | None = None) -> Reversed:
        """Undoes the `change` with this id, which may itself be an undo. The default is the last
        change by `teacher`, or by the present teacher. The reply describes the change."""
        return await self._reverse(self._storage.store.plan_undo, change, teacher)

    @method("history.redo")
    async def redo(self, change: Id | None = None, teacher: Name | None = None) -> Reversed:
        """Brings back a change that was undone; by default the teacher's last."""
        return await self._reverse(self._storage.store.plan_redo, change, teacher)

    async def _reverse(self, plan: Plan, change: int | None, teacher: str | None) -> Reversed:
        storage = self._storage
        teacher = teacher or storage.teacher
        async with storage.lock:
            reversal = await storage.on_disk(plan, change, teacher, storage.autosaved)
            for check in self._checks:
                check(reversal.edits)
            await storage.reverse(reversal, teacher)
        return Reversed(
            **structs.asdict(Changed.of(reversal.change)), redone=reversal.kind == "redo"
        )

    def _check_names(self, edits: Sequence[Edit]) -> None:
        edited = {(edit.kind, edit.key) for edit in edits}
        for group in NAMED:
            for name in (edit.key for edit in edits if edit.kind in group and edit.body):
                for kind in group:
                    entries = self._storage.kinds[kind]
                    if (taken := spelled(name, entries)) in entries and (kind, taken) not in edited:
                        raise TuteeError(
                            "conflict",
                            f"That would bring back {name}, and there is now a {kind} called "
                            f"{taken}. Rename or remove that first.",
                        )
