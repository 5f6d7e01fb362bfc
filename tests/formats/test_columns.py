"""What columns are taken for, in logs modelled on those of real arms and tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.formats.motions import (
    ARM,
    JOINTS,
    OPENING,
    PLACES,
    POSITIONS,
    TIME,
    TURNS,
    as_csv,
    assert_pose,
    assert_same,
    numbered,
)
from tests.support.arms import BUILTIN
from tutee.errors import InputError
from tutee.formats import Arm, match_joints
from tutee.motion import clean
from tutee.world import Kinematics
from tutee.world.poses import conjugate, multiply, to_rotation_vectors

CLOCK, Q = ("time", TIME), (JOINTS, POSITIONS)
OTHER = POSITIONS[::-1] / 2
ROTVEC = np.hstack([PLACES, TURNS.as_rotvec()])
RPY = np.hstack([PLACES, TURNS.as_euler("xyz")])
XYZW = np.hstack([PLACES, TURNS.as_quat()])
WXYZ = XYZW[:, [0, 1, 2, 6, 3, 4, 5]]
MM_DEG = np.hstack([1000 * PLACES, TURNS.as_euler("xyz", degrees=True)])
KUKA = MM_DEG[:, [0, 1, 2, 5, 4, 3]]
MATRICES = np.tile(np.eye(4), (len(TIME), 1, 1))
MATRICES[:, :3, :3], MATRICES[:, :3, 3] = TURNS.as_matrix(), PLACES
UR = ["shoulder_pan_joint", "shoulder_lift_joint", "elbow_joint", *numbered("wrist_{}_joint", 3, 1)]
either_way = pytest.mark.parametrize("arm", [None, ARM], ids=["no arm", "arm"])


@either_way
@pytest.mark.parametrize(
    "labels",
    [
        *map(numbered, ["q[{}]", "joint_{}_pos", "ur5_q{}", "current_joint_position_{}", "pos{}"]),
        *map(
            numbered,
            [
                "/joint_states/position.{}",
                "state_{}",
                "{}",
                "col{}",
                "iiwa_position_{}",
                "q{}_meas",
            ],
        ),
        *(
            numbered(form, first=1)
            for form in ["A{}", "Axis {}", "theta{}", "motor_{}", "J{}[rad]"]
        ),
        *(numbered(form, first=1) for form in ["Achse {}", "j2n6s300_joint_{}", "JointAngle{}"]),
        [f"joint_{i}_{axis}" for i, axis in enumerate("slurbt", 1)],
        [f"joint_{i}_{axis}" for i, axis in enumerate(["s", "m", "ms", "u", "b", "t"], 1)],
        [f"joint_{axis}" for axis in "slurbt"],
        [f"{axis}-axis" for axis in "SLURBT"],
        list("SLURBT"),
    ],
    ids=lambda labels: labels[1],
)
def test_joints_are_known_by_their_names(motion, labels, arm):
    assert_same(motion(as_csv(CLOCK, (labels, POSITIONS)), arm=arm))
    others = ("battery success_rate button", OTHER[:, :3]), (numbered("sensor_{}"), OTHER)
    assert_same(motion(as_csv(CLOCK, *others, (labels, POSITIONS)), arm=arm))


@either_way
@pytest.mark.parametrize(
    "labels",
    [
        *map(numbered, ["target_q_{}", "q_d[{}]", "q_c[{}]", "actual_TCP_pose_{}", "q{}_load"]),
        *map(numbered, ["actual_current_{}", "joint_temperatures_{}", "a{}", "action_{}", "E{}"]),
        *map(numbered, ["joint_{}_foo", "leader_j{}", "state_{}", "T{}", "joint_pos_sin_{}"]),
        "x y z roll pitch yaw",
        "X Y Z A B C",
        "tcp_x tcp_y tcp_z tcp_rx tcp_ry tcp_rz",
        "object_x object_y object_z elbow_0 elbow_1 angle",
    ],
    ids=lambda labels: labels[1] if isinstance(labels, list) else labels,
)
def test_what_stands_beside_the_joints_is_left_out(motion, labels, arm):
    assert_same(motion(as_csv(CLOCK, (labels, OTHER), (numbered("q{}"), POSITIONS)), arm=arm))


@pytest.mark.parametrize(
    "form",
    ["sensor_{}", "ft_{}", "actual_TCP_force_{}", "imu{}", "action_{}", "ch{}", "qd{}", "x{}"],
)
def test_a_numbered_group_needs_evidence(motion, form):
    text = as_csv(CLOCK, (numbered(form), POSITIONS))
    with pytest.raises(InputError, match="--columns"):
        motion(text, arm=ARM)
    assert_same(motion(text, joints=form.format("*")))
    assert_same(motion(text, columns=["t", *JOINTS]))


@pytest.mark.parametrize("form", ["{}", "/joint_states/{}/position", "ur5_{}_pos"])
def test_named_joints_are_told_from_their_other_quantities(motion, form):
    commanded = ([f"{name}_cmd" for name in UR], OTHER), ([f"{name}/effort" for name in UR], OTHER)
    text = as_csv(CLOCK, *commanded, ([form.format(n) for n in UR], POSITIONS), ("battery", TIME))
    for arm in (None, Arm(UR)):
        assert_allclose(match_joints(motion(text, arm=arm), UR).positions, POSITIONS, atol=1e-6)


def test_the_arms_own_names_are_evidence(motion):
    names = ["linear_rate", "step", "x", "b2", "b3", "turntable"]
    text = as_csv(CLOCK, (names, POSITIONS), ("battery", TIME))
    assert motion(text, arm=Arm(names)).names == names


def test_a_seventh_joint_is_not_dropped_to_fit_the_arm(motion):
    assert len(motion(as_csv(CLOCK, Q, ("j6", TIME)), arm=ARM).names) == 7


def test_two_arms_need_choosing_unless_one_rests(motion):
    def text(right):
        left = (numbered("left_q{}"), POSITIONS), ("left_gripper_open", OPENING)
        return as_csv(CLOCK, (numbered("right_q{}"), right), ("right_gripper", 0 * TIME), *left)

    with pytest.raises(InputError, match=r"right_q\*, left_q\*.*--joints"):
        motion(text(OTHER))
    for found in (motion(text(OTHER), joints="left"), motion(text(0 * OTHER + 1))):
        assert_same(found)
        assert_allclose(found.gripper, OPENING, atol=1e-6)


@pytest.mark.parametrize(
    "groups",
    [
        [
            ("time success_rate", np.column_stack([5000 + 1000 * TIME, TIME])),
            (numbered("state.q[{}]"), POSITIONS),
            *((numbered(x), OTHER) for x in ["state.q_d[{}]", "state.dq[{}]", "cmd.q_d[{}]"]),
            (numbered("cmd.O_T_EE_d[{}]", 16), MATRICES.reshape(-1, 16)),
        ],
        [
            (["duration", "success rate"], np.column_stack([1000 * TIME, TIME])),
            (numbered("q[{}]") + numbered("q_d[{}]"), np.hstack([POSITIONS, OTHER])),
        ],
        [
            ("IPOC Delay.D", np.column_stack([123456 + 1000 * TIME, 0 * TIME])),
            *(([f"{kind}.{x}" for x in "XYZABC"], KUKA) for kind in ["RIst", "RSol", "RKorr"]),
            (numbered("ASPos.A{}", first=1) + numbered("MACur.A{}", first=1), np.tile(OTHER, 2)),
            (numbered("AIPos.A{}", first=1), np.degrees(POSITIONS)),
            (numbered("EIPos.E{}", first=1), 0 * OTHER),
        ],
        [
            ("actual_execution_time timestamp", np.column_stack([OTHER[:, 0], 800 + TIME])),
            *((numbered(x), OTHER) for x in ["target_q_{}", "actual_qd_{}", "joint_mode_{}"]),
            (
                numbered("actual_q_{}") + numbered("actual_TCP_pose_{}"),
                np.hstack([POSITIONS, ROTVEC]),
            ),
            (
                [*numbered("joint_control_output_{}"), "speed_scaling"],
                np.column_stack([OTHER, TIME]),
            ),
        ],
        [
            ("timestamp", TIME),
            (numbered("position_{}"), MM_DEG),
            (numbered("angle_{} (deg)", first=1), np.degrees(POSITIONS)),
        ],
    ],
    ids=["libfranka", "older libfranka", "KUKA RSI", "RTDE", "xArm"],
)
def test_makers_logs(motion, groups):
    assert_same(motion(as_csv(*groups)))


def test_an_xarm_trajectory_has_a_rate_and_a_spare_joint(motion):
    rows = as_csv(("", POSITIONS), ("", 0 * TIME)).replace("\n", ",\n")
    assert_same(motion("# frequency=50.000000\n" + rows, "take.traj", arm=ARM))


@either_way
@pytest.mark.parametrize(
    ("labels", "values", "options"),
    [
        (numbered("actual_TCP_pose_{}"), ROTVEC, {}),
        (numbered("tcp_pose[{}]"), ROTVEC, {}),
        ("x y z rx ry rz", ROTVEC, {}),
        ("x y z rx ry rz", RPY, {"rotation": "rpy"}),
        ("x y z rx ry rz", np.hstack([PLACES, TURNS.as_euler("ZXY")]), {"rotation": "ZXY"}),
        ("x y z rx ry rz", np.hstack([PLACES, TURNS.as_euler("ZYZ")]), {"rotation": "ZYZ"}),
        ("x y z roll pitch yaw", RPY, {"rotation": "ZYX"}),
        ("x y z yaw pitch roll", RPY[:, [0, 1, 2, 5, 4, 3]], {"rotation": "ZYX"}),
        ("x y z rz ry rx", RPY[:, [0, 1, 2, 5, 4, 3]], {"rotation": "ZYX"}),
        ("x y z rz ry rx", RPY[:, [0, 1, 2, 5, 4, 3]], {"rotation": "xyz"}),
        ("x y z psi theta phi", RPY[:, [0, 1, 2, 5, 4, 3]], {"rotation": "ZYX"}),
        ("x y z axis_angle1 axis_angle2 axis_angle3", ROTVEC, {}),
        ("pos_x pos_y pos_z rotvec_x rotvec_y rotvec_z", ROTVEC, {}),
        ("x y z roll pitch yaw", RPY, {}),
        ("ee_x ee_y ee_z Roll Pitch Yaw", RPY, {}),
        ("x_mm y_mm z_mm roll_deg pitch_deg yaw_deg", MM_DEG, {}),
        ("X Y Z W P R", MM_DEG, {"units": "mm,deg"}),
        ("X Y Z A B C", KUKA, {"units": "mm,deg"}),
        ([f"RIst.{x}" for x in "XYZABC"], KUKA, {}),
        ("tx ty tz qx qy qz qw", XYZW, {}),
        ("x y z rx ry rz rw", XYZW, {}),
        ("gripper_x gripper_y gripper_z gripper_qx gripper_qy gripper_qz gripper_qw", XYZW, {}),
        ("x y z q1 q2 q3 q4", WXYZ, {}),
        (numbered("robot0_eef_pos_{}", 3) + numbered("robot0_eef_quat_{}", 4), XYZW, {}),
        (numbered("position[{}]", 3) + numbered("orientation[{}]", 4), WXYZ, {"rotation": "wxyz"}),
        (numbered("pose_{}", 7), XYZW, {"rotation": "xyzw"}),
        (numbered("O_T_EE[{}]", 16), MATRICES.transpose(0, 2, 1).reshape(-1, 16), {}),
        (numbered("transform_{}", 16), MATRICES.reshape(-1, 16), {}),
    ],
)
def test_a_pose_in_any_form(motion, labels, values, options, arm):
    others = (
        ("object_x object_y object_z", OTHER[:, :3]),
        ("target_x target_y target_z", OTHER[:, 3:]),
    )
    assert_pose(motion(as_csv(CLOCK, (labels, values)), arm=arm, **options))
    assert_pose(motion(as_csv(CLOCK, *others, (labels, values)), arm=arm, **options))


@pytest.mark.parametrize(
    ("labels", "values", "message"),
    [
        ("", XYZW, "--columns"),
        ("", WXYZ, "--columns"),
        ("", ROTVEC, "--columns"),
        ("", RPY, "--columns"),
        (numbered("state_{}", 8), np.column_stack([XYZW, OPENING]), "--columns"),
        (numbered("motor_{}"), ROTVEC, "--columns"),
        (numbered("position_{}", 7), XYZW, "--columns"),
        (numbered("pose_{}"), RPY, "--rotation"),
        (numbered("cartesian_position_{}"), RPY, "--rotation"),
        (numbered("ee_pose_{}", 7), XYZW, "--rotation"),
        ("x y z rx ry rz", MM_DEG, "--rotation"),
        ("x y z roll pitch yaw", MM_DEG, "--units deg"),
        ("x y z phi theta psi", RPY, "--rotation"),
        ("x y z yaw", RPY[:, :4], "part of a pose"),
    ],
)
def test_a_pose_in_doubt_is_refused(motion, labels, values, message):
    with pytest.raises(InputError, match=message):
        motion(as_csv(("t" if labels else "", TIME), (labels, values)), arm=ARM)


def test_where_a_gripper_is_says_nothing_of_its_opening(motion):
    assert motion(as_csv(CLOCK, Q, ("gripper_x gripper_y gripper_z", PLACES))).gripper is None


@pytest.mark.parametrize("rows", [slice(0, 3), slice(20, 23)])
def test_rows_of_zeros_may_have_no_stamps_either(motion, rows):
    table = np.column_stack([1.7e9 + TIME, POSITIONS])
    table[rows] = 0
    found = clean(motion(as_csv((["t", *JOINTS], table))))
    time = np.delete(TIME, rows)
    assert_same(found, time - time[0], np.delete(POSITIONS, rows, axis=0))


def test_the_sense_of_a_gripper_is_known_or_announced(recordings):
    def notes(label, **options):
        return recordings(as_csv(CLOCK, Q, (label, 0.7 * OPENING)), **options)[0].notes

    assert "assumed to be 0 when closed" in notes("gripper_position")[0]
    assert notes("gripper_position", gripper=(0.7, 0)) == notes("gripper_opening") == []


def test_rows_of_other_topics_are_left_out(recordings):
    for faster in (0.2, 1, 5):
        other = np.linspace(0.001, 1.17, round(60 * faster))
        rows = np.full((60 + len(other), 11), np.nan)
        rows[:60, :8] = np.column_stack([TIME, TIME + 9, POSITIONS])
        rows[60:, [0, 8, 9, 10]] = np.column_stack([other, other + 9, other, other / TIME[-1]])
        labels = ["__time", "/joint_states/header/stamp", *numbered("/joint_states/j{}/position")]
        labels += ["/ft/header/stamp", "/ft/wrench/force/z", "/gripper/opening"]
        (found,) = recordings(as_csv((labels, rows[rows[:, 0].argsort()])))
        assert_same(found.trajectory)
        assert_allclose(found.trajectory.gripper[1:-1], OPENING[1:-1], atol=1e-5)
        assert_allclose(found.wrench.values[1:-1, 2], TIME[1:-1], atol=1e-5)


def test_a_column_of_episodes_splits_the_file(recordings):
    both = [
        np.concatenate(pair) for pair in [(TIME, TIME), (POSITIONS, OTHER), (0 * TIME, TIME**0)]
    ]
    text = as_csv(*zip(["t", JOINTS, "episode"], both, strict=True))
    assert [each.episode for each in recordings(text)] == [0, 1]
    assert_same(recordings(text, episodes="1")[0].trajectory, TIME, OTHER)
    with pytest.raises(InputError, match="no episode 7"):
        recordings(text, episodes=[7])


def test_a_span_avoids_a_jump(motion):
    text = as_csv(CLOCK, (JOINTS, POSITIONS + (TIME > 0.7)[:, None]))
    with pytest.raises(InputError, match=r"jumps.*--span"):
        motion(text, arm=ARM)
    assert len(motion(text)) == len(TIME)
    assert_same(motion(text, span=(0, 0.69)), TIME[:35], POSITIONS[:35])


@pytest.mark.parametrize(
    ("labels", "sign"),
    [
        ("fx fy fz tx ty tz", 1),
        ("Fx(N) Fy(N) Fz(N) Mx(Nm) My(Nm) Mz(Nm)", 1),
        ([f"wrench.{kind}.{x}" for kind in ("force", "torque") for x in "xyz"], 1),
        (numbered("actual_TCP_force_{}"), 1),
        (numbered("O_F_ext_hat_K[{}]"), -1),
    ],
)
def test_a_wrench_becomes_a_poses_effort(motion, labels, sign):
    pose = motion(as_csv(CLOCK, ("x y z qw qx qy qz", WXYZ), (labels, OTHER)))
    assert_pose(pose)
    assert_allclose(pose.effort, np.insert(sign * OTHER, 3, 0, axis=1), atol=1e-6)


def test_a_wrench_on_the_tools_axes_is_turned_to_the_base(motion):
    text = as_csv(CLOCK, ("x y z qw qx qy qz", WXYZ), ("fx fy fz", OTHER[:, :3]))
    effort = motion(text, wrench_frame="tool").effort
    assert_allclose(effort[:, :3], TURNS.apply(OTHER[:, :3]), atol=1e-5)


def test_a_wrench_becomes_the_joints_effort_by_virtual_work(motion):
    kinematics = Kinematics(BUILTIN)
    text = as_csv(CLOCK, (JOINTS[::-1], POSITIONS[:, ::-1]), ("fx fy fz tx ty tz", OTHER))
    demo = match_joints(motion(text, arm=Arm(JOINTS, geometry=kinematics.describe())), JOINTS)
    for joint, nudge in enumerate(1e-6 * np.eye(6)):
        before, after = kinematics.forward(POSITIONS), kinematics.forward(POSITIONS + nudge)
        turn = multiply(after[:, 3:], conjugate(before[:, 3:]))
        twist = np.hstack([after[:, :3] - before[:, :3], to_rotation_vectors(turn)])
        assert_allclose(demo.effort[:, joint], (twist * OTHER).sum(1) / 1e-6, atol=1e-4)


def test_frankas_external_torques_get_our_sign(motion):
    torques = (numbered("tau_J[{}]"), POSITIONS), (numbered("tau_ext_hat_filtered[{}]"), OTHER)
    assert_allclose(motion(as_csv(CLOCK, Q, *torques)).effort, -OTHER, atol=1e-6)


@pytest.mark.parametrize(
    "names",
    [
        "right_s0 right_s1 right_e0 right_w0 right_w1 right_w2",
        "slew boom stick roll pitch yaw",
        "base lift reach tool_yaw tool_pitch tool_roll",
        " ".join(numbered("Revolute_{}", first=1)),
        " ".join(numbered("arm_{}", first=1)),
    ],
)
def test_a_urdfs_own_names_are_all_read_without_an_arm(motion, names):
    trajectory = motion(as_csv(CLOCK, (names, POSITIONS)))
    assert trajectory.names == names.split()
    assert_allclose(trajectory.positions, POSITIONS, atol=1e-6)


def test_a_column_that_may_be_one_more_joint_is_noted_without_an_arm(recordings):
    (recording,) = recordings(as_csv(CLOCK, ("base shoulder elbow wrist roll paw", POSITIONS)))
    assert "and not paw" in recording.notes[0]


def test_the_ending_of_an_arms_joint_is_no_unit(motion):
    names = ["slew_s", "lift_mm", "stick_m", "boom_ms", "wrist_deg", "hand_rad"]
    trajectory = motion(as_csv(CLOCK, (names, POSITIONS)), arm=Arm(names))
    assert_allclose(match_joints(trajectory, names).positions, POSITIONS, atol=1e-6)


@pytest.mark.parametrize(
    ("names", "values", "rotation"),
    [
        ([f"tool_pose_{part}{axis}" for part in ("", "theta_") for axis in "xyz"], RPY, "rpy"),
        (numbered("ee_pos_{}", 3) + numbered("ee_angle_{}", 3), RPY, "rpy"),
        ("x y z rvx rvy rvz", ROTVEC, "rotvec"),
        ("x y z r1 r2 r3", ROTVEC, "rotvec"),
        (numbered("ActualTCPPose{}"), ROTVEC, None),
        (numbered("H{}", 16), MATRICES.reshape(-1, 16), None),
    ],
)
def test_less_usual_names_of_a_pose(motion, names, values, rotation):
    assert_pose(motion(as_csv(CLOCK, (names, values)), rotation=rotation))


def test_a_rotation_that_no_column_takes_is_refused(motion):
    with pytest.raises(InputError, match="--columns"):
        motion(as_csv(CLOCK, ("x y z e1 e2 e3", RPY)), rotation="rpy")


@pytest.mark.parametrize(
    "names", ["Fx_N Fy_N Fz_N Tx_Nm Ty_Nm Tz_Nm", "F_x(N) F_y(N) F_z(N) T_x(Nm) T_y(Nm) T_z(Nm)"]
)
def test_a_wrench_with_units_in_its_names(recordings, names):
    (recording,) = recordings(as_csv(CLOCK, Q, (names, OTHER)))
    assert_allclose(recording.wrench.values, OTHER, atol=1e-6)


def test_rows_of_nan_below_the_header_are_not_taken_for_it(motion):
    header, *rows = as_csv(CLOCK, Q).splitlines(keepends=True)
    assert_same(motion("".join([header, "-0.02" + ",nan" * 6 + "\n", *rows])))
