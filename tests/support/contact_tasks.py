"""Contact tasks in MuJoCo: things to touch, and how a teacher goes about each.

The method is designed on DESIGN_TASKS. The others are set aside.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from tutee.world import poses

X, Y, Z = np.eye(3)
DOWN, FORWARD = [0, 0, 1, 0], [0, np.sqrt(0.5), 0, np.sqrt(0.5)]  # where the tool's z points
SPOT = np.array([0.5, 0.0, 0.2])  # where each task was taught
HARD = 'solref="0.01 1" solimp="0.9 0.9 0.001"'


@dataclass(frozen=True)
class Step:
    """The teacher takes the tool to `place` (or along `place(share)`), and leans with `push`."""

    seconds: float
    place: object
    push: object = (0, 0, 0)
    gripper: float = 1.0
    turn: float = 0.0  # radians about the vertical


@dataclass(frozen=True)
class Task:
    """`fixture` is MJCF in a body at SPOT, and `tool` is MJCF at the tool's point."""

    fixture: str
    tool: str
    steps: list[Step]
    orientation: list[float] = field(default_factory=lambda: DOWN)
    normal: object = None  # of the surface that it presses on
    friction: float = 0.5  # on that surface
    sloppiness: float = 0.003  # metres by which the teacher misses each place
    centres: bool = False  # whether closing fingers pull the tool onto the handle
    opens: float = 0.0  # metres or radians by which the teacher moves the door or drawer
    resistance: float = 0.0  # newtons that this takes
    swivels: bool = False  # whether the handle can turn in the fingers
    contacts: str = HARD  # attributes of every geom. With none, all of MuJoCo's defaults hold
    assets: str = ""
    without_hole: str = ""  # a fixture that is flat where this one has its hole
    pace: float = 1.0  # of the teacher
    rate_hz: int | None = None  # of its recordings, if that is not the arm's
    is_computed: bool = False  # whether those are the ideal path and force, with no physics
    is_blind: bool = False  # whether the teacher feels nothing, and pushes by aiming too deep

    @property
    def begins_held(self):
        return self.steps[0].gripper == 0


def text(values):
    return " ".join(f"{value:.6g}" for value in values)


BALL = '<geom type="sphere" size="0.015" pos="0 0 -0.015" friction="2"/>'


def _slab(normal):
    """MuJoCo's sliding contacts hop, so the slab sticks to the tool and slides on its joints."""
    return f"""<body name="slab" zaxis="{text(normal)}" gravcomp="1">
    <joint type="slide" axis="1 0 0" frictionloss="1" solimpfriction="0.999 0.999 0.001"/>
    <joint type="slide" axis="0 1 0" frictionloss="1" solimpfriction="0.999 0.999 0.001"/>
    <geom type="box" size="0.3 0.3 0.02" pos="0 0 -0.02" mass="1"/></body>"""


def _wipe(normal, strokes, friction, orientation=DOWN, begins=0.06):
    """`strokes` are (seconds, place, newtons); the first says where it lands."""
    (_, first, force), *rest = strokes
    last = rest[-1][1](1) if callable(rest[-1][1]) else rest[-1][1]
    steps = [Step(0, first + begins * normal), Step(1.5, first), Step(0.7, first, -force * normal)]
    steps += [Step(seconds, place, -force * normal) for seconds, place, force in rest]
    steps += [Step(0.5, last), Step(1, last + 0.06 * normal)]
    return Task(_slab(normal), BALL, steps, orientation, normal, friction)


def _rubbed(wipe, tool=BALL, **changes):
    """The same wipe on a fixed table, with MuJoCo's own sliding contact."""
    table = (
        f'<body zaxis="{text(wipe.normal)}"><geom type="box" size="0.3 0.3 0.02" pos="0 0 -0.02" '
        f'friction="{wipe.friction}" priority="1"/></body>'
    )
    return replace(wipe, fixture=table, tool=tool, **changes)


def _circles(share):
    angle = 4 * np.pi * share
    return 0.05 * (np.cos(angle) * X + np.sin(angle) * Y)


def _hole(sides, width, depth, top, chamfer):
    """Of so many flat sides, and this wide across them."""
    walls = f'<geom type="box" size="0.04 0.04 0.01" pos="0 0 {top - depth - 0.01}"/>'
    half, slant = 0.04 if sides < 8 else 0.008, chamfer / np.sqrt(2)
    for angle in 2 * np.pi * np.arange(sides) / sides:
        boxes = [([0.02, half, depth / 2], [0.02 + chamfer, 0, -depth / 2], 0)]
        if chamfer:
            boxes.append(
                ([0.02, half, (depth - chamfer) / 2], [0.02, 0, -(depth + chamfer) / 2], 0)
            )
            boxes.append(([slant, half, slant], [chamfer, 0, -chamfer], np.pi / 4))
        walls += f'<frame euler="0 0 {angle}" pos="0 0 {top}">'
        for size, centre, pitch in boxes:
            place = text(centre + width / 2 * X)
            walls += f'<geom type="box" size="{text(size)}" pos="{place}" euler="0 {pitch} 0"/>'
        walls += "</frame>"
    return walls


def _peg(sides, width, depth, clearance, seat, lean=0, miss=0, tip=0, chamfer=0, mu=0.3, **more):
    """`clearance` is across the hole's whole width, and the peg ends `tip` past the tool's point.
    The teacher may `miss` the hole and slide into it, and may `lean` on a wall on the way in."""
    shapes = {4: f'"box" size="{width / 2} {width / 2} 0.03"', 6: '"mesh" mesh="peg"'}
    shape = shapes.get(sides, f'"cylinder" size="{width / 2} 0.03"')
    tool = f'<geom type={shape} pos="0 0 {tip - 0.03}" friction="{mu}" priority="1"/>'
    if sides == 6:
        angles, radius = np.pi * (np.arange(6) + 0.5) / 3, width / np.sqrt(3)
        corners = [
            radius * (np.cos(a) * X + np.sin(a) * Y) + z * Z for a in angles for z in (-0.03, 0.03)
        ]
        more["assets"] = f'<mesh name="peg" vertex="{text(np.ravel(corners))}"/>'
    bottom, aside = -depth * Z, miss * X
    steps = [Step(0, [-0.05, 0.04, 0.07]), Step(1.5, 0.015 * Z + aside)]
    if miss:
        steps += [Step(1.2, aside), Step(0.6, aside, -8 * Z)]
        steps += [Step(0.3, aside, -8 * (Z + mu * X)), Step(1.5, 0 * X, -8 * (Z + mu * X))]
    steps += [Step(1, -0.002 * Z), Step(0.8, bottom / 3), Step(1.6, bottom, lean * Y - 2 * Z)]
    steps += [Step(0.6, bottom, -seat * Z), Step(0.6, bottom, -seat * Z)]
    hole = _hole(sides, width + clearance, depth, -tip, chamfer)
    flat = f'<geom type="box" size="0.1 0.1 0.02" pos="0 0 {-tip - 0.02}"/>'
    return Task(hole, tool, steps, sloppiness=0.0, without_hole=flat, **more)


def _handle(joint, mass):
    return (
        f'<body name="handle">{joint}'
        f'<inertial pos="0.02 0 0" mass="{mass}" diaginertia="0.02 0.02 0.02"/></body>'
    )


def _opening(fixture, way, turn=0.0, held=False, **more):
    """The teacher takes the handle, unless it is `held` from the start to the end."""
    steps = [Step(0, [-0.06, 0.02, 0.04]), Step(1.5, way(0)), Step(0.8, way(0), gripper=0)]
    steps += [Step(3.5, way, gripper=0, turn=turn), Step(0.8, way(1), turn=turn)]
    steps += [Step(1, way(1) + 0.04 * Z, turn=turn)]
    return Task(fixture, "", steps[2:4] if held else steps, sloppiness=0.002 * (not held), **more)


def _drawer(newtons, travel, stop, axis=-X, spring=0, **more):
    joint = (
        f'<joint type="slide" axis="{text(axis)}" range="0 {stop}" frictionloss="{newtons}" '
        f'damping="20" stiffness="{spring}"/>'
    )
    fixture = _handle(joint, 2)
    return _opening(fixture, lambda u: travel * u * axis, opens=travel, resistance=newtons, **more)


def _latched_drawer(newtons, press, travel):
    """The handle is pushed down against a spring, and then pulled."""
    joints = (
        f'<joint type="slide" axis="0 0 -1" stiffness="{newtons / press}" damping="20"/>'
        f'<joint type="slide" axis="-1 0 0" frictionloss="{newtons / 2}" damping="20"/>'
    )
    down = -press * Z
    steps = [Step(0, [-0.06, 0.02, 0.04]), Step(1.5, 0 * Z), Step(0.8, 0 * Z, gripper=0)]
    steps += [Step(1.5, down, gripper=0), Step(2, down - travel * X, gripper=0)]
    return Task(_handle(joints, 0.5), "", steps, sloppiness=0.001, opens=travel)


def _door(newtons, hinge, angle, swivels=False, mass=3, **more):
    """`hinge` is the way from the handle to it. The door opens towards the robot."""
    axis = np.cross(X, hinge) / -np.linalg.norm(hinge)
    joint = (
        f'<joint type="hinge" axis="{text(axis)}" pos="{text(hinge)}" range="0 2" damping="1" '
        f'frictionloss="{newtons * np.linalg.norm(hinge)}"/>'
    )

    def arc(share):
        return hinge - poses.rotate(poses.from_rotation_vectors(share * angle * axis), hinge)

    more |= {"opens": angle, "resistance": newtons, "swivels": swivels}
    return _opening(_handle(joint, mass), arc, 0 if swivels else angle * axis[2], **more)


def _pushed_door(newtons, width, angle):
    """The tool has no hold on it, and slides on it as it swings away."""
    fixture = f"""<body pos="0.015 {width} 0.015"><joint type="hinge" axis="0 0 1" range="0 2"
    damping="1" frictionloss="{newtons * width}"/><geom type="box" size="0.01 {width} 0.012"
    pos="0.01 {-0.3 * width} 0" mass="2" friction="0.3" priority="1"/></body>"""
    far = width * np.tan(angle) * X
    steps = [Step(0, [-0.06, 0.02, 0.0]), Step(1.5, -0.005 * X)]
    steps.append(Step(4, lambda share: share * (far + 0.005 * X) - 0.005 * X))
    steps.append(Step(1.2, far - 0.05 * X))
    return Task(fixture, BALL, steps, sloppiness=0.001, opens=angle, resistance=newtons)


def _hooked_drawer(newtons, travel, **more):
    """The tool goes down behind a bar, pulls it, and comes up again."""
    fixture = f"""<body><joint type="slide" axis="-1 0 0" range="0 0.4" frictionloss="{newtons}"
    damping="15"/><geom type="box" size="0.005 0.06 0.015" pos="-0.02 0 0.015" mass="1.5"
    friction="0.3" priority="1"/></body>"""
    end = (0.02 - travel) * X
    steps = [Step(0, [0.02, 0.02, 0.08]), Step(1.5, 0.02 * X), Step(4, -travel * X)]
    steps += [Step(0.8, end), Step(1, end + 0.07 * Z)]
    return Task(fixture, BALL, steps, sloppiness=0.001, opens=travel, resistance=newtons, **more)


def _pushed_drawer(newtons, travel, **more):
    """The tool pushes it until it is shut, and leans on it there."""
    fixture = f"""<body><joint type="slide" axis="1 0 0" range="0 {travel}" damping="15"
    frictionloss="{newtons}"/><geom type="box" size="0.01 0.06 0.04" pos="0.025 0 0.015" mass="1.5"
    friction="0.3" priority="1"/></body>"""
    shut = travel * X
    steps = [Step(0, [-0.06, 0.02, 0.02]), Step(1.5, -0.02 * X), Step(3, shut)]
    steps += [Step(0.7, shut, 1.4 * newtons * X), Step(1.2, shut - 0.05 * X)]
    return Task(fixture, BALL, steps, sloppiness=0.0, opens=travel, resistance=newtons, **more)


_LINE = [(0, -0.1 * Y, 15), (2.5, 0 * Y, 15), (0.6, 0 * Y, 30), (2.5, 0.1 * Y, 30)]
_ZIGZAG = [(0, -0.08 * Y, 20)] + [(1.5, 0.02 * i * X - 0.08 * (-1) ** i * Y, 20) for i in (1, 2, 3)]
_WALL = [(0, -0.06 * Y, 12), (2, 0.06 * Y, 12), (1.5, 0.06 * (Y + Z), 20), (2, 0.06 * (Z - Y), 20)]
_PRESS = [Step(0, [-0.04, 0.03, 0.07]), Step(2, 0 * Z), Step(0.8, 0 * Z, -20 * Z)]

_SWEEP = [(0, -0.1 * Y, 15), (1.5, 0.1 * Y, 15), (1.5, -0.1 * Y, 15)]
_RAMP = np.array([-np.sin(0.3), 0, np.cos(0.3)])
_UP_RAMP = np.cross(Y, _RAMP)
_STROKES = [(0, -0.06 * _UP_RAMP, 25), (3, 0.06 * _UP_RAMP, 25), (3, 0.1 * Y, 18)]
_COMPUTED = {"is_computed": True, "rate_hz": 100, "contacts": ""}

DESIGN_TASKS = {
    "line wipe": _wipe(Z, _LINE, 0.3),
    "zigzag wipe": _wipe(Z, _ZIGZAG, 0.5),
    "wall wipe": _wipe(-X, _WALL, 0.4, FORWARD),
    "circling wipe": _wipe(Z, [(0, _circles(0), 45), (7, _circles, 45)], 0.2, begins=0.01),
    "rubbing wipe": _rubbed(_wipe(Z, _LINE, 0.3), contacts=""),
    "scraping wipe": _rubbed(_wipe(Z, _ZIGZAG, 0.3), pace=0.7),
    "computed wipe": _rubbed(_wipe(Z, _SWEEP, 0.4), **_COMPUTED),
    "blind wipe": _rubbed(_wipe(Z, _LINE, 0.2), is_blind=True, contacts=""),
    "press": Task(_slab(Z), BALL, [*_PRESS, Step(2, 0 * Z, -20 * Z)], normal=Z),
    "round peg": _peg(16, 0.02, 0.025, 0.001, 12),
    "leaning peg": _peg(16, 0.025, 0.03, 0.0006, 10, lean=6),
    "square peg": _peg(4, 0.016, 0.02, 0.001, 8, lean=4),
    "tight peg": _peg(16, 0.02, 0.03, 0.0005, 15),
    "deep peg": _peg(16, 0.016, 0.045, 0.0005, 12, mu=0.5, pace=1.3),
    "groping peg": _peg(16, 0.02, 0.025, 0.001, 12, miss=0.002, tip=0.08, mu=0.5, contacts=""),
    "computed peg": _peg(4, 0.02, 0.03, 0.0005, 15, **_COMPUTED),
    "blind peg": _peg(16, 0.02, 0.03, 0.001, 15, is_blind=True, contacts=""),
    "drawer": _drawer(12, 0.15, 0.155, centres=True),
    "heavy drawer": _drawer(25, 0.2, 0.3),
    "computed drawer": _drawer(10, 0.15, 0.3, held=True, swivels=True, **_COMPUTED),
    "hooked drawer": _hooked_drawer(12, 0.15, is_blind=True, contacts=""),
    "pushed drawer": _pushed_drawer(10, 0.07, is_blind=True),
    "door": _door(10, 0.3 * Y, 0.7),
    "light door": _door(7, 0.25 * Y, 0.9, centres=True),
    "held door": _door(10, -0.35 * Y, 0.6, held=True, swivels=True),
    "flap door": _door(11, 0.3 * Z, 0.9, swivels=True, mass=1, pace=1.3),
    "falling door": _door(8, -0.25 * Z, 1.0, swivels=True, mass=1),
    "pushed door": _pushed_door(12, 0.3, 0.35),
    "blind door": _door(12, 0.35 * Y, 0.6, is_blind=True),
}
SET_ASIDE_TASKS = {
    "ramp wipe": _rubbed(_wipe(_RAMP, _STROKES, 0.25), pace=1.6, rate_hz=50),
    "hexagonal peg": _peg(6, 0.018, 0.02, 0.0005, 10, lean=3, tip=0.03, pace=1.5, rate_hz=50),
    "chamfered peg": _peg(16, 0.012, 0.035, 0.0005, 18, chamfer=0.001, mu=0.4, pace=0.7),
    "oven door": _door(14, -0.28 * Z, 0.8, swivels=True, pace=1.4, rate_hz=50),
    "sprung drawer": _drawer(9, 0.12, 0.2, axis=Y, spring=40, pace=0.7),
    "panel wipe": _rubbed(_wipe(-X, _WALL, 0.3, FORWARD), is_blind=True, contacts="", pace=0.8),
    "wide peg": _peg(16, 0.03, 0.025, 0.0005, 20, tip=0.05, is_blind=True, pace=1.2, contacts=""),
    "cupboard door": _door(15, -0.4 * Y, 0.8, swivels=True, is_blind=True, pace=0.8, contacts=""),
}
LATCHED_DRAWER = _latched_drawer(15, press=0.05, travel=0.1)
TASKS = DESIGN_TASKS | SET_ASIDE_TASKS
