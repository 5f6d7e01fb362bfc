"""What the daemon's tests cannot wait for, or bring about: quiet minutes and a full disk."""

import asyncio
from types import SimpleNamespace

import pytest

from tutee.errors import TuteeError
from tutee.service.core.background import Background
from tutee.service.core.events import Events
from tutee.service.core.storage import Storage
from tutee.service.tasks import session as session_module
from tutee.service.tasks.records import TaskRecords
from tutee.service.tasks.registry import TaskRegistry
from tutee.store import Store


@pytest.fixture
def registry(tmp_path):
    storage = Storage(Store(tmp_path / "store"), events := Events())
    yield TaskRegistry(TaskRecords(storage), (), None, storage, events, Background())
    asyncio.run(storage.close())


async def new_session(registry):
    await registry.create("t", ["x"], ["a", "b"])
    await registry.find("t").load()
    return registry.find("t")


def test_watching_lapses_five_minutes_after_the_last_word(registry, monkeypatch):
    clock = SimpleNamespace(now=0)
    time = SimpleNamespace(monotonic=lambda: clock.now, time=lambda: clock.now)
    monkeypatch.setattr(session_module, "time", time)

    async def story():
        session = await new_session(registry)
        session.watch(True)
        for clock.now, watched in ((299, True), (598, True), (899, False), (900, False)):
            decision = session.decide([1.0])
            assert session.arbiter.watched == watched
            await session.answer(decision, "a")

    asyncio.run(story())


def test_an_answer_that_cannot_be_stored_is_refused_and_unlearned(registry, monkeypatch):
    def full(*_):
        raise TuteeError("disk_full", "The disk is full.")

    async def story():
        session = await new_session(registry)
        await session.answer(decision := session.decide([1.0]), "a")
        monkeypatch.setattr(Store, "commit", full)
        with pytest.raises(TuteeError, match="full"):
            await session.answer(decision, "b")
        await session.learning.wait()
        assert session.arbiter.predict([[1.0]]) == ["a"]

    asyncio.run(story())
