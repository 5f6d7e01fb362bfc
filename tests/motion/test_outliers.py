from itertools import combinations

import numpy as np
import pytest

from tests.support.object_demos import REAL_SETS, detour, distances, real, taught
from tutee.motion import Trajectory, fit
from tutee.motion.alignment import column_weights, denoise_all
from tutee.motion.outliers import screen

every_model = pytest.mark.parametrize("model", ["gmr", "hmm", "ds"])


def aside(skill):
    return [each.index for each in skill.report.set_aside]


@every_model
@pytest.mark.parametrize(
    ("sides", "expected"),
    [("LR", [1]), ("LRR", [0]), ("LRLR", [1, 3]), ("RLLRL", [0, 3]), ("LUR", [1, 2])],
)
def test_ways_round_an_obstacle_are_never_averaged(model, sides, expected):
    ways = {"L": (0.1, 0), "R": (-0.1, 0), "U": (0, 0.1)}
    demos = [taught(detour(*np.add(ways[side], 0.002 * i)), i) for i, side in enumerate(sides)]
    skill = fit(demos, model)
    assert aside(skill) == expected
    assert all("route" in each.reason for each in skill.report.set_aside)
    assert distances(np.array([[0.25, 0, 0]]), skill.rollout().positions) > 0.09


@pytest.mark.parametrize("widths", [(0.04, -0.04), (0.025, -0.025, 0.027, -0.022)])
def test_even_a_thin_post_is_not_hit(widths):
    skill = fit([taught(detour(width), seed) for seed, width in enumerate(widths)], "gmr")
    assert distances(np.array([[0.25, 0, 0]]), skill.rollout().positions) > 0.02


@pytest.mark.parametrize("model", ["auto", "dmp", "ds"])
@pytest.mark.parametrize(("side", "rise"), [(0.008, 0), (0.015, 0), (0.028, 0), (0.025, 0.15)])
def test_two_close_routes_shown_once_each_are_not_averaged(model, side, rise):
    demos = [taught(detour(width, rise), seed) for seed, width in enumerate((side, -side))]
    skill = fit(demos, model)
    assert aside(skill) == [1]
    assert distances(np.array([[0.25, 0, rise]]), skill.rollout().positions) > 0.9 * side


@pytest.mark.parametrize("widths", [(0.1, 0.13), (0.003, -0.003), (0.02, -0.02, 0.005, -0.007)])
def test_tries_at_one_route_are_averaged(widths):
    assert aside(fit([taught(detour(width), seed) for seed, width in enumerate(widths)])) == []


def test_stirring_the_other_way_is_set_aside():
    time = np.linspace(0, 4, 400)
    demos = [np.column_stack([np.cos(6 * time), way * np.sin(6 * time)]) for way in (1, -1, 1.03)]
    skill = fit([Trajectory(time, each) for each in demos], "rhythmic")
    assert aside(skill) == [1]
    assert np.linalg.norm(skill.rollout().positions, axis=1) == pytest.approx(1, abs=0.03)


def test_a_slight_rise_that_both_share_hides_no_route():
    demos = [taught(detour(side, 0.008), seed) for seed, side in enumerate((0.05, -0.05))]
    assert aside(fit(demos, "gmr")) == [1]


@pytest.mark.parametrize("name", ["helloworld/l", "robottasks9/openbox", "panda_symbol17"])
@pytest.mark.parametrize("column", [0, 1])
def test_a_column_in_thousands_makes_no_outliers(name, column):
    unit = np.where(np.arange(3) == column, 1000, 1)[: len(real(name)[0].names)]
    demos = [Trajectory(demo.time, demo.positions[:, :3] * unit) for demo in real(name)]
    assert aside(fit(demos, "gmr")) == []


@every_model
@pytest.mark.parametrize("fault", ["other task", "backwards", "abandoned", "knocked", "wrist"])
def test_an_outlier_is_set_aside(model, fault):
    demos = real("robottasks9/openbox")[:5]
    time, positions = demos[2].time, demos[2].positions.copy()
    if fault == "other task":
        positions = real("robottasks9/scoop")[0].positions
    elif fault == "backwards":
        positions = positions[::-1]
    elif fault == "abandoned":
        positions[350:] = positions[350]
    elif fault == "knocked":
        positions[:, 0] += 20 * np.exp(-(((time - 7) / 0.7) ** 2))
    else:
        positions[:, 3:] = positions[:, [4, 3, 6, 5]] * [-1, 1, 1, -1]
    skill = fit([*demos[:2], Trajectory(time, positions, demos[0].names), *demos[3:]], model)
    assert aside(skill) == [2]
    assert skill.goal == pytest.approx(fit(demos[:2] + demos[3:], model).goal, abs=1e-3)


@pytest.mark.parametrize("name", REAL_SETS)
def test_ordinary_variation_is_left_alone(name):
    paths = np.array(denoise_all(real(name))) * column_weights(real(name))
    for count, stride in ((2, 1), (3, 3), (4, 7), (5, 11)):
        for chosen in list(combinations(paths, count))[::stride]:
            assert screen(chosen)[1] == []


@pytest.mark.parametrize("index", range(4))
def test_a_detour_out_and_back_is_set_aside_wherever_it_comes(index):
    def take(rise, out=0.0):
        time = np.linspace(0, 4, 400)
        way = (np.clip(time / 1.5, 0, 1) + np.clip((time - 2.5) / 1.5, 0, 1)) / 2
        up = out * np.sin(np.pi * np.clip(time - 1.5, 0, 1)) ** 2
        return Trajectory(time, np.column_stack([way, rise * np.sin(np.pi * way), up]))

    demos = [take(rise) for rise in (0.3, 0.305, 0.31)]
    demos.insert(index, take(0.3, out=0.4))
    assert aside(fit(demos)) == [index]


@pytest.mark.parametrize("turns", [(3, 4), (4, 3), (3, 4, 3)])
def test_stirs_of_different_lengths_do_not_cancel_out(turns):
    share = np.linspace(0, 1, 500)
    angles = [2 * np.pi * count * share for count in turns]
    demos = [Trajectory(8 * share, np.column_stack([np.sin(a), np.cos(a)])) for a in angles]
    assert np.linalg.norm(fit(demos).rollout().positions, axis=1).min() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_scattered_ends_hide_no_post(seed):
    random, way = np.random.default_rng(seed), np.linspace(0, 1, 300)

    def take(side):
        bulge = side * 0.05 * random.uniform(0.85, 1.15) * np.sin(np.pi * way)
        ends = np.column_stack([(1 - way) ** 4, way**4]) @ random.normal(0, 0.01, (2, 2))
        return Trajectory(3 * way, np.column_stack([way, bulge]) + ends)

    assert aside(fit([take(side) for side in (1, -1) * 5])) == [1, 3, 5, 7, 9]
