import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.plan_jobs import JOBS
from tests.support.plan_simulator import Bench, completes, demonstrations
from tests.support.tabletop import item
from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.learning import learn
from tutee.plans.wording import worded


def row(*names, **attributes):
    """Things a little apart. A name may end in a number; `attributes` are lists, in step."""
    return [
        item(name, 0.3 * n, 0, **{key: str(each[n]) for key, each in attributes.items()})
        for n, name in enumerate(names)
    ]


def carry(*pairs):
    return [step for what, to in pairs for step in (("pick", what), ("place", to))]


def setting(**features):
    return lambda bench, _: bench.features.update(features)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_three_demonstrations_serve_for_new_scenes(job):
    rng = np.random.default_rng(0)
    steps = learn(demonstrations(job, rng))
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(steps), type=s.Steps)
    assert stored == steps
    assert all(completes(job, steps, job.scene(rng, 1)) for _ in range(10))


def test_a_colour_is_a_reason_only_if_others_were_left():
    scene = row("red block", "blue block", "bin")
    some = learn([Bench(scene).show(carry(("red block", "bin")))])
    every = learn([Bench(scene).show(carry(("red block", "bin"), ("blue block", "bin")))])
    assert worded(some) == "for each red block, pick it, then place at the bin"
    assert worded(every) == "for each block, pick it, then place at the bin"


def test_each_sort_may_have_its_own_place():
    scene = row("red block", "blue block", "red cup", "left bin", "right bin")
    moves = ("red block", "left bin"), ("red cup", "left bin"), ("blue block", "right bin")
    steps = learn([Bench(scene).show(carry(*order)) for order in (moves, moves[::-1])])
    done = Bench(row("red pen", "right bin", "left bin", "blue block")).run(steps).done
    assert sorted(zip(done[::2], done[1::2], strict=True)) == [
        ("pick blue block", "place right bin"),
        ("pick red pen", "place left bin"),
    ]


def test_a_threshold_is_found_where_no_word_tells():
    def shown(*weights):
        names = [f"box {n}" for n in range(len(weights))]
        scene = row(*names, "bin", weight=[*weights, 9])
        heavy = [name for name, weight in zip(names, weights, strict=True) if weight > 2]
        return Bench(scene).show(carry(*((name, "bin") for name in heavy)))

    (loop,) = learn([shown(1, 3, 5, 1.5), shown(4, 0.5, 1)])
    assert loop.thing == s.Which("box", within=("weight", 2.25, None))


def test_a_count_is_learned_when_any_will_do():
    scene = row(*(f"egg {n}" for n in range(4)), "tray")
    demos = [
        Bench(scene).show(carry((a, "tray"), (b, "tray")))
        for a, b in (("egg 0", "egg 1"), ("egg 3", "egg 2"))
    ]
    assert len(Bench(row(*(f"egg {n}" for n in range(6)), "tray")).run(learn(demos)).done) == 4


def test_a_tower_keeps_the_order_of_its_colours():
    def shown(*names):
        tower = ["mat", "green block", "red block", "blue block"]
        return Bench(row(*names)).show(carry(*zip(tower[1:], tower, strict=False)))

    names = ["red block", "blue block", "mat", "green block"]
    steps = learn([shown(*names), shown(*names[::-1])])
    assert Bench(row(*names[:3])).run(steps).done[::2] == ["pick red block", "pick blue block"]


def test_a_tower_may_stand_on_its_own_widest_block():
    def shown(*widths):
        names = [f"block {n}" for n in range(len(widths))]
        tower = sorted(names, key=lambda name: -widths[names.index(name)])
        return Bench(row(*names, width=widths)), carry(*zip(tower[1:], tower, strict=False))

    steps = learn([b.show(c) for b, c in (shown(0.03, 0.07, 0.05, 0.04), shown(0.06, 0.04, 0.05))])
    bench, commands = shown(0.05, 0.03, 0.04, 0.075, 0.06)
    assert bench.run(steps).done == [" ".join(each) for each in commands]


def test_a_tool_is_taken_once_used_on_each_thing_and_put_back():
    def scene(cups):
        return Bench([*row("tray", "plate", *(f"cup {n}" for n in range(cups))), item("jug", 0, 0)])

    def commands(cups):
        return [("pick", "jug"), *(("pour", f"cup {n}") for n in range(cups)), ("place", "tray")]

    steps = learn([scene(cups).show(commands(cups)) for cups in (2, 1)])
    assert scene(4).run(steps).done == [" ".join(each) for each in commands(4)]


def test_a_pile_is_taken_down_from_the_top():
    def scene(count):
        return Bench(
            [*row("mat", "bin", "plate 99"), *(item(f"plate {n}", 0, 0) for n in range(count))]
        )

    def commands(count):
        return carry(*((f"plate {n}", "bin") for n in reversed(range(count))))

    steps = learn([scene(count).show(commands(count)) for count in (2, 3)])
    assert scene(5).run(steps).done == [" ".join(each) for each in commands(5)]


def test_free_order_optional_steps_and_alternatives():
    def shown(commands, **features):
        return Bench([], features).show(commands.split())

    steps = learn(
        [
            shown("boil cup tea sugar stir serve", drink="tea", sweet=True),
            shown("cup boil coffee stir serve", drink="coffee", sweet=False),
            shown("boil cup coffee sugar stir serve", drink="coffee", sweet=True),
        ]
    )
    done = Bench([], {"drink": "tea", "sweet": False}).run(steps).done
    assert done == ["boil", "cup", "tea", "stir", "serve"]
    assert "if drink is tea, tea; otherwise coffee; then if sweet is true, sugar" in worded(steps)


def test_an_optional_step_with_no_visible_reason_is_asked_about():
    steps = learn([Bench([]).show(["pour", "stir"]), Bench([]).show(["pour"])])
    assert (bench := Bench([], answers=[False]).run(steps)).done == ["pour"]
    assert bench.asked == ["Shall I stir?"]


def test_a_feature_may_choose_between_two_loops():
    scene = row("red block", "blue block", "bin", "tray")

    def shown(to, mode):
        return Bench(scene, {"mode": mode}).show(carry(("red block", to), ("blue block", to)))

    steps = learn([shown("bin", "scrap"), shown("tray", "keep")])
    assert Bench(row("green block", "bin", "tray"), {"mode": "keep"}).run(steps).done == [
        "pick green block",
        "place tray",
    ]


def test_repetition_ends_on_what_ended_it_or_on_its_count():
    def pour(bench, _):
        bench.features["level"] += 1

    def bench(level):
        return Bench([], {"level": level}, {"pour": pour})

    demos = [bench(n).show(["scoop", "pour"] * (5 - n) + ["tap"] * 2) for n in (3, 1)]
    assert bench(-1).run(learn(demos)).done == ["scoop", "pour"] * 6 + ["tap"] * 2


def test_conditions_come_from_what_changed():
    skills = {"unlock": setting(locked=False), "open": setting(ajar=True)}
    demo = Bench([], {"locked": True, "ajar": False, "day": "monday"}, skills).show(skills)
    unlock, open_ = learn([demo])
    assert (unlock.needs, unlock.gives) == ((), (s.Reads("locked", False),))
    assert (open_.needs, open_.gives) == (unlock.gives, (s.Reads("ajar", True),))
    assert Bench([], {"locked": False, "ajar": False}, skills).run([unlock, open_]).done == ["open"]


def test_no_demonstration_is_refused():
    with pytest.raises(InputError, match="1 to 400 steps"):
        learn([[]])


NAMES = ["red block", "blue block", "red cup", "green ball", "mat", "bin"]
COMMANDS = st.tuples(st.sampled_from(["pick", "place", "lay left", "tap"]), st.sampled_from(NAMES))


@given(st.lists(st.lists(COMMANDS | st.just("wave"), max_size=12), min_size=1, max_size=3))
def test_any_demonstrations_give_a_plan_that_can_be_stored_read_and_ended(lessons):
    steps = learn([Bench(row(*NAMES)).show(["wave", *commands]) for commands in lessons])
    assert msgspec.convert(msgspec.to_builtins(steps), s.Steps) == steps
    assert "wave" in worded(steps)
    assert len(Bench(row(*NAMES), answers=[False] * 1000).run(steps).done) < 1000
