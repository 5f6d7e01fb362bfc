"""The slow half of the arbiter: fits a new policy from the examples added and withdrawn."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tutee.tasks.actions import Actions
from tutee.tasks.decision import Example
from tutee.tasks.example_table import ExampleTable
from tutee.tasks.features import Features, Scaling
from tutee.tasks.fitted_policy import FittedPolicy
from tutee.tasks.learners import Learner, Lessons
from tutee.tasks.tuning import POLICY


@dataclass
class PendingChanges:
    """What has changed since the last round of learning."""

    answers: list[Example] = field(default_factory=list)
    approvals: dict[int, Example] = field(default_factory=dict)
    withdrawn: set[int] = field(default_factory=set)
    from_scratch: bool = False  # `answers` are all the examples, and nothing older is to be kept
    urgent: bool = False  # False while the changes only confirm the policy


class PolicyTrainer:
    """Owns the learner and the table of examples. One thread uses it at a time."""

    def __init__(self, actions: Actions, learner: Learner, seed: int) -> None:
        self._actions, self._learner = actions, learner
        self._random = np.random.default_rng([seed, 2])
        self._table: ExampleTable | None = None
        self._serial = 0
        self._policy: FittedPolicy | None = None
        self._declared: Mapping[int, bool] = {}

    def learn(
        self, pending: PendingChanges, features: Features, declared: Mapping[int, bool]
    ) -> FittedPolicy | None:
        """`declared` says which features matter. Returns None if there are no examples."""
        if pending.from_scratch:
            self._table = self._policy = None
        entries = [(example, False) for example in pending.approvals.values()]
        entries += [(example, True) for example in pending.answers]
        table = ExampleTable.of(entries, self._serial, features, self._actions)
        self._serial += len(entries)
        table = self._table + table if self._table else table
        unwanted = np.isin(table.ids, list(pending.withdrawn))
        refit = bool((unwanted & table.answered).any()) or declared != self._declared
        self._table = table = table.without(unwanted) if unwanted.any() else table
        last, self._policy, self._declared = self._policy, None, declared
        if not table:
            return None

        used = [feature for feature in range(len(features.names)) if declared.get(feature, True)]
        categories = {feature: len(codes) for feature, codes in features.categories.items()}
        scaling = Scaling.fit(table.rows, categories, used)
        if last and last.scaling.is_close_to(scaling):
            scaling = last.scaling
        else:
            refit = True
        points = scaling(table.rows)
        relevance = last.feature_weights if last else np.ones(len(features.names))
        model = self._learner(
            Lessons(
                points,
                table.targets,
                table.serials,
                table.answered,
                len(self._actions.names),
                self._actions.tolerance,
                relevance[scaling.source],
                refit,
            )
        )
        statistics = None
        if (
            last
            and not refit
            and self._serial - last.statistics.serial <= POLICY.remeasure_after * len(table)
        ):
            statistics = last.statistics
        self._policy = FittedPolicy(
            table,
            features,
            scaling,
            points,
            model,
            self._actions,
            declared,
            statistics,
            self._random,
        )
        return self._policy
