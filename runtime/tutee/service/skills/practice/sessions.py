"""One spell of practice: what is stored of it, and the search that those records give."""

import numpy as np
from msgspec import Struct

from tutee.arrays import Array
from tutee.errors import InputError
from tutee.feedback.deformation import OffsetSpace, free_share
from tutee.feedback.surrogate import ScoreKind
from tutee.feedback.trial_search import BASES, TrialSearch
from tutee.service.skills.practice.bending import Bender
from tutee.service.skills.revisions import Draft

RADIUS = 0.25  # of the path's size, by default
RADII = 0.02, 0.1  # metres that bound the default; on hardware, half the upper
MARGIN = 0.97  # of the radius, which leaves the fit some room


class Trial(Struct):
    weights: bytes
    score: float | None  # as `Surrogate` takes it; nil if it was not judged
    teacher: str


class Session(Struct, kw_only=True):
    skill: str
    version: int  # that the trials vary
    at: float  # Unix time
    judge: ScoreKind
    vary: OffsetSpace
    pace: bool
    radius: float | None
    trials: list[Trial] = []


class Rehearsal:
    """Makes a session's trials playable. For worker threads."""

    def __init__(self, session: Session, bender: Bender) -> None:
        self.session, self.bender = session, bender
        self._seed = len(bender.revision.library.find(session.skill)[1].versions)
        least, most = RADII
        lever = bender.lever()
        most /= 1 if bender.revision.planner.robot.simulated else 2
        self.radius = session.radius or min(max(RADIUS * bender.size, least / lever), most / lever)
        free = free_share(bender.path)
        if free.max() < 0.5 and not session.pace:
            raise InputError(
                f"The gripper works all along {session.skill}, so no part of its path may vary. "
                "Give advice on a part of it, or practise its pace."
            )
        self.search = TrialSearch(
            session.judge,
            free,
            MARGIN * self.radius,
            bender.places.shape[1],
            session.vary,
            session.pace,
            bender.failures(),
        )
        for trial in session.trials:
            self.search.tell(np.frombuffer(trial.weights, "<f8").reshape(BASES, -1), trial.score)

    def tell(self, weights: Array, score: float | None, teacher: str) -> None:
        self.search.tell(weights, score)
        self.session.trials.append(Trial(weights.astype("<f8").tobytes(), score, teacher))

    def draft(self, weights: Array, teacher: str) -> Draft:
        return self.bender.draft(self.search.deformation(weights), teacher, self.radius)

    def candidates(self, left: int) -> list[Array]:
        """The next trial, then others ever nearer to the best, in case it cannot be played."""
        search = self.search
        wanted = search.suggest(left, np.random.default_rng([self._seed, len(search.trials)]))
        if not search.trials:
            return [wanted]
        best = search.trials[search.best()]
        return [best + share * (wanted - best) for share in (1, 0.7, 0.4, 0.15, 0)]
