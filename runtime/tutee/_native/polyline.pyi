import numpy as np
from numpy.typing import NDArray

def simplified(path: NDArray[np.float32], tolerance: float) -> NDArray[np.float32]: ...
