from typing_extensions import disjoint_base

from tutee._native.shared_memory import Link

@disjoint_base
class SimulatorChannel:
    def __init__(self, link: Link) -> None: ...
