"""A practice session as it is stored, and the search for its next trial."""

import asyncio

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.deformation import OffsetSpace, free_share
from tutee.feedback.surrogate import ScoreKind
from tutee.feedback.trial_search import BASES, TrialSearch
from tutee.planning import Planner
from tutee.service.skills.library import SkillTaught
from tutee.service.skills.practice.deformer import SkillDeformer
from tutee.service.skills.revisions import RevisedSkill, Revision

RADIUS = 0.25  # of the path's size, by default
RADII = 0.02, 0.1  # metres that bound the default; on hardware, half the upper
MARGIN = 0.97  # of the radius, which leaves the fit some room
MIN_FREE = 0.5  # the share by which some part of the path must be free to vary
FALLBACKS = (1, 0.7, 0.4, 0.15, 0)  # shares of the way from the best trial to the suggested one


class PracticeTrial(Struct):
    weights: bytes
    score: float | None  # as `Surrogate` takes it; nil if it was not judged
    teacher: str


class PracticeSession(Struct, kw_only=True):
    skill: str
    version: int  # that the trials vary
    at: float  # Unix time
    judge: ScoreKind
    vary: OffsetSpace
    pace: bool
    radius: float | None
    trials: list[PracticeTrial] = []


class TrialGenerator:
    """Owns a session and its search, and makes trials playable. Only `keep_best` is for the event
    loop; the rest is for worker threads."""

    def __init__(
        self, session: PracticeSession, revision: Revision, planner: Planner, seed: int
    ) -> None:
        self.session, self.original = session, revision.original
        self._revision, self._seed = revision, seed
        self._deformer = deformer = SkillDeformer(revision, planner.kinematics, session.vary)
        least, most = RADII
        lever = deformer.lever()
        most /= 1 if planner.robot.simulated else 2
        self._radius = session.radius or min(
            max(RADIUS * deformer.size, least / lever), most / lever
        )
        free = free_share(deformer.path)
        if free.max() < MIN_FREE and not session.pace:
            raise InputError(
                f"The gripper works all along {session.skill}, so no part of its path may vary. "
                "Give advice on a part of it, or practise its pace."
            )
        self._search = TrialSearch(
            session.judge,
            free,
            MARGIN * self._radius,
            deformer.places.shape[1],
            session.vary,
            session.pace,
            deformer.failures(),
        )
        for trial in session.trials:
            self._search.tell(np.frombuffer(trial.weights, "<f8").reshape(BASES, -1), trial.score)

    def tell(self, weights: Array, score: float | None, teacher: str) -> None:
        self._search.tell(weights, score)
        self.session.trials.append(PracticeTrial(weights.astype("<f8").tobytes(), score, teacher))

    def draft(self, weights: Array, teacher: str) -> RevisedSkill:
        return self._deformer.draft(self._search.deformation(weights), teacher, self._radius)

    async def keep_best(self) -> tuple[int, SkillTaught | None]:
        """The best trial's index, and the new version unless that trial is the skill as it was."""
        best = await asyncio.to_thread(self._search.best)
        if not (weights := self._search.trials[best]).any():
            return best, None
        draft = await asyncio.to_thread(self.draft, weights, self.session.trials[best].teacher)
        return best, await self._revision.keep(draft, f"practising {self.session.skill}")

    def candidates(self, left: int) -> list[Array]:
        """The next trial, then others ever nearer to the best, in case it cannot be played."""
        search = self._search
        wanted = search.suggest(left, np.random.default_rng([self._seed, len(search.trials)]))
        if not search.trials:
            return [wanted]
        best = search.trials[search.best()]
        return [best + share * (wanted - best) for share in FALLBACKS]
