"""Tasks of many steps, each with the rule or the costs that its teacher has in mind."""

import itertools
import math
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


class Maze:
    """Three rooms, with a reward at the far corner only. Solved when the greedy policy gets there
    from each of three starts, by a way at most four steps longer than the shortest."""

    features, actions = ("x", "y"), ("east", "north", "west", "south")
    ranges: ClassVar = {"x": (0, 8), "y": (0, 8)}
    pace, longest = 1.0, 100
    starts, goal = ((0.0, 0.0), (0.0, 1.0), (1.0, 0.0)), (8.0, 8.0)

    def __init__(self, seed):
        self.dice, self.state = random.Random(seed), self.starts[0]
        doors = {x: self.dice.randrange(9) for x in (3, 6)}
        cells = itertools.product(map(float, range(9)), repeat=2)
        self.free = {(x, y) for x, y in cells if doors.get(x, y) == y}
        self.to_go = {self.goal: 0}
        for cell in (queue := [self.goal]):
            for near in {self._after(cell, action) for action in range(4)} - self.to_go.keys():
                self.to_go[near] = self.to_go[cell] + 1
                queue.append(near)

    def _after(self, state, action):
        x, y = ((1, 0), (0, 1), (-1, 0), (0, -1))[action]
        return there if (there := (state[0] + x, state[1] + y)) in self.free else state

    def reset(self):
        self.state = self.dice.choice(self.starts)
        return self.state

    def step(self, action):
        self.state = self._after(self.state, action)
        return self.state, float(self.state == self.goal), self.state == self.goal

    def right(self, state):
        return min(range(4), key=lambda action: self.to_go[self._after(state, action)])

    def is_solved_by(self, policy):
        for self.state in self.starts:  # noqa: B020
            steps = range(self.to_go[self.state] + 4)
            if not any(self.step(policy(self.state))[2] for _ in steps):
                return False
        return True


class Field:
    """A random field, crossed to its far corner. The teacher has costs for mud and stones."""

    features, actions = ("x", "y", "mud", "stones", "time"), ("east", "north", "west", "south")
    side, longest = 6, 60
    ranges: ClassVar = {"x": (0, 5), "y": (0, 5), "mud": (0, 1), "stones": (0, 1), "time": (0, 1)}

    def __init__(self, seed):
        self.dice = random.Random(seed)
        cells = itertools.product(range(self.side), repeat=2)
        self.states = {
            cell: (*map(float, cell), *(float(self.dice.random() < 0.35) for _ in "ms"), 1.0)
            for cell in cells
        }
        self.costs = (0, 0, *self.dice.sample([self.dice.uniform(3, 8), self.dice.random()], 2), 1)
        self.goal = self.states[self.side - 1, self.side - 1]

    def after(self, state, action):
        step = ((1, 0), (0, 1), (-1, 0), (0, -1))[action]
        return self.states.get((state[0] + step[0], state[1] + step[1]), state)

    def cost(self, states, costs=None):
        return sum(
            c * x for state in states for c, x in zip(costs or self.costs, state, strict=True)
        )

    def best_way(self, start, costs=None):
        """The states of the cheapest way to the goal, of at most 14 steps."""
        ways = {start: (0, [start])}
        for _ in range(14):
            for state, (spent, way) in list(ways.items()):
                for there in (self.after(state, x) for x in range(4) if state != self.goal):
                    total = spent + self.cost([there], costs)
                    if there not in way and total < ways.get(there, (math.inf,))[0]:
                        ways[there] = total, [*way, there]
        return ways.get(self.goal, (0, None))[1]

    def start(self):
        return self.states[self.dice.randrange(3), self.dice.randrange(3)]

    def wander(self):
        """One episode of random actions, as (state, action, the next state)."""
        state, steps = self.start(), []
        while len(steps) < self.longest and state != self.goal:
            action = self.dice.choices(range(4), (3, 3, 2, 2))[0]
            steps.append((state, action, state := self.after(state, action)))
        return steps
