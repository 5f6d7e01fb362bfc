"""Random motions that are stopped at random moments, beside joint-by-joint braking."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from tests.control.test_safety_filter import as_targets
from tests.daemon import HOME_POSE, JOINTS, smooth
from tests.support.lockstep import enabled
from tutee._native.safety import SafetyFilter
from tutee._native.shared_memory import Opcode
from tutee._native.state_machine import State
from tutee.errors import InputError
from tutee.motion import POSE_NAMES, Trajectory, fit
from tutee.planning import STEP, MotionStep
from tutee.world import Scene

# The built-in arm's links, with each driver's limits and rate.
ARMS = {
    "built-in": {},
    "MuJoCo": {"velocity": 2.0, "acceleration": 10.0, "jerk": 1000.0, "rate_hz": 500},
    "Franka": {
        "velocity": [1.5, 1.5, 1.5, 1.5, 2.5, 2.5],
        "acceleration": [5.0, 2.5, 3.5, 4.0, 10.0, 5.5],
        "jerk": 200.0,
    },
    "SO-101": {"velocity": 2.0, "acceleration": 10.0, "jerk": 200.0, "rate_hz": 100},
}
KINDS = ("skill", "chain", "tool", "retargeted", "stream")
ABRUPT_STREAM = "abrupt stream"  # reverses harder than the limits let the arm follow
STREAM_PERIOD = 0.02  # seconds between goals


class Stop(NamedTuple):
    seconds: float
    radians: float  # furthest from the path, on all joints together
    metres: float  # the same, for the tool


def wiggle(rng, start, size):
    """A demonstration with bends, and often with turns back."""
    seconds = rng.uniform(0.8, 2.5)
    time = np.linspace(0, seconds, 150)
    share = smooth(time / seconds)[:, None]
    waves = sum(rng.normal(0, size / k, 6) * np.sin(k * np.pi * share) for k in (1, 2, 3, 5))
    return Trajectory(time, start + share * rng.normal(0, size, 6) + waves, names=JOINTS)


def random_steps(rng, kind, planner):
    def skill(start, in_pose=False):
        demo = wiggle(rng, start, 0.06 if in_pose else rng.uniform(0.1, 0.4))
        if in_pose:
            tool = planner.kinematics.forward(demo.positions)
            demo = demo.replace(positions=tool, names=POSE_NAMES)
        program = fit([demo], rng.choice(["dmp", "gmr", "ds"])).program(start=demo.positions[0])
        return MotionStep(program, in_pose, rng.uniform(0.5, 4))

    def near():
        return HOME_POSE + rng.normal(0, 0.3, 6)

    if kind == "chain":
        move = planner.move_through(np.array([HOME_POSE, near()]), rng.uniform(1, 4))
        return [move, skill(near()), skill(near())]
    if kind == "tool" and rng.random() < 0.5:
        return [planner.move_tool(HOME_POSE, planner.kinematics.forward(near()), rng.uniform(1, 8))]
    return [skill(HOME_POSE, in_pose=kind == "tool")]


class RandomMotion:
    """A motion that the planner accepts, at up to the greatest pace that it allows."""

    def __init__(self, seed, kind, **arm_options):
        self.options = arm_options
        arm = enabled(**arm_options)
        self.dt, self.robot, self.kinematics = arm.dt, arm.robot, arm.planner.kinematics
        for attempt in count():
            self.rng = np.random.default_rng([seed, attempt])
            try:
                (self._plan_stream if "stream" in kind else self._plan)(arm.planner, kind)
            except InputError:
                continue
            return

    def _plan(self, planner, kind):
        rng = self.rng
        plan = planner.plan(HOME_POSE, random_steps(rng, kind, planner), Scene())
        clock = 0.0
        if kind == "retargeted":
            clock = rng.uniform(0.1, 0.6) * plan.seconds
            goal = plan.path[-1] + rng.normal(0, 0.3, 6)
            plan = planner.recheck(replace(plan, retargets=((clock, goal),)))
        self.motion, self.pace = plan.motion, min(plan.fastest, rng.uniform(0.7, 2))
        self.goals = {self._ticks(clock / self.pace): goal} if clock else {}
        self.span = self._ticks(clock / self.pace), self._ticks(len(plan.path) * STEP / self.pace)

    def _plan_stream(self, planner, kind):
        """Goals that change direction, at the speed and response that the service allows."""
        limits = self.robot.limits
        velocity = 0.5 * np.array(limits.velocity)
        response = max(0.1, 2 * (velocity / limits.acceleration).max())
        self.motion, self.pace = planner.stream(HOME_POSE, response, Scene()).motion, 1
        shares = np.repeat(self.rng.uniform(-1, 1, (6, 6)), self.rng.integers(5, 25, 6), axis=0)
        if kind != ABRUPT_STREAM:  # as a hand turns, over 0.4 s
            shares = np.column_stack([np.convolve(each, np.full(20, 0.05)) for each in shares.T])
        goals = HOME_POSE + np.cumsum(shares * velocity * STREAM_PERIOD, axis=0)
        self.goals = {self._ticks(STREAM_PERIOD * (i + 1)): goal for i, goal in enumerate(goals)}
        self.span = 0, max(self.goals)

    def _ticks(self, seconds):
        return round(seconds / self.dt)

    def play(self, ticks):
        """An arm that has played that much of it."""
        arm, played = enabled(**self.options), 1
        arm.link.put_motion(0, self.motion)
        assert arm.order(Opcode.PLAY, values=[self.pace])
        for tick, goal in self.goals.items():
            if tick < ticks:
                arm.run(tick - played)
                arm.link.order(Opcode.RETARGET, values=goal)
                played = tick
        arm.run(ticks - played)
        return arm

    def stop(self, interrupt=lambda arm: arm.link.stop()):
        """A stop at a random moment, and what braking each joint alone would have done there."""
        moment = int(self.rng.integers(self.span[0] + 3, self.span[1]))
        undisturbed, arm = self.play(moment), self.play(moment)
        before = arm.commanded[1:]
        undisturbed.run(self._ticks(2))
        path = undisturbed.commanded[len(before) :]

        interrupt(arm)
        arm.run_to_rest()
        arm.assert_within_limits()
        is_braking = arm.ticks["state"][len(before) + 1 :] >= State.STOPPING
        is_braking &= arm.ticks["state"][len(before) + 1 :] <= State.FAILING
        braking = arm.commanded[len(before) :][: is_braking.sum() + 2]

        targets = np.vstack([as_targets(before, self.dt), np.full((len(path), 3, 6), np.nan)])
        alone = SafetyFilter(self.robot.limits, self.dt).replay(HOME_POSE, targets)
        return self._judge(braking, path), self._judge(alone[len(before) - 1 :], path)

    def _judge(self, braking, path):
        moves = np.abs(np.diff(braking, axis=0)).max(axis=1) > 1e-12
        ticks = np.flatnonzero(moves).max(initial=-1) + 1
        braking = braking[: ticks + 1 : max(1, ticks // 30)]
        tools = (self.kinematics.forward(joints)[:, :3] for joints in (braking, path))
        return Stop(ticks * self.dt, furthest_from(braking, path), furthest_from(*tools))


def furthest_from(points, path):
    """The greatest distance of the points from the straight pieces of the path."""
    offsets, steps = points[:, None] - path[:-1], np.diff(path, axis=0)
    shares = np.einsum("ijk,jk->ij", offsets, steps) / np.maximum((steps**2).sum(axis=1), 1e-300)
    misses = offsets - np.clip(shares, 0, 1)[..., None] * steps
    return np.sqrt(np.einsum("ijk,ijk->ij", misses, misses).min(axis=1).max())
