from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from tutee.arrays import Array

@disjoint_base
class SafetyFilter:
    def __init__(self, limits: object, dt: float, collision_limits: object = None) -> None: ...
    def replay(self, start: ArrayLike, targets: Array) -> Array: ...
