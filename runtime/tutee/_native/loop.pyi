from typing_extensions import disjoint_base

from tutee._native.driver_io import Command, Reading
from tutee._native.kinematics import Chain
from tutee._native.shared_memory import Link
from tutee._native.state_machine import State

@disjoint_base
class Loop:
    exiting: bool
    failed: bool
    wants_recovery: bool
    def __init__(self, link: Link, robot: object, chain: Chain, watchdog: float) -> None: ...
    @property
    def reading(self) -> Reading: ...
    @property
    def command(self) -> Command: ...
    @property
    def state(self) -> State: ...
    @property
    def finished(self) -> bool: ...
    def tick(self, now: float, fresh: bool) -> None: ...
