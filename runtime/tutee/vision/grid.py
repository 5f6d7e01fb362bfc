"""The picture that the work is done on, which is smaller than the camera's."""

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision import pixel_network
from tutee.vision.camera import Camera
from tutee.vision.frames import Pixels
from tutee.vision.model import Floats
from tutee.vision.tangents import cast

PIXELS = 384 * 288


class PixelGrid:
    """Owns the rays of a camera's pixels, at the size that the work is done at."""

    def __init__(self, camera: Camera, table: float, shape: tuple[int, ...]) -> None:
        self.camera, self.shape, self.eye = camera, shape, camera.pose[:3] - (0, 0, table)
        self._table = table
        patches = np.multiply(shape[::-1], np.sqrt(PIXELS / np.prod(shape))) / pixel_network.STRIDE
        self.size = tuple(pixel_network.STRIDE * max(round(each), 1) for each in patches)
        self.scale = np.divide(shape[::-1], self.size)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), axis=-1)
        self.rays = camera.rays(self.enlarged(pixels)).astype(np.float32)
        self.slope = -self.rays[..., 2] / np.linalg.norm(self.rays, axis=2)

    def enlarged(self, pixels: Pixels) -> Array:
        return np.asarray((pixels + 0.5) * self.scale - 0.5)

    def cast(self, pixels: Pixels, height: float) -> Pixels:
        """x and y where their rays are that high above the table."""
        return cast(self.eye, self.camera.rays(self.enlarged(pixels)), height)

    def project(self, points: Array, height: float) -> Array:
        """The reverse of `cast`."""
        pixels = self.camera.project(np.insert(points, 2, self._table + height, axis=-1))
        return np.asarray((pixels + 0.5) / self.scale - 0.5)

    def picture(self, image: Pixels) -> Pixels:
        way = cv2.INTER_AREA if self.scale[0] > 1 else cv2.INTER_LINEAR
        return cv2.resize(image, self.size, interpolation=way)

    def mask(self, mask: Pixels | None) -> Pixels:
        if mask is None:
            return np.zeros(self.size[::-1], bool)
        return self._nearest(mask.astype(np.uint8)) > 0

    def heights(self, depth: Pixels | None) -> Floats | None:
        """Above the table; NaN where they are unknown."""
        if depth is None:
            return None
        depth = self._nearest(depth.astype(np.float32))
        depth[~(np.isfinite(depth) & (depth > 0))] = np.nan
        heights = np.asarray(np.float32(self.eye[2]) + self.rays[..., 2] * depth, np.float32)
        return heights if np.isfinite(heights).any() else None

    def _nearest(self, values: Pixels) -> Pixels:
        return cv2.resize(values, self.size, interpolation=cv2.INTER_NEAREST_EXACT)
