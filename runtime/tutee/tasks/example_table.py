"""The examples, as one table that is replaced and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array
from tutee.tasks.actions import Actions
from tutee.tasks.decision import Example
from tutee.tasks.features import Features, Indices

MAX_APPROVALS = 256


@dataclass(frozen=True)
class ExampleTable:
    """Each array has a row for each example, in the order in which they came."""

    examples: NDArray[Any]
    ids: Indices
    serials: Indices
    answered: NDArray[np.bool_]  # False for an action that a watching teacher let pass
    rows: Array  # the encoded states
    targets: Array

    @classmethod
    def of(
        cls,
        entries: Sequence[tuple[Example, bool]],
        first_serial: int,
        features: Features,
        actions: Actions,
    ) -> "ExampleTable":
        examples = [example for example, _ in entries]
        rows = np.array([features.encode(example.state) for example in examples], np.float64)
        return cls(
            np.fromiter(examples, object, len(examples)),
            np.array([example.id for example in examples], np.intp),
            first_serial + np.arange(len(examples)),
            np.array([answered for _, answered in entries], np.bool_),
            rows.reshape(len(examples), len(features.names)),
            actions.encode([example.action for example in examples]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "ExampleTable") -> "ExampleTable":
        pairs = zip(self._arrays(), other._arrays(), strict=True)
        table = ExampleTable(*(np.concatenate(pair) for pair in pairs))
        stale = np.flatnonzero(~table.answered)[:-MAX_APPROVALS]
        return table.without(stale) if len(stale) else table

    def without(self, unwanted: NDArray[Any]) -> "ExampleTable":
        return ExampleTable(*(np.delete(array, unwanted, axis=0) for array in self._arrays()))

    def _arrays(self) -> list[NDArray[Any]]:
        return [getattr(self, field.name) for field in fields(self)]
