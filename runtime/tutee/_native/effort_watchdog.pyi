from typing_extensions import disjoint_base

@disjoint_base
class EffortWatchdog:
    def __init__(self, robot: object) -> None: ...
