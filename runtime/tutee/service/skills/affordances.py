"""Remembers what each skill did to the objects that it was aimed at, and predicts from that."""

from msgspec import Struct, structs

from tutee.errors import InputError
from tutee.plans.affordances import (
    REMEMBERED,
    Affordances,
    AffordanceTrial,
    TargetFeatures,
    trial_of,
)
from tutee.plans.situation import Event
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.core.storage import Storage
from tutee.service.skills.library import SkillLibrary
from tutee.service.skills.relative_motions import RelativeMotions
from tutee.service.skills.situation_observer import SituationObserver


class StoredTrials(Struct):
    trials: list[AffordanceTrial]


class AffordanceMemory:
    """Owns the trials. They belong to a version: a renamed skill keeps them, and one that is
    taught again does not."""

    def __init__(
        self,
        library: SkillLibrary,
        relative_motions: RelativeMotions,
        observer: SituationObserver,
        storage: Storage,
    ) -> None:
        self._skills, self._relative_motions = library.entries, relative_motions
        self._observer, self._storage = observer, storage
        self._entries = storage.entries("trials", StoredTrials)

    async def model(self, with_demonstrations: bool = True) -> Affordances:
        trials = [trial for name in self._skills for trial in self._trials(name)]
        known = await self._relative_motions.by_skill() if with_demonstrations else {}
        shown = (relative.trial(name) for name, relative in known.items())
        transfers = await self._relative_motions.transfers() if with_demonstrations else {}
        return Affordances([*filter(None, shown), *trials], transfers)

    @method("affordance.predict", Access.VIEW)
    async def predict(self, at: Name) -> dict[str, dict[str, float]]:
        """Predicts what each skill would do to this object, with a probability for each effect."""
        model, scene = await self.model(), self._observer.observe()
        if at not in scene.things:
            raise InputError(f"No object called {at} is in view.", "missing_object")
        chances = {name: model.predict(name, TargetFeatures.of(scene, at)) for name in self._skills}
        return {name: effects for name, effects in chances.items() if effects}

    async def learn_from(self, events: list[Event]) -> None:
        trials = [t for t in map(trial_of, events) if t and t.action in self._skills]
        edits = []
        for name in {trial.action for trial in trials}:
            kept = [*self._trials(name), *(t for t in trials if t.action == name)][-REMEMBERED:]
            key = str(self._skills[name].version)
            edits.append(self._entries.edit(key, StoredTrials(kept), undoable=False))
        await self._storage.note(*edits)

    def _trials(self, skill: str) -> list[AffordanceTrial]:
        known = self._entries.get(str(self._skills[skill].version), StoredTrials([]))
        return [t if t.action == skill else structs.replace(t, action=skill) for t in known.trials]
