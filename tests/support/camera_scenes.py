"""Rendered tables for the finder: textured things among look-alikes, relit and partly hidden.

A `Cell` is one table, one camera and one set of things, all drawn from a seed. The finder was
designed on `DESIGN_KINDS` and `FURTHER_KINDS`. The `HELD_OUT` kinds and seeds were set aside.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tests.support import camera_faults as faults
from tests.support.camera_things import (
    PATTERNS,
    Thing,
    random_colour,
    texture,
)
from tutee.vision import Camera

DESIGN_KINDS = ("block", "box", "can", "cup", "bowl", "mug", "ball", "bottle", "hammer", "duck")
FURTHER_KINDS = ("shoe", "pan", "drill", "carton", "phone", "tape", "stapler", "brush", "tin")
HELD_OUT_KINDS = ("bin", "marker", "banana", "car", "cone", "bracket", "plate", "jar")
HELD_OUT_SEEDS = range(100, 108)  # those under 40 were for design
WIDTH, HEIGHT = 640, 480
REACH = np.array([0.24, 0.19])  # half the sides of the area where things stand


@dataclass
class Placed:
    """The truth about a thing in a frame."""

    thing: Thing
    position: np.ndarray  # x and y of its bounding box's centre
    yaw: float
    mask: np.ndarray
    visible: float  # the share of it that nothing hides

    @property
    def pixel(self):
        """The one that is deepest inside it."""
        inside = cv2.distanceTransform(np.uint8(self.mask), cv2.DIST_L2, 3)
        row, column = np.unravel_index(inside.argmax(), inside.shape)
        return int(column), int(row)


@dataclass
class Frame:
    image: np.ndarray
    depth: np.ndarray
    arm: np.ndarray  # the pixels that it covers
    placed: list

    def roughen(self, rng):
        numbers = np.zeros(self.depth.shape, int)
        for number, each in enumerate(self.placed, 1):
            numbers[each.mask] = number
        image = faults.shaken(rng, faults.softly_shaded(rng, self.image, numbers), 0.5)
        self.image = faults.cheaply_filmed(rng, image)
        self.depth = faults.patchy(rng, self.depth, numbers)


class Cell:
    """`things` may hold one thing twice. The table is at height 0, and `table` is its pattern.
    `pitches` bound the camera's, in degrees. Close it after use."""

    def __init__(self, rng, things, pitches=(35, 80), table=None):
        import mujoco

        self.rng, self.things, self._mujoco = rng, things, mujoco
        pitch, bearing = np.radians(rng.uniform(*pitches)), rng.uniform(-0.5, 0.5) - np.pi / 2
        back = np.array(
            [*np.cos(pitch) * np.array([np.cos(bearing), np.sin(bearing)]), np.sin(pitch)]
        )
        right = np.array([-np.sin(bearing), np.cos(bearing), 0])
        down, focal = np.cross(right, back), rng.uniform(520, 700)
        position = back * focal * rng.uniform(1.05e-3, 1.3e-3)
        turn = Rotation.from_matrix(np.c_[right, down, -back]).as_quat(scalar_first=True)
        matrix = [[focal, 0, (WIDTH - 1) / 2], [0, focal, (HEIGHT - 1) / 2], [0, 0, 1]]
        self.camera = Camera(matrix, [*position, *turn])
        lens = (
            f'<camera pos="{_text(position)}" xyaxes="{_text([*right, *-down])}" '
            f'fovy="{np.degrees(2 * np.arctan(HEIGHT / 2 / focal))}"/>'
        )
        self._model = mujoco.MjModel.from_xml_string(*self._describe(lens, table))
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, HEIGHT, WIDTH)
        self.relight(0.3)

    def close(self):
        self._renderer.close()

    def relight(self, swing=1.0):
        """Moves the lamp, and changes the exposure, white balance and gamma by up to `swing`."""
        rng, model = self.rng, self._model
        model.light_pos[0] = [*rng.uniform(-1.1, 1.1, 2), rng.uniform(1.0, 1.6)]
        model.light_dir[0] = -model.light_pos[0] / np.linalg.norm(model.light_pos[0])
        model.light_diffuse[0] = rng.uniform(0.35, 0.7) * (1 + swing * rng.uniform(-0.12, 0.12, 3))
        model.vis.headlight.ambient = [rng.uniform(0.18, 0.35)] * 3
        self._gain = np.exp(swing * (rng.uniform(-0.5, 0.3) + rng.uniform(-0.12, 0.12, 3)))
        self._gamma = np.exp(swing * rng.uniform(-0.15, 0.15))

    def scatter(self, chosen, close=0.4):
        """Places for those things. A share of them, `close`, stand against another."""
        rng, places = self.rng, {}
        for index in chosen:
            for _ in range(200):
                at, yaw = rng.uniform(-REACH, REACH), rng.uniform(-np.pi, np.pi)
                radius = {i: np.hypot(*self.things[i].size[:2]) / 2 for i in (index, *places)}
                radius |= {i: self.things[i].size[0] / 2 for i in radius if self._is_round(i)}
                if places and rng.random() < close:
                    other, angle = rng.choice(list(places)), rng.uniform(0, 2 * np.pi)
                    apart = radius[index] + radius[other] + 1e-4
                    at = places[other][0] + apart * np.array([np.cos(angle), np.sin(angle)])
                if (np.abs(at) <= REACH).all() and all(
                    np.hypot(*(at - there)) >= radius[index] + radius[i]
                    for i, (there, _) in places.items()
                ):
                    places[index] = at, yaw
                    break
        return places

    def labelled(self, places, arm=False):
        """A picture, its true depth, and in each pixel 0 or one more than a thing's index. The arm
        comes last."""
        self._arrange(places)
        if arm:
            self._data.mocap_pos[-1] = [*self.rng.uniform(-REACH, REACH), 0.12]
            self._data.mocap_quat[-1] = _about_z(self.rng.uniform(0, np.pi))
        return self._as_webcam(self._render()), self._render("depth"), self._bodies()

    def photograph(self, places, arm=False):
        """`places` maps a thing's index to its position and yaw. An arm may reach over them."""
        (image, depth, bodies), placed = self.labelled(places, arm), []
        for index, (at, yaw) in places.items():
            mask = whole = bodies == index + 1
            around = bodies[cv2.dilate(np.uint8(mask), np.ones((3, 3))) > 0]
            if not np.isin(around, (0, index + 1)).all():
                self._arrange({index: (at, yaw)})
                whole = self._bodies() == index + 1
            placed.append(
                Placed(self.things[index], at, yaw, mask, mask.sum() / max(whole.sum(), 1))
            )
        covered = bodies == len(self.things) + 1
        return Frame(image, self.as_sensor(depth), covered, placed)

    def _is_round(self, index):
        return self.things[index].symmetry == 0 and "shape" not in self.things[index].name

    def _arrange(self, places):
        self._data.mocap_pos[:] = [0, 0, -30]
        for index, (at, yaw) in places.items():
            self._data.mocap_pos[index] = [*at, 0][:3]  # a third number is a height
            self._data.mocap_quat[index] = _about_z(yaw)

    def _render(self, mode=None):
        renderer, flags = self._renderer, self._mujoco.mjtRndFlag
        self._mujoco.mj_forward(self._model, self._data)
        renderer.update_scene(self._data, 0)
        renderer.scene.flags[flags.mjRND_SHADOW] = mode is None
        if mode is None:
            return renderer.render()
        getattr(renderer, f"enable_{mode}_rendering")()
        picture = renderer.render()
        getattr(renderer, f"disable_{mode}_rendering")()
        return picture

    def _bodies(self):
        geoms = self._render("segmentation")[..., 0]
        return np.where(geoms < 0, 0, self._model.geom_bodyid[geoms])

    def _as_webcam(self, image):
        rng = self.rng
        light = cv2.GaussianBlur(np.float32(image) / 255, (0, 0), rng.uniform(0.5, 0.9))
        levels = 255 * (light * np.float32(self._gain)) ** np.float32(self._gamma)
        levels += rng.uniform(1.5, 6) * rng.standard_normal(levels.shape, np.float32)
        packed = cv2.imencode(".jpg", np.uint8(levels.clip(0, 255)), [cv2.IMWRITE_JPEG_QUALITY, 85])
        return cv2.imdecode(packed[1], cv2.IMREAD_COLOR)

    def as_sensor(self, depth):
        """Like a stereo camera's: noise that grows with range, ragged edges, and holes."""
        rng = self.rng

        def noise(cell):
            coarse = rng.standard_normal((HEIGHT // cell, WIDTH // cell), np.float32)
            return cv2.resize(coarse, (WIDTH, HEIGHT))

        rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
        depth = cv2.remap(depth, columns + noise(5), rows + noise(5), cv2.INTER_NEAREST)
        steps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.02
        depth = depth + depth**2 * (0.002 * noise(1) + 0.002 * noise(8) + 0.001 * noise(80))
        depth[(steps & (noise(4) > -0.2)) | (noise(8) > 1.9) | (depth > 3)] = 0
        return depth.round(3)

    def _describe(self, lens, table):
        rng, files, assets, bodies = self.rng, {}, [], []

        def material(name, picture, kind="cube", repeat=1):
            files[f"{name}.png"] = cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
            assets.append(
                f'<texture name="{name}" type="{kind}" file="{name}.png"/><material name="{name}" '
                f'texture="{name}" texrepeat="{repeat} {repeat}" '
                f'specular="{picture[0, 0, 0] % 6 / 10}"/>'
            )

        for name in ("table", "floor"):
            colour = 0.55 * random_colour(rng) + 0.45 * np.array([0.75, 0.66, 0.55])
            pattern = rng.choice(PATTERNS, p=[0.2, 0.35, 0.2, 0.07, 0.1, 0.08])
            material(name, texture(rng, table or pattern, colour, 512), "2d", 2)
        material("arm", texture(rng, "plain", random_colour(rng), 128))
        for index, thing in enumerate(self.things):
            own = np.random.default_rng(thing.texture_seed)
            material(f"{index}-0", texture(own, thing.pattern, thing.colours[0], 128))
            for paint in sorted({part.paint for part in thing.parts} - {0}):
                material(f"{index}-{paint}", texture(own, "plain", thing.colours[paint], 128))
            low, high = thing.bounds()
            origin, geoms = np.r_[(low + high)[:2] / 2, low[2]], []
            for number, part in enumerate(thing.parts):
                if part.type == "lathe":
                    assets.append(_mesh(f"{index}.{number}", part.vertices() * thing.scale))
                    shape = f'type="mesh" mesh="{index}.{number}"'
                else:
                    shape = (
                        f'type="{part.type}" size="{_text(np.multiply(part.size, thing.scale))}"'
                    )
                geoms.append(
                    f'<geom {shape} pos="{_text((part.at - origin) * thing.scale)}" '
                    f'euler="{_text(part.turn)}" material="{index}-{part.paint}"/>'
                )
            bodies.append(f'<body mocap="true">{"".join(geoms)}</body>')
        xml = f"""<mujoco>
          <compiler eulerseq="XYZ"/><statistic extent="1" center="0 0 0"/>
          <default><geom contype="0" conaffinity="0"/></default>
          <visual>
            <quality shadowsize="1024" offsamples="0" numslices="20" numstacks="10" numquads="2"/>
            <headlight diffuse=".2 .2 .2" specular="0 0 0"/>
            <map znear=".1" zfar="5" shadowscale=".6"/>
          </visual>
          <asset>{"".join(assets)}</asset>
          <worldbody>
            {lens}<light cutoff="40" exponent="2"/>
            <geom type="plane" size=".5 .4 .1" material="table"/>
            <geom type="plane" size="2 2 1" pos="0 0 -.4" material="floor"/>
            {"".join(bodies)}
            <body mocap="true">
              <geom type="capsule" size=".018" fromto="0 0 .04 .4 0 .15" material="arm"/>
              <geom type="box" size=".015 .035 .02" pos="0 0 .02" rgba=".15 .15 .15 1"/>
            </body>
          </worldbody>
        </mujoco>"""
        return xml, files


@dataclass
class Trial:
    """All that a finder is given for one table, and the truth."""

    camera: Camera
    empty: Frame
    lessons: list  # frames that each hold one thing
    scenes: list


def trial(seed, kinds, taught=8, views=3, scenes=10, is_rough=False):
    """Each scene has about five things that were taught, at times two of a kind, and three that
    were not. The light is new in each, and an arm reaches into half of them. If it `is_rough`,
    half the things are printed all over, the table is busy, and the camera is cheap and shakes."""
    rng = np.random.default_rng(seed)
    known = [Thing.draw(rng, str(kind)) for kind in rng.choice(kinds, taught, replace=False)]
    if is_rough:
        known[::2] = [replace(thing, pattern="collage") for thing in known[::2]]
    unknown = [thing.look_alike(rng, kinds) for thing in known]
    table = ("cloth", "tiles", "litter", "grain")[seed % 4] if is_rough else None
    cell = Cell(rng, [*known, *known, *unknown], table=table)
    empty, lessons, later = cell.photograph({}), [], []
    for index in np.repeat(range(taught), views):
        cell.relight(0.3)
        lessons.append(cell.photograph(cell.scatter([index])))
    for number in range(scenes):
        cell.relight()
        chosen = rng.choice(2 * taught, min(5, taught), replace=False)
        others = 2 * taught + rng.choice(taught, min(3, taught), replace=False)
        places = cell.scatter(rng.permutation([*chosen, *others]))
        later.append(cell.photograph(places, arm=number % 2 == 1))
    cell.close()
    for frame in (empty, *lessons, *later) if is_rough else ():
        frame.roughen(rng)
    return Trial(cell.camera, empty, lessons, later)


def _mesh(name, vertices):
    faces = [
        (ring + i, ring + (i + 1) % 24, ring + 24 + (i + 1) % 24, ring + 24 + i)
        for ring in range(0, len(vertices) - 24, 24)
        for i in range(24)
    ]
    triangles = np.array(faces)[:, [0, 1, 2, 0, 2, 3]]
    return f'<mesh name="{name}" vertex="{_text(vertices)}" face="{_text(triangles)}"/>'


def _about_z(yaw):
    return [np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]


def _text(numbers):
    return " ".join(f"{each:.6g}" for each in np.ravel(numbers))
