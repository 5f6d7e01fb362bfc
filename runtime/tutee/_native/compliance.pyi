from typing_extensions import disjoint_base

from tutee._native.effort import ForceSensor
from tutee._native.force_limit import ForceLimit

FURTHEST_COMMAND: float
OVERTRAVEL: float

@disjoint_base
class Compliance:
    def __init__(self, robot: object, sensor: ForceSensor, force_limit: ForceLimit) -> None: ...
