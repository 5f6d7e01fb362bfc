"""Jobs at a table among other things, shown by the sloppy teacher, with no physics.

Each job knows which objects it depends on, so a fit's choice can be marked.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.support.object_demos import on_table
from tutee.demo.teacher import CAREFUL, Mark, perform, pointing_down, yaw_of
from tutee.motion import POSE_NAMES, ObjectShape, Trajectory
from tutee.world import poses

HOME = pointing_down([0.35, 0, 0.35])
TABLE = np.array([0.3, -0.35]), np.array([0.7, 0.35])
SIZES = {
    **dict.fromkeys(("cube", "block", "ball", "button"), (0.04, 0.04, 0.04)),
    **dict.fromkeys(("cup", "can"), (0.06, 0.06, 0.1)),
    **dict.fromkeys(("bin", "bowl"), (0.16, 0.16, 0.06)),
    "plate": (0.14, 0.14, 0.01),
    "pen": (0.1, 0.015, 0.015),
    "drawer": (0.08, 0.08, 0.08),
}
DISTRACTORS = ("ball", "can", "pen")
ROOM = 0.04  # metres between any two things
CAMERA = 0.002  # metres: the standard deviation of a sighting


@dataclass(frozen=True)
class Job:
    """marks  the teacher's, for a scene
    needs  the objects that it depends on
    still  those that are in one place throughout teaching
    moves  those that go with the closed gripper, in turn
    """

    marks: Callable[[dict], list[Mark]]
    needs: tuple[str, ...]
    still: tuple[str, ...] = ()
    moves: tuple[str, ...] = ()

    def scene(self, random, given=()):
        """New places for all but what is `given`."""
        scene = dict(given)
        while len(scene) < len(names := (*self.needs, *DISTRACTORS)):
            name = next(each for each in names if each not in scene)
            pose = on_table(*random.uniform(*TABLE), random.uniform(-0.6, 0.6))
            gaps = (
                np.linalg.norm((pose - other)[:2]) - (SIZES[name][0] + SIZES[each][0]) / 2
                for each, other in scene.items()
            )
            if min(gaps, default=1) > ROOM:
                scene[name] = pose
        return scene

    def lesson(self, random, count, has_tracks=False, has_sizes=False):
        first = self.scene(random)
        still = {name: first[name] for name in self.still}
        scenes = (self.scene(random, still) for _ in range(count))
        return [self._show(scene, random, has_tracks, has_sizes) for scene in scenes]

    def misses(self, skill, scene):
        """Metres from each mark that needs care to the nearest point of the skill's path."""
        path = skill.rollout(objects=scene, dt=0.01).positions[:, :3]
        careful = (mark.pose[:3] for mark in self.marks(scene) if mark.error <= CAREFUL)
        return [np.linalg.norm(path - place, axis=1).min() for place in careful]

    def _show(self, scene, random, has_tracks, has_sizes):
        time, tool, gripper = perform(HOME, self.marks(scene), random)
        tracks = {name: np.tile(pose, (len(time), 1)) for name, pose in scene.items()}
        changes = [*np.flatnonzero(np.diff(gripper)), len(time) - 1]
        for name, first, last in zip(self.moves, changes[::2], changes[1::2], strict=False):
            in_hand = poses.compose(poses.invert(tool[first]), tracks[name][first])
            rows = np.arange(first, len(time)).clip(max=last)
            tracks[name][first:] = poses.compose(tool[rows], in_hand)
        for track in tracks.values():
            track[:, :3] += random.normal(0, CAMERA, (len(time), 3))
        objects = tracks if has_tracks else {name: track[0] for name, track in tracks.items()}
        shapes = {name: ObjectShape(SIZES[name]) for name in scene if has_sizes}
        return Trajectory(time, tool, POSE_NAMES, gripper=gripper, objects=objects, shapes=shapes)


def _at(thing, height, ahead=0.0, aside=0.0):
    return pointing_down(poses.transform(thing, [ahead, aside, height]), yaw_of(thing))


def _act(thing, height, gripper=None, **offset):
    above = Mark(_at(thing, height + 0.12, **offset), 0.008)
    return [above, Mark(_at(thing, height, **offset), CAREFUL, gripper, 0.6), above]


def _move(load, target, height=0.03):
    return lambda scene: _act(scene[load], 0.02, 0) + _act(scene[target], height, 1)


def _drop(scene):
    return [*_act(scene["cube"], 0.02, 0), Mark(_at(scene["bin"], 0.16), gripper=1), Mark(HOME)]


def _hand_over(scene):
    return [*_act(scene["cube"], 0.02, 0), Mark(pointing_down([0.5, 0.5, 0.3]), gripper=1)]


def _wave(_):
    return [Mark(pointing_down([0.5, y, 0.25])) for y in (-0.25, 0.25, -0.25, 0)]


def _pour(scene):
    over = _at(scene["bowl"], 0.2, ahead=-0.06)
    tipped = poses.compose(over, [0, 0, 0, *poses.from_rotation_vectors([0, 1.2, 0])])
    pouring = [Mark(over, 0.005), Mark(tipped, 0.005, speed=0.5), Mark(over, 0.005)]
    return _act(scene["cup"], 0.07, 0) + pouring + _act(scene["cup"], 0.07, 1)


def _pull(scene):
    out = Mark(_at(scene["drawer"], 0.06, ahead=-0.17), CAREFUL, 1, 0.6)
    reach = _act(scene["drawer"], 0.06, 0, ahead=-0.05)[:2]
    return [*reach, out, Mark(_at(scene["drawer"], 0.2, ahead=-0.17))]


def _wipe(scene):
    strokes = [Mark(_at(scene["plate"], 0.015, x, y), 0.003) for x, y in ((0.04, 0), (-0.04, 0.04))]
    return [*_act(scene["plate"], 0.015, ahead=-0.04, aside=-0.04)[:2], *strokes, Mark(HOME)]


def _two_moves(scene):
    return _move("cube", "bin")(scene) + _move("block", "plate")(scene)


JOBS = {
    "cube into bin": Job(_move("cube", "bin"), ("cube", "bin"), moves=("cube",)),
    "cube into a still bin": Job(_move("cube", "bin"), ("cube", "bin"), ("bin",), ("cube",)),
    "drop into bin": Job(_drop, ("cube", "bin"), moves=("cube",)),
    "hand over": Job(_hand_over, ("cube",), moves=("cube",)),
    "press": Job(lambda scene: [*_act(scene["button"], 0.04), Mark(HOME)], ("button",)),
    "pour": Job(_pour, ("cup", "bowl"), moves=("cup",)),
    "wave": Job(_wave, ()),
}
# These were not looked at until the method was settled.
HELD_OUT_JOBS = {
    "stack": Job(_move("cube", "block", 0.06), ("cube", "block"), moves=("cube",)),
    "lift": Job(lambda scene: _act(scene["cup"], 0.07, 0), ("cup",), moves=("cup",)),
    "pull": Job(_pull, ("drawer",), moves=("drawer",)),
    "wipe": Job(_wipe, ("plate",)),
    "two moves": Job(_two_moves, ("cube", "bin", "block", "plate"), moves=("cube", "block")),
}
