"""Microphones that real PyAudio can open, on a machine with no sound card."""

import contextlib
import fcntl
import os
import queue
import subprocess
import sys
import tempfile
import termios
import threading
import time
from pathlib import Path

import numpy as np

from tests.support.speech.voices import wav_bytes
from tutee.speech.audio import FRAME, FRAME_SECONDS


class PulseAudio:
    """A private sound server whose one source can be spoken into, unplugged and plugged in.

    A process that is given `environment` finds it as the microphone named "pulse".
    """

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="pulse")  # short: it holds a socket
        folder = Path(self._folder.name)
        (folder / "alsa.conf").write_text("pcm.pulse { type pulse }\npcm.default { type pulse }\n")
        (folder / "client.conf").write_text("autospawn = no\n")
        self.environment = {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_CLIENTCONFIG": f"{folder}/client.conf",
            "PULSE_COOKIE": f"{folder}/cookie",
            "ALSA_CONFIG_PATH": f"{folder}/alsa.conf",
        }
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()
        self._folder.cleanup()

    def plug_in(self):
        folder = self._folder.name
        own = dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], folder)
        self._server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
                "--load=module-null-sink sink_name=room rate=48000 channels=2 norewinds=1",
                f"--load=module-native-protocol-unix auth-anonymous=1 socket={folder}/socket",
            ],
            env=os.environ | own | {"DBUS_SESSION_BUS_ADDRESS": "disabled:"},
            stderr=subprocess.DEVNULL,
        )
        while self._run("pactl", "set-default-source", "room.monitor").returncode:
            assert self._server.poll() is None, "pulseaudio did not start"
            time.sleep(0.05)

    def unplug(self):
        self._server.terminate()
        self._server.wait()

    def play(self, sound):
        """Returns once the sound has been played."""
        self._run("paplay", "--device=room", input=wav_bytes(sound)).check_returncode()

    def _run(self, *command, input=None):
        environment = os.environ | self.environment
        return subprocess.run(command, input=input, env=environment, capture_output=True)


@contextlib.contextmanager
def alsa_pipe(folder):
    """Yields (environment, play): a 16 kHz mono ALSA device named "default", fed from a pipe.

    `play` returns at once, with a function that tells whether the device has read all that sound.
    """
    pipe, config = folder / "microphone", folder / "alsa.conf"
    os.mkfifo(pipe)
    config.write_text(
        'pcm.!default { type file; slave.pcm { type null }; file "/dev/null"; '
        f'infile "{pipe}"; format raw }}\n'
    )
    frames, closing = queue.SimpleQueue(), threading.Event()
    end, written = os.open(pipe, os.O_RDWR | os.O_NONBLOCK), 0

    def play(sound):
        ends = []
        for frame in np.pad(sound, (0, -len(sound) % FRAME)).reshape(-1, FRAME):
            frames.put(frame.tobytes())
        frames.put(ends)

        def is_read():
            sent = written  # first, so that a frame written meanwhile counts as unread
            unread = int.from_bytes(fcntl.ioctl(end, termios.FIONREAD, bytes(4)), sys.byteorder)
            return bool(ends) and sent - unread >= ends[0]

        return is_read

    def write():
        nonlocal written
        due = time.monotonic()
        while not closing.wait(max(0, (due := due + FRAME_SECONDS) - time.monotonic())):
            frame = bytes(2 * FRAME) if frames.empty() else frames.get()
            if isinstance(frame, list):
                frame.append(written)
                continue
            with contextlib.suppress(BlockingIOError):
                written += os.write(end, frame)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield {"ALSA_CONFIG_PATH": str(config)}, play
    finally:
        closing.set()
        writer.join()
        os.close(end)
