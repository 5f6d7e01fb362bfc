"""The things on the tables of camera_scenes.py: their shapes, colours and textures."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

PATTERNS = ("plain", "grain", "speckle", "stripes", "checks", "print")


@dataclass(frozen=True)
class Part:
    """A MuJoCo geom in millimetres, or a `lathe` whose size is a profile of radii and heights."""

    type: str
    size: tuple
    at: tuple = (0, 0, 0)
    turn: tuple = (0, 0, 0)  # degrees about x, y and z
    paint: int = 0

    def vertices(self):
        """A lathe's, ring by ring."""
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        return np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in self.size for a in angles])

    def bounds(self):
        turn = Rotation.from_euler("xyz", self.turn, degrees=True).as_matrix()
        if self.type == "lathe":
            points = self.vertices() @ turn.T + self.at
            return points.min(0), points.max(0)
        if self.type == "box":
            half = np.abs(turn) @ self.size
        elif self.type == "ellipsoid":
            half = np.linalg.norm(turn * self.size, axis=1)
        else:
            half = self.size[0] * np.hypot(*turn[:, :2].T) + self.size[1] * np.abs(turn[:, 2])
        return self.at - half, self.at + half


def vessel(*outside, wall=3):
    inside = [(r - wall, max(z, wall)) for r, z in reversed(outside)]
    return Part("lathe", ((0.1, 0), *outside, *inside, (0.1, wall)))


def open_box(x, y, z):
    """From half its sides."""
    walls = [((2, y, z), (side * (x - 2), 0, z)) for side in (-1, 1)]
    walls += [((x, 2, z), (0, side * (y - 2), z)) for side in (-1, 1)]
    return [Part("box", size, at) for size, at in [((x, y, 1), (0, 0, 1)), *walls]]


def _solid(*outside):
    return Part("lathe", ((0.1, 0), *outside, (0.1, outside[-1][1])))


_HANDLE = [((40, 0, 58), (11, 4, 3)), ((40, 0, 20), (11, 4, 3)), ((50, 0, 39), (3, 4, 21))]
_BEND = [((62 * np.sin(a), 62 * np.cos(a), 14), -np.degrees(a)) for a in np.linspace(-0.8, 0.8, 7)]
_WHEELS = [(x, y, 10) for x in (-26, 26) for y in (-20, 20)]
# Each kind's parts, its symmetry as `world.publish` has it, and whether it is hollow.
KINDS = {
    "block": ([Part("box", (18, 18, 18))], 4, False),
    "box": ([Part("box", (42, 22, 26))], 2, False),
    "can": ([Part("cylinder", (27, 40)), Part("cylinder", (25, 1), (0, 0, 40), paint=1)], 0, False),
    "cup": ([vessel((22, 0), (33, 75))], 0, True),
    "bowl": ([vessel((30, 0), (48, 14), (59, 30), (64, 46))], 0, True),
    "mug": ([vessel((32, 0), (32, 72)), *(Part("box", s, at) for at, s in _HANDLE)], 1, True),
    "ball": ([Part("ellipsoid", (26, 26, 26))], 0, False),
    "bottle": (
        [_solid((24, 0), (24, 68), (10, 92)), Part("cylinder", (12, 9), (0, 0, 100), paint=1)],
        0,
        False,
    ),
    "hammer": ([Part("box", (60, 8, 8)), Part("box", (12, 30, 11), (56, 0, 3), paint=1)], 1, False),
    "duck": (
        [
            Part("ellipsoid", (36, 25, 21)),
            Part("ellipsoid", (16, 16, 16), (20, 0, 28)),
            Part("ellipsoid", (11, 8, 4), (37, 0, 26), paint=1),
        ],
        1,
        False,
    ),
    "shoe": (
        [Part("ellipsoid", (58, 23, 15)), Part("cylinder", (19, 17), (-32, 0, 14), paint=1)],
        1,
        False,
    ),
    "pan": ([vessel((32, 0), (38, 24)), Part("box", (28, 7, 3), (64, 0, 20), paint=1)], 1, True),
    "drill": (
        [
            Part("cylinder", (16, 42), turn=(0, 90, 0)),
            Part("box", (12, 28, 12), (-20, 36, -4), (0, 0, 12), 1),
        ],
        1,
        False,
    ),
    "carton": ([Part("box", (38, 16, 55))], 2, False),
    "phone": ([Part("box", (55, 28, 5))], 2, False),
    "tape": ([Part("lathe", ((24, 0), (36, 0), (36, 22), (24, 22), (24, 0)))], 0, False),
    "stapler": (
        [Part("box", (52, 13, 6), paint=1), Part("box", (48, 11, 7), (0, 0, 20), (0, -14, 0))],
        1,
        False,
    ),
    "brush": ([Part("box", (40, 6, 5)), Part("ellipsoid", (28, 20, 10), (55, 0, 5))], 1, False),
    "tin": ([Part("cylinder", (38, 16))], 0, False),
    "bin": (open_box(60, 42, 22), 2, True),
    "marker": (
        [
            Part("cylinder", (9, 45), turn=(0, 90, 0)),
            Part("cylinder", (10, 16), (56, 0, 0), (0, 90, 0), 1),
        ],
        2,
        False,
    ),
    "banana": ([Part("ellipsoid", (24, 14, 14), at, (0, 0, a)) for at, a in _BEND], 1, False),
    "car": (
        [
            Part("box", (42, 19, 9), (0, 0, 16)),
            Part("box", (20, 17, 8), (-14, 0, 33)),
            *(Part("cylinder", (10, 4), at, (90, 0, 0), 1) for at in _WHEELS),
        ],
        1,
        False,
    ),
    "cone": ([_solid((30, 0), (5, 70))], 0, False),
    "bracket": ([Part("box", (42, 10, 12)), Part("box", (10, 20, 12), (32, 28, 0))], 1, False),
    "plate": ([vessel((42, 0), (66, 14))], 0, False),
    "jar": ([Part("cylinder", (30, 22)), Part("cylinder", (32, 6), (0, 0, 28), paint=1)], 0, False),
}


def random_colour(rng):
    """A third are black, grey or white, like tables and shadows."""
    if rng.random() < 0.33:
        return np.clip(rng.uniform(0.08, 0.92) + rng.normal(0, 0.015, 3), 0, 1)
    hsv = np.float32([[[rng.uniform(0, 360), rng.uniform(0.35, 0.95), rng.uniform(0.35, 0.95)]]])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].astype(float)


def texture(rng, pattern, colour, side):
    """A square RGB picture, mostly of one colour."""

    def noise(columns, rows):
        coarse = rng.normal(size=(rows, columns)).astype(np.float32)
        return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)[..., None]

    picture = np.full((side, side, 3), colour, np.float32)
    other = random_colour(rng) if rng.random() < 0.5 else colour * rng.uniform(0.5, 0.85)
    repeats = rng.integers(2, 6) * max(side // 128, 1)
    rows, columns = np.mgrid[:side, :side] * 2 * repeats // side
    if pattern == "grain":
        rings = np.sin(6 * noise(3, side // 20) + noise(12, 12))
        picture *= 1 + rng.uniform(0.04, 0.16) * (rings + noise(16, side // 2))
    elif pattern == "speckle":
        for cells in (side // 32, side // 8, side // 3):
            picture *= 1 + rng.uniform(0.02, 0.14) * noise(cells, cells)
    elif pattern == "stripes":
        picture[rows % 2 == 0] = other
    elif pattern == "checks":
        picture[(rows + columns) % 2 == 0] = other
    elif pattern == "clouds":
        for cells in rng.choice([3, 6, 12, 30, side // 4], 3):
            picture += noise(cells, cells) * rng.uniform(0, 0.3) * (random_colour(rng) - 0.3)
    elif pattern == "litter":  # like gravel, grass or a carpet's pile
        size, length = side * np.exp(rng.uniform(-6, -4.3)), rng.choice([1, 1.5, 6])
        tint, contrast = random_colour(rng) - colour, rng.uniform(0.1, 0.6)
        for x, y, large, turn, shade, mix in rng.random((int(side**2 / size**2 / length / 2), 6)):
            ink = (colour + tint * mix**4) * (1 + contrast * (2 * shade - 1))
            sides = size * np.array([length, 1]) * (1 + 2 * large**3)
            cv2.ellipse(picture, ((x * side, y * side), sides, 180 * turn), ink.tolist(), -1)
    elif pattern == "tiles":  # or planks
        sides, groove = rng.integers(side // 20, [side // 4, side]), rng.integers(1, 5)
        along, across = np.mgrid[:side, :side]
        across += along // sides[0] * rng.choice([0, sides[1] // 2])
        picture = texture(rng, rng.choice(PATTERNS[:3]), colour, side) / 255
        picture *= rng.normal(1, 0.08, (24, 24, 1))[along // sides[0], across // sides[1]]
        picture[(along % sides[0] < groove) | (across % sides[1] < groove)] = other
    elif pattern == "cloth":  # with folds
        weave = np.sin(np.mgrid[:side, :side] * rng.uniform(0.5, 2.5)).prod(axis=0)[..., None]
        picture = texture(rng, rng.choice(PATTERNS), colour, side) / 255
        picture *= 1 + rng.uniform(0, 0.3) * weave + 0.1 * np.tanh(3 * noise(4, 9) * noise(7, 3))
    elif pattern == "collage":
        for _ in range(rng.choice([2, 4, 10, 40]) * side // 128):
            corner = rng.integers(-side // 4, side, 2)
            left, top, right, bottom = np.r_[corner, corner + side * rng.random(2) ** 2].clip(0)
            inner = texture(rng, rng.choice(PATTERNS), random_colour(rng), 128) / 255
            area = picture[int(top) : int(bottom), int(left) : int(right)]
            area[:] = np.tile(inner, (side // 128, side // 128, 1))[: len(area), : area.shape[1]]
    picture = np.uint8(np.clip(picture * (1 + 0.015 * noise(8, 8)), 0, 1) * 255)
    for _ in range(5 * side // 128 if pattern == "print" else 0):
        ink, at = (255 * random_colour(rng)).tolist(), rng.integers(0, side, 2).tolist()
        if rng.random() < 0.5:
            word = "".join(rng.choice(list("ABEGKMORSTaeg258"), 4))
            cv2.putText(picture, word, (at[0] - 40, at[1]), 0, rng.uniform(0.6, 1.5), ink, 3)
        else:
            cv2.ellipse(picture, at, rng.integers(5, 30, 2).tolist(), 30, 0, 360, ink, -1)
    return picture


@dataclass(frozen=True)
class Thing:
    name: str
    parts: list
    symmetry: int
    hollow: bool
    scale: float  # metres to a unit of its parts
    colours: tuple
    pattern: str
    texture_seed: int

    @classmethod
    def draw(cls, rng, kind):
        colours = random_colour(rng), random_colour(rng)
        pattern = rng.choice(PATTERNS, p=[0.35, 0.1, 0.1, 0.1, 0.05, 0.3])
        scale = rng.uniform(0.85, 1.15) / 1000
        return cls(kind, *KINDS[kind], scale, colours, pattern, rng.integers(1 << 30))

    def bounds(self):
        lows, highs = zip(*(part.bounds() for part in self.parts), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @cached_property
    def size(self):
        return np.ptp(self.bounds(), axis=0) * self.scale

    def look_alike(self, rng, kinds):
        """It in another colour, size or shape."""
        way = rng.choice(["colour", "size", "shape"])
        other = replace(self, name=f"{self.name} of another {way}")
        if way == "size":
            return replace(other, scale=self.scale * (0.68 if self.size.max() > 0.08 else 1.45))
        if way == "shape":
            unlike = [kind for kind in kinds if KINDS[kind][1:] != KINDS[self.name][1:]]
            return replace(other, parts=KINDS[rng.choice(unlike)][0])
        while np.linalg.norm((colour := random_colour(rng)) - self.colours[0]) < 0.5:
            pass
        if self.pattern == "collage":  # which covers its own colour
            other = replace(other, texture_seed=self.texture_seed + 1)
        return replace(other, colours=(colour, self.colours[1]))
