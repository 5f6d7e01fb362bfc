import numpy as np
from numpy.typing import NDArray

from tutee.arrays import Array

def warp(a: Array, b: Array) -> tuple[NDArray[np.intp], NDArray[np.intp], float]: ...
