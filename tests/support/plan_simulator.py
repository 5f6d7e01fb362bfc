"""The real executor on the simulated table, with a simulated clock and no arm."""

import asyncio
import heapq
import itertools

import numpy as np
from msgspec.structs import replace

from tutee.plans import steps as s
from tutee.plans.affordances import Affordances, trial_of
from tutee.plans.doubts import warning_among
from tutee.plans.environment import ActionFailedError, Published
from tutee.plans.interpreter import Interpreter
from tutee.plans.situation import Event, Situation
from tutee.plans.table import Table
from tutee.plans.waits import PauseTracker

# Where each skill lets go, from its target.
RELEASES = {
    "place": (0, 0, 0.06),
    "lay left": (0, 0.11, 0.02),
    "lay right": (0, -0.11, 0.02),
    "lay behind": (0.11, 0, 0.02),
}
APPROACH = RETREAT = 0.5  # seconds before and after a skill's effect


class AskedError(Exception):
    """The robot needed its teacher."""


class Bench:
    """`skills` adds others: name -> function(bench, target). Skills land within `noise` metres."""

    def __init__(self, items, features=None, skills=None, answers=(), noise=0.002, seed=0):
        self.items, self.table = items, Table(items)
        self.clock, self.watchers, self.damage = 0.0, [], []
        self._due, self._serial = [], itertools.count()
        self.features, self.skills = dict(features or {}), skills or {}
        self.answers, self.asked = list(answers), []
        self.events, self.trials, self.affordances = [], [], Affordances()
        self._noise, self._rng, self._seen = noise, np.random.default_rng(seed), None
        self._pause, self._published, self.check = PauseTracker(0, self.features), {}, None

    def observe(self):
        if self._seen is None:
            self._seen = Situation(
                self.table.situation().things, self.table.held, dict(self.features)
            )
        return self._seen

    def forget_scene(self):
        self._seen = None

    def publish(self, **features):
        for name, value in features.items():
            is_same = name in self._published and self.features[name] == value
            changed_at = self._published[name].changed_at if is_same else self.clock
            self._published[name] = Published(self.clock, changed_at)
        self.features.update(features)
        self._pause.see(self.clock, features)
        self.forget_scene()

    def later(self, seconds, happen, is_background=False):
        heapq.heappush(self._due, (self.clock + seconds, next(self._serial), happen, is_background))

    def advance(self, seconds):
        end = self.clock + seconds
        while self._due and self._due[0][0] <= end:
            self.clock, _, happen, _ = heapq.heappop(self._due)
            happen()
        self.clock = end

    def idle(self):
        """Until the machines have nothing more to do."""
        while due := [at for at, *_, is_background in self._due if not is_background]:
            self.advance(max(due) - self.clock + 1e-6)

    def do(self, skill, target=None, shift=None):
        """Whether it worked."""
        before, table, worked = self.observe(), self.table, True
        pause = self._pause.until(self.clock)
        self.advance(APPROACH)
        tool = np.add(table.places.get(target, 0), self._rng.uniform(-1, 1, 3) * self._noise)
        tool += shift or 0
        if skill == "pick":
            table.open()
            tool = np.array(table.places[target])  # or it takes a neighbour in the same bin
            worked = table.close(tool.tolist())
        elif skill in RELEASES:
            table.carry((tool + RELEASES[skill]).tolist())
            table.open()
        elif skill == "wipe" and target not in before.above:
            dish = table.items[target]
            table.items[target] = replace(dish, attributes=dish.attributes | {"dirty": "no"})
        elif skill in self.skills:
            self.skills[skill](self, target)
        table.carry((tool + (0, 0, 0.1)).tolist())  # noqa: RUF005
        for watch in self.watchers:
            watch()
        self.advance(RETREAT)
        self.forget_scene()
        event = Event(s.Run(skill, target=target), before, self.observe(), pause)
        self._pause = PauseTracker(self.clock, self.features)
        self.events += [event] * worked
        if trial := trial_of(event):
            self.trials.append(trial)
            self.affordances.add(trial)
        return worked

    def show(self, commands):
        """The events of (skill, target) pairs, or of skills' names."""
        first = len(self.events)
        for command in commands:
            self.advance(self._rng.uniform(0.2, 1.0))  # the teacher's reaction
            self.do(*([command] if isinstance(command, str) else command))
        return self.events[first:]

    def run(self, steps, **knowledge):
        self.check = asyncio.run(Interpreter(self, **knowledge).run(steps))
        return self

    def run_learned(self, plan):
        if warning := warning_among(plan.doubts):
            raise AskedError(warning)
        return self.run(plan.steps, doubts=plan.doubts, ends=[plan.end], states=plan.states)

    @property
    def done(self):
        return [" ".join(filter(None, (e.action.name, e.action.target))) for e in self.events]

    async def act(self, step, actions):
        for action in actions:
            if not self.do(action.name, action.target, action.shift):
                raise ActionFailedError("The gripper closed on nothing.")

    def now(self):
        return self.clock

    def published(self, test, roles):
        return self._published.get(getattr(test, "feature", None), Published())

    async def wait(self, step, wait, is_over):
        end = self.clock + (wait.seconds or wait.timeout)
        while not is_over():
            if self.clock >= end:
                return False
            self.advance(min(self._due[0][0] if self._due else end, end) - self.clock + 1e-6)
        return True

    async def choose(self, words):
        return self.observe().find(s.Which(words))[0]

    async def confirm(self, text, step):
        return await self.consult(text)

    async def consult(self, failure):
        self.asked.append(failure)
        if not self.answers:
            raise AskedError(failure)
        return self.answers.pop(0)


def demonstrations(job, rng, count=3):
    scenes = [job.scene(rng, 0) for _ in range(count)]
    return [Bench(items).show(job.teach(items, rng)) for items in scenes]


def completes(job, steps, items, **knowledge):
    """Alone, that is: a question counts as a failure."""
    try:
        return job.complete(Bench(items).run(steps, **knowledge).table, items)
    except AskedError:
        return False
