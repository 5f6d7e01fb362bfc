"""Tells other features, and clients, what has happened. An event's class says what it is."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from msgspec import Struct

log = logging.getLogger(__name__)

E = TypeVar("E")


class Broadcast(Struct):
    """An event that also goes out to clients."""

    topic: ClassVar[str]


class Events:
    """Owns the subscriptions. Listeners are called at once, in the order that they subscribed."""

    def __init__(self) -> None:
        self._listeners: defaultdict[type, tuple[Callable[[Any], object], ...]] = defaultdict(tuple)

    def subscribe(self, kind: type[E], listener: Callable[[E], object]) -> None:
        """To the events of this class and its subclasses."""
        self._listeners[kind] += (listener,)

    @contextmanager
    def subscribed(self, kind: type[E], listener: Callable[[E], object]) -> Iterator[None]:
        self.subscribe(kind, listener)
        try:
            yield
        finally:
            self._listeners[kind] = tuple(x for x in self._listeners[kind] if x is not listener)

    def publish(self, event: object) -> bool:
        """False if a listener failed. That is logged, and the other listeners are still called."""
        all_succeeded = True
        # Base classes first, so that clients hear of a cause before its effects.
        for kind in reversed(type(event).__mro__):
            for listener in self._listeners.get(kind, ()):
                try:
                    listener(event)
                except Exception:
                    log.exception("A listener to %s failed", type(event).__name__)
                    all_succeeded = False
        return all_succeeded
