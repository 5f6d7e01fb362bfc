from typing_extensions import disjoint_base

@disjoint_base
class HoleSearch:
    def __init__(self, dt: float, delay: float) -> None: ...
