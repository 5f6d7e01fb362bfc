"""Finds what is wrong with a machine or its daemon, and says how to mend it."""

import ctypes
import os
import stat
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from typing import Any, Literal, NamedTuple

import zmq

from tutee._native.clock import Clock
from tutee._native.shared_memory import SIZE, Link
from tutee.client import Client
from tutee.config.files import as_owner_of
from tutee.config.folders import Folders
from tutee.config.settings import Settings, load_settings
from tutee.control import realtime
from tutee.daemon.disk import low_disk
from tutee.errors import TuteeError
from tutee.robots import make_driver
from tutee.speech.audio import level
from tutee.speech.microphone import Microphone
from tutee.speech.model_folder import check_model
from tutee.store.checking import damage_in
from tutee.store.errors import REMEDY
from tutee.store.trials import Trials
from tutee.vision import check_extra

TRIAL_TICKS = 1000
LATE = 0.5  # of a tick's period, at the 99th percentile
MISSED = 0.01  # of the ticks
LISTEN = 0.5  # seconds
SILENCE = -85  # dB; any live microphone hisses more
SHAPES = {
    "built_in": "its driver's own shapes",
    "urdf": "the shapes in its URDF",
    "mujoco": "the geoms of its MuJoCo model",
}


class Finding(NamedTuple):
    """What fails keeps the robot from working. What warns makes it work less well."""

    verdict: Literal["ok", "warn", "fail", "skip"]
    finding: str
    remedy: str = ""


ELSEWHERE = Finding("skip", "Only the daemon's own user, on its computer, can check this.")


class Doctor:
    """Asks a running daemon what it knows, and tries the rest. `folders` is None over TCP."""

    def __init__(self, folders: Folders | None, daemon: Client) -> None:
        self._folders, self._daemon = folders, daemon
        self._status: dict[str, Any] | None = None
        self._silence: TuteeError | None = None
        try:
            self._status = daemon.call("daemon.status")
        except TuteeError as error:
            self._silence = error
        self.checks: dict[str, Callable[[], Finding]] = {
            "sockets": self._sockets,
            "config": self._config,
            "driver": self._driver,
            "shapes": self._shapes,
            "realtime": self._realtime,
            "jitter": self._jitter,
            "model": self._model,
            "microphone": self._microphone,
            "camera": self._camera,
            "store": self._store,
            "disk": self._disk,
        }

    def check(self, name: str) -> Finding:
        try:
            return self.checks[name]()
        except (_NotHereError, PermissionError):
            return ELSEWHERE
        except TuteeError as error:
            return _from_sentences(
                "warn" if name in ("model", "microphone", "camera") else "fail", error
            )

    @property
    def _here(self) -> Folders:
        if not self._folders:
            raise _NotHereError
        return self._folders

    @cached_property
    def _settings(self) -> Settings:
        """The defaults if the file is faulty, which a check of its own reports."""
        try:
            return load_settings(self._here.config_file)
        except TuteeError:
            return Settings()

    def _sockets(self) -> Finding:
        if self._silence is None:
            if self._folders and self._folders.api_socket.stat().st_mode & stat.S_IRWXO:
                return Finding("fail", "Any user may use the socket.", "Restart the daemon.")
            return Finding("ok", f"The daemon answers at {self._daemon.address}.")
        if not self._folders or self._silence.code != "unreachable":
            raise self._silence
        if len(os.fsencode(self._folders.events_socket)) > zmq.IPC_PATH_MAX_LEN:
            finding = f"The path of {self._folders.sockets} is too long for a socket."
            return Finding("fail", finding, "Set TUTEE_HOME to a shorter one.")
        return _from_sentences("warn", self._silence)

    def _config(self) -> Finding:
        file = self._here.config_file
        if not file.exists():
            return Finding("ok", f"There is no {file}, so the defaults hold.")
        file.read_bytes()  # a file that this user may not read is no fault of the file
        load_settings(file)
        return Finding("ok", f"{file} is sound.")

    def _driver(self) -> Finding:
        if self._status:
            model, state = self._status["robot"]["model"], self._status["state"]
            reason = self._status["reason"].rstrip(".")
            if state == "fault":
                finding = f"The {model} has a fault: {reason}."
                return Finding("fail", finding, "Mend that, then run `tutee enable`.")
            remedy = "Run `tutee enable` to move it." if state == "disabled" else ""
            return Finding("ok", f"The {model} is {state}: {reason}.", remedy)
        if not self._settings.robot:
            remedy = "Run `tutee run --sim`, or name your robot with `tutee configure`."
            return Finding("warn", "No robot is set up.", remedy)
        robot = make_driver(self._settings.robot).robot.tightened(self._settings.limits)
        return Finding("ok", f"The {robot.model}'s driver loads. Only the daemon connects to it.")

    def _shapes(self) -> Finding:
        if self._status:
            source = self._status["robot"]["shapes"]
        elif self._settings.robot:
            try:
                driver = make_driver(self._settings.robot)
            except TuteeError:
                return Finding("skip", "The driver does not load.")
            source = driver.body().source
        else:
            return Finding("skip", "No robot is set up.")
        if source in SHAPES:
            return Finding("ok", f"The arm is checked for collisions with {SHAPES[source]}.")
        return Finding(
            "warn",
            "The arm has no shapes, so cautious ones are guessed from its kinematics.",
            "Give its URDF <collision> elements, or its MuJoCo model geoms that collide.",
        )

    @cached_property
    def _loop(self) -> dict[str, Any]:
        """The daemon's own figures, or else those of a second's trial."""
        if self._status:
            return dict(self._status["loop"])
        with ThreadPoolExecutor(1) as thread:  # whose priority ends with it
            return thread.submit(_try_loop, self._settings).result()

    def _realtime(self) -> Finding:
        rights = {"SCHED_FIFO": "realtime", "locked memory": "memory_locked"}
        if lacking := [right for right, key in rights.items() if not self._loop[key]]:
            return Finding("warn", f"The loop lacks {' and '.join(lacking)}.", realtime.ADVICE)
        return Finding("ok", "The loop gets SCHED_FIFO and locked memory.")

    def _jitter(self) -> Finding:
        loop, late = self._loop, self._loop["late_us"]
        due = loop["ticks"] + loop["missed"]
        finding = (
            f"At {loop['rate_hz']:g} Hz, 99% of ticks are at most {late['p99']:.0f} µs late, and "
            f"the worst {late['max']:.0f} µs; {loop['missed']} of {due} were missed."
        )
        if late["p99"] < LATE * 1e6 / loop["rate_hz"] and loop["missed"] < MISSED * due:
            return Finding("ok", finding)
        remedy = (
            "With real-time rights in place, choose the performance CPU governor, give [control] "
            "cpu a core of its own, or boot a PREEMPT_RT kernel."
        )
        return Finding("warn", finding, remedy)

    def _model(self) -> Finding:
        if self._status and (model := self._status["speech"]["model"]):
            return Finding("ok", f"The speech model in {model} is loaded.")
        if self._status:
            found = _from_sentences("warn", self._status["speech"]["problem"])
            return found if found.remedy else found._replace(verdict="skip")  # off, or loading
        if not self._settings.speech.enabled:
            return Finding("skip", "Listening is off: [speech] enabled is false.")
        check_model(folder := self._settings.speech.model_folder(self._here))
        return Finding("ok", f"There is a speech model in {folder}.")

    def _microphone(self) -> Finding:
        speech = self._status["speech"] if self._status else {}
        if speech.get("microphone"):
            return Finding("ok", f'The daemon hears "{speech["microphone"]}".')
        if speech.get("model") and speech["problem"]:
            return _from_sentences("warn", speech["problem"])
        name = self._settings.speech.microphone_name
        if name is None or not self._settings.speech.enabled:
            return Finding("skip", "The configuration turns the microphone off.")
        with closing(Microphone(name)) as device:
            levels: list[float] = []
            until = time.monotonic() + LISTEN
            while not levels or time.monotonic() < until:
                if (sound := device.read(0.1)).size:
                    levels.append(level(sound))
        if max(levels) < SILENCE:
            remedy = "Unmute it with `alsamixer`, or name another in [speech] microphone."
            return Finding("warn", f'"{device.name}" gives only silence.', remedy)
        return Finding("ok", f'"{device.name}" gives sound, at {max(levels):.0f} dB.')

    def _camera(self) -> Finding:
        status = self._daemon.call("camera.status") if self._status else None
        if not (status and status["is_on"]):
            if self._settings.camera.source is None:
                return Finding("skip", "No [camera] source is set.")
            check_extra()
            return Finding("skip", "The camera is checked while the daemon runs.")
        if status["problem"]:
            return _from_sentences("warn", status["problem"])
        return Finding("ok", "The camera gives frames of {} × {}.".format(*status["size"]))

    def _store(self) -> Finding:
        store = self._here.store
        with as_owner_of(self._here.data):
            if not store.exists():
                return Finding("ok", f"There is no store yet; it will be {store}.")
            if not os.access(store, os.R_OK | os.W_OK, effective_ids=True):
                return Finding("fail", f"{store} is not this user's.", "Mend that with `chown`.")
            for path in (store, *Trials(store).stores()):
                if damage := damage_in(path):
                    return Finding("fail", f"{path} is damaged: {damage}.", REMEDY)
        return Finding("ok", f"{store} is sound, at {store.stat().st_size / 1e6:.1f} MB.")

    def _disk(self) -> Finding:
        data = self._here.data
        folder = next(each for each in (data, *data.parents) if each.exists())
        if warning := low_disk(folder):
            return _from_sentences("warn", warning)
        if not self._status and folder != data and not os.access(folder, os.W_OK):
            return Finding(
                "fail", f"{data} cannot be made.", "Set TUTEE_HOME to a writable folder."
            )
        return Finding("ok", f"There is room in {folder}.")


class _NotHereError(Exception):
    """The check needs the files or devices of the daemon's computer."""


def _from_sentences(verdict: Literal["warn", "fail"], message: object) -> Finding:
    """tutee's messages give the fact first, and the way out after it."""
    fact, _, remedy = str(message).partition(". ")
    return Finding(verdict, fact.rstrip(".") + ".", remedy)


def _try_loop(settings: Settings) -> dict[str, Any]:
    link = Link(bytearray(SIZE))
    is_realtime, is_locked = realtime.claim_cpu(settings.control), realtime.lock_memory()
    clock = Clock(link, 0.001)
    for _ in range(TRIAL_TICKS):
        clock.wait()
    ctypes.CDLL(None).munlockall()
    _, missed, (_, p99, worst), _ = link.timing()
    return {
        "rate_hz": 1000,
        "ticks": TRIAL_TICKS,
        "missed": missed,
        "realtime": is_realtime,
        "memory_locked": is_locked,
        "late_us": {"p99": p99, "max": worst},
    }
