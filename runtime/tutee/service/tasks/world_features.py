"""A task's features, as the world model has them."""

import math
import time
from collections.abc import Sequence

from tutee.errors import InputError
from tutee.tasks import Arbiter
from tutee.tasks.decision import Value
from tutee.world import World

TOLERANCE = 0.1  # of a feature's range in the examples: a smaller change does not count


def read(world: World, features: Sequence[str]) -> list[Value | None]:
    """None for what is missing or stale."""
    now = time.monotonic()

    def value(name: str) -> Value | None:
        try:
            return world.feature(name, now)
        except InputError:
            return None

    return [value(name) for name in features]


def why_not_new(world: World, features: Sequence[str], used_at: float, done_at: float) -> str:
    """Empty if there is a whole reading that has not been acted on.

    The last one was taken at `used_at`, and its action ended at `done_at`. A value that is not
    fixed counts only if it came after that, since the action may have changed what it measures.
    """
    now, newest = time.monotonic(), -math.inf
    for name in features:
        try:
            world.feature(name, now)
        except InputError as error:
            return str(error)
        reading = world.features[name]
        if not reading.fixed and reading.at <= done_at:
            return f"It is waiting for a new reading of {name}."
        newest = max(newest, reading.at)
    return "" if newest > used_at else "It is waiting for a new reading."


def what_changed(
    world: World, features: Sequence[str], asked: Sequence[Value | None]
) -> str | None:
    """What has clearly changed since a question was asked. A number that is not fixed may differ
    by noise alone, so it does not count."""
    for name, before in zip(features, asked, strict=True):
        reading = world.features.get(name)
        if reading and before is not None and reading.value != before:  # noqa: SIM102
            if reading.fixed or not isinstance(before, float):
                return f"{name} has changed"
    return None


def still_holds(world: World, arbiter: Arbiter, asked: Sequence[Value | None]) -> bool:
    """Whether the world is, as far as fresh readings show, still as it was when it asked."""
    now = arbiter.read(read(world, arbiter.features))
    if now == tuple(asked):
        return True
    taught = [example.state for example in arbiter.examples[-256:]]
    for index, relevance in enumerate(arbiter.relevance.values()):
        before, after = asked[index], now[index]
        if isinstance(before, float) and isinstance(after, float):
            seen = [value for state in taught if isinstance(value := state[index], float)]
            scale = max(seen, default=0.0) - min(seen, default=0.0) or abs(before)
            if relevance and abs(after - before) > TOLERANCE * scale:
                return False
        elif before != after:
            return False
    return True
