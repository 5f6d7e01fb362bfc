from typing_extensions import disjoint_base

from tutee._native.kinematics import Chain

@disjoint_base
class ForceSensor:
    def __init__(self, chain: Chain, lag: float) -> None: ...
