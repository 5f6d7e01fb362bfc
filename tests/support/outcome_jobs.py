"""Jobs for the floating hand, with scripted teachers, mishaps, and each job's own success test.

`DESIGN` may be looked at while a method is worked on. `SET_ASIDE` is only measured.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tests.support.floating_hand import (
    Physics,
    Waypoint,
    at,
    block,
    container,
    fixture,
    path_through,
    slab,
    yaw_of,
)
from tutee.world import poses

CUBE, BIN = (0.04, 0.04, 0.04), (0.14, 0.14, 0.06)
UP = np.array([0, 0, 0.12])
SLOPPY = 0.003  # metres by which a teacher misses each waypoint
MISHAPS = ("none", "none", "none", "take", "put", "put", "drop", "short")


@dataclass
class Job:
    bodies: str
    shapes: dict  # as `world.publish` takes them
    scene: Callable  # of a random generator
    script: Callable  # of a scene
    succeeded: Callable  # of a scene and an episode
    reach: float = np.inf
    obstacles: dict = field(default_factory=dict)  # the centre and size of each box, by name

    @cached_property
    def physics(self):
        return Physics(self.bodies, self.reach)

    def attempt(self, scene, random, mishap="none"):
        script = [
            each._replace(place=each.place + random.normal(0, SLOPPY, 3) * [1, 1, 0.3])
            for each in with_mishap(self.script(scene), mishap, random)
        ]
        return self.physics.play(scene, path_through(script, random.uniform(0.25, 0.35)))

    def demonstrate(self, random, scene=None):
        """A teacher who fails tries again."""
        for _ in range(20):
            tried = scene or self.scene(random)
            if self.succeeded(tried, episode := self.attempt(tried, random)):
                return episode
        raise AssertionError(f"The teacher cannot do it in {tried}.")


def with_mishap(script, mishap, random):
    """Each has any size from harmless to ruinous."""
    puts = [row for row, each in enumerate(script) if each.role == "put"]
    if mishap in ("take", "put"):
        angle, most = random.uniform(0, 2 * np.pi), 0.05 if mishap == "take" else 0.14
        error = random.uniform(0, most) * np.array([np.cos(angle), np.sin(angle), 0])
        return [w._replace(place=w.place + error * (w.role == mishap)) for w in script]
    if mishap == "none":
        return script
    row = random.choice(
        [row for row in puts if script[row].opening == script[row - 1].opening == 0]
    )
    before, after, share = script[row - 1], script[row], random.uniform()
    place, yaw = (a + share * (b - a) for a, b in zip(before[:2], after[:2], strict=True))
    here = after._replace(place=place, yaw=yaw)
    if mishap == "drop":
        rest = [each._replace(opening=1) for each in (here, *script[row:])]
        return [*script[:row], here, *rest]
    ends = here._replace(opening=script[-1].opening)
    return [*script[:row], here, ends, ends._replace(place=place + UP * script[-1].opening)]


def take(place, yaw=0.0, tilt=0.0, up=UP):
    steps = ((up, 1), (0, 1), (0, 0), (up, 0))
    return [Waypoint(place + rise, yaw, opening, "take", tilt) for rise, opening in steps]


def put(place, yaw=0.0, up=UP):
    steps = ((up, 0), (0, 0), (0, 1), (up, 1))
    return [Waypoint(place + rise, yaw, opening, "put") for rise, opening in steps]


def stroke(places, yaws):
    """Takes a handle at the first place, and leads it through the others."""
    led = [Waypoint(place, yaw, 0, "put") for place, yaw in zip(places, yaws, strict=True)]
    return take(places[0], yaws[0])[:3] + led[1:] + put(places[-1], yaws[-1])[2:]


def over(pose, height):
    return pose[:3] + np.array([0, 0, height])


def somewhere(random, y=(-0.2, -0.08), turn=0.5):
    return at(random.uniform(0.35, 0.55), random.uniform(*y), yaw=random.uniform(-turn, turn))


def pair(thing, other):
    """A scene in which a cup stands by."""
    return lambda random: {
        thing: somewhere(random),
        other: somewhere(random, (0.08, 0.2)),
        "cup": at(random.uniform(0.72, 0.8), random.uniform(-0.2, 0.2)),
    }


def alone(name):
    return lambda random: {name: somewhere(random, (-0.15, 0.15))}


def move(thing, other, grip, release, aligns=False, up=UP):
    def script(scene):
        yaw = yaw_of(scene[thing])
        final = yaw_of(scene[other]) if aligns else yaw
        there = put(over(scene[other], release), final, up)
        return take(over(scene[thing], grip), yaw, up=up) + there

    return script


def lies(thing, other, within, heights, upright=False):
    def test(_, episode):
        ends = episode.ends
        x, y, z = poses.transform(poses.invert(ends[other]), ends[thing][:3])
        stands = poses.rotate(ends[thing][3:], [0, 0, 1])[2] > 0.9
        is_there = max(abs(x), abs(y)) < within and heights[0] < z < heights[1]
        return bool(is_there and (stands or not upright) and not episode.holds)

    return test


def is_in(thing, other):
    """By the middle of a cube, which may have tumbled."""

    def test(_, episode):
        middle = poses.transform(episode.ends[thing], [0, 0, CUBE[2] / 2])
        x, y, z = poses.transform(poses.invert(episode.ends[other]), middle)
        return bool(max(abs(x), abs(y)) < BIN[0] / 2 and z < 0.045)

    return test


def turned_by(name, least):
    return lambda scene, episode: abs(yaw_of(episode.ends[name]) - yaw_of(scene[name])) > least


def _push(scene):
    puck, mat = over(scene["puck"], 0.02), over(scene["mat"], 0.02)
    way = (mat - puck) / np.linalg.norm(mat - puck)
    yaw, behind, there = np.arctan2(way[1], way[0]), puck - 0.06 * way, mat - 0.029 * way
    steps = ((behind + UP, "take"), (behind, "take"), (there, "put"), (there + UP, "put"))
    return [Waypoint(place, yaw, 0, role) for place, role in steps]


def _drawer(scene):
    handles = poses.transform(scene["drawer"], [[-0.11, 0, 0.05], [-0.23, 0, 0.05]])
    return stroke(handles, [yaw_of(scene["drawer"])] * 2)


def _door(scene):
    angles = np.linspace(0, 1.2, 7)
    hinges = poses.compose(scene["door"], [at(0, -0.1, yaw=angle) for angle in angles])
    return stroke(poses.transform(hinges, [-0.05, 0.18, 0.09]), yaw_of(scene["door"]) + angles)


def _knob(scene):
    return stroke([over(scene["knob"], 0.03)] * 2, yaw_of(scene["knob"]) + np.array([0, 1.5]))


def _two_bins(random):
    red, left = somewhere(random, (-0.09, -0.07), 0.2), somewhere(random, (0.26, 0.3))
    blue, right = somewhere(random, (0.07, 0.09), 0.2), somewhere(random, (-0.3, -0.26))
    return {"red": red, "blue": blue, "left bin": left, "right bin": right}


CUP, LOOSE = block("cup", (0.06, 0.06, 0.08), "cylinder"), 'contype="0" conaffinity="0"'
CUBE_SHAPE, BIN_SHAPE = {"size": CUBE, "symmetry": 4}, {"size": BIN, "hollow": True, "symmetry": 4}
SORTED = (("red", "left bin"), ("blue", "right bin"))

DESIGN = {
    "bin": Job(
        block("cube", CUBE) + container("bin", BIN) + CUP,
        {"cube": CUBE_SHAPE, "bin": BIN_SHAPE},
        pair("cube", "bin"),
        move("cube", "bin", 0.02, 0.07),
        is_in("cube", "bin"),
    ),
    "stack": Job(
        block("cube", CUBE) + block("base", (0.05, 0.05, 0.04)) + CUP,
        {"cube": CUBE_SHAPE, "base": {"size": (0.05, 0.05, 0.04), "symmetry": 4}},
        pair("cube", "base"),
        move("cube", "base", 0.02, 0.063, aligns=True),
        lies("cube", "base", 0.03, (0.035, 0.045)),
    ),
    "lift": Job(
        block("cube", CUBE),
        {"cube": CUBE_SHAPE},
        alone("cube"),
        lambda scene: [
            *take(over(scene["cube"], 0.02), yaw_of(scene["cube"]))[:3],
            Waypoint(over(scene["cube"], 0.17), yaw_of(scene["cube"]), 0, "put"),
        ],
        lambda _, episode: episode.holds and episode.ends["cube"][2] > 0.11,
    ),
    "push": Job(
        block("puck", CUBE) + fixture("mat", slab((0, 0, 0), (0.1, 0.1, 0.001), LOOSE)) + CUP,
        {"puck": CUBE_SHAPE, "mat": {"size": (0.1, 0.1, 0.001), "symmetry": 4}},
        pair("puck", "mat"),
        _push,
        lies("puck", "mat", 0.05, (-0.01, 0.045)),
    ),
    "drawer": Job(
        fixture(
            "drawer",
            slab((0, 0, 0.035), (0.16, 0.14, 0.05), 'mass="0.3"'),
            slab((-0.11, 0, 0.04), (0.02, 0.02, 0.05), 'mass="0.02"'),
            joint='<joint type="slide" axis="-1 0 0" range="0 0.14" frictionloss="3"/>',
        ),
        {"drawer": {"size": (0.16, 0.14, 0.06)}},
        alone("drawer"),
        _drawer,
        lambda scene, episode: poses.distance(scene["drawer"], episode.ends["drawer"])[0] > 0.09,
    ),
}
SET_ASIDE = {
    "peg": Job(
        block("peg", (0.03, 0.03, 0.1)) + container("socket", (0.064, 0.064, 0.05), 0.012) + CUP,
        {
            "peg": {"size": (0.03, 0.03, 0.1), "symmetry": 4},
            "socket": {"size": (0.064, 0.064, 0.05), "hollow": True, "symmetry": 4},
        },
        pair("peg", "socket"),
        move("peg", "socket", 0.08, 0.083, aligns=True),
        lies("peg", "socket", 0.02, (-0.01, 0.01)),
    ),
    "bottle": Job(
        block("bottle", (0.04, 0.04, 0.12), "cylinder")
        + fixture("shelf", slab((0, 0, 0.04), (0.12, 0.12, 0.08)))
        + CUP,
        {
            "bottle": {"size": (0.04, 0.04, 0.12), "symmetry": 0},
            "shelf": {"size": (0.12, 0.12, 0.08)},
        },
        pair("bottle", "shelf"),
        move("bottle", "shelf", 0.09, 0.173),
        lies("bottle", "shelf", 0.06, (0.07, 0.09), upright=True),
    ),
    "door": Job(
        fixture(
            "door",
            slab((0, 0, 0.05), (0.01, 0.2, 0.08), 'mass="0.2"'),
            slab((-0.05, 0.08, 0.06), (0.02, 0.02, 0.09), 'mass="0.02"'),
            joint='<joint pos="0 -0.1 0" axis="0 0 1" range="0 1.6" frictionloss="0.2"/>',
        ),
        {"door": {"size": (0.01, 0.2, 0.09)}},
        alone("door"),
        _door,
        turned_by("door", 0.9),
    ),
    "knob": Job(
        fixture(
            "knob",
            slab((0, 0, 0.025), (0.06, 0.02, 0.04), 'mass="0.1"'),
            joint='<joint axis="0 0 1" frictionloss="0.03" armature="0.001"/>',
        ),
        {"knob": {"size": (0.06, 0.02, 0.045)}},
        alone("knob"),
        _knob,
        turned_by("knob", 1.1),
    ),
    "sort": Job(
        "".join(block(thing, CUBE) + container(other, BIN) for thing, other in SORTED),
        {"red": CUBE_SHAPE, "blue": CUBE_SHAPE, "left bin": BIN_SHAPE, "right bin": BIN_SHAPE},
        _two_bins,
        lambda scene: [w for each in SORTED for w in move(*each, 0.02, 0.07)(scene)],
        lambda scene, episode: all(is_in(*each)(scene, episode) for each in SORTED),
    ),
}
