"""Finds where other readings of the demonstrations would act otherwise, in the scene at hand."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import structs

from tutee.errors import InputError
from tutee.plans import steps as s
from tutee.plans.doubts import Doubt, Rivals
from tutee.plans.situation import Roles, Situation


class RivalCheck:
    """Owns the choices among identical targets that the teacher has made during one run."""

    def __init__(self, doubts: Iterable[Doubt]) -> None:
        self._rivals: dict[s.Step, Rivals] = {}
        self._settled: dict[tuple[s.Step, frozenset[str]], str] = {}
        for doubt in (each for each in doubts if isinstance(each, Rivals)):
            self._rivals[doubt.chosen] = doubt.merged(self._rivals.get(doubt.chosen))

    def _of(self, step: s.Step) -> Rivals:
        """A loop keeps its rivals when exceptions are added to it, as a correction does."""
        outline = s.outline(step)
        while outline not in self._rivals and isinstance(outline, s.Each) and outline.thing.without:
            wider = structs.replace(outline.thing, without=outline.thing.without[:-1])
            outline = structs.replace(outline, thing=wider)
        return self._rivals.get(outline) or Rivals(outline)

    def disputed_things(self, loop: s.Each, scene: Situation, roles: Roles) -> list[str]:
        """Those that some readings would take, and others leave."""
        rivals, disputed = self._of(loop), set[str]()
        if not isinstance(chosen := rivals.chosen, s.Each) or not rivals.others:
            return []
        own = set(scene.find(chosen.thing, roles))
        for other in (each for each in rivals.others if isinstance(each, s.Each)):
            disputed |= own.symmetric_difference(scene.find(other.thing, roles))
        allowed = scene.find(s.Which(without=loop.thing.without[len(chosen.thing.without) :]))
        return [n for n in allowed if n in disputed and scene.appearances[n].kind in rivals.kinds]

    def dispute_order(self, loop: s.Each, scene: Situation, it: str, left: Iterable[str]) -> bool:
        loops = (each for each in self._of(loop).others if isinstance(each, s.Each))
        orders = [each.order for each in loops if each.order and each.order != loop.order]
        names = [it, *left] if orders else []
        return any(it not in scene.foremost(names, order) for order in orders)

    def dispute_test(self, step: s.Step, scene: Situation, roles: Roles, holds: bool) -> bool:
        for other in self._of(step).others:
            with suppress(InputError):  # it has no say while its feature is not published
                if isinstance(other, s.If) and scene.holds(other.condition, roles) != holds:
                    return True
        return False

    def targets(self, step: s.Run, scene: Situation, roles: Roles, found: list[str]) -> list[str]:
        """The first `found` if it is beyond doubt. Otherwise, those to offer the teacher."""
        rivals = self._of(step)
        choices = list(found if rivals.is_single else found[:1])
        for other in rivals.others if found else ():
            if isinstance(other, s.Run) and isinstance(which := other.target, s.Which):
                theirs = scene.aims(which, scene.targets(which, roles), roles.it)
                if theirs and {*theirs}.isdisjoint(choices):
                    choices.append(theirs[0])
        settled = self._settled.get((rivals.chosen, frozenset(choices)))
        return [settled] if settled else choices

    def settle(self, step: s.Run, choices: Sequence[str], name: str) -> None:
        """The choice stands for the rest of the run, unless it could turn on the thing in hand."""
        if not (rivals := self._of(step)).others:
            self._settled[rivals.chosen, frozenset(choices)] = name
