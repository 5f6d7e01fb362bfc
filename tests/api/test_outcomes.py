import math
import time

from tutee.api import outcomes
from tutee.api.outcomes import RETENTION, ReplyCache


def test_an_outcome_is_forgotten_only_once_it_has_expired_or_is_crowded_out(monkeypatch):
    cache, now = ReplyCache(), time.monotonic()
    for once, expires_at in (("expired", now), ("later", now + 3 * RETENTION), ("never", math.inf)):
        cache.add(once, "result", b"\x01", expires_at)
    assert cache.get("expired")
    monkeypatch.setattr(time, "monotonic", lambda: now + 2 * RETENTION)
    cache.add("new", "result", b"\x01", now)
    assert [bool(cache.get(once)) for once in ("expired", "later", "never")] == [False, True, True]
    monkeypatch.setattr(outcomes, "MAX_CACHED", 2)
    cache.add("newest", "result", b"\x01", now)
    assert [bool(cache.get(once)) for once in ("never", "new", "newest")] == [False, True, True]
