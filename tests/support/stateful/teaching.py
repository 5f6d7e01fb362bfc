"""Actions that change what is stored."""

from tests.daemon import HOME_POSE, sweep
from tests.support.stateful.actions import action, is_free
from tests.support.stateful.trial import PLACES, PLANS, SKILLS, Trial


class Teaching(Trial):
    @action(6)
    def teach(self, skill=None):
        demos = {each["skill"]: each["demos"] for each in self.stored["skills"]}
        skill = skill or self.rng.choice([x for x in SKILLS if x not in demos] or SKILLS)
        if demos.get(skill, 0) > 1:
            self.change("skill.forget", skill=skill)
        demo = sweep(0.3, change=self.near_home() - HOME_POSE, rate=50)
        if taught := self.change("demo.add", skill=skill, **demo):
            self.taught.append((taught, demo["positions"][-1].tolist()))
        return taught

    @action(1.5, is_free)
    def teach_under_a_plan(self):
        """A skill changes before the plan comes to it, perhaps during a pause."""
        skill = self.rng.choice(SKILLS)
        steps = [{"kind": "gripper", "opening": self.rng.random()}, {"kind": "run", "name": skill}]
        if not self.request_motion("macro.do", steps=steps):
            return False
        self.seen.check()
        is_paused = self.rng.random() < 0.5 and self.pause()
        taught = self.teach(skill)
        if is_paused:
            self.resume()
        self.seen.check()
        return self.let_it_run() and taught

    @action(12)
    def edit(self):
        rng, stored = self.rng, self.stored
        if rng.random() < 0.3:
            self.call("teacher.set", teacher=rng.choice(["first", "second"]))
        place = rng.choice([x for x in PLACES if x not in stored["places"]] or PLACES)
        plan = rng.choice([x for x in PLANS if x not in stored["macros"]] or PLANS)
        edits = [
            ("place.remember", {"place": place}),
            ("macro.define", {"macro": plan, "steps": self.plan_steps()}),
            ("world.obstacle", {"name": "far", "centre": [2, 2, rng.random()], "radius": 0.1}),
            ("world.clear", {"name": "far"}),
            ("place.forget", {"place": place}),
            ("skill.forget", {"skill": rng.choice(SKILLS)}),
        ]
        if place not in stored["places"] or plan not in stored["macros"]:
            method, params = edits[place in stored["places"]]
        else:
            method, params = rng.choices(edits, [4, 4, 3, 2, 1, 1])[0]
        return self.change(method, **params) is not None

    @action(8)
    def undo(self):
        """Whatever an undo or a redo takes away, undoing that brings back."""
        rng, before = self.rng, self.stored
        changes = [x for x in self.own.call("history.list", limit=6) if x["teacher"] != "owner"]
        method, params = rng.choice(["history.undo", "history.undo", "history.redo"]), {}
        if changes and rng.random() < 0.6:
            change = rng.choice(changes)
            method, params = (
                f"history.{'redo' if change['undone'] else 'undo'}",
                {"change": change["id"]},
            )
        if undone := self.change(method, **params):
            assert self.stored["obstacles"] == before["obstacles"], "an undo changed the obstacles"
            if rng.random() < 0.5:
                changes = self.own.call("history.list", limit=6)
                newest = next(each for each in changes if each["kind"] in ("undo", "redo"))
                assert self.change("history.undo", change=newest["id"]), self.refusal
                assert self.stored == before, "an undo could not be taken back"
            self.check_nothing_lost(self.taught[-1:])
        return undone
