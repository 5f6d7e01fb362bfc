import numpy as np
from numpy.typing import NDArray

from tutee._native.collision import Checker
from tutee.arrays import Array

def find_route(
    checker: Checker,
    rows: NDArray[np.float32],
    seed: int,
    seconds: float,
    rounds: int,
    least_gain: float,
) -> Array | None: ...
