from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from tutee._native.driver_io import Command, Reading

@disjoint_base
class ReadingCheck:
    def __init__(self, lower: ArrayLike, upper: ArrayLike, step: ArrayLike) -> None: ...
    def out_of_range(self, reading: Reading) -> int | None: ...
    def jumped(self, reading: Reading, command: Command) -> int | None: ...
