"""What tutee is compared with. Each learns from pose demonstrations with their objects' first
poses, and `rollout(objects, dt)` gives a Trajectory. Both turn the tool with an object."""

import numpy as np

from tutee.motion import Trajectory
from tutee.motion.curves import interpolate, lengths, travelled
from tutee.world import poses

NEAR = 0.15  # metres within which a path is taken to visit an object
COLUMNS = 9  # phase, pose and gripper


class NearestDemonstration:
    """Plays the demonstration whose objects were nearest. Where it came closest to an object it
    is moved as that object is, and in between the move changes evenly along the path."""

    def __init__(self, demos):
        self._demos = demos

    def rollout(self, objects, dt):
        def shifts(demo):
            return np.array([objects[name][:3] - pose[:3] for name, pose in demo.objects.items()])

        demo = min(self._demos, key=lambda each: np.square(shifts(each)).sum())
        path, visits = demo.positions, {0: demo.positions}
        for name, pose in demo.objects.items():
            gaps = lengths(path[:, :3] - pose[:3])
            if gaps.min() < max(NEAR, gaps[0] / 2):
                change = poses.compose(objects[name], poses.invert(pose))
                change[3:] *= np.copysign(1, change[3])
                visits.setdefault(int(gaps.argmin()), poses.compose(change, path))
        rows, way = sorted(visits), travelled(path[:, :3]) + 1e-9 * np.arange(len(path))
        shares = interpolate(way, way[rows], np.eye(len(rows)))
        positions = _unit(np.einsum("sv,vsc->sc", shares, np.array([visits[row] for row in rows])))
        time = np.arange(demo.time[0], demo.time[-1] + dt / 2, dt)
        gripper = np.interp(time, demo.time, demo.gripper)
        return Trajectory(
            time, interpolate(time, demo.time, positions), demo.names, gripper=gripper
        )


class TpGmm:
    """Calinon's task-parameterised mixture (2016) over phase, pose and gripper. Its frames are
    the base and each object. The frames' Gaussians are multiplied, and regressed on the phase."""

    def __init__(self, demos, components=12, floor=1e-5, iterations=30):
        self._first, self._names = demos[0], list(demos[0].objects)
        self._duration = np.mean([demo.duration for demo in demos])
        seen = np.concatenate([self._seen_from_frames(demo) for demo in demos], axis=1)
        pieces = np.minimum((seen[0, :, 0] * components).astype(int), components - 1)
        shares = np.equal.outer(np.arange(components), pieces) + 1e-12
        for _ in range(iterations):
            self._weights = shares.mean(axis=1)
            shares = shares / shares.sum(axis=1, keepdims=True)
            self._means = shares @ seen  # (frames, components, columns)
            off = seen[:, None] - self._means[:, :, None]
            covariances = (off * shares[..., None]).swapaxes(2, 3) @ off + floor * np.eye(COLUMNS)
            self._precisions = np.linalg.inv(covariances)
            logs = np.linalg.slogdet(self._precisions)[1][..., None]
            logs = (logs - (off @ self._precisions * off).sum(axis=3)).sum(axis=0) / 2
            shares = _normalised(logs + np.log(self._weights)[:, None]) + 1e-12

    def rollout(self, objects, dt):
        turns, origins = self._frames(objects)
        precisions = turns[:, None] @ self._precisions @ turns[:, None].swapaxes(2, 3)
        covariances = np.linalg.inv(precisions.sum(axis=0))
        pulls = precisions @ (self._means @ turns.swapaxes(1, 2) + origins)[..., None]
        means = (covariances @ pulls.sum(axis=0))[..., 0]
        time = np.arange(0, self._duration + dt / 2, dt)
        off, variances = time / self._duration - means[:, :1], covariances[:, :1, 0]
        shares = _normalised(
            np.log(self._weights[:, None] / variances**0.5) - off**2 / variances / 2
        )
        lines = means[:, None, 1:] + (off / variances)[..., None] * covariances[:, None, 0, 1:]
        rows = (shares[..., None] * lines).sum(axis=0)
        gripper = rows[:, 7].clip(0, 1)
        return Trajectory(time, _unit(rows[:, :7]), self._first.names, gripper=gripper)

    def _frames(self, objects):
        """The matrix and the origin that take a row from each frame to the base."""
        frames = np.array([poses.IDENTITY, *(objects[name] for name in self._names)])
        turns = np.tile(np.eye(COLUMNS), (len(frames), 1, 1))
        turns[:, 1:4, 1:4] = poses.rotate(frames[:, None, 3:], np.eye(3)).swapaxes(1, 2)
        turns[:, 4:8, 4:8] = poses.multiply(frames[:, None, 3:], np.eye(4)).swapaxes(1, 2)
        return turns, np.pad(frames[:, :3], ((0, 0), (1, 5)))[:, None]

    def _seen_from_frames(self, demo):
        phases = (demo.time - demo.time[0]) / demo.duration
        turns, origins = self._frames(demo.objects)
        return (np.column_stack([phases, demo.positions, demo.gripper]) - origins) @ turns


def _unit(path):
    return np.hstack([path[:, :3], path[:, 3:] / lengths(path[:, 3:])[:, None]])


def _normalised(logs):
    shares = np.exp(logs - logs.max(axis=0))
    return shares / shares.sum(axis=0)
