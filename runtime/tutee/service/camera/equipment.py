"""Choosing a USB camera and fetching the model, for those who have no terminal on this computer."""

import asyncio
import os
import sys
from pathlib import Path

from msgspec import Struct

from tutee.errors import InputError, TuteeError
from tutee.protocol.methods import Access, method
from tutee.service.camera.feed import CameraFeed
from tutee.service.core.background import Background
from tutee.vision import check_extra

CAPTURES = "*-video-index0"  # udev's name for a camera's pictures; its other nodes give metadata
INSTALL = (sys.executable, "-P", "-m", "tutee.vision.installer")


class EquipmentStatus(Struct):
    source: int | str | None  # that is in use
    choices: list[str] | None  # the cameras that are plugged in; None if the settings name one
    lacks_model: bool  # known once the camera is on
    is_installing: bool
    install_problem: str  # why the last try failed


class Equipment:
    """Owns the fetching of the model."""

    def __init__(self, feed: CameraFeed, devices: Path | None, background: Background) -> None:
        """`devices` is the folder of cameras to choose from, unless the settings name a source."""
        self._feed, self._devices, self._background = feed, devices, background
        self._is_installing, self._problem = False, ""

    @method("camera.equipment", Access.VIEW)
    def describe(self) -> EquipmentStatus:
        """The cameras that can be chosen, and whether the model is installed."""
        lacks_model = self._feed.process.status.lacks_model
        return EquipmentStatus(
            self._feed.source, self._choices(), lacks_model, self._is_installing, self._problem
        )

    @method("camera.choose")
    async def choose(self, source: str | None) -> None:
        """Selects one of the `choices` from `camera.equipment`, or none. The choice is stored."""
        if (choices := self._choices()) is None:
            raise InputError(
                "The camera is named as [camera] source in tutee.toml. Change it there."
            )
        if source is not None and source not in choices:
            raise InputError(
                f"That camera is not plugged in. There is: {', '.join(choices) or 'none'}.",
                "unknown_camera",
            )
        await self._feed.choose(source)

    @method("camera.install")
    def install(self) -> None:
        """Starts downloading the model from Hugging Face. `camera.equipment` shows the progress."""
        check_extra()
        if not self._is_installing:
            self._is_installing, self._problem = True, ""
            self._background.start("Installing the camera's model", self._install())

    def _choices(self) -> list[str] | None:
        return sorted(map(str, self._devices.glob(CAPTURES))) if self._devices else None

    async def _install(self) -> None:
        environment = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}  # its stderr is the log
        try:
            process = await asyncio.create_subprocess_exec(
                *INSTALL, stdout=asyncio.subprocess.PIPE, env=environment
            )
            try:
                reason, _ = await process.communicate()
            except asyncio.CancelledError:
                process.kill()
                raise
            if process.returncode:
                problem = reason.decode(errors="replace").strip()
                self._problem = problem or "The download broke off. Try again."
                raise TuteeError("install_failed", self._problem)
        finally:
            self._is_installing = False
