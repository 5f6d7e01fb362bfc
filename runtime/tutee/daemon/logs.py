"""A log that suits journald, cannot be flooded, and never holds up the service."""

import logging
import os
import queue
import sys
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from typing import Any

from tutee.text import escaped, escaped_lines

BURST = 20  # records from one line of the source
PERIOD = 10.0  # seconds
PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


@dataclass
class Burst:
    began: float
    records: int = 0


class RateLimit(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._bursts: dict[tuple[str, int], Burst] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        source = record.pathname, record.lineno
        burst = self._bursts.get(source)
        if burst is None or not 0 <= record.created - burst.began < PERIOD:
            if burst and burst.records > BURST:
                record.msg = f"{record.msg} ({burst.records - BURST} like this were left out)"
            burst = self._bursts[source] = Burst(record.created)
        burst.records += 1
        return burst.records <= BURST


class PlainFormat(logging.Formatter):
    """A message holds users' text, so it is one line with no control characters."""

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return escaped(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return textwrap.indent(escaped_lines(super().formatException(ei)), "  ")


class JournalFormat(PlainFormat):
    """journald adds the time, and takes each line's priority from its prefix."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{PRIORITIES.get(record.levelno, 7)}>"
        return "\n".join(prefix + line for line in super().format(record).splitlines())


class _Dropping(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self.queue.put_nowait(record.getMessage())


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    lines: queue.Queue[str | None] = queue.Queue(1000)
    handler = _Dropping(lines)
    handler.addFilter(RateLimit())
    plain = PlainFormat("%(asctime)s %(levelname)s %(message)s", "%X")
    handler.setFormatter(JournalFormat() if _is_journal() else plain)
    logging.basicConfig(level=logging.INFO, handlers=[handler])

    def write() -> None:
        for line in iter(lines.get, None):
            with suppress(OSError):  # a full disk, or a reader that has gone
                os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="replace"))

    (writer := threading.Thread(target=write, name="log", daemon=True)).start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            lines.put_nowait(None)
        writer.join(1)


def _is_journal() -> bool:
    facts = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{facts.st_dev}:{facts.st_ino}"
