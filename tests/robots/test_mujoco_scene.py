"""What the MuJoCo driver finds round the arm, and how it is rearranged."""

import numpy as np
import pytest

from tests.robots.models import CRANE
from tutee.robots import make_driver
from tutee.world import poses


def walls(thickness):
    half, inner = thickness / 2, 0.1 - thickness / 2
    return f'<geom size="0.1 0.1 {half}" pos="0 0 {half}"/>' + "".join(
        f'<geom size="{half} 0.1 0.04" pos="{x} 0 0.04"/>'
        f'<geom size="0.1 {half} 0.04" pos="0 {x} 0.04"/>'
        for x in (inner, -inner)
    )


THINGS = f"""
<geom name="floor" type="plane" size="0 0 1"/>
<geom name="plate" type="cylinder" size="0.05 0.005" pos="0 1 0.005" rgba="1 1 1 1"/>
<site name="goal" pos="0 2 0.1" rgba="0 1 0 1"/>
<body name="brick" pos="1 0 0.02">
  <freejoint/><geom size="0.04 0.02 0.01" pos="0.1 0 -0.01" rgba="1 0 0 1"/>
</body>
<body pos="2 0 0.05" euler="1.5707963 0 0">
  <freejoint name="can"/><geom type="cylinder" fromto="0 -0.05 0 0 0.05 0" size="0.03"/>
</body>
<body name="mug" pos="3 0 0.04">
  <freejoint/><geom type="cylinder" size="0.03 0.04"/><geom size="0.02 0.004 0.02" pos="0.04 0 0"/>
</body>
<body name="bin" pos="4 0 0">{walls(0.004)}</body>
<body name="crate" pos="5 0 0">{walls(0.025)}</body>
<body name="cupboard" pos="6 0 0">
  <geom size="0.2 0.3 0.4" pos="0 0 0.4"/>
  <body name="door" pos="-0.25 -0.3 0.45">
    <joint axis="0 0 1"/><geom size="0.01 0.3 0.35" pos="0 0.3 0"/>
  </body>
  <body name="peg" pos="0 0 0.85"><geom size="0.01 0.01 0.05"/></body>
</body>
<body name="cart" mocap="true" pos="7 0 0.1"><geom size="0.1 0.1 0.1"/></body>
<body name="ghost" pos="8 0 0.1"><geom size="0.02 0.02 0.02" contype="0" conaffinity="0"/></body>
<body pos="9 0 0.1"><geom type="capsule" size="0.02 0.05"/></body>
"""


def load(folder, things, **settings):
    solid = '<default class="solid"><geom type="box" contype="1" conaffinity="1"/></default>'
    model = CRANE.replace("</default>", solid + "</default>").replace(
        "</worldbody>", f'<frame childclass="solid">{things}</frame></worldbody>'
    )
    (folder / "scene.xml").write_text(model)
    return make_driver({"driver": "mujoco", "model": str(folder / "scene.xml"), **settings}).scene


@pytest.fixture
def scene(tmp_path):
    return load(tmp_path, THINGS)


def test_each_object_has_its_place_and_shape(scene):
    expected = {
        "brick": ([1.1, 0, 0], [0.08, 0.04, 0.02], False, 2),
        "can": ([2, 0, 0], [0.06, 0.06, 0.1], False, 0),
        "mug": ([3.015, 0, 0], [0.09, 0.06, 0.08], False, 1),
        "bin": ([4, 0, 0], [0.2, 0.2, 0.08], True, 4),
        "crate": ([5, 0, 0], [0.2, 0.2, 0.08], True, 4),
        "cupboard": ([6, 0, 0], None, False, 2),
        "door": ([5.75, 0, 0.1], [0.02, 0.6, 0.7], False, 1),
        "peg": ([6, 0, 0.8], [0.02, 0.02, 0.1], False, 4),
        "cart": ([7, 0, 0], [0.2, 0.2, 0.2], False, 4),
        "ghost": ([8, 0, 0.08], None, False, 4),
        "plate": ([0, 1, 0], [0.1, 0.1, 0.01], False, 0),
        "goal": ([0, 2, 0.1], None, False, 1),
    }
    objects, now = scene.layout.objects, scene.poses()
    assert objects.keys() == expected.keys()
    for name, (place, size, hollow, symmetry) in expected.items():
        assert now[name][:3] == pytest.approx(place, abs=1e-6), name
        assert poses.rotate(now[name][3:], [0, 0, 1]) == pytest.approx([0, 0, 1], abs=1e-6), name
        found = objects[name]
        assert (found.size, found.hollow, found.symmetry) == (size, hollow, symmetry), name
    colours = [objects[name].attributes["colour"] for name in ("brick", "plate", "goal")]
    assert colours == ["red", "white", "green"]


def test_fixed_shapes_that_no_size_covers_are_obstacles(scene):
    counts = {name: len(each.obstacles) for name, each in scene.layout.objects.items()}
    assert {name: count for name, count in counts.items() if count} == {"crate": 5, "cupboard": 1}
    floor, pole = sorted(scene.layout.obstacles.values(), key=lambda each: each.centre)
    assert floor.depth(np.array([[1, 1, -0.01], [1, 1, 0.01]])) == pytest.approx([0.01, -0.01])
    assert (pole.centre, pole.radius, pole.length) == ((9, 0, 0.1), 0.02, pytest.approx(0.14))


def test_every_kind_of_object_can_be_placed_and_a_reset_takes_it_back(scene):
    start, random = scene.poses(), np.random.default_rng(0)
    for name in start:
        turn = poses.from_rotation_vectors(random.normal(size=3))
        pose = [*random.uniform(-2, 2, 3), *turn]
        scene.arrange({name: pose}, reset=True)
        now = scene.poses()
        assert max(poses.distance(now[name], pose)) < 1e-6, name
        moved = {each for each in now if max(poses.distance(now[each], start[each])) > 1e-6}
        assert moved == ({"cupboard", "door", "peg"} if name in ("cupboard", "door") else {name})


def test_a_crowded_scene_keeps_what_is_nearest(tmp_path, caplog):
    posts = (
        f'<geom name="post{i}" size="0.01 0.01 0.01" pos="{i} 0 0"/>' for i in range(200, 0, -1)
    )
    assert load(tmp_path, "".join(posts)).poses().keys() == {f"post{i}" for i in range(1, 193)}
    assert "8 furthest things are left out" in caplog.text


def test_a_scene_can_be_kept_unknown(tmp_path):
    scene = load(tmp_path, THINGS, publish=False)
    assert (scene.poses(), scene.layout.obstacles) == ({}, {})
