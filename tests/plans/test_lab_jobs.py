"""Kinds of job from labs: each is learned from demonstrations, and is right or asks."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from tests.plans.test_learning import carry, row
from tests.support.further_jobs import FURTHER_JOBS
from tests.support.lab_jobs import LAB_JOBS
from tests.support.lab_teacher import outcomes, taught
from tests.support.late_jobs import LATE_JOBS
from tests.support.plan_simulator import AskedError, Bench
from tests.support.tabletop import item
from tutee.plans import steps as s
from tutee.plans.doubts import NO_ANSWERS, Assumption, Doubt, Limit, next_to_ask, question_about
from tutee.plans.goals import Goal, GoalExample
from tutee.plans.learning import learn_plan
from tutee.plans.wording import ENGLISH, worded


def many(kind, count):
    return [f"{kind} {n}" for n in range(count)]


def learned(scene, commands, sizes=(2, 3, 2), answers=NO_ANSWERS):
    benches = [scene(size) for size in sizes]
    return learn_plan(
        [b.show(commands(b, n)) for b, n in zip(benches, sizes, strict=True)], answers
    )


def assert_does_the_same(plan, scene, commands, size):
    shown = scene(size)
    shown.show(commands(shown, size))
    bench = scene(size).run_learned(plan)
    assert bench.done == shown.done, worded(plan.steps)
    assert not bench.check.problems
    return bench


def asked_in(bench, plan):
    with pytest.raises(AskedError) as caught:
        bench.run_learned(plan)
    return getattr(caught.value.args[0], "text", caught.value.args[0])


QUICK = ("staining", "order picking", "pipetting", "press", "interleaving", "incubator", "oldest")
QUICK += ("exchanging",)
JOBS = LAB_JOBS | {name: (FURTHER_JOBS | LATE_JOBS)[name] for name in QUICK}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_lab_job_is_done_alone_after_three_demonstrations_and_its_answers(job):
    rng = np.random.default_rng(2)
    plan, _ = taught(job, rng)
    stored = msgspec.msgpack.encode((plan.steps, plan.doubts))
    assert msgspec.msgpack.decode(stored, type=tuple[s.Steps, tuple[Doubt, ...]]) == plan[:2]
    assert outcomes(job, plan, rng, 4) == {"right": 4}


def machine(count, first=None, **features):
    def start(bench, _):
        bench.later(0.7, lambda: bench.publish(running=True))
        bench.later(9, lambda: bench.publish(running=False))

    items = [*row("mill", "tray", "door", *many("part", count)), *filter(None, [first])]
    return Bench(items, {"running": False} | features, {"press": start})


def tend(bench, count):
    for part in many("part", count):
        yield from [("open", "door"), *carry((part, "mill")), ("shut", "door"), "press"]
        bench.idle()
        yield from [("open", "door"), *carry((part, "tray"))]


@pytest.mark.parametrize("sizes", [(2, 3, 2), (3,), (1, 1, 2)])
def test_an_order_repeats_for_each_part_and_waits_out_a_flag_that_lags(sizes):
    assert_does_the_same(learned(machine, tend, sizes), machine, tend, 4)


def test_nothing_is_taken_from_or_put_in_a_machine_that_is_in_use():
    plan = learned(machine, tend)
    assert "running is true" in asked_in(machine(1, running=True), plan)
    assert "part 9 is on the mill" in asked_in(machine(0, item("part 9", 0, 0)), plan)
    assert "something is on the mill" in asked_in(machine(1, item("part 9", 0, 0)), plan)


def test_a_state_that_was_never_shown_asks_if_it_arises_during_the_run():
    plan = learned(lambda count: machine(count, alarm=False), tend)
    bench = machine(2, alarm=False)
    bench.later(5, lambda: bench.publish(alarm=True))
    assert "Now alarm is true, which never happened" in asked_in(bench, plan)
    assert bench.done[-1] == "press"
    assert machine(2, alarm=True).run_learned(plan).check.achieved


def test_a_reading_that_is_gone_once_the_thing_is_lifted_still_decides_where_it_goes():
    demos = FURTHER_JOBS["checkweigher"].demonstrations(np.random.default_rng(2))
    assert "if grams is over" in worded(learn_plan(demos).steps)


def test_a_limit_that_the_teacher_denies_gives_way_to_another_reading():
    parts = [item(f"part {n}", 0.2 * n, 0, weight=f"{n}.5", length=f"{3 * n}.5") for n in (1, 2, 3)]
    demos = [Bench([item("tray", 0, 0.4), *parts]).show(carry(("part 3", "tray")))]
    plan = learn_plan(demos)
    first = next(each for each in plan.doubts if isinstance(each, Limit))
    (loop,) = learn_plan(demos, NO_ANSWERS.with_answer(first, "no")).steps
    assert {first.attribute, loop.thing.within[0]} == {"weight", "length"}


def test_a_failure_after_loading_does_not_take_the_part_out_again():
    bench = machine(1)
    bench.skills["press"], bench.answers = lambda *_: None, [True]
    assert "waited 60 seconds" in asked_in(bench, learned(machine, tend))
    assert bench.done.count("pick part 0") == 1


def test_a_machine_that_ejects_its_own_parts_is_waited_for_between_them():
    def scene(count):
        bench = machine(count)
        bench.table.items["mill"] = replace(bench.table.items["mill"], hollow=True)
        return bench

    def commands(bench, count):
        for part in many("part", count):
            bench.idle()
            yield from [*carry((part, "mill")), "press"]

    bench = assert_does_the_same(learned(scene, commands), scene, commands, 4)
    assert bench.clock > 3 * 9


@pytest.mark.parametrize("sign", ["its word", "a number"])
def test_a_wait_may_be_for_a_word_of_the_part_or_for_a_number(sign):
    def scene(count):
        def finish(part):
            if sign == "a number":
                bench.publish(heat=40.0)
            else:
                bench.table.items[part] = replace(
                    bench.table.items[part], attributes={"cut": "yes"}
                )
                bench.forget_scene()

        def start(bench, part):
            bench.publish(heat=500.0 if sign == "a number" else 20.0)
            bench.later(9, lambda: finish(part))

        items = row("mill", "tray", *many("part", count))
        return (bench := Bench(items, {"heat": 20.0}, {"press": start}))

    def commands(bench, count):
        for part in many("part", count):
            yield from [*carry((part, "mill")), ("press", part)]
            bench.idle()
            yield from carry((part, "tray"))

    plan = learned(scene, commands)
    assert "wait until " in worded(plan.steps)
    assert assert_does_the_same(plan, scene, commands, 4).clock > 4 * 9


def test_an_even_pause_is_a_wait_and_an_uneven_one_is_a_question():
    def dipping(seconds):
        def commands(bench, count):
            for n, part in enumerate(many("part", count)):
                yield from [("pick", part), ("dip", "mill")]
                bench.advance(seconds[n])
                yield "place", "tray"

        return learned(machine, commands)

    plan = dipping([20, 21, 20])
    assert "dip at the mill, then wait 2" in worded(plan.steps)
    assert not next_to_ask(plan.doubts, NO_ANSWERS)
    assert asked_in(machine(1), dipping([20, 90, 40])).cause == "pause"


def test_a_number_that_is_read_during_a_turn_chooses_how_it_ends():
    weights = iter([0.1, 0.9, 0.5, 0.45, 0.7, 0.3, 0.55, 0.35, 0.52, 0.8, 0.2, 0.5] * 9)

    def scene(count):
        def weigh(bench, _):
            bench.publish(steady=False)
            bench.later(4, lambda: bench.publish(steady=True, weight=next(weights)))

        items = row("scale", "tray", "bin", *many("part", count))
        return Bench(items, {"steady": True, "weight": 0.0}, {"tap": weigh})

    def commands(bench, count):
        for part in many("part", count):
            yield from [*carry((part, "scale")), "tap"]
            bench.idle()
            is_good = 0.4 <= bench.features["weight"] <= 0.6
            yield from [
                ("pick", part),
                *["spin"] * is_good,
                ("place", "tray" if is_good else "bin"),
            ]

    plan = learned(scene, commands, (4, 4, 4))
    assert {Limit("weight", 0.35, 0.45), Limit("weight", 0.55, 0.7)} <= {*plan.doubts}
    assert_does_the_same(plan, scene, commands, 12)


def gauging(*sizes):
    names = many("part", len(sizes))
    items = row(*names, length=[e[0] for e in sizes], bore=[e[1] for e in sizes])
    bench = Bench([*items, item("bin 1", 0, 1), item("bin 2", 1, 1)])
    is_good = [9 < length < 11 and bore < 5 for length, bore in sizes]
    return bench, carry(*((n, f"bin {2 - good}") for n, good in zip(names, is_good, strict=True)))


def test_two_tolerances_at_once_and_a_part_between_what_was_shown():
    lots = [
        [(9.5, 4.1), (8.2, 4.2), (10.1, 5.6), (10.6, 3.9)],
        [(11.8, 4.4), (9.8, 4.6), (10.4, 6.1), (8.6, 3.2)],
        [(10.2, 3.1), (11.4, 3.5), (9.6, 5.4), (9.4, 4.3)],
    ]
    demos = [bench.show(commands) for bench, commands in (gauging(*lot) for lot in lots)]
    plan, answers = learn_plan(demos), NO_ANSWERS
    assert "what to do with part 0" in asked_in(gauging((10, 4.9))[0], plan)
    while doubt := next_to_ask(plan.doubts, answers):
        answers = answers.with_answer(
            doubt, next(x for x in (5, 9, 11) if doubt.low < x < doubt.high)
        )
        plan = learn_plan(demos, answers)
    bench, commands = gauging((10, 4.9), (9.1, 5.1), (10.9, 1), (8.9, 4), (20, 20))
    done = bench.run_learned(plan).done
    assert sorted(zip(done[::2], done[1::2], strict=True)) == [
        (" ".join(a), " ".join(b)) for a, b in zip(commands[::2], commands[1::2], strict=True)
    ]


def test_a_choice_with_no_reason_is_a_question_and_is_never_put_down_to_names():
    def scene(count):
        return Bench(row("bin 1", "bin 2", *many("part", count)))

    def commands(_, count):
        bins = [1, 2, 2, 1, 2, 1, 1, 2][count - 5 :]
        return carry(
            *((part, f"bin {n}") for part, n in zip(many("part", count), bins, strict=False))
        )

    plan = learned(scene, commands, (5, 6, 5))
    doubt = next_to_ask(plan.doubts, NO_ANSWERS)
    assert "where several fit I would take any" in question_about(doubt, ENGLISH)[0]
    assert asked_in(scene(1), plan) == doubt
    plan = learned(scene, commands, (5, 6, 5), NO_ANSWERS.with_answer(doubt, "yes"))
    assert len(scene(9).run_learned(plan).done) == 18


def test_a_second_bin_or_a_thing_that_was_never_shown_is_not_guessed_at():
    def shown(*names):
        bench = Bench(row(*names, "bin", "tray"))
        return bench.show(carry(*((n, "bin" if "red" in n else "tray") for n in names)))

    plan = learn_plan([shown("red cap", "blue cap"), shown("red cap 1", "green cap", "blue cap")])
    assert "Shall I place at bin 1" in asked_in(Bench(row("red cap", "bin 1", "bin 2")), plan)
    bench = Bench(row("white cap", "bin", "tray"), answers=[False] * 3)
    bench.run_learned(plan)
    assert bench.asked or bench.check.achieved is False or bench.done[1] == "place tray"


def test_a_plan_that_would_have_done_otherwise_says_so():
    def commands(_, count):  # no loop rings the bell after the second part and the third only
        for n, part in enumerate(many("part", count)):
            yield from [*carry((part, "tray")), *["ring"] * (n in (1, 2))]

    plan = learned(machine, commands, (4, 5, 4))
    assert asked_in(machine(4), plan).cause == "differs"
    assert "you went on to ring" in question_about(plan.doubts[0], ENGLISH)[0]


def test_each_tube_gets_a_fresh_tip_and_the_next_well():
    def scene(count):
        return Bench(row("bin", *many("tip", count + 2), *many("tube", count), *many("well", 8)))

    def commands(_, count):
        for n in range(count):
            yield from [("pick", f"tip {n}"), ("draw", f"tube {n}"), ("squirt", f"well {n}")]
            yield "place", "bin"

    assert_does_the_same(learned(scene, commands, (3, 4, 3)), scene, commands, 6)


def test_steps_at_two_things_keep_their_turns_with_nothing_in_hand():
    def scene(count):
        return Bench(row("flask", *many("well", count)))

    def commands(_, count):
        return [e for well in many("well", count) for e in (("draw", "flask"), ("squirt", well))]

    assert_does_the_same(learned(scene, commands), scene, commands, 5)


def test_a_part_is_capped_in_a_jig_and_goes_back_where_it_was():
    def scene(count):
        items = row("jig", *many("nest", 6), *many("cap", count + 1))
        return Bench([*items, *(item(f"vial {n}", 0.3 * (5 - n), 0) for n in range(count))])

    def commands(_, count):
        for n in range(count):
            yield from [*carry((f"vial {n}", "jig")), ("pick", f"cap {n}"), ("lay left", "jig")]
            yield from carry((f"vial {n}", f"nest {4 - n}"))

    done = scene(4).run_learned(learned(scene, commands)).done
    assert done[4::6] == [f"pick vial {n}" for n in range(4)]
    assert done[5::6] == [f"place nest {4 - n}" for n in range(4)]


def test_a_free_place_is_not_any_place_if_its_rack_mattered():
    def scene(count):
        racks = [item("cold rack", 0, 1, width="0.6"), item("warm rack", 1, 1, width="0.6")]
        wells = [item(f"well {n}", n // 6 + 0.08 * (n % 6 - 3), 1) for n in range(12)]
        tubes = [*many("blood tube", count), *many("water tube", count)]
        return Bench([*racks, *wells, *row(*tubes)])

    def commands(_, count):
        wells = np.random.default_rng(count).permutation(6)
        sorts = (
            (f"{sort} tube {n}", wells[n] + first)
            for n in range(count)
            for sort, first in (("blood", 0), ("water", 6))
        )
        return carry(*((tube, f"well {well}") for tube, well in sorts))

    bench = scene(5).run_learned(learned(scene, commands, (2, 3, 4)))
    assert all(
        ("blood" in n) == (x < 0.5) for n, (x, *_) in bench.table.places.items() if "tube" in n
    )


def test_a_sheet_goes_on_each_box_of_a_pile():
    def scene(count):
        return Bench(row("pallet", *many("box", count), *many("sheet", count + 1)))

    def commands(_, count):
        pile = ["pallet", *(f"{kind} {n}" for n in range(count) for kind in ("box", "sheet"))]
        return carry(*zip(pile[1:], pile, strict=False))

    assert_does_the_same(learned(scene, commands), scene, commands, 4)


def test_a_count_may_come_from_a_feature_and_a_capacity_from_an_attribute():
    def ordering(count):
        return Bench(row("tray", *many("nut", 7)), {"wanted": count})

    plan = learned(ordering, lambda _, n: carry(*((nut, "tray") for nut in many("nut", n))))
    assert len(ordering(5).run_learned(plan).done) == 10

    def packing(size):
        trays = [item("tray 1", 0, 1, holds=str(size)), item("tray 2", 1, 1, holds="9")]
        return Bench([*trays, *row(*many("nut", 6))])

    def commands(_, size):
        return carry(*((f"nut {n}", f"tray {1 + (n >= size)}") for n in range(6)))

    assert_does_the_same(learned(packing, commands, (2, 4, 3)), packing, commands, 5)


def test_a_thing_goes_where_its_attribute_says():
    def scene(count):
        lanes = ["north", "south", "east", "west"][count - 2 :]
        parcels = row(*many("parcel", count), to=(lanes * 9)[:count])
        return Bench([*parcels, *(item(f"{lane} bin", n, 1) for n, lane in enumerate(lanes))])

    def commands(bench, count):
        return carry(*((e.name, f"{e.attributes['to']} bin") for e in bench.items[:count]))

    assert_does_the_same(learned(scene, commands), scene, commands, 4)


def zigzag(_, count):
    for n in range(count):
        skill = "lay behind" if n % 3 == 0 else "lay right" if n // 3 % 2 else "lay left"
        yield from [("pick", f"box {n}"), (skill, f"box {n - 1}") if n else ("place", "mark")]


def boxes(count):
    return Bench([item("mark", 0, 1), *row(*many("box", count))])


def assert_same_places(bench, shown):
    ends = [sorted(np.round([*e.table.places.values()], 1).tolist()) for e in (bench, shown)]
    assert ends[0] == ends[1]


def test_rows_that_run_back_and_forth_are_carried_on_from_where_they_stand():
    bench, shown = boxes(8), boxes(8)
    shown.show(zigzag(shown, 8))
    bench.show(zigzag(bench, 4))
    assert_same_places(bench.run_learned(learned(boxes, zigzag, (5, 7))), shown)
    assert bench.check.achieved
    assert len(bench.done) == 16


def test_rows_may_be_shown_by_their_goal_alone():
    def rows(_, count):
        for n in range(count):
            last = ("lay left", f"box {n - 1}") if n % 3 else ("lay behind", f"box {n - 3}")
            yield from [("pick", f"box {n}"), last if n else ("place", "mark")]

    taught_, shown = [boxes(count) for count in (5, 7)], boxes(8)
    demos = [bench.show(rows(bench, len(bench.items) - 1)) for bench in taught_]
    steps = Goal([GoalExample(each[0].before, each[-1].after) for each in demos]).steps
    shown.show(rows(shown, 8))
    assert_same_places(boxes(8).run(steps, affordances=shown.affordances), shown)


def test_parts_that_arrive_one_by_one_are_waited_for_until_the_batch_ends():
    def scene(count):
        bench = Bench([*row("belt", "tray"), item("part 0", 0, 0)], {"more": True})

        def arrive(n):
            bench.table.add(item(f"part {n}", 0, 0))
            bench.publish(more=n < count - 1)

        for n in range(1, count):
            bench.later(20 * n, lambda n=n: arrive(n), is_background=True)
        return bench

    def commands(bench, count):
        for n, part in enumerate(many("part", count)):
            bench.advance(max(20.1 * n - bench.clock, 0))
            yield from carry((part, "tray"))

    assert_does_the_same(learned(scene, commands, (3, 4, 3)), scene, commands, 6)


def test_a_run_is_not_done_if_a_thing_was_skipped_or_has_since_been_knocked_out():
    plan = learn_plan([Bench(row("block", "bin")).show(carry(("block", "bin")))])
    assert Bench(row("block", "bin")).run_learned(plan).check.achieved
    wide = Bench(row("block", "bin", width=[0.2, 0.1]), answers=[False])
    assert wide.run_learned(plan).check == (False, ["the block is not on the bin"])

    knock = {"wave": lambda bench, _: bench.table.places.update(block=(2, 2, 0.02))}
    bench = Bench(row("block", "bin"), skills=knock).run([*plan.steps, s.Run("wave")])
    assert bench.check.achieved is False


def test_a_wait_takes_no_value_from_before_the_step_ahead_of_it():
    bench = Bench([])
    bench.publish(finished=True)
    bench.advance(1)
    bench.later(30, lambda: bench.publish(finished=True))
    bench.run([s.Run("press"), s.Wait(s.Reads("finished")), s.Wait(seconds=5), s.Run("wave")])
    assert 36 < bench.clock < 38


def test_an_accepted_assumption_outlasts_the_dropping_of_older_demonstrations():
    doubt = Assumption("differs", s.Run("a"), s.Run("b"), demo=3)
    assert NO_ANSWERS.with_answer(doubt, "yes").accepts(replace(doubt, demo=2))
