"""Signals that plans set for clients, such as to start a machine."""

from collections.abc import Collection

from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.service.arm.control import Stopped
from tutee.service.core.background import Background
from tutee.service.core.events import Broadcast, Events
from tutee.service.core.names import check_plain

MAX_SIGNALS = 256


class SignalChanged(Broadcast):
    """Sent each time that a signal is set, even if it was on already, and when it is cleared."""

    topic = "signal"
    signal: str
    on: bool


class Signals:
    """Owns the signals that are on. They are never stored, so a restart clears them."""

    def __init__(self, events: Events, background: Background) -> None:
        self._events, self._on = events, set[str]()
        events.subscribe(Stopped, lambda _: self.clear(self._on))
        background.on_close(self._close)

    @method("plan.signals", Access.VIEW)
    def list_on(self) -> list[str]:
        """The signals that plans have set, and that nothing has cleared since."""
        return sorted(self._on)

    def set(self, signal: str, on: bool) -> None:
        check_plain(signal)
        if len(self._on | {signal}) > MAX_SIGNALS and on:
            raise TuteeError("full", f"{MAX_SIGNALS} signals are on already. Clear some.")
        self._on = self._on | {signal} if on else self._on - {signal}
        self._events.publish(SignalChanged(signal, on))

    def clear(self, signals: Collection[str]) -> None:
        for signal in sorted(self._on.intersection(signals)):
            self.set(signal, on=False)

    async def _close(self) -> None:
        self.clear(self._on)
