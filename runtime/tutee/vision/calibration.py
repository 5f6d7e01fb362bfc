"""Finds a fixed camera's lens and pose from a tag that the arm holds, in one fit.

The unknowns are the camera's pose, its focal length, centre and distortion, the tag's pose in the
tool and its printed size, and how far the arm was from where it said in each view. The arm's own
travel gives the scale, so the tag's size need be known only roughly.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, least_squares
from scipy.spatial.transform import Rotation

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.vision.camera import Camera
from tutee.vision.tags import CORNERS, tag_pose
from tutee.world import poses

MIN_VIEWS = 6
MAX_ERROR = 0.006  # metres, expected on the table
MAX_RESIDUAL = 0.008  # metres between where the tag was seen and where the arm said it was

# Standard deviations: of a corner in pixels, and of the arm's pose in metres and radians.
CORNER, ARM = 0.25, np.repeat([0.001, 0.004], 3)
# Of the lens, a priori: the log of its focal length over the width; its centre, in widths; k1 and
# k2; and the log of the tag's size.
LENS = np.array([1.0, 0.015, 0.015, 0.15, 0.1, 0.05])
FOCAL_LENGTHS = (0.5, 0.7, 1.0, 1.4, 2.0)  # in widths, that are tried as a start
TRIED = 4  # of those starts, the best
SHARED = 18  # unknowns that are not of one view


class CameraFit(NamedTuple):
    camera: Camera
    error: float  # metres, root mean square, that is expected on the table below the views
    residual: float  # as MAX_RESIDUAL, root mean square


def calibrate(
    corners: ArrayLike, tools: ArrayLike, size: tuple[int, int], edge: float, table: float = 0.0
) -> CameraFit:
    """From the tag's `corners` (views, 4, 2) with the tool at `tools` (views, 7). `size` is the
    pictures' width and height, and `edge` the tag's. Raises InputError if the fit is poor."""
    fit = fit_camera(corners, tools, size, edge, table)
    if fit.residual > MAX_RESIDUAL:
        raise InputError(
            f"The tag was seen {1000 * fit.residual:.0f} mm from where the arm said it was. Fix "
            "the tag firmly on stiff card, keep the camera still, and check the arm's calibration.",
            "poor_fit",
        )
    if not fit.error <= MAX_ERROR:
        raise InputError(
            f"The views leave places on the table unsure by {1000 * fit.error:.0f} mm. Begin "
            "lower, in the middle of the picture, with room to move, or print a larger tag.",
            "poor_fit",
        )
    return fit


def fit_camera(
    corners: ArrayLike, tools: ArrayLike, size: tuple[int, int], edge: float, table: float
) -> CameraFit:
    """As `calibrate`, however poor."""
    seen, held = poses.finite(corners, "The corners"), poses.finite(tools, "The tool's poses")
    if seen.shape != (len(held), 4, 2) or held.shape[1:] != (7,):
        raise InputError("Give four corners, as column and row, for each pose of the tool.")
    if len(held) < MIN_VIEWS:
        raise InputError(
            f"The tag was seen in {len(held)} poses, and {MIN_VIEWS} are needed. Begin with it "
            "facing the camera, in the middle of the picture and in even light.",
            "poor_fit",
        )
    guesses = product(FOCAL_LENGTHS, (_by_travel, _by_turns))
    starts = (_Problem(seen, held, size, edge, *guess) for guess in guesses)
    best = sorted(starts, key=lambda each: each.disagreement)[:TRIED]
    problem, rough = min(((each, each.rough_fit()) for each in best), key=lambda x: x[1].cost)
    fit = least_squares(
        problem.misses, np.r_[rough.x, np.zeros(6 * len(held))], problem.jacobian, x_scale="jac"
    )
    variance = max(2 * fit.cost / (len(fit.fun) - len(fit.x)), 1 / 4)
    slopes = np.asarray(fit.jac)
    covariance = variance * np.linalg.pinv(slopes.T @ slopes)[:SHARED, :SHARED]
    slips = fit.x[SHARED:].reshape(-1, 6)[:, :3] * ARM[:3]
    return CameraFit(
        problem.camera(fit.x),
        problem.error_on_table(fit.x[:SHARED], covariance, table),
        float(np.sqrt(np.square(slips).sum(axis=1).mean())),
    )


class _Problem:
    """Owns a first guess. The unknowns are changes to it: six each for the camera, the tag and the
    lens, and then six for each view, in units of ARM."""

    def __init__(
        self,
        corners: Array,
        tools: Array,
        size: tuple[int, int],
        edge: float,
        focal: float,
        place_camera: Callable[[Array, Array], Array],
    ) -> None:
        self._corners, self._tools, self._size = corners, tools, size
        self._edge, self._focal = edge, focal
        self._camera = np.array(poses.IDENTITY)
        lens = self.camera(np.zeros(SHARED))
        tags = np.array([tag_pose(lens, each, edge) for each in corners])
        self._camera = place_camera(tags, tools)
        held = poses.compose(poses.invert(tools), poses.compose(self._camera, tags))
        turns = Rotation.from_quat(held[:, 3:], scalar_first=True)
        self._tag = np.r_[np.median(held[:, :3], axis=0), turns.mean().as_quat(scalar_first=True)]
        self.disagreement = float(np.abs(self.with_true_arm(np.zeros(SHARED))).sum())

    def camera(self, x: Array) -> Camera:
        (width, height), (focal, across, down, k1, k2) = self._size, x[12:17]
        length = width * self._focal * np.exp(focal)
        centre = (width - 1) / 2 + width * across, (height - 1) / 2 + width * down
        matrix = [[length, 0, centre[0]], [0, length, centre[1]], [0, 0, 1]]
        return Camera(matrix, _changed(self._camera, x[:6]), [k1, k2])

    def misses(self, x: Array) -> Array:
        tools = _changed(self._tools, x[SHARED:].reshape(-1, 6) * ARM)
        tags = poses.compose(tools, _changed(self._tag, x[6:12]))
        points = poses.transform(tags[:, None], CORNERS * self._edge * np.exp(x[17]))
        pixels = self.camera(x).project(points) - self._corners
        return np.concatenate([pixels.ravel() / CORNER, x[12:SHARED] / LENS, x[SHARED:]])

    def with_true_arm(self, shared: Array) -> Array:
        return self.misses(np.r_[shared, np.zeros(6 * len(self._tools))])

    def rough_fit(self) -> OptimizeResult:
        start = np.zeros(SHARED)
        return least_squares(self.with_true_arm, start, loss="soft_l1", x_scale="jac", max_nfev=60)

    def jacobian(self, x: Array, step: float = 1e-6) -> Array:
        """Each view's unknowns touch only its own rows, so one step serves all the views."""
        here, views = self.misses(x), len(self._tools)
        owner = np.r_[np.arange(views).repeat(8), [-1] * 6, np.arange(views).repeat(6)]
        result = np.zeros((len(here), len(x)))
        for first in range(SHARED + 6):
            moved = x.copy()
            moved[first : None if first >= SHARED else first + 1 : 6] += step
            slopes = (self.misses(moved) - here)[:, None] / step
            if first < SHARED:
                result[:, [first]] = slopes
            else:
                result[:, first::6] = slopes * (owner[:, None] == np.arange(views))
        return result

    def error_on_table(self, shared: Array, covariance: Array, table: float) -> float:
        """Over a square that is half as wide again as the tool's travel."""
        centre, reach = self._tools[:, :2].mean(axis=0), 0.75 * np.ptp(self._tools[:, :2], axis=0)
        grid = [[*(centre + reach * (x, y)), table] for x in (-1, 0, 1) for y in (-1, 0, 1)]
        pixels = self.camera(shared).project(grid)
        here = self.camera(shared).on_plane(pixels, table)
        moved = (
            self.camera(shared + step).on_plane(pixels, table) for step in 1e-5 * np.eye(SHARED)
        )
        slopes = np.array([(each - here).ravel() / 1e-5 for each in moved])
        return float(np.sqrt(np.trace(slopes.T @ covariance @ slopes) / len(grid)))


def _by_travel(tags: Array, tools: Array) -> Array:
    """The camera's pose, if the tag is so near the tool that the two travel alike."""
    here, there = (each[:, :3] - each[:, :3].mean(axis=0) for each in (tags, tools))
    turn = Rotation.align_vectors(there, here)[0]
    place = tools[:, :3].mean(axis=0) - turn.apply(tags[:, :3].mean(axis=0))
    return np.concatenate([place, turn.as_quat(scalar_first=True)])


def _by_turns(tags: Array, tools: Array) -> Array:
    """The same from how both turn, which needs wide turns about several axes."""
    pairs = np.triu_indices(len(tags), 1)
    there, here = (
        poses.to_rotation_vectors(poses.multiply(q[pairs[0]], poses.conjugate(q[pairs[1]])))
        for q in (tools[:, 3:], tags[:, 3:])
    )
    turn = Rotation.align_vectors(there, here)[0]
    # In each view: camera + turn(tag) = tool + the tool's turn of the tag's offset.
    turns = Rotation.from_quat(tools[:, 3:], scalar_first=True).as_matrix()
    rows = np.concatenate([np.tile(np.eye(3), (len(tags), 1, 1)), -turns], axis=2).reshape(-1, 6)
    place = np.linalg.lstsq(rows, (tools[:, :3] - turn.apply(tags[:, :3])).ravel())[0][:3]
    return np.concatenate([place, turn.as_quat(scalar_first=True)])


def _changed(pose: Array, change: Array) -> Array:
    """Shifted and turned in its own frame."""
    turn = poses.from_rotation_vectors(change[..., 3:])
    return poses.compose(pose, np.concatenate([change[..., :3], turn], axis=-1))
