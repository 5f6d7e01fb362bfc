"""The journal, under random changes, undos and redos by several teachers."""

import random
import re
from contextlib import closing, suppress

import pytest

from tutee import TuteeError
from tutee.store import Edit, Label, Store
from tutee.store.checking import damage_in

KEYS, TEACHERS = "abcd", ("", "day", "night")


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store")) as opened:
        opened._db.execute("PRAGMA synchronous = OFF")  # thousands of commits
        yield opened


def undo(store, change=None, teacher=""):
    return store.reverse(store.plan_undo(change, teacher), teacher)


def wander(store, rng, steps):
    """Returns each change that was made, undos among them, with the entries before it."""
    past = []
    for step in range(steps):
        before, teacher, made = store.entries("skill"), rng.choice(TEACHERS), None
        verb = rng.choice(["teach", "teach", "teach", "undo", "redo", "named", "named"])
        with suppress(TuteeError):
            if verb == "teach":
                edits = [
                    Edit(
                        "skill", key, None if key in before and rng.random() < 0.3 else b"%d" % step
                    )
                    for key in rng.sample(KEYS, rng.choice([1, 1, 2]))
                ]
                made = store.commit(edits, Label(f"step {step}", "teach", "", teacher))
            elif verb == "redo":
                made = store.reverse(store.plan_redo(None, teacher), teacher)
            else:
                named = rng.choice(past)[0].id if past and verb == "named" else None
                reversal = store.plan_undo(named, teacher)
                assert named or not teacher or reversal.change.teacher in ("", teacher)
                made = store.reverse(reversal, teacher)
        if made:
            past.append((made, before))
        else:
            assert store.entries("skill") == before
    return past


@pytest.mark.parametrize("seed", range(30))
def test_every_state_that_there_has_been_can_be_reached_again(store, seed):
    past = wander(store, random.Random(seed), 60)
    assert [each.id for each in store.changes(1000)] == [made.id for made, _ in reversed(past)]
    # An undo that has been redone and undone again is taken back through the change that it undid.
    for made, before in reversed(past):
        original = int(re.findall(r"\d+", made.summary)[0])
        number = next(each.id for each, _ in past if each.summary == f"step {original}")
        plan = store.plan_redo if made.kind == "undo" else store.plan_undo
        store.reverse(plan(number))
        assert store.entries("skill") == before
    assert damage_in(store.path) is None


@pytest.mark.parametrize("seed", range(30))
def test_undoing_an_undo_changes_nothing_else(store, seed):
    rng = random.Random(seed)
    for made, _ in rng.sample(past := wander(store, rng, 40), len(past) // 2):
        before = store.entries("skill")
        try:
            taken_back = undo(store, made.id)
        except TuteeError as refusal:
            assert refusal.code in ("conflict", "nothing_to_undo", "nothing_to_redo")  # noqa: PT017
        else:
            undo(store, taken_back.id)
        assert store.entries("skill") == before


def test_the_change_that_a_refusal_names_leads_back_to_what_was_overwritten(store):
    for body in (b"1", b"2"):
        store.commit([Edit("skill", "a", body)], Label("teaching"))
    wanted = undo(store).id
    undo(store)
    store.commit([Edit("skill", "a", b"3")], Label("teaching"))
    for _ in range(2):
        with pytest.raises(TuteeError) as refusal:
            undo(store, wanted)
        undo(store, int(re.search(r"Undo change (\d+)", str(refusal.value))[1]))
    undo(store, wanted)
    assert store.entries("skill") == {"a": b"2"}


def test_streams_are_listed_as_one_change_each_and_push_nothing_out(store):
    first = store.commit([Edit("skill", "a", b"1")], Label("teaching a", "teach"))
    for number in range(10_002):
        kind = ("feedback", "leading")[number % 2]
        store.commit([Edit(kind, str(number), b"x")], Label(kind, kind, "sort"))
    assert [(c.kind, c.count) for c in store.changes(9)] == [
        ("leading", 5001),
        ("feedback", 5001),
        ("teach", 1),
    ]
    undo(store)  # all of the leading
    undo(store)  # one verdict
    assert (len(store.entries("leading")), len(store.entries("feedback"))) == (0, 5000)
    undo(store, first.id)
    assert store.entries("skill") == {}
