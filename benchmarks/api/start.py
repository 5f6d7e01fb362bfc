"""What the daemon costs to start and to keep, empty and with a large store."""

import statistics
import time
from contextlib import closing

import msgspec
import psutil

from benchmarks.harness import Figure, median_seconds
from tests.daemon import Daemon, sweep
from tutee.service.skills.library import SkillEntry
from tutee.service.skills.records import DemoUse, FitSettings
from tutee.store import Blob, Edit, Label, Store

SKILLS, DEMOS_EACH = 2000, 5


def figures():
    with Daemon(TUTEE_VOSK_MODEL="") as daemon:
        yield Figure("start to ready", time_to_ready(daemon), " s", at_most=1.5)
        time.sleep(1)
        (status,) = median_seconds(lambda: daemon.cli("status", check=True))
        yield Figure("`tutee status`", status, " s", at_most=0.2)
        yield memory(daemon)
        fill(daemon, SKILLS)
        name = f"start to ready with {SKILLS:,} skills and {SKILLS * DEMOS_EACH:,} demonstrations"
        seconds, size = time_to_ready(daemon), (daemon.home / "store.sqlite").stat().st_size
        assert daemon.status["skills"] == SKILLS + 1
        assert len(daemon("skill.fit", skill="skill 1999")["demos"]) == DEMOS_EACH
        yield Figure(name, seconds, " s", at_most=2, detail=f"a store of {size / 1e6:.0f} MB")


def time_to_ready(daemon):
    times = []
    for _ in range(5):
        daemon.end()
        began = time.perf_counter()
        daemon.start()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def memory(daemon):
    """With no speech model. Resident sizes count shared libraries once for each process."""
    processes = {name: pid for name, pid in daemon.status["processes"].items() if pid}
    facts = {name: psutil.Process(pid).memory_full_info() for name, pid in processes.items()}
    sizes = {name: each.rss / 1e6 for name, each in facts.items()}
    detail = "resident: " + ", ".join(f"{name} {size:.0f}" for name, size in sizes.items())
    detail += f"; {sum(each.pss for each in facts.values()) / 1e6:.0f} with shared pages divided"
    name = "all processes' memory without speech"
    return Figure(name, sum(sizes.values()), " MB", at_most=150, detail=detail)


def fill(daemon, skills):
    """Copies one real skill's demonstration and fit, which is quicker than teaching them all."""
    taught = daemon("demo.add", skill="first", **sweep(3))
    daemon.end()
    with closing(Store(daemon.home / "store.sqlite")) as store:
        demo, fit = store.blob("demos", taught["demo"]), store.blob("versions", taught["version"])
        for number in range(skills):
            first = store.next_blob("demos")
            demos = [Blob("demos", first + each, [demo]) for each in range(DEMOS_EACH)]
            version = Blob("versions", store.next_blob("versions"), [fit])
            settings = FitSettings(tuple(DemoUse(each.number) for each in demos))
            entry = SkillEntry(settings, (version.number,), None, "dmp", 3.0)
            edit = Edit("skill", f"skill {number}", msgspec.msgpack.encode(entry))
            store.commit([edit], Label("teaching", "teach"), [*demos, version])
