"""A calibrated camera: from points in the base frame to pixels, and back."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses


class Camera:
    """`matrix` is the 3 × 3 intrinsics. `pose` is in the base frame, as `x y z qw qx qy qz`, with
    OpenCV's axes: x right, y down, z ahead. `distortion` is OpenCV's k1 k2 p1 p2 k3, or fewer."""

    def __init__(self, matrix: ArrayLike, pose: ArrayLike, distortion: ArrayLike = ()) -> None:
        self.matrix = poses.finite(matrix, "The camera's matrix")
        if self.matrix.shape != (3, 3) or min(self.matrix[0, 0], self.matrix[1, 1]) <= 0:
            raise InputError(
                "The camera's matrix must be 3 × 3: [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with "
                "focal lengths in pixels, above zero."
            )
        self.pose = poses.as_pose(pose, "The camera's pose")
        given = poses.finite(distortion, "The camera's distortion").ravel()
        if len(given) > 5:
            raise InputError("The camera's distortion has too many terms. Give k1 k2 p1 p2 k3.")
        self.distortion = np.pad(given, (0, 5 - len(given)))
        self.rotation = poses.rotate(self.pose[3:], np.eye(3)).T  # from its axes to the base's

    def project(self, points: ArrayLike) -> Array:
        """(..., 2) columns and rows of points (..., 3) in the base frame."""
        own = (np.asarray(points) - self.pose[:3]) @ self.rotation
        x, y = np.moveaxis(own[..., :2] / np.maximum(own[..., 2:], 1e-6), -1, 0)
        if self.distortion.any():
            (k1, k2, p1, p2, k3), r2 = self.distortion, x * x + y * y
            radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
            x, y = (
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        return np.asarray(np.stack([x, y], axis=-1) @ self.matrix[:2, :2].T + self.matrix[:2, 2])

    def rays(self, pixels: ArrayLike) -> Array:
        """(..., 3) directions in the base frame, each of which goes one metre ahead."""
        pixels = np.asarray(pixels, np.float64)
        flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), self.matrix, self.distortion)
        own = np.c_[flat[:, 0], np.ones(len(flat))]
        return np.asarray(own @ self.rotation.T).reshape(*pixels.shape[:-1], 3)

    def on_plane(self, pixels: ArrayLike, height: float) -> Array:
        """(..., 3) where their rays meet a level plane. NaN for a ray that does not."""
        rays = self.rays(pixels)
        with np.errstate(divide="ignore", invalid="ignore"):
            depths = (height - self.pose[2]) / rays[..., 2:]
        return np.asarray(self.pose[:3] + rays * np.where(depths > 0, depths, np.nan))
