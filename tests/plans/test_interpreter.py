import asyncio

import msgspec
import pytest

from tests.plans.test_learning import carry, row
from tests.support.plan_simulator import AskedError, Bench
from tests.support.tabletop import item
from tutee.errors import InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.edits import PlacementCorrection, corrected, edited, unsaid
from tutee.plans.graph import graph_of
from tutee.plans.interpreter import Checkpoint, Interpreter
from tutee.plans.learning import learn
from tutee.plans.recovery import recovery_from
from tutee.plans.situation import Situation
from tutee.plans.things import Footprint
from tutee.plans.wording import worded

TIDY = learn([Bench(row("red block", "bin")).show(carry(("red block", "bin")))])
A, B, C = s.Run("a"), s.Run("b"), s.Run("c")


def failure_in(bench, steps, **knowledge):
    with pytest.raises(AskedError):
        bench.run(steps, **knowledge)
    return bench.asked[-1]


def test_what_is_done_is_skipped_and_what_is_in_hand_goes_first():
    bench = Bench([*row("bin", "red block", "blue block"), item("green block", 0, 0)])
    bench.do("pick", "blue block")
    assert bench.run(TIDY).done[1:] == ["place bin", "pick red block", "place bin"]


def test_a_covered_thing_waits_for_the_loop_that_uncovers_it():
    steps = corrected(TIDY, PlacementCorrection("cup", s.Which("tray")), ["block", "cup"])
    bench = Bench([*row("red block", "bin", "tray", "blue block"), item("cup", 0, 0)])
    bench.show(carry(("blue block", "bin")))
    done = bench.run(steps, affordances=bench.affordances).done[2:]
    assert done == ["pick cup", "place tray", "pick red block", "place bin"]


def test_a_failure_asks_and_may_be_tried_again_or_skipped():
    scene = row("red block", "blue block", "bin", width=[0.1, 0.05, 0.1])
    bench = Bench(scene, answers=[True, False]).run(TIDY)
    assert [failure.text for failure in bench.asked] == [
        "I could not pick at the red block. The gripper closed on nothing."
    ] * 2
    assert bench.done == ["pick blue block", "place bin"]


def test_an_effect_that_did_not_come_about_is_a_failure():
    steps = learn([Bench(row("block", "base")).show(carry(("block", "base")))])
    failure = failure_in(Bench(row("block", "ball base")), steps)
    assert failure.text == "After place, the block is not on the base."


def test_a_recovery_serves_for_other_things_and_is_not_tried_for_ever():
    first = Bench([*row("red block", "bin", "tray"), item("lid", 0, 0)])
    failure = failure_in(first, TIDY)
    assert failure.text == "I cannot pick, as something is on the red block."
    recoveries = [recovery_from(failure, first.show(carry(("lid", "tray"))))]

    second = Bench([*row("tray", "bin", "blue block"), item("cup", 0.6, 0), item("pen", 0.6, 0)])
    assert second.run(TIDY, recoveries=recoveries).done[::2] == [
        "pick pen",
        "pick cup",
        "pick blue block",
    ]
    stuck = Bench([*row("red block", "bin", "tray"), item("slab", 0, 0, width="0.2")])
    assert failure_in(stuck, TIDY, recoveries=recoveries).cause == "unready"


def test_a_hopeless_step_is_declined_unless_the_teacher_insists():
    taught = Bench(row(*(f"block {n}" for n in range(8)), width=[0.04, 0.1] * 4))
    for n in range(8):
        taught.show([("pick", f"block {n}"), ("lay left", f"block {n}")])
    bench = Bench(row("block", "bin", width=[0.11, 0.1]), answers=[True, False])
    bench.run(TIDY, affordances=taught.affordances)
    assert [failure.text[:16] for failure in bench.asked] == [
        "I will not try p",
        "I could not pick",
    ]


def test_put_aims_at_a_hollow_thing_and_not_at_what_is_in_it():
    class WithOutline(Bench):
        def observe(self):
            scene = super().observe()
            bin_ = msgspec.structs.replace(
                scene.things["bin"], footprint=Footprint(0.1, 0.1, 0, True)
            )
            return msgspec.structs.replace(scene, things=scene.things | {"bin": bin_})

    bench = WithOutline(row("red block", "blue block", "bin"))
    bench.show(carry(("red block", "bin")))
    bench.run([s.Put("blue block", "bin")], affordances=bench.affordances)
    assert bench.done[-1] == "place bin"


def test_put_chooses_the_skill_that_suits_the_thing():
    skills = {"scoop": lambda bench, target: setattr(bench.table, "held", target)}
    taught = Bench(
        row(*(f"box {n}" for n in range(6)), "bin", width=[0.04, 0.1] * 3 + [0.1]), skills=skills
    )
    for n in range(6):
        assert taught.do("pick", f"box {n}") or taught.do("scoop", f"box {n}")
        taught.do("place", "bin")
    bench = Bench(row("box", "bin", width=[0.12, 0.1]), skills=skills)
    assert bench.run([s.Put("box", "bin")], affordances=taught.affordances).done[0] == "scoop box"
    failure = failure_in(
        Bench(row("box", "bin")), [s.Put("box", "bin", "behind")], affordances=taught.affordances
    )
    assert "no skill" in failure.text


def test_loops_are_bounded():
    never = s.There(s.Which("unicorn"))
    bench = Bench([])
    assert failure_in(bench, [s.Until(never, (A,), at_most=3)]).cause == "endless"
    assert bench.done == ["a"] * 3
    for body in ((A,), ()):
        with pytest.raises(TuteeError, match="at most"):
            Bench([], answers=[True] * 200).run([s.Until(never, body, at_most=100)])


def test_an_unsaid_branch_and_a_missing_feature_ask():
    steps = [s.If(s.Reads("full"), (A,))]
    assert Bench([], {"full": True}).run(steps).done == ["a"]
    assert failure_in(Bench([], {"full": False}), steps).text == (
        "Nobody has said what to do if full is false."
    )
    assert "full" in failure_in(Bench([]), steps).text


def test_a_quiet_camera_is_no_empty_table():
    bench = Bench([])
    bench.observe = lambda: Situation({}, is_blind=True)
    assert "stale" in failure_in(bench, TIDY).text


@pytest.mark.parametrize("stop_at", range(7))
def test_a_checkpoint_goes_on_from_any_step_and_repeats_nothing_unasked(stop_at):
    class Stopped(Bench):
        async def act(self, step, actions):
            if len(self.events) == stop_at and not self.answers:
                raise asyncio.CancelledError
            await super().act(step, actions)

    tap = s.Each(s.Which("bin"), (s.Run("tap", target=s.IT),))
    steps, checkpoint = [A, *TIDY, tap, B], Checkpoint()
    bench = Stopped(row("red block", "blue block", "bin"))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(Interpreter(bench, checkpoint=checkpoint).run(steps))
    bench.answers = [True, True]
    whole = Bench(row("red block", "blue block", "bin")).run(steps).done
    assert bench.run(steps, checkpoint=checkpoint).done == whole
    assert [t.cause for t in bench.asked] == ["interrupted"] * (stop_at in (0, 5, 6))


def test_edits_find_a_step_by_skill_or_by_number():
    steps = (A, s.If(s.Holding(), (B,)), A)
    assert unsaid(steps)[0] == "2"
    assert worded(edited(steps, [C], "before", "b")) == (
        "a, then if the gripper holds something, c, then b; then a"
    )
    assert edited(steps, [], "replace", "2") == (A, A)
    with pytest.raises(InputError, match="steps 1 and 3"):
        edited(steps, [], "replace", "a")


def test_a_correction_takes_things_out_of_the_loops_that_had_them():
    steps = corrected(TIDY, PlacementCorrection("blue block"), ["block"])
    assert Bench(row("blue block", "red block", "bin")).run(steps).done[0] == "pick red block"
    steps = corrected(TIDY, PlacementCorrection("block", s.Which("tray")), ["block"])
    assert worded(steps) == "for each block, put it on the tray"


def test_a_description_cannot_be_nested_without_end():
    with pytest.raises(msgspec.ValidationError, match="three deep"):
        msgspec.convert({"on": {"on": {"on": {"on": {}}}}}, s.Which)


def test_the_graph_has_an_arrow_for_each_way_on():
    graph = graph_of([s.Until(s.Reads("full"), (s.If(s.Holding(), (A,), (B,)),))])
    assert {(edge.source, edge.target, edge.label) for edge in graph.edges} == {
        ("start", "1", ""),
        ("1", "1.1", ""),
        ("1.1", "1.1.1", "yes"),
        ("1.1", "1.1.else.1", "no"),
        ("1.1.1", "1", "again"),
        ("1.1.else.1", "1", "again"),
        ("1", "end", "done"),
    }
