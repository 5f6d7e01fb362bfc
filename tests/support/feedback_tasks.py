"""Two tasks of many steps, each with the rule that its teacher has in mind."""

import itertools
import random
from typing import ClassVar


class MountainCar:
    """Solved when the greedy policy reaches the flag from ten starts, in 130 steps on average."""

    features, actions = ("position", "velocity"), ("left", "coast", "right")
    ranges: ClassVar = {"position": (-1.2, 0.6), "velocity": (-0.07, 0.07)}
    pace, rate, longest = 0.15, 0.2, 200  # seconds a step; verdicts a step; steps an episode

    def __init__(self, seed):
        import gymnasium

        self.car = gymnasium.make("MountainCar-v0").unwrapped
        self.car.reset(seed=seed)

    def reset(self):
        return tuple(self.car.reset()[0].tolist())

    def step(self, action):
        state, reward, done, *_ = self.car.step(action)
        return tuple(state.tolist()), reward, done

    def right(self, state):
        return 2 if state[1] > 0 else 0

    def is_solved_by(self, policy):
        steps = 0
        for start in range(10):
            state = self.car.state = (-0.59 + 0.02 * start, 0.0)
            for _ in range(self.longest):
                state, _, done = self.step(policy(state))
                steps += 1
                if done:
                    break
            else:
                return False
        return steps <= 1300


class Sorting:
    """Fetch an object from one of three places, and put it in the place for its colour.

    Only the end is rewarded. Solved when the greedy policy sorts every object from every place.
    """

    features = ("colour", "size", "object", "hand")
    actions = ("left", "right", "pick", "place")
    ranges: ClassVar = {}
    pace, rate, longest = 2.0, 0.8, 12
    places = ("west", "middle", "east")
    bins: ClassVar = {"red": 0, "green": 1, "blue": 2}
    starts = tuple(itertools.product(bins, ("small", "large"), places, ["middle"]))

    def __init__(self, seed):
        self.dice, self.state = random.Random(seed), self.starts[0]

    def reset(self):
        self.state = self.dice.choice(self.starts)
        return self.state

    def step(self, action):
        colour, size, where, hand = self.state
        at = self.places.index(hand)
        if action == 3 and where == "held":
            return self.state, 1.0 if at == self.bins[colour] else -1.0, True
        if action == 2 and where == hand:
            where = "held"
        elif action < 2:
            hand = self.places[min(max(at + 2 * action - 1, 0), 2)]
        self.state = (colour, size, where, hand)
        return self.state, 0.0, False

    def right(self, state):
        colour, _, where, hand = state
        goal = self.bins[colour] if where == "held" else self.places.index(where)
        way = goal - self.places.index(hand)
        return int(way > 0) if way else 2 + (where == "held")

    def is_solved_by(self, policy):
        for self.state in self.starts:  # noqa: B020
            for _ in range(self.longest):
                _, reward, done = self.step(policy(self.state))
                if done:
                    break
            if reward <= 0:
                return False
        return True
