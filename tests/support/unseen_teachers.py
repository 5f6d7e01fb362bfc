"""Simulated teachers that are kept out of design. Only the benchmarks' final figures use them.

Never tune a method on these. If one is studied to mend a method, move it to the design families.
"""

import math

import numpy as np
from scipy.signal import lfilter

from tests.support.labelling_teachers import RATE, between, delayed
from tests.support.verdict_teachers import Judge, rule

# People who label a continuous task, as in `labelling_teachers`.


def glancing(traits, right, size, rng):
    """Looks up now and then, and moves the hand in one smooth stroke to what they saw."""
    late, gaps, gain, stroke, curve, bias, noise = traits
    seen = delayed(right / size, between(0.1, 0.4, late))
    seen = np.sign(seen) * np.abs(seen) ** between(0.7, 1.2, curve)
    steps, at, aim = np.zeros_like(seen), 0, np.zeros(seen.shape[1])
    while at < len(seen):
        new = np.exp(between(-0.3, 0.7, gain)) * seen[at] + 0.1 * bias
        new += between(0.03, 0.15, noise) * rng.normal(size=len(aim))
        steps[at], aim = new - aim, new
        at += 1 + round(RATE * rng.gamma(6, between(0.15, 0.5, gaps) / 6))
    bell = np.hanning(2 + round(RATE * between(0.15, 0.5, stroke)))
    return size * lfilter(bell / bell.sum(), 1, steps.cumsum(axis=0), axis=0)


def notched(traits, right, size, rng):
    """Turns a dial with detents, one click at a time, and stops a little short."""
    late, clicks, gain, notch, short, bias, noise = traits
    wanted = np.exp(between(-0.3, 0.6, gain)) * delayed(right / size, between(0.15, 0.6, late))
    wanted += 0.1 * bias + between(0.02, 0.12, noise) * rng.normal(size=wanted.shape)
    width, chance = between(0.3, 0.8, notch), between(0.35, 0.9, clicks)
    slack, dial = between(0.5, 0.9, short) * width, np.zeros_like(wanted)
    for i in range(1, len(dial)):
        gap = wanted[i] - dial[i - 1]
        turns = (np.abs(gap) > slack) & (rng.random(len(gap)) < chance)
        dial[i] = dial[i - 1] + width * np.sign(gap) * turns
    return size * dial


def sawing(traits, right, size, rng):
    """Saws to and fro about what they mean, the harder the more they ask for."""
    late, hertz, gain, swing, stop, bias, noise = traits
    meant = np.exp(between(-0.3, 0.7, gain)) * delayed(right / size, between(0.1, 0.5, late))
    speeds = between(0.8, 2, hertz) * (1 + 0.3 * rng.normal(size=meant.shape))
    saw = np.sin(2 * np.pi * speeds.cumsum(axis=0) / RATE)
    hand = meant + between(0.15, 0.5, swing) * (0.3 + np.abs(meant)) * saw + 0.1 * bias
    hand += between(0.02, 0.1, noise) * rng.normal(size=hand.shape)
    limit = between(1.8, 3.5, stop)
    return size * hand.clip(-limit, limit)


def easing_off(traits, right, size, rng):
    """Pushes in slowly and lets go quickly, and their effort fades while they hold it."""
    late, push, gain, fade, release, bias, noise = traits
    wanted = np.exp(between(0, 0.9, gain)) * delayed(right / size, between(0.05, 0.4, late))
    rates = between(0.12, 0.4, push), between(0.5, 0.95, release)
    hand, tired = np.zeros_like(wanted), np.zeros(wanted.shape[1])
    for i in range(1, len(hand)):
        gap = wanted[i] / (1 + between(0.1, 0.6, fade) * tired) - hand[i - 1]
        hand[i] = hand[i - 1] + np.where(gap * hand[i - 1] >= 0, *rates) * gap
        tired += (np.abs(hand[i]) - tired) / (1.5 * RATE)
    return size * (hand + 0.1 * bias + between(0.03, 0.15, noise) * rng.normal(size=hand.shape))


def fumbling(traits, right, size, rng):
    """Reacts sooner to what is large, and now and then lets go or pushes the wrong way."""
    late, urgency, gain, fumbles, curve, bias, noise = traits
    seen = right / size
    need = lfilter([0.1], [1, -0.9], np.linalg.norm(seen, axis=1) / math.sqrt(seen.shape[1]))
    seen = delayed(seen, between(0.25, 0.7, late) / (1 + between(0.1, 0.7, urgency) * need))
    hand = (
        np.exp(between(-0.4, 0.6, gain)) * np.sign(seen) * np.abs(seen) ** between(0.8, 1.5, curve)
    )
    for at in np.flatnonzero(rng.random(len(hand)) < between(0.05, 0.3, fumbles) / RATE):
        hand[at : at + rng.integers(3, 9)] *= rng.choice([0, -0.7])
    hand = lfilter([0.6], [1, -0.4], hand, axis=0)
    return size * (hand + 0.1 * bias + between(0.03, 0.12, noise) * rng.normal(size=hand.shape))


LABELLERS = [glancing, notched, sawing, easing_off, fumbling]

# People who give verdicts, and the rules that they have in mind, as in `verdict_teachers`.


class ShortSighted(Judge):
    """Misreads the state a little, so that they err most near a boundary."""

    def verdict(self, task, state, action):
        seen = state + 0.04 * self.dice.normal(size=len(state))
        good = (task.right(seen) == action) != (self.dice.random() < 0.08)
        return 1.0 if good or self.dice.random() < 0.15 else -1.0


class Moody(Judge):
    """For spells they praise nearly everything, and for shorter ones they find fault."""

    mood = 0

    def verdict(self, task, state, action):
        if self.dice.random() < 0.04:
            self.mood = self.dice.choice([0, 1, -1], p=[0.65, 0.27, 0.08])
        if self.mood and self.dice.random() < 0.7:
            return float(self.mood)
        return 1.0 if (task.right(state) == action) != (self.dice.random() < 0.1) else -1.0


class Partial(Judge):
    """Often lets the first action pass when it is wrong, and grades their praise and blame."""

    def verdict(self, task, state, action):
        good = (task.right(state) == action) != (self.dice.random() < 0.12)
        good = good or self.dice.random() < (0.35 if action == 0 else 0.1)
        return self.dice.choice([0.5, 1.0], p=[0.25, 0.75]) * (1 if good else -1)


@rule(7, 2)
def corner(x):
    return int(x[2] > 0.35 and x[5] < 0.7)


@rule(6, 3)
def wedges(x):
    return int(np.argmax([x[0] + 0.4 * x[3], 1.2 - x[0] - 0.2 * x[4], 0.25 + x[4]]))


@rule(9, 3)
def gate_then_slope(x):
    return 2 if x[7] > 0.72 else int(x[1] - 0.6 * x[4] > 0.2)


@rule(5, 2)
def bowl(x):
    return int(x[3] > 0.25 + 2.2 * (x[0] - 0.45) ** 2)


JUDGES = [ShortSighted, Moody, Partial]
RULES = [corner, wedges, gate_then_slope, bowl]


# Written once those above had shown faults, and the method had been changed for them.


class Tiring(Judge):
    """Begins 95% consistent, and is down to 80% after a thousand verdicts."""

    given = 0

    def verdict(self, task, state, action):
        self.given += 1
        slips = np.interp(self.given, (0, 1000), (0.05, 0.2))
        good = (task.right(state) == action) != (self.dice.random() < slips)
        return 1.0 if good or self.dice.random() < 0.15 else -1.0


class Behind(Judge):
    """One verdict in six is about the action before."""

    was_good = True

    def verdict(self, task, state, action):
        earlier, self.was_good = self.was_good, task.right(state) == action
        good = earlier if self.dice.random() < 1 / 6 else self.was_good
        return 1.0 if good != (self.dice.random() < 0.1) else -1.0


class Stern(Judge):
    """Blames a quarter of the right actions, and lets few wrong ones pass."""

    def verdict(self, task, state, action):
        return 1.0 if self.dice.random() < (0.75 if task.right(state) == action else 0.1) else -1.0


@rule(8, 3)
def stairs(x):
    return int(x[1] > 0.3) + int(x[1] > 0.3 and x[6] > 0.45)


@rule(7, 2)
def ridge(x):
    return int(abs(x[0] - 0.8 * x[3] - 0.1) < 0.25)


@rule(6, 4)
def fan(x):
    return int(np.searchsorted([-1.6, 0.2, 1.7], np.arctan2(x[2] - 0.5, x[4] - 0.45)))


LATER_JUDGES = [Tiring, Behind, Stern]
LATER_RULES = [stairs, ridge, fan]
