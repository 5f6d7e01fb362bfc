"""Simulated people who judge a trial by its true cost, given as a share of the taught skill's.

One answer in ten is a slip, one in ten is not given (None), and they lean towards praise.
"""

import numpy as np

SLIPS = GAPS = 0.1


class Critic:
    """The first family: steady, with a fixed scale and a Boltzmann choice."""

    def __init__(self, rng):
        self.rng = rng

    def rate(self, cost):
        """From 1 to 5."""
        if (luck := self.rng.random()) < GAPS:
            return None
        if luck < GAPS + SLIPS:
            return int(self.rng.integers(1, 6))
        return int(np.clip(np.rint(5.3 - 2.5 * np.sqrt(cost) + 0.3 * self.rng.normal()), 1, 5))

    def prefer(self, first, second):
        """1 if the second was better, -1 if the first was, and 0 if they were the same."""
        if (luck := self.rng.random()) < GAPS:
            return None
        felt = np.sqrt(first) - np.sqrt(second) + 0.01 + 0.03 * self.rng.logistic()
        choice = 0 if abs(felt) < 0.02 else int(np.sign(felt))
        return -choice if luck < GAPS + SLIPS else choice


class Moody(Critic):
    """The second family, written after the method. They expect more as it improves, remember the
    first of a pair poorly and favour the second, and their slips are praise."""

    expected = 1.0

    def rate(self, cost):
        surprise = np.log((self.expected + 0.1) / (cost + 0.1))
        self.expected += 0.1 * (cost - self.expected)
        if (luck := self.rng.random()) < GAPS:
            return None
        rating = 3.4 + 1.5 * surprise + 0.4 * self.rng.normal() + 2 * (luck < GAPS + SLIPS)
        return int(np.clip(np.rint(rating), 1, 5))

    def prefer(self, first, second):
        if (luck := self.rng.random()) < GAPS:
            return None
        felt = np.log((first + 0.1) / (second + 0.1)) + 0.05 + 0.2 * self.rng.normal()
        return 1 if luck < GAPS + SLIPS else 0 if abs(felt) < 0.1 else int(np.sign(felt))
