"""URDFs to test with."""

from pathlib import Path

import numpy as np

import tutee

BUILTIN = (Path(tutee.__file__).parent / "robots/builtin.urdf").read_text()
HOME = np.array([0, -1.2, 1.0, -0.5, 0.3, 0])


def urdf(joints):
    """A serial arm from rows of (type, xyz, rpy, axis, limit)."""
    text = '<robot name="arm"><link name="l0"/>'
    for i, (kind, *vectors, limit) in enumerate(joints):
        xyz, rpy, axis = (" ".join(map(str, vector)) for vector in vectors)
        text += (
            f'<link name="l{i + 1}"/><joint name="j{i}" type="{kind}">'
            f'<parent link="l{i}"/><child link="l{i + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            f'<limit lower="{-limit}" upper="{limit}" velocity="2" effort="1"/></joint>'
        )
    return text + "</robot>"


def upright(*joints, tool):
    """An arm that stands straight up at zero, from rows of (height, axis letter, limit)."""
    axes = dict(zip("xyz", np.eye(3), strict=True))
    rows = [("revolute", (0, 0, up), (0, 0, 0), axes[axis], limit) for up, axis, limit in joints]
    return urdf([*rows, ("fixed", (0, 0, tool), (0, 0, 0), (1, 0, 0), 0)])


def random_arm(rng, size):
    kinds = rng.choice(
        ["revolute", "continuous", "prismatic", "fixed"], size, p=[0.5, 0.2, 0.1, 0.2]
    )
    kinds[0] = "revolute"
    axes = rng.normal(size=(size, 3))
    return urdf(
        (kind, rng.uniform(-0.3, 0.3, 3), rng.uniform(-3, 3, 3), axis, 0.3 if kind[0] == "p" else 3)
        for kind, axis in zip(kinds, axes / np.linalg.norm(axes, axis=1)[:, None], strict=True)
    )


FIVE_JOINTS = upright(
    (0.06, "z", 1.9),
    (0.05, "y", 1.7),
    (0.12, "y", 1.7),
    (0.13, "y", 1.7),
    (0.06, "z", 2.7),
    tool=0.1,
)
SEVEN_JOINTS = upright(
    *[(0.17, "z", 2.9), (0.17, "y", 2), (0.2, "z", 2.9), (0.2, "y", 2)],
    *[(0.2, "z", 2.9), (0.2, "y", 2), (0.08, "z", 3)],
    tool=0.05,
)
