"""What tutee is compared with. Each learns from pose demonstrations with their objects' first
poses, and `rollout(objects, dt)` gives a Trajectory. Neither turns the tool with an object."""

import numpy as np

from tutee.motion import Trajectory
from tutee.motion.curves import interpolate, lengths, travelled

NEAR = 0.15  # metres within which a path is taken to visit an object


class NearestDemonstration:
    """Plays the demonstration whose objects were nearest. Where it came closest to an object it
    is shifted as that object is, and in between the shift changes evenly along the path."""

    def __init__(self, demos):
        self._demos = demos

    def rollout(self, objects, dt):
        def shifts(demo):
            return np.array([objects[name][:3] - pose[:3] for name, pose in demo.objects.items()])

        demo = min(self._demos, key=lambda each: np.square(shifts(each)).sum())
        path, visits = demo.positions[:, :3], {0: np.zeros(3)}
        for pose, shift in zip(demo.objects.values(), shifts(demo), strict=True):
            gaps = lengths(path - pose[:3])
            if gaps.min() < max(NEAR, gaps[0] / 2):
                visits.setdefault(int(gaps.argmin()), shift)
        rows, way = sorted(visits), travelled(path) + 1e-9 * np.arange(len(path))
        positions = demo.positions.copy()
        positions[:, :3] += interpolate(way, way[rows], np.array([visits[row] for row in rows]))
        time = np.arange(demo.time[0], demo.time[-1] + dt / 2, dt)
        gripper = np.interp(time, demo.time, demo.gripper)
        return Trajectory(
            time, interpolate(time, demo.time, positions), demo.names, gripper=gripper
        )


class TpGmm:
    """Calinon's task-parameterised mixture (2016) over phase, position and gripper. Its frames are
    the base and each object. The frames' Gaussians are multiplied, and regressed on the phase."""

    def __init__(self, demos, components=12, floor=1e-5, iterations=30):
        self._first, self._names = demos[0], list(demos[0].objects)
        self._duration = np.mean([demo.duration for demo in demos])
        seen = np.concatenate([self._rows(demo) - self._origins(demo.objects) for demo in demos], 1)
        pieces = np.minimum((seen[0, :, 0] * components).astype(int), components - 1)
        shares = np.equal.outer(np.arange(components), pieces) + 1e-12
        for _ in range(iterations):
            self._weights = shares.mean(axis=1)
            shares = shares / shares.sum(axis=1, keepdims=True)
            self._means = shares @ seen  # (frames, components, columns)
            off = seen[:, None] - self._means[:, :, None]
            covariances = (off * shares[..., None]).swapaxes(2, 3) @ off + floor * np.eye(5)
            self._precisions = np.linalg.inv(covariances)
            logs = np.linalg.slogdet(self._precisions)[1][..., None]
            logs = (logs - (off @ self._precisions * off).sum(axis=3)).sum(axis=0) / 2
            shares = _normalised(logs + np.log(self._weights)[:, None]) + 1e-12

    def rollout(self, objects, dt):
        covariances = np.linalg.inv(self._precisions.sum(axis=0))
        pulls = self._precisions @ (self._means + self._origins(objects))[..., None]
        means = (covariances @ pulls.sum(axis=0))[..., 0]
        time = np.arange(0, self._duration + dt / 2, dt)
        off, variances = time / self._duration - means[:, :1], covariances[:, :1, 0]
        shares = _normalised(
            np.log(self._weights[:, None] / variances**0.5) - off**2 / variances / 2
        )
        lines = means[:, None, 1:] + (off / variances)[..., None] * covariances[:, None, 0, 1:]
        rows = (shares[..., None] * lines).sum(axis=0)
        positions = np.hstack([rows[:, :3], np.tile(self._first.positions[0, 3:], (len(time), 1))])
        return Trajectory(time, positions, self._first.names, gripper=rows[:, 3].clip(0, 1))

    def _origins(self, objects):
        places = [np.zeros(3), *(objects[name][:3] for name in self._names)]
        return np.pad(places, ((0, 0), (1, 1)))[:, None]

    @staticmethod
    def _rows(demo):
        phases = (demo.time - demo.time[0]) / demo.duration
        return np.column_stack([phases, demo.positions[:, :3], demo.gripper])


def _normalised(logs):
    shares = np.exp(logs - logs.max(axis=0))
    return shares / shares.sum(axis=0)
