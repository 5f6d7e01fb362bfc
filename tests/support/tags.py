"""Draws tags as a camera with a real lens would see them, and holds them in poses to calibrate."""

import cv2
import numpy as np

from tutee.service.camera.calibrator import TILT, VIEWS
from tutee.vision.camera import Camera
from tutee.vision.tags import CORNERS
from tutee.world import poses

SIZE, EDGE = (640, 480), 0.05
FINE = 3  # samples across a pixel
DOWN = [0.0, 1.0, 0.0, 0.0]


def looking_at(place, target):
    """The pose of an upright camera, with OpenCV's axes."""
    ahead = np.subtract(target, place) / np.linalg.norm(np.subtract(target, place))
    right = np.cross(ahead, [0, 0, 1]) / np.linalg.norm(ahead[:2])
    turn = cv2.Rodrigues(np.column_stack([right, np.cross(ahead, right), ahead]))[0]
    return np.r_[place, poses.from_rotation_vectors(turn.ravel())]


def webcam(random):
    """Somewhere above and beyond a table whose middle is 0.5 m ahead of the arm."""
    focal, angle = random.uniform(520, 750), random.uniform(-1.5, 1.5)
    centre = np.subtract(SIZE, 1) / 2 + random.normal(0, 6, 2)
    place = [0.5 + 0.35 * np.cos(angle), 0.35 * np.sin(angle), random.uniform(0.5, 0.7)]
    matrix = [[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]]
    return Camera(matrix, looking_at(place, [0.5, 0, 0.05]), [random.uniform(-0.2, 0.1)])


def pattern(number, cell=12):
    """With a white border one cell wide."""
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    return np.pad(dictionary.generateImageMarker(number, 8 * cell), cell, constant_values=255)


def lying(random):
    """A pose face up, on the table or on something low."""
    turn = poses.from_rotation_vectors([0, 0, random.uniform(-3, 3)])
    return np.r_[random.uniform([0.38, -0.15, 0], [0.62, 0.15, 0.05]), turn]


def table_view(camera):
    """A table with blotches on it, which stay where they are when the camera moves."""
    blotches = np.random.default_rng(0).integers(70, 190, (120, 120), np.uint8)
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    places = camera.on_plane(np.dstack([columns, rows]), 0)[..., :2].astype(np.float32)
    fine = cv2.resize(blotches, None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST)
    return cv2.remap(fine, 400 * places + 300, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def photograph(camera, tags, random, table=None):
    """RGB, with blur and noise. `tags` are poses by number, and `table` is from `table_view`."""
    image = np.full(SIZE[::-1], 130.0) if table is None else table.astype(float)
    for number, pose in tags.items():
        outline = camera.project(poses.transform(pose, CORNERS * EDGE * 1.3))
        left, top = np.clip(outline.min(axis=0), 0, np.subtract(SIZE, 1)).astype(int)
        right, bottom = np.clip(outline.max(axis=0) + 1, 1, SIZE).astype(int)
        rows, columns = np.mgrid[FINE * top : FINE * bottom, FINE * left : FINE * right]
        own = Camera(
            camera.matrix, poses.compose(poses.invert(pose), camera.pose), camera.distortion
        )
        on_tag = own.on_plane((np.dstack([columns, rows]) + 0.5) / FINE - 0.5, 0)[..., :2]
        cells = np.floor(np.nan_to_num(on_tag, nan=9) * (1, -1) / EDGE * 8 + 5).astype(int)
        is_tag = ((cells >= 0) & (cells < 10)).all(axis=-1)
        ink = 25 + 0.8 * pattern(number, 1)[cells[..., 1] % 10, cells[..., 0] % 10]
        behind = image[top:bottom, left:right].repeat(FINE, 0).repeat(FINE, 1)
        fine = np.where(is_tag, ink, behind).reshape(bottom - top, FINE, right - left, FINE)
        image[top:bottom, left:right] = fine.mean(axis=(1, 3))
    image = cv2.GaussianBlur(image, None, 0.6) + random.normal(0, 3, image.shape)
    return np.dstack([image.clip(0, 255).astype(np.uint8)] * 3)


def held_views(camera, detector, random, sloppiness):
    """The corners and the tool's poses of a calibration. The arm is `sloppiness` metres, root mean
    square, from where it says it is, and turned by four times that many radians."""
    held = np.r_[0.04, 0.01, 0.02, poses.multiply(DOWN, poses.from_rotation_vectors([0.1, 0, 1]))]
    corners, tools = [], []
    for view in [*VIEWS, np.zeros(6)]:
        turn = poses.multiply(poses.from_rotation_vectors(TILT * view[3:]), DOWN)
        tool = np.r_[np.add([0.46, 0, 0.1], 0.11 * view[:3]), turn]
        slip = random.normal(0, sloppiness / 3**0.5, 6) * np.repeat([1, 4], 3)
        true = poses.compose(tool, np.r_[slip[:3], poses.from_rotation_vectors(slip[3:])])
        if found := detector.find(photograph(camera, {0: poses.compose(true, held)}, random)):
            corners.append(found[0])
            tools.append(tool)
    return corners, tools


def error_on_table(fitted, true):
    """Metres, root mean square, over 30 cm by 40."""
    places = np.array([[x, y, 0] for x in (0.35, 0.5, 0.65) for y in (-0.2, 0, 0.2)])
    misses = fitted.on_plane(true.project(places), 0) - places
    return float(np.sqrt(np.square(misses).sum(axis=1).mean()))


def place(daemon, camera, size=SIZE):
    """Tells a daemon the true calibration."""
    lens = {"matrix": camera.matrix.tolist(), "distortion": camera.distortion.tolist()}
    daemon("camera.place", pose=camera.pose.tolist(), size=size, **lens)
