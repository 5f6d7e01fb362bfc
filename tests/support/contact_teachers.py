"""Scripted teachers for contact_tasks.py. Their places, timing and force differ each time."""

import numpy as np

from tests.daemon import smooth
from tests.support.contact_cells import Cell
from tests.support.contact_tasks import SPOT, Step, Z
from tutee.motion.curves import across
from tutee.world import poses

LEAD_IN = 1.3  # seconds that are not recorded


def demonstrate(arm, task, seed):
    """The parameters of `demo.add`, and a log of the true places and forces."""
    cell = Cell(arm, task, seed)
    kinematics = cell.robot.kinematics()
    aims = _aims(cell, kinematics.forward(cell.positions)[:3] - SPOT)
    strength = cell.random.uniform(0.93, 1.07)
    aims[:, 3:6] *= (
        strength * (1 + 0.04 * np.sin(3 * cell.dt * np.arange(len(aims)) + seed))[:, None]
    )
    turns = poses.multiply(poses.from_rotation_vectors(np.outer(aims[:, 7], Z)), task.orientation)
    teach = _computed if task.is_computed else _steered
    positions, effort, log = teach(cell, kinematics, aims, turns)
    skipped = round(LEAD_IN / cell.dt)
    rows = slice(skipped, None, max(arm.rate_hz // (task.rate_hz or arm.rate_hz), 1))
    time = cell.dt * (np.arange(len(aims)) - skipped)
    demo = {"time": time, "gripper": aims[:, 6], "positions": positions, "effort": effort}
    demo = {name: np.ascontiguousarray(values[rows]) for name, values in demo.items()}
    return demo | {"names": kinematics.joints}, log[skipped:]


def _aims(cell, start):
    """For each tick: the place, the push, the gripper and the turn that the teacher means."""
    task, random, dt, first = cell.task, cell.random, cell.dt, cell.task.steps[0]

    def scatter(metres):
        miss = metres * random.normal(size=3)
        return miss if task.normal is None else across(miss, task.normal)

    habit, aims = scatter(task.sloppiness), []
    tremor = 0.00015 if task.normal is None else task.sloppiness / 3
    if (task.is_computed or task.is_blind) and task.normal is None:
        tremor = 0.00003
    before = np.array([*start, 0, 0, 0, first.gripper, 0])
    begin = first.place + 0.003 * random.normal(size=3) * (not task.begins_held)
    for step in [*(Step(s, begin, gripper=first.gripper) for s in (1, 0.6)), *task.steps[1:]]:
        seconds = step.seconds * (random.uniform(0.85, 1.2) / task.pace if len(aims) > 1 else 1)
        shares = smooth(np.arange(1, round(seconds / dt) + 1) / round(seconds / dt))
        way = step.place if callable(step.place) else None
        place = (way(1) if way else step.place) + habit + scatter(tremor)
        after = np.array([*place, *step.push, step.gripper, step.turn])
        aims.append(before + np.outer(shares, after - before))
        if way:
            knots = np.linspace(0, 1, 200)
            bulge = np.array([way(u) for u in knots]) - np.linspace(way(0), way(1), len(knots))
            aims[-1][:, :3] += np.column_stack([np.interp(shares, knots, b) for b in bulge.T])
        before = after
    return np.concatenate([*aims, np.tile(before, (round(0.5 / dt), 1))])


def _steered(cell, kinematics, aims, turns):
    """The teacher's hand is a spring and a damper that feels the true force. It sees where the
    tool is, so it makes up for an arm that sags."""
    arm, task, dt = cell.arm, cell.task, cell.dt
    damping = max(1000, 8 * arm.stiffness * (arm.lag + arm.smoothing + arm.command_delay + dt))
    q, rows, give, felt = cell.positions, [], np.zeros(3), np.zeros(3)
    for aim, along, turn in zip(aims, np.gradient(aims[:, :3], axis=0), turns, strict=True):
        if task.normal is not None:
            felt = task.normal * (felt @ task.normal)
        if task.opens and along.any():  # it pulls as hard as it must
            felt -= along * (felt @ along) / (along @ along)
        give += dt * (felt + aim[3:6] - 400 * give) / damping
        if task.is_blind:
            give = _spring(cell, kinematics.jacobian(q)[:3], aim[3:6])
        q = kinematics.follow([[*SPOT + aim[:3] + give, *turn]], q)[0][0]
        cell.drive(q - cell.sag, aim[6])
        felt = np.array(cell.log[-1][3:])
        rows.append((cell.positions, cell.effort))
    return *np.moveaxis(rows, 1, 0), np.array(cell.log)


def _spring(cell, jacobian, push):
    """How far past a surface a command must be for the servos to give this push."""
    torques = push @ jacobian
    return push * (torques**2 / cell.model.actuator_gainprm[:, 0]).sum() / (push @ push + 1e-9)


def _computed(cell, kinematics, aims, turns):
    """The path as it was meant, and the effort of the push and of friction, with sensor noise."""
    task, places = cell.task, aims[:, :3]
    positions = kinematics.follow(np.hstack([SPOT + places, turns]), cell.positions)[0]
    velocity = np.gradient(places, axis=0) / cell.dt
    drag = task.resistance
    if task.normal is not None:
        drag = task.friction * np.abs(aims[:, 3:6] @ task.normal)[:, None]
    force = -aims[:, 3:6] - drag * velocity / (np.linalg.norm(velocity, axis=1)[:, None] + 5e-4)
    effort = np.einsum("nkj,nk->nj", kinematics.jacobian(positions)[:, :3], force)
    return positions, effort + [cell.effort for _ in aims], np.hstack([places, force])
