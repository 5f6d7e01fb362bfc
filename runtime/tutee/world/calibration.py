"""Finds where a camera is, from points that both it and the robot have seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses

MAX_POINTS = 10_000
MIN_WIDTH = 0.01  # metres, root mean square, that the points must lie off any one line
MAX_NOISE = 0.1  # of that width; with a larger residual the rotation is unsure by degrees


class FrameCalibration(NamedTuple):
    pose: Array  # (7,) of the camera's frame in the base frame
    residual: float  # metres, root mean square over the pairs


def calibrate(in_frame: ArrayLike, in_base: ArrayLike, tolerance: float = 0.01) -> FrameCalibration:
    """The rigid motion that best takes points (pairs, 3) in a frame to the same in the base."""
    seen, known = poses.finite(in_frame, "The points"), poses.finite(in_base, "The points")
    if seen.shape != known.shape or seen.shape[1:] != (3,) or not 3 <= len(seen) <= MAX_POINTS:
        raise _refusal(
            f"The points have shapes {seen.shape} and {known.shape}. "
            f"Give the same 3 to {MAX_POINTS} points in both frames, each as x y z."
        )
    sources, targets = seen - seen.mean(axis=0), known - known.mean(axis=0)
    width = np.linalg.svd(targets, compute_uv=False)[1] / np.sqrt(len(known))
    if width < MIN_WIDTH:
        raise _refusal(
            "The points lie almost on one line, so the turn about it cannot be known. "
            "Spread them over the workspace."
        )
    rotation = _best_rotation(sources, targets)
    errors = np.linalg.norm(poses.rotate(rotation, sources) - targets, axis=1)
    residual = float(np.sqrt(np.mean(errors**2)))
    if not residual <= tolerance:
        raise _refusal(
            f"The points fit to {1000 * residual:.3g} mm, over the {1000 * tolerance:g} allowed. "
            + _likely_cause(sources, targets, errors)
        )
    if residual > MAX_NOISE * width:
        raise _refusal("The points are too close together for their noise. Spread them wider.")
    origin = known.mean(axis=0) - poses.rotate(rotation, seen.mean(axis=0))
    return FrameCalibration(np.concatenate([origin, rotation]), residual)


def _best_rotation(sources: Array, targets: Array) -> Array:
    """Kabsch's problem in Horn's form: the quaternion is an eigenvector, and never a mirror."""
    moments = sources.T @ targets
    trace, twist = np.trace(moments), np.cross(sources, targets).sum(axis=0, keepdims=True)
    form = np.block([[trace, twist], [twist.T, moments + moments.T - trace * np.eye(3)]])
    rotation = np.linalg.eigh(form).eigenvectors[:, -1]
    return np.asarray(rotation if rotation[0] >= 0 else -rotation)


def _likely_cause(sources: Array, targets: Array, errors: Array) -> str:
    scale = np.linalg.norm(sources) / np.linalg.norm(targets)
    if not 0.5 < scale < 2:
        return f"They lie {scale:.3g} times as far apart in the frame as in the base. Use metres."
    return (
        f"Pair {errors.argmax() + 1} fits worst. Measure it again, and check that both lists are "
        "in one order and that both frames are right-handed."
    )


def _refusal(message: str) -> InputError:
    return InputError(message, code="bad_calibration")
