"""A thing's shape, from the planes that touched it in a few views.

Each family of shapes has corners that are linear in its parameters. Gauss-Newton fits those and the
views' places together, and the simplest family that explains the views is chosen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import cv2
import numpy as np

from tutee.arrays import Array
from tutee.vision.placing import losses, placement, turned_back
from tutee.vision.tangents import AROUND, Tangents
from tutee.vision.top_view import TURNS, TopView, cost_at, turn_costs
from tutee.world.scene import UNIT_BOX

LEVELS = np.array([0, 0.15, 0.4, 0.7, 1])  # of a round thing's rings, as shares of its height
MODES = 45  # ways in which a free shape can bend


@dataclass(frozen=True)
class Tuning:
    """Set on the rendered design tables of benchmarks/vision/finding.py, never on photographs."""

    evidence: float = 0.25  # of one plane, since neighbours share their errors
    height_doubt: float = 0.25  # of the guess at a height, as a share of it
    roughness: float = 0.012  # how far a real thing is from its family, as a share of its length
    pair_weight: float = 6.0  # of the costs between two top views
    squareness: float = 0.25  # from which a free shape's axes follow its edges
    nearly_square: float = 1.4  # a box's length over its width, under which a square is tried too
    # What each family adds to a fit's cost, beside a box, for being simpler or freer.
    square_penalty: float = -3
    ball_penalty: float = -3
    round_penalty: float = -1
    handle_penalty: float = 16
    free_penalty: float = 20
    # Where a fit starts: shares of the footprint's sides, and degrees from its yaw.
    box_width: float = 0.8
    free_length: float = 0.95
    free_width: float = 0.9
    box_turns: tuple[float, ...] = (0, 30, 60)
    handle_turns: tuple[float, ...] = (0, 90, 180, 270)
    free_turns: tuple[float, ...] = (0, -40, 40)
    # Gauss-Newton steps: on one view, on all, and after one has been turned end for end.
    first_steps: int = 6
    joint_steps: int = 7
    flip_steps: int = 8
    damping: float = 0.003
    # The slack, in roughnesses, for the sides that one view leaves unseen.
    unseen_simple: float = 1.5
    unseen_irregular: float = 4  # of a thing with a handle, or a free shape


@dataclass(frozen=True)
class Priors:
    """What things are usually like. Set on the same tables as `Tuning`."""

    # Standard deviations of a round thing's radius from ring to ring, in radii.
    taper: float = 0.4
    curvature: float = 0.3
    handle_reach: float = 1.6  # in radii of the body
    handle_spread: float = 0.2  # the standard deviation of that
    # A free shape's, as shares of its size.
    proportions: float = 0.1  # the standard deviation of its length against its width
    bend_length: float = 0.45  # over which a bend dies away
    sides_alike: float = 0.08  # the deviation of bends that keep its left and right alike
    ends_alike: float = 0.04  # that keep its two ends alike
    uneven: float = 0.025  # and of any others


TUNING, PRIORS = Tuning(), Priors()


class Shape(NamedTuple):
    """A convex hull. Its box is centred on the z axis, and stands on z = 0."""

    corners: Array
    symmetry: int
    places: Array  # x, y and yaw in each view
    slack: float  # metres by which another view may differ
    misfit: float  # of the view that it explains worst
    is_free: bool  # it is of no simple family, and has no symmetry

    @property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.corners, axis=0))


class _Family(NamedTuple):
    basis: Array  # (parameters, corners, 3). The first parameter is the height
    start: Array
    prior: Array  # rows whose products with the parameters should be small
    symmetry: int
    penalty: float  # for its freedom


class _ShapeFit(NamedTuple):
    cost: float
    family: _Family
    parameters: Array
    places: Array
    misfits: Array  # of each view

    @property
    def corners(self) -> Array:
        return np.tensordot(self.parameters, self.family.basis, 1)

    @property
    def is_free(self) -> bool:
        return len(self.parameters) > MODES


def fit_shape(
    views: Sequence[Tangents], tops: Sequence[TopView] = (), first_yaw: float | None = None
) -> Shape:
    """Of the ways to lay its axes, the one is taken that keeps the first view's yaw."""
    rectangles = np.array([_rectangle(view) for view in views])
    length, width = np.median(rectangles[:, 3:], axis=0)
    height, slack = float(np.median([view.height for view in views])), TUNING.roughness * length
    views = [view._replace(noise=np.hypot(view.noise, slack)) for view in views]

    pairs = np.zeros((len(views), len(views), len(TURNS)))

    def best(family: _Family, turns: Sequence[float]) -> _ShapeFit:
        return _search(family, views, rectangles[:, :3], turns, pairs)

    box = best(_box(height, length, TUNING.box_width * width), TUNING.box_turns)
    fits = [box, best(_round(height, width / 2), [0]), best(_ball(width), [0])]
    if max(box.parameters[1:]) < TUNING.nearly_square * min(box.parameters[1:]):
        fits.append(best(_square(height, TUNING.box_width * width), TUNING.box_turns))
    if min(fit.cost for fit in fits) > TUNING.handle_penalty + len(views):
        fits.append(best(_handled(height, width / 2), TUNING.handle_turns))
        if rings := [top.rings(length, height) for top in tops]:
            pairs = np.array([[turn_costs(one, other) for other in rings] for one in rings])
        free = _free(
            height, TUNING.free_length * length, TUNING.free_width * rectangles[:, 4].min()
        )
        fits.append(_with_flips(best(free, TUNING.free_turns), views, pairs))
    fit = min(fits, key=lambda fit: fit.cost)
    return _as_shape(fit, slack, first_yaw, _skew(fit, tops))


def _rectangle(view: Tangents) -> tuple[float, ...]:
    """x, y, yaw, length and width of the smallest one round its footprint."""
    (x, y), sides, degrees = cv2.minAreaRect(view.footprint * 1000)
    yaw = np.radians(degrees + 90 * (sides[1] > sides[0]))
    return x / 1000, y / 1000, yaw, max(*sides, 2) / 1000, max(min(sides), 2) / 1000


def _search(
    family: _Family, views: Sequence[Tangents], places: Array, turns: Sequence[float], pairs: Array
) -> _ShapeFit:
    """Starts from each of the last views in turn, since one alone may mislead. `pairs` holds
    the `turn_costs` between the views."""
    fits = []
    for index in range(len(views))[-3 if family.symmetry else -1 :]:
        starts = (places[index : index + 1] + np.radians([0, 0, turn]) for turn in turns)
        alone = (
            _refine(family, [views[index]], family.start, start, TUNING.first_steps)
            for start in starts
        )
        fit = min(alone, key=lambda fit: fit.cost)
        costs = [cost_at(each, TURNS - fit.places[0, 2]) for each in pairs[:, index]]
        for _ in range(2):
            found = [
                placement(fit.corners, family.symmetry, view, yaw_costs=each).place
                for view, each in zip(views, costs, strict=True)
            ]
            fit = _refine(family, views, fit.parameters, np.array(found), TUNING.joint_steps)
        fits.append(fit)
    return min(fits, key=lambda fit: _cost_with(pairs, fit))


def _cost_with(pairs: Array, fit: _ShapeFit) -> float:
    yaws = fit.places[:, 2]
    each = (cost_at(pairs[i, j], yaws[i] - yaws[j]) for i, j in combinations(range(len(yaws)), 2))
    return fit.cost + TUNING.pair_weight * float(sum(each))


def _skew(fit: _ShapeFit, tops: Sequence[TopView]) -> float:
    """The turn from a free shape's axes to its straight edges, if it has such."""
    if not (fit.is_free and tops):
        return 0.0
    edges = [top.squareness(fit.parameters[0]) for top in tops] * np.exp(-4j * fit.places[:, 2])
    return float(np.angle(edges.mean()) / 4) if abs(edges.mean()) > TUNING.squareness else 0.0


def _with_flips(fit: _ShapeFit, views: Sequence[Tangents], pairs: Array) -> _ShapeFit:
    """Tries each view turned end for end, which the first rough shape could not tell."""
    for index in range(len(views) if len(views) > 1 else 0):
        places = fit.places.copy()
        places[index, 2] += np.pi
        flipped = _refine(fit.family, views, fit.family.start, places, TUNING.flip_steps)
        fit = min(fit, flipped, key=lambda each: _cost_with(pairs, each))
    return fit


def _refine(
    family: _Family, views: Sequence[Tangents], parameters: Array, places: Array, steps: int
) -> _ShapeFit:
    normals, offsets, hidden, noise = (np.concatenate([v[n] for v in views]) for n in range(4))
    owner = np.repeat(range(len(views)), [len(view.offsets) for view in views])
    count, rows = len(parameters), np.arange(len(owner))[:, None]
    guess = np.median([view.height for view in views])
    doubt = TUNING.height_doubt / (
        2 if count > MODES else 1
    )  # a flat free shape fits most outlines
    prior = np.vstack([np.eye(1, count) / (doubt * guess), family.prior])
    wanted = np.eye(1, len(prior))[0] / doubt
    stiffness, by_corner = prior.T @ prior, family.basis.transpose(1, 0, 2)
    best = None
    for step in range(steps + 1):
        own = turned_back(normals, places[owner, 2])
        corners = by_corner.transpose(0, 2, 1) @ parameters
        touching = (own @ corners.T).argmax(axis=1)
        reach = (own * corners[touching]).sum(axis=1) + (normals[:, :2] * places[owner, :2]).sum(1)
        errors, strain = (reach - offsets) / noise, prior @ parameters - wanted
        loss, weights = losses(errors, hidden)
        cost = float(TUNING.evidence * loss.sum() + strain @ strain + family.penalty)
        if not best or cost < best.cost:
            misfits = np.bincount(owner, loss) / np.bincount(owner)
            best = _ShapeFit(cost, family, parameters, places, misfits)
        if step == steps:
            break
        slopes = np.zeros((len(owner), count + places.size))
        slopes[:, :count] = (by_corner[touching] @ own[..., None])[..., 0]
        turning = own[:, 1] * corners[touching, 0] - own[:, 0] * corners[touching, 1]
        columns = count + 3 * owner[:, None] + np.arange(3)
        slopes[rows, columns] = np.column_stack([normals[:, :2], turning * bool(family.symmetry)])
        slopes /= noise[:, None]
        weighted = slopes.T * (TUNING.evidence * weights)
        curvature, gradient = weighted @ slopes, weighted @ errors
        curvature[:count, :count] += stiffness
        gradient[:count] += prior.T @ strain
        curvature += np.diag(TUNING.damping * curvature.diagonal() + 1e-3)
        change = np.linalg.solve(curvature, gradient)
        parameters, places = parameters - change[:count], places - change[count:].reshape(-1, 3)
    assert best
    return best


def _as_shape(fit: _ShapeFit, slack: float, first_yaw: float | None, skew: float) -> Shape:
    corners, symmetry = turned_back(fit.corners, np.array(skew)), fit.family.symmetry
    places = fit.places + np.array([0, 0, skew])
    corners[:, 2] = corners[:, 2].clip(0)
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2 * (1, 1, 0)
    corners = corners - middle
    places[:, :2] += turned_back(middle, -places[:, 2])[:, :2]
    length, width = np.ptp(corners[:, :2], axis=0)
    if symmetry == 1 and _asymmetry(corners) < slack:
        symmetry = 2
    quarters = [1, 3] if symmetry == 2 and width > length else [0, 2]
    if first_yaw is not None:
        quarters.sort(key=lambda n: -np.cos(places[0, 2] + n * np.pi / 2 - first_yaw))
    turn = np.array(quarters[0] * np.pi / 2 * bool(symmetry))
    places[:, 2] += turn
    is_irregular = fit.family.penalty > 0 and symmetry
    unseen = (TUNING.unseen_irregular if is_irregular else TUNING.unseen_simple) / len(places)
    corners, is_free = turned_back(corners, turn), fit.is_free and symmetry == 1
    return Shape(corners, symmetry, places, slack * (1 + unseen), max(fit.misfits), is_free)


def _asymmetry(corners: Array) -> float:
    """Metres by which half a turn changes it."""
    directions = np.vstack([np.c_[AROUND, np.full(len(AROUND), up)] for up in (0, 0.7)])
    reaches = [(directions @ (corners * (way, way, 1)).T).max(axis=1) for way in (1, -1)]
    return float(np.std(reaches[0] - reaches[1])) / 2


def _scaled(corners: Array, *axes: Sequence[int]) -> Array:
    """A basis whose parameters each stretch the corners along some axes."""
    return np.array([corners * each for each in axes])


def _rings(radii: Array, levels: Array, step: int = 2) -> Array:
    pairs = zip(radii, levels, strict=True)
    return np.array([(*radius * way, level) for radius, level in pairs for way in AROUND[::step]])


def _box(height: float, length: float, width: float) -> _Family:
    basis = _scaled(UNIT_BOX, (0, 0, 1), (1, 0, 0), (0, 1, 0))
    return _Family(basis, np.array([height, length, width]), np.zeros((0, 3)), 2, 0)


def _square(height: float, width: float) -> _Family:
    basis = _scaled(UNIT_BOX, (0, 0, 1), (1, 1, 0))
    return _Family(basis, np.array([height, width]), np.zeros((0, 2)), 4, TUNING.square_penalty)


def _ball(width: float) -> _Family:
    angles = np.linspace(0, np.pi, 11)
    basis = _rings(np.sin(angles) / 2, (1 - np.cos(angles)) / 2)[None]
    return _Family(basis, np.array([width]), np.zeros((0, 1)), 0, TUNING.ball_penalty)


def _round(height: float, radius: float) -> _Family:
    each = np.eye(len(LEVELS))
    basis = np.array([_rings(0 * LEVELS, LEVELS), *(_rings(one, 0 * LEVELS) for one in each)])
    changes = np.diff(each, axis=0) / PRIORS.taper, np.diff(each, 2, axis=0) / PRIORS.curvature
    smooth = np.vstack(changes) / radius
    start = np.array([height, *[radius] * len(LEVELS)])
    return _Family(basis, start, np.pad(smooth, ((0, 0), (1, 0))), 0, TUNING.round_penalty)


def _handled(height: float, radius: float) -> _Family:
    """A round thing with a handle along x, whose reach is the last parameter."""
    body, handle = _round(height, radius), np.array([*product([1], (-0.08, 0.08), (0.25, 0.8))])
    basis = np.pad(body.basis, ((0, 1), (0, len(handle)), (0, 0)))
    basis[0, -len(handle) :], basis[-1, -len(handle) :] = _scaled(handle, (0, 0, 1), (1, 1, 0))
    prior = np.pad(body.prior, ((0, 1), (0, 1)))
    prior[-1, -2:] = np.array([-PRIORS.handle_reach, 1]) / (PRIORS.handle_spread * radius)
    return _Family(
        basis, np.r_[body.start, PRIORS.handle_reach * radius], prior, 1, TUNING.handle_penalty
    )


def _free(height: float, length: float, width: float) -> _Family:
    """A rounded box that bends smoothly, and rather keeps its left and right alike."""
    corners, modes = _modes()
    size = np.array([length, width, height])
    bends = modes * np.sqrt(size * size.mean())
    basis = np.vstack([_scaled(corners, (0, 0, 1), (1, 0, 0), (0, 1, 0)), bends])
    start = np.r_[height, length, width, np.zeros(MODES)]
    prior = np.eye(MODES + 1, MODES + 3, 2)
    prior[0, 1:3] = np.array([1 / length, -1 / width]) / PRIORS.proportions
    return _Family(basis, start, prior, 1, TUNING.free_penalty)


@cache
def _modes() -> tuple[Array, Array]:
    """The corners of a rounded box of size one, and a Gaussian process's main ways to move them."""
    corners = _rings(np.array([0.9, 1, 0.9]), np.array([0, 0.5, 1]), 3)
    corners[:, :2] = np.sign(corners[:, :2]) * np.abs(corners[:, :2]) ** 0.6 / 2

    def covariance(mirror: Sequence[int]) -> Array:
        apart = ((corners[:, None] - corners * mirror) ** 2).sum(axis=2)
        return np.asarray(
            np.kron(np.exp(-apart / (2 * PRIORS.bend_length**2)), np.diag(mirror)), float
        )

    plain = covariance((1, 1, 1))
    total = PRIORS.sides_alike**2 * (plain + covariance((1, -1, 1)))
    total += PRIORS.ends_alike**2 * (plain + covariance((-1, 1, 1)))
    free = np.ravel(np.c_[np.ones((len(corners), 2)), 0.5 * corners[:, 2]])  # the base stays down
    values, vectors = np.linalg.eigh((total + PRIORS.uneven**2 * plain) * np.outer(free, free))
    return corners, (vectors * np.sqrt(values.clip(0))).T[-MODES:].reshape(MODES, -1, 3)
