"""Parts of the service, in states that a running daemon passes through too quickly to test."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from tutee._native.shared_memory import SIZE, Link
from tutee._native.state_machine import State
from tutee.errors import TuteeError
from tutee.plans.situation import Situation
from tutee.service.arm.state import Ticks
from tutee.service.camera.equipment import Equipment
from tutee.service.core.cache import LruCache
from tutee.service.core.events import Events
from tutee.service.skills.action_recorder import ActionRecorder
from tutee.vision import EXTRA


def guided_tick(time):
    sample = np.zeros(1, Link(bytearray(SIZE)).samples().dtype)
    sample["time"], sample["state"] = time, State.GUIDING
    return Ticks(sample, 1)


def test_a_demonstration_holds_no_guiding_from_the_one_before():
    planner = SimpleNamespace(robot=SimpleNamespace(joints=["elbow"], rate_hz=100))
    observer = SimpleNamespace(features=dict, observe=lambda: Situation({}))
    recorder = ActionRecorder(planner, observer, None, None, events := Events())
    first = recorder.start()
    for time in (1.0, 1.01):
        events.publish(guided_tick(time))
    recorder.stop(first)
    second = recorder.start()
    events.publish(guided_tick(60.0))
    rows = np.frombuffer(b"".join(record.rows for record in second)).reshape(-1, 3)
    assert rows[:, 0].tolist() == [60.0]


def test_a_cache_keeps_what_was_read_last():
    cache = LruCache(2)
    cache["a"], cache["b"] = 1, 2
    cache["c"] = cache["a"]
    assert [key for key in "abc" if key in cache] == ["a", "c"]


@pytest.mark.skipif(not EXTRA.is_installed(), reason="needs the extra `camera`")
def test_a_failed_install_of_the_camera_s_model_gives_its_reason(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    background = SimpleNamespace(start=lambda _, work: asyncio.run(work))
    with pytest.raises(TuteeError, match=r"^facebook/dinov2-small could not be fetched.*\]\.$"):
        Equipment(None, None, background).install()
