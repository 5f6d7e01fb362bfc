"""What a skill brings about: learned from its demonstrations, and checked after a run."""

from tutee.motion.outcome.checking import Outcome, Verdict
from tutee.motion.outcome.ending import Ending
from tutee.motion.outcome.learning import learn_outcome

__all__ = ["Ending", "Outcome", "Verdict", "learn_outcome"]
