"""Actions that rest on force or sight, each with a random interruption in its middle."""

from contextlib import contextmanager

import numpy as np

from tests.daemon import HOME_POSE
from tests.support.builtin_wipe import TABLE
from tests.support.stateful.actions import action, is_enabled
from tests.support.stateful.trial import CUP, Trial
from tests.support.tabletop import ARM
from tutee.robots.description import FORCE_LIMIT

STIFFNESS = 5000  # N/m of the table


def is_clear(seen):
    is_alone = not (seen.run or seen.is_covered or seen.is_autonomous or seen.is_disk_full)
    return is_enabled(seen) and seen.is_idle and is_alone


class Sensing(Trial):
    def go_home(self):
        return self.outcome(self.request_motion("robot.move", positions=HOME_POSE, speed=4))

    def outcome(self, run):
        """Whether it was done. One that waits is stopped."""
        self.seen.wait_until(lambda: self.seen.is_idle)
        if self.seen.run:
            self.call("robot.stop")
            self.expect_stop()
        return run and self.own.call("run.get", run=run, ticks=False)["outcome"] == "done"

    @contextmanager
    def table(self):
        """The planner does not know of it."""
        self.call("sim.surfaces", surfaces=[{"point": [0, 0, TABLE], "stiffness": STIFFNESS}])
        yield
        self.call("sim.surfaces", surfaces=[])

    def press(self, method, /, **params):
        """A run that meets the table, and may be interrupted there. Gives whether it was done, and
        the force in each tick."""
        seen = self.seen
        if not (run := self.request_motion(method, **params)):
            return False, []
        seen.wait_until(lambda: seen.is_idle or seen.status["robot"]["force"][2] > 3)
        self.rng.choice([self.watch, self.stop, self.undo, self.pause_and_lift])()
        is_done = self.outcome(run)
        measured = np.reshape(self.own.call("run.get", run=run)["measured"], (-1, 6))
        forces = STIFFNESS * (TABLE - ARM.forward(np.r_[[HOME_POSE], measured])[:, 2])
        assert forces.max() < FORCE_LIMIT, "it passed the force limit"
        return is_done, forces

    def pause_and_lift(self):
        seen = self.seen
        self.call("run.pause")
        seen.wait_until(lambda: seen.is_idle)
        if seen.run.get("paused"):
            self.request_motion("robot.nudge", offset=[0, 0, 0.02], speed=4)
            seen.wait_until(lambda: seen.is_idle)
            self.resume()
            seen.wait_until(lambda: seen.is_idle)
            self.approve()

    def approve(self):
        if question := self.seen.run.get("question"):
            self.call("question.answer", question=question, answer="yes")
            self.permit_by_answer()

    @action(1, is_clear, 0)
    def crash(self):
        if not self.go_home():
            return False
        with self.table():
            is_done, forces = self.press("robot.nudge", offset=[0, 0, -0.05], speed=0.3)
        assert not is_done, "a move went through the table"
        return len(forces)

    @action(1, is_clear, 0)
    def touch(self):
        if not self.go_home():
            return False
        force = self.rng.uniform(5, 40)
        with self.table():
            is_done, forces = self.press("robot.touch", direction=[0, 0, -1], force=force)
        assert not is_done or abs(forces[-1] / force - 1) < 0.2, "a touch missed its force"
        return len(forces)

    @action(0.5, is_clear, 0)
    def wipe(self):
        if not self.go_home():
            return False
        with self.table():
            is_done, forces = self.press("skill.play", skill="wipe")
        assert not is_done or 25 < forces.max() < 45, "a wipe missed its force"
        return len(forces)

    @action(1, is_clear, 0)
    def lose_sight(self):
        """Before a run, during it, or during its pause. No yes lets it go on."""
        seen, when = self.seen, self.rng.choice(["before", "during", "paused"])
        if not self.go_home():
            return False
        self.call("world.publish", name="cup", pose=CUP, fixed=when != "before", age=5)
        run = self.request_motion("skill.play", skill="fetch", speed=0.01)
        seen.check()
        is_paused = when == "paused" and self.pause()
        self.call("world.publish", name="cup", pose=CUP, age=5)
        seen.wait_until(lambda: seen.is_idle)
        ticks = run and len(self.own.call("run.get", run=run)["time"])
        if is_paused:
            self.resume()
        for _ in range(2):
            seen.wait_until(lambda: seen.is_idle)
            self.approve()
        assert not self.outcome(run), "a skill was done with its target out of sight"
        assert not run or len(self.own.call("run.get", run=run)["time"]) == ticks, "it moved blind"
        self.call("world.forget", name="cup")
        return run
