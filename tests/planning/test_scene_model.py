"""The native checker, against plain arithmetic on every sphere of random bodies."""

from itertools import combinations

import numpy as np
import pytest

from tutee.planning.body_model import BodyModel
from tutee.planning.route_search import RouteSearch
from tutee.planning.scene_model import SceneElement, SceneModel, with_opening
from tutee.world import Scene, poses
from tutee.world.body import BASE_FRAME, Body, Frame, Part
from tutee.world.scene import Box, Obstacle

JOINTS = 5
SEEDS = pytest.mark.parametrize("seed", range(6))


def unit(rng, size):
    vector = rng.normal(size=size)
    return vector / np.linalg.norm(vector)


def random_body(rng):
    """A chain with a slide in it, two fingers, and a side branch that mimics a joint."""

    def frame(parent, column, slides):
        origin = np.concatenate([0.25 * unit(rng, 3), unit(rng, 4)])
        scale = 0.1 if slides else rng.choice([-1.0, 1.0])
        return Frame(parent, origin, unit(rng, 3), slides, column, scale, rng.normal() * 0.1)

    frames = [frame(BASE_FRAME, 0, False), frame(0, 1, False), frame(0, 1, False)]
    frames += [frame(2, 2, True), frame(3, 3, False), frame(4, 4, False)]
    frames += [frame(5, JOINTS, True), frame(5, JOINTS, False)]
    parts = []
    for index in range(BASE_FRAME, len(frames)):
        count = rng.choice([1, 7, 90])
        spheres = np.c_[rng.normal(size=(count, 3)) * 0.03, rng.uniform(0.002, 0.03, count)]
        parts.append(Part(f"link{index}", index, spheres))
    pairs = tuple(pair for pair in combinations(range(len(parts)), 2) if pair[1] - pair[0] > 1)
    return Body(tuple(frames), tuple(parts), pairs, np.full(JOINTS, -3.0), np.full(JOINTS, 3.0))


def random_model(rng):
    scene = Scene(lower=(None, None, -0.8))
    for number in range(9):
        shape = [
            {"radius": rng.uniform(0.01, 0.2)},
            {"size": rng.uniform(0.002, 0.4, 3)},
            {"radius": rng.uniform(0.01, 0.15), "length": rng.uniform(0.002, 0.5)},
        ][number % 3]
        centre = unit(rng, 3) * rng.uniform(0.55, 0.9)
        scene.add_obstacle(
            str(number), Obstacle.checked("", centre, rotation=unit(rng, 4), **shape)
        )
    return SceneModel(BodyModel(random_body(rng)), scene)


def random_positions(rng, count):
    return np.c_[rng.uniform(-3, 3, (count, JOINTS)), rng.uniform(size=count)]


def signed_distances(shape, points):
    local = poses.transform(poses.invert([*shape.centre, *shape.rotation]), points)
    if shape.size:
        gaps = np.abs(local) - np.divide(shape.size, 2)
    elif shape.length:
        gaps = np.c_[np.hypot(*local.T[:2]) - shape.radius, np.abs(local[:, 2]) - shape.length / 2]
    else:
        return np.linalg.norm(local, axis=1) - shape.radius
    return np.linalg.norm(np.maximum(gaps, 0), axis=1) + np.minimum(gaps.max(axis=1), 0)


def true_overlaps(model, position):
    placed = model.body.body.placed_spheres(position)
    overlaps = np.zeros(model.allowed.shape)
    for row, (kind, name) in enumerate(model.things):
        for column, spheres in enumerate(placed.values()):
            centres, radii = spheres[:, :3], spheres[:, 3]
            if kind == "link":
                other = placed[name]
                away = np.linalg.norm(centres - other[:, None, :3], axis=2) - other[:, 3:]
            elif kind == "side":
                away = centres[:, 2] - model.scene.lower[2]
            else:
                away = signed_distances(model.scene.obstacles[name], centres)
            overlaps[row, column] = (radii - away).max()
    return overlaps


@SEEDS
def test_overlaps_and_collisions_are_those_of_the_spheres(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    clearance = np.where(model.allowed < 1, -0.05, model.allowed).astype("f")
    for position in random_positions(rng, 8):
        truth = true_overlaps(model, position)
        assert model.overlaps(position, clearance) == pytest.approx(
            np.maximum(truth, clearance), abs=1e-4
        )
        if abs(worst := (truth - model.allowed).max()) > 1e-4:
            assert model.collides(position)[0] == (worst > 0)


@SEEDS
@pytest.mark.parametrize("overlap", [-0.01, 0, 0.04])
def test_a_line_is_free_exactly_when_all_of_it_is(seed, overlap):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    allowed = model.allowed + np.float32(overlap)
    starts = random_positions(rng, 300)
    starts = starts[~model.collides(starts, allowed)][:80]
    hits = 0
    for start in starts:
        end = start + rng.choice([0.1, 0.5, 1]) * (random_positions(rng, 1)[0] - start)
        line = np.linspace(start, end, 2000)
        if model.first_hit([start, end], allowed):
            hits += 1
            assert model.collides(line, allowed - np.float32(0.002)).any()
        else:
            assert not model.collides(line, allowed).any()
    assert 0 < hits < len(starts)


@SEEDS
def test_a_route_is_free_between_its_waypoints(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    search = RouteSearch(model, model.allowed, np.array([[-3.0] * JOINTS, [3.0] * JOINTS]))
    ends = random_positions(rng, 200)[:, :-1]
    ends = ends[~model.collides(with_opening(ends, 1))]
    routes = [
        (a, b, search.route(np.array([a, b]), 0.02))
        for a, b in zip(ends[:10], ends[10:20], strict=True)
    ]
    routes = [each for each in routes if each[2] is not None]
    assert any(len(route) > 2 for *_, route in routes)
    for start, goal, route in routes:
        assert (route[[0, -1]] == [start, goal]).all()
        assert np.abs(route).max() <= 3
        dense = np.linspace(route[:-1], route[1:], 1000).reshape(-1, JOINTS)
        assert not model.collides(with_opening(dense, 1)).any()


def test_a_hollow_object_is_walls_and_a_bottom():
    slide = Frame(BASE_FRAME, np.array(poses.IDENTITY), np.array([0, 0, 1.0]), True, 0)
    ball = Part("ball", 0, np.array([[0, 0, 0, 0.02]]))
    body = BodyModel(Body((slide,), (ball,), (), np.array([-1.0]), np.array([1.0])))

    def touches(x, hollow):
        bin_ = Box((x, 0, 0, 1, 0, 0, 0), (0.2, 0.3, 0.1), hollow)
        model = SceneModel(body, Scene().with_objects({"bin": bin_}, None))
        assert set(model.contacts([0, 1])) == {("ball", SceneElement("object", "bin"))}
        return model.collides([[0.125, 1], [0.05, 1], [-0.025, 1]]).tolist()

    assert touches(0, hollow=True) == [False, False, False]
    assert touches(0.08, hollow=True) == touches(0, hollow=False) == [False, True, False]
