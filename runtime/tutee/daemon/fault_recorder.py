"""Keeps the last seconds of ticks, and saves them when the robot has a fault."""

import asyncio
import csv
import io
import logging
import time
from collections import deque
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from tutee._native.state_machine import State
from tutee.config.files import replace_file
from tutee.errors import TuteeError
from tutee.protocol.methods import Access, method
from tutee.protocol.types import Name
from tutee.service.arm.control import Control
from tutee.service.arm.state import RobotCondition, Ticks
from tutee.service.core.background import Background
from tutee.service.core.events import Events

log = logging.getLogger(__name__)

SECONDS = 5.0
KEPT = 10  # faults
PER_JOINT = ("commanded", "measured", "effort")


class Fault(Struct):
    fault: str
    at: float  # Unix time
    reason: str


class FaultTicks(Struct):
    csv: bytes


class Faults:
    """Each fault is NAME.csv, its ticks, and NAME.json, its `Fault`."""

    def __init__(
        self, control: Control, events: Events, background: Background, folder: Path
    ) -> None:
        self._control, self._folder = control, folder
        self._recent: deque[Ticks] = deque()
        self._was_faulty = False
        # Names are numbered, since the wall clock can go back.
        self._count = max((int(f.name[:6]) for f in folder.glob("[0-9]" * 6 + "-*")), default=0)
        self._unsaved: asyncio.Queue[tuple[Fault, list[Ticks]]] = asyncio.Queue(KEPT)
        events.subscribe(Ticks, self._keep)
        events.subscribe(RobotCondition, self._follow)
        background.start("Saving faults", self._save_all())

    @method("fault.list", Access.VIEW)
    async def list_saved(self) -> list[Fault]:
        """The latest faults whose ticks were saved, oldest first."""
        return await asyncio.to_thread(self._saved)

    @method("fault.get", Access.VIEW)
    async def get(self, fault: Name) -> FaultTicks:
        """The control data from the seconds before a fault, as CSV. The last row is at time 0."""
        return FaultTicks(await asyncio.to_thread(self._read, fault))

    async def _save_all(self) -> None:
        while True:
            fault, batches = await self._unsaved.get()
            try:
                await asyncio.to_thread(self._save, fault, batches)
                log.info("The ticks before the fault are saved; see `tutee faults`")
            except OSError as error:
                log.warning("The ticks before the fault cannot be saved: %s", error.strerror)

    def _keep(self, ticks: Ticks) -> None:
        self._recent.append(ticks)
        oldest = ticks.time[-1] - SECONDS
        while self._recent[0].time[-1] < oldest:
            self._recent.popleft()

    def _follow(self, condition: RobotCondition) -> None:
        is_faulty = condition.state == "fault"
        if is_faulty and not self._was_faulty and self._recent and not self._unsaved.full():
            self._count += 1
            name = f"{self._count:06}-{datetime.now():%Y%m%d-%H%M%S}"
            fault = Fault(name, time.time(), condition.reason)
            self._unsaved.put_nowait((fault, list(self._recent)))
        self._was_faulty = is_faulty

    def _saved(self) -> list[Fault]:
        files = sorted(self._folder.glob("*.json"))
        return [msgspec.json.decode(file.read_bytes(), type=Fault) for file in files]

    def _read(self, name: str) -> bytes:
        for file in self._folder.glob("*.csv"):
            if file.stem == name:
                return file.read_bytes()
        raise TuteeError("unknown_fault", f"No fault {name!r} is kept. `tutee faults` lists them.")

    def _save(self, fault: Fault, batches: list[Ticks]) -> None:
        self._folder.mkdir(exist_ok=True)
        for older in sorted(self._folder.glob("*.csv"))[: 1 - KEPT]:
            older.with_suffix(".json").unlink(missing_ok=True)
            older.unlink()
        table = as_csv(Ticks.joined(batches), self._control.robot.joints)
        replace_file(self._folder / f"{fault.fault}.csv", table)
        replace_file(self._folder / f"{fault.fault}.json", msgspec.json.encode(fault))


def as_csv(ticks: Ticks, joints: list[str]) -> bytes:
    singles = ("gripper", "gripper_command", "healthy", "held")
    columns = [ticks.time - ticks.time[-1], *(getattr(ticks, name) for name in singles + PER_JOINT)]
    per_joint = [f"{name} {joint}" for name in PER_JOINT for joint in joints]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["state", "time", *singles, *per_joint])
    for state, row in zip(ticks.state, np.column_stack(columns), strict=True):
        writer.writerow([State(state).name.lower(), *row.tolist()])
    return text.getvalue().encode()
