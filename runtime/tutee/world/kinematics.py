"""Between an arm's joint positions and the pose of its tool."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tutee._native.kinematics import MAX_JOINTS, Chain
from tutee.arrays import Array
from tutee.errors import InputError
from tutee.world import poses
from tutee.world.urdf import read_chain

REACHED = 1e-5  # metres of error at which a pose counts as solved
RESTARTS = 64
DISTINCT = 0.05  # radians or metres between solutions that count as two
TURN = 2 * np.pi


class Kinematics:
    """The chain from a URDF's root to its tool link. Poses are x y z qw qx qy qz, in the root.

    joints        names, in the order that positions have; by default from the base outwards
    tool          the tool's link; by default one called tool, tcp or tool0, or the arm's only end
    lower, upper  (joints,) limits that narrow the URDF's, and never widen them
    """

    def __init__(
        self,
        urdf_text: str,
        joints: Sequence[str] | None = None,
        tool: str | None = None,
        *,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
    ) -> None:
        self._links, self._tool = read_chain(urdf_text, tool, joints or ())
        found = [link.name for link in self._links]
        self.joints = list(joints or found)
        if sorted(self.joints) != sorted(set(found)):
            raise InputError(
                f"The joints between the URDF's base and its tool are {found}, not {self.joints}. "
                "Check the joints' names and the tool's link."
            )
        if not 0 < len(found) <= MAX_JOINTS:
            raise InputError(f"The tool is moved by {len(found)} joints; 1 to {MAX_JOINTS} work.")
        ordered = [self._links[found.index(name)] for name in self.joints]
        self.lower: Array = np.maximum([link.lower for link in ordered], lower)
        self.upper: Array = np.minimum([link.upper for link in ordered], upper)
        self.velocity: Array = np.array([link.velocity for link in ordered])
        if not (ranged := self.lower < self.upper).all():
            raise InputError(
                f"The limits leave {self.joints[ranged.argmin()]} no range inside the URDF's. "
                "Check that they are in radians, with lower below upper."
            )
        self._is_revolute = np.array([not link.slides for link in ordered])
        origins = np.array([*(link.origin for link in self._links), self._tool])
        travel = (self.upper - self.lower)[~self._is_revolute].sum()
        self.chain = Chain(
            origins.tolist(),
            [link.axis.tolist() for link in self._links],
            [link.slides for link in self._links],
            [self.joints.index(name) for name in found],
            self.lower,
            self.upper,
            length=max(np.linalg.norm(origins[1:, :3], axis=1).sum() + travel, 0.1),
        )

    @cached_property
    def reach(self) -> float:
        """Metres that the tool gets from the first joint, as found over a seeded sample."""
        places = self.forward(self._sample_positions(4096))[:, :3]
        return float(np.linalg.norm(places - self._links[0].origin[:3], axis=1).max())

    def forward(self, q: ArrayLike) -> Array:
        """The tool's poses (..., 7) at joint positions (..., joints)."""
        q = self._positions(q)
        result = np.empty((*q.shape[:-1], 7))
        self.chain.forward_all(q.reshape(-1, len(self.joints)), result.reshape(-1, 7))
        return result

    def jacobian(self, q: ArrayLike) -> Array:
        """(..., 6, joints): the tool's velocity and then its spin, for each joint's velocity."""
        q, count = self._positions(q), len(self.joints)
        result = np.empty((*q.shape[:-1], 6, count))
        self.chain.jacobian_all(q.reshape(-1, count), result.reshape(-1, 6, count))
        return result

    def wrench(self, q: ArrayLike, effort: ArrayLike) -> Array:
        """The force and torque on the tool (..., 6) that give this effort (..., joints).

        They are in the base frame. Along a direction that the joints can hardly feel, as along a
        straight arm, the force is too small. The control loop uses the same estimate.
        """
        q, effort, count = self._positions(q), self._positions(effort), len(self.joints)
        result = np.empty((*q.shape[:-1], 6))
        self.chain.wrench_all(
            q.reshape(-1, count), effort.reshape(-1, count), result.reshape(-1, 6)
        )
        return result

    def follow(self, path: ArrayLike, start: ArrayLike) -> tuple[Array, Array]:
        """Track poses (ticks, 7) from joints `start`, exactly as the control loop would.

        Returns the joints (ticks, joints), and the metres of error left at each tick.
        """
        path = np.ascontiguousarray(path, dtype=np.float64)
        q, errors = np.empty((len(path), len(self.joints))), np.empty(len(path))
        q[:1] = self._positions(start)
        self.chain.track_all(path, q, errors)
        return q, errors

    def refine(self, goals: Array, guesses: Array) -> tuple[Array, Array]:
        """Joints (rows, joints) for poses (rows, 7) that lie near the tool's at these guesses, and
        the metres of error left. Both vary smoothly with the poses and the guesses."""
        q, errors = np.array(guesses, order="C"), np.empty(len(goals))
        self.chain.refine_all(np.ascontiguousarray(goals), q, errors)
        return q, errors

    def solutions(self, pose: ArrayLike, near: ArrayLike) -> Array:
        """Distinct joint positions (solutions, joints) for a pose, the nearest to `near` first.

        An arm of fewer than six joints meets the position, and the orientation as well as it can.
        """
        pose, near = poses.as_pose(pose), self._positions(poses.finite(near, "near"))
        found = self._solve(pose, near)
        if not len(found):
            raise InputError(self._why_unreachable(pose, near), code="unreachable")
        misses = poses.distance(self.forward(found), pose)[1]
        found = self._nearest_turns(found[misses < misses.min() + DISTINCT], near)
        found = found[np.argsort(np.linalg.norm(found - near, axis=1), kind="stable")]
        alike = np.abs(found[:, None] - found).max(axis=2) < DISTINCT
        return np.asarray(found[~np.tril(alike, -1).any(axis=1)])

    def describe(self) -> dict[str, Any]:
        """Plain data for drawing: joints from the base outwards, each placed in the one before."""
        joints = [
            {
                "name": link.name,
                "type": "prismatic" if link.slides else "revolute",
                "origin": link.origin.tolist(),
                "axis": link.axis.tolist(),
            }
            for link in self._links
        ]
        return {"joints": joints, "tool": self._tool.tolist()}

    def _positions(self, q: ArrayLike) -> Array:
        q = np.ascontiguousarray(q, dtype=np.float64)
        if q.shape[-1] != len(self.joints):
            raise InputError(f"Got {q.shape[-1]} positions. Give one for each of {self.joints}.")
        return q

    def _sample_positions(self, count: int) -> Array:
        """The same `count` positions on every call, spread over at most a turn of each joint."""
        span = np.where(self._is_revolute, TURN, np.inf)
        low = np.maximum(self.lower, np.minimum(-span / 2, self.upper - span))
        high = np.minimum(self.upper, low + span, where=self._is_revolute, out=self.upper.copy())
        return np.random.default_rng(0).uniform(low, high, (count, len(self.joints)))

    def _solve(self, pose: Array, near: Array) -> Array:
        for restarts in (RESTARTS, 4 * RESTARTS):  # look harder before saying no
            q = np.vstack([np.clip(near, self.lower, self.upper), self._sample_positions(restarts)])
            errors = np.empty(len(q))
            self.chain.settle_all(pose, q, errors)
            if errors.min() < REACHED or np.linalg.norm(pose[:3]) > self._farthest:
                break
        return q[errors < REACHED]

    @property
    def _farthest(self) -> float:
        """A generous bound on the tool's distance from the base."""
        return 1.5 * self.reach + float(np.linalg.norm(self._links[0].origin[:3]))

    def _nearest_turns(self, q: Array, near: Array) -> Array:
        """Add the whole turns that bring each joint nearest to `near`, within its limits."""
        fewest, most = np.ceil((self.lower - q) / TURN), np.floor((self.upper - q) / TURN)
        return np.asarray(
            q + TURN * self._is_revolute * np.clip(np.rint((near - q) / TURN), fewest, most)
        )

    def _why_unreachable(self, pose: Array, near: Array) -> str:
        fact = "The tool cannot reach ({:.4g}, {:.4g}, {:.4g}) m".format(*pose[:3])
        away = np.linalg.norm(pose[:3] - self._links[0].origin[:3])
        if away <= self.reach:
            return (
                f"{fact} in that orientation within the joints' limits. "
                "Move the target, or turn the tool another way."
            )
        fact += f": that is {away:.3g} m away, and the arm reaches {self.reach:.3g} m."
        for unit, scale in (("cm", 1e-2), ("mm", 1e-3)):
            scaled = np.concatenate([scale * pose[:3], pose[3:]])
            if away > 3 * self.reach and len(self._solve(scaled, near)):
                advice = f"Give metres, or import with --units {unit}."
                return f"{fact} It would fit if the numbers are {unit}. {advice}"
        return f"{fact} Move the target closer, and check that it is in metres."
