"""A skill that tutee 0.1.0 stored played by position alone, so it asks once before it presses."""

import asyncio

from msgspec import structs

from tutee.motion.contacts import Contact, describe
from tutee.planning import Planner
from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run
from tutee.service.core.questions import Question
from tutee.service.core.storage import Storage
from tutee.service.skills.force_fitting import with_force
from tutee.service.skills.library import SkillLibrary, SkillVersion


class ForceConsent:
    """Owns the answers, and the contacts that each version's unchecked effort shows."""

    def __init__(
        self, library: SkillLibrary, planner: Planner, executor: Executor, storage: Storage
    ) -> None:
        self._library, self._planner = library, planner
        self._executor, self._storage = executor, storage
        self._answers = storage.entries("force consent", bool)
        self._contacts: dict[int, list[Contact]] = {}

    async def as_played(self, version: SkillVersion, can_feel: bool) -> SkillVersion:
        """With those contacts, if they were accepted or can be asked about."""
        may_press = self._answers.get(version.lasting_key, can_feel)
        if may_press and (contacts := await self._shown_by(version)):
            return version._replace(skill=version.skill.with_contacts(contacts))
        return version

    async def ask(self, run: Run, version: SkillVersion) -> None:
        """For a version from `as_played`. A no ends the run."""
        name, key = version.name, version.lasting_key
        if key in self._answers or not (contacts := self._contacts.get(version.number)):
            return

        async def keep(answer: str) -> None:
            summary = f"{'letting' if answer == 'yes' else 'not letting'} {name} press"
            edit = self._answers.edit(key, answer == "yes")
            await self._storage.commit(summary, edit, subject=name)

        reason = (
            f"{name} was taught before tutee learned force. As it was shown, it "
            f"{describe(contacts)}."
        )
        question = Question.because(reason, "Do that from now on?")
        await self._executor.ask(run, question, on_answer=keep)

    async def _shown_by(self, version: SkillVersion) -> list[Contact]:
        told = version.fit.settings.force
        if version.skill.contacts or told.uses_unchecked or not version.fit.has_unchecked_effort:
            return []
        if version.number not in self._contacts:
            version.check_joints(self._planner.robot.joints)
            shown = await self._library.fitted_demos(version)
            told = structs.replace(told, uses_unchecked=True)
            skill = await asyncio.to_thread(with_force, version.skill, shown, told, self._planner)
            self._contacts[version.number] = skill.contacts
        return self._contacts[version.number]
