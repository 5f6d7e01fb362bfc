"""What every skill promises, whichever model is behind it."""

import subprocess
import sys
import zlib
from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.demos import arc, derivative, distance, minimum_jerk, shown, turn
from tutee._native.kinds import KINDS
from tutee.errors import InputError
from tutee.motion import MODELS, Skill, Trajectory, fit, follow, reach, roll_out, start_controller
from tutee.world import poses

quick = settings(max_examples=25, deadline=None, derandomize=True)
points = st.lists(st.floats(-2, 2), min_size=2, max_size=2)
every_model = pytest.mark.parametrize("model", sorted(MODELS))


@cache
def skill_of(model):
    """A two-joint skill of two seconds, taught by a recording that never comes to rest."""
    time = np.linspace(0, 2, 501)
    angle = time * (9 if model == "rhythmic" else 1)
    positions = np.column_stack([np.sin(angle), np.cos(angle)])
    return fit([Trajectory(time, positions, gripper=positions[:, 1] > 0)], model)


@every_model
@quick
@given(start=points, goal=points, duration=st.floats(0.5, 4))
def test_it_runs_from_any_start_to_any_goal(model, start, goal, duration):
    path = skill_of(model).rollout(start, goal, duration).positions
    assert path[0] == pytest.approx(start, abs=1e-9)
    assert path[-1] == pytest.approx(goal, abs=1e-3)


@every_model
def test_jerk_stays_bounded_as_the_step_shrinks(model):
    """A kink, or an end that is not at rest, would make it grow fourfold or more."""

    def jerk(dt):
        path = skill_of(model).rollout([0.1, 0.8], [1, -1], dt=dt, via=[(0.4, [1, 1])]).positions
        return np.abs(derivative(path, dt, 3)).max()

    assert jerk(0.00025) < 1.5 * jerk(0.001)


@every_model
@quick
@given(steps=st.lists(st.floats(0, 0.05), min_size=1, max_size=30))
def test_the_path_does_not_depend_on_the_steps(model, steps):
    uneven, single = (skill_of(model).controller(goal=[1, 1]) for _ in range(2))
    for dt in steps:
        uneven.step(dt)
    single.step(sum(steps))
    assert uneven.position == pytest.approx(single.position, abs=1e-6)


@every_model
def test_it_passes_through_via_points(model):
    via = [(0.7, [0.0, -1.0]), (0.01, [0.0, 1.01]), (0.3, [1.0, 1.0])]
    path = skill_of(model).rollout(goal=[2, 0], duration=2, via=via).positions
    for phase, position in via:
        assert path[round(2000 * phase)] == pytest.approx(position, abs=1e-6)
    assert path[-1] == pytest.approx([2, 0], abs=1e-3)


@every_model
def test_a_goal_set_before_the_first_step_is_as_if_given(model):
    controller = skill_of(model).controller()
    controller.set_goal([1.0, -0.3])
    path = controller.run(0.001)[0]
    assert len(path) == len(skill_of(model).rollout())
    assert path[-1] == pytest.approx([1.0, -0.3], abs=1e-3)


@every_model
def test_bytes_give_the_same_skill_back(model):
    skill = skill_of(model)
    again = Skill.from_bytes(skill.to_bytes())
    assert (again.model, again.names, again.report) == (skill.model, skill.names, skill.report)
    assert np.array_equal(again.program(goal=[1, 1]), skill.program(goal=[1, 1]))
    assert KINDS[int(again.program()[0])] is type(again.controller())


@quick
@given(data=st.data())
def test_damaged_bytes_are_refused(data):
    stored = bytearray(skill_of("dmp").to_bytes())
    where = data.draw(st.integers(0, len(stored) - 1))
    stored[where] ^= data.draw(st.integers(1, 255))
    for bad in (stored, stored[:where], data.draw(st.binary())):
        with pytest.raises(InputError, match="not a usable skill"):
            Skill.from_bytes(bytes(bad))


@every_model
def test_a_sealed_record_with_a_misshapen_array_is_refused_or_plays(model):
    envelope = msgspec.msgpack.decode(skill_of(model).to_bytes())
    lesson = msgspec.msgpack.decode(envelope["record"])["lesson"]
    refused = 0
    for name in [*lesson["parameters"], "path", "gripper", "spread"]:
        for shape in ([], [0], [1], [3], [0, 2], [1, 2], [2, 2], [5, 1], [1, 3, 2]):
            record = msgspec.msgpack.decode(envelope["record"])
            holder = record["lesson"] if name in lesson else record["lesson"]["parameters"]
            holder[name] = [shape, np.ones(shape).tobytes()]
            content = msgspec.msgpack.encode(record)
            sealed = envelope | {"record": content, "checksum": zlib.crc32(content)}
            try:
                assert np.isfinite(
                    Skill.from_bytes(msgspec.msgpack.encode(sealed)).rollout().positions
                ).all()
            except InputError:
                refused += 1
    assert refused > 20


def test_a_newer_format_is_named():
    envelope = msgspec.msgpack.decode(skill_of("dmp").to_bytes()) | {"version": 99}
    with pytest.raises(InputError, match="format version 99"):
        Skill.from_bytes(msgspec.msgpack.encode(envelope))


@pytest.mark.parametrize(
    "arguments",
    [
        {"goal": [1]},
        {"goal": [1, np.nan]},
        {"start": "here"},
        {"duration": 0},
        {"duration": np.nan},
        {"dt": -1},
        {"dt": 1e-6, "duration": 1e6},
        {"via": [(1.5, [0, 0])]},
        {"via": [(np.nan, [0, 0])]},
        {"via": [(0.5, [0, 0]), (0.5, [1, 1])]},
        {"via": [(0.5, [0])]},
        {"via": [0.5]},
    ],
)
def test_bad_requests_are_refused(arguments):
    with pytest.raises(InputError):
        skill_of("dmp").rollout(**arguments)


def test_a_controller_refuses_bad_steps_and_goals():
    controller = skill_of("dmp").controller()
    for bad in ([1], [1, np.inf], "there", [[1, 1]]):
        with pytest.raises(InputError):
            controller.set_goal(bad)
    with pytest.raises(InputError):
        controller.step(np.nan)
    with pytest.raises(InputError):
        controller.begin(skill_of("dmp").program()[:-1])


def test_repeating_a_goal_does_not_put_off_the_arrival():
    controller = fit([arc()]).controller()
    for _ in range(201):
        controller.step(0.01)
        controller.set_goal([1.1, 0])
    assert controller.done


def test_a_goal_that_moves_at_every_step_is_tracked():
    controller, path = fit([arc()]).controller(), []
    for tick in range(4000):
        controller.step(0.001)
        controller.set_goal([1, 0.2 * minimum_jerk(tick / 2500)])
        path.append(controller.position)
    assert controller.done
    assert path[-1] == pytest.approx([1, 0.2])
    assert np.abs(derivative(np.array(path), 0.001, 2)).max() < 5


@pytest.mark.parametrize("hertz", [5, 30, 200])
def test_a_goal_that_jitters_is_reached_at_its_mean(hertz):
    skill = fit([arc()])
    for seed in range(5):
        controller, random = skill.controller(), np.random.default_rng(seed)
        for tick in range(900):
            if tick % (200 // hertz) == 0:
                controller.set_goal(random.normal([1.1, 0.05], 0.003))
            controller.step(0.005)
            if controller.done:
                break
        assert controller.done
        assert controller.position == pytest.approx([1.1, 0.05], abs=0.005)


def test_a_goal_that_has_stopped_jittering_is_reached_exactly():
    controller, random = fit([arc()]).controller(), np.random.default_rng(0)
    while controller.phase < 0.95:
        controller.step(0.01)
        controller.set_goal(goal := random.normal([1, 0], 0.003))
    assert controller.run(0.01)[0][-1] == pytest.approx(goal)


def test_velocity_is_the_rate_of_the_position():
    controller = fit([arc()]).controller()
    controller.step(0.999)
    controller.step(0.001)
    assert controller.velocity == pytest.approx([1.875 / 2, 0], abs=0.01)


@pytest.mark.parametrize("model", sorted(set(MODELS) - {"rhythmic"}))
def test_a_pose_keeps_its_order_of_columns_and_reaches_a_turned_goal(model):
    order, demo = [6, 0, 3, 2, 5, 1, 4], turn(120)
    names = [demo.names[i] for i in order]
    skill = fit([Trajectory(demo.time, demo.positions[:, order], names), demo], model)
    move = [0.05, 0, 0.1, *poses.from_rotation_vectors([0, 0.5, 0.2])]
    start, goal = poses.compose(move, demo.positions[[0, -1]]) * [1, 1, 1, -1, -1, -1, -1]
    played = skill.rollout(start[order], goal[order], via=[(0.5, demo.positions[250, order])])
    path = played.positions[:, np.argsort(order)]
    assert played.names == skill.names == names
    assert skill.goal == pytest.approx(demo.positions[-1, order], abs=1e-3)
    assert path[0] == pytest.approx(start)
    assert max(poses.distance(path[round(500 * skill.duration)], demo.positions[250])) < 2e-3
    assert max(poses.distance(path[-1], goal)) < 1e-3


@pytest.mark.parametrize("model", sorted(set(MODELS) - {"rhythmic"}))
def test_the_gripper_acts_where_it_was_shown_to(model):
    demo = arc()
    played = fit([demo.replace(gripper=demo.positions[:, 0] < 0.6)], model).rollout(duration=5)
    assert played.positions[np.argmax(played.gripper < 0.5), 0] == pytest.approx(0.6, abs=0.03)
    assert played.gripper[[0, -1]].tolist() == [1, 0]


def test_ends_turned_by_about_half_a_circle_add_no_spin():
    demo = turn(20)
    moves = poses.from_rotation_vectors(np.radians([[0, 0, 175], [0, 0, 185]]))
    ends = demo.positions[[0, -1]]
    ends[:, 3:] = poses.multiply(moves, ends[:, 3:])
    path = fit([demo]).rollout(*ends).positions
    assert np.degrees(poses.distance(path[1:], path[:-1])[1].sum()) < 31


def test_fitting_and_playing_load_no_heavy_library():
    code = (
        "import sys; from tutee.motion import Trajectory, fit;"
        "demo = Trajectory(range(99), range(99)); fit([demo]).rollout(); fit([demo, demo]);"
        "print(sorted({'scipy', 'sklearn', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_gripper_that_never_acted_is_left_alone():
    skill = fit([arc().replace(gripper=np.ones(501))])
    assert np.isnan(skill.controller().gripper)
    assert skill.rollout().gripper is None


def test_reach_is_a_straight_line_with_minimum_jerk():
    played = roll_out(reach([0, 1], [1, -1], 2))
    assert distance(played, shown(lambda s: (s, 1 - 2 * s))) < 1e-9


def test_reach_turns_the_shortest_way():
    start, goal = turn(200).positions[[0, -1]]
    path = roll_out(reach(start, goal, 1, pose=True)).positions
    _, angles = poses.distance(start, path)
    assert np.degrees(angles) == pytest.approx(160 * minimum_jerk(np.arange(1001) / 1000), abs=1e-4)


@quick
@given(goals=st.lists(st.floats(-1, 1), min_size=1, max_size=20), dt=st.floats(1e-3, 1))
def test_follow_never_overshoots_and_is_never_done(goals, dt):
    controller = start_controller(follow([0.0], 0.2))
    for goal in goals:
        controller.set_goal([goal])
        controller.step(dt)
        assert min(0, *goals) - 1e-12 <= controller.position[0] <= max(0, *goals) + 1e-12
    controller.step(5)
    assert controller.position[0] == pytest.approx(goals[-1])
    assert not controller.done


def test_follow_covers_a_jump_smoothly_in_its_response_time():
    start, goal = turn(90).positions[[0, -1]]
    controller, path = start_controller(follow(start, 0.5, pose=True)), [start]
    controller.set_goal(goal * [1, 1, 1, -1, -1, -1, -1])
    for _ in range(500):
        controller.step(0.001)
        path.append(controller.position)
    assert path[-1][0] == pytest.approx(0.95 * 0.3, abs=1e-3)
    assert np.degrees(poses.distance(path[-1], goal)[1]) < 5
    assert np.abs(derivative(np.array(path), 0.001, 3)[:-3]).max() < 1000
