import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.data import outside
from tests.support.arms import BUILTIN, FIVE_JOINTS, HOME, SEVEN_JOINTS, random_arm
from tests.world.refusals import refused
from tutee.errors import InputError
from tutee.world import Kinematics, poses

seeds = st.integers(0, 2**32 - 1)
ARM = Kinematics(BUILTIN)


def glide(start, end, ticks=2000):
    s = np.linspace(0, 1, ticks)[:, None]
    return start + (np.asarray(end) - start) * s**4 * (35 - 84 * s + 70 * s**2 - 20 * s**3)


def jerk(q):
    return np.abs(np.diff(q, 3, axis=0)).max() * 1e9


def somewhere(arm, rng):
    return rng.uniform(np.maximum(arm.lower, -3), np.minimum(arm.upper, 3))


@given(seeds, st.integers(1, 16))
def test_forward_agrees_with_pinocchio(seed, size):
    rng = np.random.default_rng(seed)
    text = random_arm(rng, size)
    arm, model = Kinematics(text), pin.buildModelFromXML(text)
    q, data = somewhere(arm, rng), model.createData()
    pin.framesForwardKinematics(model, data, pin.integrate(model, pin.neutral(model), q))
    expected = pin.SE3ToXYZQUAT(data.oMf[model.getFrameId(f"l{size}")])[[0, 1, 2, 6, 3, 4, 5]]
    assert_allclose(poses.distance(arm.forward(q), expected), 0, atol=1e-12)


@given(seeds, st.integers(1, 12))
def test_a_pose_that_a_random_arm_can_take_is_solved(seed, size):
    rng = np.random.default_rng(seed)
    arm = Kinematics(random_arm(rng, size))
    pose = arm.forward(somewhere(arm, rng))
    found = arm.solutions(pose, somewhere(arm, rng))
    metres, radians = poses.distance(arm.forward(found), pose)
    assert metres.max() < 1e-5
    assert radians.min() < 1e-3
    assert ((arm.lower <= found) & (found <= arm.upper)).all()


def test_the_builtin_arm_is_as_promised():
    assert ARM.joints == [f"j{i}" for i in range(6)]
    assert_allclose([-ARM.lower, ARM.upper], 2 * np.pi)
    assert_allclose(ARM.velocity, 3)
    assert ARM.reach == pytest.approx(1.3, abs=0.02)


def test_solutions_come_nearest_first_and_wound_to_the_nearest_turn():
    near = np.array([0.2, -0.3, 0.1, 5.9, 0.3, -6.0])
    found = ARM.solutions(ARM.forward(near), near + 0.01)
    assert len(found) == 8
    assert_allclose(found[0], near, atol=1e-9)
    assert (np.diff(np.linalg.norm(found - near - 0.01, axis=1)) >= 0).all()


@pytest.mark.parametrize(("scale", "hint"), [(100, "units cm"), (1000, "units mm"), (2, "closer")])
def test_an_unreachable_pose_is_refused_with_a_hint(scale, hint):
    with refused("unreachable", hint):
        ARM.solutions(ARM.forward(HOME) * ([scale] * 3 + [1] * 4), HOME)


@pytest.mark.parametrize("text", [BUILTIN, FIVE_JOINTS, SEVEN_JOINTS], ids=["6", "5", "7"])
def test_tracking_is_close_and_smooth_and_then_still(text):
    arm = Kinematics(text)
    start = np.array([0.1, 0.5, 0.4, 0.9, 0.3, 0.8, 0.2])[: len(arm.joints)]
    taught = glide(start, start + 0.5)
    path = arm.forward(np.vstack([taught, np.tile(taught[-1], (5000, 1))]))
    q, errors = arm.follow(path, start)
    metres, radians = poses.distance(arm.forward(q), path)
    assert max(errors.max(), metres.max()) < 1e-5
    assert radians.max() < 1e-3
    assert jerk(q) < 2 * jerk(taught)
    assert_allclose(q[-1], q[2100], atol=1e-12)


def test_the_sign_of_a_quaternion_does_not_matter():
    path = ARM.forward(glide(HOME, HOME + 0.3, 200))
    flipped = path.copy()
    flipped[::3, 3:] *= -1
    assert_allclose(ARM.follow(flipped, HOME)[0], ARM.follow(path, HOME)[0], atol=1e-12)


@pytest.mark.parametrize("text", [BUILTIN, FIVE_JOINTS, SEVEN_JOINTS], ids=["6", "5", "7"])
def test_an_arm_stretching_out_of_reach_does_not_shake(text):
    arm = Kinematics(text)
    start = np.full(len(arm.joints), 0.6)
    pose = arm.forward(start)
    far = pose + np.array([1.5 * arm.reach, 0, 0, 0, 0, 0, 0])
    q, errors = arm.follow(np.vstack([glide(pose, far, 4000), np.tile(far, (4000, 1))]), start)
    assert errors[-1] > 0.1 * arm.reach
    steps = np.diff(q, axis=0)
    assert (np.einsum("ij,ij->i", steps[1:], steps[:-1]) < -1e-12).sum() <= 2
    assert np.abs(q[-1] - q[-2]).max() < 1e-6


def test_a_path_through_the_wrist_singularity_is_followed():
    end = HOME + np.array([0.2, 0, 0, 0, 2, 0])
    q, errors = ARM.follow(ARM.forward(glide(HOME, end)), HOME)
    assert errors.max() < 1e-3
    assert_allclose(q[-1], end, atol=1e-6)


def test_narrowed_limits_hold_and_a_spare_joint_takes_over():
    arm = Kinematics(SEVEN_JOINTS, upper=[0.4, 9, 9, 9, 9, 9, 9])
    assert arm.upper[1] == 2
    start = np.array([0, 0.6, 0, 1.2, 0, 0.8, 0])
    q, errors = arm.follow(arm.forward(glide(start, start + np.eye(7)[0] * 0.8)), start)
    assert q[:, 0].max() <= 0.4
    assert errors.max() < 1e-4
    assert np.abs(np.diff(q, 2, axis=0)).max() * 1e6 < 20


@given(seeds)
def test_five_joints_keep_the_position_whatever_the_orientation(seed):
    arm, rng = Kinematics(FIVE_JOINTS), np.random.default_rng(seed)
    start = np.array([0.2, 0.5, 0.9, 0.7, 0])
    turns = poses.from_rotation_vectors(glide(np.zeros(3), rng.uniform(-0.6, 0.6, 3)))
    path = poses.compose(arm.forward(start), np.hstack([np.zeros((len(turns), 3)), turns]))
    q, errors = arm.follow(np.vstack([path, np.tile(path[-1], (2000, 1))]), start)
    assert errors.max() < 1e-4
    assert np.abs(q[-1] - q[-2]).max() < 1e-6


@pytest.mark.parametrize("column", [0, 4])
def test_a_pose_with_nan_moves_nothing(column):
    pose = ARM.forward(HOME + 0.1)
    pose[column] = np.nan
    q, errors = ARM.follow([pose], HOME)
    assert_array_equal(q[0], HOME)
    assert errors[0] == np.inf


def test_joints_come_in_the_order_asked_for():
    backwards = Kinematics(BUILTIN, ARM.joints[::-1])
    assert_allclose(backwards.forward(HOME[::-1]), ARM.forward(HOME))
    assert_allclose(
        backwards.solutions(ARM.forward(HOME), HOME[::-1] + 0.1)[0], HOME[::-1], atol=1e-9
    )


def test_the_description_is_enough_to_draw_the_arm():
    pose, description = poses.IDENTITY, ARM.describe()
    for joint, angle in zip(description["joints"], HOME, strict=True):
        turn = poses.from_rotation_vectors(angle * np.array(joint["axis"]))
        pose = poses.compose(poses.compose(pose, joint["origin"]), [0, 0, 0, *turn])
    assert_allclose(poses.compose(pose, description["tool"]), ARM.forward(HOME), atol=1e-12)


CAMERA = '<joint name="c" type="fixed"><parent link="l5"/><child link="camera"/></joint></robot>'


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("arm.urdf", {}, "not XML"),
        (BUILTIN, {"tool": "hand"}, "No joint leads"),
        (BUILTIN, {"joints": ["j0", "elbow"]}, "no chain"),
        (BUILTIN, {"joints": ["j0"], "tool": "tool"}, "Check the joints"),
        (BUILTIN, {"lower": 7}, "no range"),
        (BUILTIN.replace("revolute", "floating"), {}, "floating"),
        (BUILTIN.replace("0 0 0.18", "0 0 ${height}"), {}, "numbers only"),
        (BUILTIN.replace('parent link="base"', 'parent link="flange"'), {}, "loop"),
        (FIVE_JOINTS.replace("</robot>", CAMERA), {}, "l6, camera"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_urdf_that_cannot_be_used_says_why(text, options, message):
    with pytest.raises(InputError, match=message):
        Kinematics(text, **options)


def test_every_robottasks_demonstration_can_be_tracked():
    files = sorted(outside("motion/robottasks9").glob("*/*.csv"))
    assert len(files) == 81
    for file in files:
        time, *columns = np.loadtxt(file, delimiter=",", skiprows=1).T
        ticks = np.arange(0, time[-1], 0.004)
        path = np.column_stack([np.interp(ticks, time, column) for column in columns])
        path[:, :3] /= 100
        assert any(ARM.follow(path, q)[1].max() < 1e-4 for q in ARM.solutions(path[0], HOME)), file


@pytest.mark.parametrize("text", [BUILTIN, FIVE_JOINTS, SEVEN_JOINTS], ids=["six", "five", "seven"])
def test_effort_gives_back_its_force_and_no_pose_magnifies_its_error(text):
    arm, rng = Kinematics(text), np.random.default_rng(0)
    q = rng.uniform(-1.5, 1.5, (300, len(arm.joints)))
    q[0] = 0  # straight up, for two of them
    jacobians, force = arm.jacobian(q), np.array([3.0, -4, 12])
    nudged = arm.forward(q + 1e-6 * np.eye(len(arm.joints))[1]) - arm.forward(q)
    assert nudged[:, :3] / 1e-6 == pytest.approx(jacobians[:, :3, 1], abs=1e-5)
    errors = np.linalg.norm(arm.wrench(q, force @ jacobians[:, :3])[:, :3] - force, axis=1)
    assert np.median(errors) < 0.5
    bias = 0.5 * arm.reach * rng.choice([-1, 1], q.shape) / np.sqrt(len(arm.joints))
    assert np.linalg.norm(arm.wrench(q, bias)[:, :3], axis=1).max() < 12
