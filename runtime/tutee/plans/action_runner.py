"""Carries out one step of a plan: finds its target, checks what it needs, and then its effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import structs

from tutee.errors import DeclinedError, InputError, TuteeError
from tutee.plans import steps as s
from tutee.plans.affordances import HELD, HOPELESS, Affordances, TargetFeatures, Transfer
from tutee.plans.checkpoint import Checkpoint
from tutee.plans.environment import ActionFailedError, Environment
from tutee.plans.feature_states import StateWatch
from tutee.plans.recovery import Failure, StepError
from tutee.plans.rival_check import RivalCheck
from tutee.plans.situation import Event, Roles, Situation
from tutee.plans.target_descriptions import lasting
from tutee.plans.wording import Wording

MAX_ACTIONS = 1000  # in one run, whatever its loops say


@dataclass
class ActionRunner:
    """Owns one run's count of actions. A step that cannot be done raises StepError."""

    environment: Environment
    checkpoint: Checkpoint
    affordances: Affordances
    rivals: RivalCheck
    states: StateWatch
    say: Wording
    prefer: Callable[[str], float]
    is_overridden: bool = False  # the teacher has said to try, however hopeless it seems
    _count: int = 0

    async def wait(self, number: str, step: s.Wait, roles: Roles) -> None:
        checkpoint, test, roles = self.checkpoint, step.condition, self.checkpoint.with_used(roles)
        last_ended = checkpoint.waited_at.get(number, checkpoint.began_at or 0)
        needs_change = step.anew and checkpoint.acted_at >= (checkpoint.began_at or 0)
        # A number changes all the time, so only a word's change shows that it was false.
        is_word = isinstance(test, s.Reads) and not (test.above or test.below)

        def is_over() -> bool:
            try:
                holds = test and self.environment.observe().holds(test, roles)
            except InputError:  # nothing is published just now
                holds = False
            if not test or not holds:
                checkpoint[number].was_false = True
                return False
            at, changed_at = self.environment.published(test, roles)
            was_false = checkpoint[number].was_false or (is_word and changed_at > last_ended)
            return at >= checkpoint.acted_at and (was_false or not needs_change)

        if not await self.environment.wait(number, step, is_over) and test:
            words = self.say.condition(test, roles.it)
            text = self.say("timed_out", seconds=step.timeout, condition=words)
            raise StepError("endless", test, text, number, roles)
        checkpoint.waited_at[number] = self.environment.now()

    async def put(self, number: str, step: s.Put, roles: Roles) -> None:
        load = await self._target(number, s.Run("put", target=step.thing), roles)
        own, other = Roles(load), step.other
        if isinstance(other, str):
            other = s.Which(name=await self._target(number, s.Run("put", target=other), roles))
        placed = s.Placed(s.IT, step.relation, lasting(other))
        if self.all_hold(number, [placed], own):
            self.checkpoint.expect(load, load, [(placed,)])
            return
        # Both skills are chosen first, so that nothing is picked up in vain.
        target = await self._target(number, s.Run("put", target=other), own)
        scene = self.environment.observe()
        if step.relation == "on" and not (other.grid or scene.is_hollow(target)):
            target = scene.top_of(target, but=load)
        needs = (s.Holding(negated=True), s.Covered(s.IT, negated=True))
        if not (other.grid or scene.held) and load in scene.things:
            transfer = Transfer(scene.appearances[load].kind, step.relation, target)
            if name := self.affordances.action_for(transfer):
                await self.skill(number, s.Run(name, step.speed, 1, s.IT, needs, (placed,)), own)
                return
        name = self._likeliest(number, step.relation, Roles(load, target))
        there = s.Which(name=target, grid=other.grid)
        release = s.Run(name, step.speed, 1, there, (s.Holding(s.IT),), (placed,))
        if self.environment.observe().held != load:
            self._require(number, "put", needs, Roles(load, load))
            name = self._likeliest(number, HELD, Roles(load, load))
            await self.skill(number, s.Run(name, step.speed, 1, s.IT, (), (s.Holding(s.IT),)), own)
        start = other.grid and (*other.grid.start, 0.0)  # the skill would put it on the object
        await self.skill(number, structs.replace(release, shift=start), own)

    def _likeliest(self, number: str, effect: str, roles: Roles) -> str:
        target, load = roles.that or "", None if effect == HELD else roles.it
        ranked = self.affordances.ranked(
            effect, TargetFeatures.of(self.environment.observe(), target, load)
        )
        if ranked and (ranked[0][1] >= HOPELESS or self.is_overridden):
            return ranked[0][0]
        if effect == HELD:
            text = self.say("no_skill_to_pick", name=target)
        else:
            text = self.say("no_skill_to_put", relation=self.say.relation(effect), name=target)
        raise StepError("failed", ranked[0][0] if ranked else "put", text, number, roles)

    async def skill(self, number: str, step: s.Run, roles: Roles) -> None:
        if step.gives and self.all_hold(number, step.gives, roles):
            return
        target = await self._target(number, step, roles) if step.target else None
        aimed = roles._replace(that=target or roles.that)
        self._require(number, step.name, step.needs, aimed)
        before = self.environment.observe()
        effect = None if self.is_overridden else _effect(step)
        case = TargetFeatures.of(before, target) if target in before.things else None
        if effect and case and self.affordances.is_hopeless(step.name, effect, case):
            text = self.say("hopeless", skill=step.name, name=target)
            raise StepError("failed", step.name, text, number, aimed)
        action = s.Run(step.name, step.speed, 1, target, shift=_shift(step, target, before))
        await self.act(number, [action], aimed, bool(step.gives))
        after = self.environment.observe()
        self._note(step, Event(action, before, after))
        if roles.it and roles.it not in after.things:
            return  # it has gone out of sight, as things in a bin do
        for test in step.gives:
            if not self.all_hold(number, [test], roles, after):
                words = self.say.condition(s.opposite(test), roles.it)
                text = self.say("no_effect", skill=step.name, condition=words)
                raise StepError("failed", step.name, text, number, aimed)

    def _note(self, step: s.Run, event: Event) -> None:
        """What the goal check is to look for."""
        if event.target:
            self.checkpoint.used.add((step.name, event.target))
        if event.grasped:
            self.checkpoint.forget_place(event.grasped)
        grid = step.target.grid if isinstance(step.target, s.Which) else None
        if load := event.released:
            relation: s.Relation = event.placed[0] if event.placed else "on"
            other = event.placed[1] if event.placed and not grid else event.target
            there = s.Placed(s.IT, relation, s.Which(name=other, grid=grid))
            self.checkpoint.expect(load, load, [(there,)] if grid or event.placed else [])

    async def act(
        self, number: str, actions: list[s.Action], roles: Roles, is_checked: bool = False
    ) -> None:
        state, first = self.checkpoint[number], actions[0]
        about = first.name if isinstance(first, s.Run) else ""
        if state.begun and not is_checked:
            state.begun = False
            text = self.say("interrupted", steps=self.say.steps(actions))
            if not await self.environment.consult(
                Failure("interrupted", about, text, number, roles)
            ):
                return
        await self._check_states(first)
        self._count += len(actions)
        if self._count > MAX_ACTIONS:
            raise TuteeError("too_large", f"One run does at most {MAX_ACTIONS} steps.")
        state.begun, self.is_overridden = True, False
        self.checkpoint.acted_at = self.environment.now()
        try:
            await self.environment.act(number, actions)
        except ActionFailedError as error:
            state.begun = False
            text = self.say("failed", step=self.say.heading(first), reason=error)
            raise StepError("failed", about, text, number, roles) from error
        state.begun = False
        if isinstance(first, s.SetSignal):
            signals = self.checkpoint.signals
            (signals.add if first.on else signals.discard)(first.signal)

    async def _check_states(self, action: s.Action) -> None:
        """Asks if a feature, such as an alarm, has just taken a value that was never shown."""
        for name, value in self.states.departures(self.environment.observe().features):
            state, what = self.say.condition(s.Reads(name, value)), self.say.heading(action)
            if not await self.environment.confirm(
                self.say("unseen", state=state, what=what), action
            ):
                raise DeclinedError

    async def _target(self, number: str, step: s.Run, roles: Roles) -> str:
        which, chosen = step.target or "", self.checkpoint.chosen
        if isinstance(which, str):
            if which not in chosen:
                chosen[which] = await self.environment.choose(which)
            return chosen[which]
        scene, roles = self.environment.observe(), self.checkpoint.with_used(roles)
        found = sorted(scene.targets(which, roles), key=lambda name: name in scene.above)
        found = sorted(scene.aims(which, found, roles.it), key=self.prefer)
        if len(choices := self.rivals.targets(step, scene, roles, found)) == 1:
            return choices[0]
        for name in choices:
            what = self.say.heading(s.Run(step.name, target=name))
            if await self.environment.confirm(self.say("unsure", what=what), step):
                self.rivals.settle(step, choices, name)
                return name
        key = "not_found_for" if roles.it and not which.role else "not_found"
        text = self.say(key, thing=self.say.thing(which, "a", roles.it), name=roles.it)
        raise StepError("missing", step.name, text, number, roles)

    def _require(self, number: str, skill: str, needs: Sequence[s.Condition], roles: Roles) -> None:
        for test in needs:
            if not self.all_hold(number, [test], roles):
                words = self.say.condition(s.opposite(test), roles.it, roles.that)
                text = self.say("unready", skill=skill, condition=words)
                raise StepError("unready", test, text, number, roles)

    def all_hold(
        self,
        number: str,
        tests: Sequence[s.Condition],
        roles: Roles,
        scene: Situation | None = None,
    ) -> bool:
        scene = scene or self.environment.observe()
        try:
            return all(scene.holds(test, roles) for test in tests)
        except InputError as error:
            raise StepError("missing", "sight", str(error), number, roles) from error


def _shift(step: s.Run, target: str | None, scene: Situation) -> tuple[float, float, float] | None:
    """With a grid, the skill puts a thing in the first cell, and is shifted for the others."""
    grid = step.target.grid if isinstance(step.target, s.Which) else None
    if not (grid and target and (cell := scene.free_cell(target, grid))):
        return step.shift
    x, y, z = step.shift or (0, 0, 0)
    return x + cell[0] - grid.start[0], y + cell[1] - grid.start[1], z + cell[2] * grid.rise


def _effect(step: s.Run) -> str | None:
    """What it is for, as affordances name it."""
    match step.gives:
        case (s.Holding(negated=False), *_):
            return HELD
        case (s.Placed(relation=relation, negated=False, other=s.Which(grid=None)), *_):
            return relation
    return None
