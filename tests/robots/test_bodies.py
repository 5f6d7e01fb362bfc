"""Each driver's body contains its arm, and leaves it free in ordinary poses."""

import json
from pathlib import Path

import mujoco
import numpy as np
import pytest

from tests.daemon import Daemon
from tests.robots.models import CRANE, LINKAGE, TWO_FINGERS, write_fr3
from tests.robots.stepper import Stepper
from tests.support import planning_problems
from tests.support.arms import BUILTIN, FIVE_JOINTS, HOME, SEVEN_JOINTS
from tests.support.mesh_oracle import MeshOracle
from tests.support.spheres import contains, points_on, touching
from tests.world.test_read_body import ARM, write
from tutee import Client
from tutee._native.shared_memory import Opcode
from tutee.config.folders import at_home
from tutee.control.messages import decode_body, encode_body
from tutee.daemon.doctor import Doctor
from tutee.errors import InputError
from tutee.robots import make_driver
from tutee.robots.urdf_arm import UrdfArmSettings
from tutee.world import poses

READY = [0, -0.785, 0, -2.356, 0, 1.571, 0.785]


def driver(name, **settings):
    return make_driver({"driver": name, **settings})


def franka(**settings):
    pytest.importorskip("pylibfranka")
    return driver("franka", host="127.0.0.1", **settings)


def bridged(urdf, **settings):
    return driver("bridge", socket="unused.sock", urdf=str(urdf), **settings)


def all_spheres(body, positions):
    return np.vstack(list(body.placed_spheres(positions).values()))


def past_the_tool(arm, positions, opening=0.0):
    """Metres that the spheres near the tool point reach beyond it, along the tool's z."""
    spheres = all_spheres(arm.body(), [*positions, opening])
    tool = arm.robot.kinematics().forward(positions)
    x, y, z = poses.transform(poses.invert(tool), spheres[:, :3]).T
    return (z + spheres[:, 3])[np.hypot(np.hypot(x, y), z) < 0.08].max()


def geom_points(model, data, geom):
    """The corners of a mesh or a box, in the world."""
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    else:
        points = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * model.geom_size[geom]
    return points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def test_the_built_in_arm_has_fingers_that_open_and_end_at_the_tool_point():
    arm = driver("builtin")
    assert -0.001 < past_the_tool(arm, HOME) <= 0
    body, tool = arm.body(), arm.robot.kinematics().forward(HOME)
    between = poses.transform(tool, [[0, 0.001, -0.02], [0, 0.035, -0.02]])
    assert contains(all_spheres(body, [*HOME, 0]), between[:1]).all()
    assert not contains(all_spheres(body, [*HOME, 1]), between).any()
    assert not touching(body, [*HOME, 0])
    assert ("upper arm", "outer wrist") in touching(body, [0, 0, -1.05, 0, 0, 0, 0])


def test_the_frankas_shapes_contain_the_fr3_and_the_panda(tmp_path):
    body, q = franka().body(), [0.3, -0.5, 0.2, -2.0, 0.4, 1.9, 0.6]
    model = mujoco.MjModel.from_xml_path(str(write_fr3(tmp_path)))
    data = mujoco.MjData(model)
    data.qpos = [*q, 0.01, 0.01]
    mujoco.mj_kinematics(model, data)
    parts = list(body.placed_spheres([*q, 0.25]).values())
    for geom in range(model.ngeom):
        assert contains(parts[model.geom_bodyid[geom] - 2], geom_points(model, data, geom)).all()
    meshes = MeshOracle(*planning_problems.panda()).triangles(q)
    parts = body.placed_spheres([*q, 0.065 / 0.04]).values()
    for spheres, mesh in zip(parts, meshes.values(), strict=True):
        assert contains(spheres, points_on(mesh)).all()


def test_the_frankas_wrist_is_free_unless_it_is_folded_right_back():
    body = franka().body()
    for bend in (1.25, 2.8, 4.3):
        for turn in np.linspace(-3, 3, 13):
            assert not touching(body, [*READY[:5], bend, turn, 1])


@pytest.mark.parametrize(
    ("settings", "least", "most"),
    [
        ({}, 0.0089, 0.0101),  # the real fingers reach 8.9 mm past the tool point
        ({"tool": [0, 0, 0.2]}, 0.0089, 0.0101),
        ({"hand": False}, 0, 0.0021),
        ({"hand": False, "tool": [0.02, 0, 0.25]}, -0.001, 0.001),
    ],
)
def test_the_frankas_shapes_end_with_its_tool(settings, least, most):
    assert least <= past_the_tool(franka(**settings), READY) <= most


def test_the_so101s_shapes_contain_its_meshes_and_leave_room_for_a_cube(tmp_path):
    urdf, joints, _ = planning_problems.so101()
    motors = {
        name: {"id": i, "drive_mode": 0, "homing_offset": 0, "range_min": 900, "range_max": 3100}
        for i, name in enumerate([*joints, "gripper"], 1)
    }
    motors["gripper"]["range_max"] = 900 + 1251  # 110°
    (tmp_path / "arm.json").write_text(json.dumps(motors))
    arm = driver("so101", port="unused", calibration=str(tmp_path / "arm.json"))
    body, q = arm.body(), [0.3, -0.5, 0.6, 0.9, 1.0]
    model = mujoco.MjModel.from_xml_path(str(urdf.with_suffix(".xml")))
    data = mujoco.MjData(model)
    data.qpos = [*q, np.radians(23)]
    mujoco.mj_kinematics(model, data)
    parts = list(body.placed_spheres([*q, 0.3]).values())
    for geom in np.flatnonzero(model.geom_group == 2):  # the visuals, which leave nothing out
        corners = geom_points(model, data, geom)[::5]
        assert contains(parts[model.geom_bodyid[geom] - 1], corners).all()
    assert not touching(body, [*q, 1])
    cube = np.random.default_rng(0).uniform([-0.01, -0.01, 0.002], [0.01, 0.01, 0.022], (500, 3))
    placed = poses.transform(arm.robot.kinematics().forward(q), cube)
    assert not contains(all_spheres(body, [*q, 0.3]), placed).any()


@pytest.mark.parametrize("text", [None, TWO_FINGERS, LINKAGE], ids=["fr3", "mirrored", "linkage"])
def test_a_mujoco_body_contains_the_colliding_geoms_as_the_gripper_moves(text, tmp_path):
    path = write_fr3(tmp_path)
    if text:
        path.write_text(text)
    arm = Stepper(driver="mujoco", model=str(path), gripper_inverted=text == LINKAGE)
    model, data = arm.driver.model, arm.driver.data
    body = decode_body(encode_body(arm.driver.body()))  # as the service gets it
    assert body.source == "mujoco"
    arm.order(Opcode.ENABLE)
    for opening in (0.9, 0.35):
        arm.order(Opcode.GRIP, opening)
        reached = arm.run(300)["gripper"]
        spheres = all_spheres(body, [*arm.measured[-1], reached])
        for geom in np.flatnonzero(model.geom_contype):
            assert contains(spheres, geom_points(model, data, geom)).all()
        middle = arm.robot.kinematics().forward(arm.measured[-1])[None, :3]
        assert not contains(spheres, middle).any()


def test_a_mujoco_body_keeps_the_models_exclusions_and_is_guessed_if_nothing_collides(tmp_path):
    def pairs():
        body = driver("mujoco", model=str(path)).body()
        return {(body.parts[i].name, body.parts[j].name) for i, j in body.pairs}

    path = write_fr3(tmp_path)
    every = pairs()
    path.write_text(path.read_text().replace('body2="fr3_link1"', 'body2="hand"'))
    assert every - pairs() == {("fr3_link0", "hand")}
    assert ("left_finger", "right_finger") not in every
    path.write_text(CRANE)
    assert driver("mujoco", model=str(path)).body().source == "kinematics"


def finger_places(body, opening):
    placed = body.placed_spheres([0, -1, opening])
    return [placed[side][:, 1] + 5 for side in ("left", "right")]


@pytest.mark.parametrize("inwards", [False, True])
def test_a_urdfs_fingers_open_away_from_each_other(inwards, tmp_path):
    text = (
        ARM.replace('lower="0.01" upper="0.04"', 'lower="-0.04" upper="-0.01"') if inwards else ARM
    )
    body = bridged(
        write(tmp_path, text=text), gripper=True, tool="hand", joints=["bend", "pan"]
    ).body()
    for opening, half in ((0, 0.01), (1, 0.04)):
        assert np.abs(finger_places(body, opening)) == pytest.approx(half)


def test_fingers_that_nothing_reports_fill_their_travel_and_a_named_stroke_is_followed(tmp_path):
    arm = bridged(urdf := write(tmp_path), tool="hand", joints=["bend", "pan"])
    left = arm.body().placed_spheres([0, -1])["left"]
    assert contains(left, np.linspace([20.005, -4.99, 1.33], [20.005, -4.96, 1.33], 200)).all()
    assert left[:, 3].max() < 0.007
    body = UrdfArmSettings().body(arm.robot, str(urdf), {"right": (-0.03, -0.02)})
    assert np.ravel(finger_places(body, 1)) == pytest.approx([0.02, -0.02])


def test_a_package_is_found_where_ros_installs_it_and_a_missing_mesh_is_named(
    tmp_path, monkeypatch
):
    mesh = '<mesh filename="package://arm_description/meshes/bar.stl"/>'
    urdf = write(tmp_path / "install/share", mesh).rename(tmp_path / "arm.urdf")
    with pytest.raises(InputError, match=r"bar\.stl is missing.*kinematics"):
        bridged(urdf, tool="hand").body()
    assert bridged(urdf, tool="hand", shapes="kinematics").body().source == "kinematics"
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path / 'install'}")
    assert bridged(urdf, tool="hand").body().source == "urdf"


@pytest.mark.parametrize("text", [BUILTIN, FIVE_JOINTS, SEVEN_JOINTS], ids=["6", "5", "7"])
def test_guessed_shapes_hold_the_joints_end_at_the_tool_and_let_the_arm_bend(text, tmp_path):
    (tmp_path / "arm.urdf").write_text(text)
    arm = bridged(tmp_path / "arm.urdf")
    body, count = arm.body(), len(arm.robot.joints)
    assert body.source == "kinematics"
    assert past_the_tool(arm, np.zeros(count)) == pytest.approx(0, abs=1e-4)
    for q in np.random.default_rng(0).uniform(-0.6, 1.1, (30, count)):
        assert not touching(body, q)
    assert any(touching(body, q) for q in np.random.default_rng(0).uniform(-3, 3, (50, count)))


def test_control_keeps_no_mesh_library_and_the_doctor_tells_where_shapes_came_from(tmp_path):
    config = '[robot]\ndriver = "bridge"\nsocket = "arm.sock"\ntool = "hand"\n'
    config += f'urdf = "{write(tmp_path)}"'
    with Daemon(config, sim=False, XDG_CACHE_HOME=str(tmp_path / "cache")) as daemon:
        assert list((tmp_path / "cache/tutee/spheres").iterdir())
        assert (
            "sphere_cover"
            not in Path(f"/proc/{daemon.status['processes']['control']}/maps").read_text()
        )
        assert Doctor(None, daemon.client).check("shapes").verdict == "ok"
    (tmp_path / "tutee.toml").write_text(config + '\nshapes = "kinematics"')
    with Client(tmp_path, timeout=0.1) as nobody:
        finding = Doctor(at_home(tmp_path), nobody).check("shapes")
    assert (finding.verdict, "guessed" in finding.finding) == ("warn", True)


def test_a_daemon_starts_without_the_large_libraries():
    with Daemon() as daemon:
        for pid in filter(None, daemon.status["processes"].values()):
            mapped = Path(f"/proc/{pid}/maps").read_text()
            large = "scipy", "sklearn", "onnxruntime", "cv2", "pyarrow", "matplotlib", "mujoco"
            assert not [name for name in large if f"/{name}/" in mapped]


@pytest.mark.parametrize(("limits", "open_at"), [((0, 1.2), 1.2), ((-0.8, 0.8), None)])
def test_a_lone_jaw_opens_away_from_the_fixed_one_if_that_can_be_told(limits, open_at, tmp_path):
    def link(name, x):
        shape = f'<origin xyz="{x} 0 0.04"/><geometry><box size="0.008 0.01 0.08"/></geometry>'
        return f'<link name="{name}"><collision>{shape}</collision></link>'

    joint = (
        '<joint name="jaw" type="revolute"><parent link="l5"/><child link="jaw"/>'
        f'<axis xyz="0 1 0"/><limit lower="{limits[0]}" upper="{limits[1]}"/></joint>'
    )
    text = FIVE_JOINTS.replace('<link name="l5"/>', link("l5", -0.004) + link("jaw", 0.004) + joint)
    (tmp_path / "arm.urdf").write_text(text)
    jaws = bridged(tmp_path / "arm.urdf", gripper=True, tool="l6").body().frames[5:]
    assert [jaw.offset + jaw.scale for jaw in jaws] == [open_at] * bool(open_at)
