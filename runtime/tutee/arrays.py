"""The array type that the packages hand to each other."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
