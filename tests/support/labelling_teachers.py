"""Simulated people who label a continuous task, and the right answers that they aim at.

A person is a row of TRAITS standard normal numbers, so that their styles in two domains can be
given any correlation. Answers and labels are (samples, outputs), at RATE.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

RATE = 20  # samples a second
TRAITS = 7


def driving(seconds, rng):
    """Steering along a winding road."""
    t = np.arange(seconds * RATE)[:, None] / RATE
    hertz, phases = rng.uniform(0.05, 0.5, 8), rng.uniform(0, 2 * np.pi, 8)
    steering = (np.sin(2 * np.pi * hertz * t + phases) / np.sqrt(hertz)).sum(axis=1, keepdims=True)
    return 0.4 * steering / steering.std()


def reaching(seconds, rng):
    """The tool's velocity in m/s, as an arm goes from place to place with pauses."""
    moves, here = [], np.zeros(3)
    while sum(map(len, moves)) < seconds * RATE:
        goal, taken = rng.uniform(-0.2, 0.2, 3), rng.uniform(1.5, 3)
        u = np.linspace(0, 1, round(taken * RATE))[:, None]
        moves += [30 * (u * (1 - u)) ** 2 * (goal - here) / taken, np.zeros((rng.integers(10), 3))]
        here = goal
    return np.vstack(moves)[: seconds * RATE]


SIZES = {driving: 0.4, reaching: 0.085}  # of a typical answer


def between(low, high, trait):
    return low + (high - low) * ndtr(trait)


def delayed(signal, seconds):
    samples = np.arange(len(signal))
    return np.column_stack([np.interp(samples - seconds * RATE, samples, c) for c in signal.T])


def joystick(traits, right, size, rng):
    """The first family: late and sluggish, with a gain, a dead zone, an end stop, a bias and
    noise. Now and then their attention lapses, and the label stays as it was."""
    late, sluggish, gain, dead, stop, bias, noise = traits
    keep = np.exp(-1 / (RATE * between(0.02, 0.3, sluggish)))
    seen = lfilter([1 - keep], [1, -keep], delayed(right / size, between(0.1, 0.7, late)), axis=0)
    meant = np.sign(seen) * np.maximum(np.abs(seen) - between(0, 0.5, dead), 0)
    hand = np.exp(between(-0.5, 0.9, gain)) * meant + 0.05 + 0.15 * bias
    limit = between(1.2, 3, stop)
    labels = np.clip(hand + between(0.05, 0.25, noise) * rng.normal(size=hand.shape), -limit, limit)
    for lapse in np.flatnonzero(rng.random(len(labels)) < 1 / (20 * RATE)):
        labels[lapse : lapse + rng.integers(4, 12)] = labels[lapse]
    return size * labels


def elsewhere(traits, correlation, rng):
    """The same people's traits in another domain, and two covariates: gaming experience, which
    goes with being quick there, and one that means nothing."""
    fresh = rng.normal(size=traits.shape)
    there = correlation * traits + np.sqrt(1 - correlation**2) * fresh
    gaming = -correlation * 0.7 * there[:, 0] + rng.normal(size=len(traits))
    return there, np.column_stack([gaming, rng.normal(size=len(traits))])


def wheel(traits, right, size, rng):
    """The second family, written after the method and unlike its model. The lag wanders, the hand
    rings like a spring, the wheel has backlash, effort levels off gradually and unequally on each
    side, the gain drifts, and the noise is a tremor that grows with the command."""
    late, slow, gain, slack, stop, bias, noise = traits
    samples = np.arange(len(right))

    def wandering(seconds):
        return np.sin(2 * np.pi * samples / (RATE * seconds) + rng.uniform(0, 7))

    lag = between(0.1, 0.6, late) * (1 + 0.1 * wandering(rng.uniform(7, 20)))
    pole = np.exp(2 * np.pi * between(2.5, 0.9, slow) / RATE * (-0.6 + 0.8j))
    spring = np.poly([pole, pole.conjugate()]).real
    hand = lfilter([spring.sum()], spring, delayed(right / size, lag), axis=0)
    play = between(0, 0.3, slack)
    for now, before in zip(hand[1:], hand, strict=False):
        np.clip(before, now - play / 2, now + play / 2, out=now)
    hand *= 1 - np.exp(-np.square(hand / (play + 0.05)))
    hand *= np.exp(between(-0.4, 1, gain) + 0.05 * wandering(rng.uniform(30, 90)))[:, None]
    limit = between(1.6, 4, stop) * np.where(hand > 0, 1.15, 0.85)
    tremor = lfilter([0.87], [1, -0.5], rng.normal(size=hand.shape), axis=0)
    labels = limit * np.tanh(hand / limit) + 0.1 + 0.1 * bias
    return size * (labels + between(0.04, 0.15, noise) * (0.6 + 0.4 * np.abs(labels)) * tremor)


def anticipating(traits, right, size, rng):
    """Acts on where things are heading, and so overshoots at every turn."""
    late, ahead, gain, dead, stop, bias, noise = traits
    seen = delayed(right / size, between(-0.3, 0.3, late))
    hand = seen + between(0.1, 0.5, ahead) * RATE * np.gradient(seen, axis=0)
    hand = np.sign(hand) * np.maximum(np.abs(hand) - between(0, 0.2, dead), 0)
    hand = np.exp(between(-0.4, 0.6, gain)) * hand + 0.1 * bias
    limit = between(2, 4, stop)
    hand += between(0.04, 0.2, noise) * rng.normal(size=hand.shape)
    return size * hand.clip(-limit, limit)


def tapping(traits, right, size, rng):
    """Taps a key whenever enough is owed."""
    late, length, gain, leak, force, bias, noise = traits
    wanted = np.exp(between(-0.3, 0.4, gain)) * delayed(right / size, between(0.1, 0.5, late))
    wanted += 0.08 * bias + between(0.05, 0.3, noise) * rng.normal(size=wanted.shape)
    key, tap, keys = between(2, 3, force), between(1.5, 4, length), np.zeros_like(wanted)
    for column, pressed in zip(wanted.T, keys.T, strict=True):
        owed, until = 0.0, 0
        for i, want in enumerate(column):
            if i >= until and abs(owed) > key * tap / 2:
                until = i + max(round(tap + 0.5 * rng.normal()), 1)
                pressed[i:until] = key * np.sign(owed)
            owed = (1 - between(0, 0.05, leak)) * owed + want - pressed[i]
    return size * keys


def holding(traits, right, size, rng):
    """Holds a key down from when the need is clear until it has nearly gone."""
    late, release, force, press, _, bias, noise = traits
    wanted = delayed(right / size, between(0.1, 0.6, late)) + 0.08 * bias
    wanted += between(0.02, 0.15, noise) * rng.normal(size=wanted.shape)
    on = between(0.35, 0.8, press)
    off, keys = on * between(0.3, 0.9, release), np.zeros_like(wanted)
    for i in range(1, len(keys)):
        held = keys[i - 1] * (keys[i - 1] * wanted[i] > off)
        keys[i] = np.where(np.abs(wanted[i]) > on, np.sign(wanted[i]), held)
    return size * between(1.3, 2.5, force) * keys


def sticking(traits, right, size, rng):
    """The stick stays where it is until it is well off, and then jumps."""
    late, over, gain, friction, _, bias, noise = traits
    wanted = np.exp(between(-0.3, 0.7, gain)) * delayed(right / size, between(0.1, 0.5, late))
    wanted += 0.1 * bias
    hand, unsteady = np.zeros_like(wanted), between(0.02, 0.12, noise)
    for i in range(1, len(hand)):
        gap = wanted[i] - hand[i - 1] + unsteady * rng.normal(size=hand.shape[1])
        slips = np.abs(gap) > between(0.3, 1, friction)
        hand[i] = hand[i - 1] + slips * gap * between(0.8, 1.3, over)
    return size * (hand + 0.02 * rng.normal(size=hand.shape))


def drifting(traits, right, size, rng):
    """Their centre, their gain and their lag each wander."""
    late, spread, gain, wander, _, bias, noise = traits

    def slow(*columns):
        keep = np.exp(-1 / (RATE * 15))
        steps = rng.normal(size=(len(right) + 600, *columns))
        smooth = lfilter([np.sqrt(1 - keep**2)], [1, -keep], steps, axis=0)
        return lfilter([0.05], [1, -0.95], smooth, axis=0)[600:]

    seen = delayed(right / size, between(0.15, 0.6, late) * np.exp(0.15 * slow()))
    hand = np.exp(between(-0.3, 0.7, gain) + between(0.05, 0.2, spread) * slow(1)) * seen
    hand += 0.1 * bias + between(0.1, 0.4, wander) * slow(right.shape[1])
    return size * (hand + between(0.04, 0.15, noise) * rng.normal(size=hand.shape))


def improved(labels, right, share):
    """The labels of a teacher who has lost this share of their error."""
    return labels + share * (right - labels)


DESIGN = [joystick, wheel, anticipating, tapping, holding, sticking, drifting]
