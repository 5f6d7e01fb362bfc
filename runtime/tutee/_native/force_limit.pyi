from typing_extensions import disjoint_base

from tutee._native.effort import ForceSensor
from tutee._native.safety import SafetyFilter

@disjoint_base
class ForceLimit:
    def __init__(self, sensor: ForceSensor, filter: SafetyFilter, robot: object) -> None: ...
