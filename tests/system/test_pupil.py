"""What the daemon's tests cannot wait for, or bring about: quiet minutes and a full disk."""

import asyncio
from types import SimpleNamespace

import pytest

from tutee.errors import TuteeError
from tutee.service.core.events import Events
from tutee.service.core.storage import Storage
from tutee.service.tasks import pupil as pupil_module
from tutee.service.tasks.roster import Roster
from tutee.store import Store


@pytest.fixture
def roster(tmp_path):
    storage = Storage(Store(tmp_path / "store"), events := Events())
    yield Roster(storage, None, events)
    asyncio.run(storage.close())


async def new_pupil(roster):
    await roster.create("t", ["x"], ["a", "b"])
    await roster.find("t").load()
    return roster.find("t")


def test_watching_lapses_five_minutes_after_the_last_word(roster, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(pupil_module, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def story():
        pupil = await new_pupil(roster)
        pupil.watch(True)
        for clock.now, watched in ((299, True), (598, True), (899, False), (900, False)):
            decision = pupil.decide([1.0])
            assert pupil.arbiter.watched == watched
            await pupil.answer(decision, "a")

    asyncio.run(story())


def test_an_answer_that_cannot_be_stored_is_refused_and_unlearned(roster, monkeypatch):
    def full(*_):
        raise TuteeError("disk_full", "The disk is full.")

    async def story():
        pupil = await new_pupil(roster)
        await pupil.answer(decision := pupil.decide([1.0]), "a")
        monkeypatch.setattr(Store, "commit", full)
        with pytest.raises(TuteeError, match="full"):
            await pupil.answer(decision, "b")
        await pupil.learned()
        assert pupil.arbiter.predict([[1.0]]) == ["a"]

    asyncio.run(story())
