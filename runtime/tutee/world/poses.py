"""Poses `(..., 7)` as x y z qw qx qy qz, and quaternions `(..., 4)`. Every function broadcasts."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError

IDENTITY = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0)


def as_pose(values: ArrayLike, what: str = "The pose") -> Array:
    """One checked pose with a unit quaternion. A bare x y z gets no rotation."""
    pose = finite(values, what)
    if pose.shape == (3,):
        return np.concatenate([pose, IDENTITY[3:]])
    if pose.shape != (7,):
        raise InputError(f"{what} has shape {pose.shape}. Give x y z, or x y z qw qx qy qz.")
    length = np.linalg.norm(pose[3:])
    if abs(length - 1) > 0.05:  # typing two decimals stays well inside this
        raise InputError(
            f"{what} has a quaternion of length {length:.3g}, so it is no rotation. "
            "Give x y z qw qx qy qz, with a quaternion of length 1."
        )
    return np.concatenate([pose[:3], pose[3:] / length])


def finite(values: ArrayLike, what: str) -> Array:
    """A fresh array of the values, which must all be finite numbers."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only, in rows of one length.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds NaN or infinity. Give finite numbers.")
    return array


def multiply(first: ArrayLike, second: ArrayLike) -> Array:
    """The quaternion product: `second` is a turn in the frame that `first` leads to."""
    (aw, ax, ay, az), (bw, bx, by, bz) = _columns(first), _columns(second)
    return _joined(
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def conjugate(quaternions: ArrayLike) -> Array:
    return np.asarray(np.multiply(quaternions, [1.0, -1.0, -1.0, -1.0]))


def rotate(quaternions: ArrayLike, vectors: ArrayLike) -> Array:
    """v + w t + u × t, where u is the quaternion's vector part and t = 2 u × v."""
    (w, ux, uy, uz), (x, y, z) = _columns(quaternions), _columns(vectors)
    tx, ty, tz = 2 * (uy * z - uz * y), 2 * (uz * x - ux * z), 2 * (ux * y - uy * x)
    return _joined(
        x + w * tx + (uy * tz - uz * ty),
        y + w * ty + (uz * tx - ux * tz),
        z + w * tz + (ux * ty - uy * tx),
    )


def from_rotation_vectors(turns: ArrayLike) -> Array:
    """Quaternions of `(..., 3)` vectors, whose lengths are angles in radians."""
    turns = np.asarray(turns, float)
    angle = np.linalg.norm(turns, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), turns * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def to_rotation_vectors(quaternions: ArrayLike) -> Array:
    """The inverse of `from_rotation_vectors`. Signs count: qw < 0 is a turn of over 180°."""
    quaternions = np.asarray(quaternions, float)
    sine = np.linalg.norm(quaternions[..., 1:], axis=-1, keepdims=True)
    angle = 2 * np.arctan2(sine, quaternions[..., :1])
    return np.asarray(quaternions[..., 1:] * angle / np.where(sine > 0, sine, 1))


def same_side(quaternions: Array, near: ArrayLike = IDENTITY[3:]) -> Array:
    """The same rotations, each with the sign that puts it nearer to `near`."""
    products = np.multiply(quaternions, near).sum(axis=-1, keepdims=True)
    return np.where(products < 0, -quaternions, quaternions)


def continuous(quaternions: ArrayLike) -> Array:
    """A `(samples, 4)` path with its sign flips undone. The first sample keeps its sign."""
    path = np.array(quaternions, float)
    flipped = np.einsum("ij,ij->i", path[1:], path[:-1]) < 0
    path[1:][np.logical_xor.accumulate(flipped)] *= -1
    return path


def joint_motion(axis: ArrayLike, slides: bool, position: ArrayLike) -> Array:
    """The poses (..., 7) by which a joint at positions (...) moves its child."""
    way = np.multiply.outer(position, axis)
    return np.concatenate([way * slides, from_rotation_vectors(way * (not slides))], axis=-1)


def transform(poses: ArrayLike, points: ArrayLike) -> Array:
    """Points given in the frame `poses`, seen from that frame's parent."""
    poses = np.asarray(poses, float)
    return np.asarray(poses[..., :3] + rotate(poses[..., 3:], points))


def compose(outer: ArrayLike, inner: ArrayLike) -> Array:
    """Poses `inner` given in the frame `outer`, seen from that frame's parent."""
    outer, inner = np.asarray(outer, float), np.asarray(inner, float)
    parts = transform(outer, inner[..., :3]), multiply(outer[..., 3:], inner[..., 3:])
    return np.concatenate(parts, axis=-1)


def invert(poses: ArrayLike) -> Array:
    poses = np.asarray(poses, float)
    back = conjugate(poses[..., 3:])
    return np.concatenate([-rotate(back, poses[..., :3]), back], axis=-1)


def distance(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    """The metres and the radians (0 to π) between poses."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    turn = multiply(conjugate(first[..., 3:]), second[..., 3:])
    radians = 2 * np.arctan2(np.linalg.norm(turn[..., 1:], axis=-1), np.abs(turn[..., 0]))
    return np.linalg.norm(first[..., :3] - second[..., :3], axis=-1), radians


def from_yaw(radians: float, place: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """The pose at this x y z that is turned only about z."""
    return np.append(place, [math.cos(radians / 2), 0.0, 0.0, math.sin(radians / 2)])


def yaw_of(pose: Array) -> Array:
    """The turn about z that is nearest to its rotation."""
    w, x, y, z = np.moveaxis(pose[..., 3:], -1, 0)
    is_upright = w**2 + z**2 > 0.1
    return np.asarray(2 * np.where(is_upright, np.arctan2(z, w), np.arctan2(y, x)))


def tilt_of(pose: Array) -> Array:
    """Radians between its own z and the vertical."""
    return np.asarray(np.arccos(rotate(pose[..., 3:], [0.0, 0, 1])[..., 2].clip(-1, 1)))


def least_turn(angles: ArrayLike, symmetry: int) -> Array:
    """The smallest turns about z that look the same as these."""
    if not symmetry:
        return np.zeros_like(angles, float)
    period = 2 * np.pi / symmetry
    return np.asarray(np.add(angles, period / 2) % period - period / 2)


def nearest_equivalent(pose: ArrayLike, near: ArrayLike, symmetry: int) -> Array:
    """The pose, turned about its own z to be as like `near` as it can while it looks the same.

    `symmetry` is how many turns about z look the same, or 0 for a round thing.
    """
    pose = np.asarray(pose, float)
    if symmetry == 1:
        return pose
    turn = multiply(conjugate(pose[..., 3:]), np.asarray(near, float)[..., 3:])
    angle = 2 * np.arctan2(turn[..., 3:], turn[..., :1])
    if symmetry:
        angle = np.round(angle * symmetry / (2 * np.pi)) * 2 * np.pi / symmetry
    turned = multiply(pose[..., 3:], from_rotation_vectors(angle * [0, 0, 1]))
    return np.concatenate([np.broadcast_to(pose[..., :3], (*turned.shape[:-1], 3)), turned], -1)


def _columns(values: ArrayLike) -> list[Any]:
    """Along the last axis. A single row gives floats, whose arithmetic is ten times as fast."""
    array = np.asarray(values, float)
    return list(array.tolist() if array.ndim == 1 else array.transpose(-1, *range(array.ndim - 1)))


def _joined(*columns: Any) -> Array:
    return np.array(columns) if isinstance(columns[0], float) else np.stack(columns, axis=-1)
