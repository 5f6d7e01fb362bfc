from collections.abc import Sequence

from typing_extensions import disjoint_base

from tutee.arrays import Array

MAX_JOINTS: int

@disjoint_base
class Chain:
    def __init__(
        self,
        origins: Sequence[Sequence[float]],
        axes: Sequence[Sequence[float]],
        slides: Sequence[bool],
        columns: Sequence[int],
        lower: Array,
        upper: Array,
        length: float,
    ) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def lever(self) -> float: ...
    def wrench_all(self, q: Array, effort: Array, wrenches: Array) -> None: ...
    def jacobian_all(self, q: Array, jacobians: Array) -> None: ...
    def forward_all(self, q: Array, poses: Array) -> None: ...
    def track_all(self, poses: Array, q: Array, errors: Array) -> None: ...
    def refine_all(self, poses: Array, q: Array, errors: Array) -> None: ...
    def settle_all(self, pose: Array, q: Array, errors: Array) -> None: ...
