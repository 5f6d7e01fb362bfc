"""The robot's voice: any command that reads text on its standard input and speaks it."""

import asyncio
import contextlib
import logging
import os
import shutil
import signal
from collections import deque
from collections.abc import Callable, Sequence

from tutee.speech.heard import ANSWERS
from tutee.speech.process_handler import SpeechProcess

log = logging.getLogger(__name__)

_MAX_WAITING = 4  # replies; an older one is no longer worth saying
_MAX_CHARACTERS = 1000

OnSpoken = Callable[[], object] | None  # called once all of a reply has been said aloud


def default_command() -> list[str]:
    return ["espeak-ng", "--stdin"] if shutil.which("espeak-ng") else []


class Speaker:
    """Owns the queue of replies. It tells `speech` what it says, so that this is not obeyed."""

    def __init__(self, speech: SpeechProcess, command: Sequence[str] | None = None) -> None:
        """`command` is a program and its arguments: espeak-ng by default, and [] for silence."""
        self._speech = speech
        self._command = default_command() if command is None else list(command)
        self._waiting: deque[tuple[str, Sequence[str], OnSpoken]] = deque(maxlen=_MAX_WAITING)
        self._task: asyncio.Task[None] | None = None
        self._process: asyncio.subprocess.Process | None = None
        self._interruptions = 0
        self.problem: str | None = None  # why the last reply could not be spoken

    def say(
        self,
        text: str,
        *,
        question: bool = False,
        answers: Sequence[str] = ANSWERS,
        on_spoken: OnSpoken = None,
    ) -> None:
        """Returns at once. Once a question is spoken, its kinds of answer need no wake word."""
        self._waiting.append((text[:_MAX_CHARACTERS], answers if question else (), on_spoken))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._speak_waiting())

    def interrupt(self) -> None:
        """Stops speaking, and drops what was waiting."""
        self._waiting.clear()
        self._interruptions += 1
        self._kill()

    async def finished(self) -> None:
        """Returns once there is nothing left to say."""
        if self._task:
            await asyncio.shield(self._task)

    async def close(self) -> None:
        self.interrupt()
        await self.finished()

    async def _speak_waiting(self) -> None:
        while self._waiting:
            text, answers, on_spoken = self._waiting.popleft()
            interruptions = self._interruptions
            if self._command:
                self._speech.set_speaking(text)
                if answers:  # a sound file may answer already; the microphone is deaf to that
                    self._speech.open_window(answers)
                try:
                    if await self._speak(text, interruptions) and on_spoken:
                        on_spoken()
                finally:
                    self._speech.set_speaking(None)
            if answers and interruptions == self._interruptions:
                self._speech.open_window(answers)

    async def _speak(self, text: str, interruptions: int) -> bool:
        try:
            self._process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.DEVNULL,
                process_group=0,  # so that a player which it starts is silenced with it
            )
        except OSError as error:
            self._report_problem(f"cannot be run ({error.strerror})")
            return False
        try:
            if interruptions == self._interruptions:
                async with asyncio.timeout(5 + len(text) / 5):
                    await self._process.communicate(f"{text}\n".encode(errors="replace"))
        except TimeoutError:
            self._report_problem("did not finish")
        finally:
            self._kill()
            status, self._process = await self._process.wait(), None
        if status > 0:
            self._report_problem(f"failed with status {status}")
        elif status == 0:
            self.problem = None
        return status == 0

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _report_problem(self, fact: str) -> None:
        problem = f'The speech command "{self._command[0]}" {fact}. Try it in a terminal.'
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem
