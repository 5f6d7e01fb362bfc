"""URDFs as people really write them, and the cache of their spheres."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh

from tests.support.mesh_oracle import MeshOracle
from tests.support.planning_problems import panda, random_positions
from tests.support.spheres import contains, points_on
from tutee.errors import InputError
from tutee.world.shapes import read_body
from tutee.world.shapes.mesh_files import read_triangles

ARM = """<?xml version="1.0"?>
<robot name="arm">
  <link name="world"/>
  <link name="base">
    <collision><geometry><cylinder radius="0.03" length="0.04"/></geometry></collision>
  </link>
  <link name="upper">
    <collision><origin xyz="0 0 0.1" rpy="0.3 0 1"/><geometry>MESH</geometry></collision>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <link name="knuckle"/>
  <link name="hand"><collision><geometry><box size="0.02 0.04 0.02"/></geometry></collision></link>
  <link name="left"><collision><geometry><sphere radius="0.005"/></geometry></collision></link>
  <link name="right"><collision><geometry><sphere radius="0.005"/></geometry></collision></link>
  <joint name="mount" type="fixed">
    <parent link="world"/><child link="base"/><origin xyz="20 -5 1" rpy="0 0 1"/>
  </joint>
  <joint name="pan" type="continuous">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 0.05"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="bend" type="revolute">
    <parent link="upper"/><child link="knuckle"/><origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="1" velocity="1"/>
  </joint>
  <joint name="palm" type="fixed">
    <parent link="knuckle"/><child link="hand"/><origin xyz="0 0 0.05"/>
  </joint>
  <joint name="left" type="prismatic">
    <parent link="hand"/><child link="left"/><origin xyz="0 0 0.03"/><axis xyz="0 1 0"/>
    <limit lower="0.01" upper="0.04" effort="1" velocity="1"/>
  </joint>
  <joint name="right" type="prismatic">
    <parent link="hand"/><child link="right"/><origin xyz="0 0 0.03"/><axis xyz="0 1 0"/>
    <limit lower="-0.04" upper="0" effort="1" velocity="1"/><mimic joint="left" multiplier="-1"/>
  </joint>
</robot>
"""
JOINTS = ["bend", "pan"]
BAR = '<mesh filename="../meshes/bar.stl"/>'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tutee/spheres"


def write(folder, mesh=BAR, file="bar.stl", scale=1.0, text=ARM):
    for name in ("urdf", "meshes"):
        (folder / "arm_description" / name).mkdir(parents=True, exist_ok=True)
    bar = trimesh.creation.box([0.01, 0.02, 0.06]).apply_translation([0.01, 0, 0])
    data = bar.apply_scale(scale).export(file_type=file[-3:].lower())
    if file.endswith("dae"):
        data = data.replace(b"<up_axis>", b'<unit name="inch" meter="0.0254"/><up_axis>')
    path = folder / "arm_description/meshes" / file
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    urdf = folder / "arm_description/urdf/arm.urdf"
    urdf.write_text(text.replace("MESH", mesh), "utf-8-sig")
    return urdf


def pair_names(body):
    return {f"{body.parts[i].name} {body.parts[j].name}" for i, j in body.pairs}


@pytest.mark.parametrize(
    ("mesh", "file", "scale"),
    [
        (BAR, "bar.stl", 1),
        ('<mesh filename="package://arm_description/meshes/Bar.STL"/>', "Bar.STL", 1),
        (
            '<mesh filename="package://renamed/meshes/a%20b.obj" scale="1e-3 1e-3 1e-3"/>',
            "a b.obj",
            1e3,
        ),
        ('<mesh filename="file://FOLDER/arm_description/meshes/bar.dae"/>', "bar.dae", 1 / 0.0254),
        ('<mesh filename="../meshes/bar.stl" scale="-1 1 1"/>', "bar.stl", [-1, 1, 1]),
    ],
)
def test_every_way_to_name_a_mesh_gives_the_shape_that_pin_reads(mesh, file, scale, tmp_path):
    expected = MeshOracle(write(tmp_path / "plain"), JOINTS).triangles([0.4, 5.0])["upper"]
    body = read_body(write(tmp_path, mesh.replace("FOLDER", str(tmp_path)), file, scale), JOINTS)
    spheres = body.placed_spheres([0.4, 5.0])["upper"]
    assert contains(spheres, points_on(expected)).all()
    assert spheres[:, 2].max() < expected[..., 2].max()


def test_other_joints_rest_at_their_nearest_limit_and_a_mimic_follows(tmp_path):
    urdf = write(tmp_path)
    at_rest = read_body(urdf, JOINTS)
    moving = read_body(urdf, [*JOINTS, "left"])
    assert (len(at_rest.frames), len(moving.frames)) == (2, 4)
    assert (at_rest.lower.tolist(), at_rest.upper.tolist()) == ([-2, -np.inf], [2, np.inf])
    for body, positions, gap in ((at_rest, [0, 0], 0.02), (moving, [0, 0, 0.03], 0.06)):
        placed = body.placed_spheres(positions)
        assert np.linalg.norm(placed["left"] - placed["right"]) == pytest.approx(gap)


def test_links_keep_apart_unless_one_joint_or_the_srdf_joins_them(tmp_path):
    urdf, srdf = write(tmp_path), tmp_path / "arm.srdf"
    srdf.write_text('<robot><disable_collisions link1="left" link2="base"/></robot>')
    assert pair_names(read_body(urdf, JOINTS)) == {"base hand", "base left", "base right"}
    assert pair_names(read_body(urdf, JOINTS, srdf)) == {"base hand", "base right"}
    srdf.write_text(
        '<robot><disable_default_collisions link="base"/>'
        '<enable_collisions link1="hand" link2="base"/></robot>'
    )
    assert pair_names(read_body(urdf, JOINTS, srdf)) == {"base hand"}


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("obj", lambda data: b"\xef\xbb\xbf" + data[data.index(b"v ") :]),
        ("obj", lambda data: b"# Gr\xf6\xdfe\r\n" + data.replace(b"\nf ", b"\r\n  f\t", 5)),
        ("stl", lambda data: b"solid" + data[5:] + b"\0\0"),
        ("dae", lambda data: data.replace(b'target="#', b'target="#gone')),
    ],
)
def test_a_mesh_is_read_whole_however_it_was_saved(kind, spoil, tmp_path):
    write(tmp_path, file=f"bar.{kind}")
    path = tmp_path / f"arm_description/meshes/bar.{kind}"
    clean = read_triangles(path)
    path.write_bytes(spoil(path.read_bytes()))
    assert len(clean) == 12
    assert np.array_equal(read_triangles(path), clean)


def test_visuals_serve_if_nothing_collides(tmp_path):
    body = read_body(write(tmp_path, text=ARM.replace("collision", "visual")), JOINTS)
    assert [part.name for part in body.parts] == ["base", "upper", "hand", "left", "right"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MESH", '<mesh filename="package://arm/gone.stl"/>', "package://arm/gone.stl is missing"),
        ("MESH", '<mesh filename="arm.urdf"/>', "arm.urdf cannot be read"),
        ("MESH", BAR.replace("/>", ' scale="1000"/>'), "millimetres"),
        ("MESH", '<box size="1 1"/>', "link upper has 2 numbers"),
        ("MESH", '<sphere radius="-1"/>', "sphere of upper"),
        ('name="pan"', 'name="turn"', "moving joints are"),
        ('joint="left"', 'joint="right"', "mimics itself"),
        ('<parent link="world"/>', '<parent link="hand"/>', "one tree"),
        ("collision", "inertial", "has a shape"),
        ("</robot>", "", "not XML"),
    ],
)
def test_a_faulty_urdf_is_refused_with_the_cause(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_body(write(tmp_path, text=ARM.replace(old, new)), JOINTS)


def test_the_cache_spares_the_mesh_library_and_never_changes_the_result(tmp_path, cache):
    def spheres():
        return read_body(urdf, JOINTS).parts[1].spheres

    urdf = write(tmp_path)
    first = spheres()
    script = f"import sys, tutee.world.shapes as s; s.read_body({str(urdf)!r}, {JOINTS})"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert 'trimesh' not in sys.modules"], check=True
    )
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-40], whole[:50] + bytes(8) + whole[58:]):
        entry.write_bytes(damaged)
        assert np.array_equal(spheres(), first)
    entry.unlink()
    entry.mkdir()  # can be neither read nor written
    assert np.array_equal(spheres(), first)
    write(tmp_path, scale=2)
    assert spheres()[:, 2].max() > first[:, 2].max() + 0.01


def test_the_pandas_spheres_contain_its_meshes(monkeypatch):
    monkeypatch.undo()  # the usual cache, which other tests of this arm share
    body, oracle = read_body(*panda()), MeshOracle(*panda())
    (q,) = random_positions(oracle, np.random.default_rng(0), 1)
    placed, meshes = body.placed_spheres(q), oracle.triangles(q)
    assert placed.keys() == meshes.keys()
    assert all(contains(placed[link], points_on(meshes[link])).all() for link in meshes)
    assert len(body.pairs) == len(oracle.shapes.collisionPairs)
