from tutee._native.collision import Checker
from tutee.arrays import Array

def find_route(
    checker: Checker,
    ends: Array,
    limits: Array,
    opening: float,
    seed: int,
    seconds: float,
    rounds: int,
    least_gain: float,
) -> Array | None: ...
