"""Which objects a skill follows: being told, and asking when that is in doubt."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import structs

from tutee.service.arm.executor import Executor
from tutee.service.arm.run import Run
from tutee.service.core.events import Events
from tutee.service.core.questions import Question, Questions
from tutee.service.core.storage import Storage
from tutee.service.skills.library import SkillLibrary, SkillTaught, SkillVersion
from tutee.text import the


class FrameChoice:
    """Owns the choices that a teacher has confirmed, and each skill's open question."""

    def __init__(
        self,
        library: SkillLibrary,
        executor: Executor,
        questions: Questions,
        storage: Storage,
        events: Events,
    ) -> None:
        self._library, self._executor = library, executor
        self._questions, self._storage = questions, storage
        self._confirmed = storage.entries("confirmed frames", list[str])
        self._open: dict[str, str] = {}
        events.subscribe(SkillTaught, self._ask_after_teaching)

    async def follow(self, skill: str | None, frames: Sequence[str]) -> SkillVersion:
        """Fits a version that follows just these; by default, of the last skill used."""
        async with self._storage.lock:
            name, entry = self._library.find_unlocked(skill)
            settings = structs.replace(entry.settings, frames=tuple(frames))
            summary = f"making {name} follow {objects_in_words(frames)}"
            return await self._library.refit(name, settings, summary)

    async def ignore(self, skill: str | None, objects: Collection[str]) -> SkillVersion:
        version = await self._library.version(self._library.find_or_last(skill)[0])
        kept = [name for name in version.skill.frames if name not in objects]
        return await self.follow(version.name, kept)

    async def ask(self, run: Run, version: SkillVersion) -> None:
        """Before a version plays, if that is still in doubt. A no ends the run."""
        if question := self._question(version):
            self._questions.withdraw(self._open.pop(version.name, ""), "a run asks it again")
            await self._executor.ask(run, question, on_answer=partial(self._take, version))

    def _ask_after_teaching(self, taught: SkillTaught) -> None:
        version = self._library.cached(taught.skill, taught.version)
        if self._library.outdated(version) or not (question := self._question(version)):
            return
        self._open[version.name] = question.question
        outdated = partial(self._library.outdated, version)
        self._questions.ask(question, partial(self._take, version), outdated, may_move=False)

    def _question(self, version: SkillVersion) -> Question | None:
        frames, others = version.skill.frames, version.skill.other_frames
        if others is None or self._confirmed.get(version.lasting_key) == sorted(frames):
            return None
        reason = f"I am not sure which objects {version.name} depends on."
        choice = f"Should it follow {objects_in_words(frames)}?"
        return Question.because(
            reason, f"{choice} If not, it will follow {objects_in_words(others)}."
        )

    async def _take(self, version: SkillVersion, answer: str) -> None:
        name, frames = version.name, version.skill.frames
        if answer == "no":
            await self.follow(name, version.skill.other_frames or ())
        else:
            summary = f"confirming that {name} follows {objects_in_words(frames)}"
            edit = self._confirmed.edit(version.lasting_key, sorted(frames))
            await self._storage.commit(summary, edit, subject=name)


def objects_in_words(names: Sequence[str]) -> str:
    return " and ".join(map(the, names)) or "no object"
