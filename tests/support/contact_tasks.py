"""Contact tasks in MuJoCo: position-controlled arms, things to touch, and sloppy teachers.

The method is designed on DESIGN_ARMS and DESIGN_TASKS. The others are set aside.
"""

import tempfile
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from tests.daemon import smooth
from tutee.robots.mjcf import Mjcf
from tutee.robots.urdf_arm import UrdfArmSettings
from tutee.world import Kinematics, poses

PHYSICS_STEP = 0.001
X, Y, Z = np.eye(3)
DOWN, FORWARD = [0, 0, 1, 0], [0, np.sqrt(0.5), 0, np.sqrt(0.5)]  # where the tool's z points
SPOT = np.array([0.5, 0.0, 0.2])  # where each task was taught

# For each joint: metres above the one before, its axis, kilograms, and its share of the stiffness.
SIX = [(0.15, Z, 4, 1), (0.1, Y, 5, 1), (0.42, Y, 3, 1), (0.2, Z, 1, 0.3), (0.2, Y, 1, 0.3)]
SIX += [(0.08, Z, 0.5, 0.2)]
SEVEN = [(0.2, Z, 3, 1), (0.14, Y, 3, 1), (0.16, Z, 2, 1), (0.2, Y, 2, 0.8), (0.2, Z, 2, 0.3)]
SEVEN += [(0.18, Y, 1, 0.25), (0.09, Z, 0.7, 0.1)]


@dataclass(frozen=True)
class ServoArm:
    joints: int = 6
    stiffness: float = 5000  # N·m/rad of its large joints; 5000 is about 20 N/mm at the tool
    lag: float = 0.03  # seconds: the servos' damping over their stiffness
    command_delay: float = 0.0
    effort_delay: float = 0.008
    noise: float = 0.15  # N·m on each reading of a large joint
    bias: float = 0.3  # N·m
    sags: bool = False  # whether its servos carry its weight by their error alone
    rate_hz: int = 500
    declared_lag: float = 0.05  # the bridge's default


DESIGN_ARMS = {
    "usual": ServoArm(declared_lag=0.03),
    "soft": ServoArm(7, 1200, 0.05, noise=0.3, rate_hz=100),
    "stiff": ServoArm(6, 14000, 0.015, 0.02, 0.02, rate_hz=250),
}
SET_ASIDE_ARMS = {
    "slow": ServoArm(7, 8000, 0.06, 0.02, 0.03, 0.4, 0.6, rate_hz=125, declared_lag=0.08),
    "sagging": ServoArm(6, 9000, 0.02, 0.0, 0.004, 0.08, sags=True, rate_hz=1000),
}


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


def _text(values):
    return " ".join(f"{value:.6g}" for value in values)


BALL = '<geom type="sphere" size="0.015" pos="0 0 -0.015" friction="2"/>'


def _slab(normal):
    """MuJoCo's sliding contacts hop, so the slab sticks to the tool and slides on its joints."""
    return f"""<body name="slab" zaxis="{_text(normal)}" gravcomp="1">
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


def _circles(share):
    angle = 4 * np.pi * share
    return 0.05 * (np.cos(angle) * X + np.sin(angle) * Y)


def _peg(sides, width, depth, clearance, seat, lean=0):
    """A hole of so many flat sides, with no chamfer. `clearance` is across its whole width.
    The teacher may `lean` on a wall on the way in."""
    inner, walls = (width + clearance) / 2, ""
    for angle in 2 * np.pi * np.arange(sides) / sides:
        centre = [(inner + 0.02) * np.cos(angle), (inner + 0.02) * np.sin(angle), -depth / 2]
        size = [0.02, 0.04 if sides == 4 else 0.008, depth / 2]
        walls += (
            f'<geom type="box" size="{_text(size)}" pos="{_text(centre)}" euler="0 0 {angle}"/>'
        )
    floor = f'<geom type="box" size="0.04 0.04 0.01" pos="0 0 {-depth - 0.01}"/>'
    shape = (
        f'"box" size="{width / 2} {width / 2}' if sides == 4 else f'"cylinder" size="{width / 2}'
    )
    tool = f'<geom type={shape} 0.03" pos="0 0 -0.03" friction="0.3" priority="1"/>'
    bottom = -depth * Z
    steps = [Step(0, [-0.05, 0.04, 0.07]), Step(1.5, 0.015 * Z), Step(1, -0.002 * Z)]
    steps += [Step(0.8, bottom / 3), Step(1.6, bottom, lean * Y - 2 * Z)]
    steps += [Step(0.6, bottom, -seat * Z), Step(0.6, bottom, -seat * Z)]
    return Task(walls + floor, tool, steps, sloppiness=0.0)


def _handle(joint, mass):
    return (
        f'<body name="handle">{joint}'
        f'<inertial pos="0.02 0 0" mass="{mass}" diaginertia="0.02 0.02 0.02"/></body>'
    )


def _opening(fixture, way, opens, turn=0.0, centres=False):
    steps = [Step(0, [-0.06, 0.02, 0.04]), Step(1.5, way(0)), Step(0.8, way(0), gripper=0)]
    steps += [Step(3.5, way, gripper=0, turn=turn), Step(0.8, way(1), turn=turn)]
    steps += [Step(1, way(1) + 0.04 * Z, turn=turn)]
    return Task(fixture, "", steps, sloppiness=0.002, centres=centres, opens=opens)


def _drawer(newtons, travel, stop, centres):
    joint = (
        f'<joint type="slide" axis="-1 0 0" range="0 {stop}" frictionloss="{newtons}" '
        'damping="20"/>'
    )
    return _opening(_handle(joint, 2), lambda share: -travel * share * X, travel, centres=centres)


def _door(newtons, width, angle, centres):
    joint = (
        f'<joint type="hinge" axis="0 0 -1" pos="0 {width} 0" range="0 2" damping="1" '
        f'frictionloss="{newtons * width}"/>'
    )

    def arc(share):
        return width * np.array([-np.sin(angle * share), 1 - np.cos(angle * share), 0])

    return _opening(_handle(joint, 3), arc, angle, -angle, centres)


_LINE = [(0, -0.1 * Y, 15), (2.5, 0 * Y, 15), (0.6, 0 * Y, 30), (2.5, 0.1 * Y, 30)]
_ZIGZAG = [(0, -0.08 * Y, 20)] + [(1.5, 0.02 * i * X - 0.08 * (-1) ** i * Y, 20) for i in (1, 2, 3)]
_WALL = [(0, -0.06 * Y, 12), (2, 0.06 * Y, 12), (1.5, 0.06 * (Y + Z), 20), (2, 0.06 * (Z - Y), 20)]
_PRESS = [Step(0, [-0.04, 0.03, 0.07]), Step(2, 0 * Z), Step(0.8, 0 * Z, -20 * Z)]

DESIGN_TASKS = {
    "line": _wipe(Z, _LINE, 0.3),
    "zigzag": _wipe(Z, _ZIGZAG, 0.5),
    "press": Task(_slab(Z), BALL, [*_PRESS, Step(2, 0 * Z, -20 * Z)], normal=Z),
    "round peg": _peg(16, 0.02, 0.025, 0.001, 12),
    "leaning peg": _peg(16, 0.025, 0.03, 0.0006, 10, lean=6),
    "drawer": _drawer(12, 0.15, 0.155, centres=True),
    "door": _door(10, 0.3, 0.7, centres=False),
}
SET_ASIDE_TASKS = {
    "wall": _wipe(-X, _WALL, 0.4, FORWARD),
    "circles": _wipe(Z, [(0, _circles(0), 45), (7, _circles, 45)], 0.2, begins=0.01),
    "square peg": _peg(4, 0.016, 0.02, 0.001, 8, lean=4),
    "tight peg": _peg(16, 0.02, 0.03, 0.0005, 15),
    "heavy drawer": _drawer(25, 0.2, 0.3, centres=False),
    "light door": _door(7, 0.25, 0.9, centres=True),
}
NO_HOLE = '<geom type="box" size="0.1 0.1 0.02" pos="0 0 -0.02"/>'
TASKS, ARMS = DESIGN_TASKS | SET_ASIDE_TASKS, DESIGN_ARMS | SET_ASIDE_ARMS


def mjcf(arm, task, shift=(0, 0, 0), tilt=(0, 0, 0), fixture=None):
    """`shift` and the rotation vector `tilt` move the fixture from where the task was taught."""
    links, servos = SIX if arm.joints == 6 else SEVEN, ""
    chain = f'<body name="hand" pos="0 0 0.12" gravcomp="1"><site name="tool"/>{task.tool}'
    chain += '<inertial pos="0 0 -0.05" mass="0.3" diaginertia="0.001 0.001 0.001"/></body>'
    for j, (height, axis, mass, share) in reversed(list(enumerate(links))):
        chain = (
            f'<body pos="0 0 {height}" gravcomp="{int(not arm.sags)}">'
            f'<joint name="j{j}" axis="{_text(axis)}" range="-3.1 3.1" armature="{0.5 * share}"/>'
            f'<inertial pos="0 0 0.08" mass="{mass}" diaginertia="0.02 0.02 0.01"/>{chain}</body>'
        )
        spring = arm.stiffness * share
        servos = f'<position joint="j{j}" kp="{spring}" kv="{spring * arm.lag}"/>{servos}'
    fixture = task.fixture if fixture is None else fixture
    grasp = '<weld body1="hand" body2="handle" active="false"/>' * ("handle" in fixture)
    turn = poses.from_rotation_vectors(np.array(tilt, float))
    return f"""<mujoco><compiler angle="radian"/>
    <option timestep="{PHYSICS_STEP}" integrator="implicitfast" cone="elliptic"/>
    <default><geom solref="0.01 1" solimp="0.9 0.9 0.001"/><equality solref="0.004 1"/>
      <joint solreflimit="0.004 1"/></default>
    <worldbody>{chain}<body pos="{_text(SPOT + shift)}" quat="{_text(turn)}">{fixture}</body>
    </worldbody><equality>{grasp}</equality><actuator>{servos}</actuator></mujoco>"""


@cache
def urdf_of(joints):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "arm.xml").write_text(mjcf(ServoArm(joints), TASKS["press"]))
        return Mjcf(path, "tool").urdf()


def start_of(arm, task):
    """Joints that hold the tool a little short of where the teacher begins."""
    kinematics = Kinematics(urdf_of(arm.joints))
    near = np.array([0, 0.4, 1.6, 0, 1.1, 0] if arm.joints == 6 else [0, 0.4, 0, 1.6, 0, 1.1, 0])
    pose = [*SPOT + task.steps[0].place + 0.02 * (Z - X), *task.orientation]
    path = np.linspace(kinematics.forward(near), pose, 200)
    path[:, 3:] /= np.linalg.norm(path[:, 3:], axis=1, keepdims=True)
    return kinematics.follow([*path, *[pose] * 20], near)[0][-1]


class Cell:
    """Owns the simulation of one arm at one task, and a log of the truth: the tool's place and the
    force on it. It stands in for a ContactArm, with the bridge's default limits."""

    def __init__(self, arm, task, seed=0, **placement):
        self.arm, self.task, self.random = arm, task, np.random.default_rng(seed)
        self.model = mujoco.MjModel.from_xml_string(mjcf(arm, task, **placement))
        self.data = mujoco.MjData(self.model)
        self.gripper, self.log = 1.0, []
        self.push = None  # newtons of a hand on the tool, which build up in a second
        self.joints, self.dt, self.urdf = arm.joints, 1 / arm.rate_hz, urdf_of(arm.joints)
        settings = {"rate_hz": arm.rate_hz, "lag": arm.declared_lag, "simulated": True}
        self.robot = UrdfArmSettings(**settings).robot("bridged arm", self.urdf, True)
        self.settings = settings | {"gripper": True}
        n, start = arm.joints, start_of(arm, task)
        self.data.qpos[:n] = self.data.ctrl[:] = start
        mujoco.mj_step(self.model, self.data, 300)
        self._shares = np.array([link[3] for link in (SIX if n == 6 else SEVEN)])
        self._bias = arm.bias * self._shares * self.random.uniform(-1, 1, n)
        self._commands = deque([start] * (1 + round(arm.command_delay * arm.rate_hz)))
        self._efforts = deque([np.zeros(n)] * (1 + round(arm.effort_delay * arm.rate_hz)))
        self._jacobian = np.zeros((6, self.model.nv))

    @property
    def positions(self):
        return self.data.qpos[: self.arm.joints].copy()

    @property
    def effort(self):
        """As its sensors give it."""
        noise = self.arm.noise * self._shares * self.random.standard_normal(self.arm.joints)
        return self._efforts[0] + self._bias + noise

    @property
    def tool(self):
        return self.data.site_xpos[0] - SPOT

    @property
    def force(self):
        """The true force on the tool."""
        mujoco.mj_jacSite(self.model, self.data, self._jacobian[:3], self._jacobian[3:], 0)
        jacobian = self._jacobian[:, : self.arm.joints]
        return np.linalg.solve(jacobian @ jacobian.T, jacobian @ self._efforts[-1])[:3]

    @property
    def opened(self):
        """Of the door or drawer."""
        return self.data.qpos[-1]

    def state(self):
        positions, effort = self.positions.tolist(), self.effort.tolist()
        return {"positions": positions, "effort": effort, "gripper": float(self.gripper)}

    def step(self, command):
        """One tick under a command from the bridge."""
        is_driven = command["mode"] in ("hold", "track")
        self.drive(
            command["positions"] if is_driven else self._commands[-1], command.get("gripper")
        )

    def drive(self, command, gripper):
        self._commands.append(np.array(command))
        self._commands.popleft()
        if gripper is not None:
            self.gripper += np.clip(gripper - self.gripper, *np.array([-3, 3]) / self.arm.rate_hz)
        if self.model.neq:
            self._grasp()
        elif self.model.nv > self.arm.joints:
            load = self.data.efc_force[self.data.contact.efc_address].sum()
            self.model.dof_frictionloss[-2:] = self.task.friction * load + 0.01
        pushed = 0
        if self.push is not None:
            pushed = self.data.qfrc_applied[: self.joints]
            pushed += (self.push @ self._jacobian[:3, : self.joints] - pushed) * 3 * self.dt
        # Servos interpolate between commands.
        substeps = round(1 / self.arm.rate_hz / PHYSICS_STEP)
        stride = (self._commands[0] - self.data.ctrl) / substeps
        for _ in range(substeps):
            self.data.ctrl += stride
            mujoco.mj_step(self.model, self.data)
        self._efforts.append(self.data.qfrc_constraint[: self.arm.joints] + pushed)
        self._efforts.popleft()
        self.log.append([*self.tool, *self.force])

    def _grasp(self):
        """Closed fingers weld the handle to the tool. If they centre it, that is with 15 N."""
        hand, handle, weld = self.data.body("hand"), self.data.body("handle"), self.model.eq_data[0]
        holds = self.gripper < 0.5 and np.linalg.norm(hand.xpos - handle.xpos) < 0.03
        if holds and not self.data.eq_active[0]:
            own = poses.invert(np.append(hand.xpos, hand.xquat))
            weld[:3], weld[3:10] = 0, poses.compose(own, np.append(handle.xpos, handle.xquat))
        elif holds and self.task.centres and np.linalg.norm(self.log[-1][3:]) < 15:
            weld[3:6] *= max(0, 1 - 0.02 / self.arm.rate_hz / (np.linalg.norm(weld[3:6]) + 1e-9))
        self.data.eq_active[0] = holds


def demonstrate(arm, task, seed):
    """The parameters of `demo.add`, and the cell. The teacher's hand is a spring and a damper that
    feels the true force; its places, timing and force differ each time."""
    cell, dt = Cell(arm, task, seed), 1 / arm.rate_hz
    random, kinematics = cell.random, Kinematics(urdf_of(arm.joints))
    across = np.eye(3) - (0 if task.normal is None else np.outer(task.normal, task.normal))
    strength, habit = random.uniform(0.93, 1.07), task.sloppiness * random.normal(size=3) @ across
    start = cell.positions
    before = np.array([*kinematics.forward(cell.data.ctrl)[:3] - SPOT, 0, 0, 0, 1, 0])
    first = task.steps[0]
    lead_in = Step(1, first.place + 0.003 * random.normal(size=3))
    tremor = 0.00015 if task.normal is None else task.sloppiness / 3
    aims, skipped = [], round(1.3 / dt)
    for step in [lead_in, Step(0.6, lead_in.place), *task.steps[1:]]:
        seconds = step.seconds * (random.uniform(0.85, 1.2) if len(aims) > 1 else 1)
        shares = smooth(np.arange(1, round(seconds / dt) + 1) / round(seconds / dt))
        miss = habit + tremor * random.normal(size=3) @ across
        way = step.place if callable(step.place) else None
        after = np.array(
            [*(way(1) if way else step.place) + miss, *step.push, step.gripper, step.turn]
        )
        aims.append(before + np.outer(shares, after - before))
        if way:
            aims[-1][:, :3] += [way(s) - way(0) - s * (way(1) - way(0)) for s in shares]
        before = after
    aims = np.concatenate([*aims, np.tile(before, (round(0.5 / dt), 1))])
    turns = poses.multiply(poses.from_rotation_vectors(np.outer(aims[:, 7], Z)), task.orientation)
    rows, give = [], np.zeros(3)
    damping = max(1000, 8 * arm.stiffness * (arm.lag + arm.command_delay + dt))  # N·s/m
    q = kinematics.follow([[*SPOT + aims[0, :3], *turns[0]]], start)[0][0]
    for tick, (aim, turn) in enumerate(zip(aims, turns, strict=True)):
        wavering = strength * (1 + 0.04 * np.sin(3 * tick * dt + seed))
        felt = np.array(cell.log[-1][3:]) if cell.log else np.zeros(3)
        felt = felt if task.normal is None else felt - felt @ across
        along = aims[min(tick + 1, len(aims) - 1), :3] - aim[:3]
        if cell.model.neq and along.any():  # it pulls as hard as it must
            felt -= along * (felt @ along) / (along @ along)
        give += dt * (felt + wavering * aim[3:6] - 400 * give) / damping
        q = kinematics.follow([[*SPOT + aim[:3] + give, *turn]], q)[0][0]
        cell.drive(q, aim[6])
        rows.append([aim[6], *cell.positions, *cell.effort])
    rows = np.array(rows[skipped:])
    del cell.log[:skipped]
    positions, effort = np.hsplit(rows[:, 1:], 2)
    demo = {"names": kinematics.joints, "time": dt * np.arange(len(rows)), "gripper": rows[:, 0]}
    return demo | {"positions": positions, "effort": effort}, cell
