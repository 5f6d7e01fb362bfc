from typing_extensions import disjoint_base

from tutee._native.safety import SafetyFilter

@disjoint_base
class PathBrake:
    def __init__(self, filter: SafetyFilter) -> None: ...
