"""Teaches the tasks of contact_tasks.py, and plays them with the real loop in lock-step."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.support.contact_arms import InLockstep
from tests.support.contact_cells import ARMS, Cell, robot_of
from tests.support.contact_tasks import TASKS
from tests.support.contact_teachers import demonstrate
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import Event, State
from tutee.formats.trajectory_bytes import pack_view
from tutee.motion import Trajectory
from tutee.motion.curves import across
from tutee.planning import MotionStep, Planner
from tutee.planning.contact_plan import compliant_steps, with_compliance
from tutee.service.skills.fitting import learn
from tutee.service.skills.records import Demo, DemoUse, FitSettings
from tutee.world import Scene

LONGEST = 90  # seconds


@cache
def lessons(arm, task, count=3):
    """Demonstrations, each with the log of its true places and forces."""
    return [demonstrate(ARMS[arm], TASKS[task], seed) for seed in range(count)]


def learned(demos, robot, **settings):
    """The skill that the service would fit to these parameters of `demo.add`."""
    stored = [Demo(trajectory=pack_view(Trajectory(**d)), at=0, effort="sensed") for d in demos]
    settings = FitSettings(tuple(map(DemoUse, range(len(demos)))), **settings)
    return learn(settings, dict(enumerate(stored)), Planner(robot))[1]


@cache
def taught(arm, task):
    return learned([demo for demo, _ in lessons(arm, task)], robot_of(ARMS[arm]))


def start(rig, skill, speed=1.0):
    """Sets a skill going on a Lockstep, as the service would."""
    step = MotionStep(skill.program(), skill.is_pose, speed)
    steps = compliant_steps(skill, step, rig.planner, here=rig.commanded[-1])
    plan = rig.planner.plan(rig.commanded[-1], [each.step for each in steps], Scene())
    plan = with_compliance(plan, steps)
    rig.link.put_motion(0, plan.motion, plan.contact_table)
    assert rig.order(Opcode.PLAY, values=[min(1, plan.fastest)])
    return plan


def finish(rig):
    for _ in range(10 * LONGEST):
        if not State.MOVING <= rig.run(round(0.1 / rig.dt))["state"] <= State.FAILING:
            return rig.ending[1]
    raise AssertionError("the arm never came to rest")


@dataclass
class Trial:
    """One run. Each array has a row for every tick."""

    task: str
    ending: Event
    cell: Cell
    places: np.ndarray
    forces: np.ndarray  # true, on the tool
    phases: np.ndarray  # of the skill; 0 before it

    @property
    def seconds(self):
        return len(self.phases) / self.cell.arm.rate_hz

    @property
    def peak(self):
        return self.cell.peak


def trial(arm, task, skill=None, seed=10, **placement):
    cell = Cell(ARMS[arm], TASKS[task], seed, **placement)
    if cell.task.begins_held:  # an arm that sags does so as it is enabled
        cell.gripper = 1.0
    rig = InLockstep(cell)
    if cell.task.begins_held:
        rig.run(round(0.3 / rig.dt))
        cell.gripper = 0.0
    plan = start(rig, skill or taught(arm, task))
    ending, ticks, log = finish(rig), rig.ticks, np.array(cell.log)
    phases = np.where(ticks["leg"] == plan.legs - 1, ticks["phase"], 0)
    return Trial(task, ending, cell, log[:, :3], log[:, 3:], phases)


def wiping_error(arm, task, places, forces):
    """The rms newtons by which a run's true normal force misses the demonstrations' at the same
    place, while it slides; and its peak, over theirs. Places at which the teacher stopped to
    change the force have no one force, and are left out of the first. Both are averaged over 20 ms,
    since MuJoCo's sliding contacts open and close from one step to the next."""
    normal, rate = TASKS[task].normal, ARMS[arm].rate_hz

    def averaged(forces):
        return np.convolve(forces @ normal, np.ones(rate // 50) / (rate // 50), "same")

    def sliding(places, forces):
        flat = across(places, normal)[:: rate // 50]
        moves = np.linalg.norm(np.gradient(flat, axis=0), axis=1) * 50 > 0.005
        pressed = averaged(forces)[:: rate // 50]
        touching = np.flatnonzero(pressed > 5)
        moves[: touching[0]] = moves[touching[-1] :] = False
        return flat[moves], pressed[moves]

    flat, pressed = sliding(places, forces)
    wanted, peaks, is_steady = [], [], np.ones(len(flat), bool)
    for _, log in lessons(arm, task):
        theirs, shown = sliding(log[:, :3], log[:, 3:])
        distances = np.linalg.norm(flat[:, None] - theirs, axis=2)
        near = np.ma.array(
            np.tile(shown, (len(flat), 1)), mask=distances > distances.min(1)[:, None] + 0.004
        )
        is_steady &= near.max(axis=1) - near.min(axis=1) < 0.3 * shown.max()
        wanted.append(shown[distances.argmin(axis=1)])
        peaks.append(np.quantile(shown, 0.9))
    error = np.sqrt(np.mean((pressed - np.mean(wanted, axis=0))[is_steady] ** 2))
    return error, averaged(forces).max() / np.mean(peaks)


def guided_force(arm, task):
    """The newtons that it took the teacher to move a door or a drawer."""
    forces = []
    for _, log in lessons(arm, task):
        speeds = np.linalg.norm(np.gradient(log[:, :3], axis=0), axis=1) * ARMS[arm].rate_hz
        sizes = np.linalg.norm(log[:, 3:], axis=1)
        forces.append(np.median(sizes[(sizes > 1) & (speeds > 0.01)]))
    return np.mean(forces)


def is_inserted(run):
    bottom = TASKS[run.task].steps[-1].place[2]
    return run.ending == Event.ARRIVED and run.places[-1, 2] < bottom + 0.001


def is_opened(run):
    """To within 15% of how far the teacher meant to, which allows for the 10 mm."""
    return run.ending == Event.ARRIVED and run.cell.opened > 0.85 * TASKS[run.task].opens
