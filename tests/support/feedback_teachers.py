"""Simulated people who praise, point and compare: late, with gaps, errors and a kind bias."""

import math
import random

WORDS = ("zig", "zag", "hup", "bo", "wee", "tak", "lo", "nim")


class Critic:
    """Judges single actions, and looks away now and then."""

    errors = 0.1
    leniency = 0.3  # the share of complaints that are kept back

    def __init__(self, seed, rate):
        """`rate` is the share of actions that get a verdict while they are looking."""
        self.dice, self.rate, self.looking = random.Random(seed), rate, True

    def judge(self, right):
        """(seconds after the action began, +1 or -1), or None."""
        dice = self.dice
        if dice.random() < (0.02 if self.looking else 0.08):
            self.looking = not self.looking
        if not self.looking or dice.random() > self.rate:
            return None
        good = right != (dice.random() < self.errors)
        if not good and dice.random() < self.leniency:
            return None
        return dice.uniform(0.25, 0.85), 1.0 if good else -1.0

    def meanings(self, actions):
        return dict(zip(WORDS, range(actions), strict=False))

    def point(self, right, actions):
        """A word of their own for the right action, or None."""
        if not self.looking or self.dice.random() > 0.8:
            return None
        meant = self.dice.randrange(actions) if self.dice.random() < self.errors else right
        return self.dice.choice([w for w, a in self.meanings(actions).items() if a == meant])

    def prefers_first(self, lead):
        """`lead` is how much better the first is, in deviations. None is no answer."""
        if self.dice.random() < 0.05:
            return None
        return (self.dice.random() < 1 / (1 + math.exp(-5 * lead))) != (self.dice.random() < 0.1)


class Tiring(Critic):
    """Written after the learners. Each has a reaction time of their own, with a long
    tail; they tire, slip in bursts, praise what they should not, and have two words for one thing.
    """

    def __init__(self, seed, rate):
        super().__init__(seed, rate)
        self.reaction, self.seen, self.muddled = self.dice.uniform(0.35, 0.65), 0, False

    def _slips(self):
        self.muddled = self.dice.random() < (0.4 if self.muddled else 0.067)  # 10% in all
        return self.muddled

    def judge(self, right):
        dice = self.dice
        self.seen += 1
        self.looking = self.seen % 60 < 50
        keenness = 0.6 + 0.4 * math.exp(-self.seen * self.rate / 100)
        if not self.looking or dice.random() > self.rate * keenness:
            return None
        good = right != self._slips() or dice.random() < 0.1
        return dice.lognormvariate(math.log(self.reaction), 0.35), 1.0 if good else -1.0

    def meanings(self, actions):
        return {word: index % actions for index, word in enumerate(WORDS[: actions + 2])}

    def prefers_first(self, lead):
        if abs(lead) < 0.1 and self.dice.random() < 0.5:
            return None
        return (lead + 0.1 + self.dice.gauss(0, 0.3) > 0) != self._slips()


FAMILIES = {"first teachers": Critic, "second teachers": Tiring}
