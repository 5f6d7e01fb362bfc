from typing_extensions import disjoint_base

from tutee._native.shared_memory import Link

@disjoint_base
class Watchdog:
    def __init__(self, link: Link, dt: float, service_timeout: float) -> None: ...
