from typing_extensions import disjoint_base

from tutee._native.contact import ContactMonitor
from tutee._native.force_limit import ForceLimit

@disjoint_base
class SetDown:
    def __init__(self, force_limit: ForceLimit, contact: ContactMonitor) -> None: ...
