"""The supervisor, with a third kind of process: a row, a module to run and a handler."""

import asyncio
import contextlib
import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from tutee.processes.child import Child
from tutee.processes.supervisor import ProcessHandler, Supervisor
from tutee.processes.table import ProcessConfig


class Faulty(ProcessHandler):
    config = ProcessConfig(
        name="faulty",
        module="faulty_child",
        environment={"PYTHONPATH": f"{Path(__file__).parent}:{os.getenv('PYTHONPATH', '')}"},
        heartbeat_timeout=0.6,
        start_timeout=30,
        busy_timeout=0.5,
        exit_timeout=1,
        restart_delays=(0.01, 60),
        stable_after=0,
    )

    def __init__(self, greeting):
        self.greeting, self.causes = greeting, []

    def spawn(self):
        self.messages = []
        self.child = Child(self.config, self.greeting, str, self.messages.append)
        return self.child

    def is_starting(self):
        return not self.messages

    def on_lost(self, cause):
        self.causes.append(cause)


@contextlib.asynccontextmanager
async def running(greeting="hello"):
    supervisor, handler = Supervisor(), Faulty(greeting)
    supervisor.start(handler)
    try:
        yield handler
    finally:
        await supervisor.stop(handler)
    assert not psutil.pid_exists(handler.child.pid)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("order", "cause"),
    [("exit", "ended"), ("sleep", "froze"), ("spin", "computed"), ("garble", "sent a message")],
)
def test_a_child_that_goes_wrong_is_replaced(order, cause):
    async def story():
        async with running() as handler:
            await until(lambda: handler.messages)
            first = handler.child
            first.send(order)
            await until(lambda: handler.child is not first and handler.messages)
            assert handler.messages[0] == "hello"
            assert [each[: len(cause)] for each in handler.causes] == [cause]
            assert not psutil.pid_exists(first.pid)

    asyncio.run(story())


def test_a_child_that_cannot_start_is_retried_ever_more_slowly():
    async def story():
        async with running(greeting="") as handler:
            await until(lambda: len(handler.causes) == 2)
            second = handler.child
            await asyncio.sleep(0.3)
            assert handler.child is second

    asyncio.run(story())


def test_a_freeze_of_the_service_is_not_held_against_a_child():
    async def story():
        async with running() as handler:
            await until(lambda: handler.messages)
            os.kill(handler.child.pid, signal.SIGSTOP)
            time.sleep(1)
            await asyncio.sleep(0.15)  # the service is the first to wake
            os.kill(handler.child.pid, signal.SIGCONT)
            count = len(handler.messages)
            await until(lambda: len(handler.messages) > count + 3)
            assert handler.causes == []

    asyncio.run(story())
