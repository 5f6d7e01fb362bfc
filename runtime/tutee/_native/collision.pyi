from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from tutee.arrays import Array

IGNORE: float

def pack_body(
    frames: Sequence[tuple[int, Array, bool, int, float, float]],
    parts: Sequence[tuple[int, bytes]],
    levers: Array,
    common_frames: Sequence[Sequence[int]],
) -> bytes: ...
def pack_obstacle(
    centre: Sequence[float],
    rotation: Sequence[float],
    half_size: Sequence[float],
    rounding: float,
    is_cylinder: bool,
) -> bytes: ...

@disjoint_base
class Checker:
    def __init__(self, body: bytes, obstacles: bytes, allowed: NDArray[np.float32]) -> None: ...
    def collides(self, positions: NDArray[np.float32]) -> NDArray[np.bool_]: ...
    def first_contact(self, path: NDArray[np.float32]) -> tuple[float, int, int] | None: ...
    def depths(self, positions: NDArray[np.float32]) -> NDArray[np.float32]: ...
