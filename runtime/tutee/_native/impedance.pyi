from typing import Any

from typing_extensions import disjoint_base

from tutee._native.driver_io import Command, Reading

@disjoint_base
class ImpedanceController:
    def __init__(self, model: Any, rate: float) -> None: ...
    def torques(self, state: Any, reading: Reading, command: Command) -> list[float]: ...
