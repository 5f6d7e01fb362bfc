"""Writes out inner plans and repeats, so that anything missing shows before the arm moves."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.action_runner import MAX_ACTIONS
from tutee.service.core.names import Namespace, look_up

MAX_DEPTH = 20  # of plans, loops and branches
FASTEST, SLOWEST = 10.0, 0.01

Nesting = tuple[str | None, ...]  # the plans around a step; None for a loop or a branch


@dataclass
class Expansion:
    """Owns, for one request, the count of steps so far and the plans that they came from."""

    names: Namespace
    plans: Mapping[str, Sequence[s.Step]]
    skills: Collection[str]
    places: Collection[str]
    used: dict[str, None] = field(default_factory=dict)  # the outermost first
    _count: int = 0

    def expand(
        self,
        steps: Sequence[s.Step],
        inside: Nesting = (),
        speed: float = 1.0,
        target: s.Which | str | None = None,
    ) -> s.Steps:
        """`speed` and `target` are those that the plan around the steps was asked for with."""
        if len(inside) > MAX_DEPTH:
            raise InputError(
                f"That has over {MAX_DEPTH} levels of steps within steps.", "bad_macro"
            )
        return tuple(each for step in steps for each in self._step(step, inside, speed, target))

    def _step(
        self, step: s.Step, inside: Nesting, speed: float, target: s.Which | str | None
    ) -> s.Steps:
        if isinstance(step, s.WithSpeed):
            step = structs.replace(step, speed=min(max(step.speed * speed, SLOWEST), FASTEST))
        if isinstance(step, s.Run):
            return self._run(structs.replace(step, target=step.target or target), inside)
        self._count_step()
        if isinstance(step, s.GoTo):
            return (structs.replace(step, place=look_up(step.place, self.places, "place")),)
        branches = s.branches(step).items()
        inner = {name: self.expand(own, (*inside, None), speed, target) for name, own in branches}
        return (structs.replace(step, **inner),)

    def _run(self, step: s.Run, inside: Nesting) -> s.Steps:
        if step.times > 1:
            return self.expand([structs.replace(step, times=1)] * step.times, inside)
        name = self.names.find(step.name)
        if not (inner := self.plans.get(name)):
            self._count_step()
        if name in inside:
            raise InputError(f"{name} would contain itself.", "bad_macro")
        if inner is None:
            return (structs.replace(step, name=look_up(name, self.skills, "skill")),)
        self.used[name] = None
        return self.expand(inner, (*inside, name), step.speed, step.target)

    def _count_step(self) -> None:
        self._count += 1
        if self._count > MAX_ACTIONS:
            raise InputError(
                f"That is over {MAX_ACTIONS} steps. Repeat it fewer times.", "too_large"
            )
