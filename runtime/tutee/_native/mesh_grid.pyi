import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from tutee.arrays import Array

def inside_nodes(triangles: Array, shape: tuple[int, ...]) -> NDArray[np.bool_]: ...

@disjoint_base
class Pieces:
    @property
    def points(self) -> NDArray[np.float32]: ...
    @property
    def starts(self) -> NDArray[np.intc]: ...
    def __init__(
        self, triangles: Array, inside: NDArray[np.bool_], wanted: NDArray[np.bool_]
    ) -> None: ...

@disjoint_base
class NearestPoints:
    @property
    def squares(self) -> NDArray[np.float32]: ...
    @property
    def offsets(self) -> NDArray[np.float32]: ...
    def __init__(self, triangles: Array, inside: NDArray[np.bool_], reach: float) -> None: ...
