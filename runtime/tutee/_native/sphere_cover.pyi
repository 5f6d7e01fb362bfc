import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from tutee.arrays import Array

@disjoint_base
class Tree:
    def __init__(self, points: ArrayLike) -> None: ...

def cover(
    points: NDArray[np.float32], starts: NDArray[np.intc], boundary: Tree, largest: float
) -> Array: ...
def clear_cells(spheres: Array, cells: NDArray[np.uint8]) -> None: ...
