from typing_extensions import disjoint_base

from tutee._native.collision import Checker
from tutee._native.safety import SafetyFilter
from tutee._native.shared_memory import Link

def put_model(link: Link, checker: Checker, is_stream: bool) -> int: ...
def last_obstruction(link: Link) -> tuple[int, int, int]: ...

@disjoint_base
class CollisionMonitor:
    def __init__(self, link: Link, filter: SafetyFilter) -> None: ...
