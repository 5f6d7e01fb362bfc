from typing_extensions import disjoint_base

from tutee._native.force_limit import ForceLimit

@disjoint_base
class GuardedMove:
    def __init__(self, force_limit: ForceLimit) -> None: ...
