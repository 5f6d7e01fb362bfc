"""Calibrates the learner's stated chance of error, and estimates how often the teacher slips."""

import msgspec
import numpy as np

# A grid of hypotheses. In each, the true odds of a wrong guess are the learner's odds raised
# to a power, and a share of the teacher's answers is wrong.
_POWERS, _SLIPS = (
    axis.ravel() for axis in np.meshgrid([0.5, 0.75, 1.0, 1.3, 1.7], [0.0, 0.02, 0.06, 0.11, 0.2])
)
_PRIOR = np.outer([0.55, 0.1, 0.1, 0.2, 0.05], [0.1, 0.25, 0.4, 0.2, 0.05]).ravel()
_DECAY = 0.995  # per answer


class RiskCalibration(msgspec.Struct):
    """Fitted to questions alone. Corrections come only after errors, so they would bias it."""

    evidence: list[float] = msgspec.field(default_factory=lambda: [0.0] * len(_PRIOR))
    power: float = 1.0
    slips: float = 0.04

    def risk(self, doubt: float) -> float:
        """The chance that a guess is wrong, given the learner's own figure for it."""
        if doubt >= 0.5:
            return doubt
        odds: float = (doubt / (1 - doubt)) ** self.power
        return odds / (1 + odds)

    def update(self, doubt: float, agreed: bool) -> None:
        if doubt >= 0.45:
            return
        odds = (doubt / (1 - doubt)) ** _POWERS + 0.002
        objection = (odds * (1 - _SLIPS / 2) + _SLIPS) / (1 + odds)
        evidence = _DECAY * np.array(self.evidence) + np.log(1 - objection if agreed else objection)
        evidence -= evidence.max()
        belief = _PRIOR * np.exp(evidence)
        belief /= belief.sum()
        self.evidence = evidence.tolist()
        self.power, self.slips = float(belief @ _POWERS), float(belief @ _SLIPS)
